//! Where the bytes of memory are: known, in a variable of the harness, or in a local that stands for a store.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use twinproof_machine::{Image, Reg, Segment};
use twinproof_model::compiled::{POINTER, address_of};
use twinproof_model::network::indexed;
use twinproof_model::program::{Instruction, Location, Target};
use twinproof_model::splice::{ONWARDS, Splice};
use twinproof_model::{BinaryOp, Expr, Program, Type, Value, VarId};

use super::estimate::Estimate;
use super::words::Words;
use crate::layout::size_of;

/// What a local stands for. The same local serves all paths, so that they can meet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Register(Reg),
    /// The last store of so many bytes at an address.
    Store(u64, u8),
    /// One of several results of an operation.
    Kept(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Byte {
    Known(u8),
    /// It is part of a [`Holder::Store`].
    Stored(u64, u8, Estimate),
    /// It was never written, or the paths of the harness disagree on it.
    Lost,
}

/// The bytes that are not as the image or a variable of the harness has them. Such a variable is always up to date.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Memory(BTreeMap<u64, Byte>);

/// A word that is moved.
#[derive(Clone)]
pub enum Word {
    Known(u64),
    Unknown(Expr, Estimate),
    Lost,
}

/// The addresses and the locals of a harness.
pub struct Space<'a> {
    program: &'a Program,
    segments: &'a [Segment],
    addressed: Vec<VarId>,
    locals: FxHashMap<Holder, Expr>,
    /// It is assigned the conditions that may be faults.
    failure: Expr,
    pub splice: Splice<'a>,
    pub words: Words,
}

/// The scalar of a variable that has a byte.
struct Element {
    target: Target,
    read: Expr,
    address: u64,
    bytes: u8,
}

impl Memory {
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn set(&mut self, address: u64, byte: Byte) {
        self.0.insert(address, byte);
    }

    pub fn forget(&mut self, addresses: Range<u64>) {
        self.0.extract_if(addresses, |_, _| true).for_each(drop);
    }

    pub fn or(&self, other: &Self, space: &Space) -> Self {
        let each = self.0.keys().chain(other.0.keys()).filter_map(|&at| match (self.0.get(&at), other.0.get(&at)) {
            (Some(one), Some(other)) if one == other => Some((at, *one)),
            _ => space.element(at).is_none().then_some((at, Byte::Lost)),
        });
        Self(each.collect())
    }
}

impl<'a> Space<'a> {
    pub fn new(program: &'a Program, image: &'a Image) -> Self {
        let span = program.spans[0];
        let (addressed, mut splice) = (program.addressed(), Splice::new(program, span));
        let failure = splice.local(Type::Bool);
        Self {
            program,
            segments: &image.segments,
            addressed,
            locals: FxHashMap::default(),
            failure,
            splice,
            words: Words { span },
        }
    }

    /// The address and the type of a variable whose address is taken.
    pub fn variable(&self, variable: VarId) -> Option<(u64, &'a Type)> {
        self.addressed.contains(&variable).then(|| (address_of(variable), &self.program.variables[variable].ty))
    }

