//! From one model of a precondition to a cube over the state that contains it.
//!
//! This is the pair of operations of Müller, Seidl and Zălinescu (section V), done for one clause of the result at a
//! time, so that no normal form is ever built:
//!
//! - *Universal abstraction.* A universal quantifier of the precondition, which is an existential one of its negation,
//!   ranges only over the terms that the cube names.
//! - *Second-order elimination.* Literals about an input can be satisfied unless two of them disagree about one tuple.
//!   They are replaced by inequalities between such tuples.

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{
    Assignment, Element, Formula, Scope, Sort, Structure, Symbol, Term, Variable, Vocabulary, tuples,
};
use twinproof_sat::Model;

use crate::cube::{BOUND, Cube};

/// Expansion can make ever deeper terms. From this pass on they are merged as the model merges them, which ends it.
const PASSES_BEFORE_MERGING: usize = 2;

/// What becomes of a universal statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Universals {
    /// Only its instances remain, so that the cube's negation is universal.
    Abstracted,
    /// Its parts that are about the state remain too. The cube's negation can then say that something exists.
    Kept,
}

/// For each variable in scope, the term of the cube that it stands for.
type Names = Vec<(Variable, Term)>;

/// Why a formula has its value in the model.
#[derive(Default)]
struct Reason<'a> {
    literals: Vec<Formula>,
    /// Bodies that must have the given value for all terms.
    universals: Vec<(&'a Scope, bool, Names)>,
    cost: usize,
}

impl Reason<'_> {
    fn and(mut self, other: Self) -> Self {
        self.literals.extend(other.literals);
        self.universals.extend(other.universals);
        self.cost += other.cost;
        self
    }
}

struct Projection<'a> {
    vocabulary: &'a Vocabulary,
    structure: &'a Structure,
    /// The values of the cube's variables.
    values: Assignment,
    /// Once quantifiers are being expanded, the terms that they range over.
    named: Vec<(Sort, Element, Term)>,
}

/// A cube that holds in `model`, and whose states, cut down to the elements that it names, satisfy `formulas` for some
/// inputs and some values of their free variables.
pub fn project(
    vocabulary: &Vocabulary,
    model: &Model,
    formulas: &[&Formula],
    universals: Universals,
    budget: &Budget,
) -> Result<Cube, Stop> {
    let mut projection =
        Projection { vocabulary, structure: &model.structure, values: model.assignment.clone(), named: Vec::new() };
    let mut names: Names = model.assignment.iter().map(|&(variable, _)| (variable, variable.into())).collect();
    let reasons = formulas.iter().filter_map(|formula| projection.reason(formula, true, &mut names));
    let reason = reasons.fold(Reason::default(), Reason::and);
    let mut kept = Vec::new();
    for (scope, wanted, names) in reason.universals.iter().filter(|_| universals == Universals::Kept) {
        let parts = state_parts(vocabulary, &scope.body, *wanted).into_iter();
        kept.extend(parts.map(|part| (!Formula::exists(&scope.variables, !part)).substitute(names).renumbered(BOUND)));
    }
    kept.retain(|statement| matches!(statement, Formula::Not(inner) if matches!(**inner, Formula::Exists(_))));
    let literals = [projection.expand(reason, budget)?, kept].concat();
    Ok(Cube::new(projection.without_inputs(&literals)))
}

/// The conjuncts of "`formula` is `wanted`" that read no input but constants.
fn state_parts(vocabulary: &Vocabulary, formula: &Formula, wanted: bool) -> Vec<Formula> {
    let is_table = |&symbol: &Symbol| {
        let info = &vocabulary[symbol];
        info.input && (info.result.is_none() || !info.parameters.is_empty())
    };
    match (formula, wanted) {
        (Formula::Not(inner), _) => state_parts(vocabulary, inner, !wanted),
        (Formula::And(parts), true) | (Formula::Or(parts), false) => {
            parts.iter().flat_map(|part| state_parts(vocabulary, part, wanted)).collect()
        }
        _ if formula.symbols().iter().any(is_table) => Vec::new(),
        _ => vec![formula.clone().signed(wanted)],
    }
}

impl<'a> Projection<'a> {
    fn value(&self, term: &Term) -> Element {
        self.structure.value(term, &self.values)
    }

    fn holds(&self, formula: &Formula, names: &Names) -> bool {
        self.structure.holds(formula, &mut names.iter().map(|(variable, term)| (*variable, self.value(term))).collect())
    }

