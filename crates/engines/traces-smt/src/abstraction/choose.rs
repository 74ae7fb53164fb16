//! Choosing an abstraction from what the secret, the guards and the events mention. Any choice is sound.

use num_integer::Integer;
use num_traits::ToPrimitive;
use twinproof_ir::{Node, Op, Sort, Term, Terms, WordOp};
use twinproof_model::program::Instruction;
use twinproof_model::{BigInt, Domain, Halt, Numbered, Type, Value};
use twinproof_symbolic::plant::{Abstraction, Plant, Scale};

use crate::abstraction::extremes;

/// Each predicate can double the number of abstract states. Those that the user or an attack gives do not count.
const MOST_PREDICATES: usize = 14;
const MOST_INTERVAL_TESTS: usize = 1024;
const MOST_CUTS: usize = 16;
const MOST_MODULUS: u16 = 32;
/// So few values are all told apart.
const FEW: i128 = 32;

/// What an attacker needs in order to draw the conclusion of one attack.
#[derive(Default)]
pub struct Refinement {
    pub predicates: Vec<Term>,
    pub observation: Vec<(usize, Vec<Value>)>,
}

/// The comparisons and truth variables that formulas are built from, in the order of the formulas.
pub fn atoms(formulas: &[Term], terms: &Terms) -> Vec<Term> {
    let is_atom = |term: &Term| match &*terms.node(*term) {
        _ if terms.sort(*term) != Sort::Bool => false,
        Node::Apply(_, operands) => terms.sort(operands[0]) != Sort::Bool,
        node => matches!(node, Node::Variable(_)),
    };
    let all = formulas.iter().flat_map(|formula| terms.subterms(&[*formula])).filter(is_atom);
    all.collect::<Numbered<Term>>().into_iter().collect()
}

/// What a program mentions.
struct Text<'a> {
    plant: &'a Plant,
    terms: &'a Terms,
    given: Vec<Term>,
    secret: Vec<Term>,
    guards: Vec<Term>,
    /// Events with their scalars, over the variables at the `emit`, and then over those before the move.
    emitted: Vec<(usize, Vec<Term>)>,
    /// The values of variables above which a comparison may turn.
    turns: Vec<(Term, i64)>,
    modulus: u16,
}

pub fn abstraction(plant: &Plant, domain: Domain, refinement: &Refinement) -> Result<Abstraction, Halt> {
    let text = Text::of(plant)?;
    let scales = |(event, scalars): (usize, &Vec<Term>)| {
        (0..scalars.len()).map(|at| text.scale(event, at, refinement)).collect::<Result<Vec<_>, _>>()
    };
    let scales: Vec<Vec<Scale>> = plant.parameters.iter().enumerate().map(scales).collect::<Result<_, _>>()?;
    let predicates = match domain {
        Domain::Intervals => text.intervals(),
        Domain::Predicates => text.predicates(&scales, refinement),
    };
    Ok(Abstraction { domain, predicates, scales })
}

/// The cuts that tell apart all values within these bounds, if they are few.
fn all_cuts(bounds: Option<(i128, i128)>) -> Option<impl Iterator<Item = i64>> {
    let (low, high) = bounds.filter(|(low, high)| high.checked_sub(*low).is_some_and(|span| span < FEW))?;
    Some(i64::try_from(low).ok()?.checked_sub(1)?..=i64::try_from(high).ok()?)
}

impl<'a> Text<'a> {
    fn of(plant: &'a Plant) -> Result<Self, Halt> {
        let (terms, opacity) = (plant.terms(), &plant.watched.opacity);
        let (mut tests, mut emitted) = (Vec::new(), Vec::new());
        for (location, instruction) in plant.watched.program.instructions.iter().enumerate() {
            let read =
                || instruction.expressions().map(|expr| plant.read(expr, location)).collect::<Result<Vec<_>, _>>();
            match instruction {
                Instruction::Assume { .. } | Instruction::Branch { .. } => tests.extend(read()?.concat()),
                Instruction::Emit { event: Some(event), .. } => emitted.push((*event, read()?.concat())),
                _ => {}
            }
        }
        let seen = || plant.places.iter().flat_map(|place| &place.moves).filter_map(|step| step.seen.clone());
        emitted.retain(|(event, _)| seen().any(|(own, _)| own == *event));
        emitted.extend(seen());
        let given =
            opacity.attacker.predicates.iter().map(|each| plant.read(each, 0)).collect::<Result<Vec<_>, _>>()?;
        let (given, secret) = (given.concat(), atoms(&plant.read(&opacity.secret, 0)?, terms));
        let guards = atoms(&tests, terms);
        let mut text = Self { plant, terms, given, secret, guards, emitted, turns: Vec::new(), modulus: 1 };
        for atom in [atoms(&text.given, terms), text.secret.clone(), text.guards.clone()].concat() {
            text.turns.extend(text.turns_of(atom).into_iter().flatten());
            for divisor in terms.subterms(&[atom]).into_iter().filter_map(|term| divisor(term, terms)) {
                text.modulus =
                    Some(text.modulus.lcm(&divisor)).filter(|all| *all <= MOST_MODULUS).unwrap_or(text.modulus);
            }
        }
        Ok(text)
    }

