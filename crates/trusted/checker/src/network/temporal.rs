//! Temporal formulas on a frozen topology or across mutations: LTL on a given lasso or by its obligations, and CTL by
//! the textbook's fixpoints.

use twinproof_budget::Budget;
use twinproof_model::game::Adjacency;
use twinproof_model::ltl::{Formula, Ltl, Obligation, Operator};
use twinproof_model::network::{Instance, Interpreter, Move, Network, Paths, Requirement, State, Task, Temporal};
use twinproof_model::{Halt, Numbered};

use super::{Counterexample, Culprit, holds};
use crate::cycles::has_fair_cycle;
use crate::{Rejection, require};

/// A requirement, and the runs that it is read on.
pub struct Reading<'a> {
    pub network: &'a Network,
    pub requirement: &'a Requirement,
    pub interpreter: &'a Interpreter<'a>,
    pub is_frozen: bool,
    pub budget: &'a Budget,
}

impl Reading<'_> {
    /// Whether the requirement can hold from the end of the run on, if it fails only where a culprit shows that.
    pub fn may_hold(&self, found: &Counterexample) -> Result<bool, Rejection> {
        let Self { network, requirement, interpreter, .. } = *self;
        require(self.is_frozen || found.run.steps.is_empty(), "the formula is not read from an initial state")?;
        let initial = if self.is_frozen { interpreter.freeze(found.run.end())? } else { vec![found.run.start.clone()] };
        for Culprit { values, run, loops_to } in &found.culprits {
            let prefix = &requirement.prefix;
            let is_typed =
                values.len() == prefix.len() && prefix.iter().zip(values).all(|(it, value)| it.domain.contains(value));
            require(is_typed, "it gives the quantifiers values that they do not have")?;
            run.replay(initial.contains(&run.start), |state| self.moves(state))?;
            let is_closed = match *loops_to {
                Some(first) if first < run.steps.len() => run.state(first) == run.end(),
                Some(first) => first == run.steps.len() && self.moves(run.end())?.is_empty(),
                None => requirement.is_branching,
            };
            require(is_closed, "a run does not go on for ever")?;
            let neglected = (loops_to.unwrap_or(run.steps.len())..run.steps.len())
                .map(|at| Ok(self.neglected(&self.moves(run.state(at))?, &run.steps[at].taken)))
                .collect::<Result<Vec<_>, Halt>>()?;
            require(neglected.is_empty() || is_fair(neglected.iter()), "a run is not fair")?;
        }
        let graph = requirement.is_branching.then(|| Graph::new(&initial, self)).transpose()?;
        Ok(requirement.holds(network, found.run.end(), &mut Vec::new(), &mut |values| -> Result<bool, Halt> {
            let Some(culprit) = found.culprits.iter().find(|culprit| culprit.values == values) else { return Ok(true) };
            let instance = requirement.instance(network, values)?;
            match &graph {
                Some(graph) => self.holds_from(graph, &Vec::from_iter(0..initial.len() as u32), &instance),
                None => holds_on_lasso(&instance, culprit),
            }
        })?)
    }

    /// Whether the requirement holds on the topology of a state.
    pub fn holds_on_topology(&self, state: &State) -> Result<bool, Halt> {
        let initial = self.interpreter.freeze(state)?;
        let (graph, starts) = (Graph::new(&initial, self)?, Vec::from_iter(0..initial.len() as u32));
        self.requirement.holds(self.network, state, &mut Vec::new(), &mut |values| {
            self.holds_from(&graph, &starts, &self.requirement.instance(self.network, values)?)
        })
    }

    /// Whether the requirement holds from each initial state.
    pub fn holds_on_runs(&self) -> Result<bool, Halt> {
        let initial = self.interpreter.initial()?;
        let graph = Graph::new(&initial, self)?;
        self.requirement.cases(self.network, &initial).iter().try_fold(true, |all, (values, starts)| {
            Ok(all && self.holds_from(&graph, starts, &self.requirement.instance(self.network, values)?)?)
        })
    }

    fn holds_from(&self, graph: &Graph, starts: &[u32], instance: &Instance) -> Result<bool, Halt> {
        if self.requirement.is_branching {
            let truth = graph.satisfying(&instance.formula, instance, self.budget)?;
            Ok(starts.iter().all(|start| truth[*start as usize]))
        } else {
            graph.has_failing_run(starts, instance, self.budget).map(|fails| !fails)
        }
    }

    fn moves(&self, state: &State) -> Result<Vec<(Move, State)>, Halt> {
        self.interpreter.moves(state, self.is_frozen)
    }

    /// The fair tasks that are part of one of the moves of a state, and not of the one that is taken.
    fn neglected(&self, moves: &[(Move, State)], taken: &Move) -> Vec<Task> {
        let (fair, done) = (&self.requirement.fair, taken.tasks());
        let possible = moves.iter().take_while(|_| !fair.is_empty()).flat_map(|(other, _)| other.tasks());
        possible.filter(|task| fair.contains(&task.0) && !done.contains(task)).collect()
    }
}

