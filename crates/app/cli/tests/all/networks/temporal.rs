//! `temporal` against its definition, and `each_topology` for all sizes against the search within bounds.

use fastrand::Rng;
use twinproof::evidence::network::Witness;
use twinproof::model::Numbered;
use twinproof::model::network::{Interpreter, State, Task};
use twinproof::{Budget, Evidence, Verdict};

use super::random::{Truth, claim, plainly, sized};
use super::{load, outcome};
use crate::support::{certified, pick};

/// Small enough to try each set of its steps as the cycle of a run.
fn toggles(rng: &mut Rng) -> String {
    let guard = |rng: &mut Rng| pick(rng, &["true", "x", "!x", "y", "!y", "x == y", "x != y"]);
    let change = |rng: &mut Rng| pick(rng, &["", "x = !x;", "y = !y;", "x = y;", "y = true;", "x = false;"]);
    let steps = ["step a", "step b", "mutation c"]
        .map(|it| format!("{it} when {} {{ atomic {{ {} }} }}", guard(rng), change(rng)));
    format!("var x: bool = false; var y: bool = false; {}", steps.join(" "))
}

#[test]
fn fairness_excludes_exactly_the_runs_that_neglect_a_step() {
    let (budget, mut verdicts) = (Budget::unlimited(), Vec::new());
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let (members, fair) = (toggles(rng), pick(rng, &["a", "a, b", "b, c", "a, b, c"]));
        let project = load(&members, "invariant(N, up_to: {}, condition: true)").unwrap();
        let (network, states) = (sized(claim(&project, 0)).network, plainly(claim(&project, 0)).unwrap().1);
        let interpreter = Interpreter::new(&network, Default::default(), &budget);
        let moves = |state: &State| interpreter.successors(state).unwrap().into_iter();
        let edges: Vec<(&State, String, State)> = states
            .iter()
            .flat_map(|from| moves(from).map(move |it| (from, it)))
            .map(|(from, (it, to))| (from, network.label(&it), to))
            .collect();
        // A run fails to see `x` again and again if it gets stuck without it, or ends in a fair cycle without it.
        let is_failing_cycle = |set: usize| {
            let cycle: Vec<_> =
                edges.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1).map(|(_, edge)| edge).collect();
            let returns = |start: &State| {
                let mut seen = Numbered::from_iter([start]);
                (0..4).for_each(|_| {
                    cycle.iter().for_each(|(from, _, to)| seen.extend(seen.contains(from).then_some(to)))
                });
                cycle.iter().all(|(from, ..)| seen.contains(from))
            };
            let is_possible = |from: &State, step: &str| edges.iter().any(|it| it.0 == from && it.1 == step);
            cycle.iter().all(|(from, _, to)| !from[0].as_bool() && returns(to))
                && fair.split(", ").all(|step| cycle.iter().any(|it| it.1 == step || !is_possible(it.0, step)))
        };
        let fails = states.iter().any(|state| !state[0].as_bool() && moves(state).next().is_none())
            || (1..1 << edges.len()).any(is_failing_cycle);
        for formula in ["always eventually x", "AG(AF(x))"] {
            let verdict = outcome(&members, &format!("temporal(N, fair: {{{fair}}}, formula: {formula})")).verdict;
            assert_eq!(verdict == Verdict::Violated, fails, "{members} {fair} {formula}");
        }
        verdicts.push((fails, outcome(&members, "temporal(N, formula: always eventually x)").verdict));
    }
    assert!(verdicts.iter().filter(|it| **it == (false, Verdict::Violated)).count() > 3);
}

/// Peers that come and go, and write only their own variables.
fn peers(rng: &mut Rng) -> String {
    let step = |(rng, name): (&mut Rng, u8)| {
        let more =
            ["true", "true", "open", "(forall q: P :: q.n != 2)", "(forall q: P :: !below(self, q) || q.n != n)"];
        format!(
            "step s{name} when n == {} && {} {{ n = {}; }}",
            name % 2,
            pick(rng, &more),
            rng.u8(name % 2..3).max(u8::from(name < 2) * (name + 1))
        )
    };
    format!(
        "relation below(P, P); var open: bool = {};
        process P {{ var n: 0..=2 = 0; {} }}
        init {{ new P; }}
        mutation join {{ let p = new P; forall q: P {{ below += (q, p) if q != p; }} }}
        mutation leave(p: P) when {} {{ delete p; }}
        mutation flip {{ open = {}; }}",
        rng.bool(),
        (0..rng.u8(2..4)).map(|name| step((rng, name))).collect::<Vec<_>>().join(" "),
        pick(rng, &["false", "p.n == 2", "exists q: P :: q != p"]),
        pick(rng, &["true", "!open"]),
    )
}