    /// For a comparison with a constant, where it turns if all its variables but one are 0.
    fn turns_of(&self, atom: Term) -> Option<Vec<(Term, i64)>> {
        let Node::Apply(op, operands) = &*self.terms.node(atom) else { return None };
        let (variable, limit, offsets): (Term, BigInt, &[i64]) = match (op, &operands[..]) {
            (Op::IsZero | Op::AtMostZero, &[sum]) => {
                let sum = self.terms.linear(sum);
                let (variable, times) = sum.parts.first()?;
                (*variable, (-&sum.constant).div_floor(times), if *op == Op::IsZero { &[-1, 0] } else { &[0] })
            }
            (Op::Equal, &[a, b]) => {
                let (variable, constant) = if self.terms.value(a).is_some() { (b, a) } else { (a, b) };
                (variable, self.terms.value(constant)?, &[-1, 0])
            }
            (_, &[a, b]) if let Some(limit) = self.terms.value(a) => (b, limit, &[0]),
            (_, &[a, b]) => (a, self.terms.value(b)?, &[-1]),
            _ => return None,
        };
        let limit = self.plant.names.get(&variable)?.1.wrap(limit).to_i64()?;
        Some(offsets.iter().filter_map(|offset| Some((variable, limit.checked_add(*offset)?))).collect())
    }

    /// The scale for one scalar of an event tells apart the values that it has on either side of each turn.
    fn scale(&self, event: usize, at: usize, refinement: &Refinement) -> Result<Scale, Halt> {
        let (terms, ty) = (self.terms, &self.plant.names[&self.plant.parameters[event][at]].1);
        let around = |value: i64| [value.saturating_sub(1), value];
        let (mut exact, mut guessed, mut modulus) = (Vec::new(), Numbered::default(), 1);
        for value in self.emitted.iter().filter(|(own, _)| *own == event).map(|(_, values)| values[at]) {
            let declared = self.plant.names.get(&value).and_then(|(_, ty)| ty.bounds());
            if let Some(cuts) = [ty.bounds(), terms.bounds(value), declared].into_iter().find_map(all_cuts) {
                exact.extend(cuts);
                continue;
            }
            let reads = terms.variables(&[value]);
            for &(variable, turn) in self.turns.iter().filter(|(variable, _)| reads.contains(variable)) {
                let sample = |offset: i128| {
                    let model =
                        terms.model([(variable, terms.constant(i128::from(turn) + offset, terms.sort(variable)))]);
                    ty.wrap(model.value(value)).to_i64()
                };
                if let Some((a, b)) = sample(0).zip(sample(1)) {
                    guessed.extend([a.min(b), a.max(b).saturating_sub(1)]);
                }
            }
            modulus = self.modulus;
        }
        if exact.is_empty() || !guessed.is_empty() {
            guessed.extend(self.turns.iter().map(|(_, turn)| *turn));
            exact.extend(extremes::cuts(self.plant, event, at)?);
        }
        let learnt = refinement
            .observation
            .iter()
            .filter(|(own, _)| *own == event)
            .filter_map(|(_, values)| Value::array(values.clone()).try_scalars()?[at].to_i64().map(around));
        let mut cuts: Vec<i64> = guessed.into_iter().take(MOST_CUTS).chain(exact).chain(learnt.flatten()).collect();
        cuts.retain(|cut| ty.bounds().is_none_or(|(low, high)| (low..high).contains(&(*cut).into())));
        cuts.sort_unstable();
        cuts.dedup();
        Ok(Scale { cuts, modulus })
    }

    /// Whether a variable or a parameter is in each interval of a scale, and has each remainder.
    fn tests(&self, scalar: Term, cuts: impl IntoIterator<Item = i64>, modulus: u16) -> Vec<Term> {
        let remainders =
            (0..if modulus == 2 { 1 } else { modulus }).map(|at| self.plant.has_remainder(scalar, modulus, at));
        atoms(
            &cuts.into_iter().map(|cut| self.plant.at_most(scalar, cut)).chain(remainders).collect::<Vec<_>>(),
            self.terms,
        )
    }

