//! `noninterference` of a program as a trace formula over two runs, which need not take the same branches.
//!
//! What must be alike in a pair is a premise of the formula: the public part of the start, and the n-th value at each
//! *tie*, which is a shared choice or a `declassify`. Both runs *meet* at a tie in a loop, with an observation of its own,
//! so that the values can be compared there. That fails if a secret decides how often they get there. Such a tie is
//! *logged* instead: each run keeps its first values, and later ones are left open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pairs;
use crate::ltl::Ltl;
use crate::program::{Instruction, Location, Origin};
use crate::runs::Draft;
use crate::splice::{ONWARDS, Splice};
use crate::{BinaryOp, Ending, Expr, ExprKind, Quantifier, TraceFormula, Type, Value, VarId, loops};

/// How many values of a tie in a loop are logged.
const LOG_LENGTH: usize = 8;

/// The values of the variable that tells at which observation a run is. At a tie it is the tie's place.
const AT_START: i64 = -1;
const AT_OBSERVE: i64 = -2;
const AT_END: i64 = -3;

#[derive(Clone, Debug)]
pub struct Noninterference {
    pub pairs: Pairs,
    pub visible: Vec<Expr>,
}

/// The ties in loops at which the runs do not meet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Alignment {
    pub logged: Vec<Location>,
}

impl Alignment {
    pub fn is_empty(&self) -> bool {
        self.logged.is_empty()
    }
}

/// Two formulas over the same runs. Their state variables are the program's, then the one that tells the observation.
pub struct Verdicts {
    /// If this holds, so does the claim.
    pub sufficient: TraceFormula,
    /// Runs that refute this refute the claim.
    pub necessary: TraceFormula,
}

/// Where the values of one tie are kept.
struct Record {
    location: Location,
    /// How often a run has been there, unless the runs meet there.
    count: Option<Expr>,
    values: Vec<Expr>,
    /// For `any`, the local that takes the value first.
    chosen: Option<Expr>,
}

impl Noninterference {
    pub fn formulas(&self, alignment: &Alignment) -> Verdicts {
        let (program, span) = (self.pairs.program(), self.pairs.span);
        let has_observe = program.has(Instruction::is_observe);
        let mut splice = Splice::new(program, span);
        let at = splice.named("#at", Origin::Ghost, Type::Int);
        let mut copy =
            |(number, it): (usize, &Expr)| splice.named(&format!("#shown{number}"), Origin::Ghost, it.ty().clone());
        let shown: Vec<Expr> = self.visible.iter().enumerate().filter(|_| has_observe).map(&mut copy).collect();
        let has_shown = has_observe.then(|| splice.named("#has_shown", Origin::Ghost, Type::Bool));
        let records = self.records(alignment, &mut splice);
        let system =
            self.pairs.system.with_program(self.instrumented(&splice, &at, &shown, has_shown.as_ref(), &records));

        let (all, any) =
            (|it: &[Expr]| Expr::join(BinaryOp::And, it, span), |it: &[Expr]| Expr::join(BinaryOp::Or, it, span));
        let agree = |it: &Expr| it.relate(BinaryOp::Equal, &it.in_part(1));
        let all_agree = |exprs: &[Expr]| all(&exprs.iter().map(agree).collect::<Vec<_>>());
        let both = |it: Expr| all(&[it.clone(), it.in_part(1)]);
        let both_at = |point: i64| both(at.relate(BinaryOp::Equal, &splice.number(point)));
        let only_if = |condition: Expr, then: Expr| condition.relate(BinaryOp::Implies, &then);

        let is_public = |id: &VarId| !self.pairs.secret.contains(id) && !program.has_first_value(*id);
        let public = (0..program.state_variables().len()).filter(is_public).map(|id| program.read(id, span));
        let public: Vec<Expr> = public.chain(self.pairs.public_at_start.iter().cloned()).collect();
        let (mut are_a_pair, mut overflows) = (vec![only_if(both_at(AT_START), all_agree(&public))], Vec::new());
        for Record { location, count, values, .. } in &records {
            let Some(count) = count else {
                are_a_pair.push(only_if(both_at(*location as i64), agree(&values[0])));
                continue;
            };
            let exceed = |times: usize| both(count.relate(BinaryOp::Greater, &splice.number(times)));
            are_a_pair.extend(values.iter().enumerate().map(|(times, value)| only_if(exceed(times), agree(value))));
            overflows.push(exceed(values.len()));
        }
        let are_showing = both(at.relate(BinaryOp::AtMost, &splice.number(AT_OBSERVE)));
        let are_aligned = any(&[agree(&at), are_showing.clone()]);
        let look_alike =
            all(&[only_if(are_showing, all_agree(&shown)), only_if(both_at(AT_END), all_agree(&self.visible))]);

        let unless = |kept: Expr, excuse: Expr| {
            let mut ltl = Ltl::default();
            let (first, second) = (ltl.atom(0), ltl.atom(1));
            let body = ltl.unless(first, second);
            let prefix =
                ["a", "b"].iter().zip(0..).map(|(name, part)| Quantifier::new(true, name, system.clone(), part, span));
            TraceFormula::new(prefix.collect(), vec![kept, excuse], ltl, body, Ending::Stays)
        };
        let are_no_pair = all(&are_a_pair).negated();
        let sufficient = unless(all(&[are_aligned.clone(), look_alike.clone()]), are_no_pair.clone());
        let necessary = unless(look_alike, any(&[are_no_pair, are_aligned.negated(), any(&overflows)]));
        // Without `observe`, runs that are aligned end together.
        let finish = |formula| match has_observe {
            true => Draft(formula).prolonged().ok().expect("there is no alternation"),
            false => Draft(formula).stopping(),
        };
        Verdicts { sufficient: finish(sufficient), necessary: finish(necessary) }
    }

