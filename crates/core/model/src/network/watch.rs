//! `each_topology` for all sizes, as an invariant of a derived network.
//!
//! That network runs as the given one does until it freezes, at any moment. It then restarts its processes, and guesses
//! how the formula fails: which part, for which members, and from which state on. Its invariant is that no guess comes
//! true. So no topology is ever listed, and a proof speaks of one step at a time, as Scott's rules 1 to 4 do.
//!
//! A run that never meets its goal gets stuck, or goes on for ever. In the second case some process steps again and
//! again, and so comes back to values of its own variables that it has had. The guess is then that process and those
//! values. The derived network may guess a failure where there is none, which only loses the proof.

use super::temporal::applied;
use super::{
    Binder, Change, Claim, Goal, Mutation, MutationStep, Network, Paths, Requirement, Role, Schedule, Statement,
    Temporal,
};
use crate::{BinaryOp, Expr, ExprKind, Halt, Type, Value, VarId};

/// The first stages of the derived network. Each `until` of the formula adds one.
const CHANGING: i64 = 0;
const RESTARTING: i64 = 1;
/// Frozen, with nothing to watch for but faults.
const RUNNING: i64 = 2;
const BROKEN: i64 = 3;

type Formula = Temporal<Expr>;

struct Watch<'a> {
    given: &'a Network,
    derived: Network,
    stage: VarId,
    last_stage: i64,
    /// Whether a path that only some processes take is a path of the network.
    can_pick_movers: bool,
    /// The guesses for the quantified variables around the place being read.
    bound: Vec<Expr>,
    /// What has been assumed on the way there, and no step can change. Repeating it spares the proof from inferring it.
    known: Vec<Expr>,
    /// When the given network's steps can happen.
    leaves: Vec<Leave>,
    /// That a goal is being waited for, and not met.
    waits: Vec<Expr>,
    /// The steps that the derived network adds.
    steps: Vec<Mutation>,
}

struct Leave {
    when: Expr,
    /// The only processes that may step, if not all.
    movers: Option<Vec<Expr>>,
    has_own_steps: bool,
}

fn beyond(what: &str) -> Halt {
    Halt::Unsupported(format!("no proof for all sizes was tried, because {what}"))
}

impl Claim {
    /// A claim of an invariant that implies this one, for all sizes.
    pub fn as_invariant(&self) -> Result<Claim, Halt> {
        let requirement = match &self.goal {
            Goal::Invariant(_) => return Ok(self.clone()),
            Goal::EachTopology(requirement) => requirement,
            Goal::Temporal(_) => return Err(beyond("`temporal` is decided only within bounds")),
        };
        let (network, condition) = Watch::new(&self.network, requirement, self.schedule).derive(requirement)?;
        Ok(Claim { network, goal: Goal::Invariant(condition), ..self.clone() })
    }
}

impl<'a> Watch<'a> {
    fn new(given: &'a Network, requirement: &Requirement, schedule: Schedule) -> Self {
        fn untils(formula: &Formula) -> i64 {
            i64::from(matches!(formula, Temporal::Until(..))) + formula.operands().iter().map(untils).sum::<i64>()
        }
        let mut derived = Network { identity: Default::default(), ..given.clone() };
        let stages = Type::Range { low: CHANGING, high: BROKEN + untils(&requirement.body) };
        Self {
            given,
            stage: derived.add_variable("watch.stage", Role::Shared, &stages, given.span),
            derived,
            last_stage: BROKEN,
            can_pick_movers: schedule != Schedule::Synchronous,
            bound: Vec::new(),
            known: Vec::new(),
            leaves: Vec::new(),
            waits: Vec::new(),
            steps: Vec::new(),
        }
    }

    fn derive(mut self, requirement: &Requirement) -> Result<(Network, Expr), Halt> {
        let quantified = |body, binder: &Binder| Temporal::Quantified(binder.clone(), Box::new(body));
        let guess = self.guess(&requirement.prefix.iter().rfold(requirement.body.clone(), quantified), false)?;
        self.freeze(guess);
        self.watch_for_repeats()?;
        self.restrict_steps();
        self.derived.init.push(self.enter(CHANGING));

        let facts = requirement.topology.iter().flat_map(Expr::conjuncts).map(|fact| {
            if self.is_kept(fact) { fact.clone() } else { self.is_at(CHANGING).relate(BinaryOp::Implies, fact) }
        });
        let condition = self.all(&facts.chain([self.is_at(BROKEN).negated()]).collect::<Vec<_>>());
        self.derived.mutations.append(&mut self.steps);
        Ok((self.derived, condition))
    }

