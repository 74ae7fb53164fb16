//! Terms and formulas, with constructors that simplify and substitution that avoids capture.

use std::ops::{BitAnd, BitOr, BitXor, Not};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sort, Symbol};

/// Two variables are the same if both fields agree. An inner binder hides an outer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub id: u32,
    pub sort: Sort,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Variable(Variable),
    Apply(Symbol, Vec<Term>),
    /// A member of an enumeration, by position.
    Member(Sort, u32),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Formula {
    Bool(bool),
    Atom(Symbol, Vec<Term>),
    Equal(Term, Term),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Iff(Box<[Formula; 2]>),
    Forall(Arc<Scope>),
    Exists(Arc<Scope>),
}

/// What a quantifier binds, and where.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub body: Formula,
}

impl From<Variable> for Term {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl Term {
    pub fn constant(symbol: Symbol) -> Self {
        Self::Apply(symbol, Vec::new())
    }

    pub fn variables(variables: &[Variable]) -> Vec<Self> {
        variables.iter().copied().map(Self::Variable).collect()
    }

    /// Visits every subterm, arguments first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        if let Self::Apply(_, arguments) = self {
            arguments.iter().for_each(|argument| argument.walk(visit));
        }
        visit(self);
    }

    /// Replaces variables. Of two bindings of one variable, the later counts.
    pub fn substitute(&self, bindings: &[(Variable, Term)]) -> Self {
        match self {
            Self::Variable(variable) => {
                bindings.iter().rfind(|(bound, _)| bound == variable).map_or(self, |(_, term)| term).clone()
            }
            Self::Apply(function, arguments) => {
                Self::Apply(*function, arguments.iter().map(|argument| argument.substitute(bindings)).collect())
            }
            Self::Member(..) => self.clone(),
        }
    }
}

impl Formula {
    pub const TRUE: Self = Self::Bool(true);
    pub const FALSE: Self = Self::Bool(false);

