//! The opacity properties.

use num_traits::{Signed, ToPrimitive};
use twinproof_model::{
    Approximation, Control, Domain, EventSet, Expr, ExprKind, Notion, Opacity, System, SystemKind, Type, event_name,
};
use twinproof_source::Diagnostic;
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::items::Kind;
use crate::scope::Subject;
use crate::{Checked, Elaborator, all, states};

pub const NAMES: [&str; 4] = ["opacity", "strong_opacity", "initial_opacity", "secrecy"];

impl<'a> Elaborator<'a, '_> {
    pub fn opacity(&mut self, arguments: &Arguments<'a>) -> Checked<Opacity> {
        let name = arguments.property();
        let names =
            ["secret", "observable", "initial", "attacker", "predicates", "delay", "controllable", "supervisor_sees"];
        let system =
            self.signature(arguments, 1, &names[..if name == "initial_opacity" { 5 } else { names.len() }])?[0];
        let plant = self.system(system, &arguments.scope)?;
        let observable = match self.optional_set(arguments, "observable", &plant) {
            Ok(None) => self.observable_in_files(&plant, arguments),
            given => given.map(|set| set.expect("the other case is above")),
        };
        let delay = self.delay(arguments);
        let attacker = self.attacker(&plant, arguments);
        let restarted = self.restarted(&plant, arguments);
        let (system, secret) = self.secret(&plant, restarted.clone().unwrap_or(plant.clone()), arguments)?;
        let notion = match name {
            "initial_opacity" => Notion::Initial,
            "strong_opacity" => Notion::Strong { delay: delay? },
            _ => Notion::Weak { delay: delay?, both_ways: name == "secrecy" },
        };
        let observable = restarted.and(observable)?;
        let control = self.control(&plant, &observable, arguments)?;
        Ok(Opacity { system, secret, observable, notion, control, attacker: attacker? })
    }

    fn attacker(&mut self, plant: &System, arguments: &Arguments<'a>) -> Checked<Approximation> {
        let words = [
            ("intervals", (Domain::Intervals, false)),
            ("predicates", (Domain::Predicates, false)),
            ("refined", (Domain::Predicates, true)),
        ];
        let named = self.word(arguments, "attacker", &words);
        let given = arguments.get("predicates").map(|written| arguments.scope.resolve(written));
        let predicates = given.map(|(written, scope)| {
            let members =
                if let ast::ExprKind::Set(members) = &*written.kind { members } else { std::slice::from_ref(written) };
            let reading = scope.reading(Subject::whole(plant));
            all(members.iter().map(|member| self.condition(member, &reading)))
        });
        let (domain, is_refined) = named?.or(predicates.is_some().then_some((Domain::Predicates, false))).unzip();
        let predicates = predicates.transpose()?.unwrap_or_default();
        Ok(Approximation { domain, predicates, is_refined: is_refined.unwrap_or(false) })
    }

    /// By default a supervisor controls what every file lets it, and sees what no file hides or the attacker sees.
    fn control(&mut self, plant: &System, observable: &EventSet, arguments: &Arguments<'a>) -> Checked<Control> {
        let [controllable, sees] =
            ["controllable", "supervisor_sees"].map(|name| self.optional_set(arguments, name, plant));
        Ok(Control {
            controllable: controllable?.or_else(|| plant.controllable().map(EventSet::exactly)),
            sees: sees?.unwrap_or_else(|| EventSet::exactly(plant.unobservable()).without(observable).complement()),
        })
    }

    fn observable_in_files(&mut self, system: &System, arguments: &Arguments<'a>) -> Checked<EventSet> {
        let Some(label) = system.disputed() else { return Ok(EventSet::exactly(system.unobservable()).complement()) };
        let error = Diagnostic::new(arguments.span, format!("`{label}` is observable in one file and not in another"));
        Err(self.report(error.help("say which events are observable with `observable:`")))
    }

    fn delay(&mut self, arguments: &Arguments<'a>) -> Checked<Option<u64>> {
        let Some(written) = arguments.get("delay") else { return Ok(Some(0)) };
        if arguments.is(written, "any") {
            return Ok(None);
        }
        let delay = self.integer(written, &arguments.scope)?;
        if delay.is_negative() {
            self.fail(written.span, "a delay is a number of events, or `any`")
        } else {
            Ok(Some(delay.to_u64().unwrap_or(u64::MAX)))
        }
    }

    fn restarted(&mut self, plant: &System, arguments: &Arguments<'a>) -> Checked<System> {
        let formula = match arguments.get("initial") {
            None => return Ok(plant.clone()),
            Some(written) if arguments.is(written, "any") => Expr::truth(true, written.span),
            Some(written) => self.condition(written, &arguments.scope.reading(Subject::whole(plant)))?,
        };
        Ok(System::new(plant.name(), SystemKind::Restart(plant.clone(), formula)))
    }

    /// The secret as a formula. Where it is given as a system, that watches the plant, and the formula reads its verdict.
    fn secret(&mut self, plant: &System, started: System, arguments: &Arguments<'a>) -> Checked<(System, Expr)> {
        let (written, scope) = arguments.scope.resolve(self.required(arguments, "secret")?);
        let subject = Subject::whole(plant);
        let reading = scope.reading(subject.clone());
        if !self.is_system(written, &scope) {
            return Ok((started, self.condition(written, &reading)?));
        }
        let is_value = |name: &&str| {
            !self.candidates(name, Kind::Value, &reading).is_empty()
                || !states::atoms_named(name, written.span, &subject).is_empty()
        };
        let mut first = written;
        while let ast::ExprKind::Infix(ast::Infix::Or, left, _) = &*first.kind {
            first = scope.resolve(left).0;
        }
        if let Some(name) = first.as_name().filter(is_value) {
            return Err(self.ambiguous(name, written.span, Vec::new()));
        } else if arguments.property() == "initial_opacity" {
            return self
                .fail(written.span, "the secret of `initial_opacity` is a set of states or a formula, not a system");
        }
        let language = self.system(written, &scope)?;
        // Of an event with too many values to list, only the name is compared.
        for label in self.unlisted_samples(&language, &[], written.span)? {
            self.require_event(event_name(&label), written.span, &[plant])?;
        }
        if let Some(stranger) = language.events().audible().find(|label| !plant.has_event(label)) {
            let error = Diagnostic::new(
                written.span,
                format!("the secret has the event `{stranger}`, and `{}` does not", plant.name()),
            );
            return Err(self.report(error.suggest(stranger, plant.events().audible())));
        }
        let watcher = System::new(language.name(), SystemKind::Determinize(language.clone()));
        let secret = Expr::new(ExprKind::Final { part: plant.part_count() }, Type::Bool, written.span);
        Ok((System::new(plant.name(), SystemKind::Watch([started, watcher])), secret))
    }
}
