//! The monitor and the automaton of revealing observations, against the definitions on acyclic automata.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use twinproof::Budget;
use twinproof::evidence::leak::Sighting;

use crate::opacity::Case;
use crate::policies::with_checks;
use crate::random::{EVENTS, Plain};

#[test]
fn the_monitor_knows_exactly_what_the_observation_reveals() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 7, false);
        let case = Case::random(rng, &automaton);
        let (project, text) = with_checks(automaton.text("T"), [case.text()].into_iter());
        let observations = case.observations(&automaton);
        for (observation, reveals) in &observations {
            let mut monitor = project.monitor(&Budget::unlimited()).unwrap();
            observation
                .iter()
                .for_each(|event| assert_eq!(monitor.observe(EVENTS[*event]).unwrap(), Sighting::Seen, "{text}"));
            for event in (0..4).filter(|event| !observations.contains_key(&[&observation[..], &[*event]].concat())) {
                let expected =
                    if case.observable.contains(&event) { Sighting::Impossible } else { Sighting::Unobservable };
                assert_eq!(monitor.observe(EVENTS[event]).unwrap(), expected, "{observation:?}\n{text}");
            }
            assert_eq!(monitor.knowledge().revealed.is_some(), *reveals, "{observation:?}\n{text}");
        }
    }
}

#[test]
fn the_exported_automaton_is_the_minimal_one_of_the_revealing_observations() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 8, false);
        let case = Case::random(rng, &automaton);
        let (project, text) = with_checks(automaton.text("T"), [case.text()].into_iter());
        let revealing = case.observations(&automaton).into_iter().filter(|(_, reveals)| *reveals);
        let expected: BTreeSet<Vec<&str>> =
            revealing.map(|(word, _)| word.iter().map(|event| EVENTS[*event]).collect()).collect();

        let exported = project.revealing_observations(&Budget::unlimited()).unwrap();
        let (mut accepted, mut pending) = (BTreeSet::new(), vec![(exported.graph.initial[0], Vec::new())]);
        while let Some((state, word)) = pending.pop() {
            let longer = |edge: &twinproof::model::Edge| {
                (edge.target, [&word[..], &[&**exported.events.label(edge.label)]].concat())
            };
            pending.extend(exported.graph.edges(state).iter().map(longer));
            accepted.extend(exported.graph.is_final(state).then_some(word));
        }
        assert_eq!(accepted, expected, "{text}");

        // By Myhill and Nerode, a minimal automaton has one state for each set of ways to go on.
        let mut continuations = BTreeMap::<&[&str], BTreeSet<&[&str]>>::new();
        for (prefix, rest) in expected.iter().flat_map(|word| (0..=word.len()).map(|cut| word.split_at(cut))) {
            continuations.entry(prefix).or_default().insert(rest);
        }
        assert_eq!(
            exported.graph.state_count(),
            continuations.values().collect::<BTreeSet<_>>().len().max(1),
            "{text}"
        );
    }
}

/// Every stretch of 40 events leads to another estimate, so the monitor has to forget as it goes.
#[test]
fn a_long_stream_is_followed_past_what_the_monitor_can_remember() {
    let chain: String = (1..40).map(|n| format!("s{n} -> s{} on a, b;", n + 1)).collect();
    let model = format!(
        "automaton T {{ init s0; s0 -> s0 on a, b; s0 -> s1 on a; {chain} s40 -> found on ask; s0 -> missed on ask; }}"
    );
    let (project, _) = with_checks(model, ["opacity(T, secret: {missed}, delay: 1)".into()].into_iter());
    for (last, is_revealed) in [("a", false), ("b", true)] {
        let (mut monitor, mut rng) = (project.monitor(&Budget::unlimited()).unwrap(), Rng::with_seed(1));
        let mut noise = |count| (0..count).map(|_| ["a", "b"][rng.usize(..2)]).collect::<Vec<_>>();
        for event in [noise(60_000), vec![last], noise(39), vec!["ask"]].concat() {
            assert_eq!(monitor.observe(event).unwrap(), Sighting::Seen);
        }
        assert_eq!(monitor.knowledge().revealed.is_some(), is_revealed);
    }
}
