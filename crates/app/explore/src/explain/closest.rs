//! For runs of finite systems that have no match, the existential runs that come closest, and what they cannot meet.
//!
//! It looks only at bodies that are `always` of one condition.

use twinproof_budget::Budget;
use twinproof_model::ltl::{Formula, Operator};
use twinproof_model::{Expr, Interpreter, Numbered, State, TraceFormula};

use super::Moment;

/// About how many states and instructions are looked at.
const EFFORT: u64 = 1 << 15;

pub struct Closest {
    /// For each position, the state of each existential run. It is empty if none gets to the last position.
    pub positions: Vec<Vec<State>>,
    /// What no runs meet together there, with nothing to spare.
    pub conflict: Vec<Expr>,
}

/// States of the existential runs at one position.
struct Candidate {
    states: Vec<u32>,
    /// The candidate at the position before, which meets all demands.
    parent: usize,
    /// For each demand.
    meets: Vec<bool>,
}

/// `given` has the states of the universal runs, up to the position at which no match is left.
pub fn search(formula: &TraceFormula, given: &[Vec<State>]) -> Option<Closest> {
    let Operator::Release(Formula::FALSE, demand) = formula.ltl.operator(formula.body) else { return None };
    let Operator::Atom(atom, true) = formula.ltl.operator(demand) else { return None };
    let (demands, others) = (formula.atoms[atom].conjuncts(), &formula.prefix[given.first()?.len()..]);
    if others.iter().any(|run| run.universal || run.system.machine().is_some()) {
        return None;
    }
    let budget = Budget::unlimited().with_fuel(EFFORT);
    let observed: Vec<_> = others.iter().map(|run| formula.observed(&run.system)).collect();
    let mut systems: Vec<_> = observed.iter().map(|it| Interpreter::new(&it.system, &budget)).collect();
    let mut layers: Vec<Vec<Candidate>> = Vec::new();
    for own in given {
        let sources: Vec<(usize, Option<&Vec<u32>>)> = match layers.last() {
            Some(last) => (0..)
                .zip(last)
                .filter(|(_, it)| !it.meets.contains(&false))
                .map(|(at, it)| (at, Some(&it.states)))
                .collect(),
            None => vec![(0, None)],
        };
        let (mut seen, mut layer) = (Numbered::default(), Vec::new());
        for (parent, source) in sources {
            let mut tuples = vec![Vec::new()];
            for (run, system) in systems.iter_mut().enumerate() {
                let next = observed[run].after(system, source.map(|states| states[run])).ok()?;
                let longer = tuples.iter().flat_map(|tuple| next.iter().map(|state| [&tuple[..], &[*state]].concat()));
                tuples = longer.map(|tuple| budget.check().map(|()| tuple)).collect::<Result<_, _>>().ok()?;
            }
            for tuple in tuples.into_iter().filter(|tuple| seen.insert(tuple.clone())) {
                let states = states(&systems, &tuple);
                let moment = Moment::new(formula, own.iter().chain(&states));
                let meets = demands.iter().map(|demand| moment.truth(demand)).collect::<Option<_>>()?;
                layer.push(Candidate { states: tuple, parent, meets });
            }
        }
        layers.push(layer);
    }
    let last = layers.last()?;
    let is_impossible = |chosen: &[usize]| last.iter().all(|it| chosen.iter().any(|demand| !it.meets[*demand]));
    let mut chosen = Some(Vec::from_iter(0..demands.len())).filter(|all| is_impossible(all))?;
    for demand in (0..demands.len()).rev() {
        let fewer: Vec<usize> = chosen.iter().copied().filter(|other| *other != demand).collect();
        if is_impossible(&fewer) {
            chosen = fewer;
        }
    }
    let (mut positions, mut at) =
        (Vec::new(), (0..last.len()).min_by_key(|at| last[*at].meets.iter().filter(|met| !**met).count()));
    for layer in layers.iter().rev() {
        let Some(Candidate { states: tuple, parent, .. }) = at.map(|at| &layer[at]) else { break };
        positions.push(states(&systems, tuple));
        at = Some(*parent);
    }
    positions.reverse();
    Some(Closest { positions, conflict: chosen.into_iter().map(|demand| demands[demand].clone()).collect() })
}

fn states(systems: &[Interpreter], tuple: &[u32]) -> Vec<State> {
    systems.iter().zip(tuple).map(|(system, state)| system.state(*state)).collect()
}
