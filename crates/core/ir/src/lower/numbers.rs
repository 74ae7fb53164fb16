//! The operators on scalars, as terms.

use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Halt, MAX_SHIFT, Type, UnaryOp};

use crate::{Dialect, Lowering, Sort, Term, WordOp, well_typed};

/// Squaring in a loop would otherwise fill the memory in one step.
const MAX_CONSTANT_BITS: u64 = 1 << 16;

/// A term, and the expression that it stands for.
type Operand<'a> = (Term, &'a Expr);

fn is_signed(ty: &Type) -> bool {
    matches!(ty, Type::Word { signed: true, .. })
}

impl Lowering<'_> {
    pub fn unary(&self, op: UnaryOp, a: Term) -> Term {
        let (terms, sort) = (self.terms, self.terms.sort(a));
        let minuend = || terms.constant(if op == UnaryOp::Not { -1 } else { 0 }, sort);
        match sort {
            Sort::Bool => terms.not(a),
            Sort::Int => terms.subtract(minuend(), a),
            _ => terms.word(WordOp::Subtract, minuend(), a),
        }
    }

    /// All but equality and the operators that may leave out an operand.
    pub fn binary(&mut self, op: BinaryOp, [left, right]: [Operand; 2]) -> Result<Term, Halt> {
        let (terms, mut a, mut b, ty) = (self.terms, left.0, right.0, left.1.ty());
        let by_sign = |signed, unsigned| if is_signed(ty) { signed } else { unsigned };
        let less = |a, b| match terms.sort(a) {
            Sort::Bool => terms.and(terms.not(a), b),
            Sort::Int => terms.less(a, b),
            _ => terms.word(by_sign(WordOp::SignedLess, WordOp::Less), a, b),
        };
        if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) {
            self.require(terms.not(terms.equal(b, terms.constant(0, terms.sort(b)))));
            (a, b) = (self.unless_skipped(a, 0), self.unless_skipped(b, 1));
        }
        Ok(match (op, terms.sort(a)) {
            (BinaryOp::Less, _) => less(a, b),
            (BinaryOp::Greater, _) => less(b, a),
            (BinaryOp::AtMost, _) => terms.not(less(b, a)),
            (BinaryOp::AtLeast, _) => terms.not(less(a, b)),
            (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _) => self.shift(op == BinaryOp::ShiftLeft, left, right)?,
            (BinaryOp::BitAnd, Sort::Bool) => terms.and(a, b),
            (BinaryOp::BitOr, Sort::Bool) => terms.or(a, b),
            (BinaryOp::BitXor, Sort::Bool) => terms.not(terms.equal(a, b)),
            (BinaryOp::Add, Sort::Int) => terms.add(a, b),
            (BinaryOp::Subtract, Sort::Int) => terms.subtract(a, b),
            (BinaryOp::Multiply, Sort::Int) => self.affordable(terms.multiply(a, b))?,
            (BinaryOp::Divide, Sort::Int) => terms.divide(a, b),
            (BinaryOp::Remainder, Sort::Int) => terms.modulo(a, b),
            (BinaryOp::Add, _) => terms.word(WordOp::Add, a, b),
            (BinaryOp::Subtract, _) => terms.word(WordOp::Subtract, a, b),
            (BinaryOp::Multiply, _) => terms.word(WordOp::Multiply, a, b),
            (BinaryOp::Divide, _) => terms.word(by_sign(WordOp::SignedDivide, WordOp::Divide), a, b),
            (BinaryOp::Remainder, _) => terms.word(by_sign(WordOp::SignedRemainder, WordOp::Remainder), a, b),
            (BinaryOp::BitAnd, _) => self.bitwise(WordOp::And, left, right)?,
            (BinaryOp::BitOr, _) => self.bitwise(WordOp::Or, left, right)?,
            (BinaryOp::BitXor, _) => self.bitwise(WordOp::Xor, left, right)?,
            _ => unreachable!("{op:?} is evaluated elsewhere"),
        })
    }

    fn affordable(&self, number: Term) -> Result<Term, Halt> {
        match self.terms.value(number) {
            Some(value) if value.bits() > MAX_CONSTANT_BITS => {
                Err(Halt::Unsupported(format!("a number grows past {MAX_CONSTANT_BITS} bits")))
            }
            _ => Ok(number),
        }
    }

    /// What the term's shape or the expression's type tells of an integer.
    fn bounds(&self, (term, expr): Operand) -> Option<(i128, i128)> {
        let declared = || match expr.kind() {
            ExprKind::Cast(inner) if *expr.ty() == Type::Int => inner.ty().bounds(),
            _ => expr.ty().bounds(),
        };
        self.terms.bounds(term).or_else(declared)
    }

    fn bitwise(&self, op: WordOp, left: Operand, right: Operand) -> Result<Term, Halt> {
        let (terms, a, b) = (self.terms, left.0, right.0);
        if terms.sort(a) != Sort::Int {
            return Ok(terms.word(op, a, b));
        }
        let modulus = |mask: Term| {
            Some(terms.value(mask)? + 1u8).filter(|m| *m > BigInt::ZERO && m.magnitude().count_ones() == 1)
        };
        if let Some((number, modulus)) = modulus(b).map(|m| (a, m)).or(modulus(a).map(|m| (b, m)))
            && op == WordOp::And
        {
            return Ok(terms.modulo(number, terms.integer(modulus)));
        }
        if self.dialect != Dialect::Smt {
            return Ok(terms.on_bits(op, a, b));
        }
        let Some(((a0, a1), (b0, b1))) = self.bounds(left).zip(self.bounds(right)) else {
            return Err(Halt::Unsupported("`&`, `|` and `^` need a range or a machine word here, not `int`".into()));
        };
        let width = [a0, a1, b0, b1].map(|bound| 129 - bound.unsigned_abs().leading_zeros()).into_iter().max();
        let [a, b] = [a, b].map(|number| terms.truncate(number, width.unwrap_or(1)));
        Ok(self.integer(terms.word(op, a, b), a0.min(b0) < 0))
    }

    fn shift(&mut self, leftwards: bool, (a, expr): Operand, right: Operand) -> Result<Term, Halt> {
        let (terms, mut by) = (self.terms, right.0);
        self.require(terms.not(self.is_negative(by, is_signed(right.1.ty()))));
        if terms.sort(by) != Sort::Int {
            by = terms.natural(by);
        }
        if let sort @ Sort::Bits(width) = terms.sort(a) {
            let op = match (leftwards, is_signed(expr.ty())) {
                (true, _) => WordOp::ShiftLeft,
                (false, true) => WordOp::SignedShiftRight,
                (false, false) => WordOp::ShiftRight,
            };
            let is_short = terms.at_most(by, terms.integer(width));
            return Ok(terms.word(op, a, terms.ite(is_short, terms.truncate(by, width), terms.constant(width, sort))));
        }
        if leftwards {
            self.require(terms.at_most(by, terms.integer(MAX_SHIFT)));
        }
        if self.dialect != Dialect::Smt {
            return Ok(terms.on_bits(if leftwards { WordOp::ShiftLeft } else { WordOp::ShiftRight }, a, by));
        }
        let limit = i128::from(MAX_SHIFT);
        let Some((low, high)) = self.bounds((by, right.1)).filter(|(_, high)| leftwards || *high <= limit) else {
            return Err(Halt::Unsupported("an integer is shifted by a distance that has no small range".into()));
        };
        let shifted = (low.max(0)..=high.min(limit)).fold(None, |others, distance| {
            let power = terms.integer(BigInt::from(1) << distance);
            let own = if leftwards { terms.multiply(a, power) } else { terms.divide(a, power) };
            Some(others.map_or(own, |others| terms.ite(terms.equal(by, terms.integer(distance)), own, others)))
        });
        self.affordable(shifted.unwrap_or(a))
    }

    fn is_negative(&self, number: Term, signed: bool) -> Term {
        let (terms, zero) = (self.terms, self.terms.constant(0, self.terms.sort(number)));
        match terms.sort(number) {
            Sort::Int => terms.less(number, zero),
            _ if signed => terms.word(WordOp::SignedLess, number, zero),
            _ => Term::FALSE,
        }
    }

    fn integer(&self, word: Term, signed: bool) -> Term {
        let (terms, whole) = (self.terms, self.terms.integer(BigInt::from(1) << self.terms.width(word)));
        terms.subtract(terms.natural(word), terms.ite(self.is_negative(word, signed), whole, terms.integer(0)))
    }

    pub fn cast(&mut self, scalar: Term, from: &Type, to: &Type) -> Term {
        let terms = self.terms;
        let number = match terms.sort(scalar) {
            _ if *to == Type::Bool => return scalar,
            Sort::Bool => terms.ite(scalar, terms.integer(1), terms.integer(0)),
            Sort::Int => scalar,
            _ => self.integer(scalar, is_signed(from)),
        };
        if let Type::Word { bits, .. } = to {
            return terms.truncate(number, *bits);
        }
        let fits = from.bounds().zip(to.bounds()).is_some_and(|(from, to)| to.0 <= from.0 && from.1 <= to.1);
        self.require(if fits { Term::TRUE } else { well_typed(terms, &[number], to) });
        number
    }
}
