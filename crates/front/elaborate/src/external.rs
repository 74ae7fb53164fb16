//! Calls of compiled code, and addresses.
//!
//! A `ptr` is a `u64`, and only the arguments of such a call tell the two apart, by how they are written.

use twinproof_model::compiled::{External, POINTER};
use twinproof_model::program::{Instruction, Target};
use twinproof_model::{Expr, Halt, System, SystemKind, Type};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind, ExprKind, TypeKind};

use crate::items::{ItemId, Kind, Meaning};
use crate::program::{Builder, LATER};
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

pub const POINTER_NAME: &str = "ptr";
pub const NULL: &str = "null";

impl<'a> Elaborator<'a, '_> {
    /// The types of the parameters and of the result.
    pub fn external_signature(
        &mut self,
        parameters: &'a [ast::Parameter],
        result: Option<&'a ast::Type>,
    ) -> Checked<(Vec<Type>, Option<Type>)> {
        let mut passed = |written: &'a ast::Type| match self.ty(written, &Scope::default())? {
            ty @ (Type::Word { .. } | Type::Bool) => Ok(ty),
            other => {
                let error = Diagnostic::new(written.span, format!("compiled code cannot be passed a `{other}`"));
                Err(self.report(error.help("write a word such as `u32`, `bool`, or `ptr` for an address")))
            }
        };
        let types = all(parameters.iter().map(|parameter| passed(&parameter.ty)));
        let result = result.map(passed).transpose();
        Ok((types?, result?))
    }

    /// Adds the call, and gives the local with its result, if it has one.
    pub fn external_call(
        &mut self,
        declared: &'a DeclarationKind,
        item: ItemId,
        (arguments, span): (&'a [ast::Argument], Span),
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Option<Target>> {
        let DeclarationKind::External { parameters, result, library } = declared else { unreachable!("it is extern") };
        let (types, result) = self.external_signature(parameters, result.as_ref())?;
        let name = self.items.name(item).to_owned();
        let written = self.positional(&name, arguments, types.len(), span)?;
        let arguments = all(written.into_iter().zip(parameters).zip(&types).map(|((written, parameter), ty)| {
            self.require_same_use(written, parameter, scope)?;
            self.typed(written, ty, scope)
        }))?;
        let library = library.as_ref().map(|path| path.span);
        let procedure = External { name, span: self.items.span(item).unwrap_or(span), library }.into();
        let result = result.map(|ty| builder.local("", &ty, span));
        builder.add(Instruction::Call { procedure, arguments, result: result.clone(), next: LATER }, span);
        Ok(result)
    }

    /// The system with statements in place of its calls, if it has any.
    pub fn inlined(&mut self, system: &System) -> Result<System, Halt> {
        let Some(program) = system.program().filter(|_| system.is_harness()) else { return Ok(system.clone()) };
        let inline = || (self.inline)(program).map(|it| System::new(system.name(), SystemKind::Program(it.into())));
        let inlined = self.inlined.get_or_insert_with(system, inline).clone()?;
        if let Some(&owner) = self.owners.get(system) {
            self.owners.insert(&inlined, owner);
        }
        Ok(inlined)
    }

    pub fn without_calls(&mut self, system: &System, used_at: Span) -> Checked<System> {
        self.inlined(system).map_err(|halt| match halt {
            Halt::Stopped(stop) => self.stopped(stop),
            Halt::Refused(error) => self.report(*error),
            other => self.report(Diagnostic::new(used_at, other.to_string())),
        })
    }

    /// An address is passed just where one is wanted.
    fn require_same_use(&mut self, given: &'a ast::Expr, wanted: &ast::Parameter, scope: &Scope<'a>) -> Checked<()> {
        let name = &wanted.name.text;
        let (message, help) = match (self.is_pointer_type(&wanted.ty), self.is_pointer(given, scope)) {
            (true, false) => (
                format!("`{name}` is a `ptr`, and this is no address"),
                "write `&x`, `&x[3]` or `null`, or convert a number with `as ptr`",
            ),
            (false, true) => {
                (format!("`{name}` is no `ptr`, and this is an address"), "to pass it as a number write `as u64`")
            }
            _ => return Ok(()),
        };
        Err(self.report(Diagnostic::new(given.span, message).label(wanted.ty.span, "declared here").help(help)))
    }

    pub fn is_pointer_type(&self, ty: &ast::Type) -> bool {
        matches!(&ty.kind, TypeKind::Named(name) if name == POINTER_NAME)
    }

    /// Whether a value is written as an address, or names what is declared as one.
    pub fn is_pointer(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> bool {
        match &*written.kind {
            ExprKind::Address(_) => true,
            ExprKind::Cast(_, ty) => self.is_pointer_type(ty),
            ExprKind::If(_, then, otherwise) => self.is_pointer(then, scope) && self.is_pointer(otherwise, scope),
            ExprKind::Name(name) => {
                let declared = self.candidates(name, Kind::Value, scope);
                let place = scope.places(name).next().or_else(|| self.items.span(declared.first()?.0));
                place.map_or(name == NULL, |place| self.pointers.contains(&place))
            }
            ExprKind::Call(name, _) => {
                let item = self.candidates(&name.text, Kind::Function, scope).first().map(|(item, _)| *item);
                matches!(
                    item.map(|item| self.meaning(item)),
                    Some(Ok(Meaning::Written(DeclarationKind::External { result: Some(ty), .. })))
                        if self.is_pointer_type(ty)
                )
            }
            _ => false,
        }
    }

    /// `&place`.
    pub fn address(&mut self, place: &'a ast::Expr, span: Span, scope: &Scope<'a>) -> Checked<Expr> {
        let mut indices = Vec::new();
        let mut whole = self.expr(place, scope)?;
        while let twinproof_model::ExprKind::Index(array, index) = whole.kind() {
            indices.insert(0, index.clone());
            whole = array.clone();
        }
        match (whole.kind(), whole.ty().scalar()) {
            _ if scope.subject.is_some() => self.fail(span, "only a program can take an address"),
            (twinproof_model::ExprKind::Variable { variable, .. }, Type::Word { .. }) => {
                Ok(Expr::address(*variable, whole.ty(), &indices, span))
            }
            (twinproof_model::ExprKind::Variable { .. }, other) => {
                let error = Diagnostic::new(span, format!("a `{other}` has no address"));
                Err(self.report(error.help("compiled code can store any bits, so use a word such as `u8`")))
            }
            _ => {
                let error = Diagnostic::new(span, "only a variable or an element of one has an address");
                Err(self.report(error.help("give the value to a `var` first")))
            }
        }
    }
}

pub fn null(span: Span) -> Expr {
    Expr::constant(twinproof_model::Value::int(0), POINTER, span)
}
