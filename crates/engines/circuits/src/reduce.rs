//! A miter with equal nodes merged, and with only the cone of its bad signal.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use twinproof_miter::{Facts, Miter, Place};
use twinproof_model::circuit::{Draft, Latch, Literal, Netlist, Role, Stimulus};

pub struct Reduced<'a> {
    pub miter: &'a Miter,
    pub netlist: Netlist,
    /// By the word of each register of the first run that is guessed, that the guess fails in the next cycle.
    pub failures: BTreeMap<usize, Literal>,
    /// Any of those, or the miter's.
    pub bad: Literal,
    /// By leaf, its node in the miter.
    pub origins: Vec<usize>,
    /// By leaf of the miter, its literal here if it matters.
    images: Vec<Option<Literal>>,
}

impl<'a> Reduced<'a> {
    /// The equalities of the `guessed` latches hold in the first cycle, and the others are proved.
    pub fn new(miter: &'a Miter, facts: &Facts, guessed: &[usize]) -> Self {
        let (netlist, mut draft) = (&miter.netlist, Draft::with_capacity(miter.netlist.aig.node_count()));
        let images = facts.any_cycle(&netlist.aig, &mut draft.aig).images;
        let kept = || netlist.leaves().filter(|leaf| !facts.is_merged(*leaf));
        for node in kept().filter(|leaf| netlist.latches().contains(leaf)) {
            let Latch { next, first } = netlist.latch(node);
            draft.define(images[node], Role::Latch(Latch { next: next.image(&images), first: first.image(&images) }));
        }
        let next = |it: Literal| (netlist.latch(it.node()).next ^ it.is_negated()).image(&images);
        let mut failures = BTreeMap::<usize, Literal>::new();
        for &latch in guessed {
            let (fails, differs) = (
                failures.entry(miter.places[facts.equals[latch].node()].word).or_default(),
                draft.aig.xor(next(Literal::of(latch)), next(facts.equals[latch])),
            );
            *fails = draft.aig.or(*fails, differs);
        }
        let bad = draft.aig.any(failures.values().copied().chain([miter.bad.image(&images)]));
        let roots = failures.values().copied().chain([bad]);
        let finished = draft.finish(netlist.constraint.image(&images), roots).expect("it has no wires");
        let leaves: Vec<usize> = [0].into_iter().chain(kept()).collect();
        Self {
            miter,
            bad: finished.image(bad),
            failures: failures.into_iter().map(|(word, fails)| (word, finished.image(fails))).collect(),
            origins: finished.origins.iter().map(|node| leaves[*node]).collect(),
            images: images[..netlist.leaves().end].iter().map(|image| finished.find(*image)).collect(),
            netlist: finished.netlist,
        }
    }

    pub fn place(&self, leaf: usize) -> Place {
        self.miter.places[self.origins[leaf]]
    }

    /// The literal here of one over the leaves of the miter.
    pub fn image(&self, literal: Literal) -> Option<Literal> {
        self.images[literal.node()].map(|image| image ^ literal.is_negated())
    }

    pub fn origin(&self, literal: Literal) -> Literal {
        Literal::of(self.origins[literal.node()]) ^ literal.is_negated()
    }

    /// The run of the miter that one of this stands for.
    pub fn widened(&self, stimulus: &Stimulus) -> Stimulus {
        stimulus.carried_to(&self.miter.netlist, |leaf| self.images[leaf].unwrap_or_default())
    }
}

/// By leaf, its namesake in the other of the first two runs. A leaf that they share is its own.
pub fn twins(miter: &Miter) -> Vec<usize> {
    let mut names = FxHashMap::default();
    let names: Vec<usize> =
        miter.words.iter().enumerate().map(|(at, word)| *names.entry(&word.name).or_insert(at)).collect();
    let (mut twins, mut first) = (Vec::from_iter(0..miter.netlist.leaves().end), FxHashMap::default());
    for leaf in miter.netlist.leaves().filter(|leaf| miter.words[miter.places[*leaf].word].run < 2) {
        let other = *first.entry((names[miter.places[leaf].word], miter.places[leaf].position)).or_insert(leaf);
        (twins[leaf], twins[other]) = (other, leaf);
    }
    twins
}

/// By word, its leaves.
pub fn words(miter: &Miter) -> Vec<Vec<usize>> {
    let mut words = vec![Vec::new(); miter.words.len()];
    miter.netlist.leaves().for_each(|leaf| words[miter.places[leaf].word].push(leaf));
    words
}
