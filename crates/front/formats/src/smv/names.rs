//! What the names of a model mean: variables, definitions, parameters, arrays, instances and symbols.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::program::Variable;
use twinproof_model::{Expr, ExprKind, Function, Machine, Numbered, Type, Value, VarId};
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::operators::{cases, condition, constant_number, equal, integer, unify};
use super::reads::{Place, Reads};
use super::terms::{Form, Term};
use super::typing;
use super::values::{MAX_EXPANDED_DEPTH, Reader, Test, expands_too_deep};

/// How many variables and instances a model may have, and how many elements one indexing may range over.
pub const MAX_ITEMS: usize = 1 << 14;

/// How much may be written out in all: the tokens of modules after their first instances, the members of sets, the
/// elements that variable indices range over, and the names that parameters stand for.
const MAX_EXPANSION: usize = 1 << 22;

/// The test of the index, and the element.
const TERMS_PER_ELEMENT: usize = 4;

#[derive(Clone, Copy)]
pub enum Entity<'m> {
    Variable(VarId),
    /// A term, and the instance to read it in.
    Definition(&'m Term<'m>, usize),
    Parameter(&'m Term<'m>, usize),
    Array(i64, i64),
    Instance(usize),
}

/// A definition that has been read, and what it reads.
type Defined = (Arc<Function>, Reads);

pub struct Names<'m> {
    /// By full name, such as `left.cell[2]`.
    pub entities: FxHashMap<String, Entity<'m>>,
    /// For each instance, how its names start.
    pub prefixes: Vec<String>,
    pub variables: Vec<Variable>,
    pub symbols: Numbered<String>,
    /// One enumeration of all symbols.
    pub symbol_type: Type,
    pub machine: Machine,
    /// Where the term at hand stands.
    pub instance: usize,
    pub is_next: bool,
    /// What has been read since [`Self::tracking`] began.
    pub reads: Reads,
    /// By name and `is_next`. `None` while it is being read.
    definitions: FxHashMap<(String, bool), Option<Defined>>,
    /// Whether a definition stands for a set.
    sets: FxHashMap<String, bool>,
    /// The named sets that are being read, each by its place and instance.
    open_sets: FxHashSet<(Span, usize)>,
    depth: usize,
    expansion: usize,
}

pub fn is_path(term: &Term) -> bool {
    matches!(term.form, Form::Name(_) | Form::Member(_) | Form::Index)
}

impl<'m> Names<'m> {
    pub fn new(symbols: Numbered<String>) -> Self {
        let variants = symbols.iter().cloned().collect();
        Self {
            entities: FxHashMap::default(),
            prefixes: Vec::new(),
            variables: Vec::new(),
            symbol_type: Type::Enum(twinproof_model::Enumeration { name: "symbol".into(), variants }.into()),
            symbols,
            machine: Machine::default(),
            instance: 0,
            is_next: false,
            reads: Reads::default(),
            open_sets: FxHashSet::default(),
            sets: FxHashMap::default(),
            definitions: FxHashMap::default(),
            depth: 0,
            expansion: 0,
        }
    }

    /// Reads what a name stands for, in its own instance.
    fn inside<T>(
        &mut self,
        instance: usize,
        term: &'m Term<'m>,
        read: impl FnOnce(&mut Self, &'m Term<'m>) -> Read<T>,
    ) -> Read<T> {
        let depth = self.depth + term.depth + 1;
        if depth > MAX_EXPANDED_DEPTH {
            return Err(expands_too_deep(term.span));
        }
        let outer = (self.instance, self.depth);
        (self.instance, self.depth) = (instance, depth);
        let result = read(self, term);
        (self.instance, self.depth) = outer;
        result
    }

    pub fn expand(&mut self, amount: usize, span: Span) -> Read<()> {
        self.expansion += amount;
        let message = || {
            format!(
                "with its instances, sets and arrays written out, the model grows by more than {MAX_EXPANSION} terms"
            )
        };
        if self.expansion > MAX_EXPANSION { Err(Diagnostic::new(span, message())) } else { Ok(()) }
    }

    /// Whether a term is a set, perhaps by a name for one.
    pub fn is_set(&mut self, term: &'m Term<'m>) -> Read<bool> {
        match term.form {
            Form::Case => {
                term.operands.iter().skip(1).step_by(2).try_fold(false, |found, arm| Ok(found || self.is_set(arm)?))
            }
            _ if is_path(term) => self.named_set(term).map(|set| set.is_some()),
            _ => Ok(matches!(term.form, Form::Set | Form::Infix("union" | ".."))),
        }
    }

