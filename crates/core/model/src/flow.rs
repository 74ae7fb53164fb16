//! What the text of a program tells about its runs. Each answer errs towards "may", and constant tests are followed.

use fixedbitset::FixedBitSet;

use crate::program::{Instruction, Location};
use crate::{Expr, Program, VarId};

fn constant_truth(condition: &Expr) -> Option<bool> {
    condition.known_value().map(|value| value.as_bool())
}

impl Instruction {
    pub fn is_observe(&self) -> bool {
        matches!(self, Instruction::Observe { .. })
    }

    pub fn is_emit(&self) -> bool {
        matches!(self, Instruction::Emit { .. })
    }

    pub fn is_choice(&self) -> bool {
        matches!(self, Instruction::Havoc { .. } | Instruction::Choose(_))
    }

    pub fn reads(&self, variable: VarId) -> bool {
        self.expressions().any(|expr| expr.reads_any(&[variable]))
    }

    /// Whether it is an `assume` that may fail.
    pub fn may_cut(&self) -> bool {
        matches!(self, Instruction::Assume { condition, .. } if constant_truth(condition) != Some(true))
    }

    /// Its successors, without those that a constant test rules out.
    pub fn possible_successors(&self) -> Vec<Location> {
        match self {
            Instruction::Assume { condition, .. } if constant_truth(condition) == Some(false) => Vec::new(),
            Instruction::Branch { condition, then, otherwise } if let Some(truth) = constant_truth(condition) => {
                vec![if truth { *then } else { *otherwise }]
            }
            _ => self.successors(),
        }
    }
}

impl Program {
    pub fn has(&self, test: impl Fn(&Instruction) -> bool) -> bool {
        self.instructions.iter().any(test)
    }

    pub fn locations_of(&self, test: impl Fn(&Instruction) -> bool) -> impl Iterator<Item = Location> {
        (0..self.instructions.len()).filter(move |location| test(&self.instructions[*location]))
    }

    /// Where the set-up ends. A program without a [`Instruction::Start`] has none.
    pub fn start(&self) -> Location {
        self.locations_of(|it| matches!(it, Instruction::Start { .. })).next().unwrap_or(0)
    }

    /// The places that these lead to in one step or more. No path goes on from an instruction that is a `barrier`.
    pub fn after(
        &self,
        from: impl IntoIterator<Item = Location>,
        barrier: impl Fn(&Instruction) -> bool,
    ) -> FixedBitSet {
        self.search(from, barrier, |location| self.instructions[location].possible_successors())
    }

    /// The same backwards.
    pub fn before(
        &self,
        to: impl IntoIterator<Item = Location>,
        barrier: impl Fn(&Instruction) -> bool,
    ) -> FixedBitSet {
        let predecessors = self.predecessors();
        self.search(to, barrier, |location| predecessors[location].clone())
    }

    pub(crate) fn predecessors(&self) -> Vec<Vec<Location>> {
        let mut predecessors = vec![Vec::new(); self.instructions.len()];
        for (location, instruction) in self.instructions.iter().enumerate() {
            instruction.possible_successors().into_iter().for_each(|next| predecessors[next].push(location));
        }
        predecessors
    }

    fn search(
        &self,
        roots: impl IntoIterator<Item = Location>,
        barrier: impl Fn(&Instruction) -> bool,
        neighbours: impl Fn(Location) -> Vec<Location>,
    ) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.instructions.len());
        let mut pending: Vec<Location> = roots.into_iter().flat_map(&neighbours).collect();
        while let Some(location) = pending.pop() {
            if !found.put(location) && !barrier(&self.instructions[location]) {
                pending.extend(neighbours(location));
            }
        }
        found
    }

    /// The places that a run may get to after its start, without passing a `barrier`.
    pub fn running(&self, barrier: impl Fn(&Instruction) -> bool) -> FixedBitSet {
        self.after([self.start()], barrier)
    }

    /// Whether a run may get to the end without passing a `barrier`.
    pub fn may_end(&self, barrier: impl Fn(&Instruction) -> bool) -> bool {
        self.running(barrier).ones().any(|location| matches!(self.instructions[location], Instruction::End))
    }

    /// An assignment to one of these variables that no instruction of some kind can follow.
    pub fn assignment_after_last(&self, kind: impl Fn(&Instruction) -> bool, variables: &[VarId]) -> Option<Location> {
        let is_followed = self.before(self.locations_of(kind), |_| false);
        let assigns = |location: &Location| self.assigns_any(*location, variables);
        self.running(|_| false).difference(&is_followed).find(assigns)
    }

    /// Whether a run may assign to a variable, or to an element of it, before it has read it.
    pub fn may_replace_unread(&self, variable: VarId) -> bool {
        let is_unread_write = |at: Location| {
            let instruction = &self.instructions[at];
            matches!(instruction, Instruction::Assign { .. })
                && self.assigns_any(at, &[variable])
                && !instruction.reads(variable)
        };
        !self.instructions[..self.start()].iter().any(|it| it.reads(variable))
            && self.running(|it| it.reads(variable)).ones().any(is_unread_write)
    }

    pub fn assigns_any(&self, location: Location, variables: &[VarId]) -> bool {
        self.instructions[location].target().is_some_and(|target| variables.contains(&target.variable))
    }

    /// The assignments to a variable after the start, `any` among them.
    pub fn assignments(&self, variable: VarId) -> impl Iterator<Item = Location> {
        (self.start()..self.instructions.len()).filter(move |location| self.assigns_any(*location, &[variable]))
    }
}
