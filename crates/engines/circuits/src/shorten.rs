//! Makes a counterexample short and plain: it drops cycles, clears inputs, and holds them still. Each lane of the simulation
//! tries another change.

use std::ops::Range;

use twinproof_budget::{Budget, Stop};
use twinproof_miter::Miter;
use twinproof_model::circuit::{Lanes, Stimulus};

use crate::reduce::{twins, words};
use crate::simulate::GATES_PER_WORK;

const LANES: usize = u64::BITS as usize;
/// It stops after this work, or after so many runs if those take longer.
const FUEL: u64 = 1 << 18;
const LEAST_RUNS: u64 = 24;

/// Where the bits of a word take their values from.
#[derive(Clone, Copy)]
enum Source {
    Zero,
    Twin,
    Cycle(usize),
}

struct Change<'a> {
    leaves: &'a [usize],
    cycles: Range<usize>,
    source: Source,
}

struct Shortener<'a> {
    miter: &'a Miter,
    twins: Vec<usize>,
    best: Stimulus,
    budget: Budget,
}

/// A run that gets to the bad signal too, and does so only in its last cycle.
pub fn shortened(miter: &Miter, found: Stimulus, budget: &Budget) -> Stimulus {
    let one_run = (miter.netlist.aig.node_count() * found.cycles.len() / GATES_PER_WORK) as u64;
    let fuel = || budget.with_fuel(FUEL.max(LEAST_RUNS * one_run));
    let mut shortener = Shortener { miter, twins: twins(miter), best: found, budget: fuel() };
    _ = shortener.drop_cycles();
    shortener.budget = fuel();
    _ = shortener.simplify();
    shortener.best
}

