//! What an observer of time and of the cache learns from an expression, as expressions of their own.

use twinproof_source::Span;

use crate::program::Instruction;
use crate::{BinaryOp, Expr, ExprKind, Function, Program, Type, Value};

/// A place at which such an observer learns something.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub span: Span,
    pub kind: SiteKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// The test of an `if` or a loop, the left of `&&`, `||` or `==>`, or the body of a quantifier.
    Branch,
    /// The condition of an `assume`.
    Assumption,
    Index,
    /// An operand of `/` or `%`.
    Division,
}

impl Instruction {
    /// What two runs must agree on while they evaluate its expressions, in order. Its own test comes after these.
    pub fn watched(&self) -> Vec<(SiteKind, Expr)> {
        let indices = self.target().map_or(0, |target| target.indices.len());
        let is_executed = !matches!(self, Instruction::Declassify { .. });
        let mut found = Vec::new();
        for (position, expr) in self.expressions().enumerate().filter(|_| is_executed) {
            found.extend(watched(expr, &[]));
            found.extend((position < indices).then(|| (SiteKind::Index, expr.clone())));
        }
        found
    }
}

impl Program {
    /// The same for its first values.
    pub fn watched_at_start(&self) -> Vec<(SiteKind, Expr)> {
        self.first_values().flat_map(|(_, value)| watched(value, &[])).collect()
    }
}

fn called(body: &Expr, parameters: &[Type], arguments: Vec<Expr>) -> Expr {
    let function = Function::new(String::new(), parameters.to_vec(), body.clone());
    Expr::new(ExprKind::Call { part: 0, function, arguments }, body.ty().clone(), body.span())
}

/// Compilers turn a division by such a number into shifts.
fn is_constant_power_of_two(divisor: &Expr) -> bool {
    divisor.known_value().is_some_and(|value| value.is_power_of_two())
}

/// What two runs must agree on, in order, for their evaluations to take the same time. `bound` has the types of the
/// parameters and quantified variables in sight.
fn watched(expr: &Expr, bound: &[Type]) -> Vec<(SiteKind, Expr)> {
    let of = |operand: &Expr| watched(operand, bound);
    let with = |kind, operand: &Expr| {
        [of(operand), Vec::from_iter((!operand.is_closed()).then(|| (kind, operand.clone())))].concat()
    };
    let test = |condition: &Expr| with(SiteKind::Branch, condition);
    match expr.kind() {
        _ if expr.is_closed() => Vec::new(),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Implies, a, b) => [test(a), only_if(a, of(b))].concat(),
        ExprKind::Binary(BinaryOp::Or, a, b) => [test(a), only_if(&a.negated(), of(b))].concat(),
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, a, b) if !is_constant_power_of_two(b) => {
            [with(SiteKind::Division, a), with(SiteKind::Division, b)].concat()
        }
        ExprKind::If(a, b, c) => [test(a), only_if(a, of(b)), only_if(&a.negated(), of(c))].concat(),
        ExprKind::Index(array, index) => [of(array), with(SiteKind::Index, index)].concat(),
        ExprKind::Call { function, arguments, .. } if !function.is_select() => {
            let inner = watched(&function.body, &function.parameters).into_iter();
            let inner = inner.map(|(kind, value)| (kind, called(&value, &function.parameters, arguments.clone())));
            arguments.iter().flat_map(of).chain(inner).collect()
        }
        // It is a loop that ends once the answer is known.
        ExprKind::Quantified { universal, domain, body } => {
            let (parameters, span) = ([bound, std::slice::from_ref(domain)].concat(), expr.span());
            let inner = [watched(body, &parameters), vec![(SiteKind::Branch, body.clone())]].concat();
            let goes_on = if *universal { body.clone() } else { body.negated() };
            let mut found = Vec::new();
            for (position, value) in (0..).zip(domain.values().into_iter().flatten()) {
                let outer =
                    bound.iter().enumerate().map(|(level, ty)| Expr::new(ExprKind::Bound(level), ty.clone(), span));
                let arguments: Vec<Expr> = outer.chain([Expr::constant(value, domain.clone(), span)]).collect();
                let own = inner.iter().map(|(kind, value)| (*kind, called(value, &parameters, arguments.clone())));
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
    let is_early = number.relate(BinaryOp::Less, &Expr::constant(Value::int(least + count), Type::Int, span));
    let body = is_early.relate(BinaryOp::Implies, condition);
    Expr::new(ExprKind::Quantified { universal: true, domain: domain.clone(), body }, Type::Bool, span)
}

/// For values that are computed only where the condition holds. The runs agree on the condition by then.
fn only_if(condition: &Expr, values: Vec<(SiteKind, Expr)>) -> Vec<(SiteKind, Expr)> {
    let when = |then: Expr| {
        let (ty, span) = (then.ty().clone(), then.span());
        Expr::new(ExprKind::If(condition.clone(), then, Expr::constant(ty.least_value(), ty.clone(), span)), ty, span)
    };
    values.into_iter().map(|(kind, value)| (kind, when(value))).collect()
}
