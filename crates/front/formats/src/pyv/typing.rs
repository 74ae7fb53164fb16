//! Resolves names, and infers the sorts of variables. A free name in capitals is bound around its whole declaration.

use rustc_hash::FxHashMap;
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::grammar::{Binder, Claim, Declaration, Definition, Expr, File, Kind, Mutability, Table, Word};

#[derive(Clone, Copy)]
pub enum Global<'f, 'a> {
    Table(&'f Table<'a>),
    Definition(&'f Definition<'a>),
    /// A formula with a name, and how many states it can read.
    Formula(&'f Expr<'a>, usize),
    /// All `safety` declarations.
    Safety,
}

#[derive(Default)]
pub struct Types<'f, 'a> {
    pub globals: FxHashMap<&'a str, Global<'f, 'a>>,
    /// The sort of each variable, by where it is bound or first met.
    pub sorts: FxHashMap<Span, &'a str>,
    /// The free variables of each declaration's formula, by its place.
    pub implicit: FxHashMap<Span, Vec<Word<'a>>>,
}

#[derive(Clone, Copy)]
enum Sort<'a> {
    Known(&'a str),
    /// That of the variable that is bound here.
    Of(Span),
}

const BOOL: Sort = Sort::Known("bool");
const INT: Sort = Sort::Known("int");

#[derive(Default)]
struct Inference<'f, 'a> {
    types: Types<'f, 'a>,
    declared: Vec<&'a str>,
    links: FxHashMap<Span, Sort<'a>>,
    variables: Vec<Word<'a>>,
    bound: Vec<Word<'a>>,
    free: Vec<Word<'a>>,
}

pub fn infer<'f, 'a>(file: &'f File<'a>) -> Read<Types<'f, 'a>> {
    let mut this = Inference { declared: vec!["bool", "int"], ..Inference::default() };
    this.types.globals.insert("safety", Global::Safety);
    for declaration in &file.declarations {
        let (name, is_new) = match declaration {
            Declaration::Sort(name) => (name, !this.declared.contains(&name.text)),
            Declaration::Table(it) => (&it.name, this.types.globals.insert(it.name.text, Global::Table(it)).is_none()),
            Declaration::Definition(it) => {
                (&it.name, this.types.globals.insert(it.name.text, Global::Definition(it)).is_none())
            }
            Declaration::Formula(claim, Some(name), formula) => {
                (name, this.types.globals.insert(name.text, Global::Formula(formula, claim.states())).is_none())
            }
            _ => continue,
        };
        if !is_new {
            return Err(Diagnostic::new(name.span, format!("`{}` is declared twice", name.text)));
        }
        this.declared.extend(matches!(declaration, Declaration::Sort(_)).then_some(name.text));
    }
    for declaration in &file.declarations {
        match declaration {
            Declaration::Table(table) => this.table(table)?,
            Declaration::Formula(claim, _, formula) => this.closed(&[], formula, claim.states())?,
            Declaration::Definition(definition) => {
                definition.modifies.iter().try_for_each(|name| this.require_mutable(name))?;
                this.closed(&definition.parameters, &definition.body, definition.states)?;
            }
            Declaration::Sort(_) | Declaration::Unchecked => {}
        }
    }
    for variable in std::mem::take(&mut this.variables) {
        let Sort::Known(sort) = this.resolved(Sort::Of(variable.span)) else {
            let error = Diagnostic::new(variable.span, format!("the sort of `{}` cannot be inferred", variable.text));
            return Err(error.help(format!("bind it as `{}: sort`", variable.text)));
        };
        this.types.sorts.insert(variable.span, sort);
    }
    Ok(this.types)
}

impl Claim {
    fn states(self) -> usize {
        match self {
            Claim::Axiom => 0,
            Claim::Theorem(states) => states,
            _ => 1,
        }
    }
}

