//! Precedence, recovery from errors, and the limit on nesting.

use twinproof_source::{Diagnostic, FileId};

use super::{parse_expression, parse_file};
use crate::ast::{Expr, ExprKind};

/// The source with brackets around every operator.
fn grouped(source: &str) -> String {
    fn show(expr: &Expr, source: &str) -> String {
        match &*expr.kind {
            ExprKind::Infix(op, left, right) => format!("({} {op:?} {})", show(left, source), show(right, source)),
            ExprKind::Prefix(op, operand) => format!("({op:?} {})", show(operand, source)),
            ExprKind::Cast(operand, _) => format!("({} Cast)", show(operand, source)),
            ExprKind::Binder(binder, _, body) => format!("({binder:?} {})", show(body, source)),
            ExprKind::Fixpoint { body, .. } => format!("(Fix {})", show(body, source)),
            ExprKind::Modal { every, body, .. } => {
                format!("({} {})", if *every { "Box" } else { "Dia" }, show(body, source))
            }
            _ => source[expr.span.start..expr.span.end].to_owned(),
        }
    }
    let mut errors = Vec::new();
    let expr = parse_expression(FileId::default(), source, &mut errors);
    assert_eq!(errors, []);
    show(&expr.unwrap(), source)
}

fn errors(source: &str) -> Vec<String> {
    let mut errors: Vec<Diagnostic> = Vec::new();
    parse_file(FileId::default(), source, &mut errors);
    errors.into_iter().map(|error| error.message).collect()
}

#[test]
fn operators_bind_as_documented() {
    assert_eq!(grouped("a ==> b ==> c <==> d"), "((a Implies (b Implies c)) Iff d)");
    assert_eq!(grouped("a || b && c until d until e"), "(a Or (b And (c Until (d Until e))))");
    assert_eq!(grouped("always a.x == b.x && next p"), "((Always (a.x Equal b.x)) And (Next p))");
    assert_eq!(
        grouped("a - b - c * -d as u8 | e & f"),
        "(((a Subtract b) Subtract (c Multiply ((Negate d) Cast))) BitOr (e BitAnd f))"
    );
    assert_eq!(grouped("p && forall i in 0..3 :: q || r"), "(p And (Forall (q Or r)))");
    assert_eq!(grouped("nu X :: [a.l] <b.{l, tau}> X && [a._] [b.e] X"), "(Fix ((Box (Dia X)) And (Box (Box X))))");
}

#[test]
fn operator_words_are_names_where_no_operator_fits() {
    assert_eq!(
        grouped("next == 1 && f({next(1), release}, always: until)"),
        "((next Equal 1) And f({next(1), release}, always: until))"
    );
    assert_eq!(
        errors("automaton A { init init; init -> final on release; } system S { var loop: bool; loop = true; }"),
        [""; 0]
    );
}

#[test]
fn each_error_is_reported_once() {
    let source = "const A = ;\nsystem S {\n  var x: 0..=;\n  if x + { emit a; } else { emit b; }\n  x = 1\n  emitt c;\n}\nchek c: p(S);\n";
    assert_eq!(
        errors(source),
        [
            "expected an expression, found `;`",
            "expected an expression, found `;`",
            "expected `,` or `}`, found `a`",
            "expected `;`",
            "expected an assignment, a call or another statement",
            "expected a declaration or a check, found `chek`",
        ]
    );
}

#[test]
fn long_chains_are_fine_and_deep_nesting_is_refused() {
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(|| {
        assert_eq!(errors(&format!("const A = true{};", " || true".repeat(50_000))), [""; 0]);
        for deep in ["(", "[", "!", "1 + ", "a.b[", "traces((("] {
            assert_eq!(
                errors(&format!("const A = {}", deep.repeat(50_000))),
                ["this nests more than 1000 levels deep"]
            );
        }
    });
    thread.unwrap().join().unwrap();
}
