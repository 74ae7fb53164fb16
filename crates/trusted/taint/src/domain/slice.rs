//! The least and the greatest value of a term under some facts, by branch and bound over boxes of intervals (Skelboe,
//! 1974). A search that is cut short gives a looser bound, never a wrong one.

use rustc_hash::FxHashMap;
use twinproof_machine::{Binary, Unary};

use super::facts::Facts;
use super::linear::Linear;
use super::range::Range;
use super::term::{Graph, Node, Term};

/// Deeper terms count as any value.
const DEPTH: usize = 48;
/// The steps of most slices.
const USUAL: usize = 24;
/// The parts of a variable with more values than this are searched on their own.
const WIDE: u64 = 1 << 20;

struct Step {
    term: Term,
    /// Its operands are positions in the slice. An atom has none.
    node: Option<Node>,
    limit: Range,
}

/// Some terms and their operands, each after its own.
pub struct Slice<'a> {
    graph: &'a Graph,
    facts: &'a Facts,
    room: usize,
    steps: Vec<Step>,
    positions: FxHashMap<Term, usize>,
    ranges: Vec<Range>,
    /// The positions of the steps that are not computed.
    pub atoms: Vec<usize>,
}

impl<'a> Slice<'a> {
    /// It has about so many steps at most.
    pub fn new(graph: &'a Graph, facts: &'a Facts, room: usize) -> Self {
        let positions = FxHashMap::with_capacity_and_hasher(USUAL, Default::default());
        Self {
            graph,
            facts,
            room,
            steps: Vec::with_capacity(USUAL),
            positions,
            ranges: Vec::with_capacity(USUAL),
            atoms: vec![],
        }
    }

    pub fn size(&self) -> usize {
        self.steps.len()
    }

    pub fn term(&self, position: usize) -> Term {
        self.steps[position].term
    }

    pub fn node(&self, position: usize) -> Option<Node> {
        self.steps[position].node
    }

    /// Whether it is computed, and has a limit.
    pub fn is_condition(&self, position: usize) -> bool {
        self.steps[position].node.is_some() && self.steps[position].limit != Range::ALL
    }

    /// As of the last evaluation.
    pub fn range(&self, position: usize) -> Range {
        self.ranges[position]
    }

    /// Adds a term, which must lie in a range, and gives its position.
    pub fn add(&mut self, term: Term, limit: Range) -> Option<usize> {
        let position = self.include(term, DEPTH);
        self.steps[position].limit = self.steps[position].limit.meet(limit)?;
        Some(position)
    }

    fn include(&mut self, term: Term, depth: usize) -> usize {
        if let Some(&position) = self.positions.get(&term) {
            return position;
        }
        let whole = self.graph[term].node;
        let is_cut = depth == 0 || self.size() >= self.room || self.is_part_of_wide(term);
        let mut at = |operand| Term(self.include(operand, depth - 1) as u32);
        let node = match whole {
            Node::Constant(_) => Some(whole),
            Node::Variable(_) => None,
            _ if is_cut => None,
            Node::Unary(op, bits, a) => Some(Node::Unary(op, bits, at(a))),
            Node::Binary(op, bits, a, b) => Some(Node::Binary(op, bits, at(a), at(b))),
            Node::Select(test, then, otherwise) => Some(Node::Select(at(test), at(then), at(otherwise))),
        };
        let position = self.size();
        let limit = if node.is_none() { self.plain_range(term) } else { self.facts.about(term) };
        self.atoms.extend(node.is_none().then_some(position));
        self.steps.push(Step { term, node, limit });
        self.ranges.push(limit);
        self.positions.insert(term, position);
        position
    }

    /// Without a look at its operands.
    fn plain_range(&self, term: Term) -> Range {
        let shape = self.graph.variable(term).map_or(Range::up_to(self.graph[term].node.mask()), |it| it.range);
        shape.meet(self.facts.about(term)).unwrap_or(shape)
    }

    fn is_part_of_wide(&self, term: Term) -> bool {
        let whole = whole_of(self.graph, term);
        whole != term && self.plain_range(whole).span() > WIDE
    }

