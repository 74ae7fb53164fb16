//! Sequential circuits over single bits, and how they run.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::{Aig, Lanes, Literal};

/// After the constant come the inputs, then the latches, then the gates.
#[derive(Clone, Debug)]
pub struct Netlist {
    pub aig: Aig,
    pub(super) input_count: usize,
    pub(super) latches: Vec<Latch>,
    /// A run ends before the first cycle in which this is false.
    pub constraint: Literal,
}

#[derive(Clone, Copy, Debug)]
pub struct Latch {
    pub next: Literal,
    /// A constant; itself, if it starts with any value; or an earlier latch that does.
    pub first: Literal,
}

/// What decides a run of a netlist.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stimulus {
    /// By node, the latches that start true, of those that start with any value.
    pub start: FixedBitSet,
    /// For each cycle, by node, the inputs that are true.
    pub cycles: Vec<FixedBitSet>,
}

impl Netlist {
    pub fn inputs(&self) -> Range<usize> {
        1..1 + self.input_count
    }

    pub fn latches(&self) -> Range<usize> {
        self.inputs().end..self.inputs().end + self.latches.len()
    }

    /// The inputs and the latches.
    pub fn leaves(&self) -> Range<usize> {
        1..self.latches().end
    }

    pub fn gates(&self) -> Range<usize> {
        self.latches().end..self.aig.node_count()
    }

    #[inline]
    pub fn latch(&self, node: usize) -> Latch {
        self.latches[node - 1 - self.input_count]
    }

    /// Whether a latch starts with any value.
    pub fn starts_free(&self, latch: usize) -> bool {
        self.latch(latch).first == Literal::of(latch)
    }

    /// Gives the latches their first values. Those that start with any value have theirs.
    pub fn start<V: Lanes>(&self, values: &mut [V]) {
        self.latches().for_each(|node| values[node] = self.latch(node).first.value(values));
    }

    /// Gives the latches their values of the next cycle.
    pub fn tick<V: Lanes>(&self, values: &mut [V]) {
        let next: Vec<V> = self.latches.iter().map(|latch| latch.next.value(values)).collect();
        values[self.latches()].copy_from_slice(&next);
    }

    /// The values of the nodes before the first cycle of a run.
    pub fn started(&self, stimulus: &Stimulus) -> Vec<bool> {
        let mut values = vec![false; self.aig.node_count()];
        self.latches().for_each(|node| values[node] = stimulus.start.contains(node));
        self.start(&mut values);
        values
    }

    /// Gives the inputs their values, and the gates theirs.
    pub fn settle(&self, inputs: &FixedBitSet, values: &mut [bool]) {
        self.inputs().for_each(|node| values[node] = inputs.contains(node));
        self.aig.evaluate(self.gates(), values);
    }

    /// Shows the values of all nodes in each cycle, whether or not the constraint holds.
    pub fn run<E>(&self, stimulus: &Stimulus, mut look: impl FnMut(usize, &[bool]) -> Result<(), E>) -> Result<(), E> {
        let mut values = self.started(stimulus);
        for (cycle, inputs) in stimulus.cycles.iter().enumerate() {
            self.settle(inputs, &mut values);
            look(cycle, &values)?;
            self.tick(&mut values);
        }
        Ok(())
    }
}

impl Stimulus {
    /// The same for another netlist, each of whose leaves has the value of a literal over the leaves of this one.
    pub fn carried_to(&self, other: &Netlist, source: impl Fn(usize) -> Literal) -> Self {
        let carry = |nodes: Range<usize>, from: &FixedBitSet| {
            nodes.filter(|node| from.contains(source(*node).node()) != source(*node).is_negated()).collect()
        };
        let cycles = self.cycles.iter().map(|inputs| carry(other.inputs(), inputs)).collect();
        Self { start: carry(other.latches(), &self.start), cycles }
    }
}
