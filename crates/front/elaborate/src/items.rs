//! The table of declarations, and their elaboration on first use.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_model::program::EventType;
use twinproof_model::{Enumeration, Expr, ExprKind, Function, System, Type, Value, VarId};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind};

use crate::coerce::{is_literal, is_mask, sealed};
use crate::scope::Scope;
use crate::{Checked, Elaborator, Reported, all, network, workflow};

pub type ItemId = usize;

/// How many meanings of an ambiguous name are shown.
const MOST_MEANINGS: usize = 8;

/// Names of different kinds never stand in the same place, so they do not clash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Value,
    Type,
    Function,
    Event,
    Set,
    System,
    Template,
}

impl Kind {
    const ALL: [Kind; 7] =
        [Kind::Value, Kind::Type, Kind::Function, Kind::Event, Kind::Set, Kind::System, Kind::Template];

    fn noun(self) -> &'static str {
        match self {
            Kind::Value => "value",
            Kind::Type => "type",
            Kind::Function => "function",
            Kind::Event => "event",
            Kind::Set => "set of events",
            Kind::System => "system",
            Kind::Template => "property",
        }
    }
}

#[derive(Clone)]
pub enum Meaning<'a> {
    /// A constant, a variant, or a variable as its own program reads it.
    Value(Expr),
    Type(Type),
    Function(Arc<Function>),
    Event(usize, EventType),
    System(System),
    Workflow(Rc<workflow::Declared<'a>>),
    Network(Rc<network::Declared<'a>>),
    /// A procedure, a set of events or a template. What they mean depends on where they are used.
    Written(&'a DeclarationKind),
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    /// With its position among the variables, or among the events, of its program.
    Declared(&'a ast::Declaration, usize),
    Variant(ItemId, usize),
    Outside,
}

struct Item<'a> {
    name: String,
    span: Option<Span>,
    kind: Kind,
    owner: Option<ItemId>,
    origin: Origin<'a>,
    /// `Some(None)` while it is being elaborated.
    meaning: Option<Option<Checked<Meaning<'a>>>>,
}

#[derive(Default)]
pub struct Items<'a> {
    list: Vec<Item<'a>>,
    by_name: FxHashMap<(Option<ItemId>, Kind), FxHashMap<String, Vec<ItemId>>>,
    by_owner: FxHashMap<Option<ItemId>, Vec<ItemId>>,
    /// The templates from here on are the library's.
    first_of_library: ItemId,
}

impl Items<'_> {
    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn name(&self, item: ItemId) -> &str {
        &self.list[item].name
    }

    pub fn span(&self, item: ItemId) -> Option<Span> {
        self.list[item].span
    }

    pub fn owner(&self, item: ItemId) -> Option<ItemId> {
        self.list[item].owner
    }

    pub fn is_variant(&self, item: ItemId) -> bool {
        matches!(self.list[item].origin, Origin::Variant(..))
    }

    pub fn is_in_library(&self, span: Span) -> bool {
        self.list.get(self.first_of_library).and_then(|item| item.span).is_some_and(|first| first.file == span.file)
    }

    /// The items of a program, or with `None` those of the files.
    pub fn owned_by(&self, owner: Option<ItemId>, kind: Kind) -> impl Iterator<Item = ItemId> {
        self.by_owner.get(&owner).into_iter().flatten().copied().filter(move |item| self.list[*item].kind == kind)
    }

    pub fn named(&self, name: &str, kind: Kind, owner: Option<ItemId>) -> impl DoubleEndedIterator<Item = ItemId> {
        self.by_name.get(&(owner, kind)).and_then(|names| names.get(name)).into_iter().flatten().copied()
    }
}

