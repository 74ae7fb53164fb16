//! Expressions as functions of the bits of a state. It must agree with [`twinproof_model::evaluate`].

use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Manager};
use twinproof_model::{BinaryOp, Expr, ExprKind, MAX_SHIFT, Type, UnaryOp, Value, VarId};

use crate::number::Number;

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

#[derive(Clone)]
pub enum Data {
    Truth(Bdd),
    Number(Rc<Number>),
    Array(Rc<[Data]>),
}

impl From<Number> for Data {
    fn from(number: Number) -> Self {
        Self::Number(number.into())
    }
}

impl Data {
    /// Builds a value from its scalars, in order.
    pub fn assemble(ty: &Type, next: &mut impl FnMut() -> Number) -> Self {
        match ty {
            Type::Array(element, length) => Self::Array((0..*length).map(|_| Self::assemble(element, next)).collect()),
            Type::Bool => Self::Truth(next().wrapped(1, true).is_negative().clone()),
            _ => next().into(),
        }
    }

    fn number(&self) -> Rc<Number> {
        match self {
            Self::Truth(truth) => Number::unsigned(truth.manager(), [truth.clone()].into_iter()).into(),
            Self::Number(number) => number.clone(),
            Self::Array(_) => unreachable!("an array is no number"),
        }
    }

    fn equals(&self, other: &Self, manager: &Manager) -> Bdd {
        match (self, other) {
            (Self::Truth(a), Self::Truth(b)) => a.iff(b),
            (Self::Array(a), Self::Array(b)) => {
                a.iter().zip(&**b).fold(manager.constant(true), |all, (a, b)| all & a.equals(b, manager))
            }
            _ => self.number().equals(&other.number()),
        }
    }

    fn select(test: &Bdd, then: &Self, otherwise: &Self) -> Self {
        match (then, otherwise) {
            (Self::Truth(a), Self::Truth(b)) => Self::Truth(test.select(a, b)),
            (Self::Array(a), Self::Array(b)) => {
                Self::Array(a.iter().zip(&**b).map(|(a, b)| Self::select(test, a, b)).collect())
            }
            _ => Number::select(test, &then.number(), &otherwise.number()).into(),
        }
    }
}

/// Gives a feature of a part, in this type. Only a definition may be left to the compiler.
pub type Features<'a> = dyn Fn(usize, &Feature, &Type) -> Option<Data> + 'a;

pub struct Compiler<'a> {
    manager: &'a Manager,
    features: &'a Features<'a>,
    /// With their faults.
    known: FxHashMap<(usize, Feature), (Data, Bdd)>,
    /// Long `case`s test their conditions more than once. The keys are addresses.
    tests: FxHashMap<(usize, usize), (Bdd, Bdd)>,
    /// Where the evaluation so far is a fault. There its value means nothing.
    faults: Bdd,
    first_part: usize,
    bound: Vec<Data>,
}

impl<'a> Compiler<'a> {
    pub fn new(manager: &'a Manager, features: &'a Features<'a>) -> Self {
        let (known, tests) = Default::default();
        Self { manager, features, known, tests, faults: manager.constant(false), first_part: 0, bound: Vec::new() }
    }

    /// Where a condition holds, and where it is a fault.
    pub fn condition(&mut self, expr: &'a Expr) -> (Bdd, Bdd) {
        self.apart(|this| this.truth(expr))
    }

    fn apart<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (T, Bdd) {
        let outer = std::mem::replace(&mut self.faults, self.manager.constant(false));
        (step(self), std::mem::replace(&mut self.faults, outer))
    }

    /// Evaluates something that is only evaluated where `guard` holds.
    fn guarded<T>(&mut self, guard: &Bdd, step: impl FnOnce(&mut Self) -> T) -> T {
        let (value, faults) = self.apart(step);
        if !faults.is_false() {
            self.faults |= guard & faults;
        }
        value
    }

