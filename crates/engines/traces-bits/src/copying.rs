//! The strategy that copies: the runs of the second block take their choices from those of the first.
//!
//! It is the simulation game on only the pairs that agree on some fields, which are far fewer than all pairs. Holding
//! the answering side back can only make it lose, so a win is a proof.

use fastrand::Rng;
use twinproof_bdd::{Bdd, Var};
use twinproof_budget::Stop;
use twinproof_encoding::{Bits, Field, Query};
use twinproof_model::Numbered;

use crate::duel::Duel;
use crate::game::winning;
use crate::slices::Slices;

/// For at most so many values of the parameters a way to copy is tried first.
const SAMPLES: usize = 16;

/// What is copied.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// Parameters and inputs, so the two systems may react to them differently.
    Choices,
    /// All fields, for choices that are made inside a step.
    States,
}

/// Pairs among which `right` keeps up with every run of `left`, if some way to copy gives such. The duel is left with
/// the slices that the game was won with, if any.
pub fn winning_pairs(duel: &mut Duel, query: &Query, bits: &[Bits]) -> Result<Option<Bdd>, Stop> {
    let each = |extent| (0..query.blocks[0].len()).map(move |first| (extent, first));
    let ways = [Extent::Choices, Extent::States].into_iter().flat_map(each);
    let ways: Numbered<Bdd> = ways.map(|(extent, first)| agreement(duel, query, bits, extent, first)).collect();
    // To copy nothing is the plain game, which another method plays.
    let ways = promising(duel, ways.into_iter().filter(|way| !way.is_true()).collect())?;
    // That a copy can follow seldom depends on how different kinds of data go together.
    for slices in Slices::new(query, bits, duel.manager()).map(Some).into_iter().chain([None]) {
        duel.slices = slices;
        for way in &ways {
            if let Some(won) = win(duel, way)? {
                return Ok(Some(won));
            }
        }
    }
    Ok(None)
}

/// The pairs that `right` wins from while it stays within these, if each run of `left` starts in one.
fn win(duel: &Duel, pairs: &Bdd) -> Result<Option<Bdd>, Stop> {
    let lasting = duel.lasting(&duel.manager().constant(true))?;
    let won = winning(&duel.game(&lasting), &duel.hopeful(&(pairs & &lasting))?, None)?;
    Ok((!duel.unpaired(&won).meets(&lasting)).then_some(won))
}

/// The ways that win for some random values of the parameters. Most that lose do so there, at a small part of the cost.
fn promising(duel: &Duel, mut ways: Vec<Bdd>) -> Result<Vec<Bdd>, Stop> {
    let ((parameters, _), mut rng) = (duel.parameters(), Rng::with_seed(0));
    for _ in 0..if duel.left.initial.is_false() { 0 } else { parameters.len().min(SAMPLES) } {
        let sample = duel.given(&duel.left.initial.pick_by(&parameters, || rng.bool())?);
        for way in std::mem::take(&mut ways) {
            ways.extend(win(&sample, &way)?.map(|_| way));
        }
    }
    Ok(ways)
}

/// The pairs in which fields of the second block equal their counterparts in the first. The runs of the second block
/// try those of the first in turn, from the `first` on. A field is left alone if to copy it would lose at the start, as
/// where the body wants another secret.
fn agreement(duel: &Duel, query: &Query, bits: &[Bits], extent: Extent, first: usize) -> Bdd {
    let (manager, sources) = (duel.manager(), query.blocks[0].len());
    let equal = |(a, b): (&Var, &Var)| manager.var(*a).iff(&manager.var(*b));
    let mut agreeing = manager.constant(true);
    let lost = duel.unpaired(&agreeing);
    for (turn, run) in (first..).zip(query.blocks[1].clone()) {
        let fields = query.copies[run].fields();
        for (field, vars) in fields.iter().zip(&bits[run].0) {
            let is_choice = field.is_input || vars.iter().all(|var| manager.is_rigid(*var));
            if vars.is_empty() || extent == Extent::Choices && !is_choice {
                continue;
            }
            let copied_from = |source: usize| {
                let others = &bits[source].0[counterpart(field, fields, query.copies[source].fields())?];
                Some(vars.iter().zip(others).map(equal).fold(agreeing.clone(), |all, one| all & one))
            };
            let mut options = (turn..turn + sources).map(|source| source % sources).filter_map(copied_from);
            if let Some(pairs) = options.find(|pairs| duel.unpaired(pairs) == lost) {
                agreeing = pairs;
            }
        }
    }
    agreeing
}

/// The position of the field of the same name and range among the `others`. Inputs of one range that have no namesake
/// are matched in their order.
fn counterpart(field: &Field, own: &[Field], others: &[Field]) -> Option<usize> {
    let is_alike = |other: &Field| (other.low, other.high) == (field.low, field.high);
    let strays = |these: &[Field], those: &[Field]| -> Vec<usize> {
        let is_stray = |it: &Field| it.is_input && is_alike(it) && those.iter().all(|other| other.name != it.name);
        (0..these.len()).filter(|position| is_stray(&these[*position])).collect()
    };
    others.iter().position(|other| other.name == field.name && is_alike(other)).or_else(|| {
        let rank = strays(own, others).iter().position(|position| own[*position].name == field.name)?;
        strays(others, own).get(rank).copied()
    })
}
