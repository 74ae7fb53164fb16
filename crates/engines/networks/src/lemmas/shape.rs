//! Facts about dead members and about mutations in progress. A proof needs them, and the user cannot write them, since
//! quantifiers range over live members. They are guesses, and are proved like any lemma.

use twinproof_model::network::{Mutation, Network, Role};
use twinproof_model::{BinaryOp, Expr, ExprKind, Type};

pub fn facts(network: &Network) -> Vec<Expr> {
    let in_progress = network.mutations.iter().flat_map(|mutation| progress(network, mutation));
    (0..network.variables.len()).flat_map(|id| references(network, id)).chain(in_progress).collect()
}

fn can_be_dead(network: &Network, value: &Expr) -> bool {
    network.sort_of(value.ty()).is_some_and(|sort| !network.sorts[sort].is_constant)
}

/// A tuple has only live members, and a live process refers only to such.
fn references(network: &Network, id: usize) -> Vec<Expr> {
    let (variable, span) = (&network.variables[id], network.span);
    let tuple =
        Vec::from_iter((0..).zip(&variable.columns).map(|(at, ty)| Expr::new(ExprKind::Bound(at), ty.clone(), span)));
    let entry = network.read(id, &tuple, span);
    let (premise, members) = match variable.role {
        Role::Relation => (entry, tuple),
        Role::Parameter | Role::Field => (network.is_live(&tuple[0]), vec![entry]),
        _ => return Vec::new(),
    };
    let for_all = |body, domain: &Type| {
        Expr::new(ExprKind::Quantified { universal: true, domain: domain.clone(), body }, Type::Bool, span)
    };
    let each = members.iter().filter(|member| can_be_dead(network, member));
    each.map(|it| variable.columns.iter().rfold(premise.relate(BinaryOp::Implies, &network.is_live(it)), for_all))
        .collect()
}

/// One mutation is in progress at a time, its stages happen in order, and what it holds is live.
fn progress(network: &Network, mutation: &Mutation) -> Vec<Expr> {
    let read = |id| network.read(id, &[], network.span);
    let marks = |of: &Mutation, stage: usize| {
        Vec::from_iter(of.steps.iter().filter(|step| step.stage == stage).filter_map(|step| step.done.map(read)))
    };
    let mut facts = Vec::new();
    for step in &mutation.steps {
        let Some(done) = step.done.map(read) else { continue };
        let earlier = match step.stage.checked_sub(1) {
            Some(stage) => marks(mutation, stage),
            None => {
                let others = network.mutations.iter().take_while(|other| !std::ptr::eq(*other, mutation));
                others.flat_map(|other| marks(other, 0)).map(|mark| mark.negated()).collect()
            }
        };
        let held = mutation.held.iter().map(|id| read(*id)).filter(|it| can_be_dead(network, it));
        let consequences = earlier.into_iter().chain(held.map(|it| network.is_live(&it)));
        facts.extend(consequences.map(|it| done.relate(BinaryOp::Implies, &it)));
    }
    facts
}
