//! Constant sorts and tables, axioms, and steps of the network itself.

use fastrand::Rng;
use twinproof::evidence::network::Witness;
use twinproof::model::network::{Interpreter, Network, State};
use twinproof::model::{Numbered, Value, evaluate};
use twinproof::{Budget, Evidence, Verdict};

use super::random::{Truth, claim, plainly, run, sized};
use super::{load, outcome};
use crate::support::{certified, pick};

/// About the members `a` and `b` of `S`.
fn formula(rng: &mut Rng, depth: u32, atoms: &[&str]) -> String {
    if depth == 0 {
        return format!("{}({})", pick(rng, &["", "!"]), pick(rng, atoms));
    }
    let [left, right] = [depth - 1, rng.u32(..depth)].map(|depth| formula(rng, depth, atoms));
    format!("({left} {} {right})", pick(rng, &["&&", "||", "||", "==>", "<==>"]))
}

const CONSTANT: [&str; 8] = [
    "r(a, b)",
    "r(b, a)",
    "a == b",
    "f(a) < f(b)",
    "f(a) >= f(c())",
    "r(c(), if r(a, a) { a } else { b })",
    "exists x: S :: r(a, x) && x != b",
    "forall i: I :: i <= f(a)",
];

fn network(rng: &mut Rng) -> String {
    let axiom = |rng: &mut Rng| {
        let [outer, inner] = [(); 2].map(|()| pick(rng, &["forall", "forall", "exists"]));
        format!("axiom {outer} a: S :: {inner} b: S :: {};", formula(rng, 2, &CONSTANT))
    };
    let changing = [&CONSTANT[..], &["on(a)", "on(b)", "top < f(a)", "top == f(b)"]].concat();
    format!(
        "const sort S; const ordered sort I; const relation r(S, S); fn f(s: S) -> I; fn c() -> S; {} {}
        relation on(S); var top: I = f(c()); var busy: bool = false;
        step set(a: S, b: S) when {} {{ on += (a); top = f(b); }}
        mutation clear(a: S, b: S) when {} {{ busy = true; on -= (a); busy = false; }}",
        axiom(rng),
        axiom(rng),
        formula(rng, 1, &changing),
        formula(rng, 1, &changing),
    )
}

/// Every value of every constant table, for two members of each sort at most.
fn candidates(network: &Network) -> Vec<State> {
    let mut states = vec![network.blank_state()];
    for id in (0..network.variables.len()).filter(|id| network.is_constant(*id)) {
        let values: Vec<Value> = network.storage(id).values().unwrap().collect();
        let with =
            |state: &State, value: &Value| [&state[..id], std::slice::from_ref(value), &state[id + 1..]].concat();
        states = states.iter().flat_map(|state| values.iter().map(move |value| with(state, value))).collect();
    }
    states
}

#[test]
fn the_interpretations_are_the_tables_that_satisfy_the_axioms() {
    let (budget, mut pruned) = (Budget::unlimited(), 0);
    let tables = |members: &str| {
        let project = load(members, "invariant(N, up_to: {S: 2, I: 2}, condition: true)").unwrap();
        let network = sized(claim(&project, 0)).network;
        (network.interpretations(usize::MAX, &budget).unwrap().unwrap(), network)
    };
    for seed in 0..40 {
        let text = network(&mut Rng::with_seed(seed));
        let (found, network) = tables(&text);
        let free = Network { axioms: Vec::new(), ..network.clone() };
        let mut all = free.interpretations(usize::MAX, &budget).unwrap().unwrap();
        // One member: 2 relations and 1 or 2 functions. Two: 16 relations, 2 constants and 1 or 4 functions.
        assert_eq!(all.len(), 2 * (1 + 2) + 16 * 2 * (1 + 4));
        all.retain(|state| network.axioms.iter().all(|axiom| evaluate(axiom, &state[..]).unwrap().as_bool()));
        assert_eq!(found, all, "{text}");
        pruned += usize::from((1..166).contains(&all.len()));

        let interpreter = Interpreter::new(&network, Default::default(), &budget);
        let initial: Numbered<State> = interpreter.initial().unwrap().into_iter().collect();
        for mut state in candidates(&network).into_iter().filter(|_| seed < 4) {
            for top in 0..2 {
                state[0] = Value::int(top);
                assert_eq!(interpreter.is_initial(&state).unwrap(), initial.contains(&state), "{text}");
            }
        }
    }
    assert!(pruned > 20, "{pruned}");
}

