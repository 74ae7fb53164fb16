//! First-order formulas and terms over a vocabulary. Calls of a model's functions are expanded in place.

use std::collections::BTreeSet;

use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;
use twinproof_model::Value;
use twinproof_model::first_order::{Formula, Sort, Symbol, Term, Variable, Vocabulary};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Binder, Domain, ExprKind, Infix, Prefix, TypeKind};
use twinproof_syntax::workflow::Sorted;

use crate::items::Kind;
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, Reported, all};

/// How many variables may be in scope at once, and so how many columns a relation can have.
pub const MAX_VARIABLES: usize = 12;
const MAX_FORMULA_SIZE: usize = 20_000;
/// Chains of one connective count as one level. A certificate that holds such a formula can still be read back.
const MAX_FORMULA_DEPTH: usize = 50;

/// The parameters and the body of each function of a model.
pub type Functions<'a> = FxHashMap<&'a str, (&'a [Sorted], &'a ast::Expr)>;

/// What a formula can name at one place.
#[derive(Clone)]
pub struct Place<'a, 'p> {
    pub vocabulary: &'p Vocabulary,
    pub functions: &'p Functions<'a>,
    /// Why a symbol cannot be read here, if it cannot.
    pub ban: &'p dyn Fn(Symbol) -> Option<String>,
    /// Where `after(n)` has a meaning: the numbers for which it is true, and the greatest that it takes.
    pub after: Option<(&'p BTreeSet<usize>, usize)>,
    /// The functions that are being expanded.
    pub calls: Vec<&'a str>,
}

impl<'a, 'p> Place<'a, 'p> {
    pub fn new(
        vocabulary: &'p Vocabulary,
        functions: &'p Functions<'a>,
        ban: &'p dyn Fn(Symbol) -> Option<String>,
    ) -> Self {
        Self { vocabulary, functions, ban, after: None, calls: Vec::new() }
    }

    fn members(&self, name: &str) -> Vec<Term> {
        let member = |sort: Sort| {
            Some(Term::Member(sort, self.vocabulary[sort].members.iter().position(|it| it == name)? as u32))
        };
        self.vocabulary.sorts().filter_map(member).collect()
    }

    fn constant(&self, name: &str) -> Option<Symbol> {
        self.vocabulary.constants().map(|(symbol, _)| symbol).find(|&symbol| self.vocabulary[symbol].name == name)
    }

    /// The names of the relations, or of the constants, that may be read.
    fn names(&self, relations: bool) -> impl Iterator<Item = &str> {
        let fits = move |&symbol: &Symbol| {
            self.vocabulary[symbol].result.is_none() == relations && (self.ban)(symbol).is_none()
        };
        self.vocabulary.symbols().filter(fits).map(|symbol| self.vocabulary[symbol].name.as_str())
    }
}

impl<'a> Elaborator<'a, '_> {
    /// A whole guard or condition.
    pub fn formula(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, place: &Place<'a, '_>) -> Checked<Formula> {
        let formula = self.subformula(written, scope, place)?;
        self.within_limits(&formula, written.span).map(|()| formula)
    }

    fn within_limits(&mut self, formula: &Formula, span: Span) -> Checked<()> {
        fn depth(formula: &Formula) -> usize {
            1 + formula.parts().iter().map(depth).max().unwrap_or(0)
        }
        let mut size = 0;
        formula.walk(&mut |_| size += 1);
        if size > MAX_FORMULA_SIZE {
            self.fail(span, format!("with its calls, this formula has more than {MAX_FORMULA_SIZE} parts"))
        } else if depth(formula) > MAX_FORMULA_DEPTH {
            self.fail(span, format!("with its calls, this formula nests more than {MAX_FORMULA_DEPTH} levels deep"))
        } else {
            Ok(())
        }
    }