    fn fresh(&mut self, sort: Sort, element: Element) -> Term {
        let variable = Variable { id: self.values.iter().map(|(used, _)| used.id + 1).max().unwrap_or(0), sort };
        self.values.push((variable, element));
        variable.into()
    }

    /// The cheapest reason for `formula` to be `wanted`, if it is. Literals about inputs are free.
    fn reason(&mut self, formula: &'a Formula, wanted: bool, names: &mut Names) -> Option<Reason<'a>> {
        match (formula, wanted) {
            (Formula::Bool(value), _) => (*value == wanted).then(Reason::default),
            (Formula::Atom(..) | Formula::Equal(..), _) => {
                let literal = formula.substitute(names).signed(wanted);
                let cost = match formula {
                    Formula::Atom(relation, _) => usize::from(!self.vocabulary[*relation].input),
                    _ => usize::from(literal != Formula::TRUE),
                };
                let holds = self.structure.holds(&literal, &mut self.values);
                holds.then(|| Reason { literals: vec![literal], universals: Vec::new(), cost })
            }
            (Formula::Not(inner), _) => self.reason(inner, !wanted, names),
            (Formula::And(parts), true) | (Formula::Or(parts), false) => {
                parts.iter().try_fold(Reason::default(), |all, part| Some(all.and(self.reason(part, wanted, names)?)))
            }
            (Formula::And(parts) | Formula::Or(parts), _) => {
                parts.iter().filter_map(|part| self.reason(part, wanted, names)).min_by_key(|reason| reason.cost)
            }
            (Formula::Iff(sides), _) => {
                let left = self.holds(&sides[0], names);
                Some(self.reason(&sides[0], left, names)?.and(self.reason(&sides[1], left == wanted, names)?))
            }
            (Formula::Forall(scope), true) | (Formula::Exists(scope), false) => {
                let universals = vec![(&**scope, wanted, names.clone())];
                (self.holds(formula, names) == wanted).then_some(Reason { literals: Vec::new(), universals, cost: 4 })
            }
            (Formula::Forall(scope) | Formula::Exists(scope), _) => self.witness(scope, wanted, names),
        }
    }

    fn witness(&mut self, scope: &'a Scope, wanted: bool, names: &mut Names) -> Option<Reason<'a>> {
        let mut outer: Assignment = names.iter().map(|(variable, term)| (*variable, self.value(term))).collect();
        let known = names.len();
        let witnesses = self.structure.assignments(&scope.variables).find(|inner| {
            outer.truncate(known);
            outer.extend(inner);
            self.structure.holds(&scope.body, &mut outer) == wanted
        })?;
        for (variable, element) in witnesses {
            let term = match self.name_of(variable.sort, element) {
                Some(term) => term,
                None => self.fresh(variable.sort, element),
            };
            names.push((variable, term));
        }
        let reason = self.reason(&scope.body, wanted, names);
        names.truncate(known);
        reason.map(|reason| Reason { cost: reason.cost + scope.variables.len(), ..reason })
    }

    fn name_of(&self, sort: Sort, element: Element) -> Option<Term> {
        if self.vocabulary[sort].is_enumeration() {
            return Some(Term::Member(sort, element));
        }
        self.named.iter().find(|name| (name.0, name.1) == (sort, element)).map(|name| name.2.clone())
    }

    /// Lets universal quantifiers range over `term`. If `merge` is set and its element has a name, returns the
    /// equation with that name instead.
    fn name(&mut self, term: &Term, merge: bool) -> Option<Formula> {
        let (sort, element) = (self.vocabulary.sort_of(term), self.value(term));
        if self.vocabulary[sort].is_enumeration() || self.named.iter().any(|name| name.2 == *term) {
            return None;
        }
        let twin = self.name_of(sort, element).filter(|_| merge);
        if twin.is_none() {
            self.named.push((sort, element, term.clone()));
        }
        twin.map(|twin| Formula::equal(twin, term.clone()))
    }

    /// Adds the reasons for each universal statement on all named terms, until those name no more.
    fn expand(&mut self, mut reason: Reason<'a>, budget: &Budget) -> Result<Vec<Formula>, Stop> {
        let (mut scanned, mut done) = (0, FxHashSet::default());
        for pass in 0.. {
            let ranges_over =
                |sort: Sort| reason.universals.iter().any(|it| it.0.variables.iter().any(|v| v.sort == sort));
            let mut terms = Vec::new();
            reason.literals[scanned..]
                .iter()
                .for_each(|literal| literal.walk_terms(&mut |term| terms.push(term.clone())));
            let constants = self.vocabulary.constants().filter(|&(_, sort)| ranges_over(sort));
            terms.extend(constants.map(|(constant, _)| Term::constant(constant)));
            reason.literals.extend(terms.iter().filter_map(|term| self.name(term, pass >= PASSES_BEFORE_MERGING)));
            scanned = reason.literals.len();

            let before = done.len();
            for index in 0..reason.universals.len() {
                let (scope, wanted, mut names) = reason.universals[index].clone();
                let ranges: Vec<_> = scope.variables.iter().map(|variable| self.range(variable.sort)).collect();
                for positions in tuples(ranges.iter().map(|range| range.len() as u32)) {
                    budget.check()?;
                    let chosen =
                        ranges.iter().zip(&positions).map(|(range, &position)| range[position as usize].clone());
                    let known = names.len();
                    names.extend(scope.variables.iter().copied().zip(chosen));
                    if done.insert((index, positions)) {
                        reason = reason.and(self.reason(&scope.body, wanted, &mut names).unwrap_or_default());
                    }
                    names.truncate(known);
                }
            }
            if done.len() == before {
                break;
            }
        }
        Ok(reason.literals)
    }

    /// The terms that a universal quantifier over `sort` is expanded to. There is at least one.
    fn range(&mut self, sort: Sort) -> Vec<Term> {
        if self.vocabulary[sort].is_enumeration() {
            return (0..self.structure.size(sort)).map(|member| Term::Member(sort, member)).collect();
        }
        if self.named.iter().all(|name| name.0 != sort) {
            let term = self.fresh(sort, 0);
            self.name(&term, false);
        }
        self.named.iter().filter(|name| name.0 == sort).map(|name| name.2.clone()).collect()
    }

    fn without_inputs(&mut self, literals: &[Formula]) -> Vec<Formula> {
        // Each use of an input, with the term or, for a relation, the truth value that it must have.
        let mut uses: Vec<(Symbol, Vec<Term>, Option<Term>)> = Vec::new();
        let mut kept: Vec<Formula> = Vec::new();
        for literal in literals {
            let literal = literal.map_atoms(&mut |atom| match atom {
                Formula::Equal(left, right) => {
                    Formula::equal(self.purified(left, &mut uses), self.purified(right, &mut uses))
                }
                Formula::Atom(relation, arguments) => {
                    let arguments = arguments.iter().map(|argument| self.purified(argument, &mut uses)).collect();
                    if !self.vocabulary[*relation].input {
                        return Formula::Atom(*relation, arguments);
                    }
                    uses.push((*relation, arguments, None));
                    Formula::Bool(matches!(literal, Formula::Atom(..)))
                }
                _ => unreachable!("only atoms are mapped"),
            });
            kept.push(literal);
        }
        uses.sort();
        uses.dedup();
        let entry = |symbol: Symbol, arguments: &[Term]| {
            self.structure.get(symbol, &self.structure.values(arguments, &self.values))
        };
        for (index, (symbol, arguments, result)) in uses.iter().enumerate() {
            for (_, others, other_result) in uses[..index].iter().filter(|other| other.0 == *symbol) {
                if entry(*symbol, arguments) == entry(*symbol, others) {
                    kept.extend(result.clone().zip(other_result.clone()).map(|(a, b)| Formula::equal(a, b)));
                } else {
                    let apart = arguments.iter().zip(others).find(|(a, b)| self.value(a) != self.value(b));
                    kept.extend(apart.map(|(a, b)| !Formula::equal(a.clone(), b.clone())));
                }
            }
        }
        kept
    }

    /// `term` with a variable or a member in place of each application of an input function.
    fn purified(&mut self, term: &Term, uses: &mut Vec<(Symbol, Vec<Term>, Option<Term>)>) -> Term {
        let Term::Apply(function, arguments) = term else { return term.clone() };
        let arguments: Vec<_> = arguments.iter().map(|argument| self.purified(argument, uses)).collect();
        if !self.vocabulary[*function].input {
            return Term::Apply(*function, arguments);
        }
        let known = uses.iter().find(|used| used.0 == *function && used.1 == arguments).and_then(|used| used.2.clone());
        known.unwrap_or_else(|| {
            let (sort, element) = (self.vocabulary.sort_of(term), self.value(term));
            let is_member = self.vocabulary[sort].is_enumeration();
            let result = if is_member { Term::Member(sort, element) } else { self.fresh(sort, element) };
            uses.push((*function, arguments, Some(result.clone())));
            result
        })
    }
}
