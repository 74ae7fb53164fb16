//! The statements of a flat network as straight code over a frame, and how it runs.

use twinproof_budget::{Budget, Stop};
use twinproof_model::network::{Network, Statement, indexed};
use twinproof_model::program::Target;
use twinproof_model::{Halt, Type};

use super::ground::Grounder;
use super::layout::{Cell, limits};
use super::term::Term;

/// Why the successors of a state were not all found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// Or a number past 64 bits.
    Fault,
    Stopped(Stop),
}

impl From<Stop> for Abort {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// A `usize` is the place to go on at. Every jump leads forwards.
enum Op {
    /// Constants for any number of cells of one word.
    Set {
        word: u32,
        kept: u64,
        bits: u64,
    },
    Store(Cell, Term),
    /// To the cells from a position on, once all values are known.
    StoreAt(Term, Vec<Term>),
    /// Each row of so many values between these limits, in turn, to the cells from a position on.
    Havoc(Term, usize, (i64, i64)),
    Assume(Term),
    Require(Term),
    JumpUnless(Term, usize),
    Jump(usize),
    /// Both jumps and goes on.
    Fork(usize),
}

#[derive(Default)]
pub struct Code {
    ops: Vec<Op>,
    /// The last place that a jump leads to. What comes from there on cannot be merged into what is before.
    landing: usize,
}

/// What running code needs besides a frame.
pub struct Runtime<'a> {
    pub cells: &'a [Cell],
    pub budget: &'a Budget,
    /// The frames at the open choices, and values on their way to cells.
    pub stack: &'a mut Vec<u64>,
}

impl Code {
    pub fn append(&mut self, statements: &[Statement], network: &Network, grounder: &mut Grounder) -> Result<(), Halt> {
        statements.iter().try_for_each(|statement| self.statement(statement, network, grounder))
    }

    fn statement(&mut self, statement: &Statement, network: &Network, grounder: &mut Grounder) -> Result<(), Halt> {
        let position = |target: &Target, grounder: &mut Grounder| {
            let place = indexed(network.read(target.variable, &[], network.span), &target.indices, network.span);
            grounder.position(&place).map(|position| position.expect("a target is part of a variable"))
        };
        match statement {
            Statement::Assign(target, value) => {
                let (position, values) = (position(target, grounder)?, grounder.terms(value)?);
                match position.as_constant().map(|first| &grounder.layout.cells[first as usize..]) {
                    Some(cells) if values.len() == 1 || value.is_closed() => {
                        cells.iter().zip(values).for_each(|(cell, value)| self.store(*cell, value));
                    }
                    _ => self.ops.push(Op::StoreAt(position, values)),
                }
            }
            Statement::Havoc(target) => {
                let limits = choices(&target.ty, network, target.variable)?;
                self.ops.push(Op::Havoc(position(target, grounder)?, target.ty.scalar_count(), limits));
            }
            Statement::Assume(condition) => self.ops.push(Op::Assume(grounder.term(condition)?)),
            Statement::Require(condition, _) => self.ops.push(Op::Require(grounder.term(condition)?)),
            Statement::If(condition, then, otherwise) => {
                let condition = grounder.term(condition)?;
                if let Some(truth) = condition.as_constant() {
                    return self.append(if truth == 1 { then } else { otherwise }, network, grounder);
                }
                let mut skip = self.leap(Op::JumpUnless(condition, 0));
                self.append(then, network, grounder)?;
                if !otherwise.is_empty() {
                    let test = std::mem::replace(&mut skip, self.leap(Op::Jump(0)));
                    self.land(test);
                    self.append(otherwise, network, grounder)?;
                }
                self.land(skip);
            }
            Statement::Choose(branches) => {
                let mut ends = Vec::new();
                for (number, branch) in (1..).zip(branches) {
                    let fork = (number < branches.len()).then(|| self.leap(Op::Fork(0)));
                    self.append(branch, network, grounder)?;
                    ends.push(self.leap(Op::Jump(0)));
                    fork.into_iter().for_each(|fork| self.land(fork));
                }
                ends.into_iter().for_each(|end| self.land(end));
            }
            Statement::For(counter, body) => {
                let (low, high) = limits(&network.variables[*counter].entry);
                for value in low..=high {
                    grounder.spend(1)?;
                    grounder.known.push((*counter, value));
                    self.append(body, network, grounder)?;
                    grounder.known.pop();
                }
            }
            Statement::Update(..) | Statement::New { .. } | Statement::Delete(_) | Statement::Forget(_) => {
                unreachable!("a flat network has none")
            }
        }
        Ok(())
    }

