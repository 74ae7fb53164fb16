//! The conditions of a trace formula as text, in the model's own names.

use twinproof_model::program::Origin;
use twinproof_model::{BinaryOp, Expr, ExprKind, System, TraceFormula, Type, UnaryOp};
use twinproof_source::{Sources, Span};

use crate::{Condition, on_one_line};

/// A condition over the runs' own variables. Its source is the last resort: that may have the parameters of a template,
/// and for a NuSMV formula, whose operators are rewritten, it may be another part's.
pub fn told(condition: &Expr, formula: &TraceFormula, sources: &Sources) -> Option<Condition> {
    if formula.prefix.iter().any(|run| run.system.machine().is_some()) {
        return Some(Condition { span: extent(condition), text: spelt(condition, formula)? });
    }
    let span = condition.span();
    Some(Condition { span, text: spelt(condition, formula).unwrap_or_else(|| on_one_line(sources.text(span))) })
}

/// From its own start to the end of its last operand.
fn extent(expr: &Expr) -> Span {
    let operands = expr.kind().operands().into_iter().map(extent);
    operands.filter(|span| span.file == expr.span().file).fold(expr.span(), Span::to)
}

/// "a.", or "a.Tank." in a composition, and the member.
fn owner(formula: &TraceFormula, part: usize) -> Option<(String, &System)> {
    let (run, part) = formula.run_of(part);
    let (run, parts) = (&formula.prefix[run], formula.prefix[run].system.parts());
    let member = if parts.len() > 1 { format!("{}.", parts.get(part)?.name()) } else { String::new() };
    Some((format!("{}.{member}", run.name), parts.get(part)?))
}

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | AtMost | Greater | AtLeast)
}

fn spelt(expr: &Expr, formula: &TraceFormula) -> Option<String> {
    let list = |items: &[Expr]| Some(items.iter().map(|it| spelt(it, formula)).collect::<Option<Vec<_>>>()?.join(", "));
    let operand = |operand: &Expr| {
        let is_compared =
            matches!(expr.kind(), ExprKind::Binary(op, ..) if is_comparison(*op) && *operand.ty() != Type::Bool);
        spelt(operand, formula).map(|text| if text.contains(' ') && !is_compared { format!("({text})") } else { text })
    };
    Some(match expr.kind() {
        ExprKind::Constant(value) => expr.ty().show(value),
        ExprKind::Variable { part, variable } => {
            let (owner, system) = owner(formula, *part)?;
            let variables = &system.code()?.variables;
            match variables[*variable].origin {
                Origin::FirstValue(own) => format!("old({owner}{})", variables[own].name),
                _ => owner + &variables[*variable].name,
            }
        }
        ExprKind::Call { part, function, arguments } if arguments.is_empty() && !function.name.is_empty() => {
            // Only a definition of a NuSMV model is sure to belong to a run.
            owner(formula, *part).filter(|(_, system)| system.machine().is_some())?.0 + &function.name
        }
        ExprKind::Unary(op, inner) => format!("{}{}", if *op == UnaryOp::Not { '!' } else { '-' }, operand(inner)?),
        ExprKind::Binary(op, left, right) => format!("{} {} {}", operand(left)?, symbol(*op), operand(right)?),
        ExprKind::Index(array, index) => format!("{}[{}]", operand(array)?, spelt(index, formula)?),
        ExprKind::Array(items) => format!("[{}]", list(items)?),
        // Only a cast into a word can change a value.
        ExprKind::Cast(inner) if !matches!(expr.ty().scalar(), Type::Word { .. }) => spelt(inner, formula)?,
        _ => return None,
    })
}

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::And => "&&",
        BinaryOp::Or => "||",
        BinaryOp::Implies => "==>",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::AtMost => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::AtLeast => ">=",
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
    }
}