impl<'a> Elaborator<'a, '_> {
    fn add(&mut self, item: Item<'a>) -> ItemId {
        let is_variant = |item: &Item| matches!(item.origin, Origin::Variant(..));
        let clashes = |other: &Item| match (other.origin, item.origin) {
            (Origin::Variant(first, _), Origin::Variant(second, _)) => first == second,
            _ => !is_variant(other) && !is_variant(&item),
        };
        // The variants of an enumeration are added one after another.
        let rivals = self.items.named(&item.name, item.kind, item.owner).rev().take(if is_variant(&item) {
            1
        } else {
            usize::MAX
        });
        let earlier = rivals.map(|other| &self.items.list[other]).find(|other| clashes(other));
        if let (Some(earlier), Some(span)) = (earlier.map(|earlier| earlier.span), item.span) {
            let error = Diagnostic::new(span, format!("`{}` is declared twice", item.name));
            self.report(match earlier {
                Some(earlier) => error.label(earlier, "first declared here"),
                None => error.note("it is the name of a model on the command line"),
            });
        } else {
            let names = self.items.by_name.entry((item.owner, item.kind)).or_default();
            names.entry(item.name.clone()).or_default().push(self.items.list.len());
        }
        self.items.by_owner.entry(item.owner).or_default().push(self.items.list.len());
        self.items.list.push(item);
        self.items.list.len() - 1
    }

    /// Brings the names inside a system from another format into sight of the formulas about it.
    pub fn adopt(&mut self, system: &System) {
        let names = crate::foreign::names(system.kind());
        if names.is_empty() || self.owners.get(system).is_some() {
            return;
        }
        let item = |name, kind, owner, meaning| Item {
            name,
            span: None,
            kind,
            owner,
            origin: Origin::Outside,
            meaning: Some(Some(meaning)),
        };
        let owner = self.items.list.len();
        self.items.list.push(item(system.name().into(), Kind::System, None, Err(Reported)));
        self.owners.insert(system, owner);
        for (name, value) in names {
            self.add(item(name, Kind::Value, Some(owner), Ok(Meaning::Value(value))));
        }
    }

    pub fn add_model(&mut self, name: String, system: System) {
        self.adopt(&system);
        let meaning = Some(Some(Ok(Meaning::System(system))));
        self.add(Item { name, span: None, kind: Kind::System, owner: None, origin: Origin::Outside, meaning });
    }

    pub fn declare(&mut self, declarations: &'a [ast::Declaration], owner: Option<ItemId>) {
        let (mut variables, mut events) = (0.., 0..);
        let item = |name: &ast::Name, kind, origin| Item {
            name: name.text.clone(),
            span: Some(name.span),
            kind,
            owner,
            origin,
            meaning: None,
        };
        for declaration in declarations {
            if self.spend(1).is_err() && self.stop.is_some() {
                return;
            }
            let (kind, position) = match declaration.kind {
                DeclarationKind::Variable(..) => (Kind::Value, variables.next()),
                DeclarationKind::Event(_) => (Kind::Event, events.next()),
                DeclarationKind::Constant(..) => (Kind::Value, None),
                DeclarationKind::Enumeration(_) | DeclarationKind::Type(_) => (Kind::Type, None),
                DeclarationKind::Function { .. }
                | DeclarationKind::Procedure { .. }
                | DeclarationKind::External { .. } => (Kind::Function, None),
                DeclarationKind::Member(ref member) if member.is_sort() => (Kind::Type, None),
                DeclarationKind::Member(_) => (Kind::Function, None),
                DeclarationKind::Events(_) => (Kind::Set, None),
                DeclarationKind::Automaton(_)
                | DeclarationKind::Program(_)
                | DeclarationKind::System(_)
                | DeclarationKind::Network(_)
                | DeclarationKind::Workflow(_) => (Kind::System, None),
                DeclarationKind::Template { .. } => (Kind::Template, None),
            };
            let id = self.add(item(&declaration.name, kind, Origin::Declared(declaration, position.unwrap_or(0))));
            match &declaration.kind {
                DeclarationKind::Enumeration(variants) => {
                    for (position, variant) in variants.iter().enumerate() {
                        self.add(item(variant, Kind::Value, Origin::Variant(id, position)));
                    }
                }
                DeclarationKind::Variable(ty, _) if self.is_pointer_type(ty) => {
                    self.pointers.insert(declaration.name.span);
                }
                DeclarationKind::Program(program) => self.declare(&program.declarations, Some(id)),
                DeclarationKind::Network(network) => self.declare_network(network, id, Vec::new()),
                _ => {}
            }
        }
    }

    /// Declares those templates of the library that the user's do not hide.
    pub fn declare_library(&mut self, library: &'a ast::File) {
        self.items.first_of_library = self.items.count();
        for template in &library.declarations {
            if self.items.named(&template.name.text, Kind::Template, None).next().is_none() {
                self.declare(std::slice::from_ref(template), None);
            }
        }
    }

    /// The items that a name can mean, each with the part of the state that it belongs to.
    pub fn candidates(&self, name: &str, kind: Kind, scope: &Scope<'a>) -> Vec<(ItemId, usize)> {
        let found = |(owner, part)| self.items.named(name, kind, owner).map(move |item| (item, part));
        self.owners_in_sight(scope).into_iter().flat_map(found).collect()
    }

    fn owners_in_sight(&self, scope: &Scope<'a>) -> Vec<(Option<ItemId>, usize)> {
        let parts = scope.subject.iter().flat_map(|subject| subject.parts());
        let programs = parts.filter_map(|(part, system)| Some((Some(*self.owners.get(system)?), part)));
        [(None, 0)].into_iter().chain(scope.owner.map(|owner| (Some(owner), 0))).chain(programs).collect()
    }

    /// Whether a name means a template, where it could also mean a `rival`: a value, or in a call a function.
    pub fn is_template(&mut self, name: &str, span: Span, rival: Kind, scope: &Scope<'a>) -> Checked<bool> {
        let Some(template) = self.items.named(name, Kind::Template, None).next() else { return Ok(false) };
        match self.candidates(name, rival, scope).first() {
            None => Ok(true),
            Some(_) if template >= self.items.first_of_library => Ok(false),
            Some(&(other, _)) => {
                let places = [template, other].into_iter().filter_map(|item| self.items.span(item)).collect();
                Err(self.ambiguous(name, span, places))
            }
        }
    }

    /// The one thing that a name means, and the part of the state that it belongs to.
    pub fn lookup(
        &mut self,
        name: &str,
        span: Span,
        kind: Kind,
        scope: &Scope<'a>,
    ) -> Checked<(Meaning<'a>, ItemId, usize)> {
        match self.candidates(name, kind, scope)[..] {
            [(item, part)] => {
                self.refer(span, self.items.span(item), || None);
                Ok((self.meaning(item)?, item, part))
            }
            [] => Err(self.unknown(name, span, kind, scope, &[])),
            ref several => {
                let places = several.iter().filter_map(|(item, _)| self.items.span(*item)).collect();
                Err(self.ambiguous(name, span, places))
            }
        }
    }

    pub fn ambiguous(&mut self, name: &str, span: Span, places: Vec<Span>) -> Reported {
        let error = Diagnostic::new(span, format!("`{name}` could mean more than one thing here"));
        let error =
            places.into_iter().take(MOST_MEANINGS).fold(error, |error, place| error.label(place, "it could be this"));
        self.report(error.help(match name {
            "final" => {
                "rename what is called `final`, or list the states in braces: `{final}` is the state of that name"
            }
            _ => "rename one, or say which is meant, as in `Owner.name`",
        }))
    }

    /// Reports a name that is not declared. `built_in` are further names to suggest.
    pub fn unknown(&mut self, name: &str, span: Span, kind: Kind, scope: &Scope<'a>, built_in: &[&str]) -> Reported {
        let owners = self.owners_in_sight(scope);
        let declared =
            owners.iter().flat_map(|(owner, _)| self.items.owned_by(*owner, kind)).map(|item| self.items.name(item));
        let error = Diagnostic::new(span, format!("there is no {} named `{name}`", kind.noun()));
        let known = self.offered(|| declared.chain(scope.names()).chain(built_in.iter().copied()));
        let mut error = error.suggest(name, known.into_iter().flatten());
        if let Some(other) = Kind::ALL.into_iter().find(|other| !self.candidates(name, *other, scope).is_empty()) {
            error = error.note(format!(
                "there is a{} {} of that name",
                if other == Kind::Event { "n" } else { "" },
                other.noun()
            ));
        }
        self.report_unknown(name, error)
    }

    pub fn meaning(&mut self, id: ItemId) -> Checked<Meaning<'a>> {
        let item = &mut self.items.list[id];
        let (span, origin, scope) = (item.span.unwrap_or_default(), item.origin, Scope::inside(item.owner));
        match &item.meaning {
            Some(Some(meaning)) => return meaning.clone(),
            Some(None) => {
                let message = format!("`{}` is defined in terms of itself", item.name);
                return self.fail(span, message);
            }
            None => item.meaning = Some(None),
        }
        let meaning = self.nested(span, |this| match origin {
            Origin::Declared(declaration, position) => this.declaration(declaration, id, position, &scope),
            Origin::Variant(enumeration, position) => match this.meaning(enumeration)? {
                Meaning::Type(ty) => Ok(Meaning::Value(Expr::constant(Value::int(position), ty, span))),
                _ => unreachable!("variants belong to a type"),
            },
            Origin::Outside => unreachable!("it came with its meaning"),
        });
        self.items.list[id].meaning = Some(Some(meaning.clone()));
        meaning
    }

    fn declaration(
        &mut self,
        declaration: &'a ast::Declaration,
        id: ItemId,
        position: VarId,
        scope: &Scope<'a>,
    ) -> Checked<Meaning<'a>> {
        let ast::Name { text: name, span } = &declaration.name;
        Ok(match &declaration.kind {
            DeclarationKind::Constant(ty, value) => {
                let ty = ty.as_ref().map(|ty| self.ty(ty, scope)).transpose();
                let text = match ty? {
                    Some(ty) => sealed(&self.typed(value, &ty, scope)?),
                    None => self.expr(value, scope)?,
                };
                let folded = Expr::constant(self.constant(&text, scope)?, text.ty().clone(), *span);
                // The name must mean what its text does beside a word.
                Meaning::Value(match () {
                    () if is_mask(&text) => text,
                    () if is_literal(&text) => folded,
                    () => sealed(&folded),
                })
            }
            DeclarationKind::Enumeration(variants) if variants.is_empty() => {
                return self.fail(*span, "an enumeration needs a variant");
            }
            DeclarationKind::Enumeration(variants) => {
                let variants = variants.iter().map(|variant| variant.text.clone()).collect();
                Meaning::Type(Type::Enum(Arc::new(Enumeration { name: name.clone(), variants })))
            }
            DeclarationKind::Type(ty) => Meaning::Type(self.ty(ty, scope)?),
            DeclarationKind::Function { parameters, result, body } => {
                let (types, result) = (self.parameter_types(parameters, scope), self.ty(result, scope));
                let types = types?;
                let inner = parameters
                    .iter()
                    .zip(&types)
                    .fold(scope.clone(), |scope, (p, ty)| scope.with_bound(&p.name, ty.clone()));
                let body = self.typed(body, &result?, &inner)?;
                Meaning::Function(Function::new(name.clone(), types, body))
            }
            DeclarationKind::Variable(ty, _) => Meaning::Value(Expr::new(
                ExprKind::Variable { part: 0, variable: position },
                self.ty(ty, scope)?,
                *span,
            )),
            DeclarationKind::Event(_) if name == twinproof_model::TAU => {
                return self.fail(*span, "`tau` is the silent event, and needs no declaration");
            }
            DeclarationKind::Event(parameters) => {
                let parameters = all(parameters.iter().map(|ty| self.ty(ty, scope)))?;
                Meaning::Event(position, EventType { name: name.clone(), parameters })
            }
            DeclarationKind::Automaton(automaton) => Meaning::System(self.automaton(&declaration.name, automaton)?),
            DeclarationKind::Program(program) => Meaning::System(self.program(&declaration.name, program, id)?),
            DeclarationKind::Workflow(written) => Meaning::Workflow(self.workflow(&declaration.name, written)?),
            DeclarationKind::Network(written) => Meaning::Network(self.network(&declaration.name, written, id)?),
            DeclarationKind::Member(member) => self.network_member(&declaration.name, member, scope)?,
            DeclarationKind::System(written) => Meaning::System(self.named_system(Some(name), written, scope)?),
            written @ DeclarationKind::External { parameters, result, .. } => {
                self.external_signature(parameters, result.as_ref())?;
                Meaning::Written(written)
            }
            written @ (DeclarationKind::Procedure { .. }
            | DeclarationKind::Events(_)
            | DeclarationKind::Template { .. }) => Meaning::Written(written),
        })
    }

    pub fn parameter_types(&mut self, parameters: &'a [ast::Parameter], scope: &Scope<'a>) -> Checked<Vec<Type>> {
        let distinct = self.distinct(parameters.iter().map(|parameter| &parameter.name));
        let types = all(parameters.iter().map(|parameter| self.ty(&parameter.ty, scope)));
        distinct.and(types)
    }

    /// Reports the names of a list that repeat an earlier one.
    pub fn distinct(&mut self, names: impl Iterator<Item = &'a ast::Name>) -> Checked<()> {
        let mut seen = FxHashMap::default();
        let each = names.map(|name| match seen.insert(&name.text, name.span) {
            Some(first) => Err(self.report(
                Diagnostic::new(name.span, format!("`{}` is given twice", name.text)).label(first, "first here"),
            )),
            None => Ok(()),
        });
        all(each).map(drop)
    }
}
