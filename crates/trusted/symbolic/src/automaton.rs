//! An automaton as a program that is observed in each state, for formulas that also name a program with large data.

use std::collections::BTreeSet;

use twinproof_model::program::{Instruction, Target, Variable};
use twinproof_model::{Automaton, BinaryOp, Ending, Expr, ExprKind, Graph, Halt, Program, Type, Value};
use twinproof_source::Span;

/// All the edges go into each question to the solver.
const MAX_EDGES: usize = 20_000;

/// Its state variables are the automaton's state, and whether that is final.
pub(crate) fn as_program(automaton: &Automaton, ending: Ending, span: Span) -> Result<Program, Halt> {
    let graph = &automaton.graph;
    require_small(graph)?;
    let (state, is_final, next) = (0, 1, 2);
    let variables = [("state", Type::Int), ("final", Type::Bool), ("", Type::Int)]
        .map(|(name, ty)| Variable::new(name, ty, name.is_empty(), span));
    let target = |variable: usize| Target { variable, indices: Vec::new(), ty: variables[variable].ty.clone() };
    let read = |variable| Expr::new(ExprKind::Variable { part: 0, variable }, Type::Int, span);
    let among = |variable, states: BTreeSet<u32>| {
        let is = |state| {
            ExprKind::Binary(BinaryOp::Equal, read(variable), Expr::constant(Value::int(state), Type::Int, span))
        };
        let each: Vec<Expr> = states.into_iter().map(|state| Expr::new(is(state), Type::Bool, span)).collect();
        Expr::join(BinaryOp::Or, &each, span)
    };
    let steps = graph.states().map(|from| {
        let stays = ending == Ending::Stays && graph.edges(from).is_empty();
        let targets = graph.edges(from).iter().map(|edge| edge.target).chain(stays.then_some(from)).collect();
        Expr::join(BinaryOp::And, &[among(state, [from].into()), among(next, targets)], span)
    });
    let finals = among(state, graph.states().filter(|state| graph.is_final(*state)).collect());
    let code = [
        Instruction::Havoc { target: target(next), next: 1 },
        Instruction::Assume { condition: among(next, graph.initial.iter().copied().collect()), next: 2 },
        Instruction::Assign { target: target(state), value: read(next), next: 3 },
        Instruction::Assign { target: target(is_final), value: finals, next: 4 },
        Instruction::Observe { next: 5 },
        Instruction::Havoc { target: target(next), next: 6 },
        Instruction::Assume { condition: Expr::join(BinaryOp::Or, &steps.collect::<Vec<_>>(), span), next: 2 },
    ];
    Ok(Program::new(variables.into(), Vec::new(), code.map(|instruction| (instruction, span)).into()))
}

pub(crate) fn require_small(graph: &Graph) -> Result<(), Halt> {
    let too_large = || format!("an automaton beside a program with such data has at most {MAX_EDGES} states and edges");
    (graph.state_count() + graph.edge_count() <= MAX_EDGES).then_some(()).ok_or_else(|| Halt::Unsupported(too_large()))
}
