//! Verilog by way of Yosys: the script that makes it elaborate a design, and the reader of the flat netlist that it writes.
//!
//! Each bit of a net is a wire of the draft, so cells come in any order, and only a loop through single bits is one.

mod cells;
mod clocks;
mod json;
mod memories;
mod places;
mod registers;
pub mod script;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_bits::Wiring;
use twinproof_budget::Budget;
use twinproof_model::circuit::{Circuit, Draft, Literal, Loop, MAX_WIDTH, Role, Signal, SourceKind};
use twinproof_source::Diagnostic;

use self::json::{Bit, Cell, Direction, Module, Net};
pub use self::places::Places;
use crate::design::{Design, require_room};

struct Reader<'a> {
    module: &'a Module<'a>,
    places: &'a Places<'a>,
    wiring: Wiring,
    design: Design,
    /// The leaf of each net, and whether something drives it.
    nets: indexmap::IndexMap<u32, (Literal, bool), rustc_hash::FxBuildHasher>,
    /// The nets that have an initial value.
    first_values: FxHashMap<Bit, bool>,
    clocking: clocks::Clocking<'a>,
}

pub fn read(netlist: &str, top: &str, places: &Places, budget: &Budget) -> Result<Circuit, Diagnostic> {
    let unreadable = |why: String| Diagnostic::unplaced(format!("cannot read the netlist that Yosys wrote: {why}"));
    let file: json::File = serde_json::from_str(netlist).map_err(|error| unreadable(error.to_string()))?;
    let module = file.modules.values().find(|module| module.attributes.top.is_some());
    let module = module.ok_or_else(|| unreadable("it has no top module".into()))?;
    let first_values = module.netnames.values().flat_map(|net| {
        let digits = net.bits.iter().zip(net.attributes.init.chars().rev());
        digits.filter_map(|(bit, digit)| Some((*bit, digit.to_digit(2)? == 1)))
    });
    let (design, nets, clocking) = Default::default();
    let wiring = Wiring::new(Draft::default(), budget);
    let mut reader = Reader { module, places, wiring, design, nets, first_values: first_values.collect(), clocking };

    reader.inputs()?;
    for (name, cell) in &module.cells {
        match &*cell.kind {
            // A design's own assumptions would hide runs without a word in the property.
            "$assert" | "$assume" | "$cover" | "$live" | "$fair" | "$check" | "$print" | "$scopeinfo" => {}
            "$specify2" | "$specify3" | "$specrule" => {}
            _ if cell.parameters.contains_key("MEMID") => {}
            _ if cell.connections.contains_key("Q") && cell.kind.starts_with('$') => reader.register(name, cell)?,
            _ => {
                let value = reader.combinational(cell)?;
                reader.drive(cell.port("Y"), &value)?;
            }
        }
        reader.require_room(0, cell)?;
    }
    reader.memories()?;
    reader.signals();
    let remarks = reader.tick()?;
    let design = std::mem::take(&mut reader.design);
    let circuit = design.finish(&reader.wiring).map_err(|found| reader.loop_error(found))?;
    Ok(Circuit { module: Some(top.into()), remarks, ..circuit })
}

impl<'a> Reader<'a> {
    fn error(&self, cell: &Cell, message: impl Into<String>) -> Diagnostic {
        let place = self.places.of(&cell.attributes.src, "");
        place.into_iter().fold(Diagnostic::unplaced(message), |error, span| error.label(span, ""))
    }

    fn require_room(&self, more: usize, cell: &Cell) -> Result<(), Diagnostic> {
        require_room(&self.wiring, more).map_err(|why| self.error(cell, why))
    }

    /// The nets that the user has named, the outermost first.
    fn named_nets(&self) -> Vec<(&'a str, &'a Net<'a>)> {
        let named = self.module.netnames.iter().filter(|(name, net)| net.hide_name == 0 && !name.contains("$func$"));
        let mut named: Vec<_> = named.map(|(name, net)| (&**name, net)).collect();
        named.sort_by_key(|(name, _)| (!self.module.ports.contains_key(*name), name.matches('.').count()));
        named
    }

    /// An error about the first named net that has one of these bits.
    fn net_error(&self, has: impl Fn(&Bit) -> bool, what: &str) -> Diagnostic {
        match self.named_nets().into_iter().find(|(_, net)| net.bits.iter().any(&has)) {
            Some((name, net)) => {
                let (error, place) =
                    (Diagnostic::unplaced(format!("`{name}` {what}")), self.places.of(&net.attributes.src, name));
                place.into_iter().fold(error, |error, span| error.label(span, ""))
            }
            None => Diagnostic::unplaced(format!("a wire {what}")),
        }
    }

