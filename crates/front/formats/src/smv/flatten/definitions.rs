//! The definitions of instances. Each must make sense, even if nothing uses it.

use std::ops::Range;

use twinproof_model::Expr;
use twinproof_source::{Diagnostic, Span};

use crate::smv::names::Entity;
use crate::smv::terms::{Form, Term};
use crate::smv::{Read, typing};

use super::Flattener;

impl<'m> Flattener<'m> {
    pub(super) fn define(&mut self, name: &'m Term<'m>, body: &'m Term<'m>) -> Read<()> {
        let full = self.new_name(name)?;
        let first = self.definitions.len();
        self.define_elements(full, body, name.span)?;
        self.arrays.extend((body.form == Form::Array).then_some(first..self.definitions.len()));
        Ok(())
    }

    /// An array is a definition for each of its elements.
    fn define_elements(&mut self, name: String, body: &'m Term<'m>, span: Span) -> Read<()> {
        if body.form != Form::Array {
            self.definitions.push((name.clone(), body, self.names.instance));
            return self.add(name, Entity::Definition(body, self.names.instance), span);
        }
        for (at, element) in body.operands.iter().enumerate() {
            if !lengths(element).eq(lengths(&body.operands[0])) {
                let error = Diagnostic::new(element.span, "this element has another shape than the first");
                return Err(error.help("give all rows one length, as in `[[1, 2], [3, 4]]`"));
            }
            self.define_elements(format!("{name}[{at}]"), element, span)?;
        }
        Ok(())
    }

    /// Reads each definition, and offers those over one state to properties.
    pub(super) fn read_definitions(&mut self) -> Read<()> {
        let mut values = Vec::new();
        for (name, body, instance) in &self.definitions {
            let (function, reads) = self.names.tracking(|names| names.definition(name, body, *instance))?;
            if function.is_none() {
                self.names.choice_inside(*instance, body, &|_, member, _| Ok(Expr::truth(true, member.span())))?;
            }
            values.push(function.as_ref().map(|function| function.body.clone()));
            self.names.machine.definitions.extend(function.filter(|_| reads.next.is_none()));
        }
        let elements = |array: &Range<usize>| values[array.clone()].iter().flatten().cloned().collect::<Vec<_>>();
        self.arrays.iter().try_for_each(|array| typing::elements(&elements(array)))
    }
}

/// The length of an array, of its first row, and so on.
fn lengths(array: &Term) -> impl Iterator<Item = usize> {
    let firsts = std::iter::successors(Some(array), |outer| outer.operands.first());
    firsts.take_while(|term| term.form == Form::Array).map(|term| term.operands.len())
}
