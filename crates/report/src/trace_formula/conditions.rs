//! The conditions of a trace formula: their values on states, and their text in the model's own names.

use twinproof_model::{
    BinaryOp, Expr, ExprKind, State, System, SystemKind, TraceFormula, Type, UnaryOp, Valuation, Value, VarId, evaluate,
};
use twinproof_source::Sources;

use crate::on_one_line;
use crate::runs::members;

/// One state of each run, by parts.
pub struct Moment<'a>(Vec<(&'a System, &'a State)>);

impl<'a> Moment<'a> {
    pub fn new(formula: &'a TraceFormula, states: impl IntoIterator<Item = &'a State>) -> Self {
        Self(formula.prefix.iter().zip(states).flat_map(|(run, state)| members(&run.system, state)).collect())
    }

    /// `None` for a fault, and where the states alone do not tell.
    pub fn truth(&self, condition: &Expr) -> Option<bool> {
        let is_plain = |(part, (system, _)): (usize, &(&System, &State))| {
            matches!(system.kind(), SystemKind::Automaton(_)) || !condition.asks_if_final(part)
        };
        self.0.iter().enumerate().all(is_plain).then(|| evaluate(condition, self).ok()).flatten().map(|it| it.as_bool())
    }
}

impl Valuation for Moment<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        let State::Program { values, .. } = self.0[part].1 else { unreachable!("only programs have variables") };
        values[variable].clone()
    }

    fn node(&self, part: usize) -> u32 {
        match self.0[part] {
            (_, State::Numbered(node)) => *node,
            (system, State::Named(name)) => system.automata()[0].find_state(name).expect("the run has been replayed"),
            _ => unreachable!("only automata have nodes"),
        }
    }

    fn is_final(&self, part: usize) -> bool {
        self.0[part].0.automata()[0].graph.is_final(self.node(part))
    }
}

/// As it was written, unless that was with the parameters of a template.
pub fn text(condition: &Expr, formula: &TraceFormula, sources: &Sources) -> String {
    let written = on_one_line(sources.text(condition.span()));
    let mut is_literal = true;
    condition.for_each_variable(&mut |part, variable| {
        let name = variable_name(formula, part, variable).unwrap_or_default();
        is_literal &= written.contains(name.rsplit('.').next().unwrap_or_default());
    });
    if is_literal { written } else { spelt(condition, formula).unwrap_or(written) }
}

fn variable_name(formula: &TraceFormula, part: usize, variable: VarId) -> Option<String> {
    let (run, part) = formula.run_of(part);
    let (run, parts) = (&formula.prefix[run], formula.prefix[run].system.parts());
    let SystemKind::Program(program) = parts.get(part)?.kind() else { return None };
    let member = if parts.len() > 1 { format!("{}.", parts[part].name()) } else { String::new() };
    Some(format!("{}.{member}{}", run.name, program.variables[variable].name))
}

fn spelt(expr: &Expr, formula: &TraceFormula) -> Option<String> {
    let list = |items: &[Expr]| Some(items.iter().map(|it| spelt(it, formula)).collect::<Option<Vec<_>>>()?.join(", "));
    let operand = |operand: &Expr| {
        let text = spelt(operand, formula)?;
        Some(if text.contains(' ') && !text.starts_with('[') { format!("({text})") } else { text })
    };
    Some(match expr.kind() {
        ExprKind::Constant(value) => expr.ty().show(value),
        ExprKind::Variable { part, variable } => variable_name(formula, *part, *variable)?,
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
