//! What the checker leaves to a solver: first-order invariants, the lemmas of loops, and the files of `--emit`.

use std::fs;
use std::path::Path;
use std::process::Command;

use twinproof::evidence::first_order::{Content, Invariant, Witness};
use twinproof::evidence::network;
use twinproof::model::SystemKind;
use twinproof::model::first_order::Formula;
use twinproof::{Budget, Evidence, Project, Rejection, Request, Solver, Verdict};
use twinproof_ir::Pauses;
use twinproof_ir::Term;
use twinproof_symbolic::{Acceleration, Machine};

use crate::support::{certified, command, folder_with, load, repository, run};

fn invariant(evidence: &mut Evidence) -> Option<&mut Invariant> {
    match evidence {
        Evidence::FirstOrder(Witness { content: Content::Invariant(invariant), .. })
        | Evidence::Network(network::Witness::Invariant(invariant)) => Some(invariant),
        _ => None,
    }
}

fn judges_invariants_like_the_prover(solver: Solver) {
    let budget = &Budget::unlimited();
    let mut weakened = 0;
    for name in ["workflows/clinical_trial", "workflows/conference", "workflows/tender", "networks/mutex"] {
        let project = Project::load(&Request::files([repository().join(format!("examples/{name}.twin"))])).unwrap();
        for check in project.checks() {
            let mut evidence = project.run(check, true, budget).unwrap().evidence.unwrap();
            let Some(Invariant { locations }) = invariant(&mut evidence).cloned() else { continue };
            let mut accepts = |change: &dyn Fn(&mut Vec<Vec<Formula>>)| {
                let changed = &mut invariant(&mut evidence).unwrap().locations;
                changed.clone_from(&locations);
                change(changed);
                let both =
                    [project.certify(check, &evidence, budget), project.certify_with(solver, check, &evidence, budget)];
                match both {
                    [Ok(Verdict::Holds), Ok(Verdict::Holds)] => true,
                    [Err(Rejection::Invalid(_)), Err(Rejection::Invalid(_))] => false,
                    _ => panic!("{name}, {}: {both:?}", check.name),
                }
            };
            assert!(accepts(&|_| ()));
            assert!(!accepts(&|all| all.fill(Vec::new())), "it implies no safety");
            assert!(!accepts(&|all| all.fill(vec![Formula::FALSE])), "it does not hold at the start");
            assert!(
                locations.len() == 1 || !accepts(&|all| all[1..].fill(vec![Formula::FALSE])),
                "it survives no edge"
            );
            for (at, formulas) in locations.iter().enumerate() {
                weakened +=
                    (0..formulas.len().min(3)).filter(|lost| !accepts(&|all| drop(all[at].remove(*lost)))).count();
            }
        }
    }
    assert!(weakened > 20, "only {weakened} weakened invariants were refused");
}

#[test]
fn z3_judges_invariants_like_the_prover() {
    judges_invariants_like_the_prover(Solver::Z3);
}

#[test]
#[ignore = "needs cvc5"]
fn cvc5_judges_invariants_like_the_prover() {
    judges_invariants_like_the_prover(Solver::Cvc5);
}

const LOOP: &str = "system P { var n: int; var i: int; var j: int; while i < n { i = i + 1; j = j + 2; } observe; }
    check c: forall a in P :: always a.i >= a.n;";

const PLANT: &str =
    "system S { var i: int; event tick; let n: int = any; i = 0; while i < n { i = i + 2; } emit tick; }
    check c: opacity(S, observable: {tick}, secret: i > 9);";

#[test]
fn a_wrong_acceleration_is_refused() {
    let solver = twinproof_smt::Solver::for_checker(&Budget::unlimited());
    let terms = &solver.terms;
    let recognised = |text: &str| {
        let project = load(text);
        let system = &project.checks()[0].property.trace_formula().unwrap().prefix[0].system;
        let SystemKind::Program(program) = system.kind() else { panic!("it is a program") };
        let machine = Machine::new(program.clone(), Pauses::Observations).unwrap();
        let head = machine.silent_loops()[0];
        let found = machine.acceleration(&solver, head, &machine.anywhere(terms, head, "s").values).unwrap();
        (machine, found)
    };
    let (machine, found) = recognised(LOOP);
    let found = found.unwrap();
    let refusal = |machine: &Machine, change: &dyn Fn(&mut Acceleration)| {
        let mut changed = found.clone();
        change(&mut changed);
        changed.prove(machine, &solver).err().map(|halt| halt.to_string()).unwrap_or_default()
    };
    assert_eq!(refusal(&machine, &|_| ()), "");
    let [n, i] = terms.variables(&[found.test])[..] else { panic!("the test reads two variables") };
    let changes: [&dyn Fn(&mut Acceleration); 7] = [
        &|it| it.steps[1] += 1,
        &|it| it.steps.truncate(1),
        &|it| it.test = terms.at_most(i, n),
        &|it| it.test = Term::FALSE,
        &|it| it.path.truncate(2),
        &|it| it.path.clear(),
        &|it| it.path[0].1 = 1,
    ];
    changes.iter().for_each(|change| assert!(refusal(&machine, change).contains("one round")));

    // Each single round is as claimed, but the rounds would jump over the way out.
    let (jumping, unrecognised) = recognised(&LOOP.replace("i < n", "i != n"));
    assert!(unrecognised.is_none());
    assert!(refusal(&jumping, &|it| it.test = terms.not(terms.equal(i, n))).contains("all between"));
}