    /// The tie at which a state of the formulas' runs is observed, if it is at one.
    pub fn tie_at(&self, state: &[Value]) -> Option<Location> {
        self.point(state).try_into().ok()
    }

    /// Whether such a state is at an `observe` of the program.
    pub fn is_at_observe(&self, state: &[Value]) -> bool {
        self.point(state) == AT_OBSERVE
    }

    /// Whether it is at the end.
    pub fn is_at_end(&self, state: &[Value]) -> bool {
        self.point(state) == AT_END
    }

    fn point(&self, state: &[Value]) -> i64 {
        state[self.pairs.program().state_variables().len()].as_int().try_into().unwrap_or(AT_START)
    }

    fn records(&self, alignment: &Alignment, splice: &mut Splice) -> Vec<Record> {
        let (program, own) = (self.pairs.program(), self.pairs.own_choices());
        let cycles = loops::find(program, |_| false);
        let mut records = Vec::new();
        for location in (program.start()..program.instructions.len()).filter(|at| !own[*at]) {
            let ty = match &program.instructions[location] {
                Instruction::Havoc { target, .. } => target.ty.clone(),
                Instruction::Declassify { value, .. } => value.ty().clone(),
                Instruction::Choose(_) => Type::Int,
                _ => continue,
            };
            let repeats = cycles.values().any(|found| found.silent.contains(&location));
            let is_logged = !repeats || alignment.logged.contains(&location);
            let count = is_logged.then(|| splice.named(&format!("#count{location}"), Origin::Ghost, Type::Int));
            let length = if repeats && is_logged { LOG_LENGTH } else { 1 };
            let values = (0..length)
                .map(|slot| splice.named(&format!("#value{location}_{slot}"), Origin::Ghost, ty.clone()))
                .collect();
            records.push(Record { location, count, values, chosen: None });
        }
        for record in
            records.iter_mut().filter(|it| matches!(program.instructions[it.location], Instruction::Havoc { .. }))
        {
            record.chosen = Some(splice.local(record.values[0].ty().clone()));
        }
        records
    }

    fn instrumented(
        &self,
        splice: &Splice,
        at: &Expr,
        shown: &[Expr],
        has_shown: Option<&Expr>,
        records: &[Record],
    ) -> crate::Program {
        let observe = |point: i64, next| [splice.assign(at, splice.number(point)), Instruction::Observe { next }];
        let show = || {
            let copies = shown.iter().zip(&self.visible).map(|(copy, it)| splice.assign(copy, it.clone()));
            copies.chain(has_shown.map(|flag| splice.assign(flag, Expr::truth(true, splice.span))))
        };
        let keep = |record: &Record, value: Expr, next: Location| -> Vec<Instruction> {
            let Some(count) = &record.count else {
                return [splice.assign(&record.values[0], value)]
                    .into_iter()
                    .chain(observe(record.location as i64, next))
                    .collect();
            };
            let slots = record.values.iter().enumerate().map(|(times, slot)| {
                let is_turn = count.relate(BinaryOp::Equal, &splice.number(times));
                splice.assign(
                    slot,
                    Expr::new(ExprKind::If(is_turn, value.clone(), slot.clone()), slot.ty().clone(), splice.span),
                )
            });
            let mut step = splice.assign(count, splice.plus(count, 1));
            *step.successors_mut()[0] = next;
            slots.chain([step]).collect()
        };
        let expand = |location: Location, old: Instruction| -> Vec<Instruction> {
            let record = records.binary_search_by_key(&location, |record| record.location).ok().map(|it| &records[it]);
            match (old, record) {
                (Instruction::Start { next }, _) => {
                    [Instruction::Start { next: ONWARDS }].into_iter().chain(observe(AT_START, next)).collect()
                }
                (Instruction::Observe { next }, _) => show().chain(observe(AT_OBSERVE, next)).collect(),
                // A run that was never observed shows its end.
                (Instruction::End, _) => {
                    let then = splice.within(1 + show().count());
                    let skip =
                        has_shown.map(|it| Instruction::Branch { condition: it.clone(), then, otherwise: ONWARDS });
                    skip.into_iter().chain(show()).chain(observe(AT_END, ONWARDS)).chain([Instruction::End]).collect()
                }
                (Instruction::Declassify { value, next }, Some(record)) => keep(record, value, next),
                (Instruction::Havoc { target, next }, Some(record)) => {
                    // The indices may read the variable, so the value is not read back from its place.
                    let chosen = record.chosen.clone().expect("a choice of a value has one");
                    let choose = Instruction::Havoc { target: splice.target(&chosen), next: ONWARDS };
                    let store = Instruction::Assign { target, value: chosen.clone(), next: ONWARDS };
                    [choose, store].into_iter().chain(keep(record, chosen, next)).collect()
                }
                (Instruction::Choose(branches), Some(record)) => {
                    let (mut block, mut starts) = (Vec::new(), Vec::new());
                    for (number, next) in branches.into_iter().enumerate() {
                        starts.push(splice.within(1 + block.len()));
                        block.extend(keep(record, splice.number(number), next));
                    }
                    [Instruction::Choose(starts)].into_iter().chain(block).collect()
                }
                (old, _) => vec![old],
            }
        };
        let with_setup = |location, old| splice.setup(location).chain(expand(location, old)).collect();
        splice.finish(self.pairs.program().events.clone(), with_setup).0
    }
}
