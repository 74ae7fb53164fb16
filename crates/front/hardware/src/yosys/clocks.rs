//! When each register takes its next value.
//!
//! In one cycle every clock input goes from low to high and back. A register ticks if its own clock changes meanwhile, so a
//! gated clock means what it does in the design. A clock that a register makes has no such reading, and is refused.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_bits::{Gates, Wiring};
use twinproof_model::circuit::{Literal, Loop, SourceKind};
use twinproof_model::wording::a_few;
use twinproof_source::Diagnostic;

use super::Reader;
use super::json::Cell;
use crate::design::define_latch;
use crate::memory;

#[derive(Default)]
pub struct Clocking<'a> {
    pub stores: Vec<Store<'a>>,
    pub memories: Vec<Memory<'a>>,
}

/// Flip-flops or latches.
pub struct Store<'a> {
    pub cell: &'a Cell<'a>,
    pub stored: Vec<Literal>,
    pub next: Vec<Literal>,
    pub first: Vec<Option<bool>>,
    /// For each bit, when it takes a value without the clock, and which.
    pub forced: Vec<(Literal, Literal)>,
    /// It ticks when this rises. Without one it ticks in each cycle.
    pub clock: Option<Literal>,
    /// For a latch, when it is open.
    pub opens: Option<Literal>,
}

pub struct Memory<'a> {
    pub stored: Vec<Literal>,
    pub first: Vec<Option<bool>>,
    /// Each with its clock, and with its address, its word and the bits that are enabled.
    pub writes: Vec<(&'a Cell<'a>, Literal, [Vec<Literal>; 3])>,
}

/// The values of literals while the clock inputs are low or high, without any wires.
struct Phases<'a> {
    wiring: &'a Wiring,
    /// By node, the value of each leaf that a phase changes, and of each gate and wire so far.
    images: FxHashMap<usize, Literal>,
}

impl<'a> Phases<'a> {
    fn new(wiring: &'a Wiring, leaves: impl IntoIterator<Item = (usize, Literal)>) -> Self {
        Self { wiring, images: leaves.into_iter().collect() }
    }

    fn of(&mut self, root: Literal) -> Result<Literal, Loop> {
        self.wiring.draft().substitute(root, &mut self.images)
    }
}

