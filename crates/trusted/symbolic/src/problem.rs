//! What is to be shown about several runs of programs.

use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_ir::{Pauses, Scalars, Term, constants};
use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::{Ending, Expr, Halt, SystemKind, TraceFormula, Value};
use twinproof_smt::Solver;

use crate::automaton::as_program;
use crate::{Layer, Machine, Monitor};

#[derive(Clone)]
pub struct Problem {
    /// One for each run, the universal ones first.
    pub machines: Vec<Arc<Machine>>,
    /// How many are universal.
    pub universal: usize,
    pub atoms: Vec<Expr>,
    pub monitor: Arc<Monitor>,
    pub aim: Aim,
    /// For each run, the condition on all runs after which it stays as it is, if it has one.
    ended: Vec<Option<Expr>>,
    /// See [`Ltl::lookahead`].
    lookahead: usize,
}

#[derive(Clone)]
pub enum Aim {
    /// However many observations the universal runs make, existential runs make as many and keep the body from failing.
    Keep,
    /// No run and no atom has a fault. All runs are universal.
    NoFault,
    /// No runs make as many observations as the given ones and keep the body from failing. All runs are universal, and
    /// the atoms read the given ones first.
    Break { given: Vec<Observed>, observations: usize },
}

/// A run that is known.
#[derive(Clone)]
pub struct Observed {
    pub machine: Arc<Machine>,
    /// The state variables at each observation.
    pub states: Vec<Vec<Value>>,
}

impl Problem {
    /// For `forall`s, then `exists`s, then a safety body.
    pub fn new(formula: &TraceFormula, budget: &Budget) -> Result<Self, Halt> {
        let mut machines = Vec::<Arc<Machine>>::new();
        for (number, run) in formula.prefix.iter().enumerate() {
            let program = match run.system.kind() {
                _ if run.system.code().is_some() && formula.atoms.iter().any(|atom| atom.asks_if_final(number)) => {
                    return Err(Halt::Unsupported("`final` cannot be asked of a program with such data".into()));
                }
                SystemKind::Program(program) => program.clone(),
                SystemKind::Network(program, _) if formula.ending == Ending::Stops => program.clone(),
                SystemKind::Automaton(automaton) => as_program(automaton, formula.ending, run.span)?.into(),
                _ => {
                    let name = run.system.name();
                    let reason = format!(
                        "`{name}` is neither a program with statements nor an automaton, and only those can be compared with data this large"
                    );
                    return Err(Halt::Unsupported(reason));
                }
            };
            machines.push(match formula.prefix[..number].iter().position(|other| other.system.is(&run.system)) {
                Some(earlier) => machines[earlier].clone(),
                None => Machine::new(program, Pauses::Observations)?.into(),
            });
        }
        let universal = formula.prefix.iter().filter(|run| run.universal).count();
        let monitor = Monitor::new(&formula.ltl, formula.body, budget)?.into();
        let (ended, lookahead) =
            (formula.prefix.iter().map(|run| run.ended.clone()).collect(), formula.ltl.lookahead(formula.body));
        Ok(Self { machines, universal, atoms: formula.atoms.clone(), monitor, aim: Aim::Keep, ended, lookahead })
    }

    /// When all runs ended so long before the latest of these observations that nothing new can happen.
    pub fn is_settled(&self, solver: &Solver, universal: &[Layer], existential: &[Layer]) -> Result<Term, Halt> {
        let ended: Option<Vec<Expr>> = self.ended.iter().cloned().collect();
        let Some((ended, seen)) = ended.zip(universal.len().checked_sub(1 + self.lookahead)) else {
            return Ok(Term::FALSE);
        };
        let states = universal[seen].states.iter().chain(&existential[seen].states);
        let parts: Vec<&[Scalars]> = states.map(Vec::as_slice).collect();
        Ok(solver.terms.all(solver.lowering(&parts).values(&ended)?.concat()))
    }

    /// That no existential runs answer these universal ones.
    pub fn against(&self, runs: Vec<Vec<Vec<Value>>>, observations: usize) -> Self {
        let (universal, existential) = self.machines.split_at(self.universal);
        let given = universal.iter().cloned().zip(runs).map(|(machine, states)| Observed { machine, states }).collect();
        let aim = Aim::Break { given, observations };
        Self { machines: existential.to_vec(), universal: existential.len(), aim, ended: vec![None], ..self.clone() }
    }

    /// That there is no fault, for each program and for the atoms, unless their text shows it.
    pub fn fault_problems(&self, solver: &Solver) -> Result<Vec<Self>, Halt> {
        let monitor = Arc::new(Monitor::new(&Ltl::default(), Formula::TRUE, &solver.budget)?);
        let about = |machines: &[Arc<Machine>], atoms: &[Expr], ended| {
            let (machines, atoms, monitor) = (machines.to_vec(), atoms.to_vec(), monitor.clone());
            Self { universal: machines.len(), machines, atoms, monitor, aim: Aim::NoFault, ended, lookahead: 0 }
        };
        let (mut problems, mut states) = (Vec::new(), Vec::new());
        for (number, machine) in self.machines.iter().enumerate() {
            states.push(machine.any_values(&solver.terms, &format!("r{number}")));
            let is_new = !self.machines[..number].iter().any(|other| Arc::ptr_eq(other, machine));
            if is_new && machine.may_have_fault(solver, &states[number]) {
                // An automaton has no fault, so this is a variable.
                let ended = self.ended[number].as_ref().map(|ended| ended.in_part(0));
                problems.push(about(&self.machines[number..=number], &[], vec![ended]));
            }
        }
        if !self.observe(solver, &states, 0).is_ok_and(|(_, fault)| fault == Term::FALSE) {
            problems.push(about(&self.machines, &self.atoms, self.ended.clone()));
        }
        Ok(problems)
    }

    /// The values that the atoms read when the runs are in these states, after `seen` earlier observations.
    pub fn parts(&self, solver: &Solver, states: &[Vec<Scalars>], seen: usize) -> Vec<Vec<Scalars>> {
        let given = if let Aim::Break { given, .. } = &self.aim { &given[..] } else { &[] };
        let known = given.iter().map(|run| {
            let pairs = run.states[seen].iter().zip(&run.machine.program.variables);
            pairs.map(|(value, variable)| constants(&solver.terms, value, &variable.ty)).collect()
        });
        known.chain(states.iter().cloned()).collect()
    }

    /// The atoms there, and when one of them has a fault.
    pub fn observe(&self, solver: &Solver, states: &[Vec<Scalars>], seen: usize) -> Result<(Vec<Term>, Term), Halt> {
        let parts = self.parts(solver, states, seen);
        let parts: Vec<&[Scalars]> = parts.iter().map(Vec::as_slice).collect();
        let mut lowering = solver.lowering(&parts);
        Ok((lowering.values(&self.atoms)?.concat(), lowering.fault()))
    }
}
