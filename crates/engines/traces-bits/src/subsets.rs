//! The search through the subset construction: each of its states with the states that the source can be in beside it.

use std::collections::VecDeque;

use twinproof_bdd::Bdd;
use twinproof_budget::Stop;
use twinproof_encoding::{Automaton, EMPTY, Process, START, Subsets};

pub struct Exploration<'a> {
    pub subsets: Subsets<'a>,
    /// For each state, where the source can be beside it, and the part of that which is still to be followed.
    pub beside: Vec<Bdd>,
    fresh: Vec<Bdd>,
    queue: VecDeque<usize>,
}

impl<'a> Exploration<'a> {
    /// The source stays `within` those states.
    pub fn new(source: &'a Process, within: &'a Bdd, automaton: &'a Automaton) -> Self {
        let (subsets, none) = (Subsets::new(source, within, automaton), within.manager().constant(false));
        let beside = vec![none; subsets.trees.len()];
        Self { subsets, fresh: beside.clone(), beside, queue: [START].into() }
    }

    pub fn finished(mut self) -> Result<Self, Stop> {
        while self.advance()? {}
        Ok(self)
    }

    /// Whether some word is known on which the automaton has no path.
    pub fn has_run_dry(&self) -> bool {
        !self.beside[EMPTY].is_false()
    }

    /// Follows one state, and says whether there was one left to follow.
    pub fn advance(&mut self) -> Result<bool, Stop> {
        let Some(state) = self.queue.pop_front() else { return Ok(false) };
        let none = self.beside[START].clone();
        let arrivals = self.subsets.follow(state, &std::mem::replace(&mut self.fresh[state], none.clone()))?;
        self.beside.resize(self.subsets.trees.len(), none.clone());
        self.fresh.resize(self.subsets.trees.len(), none.clone());
        for (target, arriving) in arrivals {
            let arriving = arriving & !&self.beside[target];
            let is_news = target != EMPTY && self.fresh[target].is_false() && !arriving.is_false();
            self.queue.extend(is_news.then_some(target));
            self.beside[target] |= &arriving;
            self.fresh[target] |= arriving;
        }
        none.manager().check().map(|()| true)
    }
}
