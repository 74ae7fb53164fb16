//! Single runs of a project's model, to try it out.

use twinproof_budget::Budget;
pub use twinproof_explore::simulation::{Offer, Subject, Told, Walk};
use twinproof_model::first_order::Workflow;
use twinproof_model::network::Claim;
use twinproof_model::{Halt, Property};
use twinproof_source::Diagnostic;

use crate::{Error, Project, on_large_stack};

/// Whether two claims are about one workflow or network.
fn is_same_model(one: &mut &Property, other: &mut &Property) -> bool {
    match (one, other) {
        (Property::Workflow(one), Property::Workflow(other)) => {
            *one.workflow == Workflow { keeps_points: one.workflow.keeps_points, ..Workflow::clone(&other.workflow) }
        }
        (Property::Network(one), Property::Network(other)) => one.network.name == other.network.name,
        _ => false,
    }
}

/// Without a bound in the claim, each sort that grows has room for `size` more members.
fn bounded(claim: &Claim, size: u32) -> Result<Subject, Halt> {
    let network = &claim.network;
    let room = |(sort, first): (usize, u32)| if network.grows(sort) { first.saturating_add(size) } else { first };
    let each = network.first_sizes().into_iter().enumerate();
    let bounds = Vec::from_iter(each.map(|it| claim.bound(it.0).unwrap_or_else(|| room(it))));
    Ok(Subject::Network(network.sized(&bounds)?.into(), claim.schedule))
}

impl Project {
    /// [`Self::system`], or else the workflow or network of the checks, as the first of them has it. A workflow gets
    /// `size` members in each sort.
    pub fn subject(&self, size: u32) -> Result<Subject, Error> {
        let mut claims: Vec<_> = self.checks().iter().map(|check| check.property.searched()).collect();
        claims.retain(|claim| matches!(claim, Property::Workflow(_) | Property::Network(_)));
        claims.dedup_by(is_same_model);
        let is_meant = self.requested.is_none() && (self.declared.is_empty() || self.checks().len() == 1);
        match claims[..] {
            [Property::Workflow(claim)] if is_meant => Ok(Subject::Workflow(claim.workflow.clone(), size)),
            [Property::Network(claim)] if is_meant => {
                on_large_stack(|| bounded(claim, size)).map_err(|it| self.explain(&it))
            }
            [] if is_meant && self.declared.is_empty() => {
                let error = Diagnostic::unplaced("there is no system, and no check of a workflow or a network");
                Err(error.help("those are named by a check, such as `-e 'invariant(W, condition: true)'`").into())
            }
            [_, ..] if self.requested.is_none() => {
                let help = "name a system with `--system`, or a check of a workflow or a network with `--only`";
                Err(Diagnostic::unplaced("there is more than one model").help(help).into())
            }
            _ => self.system().cloned().map(Subject::System),
        }
    }

    /// Hands `work` a run that has not started yet.
    pub fn simulate<T: Send>(
        &self,
        subject: &Subject,
        seed: u64,
        budget: &Budget,
        work: impl FnOnce(&mut dyn Walk) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        on_large_stack(|| {
            work(&mut *twinproof_explore::simulation::start(subject, seed, budget).map_err(|it| self.explain(&it))?)
        })
    }
}
