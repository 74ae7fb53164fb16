//! How values came from the inputs, as a shared graph. A value may always lose its term, which keeps the graph small.

use rustc_hash::FxHashMap;
use twinproof_machine::{Binary, Unary, mask};

use super::range::Range;
use super::value::Value;

/// Indices and conditions are short computations, and ciphers are not.
const PUBLIC_DEPTH: u32 = 32;
/// So many unknown bits of a value without a term are worth a variable.
const NARROW_BITS: u32 = 16;
const MOST_NODES: usize = 1 << 20;

/// It is greater than its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u32);

impl Term {
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u64),
    Variable(u32),
    Unary(Unary, u8, Term),
    Binary(Binary, u8, Term, Term),
    Select(Term, Term, Term),
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Term> {
        let (terms, count) = match self {
            Self::Constant(_) | Self::Variable(_) => ([Term::NONE; 3], 0),
            Self::Unary(_, _, a) => ([a; 3], 1),
            Self::Binary(_, _, a, b) => ([a, b, b], 2),
            Self::Select(test, then, otherwise) => ([test, then, otherwise], 3),
        };
        terms.into_iter().take(count)
    }

    /// The bits that it can have.
    pub fn mask(self) -> u64 {
        match self {
            Self::Binary(op, ..) if op.is_comparison() => 1,
            Self::Binary(_, bits, ..) | Self::Unary(Unary::Copy, bits, _) => mask(bits),
            _ => u64::MAX,
        }
    }
}

/// Up to 8 bytes of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// How many inputs were requested before.
    pub request: usize,
    pub offset: usize,
    pub bytes: usize,
    pub is_secret: bool,
}

/// Any word with these bits in this range.
#[derive(Clone, Copy)]
pub struct Variable {
    pub bits: Value,
    pub range: Range,
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub node: Node,
    /// A hash of the set of its variables, one bit for each.
    pub support: u64,
    depth: u32,
    /// Whether one of its variables has a secret bit.
    pub is_secret: bool,
}

pub struct Graph {
    entries: Vec<Entry>,
    variables: Vec<Variable>,
    shared: FxHashMap<Node, Term>,
    /// Without this, only short computations on public values have terms.
    pub names_secrets: bool,
}

impl std::ops::Index<Term> for Graph {
    type Output = Entry;

    fn index(&self, term: Term) -> &Entry {
        &self.entries[term.0 as usize]
    }
}

