//! How many members a mutation has live at its highest, which decides whether it fits within a bound.

use super::{Mutation, Network, SortId, Statement};
use crate::VarId;

/// How a piece of a mutation changes the count of live members, on the way that needs the least room.
#[derive(Clone, Copy, Default)]
struct Rise {
    highest: i64,
    last: i64,
}

impl Rise {
    fn then(self, next: Self) -> Self {
        Self {
            highest: self.highest.max(self.last.saturating_add(next.highest)),
            last: self.last.saturating_add(next.last),
        }
    }
}

impl Network {
    /// The most members of a sort that these statements make.
    pub fn made_by<'a>(&self, statements: impl IntoIterator<Item = &'a Statement>, sort: SortId) -> u32 {
        self.most(statements, &|it| matches!(it, Statement::New { variable, .. } if self.holds_member(*variable, sort)))
    }

    /// Whether a sort can have more than its first size: it is constant, or a mutation can make a member.
    pub fn grows(&self, sort: SortId) -> bool {
        self.sorts[sort].is_constant
            || self.mutations.iter().any(|mutation| self.made_by(mutation.statements(), sort) > 0)
    }

    /// Whether a mutation can delete a member of this sort.
    pub(super) fn shrinks(&self, sort: SortId) -> bool {
        self.most(self.mutation_statements(), &|it| self.deletes(it, sort)) > 0
    }

    fn deletes(&self, statement: &Statement, sort: SortId) -> bool {
        matches!(statement, Statement::Delete(variable) if self.holds_member(*variable, sort))
    }

    /// For each sort, the least bound within which the network can start.
    pub fn first_sizes(&self) -> Vec<u32> {
        (0..self.sorts.len())
            .map(|sort| self.made_by(&self.init, sort).max(self.sorts[sort].is_constant.into()))
            .collect()
    }

    /// The room without which no way through a mutation fits. It starts if there is so much, and a way that needs more
    /// stops at the `new` that would pass the bound.
    pub(super) fn least_room(&self, mutation: &Mutation, sort: SortId) -> u32 {
        let steps: Vec<(usize, Rise)> =
            mutation.steps.iter().map(|step| (step.stage, self.rise(&step.body, sort))).collect();
        let stages = steps.chunk_by(|a, b| a.0 == b.0).map(|stage| {
            let sum = |floor: i64| stage.iter().map(|(_, it)| it.last.min(floor)).fold(0, i64::saturating_add);
            // At best, all other steps that make room come first.
            let at_best = |(_, it): &(usize, Rise)| sum(0).saturating_sub(it.last.min(0)).saturating_add(it.highest);
            Rise { highest: stage.iter().map(at_best).fold(sum(i64::MAX), i64::max), last: sum(i64::MAX) }
        });
        stages.fold(Rise::default(), Rise::then).highest.try_into().unwrap_or(u32::MAX)
    }

    /// Whether a mutation may start that has no room for all that it can make.
    pub(super) fn may_run_short(&self, sort: SortId) -> bool {
        self.mutations.iter().any(|it| self.least_room(it, sort) < self.made_by(it.statements(), sort))
    }

    /// The places that a sort needs beyond its bound. A mutation can still name a member that it has deleted, so the
    /// next that it makes must be another.
    pub(super) fn spare_places(&self, sort: SortId) -> u32 {
        let each = self.mutations.iter().map(|mutation| {
            let beyond = self.made_by(mutation.statements(), sort).saturating_sub(self.least_room(mutation, sort));
            self.most(mutation.statements(), &|it| self.deletes(it, sort)).min(beyond)
        });
        each.max().unwrap_or(0)
    }

    pub(super) fn holds_member(&self, variable: VarId, sort: SortId) -> bool {
        self.sort_of(&self.variables[variable].entry) == Some(sort)
    }

    fn rounds(&self, counter: VarId) -> u32 {
        self.variables[counter].entry.cardinality().and_then(|rounds| rounds.try_into().ok()).unwrap_or(u32::MAX)
    }

    /// How many statements of a kind one way through these has at most.
    fn most<'a>(
        &self,
        statements: impl IntoIterator<Item = &'a Statement>,
        counts: &dyn Fn(&Statement) -> bool,
    ) -> u32 {
        let each = statements.into_iter().map(|statement| match statement {
            _ if counts(statement) => 1,
            Statement::For(counter, body) => self.most(body, counts).saturating_mul(self.rounds(*counter)),
            other => other.blocks().into_iter().map(|block| self.most(block, counts)).max().unwrap_or(0),
        });
        each.fold(0, u32::saturating_add)
    }

    fn rise(&self, statements: &[Statement], sort: SortId) -> Rise {
        let each = statements.iter().map(|statement| match statement {
            Statement::New { variable, .. } if self.holds_member(*variable, sort) => Rise { highest: 1, last: 1 },
            Statement::Delete(variable) if self.holds_member(*variable, sort) => Rise { highest: 0, last: -1 },
            Statement::For(counter, body) => {
                let (round, earlier) = (self.rise(body, sort), i64::from(self.rounds(*counter)) - 1);
                let before = round.last.saturating_mul(earlier);
                round.then(Rise { highest: 0, last: before - round.last }).then(round)
            }
            other => {
                let ways = other.blocks().into_iter().map(|block| self.rise(block, sort));
                ways.reduce(|a, b| Rise { highest: a.highest.min(b.highest), last: a.last.min(b.last) })
                    .unwrap_or_default()
            }
        });
        each.fold(Rise::default(), Rise::then)
    }
}
