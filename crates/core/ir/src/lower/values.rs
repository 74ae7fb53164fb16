//! Values as terms. An array is the row of its scalars, which keeps every question free of the theory of arrays.

use std::rc::Rc;

use crate::{Model, Sort, Term, Terms};
use twinproof_model::{Type, Value};

/// The scalars of a value, in order.
pub type Scalars = Rc<[Term]>;

/// The sort of the scalars of a type. Ranges and enumerations are integers.
pub fn sort_of(ty: &Type) -> Sort {
    match ty.scalar() {
        Type::Bool => Sort::Bool,
        Type::Word { bits, .. } => Sort::Bits(*bits),
        _ => Sort::Int,
    }
}

pub fn constants(terms: &Terms, value: &Value, ty: &Type) -> Scalars {
    match value {
        Value::Bool(truth) => [terms.truth(*truth)].into(),
        Value::Int(number) => [terms.constant(number.clone(), sort_of(ty))].into(),
        Value::Array(items) => items.iter().flat_map(|item| constants(terms, item, ty).to_vec()).collect(),
    }
}

/// Variables for a value of this type. The name must not be in use for another value.
pub fn variables(terms: &Terms, name: &str, ty: &Type) -> Scalars {
    match ty {
        Type::Array(..) => {
            (0..ty.scalar_count()).map(|at| terms.variable(format!("{name}_{at}"), sort_of(ty))).collect()
        }
        _ => [terms.variable(name, sort_of(ty))].into(),
    }
}

/// That the scalars lie in their range or enumeration.
pub fn well_typed(terms: &Terms, scalars: &[Term], ty: &Type) -> Term {
    match ty.scalar().bounds().filter(|_| sort_of(ty) == Sort::Int) {
        Some((low, high)) => terms.all(scalars.iter().map(|scalar| terms.within(*scalar, low, high))),
        None => Term::TRUE,
    }
}

pub fn read_value(model: &Model, scalars: &[Term], ty: &Type) -> Value {
    match ty {
        Type::Bool => Value::Bool(model.holds(scalars[0])),
        Type::Array(element, length) => {
            let size = element.scalar_count();
            Value::array((0..*length).map(|at| read_value(model, &scalars[at * size..][..size], element)).collect())
        }
        _ => Value::Int(ty.wrap(model.value(scalars[0]))),
    }
}

pub fn choose(terms: &Terms, condition: Term, then: &Scalars, otherwise: &Scalars) -> Scalars {
    if Rc::ptr_eq(then, otherwise) {
        return then.clone();
    }
    then.iter().zip(otherwise.iter()).map(|(a, b)| terms.ite(condition, *a, *b)).collect()
}
