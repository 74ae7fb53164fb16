//! Takes the quantifiers out of a query. The runs of the first block form a process, and the rest of the formula an
//! automaton on them, from the inside out, with a complement at each alternation but the outermost.

use twinproof_bdd::Bdd;

use crate::process::Process;
use crate::query::{Encoded, Query};
use crate::subsets::Automaton;
use crate::tableau::Tableau;

/// What a query asks for.
pub enum Core {
    /// A run of the process, or where runs may end a path to the goal.
    Alone { process: Box<Process>, goal: Bdd },
    /// A run of `left` that `right` does not accept.
    Duel { left: Box<Process>, right: Box<Automaton> },
}

/// One side moves the `left` process within the `lasting` states, and the other answers each step in the `right` one.
pub struct Game<'a> {
    pub left: &'a Process,
    pub right: &'a Process,
    moves: Bdd,
}

impl Core {
    /// `complement` gives the complement of an automaton on the words that a process can produce.
    pub fn new<E>(
        query: &Query,
        encoded: &Encoded,
        mut complement: impl FnMut(&Process, &Automaton) -> Result<Automaton, E>,
    ) -> Result<Self, E> {
        let manager = encoded.runs[0].manager();
        let (everywhere, nowhere) = (manager.constant(true), manager.constant(false));
        let block = |index: usize| Process::product(manager, &encoded.runs[query.blocks[index].clone()]);
        let (first, last) = (block(0), query.blocks.len() - 1);
        let mut outer = Tableau::new(&query.ltl, &encoded.atoms, first.initial.clone(), query.is_finite);
        outer.require(query.own, &|_| true, &mut |_| None);
        if last == 0 {
            let (tableau, is_content) = outer.finish();
            return Ok(Self::Alone { process: Process::product(manager, [&first, &tableau]).into(), goal: is_content });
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
        let mut automaton = Automaton { process, settles, accepting, hopeful: everywhere };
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
                automaton = complement(&around, &automaton)?;
            }
        }
        Ok(Self::Duel { left: left.into(), right: automaton.into() })
    }
}

impl<'a> Game<'a> {
    pub fn new(left: &'a Process, lasting: &Bdd, right: &'a Process) -> Self {
        Self { left, right, moves: lasting.renamed() }
    }

    /// The pairs from which each move has an answer that leads to the target.
    pub fn forced(&self, target: &Bdd) -> Bdd {
        !self.left.leading_to(&(!self.right.before(target) & &self.moves))
    }
}
