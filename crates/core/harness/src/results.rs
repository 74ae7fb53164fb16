//! The values of a harness's variables where a run of a leak gets to it, for a report.

use std::ops::ControlFlow::{self, Break, Continue};

use twinproof_budget::Budget;
use twinproof_machine::{Hook, Input, Leak, LeakKind, Request, State};
use twinproof_model::{Program, Value};

use crate::Harness;
use crate::layout::{Cell, size_of};

struct Replay<'a> {
    inputs: std::slice::Iter<'a, Input>,
    run: usize,
    moments_left: u64,
}

impl Hook for Replay<'_> {
    fn request(&mut self, request: Request, _: u64, _: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        if request != Request::Declassify {
            let given = self.inputs.next().into_iter().flat_map(|input| &input.bytes[self.run]);
            bytes.iter_mut().zip(given).for_each(|(byte, given)| *byte = *given);
        }
        Continue(())
    }

    fn leak(&mut self, _: LeakKind, _: u64, _: u64, _: &[u64]) -> ControlFlow<()> {
        let Some(left) = self.moments_left.checked_sub(1) else { return Break(()) };
        self.moments_left = left;
        Continue(())
    }
}

impl Harness {
    /// For one of the two runs of a leak that has been replayed.
    pub fn values_at(&self, leak: &Leak, run: usize, program: &Program) -> Vec<Value> {
        let mut state = State::new(&self.task.image);
        let mut replay = Replay { inputs: leak.inputs.iter(), run, moments_left: leak.moment };
        _ = state.run(self.task.entry, &Budget::with_threads(1), &mut replay);
        let each = program.variables.iter().zip(&self.addresses).map(|(variable, address)| {
            let (cell, mut bytes) = (Cell::of(&variable.ty), vec![0; size_of(&variable.ty) as usize]);
            state.memory.read(*address, &mut bytes);
            let mut scalars = cell.contents(&bytes);
            let is_signed = variable.ty.scalar().bounds().is_none_or(|(low, _)| low < 0);
            variable.ty.assemble(&mut || cell.number(scalars.next().unwrap_or(0), is_signed))
        });
        each.collect()
    }
}
