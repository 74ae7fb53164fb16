//! A watched program as a finite graph of places, whose moves are terms.
//!
//! A variable of the program is the same term at every place, so a formula over them is one over any state.

use crate::{Choice, Machine, Paths, Unrolling, scalar_names};
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_ir::{Pauses, Substitution, Term, Terms, constants, sort_of};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Expr, Halt, Numbered, Opacity, Type, Value};
use twinproof_smt::Solver;

use crate::plant::Watched;

/// A silent loop whose end constants do not decide gets a place of its own.
const UNROLLING: Unrolling = Unrolling { open: 0, counted: 256 };

pub struct Plant {
    pub watched: Watched,
    pub solver: Solver,
    /// Runs start in the first, which has no variables. An unseen move leads to a later one, unless it closes a cycle.
    pub places: Vec<Place>,
    /// For each of [`Watched::secrets`].
    pub secrets: Vec<Term>,
    /// The scalars of the user's state variables. Those of each place but the first start with these.
    pub state: Vec<Term>,
    /// By event, what stands for the scalars of its values.
    pub parameters: Vec<Vec<Term>>,
    /// What the user calls a variable or a parameter, and its type. What [`Watched`] adds has the empty name.
    pub names: FxHashMap<Term, (String, Type)>,
    machine: Machine,
}

pub struct Place {
    /// Otherwise it lies inside a step.
    pub is_state: bool,
    pub variables: Vec<Term>,
    /// That they lie in their types.
    pub typed: Term,
    /// What stands for the choices of one move.
    pub unknowns: Vec<Term>,
    pub moves: Vec<Move>,
    /// When the secret or the next move has a fault.
    pub fault: Term,
    pub(crate) choices: Vec<Choice>,
}

pub struct Move {
    pub to: usize,
    pub guard: Term,
    /// One for each variable of the place that it leads to.
    pub values: Vec<Term>,
    /// The event and its scalars, if the observer sees it.
    pub seen: Option<(usize, Vec<Term>)>,
}

/// Some values of one observable event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Letter {
    pub event: usize,
    /// Over [`Plant::parameters`].
    pub condition: Term,
}

impl Plant {
    pub fn new(opacity: &Opacity, budget: &Budget) -> Result<Self, Halt> {
        Self::with_solver(opacity, Solver::new(budget))
    }

    pub fn with_solver(opacity: &Opacity, solver: Solver) -> Result<Self, Halt> {
        let watched = Watched::new(opacity)?;
        let machine = Machine::new(watched.program.clone(), Pauses::Events)?;
        let (places, secrets, state, parameters, names) = Default::default();
        let mut plant = Self { watched, solver, places, secrets, state, parameters, names, machine };
        let start = plant.anywhere(0);
        plant.state = start.values[..plant.watched.source.state_variables().len()].concat();
        plant.secrets =
            plant.watched.secrets.iter().map(|side| Ok(plant.read(side, 0)?[0])).collect::<Result<_, Halt>>()?;
        plant.name_parameters();
        let (mut found, mut places) = (Numbered::from_iter([None]), Vec::new());
        while let Some(&at) = found.get_index(places.len()) {
            places.push(plant.place(at, places.len(), &mut found)?);
        }
        plant.places = sorted(places);
        Ok(plant)
    }

    pub fn terms(&self) -> &Terms {
        &self.solver.terms
    }

    fn anywhere(&self, location: Location) -> Paths {
        self.machine.anywhere(self.terms(), location, "s")
    }

    /// The scalars of an expression that the program may evaluate at a location. Any location serves a state formula.
    pub fn read(&self, expr: &Expr, location: Location) -> Result<Vec<Term>, Halt> {
        Ok(self.solver.lowering(&[&self.anywhere(location).values[..]]).value(expr)?.to_vec())
    }

    fn name_parameters(&mut self) {
        for (number, event) in self.watched.program.events.iter().enumerate() {
            let name =
                |position: usize| if event.parameters.len() == 1 { "v".into() } else { format!("v{}", position + 1) };
            let scalars =
                event.parameters.iter().enumerate().flat_map(|(position, ty)| scalar_names(&name(position), ty));
            let declare = |(position, (name, ty)): (usize, (String, Type))| {
                let term = self.solver.terms.variable(format!("event.{number}.{position}"), sort_of(&ty));
                self.names.insert(term, (name, ty));
                term
            };
            let scalars = scalars.enumerate().map(declare).collect();
            self.parameters.push(scalars);
        }
    }

