//! Answers a query. The methods differ in how they decide its outermost alternation.

use twinproof_bdd::Manager;
use twinproof_budget::{Budget, Stop};
use twinproof_encoding::{Automaton, Core, Encoded, Process, Query};
use twinproof_model::Halt;

use crate::duel::Duel;
use crate::paths::{Path, Paths};
use crate::race::{GIVES_UP, Method, race};
use crate::source::Witness;
use crate::subsets::Exploration;
use crate::{cases, copying, guessing};

/// Runs of the first block that make the rest true, if there are any, and the method that found out.
pub fn solve(query: &Query, methods: &[Method], budget: &Budget) -> Result<(Option<Witness>, Method), Halt> {
    let method = |method, manager: &Manager, budget: &Budget| {
        let encoded = query.encode(manager);
        let path = search(query, &encoded, method, budget)?;
        Ok((path.map(|path| Witness::read(&path, &encoded.bits[query.blocks[0].clone()])).transpose()?, method))
    };
    race(query, methods, method, |(witness, _)| witness.is_none(), None, budget)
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
            let mut duel = Duel::new(*left, *right, query.is_finite, budget);
            match method {
                Method::Subsets => duel.determinize(everywhere),
                Method::Game => duel.play(&query.parameters(&encoded.bits)),
                Method::Cases => cases::search(&duel),
                Method::Guessing => guessing::search(&duel)?.map(Some).ok_or(GIVES_UP),
                Method::Copying => {
                    copying::winning_pairs(&mut duel, query, &encoded.bits)?.map(|_| None).ok_or(GIVES_UP)
                }
            }
        }
    }
}
