//! What bits are made of: decision diagrams, or the wires of a circuit for the SAT solver.

use std::cell::RefCell;

use twinproof_bdd::{Bdd, Manager};
use twinproof_sat::{Bit, Circuit, Logic};

pub trait Gates {
    /// Equal bits are the same function.
    type Bit: Clone + Eq;

    fn constant(&self, truth: bool) -> Self::Bit;

    fn not(&self, a: &Self::Bit) -> Self::Bit;

    fn select(&self, test: &Self::Bit, then: &Self::Bit, otherwise: &Self::Bit) -> Self::Bit;

    /// Once this is false, results mean nothing, and the owner of the gates tells why.
    fn may_go_on(&self) -> bool;

    fn and(&self, a: &Self::Bit, b: &Self::Bit) -> Self::Bit {
        self.select(a, b, &self.constant(false))
    }

    fn xor(&self, a: &Self::Bit, b: &Self::Bit) -> Self::Bit {
        self.select(a, &self.not(b), b)
    }
}

impl Gates for Manager {
    type Bit = Bdd;

    fn constant(&self, truth: bool) -> Bdd {
        Manager::constant(self, truth)
    }

    fn not(&self, a: &Bdd) -> Bdd {
        !a
    }

    fn select(&self, test: &Bdd, then: &Bdd, otherwise: &Bdd) -> Bdd {
        test.select(then, otherwise)
    }

    fn may_go_on(&self) -> bool {
        self.check().is_ok()
    }

    fn and(&self, a: &Bdd, b: &Bdd) -> Bdd {
        a & b
    }

    fn xor(&self, a: &Bdd, b: &Bdd) -> Bdd {
        a ^ b
    }
}

impl Gates for RefCell<Circuit> {
    type Bit = Bit;

    fn constant(&self, truth: bool) -> Bit {
        if truth { self.borrow().truth() } else { !self.borrow().truth() }
    }

    fn not(&self, a: &Bit) -> Bit {
        !*a
    }

    fn select(&self, test: &Bit, then: &Bit, otherwise: &Bit) -> Bit {
        self.borrow_mut().select(*test, *then, *otherwise)
    }

    fn may_go_on(&self) -> bool {
        self.borrow_mut().count_growth().is_ok()
    }
}
