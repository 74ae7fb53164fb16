//! The names that a program from another format brings along, for properties to use, and what they cannot ask of it.

use twinproof_model::{
    Expr, ExprKind, Machine, Numbered, Program, Property, Reachability, System, SystemKind, Target, Type, Value,
};
use twinproof_source::Span;

/// Its variables, its definitions and the variants of its variables' types, as the program itself reads them. Of a circuit,
/// its signals.
pub fn names(kind: &SystemKind) -> Vec<(String, Expr)> {
    if let SystemKind::Circuit(circuit) = kind {
        let read =
            |variable, ty: &Type| Expr::new(ExprKind::Variable { part: 0, variable }, ty.clone(), Span::default());
        return circuit.signals.iter().enumerate().map(|(at, it)| (it.name.clone(), read(at, &it.ty))).collect();
    }
    let SystemKind::Machine(program, machine) = kind else { return Vec::new() };
    let variables = program.state_variables().iter().enumerate().map(|(variable, declared)| {
        (declared.name.clone(), Expr::new(ExprKind::Variable { part: 0, variable }, declared.ty.clone(), declared.span))
    });
    let definitions = machine.definitions.iter().map(|function| {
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

/// Why a property cannot be asked of its NuSMV models, if it cannot. Their inputs are stored with the state before the
/// step, and only trace formulas on a lone model know that, and know of fairness.
pub fn misfit(property: &Property) -> Option<&'static str> {
    fn machines(system: &System) -> impl Iterator<Item = (usize, &Machine)> {
        system.parts().into_iter().enumerate().filter_map(|(part, system)| Some((part, system.machine()?.1)))
    }
    let reads_input = |system: &System, formula: &Expr| {
        let inputs: Numbered<_> =
            machines(system).flat_map(|(part, it)| it.inputs.iter().map(move |id| (part, *id))).collect();
        let mut reads = false;
        formula.for_each_variable(&mut |part, variable| reads |= inputs.contains(&(part, variable)));
        reads.then_some("an `IVAR` is no part of a state, and only a trace formula can read it")
    };
    match property {
        Property::Mu(formula) => {
            let mut all = formula.actors.iter().flat_map(|actor| machines(&actor.system));
            all.any(|(_, it)| !it.inputs.is_empty() || !it.fairness.is_empty())
                .then_some("the mu-calculus cannot step through a model with `IVAR` or fairness; write a trace formula")
        }
        Property::Opacity(opacity) => {
            let started =
                if let SystemKind::Watch([started, _]) = opacity.system.kind() { started } else { &opacity.system };
            let initial = if let SystemKind::Restart(_, initial) = started.kind() { Some(initial) } else { None };
            initial.into_iter().chain([&opacity.secret]).find_map(|formula| reads_input(&opacity.system, formula))
        }
        Property::Reachable(claim) if let Reachability::Target(system, Target::Condition(condition)) = &**claim => {
            reads_input(system, condition)
        }
        _ => {
            let composed = property.trace_formula()?.prefix.iter().filter(|run| run.system.machine().is_none());
            let mut all = composed.flat_map(|run| machines(&run.system));
            all.any(|(_, it)| !it.inputs.is_empty() || !it.fairness.is_empty())
                .then_some("in a trace formula, a model with fairness or `IVAR` cannot be composed with operators")
        }
    }
}
