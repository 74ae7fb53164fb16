//! And-inverter graphs with structural hashing (Kuehlmann et al., 2002), and their meaning.

use std::ops::{BitAnd, BitXor, Not};

use rustc_hash::FxHashMap;

/// A node of an [`Aig`], or its negation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(u32);

impl Literal {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn of(node: usize) -> Self {
        Self(2 * node as u32)
    }

    pub fn constant(truth: bool) -> Self {
        Self(truth.into())
    }

    pub fn node(self) -> usize {
        (self.0 / 2) as usize
    }

    /// Twice its node, and one more if it is negated.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_constant(self) -> bool {
        self.node() == 0
    }

    /// Its value, given those of the nodes.
    #[inline]
    pub fn value<V: Lanes>(self, values: &[V]) -> V {
        values[self.node()] ^ V::all(self.is_negated())
    }

    /// What it stands for, given what each node does.
    pub fn image(self, images: &[Literal]) -> Literal {
        images[self.node()] ^ self.is_negated()
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Negates it if the operand is true.
impl BitXor<bool> for Literal {
    type Output = Self;

    fn bitxor(self, negates: bool) -> Self {
        Self(self.0 ^ u32::from(negates))
    }
}

/// The truth values of one run, or of several side by side.
pub trait Lanes: Copy + BitAnd<Output = Self> + BitXor<Output = Self> {
    fn all(truth: bool) -> Self;
}

impl Lanes for bool {
    fn all(truth: bool) -> Self {
        truth
    }
}

impl Lanes for u64 {
    fn all(truth: bool) -> Self {
        u64::from(truth).wrapping_neg()
    }
}

/// Node 0 is false. Each other is a leaf, or the conjunction of two earlier literals.
#[derive(Clone, Debug)]
pub struct Aig {
    operands: Vec<[Literal; 2]>,
    shared: FxHashMap<[Literal; 2], Literal>,
}

/// No gate has constant operands.
const LEAF: [Literal; 2] = [Literal::FALSE; 2];

impl Default for Aig {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Aig {
    pub fn with_capacity(nodes: usize) -> Self {
        let mut operands = Vec::with_capacity(nodes + 1);
        operands.push(LEAF);
        Self { operands, shared: FxHashMap::with_capacity_and_hasher(nodes, Default::default()) }
    }

    pub fn node_count(&self) -> usize {
        self.operands.len()
    }

    /// The operands, if the node is a gate.
    #[inline]
    pub fn gate(&self, node: usize) -> Option<[Literal; 2]> {
        Some(self.operands[node]).filter(|operands| operands[0] != Literal::FALSE)
    }

    pub fn leaf(&mut self) -> Literal {
        self.operands.push(LEAF);
        Literal::of(self.operands.len() - 1)
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let (a, b) = (a.min(b), a.max(b));
        if a == Literal::FALSE || a == !b {
            return Literal::FALSE;
        } else if a == Literal::TRUE || a == b {
            return b;
        }
        // Only the later of the two can have the other as an operand.
        match self.gate(b.node()) {
            Some(inner) if inner.contains(&!a) => return if b.is_negated() { a } else { Literal::FALSE },
            Some(inner) if inner.contains(&a) && !b.is_negated() => return b,
            _ => {}
        }
        *self.shared.entry([a, b]).or_insert_with(|| {
            self.operands.push([a, b]);
            Literal::of(self.operands.len() - 1)
        })
    }

    pub fn or(&mut self, a: Literal, b: Literal) -> Literal {
        !self.and(!a, !b)
    }

    pub fn select(&mut self, test: Literal, then: Literal, otherwise: Literal) -> Literal {
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Literal::TRUE, _) => self.or(test, otherwise),
            (_, Literal::TRUE) => self.or(!test, then),
            _ => {
                let cases = [self.and(test, then), self.and(!test, otherwise)];
                self.or(cases[0], cases[1])
            }
        }
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let [plain_a, plain_b] = [a, b].map(|literal| Literal::of(literal.node()));
        self.select(plain_a, !plain_b, plain_b) ^ a.is_negated() ^ b.is_negated()
    }

    pub fn all(&mut self, operands: impl IntoIterator<Item = Literal>) -> Literal {
        operands.into_iter().fold(Literal::TRUE, |all, one| self.and(all, one))
    }

    pub fn any(&mut self, operands: impl IntoIterator<Item = Literal>) -> Literal {
        !self.all(operands.into_iter().map(Not::not))
    }

    /// Whether two rows of bits differ.
    pub fn differ(&mut self, pairs: impl IntoIterator<Item = (Literal, Literal)>) -> Literal {
        let each: Vec<Literal> = pairs.into_iter().map(|(a, b)| self.xor(a, b)).collect();
        self.any(each)
    }

    /// The test and the two cases, if the node is what [`Self::select`] makes.
    pub fn as_selection(&self, node: usize) -> Option<[Literal; 3]> {
        let [left, right] = self.gate(node).filter(|both| both.iter().all(|it| it.is_negated()))?;
        let (left, right) = (self.gate(left.node())?, self.gate(right.node())?);
        let mut pairs = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        pairs.find(|&(l, r)| left[l] == !right[r]).map(|(l, r)| [left[l], !left[1 - l], !right[1 - r]])
    }

    /// The members of a conjunction, at any depth.
    pub fn conjuncts(&self, root: Literal) -> Vec<Literal> {
        let (mut seen, mut found) = (rustc_hash::FxHashSet::from_iter([Literal::TRUE]), Vec::new());
        let mut pending = vec![root];
        while let Some(literal) = pending.pop() {
            match self.gate(literal.node()) {
                _ if !seen.insert(literal) => {}
                Some(operands) if !literal.is_negated() && self.as_selection(literal.node()).is_none() => {
                    pending.extend(operands)
                }
                _ => found.push(literal),
            }
        }
        found
    }

    /// The nodes that the roots are built from, each after its operands. The constant is left out.
    pub fn cone(&self, roots: impl IntoIterator<Item = Literal>) -> Vec<usize> {
        let mut seen = fixedbitset::FixedBitSet::with_capacity(self.node_count());
        let mut pending: Vec<Literal> = roots.into_iter().collect();
        while let Some(literal) = pending.pop() {
            if !literal.is_constant() && !seen.put(literal.node()) {
                pending.extend(self.gate(literal.node()).into_iter().flatten());
            }
        }
        seen.ones().collect()
    }

    /// Gives each of these gates its value. They come in order, and the leaves have theirs.
    pub fn evaluate<V: Lanes>(&self, gates: impl IntoIterator<Item = usize>, values: &mut [V]) {
        for node in gates {
            let [a, b] = self.operands[node];
            values[node] = a.value(values) & b.value(values);
        }
    }

    /// Builds these gates of another graph here, and notes their images. They come in order, and the leaves have theirs.
    pub fn copy(&mut self, source: &Aig, gates: impl IntoIterator<Item = usize>, images: &mut [Literal]) {
        for node in gates {
            if let Some([a, b]) = source.gate(node) {
                images[node] = self.and(a.image(images), b.image(images));
            }
        }
    }
}
