//! What names mean at one place: the bindings around it, the program that it is in, and the state that it reads.

use std::rc::Rc;

use rpds::RedBlackTreeMap;
use twinproof_model::first_order::Term;
use twinproof_model::{Label, System, Type, VarId};
use twinproof_source::Span;
use twinproof_syntax::ast;

use crate::items::ItemId;
use crate::{Checked, Elaborator};

#[derive(Clone, Default)]
pub struct Scope<'a> {
    bindings: Bindings<'a>,
    /// The program whose declarations are in sight.
    pub owner: Option<ItemId>,
    /// In a formula, the system whose state it reads.
    pub subject: Option<Subject>,
    /// In a trace formula, its runs so far.
    pub runs: Rc<Vec<Subject>>,
    /// How many parameters and quantified variables there are.
    pub bound: usize,
}

/// A system, and where its parts start in the state that a formula reads.
#[derive(Clone)]
pub struct Subject {
    pub system: System,
    pub first_part: usize,
}

#[derive(Clone)]
pub enum Binding<'a> {
    /// A template's parameter. Its argument is read where it is used, with the names of the place where it was written.
    Argument(&'a ast::Expr, Bindings<'a>),
    Local {
        variable: VarId,
        ty: Type,
        is_assignable: bool,
    },
    /// A function's parameter or a quantified variable.
    Bound {
        level: usize,
        ty: Type,
    },
    /// In a network, a local, a parameter or a variable of `self`.
    Value(twinproof_model::Expr),
    /// A member of a sort, in a first-order formula.
    Element(Term),
    /// One run or copy of a system, in a property over several.
    Copy(Subject),
    /// A variable that ranges over events, at one of them.
    Event(Label),
    /// A variable that ranges over a type around steps, at one of its values.
    Constant(twinproof_model::Expr),
    /// The variable of a fixpoint, and whether an even number of negations is around that.
    Fixpoint {
        node: twinproof_model::mu::NodeId,
        positive: bool,
    },
}

/// The innermost binding of each name. Scopes share what they have in common.
#[derive(Clone, Default)]
pub struct Bindings<'a>(RedBlackTreeMap<&'a str, Declared<'a>>);

struct Declared<'a> {
    binding: Binding<'a>,
    place: Span,
    /// The place of the binding that this one hides.
    hidden: Option<Span>,
}

impl<'a> Scope<'a> {
    pub fn inside(owner: Option<ItemId>) -> Self {
        Self { owner, ..Self::default() }
    }

    pub fn reading(&self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self.clone() }
    }

    pub fn with(&self, name: &'a ast::Name, binding: Binding<'a>) -> Self {
        let declared = Declared { binding, place: name.span, hidden: self.places(&name.text).next() };
        Self { bindings: Bindings(self.bindings.0.insert(&name.text, declared)), ..self.clone() }
    }

    pub fn with_bound(&self, name: &'a ast::Name, ty: Type) -> Self {
        Self { bound: self.bound + 1, ..self.with(name, Binding::Bound { level: self.bound, ty }) }
    }

    /// The same state in sight, and no bindings: the scope of a declaration that is expanded here.
    pub fn unbound(&self) -> Self {
        Self { bindings: Bindings::default(), ..self.clone() }
    }

    pub fn argument(&self, written: &'a ast::Expr) -> Binding<'a> {
        Binding::Argument(written, self.bindings.clone())
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.bindings.0.keys().copied()
    }

    /// Where a name is bound, and where the binding is that this one hides.
    pub fn places(&self, name: &str) -> impl Iterator<Item = Span> {
        self.bindings.0.get(name).into_iter().flat_map(|declared| [Some(declared.place), declared.hidden]).flatten()
    }

    pub fn get(&self, name: &str) -> Option<&Binding<'a>> {
        self.bindings.0.get(name).map(|declared| &declared.binding)
    }

    /// What an expression stands for once template parameters are replaced, and the scope to read that in.
    pub fn resolve(&self, mut written: &'a ast::Expr) -> (&'a ast::Expr, Self) {
        let mut scope = self.clone();
        while let Some(Binding::Argument(argument, bindings)) =
            written.as_name().and_then(|name| scope.get(name)).cloned()
        {
            (written, scope.bindings) = (argument, bindings);
        }
        (written, scope)
    }

    /// The same for the name in a call, if it is a template's parameter.
    pub fn resolve_argument(&self, name: &str) -> Option<(&'a ast::Expr, Self)> {
        let Some(Binding::Argument(argument, bindings)) = self.get(name) else { return None };
        Some(Self { bindings: bindings.clone(), ..self.clone() }.resolve(argument))
    }

    /// The name that stands for this one, unless it is a template's parameter that was given something else.
    pub fn name_behind(&self, name: &'a str) -> Option<&'a str> {
        self.resolve_argument(name).map_or(Some(name), |(argument, _)| argument.as_name())
    }

    /// The same for asking what a call may be. Its own name then stands for itself.
    pub fn resolve_name(&self, name: &'a ast::Name) -> &'a str {
        self.name_behind(&name.text).unwrap_or(&name.text)
    }
}

impl<'a> Elaborator<'a, '_> {
    /// [`Scope::name_behind`], where only a name can stand.
    pub fn given_name(&mut self, name: &'a str, span: Span, scope: &Scope<'a>) -> Checked<&'a str> {
        let other = || self.fail(span, format!("the parameter `{name}` must be given a name, to stand here"));
        scope.name_behind(name).map_or_else(other, Ok)
    }
}

impl Subject {
    pub fn whole(system: &System) -> Self {
        Self { system: system.clone(), first_part: 0 }
    }

    /// Its parts, each with its position in the state.
    pub fn parts(&self) -> impl Iterator<Item = (usize, &System)> {
        (self.first_part..).zip(self.system.parts())
    }
}
