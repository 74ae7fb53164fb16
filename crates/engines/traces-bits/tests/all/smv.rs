//! What NuSMV's constructs and each dialect's operators mean, and what is refused.

use twinproof_budget::Budget;
use twinproof_checker::{Verdict, verify};
use twinproof_formats::smv::{Dialect, read, read_formula};
use twinproof_model::Property;
use twinproof_source::FileId;
use twinproof_traces_bits::decide;

use crate::machine;

/// Whether it holds, or the error. Runs are certified.
fn check(model: &str, dialect: Dialect, text: &str) -> Result<bool, String> {
    let formula = read_formula(FileId::default(), text, dialect, &[machine(model)]).map_err(|error| error.message)?;
    let finding = decide(&formula, true, &Budget::unlimited()).map_err(|halt| halt.to_string())?;
    let checked = verify(&Property::Traces(formula), finding.evidence.as_ref().unwrap(), &Budget::unlimited());
    assert_eq!(checked, Ok(finding.verdict), "{text}");
    Ok(finding.verdict == Verdict::Holds)
}

#[test]
fn constants_have_the_values_that_nusmv_gives_them() {
    for claim in [
        "-7 / 5 = -1 & -7 mod 5 = -2 & 7 / -5 = -1 & 7 mod -5 = 2",
        "1 + 2 * 3 = 7 & 5 - 2 - 1 = 2 & (FALSE -> FALSE -> FALSE) & (TRUE | TRUE & FALSE) & (TRUE xnor TRUE)",
        "3 in 1..2 union {3} & !(4 in 1..3) & (FALSE ? 1 : TRUE ? 2 : 3) = 2",
        "abs(-3) = max(2, 3) & min(2, 3) = count(TRUE, FALSE, TRUE) & toint(TRUE) = 1 & bool(2)",
        "0ub4_1010 :: 0ub2_01 = 0ud6_41 & 0uh_f3[5:2] = 0ub_1100 & 0ud4_15 + 0ud4_2 = 0ud4_1 & !0ub2_01 = 0ub2_10",
        "resize(-0sd8_99, 4) = -0sd4_3 & extend(-0sd4_3, 4) = -0sd8_3 & unsigned(-0sd4_1) >> 2 = uwconst(3, 4)",
        "-0ub2_01 :: 0ub2_01 = 0ub4_1101 & +3 = 3 & 0ub2_11 << 2 = 0ub2_00",
        &format!("{}0{} = 3", "max(abs(-3), min(7, ".repeat(30), " mod 5))".repeat(30)),
    ] {
        let model = format!("MODULE main DEFINE claim := {claim};");
        assert_eq!(check(&model, Dialect::HyperLasso, "forall A. claim[A]"), Ok(true), "{claim}");
    }
}

#[test]
fn modules_arrays_symbols_inputs_and_fairness_shape_the_runs() {
    let model = "
        MODULE cell(carry)
        VAR value: boolean;
        ASSIGN init(value) := FALSE; next(value) := value xor carry;
        DEFINE out := value & carry;

        MODULE main
        IVAR tick: boolean;
        FROZENVAR slot: 1..2;
        VAR low: cell(tick); high: cell(low.out); mode: {idle, busy, 3}; marks: array 1..2 of 0..1;
            twice: {0, 2, 4}; clock: 0..4;
        DEFINE either := {idle, busy}; mine := marks[slot];
        ASSIGN
            next(mode) := case tick: either; TRUE: 3; esac;
            marks[1] := 1; twice := 2 * slot;
            init(clock) := 0; next(clock) := (clock + 1) mod 5; -- nothing depends on it
        INVAR marks[2] = 0
        FAIRNESS tick
        LTLSPEC G F tick /-- left
            alone --/";
    for (formula, holds) in [
        ("forall A. G F (high.value[A] & low.value[A])", true),
        ("forall A. F G high.value[A]", false),
        ("forall A. G (tick[A] <-> X (mode[A] != 3))", true),
        ("exists A. (X G (mode[A] = busy)) & G tick[A]", true),
        ("forall A. G (mine[A] + slot[A] = 2 & marks[1][A] = 1 & twice[A] != 0)", true),
        ("forall A. exists B. G (slot[A] != slot[B] & (low.out[A] <-> low.out[B]))", true),
    ] {
        assert_eq!(check(model, Dialect::HyperLasso, formula), Ok(holds), "{formula}");
    }
}

#[test]
fn the_rarer_forms_of_the_manual_are_read() {
    let model = r#"
        # 1 "ring.smv"
        MODULE cell(left) DEFINE left.ack := TRUE; seen := ack;
        MODULE main
        VAR c-1: cell(c-2); c-2: cell(c-1); "a b": (boolean); p.0: 0..1; n: 0..1; mixed: {off, 00, 1, 7};
        DEFINE table := [[1, 2], [3, 4]]; some := {0, 1}; same := case "a b": some; TRUE: some; esac;
            cell := table[n][p.0]; is_n := mixed = n; is_five := mixed = 5;
        ASSIGN n := same; p.0 := 1; mixed := case "a b": (n = 0 ? 0 : n); TRUE: off; esac;"#;
    for formula in [
        "forall A. G (c-1.seen[A] & cell[A] = 2 * n[A] + 2 & !is_five[A])",
        "exists A. is_n[A] & n[A] = 0 & X (is_n[A] & n[A] = 1 & X !is_n[A])",
    ] {
        assert_eq!(check(model, Dialect::HyperLasso, formula), Ok(true), "{formula}");
    }
}

