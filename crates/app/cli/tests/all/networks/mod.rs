//! Networks: the corners of their language, their faults, their evidence, and what is shown.

mod bounds;
mod constants;
mod generate;
mod lemmas;
mod random;
mod temporal;

use std::num::NonZeroUsize;

use twinproof::evidence::network::Witness;
use twinproof::report::terminal;
use twinproof::{Budget, Evidence, Limits, Outcome, Project, Request, Verdict};

use crate::support::certified;

fn load(members: &str, property: &str) -> Result<Project, twinproof::Error> {
    Project::load(&Request::text(format!("network N {{ {members} }} check c: {property};")))
}

fn outcome(members: &str, property: &str) -> Outcome {
    let project = load(members, property).unwrap();
    certified(&project, &project.checks()[0])
}

fn error(members: &str, property: &str) -> String {
    let run = |project: Project| project.run(&project.checks()[0], false, &Budget::unlimited());
    load(members, property).and_then(run).map(|outcome| outcome.verdict).unwrap_err().to_string()
}

const FILTER: &str = "
    var victim: [0..=4; 4] = [0; 4];
    process T(id: 1..=4) {
      var stage: 0..=3 = 0;
      var level: 0..=3 = 0;
      step raise when stage == 0 { level = level + 1; stage = 1; }
      step give_way when stage == 1 { victim[level] = id; stage = 2; }
      step pass when stage == 2 && (victim[level] != id || (forall t: T :: t == self || t.level < level)) {
        stage = if level == 3 { 3 } else { 0 };
      }
      step leave when stage == 3 { level = 0; stage = 0; }
    }
    init { for i in 1..=4 { new T(i); } }";

#[test]
fn identifiers_are_exchanged_only_while_nothing_computes_with_them() {
    let notes =
        |condition| outcome(FILTER, &format!("invariant(N, condition: forall s: T, t: T :: {condition})")).notes;
    assert!(notes("s == t || s.stage != 3 || t.stage != 3")[0].ends_with("up to renaming."));
    assert!(notes("s.id <= t.id || s.stage != 3 || t.stage != 3")[0].ends_with(" states."));
    assert_eq!(
        outcome(FILTER, "invariant(N, condition: forall t: T :: t.id != 3 || t.stage != 3)").verdict,
        Verdict::Violated
    );
}

#[test]
fn the_number_of_threads_changes_no_run() {
    let members = "process P { var n: 0..=3 = 0; step up when n < 3 { n = n + 1; } } init { for i in 0..7 { new P; } }";
    let project = load(members, "invariant(N, symmetry: false, condition: exists p: P :: p.n < 2)").unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let budget = Budget::new(&Limits { threads: NonZeroUsize::new(threads), ..Limits::default() });
        terminal::outcome(&project.run(&project.checks()[0], false, &budget).unwrap())
    });
    assert!(one == three && one.contains("after 14"), "{one}\n{three}");
}

#[test]
fn a_network_that_its_guards_keep_finite_needs_no_bound() {
    let members = "sort S; var made: int = 0; mutation add when made < 3 { atomic { new S; made = made + 1; } }";
    let found = outcome(members, "invariant(N, condition: made <= 3)");
    assert_eq!((found.verdict, &found.notes[1][..]), (Verdict::Holds, "The network never outgrows `{S: 3}`."));
}

#[test]
fn a_violation_that_needs_many_members_is_found_and_a_bound_hides_it() {
    let members = "sort S; var made: 0..=20 = 0; mutation add when made < 20 { atomic { new S; made = made + 1; } }";
    assert_eq!(outcome(members, "invariant(N, condition: made < 12)").verdict, Verdict::Violated);
    let bounded = outcome(members, "invariant(N, up_to: {S: 11}, condition: made < 12)");
    assert!(bounded.verdict == Verdict::Holds && bounded.story.summary.contains("`{S: 11}`"));
}

#[test]
fn a_fresh_member_is_never_one_that_the_mutation_has_deleted() {
    let members = "sort S; var same: bool = false; init { new S; }
        mutation swap(old: S) { delete old; let fresh = new S; same = fresh == old; }";
    for bound in ["", "up_to: {S: 2},"] {
        assert_eq!(outcome(members, &format!("invariant(N, {bound} condition: !same)")).verdict, Verdict::Holds);
    }
}

