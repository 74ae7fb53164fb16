//! Programs with the observations and the variables that a property implies and their text does not have.

use twinproof_source::Span;

use crate::program::{Instruction, Origin};
use crate::splice::{ONWARDS, Splice};
use crate::{Expr, Program, Type, VarId};

const OBSERVE: Instruction = Instruction::Observe { next: ONWARDS };

impl Program {
    fn splice(&self) -> Splice<'_> {
        Splice::new(self, self.spans[self.start()])
    }

    /// The program with `mark` before its end.
    pub(crate) fn marked_at_end(&self, mark: Instruction) -> Program {
        let expand = |_, old| if let Instruction::End = old { vec![mark.clone(), old] } else { vec![old] };
        self.splice().finish(self.events.clone(), expand).0
    }

    pub(super) fn observed_at_end(&self) -> Program {
        self.marked_at_end(OBSERVE)
    }

    /// The same for only those runs that get there without an observation, and were not free to make one.
    pub(super) fn observed_if_skipped(&self) -> Program {
        let mut splice = self.splice();
        let is_done = splice.local(Type::Bool);
        let set = |truth| splice.assign(&is_done, Expr::truth(truth, splice.span));
        let expand = |_, old| match old {
            Instruction::Start { .. } => vec![set(false), old],
            Instruction::Observe { .. } | Instruction::Choose(_) => vec![set(true), old],
            Instruction::End => {
                let test =
                    Instruction::Branch { condition: is_done.clone(), then: splice.within(2), otherwise: ONWARDS };
                vec![test, OBSERVE, old]
            }
            _ => vec![old],
        };
        splice.finish(self.events.clone(), expand).0
    }

    /// A program without events, observed at its start, at each `observe` and at its end.
    pub(crate) fn observed_throughout(&self) -> Program {
        let expand = |_, old| match old {
            Instruction::Start { next } => vec![Instruction::Start { next: ONWARDS }, Instruction::Observe { next }],
            Instruction::End => vec![OBSERVE, old],
            _ => vec![old],
        };
        self.splice().finish(self.events.clone(), expand).0
    }

    /// The program with a silent event at each `observe` and before its end, so that those are states of its graph.
    pub(crate) fn pausing_throughout(&self) -> Program {
        let pause = |next| Instruction::Emit { event: None, values: Vec::new(), next };
        let expand = |_, old| if let Instruction::Observe { next } = old { vec![pause(next)] } else { vec![old] };
        self.splice().finish(self.events.clone(), expand).0.marked_at_end(pause(ONWARDS))
    }

    /// The program with a state variable for the first value of each of these, in their order after its own.
    pub(super) fn remembering(&self, variables: &[VarId]) -> Program {
        let mut splice = self.splice();
        let mut copy = |id: &VarId| {
            let own = &self.variables[*id];
            (
                splice.named(&format!("old({})", own.name), Origin::FirstValue(*id), own.ty.clone()),
                self.read(*id, own.span),
            )
        };
        let copies: Vec<_> = variables.iter().map(&mut copy).collect();
        let expand = |_, old| match old {
            Instruction::Start { .. } => {
                copies.iter().map(|(copy, own)| splice.assign(copy, own.clone())).chain([old]).collect()
            }
            _ => vec![old],
        };
        splice.finish(self.events.clone(), expand).0
    }

    /// The program that repeats its last observation in place of its end, with one more state variable, which tells the
    /// repetitions. The variables that are `read` go back to what they were there. If it `keeps_end`, it may also end.
    pub(super) fn staying(&self, read: &[VarId], keeps_end: bool) -> (Program, Expr) {
        let ends = self.locations_of(|it| matches!(it, Instruction::End));
        let mut trailing = self.before(ends, Instruction::is_observe);
        trailing.intersect_with(&self.after(self.locations_of(Instruction::is_observe), Instruction::is_observe));
        let is_changed = |id: &&VarId| trailing.ones().any(|location| self.assigns_any(location, &[**id]));

        let mut splice = self.splice();
        let span: Span = splice.span;
        let is_taken = self.state_variables().iter().any(|variable| variable.name == "ended");
        let ended = splice.named(if is_taken { "(ended)" } else { "ended" }, Origin::Ended, Type::Bool);
        let is_seen = self.may_end(Instruction::is_observe).then(|| splice.local(Type::Bool));
        let mut save = |id: &VarId| (self.read(*id, span), splice.local(self.variables[*id].ty.clone()));
        let saved: Vec<(Expr, Expr)> = read.iter().filter(is_changed).map(&mut save).collect();

        let set = |flag: &Expr, truth| splice.assign(flag, Expr::truth(truth, span));
        let save = || saved.iter().map(|(own, copy)| splice.assign(copy, own.clone()));
        let expand = |_, old| match old {
            Instruction::Start { .. } => {
                let flags = is_seen.iter().chain([&ended]).map(|flag| set(flag, false));
                flags.chain(save()).chain([old]).collect()
            }
            Instruction::Observe { .. } => is_seen.iter().map(|it| set(it, true)).chain(save()).chain([old]).collect(),
            Instruction::End => {
                // A run without an observation has none to stay in.
                let guard = is_seen.iter().map(|it| Instruction::Assume { condition: it.clone(), next: ONWARDS });
                let restore = saved.iter().map(|(own, copy)| splice.assign(own, copy.clone()));
                let mut block: Vec<Instruction> = guard.chain(restore).chain([set(&ended, true)]).collect();
                let head = block.len();
                block.push(match keeps_end {
                    true => Instruction::Choose(vec![ONWARDS, splice.within(head + 2)]),
                    false => Instruction::Assume { condition: Expr::truth(true, span), next: ONWARDS },
                });
                block.push(Instruction::Observe { next: splice.within(head) });
                block.into_iter().chain(keeps_end.then_some(old)).collect()
            }
            _ => vec![old],
        };
        (splice.finish(self.events.clone(), expand).0, ended)
    }
}