    /// A place is the entry, or a location with whether it is a state.
    fn place(
        &mut self,
        at: Option<(Location, bool)>,
        number: usize,
        found: &mut Numbered<Option<(Location, bool)>>,
    ) -> Result<Place, Halt> {
        let (terms, machine, program) = (&self.solver.terms, &self.machine, &self.watched.program);
        let from = at.map_or_else(|| machine.entry(terms), |(location, _)| self.anywhere(location));
        let variables = at.map(|_| machine.live_scalars(&from)).unwrap_or_default();
        let declared = program.live(from.location).map(|id| &program.variables[id]);
        self.names.extend(variables.iter().copied().zip(declared.flat_map(|each| scalar_names(&each.name, &each.ty))));

        let start = Paths { guard: Term::TRUE, ..from.clone() };
        let advance = machine.advance(&self.solver, &[start], UNROLLING, &format!("choice.{number}"))?;
        let mut moves = Vec::new();
        for paths in advance.paused.into_iter().chain(advance.looping) {
            let is_pause =
                matches!(program.instructions[paths.location], Instruction::Start { .. } | Instruction::Emit { .. });
            let seen = machine.emitted(&self.solver, &paths)?.filter(|_| self.watched.is_seen[paths.location]);
            let paths = if is_pause { machine.resumed(paths) } else { paths };
            moves.push(Move {
                to: found.insert_full(Some((paths.location, is_pause))).0,
                guard: terms.and(paths.guard, terms.not(advance.fault)),
                values: machine.live_scalars(&paths),
                seen: seen.map(|(event, values)| (event, values.concat())),
            });
        }
        let (is_state, parts) = (at.is_some_and(|(_, is_state)| is_state), [&from.values[..]]);
        let mut lowering = self.solver.lowering(&parts);
        if is_state {
            lowering.scalar(&self.watched.opacity.secret)?;
        }
        let (fault, typed) = (terms.or(advance.fault, lowering.fault()), from.guard);
        Ok(Place { is_state, variables, typed, unknowns: advance.variables, moves, fault, choices: advance.choices })
    }

    /// Puts these terms for the variables of a place.
    pub fn at(&self, place: usize, values: &[Term]) -> Substitution {
        self.terms().substitution(self.places[place].variables.iter().copied().zip(values.iter().copied()))
    }

    /// When a move is made, and shows this letter, or without one shows nothing.
    pub fn shows(&self, step: &Move, letter: Option<Letter>) -> Term {
        match (&step.seen, letter) {
            (None, None) => step.guard,
            (Some((event, values)), Some(letter)) if *event == letter.event => {
                self.terms().and(step.guard, self.terms().instance(letter.condition, &self.parameters[*event], values))
            }
            _ => Term::FALSE,
        }
    }

    /// The letters of exactly these events.
    pub fn letters(&self, observation: &[(usize, Vec<Value>)]) -> Vec<Letter> {
        let letter = |(event, values): &(usize, Vec<Value>)| {
            let (terms, types) = (self.terms(), &self.watched.program.events[*event].parameters);
            let scalars = values.iter().zip(types).flat_map(|(value, ty)| constants(terms, value, ty).to_vec());
            let equations = self.parameters[*event].iter().zip(scalars).map(|(own, value)| terms.equal(*own, value));
            Letter { event: *event, condition: terms.all(equations) }
        };
        observation.iter().map(letter).collect()
    }
}

/// In reverse postorder of the unseen moves. Nothing leads to the entry, so it stays first.
fn sorted(places: Vec<Place>) -> Vec<Place> {
    let (mut is_entered, mut left) = (vec![false; places.len()], Vec::new());
    let mut pending: Vec<(usize, bool)> = (0..places.len()).map(|place| (place, false)).collect();
    while let Some((place, is_done)) = pending.pop() {
        if is_done {
            left.push(place);
        } else if !std::mem::replace(&mut is_entered[place], true) {
            pending.push((place, true));
            pending.extend(places[place].moves.iter().filter(|step| step.seen.is_none()).map(|step| (step.to, false)));
        }
    }
    let mut ranks = vec![0; places.len()];
    left.iter().rev().enumerate().for_each(|(rank, place)| ranks[*place] = rank);
    let mut ranked: Vec<(usize, Place)> = ranks.iter().copied().zip(places).collect();
    ranked.iter_mut().flat_map(|(_, place)| &mut place.moves).for_each(|step| step.to = ranks[step.to]);
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, place)| place).collect()
}
