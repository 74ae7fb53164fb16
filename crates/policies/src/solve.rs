//! The plan of the search: first on the lazy automata, where a short attack is found at once, and if that drags on, on
//! their quotient by branching bisimilarity, forwards and backwards. The clock is work, so every run follows one plan.

use twinproof_automata::inclusion::{Answer, Decision, Search, Sides, race};
use twinproof_budget::Budget;
use twinproof_graph::{Equivalence, Quotient, Steps, Unfolding, reduce};
use twinproof_model::Halt;
use twinproof_model::question::Allowance;

use crate::guarded::Guarded;
use crate::reading::Reading;

/// The lazy search may do this much work for each unit of unfolding, and this much for each known edge before it.
const LAZY_SHARE: u64 = 1;
const HEAD_START: u64 = 1;
const SLICE: u64 = 1 << 14;

pub enum Solution {
    /// With a proof, if one was wanted. Looking for it can fail when the answer is known already.
    Included(Option<Result<Box<Proof>, Halt>>),
    Excluded(Vec<u32>),
}

pub struct Proof {
    pub unfolded: Stage<u32>,
    pub guarded: Option<Stage<(u32, Option<u32>)>>,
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

struct Plan<'a> {
    allowance: Option<Allowance>,
    wants_proof: bool,
    /// Whether a lazy search has shown the inclusion, so that the rest is only for the proof.
    is_included: bool,
    progress: &'a (dyn Fn(usize) + Sync),
    budget: &'a Budget,
}

pub fn solve(
    reading: &mut Reading,
    wants_proof: bool,
    progress: &(dyn Fn(usize) + Sync),
    budget: &Budget,
) -> Result<Solution, Halt> {
    let mut plan =
        Plan { allowance: reading.question.allowance.clone(), wants_proof, is_included: false, progress, budget };
    match plan.follow(reading) {
        Err(halt) if plan.is_included => Ok(Solution::Included(Some(Err(halt)))),
        other => other,
    }
}

impl Plan<'_> {
    fn follow(&mut self, reading: &mut Reading) -> Result<Solution, Halt> {
        let question = reading.question;
        let starts = question.starts().into_iter().map(|phase| reading.starts(phase)).collect::<Result<Vec<_>, _>>()?;
        let known = reading.spaces.iter().filter_map(|space| space.explored());
        let head_start = SLICE + HEAD_START * known.map(|graph| graph.edge_count() as u64).sum::<u64>();
        let (unfolded, guarded) = match &question.guard {
            None => match self.probe(reading, &starts, head_start)? {
                Ok(unfolded) => (unfolded, None),
                Err(solution) => return Ok(solution),
            },
            Some(guard) => {
                let mut lazy = Guarded::new(reading, guard);
                let lazy_starts = lazy.starts(&starts)?;
                if let Some(solution) =
                    self.search(&mut Search::new(self.sides(&lazy_starts)), &mut lazy, head_start)?
                {
                    return Ok(solution);
                }
                let unfolded = self.reduce(Unfolding::default(), reading, &starts)?;
                let mut reduced = &unfolded.quotient.graph;
                let mut product = Guarded::new(&mut reduced, guard);
                let starts = product.starts(&unfolded.starts)?;
                let Stage { names, quotient, starts } = match self.probe(&mut product, &starts, head_start)? {
                    Ok(stage) => stage,
                    Err(solution) => return Ok(solution),
                };
                let names = names.into_iter().map(|state| product.split(state)).collect();
                (unfolded, Some(Stage { names, quotient, starts }))
            }
        };
        let (graph, starts) = match &guarded {
            Some(stage) => (&stage.quotient.graph, &stage.starts),
            None => (&unfolded.quotient.graph, &unfolded.starts),
        };
        let decision = race(graph, &self.sides(starts), self.wants_proof, self.progress, self.budget)?;
        Ok(match decision.answer {
            Answer::Excluded(word) => Solution::Excluded(word),
            Answer::Included => {
                Solution::Included(self.wants_proof.then(|| Ok(Box::new(Proof { unfolded, guarded, decision }))))
            }
        })
    }

    fn sides(&self, starts: &[Vec<u32>]) -> Sides {
        Sides { left: starts[0].clone(), right: starts[1].clone(), allowance: self.allowance.clone() }
    }

    /// Goes on with a lazy search, and gives the solution if that settles it.
    fn search(&mut self, search: &mut Search, graph: &mut impl Steps, until: u64) -> Result<Option<Solution>, Halt> {
        while !self.is_included && search.work() < until {
            let depth = search.depth();
            match search.run(graph, until.min(search.work() + SLICE), self.budget)? {
                Some(Answer::Excluded(word)) => return Ok(Some(Solution::Excluded(word))),
                Some(Answer::Included) if self.wants_proof => self.is_included = true,
                Some(Answer::Included) => return Ok(Some(Solution::Included(None))),
                None if search.depth() > depth => (self.progress)(search.depth()),
                None => {}
            }
        }
        Ok(None)
    }

    /// Searches a lazy graph and unfolds it by turns, until one of the two is done.
    fn probe(
        &mut self,
        graph: &mut impl Steps,
        starts: &[Vec<u32>],
        head_start: u64,
    ) -> Result<Result<Stage<u32>, Solution>, Halt> {
        let (mut search, mut unfolding) = (Search::new(self.sides(starts)), Unfolding::default());
        starts.iter().flatten().for_each(|state| _ = unfolding.number(*state));
        let mut until = 0;
        while unfolding.work() >= until {
            if let Some(solution) = self.search(&mut search, graph, head_start.max(LAZY_SHARE * until))? {
                return Ok(Err(solution));
            }
            until = unfolding.work() + SLICE;
            while unfolding.work() < until && unfolding.advance(graph)? {
                self.budget.check()?;
            }
        }
        drop(search);
        self.reduce(unfolding, graph, starts).map(Ok)
    }

    fn reduce(
        &self,
        mut unfolding: Unfolding,
        graph: &mut impl Steps,
        starts: &[Vec<u32>],
    ) -> Result<Stage<u32>, Halt> {
        let mut starts: Vec<Vec<u32>> =
            starts.iter().map(|states| states.iter().map(|s| unfolding.number(*s)).collect()).collect();
        while unfolding.advance(graph)? {
            self.budget.check()?;
        }
        let (unfolded, names) = unfolding.finish();
        let quotient = reduce(&unfolded, Equivalence::Branching, false, self.budget)?;
        for states in &mut starts {
            states.iter_mut().for_each(|state| *state = quotient.classes[*state as usize]);
            states.sort_unstable();
            states.dedup();
        }
        Ok(Stage { names, quotient, starts })
    }
}
