//! The plan of the search: first on the lazy automata, where a short attack is found at once, and if that drags on, on
//! their quotient by branching bisimilarity, forwards and backwards. The clock is work, so every run follows one plan.

use std::ops::ControlFlow::{self, Break, Continue};

use twinproof_budget::Budget;
use twinproof_explicit::inclusion::{Answer, Decision, Search, Sides, race};
use twinproof_explicit::{Quotient, Rows, Steps, Unfolding, reduce_branching};
use twinproof_model::Halt;
use twinproof_model::question::{Allowance, Guard};

use crate::guarded::Guarded;
use crate::reading::Reading;
use crate::unfold::Unfolded;

/// How much work the search and the unfolding do in one turn.
const SLICE: u64 = 1 << 14;

/// A lazy search may do this part of the work of exploring, since that is so much quicker for each edge.
const SEARCH_SHARE: u64 = 4;

/// Less work is not worth a second thread.
const LARGE: u64 = 4 * SLICE;

pub enum Solution {
    /// With a proof, if one was wanted. Looking for it can fail when the answer is known already.
    Included(Option<Result<Box<Proof>, Halt>>),
    Excluded(Vec<u32>),
}

/// A state, alone or beside one of the guard.
type Beside = (u32, Option<u32>);
type Sets = Vec<Vec<u32>>;

pub struct Proof {
    pub unfolded: Stage<u32>,
    pub guarded: Option<Stage<Beside>>,
    /// What the states of the guard stand for, if they are sets.
    pub guard_sets: Option<Sets>,
    pub decision: Decision,
}

/// A lazy graph, unfolded and reduced.
pub struct Stage<Name> {
    /// The lazy state behind each unfolded one.
    pub names: Vec<Name>,
    pub quotient: Quotient,
    /// The initial classes of each automaton.
    starts: Vec<Vec<u32>>,
}

/// Why the plan ends early: a lazy search has the solution, or the work was halted.
type Early = Result<Solution, Halt>;

struct Plan<'a> {
    allowance: Option<Allowance>,
    wants_proof: bool,
    /// Whether a lazy search has shown the inclusion, so that the rest is only for the proof.
    is_included: bool,
    /// The work that a lazy search may do before any unfolding: a fraction of a pass over the edges that are known.
    head_start: u64,
    progress: &'a (dyn Fn(usize) + Sync),
    budget: &'a Budget,
}

pub fn solve(
    reading: &mut Reading,
    wants_proof: bool,
    progress: &(dyn Fn(usize) + Sync),
    budget: &Budget,
) -> Result<Solution, Halt> {
    let known = reading.spaces.iter().filter_map(|space| space.explored());
    let head_start = SLICE + known.map(|graph| graph.edge_count() as u64).sum::<u64>() / SEARCH_SHARE;
    let mut plan = Plan {
        allowance: reading.question.allowance.clone(),
        wants_proof,
        is_included: false,
        head_start,
        progress,
        budget,
    };
    match plan.follow(reading) {
        Break(Err(halt)) if plan.is_included => Ok(Solution::Included(Some(Err(halt)))),
        Break(early) => early,
        Continue(solution) => Ok(solution),
    }
}

fn go_on<T>(result: Result<T, impl Into<Halt>>) -> ControlFlow<Early, T> {
    result.map_or_else(|halt| Break(Err(halt.into())), Continue)
}

