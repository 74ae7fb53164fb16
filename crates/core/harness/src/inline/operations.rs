//! One operation on a path: it is computed if its operands are known, and otherwise becomes statements.

use twinproof_machine::{Binary, Divide, Op, Reg, Unary, Wide};
use twinproof_model::compiled::UNFOLLOWED;
use twinproof_model::program::Instruction;
use twinproof_model::splice::ONWARDS;
use twinproof_model::{BinaryOp, Expr};

use super::call::{Break, Content, Follower, Going, Path};
use super::estimate::Estimate;
use super::memory::{Holder, Misstep, Word};

/// A run is not followed to further values of an address or a length.
const MOST_CASES: usize = 512;

const OUTSIDE: &str = "accesses an address outside its memory";
const USES_LOST: &str = "uses memory that was never written, or that the paths of the harness leave differently";

impl Follower<'_, '_> {
    pub fn content(&self, register: Reg) -> Content {
        self.path.registers[usize::from(register.0)]
    }

    pub fn get(&mut self, register: Reg) -> Word {
        match self.content(register) {
            Content::Known(value) => Word::Known(value),
            Content::Unknown(estimate) => Word::Unknown(self.inliner.space.local(Holder::Register(register)), estimate),
            Content::Lost => Word::Lost,
        }
    }

    pub fn expr(&mut self, register: Reg) -> Going<Expr> {
        self.operand(register).map(|(expr, _)| expr).ok_or(Break::Refused(USES_LOST))
    }

    fn operand(&mut self, register: Reg) -> Option<(Expr, Estimate)> {
        match self.get(register) {
            Word::Known(value) => Some((self.inliner.space.words.number(value), Estimate::between(value, value))),
            Word::Unknown(expr, estimate) => Some((expr, estimate)),
            Word::Lost => None,
        }
    }

    pub fn set(&mut self, register: Reg, word: Word) {
        self.path.registers[usize::from(register.0)] = match word {
            Word::Known(value) => Content::Known(value),
            Word::Lost => Content::Lost,
            Word::Unknown(value, estimate) => {
                let local = self.inliner.space.local(Holder::Register(register));
                self.piece.body.push(self.inliner.space.splice.assign(&local, value));
                Content::Unknown(estimate)
            }
        };
    }

    /// The value of an operand. If that is unknown, the piece ends with a case for each of its likely values. With an
    /// offset, those are the ones that make an address in memory.
    pub fn settled(&mut self, register: Reg, most: usize, offset: Option<i32>) -> Going<u64> {
        if let Content::Known(value) = self.content(register) {
            return Ok(value);
        } else if let Some(&(_, value)) = self.path.case.iter().find(|case| case.0 == register) {
            return Ok(value);
        }
        let (expr, estimate) = self.operand(register).ok_or(Break::Refused(USES_LOST))?;
        for value in estimate.values().take(most) {
            if offset.is_none_or(|offset| self.inliner.space.contains(value.wrapping_add_signed(offset.into()))) {
                let label = self
                    .label(Path { case: [&self.path.case[..], &[(register, value)]].concat(), ..self.path.clone() })?;
                self.piece.cases.push((expr.relate(BinaryOp::Equal, &self.inliner.space.words.number(value)), label));
            }
        }
        Err(Break::Unfollowed("has an address or a length that could not be worked out".into()))
    }

    fn load(&mut self, address: u64, bytes: u8) -> Going<Word> {
        self.inliner.space.load(&self.path.memory, address, bytes).ok_or_else(|| Break::Fault(OUTSIDE.into()))
    }

    pub fn store(&mut self, address: u64, bytes: u8, word: &Word) -> Going {
        match self.inliner.space.store(&mut self.path.memory, address, bytes, word) {
            Ok(statements) => self.piece.body.extend(statements),
            Err(Misstep::Outside) => return Err(Break::Fault(OUTSIDE.into())),
            Err(Misstep::Lost) => return Err(Break::Refused(USES_LOST)),
        }
        Ok(())
    }

    /// A known word as an unknown one where there are cases, so that they can meet again.
    fn blurred(&self, word: Word) -> Word {
        match word {
            Word::Known(value) if !self.path.case.is_empty() => {
                Word::Unknown(self.inliner.space.words.number(value), Estimate::any(64))
            }
            other => other,
        }
    }

