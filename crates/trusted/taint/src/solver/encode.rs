//! Terms of the pass as words of the IR, once for each run. The runs share all that is public.

use rustc_hash::FxHashMap;
use twinproof_ir::{Sort, Term as Ir, Terms, WordOp};
use twinproof_machine::{Binary, Unary, mask};

use crate::domain::range::Range;
use crate::domain::term::{Graph, Node, Term, Variable};
use crate::domain::value::Value;

/// Of 64 bits.
#[derive(Clone, Copy)]
pub enum Word {
    Known(u64),
    Term(Ir),
}

pub struct Encoder<'a> {
    graph: &'a Graph,
    terms: Terms,
    words: FxHashMap<Term, [Word; 2]>,
    demands: Vec<Ir>,
}

impl<'a> Encoder<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, terms: Terms::default(), words: FxHashMap::default(), demands: Vec::new() }
    }

    /// The conjunction of all that was demanded.
    pub fn finish(self) -> (Terms, Ir) {
        let formula = self.terms.all(self.demands);
        (self.terms, formula)
    }

    fn constant(&self, value: u64, bits: u32) -> Ir {
        self.terms.constant(value, Sort::Bits(bits))
    }

    fn ir(&self, word: Word) -> Ir {
        match word {
            Word::Known(value) => self.constant(value, 64),
            Word::Term(term) => term,
        }
    }

    fn is_zero(&self, word: Ir) -> Ir {
        self.terms.equal(word, self.constant(0, self.terms.width(word)))
    }

    /// A term that was not defined is any value.
    fn words(&mut self, term: Term) -> [Word; 2] {
        if let Some(&words) = self.words.get(&term) {
            return words;
        }
        let entry = self.graph[term];
        if entry.node.operands().next().is_none() {
            return self.define(term, [None; 2]);
        }
        let words = self.free(if entry.is_secret { Value::secret } else { Value::public }(entry.node.mask()));
        self.words.insert(term, words);
        words
    }

    fn free(&self, bits: Value) -> [Word; 2] {
        let some = |mask| self.terms.word(WordOp::And, self.terms.fresh(Sort::Bits(64)), self.constant(mask, 64));
        let shared = self.terms.word(WordOp::Or, some(bits.unknown & !bits.secret), self.constant(bits.ones, 64));
        [(); 2].map(|()| Word::Term(self.terms.word(WordOp::Or, shared, some(bits.secret))))
    }

    /// A variable may be given its words. Operands must come first.
    pub fn define(&mut self, term: Term, fixed: [Option<u64>; 2]) -> [Word; 2] {
        let node = self.graph[term].node;
        if let Some(&Variable { bits, range, .. }) = self.graph.variable(term) {
            let words = match fixed {
                [Some(first), Some(second)] => [first, second].map(|word| Word::Known(word & bits.greatest())),
                _ => self.free(bits),
            };
            self.words.insert(term, words);
            if range != bits.range() {
                self.confine(term, range);
            }
            return words;
        }
        let mut operands = [[Word::Known(0); 2]; 3];
        operands.iter_mut().zip(node.operands()).for_each(|(words, operand)| *words = self.words(operand));
        let in_run = |run: usize| self.apply(node, operands.map(|words| words[run]));
        let first = in_run(0);
        let words = [first, if self.graph[term].is_secret { in_run(1) } else { first }];
        self.words.insert(term, words);
        words
    }

    pub fn confine(&mut self, term: Term, range: Range) {
        for word in self.words(term) {
            let (word, low, high) = (self.ir(word), self.constant(range.low, 64), self.constant(range.high, 64));
            self.demands
                .extend([(word, low), (high, word)].map(|(a, b)| self.terms.not(self.terms.word(WordOp::Less, a, b))));
        }
    }

    /// Demands that a term is equal in the two runs, or that it is not.
    pub fn compare(&mut self, term: Term, is_equal: bool) {
        let [first, second] = self.words(term).map(|word| self.ir(word));
        let equal = self.terms.equal(first, second);
        self.demands.push(if is_equal { equal } else { self.terms.not(equal) });
    }

    pub fn require_true(&mut self, term: Term) {
        let [word, _] = self.words(term);
        self.demands.push(self.terms.not(self.is_zero(self.ir(word))));
    }

    fn apply(&self, node: Node, operands: [Word; 3]) -> Word {
        let at = |index: usize, bits: u8| self.terms.truncate(self.ir(operands[index]), bits.into());
        let result = match (node, operands) {
            (Node::Variable(_), _) => unreachable!("a variable is not computed"),
            (Node::Constant(value), _) => return Word::Known(value),
            (Node::Unary(op, bits, _), [Word::Known(a), ..]) => return Word::Known(op.apply(bits, a)),
            (Node::Binary(op, bits, ..), [Word::Known(a), Word::Known(b), _]) => {
                return Word::Known(op.apply(bits, a, b));
            }
            (Node::Select(..), [Word::Known(test), then, otherwise]) => {
                return if test != 0 { then } else { otherwise };
            }
            (Node::Unary(op, bits, _), _) => self.unary(op, bits, at(0, bits)),
            (Node::Binary(op, bits, ..), _) => self.binary(op, bits, at(0, bits), at(1, bits)),
            (Node::Select(..), _) => self.terms.ite(self.is_zero(at(0, 64)), at(2, 64), at(1, 64)),
        };
        Word::Term(self.terms.truncate(result, 64))
    }

    fn shifted(&self, op: WordOp, word: Ir, by: u8) -> Ir {
        self.terms.word(op, word, self.constant(by.into(), self.terms.width(word)))
    }

    fn is_clear(&self, word: Ir, bit: u8) -> Ir {
        self.is_zero(self.terms.truncate(self.shifted(WordOp::ShiftRight, word, bit), 1))
    }

    fn sign_extended(&self, word: Ir, bits: u8, width: u8) -> Ir {
        let highest = self.shifted(WordOp::ShiftLeft, self.terms.truncate(word, width.into()), width - bits);
        self.shifted(WordOp::SignedShiftRight, highest, width - bits)
    }

    /// A function of the lowest bits of a word, by cases.
    fn table(&self, word: Ir, bits: u8, known: u64, function: &impl Fn(u64) -> u64) -> Ir {
        let Some(bit) = bits.checked_sub(1) else { return self.constant(function(known), 64) };
        let [clear, set] = [known, known | 1 << bit].map(|known| self.table(word, bit, known, function));
        self.terms.ite(self.is_clear(word, bit), clear, set)
    }

    fn unary(&self, op: Unary, bits: u8, a: Ir) -> Ir {
        let (terms, number) = (&self.terms, |value: u8| self.constant(value.into(), 64));
        let a = terms.truncate(a, 64);
        let by_bytes = |function: &dyn Fn(Ir, u8) -> Ir| {
            let bytes =
                (0..8).map(|byte| function(terms.truncate(self.shifted(WordOp::ShiftRight, a, 8 * byte), 8), 8 * byte));
            bytes.fold(number(0), |all, one| terms.word(WordOp::Or, all, one))
        };
        let unless_clear = |bit, then, rest| terms.ite(self.is_clear(a, bit), rest, then);
        match op {
            Unary::Copy => a,
            Unary::SignExtend => self.sign_extended(a, bits, 64),
            Unary::CountOnes => (0..bits)
                .fold(number(0), |sum, bit| terms.word(WordOp::Add, sum, unless_clear(bit, number(1), number(0)))),
            Unary::LeadingZeros => {
                (0..bits).fold(number(bits), |rest, bit| unless_clear(bit, number(bits - 1 - bit), rest))
            }
            Unary::TrailingZeros => {
                (0..bits).rev().fold(number(bits), |rest, bit| unless_clear(bit, number(bit), rest))
            }
            Unary::SwapBytes => {
                let swapped = by_bytes(&|byte, at| self.shifted(WordOp::ShiftLeft, terms.truncate(byte, 64), 56 - at));
                self.shifted(WordOp::ShiftRight, swapped, 64 - bits)
            }
            Unary::Substitute | Unary::InverseSubstitute => {
                by_bytes(&|byte, at| self.table(byte, 8, 0, &|byte| op.apply(8, byte) << at & mask(bits)))
            }
        }
    }

    fn binary(&self, op: Binary, bits: u8, a: Ir, b: Ir) -> Ir {
        let (terms, width) = (&self.terms, u32::from(bits));
        let plain = |op| terms.word(op, a, b);
        let truth = |formula| terms.ite(formula, self.constant(1, 1), self.constant(0, 1));
        let doubled = |word| terms.truncate(word, 2 * width);
        let high = |product| terms.truncate(self.shifted(WordOp::ShiftRight, product, bits), width);
        let carryless = || {
            let zero = self.constant(0, 128);
            (0..bits).fold(zero, |sum, bit| {
                let row = self.shifted(WordOp::ShiftLeft, terms.truncate(a, 128), bit);
                terms.word(WordOp::Xor, sum, terms.ite(self.is_clear(b, bit), zero, row))
            })
        };
        match op {
            Binary::Add => plain(WordOp::Add),
            Binary::Subtract => plain(WordOp::Subtract),
            Binary::Multiply => plain(WordOp::Multiply),
            Binary::MultiplyHigh => high(terms.word(WordOp::Multiply, doubled(a), doubled(b))),
            Binary::SignedMultiplyHigh => {
                let [a, b] = [a, b].map(|word| self.sign_extended(word, bits, 2 * bits));
                high(terms.word(WordOp::Multiply, a, b))
            }
            Binary::And => plain(WordOp::And),
            Binary::Or => plain(WordOp::Or),
            Binary::Xor => plain(WordOp::Xor),
            Binary::ShiftLeft => plain(WordOp::ShiftLeft),
            Binary::ShiftRight => plain(WordOp::ShiftRight),
            Binary::SignedShiftRight => plain(WordOp::SignedShiftRight),
            Binary::RotateLeft => {
                let by = match bits.is_power_of_two() {
                    true => terms.word(WordOp::And, b, self.constant(u64::from(bits) - 1, width)),
                    false => terms.word(WordOp::Remainder, b, self.constant(bits.into(), width)),
                };
                let moved = terms.word(WordOp::ShiftLeft, doubled(a), doubled(by));
                terms.word(WordOp::Or, terms.truncate(moved, width), high(moved))
            }
            Binary::Equal => truth(terms.equal(a, b)),
            Binary::Less => truth(plain(WordOp::Less)),
            Binary::SignedLess => truth(plain(WordOp::SignedLess)),
            Binary::CarrylessLow => terms.truncate(carryless(), width),
            Binary::CarrylessHigh => terms.truncate(self.shifted(WordOp::ShiftRight, carryless(), 64), width),
        }
    }
}