    fn defines_set(&mut self, name: &str, body: &'m Term<'m>, instance: usize) -> Read<bool> {
        if !self.sets.contains_key(name) {
            // A cycle is reported when its value is read.
            self.sets.insert(name.to_owned(), false);
            let is_set = self.inside(instance, body, Self::is_set)?;
            self.sets.insert(name.to_owned(), is_set);
        }
        Ok(self.sets[name])
    }

    /// The set that a path names, if it names one, and the instance to read that in.
    fn named_set(&mut self, path: &'m Term<'m>) -> Read<Option<(&'m Term<'m>, usize)>> {
        let [(name, _)] = &self.paths(path)?[..] else { return Ok(None) };
        let Some(&(Entity::Definition(body, instance) | Entity::Parameter(body, instance))) = self.entities.get(name)
        else {
            return Ok(None);
        };
        Ok(self.defines_set(name, body, instance)?.then_some((body, instance)))
    }

    pub fn variable(&self, id: VarId, is_next: bool, span: Span) -> Expr {
        let variable = id + if is_next { self.variables.len() } else { 0 };
        Expr::new(ExprKind::Variable { part: 0, variable }, self.variables[id].ty.clone(), span)
    }

    /// The full names that a path can mean, each with the conditions on its indices.
    pub fn paths(&mut self, term: &'m Term<'m>) -> Read<Vec<(String, Vec<Expr>)>> {
        let mut paths = Vec::new();
        match term.form {
            Form::Name("self") => paths.push((self.prefixes[self.instance].trim_end_matches('.').into(), Vec::new())),
            Form::Name(name) => paths.push((format!("{}{name}", self.prefixes[self.instance]), Vec::new())),
            Form::Member(member) => {
                let join = |base: String| if base.is_empty() { member.into() } else { format!("{base}.{member}") };
                paths.extend(self.paths(&term.operands[0])?.into_iter().map(|(base, tests)| (join(base), tests)));
            }
            Form::Index => {
                let index = self.value(&term.operands[1])?;
                if *index.ty() == Type::Bool {
                    let error = Diagnostic::new(index.span(), "an index cannot be a boolean");
                    return Err(error.help("convert it, as in `a[toint(b)]`"));
                }
                for (base, tests) in self.paths(&term.operands[0])? {
                    match self.entities.get(&base) {
                        _ if index.is_closed() => paths.push((format!("{base}[{}]", constant_number(&index)?), tests)),
                        Some(&Entity::Array(low, high)) if high.abs_diff(low) < MAX_ITEMS as u64 => {
                            self.expand(TERMS_PER_ELEMENT * high.abs_diff(low) as usize, term.span)?;
                            for at in low..=high {
                                let is_at = equal(
                                    &super::operators::call("toint", std::slice::from_ref(&index), term.span)?,
                                    &integer(at, term.span),
                                )?;
                                paths.push((format!("{base}[{at}]"), [&tests[..], &[is_at]].concat()));
                            }
                        }
                        _ => return Err(Diagnostic::new(term.operands[0].span, format!("`{base}` is not an array"))),
                    }
                }
            }
            _ => return Err(Diagnostic::new(term.span, "expected a name")),
        }
        // A parameter that is given a variable, an array or an instance is another name for it.
        let mut resolved = Vec::new();
        for (name, tests) in paths {
            let targets = match self.entities.get(&name).copied() {
                Some(Entity::Parameter(argument, outer)) if is_path(argument) => {
                    self.expand(1, term.span)?;
                    self.inside(outer, argument, Self::paths)?
                }
                _ => Vec::new(),
            };
            if targets.first().is_some_and(|(target, _)| target.is_empty() || self.entities.contains_key(target)) {
                resolved.extend(targets.into_iter().map(|(target, more)| (target, [tests.clone(), more].concat())));
            } else {
                resolved.push((name, tests));
            }
        }
        Ok(resolved)
    }

    /// A definition as a function. That of a set is `None`.
    pub fn definition(&mut self, name: &str, term: &'m Term<'m>, instance: usize) -> Read<Option<Arc<Function>>> {
        let key = (name.to_owned(), self.is_next);
        if self.defines_set(name, term, instance)? {
            return Ok(None);
        }
        match self.definitions.get(&key) {
            Some(Some((known, reads))) => {
                self.reads.add(*reads);
                return Ok(Some(known.clone()));
            }
            Some(None) => return Err(Diagnostic::new(term.span, format!("`{name}` is defined by itself"))),
            None => self.definitions.insert(key.clone(), None),
        };
        let (body, reads) = self.tracking(|this| this.inside(instance, term, Self::value))?;
        let function = Function::new(name.into(), Vec::new(), body);
        self.definitions.insert(key, Some((function.clone(), reads)));
        self.reads.add(reads);
        Ok(Some(function))
    }

