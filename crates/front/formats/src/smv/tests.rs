//! What is refused and where, beside the nearest texts that are read.

use twinproof_model::System;

use super::*;

const START: &str = "MODULE main VAR p: boolean; q: boolean; n: 0..3; e: {a, b}; w: word[2]; r: array 0..1 of boolean;
    IVAR i: boolean; FROZENVAR f: boolean; DEFINE not_i := !i; later := next(q);\n";

fn model(rest: &str) -> System {
    let kind = read(FileId::default(), &format!("{START}{rest}"));
    System::new("M", kind.unwrap_or_else(|error| panic!("{rest}: {}", error.message)))
}

/// Each case is the rest of a model, the piece that the error must point at, and words of its message.
fn assert_refused(cases: &[(&str, &str, &str)]) {
    for (rest, place, cause) in cases {
        let text = format!("{START}{rest}");
        let error = read(FileId::default(), &text).err().unwrap_or_else(|| panic!("{rest} is read"));
        let found = &text[error.labels[0].0.start..error.labels[0].0.end];
        assert!(found == *place && error.message.contains(cause), "{rest}: {} at {found}", error.message);
        assert!(error.help.is_some(), "{rest}");
    }
}

/// How many constraints there are on the first state, and on a step.
fn constraints(rest: &str) -> (usize, usize) {
    let model = model(rest);
    let (_, machine) = model.machine().unwrap();
    (machine.initial.len(), machine.steps.len())
}

#[test]
fn the_model_goes_on_where_a_specification_ends() {
    let (initial, steps) = constraints("");
    for specification in [
        "SPEC AG n = 1 -> !AF later_on DEFINE later_on := n < 2;",
        "CTLSPEC NAME safe.first[1] := A [p & q U E [p BU 1..2 q]] & ABF 0..2 p;",
        "LTLSPEC i U q V Y p & G [1, 2] X n = 1 -> later",
        "INVARSPEC case i: next(p); TRUE: n in {1, 2}; esac",
        "COMPUTE NAME wait := MAX [AG p, q]",
        "PSLSPEC always ({p; q[*2]} |=> {q}!) && !p until!_ next! q;",
        "PSLSPEC NAME each := forall k in {0:2} : G n == k -> next_event_a!(p)[1:2](q) ? r[0] : case p: q; esac;",
    ] {
        assert_eq!(constraints(specification), (initial, steps), "{specification}");
        assert_eq!(constraints(&format!("{specification} ASSIGN next(p) := p;")), (initial, steps + 1));
        assert!(read(FileId::default(), &format!("{START}{specification}\n next(p) := p;")).is_err());
    }
    model("VAR m: cell; k: cell; SPEC AG v IN m MODULE cell VAR v: boolean; SPEC NAME own := EF v");
    assert_refused(&[
        ("ASSIGN init(p) := TRUE; SPEC AG p\n next(p) := p;", "next", "expected a section"),
        ("LTLSPEC G p; z: boolean;", "z", "expected a section"),
        ("COMPUTE MIN [p, q] q := p;", "q", "expected a section"),
        ("PSLSPEC always p\n next(p) := p;", "next", "expected an operator or `;`"),
        ("PSLSPEC always p &\n z: boolean;", ":", "expected an operator or `;`"),
        ("PSLSPEC always p INIT q;", "INIT", "expected an operator or `;`"),
        ("PSLSPEC always (p INIT (q));", "INIT", "expected `)`"),
    ]);
}

#[test]
fn a_specification_must_make_sense() {
    assert_refused(&[
        ("SPEC AG later_", "later_", "not declared"),
        ("SPEC AG n", "n", "expected a boolean"),
        ("SPEC G p", "G", "keyword"),
        ("LTLSPEC AG p", "AG", "keyword"),
        ("SPEC (AG p) = q", "AG p", "inside a value"),
        ("SPEC EF not_i", "i", "`SPEC` cannot read the input `i`"),
        ("SPEC EF later", "next(q)", "`SPEC` cannot read `next`"),
        ("SPEC NAME z := p LTLSPEC NAME z := q", "z", "two specifications"),
        ("SPEC AG p IN q", "q", "not an instance"),
        ("COMPUTE p", "p", "`MIN` or `MAX`"),
    ]);
}

#[test]
fn inputs_and_next_belong_to_steps() {
    assert_refused(&[
        ("INIT p = i", "i", "`INIT` cannot read the input `i`"),
        ("INVAR TRUE | not_i", "i", "`INVAR` cannot read the input `i`"),
        ("INIT r[toint(i)]", "i", "`INIT` cannot read the input"),
        ("DEFINE both := {not_i, TRUE}; ASSIGN init(p) := both;", "i", "`init(p) :=` cannot read the input"),
        ("ASSIGN p := i;", "i", "`p :=` cannot read the input"),
        ("TRANS next(not_i)", "i", "`next` cannot read the input"),
        ("DEFINE unused := next(i);", "i", "`next` cannot read the input"),
        ("VAR m: cell(i); MODULE cell(x) INIT x", "x", "`INIT` cannot read the input `i`"),
        ("VAR m: cell(!i); MODULE cell(x) TRANS next(x)", "i", "`next` cannot read the input"),
        ("VAR m: cell(i); MODULE cell(x) ASSIGN next(x) := TRUE;", "x", "`i` is declared by `IVAR`"),
        ("INIT next(TRUE)", "next(TRUE)", "`INIT` cannot read `next`"),
        ("FAIRNESS later", "next(q)", "`FAIRNESS` cannot read `next`"),
        ("ASSIGN p := later;", "next(q)", "`p :=` cannot read `next`"),
        ("TRANS next(later)", "next(q)", "no `next` inside"),
        ("ASSIGN f := p;", "f", "only its first value"),
        ("ASSIGN p := q; next(p) := q;", "p", "assigned twice"),
    ]);
    let model = model(
        "IVAR j: word[3]; DEFINE early := p; ASSIGN next(p) := not_i & later; init(f) := early;
        TRANS next(early) = i FAIRNESS i INIT n = sizeof(j)",
    );
    let (_, machine) = model.machine().unwrap();
    let offered: Vec<&str> = machine.definitions.iter().map(|definition| &*definition.name).collect();
    assert_eq!((offered, machine.fairness.len()), (vec!["not_i", "early"], 1));
}

