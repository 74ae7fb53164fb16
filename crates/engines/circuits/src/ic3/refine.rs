//! What a chain of obligations from an initial state comes to: a run, or less abstraction (Clarke et al., 2000).

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::Stop;
use twinproof_model::circuit::{Lanes, Literal, Stimulus};

use super::{Ic3, Obligation, Outcome};
use crate::simulate::GATES_PER_WORK;

/// A guess about data that fails after a longer chain is taken back, since a run that refutes it would be hard to find.
const LONG_CHAIN: usize = 16;

impl Ic3<'_> {
    /// If the chain needs values that the cut registers do not have, it lets those in, and the search goes on.
    pub(super) fn follow(&mut self, first: usize) -> Result<Option<Outcome>, Stop> {
        let chain = std::iter::successors(Some(first), |at| self.obligations[*at].next);
        let (netlist, chain): (_, Vec<&Obligation>) =
            (&self.reduced.netlist, chain.map(|at| &self.obligations[at]).collect());
        let mut stimulus = self.stimulus(&chain);
        let (mut is_alive, mut end, mut wrong) = (true, None, Vec::new());
        netlist.run(&stimulus, |cycle, values| {
            is_alive &= netlist.constraint.value(values);
            end = end.or((is_alive && self.reduced.bad.value(values)).then_some(cycle));
            if wrong.is_empty() {
                wrong.extend(chain[cycle].inputs.iter().filter(|it| !it.value(values)).map(|it| it.node()));
            }
            self.budget.spend(1 + (values.len() / GATES_PER_WORK) as u64)
        })?;
        if let Some(end) = end {
            stimulus.cycles.truncate(end + 1);
            return Ok(Some(Outcome::Run(self.reduced.widened(&stimulus))));
        } else if let Some(word) = chain.get(LONG_CHAIN..).and_then(|rest| self.failing_data(rest.last()?)) {
            return Ok(Some(Outcome::Doubt(word)));
        }
        // Two latches that start alike may have been given different values, so the one that is cut is let in too.
        if wrong.is_empty() {
            wrong.extend(chain[0].inputs.iter().map(|it| it.node()).filter(|node| self.is_cut.contains(*node)));
        }
        assert!(!wrong.is_empty(), "a chain of obligations without cut latches is a run");
        let wrong = self.cheapest_culprit(&chain, &stimulus)?.map_or(wrong, |latch| vec![latch]);
        let twins = wrong.iter().filter_map(|latch| Some(self.twins[*latch]?.node()).filter(|twin| twin != latch));
        let twins: Vec<usize> = twins.filter(|twin| netlist.latches().contains(twin)).collect();
        let words: FixedBitSet = wrong.into_iter().chain(twins).map(|latch| self.reduced.place(latch).word).collect();
        tracing::debug!("lets in {:?}", Vec::from_iter(words.ones().map(|word| &self.reduced.miter.words[word].name)));
        for latch in netlist.latches().filter(|latch| words.contains(self.reduced.place(*latch).word)) {
            self.is_cut.remove(latch);
        }
        Ok(None)
    }

    /// A latch of the smallest register whose true values alone keep the chain from the bad signal. Each lane tries one.
    fn cheapest_culprit(&self, chain: &[&Obligation], stimulus: &Stimulus) -> Result<Option<usize>, Stop> {
        let netlist = &self.reduced.netlist;
        let twin =
            |latch: usize| self.twins[latch].map(Literal::node).filter(|it| self.is_cut.contains(*it)).unwrap_or(latch);
        let register = |latch: usize| self.reduced.place(latch.min(twin(latch))).word;
        let cut = |step: &'_ Obligation| {
            Vec::from_iter(step.inputs.iter().copied().filter(|it| self.is_cut.contains(it.node())))
        };
        let mut suspects: Vec<usize> = chain.iter().rev().flat_map(|step| cut(step)).map(Literal::node).collect();
        suspects.sort_by_key(|latch| (twin(*latch) != *latch, self.widths[register(*latch)]));
        let (mut lanes, mut seen) = (FxHashMap::default(), FxHashSet::default());
        suspects.retain(|latch| seen.insert(register(*latch)));
        lanes.extend(suspects.iter().zip(0..u64::BITS).map(|(latch, lane)| (register(*latch), 1u64 << lane)));

        let mut values: Vec<u64> = netlist.started(stimulus).into_iter().map(u64::all).collect();
        let (mut alive, mut reached) = (u64::MAX, 0);
        for (step, inputs) in chain.iter().zip(&stimulus.cycles) {
            netlist.inputs().for_each(|input| values[input] = u64::all(inputs.contains(input)));
            for literal in cut(step) {
                let (value, own) = (&mut values[literal.node()], lanes.get(&register(literal.node())).unwrap_or(&0));
                *value = *value & own | u64::all(!literal.is_negated()) & !own;
            }
            netlist.aig.evaluate(netlist.gates(), &mut values);
            alive &= netlist.constraint.value(&values);
            reached |= alive & self.reduced.bad.value(&values);
            netlist.tick(&mut values);
            self.budget.spend(1 + (values.len() / GATES_PER_WORK) as u64)?;
        }
        Ok(suspects.get(reached.trailing_ones() as usize).copied().filter(|_| reached != u64::MAX))
    }

    fn stimulus(&self, chain: &[&Obligation]) -> Stimulus {
        let netlist = &self.reduced.netlist;
        let mut start = FixedBitSet::with_capacity(netlist.leaves().end);
        for literal in chain[0].inputs.iter().chain(&chain[0].cube).filter(|it| netlist.latches().contains(&it.node()))
        {
            let first = netlist.latch(literal.node()).first ^ literal.is_negated();
            start.set(first.node(), !first.is_negated() && !first.is_constant());
        }
        let is_set = |literal: &&Literal| !literal.is_negated() && netlist.inputs().contains(&literal.node());
        let cycles = chain.iter().map(|step| step.inputs.iter().filter(is_set).map(|it| it.node()).collect());
        Stimulus { start, cycles: cycles.collect() }
    }

    /// The register that is cut, and whose guess fails in the last obligation.
    fn failing_data(&self, last: &Obligation) -> Option<usize> {
        let netlist = &self.reduced.netlist;
        let mut values = vec![false; netlist.aig.node_count()];
        last.cube.iter().chain(&last.inputs).for_each(|literal| values[literal.node()] = !literal.is_negated());
        netlist.aig.evaluate(netlist.gates(), &mut values);
        let mut cut = self.is_cut.ones().map(|latch| self.reduced.place(latch).word);
        cut.find(|word| self.reduced.failures.get(word).is_some_and(|fails| fails.value(&values)))
    }
}
