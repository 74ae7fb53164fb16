//! `simulate`, `reachable` and the tutorial.

use std::collections::BTreeSet;
use std::fs;

use twinproof::evidence::reachability::Witness;
use twinproof::model::Interpreter;
use twinproof::{Budget, Evidence, Project, Request, Verdict};

use crate::support::{certified, folder_with, repository, run};

fn simulate(name: &str, model: &str, options: &[&str], typed: &str) -> (i32, String) {
    run(folder_with(name, model).path(), &[&["simulate", name], options].concat(), typed)
}

/// The cells of each numbered row.
fn rows(printed: &str) -> Vec<Vec<&str>> {
    let cells = printed.lines().map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect());
    cells.filter(|cells: &Vec<&str>| cells.first().is_some_and(|first| first.parse::<u32>().is_ok())).collect()
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    let (text, folder) = (fs::read_to_string(repository().join("docs/tutorial.md")).unwrap(), folder_with("typed", ""));
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        if let Some((name, model)) = block.strip_prefix("rust\n// ").and_then(|rest| rest.split_once('\n')) {
            fs::write(folder.path().join(name), model).unwrap();
        } else {
            let (command, shown) = block.strip_prefix("console\n$ twinproof ").unwrap().split_once('\n').unwrap();
            assert_eq!(run(folder.path(), &command.split(' ').collect::<Vec<_>>(), "").1, shown);
            commands += 1;
        }
    }
    assert_eq!(commands, 5);
}

#[test]
fn random_runs_are_runs_of_the_model() {
    let (budget, path) = (Budget::unlimited(), repository().join("examples/mailbox.twin"));
    for system in ["Shared", "Shared || Partitioned"] {
        let project = Project::load(&Request { system: Some(system.into()), ..Request::files([&path]) }).unwrap();
        let (mut plain, mut met) = (Interpreter::new(project.system().unwrap(), &budget), BTreeSet::new());
        for seed in 0..20 {
            let history = project.simulate(&project.subject(2).unwrap(), seed, &budget, |walk| {
                (0..30).for_each(|_| _ = walk.offer(1).unwrap().steps.first().map(|_| walk.take(0)));
                Ok(walk.history().to_vec())
            });
            let mut states = plain.initial().unwrap();
            for step in &history.unwrap()[1..] {
                states = plain.after(&states, &step.label).unwrap();
                assert!(!states.is_empty(), "seed {seed}: {system} cannot take {step:?}");
                met.insert(step.label.clone());
            }
        }
        assert_eq!(met.len(), 5, "{met:?}");
    }
}

#[test]
fn the_printed_seed_repeats_the_runs() {
    let model = fs::read_to_string(repository().join("examples/workflows/tender.twin")).unwrap();
    let (code, first) = simulate("m.twin", &model, &["--runs", "3"], "");
    let seed = first.lines().next().unwrap().strip_prefix("seed ").unwrap();
    assert!(code == 0 && first.contains("block 1 (line"), "{first}");
    assert_eq!(simulate("m.twin", &model, &["--runs", "3", "--seed", seed], "").1, first);
}

#[test]
fn unbounded_choices_meet_their_assumptions() {
    let model = "system P { var x: int = 0; var y: int = 0;
        loop { y = any; assume y == x + 1000003; x = y; observe; } }";
    let (_, printed) = simulate("m.twin", model, &["--seed", "1", "--steps", "100"], "");
    assert_eq!(rows(&printed).len(), 100, "{printed}");
    assert_eq!(rows(&printed)[99], ["100", "observe", "x = 100000300, y = 100000300"]);
    let hard = "system P { var x: int = any; assume x * x == 152415787501905210000; observe; }";
    assert!(simulate("m.twin", hard, &["--seed", "1"], "").1.contains("There may be one"));
}

#[test]
fn an_smv_model_is_simulated_and_a_fault_ends_a_run() {
    let counter = "MODULE main VAR n: 0..3; ASSIGN init(n) := 0; next(n) := (n + 1) mod 4;";
    let (_, printed) = simulate("m.smv", counter, &["--steps", "4"], "");
    assert_eq!(rows(&printed).iter().map(|row| row[2]).collect::<Vec<_>>(), ["n = 1", "n = 2", "n = 3", "n = 0"]);
    let (code, printed) =
        simulate("m.twin", "system S { event up; var n: 0..=1 = 0; loop { n = n + 1; emit up; } }", &[], "");
    assert!(code == 2 && printed.contains("the value 2 is outside") && printed.contains("after `up`"), "{printed}");
}

