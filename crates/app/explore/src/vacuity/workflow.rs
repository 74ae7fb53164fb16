//! The blocks of a workflow that never change anything, at any size.

use crate::simulation::idle_blocks;
use twinproof_budget::Budget;
use twinproof_first_order::{Method, prove};
use twinproof_model::first_order::{Edge, Formula, Location, Workflow};
use twinproof_model::wording::a_few;

/// The work for all proofs together.
const EFFORT: u64 = 1 << 16;

pub fn notes(workflow: &Workflow, budget: &Budget) -> Vec<String> {
    let (suspects, fuelled) = (idle_blocks(workflow, budget), budget.with_fuel(EFFORT));
    let idle =
        suspects.into_iter().filter(|block| !workflow.releases_value(*block) && is_idle(workflow, *block, &fuelled));
    let idle: Vec<_> =
        idle.map(|block| format!("block {} (line {})", block + 1, workflow.blocks[block].line)).collect();
    let verb = if idle.len() == 1 { "changes" } else { "change" };
    Vec::from_iter((!idle.is_empty()).then(|| format!("At any size, {} never {verb} anything.", a_few(idle))))
}

/// Whether an invariant shows that the block adds only what is there, and removes only what is not.
fn is_idle(workflow: &Workflow, number: usize, budget: &Budget) -> bool {
    let (block, mut system) = (&workflow.blocks[number], workflow.system(&Formula::TRUE));
    let has_effect = block.changes.iter().map(|change| {
        let is_there = Formula::Atom(change.relation, change.tuple.clone());
        block.condition(change) & if change.adds { !is_there } else { is_there }
    });
    let (guard, to) = (Formula::exists(&block.variables, Formula::any(has_effect)), system.locations.len());
    system.locations.push(Location { name: "after a change".into(), safe: Formula::FALSE });
    for step in workflow.control_flow().moves.iter().filter(|step| step.block == Some(number)) {
        system.edges.push(Edge {
            name: "a change".into(),
            from: step.from,
            to,
            guard: guard.clone(),
            updates: Vec::new(),
        });
    }
    matches!(prove(&system, Method::Guided, budget), Ok(Some(invariant)) if invariant.gap(&system, budget) == Ok(None))
}