/// Whether there is a step, and no task is neglected by all.
fn is_fair<'a>(mut steps: impl Iterator<Item = &'a Vec<Task>> + Clone) -> bool {
    steps.next().is_some_and(|first| !first.iter().any(|task| steps.clone().all(|other| other.contains(task))))
}

fn holds_on_lasso(instance: &Instance, Culprit { run, loops_to, .. }: &Culprit) -> Result<bool, Halt> {
    let length = run.steps.len() + usize::from(*loops_to == Some(run.steps.len()));
    let letter = |position| instance.atoms.iter().map(|atom| holds(atom, run.state(position))).collect();
    let (word, mut ltl) = ((0..length).map(letter).collect::<Result<Vec<Vec<bool>>, _>>()?, Ltl::default());
    let formula = instance.formula.linear(&mut ltl);
    Ok(ltl.holds_on(formula, length, *loops_to, |atom, position| word[position][atom]))
}

/// The initial states come first, and every state has a step.
struct Graph {
    states: Numbered<State>,
    /// For each state, where each step leads and what it neglects, as a position in `neglected`.
    steps: Vec<Vec<(usize, usize)>>,
    neglected: Numbered<Vec<Task>>,
}

impl Graph {
    fn new(initial: &[State], reading: &Reading) -> Result<Self, Halt> {
        let (mut states, mut steps) = (Numbered::from_iter(initial.iter().cloned()), Vec::new());
        let mut neglected = Numbered::from_iter([Vec::new()]);
        while let Some(state) = states.get_index(steps.len()) {
            let moves = reading.moves(state)?;
            let own = Vec::from_iter(moves.iter().map(|(taken, to)| {
                (states.insert_full(to.clone()).0, neglected.insert_full(reading.neglected(&moves, taken)).0)
            }));
            steps.push(if own.is_empty() { vec![(steps.len(), 0)] } else { own });
        }
        Ok(Self { states, steps, neglected })
    }

    /// Whether a strongly connected component has a fair cycle. `labels` has what each of `edges` neglects.
    fn is_fair(&self, members: &[u32], edges: &Adjacency, labels: &Adjacency) -> bool {
        let inside: Numbered<u32> = members.iter().copied().collect();
        let steps = members.iter().flat_map(|node| edges.of(*node).iter().zip(labels.of(*node)));
        is_fair(steps.filter(|(to, _)| inside.contains(*to)).map(|(_, label)| &self.neglected[*label as usize]))
    }