#[test]
fn faults_are_errors_with_the_run_that_reaches_them() {
    let referred =
        "sort S; process P(at: S) { } mutation add { let s = new S; new P(s); } mutation drop(s: S) { delete s; }";
    let message = error(referred, "invariant(N, condition: true)");
    assert!(message.contains("a live process refers to it") && message.contains("`add`"), "{message}");
    let stale = "sort S; relation r(S); init { new S; } mutation m(a: S, b: S) { delete a; r += (b); }";
    assert!(error(stale, "invariant(N, condition: true)").contains("used after it was deleted"));
    let reading = |value: &str| {
        format!(
            "process P {{ var f: bool = true; }} var v: bool = true; init {{ new P; new P; }}
            mutation m(a: P, b: P) {{ delete a; v = {value}; }}"
        )
    };
    for value in ["a == b || b.f", "a != b ==> b.f", "if a == b { true } else { b.f }", "!(a != b && !b.f)"] {
        assert_eq!(outcome(&reading(value), "invariant(N, condition: v)").verdict, Verdict::Holds, "{value}");
    }
    assert!(error(&reading("a != b || b.f"), "invariant(N, condition: v)").contains("used after it was deleted"));
}

#[test]
fn a_fault_among_constants_counts_only_where_a_run_reaches_it() {
    let members = |first| {
        format!(
            "var x: bool = {first}; init {{ new P; }}
             process P {{ step s when x && (forall i in 0..=2 :: 6 / i > 3) {{ x = false; }} }}"
        )
    };
    assert_eq!(outcome(&members(false), "invariant(N, condition: !x)").verdict, Verdict::Holds);
    assert!(error(&members(true), "invariant(N, condition: true)").contains("division by zero"));
}

#[test]
fn an_unused_int_is_not_renamed() {
    let [int, range] = ["int", "0..=3"].map(|ty| {
        let members =
            format!("process P(v: {ty}) {{ }} mutation m(v: 0..=3) {{ new P(v); }} mutation k(p: P) {{ delete p; }}");
        outcome(&members, "invariant(N, up_to: {P: 5}, condition: true)").notes
    });
    assert_eq!(int, range);
}

#[test]
fn the_time_limit_ends_the_renaming_of_wide_states() {
    let members = "sort S; process P(s: S) { var on: bool = false; step go { on = !on; } }
        init { for i in 0..1000 { let s = new S; new P(s); } }";
    let project = load(members, "invariant(N, condition: true)").unwrap();
    let budget = Budget::new(&Limits { time: Some(std::time::Duration::from_secs(1)), ..Limits::default() });
    assert_eq!(project.run(&project.checks()[0], false, &budget).unwrap().verdict, Verdict::Unknown);
}

#[test]
fn a_step_that_only_renames_is_not_denied() {
    let members = "sort S; relation token(S); init { let a = new S; new S; token += (a); }
        mutation pass(a: S, b: S) when token(a) { atomic { token -= (a); token += (b); } }";
    let notes = outcome(members, "invariant(N, condition: exists s: S :: token(s))").notes;
    assert_eq!(notes, ["No step leads out of the initial states, up to renaming."]);
}

#[test]
fn a_mutation_is_not_blamed_for_what_a_process_changes() {
    let members = "var armed: bool = false; relation r(P); init { let p = new P; r += (p); }
        process P { step cut when armed { r -= (self); } } mutation arm { armed = true; }";
    let text = terminal::outcome(&outcome(members, "invariant(N, condition: forall p: P :: r(p))"));
    assert!(text.contains("No mutation moves after step 1 of the run, which is the mutation `arm`."), "{text}");
}