    /// Computes all ranges with the atoms in these. Tells whether the limits are sure to be kept, or nothing if they
    /// cannot be.
    fn evaluate_in(&mut self, atoms: &[Range]) -> Option<bool> {
        let (mut atoms, mut is_sure) = (atoms.iter(), true);
        for (position, step) in self.steps.iter().enumerate() {
            let of = |operand: Term| self.ranges[operand.0 as usize];
            let range = match step.node {
                None | Some(Node::Variable(_)) => *atoms.next()?,
                Some(Node::Constant(value)) => Range::only(value),
                Some(Node::Unary(op, bits, a)) => Range::unary(op, bits, of(a)),
                Some(Node::Binary(op, bits, a, b)) => Range::binary(op, bits, of(a), of(b)),
                Some(Node::Select(test, then, otherwise)) => Range::select(of(test), of(then), of(otherwise)),
            };
            is_sure &= step.limit.contains(range);
            self.ranges[position] = range.meet(step.limit)?;
        }
        Some(is_sure)
    }

    fn outermost(&self) -> Vec<Range> {
        self.atoms.iter().map(|&atom| self.steps[atom].limit).collect()
    }

    /// The same with all values of the atoms.
    pub fn evaluate(&mut self) -> Option<bool> {
        self.evaluate_in(&self.outermost())
    }

    /// The same if a step had this value.
    pub fn evaluate_with(&mut self, position: usize, value: u64) -> Option<bool> {
        let limit = self.steps[position].limit;
        self.steps[position].limit = limit.meet(Range::only(value))?;
        let outcome = self.evaluate();
        self.steps[position].limit = limit;
        outcome
    }

    /// The ranges of some steps, or nothing if the limits cannot be kept. Each end of each may take about so many
    /// evaluations of steps.
    pub fn bounds(&mut self, positions: &[usize], effort: usize) -> Option<Vec<Range>> {
        let is_sure = self.evaluate()?;
        let linear = Some(Linear::of(self)).filter(|linear| !linear.is_contradictory(self))?;
        let mut ranges: Vec<_> =
            positions.iter().map(|&position| linear.bounds(position, self)).collect::<Option<_>>()?;
        if !is_sure && !linear.is_whole {
            for (range, &position) in ranges.iter_mut().zip(positions) {
                let low = !self.greatest(|ranges| !ranges[position].low, false, effort)?;
                let high = self.greatest(|ranges| ranges[position].high, true, effort)?;
                *range = range.meet(Range { low, high })?;
            }
        }
        Some(ranges)
    }

    fn greatest(&mut self, score: impl Fn(&[Range]) -> u64, is_upwards: bool, effort: usize) -> Option<u64> {
        let (mut boxes, count) = (self.outermost(), self.atoms.len());
        let (mut best, mut left, mut current) = (None, effort / self.size(), Vec::new());
        let mut waiting = 1;
        while waiting > 0 {
            waiting -= 1;
            left = left.saturating_sub(1);
            current.clear();
            current.extend(boxes.drain(waiting * count..));
            let Some(is_sure) = self.evaluate_in(&current) else { continue };
            let reach = Some(score(&self.ranges));
            if reach <= best {
                continue;
            }
            let widest = (0..count).max_by_key(|&atom| current[atom].span()).filter(|&atom| current[atom].span() > 0);
            let Some(atom) = widest.filter(|_| !is_sure && left > 0) else {
                best = reach;
                continue;
            };
            let (whole, middle) = (current[atom], current[atom].low + current[atom].span() / 2);
            let (lower, upper) = (Range { high: middle, ..whole }, Range { low: middle + 1, ..whole });
            for half in if is_upwards { [lower, upper] } else { [upper, lower] } {
                current[atom] = half;
                boxes.extend_from_slice(&current);
            }
            waiting += 2;
        }
        best
    }
}

/// The variable of which a term is some bytes, or else the term.
pub fn whole_of(graph: &Graph, term: Term) -> Term {
    let Node::Unary(Unary::Copy, _, operand) = graph[term].node else { return term };
    let whole = match graph[operand].node {
        Node::Binary(Binary::ShiftRight, _, whole, by) if graph.constant(by).is_some() => whole,
        _ => operand,
    };
    if graph.variable(whole).is_some() { whole } else { term }
}