    pub fn store(&mut self, cell: Cell, value: Term) {
        let Some(value) = value.as_constant() else { return self.ops.push(Op::Store(cell, value)) };
        let (others, new) = (!(cell.mask << cell.shift), cell.bits(value));
        match self.ops[self.landing..].last_mut() {
            Some(Op::Set { word, kept, bits }) if *word == cell.word => {
                (*kept, *bits) = (*kept & others, *bits & others | new)
            }
            _ => self.ops.push(Op::Set { word: cell.word, kept: others, bits: new }),
        }
    }

    /// Adds a jump whose end is not known yet.
    fn leap(&mut self, op: Op) -> usize {
        self.ops.push(op);
        self.ops.len() - 1
    }

    /// Makes that jump lead to whatever is added next.
    fn land(&mut self, jump: usize) {
        self.landing = self.ops.len();
        if let Op::JumpUnless(_, to) | Op::Jump(to) | Op::Fork(to) = &mut self.ops[jump] {
            *to = self.landing;
        }
    }

    /// Calls `emit` with each frame in which the code can end.
    #[inline]
    pub fn run(
        &self,
        mut at: usize,
        frame: &mut [u64],
        runtime: &mut Runtime,
        emit: &mut impl FnMut(&[u64]),
    ) -> Result<(), Abort> {
        while let Some(op) = self.ops.get(at) {
            at += 1;
            let value = |term: &Term, frame: &[u64]| term.value(frame).ok_or(Abort::Fault);
            match op {
                Op::Set { word, kept, bits } => frame[*word as usize] = frame[*word as usize] & kept | bits,
                Op::Store(cell, term) => cell.set(frame, value(term, frame)?),
                Op::StoreAt(position, terms) => {
                    let (first, base) = (value(position, frame)? as usize, runtime.stack.len());
                    for term in terms {
                        runtime.stack.push(value(term, frame)? as u64);
                    }
                    let values = runtime.cells[first..].iter().zip(&runtime.stack[base..]);
                    values.for_each(|(cell, value)| cell.set(frame, *value as i64));
                    runtime.stack.truncate(base);
                }
                Op::Havoc(position, count, (low, high)) => {
                    let cells = &runtime.cells[value(position, frame)? as usize..][..*count];
                    cells.iter().for_each(|cell| cell.set(frame, *low));
                    while let Some(turning) = cells.iter().position(|cell| cell.get(frame) < *high) {
                        self.branch(at, frame, runtime, emit)?;
                        cells[..turning].iter().for_each(|cell| cell.set(frame, *low));
                        cells[turning].set(frame, cells[turning].get(frame) + 1);
                    }
                }
                Op::Assume(condition) if value(condition, frame)? == 0 => return Ok(()),
                Op::Require(condition) if value(condition, frame)? == 0 => return Err(Abort::Fault),
                Op::JumpUnless(condition, to) if value(condition, frame)? == 0 => at = *to,
                Op::Assume(_) | Op::Require(_) | Op::JumpUnless(..) => {}
                Op::Jump(to) => at = *to,
                Op::Fork(to) => self.branch(*to, frame, runtime, emit)?,
            }
        }
        emit(frame);
        Ok(())
    }

    /// Runs to the end, and leaves the frame as it was.
    #[inline(never)]
    fn branch(
        &self,
        at: usize,
        frame: &mut [u64],
        runtime: &mut Runtime,
        emit: &mut impl FnMut(&[u64]),
    ) -> Result<(), Abort> {
        runtime.budget.check()?;
        let base = runtime.stack.len();
        runtime.stack.extend_from_slice(frame);
        self.run(at, frame, runtime, emit)?;
        frame.copy_from_slice(&runtime.stack[base..]);
        runtime.stack.truncate(base);
        Ok(())
    }
}

/// The limits of the scalars of a type, if its values are few enough to list.
pub fn choices(ty: &Type, network: &Network, variable: usize) -> Result<(i64, i64), Halt> {
    ty.cardinality().map(|_| limits(ty.scalar())).ok_or_else(|| network.endless_choice(variable, ty))
}
