//! What the names of a model mean: variables, definitions, parameters, arrays, instances and symbols.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_model::program::Variable;
use twinproof_model::{Expr, ExprKind, Function, Machine, Numbered, Type, Value, VarId};
use twinproof_source::{Diagnostic, Span};

use super::operators::{cases, constant_integer, equal, integer, unify};
use super::terms::{Form, Term, too_deep};
use super::values::{Reader, Test};
use super::{MAX_DEPTH, Read};

/// How many variables and instances a model may have, and how many elements one indexing may range over.
pub const MAX_ITEMS: usize = 1 << 14;

/// How often definitions of sets may be written out in all.
const MAX_EXPANSION: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Entity<'m> {
    Variable(VarId),
    /// A term, and the instance to read it in.
    Definition(&'m Term<'m>, usize),
    Parameter(&'m Term<'m>, usize),
    Array(i64, i64),
    Instance,
}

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
    /// By name and `is_next`. `None` while it is being read.
    definitions: FxHashMap<(String, bool), Option<Arc<Function>>>,
    depth: usize,
    expansion: usize,
}

pub fn is_path(term: &Term) -> bool {
    matches!(term.form, Form::Name(_) | Form::Member(_) | Form::Index)
}

fn is_set(term: &Term) -> bool {
    matches!(term.form, Form::Set | Form::Infix("union" | ".."))
        || (term.form == Form::Case && term.operands.iter().any(is_set))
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
            definitions: FxHashMap::default(),
            depth: 0,
            expansion: 0,
        }
    }

    /// Runs one step of a recursion in another instance.
    pub fn inside<T>(&mut self, instance: usize, span: Span, step: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(span));
        }
        let outer = std::mem::replace(&mut self.instance, instance);
        self.depth += 1;
        let result = step(self);
        (self.instance, self.depth) = (outer, self.depth - 1);
        result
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
                for (base, tests) in self.paths(&term.operands[0])? {
                    match self.entities.get(&base) {
                        _ if index.is_closed() => paths.push((format!("{base}[{}]", constant_integer(&index)?), tests)),
                        Some(&Entity::Array(low, high)) if high.abs_diff(low) < MAX_ITEMS as u64 => {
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
                    self.inside(outer, term.span, |this| this.paths(argument))?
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
        match self.definitions.get(&key) {
            _ if is_set(term) => return Ok(None),
            Some(Some(known)) => return Ok(Some(known.clone())),
            Some(None) => return Err(Diagnostic::new(term.span, format!("`{name}` is defined by itself"))),
            None => self.definitions.insert(key.clone(), None),
        };
        let body = self.inside(instance, term.span, |this| this.value(term))?;
        let function = Arc::new(Function { name: name.into(), parameters: Vec::new(), body });
        self.definitions.insert(key, Some(function.clone()));
        Ok(Some(function))
    }

    fn named(&mut self, name: &str, term: &'m Term<'m>) -> Read<Expr> {
        let span = term.span;
        let symbol = if let Form::Name(bare) = term.form { self.symbols.get_index_of(bare) } else { None };
        let fail = |what: &str| Err(Diagnostic::new(span, format!("`{name}` {what}")));
        match (self.entities.get(name).copied(), symbol) {
            (None, Some(symbol)) => Ok(Expr::constant(Value::int(symbol), self.symbol_type.clone(), span)),
            (Some(_), Some(_)) => fail("is both a symbol and a declared name"),
            (Some(Entity::Variable(id)), _) => Ok(self.variable(id, self.is_next, span)),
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
            let ([operand], false) = (&term.operands[..], self.is_next) else {
                return Err(Diagnostic::new(term.span, "`next` takes one expression, with no `next` inside"));
            };
            self.is_next = true;
            let value = self.value(operand);
            self.is_next = false;
            return value;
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
        Ok(self.machine.trap(reason, span))
    }

    fn named_choice(&mut self, term: &'m Term<'m>, test: Test<Self>) -> Read<Option<Expr>> {
        let paths = if is_path(term) { self.paths(term)? } else { Vec::new() };
        let [(name, _)] = &paths[..] else { return Ok(None) };
        match self.entities.get(name).copied() {
            Some(Entity::Definition(set, instance) | Entity::Parameter(set, instance)) if is_set(set) => {
                self.expansion += set.operands.len();
                if self.expansion > MAX_EXPANSION {
                    return Err(Diagnostic::new(
                        term.span,
                        format!("the sets have more than {MAX_EXPANSION} members in all"),
                    ));
                }
                self.inside(instance, term.span, |this| this.choice(set, test)).map(Some)
            }
            _ => Ok(None),
        }
    }
}
