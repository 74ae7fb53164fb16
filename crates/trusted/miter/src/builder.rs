//! From values and terms to the gates of a miter.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use twinproof_bits::{Blaster, Number, Wiring};
use twinproof_ir::{Dialect, Environment, Lowering, Scalars, Term, Terms, sort_of};
use twinproof_model::circuit::{Latch, Literal, Role, Signal};
use twinproof_model::{Expr, ExprKind, Halt, Type, VarId};

use crate::Names;

pub struct Builder<'w> {
    pub wiring: &'w Wiring,
    pub terms: Terms,
    pub names: RefCell<Names>,
    /// The variables of the terms, each with its stored bits and its type.
    pub symbols: RefCell<FxHashMap<Term, (Vec<Literal>, Type)>>,
    blaster: RefCell<Blaster<'w, Wiring>>,
}

/// Where a condition holds, and where it is a fault.
#[derive(Clone, Copy)]
pub struct Condition {
    pub holds: Literal,
    pub fault: Literal,
}

/// Gives a variable of a part.
pub struct Reads<'a>(pub &'a dyn Fn(usize, VarId) -> Scalars);

impl Environment for Reads<'_> {
    fn read(&self, part: usize, expr: &Expr, _: &Terms) -> Option<Scalars> {
        match expr.kind() {
            ExprKind::Variable { variable, .. } => Some(self.0(part, *variable)),
            ExprKind::Final { .. } | ExprKind::Ended { .. } => Some([Term::FALSE].into()),
            _ => None,
        }
    }
}

/// A scalar is stored as its distance from this value, in so many bits.
pub fn storage(ty: &Type) -> (i128, usize) {
    match *ty.scalar() {
        Type::Word { bits, .. } => (0, bits as usize),
        ref other => {
            let (low, high) = other.bounds().expect("only finite types are stored");
            (low, (i128::BITS - (high - low).leading_zeros()) as usize)
        }
    }
}

impl<'w> Builder<'w> {
    pub fn new(wiring: &'w Wiring, terms: &Terms) -> Self {
        let (names, symbols) = Default::default();
        Self { wiring, terms: terms.clone(), names, symbols, blaster: Blaster::new(wiring, terms).into() }
    }

    /// Inputs, until they are [made latches](Self::keep).
    pub fn leaves(&self, run: usize, name: &str, count: usize) -> Vec<Literal> {
        let leaves = self.wiring.leaves(count);
        self.names.borrow_mut().add(run, name, &leaves);
        leaves
    }

    /// Without `first`, it starts with any value.
    pub fn keep(&self, leaf: Literal, next: Literal, first: Option<bool>) {
        self.wiring.draft().define(leaf, Role::Latch(Latch { next, first: first.map_or(leaf, Literal::constant) }));
    }

    /// Whether stored bits stand for a value of the type.
    pub fn is_typed(&self, bits: &[Literal], ty: &Type) -> Literal {
        let stored = self.wiring.number(bits, false);
        let widest = ty.scalar().bounds().map(|(low, high)| stored.like(high - low));
        widest.map_or(Literal::TRUE, |widest| !widest.is_less(&stored))
    }

    /// The bits of any scalar of a type, in each cycle.
    pub fn choice(&self, run: usize, name: &str, ty: &Type) -> Vec<Literal> {
        let bits = self.leaves(run, name, storage(ty).1);
        self.wiring.choose(self.is_typed(&bits, ty), &bits, &vec![Literal::FALSE; bits.len()])
    }

    pub fn bind(&self, variable: Term, bits: &[Literal], ty: &Type) {
        self.symbols.borrow_mut().insert(variable, (bits.to_vec(), ty.scalar().clone()));
    }

    /// A term for the scalar that is stored in these bits.
    pub fn symbol(&self, bits: &[Literal], ty: &Type) -> Term {
        let variable =
            self.terms.variable_within(format!("?{}", self.terms.count()), sort_of(ty), ty.scalar().bounds());
        self.bind(variable, bits, ty);
        variable
    }

    /// The scalars of a signal, given the literal of each node of its circuit.
    pub fn signal(&self, signal: &Signal, image: impl Fn(Literal) -> Literal) -> Scalars {
        signal.words().map(|bits| self.symbol(&Vec::from_iter(bits.iter().copied().map(&image)), &signal.ty)).collect()
    }

    fn number(&self, term: Term) -> Result<Number<'w, Wiring>, Halt> {
        let mut is_unbounded = false;
        let number = self.blaster.borrow_mut().number(term, &mut |variable| {
            let symbols = self.symbols.borrow();
            is_unbounded |= !symbols.contains_key(&variable);
            let (bits, low) = symbols.get(&variable).map_or((&[][..], 0), |(bits, ty)| (bits, storage(ty).0));
            let stored = self.wiring.number(bits, false);
            stored.plus(&stored.like(low))
        });
        self.wiring.check()?;
        if is_unbounded { Err(Halt::Unsupported("a value has no bounds".into())) } else { Ok(Number::clone(&number)) }
    }

    pub fn truth(&self, formula: Term) -> Result<Literal, Halt> {
        Ok(*self.number(formula)?.bit(0))
    }

    /// The bits in which a scalar is stored.
    pub fn stored(&self, scalar: Term, ty: &Type) -> Result<Vec<Literal>, Halt> {
        let (number, (low, width)) = (self.number(scalar)?, storage(ty));
        Ok(number.minus(&number.like(low)).low_bits(width))
    }

    pub fn lowering<'a>(&'a self, reads: &'a Reads) -> Lowering<'a> {
        Lowering::new(&self.terms, &self.wiring.budget, reads).in_dialect(Dialect::Finite).sharing()
    }

    pub fn condition(&self, lowering: &mut Lowering, expr: &Expr) -> Result<Condition, Halt> {
        let lowered = lowering.condition(expr)?;
        Ok(Condition { holds: self.truth(lowered.holds)?, fault: self.truth(lowered.fault)? })
    }
}
