//! The property `reachable`.

use twinproof_model::network::Goal;
use twinproof_model::{Property, Quantifier, Reachability, Target, TraceFormula};
use twinproof_source::Span;
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::scope::{Scope, Subject};
use crate::{Checked, Elaborator};

impl<'a> Elaborator<'a, '_> {
    pub fn reachability(&mut self, given: &'a [ast::Argument], span: Span, scope: &Scope<'a>) -> Checked<Property> {
        let reachable = |claim: Reachability| Ok(Property::Reachable(claim.into()));
        let [arguments, as_invariant] = ["reachable", "invariant"].map(|name| Arguments::new(name, given, span, scope));
        if self.is_about_network("invariant", given, scope) {
            self.signature(&arguments, 1, &["condition", "schedule", "up_to", "symmetry"])?;
            self.required(&arguments, "condition")?;
            let mut never = self.network_claim(&as_invariant)?;
            let Goal::Invariant(condition) = &mut never.goal else { unreachable!("it was read as an invariant") };
            *condition = condition.negated();
            return reachable(Reachability::Breach(Property::Network(never.into())));
        }
        if self.is_about_workflow(given, scope)? {
            self.signature(&arguments, 1, &["condition"])?;
            self.required(&arguments, "condition")?;
            return reachable(Reachability::Breach(Property::Workflow(self.workflow_claim(&as_invariant, false)?)));
        }
        let model = self.signature(&arguments, 1, &["condition", "event"])?[0];
        let system = self.system_or_circuit(model, scope)?;
        let target = match (arguments.get("condition"), arguments.get("event")) {
            (Some(written), None) => {
                let condition = self.condition(written, &scope.reading(Subject::whole(&system)))?;
                if system.circuit().is_some() {
                    let never =
                        TraceFormula::always(vec![Quantifier::new(true, "a", system, 0, span)], condition.negated());
                    return self.formula_property(never.negated());
                }
                return reachable(Reachability::of_condition(&system, condition, span));
            }
            (None, Some(_)) if system.circuit().is_some() => return Err(self.has_no_event(&system, model.span)),
            (None, Some(written)) => Target::Event(self.audible_set(written, &system, scope)?),
            _ => return self.fail(span, "`reachable` needs one of the arguments `condition:` and `event:`"),
        };
        reachable(Reachability::Target(system, target))
    }
}
