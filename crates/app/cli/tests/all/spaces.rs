//! The fast state space against the plain interpreter, on random programs and compositions.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use twinproof::model::{Halt, Interpreter, Label, State, System};
use twinproof::{Budget, Project, Request};
use twinproof_explicit::Space;

use crate::random::{Plain, event_set, program, subset};

/// For each reachable state, whether it is initial, whether it is final, and its steps.
type Behaviour = BTreeMap<State, (bool, bool, BTreeSet<(Label, State)>)>;

/// The members of a set may come in any order.
fn sorted(state: State) -> State {
    match state {
        State::Tuple(members) => State::Tuple(members.into_iter().map(sorted).collect()),
        State::Set { one_of } => {
            State::Set { one_of: one_of.into_iter().map(sorted).collect::<BTreeSet<_>>().into_iter().collect() }
        }
        plain => plain,
    }
}

fn fast(system: &System) -> Result<Behaviour, Halt> {
    let mut space = Space::new(system, &Budget::unlimited())?;
    let (graph, name) = (space.explore()?, |state| sorted(space.state(state)));
    let behaviour = |state: u32| {
        let steps = graph.edges(state).iter().map(|edge| (space.events().label(edge.label).clone(), name(edge.target)));
        (name(state), (graph.initial.contains(&state), graph.is_final(state), steps.collect()))
    };
    Ok(graph.reachable(&graph.initial).ones().map(|state| behaviour(state as u32)).collect())
}

fn plain(system: &System) -> Result<Behaviour, Halt> {
    let mut interpreter = Interpreter::new(system, &Budget::unlimited());
    let (initial, mut behaviour) = (interpreter.initial()?, Behaviour::new());
    for state in interpreter.reach(initial.clone(), |_| true)? {
        let (edges, is_final) = (interpreter.edges(state)?.to_vec(), interpreter.is_final(state)?);
        let steps = edges
            .iter()
            .map(|edge| (interpreter.events().label(edge.label).clone(), sorted(interpreter.state(edge.target))));
        behaviour.insert(sorted(interpreter.state(state)), (initial.contains(&state), is_final, steps.collect()));
    }
    Ok(behaviour)
}

/// Whether the system is free of faults.
fn assert_same_behaviour(text: &str, system: &str) -> bool {
    let project = Project::load(&Request { system: Some(system.into()), ..Request::text(text) }).unwrap();
    match (fast(project.system().unwrap()), plain(project.system().unwrap())) {
        (Ok(fast), Ok(plain)) => assert!(fast == plain, "{system}\n{text}"),
        (Err(Halt::Failed(_) | Halt::Unsupported(_)), Err(Halt::Failed(_))) | (Err(Halt::Unsupported(_)), Ok(_)) => {
            return false;
        }
        (fast, plain) => panic!("{:?} against {:?}\n{system}\n{text}", fast.err(), plain.err()),
    }
    true
}

#[test]
fn compiled_programs_do_what_the_interpreter_does() {
    let sound = (0..400).filter(|seed| assert_same_behaviour(&program(&mut Rng::with_seed(*seed), "P"), "P")).count();
    assert!((150..390).contains(&sound), "the programs are too one-sided: {sound} have no fault");
}

fn composition(rng: &mut Rng, depth: u32) -> String {
    let inner = |rng: &mut Rng| composition(rng, depth - 1);
    match if depth == 0 { 0 } else { rng.u8(..6) } {
        0 => ["A", "B", "C", "traces((a x | tau b)*)", "Wide"][rng.usize(..5)].into(),
        1 => format!("determinize({})", inner(rng)),
        2 => format!("hide(A || {}, {})", inner(rng), event_set(&subset(rng, 4))),
        _ => format!("({} || {})", inner(rng), inner(rng)),
    }
}

#[test]
fn products_do_what_the_interpreter_does() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let automata: String = ["A", "B", "C"].iter().map(|name| Plain::random(rng, 3, true).text(name)).collect();
        let text = automata
            + "system Wide { event a, wide(u32); var n: u32 = 0; loop { emit a; choose { n = 1 - n; } or { } emit wide(n); } }";
        assert!(assert_same_behaviour(&text, &composition(rng, 3)));
    }
}
