//! The implications of a property whose left side is never true.

use twinproof_budget::Budget;
use twinproof_checker::Verdict;
use twinproof_model::circuit;
use twinproof_model::network::{Claim, Goal};
use twinproof_model::{BinaryOp, Expr, ExprKind, Premise, Property, TraceFormula, Type};
use twinproof_source::{Sources, Span};

use crate::vacuity::program::is_proved;

const MOST_PREMISES: usize = 4;
/// The checks of the budget that one search may take.
const EFFORT: u64 = 1 << 20;

pub fn notes(property: &Property, sources: &Sources, budget: &Budget) -> Vec<String> {
    let never_true = |formula: &TraceFormula| {
        let premises = formula.premises.iter().take(MOST_PREMISES);
        premises.filter(|it| is_never_true(formula, it, budget)).map(|it| it.condition.span()).collect()
    };
    let never: Vec<Span> = match property {
        Property::Traces(formula) => never_true(formula),
        Property::Circuit(claim) if let circuit::Claim::Formula(formula, _) = &**claim => never_true(formula),
        Property::Network(claim) if let Goal::Invariant(condition) = &claim.goal => {
            let holds = |denial: Expr| {
                let probe = Claim { goal: Goal::Invariant(denial), ..Claim::clone(claim) };
                twinproof_networks::plainly_holds(&probe, budget)
            };
            let each = denials(condition).into_iter().take(MOST_PREMISES);
            each.filter_map(|(span, denial)| holds(denial).then_some(span)).collect()
        }
        _ => Vec::new(),
    };
    let note =
        |span| format!("The premise `{}` is never true, so nothing is asked of what follows it.", sources.text(span));
    never.into_iter().map(note).collect()
}

fn is_never_true(formula: &TraceFormula, premise: &Premise, budget: &Budget) -> bool {
    let probe = formula.denying(premise);
    if let Some(claim) = circuit::Claim::of(&probe) {
        return twinproof_circuits::plainly_holds(&claim, &budget.with_fuel(EFFORT));
    }
    let programs = || probe.prefix.iter().flat_map(|run| run.system.parts()).filter_map(|part| part.code());
    if programs().all(|program| program.state_variables().iter().all(|variable| variable.ty.is_finite()))
        && let Ok(finding) = twinproof_traces_bits::decide(&probe, false, &budget.with_fuel(EFFORT))
    {
        return finding.verdict == Verdict::Holds;
    }
    is_proved(&probe, budget)
}

/// For each implication that an invariant demands, its left side and the invariant that this is never true.
fn denials(condition: &Expr) -> Vec<(Span, Expr)> {
    match condition.kind() {
        ExprKind::Binary(BinaryOp::And, left, right) => [denials(left), denials(right)].concat(),
        ExprKind::Quantified { universal: true, domain, body } => {
            let bind = |body| ExprKind::Quantified { universal: true, domain: domain.clone(), body };
            denials(body)
                .into_iter()
                .map(|(span, it)| (span, Expr::new(bind(it), Type::Bool, condition.span())))
                .collect()
        }
        ExprKind::Binary(BinaryOp::Implies, premise, conclusion) => {
            // The premise that a member is live comes from its quantifier, and has the place of that.
            let is_written = premise.span().end <= conclusion.span().start && premise.reads_state();
            let inner =
                denials(conclusion).into_iter().map(|(span, it)| (span, premise.relate(BinaryOp::Implies, &it)));
            is_written.then(|| (premise.span(), premise.clone().negated())).into_iter().chain(inner).collect()
        }
        _ => Vec::new(),
    }
}