#[test]
fn the_checker_proves_the_lemmas_of_loops_for_each_kind_of_evidence() {
    let unanswered = "system Q { var i: int; let n: int = any; i = 0; while i < n { i = i + 2; } observe; }
        system R { var i: int; observe; } check c: forall a in R :: exists b in Q :: always a.i == b.i;";
    for text in [LOOP, unanswered, PLANT] {
        let project = load(text);
        let check = &project.checks()[0];
        let evidence = certified(&project, check).evidence.unwrap();
        let obligations = project.obligations(Solver::Z3, check, &evidence, &Budget::unlimited()).unwrap();
        assert!(
            obligations.iter().any(|it| it.duty.contains("all between") && it.script.contains("declare")),
            "{text}"
        );
    }
}

/// What Z3 says to each file in a folder.
fn answers(folder: &Path) -> Vec<String> {
    let answer = |file: std::io::Result<fs::DirEntry>| {
        let mut z3 = Command::new(std::env::var_os("TWINPROOF_Z3").unwrap_or("z3".into()));
        String::from_utf8(z3.arg(file.unwrap().path()).output().unwrap().stdout).unwrap()
    };
    folder.read_dir().unwrap().map(answer).collect()
}

#[test]
fn emitted_obligations_are_unsatisfiable() {
    let examples = ["programs/billing", "programs/masking", "workflows/tender"]
        .map(|name| fs::read_to_string(repository().join(format!("examples/{name}.twin"))).unwrap());
    for model in examples.iter().map(String::as_str).chain([PLANT]) {
        let folder = folder_with("m.twin", model);
        run(folder.path(), &["check", "m.twin", "--evidence", "e.json"], "");
        let (code, text) = run(folder.path(), &["certify", "m.twin", "--evidence", "e.json", "--emit", "a/b"], "");
        let answers = answers(&folder.path().join("a/b"));
        assert!(code == 0 && answers.len() > 2 && answers.iter().all(|it| it == "unsat\n"), "{text}\n{answers:?}");
    }
}

#[test]
fn emitting_needs_no_solver_accepts_nothing_and_loses_no_file() {
    let folder = folder_with("m.twin", format!("{LOOP} check d: included(traces(a), traces(a));"));
    let path = |name: &str| folder.path().join(name);
    assert_eq!(run(folder.path(), &["check", "m.twin", "--evidence", "e.json"], "").0, 0);
    let certify = |evidence, to| ["certify", "m.twin", "--evidence", evidence, "--emit", to];
    let output = command(folder.path(), &certify("e.json", "out")).env("TWINPROOF_Z3", "missing").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(3) && text.contains("d: its evidence has no obligations"), "{text}");
    let first = fs::read_to_string(path("out/1-c-1.smt2")).unwrap();
    assert!(first.starts_with("; Check c, obligation 1 of") && first.contains("; Duty: "), "{first}");

    fs::copy(path("e.json"), path("out/1-c-1.smt2")).unwrap();
    for (arguments, reason) in
        [(certify("out/1-c-1.smt2", "out"), "input files"), (certify("e.json", "m.twin"), "cannot write")]
    {
        let (code, text) = run(folder.path(), &arguments, "");
        assert!(code == 2 && text.contains(reason), "{text}");
    }

    fs::write(path("m.twin"), LOOP.replace("a.i >= a.n", "a.i > a.n")).unwrap();
    assert_eq!(run(folder.path(), &certify("e.json", "wrong"), "").0, 1);
    assert!(answers(&path("wrong")).contains(&"sat\n".to_owned()));
}

#[test]
fn an_invariant_needs_a_solver_only_if_one_is_named() {
    let folder = folder_with("m.twin", fs::read(repository().join("examples/workflows/tender.twin")).unwrap());
    run(folder.path(), &["check", "m.twin", "--evidence", "e.json"], "");
    for (options, code) in [(&[][..], 0), (&["--emit", "out"], 0), (&["--solver", "z3"], 3)] {
        let mut certify = command(folder.path(), &[&["certify", "m.twin", "--evidence", "e.json"], options].concat());
        assert_eq!(certify.env("TWINPROOF_Z3", "missing").output().unwrap().status.code(), Some(code));
    }
}
