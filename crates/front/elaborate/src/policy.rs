//! The named information-flow policies, as demands under a view.

use twinproof_model::{Corrections, Demand, EventSet, Insertion, Place, Policy, Property, Role, System, event_name};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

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
        let system = self.event_system_of(system, &arguments.scope)?;
        let policy = if names.contains(&"high") {
            self.classic_policy(system, arguments)?
        } else {
            self.basic_predicate(system, arguments)?
        };

        let policy = self.with_whole_labels(policy, arguments.span)?;
        let inserts_all =
            matches!(policy.demand, Demand::Change { insertion: Some(Insertion { admissible: None }), .. });
        let unlisted =
            self.unlisted_samples(&policy.system, &[&policy.visible, &policy.confidential], arguments.span)?;
        let inserted = unlisted.iter().find(|label| inserts_all && policy.confidential.contains(label));
        let policy = Policy { unlisted_insertion: inserted.map(|label| event_name(label).to_owned()), ..policy };
        let is_sensitive = self.word(arguments, "termination", &[("sensitive", true), ("insensitive", false)])?;
        let has = |role| policy.system.events().audible().chain(&unlisted).any(|label| policy.role(label) == role);
        let sees_nothing = matches!(policy.demand, Demand::Removal)
            && is_sensitive != Some(true)
            && !has(Role::Visible)
            && (policy.corrections == Corrections::Anywhere || !has(Role::Neutral));
        if !has(Role::Confidential) || sees_nothing {
            let what = if sees_nothing { "visible" } else { "secret" };
            let error = Diagnostic::new(arguments.span, format!("no event is {what} here, so this could not fail"));
            return Err(self.report(error.help("the sets must leave a secret event, and one that the observer sees")));
        }
        Ok(if is_sensitive == Some(true) { Property::Termination(policy) } else { Property::Policy(policy) })
    }

    /// Taking a multi-action apart adds runs that stop between its parts. They change nothing where a cover story only
    /// drops secrets and is free in the neutral events. Elsewhere each multi-action must be of one kind.
    fn with_whole_labels(&mut self, mut policy: Policy, span: Span) -> Checked<Policy> {
        let neutral = policy.neutral();
        let only_drops = !matches!(policy.demand, Demand::Change { insertion: Some(_), .. });
        if only_drops && (policy.corrections == Corrections::Anywhere || policy.system.divided_by(&neutral).is_none()) {
            policy = policy.with_multi_actions_apart();
        }
        for set in [&policy.visible, &policy.confidential].into_iter().chain(policy.admissible()) {
            self.require_whole(set, &[&policy.system], span)?;
        }
        Ok(policy)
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

    /// The arguments `visible` and `confidential`.
    pub fn view(&mut self, arguments: &Arguments<'a>, system: &System) -> Checked<(EventSet, EventSet)> {
        let [visible, confidential] = ["visible", "confidential"].map(|name| self.required(arguments, name));
        let written = [visible?, confidential?];
        let [visible, confidential] = written.map(|set| self.audible_set(set, system, &arguments.scope));
        let (visible, confidential) = (visible?, confidential?);
        self.require_apart([&visible, &confidential], written, system).map(|()| (visible, confidential))
    }

    /// For the visible and the confidential events.
    pub fn require_apart(&mut self, sets: [&EventSet; 2], written: [&'a ast::Expr; 2], system: &System) -> Checked<()> {
        let (both, unlisted) = (sets[0].intersection(sets[1]), self.unlisted_samples(system, &sets, written[1].span)?);
        let Some(shared) = system.events().audible().chain(&unlisted).find(|label| both.contains(label)) else {
            return Ok(());
        };
        let error = Diagnostic::unplaced(format!("the view overlaps: `{shared}` is both visible and confidential"));
        Err(self.report(error.label(written[1].span, "confidential here").label(written[0].span, "visible here")))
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
        let policy = Policy {
            system,
            visible,
            confidential,
            corrections: corrections.unwrap_or(Corrections::None),
            demand,
            unlisted_insertion: None,
        };
        let unlisted =
            self.unlisted_samples(&policy.system, &[&policy.visible, &policy.confidential], arguments.span)?;
        let mut labels = policy.system.events().audible().chain(&unlisted);
        // The verdict can depend on it, so it has no default.
        let others = policy.neutral();
        if let Some(neutral) = labels.find(|label| corrections.is_none() && others.contains(label)) {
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
        Ok(Policy { system, visible: high.complement(), confidential, corrections, demand, unlisted_insertion: None })
    }
}