#[test]
fn mistakes_are_named() {
    let plain = "invariant(N, condition: true)";
    for (members, property, message) in [
        ("sort S; var x: S;", plain, "a shared variable cannot hold a member"),
        ("sort S; mutation m(s: S) { let n = s as int; }", plain, "expected `int`, found `S`"),
        ("sort S; mutation m(s: S) { let both = [s, s]; }", plain, "an array cannot hold members"),
        ("sort S; process P { step s { new S; } }", plain, "only a mutation or `init`"),
        ("process P(a: bool) { step s { a = true; } }", plain, "a parameter or a counter cannot be assigned"),
        ("process P { var x: bool; }", "invariant(N, condition: forall p: P :: p.y)", "no parameter or variable `y`"),
        ("sort S; mutation m { atomic { unordered { new S; } } }", plain, "`unordered` stands directly in a mutation"),
        ("mutation m { while true { } }", plain, "a network has no such statement"),
        (
            "sort S, T; mutation m { new S; new T; }",
            "noninference(bounded(N, up_to: {S: 1}), high: {m})",
            "`T` needs a bound",
        ),
        ("sort S; init { new S; new S; }", "invariant(N, up_to: {S: 1}, condition: true)", "`init` alone makes 2"),
        ("sort S; mutation m { new S; }", "noninference(N, high: {m})", "a system only within bounds"),
        ("const sort S; mutation m { new S; }", plain, "`S` is a constant sort"),
        ("const sort S; mutation m(s: S) { delete s; }", plain, "`S` is a constant sort"),
        ("sort S; step s { new S; }", plain, "only a mutation or `init`"),
        ("sort S; const relation r(S);", plain, "the members of `S` can"),
        ("const sort S; const relation r(S); step s(x: S) { r += (x); }", plain, "`r` is constant"),
        ("var x: bool; axiom x;", plain, "`x` can change"),
        ("const sort S; axiom forall a: S :: a <= a;", plain, "have no order"),
        ("const sort S;", "temporal(N, up_to: {}, formula: always true)", "`S` needs a bound"),
        (
            "const sort S; axiom exists a: S, b: S :: a != b;",
            "invariant(N, up_to: {S: 1}, condition: true)",
            "no model",
        ),
        ("fn f() -> bool; axiom f() && !f();", plain, "no model"),
        ("var x: bool;", "temporal(N, formula: x)", "only of the first state"),
        ("var x: bool;", "temporal(N, fair: {go}, formula: always x)", "no step or mutation named `go`"),
        ("sort S; mutation m { new S; }", "temporal(N, formula: always true)", "needs bounds"),
        (
            "sort S; mutation m { new S; }",
            "temporal(N, up_to: {S: 1}, formula: forall s: S :: always s == s)",
            "only over the first members",
        ),
        (
            "sort S; init { new S; } mutation m { atomic { if true { let s: S = any; delete s; } new S; } }",
            "temporal(N, up_to: {S: 1}, formula: always forall s: S :: next s == s)",
            "can replace one",
        ),
        ("var x: bool;", "each_topology(N, formula: AG(eventually x))", "in LTL or in CTL"),
        (
            "var x: bool; process P { step s { x = true; } }",
            "invariant(N, schedule: synchronous, condition: x)",
            "only their own",
        ),
    ] {
        let found = error(members, property);
        assert!(found.contains(message), "{members}\n{found}");
    }
}

#[test]
fn forged_evidence_is_rejected() {
    let members = "sort S; relation r(S); mutation add { let s = new S; r += (s); }";
    let (broken, sound) =
        ("invariant(N, condition: forall s: S :: r(s))", "invariant(N, condition: forall s: S :: r(s) || !r(s))");
    let rejects = |property, witness| {
        let project = load(members, property).unwrap();
        project.certify(&project.checks()[0], &Evidence::Network(witness), &Budget::unlimited()).is_err()
    };
    let Some(Evidence::Network(Witness::Counterexample(found))) = outcome(members, broken).evidence else {
        panic!("it has a run")
    };
    let Some(Evidence::Network(proof)) = outcome(members, sound).evidence else { panic!("it has a proof") };
    assert!(rejects(broken, proof) && rejects(sound, Witness::Counterexample(found.clone())));
    assert!(rejects(sound, Witness::Exhausted { sizes: vec![2], up_to_renaming: true }), "it can outgrow any size");
    assert!(rejects(
        "invariant(N, up_to: {S: 0}, condition: forall s: S :: r(s))",
        Witness::Counterexample(found.clone())
    ));
    let mut shortcut = found;
    shortcut.run.start = shortcut.run.steps.remove(0).to;
    assert!(rejects(broken, Witness::Counterexample(shortcut)));
}
