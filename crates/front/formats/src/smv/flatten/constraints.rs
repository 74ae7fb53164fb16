//! Turns the assignments and conditions of instances into the constraints of the machine.

use rustc_hash::FxHashSet;
use twinproof_model::program::Variable;
use twinproof_model::{BinaryOp, Constraint, Expr, ExprKind, Type, Value, VarId, in_order_of_need};
use twinproof_source::Diagnostic;

use crate::smv::Read;
use crate::smv::modules::{Item, Moment};
use crate::smv::names::{Entity, Names};
use crate::smv::operators::{cases, compare, constant_integer, convert, integer};
use crate::smv::reads::Place;
use crate::smv::terms::Term;
use crate::smv::typing;
use crate::smv::values::{Reader, Test, any_member, within};

use super::Flattener;

impl<'m> Flattener<'m> {
    /// Adds a constraint on the initial state, or on a step.
    fn require(&mut self, is_step: bool, condition: Expr, sets: Option<VarId>) {
        let machine = &mut self.names.machine;
        let mut pending = vec![condition];
        while let Some(condition) = pending.pop() {
            match condition.kind() {
                // What may be a fault stays behind what guards it.
                ExprKind::Binary(BinaryOp::And, a, b) if sets.is_none() && !b.can_fail() => {
                    pending.extend([b.clone(), a.clone()])
                }
                _ => {
                    if is_step { &mut machine.steps } else { &mut machine.initial }.push(Constraint { condition, sets })
                }
            }
        }
    }

    pub(super) fn constrain(&mut self, item: &'m Item<'m>) -> Read<()> {
        match item {
            Item::Condition(section, term) => self.restrict(section, term)?,
            Item::Assign(Moment::Always, target, value) => {
                self.assign(Moment::Always, target, value, false)?;
                self.names.is_next = true;
                self.assign(Moment::Always, target, value, true)?;
            }
            Item::Assign(moment, target, value) => self.assign(*moment, target, value, *moment == Moment::Next)?,
            Item::Specification(specification) => self.check_specification(specification)?,
            Item::Variable(..) | Item::Define(..) | Item::Constant(_) => {}
        }
        self.names.is_next = false;
        Ok(())
    }

    fn restrict(&mut self, section: &str, term: &'m Term<'m>) -> Read<()> {
        let place = Place {
            name: &format!("`{section}`"),
            span: term.span,
            allows_next: section == "TRANS",
            allows_inputs: !matches!(section, "INIT" | "INVAR"),
        };
        let condition = self.names.read_at(place, |names| names.condition(term))?;
        match section {
            "INIT" | "TRANS" => self.require(section == "TRANS", condition, None),
            "INVAR" => {
                self.require(false, condition, None);
                self.names.is_next = true;
                let afterwards = self.names.condition(term)?;
                self.require(true, afterwards, None);
            }
            _ => self.names.machine.fairness.push(condition),
        }
        Ok(())
    }

    /// The variable that `target` names, if it can still be given its first or its next value.
    fn claim(&mut self, target: &'m Term<'m>, is_step: bool) -> Read<VarId> {
        let name = self.full_name(target)?;
        let fail = |what: &str| Diagnostic::new(target.span, format!("`{name}` {what}"));
        if let Some(Entity::Array(..)) = self.names.entities.get(&name) {
            return Err(fail("is an array, and only its elements can be assigned"));
        }
        let Some(&Entity::Variable(id)) = self.names.entities.get(&name) else {
            return Err(
                fail("is not a variable").suggest(&name, self.names.variables.iter().map(|variable| &variable.name))
            );
        };
        let declaration = &mut self.declarations[id];
        if let Some(first) = declaration.assigned[usize::from(is_step)].replace(target.span) {
            let error = fail("is assigned twice").label(first, "first here");
            Err(error.help("give it at most one `init(x) :=` and one `next(x) :=`, or else one `x :=`"))
        } else if declaration.section == "IVAR" {
            let error = fail("is declared by `IVAR`, so it cannot be assigned");
            Err(error.help("restrict it in `TRANS`, or declare it by `VAR`"))
        } else if declaration.section == "FROZENVAR" && is_step {
            let error = fail("is declared by `FROZENVAR`, so only its first value can be assigned");
            Err(error.help(format!("write `init({name}) := ...;`, or declare it by `VAR`")))
        } else {
            Ok(id)
        }
    }

