//! Single runs of a project's model, to try it out.

use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_model::Property;
pub use twinproof_simulation::{Offer, Subject, Told, Walk};
use twinproof_source::Diagnostic;

use crate::{Error, Project, on_large_stack};

fn subject(property: &Property, size: u32) -> Option<Subject> {
    match property.searched() {
        Property::Workflow(claim) => Some(Subject::Workflow(claim.workflow.clone(), size)),
        _ => None,
    }
}

fn is_same(one: &mut Subject, other: &mut Subject) -> bool {
    match (one, other) {
        (Subject::Workflow(one, _), Subject::Workflow(other, _)) => Arc::ptr_eq(one, other),
        _ => false,
    }
}

impl Project {
    /// [`Self::system`], or else the workflow that the checks are about, with `size` members in each sort.
    pub fn subject(&self, size: u32) -> Result<Subject, Error> {
        let mut checked: Vec<_> = self.checks().iter().filter_map(|check| subject(&check.property, size)).collect();
        checked.dedup_by(is_same);
        let error = match (&checked[..], self.system()) {
            ([one], system) if self.requested.is_none() && (system.is_err() || self.checks().len() == 1) => {
                return Ok(one.clone());
            }
            (_, Ok(system)) => return Ok(Subject::System(system.clone())),
            ([], Err(error)) if !self.declared.is_empty() => return Err(error),
            ([], _) => Diagnostic::unplaced("there is no system, and no check of a workflow or a network")
                .help("those are named by a check, such as `-e 'invariant(W, condition: true)'`"),
            _ => Diagnostic::unplaced("there is more than one model")
                .help("name a system with `--system`, or a check of a workflow or a network with `--only`"),
        };
        Err(error.into())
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
            work(&mut *twinproof_simulation::start(subject, seed, budget).map_err(|it| self.explain(&it))?)
        })
    }
}
