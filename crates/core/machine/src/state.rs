//! The plain interpreter, which defines what a run is. Attacks are replayed on it, so it is trusted.

use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;

use crate::{Block, Code, Exit, Image, LeakKind, Memory, Obstacle, Op, Reg, Request, Wide};

/// Watches a run, and may halt it. `()` leaves all bytes as they are.
pub trait Hook {
    /// May change the bytes, unless they are declassified. There is at least one.
    fn request(&mut self, _request: Request, _instruction: u64, _address: u64, _bytes: &mut [u8]) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// `calls` has the addresses of the calls under way, the innermost last. A division leaks its high word, its low
    /// word and its divisor, and a [`Wide`] its addresses and then its length.
    fn leak(&mut self, _kind: LeakKind, _instruction: u64, _value: u64, _calls: &[u64]) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl Hook for () {}

/// How a run without an obstacle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// At [`Exit::End`].
    End,
    /// At an [`Op::Assume`].
    Dropped,
    /// By the hook.
    Halted,
}

/// An error is the end of the run.
type Step<T = ()> = Result<T, Result<Ending, Obstacle>>;

#[derive(Clone)]
pub struct State {
    code: Arc<dyn Code>,
    registers: Vec<u64>,
    pub memory: Memory,
    /// The address of the instruction that ran last.
    pub instruction: u64,
    /// The addresses of the calls under way, the innermost last.
    pub calls: Vec<u64>,
    /// The number of instructions so far.
    pub steps: u64,
}

impl State {
    pub fn new(image: &Image) -> Self {
        let (code, memory) = (image.code.clone(), Memory::new(&image.segments));
        let registers = vec![0; Reg::FIRST_TEMPORARY.into()];
        let mut state = Self { code, registers, memory, instruction: 0, calls: Vec::new(), steps: 0 };
        image.registers.iter().for_each(|&(register, value)| state.set(register, value));
        state
    }

    #[inline]
    pub fn get(&self, register: Reg) -> u64 {
        self.registers[usize::from(register.0)]
    }

    #[inline]
    pub fn set(&mut self, register: Reg, value: u64) {
        self.registers[usize::from(register.0)] = value;
    }

    pub fn run(&mut self, entry: u64, budget: &Budget, hook: &mut impl Hook) -> Result<Ending, Obstacle> {
        let mut blocks = FxHashMap::default();
        let mut address = entry;
        loop {
            budget.check().map_err(Obstacle::Stopped)?;
            let block = blocks.entry(address).or_insert_with(|| self.code.block(address));
            match self.block(block, hook) {
                Ok(next) => address = next,
                Err(end) => return end,
            }
        }
    }

    /// Gives the address of the next block.
    fn block(&mut self, block: &Block, hook: &mut impl Hook) -> Step<u64> {
        self.registers.resize(self.registers.len().max(block.registers.into()), 0);
        block.ops.iter().try_for_each(|&op| self.op(op, hook))?;
        Ok(match block.exit {
            Exit::Jump(target) => target,
            Exit::Branch { test, then, otherwise } => {
                let taken = self.leak(LeakKind::Branch, (self.get(test) != 0).into(), hook)?;
                if taken != 0 { then } else { otherwise }
            }
            Exit::Indirect(target) => self.leak(LeakKind::Target, self.get(target), hook)?,
            Exit::Call { target, .. } => {
                let target = self.leak(LeakKind::Target, self.get(target), hook)?;
                self.calls.push(self.instruction);
                target
            }
            Exit::Return(target) => {
                let target = self.leak(LeakKind::Target, self.get(target), hook)?;
                self.calls.pop();
                target
            }
            Exit::End => return Err(Ok(Ending::End)),
            Exit::Fault(ref text) => return Err(self.fault(text.clone())),
            Exit::Unsupported(ref text) => return Err(Err(Obstacle::Unsupported(self.instruction, text.clone()))),
        })
    }

