//! The order in which paths are followed and joined, which is recursive as Bourdoncle's (1993) is.
//!
//! A branch that can go both ways opens a region, which ends where its paths meet. Those that get there wait, and go on
//! as one when the region has nothing else to do. Those that come back to the branch make it a loop: they go round
//! again until the state at its head covers them. So a loop whose exit is known is never blurred by what happens in it.

use std::rc::Rc;

use twinproof_machine::Binary;

use super::{Break, Going, Halt, Method, Pass, Path, Pause};
use crate::code::{BlockId, Dense, LASTING, Transfer};
use crate::domain::State;
use crate::domain::join::Join;
use crate::domain::range::Range;
use crate::domain::term::{Graph, Term};
use crate::domain::value::Value;

const MOST_REGIONS: usize = 200;
const MOST_WAITING: usize = 10_000;
/// A loop with a counter may well have a bound. It is unrolled for so many rounds, within so much work.
const UNROLLED_ROUNDS: u32 = 1100;
const UNROLLED_WORK: u64 = 1 << 25;
/// After that, so many rounds are joined, and the rest widened.
const JOINED_ROUNDS: u32 = 2;
const MOST_ROUNDS: u32 = 200;
/// The work of copying or joining a state.
const STATE_WORK: u64 = 1000;

#[derive(Default)]
pub struct Region {
    head: Option<BlockId>,
    end: Option<BlockId>,
    /// The number of calls under way at the head and at the end. A path with fewer has left the region too.
    pub depth: usize,
    waiting: Vec<Path>,
    /// At most one for each block and depth.
    left: Vec<Path>,
    /// The state with which the last round began, and what has come back to the head since.
    round: Option<State>,
    back: Option<State>,
    /// It has made `round`.
    join: Join,
    unrolled: u32,
    joined: u32,
    work_before: u64,
}