    fn truth(&mut self, expr: &'a Expr) -> Bdd {
        let key = (std::ptr::from_ref(expr.kind()).addr(), self.first_part);
        let is_kept = self.bound.is_empty() && expr.cost() > 4;
        let (truth, faults) = self.tests.get(&key).filter(|_| is_kept).cloned().unwrap_or_else(|| {
            let (Data::Truth(truth), faults) = self.apart(|this| this.value(expr)) else {
                unreachable!("it is a condition")
            };
            self.tests.extend(is_kept.then(|| (key, (truth.clone(), faults.clone()))));
            (truth, faults)
        });
        if !faults.is_false() {
            self.faults |= faults;
        }
        truth
    }

    fn value(&mut self, expr: &'a Expr) -> Data {
        let Some((part, feature)) = Feature::of(expr) else { return self.computed(expr) };
        let key = (self.first_part + part, feature);
        if !self.known.contains_key(&key) {
            let found =
                self.apart(|this| (this.features)(key.0, &key.1, expr.ty()).unwrap_or_else(|| this.computed(expr)));
            self.known.insert(key.clone(), found);
        }
        let (data, faults) = &self.known[&key];
        if !faults.is_false() {
            self.faults |= faults;
        }
        data.clone()
    }

    fn constant(&self, value: &Value) -> Data {
        match value {
            Value::Bool(truth) => Data::Truth(self.manager.constant(*truth)),
            Value::Int(number) => Number::constant(self.manager, number).into(),
            Value::Array(items) => Data::Array(items.iter().map(|item| self.constant(item)).collect()),
        }
    }

    fn computed(&mut self, expr: &'a Expr) -> Data {
        let ty = expr.ty();
        match expr.kind() {
            ExprKind::Constant(value) => self.constant(value),
            ExprKind::Variable { .. } | ExprKind::Among { .. } | ExprKind::Final { .. } | ExprKind::Ended { .. } => {
                unreachable!("features are given")
            }
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Unary(_, operand) if *ty == Type::Bool => Data::Truth(!self.truth(operand)),
            ExprKind::Unary(op, operand) => {
                let number = self.value(operand).number();
                wrap(number.like(if *op == UnaryOp::Not { -1 } else { 0 }).minus(&number), ty).into()
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) => {
                let left = self.truth(left);
                let is_open = if *op == BinaryOp::Or { !left } else { left };
                let right = self.guarded(&is_open, |this| this.truth(right));
                Data::Truth(if *op == BinaryOp::And { is_open & right } else { !is_open | right })
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(*op, &left, &right, ty)
            }
            ExprKind::If(test, then, otherwise) => {
                let test = self.truth(test);
                let then = self.guarded(&test, |this| this.value(then));
                Data::select(&test, &then, &self.guarded(&!&test, |this| this.value(otherwise)))
            }
            ExprKind::Index(array, index) => {
                let (Data::Array(items), index) = (self.value(array), self.value(index).number()) else {
                    unreachable!("only arrays are indexed")
                };
                if let Some(at) = index.as_position(items.len()) {
                    return items[at].clone();
                }
                self.faults |= index.is_negative() | !index.is_less(&index.like(items.len()));
                let pick = |rest, (at, item)| Data::select(&index.equals(&index.like(at)), item, &rest);
                items.iter().enumerate().fold(items[0].clone(), pick)
            }
            ExprKind::Array(items) => Data::Array(items.iter().map(|item| self.value(item)).collect()),
            ExprKind::Repeat(item) => {
                let Type::Array(_, length) = ty else { unreachable!("a repetition is an array") };
                Data::Array(vec![self.value(item); *length].into())
            }
            ExprKind::Cast(operand) => {
                let operand = self.value(operand);
                self.cast(&operand, ty)
            }
            ExprKind::Call { part, function, arguments } => {
                let arguments = arguments.iter().map(|argument| self.value(argument)).collect();
                let outer = std::mem::replace(&mut self.bound, arguments);
                self.first_part += part;
                let value = self.value(&function.body);
                (self.first_part, self.bound) = (self.first_part - part, outer);
                value
            }
            ExprKind::Quantified { universal, domain, body } => {
                let mut is_open = self.manager.constant(true);
                let (values, manager) = (domain.values().expect("quantifiers range over small types"), self.manager);
                for value in values.take_while(|_| manager.check().is_ok()) {
                    self.bound.push(self.constant(&value));
                    let truth = self.guarded(&is_open, |this| this.truth(body));
                    self.bound.pop();
                    is_open &= if *universal { truth } else { !truth };
                }
                Data::Truth(if *universal { is_open } else { !is_open })
            }
        }
    }

