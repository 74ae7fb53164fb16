//! A universal trace formula over harnesses, as a claim about the pairs of runs of one harness.
//!
//! The runs of the formula are made one after the other, and all their choices are public. Then one secret bit is drawn,
//! which is visible only if the body is false. Each run is observed once, at its end, so the body needs no moments.

use rustc_hash::FxHashMap;
use twinproof_source::{Diagnostic, Span};

use super::{Aim, Compiled};
use crate::ltl::Operator;
use crate::program::{Instruction, Origin, Target, Variable};
use crate::{BinaryOp, Expr, ExprKind, Pairs, Program, System, SystemKind, TraceFormula, Type, VarId};

/// How many operations the body may have once its shared parts are written out.
const MAX_COST: u64 = 1 << 20;

fn refusal(span: Span, reason: &str) -> Diagnostic {
    Diagnostic::new(span, format!("in a trace formula over compiled code, {reason}"))
}

fn whole(variable: VarId, variables: &[Variable]) -> Target {
    Target { variable, indices: Vec::new(), ty: variables[variable].ty.clone() }
}

impl Compiled {
    /// The formula is as it was written, so `old(a.x)` reads past the variables of its program.
    pub fn of_formula(formula: &TraceFormula, span: Span) -> Result<Self, Diagnostic> {
        let (mut variables, mut code, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
        for run in &formula.prefix {
            let program = match run.system.program() {
                _ if !run.universal => return Err(refusal(run.span, "all quantifiers must be `forall`")),
                Some(program) if !program.has(Instruction::is_observe) && !program.has(Instruction::is_emit) => program,
                _ => return Err(refusal(run.span, "each run must be of a program without `observe` and `emit`")),
            };
            firsts.push(variables.len());
            append(&run.name, program, &mut variables, &mut code);
        }
        let body = body(formula, span)?.replaced(&|first_part, read| {
            let ExprKind::Variable { part, variable } = *read.kind() else { return None };
            let kind = ExprKind::Variable { part: 0, variable: firsts[first_part + part] + variable };
            Some(Expr::new(kind, read.ty().clone(), read.span()))
        });
        let mut read = body.variables();
        read.sort_unstable();
        read.dedup();

        let bit = variables.len();
        variables.push(Variable { origin: Origin::Ghost, ..Variable::new("", Type::Bool, false, span) });
        code.push((Instruction::Havoc { target: whole(bit, &variables), next: code.len() + 1 }, span));
        code.push((Instruction::End, span));
        let program = Program::new(variables, Vec::new(), code);
        let visible = program.read(bit, span).relate(BinaryOp::BitAnd, &body.negated());
        let names: crate::Numbered<&str> = formula.prefix.iter().map(|run| run.system.name()).collect();
        let system = System::new(Vec::from_iter(names).join(", "), SystemKind::Program(program.into()));
        Ok(Self::Harness(Pairs::new(&system, vec![bit], &[], Vec::new(), span), Aim::Formula { visible, read }, None))
    }
}

/// Adds a run with its variables, and after them copies of its state variables that keep their values at its start.
fn append(run: &str, program: &Program, variables: &mut Vec<Variable>, code: &mut Vec<(Instruction, Span)>) {
    let (first, entry, state) = (variables.len(), code.len(), program.state_variables());
    let named = |it: &Variable| if it.is_shown() { format!("{run}.{}", it.name) } else { String::new() };
    variables.extend(program.variables.iter().map(|it| Variable { name: named(it), is_local: false, ..it.clone() }));
    variables.extend(state.iter().enumerate().map(|(id, it)| Variable {
        name: format!("old({})", named(it)),
        origin: Origin::FirstValue(first + id),
        ..it.clone()
    }));
    let start = program.start();
    let moved = |at: usize| entry + at + if at > start { state.len() } else { 0 };
    for (at, (instruction, &span)) in program.instructions.iter().zip(&program.spans).enumerate() {
        let mut instruction = match instruction {
            Instruction::End => {
                Instruction::Assume { condition: Expr::truth(true, span), next: program.instructions.len() }
            }
            other => other.renumbered(&|variable| first + variable),
        };
        instruction.successors_mut().into_iter().for_each(|next| *next = moved(*next));
        for (id, variable) in state.iter().enumerate().filter(|_| at == start) {
            let value = Expr::new(ExprKind::Variable { part: 0, variable: first + id }, variable.ty.clone(), span);
            let target = whole(first + program.variables.len() + id, variables);
            code.push((Instruction::Assign { target, value, next: code.len() + 1 }, span));
        }
        code.push((instruction, span));
    }
}

/// The body on runs that stay in their only observation.
fn body(formula: &TraceFormula, span: Span) -> Result<Expr, Diagnostic> {
    if !formula.ltl.is_safety(formula.body) {
        return Err(refusal(span, "`eventually` and `until` have no meaning, since a call may not return"));
    }
    let reads_other = |kind: &ExprKind| kind.part().is_some() && !matches!(kind, ExprKind::Variable { .. });
    if let Some(atom) = formula.atoms.iter().find(|atom| atom.contains(reads_other)) {
        return Err(refusal(atom.span(), "only variables can be read"));
    }
    let mut ltl = formula.ltl.clone();
    let root = ltl.on_constant_words(formula.body);
    let mut values: FxHashMap<_, Expr> = FxHashMap::default();
    for part in ltl.subformulas(root) {
        let value = match ltl.operator(part) {
            Operator::Truth(truth) => Expr::truth(truth, span),
            Operator::Atom(atom, true) => formula.atoms[atom].clone(),
            Operator::Atom(atom, false) => formula.atoms[atom].negated(),
            Operator::And(a, b) => values[&a].relate(BinaryOp::BitAnd, &values[&b]),
            Operator::Or(a, b) => values[&a].relate(BinaryOp::BitOr, &values[&b]),
            _ => unreachable!("it has no temporal operator"),
        };
        if value.cost() > MAX_COST {
            return Err(refusal(span, &format!("the body has at most {MAX_COST} operations")));
        }
        values.insert(part, value);
    }
    Ok(values[&root].clone())
}
