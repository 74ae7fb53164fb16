//! Symbolic scalars: what an expression is worth, in terms of the state before a step.

use rustc_hash::FxHashMap;

use crate::first_order::{Formula, Sort, Term, Variable, Vocabulary};
use crate::{Halt, Type};

/// The most members of an enumeration.
const MAX_VALUES: i128 = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scalar {
    Truth(Formula),
    /// Exactly one of the conditions holds, unless there is a fault.
    Cases(Vec<(Formula, Atom)>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Atom {
    /// Or the position of a variant.
    Number(i128),
    Term(Term),
}

impl From<Atom> for Scalar {
    fn from(atom: Atom) -> Self {
        Self::Cases(vec![(Formula::TRUE, atom)])
    }
}

impl Scalar {
    pub fn constant(value: i128, ty: &Type) -> Self {
        if *ty == Type::Bool { Self::Truth(Formula::Bool(value != 0)) } else { Atom::Number(value).into() }
    }

    /// Of values that are all truth values or all not, the one whose condition holds.
    pub fn among(options: impl IntoIterator<Item = (Formula, Scalar)>, is_truth: bool) -> Self {
        let options = options.into_iter().filter(|(when, _)| *when != Formula::FALSE);
        if is_truth {
            return Self::Truth(Formula::any(options.map(|(when, option)| when & option.truth())));
        }
        let mut merged: Vec<(Vec<Formula>, Atom)> = Vec::new();
        for (when, option) in options {
            for (inner, atom) in option.cases() {
                match merged.iter_mut().find(|(_, other)| *other == atom) {
                    Some((conditions, _)) => conditions.push(when.clone() & inner),
                    None => merged.push((vec![when.clone() & inner], atom)),
                }
            }
        }
        Self::Cases(merged.into_iter().map(|(conditions, atom)| (Formula::any(conditions), atom)).collect())
    }

    pub fn either(condition: &Formula, then: Scalar, otherwise: Scalar) -> Self {
        match (then, otherwise) {
            (then, otherwise) if then == otherwise => then,
            (Self::Truth(Formula::TRUE), Self::Truth(otherwise)) => Self::Truth(condition.clone() | otherwise),
            (Self::Truth(then), Self::Truth(Formula::TRUE)) => Self::Truth(condition.clone().implies(then)),
            (then, otherwise) => {
                let is_truth = matches!(then, Self::Truth(_));
                Self::among([(condition.clone(), then), (!condition.clone(), otherwise)], is_truth)
            }
        }
    }

    pub fn truth(self) -> Formula {
        let Self::Truth(formula) = self else { unreachable!("the expression is a condition") };
        formula
    }

    pub fn cases(self) -> Vec<(Formula, Atom)> {
        match self {
            Self::Truth(formula) => vec![(!formula.clone(), Atom::Number(0)), (formula, Atom::Number(1))],
            Self::Cases(cases) => cases,
        }
    }

    pub fn substitute(&self, bindings: &[(Variable, Term)]) -> Self {
        let atom = |atom: &Atom| {
            if let Atom::Term(term) = atom { Atom::Term(term.substitute(bindings)) } else { atom.clone() }
        };
        match self {
            Self::Truth(formula) => Self::Truth(formula.substitute(bindings)),
            Self::Cases(cases) => {
                Self::among(cases.iter().map(|(when, it)| (when.substitute(bindings), atom(it).into())), false)
            }
        }
    }

    /// How many parts its formulas have.
    pub fn size(&self) -> usize {
        let mut size = 0;
        match self {
            Self::Truth(formula) => formula.walk(&mut |_| size += 1),
            Self::Cases(cases) => cases.iter().for_each(|(when, _)| when.walk(&mut |_| size += 1)),
        }
        size
    }
}

/// The vocabulary, with a sort for each type.
#[derive(Default)]
pub struct Sorts {
    pub vocabulary: Vocabulary,
    by_type: FxHashMap<Type, Sort>,
    /// For each sort, the value that its first member stands for.
    lows: Vec<i128>,
}

impl Sorts {
    pub fn of(&mut self, ty: &Type) -> Result<Sort, Halt> {
        if let Some(sort) = self.by_type.get(ty) {
            return Ok(*sort);
        }
        let Some((low, _)) = ty.bounds().filter(|_| is_small(ty)) else {
            if !matches!(ty, Type::Int | Type::Range { .. }) {
                return Err(Halt::Unsupported(format!("`{ty}` has more than {MAX_VALUES} values")));
            }
            let sort = self.vocabulary.declare_integers();
            self.lows.resize(self.vocabulary.sorts().len(), 0);
            return Ok(sort);
        };
        let members = ty.values().into_iter().flatten().map(|value| ty.show(&value));
        let sort = self.vocabulary.enumeration(ty.to_string(), members.collect());
        self.lows.push(low);
        self.by_type.insert(ty.clone(), sort);
        Ok(sort)
    }

    /// The term that stands for a number, if the sort has one.
    fn member(&mut self, sort: Sort, number: i128) -> Result<Option<Term>, Halt> {
        if self.vocabulary.integers() == Some(sort) {
            return Ok(Some(self.vocabulary.number(number.try_into().map_err(|_| super::too_large())?)));
        }
        let position = number.checked_sub(self.lows[sort.index()]).and_then(|it| u32::try_from(it).ok());
        Ok(position.filter(|&it| (it as usize) < self.vocabulary[sort].members.len()).map(|it| Term::Member(sort, it)))
    }

    pub fn has_term_of(&self, value: &Scalar, sort: Sort) -> bool {
        let is_one =
            |(_, atom): &(Formula, Atom)| matches!(atom, Atom::Term(term) if self.vocabulary.sort_of(term) == sort);
        matches!(value, Scalar::Cases(cases) if cases.iter().any(is_one))
    }

    /// Whether its cases cannot be listed as numbers.
    pub fn is_integer(&self, value: &Scalar) -> bool {
        self.vocabulary.integers().is_some_and(|sort| self.has_term_of(value, sort))
    }

    /// The cases of a value that is no member of an open sort, as numbers.
    pub fn numbers(&self, value: Scalar) -> Result<Vec<(Formula, i128)>, Halt> {
        if self.is_integer(&value) {
            return Err(Halt::Unsupported("it uses an integer where all its values would have to be listed".into()));
        }
        let each = value.cases().into_iter().flat_map(|(when, atom)| match atom {
            Atom::Number(number) => vec![(when, number)],
            Atom::Term(term) => {
                let sort = self.vocabulary.sort_of(&term);
                let positions = 0..self.vocabulary[sort].members.len() as u32;
                let is = |position| when.clone() & Formula::equal(term.clone(), Term::Member(sort, position));
                positions.map(|position| (is(position), self.lows[sort.index()] + i128::from(position))).collect()
            }
        });
        Ok(each.filter(|(when, _)| *when != Formula::FALSE).collect())
    }

    /// The cases of a value as terms of a sort. Those that the sort lacks are left out.
    pub fn terms(&mut self, value: Scalar, sort: Sort) -> Result<Vec<(Formula, Term)>, Halt> {
        let mut terms = Vec::new();
        for (when, atom) in value.cases() {
            match atom {
                Atom::Term(term) if self.vocabulary.sort_of(&term) == sort => terms.push((when, term)),
                other => {
                    for (when, number) in self.numbers(Scalar::Cases(vec![(when, other)]))? {
                        terms.extend(self.member(sort, number)?.map(|member| (when, member)));
                    }
                }
            }
        }
        Ok(terms)
    }

    pub fn equal(&mut self, left: Scalar, right: Scalar) -> Result<Formula, Halt> {
        if let (Scalar::Truth(left), Scalar::Truth(right)) = (&left, &right) {
            return Ok(left.clone().iff(right.clone()));
        }
        let (right, mut ways) = (right.cases(), Vec::new());
        for (when, a) in &left.cases() {
            for (also, b) in &right {
                let same = match if self.is_integer(&b.clone().into()) { (b, a) } else { (a, b) } {
                    (Atom::Term(term), other) | (other, Atom::Term(term)) => {
                        let cases = self.terms(other.clone().into(), self.vocabulary.sort_of(term))?.into_iter();
                        Formula::any(cases.map(|(when, other)| when & Formula::equal(term.clone(), other)))
                    }
                    _ => Formula::Bool(a == b),
                };
                ways.push(when.clone() & also.clone() & same);
            }
        }
        Ok(Formula::any(ways))
    }
}

/// Whether each of its values becomes a member of an enumeration.
pub fn is_small(ty: &Type) -> bool {
    ty.bounds().is_some_and(|(low, high)| high - low < MAX_VALUES)
}