    /// Those that are in some state, each with its name and its type.
    fn variables(&self) -> impl Iterator<Item = (Term, &(String, Type))> {
        let all: Numbered<Term> = self.plant.places.iter().flat_map(|place| place.variables.iter().copied()).collect();
        all.into_iter().map(|variable| (variable, &self.plant.names[&variable]))
    }

    fn intervals(&self) -> Vec<Term> {
        let stored = self.plant.places.iter().flat_map(|place| &place.moves).flat_map(|step| &step.values);
        let constants = stored.filter_map(|value| self.terms.value(*value)?.to_i64());
        let cuts = self.turns.iter().map(|(_, turn)| *turn).chain([-1, 0]);
        let cuts: Numbered<i64> = cuts.chain(constants.flat_map(|value| [value.saturating_sub(1), value])).collect();
        let tests = self.variables().flat_map(|(variable, (_, ty))| match all_cuts(ty.bounds()) {
            Some(cuts) => self.tests(variable, cuts, 1),
            None => self.tests(variable, cuts.iter().copied().take(MOST_CUTS), self.modulus),
        });
        tests.take(MOST_INTERVAL_TESTS).collect()
    }

    fn predicates(&self, scales: &[Vec<Scale>], refinement: &Refinement) -> Vec<Term> {
        let (plant, terms) = (self.plant, self.terms);
        let (mut memory, mut small) = (atoms(&plant.secrets, terms), Vec::new());
        memory.retain(|atom| !self.secret.contains(atom));
        for (variable, (name, ty)) in self.variables() {
            let tests = self.tests(variable, all_cuts(ty.bounds()).into_iter().flatten(), 1);
            if name.is_empty() { &mut memory } else { &mut small }.extend(tests);
        }
        // What an event tells of the state, where that is little and where it is much.
        let mut told = [Vec::new(), Vec::new()];
        for (event, values) in &self.emitted {
            for ((scalar, scale), value) in plant.parameters[*event].iter().zip(&scales[*event]).zip(values) {
                let tests = self.tests(*scalar, scale.cuts.iter().copied(), scale.modulus);
                let tests = atoms(&terms.substitution([(*scalar, *value)]).apply_all(&tests), terms);
                told[usize::from(tests.len() > 3)].extend(tests);
            }
        }
        // What the secret and the guards are before a move, and which variables it copies.
        let (mut earlier, mut copies) = (Vec::new(), Vec::new());
        for step in plant.places.iter().flat_map(|place| &place.moves) {
            earlier.extend(plant.at(step.to, &step.values).apply_all(&self.secret).into_iter().chain([step.guard]));
            let changes = plant.places[step.to].variables.iter().zip(&step.values);
            let is_copy = |(variable, value): &(&Term, &Term)| !terms.variables(&[**value]).contains(variable);
            copies.extend(changes.filter(is_copy).map(|(variable, value)| terms.equal(*variable, *value)));
        }
        let ([little, much], [earlier, copies]) = (told, [earlier, copies].map(|formulas| atoms(&formulas, terms)));
        let guesses = [self.secret.clone(), little, self.guards.clone(), small, much, copies, earlier].concat();
        let is_about_a_state = |predicate: &Term| {
            let reads = terms.variables(&[*predicate]);
            plant.places.iter().any(|place| reads.iter().all(|variable| place.variables.contains(variable)))
        };
        let mut chosen: Numbered<Term> = guesses.into_iter().filter(is_about_a_state).collect();
        chosen.truncate(MOST_PREDICATES);
        chosen.extend([&self.given[..], &memory, &refinement.predicates].concat());
        chosen.into_iter().collect()
    }
}

/// The small constant that a term takes a remainder by.
fn divisor(term: Term, terms: &Terms) -> Option<u16> {
    let Node::Apply(op, operands) = &*terms.node(term) else { return None };
    let divisor = match op {
        Op::Modulo | Op::Word(WordOp::Remainder) => terms.value(operands[1])?.to_u16(),
        Op::Word(WordOp::And) => {
            let mask = operands.iter().find_map(|operand| terms.value(*operand))?.to_u16()?;
            mask.checked_add(1)?.checked_next_power_of_two()
        }
        _ => None,
    };
    divisor.filter(|divisor| (2..=MOST_MODULUS).contains(divisor))
}
