//! Telling work that does not come back from work that is on its way.

use std::time::{Duration, Instant};

use crate::{Budget, Stop, memory};

/// The time that any work has to come back and free what it has built.
const LEAST_GRACE: Duration = Duration::from_millis(500);

/// Work may pass a limit by one part in so many. The rest of the promised quarter is for ending it.
const TOLERANCE: u32 = 8;

/// The process needs much of this to load anything.
const LEAST_MEMORY: u64 = 32 << 20;

impl Budget {
    /// Why work under this budget should have ended, if it is so far past a limit that nobody should wait for it.
    pub fn overrun(&self) -> Option<Stop> {
        let account = &self.0;
        let is_late = |end: &Instant| end.elapsed() > LEAST_GRACE + end.duration_since(account.started) / TOLERANCE;
        let is_large =
            |limit: u64| memory::resident() > limit.saturating_add(limit / u64::from(TOLERANCE)).max(LEAST_MEMORY);
        // The watchdog can be held up by the allocator, so the limits are read here too.
        let reason = if account.memory.is_some_and(is_large) {
            Stop::Memory
        } else if account.halted.get().into_iter().chain(&account.deadline).any(is_late) {
            Stop::Timeout
        } else {
            return None;
        };
        Some(*account.stop.get_or_init(|| reason))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Limits, make_room};

    #[test]
    fn only_work_that_was_told_to_stop_can_be_late() {
        let running = Budget::new(&Limits::default());
        let halted = Budget::new(&Limits::default());
        halted.halt(Stop::Interrupted);
        while halted.overrun().is_none() {
            std::thread::yield_now();
        }
        assert_eq!((running.overrun(), halted.overrun()), (None, Some(Stop::Interrupted)));
    }

    #[test]
    fn a_step_that_would_jump_past_the_limit_ends_the_budget() {
        let budget = Budget::new(&Limits { memory: Some(1 << 40), ..Limits::default() });
        assert_eq!((make_room(1 << 41), budget.check()), (false, Err(Stop::Memory)));
    }
}
