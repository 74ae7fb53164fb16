//! The flip-flops and latches that `proc` of Yosys makes. What is asynchronous acts in the cycle in which it is raised.

use twinproof_bits::Gates;
use twinproof_model::circuit::{Literal, SourceKind};
use twinproof_source::Diagnostic;

use super::Reader;
use super::clocks::Store;
use super::json::{Bit, Cell};

impl<'a> Reader<'a> {
    /// A port that acts when its bits have the cell's polarity for it.
    pub(super) fn control(&mut self, cell: &Cell, port: &str) -> Vec<Literal> {
        let is_low = !cell.is_set(&format!("{port}_POLARITY"));
        self.port(cell, port).into_iter().map(|bit| bit ^ is_low).collect()
    }

    pub(super) fn register(&mut self, cell_name: &str, cell: &'a Cell<'a>) -> Result<(), Diagnostic> {
        let (outputs, data) = (cell.port("Q"), self.port(cell, "D"));
        let [clock, enable, reset, load] =
            ["CLK", "EN", "ARST", "ALOAD"].map(|it| self.control(cell, it).first().copied());
        // For each bit, when it is forced and to what.
        let forced: Vec<(Literal, Literal)> = match (&*cell.kind, enable, reset, load) {
            ("$dff" | "$ff", ..) => vec![(Literal::FALSE, Literal::FALSE); outputs.len()],
            ("$dlatch", Some(enable), ..) => data.iter().map(|bit| (enable, *bit)).collect(),
            ("$adff", _, Some(reset), _) => {
                let digits: Vec<Bit> = cell.parameter("ARST_VALUE").chars().rev().map(Bit::Constant).collect();
                self.bits(&digits, Some(cell)).into_iter().map(|bit| (reset, bit)).collect()
            }
            ("$aldff", .., Some(load)) => self.port(cell, "AD").into_iter().map(|bit| (load, bit)).collect(),
            ("$dffsr", ..) => {
                let each = self.control(cell, "SET").into_iter().zip(self.control(cell, "CLR"));
                each.map(|(set, clear)| (self.wiring.aig().or(set, clear), !clear)).collect()
            }
            _ => Vec::new(),
        };
        if [forced.len(), data.len()] != [outputs.len(); 2] {
            return Err(
                self.error(cell, format!("this becomes a cell `{}` of Yosys, which is not supported", cell.kind))
            );
        }
        let stored = self.wiring.leaves(outputs.len());
        let shown = forced.iter().zip(&stored).map(|((when, to), stored)| self.wiring.select(when, to, stored));
        let shown: Vec<Literal> = shown.collect();
        self.drive(outputs, &shown)?;

        // `rename` has made `name$dff` or `name[3:1]$dff` of the cell.
        let name =
            cell_name.rsplit_once('$').map(|(name, _)| name).filter(|name| !name.is_empty() && !name.contains('$'));
        let is_net = |name: &&str| self.module.netnames.contains_key(*name);
        let name =
            name.and_then(|name| Some(name).filter(is_net).or_else(|| Some(name.rsplit_once('[')?.0).filter(is_net)));
        let span = name.and_then(|name| self.places.of(&self.module.netnames[name].attributes.src, name));
        self.design.add_source(name, SourceKind::Register, &stored, span);

        let first = outputs.iter().map(|bit| self.first_values.get(bit).copied()).collect();
        let is_latch = cell.kind == "$dlatch";
        let next = if is_latch { shown } else { data };
        self.clocking.stores.push(Store {
            cell,
            stored,
            next,
            first,
            forced,
            clock,
            opens: enable.filter(|_| is_latch),
        });
        Ok(())
    }
}
