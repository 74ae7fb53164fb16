//! Which registers to guess equal in both runs: those that have not been seen to differ, and that reach the bad signal other
//! than by way of data that does.

use fixedbitset::FixedBitSet;
use twinproof_miter::{Facts, Miter};
use twinproof_model::circuit::Literal;

use crate::correspond::Candidates;
use crate::ic3::NARROW_BITS;
use crate::reduce::{Reduced, twins, words};

/// Merges their latches, and gives those of the second run. `rest` is what the facts have left so far.
pub fn guess(rest: &Reduced, seen: &Candidates, doubted: &[usize], facts: &mut Facts) -> Vec<usize> {
    let (miter, netlist, twins) = (rest.miter, &rest.miter.netlist, twins(rest.miter));
    let pairs = || netlist.latches().map(|it| (twins[it], it)).filter(|(a, b)| a < b && netlist.latches().contains(a));
    let is_alike = |&(a, b): &(usize, usize)| seen.are_alike(a, b) && netlist.latch(a).first == netlist.latch(b).first;
    let mut differing = FixedBitSet::with_capacity(miter.words.len());
    differing.extend(
        pairs().filter(|pair| !is_alike(pair)).map(|(a, _)| miter.places[a].word).chain(doubted.iter().copied()),
    );
    let differs = |latch: usize| differing.contains(miter.places[latch.min(twins[latch])].word);
    let words = words(miter);
    let near = cone(miter, |latch| !differs(latch) || words[miter.places[latch].word].len() <= NARROW_BITS);

    let is_there = |latch: usize| !facts.is_merged(latch) && rest.image(Literal::of(latch)).is_some();
    let guessed: Vec<_> = pairs().filter(|&(a, b)| !differs(a) && near[a] && is_there(a) && is_there(b)).collect();
    guessed.iter().for_each(|&(first, second)| facts.equals[second] = Literal::of(first));
    guessed.into_iter().map(|(_, second)| second).collect()
}

/// The nodes from which the bad signal can be reached through these latches.
fn cone(miter: &Miter, is_passed: impl Fn(usize) -> bool) -> FixedBitSet {
    let netlist = &miter.netlist;
    let (mut seen, mut pending) =
        (FixedBitSet::with_capacity(netlist.aig.node_count()), vec![miter.bad, netlist.constraint]);
    while let Some(node) = pending.pop().map(Literal::node) {
        if !seen.put(node) {
            pending.extend(netlist.aig.gate(node).into_iter().flatten());
            pending.extend((netlist.latches().contains(&node) && is_passed(node)).then(|| netlist.latch(node).next));
        }
    }
    seen
}