#[test]
fn the_search_agrees_with_the_interpreter_on_constants_and_orders() {
    let (mut held, mut violated) = (0, 0);
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (members, rest) = (network(rng), formula(rng, 1, &[&CONSTANT[..], &["top <= f(a)", "busy"]].concat()));
        let condition = format!("forall a: S, b: S :: !on(a) || !on(b) || {rest}");
        let project = load(&members, &format!("invariant(N, up_to: {{S: 2, I: 2}}, condition: {condition})")).unwrap();
        let Some((truth, _)) = plainly(claim(&project, 0)).filter(|(_, states)| !states.is_empty()) else { continue };
        assert_eq!(run(&project, 0).0, truth, "{members}\n{condition}");
        let verdict = certified(&project, &project.checks()[0]).verdict;
        *(if truth == Truth::Holds { &mut held } else { &mut violated }) += 1;
        // All sizes have these among them.
        let unbounded = load(&members, &format!("invariant(N, condition: {condition})")).unwrap();
        let answer = unbounded.run(&unbounded.checks()[0], false, &Budget::unlimited().with_fuel(1 << 20));
        assert!(truth == Truth::Holds || answer.unwrap().verdict != Verdict::Holds, "{members}\n{condition}");
        let as_events = format!("reachable(bounded(N, up_to: {{S: 2, I: 2}}), condition: !({condition}))");
        if seed % 4 == 0 {
            assert_eq!(outcome(&members, &as_events).verdict, verdict.opposite(), "{members}\n{condition}");
        }
    }
    assert!(held > 4 && violated > 4, "{held} {violated}");
}

#[test]
fn a_step_happens_in_the_middle_of_a_mutation_and_on_a_frozen_topology() {
    let members = "var open: bool = false; var seen: bool = false;
        mutation blink { open = true; open = false; } step look when open { seen = true; }";
    assert_eq!(outcome(members, "invariant(N, condition: !seen)").verdict, Verdict::Violated);
    let formula = "!seen && (open <==> eventually seen)";
    assert_eq!(outcome(members, &format!("each_topology(N, formula: {formula})")).verdict, Verdict::Holds);
}

#[test]
fn a_constant_sort_grows_and_no_size_exhausts_it() {
    let members = "const sort S; axiom exists a: S, b: S :: a != b;";
    let property = "invariant(N, condition: forall a: S, b: S, c: S :: a == b || a == c || b == c)";
    assert_eq!(outcome(members, property).verdict, Verdict::Violated);
    let (project, forged) =
        (load(members, property).unwrap(), Witness::Exhausted { sizes: vec![2], up_to_renaming: false });
    assert!(project.certify(&project.checks()[0], &Evidence::Network(forged), &Budget::unlimited()).is_err());
}

#[test]
fn axioms_without_a_model_are_refused_for_all_sizes() {
    let members = "const sort S; const relation r(S); axiom exists a: S :: r(a); axiom forall a: S :: !r(a);";
    assert!(super::error(members, "invariant(N, condition: false)").contains("have no model"));
    // Only an infinite order has no greatest member, and sorts are finite.
    let project = load(
        "const ordered sort S; axiom forall a: S :: exists b: S :: a < b;",
        "invariant(N, condition: forall a: S :: exists b: S :: a != b)",
    )
    .unwrap();
    let answer = project.run(&project.checks()[0], false, &Budget::unlimited().with_fuel(1 << 18));
    assert_eq!(answer.unwrap().verdict, Verdict::Unknown);
}

#[test]
fn integers_and_wide_ranges_are_proved_for_all_sizes() {
    let network = |ty: &str, guard: &str| {
        format!(
            "var fresh: {ty} = 1; mutation spawn {{ new Thread; }}
            process Thread {{ var mine: {ty} = 0; step draw when {guard} {{ mine = fresh; fresh = fresh + 1; }} }}"
        )
    };
    let distinct = "invariant(N, condition: forall a: Thread, b: Thread :: a.mine == b.mine && a.mine > 0 ==> a == b)";
    assert_eq!(outcome(&network("int", "true"), distinct).verdict, Verdict::Holds);
    assert_eq!(outcome(&network("0..100000", "fresh < 99999"), distinct).verdict, Verdict::Holds);
    // The counter leaves its range, however late.
    let project = load(&network("0..100000", "fresh < 100000"), distinct).unwrap();
    let answer = project.run(&project.checks()[0], false, &Budget::unlimited().with_fuel(1 << 22));
    assert!(!answer.is_ok_and(|outcome| outcome.verdict == Verdict::Holds));
}