impl Reader<'_> {
    /// Connects all that stores something, and gives the remarks on how the clocks were read.
    pub(super) fn tick(&mut self) -> Result<Vec<String>, Diagnostic> {
        let Clocking { stores, memories } = std::mem::take(&mut self.clocking);
        let writes = memories.iter().flat_map(|memory| &memory.writes).map(|(cell, clock, _)| (*clock, *cell));
        let clocks = stores.iter().filter_map(|store| Some((store.clock?, store.cell))).chain(writes);
        let clocks: indexmap::IndexMap<Literal, &Cell> = clocks.collect();
        let inputs = self.clock_inputs(clocks.keys().copied()).map_err(|found| self.loop_error(found))?;
        let (ticks, remarks) = self.ticks(&clocks, &inputs, &stores)?;

        for Store { stored, next, first, forced, clock, .. } in &stores {
            let next = self.wiring.choose(clock.map_or(Literal::TRUE, |clock| ticks[&clock]), next, stored);
            for (((leaf, next), first), (when, to)) in stored.iter().zip(next).zip(first).zip(forced) {
                define_latch(&self.wiring, *leaf, self.wiring.select(when, to, &next), *first);
            }
        }
        for Memory { stored, first, writes } in &memories {
            let mut next = stored.clone();
            for (cell, clock, [address, word, enabled]) in writes {
                let enabled: Vec<Literal> = enabled.iter().map(|bit| self.wiring.and(bit, &ticks[clock])).collect();
                memory::write(&self.wiring, &mut next, address, word, &enabled);
                self.require_room(0, cell)?;
            }
            stored
                .iter()
                .zip(next)
                .zip(first)
                .for_each(|((leaf, next), first)| define_latch(&self.wiring, *leaf, next, *first));
        }
        let is_clock = |nodes: &[usize]| nodes.iter().all(|node| inputs.contains(node));
        self.design.sources.iter_mut().filter(|it| is_clock(&it.nodes)).for_each(|it| it.kind = SourceKind::Clock);
        Ok(remarks)
    }

    /// The inputs that are the clock of a register. A gated clock that has none of those has one that is named so.
    fn clock_inputs(&self, clocks: impl Iterator<Item = Literal>) -> Result<FxHashSet<usize>, Loop> {
        let ports = self.design.sources.iter().filter(|source| source.kind == SourceKind::Input);
        let names: FxHashMap<usize, &str> =
            ports.flat_map(|it| it.nodes.iter().map(|node| (*node, &*it.name))).collect();
        let mut plain = Phases::new(&self.wiring, []);
        let clocks = clocks.map(|clock| plain.of(clock)).collect::<Result<Vec<_>, _>>()?;
        let mut inputs: FxHashSet<usize> =
            clocks.iter().map(|it| it.node()).filter(|it| names.contains_key(it)).collect();
        for clock in clocks {
            let cone = self.wiring.aig().cone([clock]);
            let is_named_so = |node: &&usize| {
                let name = names.get(node).map(|name| name.to_lowercase()).unwrap_or_default();
                name.ends_with("clk") || name.ends_with("clock") || ["clk_i", "clk_in"].contains(&&*name)
            };
            if let (false, [only]) =
                (cone.iter().any(|it| inputs.contains(it)), &Vec::from_iter(cone.iter().filter(is_named_so))[..])
            {
                inputs.insert(**only);
            }
        }
        Ok(inputs)
    }

    /// When each clock ticks.
    fn ticks(
        &self,
        clocks: &indexmap::IndexMap<Literal, &Cell>,
        inputs: &FxHashSet<usize>,
        stores: &[Store],
    ) -> Result<(FxHashMap<Literal, Literal>, Vec<String>), Diagnostic> {
        let (wiring, looping) = (&self.wiring, |found| self.loop_error(found));
        let level = |level: Literal| inputs.iter().map(move |node| (*node, level));
        let mut low = Phases::new(wiring, level(Literal::FALSE));
        // A latch that is open while the clock is low then holds its value, as in the usual clock gate.
        let mut held = Vec::new();
        for store in stores.iter().filter(|store| store.opens.is_some()) {
            for (leaf, next) in store.stored.iter().zip(&store.next) {
                held.push((leaf.node(), low.of(*next).map_err(looping)?));
            }
        }
        let mut high = Phases::new(wiring, level(Literal::TRUE).chain(held));
        let mut both = |literal| Ok::<_, Loop>([low.of(literal)?, high.of(literal)?]);

        for (store, opens) in stores.iter().filter_map(|store| Some((store, store.opens?))) {
            let [at_low, at_high] = both(opens).map_err(looping)?;
            if at_low == Literal::FALSE && at_high != Literal::FALSE {
                let error = self.error(store.cell, "this latch is open while the clock of the flip-flops is high");
                return Err(error.note("a cycle is one step here, so values cannot pass in its halves"));
            }
        }
        let (mut ticks, mut edges) = (FxHashMap::default(), [false; 2]);
        for (clock, cell) in clocks {
            let [at_low, at_high] = both(*clock).map_err(looping)?;
            let is_tied_off = at_low.is_constant() && at_low == at_high;
            if at_low == at_high && !is_tied_off {
                let error = self.error(cell, "the clock of this register comes from no clock input");
                let error =
                    error.note("a clock is an input, or gates on one that is named like `clk` or is a clock itself");
                return Err(error.help("clock it with the main clock, and make the derived one an enable"));
            }
            edges[0] |= wiring.and(&!at_low, &at_high) != Literal::FALSE;
            edges[1] |= wiring.and(&at_low, &!at_high) != Literal::FALSE
                && (at_low == Literal::TRUE || at_high == Literal::FALSE);
            ticks.insert(*clock, wiring.xor(&at_low, &at_high));
        }
        let ports = self.design.sources.iter().filter(|it| it.nodes.iter().any(|node| inputs.contains(node)));
        let names = a_few(ports.map(|source| format!("`{}`", source.name)).collect());
        let several = format!(
            "The design has several clocks ({names}). They tick together here, so other ratios are not covered."
        );
        let falling =
            "Some registers tick on the rising edge of a clock, and some on the falling one. They tick together here.";
        let remarks = [(inputs.len() > 1).then_some(several), (edges == [true; 2]).then(|| falling.into())];
        Ok((ticks, remarks.into_iter().flatten().collect()))
    }
}
