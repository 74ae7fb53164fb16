//! The arrangement of a workflow's blocks, and its control-flow graph.

use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    /// A block, by position in the workflow.
    Block(usize),
    /// Any number of times, none included.
    Repeat(Vec<Flow>),
    Choose(Vec<Vec<Flow>>),
}

/// An edge of the graph. One without a block changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: usize,
    pub to: usize,
    pub block: Option<usize>,
}

/// Program points, numbered from the start, and the moves between them in the order of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ControlFlow {
    pub points: usize,
    pub moves: Vec<Move>,
}

impl ControlFlow {
    /// With `keeps_points`, no other move leads to the start or to the end of a block.
    pub fn new(flow: &[Flow], keeps_points: bool) -> Self {
        let mut graph = Self { points: 2, moves: Vec::new() };
        graph.sequence(flow, 0, 1);
        graph.contract(keeps_points);
        graph
    }

    fn point(&mut self) -> usize {
        self.points += 1;
        self.points - 1
    }

    fn sequence(&mut self, flow: &[Flow], mut from: usize, end: usize) {
        for part in flow {
            let to = self.point();
            match part {
                Flow::Block(block) => self.moves.push(Move { from, to, block: Some(*block) }),
                Flow::Choose(branches) => branches.iter().for_each(|branch| self.sequence(branch, from, to)),
                Flow::Repeat(body) => {
                    let head = self.point();
                    self.moves.push(Move { from, to: head, block: None });
                    self.sequence(body, head, head);
                    self.moves.push(Move { from: head, to, block: None });
                }
            }
            from = to;
        }
        self.moves.push(Move { from, to: end, block: None });
    }

    /// Merges the ends of each empty move that is the only way out of one or into the other, and renumbers.
    fn contract(&mut self, keeps_points: bool) {
        let mut start = 0;
        for index in (0..self.moves.len()).rev() {
            let Move { from, to, block } = self.moves[index];
            let alone = |shares: &dyn Fn(&Move) -> bool| self.moves.iter().filter(|other| shares(other)).count() == 1;
            let is_kept =
                keeps_points && (from == start || self.moves.iter().any(|it| it.to == from && it.block.is_some()));
            let forced =
                || (!is_kept && alone(&|other| other.from == from)) || (to != start && alone(&|other| other.to == to));
            if block.is_none() && (from == to || forced()) {
                self.moves.remove(index);
                let ends = self.moves.iter_mut().flat_map(|other| [&mut other.from, &mut other.to]);
                ends.chain([&mut start]).filter(|point| **point == to).for_each(|point| *point = from);
            }
        }
        let mut numbers = vec![None; self.points];
        numbers[start] = Some(0);
        self.points = 1;
        for point in self.moves.iter_mut().flat_map(|step| [&mut step.from, &mut step.to]) {
            *point = *numbers[*point].get_or_insert_with(|| {
                self.points += 1;
                self.points - 1
            });
        }
    }

    /// The least sets, one for each point, that hold `first` at the start and what `carry` makes of them at the far
    /// end of each move.
    pub fn propagate<T: Ord>(
        &self,
        first: BTreeSet<T>,
        carry: impl Fn(&Move, &BTreeSet<T>) -> BTreeSet<T>,
    ) -> Vec<BTreeSet<T>> {
        let mut sets: Vec<_> = std::iter::once(first).chain((1..self.points).map(|_| BTreeSet::new())).collect();
        loop {
            let mut grown = false;
            for step in &self.moves {
                for member in carry(step, &sets[step.from]) {
                    grown |= sets[step.to].insert(member);
                }
            }
            if !grown {
                return sets;
            }
        }
    }

    /// For each point, the blocks that can have run last, numbered from 1. The start counts as 0.
    pub fn last_blocks(&self) -> Vec<BTreeSet<usize>> {
        self.propagate([0].into(), |step, before| step.block.map_or_else(|| before.clone(), |block| [block + 1].into()))
    }

    /// "at the start", "after block 3 or 5", and so on.
    pub fn point_names(&self) -> Vec<String> {
        let name = |last: BTreeSet<usize>| {
            let mut blocks: Vec<_> = last.range(1..).map(usize::to_string).collect();
            let Some(latest) = blocks.pop() else { return "at the start".to_owned() };
            let start = if last.contains(&0) { "at the start or " } else { "" };
            match &blocks[..] {
                [] => format!("{start}after block {latest}"),
                _ => format!("{start}after block {} or {latest}", blocks.join(", ")),
            }
        };
        self.last_blocks().into_iter().map(name).collect()
    }
}
