//! The files of mypyvy: what they mean, what is refused, and what is shown.

use twinproof::report::terminal;
use twinproof::{Budget, Outcome, Project, Request, Verdict};

use crate::support::{certified, folder_with, run};

const LEASES: &str = include_str!("../../../../../examples/protocols/leases.pyv");

fn load(text: &str) -> Result<Project, twinproof::Error> {
    let folder = folder_with("model.pyv", text);
    Project::load(&Request::files([folder.path().join("model.pyv")]))
}

fn outcome(text: &str) -> Outcome {
    let project = load(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    certified(&project, &project.checks()[0])
}

fn error(text: &str) -> String {
    let run = |project: Project| project.run(&project.checks()[0], false, &Budget::unlimited());
    load(text).and_then(run).map(|outcome| terminal::word(outcome.verdict)).unwrap_err().to_string()
}

#[test]
fn an_invariant_with_exists_is_inferred_and_z3_certifies_it() {
    let folder = folder_with("leases.pyv", format!("\u{feff}{}", LEASES.replace('\n', "\r\n")));
    let (code, printed) = run(folder.path(), &["check", "leases.pyv", "--evidence", "proof.json"], "");
    assert!(code == 0 && printed.contains("`one_leader` holds") && printed.contains("exists "), "{printed}");
    let (code, printed) =
        run(folder.path(), &["certify", "--evidence", "proof.json", "leases.pyv", "--solver", "z3"], "");
    assert_eq!(code, 0, "{printed}");
}

#[test]
fn a_run_is_shown_in_the_names_of_the_file() {
    let folder = folder_with("leases.pyv", LEASES.replace("& (forall M. !granted(n, t, M))", ""));
    let (code, printed) = run(folder.path(), &["check", "leases.pyv"], "");
    assert_eq!(code, 1, "{printed}");
    for part in
        ["After 4 steps", "`one_leader` fails", "take_lead(n = node1, t = term1, q = quorum1)", "leads(node2, term1)"]
    {
        assert!(printed.contains(part), "{part}: {printed}");
    }
}

#[test]
fn each_form_means_what_it_does_in_mypyvy() {
    let head = "sort s\nmutable relation a(s)\nmutable relation b(s)\nmutable constant c: s\ninit !a(X) & !b(X)\n";
    let set_a = "transition t(x: s) modifies a new(a(X)) <-> a(X) | X = x\n";
    for (rest, verdict) in [
        // What is not modified stays, and what is modified and not mentioned is free.
        (format!("{set_a}safety !b(X)"), Verdict::Holds),
        ("transition t() modifies a, b a'(X) <-> a(X)\nsafety !b(X)".into(), Verdict::Violated),
        ("transition t() modifies c true\ninit a(X) -> X = c\nimmutable constant d: s\ninit c = d\nsafety c = d".into(), Verdict::Violated),
        // A capital is bound around the whole transition.
        ("transition t(x: s) modifies a X = x & new(a(X))\nsafety a(X) -> X = Y".into(), Verdict::Holds),
        ("twostate definition copy(x: s) = (b'(x) <-> a(x))\ntransition u() modifies b copy(X)\n".to_owned() + set_a + "safety b(X) -> a(X)", Verdict::Holds),
        (format!("derived relation both(s): both(X) <-> a(X) & !b(X)\n{set_a}safety !both(X)"), Verdict::Violated),
        (format!("zerostate definition same(x: s, y: s) = x = y\n{set_a}safety a(X) & a(Y) -> same(X, Y)"), Verdict::Violated),
        ("transition t(x: s) modifies c new(c) = if a(x) then x else c\nimmutable constant d: s\ninit c = d\nsafety let e = c in e = d".into(), Verdict::Holds),
        (format!("{set_a}safety !(a(X) & a(Y) & a(Z) & distinct(X, Y, Z))"), Verdict::Violated),
        ("mutable constant n: int\ninit n = 3\ntransition t() modifies n new(n) = n + 2\nsafety n > 2".into(), Verdict::Holds),
        ("mutable constant n: int\ninit n = 3\ntransition t() modifies n new(n) = n - 2\nsafety n * n > 0 & n >= 0 - 2".into(), Verdict::Violated),
    ] {
        assert_eq!(outcome(&format!("{head}{rest}")).verdict, verdict, "{rest}");
    }
}

#[test]
fn a_proof_says_what_it_leaves_out() {
    let found = outcome(&format!("{LEASES}invariant [nobody] !leads(N, T)\nsat trace {{ grant }}"));
    assert_eq!(found.verdict, Verdict::Holds);
    assert!(found.notes[0].contains("`nobody`") && found.notes[1].contains("`trace`"), "{:?}", found.notes);
    let claimed = LEASES.replace("safety", "invariant") + "invariant !leads(N, T)";
    assert_eq!(outcome(&claimed).verdict, Verdict::Violated);
    let stuck = outcome("mutable relation on\ninit !on\ntransition t() modifies on on & new(on)\nsafety !on");
    assert!(stuck.notes[0].contains("no transition is possible"), "{:?}", stuck.notes);
}

#[test]
fn a_file_without_a_first_state_or_a_claim_is_refused() {
    assert!(error(&format!("{LEASES}axiom !member(N, Q)")).contains("no state meets"));
    assert!(error("sort s").contains("nothing to check"));
    assert!(error(&LEASES.replace("leads(M, T) ->", "leads(T, M) ->")).contains("`term`"));
    assert!(error(&format!("safety {}true{}", "(".repeat(100_000), ")".repeat(100_000))).contains("500"));
}
