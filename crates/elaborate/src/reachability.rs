//! The property `reachable`.

use twinproof_model::first_order::WorkflowClaim;
use twinproof_model::ltl::Ltl;
use twinproof_model::network::Goal;
use twinproof_model::program::Instruction;
use twinproof_model::{Expr, Property, Quantifier, Reachability, System, SystemKind, Target, TraceFormula};
use twinproof_source::Span;
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::items::{Kind, Meaning};
use crate::scope::{Scope, Subject};
use crate::{Checked, Elaborator};

impl<'a> Elaborator<'a, '_> {
    pub fn reachability(&mut self, given: &'a [ast::Argument], span: Span, scope: &Scope<'a>) -> Checked<Reachability> {
        let [arguments, as_invariant] = ["reachable", "invariant"].map(|name| Arguments::new(name, given, span, scope));
        if self.is_about_network("invariant", given, scope) {
            self.signature(&arguments, 1, &["condition", "schedule", "up_to", "symmetry"])?;
            self.required(&arguments, "condition")?;
            let mut never = self.network_claim(&as_invariant)?;
            let Goal::Invariant(condition) = &mut never.goal else { unreachable!("it was read as an invariant") };
            *condition = condition.negated();
            return Ok(Reachability::Breach(Property::Network(never.into())));
        }
        let model = given.iter().find(|it| it.name.is_none()).and_then(|it| scope.resolve(&it.value).0.as_name());
        let item = model.and_then(|name| self.candidates(name, Kind::System, scope).first().map(|(item, _)| *item));
        if let Some(Meaning::Workflow(_)) = item.map(|item| self.meaning(item)).transpose()? {
            self.signature(&arguments, 1, &["condition"])?;
            self.required(&arguments, "condition")?;
            let always = self.workflow_claim(&as_invariant)?;
            let never = !always.system().locations[0].safe.clone();
            return Ok(Reachability::Breach(Property::Workflow(WorkflowClaim::invariant(always.workflow, &never))));
        }
        let model = self.signature(&arguments, 1, &["condition", "event"])?[0];
        let system = self.system(model, scope)?;
        let target = match (arguments.get("condition"), arguments.get("event")) {
            (Some(written), None) => match self.condition(written, &scope.reading(Subject::whole(&system)))? {
                condition if observes(&system) => {
                    return Ok(Reachability::Breach(Property::Traces(never_observed(system, &condition, span))));
                }
                condition => Target::Condition(condition),
            },
            (None, Some(written)) => Target::Event(self.audible_set(written, &system, scope)?),
            _ => return self.fail(span, "`reachable` needs one of the arguments `condition:` and `event:`"),
        };
        Ok(Reachability::Target(system, target))
    }
}

/// Whether it is a program with `observe` and without events, whose states are then those that it observes.
fn observes(system: &System) -> bool {
    let SystemKind::Program(program) = system.kind() else { return false };
    program.instructions.iter().any(|it| matches!(it, Instruction::Observe { .. }))
        && !program.instructions.iter().any(|it| matches!(it, Instruction::Emit { .. }))
}

/// `forall run in system :: always !condition`.
fn never_observed(system: System, condition: &Expr, span: Span) -> TraceFormula {
    let mut ltl = Ltl::default();
    let atom = ltl.atom(0);
    let body = ltl.always(atom);
    let prefix = vec![Quantifier { universal: true, name: "a run".into(), system, first_part: 0, span }];
    TraceFormula { prefix, atoms: vec![condition.negated()], ltl, body, is_negation: false }
}
