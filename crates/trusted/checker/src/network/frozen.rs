//! Temporal formulas on one frozen topology: LTL on a given lasso or by its obligations, and CTL by the textbook's fixpoints.

use twinproof_budget::Budget;
use twinproof_model::game::Adjacency;
use twinproof_model::ltl::{Formula, Ltl, Obligation, Operator};
use twinproof_model::network::{Instance, Interpreter, Network, Paths, Requirement, State, Temporal};
use twinproof_model::{Halt, Numbered};

use super::{Counterexample, Culprit, holds};
use crate::cycles::has_fair_cycle;
use crate::{Rejection, require};

/// Whether the requirement can hold on the topology at the end of the run, if it fails only where a culprit shows that.
pub fn may_hold(
    found: &Counterexample,
    network: &Network,
    requirement: &Requirement,
    interpreter: &Interpreter,
    budget: &Budget,
) -> Result<bool, Rejection> {
    let initial = interpreter.freeze(found.run.end())?;
    for Culprit { values, run, loops_to } in &found.culprits {
        let prefix = &requirement.prefix;
        let is_typed =
            values.len() == prefix.len() && prefix.iter().zip(values).all(|(it, value)| it.domain.contains(value));
        require(is_typed, "it gives the quantifiers values that they do not have")?;
        run.replay(initial.contains(&run.start), |state| interpreter.frozen_moves(state))?;
        let is_closed = match *loops_to {
            Some(first) if first < run.steps.len() => run.state(first) == run.end(),
            Some(first) => first == run.steps.len() && interpreter.frozen_moves(run.end())?.is_empty(),
            None => requirement.is_branching,
        };
        require(is_closed, "a run does not go on for ever")?;
    }
    let graph = requirement.is_branching.then(|| Graph::new(&initial, interpreter)).transpose()?;
    Ok(requirement.holds(network, found.run.end(), &mut Vec::new(), &mut |values| -> Result<bool, Halt> {
        let Some(culprit) = found.culprits.iter().find(|culprit| culprit.values == values) else { return Ok(true) };
        let instance = requirement.instance(network, values)?;
        match &graph {
            Some(graph) => {
                Ok(!graph.satisfying(&instance.formula, &instance, budget)?[..initial.len()].contains(&false))
            }
            None => holds_on_lasso(&instance, culprit),
        }
    })?)
}

/// Whether the requirement holds on the topology of a state.
pub fn meets(
    state: &State,
    network: &Network,
    requirement: &Requirement,
    interpreter: &Interpreter,
    budget: &Budget,
) -> Result<bool, Halt> {
    let initial = interpreter.freeze(state)?;
    let graph = Graph::new(&initial, interpreter)?;
    requirement.holds(network, state, &mut Vec::new(), &mut |values| {
        let instance = requirement.instance(network, values)?;
        if requirement.is_branching {
            Ok(!graph.satisfying(&instance.formula, &instance, budget)?[..initial.len()].contains(&false))
        } else {
            graph.has_failing_run(initial.len(), &instance, budget).map(|fails| !fails)
        }
    })
}

fn holds_on_lasso(instance: &Instance, Culprit { run, loops_to, .. }: &Culprit) -> Result<bool, Halt> {
    let length = run.steps.len() + usize::from(*loops_to == Some(run.steps.len()));
    let letter = |position| instance.atoms.iter().map(|atom| holds(atom, run.state(position))).collect();
    let (word, mut ltl) = ((0..length).map(letter).collect::<Result<Vec<Vec<bool>>, _>>()?, Ltl::default());
    let formula = instance.formula.linear(&mut ltl);
    Ok(ltl.holds_on(formula, length, *loops_to, |atom, position| word[position][atom]))
}

/// The initial states come first, and every state has a successor.
struct Graph {
    states: Numbered<State>,
    successors: Vec<Vec<usize>>,
}

impl Graph {
    fn new(initial: &[State], interpreter: &Interpreter) -> Result<Self, Halt> {
        let (mut states, mut successors): (Numbered<State>, Vec<Vec<usize>>) =
            (initial.iter().cloned().collect(), Vec::new());
        while let Some(state) = states.get_index(successors.len()) {
            let next: Vec<usize> =
                interpreter.frozen_moves(state)?.into_iter().map(|(_, to)| states.insert_full(to).0).collect();
            successors.push(if next.is_empty() { vec![successors.len()] } else { next });
        }
        Ok(Self { states, successors })
    }

    /// Whether a run from one of the first states meets the obligations of the formula's negation.
    fn has_failing_run(&self, starts: usize, instance: &Instance, budget: &Budget) -> Result<bool, Halt> {
        let mut ltl = Ltl::default();
        let negation = !instance.formula.linear(&mut ltl);
        let mut nodes: Numbered<_> = (0..starts).map(|state| (state, vec![Obligation::of(negation)])).collect();
        let (mut edges, mut next) = (Adjacency::default(), 0);
        while let Some((state, due)) = nodes.get_index(next).cloned() {
            budget.check()?;
            let options = ltl.advance(&due, &mut |part: Formula| match ltl.operator(part) {
                Operator::Atom(atom, wanted) => {
                    holds(&instance.atoms[atom], &self.states[state]).map(|is| Some(is == wanted))
                }
                _ => Ok(None),
            })?;
            let pairs = self.successors[state]
                .iter()
                .flat_map(|to| options.iter().map(|obligations| (*to, obligations.clone())));
            edges.push(pairs.map(|node| nodes.insert_full(node).0 as u32));
            next += 1;
        }
        Ok(has_fair_cycle(&edges, |node| &nodes[node as usize].1, |_| true, budget)?)
    }

    /// For each state, whether the formula holds in it.
    fn satisfying(&self, formula: &Temporal<usize>, instance: &Instance, budget: &Budget) -> Result<Vec<bool>, Halt> {
        let operands = formula.operands().iter().map(|operand| self.satisfying(operand, instance, budget));
        let (operands, states) = (operands.collect::<Result<Vec<_>, _>>()?, 0..self.states.len());
        let next = |paths: &Paths, set: &[bool], state: usize| match paths {
            Paths::All => self.successors[state].iter().all(|next| set[*next]),
            Paths::Some => self.successors[state].iter().any(|next| set[*next]),
        };
        Ok(match formula {
            Temporal::Now(atom) => {
                self.states.iter().map(|state| holds(&instance.atoms[*atom], state)).collect::<Result<_, _>>()?
            }
            Temporal::Not(_) => states.map(|state| !operands[0][state]).collect(),
            Temporal::All(_) => states.map(|state| operands.iter().all(|operand| operand[state])).collect(),
            Temporal::Next(paths, _) => states.map(|state| next(paths, &operands[0], state)).collect(),
            Temporal::Until(paths, _) => {
                let (mut set, mut has_grown) = (operands[1].clone(), true);
                while std::mem::take(&mut has_grown) {
                    budget.check()?;
                    for state in states.clone().rev() {
                        if !set[state] && operands[0][state] && next(paths, &set, state) {
                            (set[state], has_grown) = (true, true);
                        }
                    }
                }
                set
            }
            Temporal::Quantified(..) => unreachable!("an instance has no quantifier"),
        })
    }
}
