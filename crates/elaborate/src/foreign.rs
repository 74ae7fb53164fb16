//! The names that a program from another format brings along, for properties to use.

use twinproof_model::{Expr, ExprKind, Numbered, Program, SystemKind, Type, Value};
use twinproof_source::Span;

/// Its variables, its definitions and the variants of its variables' types, as the program itself reads them.
pub fn names(kind: &SystemKind) -> Vec<(String, Expr)> {
    let SystemKind::Program(program) = kind else { return Vec::new() };
    let variables = program.state_variables().iter().enumerate().map(|(variable, declared)| {
        (declared.name.clone(), Expr::new(ExprKind::Variable { part: 0, variable }, declared.ty.clone(), declared.span))
    });
    let definitions = program.machine.iter().flat_map(|machine| &machine.definitions).map(|function| {
        let call = ExprKind::Call { part: 0, function: function.clone(), arguments: Vec::new() };
        (function.name.clone(), Expr::new(call, function.body.ty().clone(), function.body.span()))
    });
    variables.chain(definitions).chain(variants(program)).collect()
}

fn variants(program: &Program) -> Vec<(String, Expr)> {
    let types: Numbered<&Type> = program.state_variables().iter().map(|variable| &variable.ty).collect();
    let each = types.into_iter().flat_map(|ty| {
        let variants = if let Type::Enum(enumeration) = ty { &enumeration.variants[..] } else { &[] };
        variants
            .iter()
            .enumerate()
            .map(|(at, name)| (name.clone(), Expr::constant(Value::int(at), ty.clone(), Span::default())))
    });
    each.collect()
}
