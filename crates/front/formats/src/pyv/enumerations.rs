//! A sort whose axioms say that it is just some distinct constants is an enumeration, which the engines reason about directly.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::first_order::{Formula, Protocol, Term};

/// By the name of each such sort, those of its constants.
#[derive(Default)]
pub struct Enumerations(pub FxHashMap<String, Vec<String>>);

impl Enumerations {
    pub fn of(protocol: &Protocol) -> Self {
        let (vocabulary, axioms) =
            (&protocol.system.vocabulary, protocol.advice.axioms.iter().flat_map(Formula::conjuncts));
        let changing = protocol.system.edges[1..].iter().flat_map(|edge| &edge.updates);
        let changing: FxHashSet<_> = changing.map(|update| update.symbol).collect();
        let stated: FxHashSet<&Formula> = axioms.clone().collect();
        let listed = |axiom: &Formula| {
            let Formula::Forall(scope) = axiom else { return None };
            let ([variable], Formula::Or(cases)) = (&scope.variables[..], &scope.body) else { return None };
            let constant = |case: &Formula| match case {
                Formula::Equal(own, Term::Apply(symbol, arguments))
                    if *own == Term::from(*variable) && arguments.is_empty() =>
                {
                    Some(*symbol).filter(|symbol| !changing.contains(symbol) && vocabulary.operation(*symbol).is_none())
                }
                _ => None,
            };
            let constants = cases.iter().map(constant).collect::<Option<Vec<_>>>()?;
            let are_apart = |a, b| stated.contains(&!Formula::equal(Term::constant(a), Term::constant(b)));
            let are_distinct =
                (0..constants.len()).all(|at| constants[..at].iter().all(|other| are_apart(constants[at], *other)));
            let names = constants.iter().map(|symbol| vocabulary[*symbol].name.clone()).collect();
            are_distinct.then(|| (vocabulary[variable.sort].name.clone(), names))
        };
        Self(axioms.filter_map(listed).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