    /// The steps that freeze the topology and restart the processes, one by one. The last goes on with the guess.
    fn freeze(&mut self, guess: Vec<Statement>) {
        let (given, mut reset) = (self.given, vec![self.enter(RESTARTING)]);
        for id in given.process_memory() {
            reset.push(given.first_values.get(id).cloned().unwrap_or_else(|| {
                let columns = given.variables[id].columns.iter();
                let locals: Vec<VarId> =
                    columns.map(|it| self.derived.add_variable("", Role::Local, it, given.span)).collect();
                let tuple: Vec<Expr> = locals.iter().map(|local| self.read(*local, &[])).collect();
                let change = Change { target: given.target(id, &tuple), adds: false, guard: self.all(&[]) };
                Statement::Update(locals, vec![change])
            }));
        }
        self.add_step("freeze", None, self.is_at(CHANGING), reset);
        let mut ready = vec![self.is_at(RESTARTING)];
        for process in &given.processes {
            let (sort, this) = (given.sort_type(process.sort), [self.read(process.this, &[])]);
            let restarted = self.ghost("restarted", Role::Relation, Some(sort), &Type::Bool);
            let guard =
                self.all(&[self.is_at(RESTARTING), given.is_live(&this[0]), self.read(restarted, &this).negated()]);
            let body = [&process.restart[..], &[self.set(restarted, &this, true)]].concat();
            self.add_step("restart", Some(process.this), guard, body);
            let member = [Expr::new(ExprKind::Bound(0), sort.clone(), given.span)];
            let body = given.is_live(&member[0]).relate(BinaryOp::Implies, &self.read(restarted, &member));
            let kind = ExprKind::Quantified { universal: true, domain: sort.clone(), body };
            ready.push(Expr::new(kind, Type::Bool, given.span));
        }
        self.add_step("start", None, self.all(&ready), vec![Statement::Choose(vec![vec![self.enter(RUNNING)], guess])]);
    }

    /// Statements that lead to [`BROKEN`], at once or by later steps, if the formula has this truth value here.
    fn guess(&mut self, formula: &Formula, truth: bool) -> Result<Vec<Statement>, Halt> {
        if let Some(condition) = self.condition(formula, truth) {
            return Ok(vec![Statement::Assume(condition), self.enter(BROKEN)]);
        }
        Ok(match formula {
            Temporal::Not(inner) => self.guess(inner, !truth)?,
            Temporal::All(parts) if truth => {
                // Of several temporal parts, one is followed and the others are taken to be true.
                let last = parts.iter().rfind(|part| self.condition(part, true).is_none()).expect("one is temporal");
                self.guess_after(parts.iter().filter_map(|part| self.condition(part, true)).collect(), last, true)?
            }
            Temporal::All(parts) => {
                vec![Statement::Choose(parts.iter().map(|part| self.guess(part, false)).collect::<Result<_, _>>()?)]
            }
            Temporal::Quantified(Binder { name, universal, domain }, body) if *universal != truth => {
                let ghost = self.ghost(name, Role::Shared, None, domain);
                let is_live = self.given.is_live(&self.read(ghost, &[]));
                self.bound.push(self.read(ghost, &[]));
                let rest = self.guess_after(vec![is_live], body, truth)?;
                self.bound.pop();
                [vec![Statement::Havoc(self.derived.target(ghost, &[]))], rest].concat()
            }
            Temporal::Until(paths, pair) => {
                self.last_stage += 1;
                let stage = self.last_stage;
                if truth {
                    let when = self
                        .all(&Vec::from_iter([self.is_at(stage)].into_iter().chain(self.condition(&pair[0], true))));
                    self.leaves.push(Leave { when, movers: None, has_own_steps: true });
                    let rest = self.guess(&pair[1], true)?;
                    self.add_step("arrive", None, self.is_at(stage), rest);
                } else {
                    self.wait(stage, *paths, pair)?;
                }
                vec![self.enter(stage)]
            }
            Temporal::Quantified(..) => {
                return Err(beyond("the formula asks that some member satisfy a temporal part"));
            }
            Temporal::Next(..) => return Err(beyond("the formula speaks of the next state")),
            Temporal::Now(_) => unreachable!("it is a condition"),
        })
    }

