//! Expressions compiled to closures over a flat frame of numbers, after Feeley and Lapalme.
//!
//! A closure gives `None` for a fault and for a number past 128 bits. The plain interpreter then says which it was.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_model::program::Variable;
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Type, UnaryOp, Value, evaluate};

/// Gives the value of a scalar, and the first slot of an array.
pub type Code = Arc<dyn Fn(&mut [i128]) -> Option<i128> + Send + Sync>;

pub struct Compiler {
    /// The variables, then constant arrays and room for intermediate results.
    pub frame: Vec<i128>,
    /// The first slot of each variable.
    pub slots: Vec<usize>,
    /// The slots of parameters and quantified variables. They hold what a [`Code`] gives.
    bound: Vec<usize>,
    constants: FxHashMap<Value, Option<usize>>,
    /// Functions do not recurse, so each has one set of parameter slots.
    functions: FxHashMap<*const Function, (usize, Code)>,
}

fn code(run: impl Fn(&mut [i128]) -> Option<i128> + Send + Sync + 'static) -> Code {
    Arc::new(run)
}

/// Reduces a number into a word type, and leaves it alone for any other.
fn wrapper(ty: &Type) -> impl Fn(i128) -> i128 + Copy + use<> {
    let (low, mask) = match (ty, ty.bounds()) {
        (Type::Word { .. }, Some((low, high))) => (low, high - low),
        _ => (0, -1),
    };
    move |number| (number.wrapping_sub(low) & mask) + low
}

/// Copies what a [`Code`] of this type gave to the slots from `to` on.
pub fn storer(ty: &Type) -> impl Fn(&mut [i128], usize, i128) + Copy + use<> {
    let length = matches!(ty, Type::Array(..)).then(|| ty.scalar_count());
    move |frame, to, value| match length {
        Some(length) => frame.copy_within(value as usize..value as usize + length, to),
        None => frame[to] = value,
    }
}

impl Compiler {
    pub fn new(variables: &[Variable]) -> Self {
        let (mut frame, mut slots) = (Vec::new(), Vec::new());
        for Variable { ty, .. } in variables {
            slots.push(frame.len());
            frame.resize(frame.len() + ty.scalar_count(), ty.scalar().bounds().map_or(0, |(low, _)| low));
        }
        Self { frame, slots, bound: Vec::new(), constants: FxHashMap::default(), functions: FxHashMap::default() }
    }

    fn reserve(&mut self, count: usize) -> usize {
        self.frame.resize(self.frame.len() + count, 0);
        self.frame.len() - count
    }

    /// The slot of an element of the array of type `ty` that starts at `base`.
    pub fn element(&mut self, base: Code, ty: &Type, index: &Expr) -> Code {
        let Type::Array(element, length) = ty else { unreachable!("only arrays are indexed") };
        let (index, stride, length) = (self.expr(index), element.scalar_count() as i128, *length as i128);
        code(move |frame| Some(base(frame)? + index(frame).filter(|index| (0..length).contains(index))? * stride))
    }

