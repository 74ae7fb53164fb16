//! Constant sorts, tables and orders. The start chooses them freely, and is possible only if they meet the axioms.

use super::Translator;
use super::value::Scalar;
use crate::first_order::{Formula, Sort, Term, Update, Value, Variable};
use crate::network::Role;
use crate::{Halt, VarId};

impl Translator<'_> {
    /// Whether a variable holds the members of a constant sort, which are all that there are.
    pub(super) fn is_everyone(&self, variable: VarId) -> bool {
        self.network.variables[variable].role == Role::Live && self.network.is_constant(variable)
    }

    pub(super) fn declare_orders(&mut self) -> Result<(), Halt> {
        for ordered in (0..self.network.sorts.len()).filter(|&sort| self.network.sorts[sort].is_ordered) {
            let (sort, vocabulary) = (self.sorts.of(self.network.sort_type(ordered))?, &mut self.sorts.vocabulary);
            self.orders.push((sort, [vocabulary.relation("<=", &[sort; 2]), vocabulary.input("<=", &[sort; 2], None)]));
        }
        Ok(())
    }

    /// `None` unless the terms are of an ordered sort.
    pub(super) fn in_order(&self, sort: Sort, low: Term, high: Term) -> Option<Formula> {
        let (_, symbols) = self.orders.iter().find(|order| order.0 == sort)?;
        Some(Formula::Atom(symbols[usize::from(self.is_starting)], vec![low, high]))
    }

    /// The guard of the first edge.
    pub(super) fn start(&mut self) -> Result<Formula, Halt> {
        let network = self.network;
        self.is_starting = true;
        for (id, variable) in network.variables.iter().enumerate() {
            // A function starts with any table by itself.
            if variable.role == Role::Constant && matches!(self.old(id)?, Scalar::Truth(_)) {
                let parameters = self.parameters(id)?;
                let input = self.sorts.vocabulary.input(
                    &variable.name,
                    &Vec::from_iter(parameters.iter().map(|it| it.sort)),
                    None,
                );
                self.tables[id] = Some(self.applied(input, &parameters));
            }
        }
        let axioms = self.axioms()?;
        self.then(axioms, |this| this.block(&[&network.first_values[..], &network.init].concat()))
    }

    /// The updates that end the first edge, and none for any other.
    pub(super) fn first_orders(&mut self) -> Vec<Update> {
        let update = |&(_, [symbol, input]): &(Sort, [_; 2])| {
            let parameters = self.sorts.vocabulary.parameters(symbol, 0);
            Update { symbol, value: Value::Relation(Formula::Atom(input, Term::variables(&parameters))), parameters }
        };
        if std::mem::take(&mut self.is_starting) { self.orders.iter().map(update).collect() } else { Vec::new() }
    }

    /// The user's, those of orders, and that integers are within their types.
    pub(super) fn axioms(&mut self) -> Result<Formula, Halt> {
        let mut axioms = Vec::new();
        for &(sort, _) in &self.orders {
            let all @ [a, b, c] = [0, 1, 2].map(|id| Variable { id, sort });
            let below =
                |low: Variable, high: Variable| self.in_order(sort, low.into(), high.into()).expect("it is ordered");
            let laws = [
                below(a, b) | below(b, a),
                (below(a, b) & below(b, a)).implies(Formula::equal(a.into(), b.into())),
                (below(a, b) & below(b, c)).implies(below(a, c)),
            ];
            axioms.extend(laws.map(|law| Formula::forall(&all, law)));
        }
        for (id, variable) in self.network.variables.iter().enumerate() {
            if self.symbols[id].is_some() {
                let entry = self.old(id)?;
                axioms.push(Formula::forall(&self.parameters(id)?, self.is_within(&entry, variable.entry.scalar())?));
            }
        }
        self.network
            .axioms
            .iter()
            .try_fold(Formula::all(axioms), |earlier, axiom| self.then(earlier, |this| this.condition(axiom)))
    }
}