    /// The same, if these conditions hold too.
    fn guess_after(&mut self, tests: Vec<Expr>, formula: &Formula, truth: bool) -> Result<Vec<Statement>, Halt> {
        let outer = self.known.len();
        self.known.extend(Vec::from_iter(tests.iter().filter(|test| self.is_kept(test)).cloned()));
        let rest = self.guess(formula, truth)?;
        self.known.truncate(outer);
        Ok(tests.into_iter().map(Statement::Assume).chain(rest).collect())
    }

    /// Whether a condition reads only guesses, and parts of the topology that no step changes.
    fn is_kept(&self, condition: &Expr) -> bool {
        let (stays, by_steps) = (self.given.topology(), self.given.written_by(self.given.step_statements()));
        condition.variables().into_iter().all(|read| read > self.stage || (stays[read] && !by_steps[read]))
    }

    /// A stage in which the goal of an `until` is missed. That some path meets it is proved of all paths on which only
    /// the processes that it mentions step.
    fn wait(&mut self, stage: i64, paths: Paths, pair: &[Formula; 2]) -> Result<(), Halt> {
        let [Some(gives_up), Some(is_unmet)] = pair.each_ref().map(|operand| self.condition(operand, false)) else {
            return Err(beyond("the formula waits for something that is itself temporal"));
        };
        if paths == Paths::All && self.given.mutations.iter().any(|it| it.is_step) {
            return Err(beyond("the formula waits for something, and steps outside processes may go on for ever"));
        }
        let is_process =
            |value: &Expr| self.given.processes.iter().any(|it| self.given.sort_type(it.sort) == value.ty());
        let named =
            self.bound.iter().enumerate().filter(|(level, value)| is_process(value) && pair[1].mentions(*level));
        let movers = Some(named.map(|(_, value)| value.clone()).collect::<Vec<_>>())
            .filter(|movers| paths == Paths::Some && self.can_pick_movers && !movers.is_empty());
        let when = self.all(&[self.is_at(stage), is_unmet]);
        let fails = gives_up.relate(BinaryOp::Or, &self.given.is_stuck(movers.as_deref()));
        self.add_step("miss", None, self.all(&[when.clone(), self.all(&self.known), fails]), vec![self.enter(BROKEN)]);
        self.waits.push(when.clone());
        self.leaves.push(Leave { when, movers, has_own_steps: false });
        Ok(())
    }

    /// While a goal is waited for, one process may be marked with its variables. It must not step and have them again.
    fn watch_for_repeats(&mut self) -> Result<(), Halt> {
        let (given, is_waiting) = (self.given, Expr::join(BinaryOp::Or, &self.waits, self.given.span));
        for (number, process) in
            given.processes.iter().enumerate().filter(|_| !self.waits.is_empty()).collect::<Vec<_>>()
        {
            let (sort, this) = (given.sort_type(process.sort), [self.read(process.this, &[])]);
            let is_marked = self.ghost("is_marked", Role::Shared, None, &Type::Bool);
            let marked = self.ghost("marked", Role::Shared, None, sort);
            let has_stepped = self.ghost("has_stepped", Role::Field, Some(sort), &Type::Bool);
            let member = [self.read(marked, &[])];
            let mut mark = vec![
                self.set(is_marked, &[], true),
                Statement::Assign(self.derived.target(marked, &[]), this[0].clone()),
                self.set(has_stepped, &this, false),
            ];
            let mut repeats = vec![is_waiting.clone(), self.read(is_marked, &[]), self.read(has_stepped, &member)];
            for (id, field) in
                given.variables.iter().enumerate().filter(|(_, it)| it.role == Role::Field && it.columns[0] == *sort)
            {
                if !field.entry.is_finite() {
                    return Err(beyond(&format!(
                        "the formula waits for something, and `{}` can grow for ever",
                        field.name
                    )));
                }
                let saved = self.ghost(&field.name, Role::Shared, None, &field.entry);
                mark.push(Statement::Assign(self.derived.target(saved, &[]), self.read(id, &this)));
                repeats.push(self.read(saved, &[]).relate(BinaryOp::Equal, &self.read(id, &member)));
            }
            let guard = self.all(&[is_waiting.clone(), given.is_live(&this[0]), self.read(is_marked, &[]).negated()]);
            self.add_step("mark", Some(process.this), guard, mark);
            self.add_step("repeat", None, self.all(&repeats), vec![self.enter(BROKEN)]);
            self.derived.init.push(self.set(is_marked, &[], false));
            let note = self.set(has_stepped, &this, true);
            self.derived.processes[number].steps.iter_mut().for_each(|step| step.body.push(note.clone()));
        }
        Ok(())
    }