impl Graph {
    pub fn new(names_secrets: bool) -> Self {
        let none = Entry { node: Node::Constant(0), support: 0, depth: 0, is_secret: false };
        Self { entries: vec![none], variables: Vec::new(), shared: FxHashMap::default(), names_secrets }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn variable(&self, term: Term) -> Option<&Variable> {
        let Node::Variable(index) = self[term].node else { return None };
        Some(&self.variables[index as usize])
    }

    fn push(&mut self, entry: Entry) -> Term {
        self.entries.push(entry);
        Term(self.entries.len() as u32 - 1)
    }

    /// A value with these bits that has a new variable as its term, if it may have one.
    pub fn fresh(&mut self, bits: Value, range: Range, origin: Option<Origin>) -> Value {
        let bits = bits.within(range).named(Term::NONE);
        if bits.is_known() || bits.secret != 0 && !self.names_secrets || self.size() > 2 * MOST_NODES {
            return bits;
        }
        bits.named(self.declare(Variable { bits, range: range.meet(bits.range()).unwrap_or(range), origin }))
    }

    fn declare(&mut self, variable: Variable) -> Term {
        let index = self.variables.len() as u32;
        self.variables.push(variable);
        let is_secret = variable.bits.secret != 0;
        self.push(Entry { node: Node::Variable(index), support: 1 << (index % 64), depth: 0, is_secret })
    }

    fn intern(&mut self, node: Node) -> Term {
        if let Some(&term) = self.shared.get(&node) {
            return term;
        }
        let mut entry = Entry { node, support: 0, depth: 0, is_secret: false };
        for operand in node.operands() {
            entry.support |= self[operand].support;
            entry.depth = entry.depth.max(self[operand].depth + 1);
            entry.is_secret |= self[operand].is_secret;
        }
        let term = self.push(entry);
        self.shared.insert(node, term);
        term
    }

    /// Its term, a constant, or else a new variable.
    pub fn name(&mut self, value: Value) -> Term {
        match value {
            _ if value.is_known() => self.intern(Node::Constant(value.ones)),
            _ if value.is_named() => value.term,
            _ => self.declare(Variable { bits: value, range: value.range(), origin: None }),
        }
    }

    fn deserves_term(&self, result: Value, operands: &[Value]) -> bool {
        let is_simple = |it: &Value| {
            let is_short = self[it.term].depth < PUBLIC_DEPTH;
            it.secret == 0 && if it.is_named() { is_short } else { it.unknown.count_ones() <= NARROW_BITS }
        };
        !result.is_known()
            && self.size() < MOST_NODES
            && operands.iter().any(|it| it.is_named())
            && (self.names_secrets || operands.iter().all(is_simple))
    }

    pub fn constant(&self, term: Term) -> Option<u64> {
        if let Node::Constant(value) = self[term].node { Some(value) } else { None }
    }

    #[inline(never)]
    pub fn unary(&mut self, op: Unary, bits: u8, a: Value) -> Value {
        let result = Value::unary(op, bits, a);
        match op {
            Unary::Copy if a.greatest() <= mask(bits) => a,
            Unary::SignExtend if a.greatest() <= mask(bits) >> 1 => a,
            _ if !self.deserves_term(result, &[a]) => result,
            // What is read back from a wider place is the same term as what is read there in part.
            Unary::Copy => match self[a.term].node {
                Node::Unary(Unary::Copy | Unary::SignExtend, kept, whole) if kept >= bits => {
                    result.named(self.intern(Node::Unary(op, bits, whole)))
                }
                _ => result.named(self.intern(Node::Unary(op, bits, a.term))),
            },
            _ => {
                let a = self.unary(Unary::Copy, bits, a);
                let a = self.name(a);
                result.named(self.intern(Node::Unary(op, bits, a)))
            }
        }
    }

    #[inline(never)]
    pub fn binary(&mut self, op: Binary, bits: u8, a: Value, b: Value) -> Value {
        use Binary::*;
        let result = Value::binary(op, bits, a, b);
        if !self.deserves_term(result, &[a, b]) {
            return result;
        }
        let (mut a, mut b) = (self.unary(Unary::Copy, bits, a), self.unary(Unary::Copy, bits, b));
        if a.is_known() && matches!(op, Add | Multiply | And | Or | Xor | Equal) {
            (a, b) = (b, a);
        }
        let (is_same, constant) = (a.is_named() && a.term == b.term, b.is_known().then_some(b.ones));
        let node = match (op, constant) {
            (And | Or, _) if is_same => return a,
            (Subtract | Xor | Less | SignedLess | Equal, _) if is_same => return Value::known((op == Equal).into()),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight | RotateLeft, Some(0)) => return a,
            (And, Some(kept)) if a.greatest() & !kept == 0 => return a,
            // A pointer that moves keeps a short term.
            (Add | Subtract, Some(step)) => {
                let (base, offset) = match self[a.term].node {
                    Node::Binary(Add, width, base, offset) if width == bits => {
                        self.constant(offset).map_or((a.term, 0), |offset| (base, offset))
                    }
                    _ => (self.name(a), 0),
                };
                Node::Binary(Add, bits, base, self.intern(Node::Constant(op.apply(bits, offset, step))))
            }
            _ => Node::Binary(op, bits, self.name(a), self.name(b)),
        };
        result.named(self.intern(node))
    }

    #[inline(never)]
    pub fn select(&mut self, test: Value, then: Value, otherwise: Value) -> Value {
        let result = Value::select(test, then, otherwise);
        if test.truth().is_some() || !self.deserves_term(result, &[test, then, otherwise]) {
            return result;
        }
        let node = Node::Select(self.name(test), self.name(then), self.name(otherwise));
        result.named(self.intern(node))
    }

    /// So many bytes of a term from the first of them on, which are known to have these bits.
    pub fn part(&mut self, whole: Term, first: u8, bytes: u8, bits: Value) -> Value {
        let greatest = self.variable(whole).map_or(self[whole].node.mask(), |it| it.bits.greatest());
        let mut term = whole;
        if first > 0 {
            let by = self.intern(Node::Constant(8 * u64::from(first)));
            term = self.intern(Node::Binary(Binary::ShiftRight, 64, term, by));
        }
        if greatest > mask(8 * bytes) {
            term = self.intern(Node::Unary(Unary::Copy, 8 * bytes, term));
        }
        bits.named(term)
    }

    /// Whether a value is 0, as 0 or 1.
    pub fn not(&mut self, a: Value) -> Value {
        self.binary(Binary::Equal, 64, a, Value::known(0))
    }
}
