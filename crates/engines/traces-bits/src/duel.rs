//! The outermost alternation, and the two complete ways to decide it: a simulation game and the subset construction.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_budget::{Budget, Stop};
use twinproof_encoding::{Automaton, Game, Process};

use crate::game::winning;
use crate::paths::{Path, Paths};
use crate::slices::Slices;
use crate::subsets::Exploration;

/// The work before the part built so far is first searched.
const FIRST_REVIEW: u64 = 1 << 14;

/// The search for a run of `left` that `right` does not accept.
#[derive(Clone)]
pub struct Duel<'a> {
    pub left: Process,
    pub right: Automaton,
    pub is_finite: bool,
    /// With these, [`Self::lasting`] and [`Self::hopeful`] give more states than they say. That serves only for proofs.
    pub slices: Option<Slices>,
    pub budget: &'a Budget,
}

impl<'a> Duel<'a> {
    pub fn new(left: Process, right: Automaton, is_finite: bool, budget: &'a Budget) -> Self {
        Self { left, right, is_finite, slices: None, budget }
    }

    pub fn manager(&self) -> &Manager {
        self.left.manager()
    }

    /// The variables of `left` that are parameters, and its others.
    pub fn parameters(&self) -> (Vec<Var>, Vec<Var>) {
        self.left.vars.iter().partition(|var| self.manager().is_rigid(**var))
    }

    /// The same with a value for each parameter of `left`.
    pub fn given(&self, values: &Bdd) -> Self {
        let right = Automaton { process: self.right.process.given(values), ..self.right.clone() };
        Self::new(self.left.given(values), right, self.is_finite, self.budget)
    }

    fn on_a_run(&self, process: &Process, within: &Bdd) -> Result<Bdd, Stop> {
        if let Some(slices) = &self.slices {
            return slices.invariant(process, within);
        }
        let reached = process.reachable(within)?;
        if self.is_finite { Ok(reached) } else { process.fair_states(&reached) }
    }

    /// The states of `left` that are on a run within these.
    pub fn lasting(&self, within: &Bdd) -> Result<Bdd, Stop> {
        self.on_a_run(&self.left, within)
    }

    /// The pairs that are on a run of both sides within these.
    pub fn hopeful(&self, within: &Bdd) -> Result<Bdd, Stop> {
        self.on_a_run(&Process::product(self.manager(), [&self.left, &self.right.process]), within)
    }

    /// The initial states of `left` that no initial state of `right` forms one of these pairs with.
    pub fn unpaired(&self, pairs: &Bdd) -> Bdd {
        let right = &self.right.process;
        &self.left.initial & !right.initial.and_exists(pairs, &self.manager().cube(&right.vars))
    }

    pub fn game(&self, lasting: &Bdd) -> Game<'_> {
        Game::new(&self.left, lasting, &self.right.process)
    }

    /// Looks at both side by side, which never lists a set. If that settles nothing, it still prunes the subsets.
    pub fn play(mut self, parameters: &[&[Var]]) -> Result<Option<Path>, Stop> {
        // Small values for the parameters come first: they often do, and cost far less.
        let mut scope = 1;
        let (lasting, hopeful) = loop {
            let high: Vec<Var> = parameters.iter().flat_map(|bits| bits.iter().skip(scope)).copied().collect();
            let lasting = self.lasting(&self.manager().rows(&high, &mut [()], |_, _| false))?;
            let hopeful = self.hopeful(&lasting)?;
            let hopeless = self.unpaired(&hopeful) & &lasting;
            if !hopeless.is_false() && !self.is_finite {
                return self.left.run_from(&hopeless, &lasting).map(Some);
            } else if high.is_empty() {
                break (lasting, hopeful);
            }
            scope *= 2;
        };
        let won = winning(&self.game(&lasting), &hopeful, None)?;
        if !self.unpaired(&won).meets(&lasting) {
            return Ok(None);
        }
        self.right.accepting |= won;
        self.right.hopeful = hopeful;
        self.determinize(&lasting)
    }

    pub fn determinize(&self, within: &Bdd) -> Result<Option<Path>, Stop> {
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