    /// Lets mutations happen only before the freeze, and steps only where they have leave.
    fn restrict_steps(&mut self) {
        let (span, is_changing) = (self.given.span, self.is_at(CHANGING));
        let when = is_changing.relate(BinaryOp::Or, &self.is_at(RUNNING));
        self.leaves.push(Leave { when, movers: None, has_own_steps: true });
        for process in &mut self.derived.processes {
            let this = self.given.read(process.this, &[], span);
            let each = self.leaves.iter().map(|Leave { when, movers, .. }| {
                let Some(movers) = movers else { return when.clone() };
                let own = movers.iter().filter(|it| it.ty() == this.ty()).map(|it| it.relate(BinaryOp::Equal, &this));
                when.relate(BinaryOp::And, &Expr::join(BinaryOp::Or, &own.collect::<Vec<_>>(), span))
            });
            let may_step = Expr::join(BinaryOp::Or, &each.collect::<Vec<_>>(), span);
            process.steps.iter_mut().for_each(|step| step.guard = may_step.relate(BinaryOp::And, &step.guard));
        }
        let own: Vec<Expr> = self.leaves.iter().filter(|it| it.has_own_steps).map(|it| it.when.clone()).collect();
        for mutation in &mut self.derived.mutations {
            let when = if mutation.is_step { Expr::join(BinaryOp::Or, &own, span) } else { is_changing.clone() };
            mutation.guard = when.relate(BinaryOp::And, &mutation.guard);
            if mutation.steps.len() > 1 {
                mutation.steps.iter_mut().for_each(|step| step.body.insert(0, Statement::Assume(when.clone())));
            }
        }
    }

    /// That a formula has this truth value, if it speaks of one state.
    fn condition(&self, formula: &Formula, truth: bool) -> Option<Expr> {
        let whole = match formula {
            Temporal::Now(condition) => applied(condition, &self.bound),
            Temporal::Not(inner) => return self.condition(inner, !truth),
            Temporal::All(parts) => {
                self.all(&parts.iter().map(|it| self.condition(it, true)).collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        };
        Some(if truth { whole } else { whole.negated() })
    }

    fn ghost(&mut self, name: &str, role: Role, column: Option<&Type>, entry: &Type) -> VarId {
        let name = format!("watch{}.{name}", self.derived.variables.len() - self.stage);
        let id = self.derived.add_variable(&name, role, entry, self.given.span);
        self.derived.variables[id].columns.extend(column.cloned());
        id
    }

    fn add_step(&mut self, name: &str, parameter: Option<VarId>, guard: Expr, body: Vec<Statement>) {
        let (name, parameters) = (format!("watch.{name}"), Vec::from_iter(parameter));
        let steps = vec![MutationStep { text: String::new(), stage: 0, done: None, body }];
        self.steps.push(Mutation { name, is_step: true, parameters, guard, steps, held: Vec::new() });
    }

    fn read(&self, variable: VarId, indices: &[Expr]) -> Expr {
        self.derived.read(variable, indices, self.given.span)
    }

    fn set(&self, variable: VarId, indices: &[Expr], truth: bool) -> Statement {
        Statement::Assign(self.derived.target(variable, indices), Expr::truth(truth, self.given.span))
    }

    fn all(&self, parts: &[Expr]) -> Expr {
        Expr::join(BinaryOp::And, parts, self.given.span)
    }

    fn numbered(&self, stage: i64) -> Expr {
        Expr::constant(Value::int(stage), self.derived.variables[self.stage].entry.clone(), self.given.span)
    }

    fn is_at(&self, stage: i64) -> Expr {
        self.read(self.stage, &[]).relate(BinaryOp::Equal, &self.numbered(stage))
    }

    fn enter(&self, stage: i64) -> Statement {
        Statement::Assign(self.derived.target(self.stage, &[]), self.numbered(stage))
    }
}
