//! CTL, by labelling each state with the parts of the formula that are true in it.
//!
//! Any finite path can be continued fairly, so fairness matters only to "on all paths, until": it fails if a path
//! without the goal leads to a state without the first operand, or to a fair cycle without the goal.

use twinproof_budget::Budget;
use twinproof_explicit::Path;
use twinproof_explicit::cycles::{Cycles, reach};
use twinproof_model::network::{Paths, Temporal};
use twinproof_model::{Edge, Graph, Halt};

use crate::runs::{Play, Runs};

/// A formula with its truth in each state.
struct Labelled<'a> {
    formula: &'a Temporal<usize>,
    truth: Vec<bool>,
    operands: Vec<Labelled<'a>>,
}

struct Labeller<'a> {
    runs: &'a Runs,
    reversed: Graph,
    holds: &'a dyn Fn(u32, usize) -> Result<bool, Halt>,
    budget: &'a Budget,
}

/// If the formula is false in one of these states, as much of the reason as one path can show.
pub fn refute(
    formula: &Temporal<usize>,
    runs: &Runs,
    starts: &[u32],
    holds: &dyn Fn(u32, usize) -> Result<bool, Halt>,
    budget: &Budget,
) -> Result<Option<Play>, Halt> {
    let back = runs.graph.transitions().map(|(source, edge)| (edge.target, Edge { label: 0, target: source }));
    let reversed = Graph::from_transitions(back, Vec::new(), runs.graph.finals.clone());
    let labeller = Labeller { runs, reversed, holds, budget };
    let root = labeller.label(formula)?;
    let Some(&start) = starts.iter().find(|start| !root.at(**start)) else { return Ok(None) };
    let (mut play, mut next) = (Play { path: Path { start, edges: Vec::new() }, loops_to: None }, Some(&root));
    while let Some(part) = next {
        next = labeller.explain(part, &mut play)?;
    }
    Ok(Some(play))
}

impl Labelled<'_> {
    fn at(&self, state: u32) -> bool {
        self.truth[state as usize]
    }

    fn is_temporal(&self) -> bool {
        matches!(self.formula, Temporal::Next(..) | Temporal::Until(..)) || self.operands.iter().any(Self::is_temporal)
    }
}

impl Labeller<'_> {
    fn label<'f>(&self, formula: &'f Temporal<usize>) -> Result<Labelled<'f>, Halt> {
        let operands = formula.operands().iter().map(|it| self.label(it)).collect::<Result<Vec<_>, _>>()?;
        let (graph, states) = (&self.runs.graph, self.runs.graph.states());
        self.budget.spend(1 + states.len() as u64 / 8)?;
        let truth = match (formula, &operands[..]) {
            (Temporal::Now(atom), _) => states.map(|state| (self.holds)(state, *atom)).collect::<Result<_, _>>()?,
            (Temporal::Not(_), [inner]) => states.map(|state| !inner.at(state)).collect(),
            (Temporal::All(_), parts) => states.map(|state| parts.iter().all(|part| part.at(state))).collect(),
            (Temporal::Next(paths, _), [inner]) => {
                let is_some = *paths == Paths::Some;
                states
                    .map(|state| graph.edges(state).iter().any(|it| inner.at(it.target) == is_some) == is_some)
                    .collect()
            }
            (Temporal::Until(Paths::Some, _), [meanwhile, goal]) => self.leads(|it| meanwhile.at(it), |it| goal.at(it)),
            (Temporal::Until(Paths::All, _), [meanwhile, goal]) => {
                let cycles = Cycles::new(states.len(), self.within(goal, false), self.debts(), self.budget)?;
                let fails =
                    self.leads(|it| !goal.at(it), |it| !goal.at(it) && (!meanwhile.at(it) || cycles.contains(it)));
                fails.into_iter().map(|fails| !fails).collect()
            }
            _ => unreachable!("an instance has no quantifier"),
        };
        Ok(Labelled { formula, truth, operands })
    }

    /// For each state, whether a path leads from it to a goal, through states that it may pass.
    fn leads(&self, may_pass: impl Fn(u32) -> bool, is_goal: impl Fn(u32) -> bool) -> Vec<bool> {
        let mut leads: Vec<bool> = self.reversed.states().map(is_goal).collect();
        let mut pending: Vec<u32> = self.reversed.states().filter(|state| leads[*state as usize]).collect();
        while let Some(state) = pending.pop() {
            let earlier = self.reversed.edges(state).iter().map(|edge| edge.target).filter(|it| may_pass(*it));
            pending.extend(earlier.filter(|it| !std::mem::replace(&mut leads[*it as usize], true)));
        }
        leads
    }

    /// The edges from the states in which a formula has this truth value.
    fn within<'s>(&'s self, formula: &'s Labelled, truth: bool) -> impl Fn(u32) -> &'s [Edge] + Copy {
        move |state| if formula.at(state) == truth { self.runs.graph.edges(state) } else { &[] }
    }

    fn debts(&self) -> impl Fn(u32, Edge) -> Vec<u32> {
        |state, edge| self.runs.neglected(state, edge)
    }

    /// Extends a play by what shows the truth value of a formula at its end, and gives the operand to go on with.
    fn explain<'l, 'f>(&self, part: &'l Labelled<'f>, play: &mut Play) -> Result<Option<&'l Labelled<'f>>, Halt> {
        let (end, edges) = (play.path.end(), &mut play.path.edges);
        let truth = part.at(end);
        Ok(match (part.formula, &part.operands[..]) {
            (Temporal::Not(_), [inner]) => Some(inner),
            (Temporal::All(_), parts) if truth => parts.iter().rfind(|it| it.is_temporal()),
            (Temporal::All(_), parts) => parts.iter().find(|it| !it.at(end)),
            (Temporal::Next(paths, _), [inner]) if truth == (*paths == Paths::Some) => {
                edges.extend(self.runs.graph.edges(end).iter().find(|edge| inner.at(edge.target) == truth));
                Some(inner)
            }
            (Temporal::Until(Paths::Some, _), [meanwhile, goal]) if truth => {
                edges.extend(reach(self.within(meanwhile, true), &[end], |it| goal.at(it)).expect("it is true").edges);
                Some(goal)
            }
            (Temporal::Until(Paths::All, _), [meanwhile, goal]) if !truth => {
                let unmet = self.within(goal, false);
                if let Some(path) = reach(unmet, &[end], |it| !goal.at(it) && !meanwhile.at(it)) {
                    edges.extend(path.edges);
                    return Ok(Some(meanwhile));
                }
                let cycles = Cycles::new(part.truth.len(), unmet, self.debts(), self.budget)?;
                let lasso = cycles.lasso(&[end]).expect("it is false");
                play.loops_to = Some(edges.len() + lasso.loops_to);
                edges.extend(lasso.path.edges);
                None
            }
            _ => None,
        })
    }
}
