//! Attacks on the secrecy of workflows, replayed against the definition of noninterference.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::first_order::{Agents, Element, Formula, Release, Run, Structure, Symbol, TwoRuns, Workflow};

use super::run::check_shape;
use crate::{Rejection, require};

/// Two runs that the observer must not be able to tell apart, and can, or that break an assertion. Edges are moves of
/// the control flow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowLeak")]
pub struct Leak {
    pub runs: [Run; 2],
}

impl Leak {
    /// Accepts exactly if this is an attack on `workflow` by the agents of `claim`, against its goal.
    pub fn replay(&self, workflow: &Workflow, claim: &TwoRuns, budget: &Budget) -> Result<(), Rejection> {
        let (system, control, [first, second]) = (workflow.system(&Formula::TRUE), workflow.control_flow(), &self.runs);
        let end = check_shape(&system, first)?;
        check_shape(&system, second)?;
        let same_path = first.steps.iter().map(|step| step.edge).eq(second.steps.iter().map(|step| step.edge));
        require(first.start == second.start && same_path, "the runs do not share their start and their path")?;

        let (mut informed, mut causal, mut secrets) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let (mut now, check) = ([first.start.clone(), second.start.clone()], &|| budget.check());
        for (one, other) in first.steps.iter().zip(&second.steps) {
            budget.check()?;
            let Some(number) = control.moves[one.edge].block else { continue };
            let block = &workflow.blocks[number];
            for (position, oracle) in workflow.oracles.iter().enumerate() {
                for tuple in differing(oracle.symbol, &one.inputs, &other.inputs) {
                    let is_public = now[0].try_holds(&oracle.declassified, &mut oracle.assignment(tuple), check)?;
                    require(!is_public, "an oracle's answers differ where they are declassified")?;
                    secrets.insert((position, tuple));
                }
            }
            for release in &workflow.releases {
                match release {
                    Release::Answers { oracle, condition } => {
                        for (_, tuple) in secrets.iter().filter(|(position, _)| position == oracle) {
                            let values = &mut workflow.oracles[*oracle].assignment(tuple);
                            require(
                                !now[0].try_holds(condition, values, check)?,
                                "an answer that differs is declassified later",
                            )?;
                        }
                    }
                    Release::Value { block: place, value, condition } if *place == number => {
                        let (left, right) = (now[0].with(&one.inputs), now[1].with(&other.inputs));
                        for mut values in left.assignments(&block.variables) {
                            let agree = left.try_holds(value, &mut values, check)?
                                == right.try_holds(value, &mut values, check)?;
                            require(
                                agree || !now[0].try_holds(condition, &mut values, check)?,
                                "a declassified value differs",
                            )?;
                        }
                    }
                    Release::Value { .. } => {}
                }
            }
            for tuple in block.choice.iter().flat_map(|&choice| differing(choice, &one.inputs, &other.inputs)) {
                require(informed.contains(&tuple[0]), "an agent chooses differently before it has seen a difference")?;
                causal.insert(tuple[0]);
            }
            now = [block.try_execute(&now[0], &one.inputs, check)?, block.try_execute(&now[1], &other.inputs, check)?];
            informed.extend((0..first.start.size(workflow.agents)).filter(|&agent| tells_apart(workflow, &now, agent)));
        }
        let allowed = match claim.agents {
            Agents::Stubborn => 0,
            Agents::CausalUpTo(count) => count as usize,
            Agents::Causal => usize::MAX,
        };
        require(causal.len() <= allowed, "too many agents choose differently")?;
        if let Some(assertions) = &claim.assertions {
            let is_met = claim.joined(&now, &informed).try_holds(&assertions[end], &mut Vec::new(), check)?;
            return require(!is_met, "the condition is true at the end of the runs");
        }
        require(tells_apart(workflow, &now, first.start.get(workflow.observer, &[])), "the observer sees no difference")
    }
}

fn tells_apart(workflow: &Workflow, [first, second]: &[Structure; 2], agent: Element) -> bool {
    workflow.view(first, agent) != workflow.view(second, agent)
}

/// The tuples of `relation` that are in exactly one of two structures.
fn differing<'a>(relation: Symbol, one: &'a Structure, other: &'a Structure) -> impl Iterator<Item = &'a [Element]> {
    one.differences(other).filter(move |(symbol, _)| *symbol == relation).map(|(_, tuple)| tuple)
}
