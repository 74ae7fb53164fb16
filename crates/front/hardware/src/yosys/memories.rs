//! The memories of a netlist, with the ports that `proc` of Yosys leaves: reads without a clock, and writes with one.

use rustc_hash::FxHashMap;
use twinproof_model::circuit::{Literal, Signal, SourceKind, number};
use twinproof_source::Diagnostic;

use super::Reader;
use super::clocks::Memory;
use super::json::{self, Bit, Cell};
use crate::memory::{self, MAX_BITS};

/// The constants among these bits.
fn constants(bits: &[Bit]) -> Option<Vec<Option<bool>>> {
    bits.iter()
        .map(|bit| if let Bit::Constant(it) = bit { Some(it.to_digit(2).map(|it| it == 1)) } else { None })
        .collect()
}

impl<'a> Reader<'a> {
    pub(super) fn memories(&mut self) -> Result<(), Diagnostic> {
        let mut ports = FxHashMap::<&str, Vec<&Cell>>::default();
        for cell in self.module.cells.values().filter(|cell| cell.parameters.contains_key("MEMID")) {
            let id = cell.parameter("MEMID");
            ports.entry(id.strip_prefix('\\').unwrap_or(id)).or_default().push(cell);
        }
        for (name, declared) in &self.module.memories {
            let Some(mut cells) = ports.remove(&**name) else { continue };
            // A later write, and a later initial value, wins.
            cells.sort_by_cached_key(|cell| (cell.number("PORTID"), cell.number("PRIORITY")));
            self.memory(name, declared, &cells)?;
        }
        ports.into_values().flatten().next().map_or(Ok(()), |cell| Err(self.error(cell, "this memory is not declared")))
    }

    fn memory(&mut self, name: &str, declared: &json::Memory, cells: &[&'a Cell<'a>]) -> Result<(), Diagnostic> {
        let (width, count) = (declared.width, declared.width.saturating_mul(declared.size));
        if !(1..=MAX_BITS).contains(&count) {
            let error = self.error(cells[0], format!("`{name}` has {count} bits, and a memory may have {MAX_BITS}"));
            return Err(error.help("make it smaller, with `--parameter` if one sets its size"));
        }
        let stored = self.wiring.leaves(count);
        let mut memory = Memory { first: vec![None; count], stored: stored.clone(), writes: Vec::new() };
        for cell in cells {
            self.require_room(3 * count, cell)?;
            let is_clocked = cell.is_set("CLK_ENABLE");
            match &*cell.kind {
                "$meminit" | "$meminit_v2" => self.initialize(declared, cell, &mut memory.first)?,
                "$memrd" | "$memrd_v2" if !is_clocked && cell.port("DATA").len() == width => {
                    let (address, outside) = (self.address(declared, cell), self.unknown(width, Some(cell)));
                    self.drive(cell.port("DATA"), &memory::read(&self.wiring, &stored, &address, &outside))?;
                }
                "$memwr_v2" if is_clocked && [cell.port("DATA").len(), cell.port("EN").len()] == [width; 2] => {
                    let clock = self.control(cell, "CLK").first().copied().unwrap_or(Literal::FALSE);
                    let operands = [self.address(declared, cell), self.port(cell, "DATA"), self.port(cell, "EN")];
                    memory.writes.push((cell, clock, operands));
                }
                _ => return Err(self.error(cell, format!("this access to `{name}` is not supported"))),
            }
        }
        let is_named = !name.starts_with('$');
        let span = self.places.of(&declared.attributes.src, name);
        self.design.add_source(is_named.then_some(name), SourceKind::Register, &stored, span);
        // The words before the first are 0, so that an index means what it does in the design.
        let before = usize::try_from(declared.start_offset).ok().and_then(|words| words.checked_mul(width));
        if let Some(before) = before.filter(|before| is_named && *before <= MAX_BITS) {
            self.design.signals.push(Signal::memory(
                name.into(),
                [vec![Literal::FALSE; before], stored].concat(),
                width,
            ));
        }
        self.clocking.memories.push(memory);
        Ok(())
    }

    /// Counted from the first word.
    fn address(&mut self, declared: &json::Memory, cell: &Cell) -> Vec<Literal> {
        let bits = self.port(cell, "ADDR");
        if declared.start_offset == 0 {
            return bits;
        }
        // An address below the first word stays outside the memory, with room for its sign.
        let address = self.wiring.number(&bits, declared.start_offset < 0);
        address.minus(&address.like(declared.start_offset)).low_bits(bits.len().max(i64::BITS as usize) + 2)
    }

    fn initialize(&self, declared: &json::Memory, cell: &Cell, first: &mut [Option<bool>]) -> Result<(), Diagnostic> {
        let [Some(address), Some(data), Some(enabled)] = ["ADDR", "DATA", "EN"].map(|port| constants(cell.port(port)))
        else {
            return Err(self.error(cell, "the initial contents of a memory must be constants"));
        };
        let address = u64::try_from(number(address.iter().map(|bit| *bit == Some(true)))).unwrap_or(u64::MAX);
        // Yosys writes a negative address in 32 bits.
        let start = (i128::from(address as i32) - i128::from(declared.start_offset)) * declared.width as i128;
        for (at, bit) in
            data.into_iter().enumerate().filter(|(at, _)| enabled.get(at % declared.width) != Some(&Some(false)))
        {
            if let Some(slot) = usize::try_from(start + at as i128).ok().and_then(|at| first.get_mut(at)) {
                *slot = bit;
            }
        }
        Ok(())
    }
}
