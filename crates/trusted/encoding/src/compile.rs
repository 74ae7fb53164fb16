//! Expressions as functions of the bits of a state: they are lowered to terms, and those are turned into diagrams.

use std::cell::RefCell;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Manager};
use twinproof_bits::{Blaster, Number};
use twinproof_budget::Stop;
use twinproof_ir::{Dialect, Environment, Lowering, Scalars, Sort, Term, Terms, sort_of};
use twinproof_model::{Expr, ExprKind, Halt, VarId};

use crate::layout::Field;

/// Something that an expression reads of one part of a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Variable(VarId),
    Among(Arc<FixedBitSet>),
    Final,
    Ended,
    /// The function without parameters that has this address.
    Definition(usize),
}

impl Feature {
    /// The part that an expression reads directly, and what of it.
    pub fn of(expr: &Expr) -> Option<(usize, Self)> {
        Some(match expr.kind() {
            ExprKind::Variable { part, variable } => (*part, Self::Variable(*variable)),
            ExprKind::Among { part, states } => (*part, Self::Among(states.clone())),
            ExprKind::Final { part } => (*part, Self::Final),
            ExprKind::Ended { part } => (*part, Self::Ended),
            ExprKind::Call { part, function, arguments } if arguments.is_empty() => {
                (*part, Self::Definition(Arc::as_ptr(function).addr()))
            }
            _ => return None,
        })
    }
}

/// Gives a scalar of a feature of a part, with its field. Without one, a definition is lowered, and `final` is false.
pub type Features<'a> = dyn Fn(usize, &Feature, usize) -> Option<(Number<'a, Manager>, &'a Field)> + 'a;

struct State<'a> {
    features: &'a Features<'a>,
    read: RefCell<FxHashMap<(usize, Feature), Option<Scalars>>>,
    numbers: RefCell<FxHashMap<Term, Number<'a, Manager>>>,
}

impl Environment for State<'_> {
    fn read(&self, part: usize, expr: &Expr, terms: &Terms) -> Option<Scalars> {
        let (_, feature) = Feature::of(expr)?;
        let scalar = |position| {
            let (number, field) = (self.features)(part, &feature, position)?;
            // Its bits may also spell values outside its type.
            let bounds = (field.low, field.low + (1 << field.width()) - 1);
            let variable = terms.variable_within(format!("?{}", terms.count()), sort_of(expr.ty()), Some(bounds));
            let number =
                if let Sort::Bits(width) = terms.sort(variable) { number.wrapped(width, false) } else { number };
            self.numbers.borrow_mut().insert(variable, number);
            Some(variable)
        };
        let read = || {
            let scalars: Option<Scalars> = (0..expr.ty().scalar_count()).map(scalar).collect();
            scalars.or_else(|| (feature == Feature::Final).then(|| [Term::FALSE].into()))
        };
        self.read.borrow_mut().entry((part, feature.clone())).or_insert_with(read).clone()
    }
}

/// Where each condition holds, and where it is a fault.
pub fn conditions<'a, 'e>(
    manager: &'a Manager,
    features: &'a Features<'a>,
    conditions: impl IntoIterator<Item = &'e Expr>,
) -> Vec<(Bdd, Bdd)> {
    let (terms, state) = (Terms::default(), State { features, read: Default::default(), numbers: Default::default() });
    let budget = manager.budget();
    let mut lowering = Lowering::new(&terms, &budget, &state).in_dialect(Dialect::Finite).sharing();
    let lower = |expr| match lowering.condition(expr) {
        Ok(condition) => [condition.holds, condition.fault],
        Err(halt) => {
            manager.stop(if let Halt::Stopped(stop) = halt { stop } else { Stop::Capacity });
            [Term::FALSE; 2]
        }
    };
    let lowered: Vec<[Term; 2]> = conditions.into_iter().map(lower).collect();
    let mut blaster = Blaster::new(manager, &terms);
    blaster.expect(lowered.as_flattened());
    let mut diagram = |term| blaster.formula(term, &mut |variable| state.numbers.borrow()[&variable].clone());
    lowered.into_iter().map(|[holds, fault]| (diagram(holds), diagram(fault))).collect()
}