impl<'f, 'a> Inference<'f, 'a> {
    fn sort(&self, name: &Word<'a>) -> Read<Sort<'a>> {
        let error = || {
            Diagnostic::new(name.span, format!("there is no sort named `{}`", name.text))
                .suggest(name.text, &self.declared)
        };
        self.declared.contains(&name.text).then_some(Sort::Known(name.text)).ok_or_else(error)
    }

    fn table(&self, table: &Table<'a>) -> Read<()> {
        if let Some(built_in) = table.parameters.iter().find(|sort| matches!(sort.text, "bool" | "int")) {
            return Err(Diagnostic::new(
                built_in.span,
                format!("`{}` cannot be the sort of an argument", built_in.text),
            ));
        }
        table.parameters.iter().chain(&table.result).try_for_each(|sort| self.sort(sort).map(drop))
    }

    fn require_mutable(&self, name: &Word) -> Read<()> {
        match self.types.globals.get(name.text) {
            Some(Global::Table(table)) if table.mutability == Mutability::Mutable => Ok(()),
            _ => {
                Err(Diagnostic::new(name.span, format!("`{}` is no mutable relation, constant or function", name.text)))
            }
        }
    }

    fn resolved(&self, mut sort: Sort<'a>) -> Sort<'a> {
        while let Sort::Of(variable) = sort
            && let Some(other) = self.links.get(&variable)
        {
            sort = *other;
        }
        sort
    }

    fn unify(&mut self, wanted: Sort<'a>, found: Sort<'a>, span: Span) -> Read<()> {
        match (self.resolved(wanted), self.resolved(found)) {
            (Sort::Known(a), Sort::Known(b)) if a != b => {
                return Err(Diagnostic::new(span, format!("expected `{a}`, found `{b}`")));
            }
            (Sort::Of(a), Sort::Of(b)) if a == b => {}
            (other, Sort::Of(variable)) | (Sort::Of(variable), other) => _ = self.links.insert(variable, other),
            _ => {}
        }
        Ok(())
    }

    fn bind(&mut self, Binder { name, sort }: &Binder<'a>) -> Read<()> {
        if self.types.globals.contains_key(name.text) {
            return Err(Diagnostic::new(
                name.span,
                format!("`{}` is declared already, so it cannot be a variable", name.text),
            ));
        }
        self.variables.push(*name);
        self.bound.push(*name);
        sort.iter().try_for_each(|sort| self.unify(self.sort(sort)?, Sort::Of(name.span), name.span))
    }

    fn closed(&mut self, parameters: &[Binder<'a>], formula: &Expr<'a>, states: usize) -> Read<()> {
        parameters.iter().try_for_each(|parameter| self.bind(parameter))?;
        self.check(formula, BOOL, states)?;
        self.bound.clear();
        self.types.implicit.insert(formula.span, std::mem::take(&mut self.free));
        Ok(())
    }

    fn check(&mut self, expr: &Expr<'a>, wanted: Sort<'a>, states: usize) -> Read<()> {
        let found = self.of(expr, states)?;
        self.unify(wanted, found, expr.span)
    }

    /// `states` is how many are in sight, from this one on.
    fn of(&mut self, expr: &Expr<'a>, states: usize) -> Read<Sort<'a>> {
        let outer = self.bound.len();
        let sort = match &*expr.kind {
            Kind::Truth(_) => BOOL,
            Kind::Number(_) => INT,
            Kind::New(_) | Kind::Name(_, true, _) if states < 2 => {
                return Err(Diagnostic::new(expr.span, "there is no next state here"));
            }
            Kind::New(inner) => self.of(inner, 1)?,
            Kind::Name(name, is_primed, arguments) => {
                let (parameters, result, needed) = self.signature(name)?;
                if parameters.len() != arguments.len() {
                    let message = format!(
                        "`{}` takes {} arguments, and is given {}",
                        name.text,
                        parameters.len(),
                        arguments.len()
                    );
                    return Err(Diagnostic::new(expr.span, message));
                } else if needed + usize::from(*is_primed) > states {
                    return Err(Diagnostic::new(
                        name.span,
                        format!("`{}` reads a state that is not in sight here", name.text),
                    ));
                }
                arguments.iter().zip(parameters).try_for_each(|(argument, sort)| self.check(argument, sort, states))?;
                result
            }
            Kind::Operator("if", operands) => {
                self.check(&operands[0], BOOL, states)?;
                let sort = self.of(&operands[1], states)?;
                self.check(&operands[2], sort, states).map(|()| sort)?
            }
            Kind::Operator(sign, operands) => {
                let (wanted, result) = match (*sign, operands.first()) {
                    ("=" | "!=" | "~=" | "distinct", Some(first)) => (self.of(first, states)?, BOOL),
                    ("+" | "-" | "*", _) => (INT, INT),
                    (">=" | ">" | "<=" | "<", _) => (INT, BOOL),
                    _ => (BOOL, BOOL),
                };
                let is_first_done = matches!(*sign, "=" | "!=" | "~=" | "distinct");
                operands
                    .iter()
                    .skip(is_first_done.into())
                    .try_for_each(|operand| self.check(operand, wanted, states))?;
                result
            }
            Kind::Quantified(_, binders, body) => {
                binders.iter().try_for_each(|binder| self.bind(binder))?;
                self.check(body, BOOL, states).map(|()| BOOL)?
            }
            Kind::Let(binder, value, body) => {
                let sort = self.of(value, states)?;
                self.bind(binder).and_then(|()| self.unify(Sort::Of(binder.name.span), sort, value.span))?;
                self.of(body, states)?
            }
        };
        self.bound.truncate(outer);
        Ok(sort)
    }

    /// The sorts of its arguments and of its value, and how many states it reads.
    fn signature(&mut self, name: &Word<'a>) -> Read<(Vec<Sort<'a>>, Sort<'a>, usize)> {
        let is_in_capitals = name.text.contains(char::is_uppercase) && !name.text.contains(char::is_lowercase);
        let variable = self.bound.iter().rev().chain(&self.free).find(|variable| variable.text == name.text);
        Ok(match (variable, self.types.globals.get(name.text)) {
            (Some(variable), _) => (Vec::new(), Sort::Of(variable.span), 0),
            (_, Some(Global::Table(table))) => {
                let parameters = table.parameters.iter().map(|sort| Sort::Known(sort.text)).collect();
                (
                    parameters,
                    table.result.map_or(BOOL, |sort| Sort::Known(sort.text)),
                    usize::from(table.mutability != Mutability::Immutable),
                )
            }
            (_, Some(Global::Definition(it))) => {
                (it.parameters.iter().map(|it| Sort::Of(it.name.span)).collect(), BOOL, it.states)
            }
            (_, Some(Global::Formula(_, states))) => (Vec::new(), BOOL, *states),
            (_, Some(Global::Safety)) => (Vec::new(), BOOL, 1),
            (None, None) if is_in_capitals => {
                self.variables.push(*name);
                (Vec::new(), Sort::Of(self.free.push_mut(*name).span), 0)
            }
            (None, None) => {
                let known = self.types.globals.keys().copied().chain(self.bound.iter().map(|it| it.text));
                return Err(Diagnostic::new(name.span, format!("there is nothing named `{}`", name.text))
                    .suggest(name.text, known));
            }
        })
    }
}