    fn cast(&mut self, operand: &Data, ty: &Type) -> Data {
        match (operand, ty) {
            (Data::Array(items), Type::Array(element, _)) => {
                Data::Array(items.iter().map(|item| self.cast(item, element)).collect())
            }
            (_, Type::Bool) => operand.clone(),
            _ => {
                let number = wrap(Rc::unwrap_or_clone(operand.number()), ty);
                if let Some((low, high)) = ty.bounds() {
                    self.faults |= number.is_less(&number.like(low)) | number.like(high).is_less(&number);
                }
                number.into()
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Data, right: &Data, ty: &Type) -> Data {
        use BinaryOp::*;
        let less = |a: &Data, b: &Data| a.number().is_less(&b.number());
        Data::Truth(match (op, left, right) {
            (Equal, ..) => left.equals(right, self.manager),
            (NotEqual, ..) | (BitXor, Data::Truth(_), _) => !left.equals(right, self.manager),
            (Less, ..) => less(left, right),
            (AtMost, ..) => !less(right, left),
            (Greater, ..) => less(right, left),
            (AtLeast, ..) => !less(left, right),
            (BitAnd, Data::Truth(a), Data::Truth(b)) => a & b,
            (BitOr, Data::Truth(a), Data::Truth(b)) => a | b,
            _ => return wrap(self.arithmetic(op, &left.number(), &right.number(), ty), ty).into(),
        })
    }

    fn arithmetic(&mut self, op: BinaryOp, a: &Number, b: &Number, ty: &Type) -> Number {
        use BinaryOp::*;
        match op {
            Add => a.plus(b),
            Subtract => a.minus(b),
            Multiply => a.times(b, |part| wrap(part, ty)),
            Divide | Remainder => {
                self.faults |= b.equals(&b.like(0));
                let (quotient, remainder) = a.divided(b, ty.is_integer());
                if op == Divide { quotient } else { remainder }
            }
            BitAnd => a.bitwise(b, |a, b| a & b),
            BitOr => a.bitwise(b, |a, b| a | b),
            BitXor => a.bitwise(b, |a, b| a ^ b),
            ShiftLeft | ShiftRight => {
                self.faults |= b.is_negative();
                // Longer shifts give what the longest does, or are faults.
                let longest = match op {
                    ShiftRight => a.width(),
                    _ if ty.is_integer() => MAX_SHIFT as usize,
                    _ => 64,
                };
                if op == ShiftLeft && ty.is_integer() {
                    self.faults |= b.like(longest).is_less(b);
                }
                let mut result = a.clone();
                for distance in 1..=longest {
                    let goes_on = !b.is_less(&b.like(distance));
                    if goes_on.is_false() {
                        break;
                    }
                    let moved =
                        if op == ShiftLeft { wrap(a.shifted_left(distance), ty) } else { a.shifted_right(distance) };
                    result = Number::select(&goes_on, &moved, &result);
                }
                result
            }
            _ => unreachable!("{op:?} is not arithmetic"),
        }
    }
}

fn wrap(number: Number, ty: &Type) -> Number {
    if let Type::Word { bits, signed } = *ty { number.wrapped(bits, signed) } else { number }
}