    pub fn segment(&self, address: u64) -> Option<&'a Segment> {
        self.segments.iter().find(|it| address.wrapping_sub(it.address) < it.size)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.segment(address).is_some() || self.element(address).is_some()
    }

    pub fn local(&mut self, holder: Holder) -> Expr {
        self.locals.entry(holder).or_insert_with(|| self.splice.local(POINTER)).clone()
    }

    pub fn fail(&self, reason: &str, next: Location) -> Instruction {
        let target = self.splice.target(&self.failure);
        Instruction::Assign { target, value: Expr::fail(reason, self.words.span), next }
    }

    pub fn fail_if(&self, condition: &Expr, reason: &str) -> Instruction {
        self.splice.assign(&self.failure, condition.relate(BinaryOp::And, &Expr::fail(reason, self.words.span)))
    }

    fn element(&self, address: u64) -> Option<Element> {
        let has_it = |&id: &VarId| address.wrapping_sub(address_of(id)) < size_of(&self.program.variables[id].ty);
        let (variable, span) = (self.addressed.iter().copied().find(has_it)?, self.words.span);
        let (mut ty, mut offset) = (&self.program.variables[variable].ty, address - address_of(variable));
        let mut indices = Vec::new();
        while let Type::Array(inner, _) = ty {
            indices.push(Expr::constant(Value::int(offset / size_of(inner)), Type::Int, span));
            (ty, offset) = (inner, offset % size_of(inner));
        }
        let read = indexed(self.program.read(variable, span), &indices, span);
        let target = Target { variable, indices, ty: ty.clone() };
        Some(Element { target, read, address: address - offset, bytes: size_of(ty) as u8 })
    }

    /// Gives nothing for a fault.
    pub fn load(&mut self, memory: &Memory, address: u64, bytes: u8) -> Option<Word> {
        let (mut known, mut parts, mut estimate, mut done) = (0, Vec::new(), Estimate::any(8 * bytes), 0);
        while done < bytes {
            let at = address.checked_add(done.into())?;
            let byte = match memory.0.get(&at) {
                Some(&byte) => Some(byte),
                None => self.segment(at).map(|segment| match segment.bytes.get((at - segment.address) as usize) {
                    None if segment.is_undefined => Byte::Lost,
                    byte => Byte::Known(byte.copied().unwrap_or(0)),
                }),
            };
            let (whole, start, size) = match byte {
                Some(Byte::Lost) => return Some(Word::Lost),
                Some(Byte::Known(byte)) => {
                    known |= u64::from(byte) << (8 * done);
                    done += 1;
                    continue;
                }
                Some(Byte::Stored(start, size, stored)) => {
                    estimate = if (start, size) == (address, bytes) { stored } else { estimate };
                    (self.local(Holder::Store(start, size)), start, size)
                }
                None => self.element(at).map(|it| (self.words.cast(&it.read, &POINTER), it.address, it.bytes))?,
            };
            let (first, is_alike) =
                ((at - start) as u8, |more: &u8| memory.0.get(&(at + u64::from(*more))) == byte.as_ref());
            let length = (0..(size - first).min(bytes - done)).take_while(is_alike).count() as u8;
            parts.push((self.words.field(&whole, 8 * first, 8 * length), 8 * done));
            done += length;
        }
        if parts.is_empty() {
            return Some(Word::Known(known));
        }
        parts.extend((known != 0).then(|| (self.words.number(known), 0)));
        Some(Word::Unknown(self.words.joined(parts.into_iter()), estimate))
    }

    /// Gives the statements for it, or else completes "it ...". The word must not read what they assign.
    pub fn store(
        &mut self,
        memory: &mut Memory,
        address: u64,
        bytes: u8,
        word: &Word,
    ) -> Result<Vec<Instruction>, Misstep> {
        let (end, mut statements) = (address.checked_add(bytes.into()).ok_or(Misstep::Outside)?, Vec::new());
        let is_shared = self.element(address).is_some();
        if is_shared {
            let value = match word {
                Word::Known(value) => self.words.number(*value),
                Word::Unknown(value, _) => value.clone(),
                Word::Lost => return Err(Misstep::Lost),
            };
            let mut at = address;
            while at < end {
                let Element { target, read, address: start, bytes: size } = self.element(at).ok_or(Misstep::Outside)?;
                let (words, next) = (&self.words, end.min(start + u64::from(size)));
                let [before, written, after, skipped] =
                    [at - start, next - at, next - start, at - address].map(|bytes| 8 * bytes as u8);
                let old = |from: u8, to: u8| {
                    (from < to).then(|| (words.field(&words.cast(&read, &POINTER), from, to - from), from))
                };
                let parts =
                    [old(0, before), Some((words.field(&value, skipped, written), before)), old(after, 8 * size)];
                let value = words.cast(&words.joined(parts.into_iter().flatten()), &target.ty);
                statements.push(Instruction::Assign { target, value, next: ONWARDS });
                at = next;
            }
        } else if !(address..end).all(|at| self.segment(at).is_some_and(|segment| segment.is_writable)) {
            return Err(Misstep::Outside);
        }
        match word {
            Word::Known(value) => {
                (address..end).zip(value.to_le_bytes()).for_each(|(at, it)| memory.set(at, Byte::Known(it)))
            }
            Word::Lost => (address..end).for_each(|at| memory.set(at, Byte::Lost)),
            Word::Unknown(..) if is_shared => memory.forget(address..end),
            Word::Unknown(value, estimate) => {
                let local = self.local(Holder::Store(address, bytes));
                statements.push(self.splice.assign(&local, value.clone()));
                (address..end).for_each(|at| memory.set(at, Byte::Stored(address, bytes, estimate.low(8 * bytes))));
            }
        }
        Ok(statements)
    }
}

/// Why a store cannot be made.
pub enum Misstep {
    Outside,
    Lost,
}
