//! Refuses the specifications that NuSMV refuses. They add nothing to the machine.

use twinproof_source::Diagnostic;

use crate::smv::Read;
use crate::smv::keywords::LTL_INFIXES;
use crate::smv::names::{Entity, Names};
use crate::smv::reads::Place;
use crate::smv::specifications::Specification;
use crate::smv::terms::{Form, Term};
use crate::smv::values::Reader;

use super::Flattener;

impl<'m> Flattener<'m> {
    pub(super) fn check_specification(&mut self, specification: &'m Specification<'m>) -> Read<()> {
        if let Some(name) = &specification.name {
            let full = self.full_name(name)?;
            if let Some(first) = self.specifications.insert(full.clone(), name.span) {
                let error = Diagnostic::new(name.span, format!("there are two specifications named `{full}`"));
                return Err(error.label(first, "first here").help("give each its own name after `NAME`"));
            }
        }
        let outer = self.names.instance;
        if let Some(context) = &specification.context {
            let full = self.full_name(context)?;
            let Some(&Entity::Instance(instance)) = self.names.entities.get(&full) else {
                let error = Diagnostic::new(context.span, format!("`{full}` is not an instance of a module"));
                return Err(error.help("after `VAR left: cell;`, write `IN left`"));
            };
            self.names.instance = instance;
        }
        let name = &format!("`{}`", specification.section);
        let sees_steps = matches!(specification.section, "LTLSPEC" | "INVARSPEC");
        for formula in &specification.formulas {
            let place = Place { name, span: formula.span, allows_next: sees_steps, allows_inputs: sees_steps };
            self.names.read_at(place, |names| check_formula(names, formula))?;
        }
        self.names.instance = outer;
        Ok(())
    }
}

fn is_temporal_operator(form: Form) -> bool {
    form == Form::Temporal || matches!(form, Form::Infix(operator) if LTL_INFIXES.contains(&operator))
}

/// Temporal operators and connectives stand above conditions, and never inside one.
fn check_formula<'m>(names: &mut Names<'m>, formula: &'m Term<'m>) -> Read<()> {
    let is_connective =
        matches!(formula.form, Form::Prefix("!") | Form::Infix("&" | "|" | "xor" | "xnor" | "->" | "<->"));
    if is_connective || is_temporal_operator(formula.form) {
        formula.operands.iter().try_for_each(|operand| check_formula(names, operand))
    } else {
        names.condition(formula).map(drop)
    }
}
