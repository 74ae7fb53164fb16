//! One state for the runs of two. At the head of a loop it also widens (Cousot and Cousot, 1977), with the powers of
//! two as thresholds.
//!
//! A place whose contents differ gets a variable of its own, which is in no other place and in no fact. So a state
//! with such variables covers another if, place by place, it has the same term, or no term, or one of these variables,
//! with bits and a range that allow the other's value.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::State;
use super::facts::Facts;
use super::memory::{Layout, PAGE};
use super::term::{Graph, Term};
use super::value::{Value, cover, upwards};

/// The ends that a growing range tries in turn.
const THRESHOLDS: [u64; 7] = [0xff, 0x100, 0xffff, 0x7fff_ffff, 0xffff_ffff, i64::MAX as u64, u64::MAX];

#[derive(Default)]
pub struct Join {
    /// The variables that earlier joins made for the first state. Those of this join are added.
    pub own: FxHashSet<Term>,
    pub widens: bool,
    /// Whether the first state does not cover the second.
    pub is_wider: bool,
    /// Whether a place has two known values, as the counter of a loop has.
    pub has_counter: bool,
}

impl Join {
    /// The second state is changed in nothing but its form.
    pub fn states(&mut self, mut first: State, second: &mut State, layout: &Layout, graph: &mut Graph) -> State {
        let facts = [&first.facts, &second.facts];
        for (ours, &theirs) in first.registers.iter_mut().zip(&second.registers).filter(|(a, b)| *a != *b) {
            *ours = self.values([*ours, theirs], facts, graph);
        }
        first.memory.complete(layout);
        second.memory.complete(layout);
        for (ours, theirs) in first.memory.pages.iter_mut().zip(&second.memory.pages) {
            if Rc::ptr_eq(ours, theirs) {
                continue;
            }
            let (differs, mut at) = (ours.differences(theirs), 0);
            while at < PAGE && differs[at..].contains(&true) {
                let bytes = if ours.sizes[at] == 0 { theirs.size_at(at) } else { ours.size_at(at) };
                if differs[at..at + bytes].contains(&true) {
                    let values = [ours.read(at, bytes, graph), theirs.read(at, bytes, graph)];
                    let joined = self.values(values, facts, graph);
                    if joined != values[0] || !ours.has_terms_of(at, bytes, joined) {
                        self.is_wider = true;
                        Rc::make_mut(ours).write(at, bytes, joined);
                    }
                }
                at += bytes;
            }
        }
        let facts = first.facts.or(&second.facts);
        self.is_wider |= facts != first.facts;
        State {
            facts,
            moment: first.moment.max(second.moment),
            requests: first.requests.max(second.requests),
            cases: first.cases.min(second.cases),
            ..first
        }
    }

    fn values(&mut self, [a, b]: [Value; 2], facts: [&Facts; 2], graph: &mut Graph) -> Value {
        let is_anonymous = |it: Value| !it.is_known() && !it.is_named();
        self.has_counter |= a.is_known() && b.is_known() && a != b;
        let joined = if a == b || a.is_named() && a.term == b.term {
            a.or(b).named(a.term)
        } else if is_anonymous(a) || is_anonymous(b) {
            a.or(b)
        } else {
            self.generalised([a, b], facts, graph)
        };
        self.is_wider |= joined != a;
        joined
    }

    fn generalised(&mut self, [a, b]: [Value; 2], facts: [&Facts; 2], graph: &mut Graph) -> Value {
        let bounds = |value: Value, facts: &Facts| facts.bounds(graph, value).unwrap_or(value.range());
        let (old, new) = (bounds(a, facts[0]), bounds(b, facts[1]));
        let (mut bits, mut range) = (a.within(old).or(b.within(new)), old.hull(new));
        let variable = graph.variable(a.term).filter(|_| self.own.contains(&a.term));
        if variable.is_some_and(|it| it.range.contains(new) && it.bits.or(bits) == it.bits)
            && a.or(bits).named(a.term) == a
        {
            return a;
        }
        if self.widens {
            if new.low < old.low {
                range.low = 0;
            }
            if new.high > old.high {
                range.high = THRESHOLDS.into_iter().find(|&it| it >= new.high).unwrap_or(u64::MAX);
            }
            bits = Value::new(
                bits.ones,
                bits.unknown | upwards(bits.unknown) & cover(range.low ^ range.high),
                bits.secret,
            );
        }
        let joined = graph.fresh(bits, range, None);
        self.own.extend(joined.is_named().then_some(joined.term));
        joined
    }
}
