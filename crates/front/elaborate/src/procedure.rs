//! Calls of procedures, each of which is replaced by its body.

use std::mem::take;

use twinproof_model::program::Target;
use twinproof_source::Span;
use twinproof_syntax::ast::{self, DeclarationKind};

use crate::items::{ItemId, Kind, Meaning};
use crate::program::{Builder, Call};
use crate::scope::Scope;
use crate::{Checked, Elaborator, Reported};

use crate::statement::bind;

impl<'a> Elaborator<'a, '_> {
    /// If this is a call of a procedure, adds its body and gives the local with its result, if it has one.
    pub fn procedure_call(
        &mut self,
        written: &'a ast::Expr,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Option<Option<Target>>> {
        let ast::ExprKind::Call(name, arguments) = &*written.kind else { return Ok(None) };
        if self.is_built_in(name, "select", scope) {
            return Ok(None);
        }
        let (Meaning::Written(procedure), item, _) = self.lookup(&name.text, name.span, Kind::Function, scope)? else {
            return Ok(None);
        };
        if let DeclarationKind::External { .. } = procedure {
            return self.external_call(procedure, item, (arguments, written.span), builder, scope).map(Some);
        } else if builder.calls.iter().any(|call| call.procedure == item) {
            return self.fail(written.span, format!("`{}` calls itself, and procedures cannot recurse", name.text));
        }
        self.expand_procedure(procedure, item, Some((arguments, written.span)), builder, scope).map(Some)
    }

    /// Without a call, the parameters take any values.
    pub fn expand_procedure(
        &mut self,
        procedure: &'a DeclarationKind,
        item: ItemId,
        call: Option<(&'a [ast::Argument], Span)>,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Option<Target>> {
        let DeclarationKind::Procedure { parameters, result, body } = procedure else {
            unreachable!("it is no function")
        };
        let (name, place) = (self.items.name(item).to_owned(), self.items.span(item).unwrap_or_default());
        let mut inner = scope.unbound();
        let types = self.parameter_types(parameters, &inner)?;
        let arguments =
            call.map(|(arguments, span)| self.positional(&name, arguments, types.len(), span)).transpose()?;
        let mut is_sound = Ok(());
        for (position, (parameter, ty)) in parameters.iter().zip(&types).enumerate() {
            if self.is_pointer_type(&parameter.ty) {
                self.pointers.insert(parameter.name.span);
            }
            let argument = arguments.as_ref().map(|arguments| arguments[position]);
            let value = argument.map_or(Ok(None), |argument| self.value_or_any(argument, ty, builder, scope));
            let local = builder.local(&parameter.name.text, ty, parameter.name.span);
            builder.assign(&local, value.clone().unwrap_or(None), argument.map_or(place, |argument| argument.span));
            (inner, is_sound) = (bind(&inner, &parameter.name, &local, true), is_sound.and(value.map(drop)));
        }
        let result =
            result.as_ref().map(|ty| self.ty(ty, &inner).map(|ty| builder.local("", &ty, place))).transpose()?;
        builder.calls.push(Call { procedure: item, result, returns: Vec::new() });
        let outer_loops = take(&mut builder.loops);
        is_sound = is_sound.and(self.block(body, builder, &inner));
        builder.loops = outer_loops;
        let Call { result, returns, .. } = builder.calls.pop().expect("it was pushed above");
        is_sound?;
        if result.is_some() && !builder.exits.is_empty() {
            return self.fail(place, format!("`{name}` can reach its end without returning a value"));
        }
        builder.exits.extend(returns);
        Ok(result)
    }

    pub fn return_from(
        &mut self,
        value: Option<&'a ast::Expr>,
        span: Span,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        match (builder.calls.last().map(|call| call.result.clone()), value) {
            (None, _) => return self.fail(span, "this is not inside a procedure"),
            (Some(None), None) => {}
            (Some(None), Some(value)) => return self.fail(value.span, "this procedure returns no value"),
            (Some(Some(result)), None) => return self.fail(span, format!("this procedure returns a `{}`", result.ty)),
            (Some(Some(result)), Some(value)) => {
                let value = self.value_or_any(value, &result.ty, builder, scope)?;
                builder.assign(&result, value, span);
            }
        }
        builder.calls.last_mut().ok_or(Reported)?.returns.append(&mut builder.exits);
        Ok(())
    }
}
