//! Random arithmetic as diagrams, against the plain evaluator on every input.

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_checker::Verdict;
use twinproof_model::BinaryOp::*;
use twinproof_model::ltl::Ltl;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Quantifier, TraceFormula, Type, UnaryOp, Value, evaluate};
use twinproof_source::Span;
use twinproof_traces_bits::decide;

fn make(kind: ExprKind, ty: &Type) -> Expr {
    Expr::new(kind, ty.clone(), Span::default())
}

fn test(op: BinaryOp, a: &Expr, b: &Expr) -> Expr {
    make(ExprKind::Binary(op, a.clone(), b.clone()), &Type::Bool)
}

fn variable(variable: usize) -> Expr {
    make(ExprKind::Variable { part: 0, variable }, &Type::Int)
}

fn number(rng: &mut Rng, ty: &Type, depth: u32) -> Expr {
    let Some(below) = depth.checked_sub(1) else {
        let leaf = if rng.u8(..3) > 0 {
            variable(rng.usize(..2))
        } else {
            make(ExprKind::Constant(Value::int(rng.i8(-9..9))), &Type::Int)
        };
        return make(ExprKind::Cast(leaf), ty);
    };
    let [a, b] = [below, rng.u32(..depth)].map(|depth| number(rng, ty, depth));
    let kind = match rng.u8(..9) {
        0 => ExprKind::Unary(if rng.bool() { UnaryOp::Not } else { UnaryOp::Negate }, a),
        1 => ExprKind::If(
            test(rng.choice([Less, AtMost, Greater, AtLeast, NotEqual]).unwrap(), &a, &b),
            number(rng, ty, below),
            b,
        ),
        2 => ExprKind::Binary(if rng.bool() { ShiftLeft } else { ShiftRight }, a, variable(1)),
        3 => ExprKind::Index(
            make(ExprKind::Array(vec![a, b.clone(), b]), &Type::Array(ty.clone().into(), 3)),
            variable(1),
        ),
        _ => ExprKind::Binary(
            rng.choice([Add, Subtract, Multiply, Divide, Remainder, BitAnd, BitOr, BitXor]).unwrap(),
            a,
            b,
        ),
    };
    make(kind, ty)
}

#[test]
fn values_and_faults_are_those_of_the_evaluator() {
    let system = crate::machine("MODULE main VAR x: -5..4; y: -2..3;");
    let verdict = |atom: Expr| {
        let (mut ltl, span) = (Ltl::default(), Span::default());
        let (prefix, body) = (vec![Quantifier::new(true, "a", system.clone(), 0, span)], ltl.atom(0));
        let formula = TraceFormula::new(prefix, vec![atom], ltl, body, twinproof_model::Ending::Stays);
        decide(&formula, false, &Budget::unlimited()).map(|finding| finding.verdict)
    };
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let ty = rng
            .choice([Type::Int, Type::Word { bits: 4, signed: true }, Type::Word { bits: 3, signed: false }])
            .unwrap();
        let (expr, mut claims) = (number(rng, &ty, 3), Vec::new());
        for values in (-5..=4).flat_map(|x| (-2..=3).map(move |y| [x, y].map(Value::int))) {
            let is =
                |expr: &Expr, value: &Value| test(Equal, expr, &make(ExprKind::Constant(value.clone()), expr.ty()));
            let there = test(And, &is(&variable(0), &values[0]), &is(&variable(1), &values[1]));
            claims.extend(evaluate(&expr, &values[..]).map(|value| test(Implies, &there, &is(&expr, &value))));
        }
        assert_eq!(verdict(Expr::join(And, &claims, Span::default())).unwrap(), Verdict::Holds, "seed {seed}");
        assert_eq!(
            matches!(verdict(test(Equal, &expr, &expr)), Err(Halt::Refused(_))),
            claims.len() < 60,
            "seed {seed}"
        );
    }
}
