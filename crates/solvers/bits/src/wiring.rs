//! A circuit in the making, as gates for numbers and terms.

use std::cell::{Cell, RefCell, RefMut};

use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Aig, Draft, Literal, MAX_NODES};

use crate::{Gates, Number};

pub struct Wiring {
    draft: RefCell<Draft>,
    pub budget: Budget,
    /// The nodes that have been counted as work.
    counted: Cell<usize>,
}

impl Wiring {
    pub fn new(draft: Draft, budget: &Budget) -> Self {
        Self { counted: draft.aig.node_count().into(), draft: draft.into(), budget: budget.clone() }
    }

    pub fn draft(&self) -> RefMut<'_, Draft> {
        self.draft.borrow_mut()
    }

    pub fn aig(&self) -> RefMut<'_, Aig> {
        RefMut::map(self.draft(), |draft| &mut draft.aig)
    }

    pub fn leaves(&self, count: usize) -> Vec<Literal> {
        let mut aig = self.aig();
        (0..count).map(|_| aig.leaf()).collect()
    }

    /// Gives [`Stop::Capacity`] past [`MAX_NODES`].
    pub fn check(&self) -> Result<(), Stop> {
        let size = self.aig().node_count();
        self.budget.spend((size - self.counted.replace(size)) as u64)?;
        if size > MAX_NODES { Err(Stop::Capacity) } else { Ok(()) }
    }

    pub fn number(&self, bits: &[Literal], signed: bool) -> Number<'_, Self> {
        match signed && !bits.is_empty() {
            true => Number::signed(self, bits.to_vec()),
            false => Number::unsigned(self, bits.iter().copied()),
        }
    }

    pub fn choose(&self, test: Literal, then: &[Literal], otherwise: &[Literal]) -> Vec<Literal> {
        let mut aig = self.aig();
        then.iter().zip(otherwise).map(|(then, otherwise)| aig.select(test, *then, *otherwise)).collect()
    }
}

impl Gates for Wiring {
    type Bit = Literal;

    fn constant(&self, truth: bool) -> Literal {
        Literal::constant(truth)
    }

    fn not(&self, a: &Literal) -> Literal {
        !*a
    }

    fn select(&self, test: &Literal, then: &Literal, otherwise: &Literal) -> Literal {
        self.aig().select(*test, *then, *otherwise)
    }

    fn may_go_on(&self) -> bool {
        self.check().is_ok()
    }

    fn and(&self, a: &Literal, b: &Literal) -> Literal {
        self.aig().and(*a, *b)
    }

    fn xor(&self, a: &Literal, b: &Literal) -> Literal {
        self.aig().xor(*a, *b)
    }
}
