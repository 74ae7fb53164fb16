//! Repairs against the definition: the union of all opaque behaviours that some supervisor can bring about.

use std::collections::BTreeSet;

use fastrand::Rng;
use twinproof::{Budget, Verdict};

use crate::policies::with_checks;
use crate::random::{EVENTS, Path, Plain, event_set, project, state_set, subset};

/// A supervisor is a set of things that it sees, each ending in a controllable event that it forbids there.
fn allowed<'a>(runs: &'a [Path], sees: &[usize], forbidden: &[&Vec<usize>]) -> Vec<&'a Path> {
    runs.iter().filter(|(_, events)| !forbidden.iter().any(|seen| project(events, sees).starts_with(seen))).collect()
}

#[test]
fn the_supervised_system_is_the_largest_opaque_one() {
    let (mut restricted, mut impossible) = (0, 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let plant = Plain::random(rng, 7, false);
        let secret: Vec<usize> =
            plant.named_states().into_iter().filter(|state| *state > 0 && rng.u8(..3) == 0).collect();
        let (observable, controllable, both_ways) = (subset(rng, 4), subset(rng, 4), rng.u8(..5) == 0);
        let sees: Vec<usize> =
            (0..4).filter(|event| observable.contains(event) || controllable.contains(event) || rng.bool()).collect();
        let runs = plant.runs();
        let decisions = runs.iter().filter(|(_, events)| events.last().is_some_and(|last| controllable.contains(last)));
        let decisions: Vec<Vec<usize>> =
            decisions.map(|(_, events)| project(events, &sees)).collect::<BTreeSet<_>>().into_iter().collect();
        if decisions.len() > 8 {
            continue;
        }
        let mut largest = None::<BTreeSet<Vec<usize>>>;
        for choice in 0..1 << decisions.len() {
            let forbidden: Vec<_> =
                decisions.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1).map(|(_, seen)| seen).collect();
            let left = allowed(&runs, &sees, &forbidden);
            let [with, without] = [true, false].map(|wanted| {
                let ending_so = left.iter().filter(|(states, _)| secret.contains(&states[states.len() - 1]) == wanted);
                ending_so.map(|(_, events)| project(events, &observable)).collect::<BTreeSet<_>>()
            });
            if with == without || (!both_ways && with.is_subset(&without)) {
                largest.get_or_insert_default().extend(left.iter().map(|(_, events)| events.clone()));
            }
        }

        let sets = format!(
            "observable: {}, controllable: {}, supervisor_sees: {}",
            event_set(&observable),
            event_set(&controllable),
            event_set(&sees)
        );
        let property =
            format!("{}(T, secret: {}, {sets})", if both_ways { "secrecy" } else { "opacity" }, state_set(&secret));
        let (project, text) = with_checks(plant.text("T"), [property].into_iter());
        let repaired = project.repair(&Budget::unlimited()).unwrap().map(|repair| {
            assert_eq!(repair.recheck.verdict, Verdict::Holds);
            let (graph, events) = (&repair.automaton.graph, &repair.automaton.events);
            let number = |label| EVENTS.iter().position(|name| **name == **events.label(label)).unwrap();
            let transitions =
                graph.transitions().map(|(source, edge)| (source as usize, number(edge.label), edge.target as usize));
            let initial = graph.initial.iter().map(|state| *state as usize).collect();
            Plain { initial, finals: Vec::new(), transitions: transitions.collect() }
                .runs()
                .into_iter()
                .map(|(_, events)| events)
                .collect()
        });
        assert_eq!(repaired, largest, "{text}");
        impossible += usize::from(largest.is_none());
        restricted +=
            usize::from(largest.is_some_and(|traces| runs.iter().any(|(_, events)| !traces.contains(events))));
    }
    assert!(restricted > 30 && impossible > 30, "{restricted} plants were restricted, and {impossible} could not be");
}

/// With cycles there is no direct reading, and the repair's own second check is the judge.
#[test]
fn cyclic_plants_are_opaque_once_repaired() {
    let mut repaired = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let plant = Plain::random(rng, 8, true);
        let secret =
            state_set(&plant.named_states().into_iter().skip(1).filter(|_| rng.u8(..3) == 0).collect::<Vec<_>>());
        let property = format!(
            "opacity(T, secret: {secret}, observable: {}, controllable: {})",
            event_set(&subset(rng, 4)),
            event_set(&subset(rng, 4))
        );
        let repair = with_checks(plant.text("T"), [property].into_iter()).0.repair(&Budget::unlimited()).unwrap();
        repaired += usize::from(repair.is_some_and(|repair| repair.recheck.verdict == Verdict::Holds));
    }
    assert!(repaired > 50);
}

#[test]
fn a_supervisor_must_see_each_value_of_a_wide_event_that_the_attacker_sees() {
    let text = "system S { event e(u32), c; var x: bool = false; emit e(1); x = true; emit c; }
        check c: opacity(S, secret: x, controllable: {c}, supervisor_sees: !{e(1)});";
    let error = crate::support::load(text).repair(&Budget::unlimited()).err().expect("it is refused").to_string();
    assert!(error.contains("`e(1)` is observable, and the supervisor does not see it"), "{error}");
}
