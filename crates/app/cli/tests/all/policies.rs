//! Policies and `included` against their definitions, read directly on the finite sets of traces of acyclic automata.

use std::collections::BTreeSet;

use fastrand::Rng;
use twinproof::{Budget, Evidence, Project, Verdict};

use crate::random::{EVENTS, Plain, TAU, event_set, project, subset};
use crate::support::{COULD_NOT_FAIL, certified, load, load_unless};

const ALL: [usize; 4] = [0, 1, 2, 3];

type Traces = BTreeSet<Vec<usize>>;

fn traces(automaton: &Plain, only_final: bool) -> Traces {
    let runs = automaton
        .runs()
        .into_iter()
        .filter(|(states, _)| !only_final || automaton.finals.contains(&states[states.len() - 1]));
    runs.map(|(_, events)| project(&events, &ALL)).collect()
}

#[derive(Clone)]
pub struct Predicate {
    kind: &'static str,
    visible: Vec<usize>,
    confidential: Vec<usize>,
    corrections: &'static str,
    at: &'static str,
    admissible: Option<Vec<usize>>,
}

impl Predicate {
    fn text(&self) -> String {
        let view = format!("visible: {}, confidential: {}", event_set(&self.visible), event_set(&self.confidential));
        let at = if self.kind == "removal" { String::new() } else { format!(", at: {}", self.at) };
        let admissible =
            self.admissible.as_ref().map(|set| format!(", admissible: {}", event_set(set))).unwrap_or_default();
        format!("{}(T, {view}, corrections: {}{at}{admissible})", self.kind, self.corrections)
    }

    /// What of a past or a future a cover story must keep.
    fn kept(&self, events: &[usize], is_future: bool) -> Vec<usize> {
        let is_corrected = self.corrections == "anywhere" || (self.corrections == "future" && is_future);
        project(events, &if is_corrected { [&self.visible[..], &self.confidential].concat() } else { ALL.into() })
    }

    /// The least number of events that a missing cover story would have to keep, besides the changed one.
    fn shortest_attack(&self, traces: &Traces) -> Option<usize> {
        let splits = || traces.iter().flat_map(|trace| (0..=trace.len()).map(|place| trace.split_at(place)));
        let mut covers = BTreeSet::new();
        for (past, rest) in splits() {
            covers.insert((self.kept(past, false), None, self.kept(rest, true)));
            covers.extend(
                rest.split_first()
                    .map(|(event, future)| (self.kept(past, false), Some(*event), self.kept(future, true))),
            );
        }
        let is_secret = |event: &usize| self.confidential.contains(event);
        let may_follow = |future: &[usize]| self.at == "any" || !future.iter().any(is_secret);
        let is_admissible = |past: &[usize], event: usize, set: &Vec<usize>| {
            traces
                .iter()
                .filter_map(|trace| trace.split_last())
                .any(|(last, before)| *last == event && project(before, set) == project(past, set))
        };
        let mut wanted = Vec::new();
        for (past, rest) in splits() {
            match self.kind {
                "removal" if !past.iter().any(is_secret) && rest.first().is_none_or(is_secret) => {
                    wanted.push((past, None, rest.iter().copied().filter(|event| !is_secret(event)).collect()));
                }
                "deletion" if rest.first().is_some_and(is_secret) && may_follow(&rest[1..]) => {
                    wanted.push((past, None, rest[1..].to_vec()))
                }
                "insertion" if may_follow(rest) => {
                    let events = self
                        .confidential
                        .iter()
                        .filter(|event| self.admissible.iter().all(|set| is_admissible(past, **event, set)));
                    wanted.extend(events.map(|event| (past, Some(*event), rest.to_vec())));
                }
                _ => {}
            }
        }
        let wanted =
            wanted.into_iter().map(|(past, event, future)| (self.kept(past, false), event, self.kept(&future, true)));
        wanted.filter(|story| !covers.contains(story)).map(|(past, _, future)| past.len() + future.len()).min()
    }
}

