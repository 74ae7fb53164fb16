//! What the path so far says about terms, and the ranges of values that follow from it.

use super::range::Range;
use super::slice::{Slice, whole_of};
use super::term::{Graph, Node, Term};
use super::value::Value;

/// The steps of a slice, and of one that may hold a table of targets.
const ROOM: usize = 128;
const TABLE_ROOM: usize = 4096;
/// Of the newest conditions, so many are looked at, and so many of these are used.
const RECENT: usize = 32;
const RELATED: usize = 5;
/// A condition narrows so many of its atoms.
const ATOMS: usize = 4;
/// In evaluations of steps.
const ATOM_EFFORT: usize = 3_000;
const VALUE_EFFORT: usize = 5_000;
const MOST_TARGETS: u64 = 512;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Facts {
    /// Each term lies in its range in both runs. They are in the order of the terms.
    pub ranges: Vec<(Term, Range)>,
    /// These are equal in both runs. They are in order too.
    pub agreed: Vec<Term>,
}

impl Facts {
    fn find(&self, term: Term) -> Result<usize, usize> {
        self.ranges.binary_search_by_key(&term, |fact| fact.0)
    }

    pub fn about(&self, term: Term) -> Range {
        self.find(term).map_or(Range::ALL, |at| self.ranges[at].1)
    }

    /// Gives nothing for a contradiction, as the other methods do.
    pub fn narrow(&mut self, term: Term, range: Range) -> Option<()> {
        match self.find(term) {
            Ok(at) => self.ranges[at].1 = self.ranges[at].1.meet(range)?,
            Err(at) => self.ranges.insert(at, (term, range)),
        }
        Some(())
    }

    pub fn agree(&mut self, term: Term) {
        if let Err(at) = self.agreed.binary_search(&term) {
            self.agreed.insert(at, term);
        }
    }

    /// What follows from these, and also from the others.
    pub fn or(&self, other: &Self) -> Self {
        let common = |&(term, range): &(Term, Range)| Some((term, range.hull(other.ranges[other.find(term).ok()?].1)));
        let agreed = self.agreed.iter().copied().filter(|term| other.agreed.binary_search(term).is_ok()).collect();
        Self { ranges: self.ranges.iter().filter_map(common).collect(), agreed }
    }

    /// A value that has a term, with the conditions that speak only of its variables, and its position there.
    fn slice<'a>(&'a self, graph: &'a Graph, value: Value, limit: Range, room: usize) -> Option<(Slice<'a>, usize)> {
        let mut slice = Slice::new(graph, self, room);
        let position = slice.add(value.term, limit.meet(value.range())?)?;
        let support = graph[value.term].support;
        let is_related = |term: Term| graph[term].support & !support == 0 && graph.variable(term).is_none();
        for &(term, range) in self.ranges.iter().rev().take(RECENT).filter(|it| is_related(it.0)).take(RELATED) {
            slice.add(term, range)?;
        }
        Some((slice, position))
    }

    pub fn bounds(&self, graph: &Graph, value: Value) -> Option<Range> {
        if !value.is_named() {
            return Some(value.range());
        }
        // The known bits come last. As a limit they would make the search go on where there is nothing to gain.
        let (mut slice, position) = self.slice(graph, Value::public(u64::MAX).named(value.term), Range::ALL, ROOM)?;
        slice.bounds(&[position], VALUE_EFFORT)?[0].meet(value.range())
    }

    /// A quicker and looser range, which heeds no conditions.
    pub fn estimate(&self, graph: &Graph, value: Value, has_table: bool) -> Option<Range> {
        if !value.is_named() {
            return Some(value.range());
        }
        let mut slice = Slice::new(graph, self, if has_table { TABLE_ROOM } else { ROOM });
        let position = slice.add(value.term, value.range())?;
        slice.evaluate().map(|_| slice.range(position))
    }

    /// The facts once a test has had this outcome in both runs.
    pub fn given(&self, graph: &Graph, test: Value, truth: bool) -> Option<Self> {
        let outcome = Range::of_truth(truth);
        if !test.is_named() {
            return test.range().meet(outcome).map(|_| self.clone());
        }
        let (mut slice, position) = self.slice(graph, test, outcome, ROOM)?;
        let atoms = slice.atoms.iter().copied().take(ATOMS).collect();
        let operands = slice.node(position).into_iter().flat_map(Node::operands).map(|it| it.0 as usize);
        let computed =
            operands.filter(|&it| slice.node(it).is_some_and(|node| node.operands().next().is_some())).collect();
        let mut facts = self.clone();
        for positions in [atoms, computed] {
            facts.learn(graph, &mut slice, positions)?;
            // A counted loop would otherwise pile up a condition for each round.
            if outcome.contains(facts.estimate(graph, test, false)?) {
                return Some(facts);
            }
        }
        facts.narrow(test.term, outcome).map(|()| facts)
    }

    /// Keeps the bounds of some steps of a slice, where they are news.
    fn learn(&mut self, graph: &Graph, slice: &mut Slice, positions: Vec<usize>) -> Option<()> {
        for (range, &position) in slice.bounds(&positions, ATOM_EFFORT)?.into_iter().zip(&positions) {
            let term = slice.term(position);
            if !range.contains(self.estimate(graph, Value::public(u64::MAX).named(term), false)?) {
                self.narrow(term, range)?;
            }
        }
        Some(())
    }

    /// A public input of few values on which a value depends, and their range.
    pub fn small_input(&self, graph: &Graph, value: Value, most: u64) -> Option<(Term, Range)> {
        let mut slice = Slice::new(graph, self, ROOM);
        slice.add(value.is_named().then_some(value.term)?, Range::ALL)?;
        let is_input = |term| graph.variable(whole_of(graph, term)).is_some_and(|it| it.origin.is_some());
        let atoms = slice.atoms.iter().map(|&atom| (slice.term(atom), slice.range(atom)));
        atoms
            .filter(|&(term, range)| is_input(term) && !graph[term].is_secret && (1..most).contains(&range.span()))
            .min_by_key(|(_, range)| range.span())
    }

    /// A public term of few values, each of which determines the value, and their range.
    pub fn pivot(&self, graph: &Graph, value: Value) -> Option<(Term, Range)> {
        let mut slice = Slice::new(graph, self, TABLE_ROOM);
        let goal = slice.add(value.is_named().then_some(value.term)?, value.range())?;
        slice.evaluate()?;
        let mut candidates: Vec<_> = (0..slice.size()).map(|position| (position, slice.range(position))).collect();
        candidates.retain(|&(at, range)| !graph[slice.term(at)].is_secret && (1..MOST_TARGETS).contains(&range.span()));
        candidates.sort_by_key(|(_, range)| range.span());
        let (position, range) = candidates.into_iter().find(|&(position, range)| {
            (range.low..=range.high)
                .all(|it| slice.evaluate_with(position, it).is_none() || slice.range(goal).span() == 0)
        })?;
        Some((slice.term(position), range))
    }
}
