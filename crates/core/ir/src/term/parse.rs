//! Terms from SMT-LIB: those in the solver's answers and in certificates. Sorts are checked, since neither is trusted.

use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use twinproof_source::sexp::{Sexp, Sexps};

use crate::WORD_OPS;
use crate::{Node, Sort, Term, Terms, WordOp};

/// How deep a term may nest, a chain of `let` aside.
const MAX_DEPTH: usize = 200;
const MAX_WIDTH: u32 = 128;
/// How many bits a product may have, with one for each variable. A few lines of `let` could square without end.
const MAX_WEIGHT: u64 = 1 << 16;

pub struct Parser<'a> {
    terms: &'a Terms,
    /// For each name, its meanings, the innermost last.
    names: FxHashMap<String, Vec<Term>>,
    weights: FxHashMap<Term, u64>,
}

impl Terms {
    /// The terms that [`Self::text`] wrote, if they are well sorted and have no other variables than these.
    pub fn parse(&self, text: &str, variables: &[Term]) -> Option<Vec<Term>> {
        let named = variables.iter().filter_map(|variable| match &*self.node(*variable) {
            Node::Variable(name) => Some((name.clone(), vec![*variable])),
            _ => None,
        });
        let sexps = Sexps::parse(text).ok()?;
        let [whole] = sexps.items()[..] else { return None };
        Parser::new(self, named.collect()).under_lets(whole, 0, |parser, list| parser.all(&list.items(), 0))
    }
}

/// A number without a sign or separators, which the reader of `BigInt` would take.
fn natural(digits: &str, radix: u32) -> Option<BigInt> {
    let is_plain = digits.len() as u64 <= MAX_WEIGHT / 4 && digits.chars().all(|digit| digit.is_digit(radix));
    BigInt::parse_bytes(is_plain.then_some(digits.as_bytes())?, radix)
}

impl<'a> Parser<'a> {
    pub fn new(terms: &'a Terms, names: FxHashMap<String, Vec<Term>>) -> Self {
        Self { terms, names, weights: FxHashMap::default() }
    }

    pub fn term(&mut self, sexp: Sexp, depth: usize) -> Option<Term> {
        (depth < MAX_DEPTH).then_some(())?;
        self.under_lets(sexp, depth, |parser, body| match body.atom() {
            Some(atom) => parser.atom(atom),
            None => parser.list(&body.items(), depth),
        })
    }

    fn all(&mut self, items: &[Sexp], depth: usize) -> Option<Vec<Term>> {
        items.iter().map(|item| self.term(*item, depth + 1)).collect()
    }

    fn under_lets<T>(
        &mut self,
        mut sexp: Sexp,
        depth: usize,
        read: impl Fn(&mut Self, Sexp) -> Option<T>,
    ) -> Option<T> {
        let mut bound = Vec::new();
        while let Some(("let", rest)) = sexp.form() {
            let [bindings, body] = rest[..] else { return None };
            let values = bindings.items().into_iter().map(|binding| {
                let (name, value) = binding.form()?;
                Some((name, self.term(*value.first()?, depth + 1)?))
            });
            for (name, value) in values.collect::<Option<Vec<_>>>()? {
                self.names.entry(name.to_owned()).or_default().push(value);
                bound.push(name);
            }
            sexp = body;
        }
        let result = read(self, sexp);
        bound.into_iter().for_each(|name| _ = self.names.get_mut(name).map(Vec::pop));
        result
    }

    fn atom(&self, atom: &str) -> Option<Term> {
        let word = |digits: &str, radix: u32| {
            let width = width(digits.len().checked_mul(radix.ilog2() as usize)?)?;
            Some(self.terms.constant(natural(digits, radix)?, Sort::Bits(width)))
        };
        match (atom, atom.split_at_checked(2)) {
            ("true" | "false", _) => Some(self.terms.truth(atom == "true")),
            (_, Some(("#x", digits))) => word(digits, 16),
            (_, Some(("#b", digits))) => word(digits, 2),
            _ if let Some(number) = natural(atom, 10) => Some(self.terms.integer(number)),
            _ => self.names.get(atom)?.last().copied(),
        }
    }

