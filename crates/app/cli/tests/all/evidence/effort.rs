//! Large models and runs, on which the plain interpreters must be quick, or stop when they are told to.

use twinproof::model::{Interpreter, Property};
use twinproof::{Budget, Project, Rejection, Request, Verdict};

use crate::support::{certified, load};

#[test]
fn an_attack_on_a_workflow_replays_beside_a_large_enumeration() {
    let variants: Vec<_> = (0..40).map(|number| format!("V{number}")).collect();
    let project = load(&format!(
        "enum E {{ {} }} workflow W {{ agents A; relation r(A), s(E); oracle o(a: A);
        forall a: A, b: A, c: A, d: A, e: A, f: A {{ r += (a) if o(b) && c == d && e == f; }} }}
        check c: noninterference(W, agents: stubborn);",
        variants.join(", ")
    ));
    assert_eq!(certified(&project, &project.checks()[0]).verdict, Verdict::Violated);
}

#[test]
fn one_step_of_a_workflow_can_be_stopped() {
    let project = load(
        "workflow W { agents A; relation r(A), q(A); oracle o(a: A);
        forall a: A { r += (a) if o(a) && forall b: A, c: A, d: A :: !q(b) || q(c) || q(d); } }
        check one: invariant(W, condition: forall a: A :: !r(a));
        check two: noninterference(W, agents: stubborn);",
    );
    for check in project.checks() {
        let text = serde_json::to_string(&certified(&project, check).evidence).unwrap();
        let evidence = serde_json::from_str(&text.replace(r#""sizes":[1]"#, r#""sizes":[20]"#)).unwrap();
        let verify = |budget: Budget| twinproof::evidence::verify(&check.property, &evidence, &budget);
        assert_eq!(verify(Budget::unlimited()), Ok(Verdict::Violated));
        assert!(matches!(verify(Budget::unlimited().with_fuel(1000)), Err(Rejection::Stopped(_))));
    }
}

#[test]
fn a_state_may_have_very_many_events() {
    for system in ["P || Q", "determinize(P)"] {
        let project = load(&format!(
            "system P {{ event v(u16); emit v(any); }} automaton Q {{ init s; }} check c: reachable({system}, event: {{v}});"
        ));
        let Property::Reachable(claim) = &project.checks()[0].property else { panic!("another property") };
        let twinproof::model::Reachability::Target(system, _) = &**claim else { panic!("another claim") };
        let mut system = Interpreter::new(system, &Budget::unlimited());
        let initial = system.initial().unwrap();
        assert_eq!(system.edges(initial[0]).unwrap().len(), 1 << 16);
        assert_eq!(system.after(&initial, "v(7)").unwrap().len(), 1);
    }
}

#[test]
fn whole_arrays_count_towards_the_operations_of_an_expression() {
    let loaded = |rounds: u32, body: &str| {
        let text = format!(
            "system P {{ var x: [0..=3; 100000]; fn f(a: [int; 100000]) -> bool = a[0] == 0;
            fn g(a: [0..=3; 100000]) -> bool = a[0] == 0; assume forall i in 0..{rounds} :: {body}; }}"
        );
        Project::load(&Request::text(&text)).map(drop).map_err(|error| error.to_string())
    };
    for body in ["x == x", "f(x)", "g([x[0]; 100000])"] {
        assert_eq!(loaded(100, body), Ok(()));
        assert!(loaded(10_000, body).is_err_and(|error| error.contains("operations")), "{body}");
    }
    assert_eq!(loaded(100_000, "g(x) && x[i] == 0"), Ok(()));
}

#[test]
fn constant_time_follows_a_quantifier_as_far_as_it_goes_in_linear_size() {
    let model = |length: usize, condition: &str| {
        load(&format!(
            "system P {{ var k: [u8; {length}]; var g: [u8; {length}]; var ok: bool = false; ok = {condition}; }}
            check c: constant_time(P, secret: {{k}});"
        ))
    };
    for (condition, verdict) in [
        ("forall i in 0..3 :: k[i] == g[i]", Verdict::Violated),
        ("forall i in 1..3 :: g[i] == (if i == 3 { k[0] } else { 0 })", Verdict::Holds),
        ("exists i in 1..3 :: g[i] == (if i == 1 { k[0] } else { 0 })", Verdict::Violated),
        ("exists i in 0..3 :: g[i] == 0 || i == 0 || k[i] == 0", Verdict::Holds),
        ("forall b: bool :: g[0] == (if b { g[1] } else { 0 })", Verdict::Holds),
        ("forall b: bool :: g[0] == (if b { 0 } else { k[0] })", Verdict::Violated),
    ] {
        let project = model(3, condition);
        assert_eq!(certified(&project, &project.checks()[0]).verdict, verdict, "{condition}");
    }
    assert_eq!(model(4096, "forall i in 0..4096 :: k[i] == g[i]").checks().len(), 1);
}
