//! The notes on proofs that rest on parts of a model that no run uses.

use std::collections::BTreeSet;

use fastrand::Rng;
use twinproof::model::{Interpreter, event_name};
use twinproof::{Budget, Project, Request};

use crate::random;

#[test]
fn each_kind_of_model_names_what_never_happens() {
    let project = Project::load(&Request::text(include_str!("vacuity.twin"))).unwrap();
    let notes = project.checks().iter().map(|check| {
        let notes = project.run(check, false, &Budget::unlimited()).unwrap().notes;
        let notes = notes.iter().filter(|note| !note.contains("certificate"));
        format!("{}\n{}", check.name, notes.map(|note| format!("  {note}\n")).collect::<String>())
    });
    insta::assert_snapshot!(notes.collect::<String>());
}

#[test]
fn an_event_is_named_exactly_if_the_plain_interpreter_never_meets_it() {
    let (budget, mut named) = (Budget::unlimited(), 0);
    for seed in 0..100 {
        let text = random::program(&mut Rng::with_seed(seed), "P") + "check c: with a in P :: nu X :: [a._] X;";
        let project = Project::load(&Request::text(&text)).unwrap();
        let Ok(outcome) = project.run(&project.checks()[0], false, &budget) else { continue };
        let (mut system, mut met) = (Interpreter::new(project.system().unwrap(), &budget), BTreeSet::new());
        let initial = system.initial().unwrap();
        for state in system.reach(initial, |_| true).unwrap() {
            let edges = system.edges(state).unwrap().to_vec();
            met.extend(edges.iter().map(|edge| event_name(system.events().label(edge.label)).to_owned()));
        }
        let note = outcome.notes.iter().find(|note| note.contains("never happen")).map_or("", String::as_str);
        for event in ["a", "b", "c"] {
            assert_ne!(note.contains(&format!("`{event}`")), met.contains(event), "{text}");
        }
        named += usize::from(!note.is_empty());
    }
    assert!(named > 10, "{named}");
}

#[test]
fn a_hidden_event_with_many_values_is_not_named() {
    let project = crate::support::load(
        "system P { event big(u32), rare(u32), a; loop { emit big(7); emit a; } } automaton Q { init s; event z; }
        check c: noninference(hide(P, {big}) || Q, high: {z});",
    );
    let notes = project.run(&project.checks()[0], false, &Budget::unlimited()).unwrap().notes;
    assert!(notes.iter().any(|note| note.ends_with("the events `z` and `rare` never happen.")), "{notes:?}");
}
