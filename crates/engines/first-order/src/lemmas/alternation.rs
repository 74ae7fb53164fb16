//! Which sorts lead to which, by functions and by `exists` inside `forall`. While they form no cycle, queries are decidable
//! (Padon, Losa, Sagiv and Shoham, 2017).

use std::collections::BTreeSet;

use twinproof_model::first_order::{Formula, Sort, TransitionSystem, Variable};

use super::flat::START;

pub struct Alternations {
    /// Closed under composition.
    arrows: BTreeSet<(Sort, Sort)>,
    /// The sorts of the axioms with `exists` inside `forall`, such as quorums and their members.
    witnesses: BTreeSet<Sort>,
}

impl Alternations {
    pub fn of(system: &TransitionSystem) -> Self {
        let (vocabulary, mut arrows) = (&system.vocabulary, BTreeSet::new());
        // What a guard says without its parameters serves as an axiom too.
        for edge in &system.edges {
            let is_axiom =
                |part: &&Formula| edge.from == START || part.symbols().iter().all(|&it| !vocabulary[it].input);
            edge.guard.conjuncts().iter().filter(is_axiom).for_each(|axiom| collect(axiom, true, &[], &mut arrows));
        }
        let witnesses = arrows.iter().flat_map(|&(from, to)| [from, to]).collect();
        for info in vocabulary.symbols().map(|symbol| &vocabulary[symbol]) {
            arrows.extend(info.parameters.iter().filter_map(|&from| Some((from, info.result?))));
        }
        system.edges.iter().for_each(|edge| collect(&edge.guard, true, &[], &mut arrows));
        system.locations.iter().for_each(|location| collect(&location.safe, true, &[], &mut arrows));
        for through in vocabulary.sorts() {
            let sources = Vec::from_iter(arrows.iter().filter(|it| it.1 == through).map(|it| it.0));
            let targets = Vec::from_iter(arrows.iter().filter(|it| it.0 == through).map(|it| it.1));
            arrows.extend(sources.iter().flat_map(|&from| targets.iter().map(move |&to| (from, to))));
        }
        Self { arrows, witnesses }
    }

    fn leads(&self, from: Sort, to: Sort) -> bool {
        self.arrows.contains(&(from, to))
    }

    /// Whether the second is a sort of sets of the first, to judge by the axioms.
    pub fn has_members(&self, set: Sort, member: Sort) -> bool {
        set != member && self.witnesses.contains(&set) && self.leads(set, member)
    }

    /// What a lemma pays for saying that some member of a sort exists. On small instances, many such claims are true by chance.
    pub fn price_of_witness(&self, sort: Sort) -> u8 {
        if self.witnesses.is_empty() || self.witnesses.contains(&sort) { 0 } else { 3 }
    }

    /// What it pays besides if that member depends on one of another sort.
    pub fn price_of_arrow(&self, from: Sort, to: Sort) -> u8 {
        if from == to || self.leads(to, from) { 1 + u8::from(!self.witnesses.is_empty()) } else { 0 }
    }

    /// What it pays for saying that a formula has this value.
    pub fn price(&self, formula: &Formula, value: bool, parameters: &[Variable]) -> u8 {
        let mut arrows = BTreeSet::new();
        collect(formula, value, parameters, &mut arrows);
        let own = if let Formula::Exists(scope) = formula
            && value
        {
            &scope.variables[..]
        } else {
            &[]
        };
        let prices = arrows.iter().map(|&(from, to)| self.price_of_arrow(from, to).max(self.price_of_witness(to)));
        prices.chain(own.iter().map(|it| self.price_of_witness(it.sort))).max().unwrap_or(0)
    }
}

fn collect(formula: &Formula, value: bool, universal: &[Variable], arrows: &mut BTreeSet<(Sort, Sort)>) {
    match formula {
        Formula::Not(inner) => collect(inner, !value, universal, arrows),
        Formula::Iff(sides) => sides
            .iter()
            .for_each(|it| [false, true].into_iter().for_each(|value| collect(it, value, universal, arrows))),
        Formula::Forall(scope) | Formula::Exists(scope) if value == matches!(formula, Formula::Forall(_)) => {
            collect(&scope.body, value, &[universal, &scope.variables].concat(), arrows);
        }
        Formula::Forall(scope) | Formula::Exists(scope) => {
            for outer in universal.iter().filter(|&&outer| formula.has_free(outer)) {
                arrows.extend(scope.variables.iter().map(|inner| (outer.sort, inner.sort)));
            }
            collect(&scope.body, value, universal, arrows);
        }
        _ => formula.parts().iter().for_each(|part| collect(part, value, universal, arrows)),
    }
}