#[test]
fn each_dialect_groups_as_its_own_tool_does() {
    let model = "MODULE main VAR t: boolean; f: boolean; n: 0..3; ASSIGN t := TRUE; f := FALSE; n := 3;";
    for (dialect, formula, holds) in [
        (Dialect::AutoHyper, r#"forall A. "f"_A -> "f"_A -> "f"_A"#, false),
        (Dialect::HyperQb, "Forall A . f[A] -> f[A] -> f[A]", true),
        (Dialect::HyperQb, "Forall A . f[A] & t[A] = G f[A]", true),
        (Dialect::HyperLasso, "forall A. f[A] & t[A] -> t[A]", false),
        (Dialect::HyperLasso, "forall A. f[A] & t[A] xor t[A]", false),
        (Dialect::HyperLasso, "forall A. 2 + n[A] mod 2 = 3 & 7 mod n[A] + 1 = 3", true),
        (Dialect::AutoHyper, "forall A. {3 = \"n\"_A --1\n} -- a comment", false),
        (Dialect::AutoHyper, r#"forall A. GF{!"n"_A = 2} & {"n"_A-1+1 = 1} & ("t"_A W 0) & !("f"_A M 1)"#, true),
    ] {
        assert_eq!(check(model, dialect, formula), Ok(holds), "{formula}");
    }
}

#[test]
fn faults_and_dead_ends_count_only_where_a_run_reaches_them() {
    let counter = |rule: &str| format!("MODULE main VAR x: 0..3; ASSIGN init(x) := 0; {rule}");
    let (safety, liveness) = ("forall A. G (x[A] < 3)", "forall A. F (x[A] = 2)");
    for (rule, formula, expected) in [
        ("next(x) := x + 1;", safety, Err("the model has a fault: the value 4 is outside `0..=3`")),
        ("next(x) := x = 2 ? 0 : x + 1;", safety, Ok(true)),
        (
            "next(x) := case x < 2: x + 1; esac;",
            safety,
            Err("the model has a fault: no condition of this `case` holds"),
        ),
        ("next(x) := toint(0ub2_01 << (x + 3));", safety, Err("the model has a fault: the value 3 is outside `0..=2`")),
        ("TRANS next(x) = x + 1", safety, Ok(false)),
        ("TRANS next(x) = x + 1", liveness, Ok(true)),
        (
            "TRANS next(x) = x + 1",
            "forall A. G F (x[A] = 2)",
            Err("this formula needs whole runs, and a run of `M` is cut off or hangs"),
        ),
        ("TRANS x < 3 & next(x) = 2", "forall A. G F (x[A] = 2)", Ok(true)),
    ] {
        assert_eq!(
            check(&counter(rule), Dialect::HyperLasso, formula),
            expected.map_err(String::from),
            "{rule} {formula}"
        );
    }
}

#[test]
fn what_is_wrong_or_unsupported_is_named() {
    let deep = format!("DEFINE d := {}1;", "(".repeat(5000));
    for (rest, message) in [
        ("VAR p: process main;", "`process` is not supported"),
        ("VAR n: integer;", "the type `integer` is not supported"),
        ("COMPASSION (TRUE, TRUE)", "`COMPASSION` is not supported"),
        ("VAR m: main;", "the module `main` contains itself"),
        ("DEFINE a := b; b := a;", "`a` is defined by itself"),
        ("VAR a: boolean; DEFINE a := TRUE;", "`a` is declared twice"),
        (
            "VAR a: boolean; b: boolean; ASSIGN next(a) := next(b); next(b) := !next(a);",
            "the assignments that `a` depends on form a cycle",
        ),
        ("VAR a: 0..3; ASSIGN init(a) := TRUE;", "expected an integer, found a boolean"),
        ("VAR a: 0..3; INIT next(a) = 1", "`INIT` cannot read `next`"),
        ("DEFINE w := 0sd4_9;", "this is no number, or does not fit its width"),
        ("DEFINE w := uwconst(16, 4);", "this does not fit an unsigned word[4]"),
        ("VAR a: 0..3; ASSIGN init(a) := {};", "expected an expression, found `{`"),
        ("VAR a: array 0..99999999 of boolean;", "a model has at most 16384 variables and instances"),
        (&deep, "this nests more than 1000 levels deep"),
    ] {
        let text = format!("MODULE main {rest}");
        let reading =
            std::thread::Builder::new().stack_size(64 << 20).spawn(move || read(FileId::default(), &text).map(drop));
        assert_eq!(reading.unwrap().join().unwrap().unwrap_err().message, message);
    }
}
