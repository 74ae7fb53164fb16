//! What all readers share: from a draft and its names to a circuit.

use rustc_hash::FxHashSet;
use twinproof_bits::Wiring;
use twinproof_budget::Stop;
use twinproof_model::circuit::{Circuit, Literal, Loop, MAX_NODES, Role, Signal, Source, SourceKind};
use twinproof_source::Span;

/// The sources and the signals are over the nodes of the draft.
pub struct Design {
    pub sources: Vec<Source>,
    pub signals: Vec<Signal>,
    pub constraint: Literal,
}

impl Default for Design {
    fn default() -> Self {
        Self { sources: Vec::new(), signals: Vec::new(), constraint: Literal::TRUE }
    }
}

impl Design {
    /// A source without a name gets one from its number.
    pub fn add_source(&mut self, name: Option<&str>, kind: SourceKind, leaves: &[Literal], span: Option<Span>) {
        let name = name.map_or_else(|| format!("${}", self.sources.len()), str::to_owned);
        self.sources.push(Source { name, kind, nodes: leaves.iter().map(|leaf| leaf.node()).collect(), span });
    }

    /// Of signals with one name the first counts, and sources with one name become one.
    pub fn finish(self, wiring: &Wiring) -> Result<Circuit, Loop> {
        let Self { sources: written, mut signals, constraint } = self;
        let mut names = FxHashSet::default();
        signals.retain(|signal| names.insert(signal.name.clone()));
        let leaves = written.iter().flat_map(|source| source.nodes.iter().map(|node| Literal::of(*node)));
        let roots = signals.iter().flat_map(|signal| signal.bits.iter().copied()).chain(leaves);
        let finished = wiring.draft().finish(constraint, roots)?;
        signals.iter_mut().flat_map(|signal| &mut signal.bits).for_each(|bit| *bit = finished.image(*bit));
        let mut sources = indexmap::IndexMap::<String, Source, rustc_hash::FxBuildHasher>::default();
        for mut source in written {
            source.nodes.iter_mut().for_each(|node| *node = finished.image(Literal::of(*node)).node());
            match sources.get_mut(&source.name) {
                Some(earlier) => earlier.nodes.append(&mut source.nodes),
                None => _ = sources.insert(source.name.clone(), source),
            }
        }
        let sources = sources.into_values().collect();
        Ok(Circuit { netlist: finished.netlist, sources, signals, module: None, remarks: Vec::new() })
    }
}

/// Makes a leaf a latch, which starts with this constant or with any value.
pub fn define_latch(wiring: &Wiring, leaf: Literal, next: Literal, first: Option<bool>) {
    let latch = twinproof_model::circuit::Latch { next, first: first.map_or(leaf, Literal::constant) };
    wiring.draft().define(leaf, Role::Latch(latch));
}

/// Why reading cannot go on, or could not with so many more nodes.
pub fn require_room(wiring: &Wiring, more: usize) -> Result<(), String> {
    let size = wiring.aig().node_count().saturating_add(more);
    match wiring.check().and(if size > MAX_NODES { Err(Stop::Capacity) } else { Ok(()) }) {
        Ok(()) => Ok(()),
        Err(Stop::Capacity) => Err(format!("as single bits, the circuit has more than {MAX_NODES} gates and latches")),
        Err(stop) => Err(stop.to_string()),
    }
}
