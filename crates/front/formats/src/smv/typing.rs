//! What NuSMV refuses among operands that [`super::operators`] can compute with. Formulas are not bound by this.

use twinproof_model::{Expr, Type};
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::terms::{Form, Term};

const MAX_LITERAL: i128 = i32::MAX as i128;

fn refuse(span: Span, message: &str, help: &str) -> Read<()> {
    Err(Diagnostic::new(span, message).help(help))
}

/// `operands` are the values of the term's own, or the results of a `case`.
pub fn check(term: &Term, operands: &[Expr]) -> Read<()> {
    match (term.form, operands) {
        (Form::Number(text), _) if text.parse().is_ok_and(|number: i128| number > MAX_LITERAL) => refuse(
            term.span,
            &format!("NuSMV reads integers only up to {MAX_LITERAL}"),
            &format!("a word can hold more, as in `0ud64_{text}`"),
        ),
        (Form::Number(text), _) if text.starts_with("0U") || text.starts_with("0S") => {
            refuse(term.span, "the sign of a word is a small letter", "write it as in `0ub4_0101` or `0sd4_5`")
        }
        (Form::Prefix("+"), _) if !term.is_integer_literal() => {
            refuse(term.span, "only a number can have the sign `+`", "leave out the `+`")
        }
        (Form::Prefix("!") | Form::Infix("&" | "|" | "xor" | "xnor" | "->" | "<->"), _)
        | (Form::Call("word1" | "count"), _) => operands.iter().try_for_each(no_integer),
        (Form::Infix("=" | "!=" | "in") | Form::Case, _) => no_integer_beside_boolean(operands),
        (Form::Infix("<<" | ">>"), [_, distance]) if matches!(distance.ty(), Type::Word { signed: true, .. }) => {
            refuse(distance.span(), "a shift cannot be by a signed word", "write `w << unsigned(distance)`")
        }
        (Form::Call("bool"), [word]) if matches!(word.ty(), Type::Word { bits: 2.., .. }) => {
            refuse(word.span(), "`bool` takes a word of one bit only", "write `bool(w[0:0])`, or `toint(w) != 0`")
        }
        (Form::Call(name @ ("uwconst" | "swconst")), [value, _]) if !value.is_closed() => refuse(
            value.span(),
            &format!("`{name}` takes a constant"),
            &format!("choose among constants, as in `n = 0 ? {name}(0, 4) : {name}(1, 4)`"),
        ),
        _ => Ok(()),
    }
}

/// For a value that must be a boolean. Since NuSMV 2.5, `0` and `1` are none.
pub fn no_integer(value: &Expr) -> Read<()> {
    if !value.ty().is_integer() {
        return Ok(());
    }
    refuse(value.span(), "expected a boolean, found an integer", "write `FALSE` for 0, `TRUE` for 1, or `n != 0`")
}

/// For values that must have one type.
pub fn no_integer_beside_boolean(values: &[Expr]) -> Read<()> {
    if values.iter().any(|value| *value.ty() == Type::Bool) { values.iter().try_for_each(no_integer) } else { Ok(()) }
}

/// The elements of a defined array have one type, though numbers may stand beside symbols.
pub fn elements(values: &[Expr]) -> Read<()> {
    let kind = |value: &Expr| matches!(value.ty(), Type::Bool | Type::Word { .. }).then(|| value.ty().clone());
    let Some(other) = values.iter().find(|value| kind(value) != kind(&values[0])) else { return Ok(()) };
    refuse(
        other.span(),
        "this element has another type than the first",
        "give all one type, as in `[0, 1]` or `[FALSE, TRUE]`",
    )
}

pub fn set_of_words(span: Span) -> Diagnostic {
    Diagnostic::new(span, "NuSMV has no sets of words").help(
        "write a condition such as `w = 0ub2_01 | w = 0ub2_10`, in `INIT` or `TRANS` if it replaces an assignment",
    )
}