    pub fn op(&mut self, op: Op, may_read_target: bool) -> Going {
        let unsupported = || Break::Unfollowed("has an instruction of AES or PCLMUL".into());
        let (to, word) = match op {
            Op::Mark(address) => {
                self.instruction = address;
                return Ok(());
            }
            Op::Constant { to, value } => (to, Word::Known(value)),
            Op::Unary { op, bits, to, a } => match self.get(a) {
                Word::Known(a) => (to, Word::Known(op.apply(bits, a))),
                Word::Unknown(a, estimate) => {
                    let estimate =
                        if let Unary::Copy | Unary::SignExtend = op { estimate.low(bits) } else { Estimate::any(bits) };
                    (to, Word::Unknown(self.inliner.space.words.unary(op, bits, &a).ok_or_else(unsupported)?, estimate))
                }
                Word::Lost => (to, Word::Lost),
            },
            Op::Binary { op: binary, bits, to, a, b } | Op::Lanes { op: binary, bits, to, a, b } => {
                let is_whole = matches!(op, Op::Binary { .. });
                let word = match ([a, b].map(|it| self.content(it)), self.operand(a).zip(self.operand(b))) {
                    ([Content::Known(a), Content::Known(b)], _) => {
                        Word::Known(if is_whole { binary.apply(bits, a, b) } else { binary.apply_lanes(bits, a, b) })
                    }
                    (_, None) => Word::Lost,
                    (contents, Some(((a, first), (b, second)))) if is_whole => {
                        if let [Content::Known(bound), _] | [_, Content::Known(bound)] = contents {
                            self.compared = if binary == Binary::Less { bound } else { self.compared };
                        }
                        let value = self.inliner.space.words.binary(binary, bits, &a, &b).ok_or_else(unsupported)?;
                        Word::Unknown(value, Estimate::binary(binary, bits, first, second))
                    }
                    (_, Some(((a, _), (b, _)))) => {
                        let value = self.inliner.space.words.lanes(binary, bits, &a, &b).ok_or_else(unsupported)?;
                        Word::Unknown(value, Estimate::any(64))
                    }
                };
                (to, word)
            }
            Op::Select { to, test, then, otherwise } => {
                match (self.get(test), self.operand(then).zip(self.operand(otherwise))) {
                    (Word::Known(test), _) => (to, self.get(if test != 0 { then } else { otherwise })),
                    (Word::Unknown(test, _), Some(((then, first), (otherwise, second)))) => {
                        let words = &self.inliner.space.words;
                        (to, Word::Unknown(words.either(words.is_set(&test), &then, &otherwise), first.or(second)))
                    }
                    _ => (to, Word::Lost),
                }
            }
            Op::Load { bytes, to, base, offset } => {
                // What lies behind a table of targets would lead anywhere.
                let is_table = may_read_target && self.compared < MOST_CASES as u64;
                let most = if is_table { self.compared as usize + 1 } else { MOST_CASES };
                let address = self.settled(base, most, Some(offset))?.wrapping_add_signed(offset.into());
                let word = self.load(address, bytes)?;
                (to, if may_read_target { word } else { self.blurred(word) })
            }
            Op::Store { bytes, from, base, offset } => {
                let address = self.settled(base, MOST_CASES, Some(offset))?.wrapping_add_signed(offset.into());
                let word = self.get(from);
                return self.store(address, bytes, &self.blurred(word));
            }
            Op::Divide(divide) => return self.divide(divide),
            Op::Wide { op, length } => return self.wide(op, length),
            Op::Assume(test) => {
                let test = self.expr(test)?;
                self.piece
                    .body
                    .push(Instruction::Assume { condition: self.inliner.space.words.is_set(&test), next: ONWARDS });
                return Ok(());
            }
        };
        self.set(to, word);
        Ok(())
    }

    fn divide(&mut self, divide: Divide) -> Going {
        const FAULT: &str = "divides by zero, or its quotient does not fit";
        let operands = [divide.high, divide.low, divide.divisor];
        let results = if let [Content::Known(high), Content::Known(low), Content::Known(divisor)] =
            operands.map(|it| self.content(it))
        {
            let (quotient, remainder) = divide.apply(high, low, divisor).ok_or_else(|| Break::Fault(FAULT.into()))?;
            [quotient, remainder].map(Word::Known)
        } else {
            let ([high, low, divisor], place) = (operands.map(|it| self.expr(it)), self.place());
            let space = &mut self.inliner.space;
            let division = space.words.division(&divide, [&high?, &low?, &divisor?]);
            let too_long = format!("{UNFOLLOWED}{place} divides a number of two words");
            self.piece.body.push(space.fail_if(&division.is_short.negated(), &too_long));
            self.piece.body.push(space.fail_if(&division.has_fault, &format!("{place} {FAULT}")));
            let mut position = 0..;
            division
                .results
                .map(|it| self.kept(position.next().unwrap_or(0), Word::Unknown(it, Estimate::any(divide.bits))))
        };
        [divide.quotient, divide.remainder].into_iter().zip(results).for_each(|(to, word)| self.set(to, word));
        Ok(())
    }

    /// The same word, safe from the assignments of this operation.
    fn kept(&mut self, position: usize, word: Word) -> Word {
        let Word::Unknown(value, estimate) = word else { return word };
        let local = self.inliner.space.local(Holder::Kept(position));
        self.piece.body.push(self.inliner.space.splice.assign(&local, value));
        Word::Unknown(local, estimate)
    }

    fn wide(&mut self, op: Wide, length: Reg) -> Going {
        let (Wide::Copy { to, .. } | Wide::Fill { to, .. }) = op else {
            return Err(Break::Refused("asks for randomness or the time, or makes a request of valgrind"));
        };
        let length = self.settled(length, MOST_CASES, None)?;
        if length == 0 {
            return Ok(());
        }
        self.spend(usize::try_from(length).unwrap_or(usize::MAX))?;
        let (to, size) = (self.settled(to, MOST_CASES, Some(0))?, if let Wide::Copy { .. } = op { 8 } else { 1 });
        let mut words = Vec::new();
        for offset in (0..length).step_by(size) {
            let bytes = (length - offset).min(size as u64) as u8;
            let word = match op {
                Wide::Fill { byte, .. } => self.get(byte),
                Wide::Copy { from, .. } | Wide::Request(_, from) => {
                    let from = self.settled(from, MOST_CASES, Some(0))?;
                    let word = self.load(from.wrapping_add(offset), bytes)?;
                    self.kept(words.len(), word)
                }
            };
            words.push((to.wrapping_add(offset), bytes, word));
        }
        words.into_iter().try_for_each(|(at, bytes, word)| self.store(at, bytes, &word))
    }
}
