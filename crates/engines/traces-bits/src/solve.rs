//! Answers a query. The methods differ in how they decide its outermost alternation.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_budget::{Budget, Stop};
use twinproof_encoding::{Automaton, Core, Encoded, Game, Process, Query};
use twinproof_model::Halt;

use crate::game::winning;
use crate::paths::{Path, Paths};
use crate::race::race;
use crate::source::Witness;
use crate::subsets::Exploration;

/// The work before the part built so far is first searched.
const FIRST_REVIEW: u64 = 1 << 14;

/// How the outermost alternation is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By determinising at once. It never builds the product of both sides.
    Subsets,
    /// By a simulation game on that product, and by determinising what the game leaves open.
    Game,
}

/// Runs of the first block that make the rest true, if there are any.
pub fn solve(query: &Query, methods: &[Method], budget: &Budget) -> Result<Option<Witness>, Halt> {
    let method = |method, manager: &Manager, budget: &Budget| {
        let encoded = query.encode(manager);
        let path = search(query, &encoded, method, budget)?;
        path.map(|path| Witness::read(&path, &encoded.bits[query.blocks[0].clone()])).transpose()
    };
    race(&methods[..query.blocks.len().min(methods.len())], method, Option::is_none, None, budget)
}

fn search(query: &Query, encoded: &Encoded, method: Method, budget: &Budget) -> Result<Option<Path>, Stop> {
    let everywhere = &encoded.runs[0].manager().constant(true);
    let complement = |around: &Process, inner: &Automaton| {
        Exploration::new(around, everywhere, inner).finished()?.subsets.complement(budget)
    };
    match Core::new(query, encoded, complement)? {
        Core::Alone { process, goal } if query.is_finite => process.find_path(&goal),
        Core::Alone { process, .. } => process.find_run(everywhere),
        Core::Duel { left, right } => {
            let duel = Duel { left: *left, right: *right, is_finite: query.is_finite, budget };
            if method == Method::Game {
                duel.play(&query.parameters(&encoded.bits))
            } else {
                duel.determinize(everywhere)
            }
        }
    }
}

/// The search for a run of `left` that `right` does not accept.
struct Duel<'a> {
    left: Process,
    right: Automaton,
    is_finite: bool,
    budget: &'a Budget,
}

impl Duel<'_> {
    /// The states of `left` within these that are on a run, and the pairs that are on a run of both.
    fn prospects(&self, within: &Bdd) -> Result<(Bdd, Bdd), Stop> {
        let trimmed = |process: &Process, within: &Bdd| {
            let reached = process.reachable(within)?;
            if self.is_finite { Ok(reached) } else { process.fair_states(&reached) }
        };
        let lasting = trimmed(&self.left, within)?;
        let hopeful = trimmed(&Process::product(within.manager(), [&self.left, &self.right.process]), &lasting)?;
        Ok((lasting, hopeful))
    }

    /// The initial states of `left` that no initial state of `right` forms one of these pairs with.
    fn unpaired(&self, pairs: &Bdd) -> Bdd {
        let right = &self.right.process;
        &self.left.initial & !right.initial.and_exists(pairs, &pairs.manager().cube(&right.vars))
    }

    /// Looks at both side by side, which never lists a set. If that settles nothing, it still prunes the subsets.
    fn play(mut self, parameters: &[&[Var]]) -> Result<Option<Path>, Stop> {
        let manager = self.left.manager().clone();
        // Small values for the parameters come first: they often do, and cost far less.
        let mut scope = 1;
        let (lasting, hopeful) = loop {
            let high: Vec<Var> = parameters.iter().flat_map(|bits| bits.iter().skip(scope)).copied().collect();
            let (lasting, hopeful) = self.prospects(&manager.rows(&high, &mut [()], |_, _| false))?;
            let hopeless = self.unpaired(&hopeful) & &lasting;
            if !hopeless.is_false() && !self.is_finite {
                return self.left.run_from(&hopeless, &lasting).map(Some);
            } else if high.is_empty() {
                break (lasting, hopeful);
            }
            scope *= 2;
        };
        let won = winning(&Game::new(&self.left, &lasting, &self.right.process), &hopeful, None)?;
        if !self.unpaired(&won).meets(&lasting) {
            return Ok(None);
        }
        self.right.accepting |= won;
        self.right.hopeful = hopeful;
        self.determinize(&lasting)
    }

    fn determinize(&self, within: &Bdd) -> Result<Option<Path>, Stop> {
        let manager = within.manager();
        let mut explored = Exploration::new(&self.left, within, &self.right);
        let (started, mut was_dry) = (manager.work(), false);
        let mut next_review = started + FIRST_REVIEW;
        loop {
            let is_complete = !explored.advance()?;
            let is_news = !std::mem::replace(&mut was_dry, explored.has_run_dry()) && was_dry;
            if is_complete || is_news || manager.work() > next_review {
                let rejecting = explored.subsets.complement(self.budget)?;
                let both = Process::product(manager, [&self.left, &rejecting.process]);
                let found = if self.is_finite { both.find_path(&rejecting.accepting)? } else { both.find_run(within)? };
                if found.is_some() || is_complete {
                    return Ok(found);
                }
                next_review = manager.work() + 2 * (manager.work() - started);
            }
        }
    }
}
