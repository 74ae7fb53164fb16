//! Answers a query. The runs of the first block form a process, and the rest of the formula an automaton on them, from
//! the inside out, with a complement at each alternation. The last complement is where the methods differ.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_budget::{Budget, Stop};

use crate::game::winning;
use crate::paths::Path;
use crate::process::Process;
use crate::query::{Encoded, Query, Witness};
use crate::race::race;
use crate::subsets::{Automaton, Subsets};
use crate::tableau::Tableau;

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
pub fn solve(query: &Query, methods: &[Method], budget: &Budget) -> Result<Option<Witness>, Stop> {
    let method = |method: usize, manager: &Manager| {
        let encoded = query.encode(manager);
        let path = search(query, &encoded, methods[method], budget)?;
        path.map(|path| Witness::read(&path, &encoded.bits[query.blocks[0].clone()])).transpose()
    };
    race(query.blocks.len().min(methods.len()), method, budget)
}

fn search(query: &Query, encoded: &Encoded, method: Method, budget: &Budget) -> Result<Option<Path>, Stop> {
    let manager = encoded.runs[0].manager();
    let (everywhere, nowhere) = (manager.constant(true), manager.constant(false));
    let block = |index: usize| Process::product(manager, &encoded.runs[query.blocks[index].clone()]);
    let (first, last) = (block(0), query.blocks.len() - 1);
    let mut outer = Tableau::new(&query.ltl, &encoded.atoms, first.initial.clone(), query.is_finite);
    outer.require(query.own, &|_| true, &mut |_| None);
    if last == 0 {
        let (tableau, is_content) = outer.finish();
        let all = Process::product(manager, [&first, &tableau]);
        return if query.is_finite { all.find_path(&is_content) } else { all.find_run(&everywhere) };
    }

    // The first block also foretells its own future, which its opponent could otherwise only guess.
    let (innermost, is_opponent) = (block(last), last % 2 == 1);
    let mut inner = Tableau::new(&query.ltl, &encoded.atoms, &innermost.initial & &first.initial, query.is_finite);
    let may_remember = |var| manager.is_rigid(var) || innermost.vars.contains(&var);
    inner.require(if is_opponent { !query.rest } else { query.rest }, &may_remember, &mut |formula| {
        let is_foretold = !query.is_finite && query.is_temporal(formula) && query.is_outermost(formula);
        is_foretold.then(|| if is_opponent { !outer.vouches(!formula) } else { outer.vouches(formula) })
    });
    let left = Process::product(manager, [&first, &outer.finish().0]);
    let (settles, (process, accepting)) = (inner.settles, inner.finish());
    let mut automaton = Automaton { process, settles, accepting, hopeful: everywhere.clone() };
    for index in (1..=last).rev() {
        let runs = block(index);
        automaton.settles &= runs.justice.is_empty();
        automaton.process = Process::product(manager, [&runs, &automaton.process]);
        if query.is_lasting[query.blocks[index].clone()].contains(&false) {
            automaton.accepting = nowhere.clone();
        }
        if index > 1 {
            let around = Process::product(
                manager,
                [&left].into_iter().chain(&encoded.runs[query.blocks[1].start..query.blocks[index].start]),
            );
            let mut subsets = Subsets::new(&around, &everywhere, &automaton);
            while subsets.advance()? {}
            automaton = subsets.complement(budget)?;
        }
    }
    let duel = Duel { left, right: automaton, is_finite: query.is_finite, budget };
    if method == Method::Game { duel.play(&query.parameters(&encoded.bits)) } else { duel.determinize(&everywhere) }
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
        let won = winning(&self.left, &lasting, &self.right.process, &hopeful)?;
        if !self.unpaired(&won).meets(&lasting) {
            return Ok(None);
        }
        self.right.accepting |= won;
        self.right.hopeful = hopeful;
        self.determinize(&lasting)
    }

    fn determinize(&self, within: &Bdd) -> Result<Option<Path>, Stop> {
        let manager = within.manager();
        let mut subsets = Subsets::new(&self.left, within, &self.right);
        let (started, mut was_dry) = (manager.work(), false);
        let mut next_review = started + FIRST_REVIEW;
        loop {
            let is_complete = !subsets.advance()?;
            let is_news = !std::mem::replace(&mut was_dry, subsets.has_run_dry()) && was_dry;
            if is_complete || is_news || manager.work() > next_review {
                let rejecting = subsets.complement(self.budget)?;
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