    pub fn equal(left: Term, right: Term) -> Self {
        match (&left, &right) {
            _ if left == right => Self::TRUE,
            (Term::Member(..), Term::Member(..)) => Self::FALSE,
            _ if left < right => Self::Equal(left, right),
            _ => Self::Equal(right, left),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(parts, false)
    }

    fn junction(parts: impl IntoIterator<Item = Self>, conjunction: bool) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Bool(value) if value == conjunction => {}
                Self::Bool(_) => return part,
                Self::And(inner) if conjunction => kept.extend(inner),
                Self::Or(inner) if !conjunction => kept.extend(inner),
                _ => kept.push(part),
            }
        }
        match kept.len() {
            0 => Self::Bool(conjunction),
            1 => kept.remove(0),
            _ if conjunction => Self::And(kept),
            _ => Self::Or(kept),
        }
    }

    pub fn implies(self, consequence: Self) -> Self {
        !self | consequence
    }

    pub fn iff(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bool(value), side) | (side, Self::Bool(value)) => side.signed(value),
            (left, right) if left == right => Self::TRUE,
            (left, right) => Self::Iff(Box::new([left, right])),
        }
    }

    /// This formula if `positive`, else its negation.
    pub fn signed(self, positive: bool) -> Self {
        if positive { self } else { !self }
    }

    pub fn forall(variables: &[Variable], body: Self) -> Self {
        Self::quantify(variables, body, true)
    }

    /// Binds each variable around only the conjuncts that mention it, which keeps groundings small.
    pub fn exists(variables: &[Variable], body: Self) -> Self {
        variables.iter().rfold(body, |body, &variable| {
            let (inside, outside): (Vec<_>, Vec<_>) =
                body.conjuncts().iter().cloned().partition(|part| part.has_free(variable));
            Self::all(outside) & Self::quantify(&[variable], Self::all(inside), false)
        })
    }

    /// No sort is empty, so a variable that does not occur can go.
    fn quantify(variables: &[Variable], body: Self, universal: bool) -> Self {
        let mut variables: Vec<_> = variables.iter().copied().filter(|&variable| body.has_free(variable)).collect();
        let body = match (body, universal) {
            (body, _) if variables.is_empty() => return body,
            (Self::Forall(inner), true) | (Self::Exists(inner), false) => {
                variables.extend(&inner.variables);
                Arc::unwrap_or_clone(inner).body
            }
            (body, _) => body,
        };
        let scope = Arc::new(Scope { variables, body });
        if universal { Self::Forall(scope) } else { Self::Exists(scope) }
    }

    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::And(parts) => parts,
            Self::Bool(true) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Its conjuncts, also those under a universal quantifier.
    pub fn clauses(&self) -> Vec<Self> {
        match self {
            Self::Forall(scope) => {
                scope.body.clauses().into_iter().map(|it| Self::forall(&scope.variables, it)).collect()
            }
            Self::And(_) | Self::Bool(true) => self.conjuncts().iter().flat_map(Self::clauses).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The formulas directly inside this one.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Bool(_) | Self::Atom(..) | Self::Equal(..) => &[],
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Iff(sides) => &sides[..],
            Self::Forall(scope) | Self::Exists(scope) => std::slice::from_ref(&scope.body),
        }
    }

    /// Visits every subformula, this one first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.parts().iter().for_each(|part| part.walk(visit));
    }

    /// Visits every term and subterm.
    pub fn walk_terms<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        self.walk(&mut |part| match part {
            Self::Atom(_, arguments) => arguments.iter().for_each(|argument| argument.walk(visit)),
            Self::Equal(left, right) => [left, right].into_iter().for_each(|side| side.walk(visit)),
            _ => {}
        });
    }

    /// The symbols that occur, in order and once each.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        self.walk(&mut |part| {
            if let Self::Atom(relation, _) = part {
                symbols.push(*relation);
            }
        });
        self.walk_terms(&mut |term| {
            if let Term::Apply(function, _) = term {
                symbols.push(*function);
            }
        });
        symbols.sort_unstable();
        symbols.dedup();
        symbols
    }

    pub fn has_free(&self, variable: Variable) -> bool {
        match self {
            Self::Atom(..) | Self::Equal(..) => {
                let mut found = false;
                self.walk_terms(&mut |term| found |= matches!(term, Term::Variable(other) if *other == variable));
                found
            }
            Self::Forall(scope) | Self::Exists(scope) if scope.variables.contains(&variable) => false,
            _ => self.parts().iter().any(|part| part.has_free(variable)),
        }
    }

    /// The most variables that are bound at once.
    pub fn width(&self) -> usize {
        let inside = self.parts().iter().map(Self::width).max().unwrap_or(0);
        match self {
            Self::Forall(scope) | Self::Exists(scope) => inside + scope.variables.len(),
            _ => inside,
        }
    }

    /// Rebuilds this formula with each atom and equation replaced. A replacement may have no free variable that its
    /// original lacks.
    pub fn map_atoms(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Atom(..) | Self::Equal(..) => replace(self),
            _ => self.map_parts(|part| part.map_atoms(replace)),
        }
    }

    /// This formula with the relations that `empty` picks read as empty.
    pub fn with_empty(&self, empty: impl Fn(Symbol) -> bool) -> Self {
        self.map_atoms(&mut |atom| match atom {
            Self::Atom(relation, _) if empty(*relation) => Self::FALSE,
            _ => atom.clone(),
        })
    }

    fn map_parts(&self, mut map: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Bool(_) | Self::Atom(..) | Self::Equal(..) => self.clone(),
            Self::Not(inner) => !map(inner),
            Self::And(parts) => Self::all(parts.iter().map(map)),
            Self::Or(parts) => Self::any(parts.iter().map(map)),
            Self::Iff(sides) => map(&sides[0]).iff(map(&sides[1])),
            Self::Forall(scope) => Self::quantify(&scope.variables, map(&scope.body), true),
            Self::Exists(scope) => Self::quantify(&scope.variables, map(&scope.body), false),
        }
    }

    /// Replaces free variables, all at once.
    pub fn substitute(&self, bindings: &[(Variable, Term)]) -> Self {
        let mut unused = 0;
        let mut note = |term: &Term| {
            if let Term::Variable(variable) = term {
                unused = unused.max(variable.id + 1);
            }
        };
        self.walk_terms(&mut note);
        bindings.iter().for_each(|(_, term)| term.walk(&mut note));
        self.substitute_renaming(&mut bindings.to_vec(), unused)
    }

    /// Replaces `parameters` by `arguments`.
    pub fn instantiate(&self, parameters: &[Variable], arguments: &[Term]) -> Self {
        self.substitute(&parameters.iter().copied().zip(arguments.iter().cloned()).collect::<Vec<_>>())
    }

    /// This formula with its bound variables numbered from `first`, which lies above the free ones.
    pub fn renumbered(&self, first: u32) -> Self {
        self.substitute_renaming(&mut Vec::new(), first)
    }

    fn substitute_renaming(&self, bindings: &mut Vec<(Variable, Term)>, unused: u32) -> Self {
        match self {
            Self::Atom(relation, arguments) => {
                Self::Atom(*relation, arguments.iter().map(|argument| argument.substitute(bindings)).collect())
            }
            Self::Equal(left, right) => Self::equal(left.substitute(bindings), right.substitute(bindings)),
            Self::Forall(scope) | Self::Exists(scope) => {
                let renamed: Vec<_> =
                    scope.variables.iter().zip(unused..).map(|(old, id)| Variable { id, sort: old.sort }).collect();
                bindings.extend(scope.variables.iter().copied().zip(Term::variables(&renamed)));
                let body = scope.body.substitute_renaming(bindings, unused + renamed.len() as u32);
                bindings.truncate(bindings.len() - renamed.len());
                Self::quantify(&renamed, body, matches!(self, Self::Forall(_)))
            }
            _ => self.map_parts(|part| part.substitute_renaming(bindings, unused)),
        }
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Bool(value) => Self::Bool(!value),
            Self::Not(inner) => *inner,
            _ => Self::Not(Box::new(self)),
        }
    }
}

impl BitAnd for Formula {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::all([self, other])
    }
}

impl BitOr for Formula {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::any([self, other])
    }
}

impl BitXor for Formula {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self.iff(other).not()
    }
}
