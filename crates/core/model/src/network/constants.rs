//! The values that the axioms allow the constant sorts, relations and functions of a network to have.
//!
//! An *interpretation* is a state in which those have values and all else is blank. A constant sort has its first few
//! members. The entries of the tables are chosen one by one, and an instance of an axiom is read again whenever an
//! entry that it waits for is chosen, so most choices are given up long before they are complete.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use twinproof_budget::Budget;
use twinproof_source::Diagnostic;

use super::interpreter::holds;
use super::partial::{Entry, Partial};
use super::{Network, Role, State};
use crate::program::store;
use crate::{BinaryOp, Expr, ExprKind, Halt, Type, Value, VarId};

/// A function with more results is not tried with each.
const MAX_RESULTS: u64 = 1 << 16;

impl Network {
    /// Whether a variable is a constant table, or the members of a constant sort.
    pub fn is_constant(&self, variable: VarId) -> bool {
        self.variables[variable].role == Role::Constant
            || self.sorts.iter().any(|sort| sort.is_constant && sort.live == variable)
    }

    pub fn reads_only_constants(&self, expr: &Expr) -> bool {
        expr.variables().into_iter().all(|read| self.is_constant(read))
    }

    /// Whether it has constants or axioms.
    pub fn has_constants(&self) -> bool {
        !self.axioms.is_empty() || (0..self.variables.len()).any(|id| self.is_constant(id))
    }

