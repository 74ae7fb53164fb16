//! The opacity properties.

use fixedbitset::FixedBitSet;
use num_traits::{Signed, ToPrimitive};
use twinproof_model::{
    Approximation, Automaton, Control, Domain, Edge, EventSet, Events, Expr, ExprKind, Graph, Label, Notion, Opacity,
    System, SystemKind, Type, event_name, event_parts,
};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::items::Kind;
use crate::scope::Subject;
use crate::{Checked, Elaborator, all, states};

pub const NAMES: [&str; 4] = ["opacity", "strong_opacity", "initial_opacity", "secrecy"];

impl<'a> Elaborator<'a, '_> {
    pub fn opacity(&mut self, arguments: &Arguments<'a>) -> Checked<Opacity> {
        let name = arguments.property();
        let names = [
            "secret",
            "observable",
            "initial",
            "attacker",
            "predicates",
            "delay",
            "other_events",
            "controllable",
            "supervisor_sees",
        ];
        let system =
            self.signature(arguments, 1, &names[..if name == "initial_opacity" { 5 } else { names.len() }])?[0];
        let mut plant = self.event_system_of(system, &arguments.scope)?;
        let observable = match self.optional_set(arguments, "observable", &plant) {
            Ok(None) => self.observable_in_files(&plant, arguments),
            given => given.map(|set| set.expect("the other case is above")),
        };
        if let Ok(observable) = &observable {
            plant = plant.without_parts(&observable.complement());
            self.require_whole(observable, &[&plant], arguments.span)?;
        }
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
        for set in [&controllable, &sees].into_iter().flatten().flatten() {
            self.require_whole(set, &[plant], arguments.span)?;
        }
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
            if let Some(extra) = arguments.get("other_events") {
                return self.fail(extra.span, "`other_events:` goes only with a system as the secret");
            }
            let secret = self.condition(written, &reading)?;
            if arguments.property() != "initial_opacity" {
                self.require_event_after(&subject, std::slice::from_ref(&secret))?;
            }
            return Ok((started, secret));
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
            let has_name = |label: &&Label| event_parts(label).into_iter().any(|part| event_name(part) == &**stranger);
            return Err(self.report(match plant.events().audible().find(has_name) {
                Some(label) => error.help(format!("a language names whole events, such as `{label}`")),
                None => error.suggest(stranger, plant.events().audible()),
            }));
        }
        let language = self.with_other_events(language, plant, arguments, written.span)?;
        let watcher = System::new(language.name(), SystemKind::Determinize(language.clone()));
        let secret = Expr::new(ExprKind::Final { part: plant.part_count() }, Type::Bool, written.span);
        Ok((System::new(plant.name(), SystemKind::Watch([started, watcher])), secret))
    }

    /// An event of the plant that a secret language never mentions either ends the secret, or is passed over.
    fn with_other_events(
        &mut self,
        language: System,
        plant: &System,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Checked<System> {
        let is_ignored = self.word(arguments, "other_events", &[("ignored", true), ("end_secret", false)])?;
        let named = EventSet::exactly(language.events().audible().chain(&language.unlisted_corners()));
        let unlisted = [self.unlisted_samples(plant, &[&named], span)?, plant.unlisted_corners()].concat();
        let is_other = |label: &&Label| plant.has_event(label) && !language.has_event(label);
        let (listed, unlisted) = (plant.events().audible().filter(is_other), unlisted.iter().find(is_other));
        let Some(first) = listed.clone().next().or(unlisted).filter(|_| is_ignored != Some(false)) else {
            return Ok(language);
        };
        if is_ignored.is_none() {
            let error =
                Diagnostic::new(span, format!("the secret never mentions `{first}`, which `{}` has", plant.name()));
            return Err(self.report(error.help(
                "add `other_events: ignored` to pass over such events, or `other_events: end_secret` if none may be in a secret run",
            )));
        } else if let Some(label) = unlisted {
            return self.fail(
                span,
                format!("`{}` has too many values to pass over each; give it a narrower type", event_name(label)),
            );
        }
        let events: Events = listed.collect();
        let loops = (1..events.count() as u32).map(|label| (0, Edge { label, target: 0 }));
        let graph = Graph::from_transitions(loops, vec![0], FixedBitSet::from_iter([0]));
        let passing = System::new("", SystemKind::Automaton(Automaton::new(graph, events, None).into()));
        Ok(System::new(language.name(), SystemKind::Parallel(vec![language.clone(), passing])))
    }
}
