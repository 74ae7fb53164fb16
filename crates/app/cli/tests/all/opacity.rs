//! The notions of opacity against their definitions, read directly on the runs of acyclic automata.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use twinproof::{Evidence, Verdict};

use crate::policies::with_checks;
use crate::random::{EVENTS, Path, Plain, event_set, project, state_set, subset};
use crate::support::certified;

pub struct Case {
    pub notion: &'static str,
    pub secret: Vec<usize>,
    pub observable: Vec<usize>,
    pub delay: Option<usize>,
    initial: Option<Vec<usize>>,
}

impl Case {
    pub fn random(rng: &mut Rng, automaton: &Plain) -> Self {
        let states =
            |rng: &mut Rng, odds: u8| automaton.named_states().into_iter().filter(|_| rng.u8(..odds) == 0).collect();
        Self {
            notion: ["opacity", "opacity", "secrecy", "strong_opacity", "initial_opacity"][rng.usize(..5)],
            secret: states(rng, 4),
            observable: subset(rng, 4),
            delay: Some(rng.usize(..4)).filter(|delay| *delay < 3),
            initial: (rng.u8(..3) == 0).then(|| states(rng, 2)),
        }
    }

    pub fn text(&self) -> String {
        let delay = match self.notion {
            "initial_opacity" => String::new(),
            _ => format!(", delay: {}", self.delay.map_or("any".into(), |delay| delay.to_string())),
        };
        let initial =
            self.initial.as_ref().map(|states| format!(", initial: {}", state_set(states))).unwrap_or_default();
        format!(
            "{}(T, secret: {}, observable: {}{delay}{initial})",
            self.notion,
            state_set(&self.secret),
            event_set(&self.observable)
        )
    }

    /// Each possible observation, with whether it gives the secret away.
    pub fn observations(&self, automaton: &Plain) -> BTreeMap<Vec<usize>, bool> {
        let automaton =
            Plain { initial: self.initial.clone().unwrap_or(automaton.initial.clone()), ..automaton.clone() };
        let mut alike = BTreeMap::<Vec<usize>, Vec<Path>>::new();
        automaton
            .runs()
            .into_iter()
            .for_each(|run| alike.entry(project(&run.1, &self.observable)).or_default().push(run));
        alike
            .into_iter()
            .map(|(observation, runs)| (observation.clone(), self.is_revealing(observation.len(), &runs)))
            .collect()
    }

    fn is_revealing(&self, length: usize, runs: &[Path]) -> bool {
        // For each state of a run, how many events have been seen by then, and whether it is secret.
        let moments = |(states, events): &Path| -> Vec<(usize, bool)> {
            (0..states.len())
                .map(|at| (project(&events[..at], &self.observable).len(), self.secret.contains(&states[at])))
                .collect()
        };
        let earliest = self.delay.map_or(0, |delay| length.saturating_sub(delay));
        let never = |moment| !runs.iter().any(|run| moments(run).contains(&moment));
        match self.notion {
            "opacity" => (earliest..=length).any(|seen| never((seen, false))),
            "secrecy" => (earliest..=length).any(|seen| never((seen, false)) || never((seen, true))),
            "strong_opacity" => {
                runs.iter().all(|run| moments(run).iter().any(|(seen, is_secret)| *seen >= earliest && *is_secret))
            }
            _ => runs.iter().all(|(states, _)| self.secret.contains(&states[0])),
        }
    }
}

fn observed(evidence: Option<Evidence>, observable: &[usize]) -> Option<usize> {
    let Some(Evidence::Leak(leak)) = evidence else { return None };
    Some(leak.run.events().filter(|event| observable.iter().any(|seen| *EVENTS[*seen] == ***event)).count())
}

#[test]
fn verdicts_and_leak_lengths_follow_the_definitions() {
    let mut holding = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 7, false);
        let cases: Vec<Case> = (0..10).map(|_| Case::random(rng, &automaton)).collect();
        let (project, text) = with_checks(automaton.text("T"), cases.iter().map(Case::text));
        for (check, case) in project.checks().iter().zip(&cases) {
            let revealing = case.observations(&automaton).into_iter().filter(|(_, reveals)| *reveals);
            let expected = revealing.map(|(observation, _)| observation.len()).min();
            assert_eq!(
                observed(certified(&project, check).evidence, &case.observable),
                expected,
                "{}\n{text}",
                check.name
            );
            holding += usize::from(expected.is_none());
        }
    }
    assert!((400..1100).contains(&holding), "the models are too one-sided: {holding} hold");
}

#[test]
fn evidence_on_cyclic_systems_is_accepted() {
    for seed in 0..80 {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 10, true);
        let (project, text) = with_checks(automaton.text("T"), (0..8).map(|_| Case::random(rng, &automaton).text()));
        project
            .checks()
            .iter()
            .for_each(|check| assert!(certified(&project, check).evidence.is_some(), "{}\n{text}", check.name));
    }
}

