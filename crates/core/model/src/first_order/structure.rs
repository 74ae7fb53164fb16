//! Finite structures, and the truth of formulas in them.

use std::convert::Infallible;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Formula, Sort, Symbol, Term, Variable, Vocabulary};

/// A member of a sort, numbered from zero.
pub type Element = u32;

/// Values for variables. Of two entries for one variable, the later counts.
pub type Assignment = Vec<(Variable, Element)>;

/// A size for each sort and a table for each symbol. A relation's values are 0 and 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Structure {
    sizes: Vec<u32>,
    /// Sorted, and without the entries whose value is 0.
    entries: Vec<(Symbol, Vec<Element>, Element)>,
}

/// Every tuple whose components lie below `sizes`, in lexicographic order.
pub fn tuples(sizes: impl IntoIterator<Item = u32>) -> impl Iterator<Item = Vec<Element>> {
    let sizes: Vec<_> = sizes.into_iter().collect();
    let first = (!sizes.contains(&0)).then(|| vec![0; sizes.len()]);
    std::iter::successors(first, move |previous| {
        let position = (0..sizes.len()).rfind(|&position| previous[position] + 1 < sizes[position])?;
        let mut next = previous.clone();
        next[position] += 1;
        next[position + 1..].fill(0);
        Some(next)
    })
}

impl Structure {
    /// Every relation is empty, and every function gives the first member of its sort.
    pub fn new(sizes: Vec<u32>) -> Self {
        Self { sizes, entries: Vec::new() }
    }

    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    pub fn size(&self, sort: Sort) -> u32 {
        self.sizes[sort.index()]
    }

    /// Every tuple of these sorts.
    pub fn tuples(&self, sorts: &[Sort]) -> impl Iterator<Item = Vec<Element>> + use<> {
        tuples(sorts.iter().map(|&sort| self.size(sort)).collect::<Vec<_>>())
    }

    /// Every way to give values to `variables`.
    pub fn assignments(&self, variables: &[Variable]) -> impl Iterator<Item = Assignment> {
        let sizes = variables.iter().map(|variable| self.size(variable.sort));
        tuples(sizes).map(|tuple| variables.iter().copied().zip(tuple).collect())
    }

    pub fn get(&self, symbol: Symbol, tuple: &[Element]) -> Element {
        self.position(symbol, tuple).map_or(0, |position| self.entries[position].2)
    }

    pub fn contains(&self, relation: Symbol, tuple: &[Element]) -> bool {
        self.get(relation, tuple) != 0
    }

    pub fn set(&mut self, symbol: Symbol, tuple: &[Element], value: Element) {
        match (self.position(symbol, tuple), value) {
            (Ok(position), 0) => drop(self.entries.remove(position)),
            (Ok(position), _) => self.entries[position].2 = value,
            (Err(_), 0) => {}
            (Err(position), _) => self.entries.insert(position, (symbol, tuple.to_vec(), value)),
        }
    }

    fn position(&self, symbol: Symbol, tuple: &[Element]) -> Result<usize, usize> {
        self.entries.binary_search_by(|(other, row, _)| (*other, &row[..]).cmp(&(symbol, tuple)))
    }

    /// The entries whose value is not 0.
    pub fn entries(&self) -> impl Iterator<Item = (Symbol, &[Element], Element)> {
        self.entries.iter().map(|(symbol, tuple, value)| (*symbol, &tuple[..], *value))
    }

    /// The tuples of a relation.
    pub fn rows(&self, relation: Symbol) -> impl Iterator<Item = &[Element]> {
        let start = self.entries.partition_point(|entry| entry.0 < relation);
        self.entries[start..].iter().take_while(move |entry| entry.0 == relation).map(|entry| &entry.1[..])
    }