#[test]
fn steps_are_chosen_and_taken_back_by_hand() {
    let model = "automaton A { init s; s -> t on a; s -> u on b; t -> v on c; }";
    let (code, printed) = simulate("m.twin", model, &["--by-hand"], "2\n7\nBack\r\n1\n\nquit\n");
    let visited: Vec<&str> = printed.lines().filter_map(|line| line.trim().strip_prefix("Now: ")).collect();
    assert_eq!((code, visited), (0, vec!["s", "u", "s", "t", "v"]), "{printed}");
    assert_eq!(printed.matches("No step is possible here.").count(), 2);
}

#[test]
fn reachable_agrees_with_a_closure_of_the_edges() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let edges: Vec<[usize; 2]> = (0..5).map(|to| [rng.usize(..5), to]).collect();
        let mut distances = [0, 9, 9, 9, 9];
        (0..5).flat_map(|_| &edges).for_each(|&[from, to]| distances[to] = distances[to].min(distances[from] + 1));
        let written: String = edges.iter().map(|[from, to]| format!("s{from} -> s{to} on e{to};")).collect();
        let model = format!(
            "automaton A {{ init s0; {written} }} check c: reachable(A, condition: s4); check e: reachable(A, event: {{e0}});"
        );
        let project = Project::load(&Request::text(&model)).unwrap();
        for (check, steps) in project.checks().iter().zip([distances[4], distances[edges[0][0]] + 1]) {
            let outcome = certified(&project, check);
            assert_eq!(outcome.verdict == Verdict::Holds, steps < 9, "{model}");
            let certify = |witness| project.certify(check, &Evidence::Reachability(witness), &Budget::unlimited());
            if let Some(Evidence::Reachability(Witness::Run(mut run))) = outcome.evidence {
                assert_eq!(run.steps.len(), steps, "{model}");
                run.steps.pop();
                assert!(certify(Witness::Run(run)).is_err() && certify(Witness::Exhausted).is_err(), "{model}");
            }
        }
    }
}

#[test]
fn reachable_turns_the_verdicts_of_other_engines_round() {
    let model = "system P { var x: int = 0; loop { observe; x = x + 2; } }
        system Q { var x: 0..=9 = 0; observe; x = 3; x = 4; observe; }
        workflow W { agents A; relation asked(A); relation told(A);
          forall a: A may { asked += (a); }
          forall a: A { told += (a) if asked(a); } }
        check yes1: reachable(P, condition: x == 6);
        check no1: reachable(P, condition: x < 0);
        check yes2: reachable(Q, condition: x == 4);
        check no2: reachable(Q, condition: x == 3);
        check yes3: reachable(W, condition: exists a: A :: told(a));
        check no3: reachable(W, condition: exists a: A :: told(a) && !asked(a));";
    let project = Project::load(&Request::text(model)).unwrap();
    for check in project.checks() {
        let outcome = certified(&project, check);
        let expected = if check.name.starts_with("yes") { Verdict::Holds } else { Verdict::Violated };
        assert_eq!(outcome.verdict, expected, "{}: {}", check.name, outcome.story.summary);
    }
    for (property, complaint) in [("reachable(W, event: {a})", "no argument `event`"), ("reachable(P)", "needs one of")]
    {
        let error = Project::load(&Request::text(model).with_property(property)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}

#[test]
fn a_network_is_simulated_and_searched_within_its_bounds() {
    let model = "network N { sort Node; mutation grow { new Node; } }
        check two: reachable(N, up_to: {Node: 2}, condition: exists a: Node, b: Node :: a != b);
        check one: reachable(N, up_to: {Node: 1}, condition: exists a: Node, b: Node :: a != b);";
    let project = Project::load(&Request::text(model)).unwrap();
    let [two, one] = [0, 1].map(|number| certified(&project, &project.checks()[number]));
    assert_eq!([two.verdict, one.verdict], [Verdict::Holds, Verdict::Violated]);
    assert!(one.story.summary.contains("up to `{Node: 1}`"), "{}", one.story.summary);
    assert_eq!(rows(&simulate("m.twin", model, &[], "").1), [["1", "grow", "+Node1"], ["2", "grow", "+Node2"]]);
}