#[test]
fn a_secret_language_is_opaque_if_each_of_its_traces_looks_like_another() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (plant, language, observable) =
            (Plain::random(rng, 6, false), Plain::random(rng, 5, false), subset(rng, 4));
        let accepted =
            language.runs().into_iter().filter(|(states, _)| language.finals.contains(&states[states.len() - 1]));
        let secret: BTreeSet<Vec<usize>> = accepted.map(|(_, events)| project(&events, &[0, 1, 2, 3])).collect();
        let looks = |wanted: bool| -> BTreeSet<Vec<usize>> {
            let runs = plant
                .runs()
                .into_iter()
                .filter(|(_, events)| secret.contains(&project(events, &[0, 1, 2, 3])) == wanted);
            runs.map(|(_, events)| project(&events, &observable)).collect()
        };
        let expected = looks(true).difference(&looks(false)).map(Vec::len).min();
        let property = format!("opacity(T, secret: S, observable: {})", event_set(&observable));
        let (project, text) = with_checks(plant.text("T") + &language.text("S"), [property].into_iter());
        assert_eq!(observed(certified(&project, &project.checks()[0]).evidence, &observable), expected, "{text}");
    }
}

/// The runs part at the first event, and the observer learns which it was only `length` events later.
#[test]
fn a_delay_is_exact_and_its_size_costs_nothing() {
    let model = "system T { event go, tick, left, right; var side: bool; var is_early: bool = true;
        emit go; is_early = false; for i in 0..300 { emit tick; } if side { emit left; } else { emit right; } }\n";
    let delays = ["300", "301", "1000000000000000000000"];
    let (project, _) =
        with_checks(model.into(), delays.iter().map(|k| format!("opacity(T, secret: side && is_early, delay: {k})")));
    let verdicts: Vec<Verdict> = project.checks().iter().map(|check| certified(&project, check).verdict).collect();
    assert_eq!(verdicts, [Verdict::Holds, Verdict::Violated, Verdict::Violated]);
}

#[test]
fn a_short_leak_in_a_plant_of_ten_to_the_forty_states_is_found() {
    let machine = |n| {
        format!(
            "automaton A{n} {{ init s0; {} }}\n",
            (0..10)
                .map(|s| format!("s{s} -> s{} on e{n}({s}); s{s} -> s0 on reset;", (s + 1) % 10))
                .collect::<String>()
        )
    };
    let plant = format!("system T = {};\n", (0..40).map(|n| format!("A{n}")).collect::<Vec<_>>().join(" || "));
    let (project, _) = with_checks(
        (0..40).map(machine).collect::<String>() + &plant,
        ["opacity(T, secret: A3.s1 && A31.s1)".into()].into_iter(),
    );
    assert!(certified(&project, &project.checks()[0]).story.summary.contains("`e31(0)`"));
}

/// Sharing `reset`, the machines cannot be left out, but their wear can. Without it even a proof is quick.
#[test]
fn bystanders_do_not_multiply_the_work() {
    for (reset, delay, expected) in [("broken -> ok on reset;", 1, Verdict::Violated), ("", 0, Verdict::Holds)] {
        let steps = |n| {
            format!("ok -> worn on wear{n}; ok -> ok on work{n}; worn -> broken on work{n}; broken -> ok on fix{n};")
        };
        let machines: String =
            (0..40).map(|n| format!("automaton A{n} {{ init ok; {} {reset} }}\n", steps(n))).collect();
        let plant = format!("system T = {};\n", (0..40).map(|n| format!("A{n}")).collect::<Vec<_>>().join(" || "));
        let property = format!("opacity(T, secret: A7.broken, observable: !{{\"wear*\"}}, delay: {delay})");
        let (project, _) = with_checks(machines + &plant, [property].into_iter());
        assert_eq!(certified(&project, &project.checks()[0]).verdict, expected);
    }
}

/// Wrapped in `hide`, a composition is the same system, and none of its members is replaced.
#[test]
fn replacing_members_by_their_observers_changes_no_answer() {
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let (first, second) = (Plain::random(rng, 5, true), Plain::random(rng, 4, true));
        let case = Case { initial: None, ..Case::random(rng, &first) };
        let other =
            second.text("B").replace("event a, b, c, d;", "event u;").replace("on b", "on u").replace(" s", " t");
        let other = if seed % 3 == 0 { other.replace(" on ", " on own_") } else { other };
        let property = case.text().replace("observable: ", "observable: !{a, b, c, d, \"*u\"} | ");
        let model = first.text("A") + &other + "system T = A || B; system Whole = hide(T, {});";
        let (project, text) = with_checks(model, [property.clone(), property.replace("(T,", "(Whole,")].into_iter());
        let [summarized, whole] =
            [0, 1].map(|check| observed(certified(&project, &project.checks()[check]).evidence, &case.observable));
        assert_eq!(summarized, whole, "{text}");
    }
}
