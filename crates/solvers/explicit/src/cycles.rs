//! Fair cycles. Each edge leaves some debts unpaid, and a cycle is fair if no debt is left by all its edges.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::Edge;
use twinproof_model::game::strong_components;

use crate::Path;

/// An infinite path: at its end it is in the state that it was in after `loops_to` edges.
#[derive(Clone, Debug)]
pub struct Lasso {
    pub path: Path,
    pub loops_to: usize,
}

pub struct Cycles<Edges, Debts> {
    edges: Edges,
    debts: Debts,
    /// For each state, its strongly connected component.
    component: Vec<u32>,
    /// For each component, whether it has a fair cycle.
    is_fair: Vec<bool>,
}

/// A shortest path to a goal, along the edges that are given for each state.
pub fn reach<'a>(edges: impl Fn(u32) -> &'a [Edge], roots: &[u32], is_goal: impl Fn(u32) -> bool) -> Option<Path> {
    let mut parents: FxHashMap<u32, Option<(u32, Edge)>> = roots.iter().map(|root| (*root, None)).collect();
    let mut queue = VecDeque::from_iter(roots.iter().copied());
    while let Some(state) = queue.pop_front() {
        if is_goal(state) {
            let back: Vec<_> = std::iter::successors(parents[&state], |(from, _)| parents[from]).collect();
            let start = back.last().map_or(state, |(from, _)| *from);
            return Some(Path { start, edges: back.into_iter().rev().map(|(_, edge)| edge).collect() });
        }
        for edge in edges(state) {
            parents.entry(edge.target).or_insert_with(|| {
                queue.push_back(edge.target);
                Some((state, *edge))
            });
        }
    }
    None
}

impl<'a, Debt: PartialEq, Edges: Fn(u32) -> &'a [Edge], Debts: Fn(u32, Edge) -> Vec<Debt>> Cycles<Edges, Debts> {
    pub fn new(states: usize, edges: Edges, debts: Debts, budget: &Budget) -> Result<Self, Stop> {
        let components = strong_components(states, |state| edges(state).iter().map(|edge| edge.target), budget)?;
        let mut this = Self { edges, debts, component: components.list_of_each(), is_fair: Vec::new() };
        for members in components.lists() {
            budget.check()?;
            let inner = members.iter().flat_map(|state| this.inner(*state).map(move |edge| (*state, edge)));
            let is_fair = this.unpaid(inner).is_some_and(|debts| debts.is_empty());
            this.is_fair.push(is_fair);
        }
        Ok(this)
    }

    /// Whether a fair cycle passes through a state.
    pub fn contains(&self, state: u32) -> bool {
        self.is_fair[self.component[state as usize] as usize]
    }

    /// A shortest path to a fair cycle, and once round that.
    pub fn lasso(&self, roots: &[u32]) -> Option<Lasso> {
        let mut path = reach(&self.edges, roots, |state| self.contains(state))?;
        let (start, loops_to) = (path.end(), path.edges.len());
        loop {
            let mut closed = path.clone();
            if path.edges.len() == loops_to || path.end() != start {
                self.extend(&mut closed, |_, edge| edge.target == start);
            }
            match self.unpaid(closed.transitions().skip(loops_to)).and_then(|mut debts| debts.pop()) {
                Some(debt) => self.extend(&mut path, |state, edge| !(self.debts)(state, edge).contains(&debt)),
                None => return Some(Lasso { path: closed, loops_to }),
            }
        }
    }

    /// The edges of a state that stay in its component.
    fn inner<'s>(&'s self, state: u32) -> impl Iterator<Item = Edge> + use<'s, 'a, Debt, Edges, Debts> {
        let stays = move |edge: &Edge| self.component[edge.target as usize] == self.component[state as usize];
        (self.edges)(state).iter().copied().filter(stays)
    }

    /// The debts that all these edges leave, if there is an edge.
    fn unpaid(&self, mut edges: impl Iterator<Item = (u32, Edge)>) -> Option<Vec<Debt>> {
        let mut unpaid = edges.next().map(|(state, edge)| (self.debts)(state, edge))?;
        while let Some((state, edge)) = edges.next().filter(|_| !unpaid.is_empty()) {
            let own = (self.debts)(state, edge);
            unpaid.retain(|debt| own.contains(debt));
        }
        Some(unpaid)
    }

    /// Goes on within the component, up to and along the nearest edge that is wanted.
    fn extend(&self, path: &mut Path, is_wanted: impl Fn(u32, Edge) -> bool) {
        let own = self.component[path.end() as usize];
        let is_inside = |state: u32| self.component[state as usize] == own;
        let last = |state: u32| self.inner(state).find(|edge| is_inside(state) && is_wanted(state, *edge));
        let edges = |state: u32| if is_inside(state) { (self.edges)(state) } else { &[] };
        let way = reach(edges, &[path.end()], |state| last(state).is_some()).expect("the component has one");
        path.edges.extend(way.edges.iter().copied().chain(last(way.end())));
    }
}