    fn subformula(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, place: &Place<'a, '_>) -> Checked<Formula> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| match &*written.kind {
            ExprKind::Truth(truth) => Ok(Formula::Bool(*truth)),
            ExprKind::Name(name) if this.is_term(written, scope, place) => {
                this.fail(span, format!("expected a condition, found `{name}`, which is a member of a sort"))
            }
            ExprKind::Name(name) if !this.candidates(name, Kind::Value, scope).is_empty() => {
                if place.vocabulary.symbol_named(name).is_some() || place.functions.contains_key(name.as_str()) {
                    return Err(this.ambiguous(name, span, Vec::new()));
                }
                let switch = this.condition(written, scope)?;
                Ok(Formula::Bool(this.constant(&switch, scope)? == Value::Bool(true)))
            }
            ExprKind::Name(name) => this.application(name, span, &[], span, scope, place),
            ExprKind::Call(name, arguments) => {
                let text = this.given_name(&name.text, name.span, scope)?;
                this.application(text, name.span, arguments, span, scope, place)
            }
            ExprKind::Prefix(Prefix::Not, operand) => Ok(!this.subformula(operand, scope, place)?),
            ExprKind::Infix(op @ (Infix::Equal | Infix::NotEqual), left, right)
                if this.is_term(left, scope, place) || this.is_term(right, scope, place) =>
            {
                let left = this.term(left, scope, place)?;
                let right = this.term_of(place.vocabulary.sort_of(&left), right, scope, place)?;
                Ok(Formula::equal(left, right).signed(*op == Infix::Equal))
            }
            ExprKind::Infix(op, left, right) if let Some(connect) = connective(*op) => {
                let [left, right] = [left, right].map(|side| this.subformula(side, scope, place));
                Ok(connect(left?, right?))
            }
            ExprKind::If(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| this.subformula(part, scope, place));
                let either = (condition.clone()? & then?) | (!condition? & otherwise?);
                this.within_limits(&either, span).map(|()| either)
            }
            ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body) => {
                let sorts = all(bindings.iter().map(|binding| match &binding.domain {
                    Domain::Type(ast::Type { kind: TypeKind::Named(sort), span }) => {
                        this.given_name(sort, *span, scope).and_then(|sort| this.sort(sort, *span, place.vocabulary))
                    }
                    Domain::Type(ast::Type { span, .. }) | Domain::In(ast::Expr { span, .. }) => {
                        this.fail(*span, "here a quantifier ranges over a sort, as in `x: Agent`")
                    }
                }))?;
                let (variables, inner) =
                    this.bind(bindings.iter().map(|binding| &binding.name).zip(sorts).collect(), scope)?;
                let body = this.subformula(body, &inner, place)?;
                Ok(if *binder == Binder::Forall {
                    Formula::forall(&variables, body)
                } else {
                    Formula::exists(&variables, body)
                })
            }
            _ => {
                let error = Diagnostic::new(span, "expected a first-order condition");
                Err(this.report(
                    error.note("conditions are made of relations, `==`, `!=`, connectives and quantifiers over sorts"),
                ))
            }
        })
    }

    /// Declares variables, and returns them with the scope that has them.
    pub fn bind(
        &mut self,
        declared: Vec<(&'a ast::Name, Sort)>,
        scope: &Scope<'a>,
    ) -> Checked<(Vec<Variable>, Scope<'a>)> {
        self.distinct(declared.iter().map(|(name, _)| *name))?;
        let (mut variables, mut scope) = (Vec::new(), scope.clone());
        for (name, sort) in declared {
            if scope.bound >= MAX_VARIABLES {
                return self.fail(name.span, format!("at most {MAX_VARIABLES} variables can be in scope at once"));
            }
            variables.push(Variable { id: scope.bound as u32, sort });
            scope = scope.with(name, Binding::Element(variables[variables.len() - 1].into()));
            scope.bound += 1;
        }
        Ok((variables, scope))
    }

    pub fn bind_sorted(
        &mut self,
        declared: &'a [Sorted],
        vocabulary: &Vocabulary,
    ) -> Checked<(Vec<Variable>, Scope<'a>)> {
        let declared =
            all(declared.iter().map(|it| Ok((&it.name, self.sort(&it.sort.text, it.sort.span, vocabulary)?))))?;
        self.bind(declared, &Scope::default())
    }

    pub fn sort(&mut self, name: &str, span: Span, vocabulary: &Vocabulary) -> Checked<Sort> {
        let sorts = vocabulary.sorts().map(|sort| &vocabulary[sort].name);
        vocabulary.sort_named(name).ok_or_else(|| self.no_such("sort", name, span, sorts))
    }

    pub fn no_such(
        &mut self,
        noun: &str,
        name: &str,
        span: Span,
        known: impl Iterator<Item = impl AsRef<str>>,
    ) -> Reported {
        self.report_unknown(
            name,
            Diagnostic::new(span, format!("there is no {noun} named `{name}`")).suggest(name, known),
        )
    }

    /// A relation, an oracle or a function with its arguments.
    fn application(
        &mut self,
        name: &'a str,
        name_span: Span,
        arguments: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
        place: &Place<'a, '_>,
    ) -> Checked<Formula> {
        let vocabulary = place.vocabulary;
        if let Some(&(parameters, body)) = place.functions.get(name) {
            if place.calls.contains(&name) {
                return self.fail(name_span, format!("`{name}` is defined in terms of itself"));
            }
            let sorts = all(parameters.iter().map(|it| self.sort(&it.sort.text, it.sort.span, vocabulary)))?;
            let arguments = self.positional(name, arguments, sorts.len(), span)?;
            let terms = parameters.iter().zip(self.terms(&sorts, arguments, scope, place)?);
            let inner = terms
                .fold(scope.unbound(), |inner, (parameter, term)| inner.with(&parameter.name, Binding::Element(term)));
            self.formula(body, &inner, &Place { calls: [&place.calls[..], &[name]].concat(), ..place.clone() })
        } else if let Some(relation) =
            vocabulary.symbol_named(name).filter(|&symbol| vocabulary[symbol].result.is_none())
        {
            self.readable(relation, name_span, place)?;
            let arguments = self.positional(name, arguments, vocabulary[relation].parameters.len(), span)?;
            Ok(Formula::Atom(relation, self.terms(&vocabulary[relation].parameters, arguments, scope, place)?))
        } else if let ("after", Some((blocks, last))) = (name, place.after) {
            let written = self.positional(name, arguments, 1, span)?[0];
            match self.integer(written, scope)?.to_usize().filter(|&number| number <= last) {
                Some(number) => Ok(Formula::Bool(blocks.contains(&number))),
                None => self.fail(written.span, format!("blocks are numbered from 1 to {last}, and 0 is the start")),
            }
        } else {
            Err(self.no_such("relation", name, name_span, place.names(true).chain(place.functions.keys().copied())))
        }
    }

    fn readable(&mut self, symbol: Symbol, span: Span, place: &Place) -> Checked<()> {
        (place.ban)(symbol).map_or(Ok(()), |reason| self.fail(span, reason))
    }

    fn is_term(&self, written: &'a ast::Expr, scope: &Scope<'a>, place: &Place) -> bool {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ExprKind::Name(name) => {
                scope.get(name).is_some() || place.constant(name).is_some() || !place.members(name).is_empty()
            }
            kind => matches!(kind, ExprKind::Member(..)),
        }
    }

    /// One term of each sort.
    pub fn terms(
        &mut self,
        sorts: &[Sort],
        written: impl IntoIterator<Item = &'a ast::Expr>,
        scope: &Scope<'a>,
        place: &Place,
    ) -> Checked<Vec<Term>> {
        all(sorts.iter().zip(written).map(|(&sort, written)| self.term_of(sort, written, scope, place)))
    }

    fn term_of(&mut self, sort: Sort, written: &'a ast::Expr, scope: &Scope<'a>, place: &Place) -> Checked<Term> {
        let (term, vocabulary) = (self.term(written, scope, place)?, place.vocabulary);
        match vocabulary.sort_of(&term) {
            found if found == sort => Ok(term),
            found => self.fail(
                written.span,
                format!("expected `{}`, found `{}`", vocabulary[sort].name, vocabulary[found].name),
            ),
        }
    }

    fn term(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, place: &Place) -> Checked<Term> {
        let (written, scope) = scope.resolve(written);
        let (span, vocabulary) = (written.span, place.vocabulary);
        let (name, mut meanings) = match &*written.kind {
            ExprKind::Name(name) => {
                let mut meanings = place.members(name);
                meanings.extend(place.constant(name).map(Term::constant));
                if let Some(Binding::Element(term)) = scope.get(name) {
                    meanings.push(term.clone());
                }
                (name.as_str(), meanings)
            }
            ExprKind::Member(sort, member) if let (Some(name), Some(member)) = (sort.as_name(), member.as_name()) => {
                let name = self.given_name(name, sort.span, &scope)?;
                let (sort, member) = (self.sort(name, sort.span, vocabulary)?, self.given_name(member, span, &scope)?);
                (member, place.members(member).into_iter().filter(|term| vocabulary.sort_of(term) == sort).collect())
            }
            _ => return self.fail(span, "expected a variable or a constant"),
        };
        match (meanings.pop(), meanings.is_empty()) {
            (Some(Term::Apply(constant, arguments)), true) if scope.get(name).is_none() => {
                self.readable(constant, span, place).map(|()| Term::Apply(constant, arguments))
            }
            (Some(term), true) => Ok(term),
            (Some(_), false) => Err(self.ambiguous(name, span, scope.places(name).take(1).collect())),
            (None, _) => {
                let members = vocabulary.sorts().flat_map(|sort| &vocabulary[sort].members).map(String::as_str);
                let known: Vec<&str> = scope.names().collect();
                Err(self.no_such(
                    "variable or constant",
                    name,
                    span,
                    known.into_iter().chain(place.names(false)).chain(members),
                ))
            }
        }
    }
}

fn connective(op: Infix) -> Option<fn(Formula, Formula) -> Formula> {
    Some(match op {
        Infix::And => |left, right| left & right,
        Infix::Or => |left, right| left | right,
        Infix::Implies => Formula::implies,
        Infix::Iff | Infix::Equal => Formula::iff,
        Infix::NotEqual => |left, right| left ^ right,
        _ => return None,
    })
}