#[test]
fn declarations_are_those_that_nusmv_takes() {
    assert_refused(&[
        ("VAR count: 0..1;", "count", "keyword"),
        ("VAR z: {A, B};", "A", "keyword"),
        ("DEFINE z := 1; next(p) := q;", "next", "keyword"),
        ("VAR self.z: boolean;", "self", "cannot be declared"),
        ("VAR z[1 + 1]: boolean;", "z[1 + 1]", "cannot be declared"),
        ("VAR p: boolean;", "p", "declared twice"),
        ("VAR m: cell; MODULE cell VAR a: boolean;", "a", "both a symbol and a declared name"),
        ("VAR z: {1, 01};", "01", "listed twice"),
        ("VAR z: {FALSE, TRUE};", "FALSE", "only names and integers"),
        ("FROZENVAR m: cell; MODULE cell VAR v: boolean;", "cell", "cannot declare an instance"),
        ("VAR m: array 0..1 of cell; MODULE cell", "cell", "no arrays of modules"),
        ("DEFINE z := {1, later_};", "later_", "not declared"),
        ("DEFINE z := {1, z};", "{1, z}", "defined by itself"),
        ("DEFINE z := [[1, 2], [3]];", "[3]", "another shape"),
        ("DEFINE z := [1, TRUE];", "TRUE", "another type"),
    ]);
    // A module without an instance has no symbols.
    model("INIT p MODULE cell VAR v: {p, c};");
    assert!(read(FileId::default(), &format!("{START} INIT e = c MODULE cell VAR v: {{c, d}};")).is_err());
}

#[test]
fn operands_have_the_types_that_nusmv_asks_for() {
    assert_refused(&[
        ("INIT 1", "1", "expected a boolean"),
        ("INIT p = 1", "1", "expected a boolean"),
        ("INIT p & !0", "0", "expected a boolean"),
        ("INIT p in {0, 1}", "0", "expected a boolean"),
        ("INIT case p: 1; TRUE: q; esac", "1", "expected a boolean"),
        ("ASSIGN init(p) := {TRUE, 0};", "0", "expected a boolean"),
        ("INIT bool(w)", "w", "one bit"),
        ("INIT w = uwconst(n, 2)", "n", "takes a constant"),
        ("INIT w = w << signed(w)", "w", "signed word"),
        ("INIT r[p]", "p", "an index cannot be a boolean"),
        ("INIT n in 0..n", "n", "numbers as its ends"),
        ("INIT n in 3..1", "3..1", "empty"),
        ("INIT n < 2147483648", "2147483648", "only up to 2147483647"),
        ("VAR z: 0..0ub2_11;", "0ub2_11", "expected an integer"),
        ("ASSIGN init(w) := {0ub2_01, 0ub2_10};", "{0ub2_01, 0ub2_10}", "no sets of words"),
    ]);
    model("INIT bool(n) & bool(w[0:0]) & r[word1(p)] & n in -1..+2 & n < 2147483647 & w in 0ub2_01");
}

#[test]
fn a_comment_cannot_start_inside_a_name_or_a_line_marker_inside_a_line() {
    assert_refused(&[("TRANS next(n) = n--1", "n--", "may be part of the name"), ("INIT p # 1 & q", "#", "a section")]);
    assert_eq!(constraints("INIT p --one\n # 7 \"m.smv\"\n & q"), constraints("INIT p & q"));
}

#[test]
fn hyperqb_may_read_a_name_as_an_operator_and_a_name() {
    let models = [model("VAR Fp: boolean; Flag: boolean;")];
    let error =
        |text| read_formula(FileId::default(), text, Dialect::HyperQb, &models).err().map(|error| error.message);
    assert_eq!(error("Forall A . G Fp[A]").unwrap(), "`Fp` may be a name, but HyperQB reads `F p[A]`");
    assert_eq!(error("Forall A . G Flag[A] & F p[A]"), None);
}

#[test]
fn an_assignment_cannot_read_its_own_result() {
    let assign = |text: &str| {
        read(FileId::default(), &format!("MODULE main VAR x: 0..1; y: 0..1; DEFINE d := x = 0; ASSIGN {text};"))
    };
    for text in [
        "init(x) := 1 - x",
        "init(x) := case x = 0 : 1; TRUE : 0; esac",
        "x := case y = 0 : 0; d : 1; TRUE : 0; esac",
        "next(x) := {0, next(d) ? 1 : 0}",
    ] {
        assert!(assign(text).err().unwrap().message.contains("depends on itself"), "{text}");
    }
    assert!(assign("next(x) := case d : {0, 1}; next(y) = 0 : 0..1; esac").is_ok());
}
