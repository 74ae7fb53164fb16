//! The operations of machine code as expressions. Each operand and each result is a `u64`.

use twinproof_machine::{Binary, Divide, Unary, mask};
use twinproof_model::compiled::POINTER as WORD;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, Value};
use twinproof_source::Span;

const SIGNED: Type = Type::Word { bits: 64, signed: true };

pub struct Words {
    pub span: Span,
}

impl Words {
    pub fn number(&self, number: u64) -> Expr {
        Expr::constant(Value::int(number), WORD, self.span)
    }

    pub fn jump(&self, next: Location) -> Instruction {
        Instruction::Assume { condition: Expr::truth(true, self.span), next }
    }

    pub fn cast(&self, a: &Expr, ty: &Type) -> Expr {
        if a.ty() == ty { a.clone() } else { Expr::new(ExprKind::Cast(a.clone()), ty.clone(), self.span) }
    }

    pub fn apply(&self, a: &Expr, op: BinaryOp, b: &Expr) -> Expr {
        Expr::new(ExprKind::Binary(op, a.clone(), b.clone()), a.ty().clone(), self.span)
    }

    pub fn with(&self, a: &Expr, op: BinaryOp, number: u64) -> Expr {
        let is_neutral = number == 0 && matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        if is_neutral { a.clone() } else { self.apply(a, op, &self.number(number)) }
    }

    pub fn either(&self, test: Expr, then: &Expr, otherwise: &Expr) -> Expr {
        Expr::select(test, then, otherwise, self.span)
    }

    pub fn is_set(&self, a: &Expr) -> Expr {
        a.relate(BinaryOp::NotEqual, &self.number(0))
    }

    /// The low bits of any word or truth value.
    pub fn low(&self, a: &Expr, bits: u8) -> Expr {
        match bits {
            8 | 16 | 32 | 64 => self.cast(&self.cast(a, &Type::Word { bits: bits.into(), signed: false }), &WORD),
            _ => self.with(&self.cast(a, &WORD), BinaryOp::BitAnd, mask(bits)),
        }
    }

    /// The low bits as an `i64`.
    fn signed(&self, a: &Expr, bits: u8) -> Expr {
        if let 8 | 16 | 32 | 64 = bits {
            return self.cast(&self.cast(a, &Type::Word { bits: bits.into(), signed: true }), &SIGNED);
        }
        let rest = (64 - bits).into();
        self.with(&self.cast(&self.with(a, BinaryOp::ShiftLeft, rest), &SIGNED), BinaryOp::ShiftRight, rest)
    }

    /// So many bits from one on.
    pub fn field(&self, a: &Expr, from: u8, bits: u8) -> Expr {
        self.low(&self.with(a, BinaryOp::ShiftRight, from.into()), bits)
    }

    /// Words whose bits do not overlap, each with its position.
    pub fn joined(&self, parts: impl Iterator<Item = (Expr, u8)>) -> Expr {
        let placed = parts.map(|(part, at)| self.with(&part, BinaryOp::ShiftLeft, at.into()));
        placed.reduce(|word, part| self.apply(&word, BinaryOp::BitOr, &part)).unwrap_or_else(|| self.number(0))
    }

    /// `None` for the operations of ciphers.
    pub fn unary(&self, op: Unary, bits: u8, a: &Expr) -> Option<Expr> {
        let first_set = |bit_at: &dyn Fn(u8) -> u8| {
            (0..bits).rfold(self.number(bits.into()), |rest, count| {
                self.either(self.is_set(&self.field(a, bit_at(count), 1)), &self.number(count.into()), &rest)
            })
        };
        Some(match op {
            Unary::Copy => self.low(a, bits),
            Unary::SignExtend => self.cast(&self.signed(a, bits), &WORD),
            Unary::CountOnes => {
                (0..bits).fold(self.number(0), |sum, bit| self.apply(&sum, BinaryOp::Add, &self.field(a, bit, 1)))
            }
            Unary::LeadingZeros => first_set(&|count| bits - 1 - count),
            Unary::TrailingZeros => first_set(&|count| count),
            Unary::SwapBytes => self.joined((0..bits).step_by(8).map(|at| (self.field(a, at, 8), bits - 8 - at))),
            Unary::Substitute | Unary::InverseSubstitute => return None,
        })
    }

