//! The indices that an expression uses, as expressions of their own.

use super::{SiteKind, compare};
use crate::{BinaryOp, Expr, ExprKind, Function, Type, Value, VarId};

/// The same expression over other variables.
pub(super) fn renamed(expr: &Expr, numbers: &[VarId]) -> Expr {
    let one = |operand: &Expr| renamed(operand, numbers);
    let kind = match expr.kind() {
        _ if !expr.reads_state() => return expr.clone(),
        ExprKind::Variable { part, variable } => ExprKind::Variable { part: *part, variable: numbers[*variable] },
        ExprKind::Unary(op, a) => ExprKind::Unary(*op, one(a)),
        ExprKind::Binary(op, a, b) => ExprKind::Binary(*op, one(a), one(b)),
        ExprKind::If(a, b, c) => ExprKind::If(one(a), one(b), one(c)),
        ExprKind::Index(a, b) => ExprKind::Index(one(a), one(b)),
        ExprKind::Array(items) => ExprKind::Array(items.iter().map(one).collect()),
        ExprKind::Repeat(a) => ExprKind::Repeat(one(a)),
        ExprKind::Cast(a) => ExprKind::Cast(one(a)),
        ExprKind::Call { function, arguments, .. } => {
            return called(&one(&function.body), &function.parameters, arguments.iter().map(one).collect());
        }
        ExprKind::Quantified { universal, domain, body } => {
            ExprKind::Quantified { universal: *universal, domain: domain.clone(), body: one(body) }
        }
        ExprKind::Constant(_) | ExprKind::Bound(_) | ExprKind::Among { .. } | ExprKind::Final { .. } => {
            return expr.clone();
        }
    };
    Expr::new(kind, expr.ty().clone(), expr.span())
}

fn called(body: &Expr, parameters: &[Type], arguments: Vec<Expr>) -> Expr {
    let function = Function { name: String::new(), parameters: parameters.to_vec(), body: body.clone() }.into();
    Expr::new(ExprKind::Call { part: 0, function, arguments }, body.ty().clone(), body.span())
}

/// What two runs must agree on, in order, for their evaluations to use the same indices. `bound` has the types of the
/// parameters and quantified variables in sight.
pub(super) fn accesses(expr: &Expr, bound: &[Type]) -> Vec<(SiteKind, Expr)> {
    let of = |operand: &Expr| accesses(operand, bound);
    match expr.kind() {
        ExprKind::Binary(BinaryOp::And | BinaryOp::Implies, a, b) => [of(a), only_if(a, of(b))].concat(),
        ExprKind::Binary(BinaryOp::Or, a, b) => [of(a), only_if(&a.negated(), of(b))].concat(),
        ExprKind::If(a, b, c) => [of(a), only_if(a, of(b)), only_if(&a.negated(), of(c))].concat(),
        ExprKind::Index(array, index) => [of(array), of(index), vec![(SiteKind::Index, index.clone())]].concat(),
        ExprKind::Call { function, arguments, .. } => {
            let inner = accesses(&function.body, &function.parameters).into_iter();
            let inner = inner.map(|(kind, access)| (kind, called(&access, &function.parameters, arguments.clone())));
            arguments.iter().flat_map(of).chain(inner).collect()
        }
        ExprKind::Quantified { universal, domain, body } => {
            let (parameters, span) = ([bound, std::slice::from_ref(domain)].concat(), expr.span());
            let (inner, mut found) = (accesses(body, &parameters), Vec::new());
            let goes_on = if *universal { body.clone() } else { body.negated() };
            for (position, value) in (0..).zip(domain.values().into_iter().flatten()).take_while(|_| !inner.is_empty())
            {
                let outer =
                    bound.iter().enumerate().map(|(level, ty)| Expr::new(ExprKind::Bound(level), ty.clone(), span));
                let arguments: Vec<Expr> = outer.chain([Expr::constant(value, domain.clone(), span)]).collect();
                let own = inner.iter().map(|(kind, access)| (*kind, called(access, &parameters, arguments.clone())));
                found.extend(only_if(&for_the_first(position, domain, bound.len(), &goes_on), own.collect()));
            }
            found
        }
        other => other.operands().into_iter().flat_map(of).collect(),
    }
}

/// That a condition holds for the first `count` values of the variable that is bound at `level`. Its size does not
/// grow with `count`.
fn for_the_first(count: i128, domain: &Type, level: usize, condition: &Expr) -> Expr {
    let span = condition.span();
    let Some((least, _)) = domain.bounds().filter(|_| count > 0) else { return Expr::truth(true, span) };
    let number = Expr::new(ExprKind::Cast(Expr::new(ExprKind::Bound(level), domain.clone(), span)), Type::Int, span);
    let is_early = compare(BinaryOp::Less, [number, Expr::constant(Value::int(least + count), Type::Int, span)]);
    let body = compare(BinaryOp::Implies, [is_early, condition.clone()]);
    Expr::new(ExprKind::Quantified { universal: true, domain: domain.clone(), body }, Type::Bool, span)
}

/// For accesses that are made only where the condition holds.
fn only_if(condition: &Expr, accesses: Vec<(SiteKind, Expr)>) -> Vec<(SiteKind, Expr)> {
    let when = |then: Expr| {
        let (ty, span) = (then.ty().clone(), then.span());
        Expr::new(ExprKind::If(condition.clone(), then, Expr::constant(ty.least_value(), ty.clone(), span)), ty, span)
    };
    let used = accesses.first().map(|(_, first)| (SiteKind::Use, when(Expr::truth(true, first.span()))));
    used.into_iter().chain(accesses.into_iter().map(|(kind, access)| (kind, when(access)))).collect()
}