    pub fn expr(&mut self, expr: &Expr) -> Code {
        let ty = expr.ty();
        let (is_array, wrap) = (matches!(ty, Type::Array(..)), wrapper(ty));
        match expr.kind() {
            _ if expr.is_closed() => {
                let value = evaluate(expr, &[] as &[Value]).ok().and_then(|value| self.constant(value));
                code(move |_| value)
            }
            ExprKind::Variable { variable, .. } => {
                let slot = self.slots[*variable];
                if is_array { code(move |_| Some(slot as i128)) } else { code(move |frame| Some(frame[slot])) }
            }
            ExprKind::Bound(level) => {
                let slot = self.bound[*level];
                code(move |frame| Some(frame[slot]))
            }
            ExprKind::Unary(op, operand) => match (op, self.expr(operand)) {
                (_, operand) if *ty == Type::Bool => code(move |frame| Some(operand(frame)? ^ 1)),
                (UnaryOp::Not, operand) => code(move |frame| Some(wrap(!operand(frame)?))),
                (UnaryOp::Negate, operand) => code(move |frame| Some(wrap(operand(frame)?.checked_neg()?))),
            },
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, ty),
            ExprKind::If(condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|expr| self.expr(expr));
                code(move |frame| if condition(frame)? != 0 { then(frame) } else { otherwise(frame) })
            }
            ExprKind::Index(array, index) => {
                let base = self.expr(array);
                let slot = self.element(base, array.ty(), index);
                if is_array { slot } else { code(move |frame| slot(frame).map(|slot| frame[slot as usize])) }
            }
            ExprKind::Array(items) => self.array(ty, items),
            ExprKind::Repeat(item) => self.array(ty, std::slice::from_ref(item)),
            ExprKind::Cast(operand) => self.cast(operand, ty),
            ExprKind::Call { function, arguments, .. } => self.call(function, arguments),
            ExprKind::Quantified { universal, domain, body } => {
                let (slot, usual) = (self.reserve(1), i128::from(*universal));
                let (low, high) = domain.bounds().expect("quantifiers range over finite scalars");
                self.bound.push(slot);
                let body = self.expr(body);
                self.bound.pop();
                code(move |frame| {
                    for value in low..=high {
                        frame[slot] = value;
                        if body(frame)? != usual {
                            return Some(usual ^ 1);
                        }
                    }
                    Some(usual)
                })
            }
            ExprKind::Constant(_) | ExprKind::Among { .. } | ExprKind::Final { .. } | ExprKind::Ended { .. } => {
                unreachable!("constants are closed, and programs read only their variables")
            }
        }
    }

    fn constant(&mut self, value: Value) -> Option<i128> {
        if !matches!(value, Value::Array(_)) {
            return Some(value.try_scalars()?[0]);
        }
        let start = self.constants.entry(value).or_insert_with_key(|value| {
            let start = self.frame.len();
            self.frame.extend(value.try_scalars()?);
            Some(start)
        });
        start.map(|start| start as i128)
    }

    /// An array of these items, repeated until it is full.
    fn array(&mut self, ty: &Type, items: &[Expr]) -> Code {
        let (start, store, stride) =
            (self.reserve(ty.scalar_count()), storer(items[0].ty()), items[0].ty().scalar_count());
        let (given, total) = (items.len() * stride, ty.scalar_count());
        let items: Vec<Code> = items.iter().map(|item| self.expr(item)).collect();
        code(move |frame| {
            for (position, item) in items.iter().enumerate() {
                let value = item(frame)?;
                store(frame, start + position * stride, value);
            }
            (start + given..start + total).for_each(|slot| frame[slot] = frame[slot - given]);
            Some(start as i128)
        })
    }

    fn cast(&mut self, operand: &Expr, ty: &Type) -> Code {
        let (operand, wrap) = (self.expr(operand), wrapper(ty.scalar()));
        let (low, high) = ty.scalar().bounds().unwrap_or((i128::MIN, i128::MAX));
        let convert = move |number| Some(wrap(number)).filter(|number| (low..=high).contains(number));
        if !matches!(ty, Type::Array(..)) {
            return code(move |frame| convert(operand(frame)?));
        }
        let (start, length) = (self.reserve(ty.scalar_count()), ty.scalar_count());
        code(move |frame| {
            let from = operand(frame)? as usize;
            for offset in 0..length {
                frame[start + offset] = convert(frame[from + offset])?;
            }
            Some(start as i128)
        })
    }

    fn call(&mut self, function: &Arc<Function>, arguments: &[Expr]) -> Code {
        let count = arguments.len();
        let (parameters, body) = self.functions.get(&Arc::as_ptr(function)).cloned().unwrap_or_else(|| {
            let parameters = self.reserve(count);
            let outer = std::mem::replace(&mut self.bound, (parameters..parameters + count).collect());
            let body = self.expr(&function.body);
            self.bound = outer;
            self.functions.insert(Arc::as_ptr(function), (parameters, body.clone()));
            (parameters, body)
        });
        // An argument may call the same function, and so may whatever uses the result: each call has its own room.
        let (ty, staged) = (function.body.ty(), self.reserve(count));
        let result = matches!(ty, Type::Array(..)).then(|| (self.reserve(ty.scalar_count()), storer(ty)));
        let arguments: Vec<Code> = arguments.iter().map(|argument| self.expr(argument)).collect();
        code(move |frame| {
            for (position, argument) in arguments.iter().enumerate() {
                frame[staged + position] = argument(frame)?;
            }
            frame.copy_within(staged..staged + count, parameters);
            let value = body(frame)?;
            let Some((start, store)) = result else { return Some(value) };
            store(frame, start, value);
            Some(start as i128)
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, ty: &Type) -> Code {
        let (a, b, wrap, exact) = (self.expr(left), self.expr(right), wrapper(ty), ty.is_integer());
        macro_rules! strict {
            (|$x:ident, $y:ident| $result:expr) => {
                code(move |frame| {
                    let ($x, $y) = (a(frame)?, b(frame)?);
                    Some(wrap(i128::from($result)))
                })
            };
        }
        let distance = |y: i128| (y >= 0).then(|| y.min(127) as u32);
        match op {
            BinaryOp::And => code(move |frame| if a(frame)? != 0 { b(frame) } else { Some(0) }),
            BinaryOp::Or => code(move |frame| if a(frame)? != 0 { Some(1) } else { b(frame) }),
            BinaryOp::Implies => code(move |frame| if a(frame)? != 0 { b(frame) } else { Some(1) }),
            BinaryOp::Equal | BinaryOp::NotEqual if matches!(left.ty(), Type::Array(..)) => {
                let length = left.ty().scalar_count();
                code(move |frame| {
                    let (x, y) = (a(frame)? as usize, b(frame)? as usize);
                    Some(((frame[x..x + length] == frame[y..y + length]) == (op == BinaryOp::Equal)).into())
                })
            }
            BinaryOp::Equal => strict!(|x, y| x == y),
            BinaryOp::NotEqual => strict!(|x, y| x != y),
            BinaryOp::Less => strict!(|x, y| x < y),
            BinaryOp::AtMost => strict!(|x, y| x <= y),
            BinaryOp::Greater => strict!(|x, y| x > y),
            BinaryOp::AtLeast => strict!(|x, y| x >= y),
            BinaryOp::Add => strict!(|x, y| x.checked_add(y)?),
            BinaryOp::Subtract => strict!(|x, y| x.checked_sub(y)?),
            BinaryOp::Multiply if exact => strict!(|x, y| x.checked_mul(y)?),
            BinaryOp::Multiply => strict!(|x, y| x.wrapping_mul(y)),
            BinaryOp::Divide if exact => strict!(|x, y| x.checked_div_euclid(y)?),
            BinaryOp::Divide => strict!(|x, y| x.checked_div(y)?),
            BinaryOp::Remainder if exact => strict!(|x, y| x.checked_rem_euclid(y)?),
            BinaryOp::Remainder => strict!(|x, y| x.checked_rem(y)?),
            BinaryOp::BitAnd => strict!(|x, y| x & y),
            BinaryOp::BitOr => strict!(|x, y| x | y),
            BinaryOp::BitXor => strict!(|x, y| x ^ y),
            BinaryOp::ShiftLeft if exact => strict!(|x, y| x.checked_mul(2i128.checked_pow(distance(y)?)?)?),
            BinaryOp::ShiftLeft => strict!(|x, y| x << distance(y)?),
            BinaryOp::ShiftRight => strict!(|x, y| x >> distance(y)?),
        }
    }
}
