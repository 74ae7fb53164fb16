//! Types, and the constants in them.

use std::sync::Arc;

use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;
use twinproof_model::compiled::POINTER;
use twinproof_model::{BigInt, Enumeration, Expr, Type, Value, evaluate};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::MAX_NESTING;
use twinproof_syntax::ast::{self, TypeKind};

use crate::external::POINTER_NAME;
use crate::items::{Kind, Meaning};
use crate::network::is_open_sort;
use crate::scope::Scope;
use crate::{Checked, Elaborator};

/// How many scalars an array may hold, over all its dimensions.
const MAX_ARRAY_SCALARS: usize = 1 << 20;

const BUILT_IN: [&str; 10] = ["bool", "int", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"];

/// The positions of the variants of enumerations. Each is kept alive, so that no other can take its address.
pub type Variants = FxHashMap<*const Enumeration, (Arc<Enumeration>, FxHashMap<String, usize>)>;

fn built_in(name: &str) -> Option<Type> {
    match name {
        "bool" => Some(Type::Bool),
        "int" => Some(Type::Int),
        _ if BUILT_IN.contains(&name) => {
            Some(Type::Word { bits: name[1..].parse().ok()?, signed: name.starts_with('i') })
        }
        _ => None,
    }
}

fn dimensions(ty: &Type) -> usize {
    if let Type::Array(element, _) = ty { 1 + dimensions(element) } else { 0 }
}

impl<'a> Elaborator<'a, '_> {
    pub fn ty(&mut self, written: &'a ast::Type, scope: &Scope<'a>) -> Checked<Type> {
        match &written.kind {
            TypeKind::Named(name) => {
                self.given_name(name, written.span, scope).and_then(|name| self.named_type(name, written.span, scope))
            }
            TypeKind::Range(range) => {
                let (low, high) = (self.integer(&range.low, scope), self.integer(&range.high, scope));
                let (low, high) = (low?, high? - u8::from(!range.inclusive));
                match low.to_i64().zip(high.to_i64()) {
                    _ if low > high => self.fail(written.span, format!("the range {low}..={high} is empty")),
                    Some((low, high)) => Ok(Type::Range { low, high }),
                    None => Err(self.report(
                        Diagnostic::new(written.span, "the ends of a range must fit in `i64`").help("use `int`"),
                    )),
                }
            }
            TypeKind::Array(element, length) => {
                let (element, count) =
                    (self.nested(written.span, |this| this.ty(element, scope)), self.integer(length, scope));
                self.array_type(element?, &count?, length.span)
            }
        }
    }

    pub fn named_type(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Checked<Type> {
        match (built_in(name), self.candidates(name, Kind::Type, scope).is_empty()) {
            (Some(ty), true) => Ok(ty),
            (None, true) if name == POINTER_NAME => Ok(POINTER),
            (None, true) => Err(self.unknown(name, span, Kind::Type, scope, &BUILT_IN)),
            (Some(_), false) => Err(self.ambiguous(name, span, Vec::new())),
            (None, false) => match self.lookup(name, span, Kind::Type, scope)?.0 {
                Meaning::Type(ty) => Ok(ty),
                _ => unreachable!("it is of the kind that was asked for"),
            },
        }
    }

    pub fn variant_position(&mut self, ty: &Type, variant: &str) -> Option<usize> {
        let Type::Enum(enumeration) = ty else { return None };
        let indexed = || (enumeration.clone(), enumeration.variants.iter().cloned().zip(0..).collect());
        self.variants.entry(Arc::as_ptr(enumeration)).or_insert_with(indexed).1.get(variant).copied()
    }

    pub fn array_type(&mut self, element: Type, length: &BigInt, span: Span) -> Checked<Type> {
        match length.to_usize().filter(|length| length.saturating_mul(element.scalar_count()) <= MAX_ARRAY_SCALARS) {
            _ if is_open_sort(&element) => self.fail(span, "an array cannot hold members of a sort, as a relation can"),
            _ if dimensions(&element) == MAX_NESTING => {
                self.fail(span, format!("arrays nest more than {MAX_NESTING} levels deep here"))
            }
            _ if *length < BigInt::from(1) => {
                self.fail(span, format!("an array needs an element, and this one has {length}"))
            }
            Some(length) => Ok(Type::Array(Arc::new(element), length)),
            None => {
                self.fail(span, format!("an array holds at most {MAX_ARRAY_SCALARS} values, over all its dimensions"))
            }
        }
    }

    pub fn constant(&mut self, expr: &Expr, scope: &Scope<'a>) -> Checked<Value> {
        if expr.reads_state() || (scope.bound > 0 && !expr.is_closed()) {
            return self.fail(expr.span(), "this must be a constant");
        }
        self.spend(expr.cost().saturating_add(expr.ty().scalar_count() as u64))?;
        evaluate(expr, &[] as &[Value]).or_else(|fault| self.fail(fault.span, fault.to_string()))
    }

    /// A constant number.
    pub fn integer(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<BigInt> {
        let expr = self.typed(written, &Type::Int, scope)?;
        Ok(self.constant(&expr, scope)?.as_int().clone())
    }
}