    /// Whether a fair run from one of these states meets the obligations of the formula's negation.
    fn has_failing_run(&self, starts: &[u32], instance: &Instance, budget: &Budget) -> Result<bool, Halt> {
        let mut ltl = Ltl::default();
        let negation = !instance.formula.linear(&mut ltl);
        let mut nodes: Numbered<_> = starts.iter().map(|it| (*it as usize, vec![Obligation::of(negation)])).collect();
        let (mut edges, mut labels, mut next) = (Adjacency::default(), Adjacency::default(), 0);
        while let Some((state, due)) = nodes.get_index(next).cloned() {
            budget.check()?;
            let options = ltl.advance(&due, &mut |part: Formula| match ltl.operator(part) {
                Operator::Atom(atom, wanted) => {
                    holds(&instance.atoms[atom], &self.states[state]).map(|is| Some(is == wanted))
                }
                _ => Ok(None),
            })?;
            let pairs = self.steps[state].iter().flat_map(|step| options.iter().map(move |option| (step, option)));
            edges.push(pairs.clone().map(|((to, _), option)| nodes.insert_full((*to, option.clone())).0 as u32));
            labels.push(pairs.map(|((_, label), _)| *label as u32));
            next += 1;
        }
        let is_fair = |members: &[u32]| self.is_fair(members, &edges, &labels);
        Ok(has_fair_cycle(&edges, |node| &nodes[node as usize].1, is_fair, budget)?)
    }

    /// For each state, whether the formula holds in it.
    fn satisfying(&self, formula: &Temporal<usize>, instance: &Instance, budget: &Budget) -> Result<Vec<bool>, Halt> {
        let operands = formula.operands().iter().map(|operand| self.satisfying(operand, instance, budget));
        let (operands, states) = (operands.collect::<Result<Vec<_>, _>>()?, 0..self.states.len());
        Ok(match formula {
            Temporal::Now(atom) => {
                self.states.iter().map(|state| holds(&instance.atoms[*atom], state)).collect::<Result<_, _>>()?
            }
            Temporal::Not(_) => states.map(|state| !operands[0][state]).collect(),
            Temporal::All(_) => states.map(|state| operands.iter().all(|operand| operand[state])).collect(),
            Temporal::Next(Paths::All, _) => {
                self.steps.iter().map(|it| it.iter().all(|(to, _)| operands[0][*to])).collect()
            }
            Temporal::Next(Paths::Some, _) => {
                self.steps.iter().map(|it| it.iter().any(|(to, _)| operands[0][*to])).collect()
            }
            Temporal::Until(Paths::Some, _) => {
                self.leading_to(operands[1].clone(), |state| operands[0][state], budget)?
            }
            Temporal::Until(Paths::All, _) => {
                // It fails where a path without the goal leads out of the first operand, or round a fair cycle.
                let (goal, mut edges, mut labels) = (&operands[1], Adjacency::default(), Adjacency::default());
                for state in states.clone() {
                    let steps = self.steps[state].iter().filter(|_| !goal[state]);
                    edges.push(steps.clone().map(|(to, _)| *to as u32));
                    labels.push(steps.map(|(_, label)| *label as u32));
                }
                let mut fails: Vec<bool> = states.map(|state| !goal[state] && !operands[0][state]).collect();
                for members in edges.components(budget)?.lists().filter(|it| self.is_fair(it, &edges, &labels)) {
                    fails[members[0] as usize] = true;
                }
                self.leading_to(fails, |state| !goal[state], budget)?.into_iter().map(|fails| !fails).collect()
            }
            Temporal::Quantified(..) => unreachable!("an instance has no quantifier"),
        })
    }

    /// The least set that has these states, and each that may be passed and has a step into the set.
    fn leading_to(
        &self,
        mut set: Vec<bool>,
        may_pass: impl Fn(usize) -> bool,
        budget: &Budget,
    ) -> Result<Vec<bool>, Halt> {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            budget.check()?;
            for state in (0..set.len()).rev() {
                if !set[state] && may_pass(state) && self.steps[state].iter().any(|(to, _)| set[*to]) {
                    (set[state], has_grown) = (true, true);
                }
            }
        }
        Ok(set)
    }
}