    /// The tuples on which two structures disagree.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Symbol, &'a [Element])> {
        let changed = self.entries().filter(|&(symbol, tuple, value)| other.get(symbol, tuple) != value);
        let new = other.entries().filter(|&(symbol, tuple, _)| self.get(symbol, tuple) == 0);
        changed.chain(new).map(|(symbol, tuple, _)| (symbol, tuple))
    }

    /// This structure with the entries of `other` written over it.
    pub fn with(&self, other: &Self) -> Self {
        let mut entries = [&other.entries[..], &self.entries].concat();
        entries.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        entries.dedup_by(|a, b| (a.0, &a.1) == (b.0, &b.1));
        Self { sizes: self.sizes.clone(), entries }
    }

    /// The tables of the symbols that `keep` picks, over the sorts of `vocabulary`.
    pub fn restricted(&self, vocabulary: &Vocabulary, keep: impl Fn(Symbol) -> bool) -> Self {
        let kept = |symbol: Symbol| symbol.index() < vocabulary.symbols().len() && keep(symbol);
        Self {
            sizes: self.sizes[..vocabulary.sorts().len()].to_vec(),
            entries: self.entries.iter().filter(|entry| kept(entry.0)).cloned().collect(),
        }
    }

    /// Whether this structure, which may come from a file, interprets `vocabulary`.
    pub fn fits(&self, vocabulary: &Vocabulary) -> bool {
        let sized = |sort: Sort| match vocabulary[sort].members.len() {
            0 => self.size(sort) > 0,
            members => self.size(sort) as usize == members,
        };
        let in_range = |(symbol, tuple, value): (Symbol, &[Element], Element)| {
            symbol.index() < vocabulary.symbols().len() && {
                let info = &vocabulary[symbol];
                tuple.len() == info.parameters.len()
                    && tuple.iter().zip(&info.parameters).all(|(&element, &sort)| element < self.size(sort))
                    && (1..info.result.map_or(2, |sort| self.size(sort))).contains(&value)
            }
        };
        self.sizes.len() == vocabulary.sorts().len()
            && vocabulary.sorts().all(sized)
            && self.entries().all(in_range)
            && self.entries.is_sorted_by(|a, b| (a.0, &a.1) < (b.0, &b.1))
    }

    pub fn value(&self, term: &Term, assignment: &Assignment) -> Element {
        match term {
            Term::Variable(variable) => {
                assignment.iter().rfind(|(bound, _)| bound == variable).expect("every variable has a value").1
            }
            Term::Apply(function, arguments) => self.apply(*function, arguments, assignment),
            Term::Member(_, member) => *member,
        }
    }

    pub fn values(&self, terms: &[Term], assignment: &Assignment) -> Vec<Element> {
        terms.iter().map(|term| self.value(term, assignment)).collect()
    }

    fn apply(&self, symbol: Symbol, arguments: &[Term], assignment: &Assignment) -> Element {
        let tuple: SmallVec<[Element; 8]> = arguments.iter().map(|argument| self.value(argument, assignment)).collect();
        self.get(symbol, &tuple)
    }

    /// Whether a closed formula is true.
    pub fn satisfies(&self, formula: &Formula) -> bool {
        self.holds(formula, &mut Assignment::new())
    }

    /// Whether `formula` is true. `assignment` is left as it was.
    pub fn holds(&self, formula: &Formula, assignment: &mut Assignment) -> bool {
        let Ok(truth) = self.try_holds(formula, assignment, &never_stop);
        truth
    }

    /// The same, unless `check` ends it. That is asked before each subformula.
    pub fn try_holds<E>(
        &self,
        formula: &Formula,
        assignment: &mut Assignment,
        check: &impl Fn() -> Result<(), E>,
    ) -> Result<bool, E> {
        check()?;
        let mut holds = |part| self.try_holds(part, assignment, check);
        Ok(match formula {
            Formula::Bool(value) => *value,
            Formula::Atom(relation, arguments) => self.apply(*relation, arguments, assignment) != 0,
            Formula::Equal(left, right) => self.value(left, assignment) == self.value(right, assignment),
            Formula::Not(inner) => !holds(inner)?,
            Formula::And(parts) => !any(parts, |part| Ok(!holds(part)?))?,
            Formula::Or(parts) => any(parts, holds)?,
            Formula::Iff(sides) => holds(&sides[0])? == holds(&sides[1])?,
            Formula::Forall(scope) => !self.can_make(&scope.body, false, &scope.variables, assignment, check)?,
            Formula::Exists(scope) => self.can_make(&scope.body, true, &scope.variables, assignment, check)?,
        })
    }

    fn can_make<E>(
        &self,
        body: &Formula,
        wanted: bool,
        variables: &[Variable],
        assignment: &mut Assignment,
        check: &impl Fn() -> Result<(), E>,
    ) -> Result<bool, E> {
        let Some((&variable, rest)) = variables.split_first() else {
            return Ok(self.try_holds(body, assignment, check)? == wanted);
        };
        any(0..self.size(variable.sort), |element| {
            assignment.push((variable, element));
            let found = self.can_make(body, wanted, rest, assignment, check);
            assignment.pop();
            found
        })
    }
}

pub(super) fn never_stop() -> Result<(), Infallible> {
    Ok(())
}

fn any<T, E>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool, E>) -> Result<bool, E> {
    items.into_iter().map(test).find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
}
