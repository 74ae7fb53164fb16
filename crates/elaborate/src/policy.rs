//! The named information-flow policies, as demands under a view.

use twinproof_model::{Corrections, Demand, EventSet, Insertion, Place, Policy, Property, Role, System, event_name};
use twinproof_source::Diagnostic;

use crate::arguments::Arguments;
use crate::{Checked, Elaborator};

pub const NAMES: [&str; 8] = [
    "removal",
    "deletion",
    "insertion",
    "noninference",
    "generalized_noninference",
    "generalized_noninterference",
    "perfect_security",
    "separability",
];

impl<'a> Elaborator<'a, '_> {
    pub fn policy(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        let name = arguments.property();
        let names: &[&str] = match name {
            "removal" => &["visible", "confidential", "corrections"],
            "deletion" => &["visible", "confidential", "corrections", "at"],
            "insertion" => &["visible", "confidential", "corrections", "at", "admissible"],
            "generalized_noninference" | "generalized_noninterference" => &["high", "inputs"],
            _ => &["high"],
        };
        let system = self.signature(arguments, 1, &[names, &["termination"]].concat())?[0];
        let system = self.system(system, &arguments.scope)?;
        let policy = if names.contains(&"high") {
            self.classic_policy(system, arguments)?
        } else {
            self.basic_predicate(system, arguments)?
        };

        let inserts_all =
            matches!(policy.demand, Demand::Change { insertion: Some(Insertion { admissible: None }), .. });
        let unlisted = self.unlisted_samples(&policy.system, &[&policy.confidential], arguments.span)?;
        if let Some(label) = unlisted.iter().find(|label| inserts_all && policy.confidential.contains(label)) {
            let event = event_name(label);
            return self.fail(
                arguments.span,
                format!("`{event}` has too many values to insert each; give it a narrower type"),
            );
        }
        let is_sensitive = self.word(arguments, "termination", &[("sensitive", true), ("insensitive", false)])?;
        Ok(if is_sensitive == Some(true) { Property::Termination(policy) } else { Property::Policy(policy) })
    }

    /// A set that must be given.
    pub fn set_argument(&mut self, arguments: &Arguments<'a>, name: &str, system: &System) -> Checked<EventSet> {
        let written = self.required(arguments, name)?;
        self.audible_set(written, system, &arguments.scope)
    }

    pub fn optional_set(
        &mut self,
        arguments: &Arguments<'a>,
        name: &str,
        system: &System,
    ) -> Checked<Option<EventSet>> {
        arguments.get(name).map(|written| self.audible_set(written, system, &arguments.scope)).transpose()
    }

    /// The arguments `visible` and `confidential`, which must not overlap.
    pub fn view(&mut self, arguments: &Arguments<'a>, system: &System) -> Checked<(EventSet, EventSet)> {
        let [visible, confidential] =
            ["visible", "confidential"].map(|name| self.set_argument(arguments, name, system));
        let (visible, confidential) = (visible?, confidential?);
        let unlisted = self.unlisted_samples(system, &[&visible, &confidential], arguments.span)?;
        let mut labels = system.events().audible().chain(&unlisted);
        let Some(shared) = labels.find(|label| visible.contains(label) && confidential.contains(label)) else {
            return Ok((visible, confidential));
        };
        let place = |name| arguments.get(name).map_or(arguments.span, |written| written.span);
        let error = Diagnostic::unplaced(format!("the view overlaps: `{shared}` is both visible and confidential"));
        Err(self
            .report(error.label(place("confidential"), "confidential here").label(place("visible"), "visible here")))
    }

    fn basic_predicate(&mut self, system: System, arguments: &Arguments<'a>) -> Checked<Policy> {
        let view = self.view(arguments, &system);
        let places =
            [("anywhere", Corrections::Anywhere), ("future", Corrections::Future), ("none", Corrections::None)];
        let corrections = self.word(arguments, "corrections", &places);
        let at = self.word(arguments, "at", &[("last", Place::Last), ("any", Place::Any)]);
        let admissible = self.optional_set(arguments, "admissible", &system);
        let ((visible, confidential), corrections, at) = (view?, corrections?, at?.unwrap_or(Place::Last));
        let demand = match arguments.property() {
            "removal" => Demand::Removal,
            "deletion" => Demand::Change { deletion: true, insertion: None, at },
            _ => Demand::Change { deletion: false, insertion: Some(Insertion { admissible: admissible? }), at },
        };
        let policy =
            Policy { system, visible, confidential, corrections: corrections.unwrap_or(Corrections::None), demand };
        let unlisted =
            self.unlisted_samples(&policy.system, &[&policy.visible, &policy.confidential], arguments.span)?;
        let mut labels = policy.system.events().audible().chain(&unlisted);
        // The verdict can depend on it, so it has no default.
        if let Some(neutral) = labels.find(|label| corrections.is_none() && policy.role(label) == Role::Neutral) {
            let error = Diagnostic::new(
                arguments.span,
                format!("`{}` needs the argument `corrections:`", arguments.property()),
            );
            let error = error.note(format!("`{neutral}` is neither visible nor confidential"));
            return Err(self.report(
                error.help("say where such events may differ in a cover story: `anywhere`, `future` or `none`"),
            ));
        }
        drop(labels);
        Ok(policy)
    }

    fn classic_policy(&mut self, system: System, arguments: &Arguments<'a>) -> Checked<Policy> {
        let name = arguments.property();
        let high = self.set_argument(arguments, "high", &system);
        let inputs =
            name.starts_with("generalized").then(|| self.set_argument(arguments, "inputs", &system)).transpose();
        let (high, inputs) = (high?, inputs?);
        let both =
            |admissible| Demand::Change { deletion: true, insertion: Some(Insertion { admissible }), at: Place::Last };
        let (corrections, demand) = match name {
            "noninference" | "generalized_noninference" => (Corrections::Anywhere, Demand::Removal),
            "generalized_noninterference" => (Corrections::Future, both(None)),
            "perfect_security" => (Corrections::Future, both(Some(EventSet::all()))),
            _ => (Corrections::Future, both(Some(high.clone()))),
        };
        let confidential = inputs.map_or(high.clone(), |inputs| high.intersection(&inputs));
        Ok(Policy { system, visible: high.complement(), confidential, corrections, demand })
    }
}