#[test]
fn ltl_and_ctl_agree_across_mutations_and_the_checker_agrees_with_both() {
    let mut held = 0;
    for seed in 0..45 {
        let rng = &mut Rng::with_seed(seed);
        let (members, schedule) = (peers(rng), ["interleaved", "asynchronous", "synchronous"][seed as usize % 3]);
        let fair = pick(rng, &["s0", "s0, s1", "s0, s1, flip", "s1, join"]);
        let pairs = [
            ["always forall p: P :: eventually p.n > 0", "AG(forall p: P :: AF(p.n > 0))"],
            [
                "always forall p: P :: p.n == 1 ==> (p.n == 1 until p.n == 2)",
                "AG(forall p: P :: p.n == 1 ==> AU(p.n == 1, p.n == 2))",
            ],
            ["always forall p: P :: p.n == 2 ==> always p.n == 2", "AG(forall p: P :: p.n == 2 ==> AG(p.n == 2))"],
        ];
        let [linear, branching] = pairs[rng.usize(..3)].map(|formula| {
            let property =
                format!("temporal(N, up_to: {{P: 2}}, schedule: {schedule}, fair: {{{fair}}}, formula: {formula})");
            outcome(&members, &property).verdict
        });
        assert_eq!(linear, branching, "{members}");
        held += usize::from(linear == Verdict::Holds);
    }
    assert!((8..38).contains(&held), "{held}");
}

#[test]
fn a_member_is_followed_until_it_is_deleted_and_not_into_its_successor() {
    let members = "var served: bool = false;
        process P { var done: bool = false; step work when served { done = true; } }
        mutation come { new P; } mutation go(p: P) when !served { delete p; served = true; }";
    let verdict = |formula| {
        outcome(members, &format!("temporal(N, up_to: {{P: 1}}, fair: {{work}}, formula: {formula})")).verdict
    };
    assert_eq!(verdict("always forall p: P :: eventually p.done"), Verdict::Violated);
    assert_eq!(verdict("always forall p: P :: eventually (p.done || !(next p == p))"), Verdict::Holds);
    assert_eq!(verdict("always forall p: P :: !served ==> always !p.done"), Verdict::Holds);
    assert_eq!(verdict("always forall p: P :: !p.done ==> always !served"), Verdict::Violated);
}

#[test]
fn an_unfair_lasso_is_rejected() {
    let members = "var x: bool = false; step idle { } step set { x = true; }";
    let Some(lasso) = outcome(members, "temporal(N, formula: eventually x)").evidence else { panic!("it has a run") };
    let Evidence::Network(Witness::Counterexample(found)) = &lasso else { panic!("it is violated") };
    assert_eq!(found.culprits[0].run.steps.iter().flat_map(|it| it.taken.tasks()).collect::<Vec<Task>>().len(), 1);
    let project = load(members, "temporal(N, fair: {set}, formula: eventually x)").unwrap();
    assert!(project.certify(&project.checks()[0], &lasso, &Budget::unlimited()).is_err());
    assert_eq!(certified(&project, &project.checks()[0]).verdict, Verdict::Holds);
}

#[test]
fn the_derived_network_has_every_violation_of_a_topology() {
    let (mut kept, mut refuted) = (0, 0);
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (members, schedule) =
            (peers(rng), pick(rng, &["interleaved", "interleaved", "asynchronous", "synchronous"]));
        let formula = [
            "eventually exists p: P :: p.n == 2",
            "forall p: P :: open ==> (p.n < 2 until p.n == 2)",
            "forall p: P, q: P :: always (p.n == 2 && q.n == 2 ==> p == q)",
            "forall p: P :: EF(p.n == 2) <==> open",
            "AG(forall p: P :: p.n == 1 ==> AF(p.n != 1))",
            "forall p: P :: p.n < 2 unless open",
        ][seed as usize % 6];
        let property = format!("each_topology(N, up_to: {{P: 2}}, schedule: {schedule}, formula: {formula})");
        let project = load(&members, &property).unwrap();
        let Some((truth, _)) = plainly(&claim(&project, 0).as_invariant().unwrap()) else { continue };
        let verdict = certified(&project, &project.checks()[0]).verdict;
        assert!(verdict == Verdict::Holds || matches!(truth, Truth::Violated(_)), "{members}\n{property}");
        kept += usize::from(truth == Truth::Holds);
        refuted += usize::from(verdict == Verdict::Violated);
    }
    assert!(kept > 8 && refuted > 8, "{kept} {refuted}");
}

#[test]
fn a_wrong_fact_about_the_topology_proves_nothing() {
    let members = "sort S; var made: 0..=40 = 0; mutation add when made < 40 { atomic { new S; made = made + 1; } }";
    let property = "each_topology(N, formula: always made < 30, topology: made < 30)";
    assert_eq!(outcome(members, property).verdict, Verdict::Violated);
}
