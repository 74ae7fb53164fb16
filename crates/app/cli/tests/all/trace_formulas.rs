//! Trace formulas as users write them, in the language and in formula files.

use crate::support::{folder_with, repository, run};

const MODELS: &str = "
    system Free { var bits: [bool; 2] = [false; 2]; loop { bits[0] = any; observe; } }
    system Short { var n: 0..=2 = 0; observe; n = 1; observe; }
    system Unobserved { var n: bool; }
    property copies(a, b) = always a.bits == b.bits;
    property has_twin(P) = forall a in P :: exists b in P :: copies(a, b);";

#[test]
fn formulas_in_the_language_get_their_verdicts_or_a_clear_error() {
    let folder = folder_with("m.twin", MODELS);
    for (property, code, said) in [
        ("has_twin(Free)", 0, "the condition holds"),
        ("!has_twin(Free)", 1, "the condition fails"),
        ("forall a in Free :: !forall b in Free :: copies(a, b)", 0, "there is a run `b`"),
        ("exists a in Free :: exists i in 0..2 :: always a.bits[i]", 0, "<- repeats from here"),
        ("exists a in Free :: forall i in 0..2 :: eventually a.bits[i]", 1, "For every run `a`"),
        ("forall a in Free :: exists b in Short :: always b.n < 2", 1, "no run `b` meets"),
        ("forall a in Short :: always eventually a.n == 1", 0, "the condition holds"),
        ("forall a in Short :: always 2 / (1 - a.n) > 0", 2, "division by zero"),
        ("forall a in Unobserved :: a.n", 1, "n = false"),
        ("forall a in Free :: a.bits[0] ==> exists b in Free :: b.bits[0]", 2, "must come before all else"),
    ] {
        let (found, output) = run(folder.path(), &["check", "m.twin", "-e", property], "");
        assert!(found == code && output.contains(said), "{property} gives {found}:\n{output}");
    }
}

#[test]
fn a_long_array_is_compared_element_by_element() {
    let model = "system S { var t: [bool; 3000] = [false; 3000]; loop { observe; t[2999] = !t[2999]; } }";
    let folder = folder_with("m.twin", model);
    for (body, code) in [
        ("forall i in 0..2999 :: !a.t[i]", 0),
        ("forall i in 0..3000 :: !a.t[i]", 1),
        ("forall i in 0..2 :: !a.t[i - 1]", 2),
        ("forall i in 0..2 :: !a.t[3000 * i]", 2),
    ] {
        let property = format!("forall a in S :: always ({body})");
        let (found, output) = run(folder.path(), &["check", "m.twin", "-e", &property], "");
        assert_eq!(found, code, "{body}\n{output}");
    }
}

#[test]
fn the_time_limit_ends_arithmetic_on_huge_numbers() {
    let folder =
        folder_with("m.twin", "fn square(x: int) -> int = x * x; system S { var n: 0..=3; loop { observe; } }");
    let property = format!("forall a in S :: always {}a.n{} % 7 != 5", "square(".repeat(16), ")".repeat(16));
    let (code, output) = run(folder.path(), &["check", "m.twin", "-e", &property, "--timeout", "0.3"], "");
    assert!(code == 3 && output.contains("the time limit was reached"), "{output}");
}

#[test]
fn formula_files_are_checks_on_the_models_before_them() {
    let folder = folder_with("arbiter.smv", include_str!("../../../../../examples/traces/arbiter.smv"));
    let example = |name| repository().join("examples/traces").join(name).display().to_string();
    for (formula, code) in [("fair_turns.hp", 0), ("same_grants.ah", 1), ("hides_requests.hq", 1)] {
        let (found, output) = run(folder.path(), &["check", "arbiter.smv", &example(formula)], "");
        assert_eq!(found, code, "{output}");
    }
    let (code, output) =
        run(folder.path(), &["check", "arbiter.smv", "arbiter.smv", "arbiter.smv", &example("same_grants.ah")], "");
    assert!(code == 2 && output.contains("one for each quantifier"), "{output}");
}