/// A basic predicate, or a named policy with the predicates that it stands for.
pub fn random_policy(rng: &mut Rng) -> (String, Vec<Predicate>) {
    let confidential = [vec![0], vec![1], vec![0, 1], vec![0, 2]][rng.usize(..4)].clone();
    let others = |set: &[usize]| ALL.into_iter().filter(|event| !set.contains(event)).collect::<Vec<_>>();
    let kind = ["removal", "deletion", "insertion", "insertion"][rng.usize(..4)];
    let basic = Predicate {
        kind,
        visible: others(&confidential).into_iter().filter(|_| rng.u8(..3) > 0).collect(),
        confidential: confidential.clone(),
        corrections: ["anywhere", "future", "none"][rng.usize(..3)],
        at: ["last", "any"][rng.usize(..2)],
        admissible: (kind == "insertion" && rng.u8(..4) > 0).then(|| subset(rng, 4)),
    };
    let (high, inputs) = (confidential, subset(rng, 4));
    let classic = |kind, confidential: &[usize], admissible: Option<&[usize]>| Predicate {
        kind,
        visible: others(&high),
        confidential: confidential.into(),
        corrections: if kind == "removal" { "anywhere" } else { "future" },
        at: "last",
        admissible: admissible.map(Vec::from),
    };
    let both = |confidential: &[usize], admissible| {
        vec![classic("deletion", confidential, None), classic("insertion", confidential, admissible)]
    };
    let (name, predicates) = match rng.u8(..12) {
        0 => ("noninference", vec![classic("removal", &high, None)]),
        1 => ("generalized_noninference", vec![classic("removal", &project(&high, &inputs), None)]),
        2 => ("generalized_noninterference", both(&project(&high, &inputs), None)),
        3 => ("perfect_security", both(&high, Some(&ALL))),
        4 => ("separability", both(&high, Some(&high))),
        _ => return (basic.text(), vec![basic]),
    };
    let inputs =
        if name.starts_with("generalized") { format!(", inputs: {}", event_set(&inputs)) } else { String::new() };
    (format!("{name}(T, high: {}{inputs})", event_set(&high)), predicates)
}

pub fn with_checks(model: String, properties: impl Iterator<Item = String>) -> (Project, String) {
    let text = properties
        .enumerate()
        .fold(model, |text, (number, property)| text + &format!("check c{number}: {property};\n"));
    (load(&text), text)
}

/// The model with one check, unless that could not fail.
pub fn with_check(model: &str, property: &str) -> (Option<Project>, String) {
    let text = format!("{model} check c: {property};");
    (load_unless(&text, &[COULD_NOT_FAIL]), text)
}

#[test]
fn verdicts_and_attack_lengths_follow_the_definitions() {
    let mut holding = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 6, false);
        let traces = traces(&automaton, false);
        for (policy, predicates) in (0..12).map(|_| random_policy(rng)) {
            let (project, text) = with_check(&automaton.text("T"), &policy);
            let outcome = project.map(|project| certified(&project, &project.checks()[0]));
            let expected = predicates.iter().filter_map(|predicate| predicate.shortest_attack(&traces)).min();
            assert_eq!(outcome.as_ref().is_none_or(|it| it.verdict == Verdict::Holds), expected.is_none(), "{text}");
            holding += usize::from(expected.is_none());
            if let Some(Evidence::Attack(attack)) = outcome.and_then(|it| it.evidence) {
                assert_eq!(Some(kept_by(&attack, &predicates[0])), expected, "{text}");
            }
        }
    }
    assert!((400..1400).contains(&holding), "the models are too one-sided: {holding} hold");
}

