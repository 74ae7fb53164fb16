//! From typed formulas to those of first-order logic. Each symbol has a second one, an input, for its next table.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinproof_model::first_order::{Edge, Formula, Operation, Protocol, Sort, Symbol, Term, Variable, Vocabulary};
use twinproof_source::{Diagnostic, Span};

use super::enumerations::Enumerations;
use super::grammar::{Claim, Declaration, Definition, Expr, File, Kind, Mutability, Word};
use super::typing::{Global, Types};
use super::{MAX_DEPTH, MAX_PARTS, Read, steps};

#[derive(Clone)]
enum Value {
    Truth(Formula),
    /// Exactly one of the conditions holds.
    Cases(Vec<(Formula, Term)>),
}

#[derive(Clone)]
enum Binding<'f, 'a> {
    Value(Value),
    /// An argument of a definition is read in the state in which its parameter is.
    Argument(&'f Expr<'a>, Scope<'f, 'a>),
}

#[derive(Clone, Default)]
struct Scope<'f, 'a>(Option<Rc<(&'a str, Binding<'f, 'a>, Scope<'f, 'a>)>>);

pub struct Translator<'f, 'a> {
    file: &'f File<'a>,
    types: &'f Types<'f, 'a>,
    pub vocabulary: Vocabulary,
    sorts: FxHashMap<&'a str, Sort>,
    members: FxHashMap<String, Term>,
    /// Each relation, constant and function, with the input for its next table.
    tables: Vec<(&'a str, Mutability, [Symbol; 2])>,
    /// The pairs of those that the step at hand may change.
    changing: Vec<[Symbol; 2]>,
    variable_count: u32,
    depth: usize,
    parts: usize,
}

impl Value {
    fn truth(self) -> Formula {
        let Value::Truth(formula) = self else { unreachable!("it was typed") };
        formula
    }

    fn cases(self) -> Vec<(Formula, Term)> {
        let Value::Cases(cases) = self else { unreachable!("it was typed") };
        cases
    }

    fn size(&self) -> usize {
        let mut size = 0;
        match self {
            Value::Truth(formula) => formula.walk(&mut |_| size += 1),
            Value::Cases(cases) => cases.iter().for_each(|(when, term)| {
                when.walk(&mut |_| size += 1);
                term.walk(&mut |_| size += 1);
            }),
        }
        size
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        Value::Cases(vec![(Formula::TRUE, term)])
    }
}

impl<'f, 'a> Scope<'f, 'a> {
    fn with(&self, name: &'a str, binding: Binding<'f, 'a>) -> Self {
        Self(Some(Rc::new((name, binding, self.clone()))))
    }

    fn get(&self, name: &str) -> Option<&Binding<'f, 'a>> {
        std::iter::successors(self.0.as_deref(), |it| it.2.0.as_deref()).find(|it| it.0 == name).map(|it| &it.1)
    }
}

impl<'f, 'a> Translator<'f, 'a> {
    pub fn new(file: &'f File<'a>, types: &'f Types<'f, 'a>, enumerations: &Enumerations) -> Self {
        let (vocabulary, sorts, members, tables, changing) = Default::default();
        let mut this =
            Self { file, types, vocabulary, sorts, members, tables, changing, variable_count: 0, depth: 0, parts: 0 };
        for declaration in &file.declarations {
            let Declaration::Sort(name) = declaration else { continue };
            let members = enumerations.0.get(name.text).cloned().unwrap_or_default();
            let sort = this.vocabulary.enumeration(name.text, members.clone());
            this.members.extend(members.into_iter().zip((0..).map(|position| Term::Member(sort, position))));
            this.sorts.insert(name.text, sort);
        }
        for declaration in &file.declarations {
            let Declaration::Table(table) = declaration else { continue };
            if !this.members.contains_key(table.name.text) {
                let parameters: Vec<Sort> = table.parameters.iter().map(|sort| this.sorts[sort.text]).collect();
                let (name, result) = (table.name.text, table.result.and_then(|sort| this.sort(sort.text)));
                let own = match result {
                    Some(result) => this.vocabulary.function(name, &parameters, result),
                    None => this.vocabulary.relation(name, &parameters),
                };
                this.tables.push((
                    name,
                    table.mutability,
                    [own, this.vocabulary.input(format!("{name}'"), &parameters, result)],
                ));
            }
        }
        this
    }

    /// `None` for `bool`.
    fn sort(&mut self, name: &str) -> Option<Sort> {
        if name == "int" { Some(self.vocabulary.declare_integers()) } else { self.sorts.get(name).copied() }
    }

    pub fn state_formula(&mut self, written: &'f Expr<'a>) -> Read<Formula> {
        Ok(self.closed(written, &Scope::default(), false)?.renumbered(0))
    }

    /// The step that leads to any state in which this holds.
    pub fn start(&self, first: Formula) -> Edge {
        let all: Vec<[Symbol; 2]> = self.tables.iter().map(|table| table.2).collect();
        steps::edge("the start".into(), 0, steps::afterwards(&first, &all, &self.vocabulary), &all, &self.vocabulary)
    }

    /// With the inputs that are its parameters.
    pub fn transition(&mut self, written: &'f Definition<'a>, derived: &[Formula]) -> Read<(Edge, Vec<Symbol>)> {
        let is_named = |name| written.modifies.iter().any(|it| it.text == name);
        let changing =
            self.tables.iter().filter(|(name, mutability, _)| *mutability == Mutability::Derived || is_named(*name));
        self.changing = changing.map(|table| table.2).collect();
        let (mut scope, mut parameters) = (Scope::default(), Vec::new());
        for parameter in &written.parameters {
            let sort = self.sort(self.types.sorts[&parameter.name.span]);
            let input = *parameters.push_mut(self.vocabulary.input(parameter.name.text, &[], sort));
            scope =
                scope.with(parameter.name.text, Binding::Value(self.applied(input, vec![(Formula::TRUE, Vec::new())])));
        }
        let own = self.closed(&written.body, &scope, false)?;
        let all = own & steps::afterwards(&Formula::all(derived.iter().cloned()), &self.changing, &self.vocabulary);
        let name = format!("`{}`", written.name.text);
        Ok((steps::edge(name, Protocol::RUNNING, all, &self.changing, &self.vocabulary), parameters))
    }

    /// The formula of a declaration, for all values of its free variables.
    fn closed(&mut self, written: &'f Expr<'a>, scope: &Scope<'f, 'a>, is_next: bool) -> Read<Formula> {
        self.quantified(true, &self.types.implicit[&written.span], written, scope, is_next)
    }

    fn quantified(
        &mut self,
        universal: bool,
        names: &[Word<'a>],
        body: &'f Expr<'a>,
        scope: &Scope<'f, 'a>,
        is_next: bool,
    ) -> Read<Formula> {
        let Some((name, rest)) = names.split_first() else { return Ok(self.value(body, scope, is_next)?.truth()) };
        self.variable_count += 1;
        let variable = self.sort(self.types.sorts[&name.span]).map(|sort| Variable { id: self.variable_count, sort });
        let truths = || [Formula::FALSE, Formula::TRUE].map(Value::Truth).to_vec();
        let mut instances = Vec::new();
        for value in variable.map_or_else(truths, |variable| vec![Term::from(variable).into()]) {
            let inner = scope.with(name.text, Binding::Value(value));
            instances.push(self.nested(name.span, |this| this.quantified(universal, rest, body, &inner, is_next))?);
        }
        Ok(match universal {
            true => Formula::forall(variable.as_slice(), Formula::all(instances)),
            false => Formula::exists(variable.as_slice(), Formula::any(instances)),
        })
    }

    fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == 2 * MAX_DEPTH {
            return Err(Diagnostic::new(span, "this is defined in terms of itself, or nests too deep"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.spend(1, span).and(result)
    }

    fn spend(&mut self, parts: usize, span: Span) -> Read<()> {
        self.parts = self.parts.saturating_add(parts);
        let error = || Diagnostic::new(span, format!("written out, the formulas have more than {MAX_PARTS} parts"));
        (self.parts <= MAX_PARTS).then_some(()).ok_or_else(error)
    }

    /// A value that is used once more.
    fn copy(&mut self, value: &Value, span: Span) -> Read<Value> {
        self.spend(value.size(), span).map(|()| value.clone())
    }

    /// Each way to choose a case of each value.
    fn rows(&mut self, values: Vec<Value>, span: Span) -> Read<Vec<(Formula, Vec<Term>)>> {
        let mut rows = vec![(Formula::TRUE, Vec::new())];
        let size: usize = values.iter().map(Value::size).sum();
        for cases in values.into_iter().map(Value::cases) {
            self.spend((rows.len() * cases.len() - 1).saturating_mul(size), span)?;
            let pairs = rows.iter().flat_map(|row| cases.iter().map(move |case| (row, case)));
            rows = pairs
                .map(|((a, row), (b, term))| (a.clone() & b.clone(), [row, std::slice::from_ref(term)].concat()))
                .collect();
        }
        Ok(rows)
    }

    fn applied(&self, symbol: Symbol, rows: Vec<(Formula, Vec<Term>)>) -> Value {
        match self.vocabulary[symbol].result {
            Some(_) => Value::Cases(rows.into_iter().map(|(when, row)| (when, Term::Apply(symbol, row))).collect()),
            None => Value::Truth(Formula::any(rows.into_iter().map(|(when, row)| when & Formula::Atom(symbol, row)))),
        }
    }

    fn equal(&mut self, left: Value, right: Value, span: Span) -> Read<Formula> {
        if let Value::Truth(left) = left {
            return Ok(left.iff(right.truth()));
        }
        let each = self.rows(vec![left, right], span)?.into_iter();
        Ok(Formula::any(each.map(|(when, sides)| when & Formula::equal(sides[0].clone(), sides[1].clone()))))
    }

    fn values(&mut self, all: &'f [Expr<'a>], scope: &Scope<'f, 'a>, is_next: bool) -> Read<Vec<Value>> {
        all.iter().map(|one| self.value(one, scope, is_next)).collect()
    }

    fn value(&mut self, written: &'f Expr<'a>, scope: &Scope<'f, 'a>, is_next: bool) -> Read<Value> {
        self.nested(written.span, |this| match &*written.kind {
            Kind::Truth(truth) => Ok(Value::Truth(Formula::Bool(*truth))),
            Kind::Number(number) => Ok(this.vocabulary.number(*number).into()),
            Kind::New(inner) => this.value(inner, scope, true),
            Kind::Name(name, is_primed, arguments) => this.named(name, *is_primed, arguments, scope, is_next),
            Kind::Operator(sign, operands) => {
                let operands = this.values(operands, scope, is_next)?;
                this.operator(sign, operands, written.span)
            }
            Kind::Quantified(universal, binders, body) => {
                let names: Vec<Word> = binders.iter().map(|binder| binder.name).collect();
                this.quantified(*universal, &names, body, scope, is_next).map(Value::Truth)
            }
            Kind::Let(binder, value, body) => {
                let value = this.value(value, scope, is_next)?;
                this.value(body, &scope.with(binder.name.text, Binding::Value(value)), is_next)
            }
        })
    }

    fn named(
        &mut self,
        name: &Word<'a>,
        is_primed: bool,
        arguments: &'f [Expr<'a>],
        scope: &Scope<'f, 'a>,
        is_next: bool,
    ) -> Read<Value> {
        let (outside, reads_next) = (Scope::default(), is_next || is_primed);
        match scope.get(name.text) {
            Some(Binding::Value(value)) => return self.copy(value, name.span),
            Some(Binding::Argument(written, scope)) => return self.value(written, scope, reads_next),
            None => {}
        }
        Ok(match self.types.globals[name.text] {
            _ if let Some(member) = self.members.get(name.text) => member.clone().into(),
            Global::Table(_) => {
                let pair = self.tables.iter().find(|table| table.0 == name.text).expect("it was declared").2;
                let rows = self.values(arguments, scope, is_next).and_then(|values| self.rows(values, name.span))?;
                self.applied(pair[usize::from(reads_next && self.changing.contains(&pair))], rows)
            }
            Global::Definition(definition) => {
                let mut inner = outside;
                for (parameter, argument) in definition.parameters.iter().zip(arguments) {
                    let binding = match is_primed {
                        true => Binding::Value(self.value(argument, scope, is_next)?),
                        false => Binding::Argument(argument, scope.clone()),
                    };
                    inner = inner.with(parameter.name.text, binding);
                }
                Value::Truth(self.closed(&definition.body, &inner, reads_next)?)
            }
            Global::Formula(formula, _) => Value::Truth(self.closed(formula, &outside, reads_next)?),
            Global::Safety => {
                let each = self.file.declarations.iter().filter_map(|declaration| match declaration {
                    Declaration::Formula(Claim::Safety, _, formula) => Some(self.closed(formula, &outside, reads_next)),
                    _ => None,
                });
                Value::Truth(Formula::all(each.collect::<Read<Vec<_>>>()?))
            }
        })
    }

    fn operator(&mut self, sign: &str, mut operands: Vec<Value>, span: Span) -> Read<Value> {
        let operation = [("+", Operation::Add), ("-", Operation::Subtract), ("*", Operation::Multiply)]
            .into_iter()
            .find(|it| it.0 == sign);
        Ok(Value::Truth(match sign {
            "&" => Formula::all(operands.into_iter().map(Value::truth)),
            "|" => Formula::any(operands.into_iter().map(Value::truth)),
            "!" => !operands.remove(0).truth(),
            "->" => operands.remove(0).truth().implies(operands.remove(0).truth()),
            "=" | "<->" | "!=" | "~=" => {
                self.equal(operands.remove(0), operands.remove(0), span)?.signed(matches!(sign, "=" | "<->"))
            }
            "distinct" => {
                let mut apart = Vec::new();
                for (a, b) in (0..operands.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
                    let (a, b) = (self.copy(&operands[a], span)?, self.copy(&operands[b], span)?);
                    apart.push(!self.equal(a, b, span)?);
                }
                Formula::all(apart)
            }
            "if" => {
                let (test, mut cases) = (operands.remove(0), Vec::new());
                let mut implications = Vec::new();
                for (sign, branch) in [true, false].into_iter().zip(operands) {
                    match branch {
                        Value::Truth(formula) => {
                            implications.push(self.copy(&test, span)?.truth().signed(sign).implies(formula))
                        }
                        Value::Cases(own) => {
                            for (when, term) in own {
                                cases.push((self.copy(&test, span)?.truth().signed(sign) & when, term));
                            }
                        }
                    }
                }
                return Ok(if cases.is_empty() {
                    Value::Truth(Formula::all(implications))
                } else {
                    Value::Cases(cases)
                });
            }
            _ if let Some((_, operation)) = operation => {
                let rows = self.rows(operands, span)?;
                return Ok(self.applied(self.vocabulary.operator(operation), rows));
            }
            _ => {
                let (is_strict, first) = (!sign.ends_with('='), usize::from(matches!(sign, ">=" | "<")));
                let each = self.rows(operands, span)?.into_iter();
                let at_most = |sides: &[Term]| self.vocabulary.at_most(sides[first].clone(), sides[1 - first].clone());
                Formula::any(each.map(|(when, sides)| when & at_most(&sides).signed(!is_strict)))
            }
        }))
    }
}
