//! Conditions on the states of the copies.

use std::collections::HashSet;
use std::sync::Arc;

use super::Actor;
use crate::{Expr, ExprKind, Fault, Valuation, Value, VarId, evaluate};

#[derive(Clone, Debug)]
pub struct Test {
    /// Over the parts of all copies, in order.
    pub condition: Expr,
    pub text: Arc<str>,
    /// The value of the condition that passes the test.
    pub expected: bool,
}

impl Test {
    /// `state_of` is asked only for the copies that the condition reads.
    pub fn holds<V: Valuation>(&self, actors: &[Actor], state_of: impl Fn(usize) -> V) -> Result<bool, Fault> {
        Ok(evaluate(&self.condition, &Row(actors, state_of))?.as_bool() == self.expected)
    }
}

/// The copy that a part belongs to, and which of that copy's parts it is.
fn locate(actors: &[Actor], mut part: usize) -> (usize, usize) {
    for (index, actor) in actors.iter().enumerate() {
        match part.checked_sub(actor.system.part_count()) {
            Some(later) => part = later,
            None => return (index, part),
        }
    }
    unreachable!("conditions read only parts that exist")
}

struct Row<'a, F>(&'a [Actor], F);

impl<V: Valuation, F: Fn(usize) -> V> Valuation for Row<'_, F> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        let (actor, part) = locate(self.0, part);
        self.1(actor).variable(part, variable)
    }

    fn node(&self, part: usize) -> u32 {
        let (actor, part) = locate(self.0, part);
        self.1(actor).node(part)
    }

    fn is_final(&self, part: usize) -> bool {
        let (actor, part) = locate(self.0, part);
        self.1(actor).is_final(part)
    }
}

/// What tells one reading of a part from another.
#[derive(PartialEq, Eq, Hash)]
enum Reading {
    Variable(VarId),
    Among(Arc<fixedbitset::FixedBitSet>),
    Final,
}

/// Collects [`Actor::readings`].
#[derive(Default)]
pub(super) struct Readings(HashSet<(usize, Reading)>);

impl Readings {
    /// Adds what `expr` reads, with its parts counted from `first`, and tells `visit` each copy that it reads.
    pub fn add(&mut self, expr: &Expr, first: usize, actors: &mut [Actor], visit: &mut dyn FnMut(usize)) {
        let (part, reading) = match expr.kind() {
            _ if !expr.reads_state() => return,
            ExprKind::Variable { part, variable } => (first + part, Reading::Variable(*variable)),
            ExprKind::Among { part, states } => (first + part, Reading::Among(states.clone())),
            ExprKind::Final { part } => (first + part, Reading::Final),
            other => {
                if let ExprKind::Call { part, function, .. } = other {
                    self.add(&function.body, first + part, actors, visit);
                }
                return other.operands().into_iter().for_each(|operand| self.add(operand, first, actors, visit));
            }
        };
        let (actor, local) = locate(actors, part);
        visit(actor);
        let kind = match &reading {
            Reading::Variable(variable) => ExprKind::Variable { part: local, variable: *variable },
            Reading::Among(states) => ExprKind::Among { part: local, states: states.clone() },
            Reading::Final => ExprKind::Final { part: local },
        };
        if self.0.insert((part, reading)) {
            actors[actor].readings.push(Expr::new(kind, expr.ty().clone(), expr.span()));
        }
    }
}