/// How many events of an attack its cover story would have to keep.
fn kept_by(attack: &twinproof::evidence::attack::Attack, predicate: &Predicate) -> usize {
    use twinproof::evidence::attack::Change;
    let events: Vec<usize> =
        attack.run.events().map(|event| EVENTS.iter().position(|name| **name == **event).unwrap()).collect();
    let is_secret = |event: &usize| predicate.confidential.contains(event);
    let (past, future) = match attack.change {
        Some(Change::Delete { after }) => (&events[..after], events[after + 1..].to_vec()),
        Some(Change::Insert { after, .. }) => (&events[..after], events[after..].to_vec()),
        None => {
            let (past, rest) = events.split_at(events.iter().position(is_secret).unwrap());
            (past, rest.iter().copied().filter(|event| !is_secret(event)).collect())
        }
    };
    predicate.kept(past, false).len() + predicate.kept(&future, true).len()
}

/// Without a direct reading for cycles, the checker is the judge: it replays each attack and verifies each proof.
#[test]
fn evidence_on_cyclic_systems_is_accepted_and_asking_for_it_changes_nothing() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let model = Plain::random(rng, 9, true).text("T");
        for _ in 0..10 {
            let (Some(project), text) = with_check(&model, &random_policy(rng).0) else { continue };
            let check = &project.checks()[0];
            let (with, without) =
                (certified(&project, check), project.run(check, false, &Budget::unlimited()).unwrap());
            assert_eq!((with.verdict, with.story.summary), (without.verdict, without.story.summary), "{text}");
        }
    }
}

#[test]
fn inclusion_compares_the_traces_that_end_in_final_states() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (left, mut right) = (Plain::random(rng, 5, false), Plain::random(rng, 7, false));
        if rng.bool() {
            right = Plain {
                transitions: left.transitions.iter().copied().filter(|_| rng.u8(..8) > 0).collect(),
                ..left.clone()
            };
        }
        let (project, text) = with_check(&(left.text("A") + &right.text("B")), "included(A, B)");
        let is_marked = !left.finals.is_empty();
        let expected = traces(&left, is_marked).difference(&traces(&right, is_marked)).map(Vec::len).min();
        let length = match project.and_then(|project| certified(&project, &project.checks()[0]).evidence) {
            Some(Evidence::Attack(attack)) => {
                Some(attack.run.events().filter(|event| ***event != *EVENTS[TAU]).count())
            }
            _ => None,
        };
        assert_eq!(length, expected, "{text}");
    }
}

/// The automaton as a program, which ends in a final state or is stuck.
fn as_program(automaton: &Plain, name: &str) -> String {
    let among =
        |states: &[usize]| states.iter().map(|state| format!("at == {state} || ")).collect::<String>() + "false";
    let step = |(source, event, target): &(usize, usize, usize)| {
        format!("{{ assume at == {source}; at = {target}; emit {}; }} or ", EVENTS[*event])
    };
    let (steps, first, last) = (
        automaton.transitions.iter().map(step).collect::<String>(),
        among(&automaton.initial),
        among(&automaton.finals),
    );
    format!(
        "system {name} {{ event a, b, c, d; var at: 0..=9; assume {first}; loop {{ choose {steps} {{ assume {last}; break; }} }} }}"
    )
}

#[test]
fn inclusion_of_a_program_compares_its_unfinished_traces_too() {
    let mut holding = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let left = Plain::random(rng, 5, false);
        let right = Plain {
            transitions: left.transitions.iter().copied().filter(|_| rng.u8(..10) > 0).collect(),
            finals: left.finals.iter().copied().filter(|_| rng.u8(..6) > 0).collect(),
            ..left.clone()
        };
        let (project, text) = with_check(&(as_program(&left, "A") + &right.text("B")), "included(A, B)");
        let project = project.unwrap();
        let expected =
            [false, true].iter().all(|only_final| traces(&left, *only_final).is_subset(&traces(&right, *only_final)));
        assert_eq!(certified(&project, &project.checks()[0]).verdict == Verdict::Holds, expected, "{text}");
        holding += usize::from(expected);
    }
    assert!((40..160).contains(&holding), "{holding}");
}
