//! Shows that a value does not leak or that a fault cannot happen, and otherwise raises a doubt.

use twinproof_machine::LeakKind;

use super::{Break, Concern, Doubt, Going, Halt, Method, Pass};
use crate::Question;
use crate::domain::range::Range;
use crate::domain::value::Value;
use crate::solver::Goal;

/// An input with more values is not split into cases, nor is a path on which there would be more in all.
const CASES_OF_INPUT: u64 = 1100;
const CASES: u64 = 1 << 13;
/// The work of looking into an unknown value.
const SEARCH_WORK: u64 = 1000;

impl Pass<'_> {
    /// Tells whether the goal was shown to be out of reach. If not, that is a doubt.
    fn rule_out(&mut self, concern: Concern, goal: Goal) -> Going<bool> {
        if !self.observer.cares_about(self.instruction) {
            self.has_doubts = true;
            return Ok(false);
        }
        let allowance = self.work.limit.saturating_sub(self.work.done);
        let question = Question::new(&self.graph, &self.state.facts, goal, allowance, self.budget);
        // Without terms for secrets, a leak is mostly real, and pairs of runs show that sooner.
        let is_out = (self.graph.names_secrets || !matches!(concern, Concern::Leak(_)))
            && question.is_impossible(self.proof.method == Method::Full)?;
        if !is_out {
            self.has_doubts = true;
            let calls = self.state.calls.iter().rev().copied().collect();
            let doubt = Doubt {
                concern,
                instruction: self.instruction,
                calls,
                follows_choice: self.has_choices,
                moment: self.state.moment,
            };
            let work = self.observer.doubt(doubt, &question).ok_or(Break::Halt(Halt::Ended))?;
            self.work.limit = self.work.limit.min(self.work.done.saturating_add(work));
        }
        self.spend(question.work()).map(|()| is_out)
    }

    /// Ends the path, with a doubt unless no run gets here.
    pub(super) fn stop<T>(&mut self, concern: Concern) -> Going<T> {
        self.rule_out(concern, Goal::Reach)?;
        Err(Break::Dead)
    }

    pub(super) fn give_up<T>(&mut self, reason: &'static str) -> Going<T> {
        self.stop(Concern::Other(reason))
    }

    /// Gives the value without secret bits, unless there is a doubt.
    pub(super) fn leak(&mut self, kind: LeakKind, value: Value) -> Going<Value> {
        if value.secret == 0 {
            return Ok(value);
        }
        let goal = if value.is_named() { Goal::Differs(value.term) } else { Goal::Reach };
        Ok(if self.rule_out(Concern::Leak(kind), goal)? { value.declassified() } else { value })
    }

    /// There is a fault unless the value is 0.
    pub(super) fn exclude(&mut self, fault: Value, reason: &'static str) -> Going {
        if fault.truth() != Some(false) && self.state.facts.given(&self.graph, fault, true).is_some() {
            let goal = Goal::Holds(self.graph.name(fault));
            self.rule_out(Concern::Other(reason), goal)?;
        }
        Ok(())
    }

    /// Splits the path if the method has cases, and the value depends on a small input.
    pub(super) fn consider_cases(&mut self, value: Value) -> Going {
        if value.is_known() {
            return Ok(());
        }
        self.has_choices = true;
        self.spend(SEARCH_WORK)?;
        let most = CASES_OF_INPUT.min(CASES / self.state.cases);
        let input =
            (self.proof.method != Method::Joins).then(|| self.state.facts.small_input(&self.graph, value, most));
        input.flatten().map_or(Ok(()), |(term, range)| Err(Break::Split(term, range)))
    }

    pub(super) fn bounds(&mut self, value: Value) -> Going<Range> {
        self.consider_cases(value)?;
        self.state.facts.bounds(&self.graph, value).ok_or(Break::Dead)
    }
}
