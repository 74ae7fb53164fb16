//! A small counterexample to induction. The prover's structure is only a suggestion: what is shown has happened on the
//! plain interpreter.

use twinproof_budget::Budget;
use twinproof_checker::network::{Counterexample, Lapse, Run, Step};
use twinproof_model::first_order::{Edge, Structure, Vocabulary};
use twinproof_model::network::{Claim, Interpreter, Network, Role, State};
use twinproof_model::{Expr, Type, evaluate};

use super::states::{Excerpt, symbol};

/// `both` has the state before the edge, and its inputs. Members and tuples are left out for as long as a clause fails.
pub fn smallest(
    claim: &Claim,
    vocabulary: &Vocabulary,
    edge: &Edge,
    both: &Structure,
    budget: &Budget,
) -> Option<Lapse> {
    let [state, inputs] = [false, true].map(|input| both.restricted(vocabulary, |it| vocabulary[it].input == input));
    let is_start = edge.from != Network::RUNNING;
    let state = if is_start { edge.step(&state, &inputs)? } else { state };
    let mut excerpt = Excerpt::whole(&claim.network, vocabulary, state);
    let mut found = lapse(claim, &excerpt, is_start, budget)?;
    let works =
        |less: Excerpt| budget.check().ok().and_then(|()| lapse(claim, &less, is_start, budget)).zip(Some(less));
    loop {
        let Some(next) = smaller(&claim.network, &excerpt).find_map(works) else { return Some(found) };
        (found, excerpt) = next;
    }
}

/// Without one member, or without one tuple.
fn smaller<'a>(network: &'a Network, excerpt: &'a Excerpt) -> impl Iterator<Item = Excerpt> + 'a {
    let members = excerpt.members.iter().enumerate().flat_map(move |(sort, members)| {
        let is_needed = network.sorts[sort].is_constant && members.len() == 1;
        (0..members.len()).rev().filter(move |_| !is_needed).map(move |member| {
            let mut less = excerpt.clone();
            less.members[sort].remove(member);
            less
        })
    });
    let is_relation = |id: &usize| {
        let variable = &network.variables[*id];
        matches!(variable.role, Role::Relation | Role::Constant) && variable.entry == Type::Bool
    };
    let relations = (0..network.variables.len()).filter(is_relation).filter_map(|id| symbol(network, id));
    let tuples = relations.flat_map(move |relation| {
        excerpt.structure.rows(relation).map(move |tuple| {
            let mut less = excerpt.clone();
            less.structure.set(relation, tuple, 0);
            less
        })
    });
    members.chain(tuples)
}

/// The first clause that fails after a step from this state, or at the start with its constants.
fn lapse(claim: &Claim, excerpt: &Excerpt, is_start: bool, budget: &Budget) -> Option<Lapse> {
    let sizes = excerpt.sizes(&claim.network);
    let (network, clauses) = claim.sized_clauses(&sizes).ok()?;
    let state = excerpt.state(&network, |id| !is_start || network.is_constant(id))?;
    let is = |truth: bool, fact: &Expr, state: &State| evaluate(fact, &state[..]).is_ok_and(|it| it.as_bool() == truth);
    if !network.axioms.iter().chain(clauses.iter().filter(|_| !is_start)).all(|fact| is(true, fact, &state)) {
        return None;
    }
    let interpreter = Interpreter::new(&network, claim.schedule, budget);
    let runs: Vec<Run> = if is_start {
        interpreter.started(vec![state]).ok()?.into_iter().map(|start| Run { start, steps: Vec::new() }).collect()
    } else {
        let successors = interpreter.successors(&state).ok()?.into_iter();
        successors.map(|(taken, to)| Run { start: state.clone(), steps: vec![Step { taken, to }] }).collect()
    };
    let breaking = |(clause, fact)| Some((clause, runs.iter().find(|run| is(false, fact, run.end()))?.clone()));
    let (clause, run) = clauses.iter().enumerate().find_map(breaking)?;
    Some(Lapse::Shown { clause, example: Counterexample { sizes, run, culprits: Vec::new() } })
}