    fn assign(&mut self, moment: Moment, target: &'m Term<'m>, right: &'m Term<'m>, is_step: bool) -> Read<()> {
        let id = self.claim(target, is_step)?;
        let name = self.names.variables[id].name.clone();
        let declaration = &self.declarations[id];
        if matches!(self.names.variables[id].ty, Type::Word { .. }) && self.names.is_set(right)? {
            return Err(typing::set_of_words(right.span));
        }
        let variable = self.names.variable(id, is_step, target.span);
        let (values, own) = (declaration.values.as_deref(), id + usize::from(is_step) * self.names.variables.len());
        let allowed: FxHashSet<Value> = values.into_iter().flatten().filter_map(Expr::known_value).collect();
        let circular = || Diagnostic::new(target.span, format!("`{name}` is assigned a value that depends on itself"));
        let takes = |names: &mut Names<'m>, value: &Expr| {
            if *variable.ty() == Type::Bool {
                typing::no_integer(value)?;
            }
            let (value, span) = (convert(value, variable.ty())?, value.span());
            if value.reads_any(&[own]) {
                return Err(circular());
            }
            let is_it = compare(BinaryOp::Equal, &variable, &value);
            let Some(values) = values.filter(|_| !value.known_value().is_some_and(|value| allowed.contains(&value)))
            else {
                return Ok(is_it);
            };
            names.expand(values.len(), span)?;
            let is_allowed = among(&value, values);
            let trap = names.trap(format!("`{name}` is given a value outside its type"), span)?;
            Ok(cases(&[is_allowed, Expr::truth(true, span)], &[is_it, trap], span))
        };
        let test: Test<Names> = &|names, low, high| {
            let Some(high) = high else { return takes(names, low) };
            let (first, last) = (constant_integer(low)?, constant_integer(high)?);
            // Its two ends are checked against a range. Against a list, its members are, until one must be outside.
            let (step, most) = values.map_or((last.abs_diff(first).max(1) as usize, 2), |values| (1, values.len() + 1));
            let each = (first..=last).step_by(step).take(most).map(|n| {
                names.expand(1, low.span())?;
                takes(names, &integer(n, low.span()))
            });
            let mut options = each.collect::<Read<Vec<_>>>()?;
            options.extend(values.is_none().then(|| within(&variable, low, Some(high))).transpose()?);
            Ok(any_member(&options, low.span()))
        };
        let place = Place {
            name: &match moment {
                Moment::First => format!("`init({name}) :=`"),
                Moment::Next => format!("`next({name}) :=`"),
                Moment::Always => format!("`{name} :=`"),
            },
            span: right.span,
            allows_next: moment == Moment::Next,
            allows_inputs: moment == Moment::Next,
        };
        let condition = self.names.read_at(place, |names| names.choice(right, test))?;
        if guards_read(&condition, own) {
            return Err(circular());
        }
        self.require(is_step, condition, Some(id));
        Ok(())
    }

    pub(super) fn constrain_the_unassigned(&mut self) -> Read<()> {
        for (id, is_step) in (0..self.declarations.len()).flat_map(|id| [(id, false), (id, true)]) {
            let (declaration, span) = (&self.declarations[id], self.names.variables[id].span);
            let variable = self.names.variable(id, is_step, span);
            let condition = match &declaration.values {
                _ if declaration.assigned[usize::from(is_step)].is_some() => continue,
                _ if is_step && declaration.section == "FROZENVAR" => {
                    compare(BinaryOp::Equal, &variable, &self.names.variable(id, false, span))
                }
                Some(values) => among(&variable, values),
                None => continue,
            };
            self.require(is_step, condition, Some(id));
        }
        Ok(())
    }
}

/// Whether the condition of a `case` reads a variable, in the constraint that an assignment has become.
fn guards_read(constraint: &Expr, variable: VarId) -> bool {
    match constraint.kind() {
        ExprKind::If(guard, a, b) => {
            guard.reads_any(&[variable]) || guards_read(a, variable) || guards_read(b, variable)
        }
        ExprKind::Binary(BinaryOp::Or | BinaryOp::BitOr, a, b) => guards_read(a, variable) || guards_read(b, variable),
        _ => false,
    }
}

fn among(value: &Expr, values: &[Expr]) -> Expr {
    let each: Vec<Expr> = values.iter().map(|member| compare(BinaryOp::Equal, value, member)).collect();
    Expr::join(BinaryOp::Or, &each, value.span())
}

/// Fails if assignments need each other's results, which are the variables from `first` on.
pub(super) fn refuse_cycles(constraints: &[Constraint], first: VarId, variables: &[Variable]) -> Read<()> {
    let order = in_order_of_need(constraints, first, variables.len());
    let Some(stuck) = (0..variables.len()).find(|id| !order.contains(id)).map(|id| &variables[id]) else {
        return Ok(());
    };
    Err(Diagnostic::new(stuck.span, format!("the assignments that `{}` depends on form a cycle", stuck.name)))
}