    /// [`Reader::choice`] on a set that has a name.
    pub fn choice_inside(&mut self, instance: usize, set: &'m Term<'m>, test: Test<Self>) -> Read<Expr> {
        if !self.open_sets.insert((set.span, instance)) {
            let error = Diagnostic::new(set.span, "this set is defined by itself");
            return Err(error.help("list its members, as in `{0, 1}`"));
        }
        let choice = self.inside(instance, set, |this, set| this.choice(set, test));
        self.open_sets.remove(&(set.span, instance));
        choice
    }

    /// The value of `next(...)`.
    fn next(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        let ([operand], false) = (&term.operands[..], self.is_next) else {
            let error = Diagnostic::new(term.span, "`next` takes one expression, with no `next` inside");
            return Err(error.help("write `next(x)`; a model cannot look two steps ahead"));
        };
        let place = Place { name: "`next`", span: term.span, allows_next: false, allows_inputs: false };
        self.is_next = true;
        let value = self.read_at(place, |this| this.value(operand));
        self.is_next = false;
        self.reads.next.get_or_insert(term.span);
        value
    }

    fn named(&mut self, name: &str, term: &'m Term<'m>) -> Read<Expr> {
        let span = term.span;
        let symbol = if let Form::Name(bare) = term.form { self.symbols.get_index_of(bare) } else { None };
        let fail = |what: &str| Err(Diagnostic::new(span, format!("`{name}` {what}")));
        match (self.entities.get(name).copied(), symbol) {
            (None, Some(symbol)) => Ok(Expr::constant(Value::int(symbol), self.symbol_type.clone(), span)),
            (Some(_), Some(_)) => fail("is both a symbol and a declared name"),
            (Some(Entity::Variable(id)), _) => {
                if self.machine.inputs.binary_search(&id).is_ok() {
                    self.reads.input.get_or_insert((id, span));
                }
                Ok(self.variable(id, self.is_next, span))
            }
            (Some(Entity::Definition(body, instance) | Entity::Parameter(body, instance)), _) => self
                .definition(name, body, instance)?
                .map_or_else(|| fail("is a set, which is not supported here"), |f| Ok(use_of(&f, 0, span))),
            (Some(_), _) => fail("is an array or an instance, and not a value"),
            (None, None) => {
                let error = Diagnostic::new(span, format!("`{name}` is not declared"));
                let error = error.suggest(name, self.entities.keys().chain(&self.symbols));
                Err(if name.contains('-') {
                    error.note("a name may contain `-`, so a difference needs spaces")
                } else {
                    error
                })
            }
        }
    }
}

/// A definition as it is read in one part of the state.
pub fn use_of(function: &Arc<Function>, part: usize, span: Span) -> Expr {
    Expr::new(
        ExprKind::Call { part, function: function.clone(), arguments: Vec::new() },
        function.body.ty().clone(),
        span,
    )
}

impl<'m> Reader<'m> for Names<'m> {
    fn lookup(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        if let Form::Call(_) = term.form {
            return self.next(term);
        }
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for (name, tests) in self.paths(term)? {
            let value = self.named(&name, term)?;
            if tests.is_empty() {
                return Ok(value);
            }
            conditions.push(Expr::join(twinproof_model::BinaryOp::And, &tests, term.span));
            values.push(value);
        }
        conditions
            .extend([self.trap("the index is outside the array".into(), term.span)?, Expr::truth(true, term.span)]);
        values.extend([values[0].clone(), values[0].clone()]);
        Ok(cases(&conditions, &unify(&values)?, term.span))
    }

    fn trap(&mut self, reason: String, span: Span) -> Read<Expr> {
        Ok(Expr::fail(&reason, span))
    }

    fn check(&mut self, term: &'m Term<'m>, operands: &[Expr]) -> Read<()> {
        if let (Form::Infix("in"), [member]) = (term.form, operands)
            && matches!(member.ty(), Type::Word { .. })
            && self.is_set(&term.operands[1])?
        {
            return Err(typing::set_of_words(term.operands[1].span));
        }
        typing::check(term, operands)
    }

    fn unevaluated(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        self.tracking(|this| this.value(term)).map(|(value, _)| value)
    }

    fn condition(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        let value = self.value(term)?;
        typing::no_integer(&value)?;
        condition(&value)
    }

    fn named_choice(&mut self, term: &'m Term<'m>, test: Test<Self>) -> Read<Option<Expr>> {
        let Some((set, instance)) = is_path(term).then(|| self.named_set(term)).transpose()?.flatten() else {
            return Ok(None);
        };
        self.expand(set.size, term.span)?;
        self.choice_inside(instance, set, test).map(Some)
    }
}