    #[inline(always)]
    fn op(&mut self, op: Op, hook: &mut impl Hook) -> Step {
        match op {
            Op::Mark(address) => (self.instruction, self.steps) = (address, self.steps + 1),
            Op::Constant { to, value } => self.set(to, value),
            Op::Unary { op, bits, to, a } => self.set(to, op.apply(bits, self.get(a))),
            Op::Binary { op, bits, to, a, b } => self.set(to, op.apply(bits, self.get(a), self.get(b))),
            Op::Lanes { op, bits, to, a, b } => self.set(to, op.apply_lanes(bits, self.get(a), self.get(b))),
            Op::Select { to, test, then, otherwise } => {
                self.set(to, self.get(if self.get(test) != 0 { then } else { otherwise }));
            }
            Op::Load { bytes, to, base, offset } => {
                let address = self.address(base, offset, hook)?;
                let mut word = [0; 8];
                match self.memory.written_word(address) {
                    Some(written) => word = *written,
                    None => self.read(address, &mut word[..bytes.into()])?,
                }
                self.set(to, u64::from_le_bytes(word) & crate::mask(8 * bytes));
            }
            Op::Store { bytes, from, base, offset } => {
                let address = self.address(base, offset, hook)?;
                let (value, stored) = (self.get(from), crate::mask(8 * bytes));
                match self.memory.written_word(address) {
                    Some(word) => *word = (u64::from_le_bytes(*word) & !stored | value & stored).to_le_bytes(),
                    None => self.write(address, &value.to_le_bytes()[..bytes.into()])?,
                }
            }
            Op::Divide(divide) => {
                let mut operand = |a| self.leak(LeakKind::Division, self.get(a) & crate::mask(divide.bits), hook);
                let results = divide.apply(operand(divide.high)?, operand(divide.low)?, operand(divide.divisor)?);
                let (quotient, remainder) =
                    results.ok_or_else(|| self.fault("divides by zero, or its quotient does not fit".into()))?;
                self.set(divide.quotient, quotient);
                self.set(divide.remainder, remainder);
            }
            Op::Wide { op, length } => self.wide(op, length, hook)?,
            Op::Assume(test) => {
                if self.leak(LeakKind::Assumption, self.get(test), hook)? == 0 {
                    return Err(Ok(Ending::Dropped));
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn wide(&mut self, op: Wide, length: Reg, hook: &mut impl Hook) -> Step {
        let (Wide::Copy { to, .. } | Wide::Fill { to, .. } | Wide::Request(_, to)) = op;
        let to = self.address(to, 0, hook)?;
        let from = if let Wide::Copy { from, .. } = op { self.address(from, 0, hook)? } else { to };
        let length = self.address(length, 0, hook)?;
        if length == 0 {
            return Ok(());
        }
        if !self.memory.contains(to, length) {
            return Err(self.fault(format!("accesses {length} bytes at {to:#x}, outside its memory")));
        }
        let mut bytes = vec![0; length as usize];
        self.read(from, &mut bytes)?;
        match op {
            Wide::Copy { .. } => {}
            Wide::Fill { byte, .. } => bytes.fill(self.get(byte) as u8),
            Wide::Request(request, _) => {
                heed(hook.request(request, self.instruction, to, &mut bytes))?;
                if request == Request::Declassify {
                    return Ok(());
                }
            }
        }
        self.write(to, &bytes)
    }

    #[inline(always)]
    fn address(&self, base: Reg, offset: i32, hook: &mut impl Hook) -> Step<u64> {
        self.leak(LeakKind::Address, self.get(base).wrapping_add_signed(offset.into()), hook)
    }

    #[inline(always)]
    fn leak(&self, kind: LeakKind, value: u64, hook: &mut impl Hook) -> Step<u64> {
        heed(hook.leak(kind, self.instruction, value, &self.calls)).map(|()| value)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Step {
        self.memory.read(address, bytes).ok_or_else(|| self.fault(format!("reads at {address:#x}, outside its memory")))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Step {
        let done = self.memory.write(address, bytes);
        done.ok_or_else(|| self.fault(format!("writes at {address:#x}, outside its writable memory")))
    }

    #[cold]
    fn fault(&self, text: String) -> Result<Ending, Obstacle> {
        Err(Obstacle::Fault(self.instruction, text))
    }
}

fn heed(answer: ControlFlow<()>) -> Step {
    if answer.is_break() { Err(Ok(Ending::Halted)) } else { Ok(()) }
}