    /// `None` for the operations of ciphers.
    pub fn binary(&self, op: Binary, bits: u8, a: &Expr, b: &Expr) -> Option<Expr> {
        use BinaryOp::*;
        // Solvers do better at the width of the operation.
        let narrow = |it: &Expr| match bits {
            8 | 16 | 32 => self.cast(it, &Type::Word { bits: bits.into(), signed: false }),
            _ => self.low(it, bits),
        };
        let plain = |op| self.apply(&narrow(a), op, &narrow(b));
        let result = match op {
            Binary::Add => plain(Add),
            Binary::Subtract => plain(Subtract),
            Binary::Multiply => plain(Multiply),
            Binary::And => plain(BitAnd),
            Binary::Or => plain(BitOr),
            Binary::Xor => plain(BitXor),
            Binary::ShiftLeft => plain(ShiftLeft),
            Binary::ShiftRight => plain(ShiftRight),
            Binary::SignedShiftRight => self.apply(&self.signed(a, bits), ShiftRight, &self.low(b, bits)),
            Binary::RotateLeft => {
                let by = self.with(&self.low(b, bits), Remainder, bits.into());
                let back = self.apply(&self.number(bits.into()), Subtract, &by);
                self.apply(&self.apply(&narrow(a), ShiftLeft, &by), BitOr, &self.apply(&narrow(a), ShiftRight, &back))
            }
            Binary::MultiplyHigh => self.high_product(bits, &self.low(a, bits), &self.low(b, bits)),
            Binary::SignedMultiplyHigh => {
                let unsigned = self.high_product(bits, &self.low(a, bits), &self.low(b, bits));
                [(a, b), (b, a)].into_iter().fold(unsigned, |high, (one, other)| {
                    let excess = self.either(self.is_set(&self.field(one, bits - 1, 1)), other, &self.number(0));
                    self.apply(&high, Subtract, &excess)
                })
            }
            Binary::Equal => narrow(a).relate(Equal, &narrow(b)),
            Binary::Less => narrow(a).relate(Less, &narrow(b)),
            Binary::SignedLess => self.signed(a, bits).relate(Less, &self.signed(b, bits)),
            Binary::CarrylessLow | Binary::CarrylessHigh => return None,
        };
        Some(self.low(&result, bits))
    }

    /// From the products of halves, since no word has more than 64 bits.
    fn high_product(&self, bits: u8, a: &Expr, b: &Expr) -> Expr {
        use BinaryOp::*;
        let product = self.apply(a, Multiply, b);
        if bits <= 32 {
            return self.with(&product, ShiftRight, bits.into());
        }
        let halves = |i, j| self.apply(&self.field(a, i, 32), Multiply, &self.field(b, j, 32));
        let plus_upper = |sum: Expr, word: &Expr| self.apply(&sum, Add, &self.field(word, 32, 32));
        let first = plus_upper(halves(32, 0), &halves(0, 0));
        let second = self.apply(&halves(0, 32), Add, &self.low(&first, 32));
        let high = plus_upper(plus_upper(halves(32, 32), &first), &second);
        self.joined([(self.with(&product, ShiftRight, bits.into()), 0), (high, 64 - bits)].into_iter())
    }

    pub fn lanes(&self, op: Binary, bits: u8, a: &Expr, b: &Expr) -> Option<Expr> {
        let lane = |at| {
            let result = self.binary(op, bits, &self.field(a, at, bits), &self.field(b, at, bits))?;
            Some((if op.is_comparison() { self.with(&result, BinaryOp::Multiply, mask(bits)) } else { result }, at))
        };
        Some(self.joined((0..64).step_by(bits.into()).map(lane).collect::<Option<Vec<_>>>()?.into_iter()))
    }

    pub fn division(&self, divide: &Divide, [high, low, divisor]: [&Expr; 3]) -> Division {
        use BinaryOp::*;
        let ty = Type::Word { bits: divide.bits.into(), signed: divide.signed };
        let [high, low, divisor] = [high, low, divisor].map(|it| self.cast(it, &ty));
        let constant = |value| self.cast(&self.number(value), &ty);
        let is = |word: &Expr, value| word.relate(Equal, &constant(value));
        let (mut extension, mut has_fault) = (constant(0), is(&divisor, 0));
        if divide.signed {
            extension = self.with(&low, ShiftRight, (divide.bits - 1).into());
            has_fault = has_fault.relate(Or, &is(&low, 1 << (divide.bits - 1)).relate(And, &is(&divisor, u64::MAX)));
        }
        let results = [Divide, Remainder].map(|op| self.low(&self.apply(&low, op, &divisor), divide.bits));
        Division { is_short: high.relate(Equal, &extension), has_fault, results }
    }
}

/// Each of these is evaluated only if those before it allow.
pub struct Division {
    /// Whether the dividend fits its low word, as it does in the code of compilers.
    pub is_short: Expr,
    pub has_fault: Expr,
    /// The quotient and the remainder.
    pub results: [Expr; 2],
}
