//! Models that each need one of the engine's methods, and evidence that must not be accepted.

use serde_json::{Value, json};
use twinproof::report::terminal;
use twinproof::{Budget, Rejection};
use twinproof_smt::Solver;
use twinproof_symbolic::{Problem, Unrolled, Unrolling};

use crate::support::{certified, load};

const MODELS: &str = include_str!("methods.twin");

#[test]
fn each_method_gives_its_verdict_with_evidence() {
    let project = load(MODELS);
    for check in project.checks() {
        let (outcome, stated) = (certified(&project, check), MODELS[check.span.end..].split("// ").nth(1).unwrap());
        assert!(stated.starts_with(terminal::word(outcome.verdict)), "{}", terminal::outcome(&outcome));
        assert!(outcome.evidence.is_some(), "{}", check.name);
    }
}

/// The evidence for one check, changed, and then held against the same or another.
fn recheck([found_for, held_against]: [&str; 2], change: impl Fn(&mut Value)) -> String {
    let project = load(MODELS);
    let check = |name: &str| project.checks().iter().find(|check| check.name == name).unwrap();
    let mut evidence = json!(project.run(check(found_for), true, &Budget::unlimited()).unwrap().evidence);
    change(&mut evidence["programs"]);
    match project.certify(check(held_against), &serde_json::from_value(evidence).unwrap(), &Budget::unlimited()) {
        Err(Rejection::Invalid(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn wrong_evidence_is_rejected() {
    let each_region = |key: &'static str, value: Value| {
        move |witness: &mut Value| {
            let regions = witness["certificate"]["proof"]["inductive"].as_array_mut().unwrap();
            regions.iter_mut().for_each(|region| *region.pointer_mut(key).unwrap() = value.clone());
        }
    };
    let rejections = [
        (recheck(["in_step"; 2], each_region("/claims", json!("(true 0)"))), "not inductive"),
        (recheck(["in_step"; 2], each_region("/claims", json!("(false 0)"))), "at the start"),
        (recheck(["in_step"; 2], each_region("/claims", json!("((exit) 0)"))), "does not fit"),
        (recheck(["in_step"; 2], each_region("/pace/steps", json!([null, null]))), "stall"),
        (recheck(["in_step"; 2], each_region("/position/at", json!([0, 999]))), "does not exist"),
        (recheck(["ranked", "may_stall"], |_| {}), "not inductive"),
        (
            recheck(["looks_ahead"; 2], |w| w["certificate"]["proof"]["bounded"]["strategies"] = json!([])),
            "more observations",
        ),
        (recheck(["in_range"; 2], |w| w["certificate"]["no_faults"] = json!([])), "no fault"),
        (
            recheck(["overshoots"; 2], |w| w["refutation"]["runs"][0]["states"][0][0] = json!(21)),
            "not one of its program",
        ),
        (recheck(["overshoots"; 2], |w| w["refutation"]["exclusion"] = Value::Null), "excludes no"),
        (
            recheck(["overshoots"; 2], |w| {
                let few = json!({"open": 1, "counted": 1});
                w["refutation"]["exclusion"] = json!({"bounded": {"unrolling": few, "reach": few, "strategies": []}});
            }),
            "may answer",
        ),
    ];
    rejections.iter().for_each(|(reason, part)| assert!(reason.contains(part), "`{part}` is not in: {reason}"));
}

#[test]
fn faults_and_unfit_formulas_are_errors() {
    let errors = [
        ("var n: int; var r: 0..=9 = 0; assume n >= 0; r = n; observe;", "always true", "outside `0..=9`"),
        (
            "var n: int = 0; var t: [int; 20] = [0; 20]; loop { observe; t[n] = 1; n = n + 1; }",
            "always true",
            "index 20",
        ),
        ("var n: int; observe; n = 1 / (n - 77);", "always true", "division by zero"),
        ("var n: int; var t: [int; 2]; assume n >= 0; observe;", "always a.t[a.n] == a.t[a.n]", "outside an array"),
        ("var n: int = 0; loop { observe; }", "eventually a.n == 1 && always eventually a.n == 2", "`n` is unbounded"),
    ];
    for (program, body, message) in errors {
        let project = load(&format!("system P {{ {program} }} check c: forall a in P :: {body};"));
        let error = project.run(&project.checks()[0], false, &Budget::unlimited()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_large_monitor_and_a_large_table_end_with_the_budget() {
    let rules: Vec<String> = (0..5).map(|at| format!("(a.t[{at}] > 0 ==> next a.t[{at}] > 1)")).collect();
    let project = load(&format!(
        "system P {{ var t: [int; 1000]; var k: 0..1000; t[0] = t[k]; observe; }}
         check c: forall a in P :: always ({});",
        rules.join(" && ")
    ));
    let (formula, short) =
        (project.checks()[0].property.trace_formula().unwrap(), || Budget::unlimited().with_fuel(500));
    assert!(Problem::new(formula, &short()).is_err());
    let (problem, solver) = (Problem::new(formula, &Budget::unlimited()).unwrap(), Solver::new(&short()));
    assert!(Unrolled::new(&problem, 0..1, Unrolling { open: 0, counted: 0 }, &solver.terms).extend(&solver).is_err());
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    let project = load(
        "system P { var n: int; assume n < n; observe; }  check c: forall a in P :: always false;
         system K { var key: int = 0; if key > 0 { key = 1; } }  check d: constant_time(K, secret: {key});",
    );
    for (check, cause) in project.checks().iter().zip(["no run of `P`", "cannot differ"]) {
        let error = project.run(check, false, &Budget::unlimited()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
