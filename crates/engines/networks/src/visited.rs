//! The states of a finished search, which spare other invariants of the same network their own.

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::StateTable;
use twinproof_model::network::Schedule;

use crate::bounded::Coverage;
use crate::space::Space;
use crate::symmetry::Domains;

/// About how many states a thread is given at a time.
const SHARE: usize = 1 << 14;

pub struct Visited {
    pub coverage: Coverage,
    schedule: Schedule,
    /// They decide how states are packed, and which are left out.
    domains: Domains,
    states: StateTable,
}

impl Visited {
    pub fn new(space: &Space, coverage: Coverage, states: StateTable) -> Self {
        Self { coverage, schedule: space.claim.schedule, domains: space.domains.clone(), states }
    }

    /// Whether a search of this space of the same network would store the same states.
    pub fn covers(&self, space: &Space) -> bool {
        space.claim.up_to.as_ref() == Some(&self.coverage.sizes)
            && (space.claim.schedule, &space.domains) == (self.schedule, &self.domains)
    }

    /// Whether the invariant of such a space holds in all states, without a fault.
    pub fn satisfies(&self, space: &Space, budget: &Budget) -> Result<bool, Stop> {
        let mut holds = true;
        let test = |numbers, holds: &mut bool| {
            let mut states = self.states.range(numbers).chunks(space.width());
            *holds = states.all(|state| budget.check().is_ok() && space.invariant.holds(state) == Some(true));
        };
        budget.in_ranges(self.states.count(), SHARE, test, |_, all| {
            holds &= *all;
            budget.check()
        })?;
        Ok(holds)
    }
}
