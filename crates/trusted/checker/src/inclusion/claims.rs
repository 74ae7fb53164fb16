//! Checks that the claims of a certificate support each other, and cover the initial states.
//!
//! A claim says that a set has every word of a state. If each step of the state is covered by a claim about what the set
//! can do on the same letter, and the set is final wherever the state is, all claims are true by induction on paths.

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_model::question::Allowance;
use twinproof_model::{Graph, SILENT};

use super::{Automata, Certificate, Claim};
use crate::{Rejection, require};

pub fn check(
    automata: &Automata,
    allowance: Option<&Allowance>,
    certificate: &Certificate,
    budget: &Budget,
) -> Result<(), Rejection> {
    let (graph, Certificate { sets, claims, .. }) = (&automata.graph, certificate);
    let is_state = |state: &u32| graph.states().contains(state);
    let is_sound = |Claim(state, set, spent, covers): &Claim| {
        let is_within = *spent <= allowance.map_or(0, |allowance| allowance.most);
        is_state(state)
            && (*set as usize) < sets.len()
            && is_within
            && covers.iter().all(|c| (*c as usize) < claims.len())
    };
    require(
        sets.iter().flatten().all(is_state) && claims.iter().all(is_sound),
        "a claim names something that is not there",
    )?;

    let mut reached = Reached {
        graph,
        certificate,
        members: FixedBitSet::with_capacity(graph.state_count()),
        list: Vec::new(),
        subset: None,
    };
    reached.fill(automata.starts[1].iter().copied());
    let mut covered = FixedBitSet::with_capacity(graph.state_count());
    covered.extend(claims.iter().filter(|claim| reached.supports(claim, 0)).map(|claim| claim.0 as usize));
    covered.union_with(&reached.members);
    require(automata.starts[0].iter().all(|state| covered[*state as usize]), "no claim covers an initial state")?;

    let mut by_set: Vec<&Claim> = claims.iter().collect();
    by_set.sort_by_key(|claim| claim.1);
    for group in by_set.chunk_by(|a, b| a.1 == b.1) {
        let set = &sets[group[0].1 as usize];
        let is_final = set.iter().any(|state| graph.is_final(*state));
        require(is_final || !group.iter().any(|claim| graph.is_final(claim.0)), "a claim misses a word")?;
        let mut steps: Vec<_> =
            group.iter().flat_map(|claim| graph.edges(claim.0).iter().map(move |edge| (edge, claim))).collect();
        steps.sort_by_key(|(edge, _)| edge.label);
        for steps in steps.chunk_by(|a, b| a.0.label == b.0.label) {
            budget.check()?;
            let letter = steps[0].0.label;
            match letter {
                SILENT => reached.fill(set.iter().copied()),
                _ => reached.fill(set.iter().flat_map(|state| graph.edges_on(*state, letter)).map(|edge| edge.target)),
            }
            let counted = allowance.filter(|allowance| allowance.letters.contains(&letter));
            for (edge, Claim(_, _, spent, covers)) in steps {
                let is_beyond = counted.is_some_and(|allowance| *spent == allowance.most);
                let mut covers =
                    covers.iter().map(|cover| &claims[*cover as usize]).filter(|cover| cover.0 == edge.target);
                let is_covered = is_beyond
                    || reached.members[edge.target as usize]
                    || covers.any(|cover| reached.supports(cover, spent + u32::from(counted.is_some())));
                require(is_covered, "no claim covers a step")?;
            }
        }
    }
    Ok(())
}

/// A set of states that is closed under silent steps.
struct Reached<'a> {
    graph: &'a Graph,
    certificate: &'a Certificate,
    members: FixedBitSet,
    list: Vec<u32>,
    /// The last of the certificate's sets that was found to lie inside.
    subset: Option<u32>,
}

impl Reached<'_> {
    fn fill(&mut self, seeds: impl Iterator<Item = u32>) {
        self.subset = None;
        self.list.drain(..).for_each(|state| self.members.remove(state as usize));
        self.list.extend(seeds.filter(|state| !self.members.put(*state as usize)));
        let mut next = 0;
        while let Some(&state) = self.list.get(next) {
            let targets = self.graph.edges_on(state, SILENT).iter().map(|edge| edge.target);
            self.list.extend(targets.filter(|state| !self.members.put(*state as usize)));
            next += 1;
        }
    }

    /// Whether the claim says enough about these states, once so much of the allowance is spent.
    fn supports(&mut self, Claim(_, set, claimed, _): &Claim, spent: u32) -> bool {
        let lies_inside = || self.certificate.sets[*set as usize].iter().all(|state| self.members[*state as usize]);
        let supports = *claimed <= spent && (self.subset == Some(*set) || lies_inside());
        if supports {
            self.subset = Some(*set);
        }
        supports
    }
}