impl Shortener<'_> {
    /// For each lane, the cycle in which it gets to the bad signal. `inputs` sets the leaves of a cycle.
    fn ends(&self, mut inputs: impl FnMut(usize, &mut [u64])) -> Result<[Option<usize>; LANES], Stop> {
        let (netlist, mut ends, mut alive) = (&self.miter.netlist, [None; LANES], u64::MAX);
        let mut values: Vec<u64> =
            (0..netlist.aig.node_count()).map(|it| u64::all(self.best.start.contains(it))).collect();
        for cycle in 0..self.best.cycles.len() {
            inputs(cycle, &mut values);
            if cycle == 0 {
                netlist.start(&mut values);
            }
            netlist.aig.evaluate(netlist.gates(), &mut values);
            self.budget.spend(1 + (values.len() / GATES_PER_WORK) as u64)?;
            alive &= netlist.constraint.value(&values);
            let bad = alive & self.miter.bad.value(&values);
            (0..LANES).filter(|lane| bad >> lane & 1 == 1).for_each(|lane| ends[lane] = Some(cycle));
            alive &= !bad;
            netlist.tick(&mut values);
        }
        Ok(ends)
    }

    fn drop_cycles(&mut self) -> Result<(), Stop> {
        // The cycles before `from` have been tried with this size.
        let (mut size, mut from) = (self.best.cycles.len().next_power_of_two() / 2, 0);
        while size > 0 {
            let (cycles, netlist) = (&self.best.cycles, &self.miter.netlist);
            let stride = size.div_ceil(8).max(cycles.len() / (2 * LANES));
            let start = |lane: usize| from + lane * stride;
            let ends = self.ends(|cycle, values| {
                let skipping = (0..LANES).filter(|lane| start(*lane) <= cycle).fold(0, |mask, lane| mask | 1 << lane);
                let value = |at: usize, node| u64::all(cycles.get(at).is_some_and(|inputs| inputs.contains(node)));
                netlist
                    .inputs()
                    .for_each(|it| values[it] = value(cycle, it) & !skipping | value(cycle + size, it) & skipping);
            })?;
            let found = (0..LANES).filter_map(|lane| Some((ends[lane]?, start(lane))));
            match found.filter(|(end, start)| start <= end && end + size < cycles.len()).min() {
                Some((end, start)) => {
                    self.best.cycles.drain(start..start + size);
                    self.best.cycles.truncate(end + 1);
                    from = start;
                }
                None if start(LANES) < cycles.len() => from = start(LANES),
                None => (size, from) = (size / 2, 0),
            }
        }
        Ok(())
    }

    fn simplify(&mut self) -> Result<(), Stop> {
        let (words, miter, length) = (words(self.miter), self.miter, self.best.cycles.len());
        let is_input = |leaves: &&Vec<usize>| leaves.first().is_some_and(|leaf| miter.netlist.inputs().contains(leaf));
        let is_second = |leaves: &&Vec<usize>| leaves.first().is_some_and(|leaf| self.twins[*leaf] < *leaf);
        let (seconds, inputs): (Vec<_>, Vec<_>) =
            (words.iter().filter(is_second).collect(), words.iter().filter(is_input).collect());
        fn each<'a>(words: &[&'a Vec<usize>], cycles: Range<usize>, source: Source) -> Vec<Change<'a>> {
            words.iter().map(|leaves| Change { leaves, cycles: cycles.clone(), source }).collect()
        }
        self.apply(each(&Vec::from_iter(&words), 0..length, Source::Zero))?;
        self.apply(each(&seconds, 0..length, Source::Twin))?;
        self.apply(each(&inputs, 1..length, Source::Cycle(length / 2)))?;
        let bits = words.iter().flatten().map(std::slice::from_ref);
        let bits: Vec<_> = bits.map(|leaves| Change { leaves, cycles: 0..length, source: Source::Zero }).collect();
        self.apply((1..length).flat_map(|at| each(&inputs, at..at + 1, Source::Cycle(at - 1))).collect())?;
        self.apply(bits)
    }

    fn changed(&self, stimulus: &mut Stimulus, Change { leaves, cycles, source }: &Change) {
        let is_input = |leaf: &usize| self.miter.netlist.inputs().contains(leaf);
        for leaf in leaves.iter().copied() {
            let rows = if is_input(&leaf) { cycles.start..cycles.end.min(stimulus.cycles.len()) } else { 0..1 };
            for row in rows {
                let own = if is_input(&leaf) { &stimulus.cycles[row] } else { &stimulus.start };
                let value = match *source {
                    Source::Zero => false,
                    Source::Twin => own.contains(self.twins[leaf]),
                    Source::Cycle(other) => stimulus.cycles.get(other).unwrap_or(own).contains(leaf),
                };
                let own = if is_input(&leaf) { &mut stimulus.cycles[row] } else { &mut stimulus.start };
                own.grow(leaf + 1);
                own.set(leaf, value);
            }
        }
    }

    /// Keeps the changes that leave it a counterexample. Lane `k` makes the first `k + 1` that are left.
    fn apply(&mut self, changes: Vec<Change>) -> Result<(), Stop> {
        let (netlist, mut rest) = (&self.miter.netlist, changes.iter().collect::<std::collections::VecDeque<_>>());
        while !rest.is_empty() {
            // By cycle, the leaves that a lane and all later ones flip.
            let (mut trial, mut flips, mut batch) =
                (self.best.clone(), vec![Vec::new(); self.best.cycles.len()], Vec::new());
            while let Some(change) = (batch.len() < LANES).then(|| rest.pop_front()).flatten() {
                let rows = |stimulus: &Stimulus| {
                    let cycles = change.cycles.clone().take_while(|cycle| *cycle < stimulus.cycles.len());
                    let bit = |cycle: usize, leaf| {
                        stimulus.cycles[cycle].contains(leaf) || cycle == 0 && stimulus.start.contains(leaf)
                    };
                    cycles
                        .flat_map(|cycle| change.leaves.iter().map(move |leaf| (cycle, *leaf, bit(cycle, *leaf))))
                        .collect::<Vec<_>>()
                };
                let before = rows(&trial);
                self.changed(&mut trial, change);
                self.budget.spend(1 + (before.len() / 8) as u64)?;
                let flipped: Vec<_> = before.into_iter().zip(rows(&trial)).filter(|(old, new)| old != new).collect();
                flipped.iter().for_each(|((cycle, leaf, _), _)| flips[*cycle].push((*leaf, u64::MAX << batch.len())));
                batch.extend((!flipped.is_empty()).then_some(change));
            }
            let ends = self.ends(|cycle, values| {
                netlist.inputs().for_each(|node| values[node] = u64::all(self.best.cycles[cycle].contains(node)));
                flips[cycle].iter().for_each(|(leaf, lanes)| values[*leaf] ^= lanes);
            })?;
            let kept = ends[..batch.len()].iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            let mut best = self.best.clone();
            batch[..kept].iter().for_each(|change| self.changed(&mut best, change));
            best.cycles.truncate(kept.checked_sub(1).and_then(|last| ends[last]).map_or(usize::MAX, |end| end + 1));
            self.best = best;
            batch.into_iter().skip(kept + 1).rev().for_each(|change| rest.push_front(change));
        }
        Ok(())
    }
}