    /// All interpretations of a sized network, the smallest first. `None` if there are more than `most`.
    pub fn interpretations(&self, most: usize, budget: &Budget) -> Result<Option<Vec<State>>, Halt> {
        let mut found = Vec::new();
        for sizes in self.constant_sizes(&self.bounds()) {
            let keep = &mut |state: &State| {
                found.push(state.clone());
                if found.len() > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            if self.each_interpretation(&sizes, budget, keep)?.is_break() {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }

    /// Refuses a network without a size if its axioms have no model within these bounds.
    pub fn require_model(&self, bounds: &[u32], budget: &Budget) -> Result<(), Halt> {
        if self.axioms.is_empty() {
            return Ok(());
        }
        for sizes in self.constant_sizes(bounds) {
            if self.has_model_of(&sizes, budget)? {
                return Ok(());
            }
        }
        Err(self.no_model(bounds))
    }

    /// Whether the axioms of a network without a size have a model in which the constant sorts have exactly these sizes.
    pub fn has_model_of(&self, sizes: &[u32], budget: &Budget) -> Result<bool, Halt> {
        let stop = &mut |_: &State| ControlFlow::Break(());
        Ok(self.axioms.is_empty() || self.sized(sizes)?.each_interpretation(sizes, budget, stop)?.is_break())
    }

    pub(super) fn no_model(&self, bounds: &[u32]) -> Halt {
        let has_sizes = self.sorts.iter().any(|sort| sort.is_constant);
        let scope = if has_sizes { format!(" up to `{}`", self.show_sizes(bounds)) } else { String::new() };
        let message = format!("the axioms of `{}` have no model{scope}, so the network cannot start", self.name);
        Halt::Refused(Diagnostic::new(self.axioms[0].span(), message).into())
    }

    /// The constants of what claims to be a state, if they are an interpretation.
    pub(super) fn interpretation_in(&self, state: &State) -> Result<Option<State>, Halt> {
        let is_typed = |(id, value): (VarId, &Value)| !self.is_constant(id) || self.storage(id).contains(value);
        if state.len() != self.variables.len() || !state.iter().enumerate().all(is_typed) {
            return Ok(None);
        }
        let size =
            |sort: usize| if self.sorts[sort].is_constant { self.members(state, sort).count().max(1) } else { 0 };
        let sizes: Vec<u32> = (0..self.sorts.len()).map(|sort| size(sort) as u32).collect();
        let mut constants = self.with_members(&sizes);
        for (table, tuple) in self.entries(&sizes) {
            let value = tuple.iter().fold(&state[table], |rows, row| &rows.as_array()[*row]);
            if !self.range(&self.variables[table].entry, &sizes).contains(value) {
                return Ok(None);
            }
            store(&mut constants[table], &tuple, value.clone());
        }
        Ok(self.satisfies_axioms(&constants)?.then_some(constants))
    }

    pub(super) fn bounds(&self) -> Vec<u32> {
        self.sorts.iter().map(|sort| sort.bound).collect()
    }

    fn satisfies_axioms(&self, state: &State) -> Result<bool, Halt> {
        Ok(self.axioms.iter().try_fold(true, |all, axiom| Ok::<_, crate::Fault>(all && holds(axiom, state)?))?)
    }

    /// The sizes that the constant sorts can have, by their sum. Other sorts keep their first sizes.
    fn constant_sizes(&self, bounds: &[u32]) -> impl Iterator<Item = Vec<u32>> {
        let (mut pending, bounds) = (BTreeSet::from([(0, self.first_sizes())]), bounds.to_vec());
        std::iter::from_fn(move || {
            let (added, sizes) = pending.pop_first()?;
            for sort in (0..sizes.len()).filter(|sort| self.sorts[*sort].is_constant && sizes[*sort] < bounds[*sort]) {
                let mut larger = sizes.clone();
                larger[sort] += 1;
                pending.insert((added + 1, larger));
            }
            Some(sizes)
        })
    }

    fn with_members(&self, sizes: &[u32]) -> State {
        let mut state = self.blank_state();
        for (sort, size) in self.sorts.iter().zip(sizes).filter(|(sort, _)| sort.is_constant) {
            (0..*size as usize).for_each(|member| store(&mut state[sort.live], &[member], Value::Bool(true)));
        }
        state
    }

    /// The values of a type that are in use at these sizes.
    fn range(&self, ty: &Type, sizes: &[u32]) -> Type {
        self.sort_of(ty).map_or(ty.clone(), |sort| Type::Range { low: 0, high: i64::from(sizes[sort]) - 1 })
    }

    /// The entries in use of all constant tables. Those among the first members come first.
    fn entries(&self, sizes: &[u32]) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (id, table) in self.variables.iter().enumerate().filter(|(_, table)| table.role == Role::Constant) {
            let tuples = table.columns.iter().fold(vec![Vec::new()], |tuples, column| {
                let (low, high) = self.range(column, sizes).bounds().expect("a column is finite");
                let longer = |tuple: Vec<usize>| (low..=high).map(move |row| [&tuple[..], &[row as usize]].concat());
                tuples.into_iter().flat_map(longer).collect()
            });
            entries.extend(tuples.into_iter().map(|tuple| (id, tuple)));
        }
        entries.sort_by_key(|(_, tuple)| tuple.iter().max().copied());
        entries
    }

    /// Those in which the constant sorts have exactly these sizes.
    fn each_interpretation(
        &self,
        sizes: &[u32],
        budget: &Budget,
        visit: &mut dyn FnMut(&State) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Halt> {
        let (entries, mut results) = (self.entries(sizes), vec![Vec::new(); self.variables.len()]);
        for (id, table) in self.variables.iter().enumerate().filter(|(_, table)| table.role == Role::Constant) {
            let range = self.range(&table.entry, sizes);
            let values = range.values().filter(|_| range.cardinality() <= Some(MAX_RESULTS));
            results[id].extend(values.ok_or_else(|| self.endless_choice(id, &range))?);
        }
        let numbers = entries.iter().cloned().zip(0..).collect();
        let mut search = Search {
            partial: Partial { state: self.with_members(sizes), numbers, chosen: 0 },
            instances: Vec::new(),
            waiting: vec![Vec::new(); entries.len() + 1],
            trail: Vec::new(),
            budget,
        };
        self.axioms.iter().try_for_each(|axiom| search.split(axiom, Vec::new()))?;
        // For each entry so far: how many of its values have been tried, and how long the trail was before it.
        let mut choices: Vec<(usize, usize)> = Vec::new();
        let mut is_possible = search.review((0..search.instances.len()).collect())?;
        loop {
            if is_possible && choices.len() < entries.len() {
                choices.push((0, search.trail.len()));
            } else if is_possible
                && (search.waiting[entries.len()].is_empty() || self.satisfies_axioms(&search.partial.state)?)
                && visit(&search.partial.state).is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
            while choices.last().is_some_and(|(tried, _)| *tried == results[entries[choices.len() - 1].0].len()) {
                choices.pop();
            }
            search.partial.chosen = choices.len();
            let Some((tried, length)) = choices.last_mut() else { return Ok(ControlFlow::Continue(())) };
            search.trail.drain(*length..).for_each(|entry| _ = search.waiting[entry].pop());
            let (table, tuple) = &entries[search.partial.chosen - 1];
            store(&mut search.partial.state[*table], tuple, results[*table][*tried].clone());
            *tried += 1;
            is_possible = search.review(search.waiting[search.partial.chosen - 1].clone())?;
        }
    }
}

struct Search<'a> {
    partial: Partial,
    /// The parts of the axioms that must all be true, each with the values of the quantifiers around it.
    instances: Vec<(&'a Expr, Vec<Value>)>,
    /// For each entry and for the end, the instances that wait for it.
    waiting: Vec<Vec<usize>>,
    /// Which of those lists have grown, in order.
    trail: Vec<usize>,
    budget: &'a Budget,
}

impl<'a> Search<'a> {
    fn split(&mut self, axiom: &'a Expr, mut bound: Vec<Value>) -> Result<(), Halt> {
        self.budget.check()?;
        match axiom.kind() {
            ExprKind::Binary(BinaryOp::And, left, right) => {
                [left, right].into_iter().try_for_each(|side| self.split(side, bound.clone()))
            }
            ExprKind::Binary(BinaryOp::Implies, premise, rest)
                if let Ok(truth) = self.partial.read(premise, &mut bound) =>
            {
                if truth.as_bool() {
                    self.split(rest, bound)
                } else {
                    Ok(())
                }
            }
            ExprKind::Quantified { universal: true, domain, body } => {
                let mut values = domain.values().into_iter().flatten();
                values.try_for_each(|value| self.split(body, [&bound[..], &[value]].concat()))
            }
            _ => {
                self.instances.push((axiom, bound));
                Ok(())
            }
        }
    }

    /// Whether none of these instances is false. Those that are open go on waiting.
    fn review(&mut self, instances: Vec<usize>) -> Result<bool, Halt> {
        self.budget.spend(1 + instances.len() as u64)?;
        for instance in instances {
            let (axiom, bound) = &mut self.instances[instance];
            match self.partial.read(axiom, bound) {
                Ok(truth) if truth.as_bool() => {}
                Ok(_) => return Ok(false),
                Err(entry) => self.waiting[*self.trail.push_mut(entry)].push(instance),
            }
        }
        Ok(true)
    }
}