impl Pass<'_> {
    pub(super) fn follow_all(&mut self, start: Path) -> Result<(), Halt> {
        self.regions.push(Region { waiting: vec![start], ..Region::default() });
        while let Some(region) = self.regions.last_mut() {
            let outcome = if let Some(path) = region.waiting.pop() {
                self.follow(path)
            } else if let (Some(back), Some(head)) = (region.back.take(), region.head) {
                self.next_round(head, back)
            } else {
                self.close();
                Ok(())
            };
            match outcome {
                Ok(()) | Err(Break::Dead) => {}
                Err(Break::Split(..)) => unreachable!("a path is split where it runs"),
                Err(Break::Halt(halt)) => return Err(halt),
            }
        }
        Ok(())
    }

    fn innermost(&mut self) -> &mut Region {
        self.regions.last_mut().expect("a path runs within a region")
    }

    fn enter(&mut self, state: State) -> Going {
        self.program.file[..LASTING].copy_from_slice(&state.registers);
        self.state = state;
        self.spend(STATE_WORK + (self.state.facts.ranges.len() + self.state.memory.pages.len()) as u64)
    }

    fn follow(&mut self, Path { state, block, pause }: Path) -> Going {
        self.enter(state)?;
        let Some(Pause { dense, step, temporaries, case }) = pause else {
            return if self.wait_at(block) { Ok(()) } else { self.run_from(block) };
        };
        for (&slot, &value) in self.program.temporaries.iter().zip(&*temporaries) {
            self.program.file[slot as usize] = value;
        }
        self.take_case(case)?;
        self.run(block, dense, step)
    }

    fn run_from(&mut self, block: BlockId) -> Going {
        let dense = self.program.block(block);
        self.run(block, dense, 0)
    }

    /// Gives a term a value, and makes known what follows from that.
    fn take_case(&mut self, (term, value): (Term, u64)) -> Going {
        let State { facts, memory, .. } = &mut self.state;
        facts.narrow(term, Range::only(value)).ok_or(Break::Dead)?;
        // The conditions so far may rule this case out.
        let test = self.graph.binary(Binary::Equal, 64, Value::public(u64::MAX).named(term), Value::known(value));
        facts.given(&self.graph, test, true).ok_or(Break::Dead)?;
        let support = self.graph[term].support;
        let better = |graph: &Graph, old: Value| match graph[old.term].support & support {
            0 => old,
            _ => facts.estimate(graph, old, false).map_or(old, |range| old.within(range)),
        };
        memory.refine(&mut self.graph, better);
        for slot in (0..LASTING).chain(self.program.temporaries.iter().map(|&slot| slot as usize)) {
            self.program.file[slot] = better(&self.graph, self.program.file[slot]);
        }
        Ok(())
    }

    pub(super) fn split(
        &mut self,
        block: BlockId,
        dense: Rc<Dense>,
        step: usize,
        (term, range): (Term, Range),
    ) -> Going {
        let temporaries: Rc<[Value]> =
            self.program.temporaries.iter().map(|&slot| self.program.file[slot as usize]).collect();
        let state = State { cases: self.state.cases * (range.span() + 1), ..self.snapshot() };
        let pause = |value| Pause { dense: dense.clone(), step, temporaries: temporaries.clone(), case: (term, value) };
        self.postpone(
            (range.low..=range.high).map(|it| Path { state: state.clone(), block, pause: Some(pause(it)) }).collect(),
        )
    }

    fn postpone(&mut self, paths: Vec<Path>) -> Going {
        if self.regions.len() > MOST_REGIONS
            || self.regions.iter().map(|it| it.waiting.len()).sum::<usize>() > MOST_WAITING
        {
            return self.give_up("has more paths than can be followed");
        }
        self.innermost().waiting.extend(paths);
        Ok(())
    }

    /// Ends the current path at the end of a block, in favour of these.
    pub(super) fn fork(&mut self, block: BlockId, transfer: Transfer, paths: Vec<Path>) -> Going<BlockId> {
        self.has_choices = true;
        if self.proof.method != Method::Paths {
            let end = match transfer {
                Transfer::Jump => self.program.meeting(block, &paths.iter().map(|path| path.block).collect::<Vec<_>>()),
                Transfer::Call { returns_to } => Some(returns_to),
                Transfer::Return => None,
            };
            let (head, depth) = (Some(self.program.last_piece(block, self.instruction)), self.state.calls.len());
            if (self.innermost().head, self.innermost().depth) != (head, depth) {
                [head, end].into_iter().flatten().for_each(|id| self.program.places[id].watchers += 1);
                self.regions.push(Region { head, end, depth, work_before: self.work.done, ..Region::default() });
            }
        }
        self.postpone(paths)?;
        Err(Break::Dead)
    }

    /// Hands the current state to a region that expects it at this block, and tells whether there is one.
    pub(super) fn wait_at(&mut self, block: BlockId) -> bool {
        let depth = self.state.calls.len();
        let is_at = |place: Option<BlockId>, region: &Region| place == Some(block) && depth == region.depth;
        let has_left = |region: &Region| depth < region.depth || is_at(region.end, region);
        let Some(index) = self.regions.iter().rposition(|region| has_left(region) || is_at(region.head, region)) else {
            return false;
        };
        let mut state = self.snapshot();
        let region = &mut self.regions[index];
        let is_leaving = has_left(region);
        let earlier = if is_leaving {
            let same = region.left.iter().position(|path| path.block == block && path.state.calls.len() == depth);
            same.map(|at| region.left.swap_remove(at).state)
        } else {
            region.back.take()
        };
        if let Some(earlier) = earlier {
            state = Join::default().states(earlier, &mut state, &self.layout, &mut self.graph);
            self.work.done += STATE_WORK;
        }
        if is_leaving {
            region.left.push(Path { state, block, pause: None });
        } else {
            region.back = Some(state);
        }
        true
    }

    fn next_round(&mut self, head: BlockId, mut back: State) -> Going {
        let region = self.regions.last_mut().expect("a loop is a region");
        if let Some(round) = region.round.take() {
            let own = std::mem::take(&mut region.join.own);
            let mut join = Join { own, widens: region.joined >= JOINED_ROUNDS, ..Join::default() };
            let joined = join.states(round, &mut back, &self.layout, &mut self.graph);
            if !join.is_wider {
                return Ok(());
            }
            let has_time = region.unrolled < UNROLLED_ROUNDS && self.work.done - region.work_before < UNROLLED_WORK;
            if region.joined == 0 && join.has_counter && has_time {
                region.unrolled += 1;
            } else {
                (back, region.join, region.joined) = (joined, join, region.joined + 1);
            }
        }
        region.round = Some(back.clone());
        let is_endless = region.joined > MOST_ROUNDS;
        self.enter(back)?;
        if is_endless { self.give_up("is in a loop for which no invariant was found") } else { self.run_from(head) }
    }

    fn close(&mut self) {
        let Some(region) = self.regions.pop() else { return };
        [region.head, region.end].into_iter().flatten().for_each(|id| self.program.places[id].watchers -= 1);
        // The outermost region has no end, so nothing leaves it.
        if let Some(outer) = self.regions.last_mut() {
            outer.waiting.extend(region.left);
        }
    }
}