    fn list(&mut self, items: &[Sexp], depth: usize) -> Option<Term> {
        let (terms, (head, rest)) = (self.terms, items.split_first()?);
        let index = |sexp: &Sexp| sexp.atom()?.parse::<u16>().ok().map(usize::from);
        match (head.atom(), rest) {
            (Some("!"), [term, ..]) => self.term(*term, depth + 1),
            (Some("_"), [value, bits]) => {
                let value = natural(value.atom()?.strip_prefix("bv")?, 10)?;
                Some(terms.constant(value, Sort::Bits(width(index(bits)?)?)))
            }
            (Some(name), _) => {
                let operands = self.all(rest, depth)?;
                let weight = |term: &Term| {
                    terms.value(*term).map_or(self.weights.get(term).copied().unwrap_or(1), |value| value.bits())
                };
                let weights = operands.iter().map(weight);
                let weight = if name == "*" { weights.sum() } else { weights.max().unwrap_or(0) };
                let term = operation(terms, name, Some(&operands).filter(|_| weight <= MAX_WEIGHT)?)?;
                self.weights.entry(term).or_insert(weight);
                Some(term)
            }
            (None, [operand]) => {
                let (("_", indices), a) = (head.form()?, self.term(*operand, depth + 1)?) else { return None };
                let (name, indices) = indices.split_first()?;
                match (name.atom()?, &indices.iter().map(index).collect::<Option<Vec<_>>>()?[..], terms.sort(a)) {
                    ("int2bv" | "int_to_bv", &[to], Sort::Int) => Some(terms.truncate(a, width(to)?)),
                    ("zero_extend", &[more], Sort::Bits(from)) => Some(terms.truncate(a, width(from as usize + more)?)),
                    ("extract", &[high, low], sort @ Sort::Bits(from)) if low <= high && high < from as usize => {
                        let shifted = terms.word(WordOp::ShiftRight, a, terms.constant(low, sort));
                        Some(terms.truncate(shifted, width(high - low + 1)?))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

fn width(bits: usize) -> Option<u32> {
    u32::try_from(bits).ok().filter(|bits| (1..=MAX_WIDTH).contains(bits))
}

fn operation(terms: &Terms, name: &str, operands: &[Term]) -> Option<Term> {
    let sort = operands.last().map_or(Sort::Bool, |last| terms.sort(*last));
    let (condition, alike) = operands.split_at_checked(usize::from(name == "ite"))?;
    let is_sorted = |operands: &[Term], sort| operands.iter().all(|operand| terms.sort(*operand) == sort);
    (is_sorted(condition, Sort::Bool) && is_sorted(alike, sort)).then_some(())?;
    let fold = |op: &dyn Fn(Term, Term) -> Term| operands.iter().copied().reduce(op);
    let chain = |holds: &dyn Fn(Term, Term) -> Term| {
        (operands.len() > 1).then(|| terms.all(operands.windows(2).map(|pair| holds(pair[0], pair[1]))))
    };
    let differ = |a, b| terms.not(terms.equal(a, b));
    Some(match (name, sort, operands) {
        ("ite", _, &[condition, a, b]) => terms.ite(condition, a, b),
        ("=", ..) => chain(&|a, b| terms.equal(a, b))?,
        ("distinct", _, &[a, b]) => differ(a, b),
        ("not", Sort::Bool, &[a]) => terms.not(a),
        ("and", Sort::Bool, _) => terms.all(operands.iter().copied()),
        ("or", Sort::Bool, _) => terms.any(operands.iter().copied()),
        ("xor", Sort::Bool, _) => fold(&differ)?,
        ("=>", Sort::Bool, [_, _, ..]) => operands.iter().copied().rev().reduce(|b, a| terms.implies(a, b))?,
        ("<=", Sort::Int, _) => chain(&|a, b| terms.at_most(a, b))?,
        (">=", Sort::Int, _) => chain(&|a, b| terms.at_most(b, a))?,
        ("<", Sort::Int, _) => chain(&|a, b| terms.less(a, b))?,
        (">", Sort::Int, _) => chain(&|a, b| terms.less(b, a))?,
        ("abs", Sort::Int, &[a]) => terms.ite(terms.less(a, terms.integer(0)), terms.subtract(terms.integer(0), a), a),
        ("-", Sort::Int, &[a]) => terms.subtract(terms.integer(0), a),
        ("-", Sort::Int, _) => fold(&|a, b| terms.subtract(a, b))?,
        ("+", Sort::Int, _) => fold(&|a, b| terms.add(a, b))?,
        ("*", Sort::Int, _) => fold(&|a, b| terms.multiply(a, b))?,
        ("div", Sort::Int, &[a, b]) => terms.divide(a, b),
        ("mod", Sort::Int, &[a, b]) => terms.modulo(a, b),
        ("bv2nat" | "bv2int" | "ubv_to_int", Sort::Bits(_), &[a]) => terms.natural(a),
        ("bvnot", Sort::Bits(_), &[a]) => terms.word(WordOp::Xor, a, terms.constant(-1, sort)),
        ("bvneg", Sort::Bits(_), &[a]) => terms.word(WordOp::Subtract, terms.constant(0, sort), a),
        ("bvugt", Sort::Bits(_), &[a, b]) => terms.word(WordOp::Less, b, a),
        ("bvsgt", Sort::Bits(_), &[a, b]) => terms.word(WordOp::SignedLess, b, a),
        ("bvule", Sort::Bits(_), &[a, b]) | ("bvuge", Sort::Bits(_), &[b, a]) => {
            terms.not(terms.word(WordOp::Less, b, a))
        }
        ("bvsle", Sort::Bits(_), &[a, b]) | ("bvsge", Sort::Bits(_), &[b, a]) => {
            terms.not(terms.word(WordOp::SignedLess, b, a))
        }
        (_, _, [_]) | ("bvult" | "bvslt", _, [_, _, _, ..]) => return None,
        (_, Sort::Bits(_), _) => {
            let (op, _) = WORD_OPS.iter().find(|(_, listed)| *listed == name)?;
            fold(&|a, b| terms.word(*op, a, b))?
        }
        _ => return None,
    })
}