impl Plan<'_> {
    fn follow(&mut self, reading: &mut Reading) -> ControlFlow<Early, Solution> {
        let (question, starts) = (reading.question.clone(), go_on(reading.all_starts())?);
        let (unfolded, guarded, guard_sets) = match &question.guard {
            None if self.head_start > LARGE && reading.spaces.iter().all(|space| space.explored().is_some()) => {
                (self.unfold_beside_search(reading, starts)?, None, None)
            }
            None => {
                self.explore(reading, &starts)?;
                (go_on(self.unfolded(reading, starts))?, None, None)
            }
            Some(guard) => {
                let mut lazy = go_on(Guarded::new(reading, guard, &starts, true, self.budget))?;
                self.search(&mut Search::new(self.sides(&lazy.starts)), &mut lazy, self.head_start)?;
                let unfolded = go_on(self.unfolded(reading, starts))?;
                let (guarded, sets) = self.add_guard(&unfolded, guard)?;
                (unfolded, Some(guarded), sets)
            }
        };
        let (quotient, starts) =
            guarded.as_ref().map_or((&unfolded.quotient, &unfolded.starts), |last| (&last.quotient, &last.starts));
        let decision = go_on(race(&quotient.graph, &self.sides(starts), self.wants_proof, self.progress, self.budget))?;
        Continue(match decision.answer {
            Answer::Excluded(word) => Solution::Excluded(word),
            Answer::Included => Solution::Included(
                self.wants_proof.then(|| Ok(Box::new(Proof { unfolded, guarded, guard_sets, decision }))),
            ),
        })
    }

    /// Takes turns at searching the lazy automata and at exploring their systems, until those are known in full.
    fn explore(&mut self, reading: &mut Reading, starts: &[Vec<u32>]) -> ControlFlow<Early> {
        let (mut search, mut until) = (Search::new(self.sides(starts)), self.head_start);
        loop {
            self.search(&mut search, reading, until)?;
            let mut spaces = reading.spaces.iter_mut();
            if go_on(
                spaces.try_fold(true, |all, space| space.explore_until(SEARCH_SHARE * until).map(|this| all && this)),
            )? {
                return Continue(());
            }
            until += SLICE.max(until / 4);
        }
    }

    /// The lazy search and the unfolding each keep only one thread busy, and on known systems neither needs the other.
    fn unfold_beside_search(&mut self, reading: &mut Reading, starts: Sets) -> ControlFlow<Early, Stage<u32>> {
        let (budget, unfolding) = (self.budget, self.budget.child());
        let (copy, mut numbered) = (&mut reading.clone(), starts.clone());
        let search = || self.explore(reading, &starts).map_break(|early| (unfolding.cancel(), early).1);
        let (searched, unfolded) = budget.both(true, search, || Unfolded::new(copy, &mut numbered, &unfolding));
        searched?;
        go_on(unfolded.and_then(|unfolded| self.reduced(unfolded, numbered)))
    }

    fn unfolded(&self, reading: &mut Reading, mut starts: Vec<Vec<u32>>) -> Result<Stage<u32>, Halt> {
        let unfolded = Unfolded::new(reading, &mut starts, self.budget)?;
        self.reduced(unfolded, starts)
    }

    fn reduced(&self, unfolded: Unfolded, starts: Sets) -> Result<Stage<u32>, Halt> {
        let (quotient, starts) = self.reduce(&unfolded, starts)?;
        Ok(Stage { names: unfolded.names, quotient, starts })
    }

    /// The smaller of the two forms of the product with the guard.
    fn add_guard(&mut self, before: &Stage<u32>, guard: &Guard) -> ControlFlow<Early, (Stage<Beside>, Option<Sets>)> {
        let [mut first, mut second] = [&before.quotient.graph; 2];
        let mut with_sets = go_on(Guarded::new(&mut first, guard, &before.starts, true, self.budget))?;
        let mut with_states = go_on(Guarded::new(&mut second, guard, &before.starts, false, self.budget))?;
        let mut forms = [&mut with_sets, &mut with_states].map(|form| {
            let starts = form.starts.clone();
            (form, starts)
        });
        let (smaller, Stage { names, quotient, starts }) = self.probe(&mut forms)?;
        let product = &forms[smaller].0;
        let sets = product.subsets.as_ref().filter(|_| self.wants_proof);
        let sets = sets.map(|sets| (0..sets.count()).map(|set| sets.members(set).collect()).collect());
        Continue((
            Stage { names: names.into_iter().map(|state| product.split(state)).collect(), quotient, starts },
            sets,
        ))
    }

    fn sides(&self, starts: &[Vec<u32>]) -> Sides {
        Sides { left: starts[0].clone(), right: starts[1].clone(), allowance: self.allowance.clone() }
    }

    /// Goes on with a lazy search until it has done so much work.
    fn search(&mut self, search: &mut Search, graph: &mut impl Steps, until: u64) -> ControlFlow<Early> {
        while !self.is_included && search.work() < until {
            let depth = search.depth();
            match go_on(search.run(graph, until.min(search.work() + SLICE), self.budget))? {
                Some(Answer::Excluded(word)) => return Break(Ok(Solution::Excluded(word))),
                Some(Answer::Included) if self.wants_proof => self.is_included = true,
                Some(Answer::Included) => return Break(Ok(Solution::Included(None))),
                None if search.depth() > depth => (self.progress)(search.depth()),
                None => {}
            }
        }
        Continue(())
    }

    /// Takes turns at searching the first of some equivalent lazy graphs, each given with its initial states, and at
    /// unfolding them all. Gives the first that is unfolded in full.
    fn probe<G: Steps>(&mut self, forms: &mut [(&mut G, Vec<Vec<u32>>)]) -> ControlFlow<Early, (usize, Stage<u32>)> {
        let mut search = Search::new(self.sides(&forms[0].1));
        let mut unfoldings: Vec<Unfolding> =
            forms.iter().map(|(_, starts)| Unfolding::new(starts.iter().flatten())).collect();
        let mut until = 0;
        loop {
            until += SLICE;
            self.search(&mut search, forms[0].0, self.head_start.max(until))?;
            for (form, (graph, starts)) in forms.iter_mut().enumerate() {
                if !go_on(unfoldings[form].advance(*graph, until, self.budget))? {
                    let mut unfolding = unfoldings.swap_remove(form);
                    drop((search, unfoldings));
                    starts.iter_mut().flatten().for_each(|state| *state = unfolding.number(*state));
                    let (unfolded, names) = unfolding.finish();
                    let (quotient, starts) = go_on(self.reduce(&unfolded, std::mem::take(starts)))?;
                    return Continue((form, Stage { names, quotient, starts }));
                }
            }
        }
    }

    /// The quotient, and the classes of the initial states.
    fn reduce(&self, rows: &impl Rows, mut starts: Sets) -> Result<(Quotient, Sets), Halt> {
        let quotient = reduce_branching(rows, false, self.budget)?;
        for states in &mut starts {
            states.iter_mut().for_each(|state| *state = quotient.classes[*state as usize]);
            states.sort_unstable();
            states.dedup();
        }
        Ok((quotient, starts))
    }
}