    fn loop_error(&self, Loop(wires): Loop) -> Diagnostic {
        let is_on_loop = |bit: &Bit| matches!(bit, Bit::Net(net) if self.nets.get(net).is_some_and(|(leaf, _)| wires.contains(&leaf.node())));
        self.net_error(is_on_loop, "depends on itself within one cycle").help("put a register into the loop")
    }

    /// So many bits that have any value in each cycle.
    fn unknown(&mut self, count: usize, cell: Option<&Cell>) -> Vec<Literal> {
        let leaves = self.wiring.leaves(count);
        if count > 0 {
            let span = cell.and_then(|cell| self.places.of(&cell.attributes.src, ""));
            self.design.add_source(None, SourceKind::Unknown, &leaves, span);
        }
        leaves
    }

    fn bits(&mut self, bits: &[Bit], cell: Option<&Cell>) -> Vec<Literal> {
        let mut unknown = self.unknown(bits.iter().filter(|bit| matches!(bit, Bit::Constant('x' | 'z'))).count(), cell);
        let literal = |bit: &Bit| match bit {
            Bit::Net(net) => self.nets.entry(*net).or_insert_with(|| (self.wiring.aig().leaf(), false)).0,
            Bit::Constant('x' | 'z') => unknown.pop().expect("they were counted"),
            Bit::Constant(digit) => Literal::constant(*digit == '1'),
        };
        bits.iter().map(literal).collect()
    }

    fn port(&mut self, cell: &Cell, name: &str) -> Vec<Literal> {
        self.bits(cell.port(name), Some(cell))
    }

    /// The leaves of nets that get their one driver now.
    fn driven(&mut self, bits: &[Bit]) -> Result<Vec<Literal>, Diagnostic> {
        let leaves = self.bits(bits, None);
        for bit in bits {
            if !matches!(bit, Bit::Net(net) if !std::mem::replace(&mut self.nets[net].1, true)) {
                let is_meant = |other: &Bit| matches!(other, Bit::Net(_)) && bits.contains(other);
                return Err(self.net_error(is_meant, "has more than one driver"));
            }
        }
        Ok(leaves)
    }

    fn drive(&mut self, bits: &[Bit], value: &[Literal]) -> Result<(), Diagnostic> {
        let leaves = self.driven(bits)?;
        let value = self.wiring.number(value, false).low_bits(bits.len());
        leaves.into_iter().zip(value).for_each(|(leaf, to)| self.wiring.draft().define(leaf, Role::Wire(to)));
        Ok(())
    }

    /// The input ports, and those `inout` ports that the design only reads.
    fn inputs(&mut self) -> Result<(), Diagnostic> {
        let outputs = self.module.cells.values().flat_map(|cell| ["Y", "Q", "DATA"].map(|port| cell.port(port)));
        let has_inout = self.module.ports.values().any(|port| port.direction == Direction::Inout);
        let written: FxHashSet<&Bit> = outputs.filter(|_| has_inout).flatten().collect();
        for (name, port) in self.module.ports.iter().filter(|(_, port)| port.direction != Direction::Output) {
            let is_written = |bit: &Bit| matches!(bit, Bit::Constant(_)) || written.contains(bit);
            if port.direction == Direction::Input || !port.bits.iter().any(is_written) {
                let leaves = self.driven(&port.bits)?;
                let span = self.module.netnames.get(name).and_then(|net| self.places.of(&net.attributes.src, name));
                self.design.add_source(Some(name), SourceKind::Input, &leaves, span);
            }
        }
        Ok(())
    }

    /// Also makes sources of the nets that nothing drives.
    fn signals(&mut self) {
        for (name, net) in self.named_nets() {
            let bits = self.bits(&net.bits, None);
            let mut claim = |bit: &Bit| matches!(bit, Bit::Net(net) if !std::mem::replace(&mut self.nets[net].1, true));
            let open: Vec<Literal> = net.bits.iter().zip(&bits).filter(|(bit, _)| claim(bit)).map(|it| *it.1).collect();
            if !open.is_empty() {
                // A register may have the same name, and other bits of the net.
                let source = if open.len() == bits.len() { name.to_owned() } else { format!("{name}[..]") };
                self.design.add_source(
                    Some(&source),
                    SourceKind::Undriven,
                    &open,
                    self.places.of(&net.attributes.src, name),
                );
            }
            if (1..=MAX_WIDTH).contains(&bits.len()) {
                let word = Signal::word(name.into(), bits, net.signed != 0);
                self.design.signals.push(Signal { offset: net.offset, is_ascending: net.upto != 0, ..word });
            }
        }
        let open: Vec<Literal> = self.nets.values().filter(|(_, is_driven)| !is_driven).map(|it| it.0).collect();
        if !open.is_empty() {
            self.design.add_source(None, SourceKind::Unknown, &open, None);
        }
    }
}
