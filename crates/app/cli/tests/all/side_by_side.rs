//! Checks that run at once and share their models, against the same checks one at a time.

use fastrand::Rng;
use twinproof::report::json::EvidenceFile;
use twinproof::{Batch, Budget, Error, Limits, Outcome, Project, Request, Verdict};

use crate::random::Plain;
use crate::support::{folder_with, run};

/// Each is large enough to be explored and reduced on several threads. `wide` has too many values to be listed.
const MODELS: &str = "
system Cells {
  event write(0..5), read(0..4), wide(u32), rekey;
  var key: 0..4 = 1;
  var cell: [0..4; 5] = [1; 5];
  loop {
    choose { let i: 0..5 = any; cell[i] = (cell[i] + 1) % 4; emit write(i); }
    or { emit read((cell[0] + 4 - key) % 4); }
    or { emit wide(((cell[4] + 4 - key) % 4) as u32); }
    or { key = (key + 1) % 4; for i in 0..5 { cell[i] = (cell[i] + 1) % 4; } emit rekey; }
  }
}
system Both = Cells || traces((write(0) write(1) | write(2) | write(3) | write(4) | rekey)*);
network Counters {
  process P(id: 0..5) { var count: 0..5 = 0; step up { count = (count + 1 + id % 2) % 5; } }
  init { for i in 0..5 { new P(i); } }
}
check hidden: noninference(Cells, high: {rekey});
check shown: noninference(Cells, high: {write(4)});
check opaque: opacity(Cells, secret: key == 0, observable: !{rekey});
check together: noninference(Both, high: {rekey});
check together_shown: noninference(Both, high: {write(1)});
check reached: reachable(Both, event: {read(3)});
check small: invariant(Counters, condition: forall p: P :: p.count + p.id < 9);
check smaller: invariant(Counters, condition: forall p: P :: p.count + p.id < 8);
check small_again: invariant(Counters, condition: forall p: P :: p.count * p.id < 17);
";

fn run_all(project: &Project, threads: usize) -> Result<Vec<Outcome>, Error> {
    let limits = Limits { threads: threads.try_into().ok(), ..Limits::default() };
    project.run_all(&Batch { limits, jobs: None, wants_certificate: &|_| true })
}

fn assert_same_as_alone(text: &str) -> Vec<Verdict> {
    let project = Project::load(&Request::text(text)).unwrap();
    let [one, several] = [1, 3].map(|threads| run_all(&project, threads).unwrap());
    let file = |outcomes: &[Outcome]| {
        let mut bytes = Vec::new();
        EvidenceFile::of(outcomes).write(&mut bytes).map(|()| bytes).unwrap()
    };
    assert!(file(&one) == file(&several), "the threads change the evidence of\n{text}");
    for (check, outcome) in project.checks().iter().zip(&several) {
        let alone = project.run(check, true, &Budget::unlimited()).unwrap();
        assert_eq!((&outcome.name, outcome.verdict, &outcome.notes), (&check.name, alone.verdict, &alone.notes));
        let evidence = outcome.evidence.as_ref().unwrap();
        assert_eq!(project.certify(check, evidence, &Budget::unlimited()), Ok(alone.verdict), "{}", check.name);
    }
    several.iter().map(|outcome| outcome.verdict).collect()
}

#[test]
fn large_models_get_the_same_answers_however_they_are_shared() {
    let verdicts = assert_same_as_alone(MODELS);
    assert_eq!(
        verdicts.iter().map(|verdict| *verdict == Verdict::Holds).collect::<Vec<_>>(),
        [true, false, true, true, false, true, true, false, true]
    );
}

#[test]
fn a_model_with_many_edges_gets_the_same_answers_when_unfolded_beside_the_search() {
    let text =
        "system S { event e(0..500), h; var n: 0..500 = 0; loop { n = any; emit e(n); if n == 499 { emit h; } } }
        check near: noninference(S, high: {h});
        check never: noninference(S, high: {e(7)});";
    assert_eq!(assert_same_as_alone(text), [Verdict::Violated, Verdict::Holds]);
}

#[test]
fn large_files_are_read_side_by_side_and_an_error_keeps_its_place() {
    let chain = |end: &str| {
        let steps: String = (0..10_000).map(|state| format!("q{state} a q{}\n", state + 1)).collect();
        format!("@NFA-explicit\n%Initial q0\n%Final q10000\n{steps}{end}")
    };
    let folder = folder_with("short.mata", chain(""));
    std::fs::write(folder.path().join("long.mata"), chain("q10000 a q10000")).unwrap();
    std::fs::write(folder.path().join("cut.mata"), chain("q10000 a")).unwrap();
    let included = |left, right| run(folder.path(), &["check", left, right, "-e", "included(M1, M2)"], "");
    assert_eq!([included("short.mata", "long.mata").0, included("long.mata", "short.mata").0], [0, 1]);
    let (code, printed) = included("short.mata", "cut.mata");
    assert!(code == 2 && printed.contains("cut.mata:10004"), "{printed}");
}

#[test]
fn random_compositions_get_the_same_answers_when_shared() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let with_finals = |plain: Plain| Plain { finals: [&plain.finals[..], &plain.initial].concat(), ..plain };
        let automata: String =
            ["A", "B"].iter().map(|name| with_finals(Plain::random(rng, 5, true)).text(name)).collect();
        assert_same_as_alone(&format!(
            "{automata} system S = hide(A || determinize(B), {{d}});
            check policy: perfect_security(S, high: {{a}});  check within: included(S, A);
            check opaque: opacity(S, secret: final, observable: {{b}});  check done: reachable(S, event: {{c}});"
        ));
    }
}

#[test]
fn an_error_ends_the_checks_after_it_and_keeps_those_before() {
    let text = "system Fine = traces(h l);
        system Faulty { event h, l; var n: 0..2 = 0; loop { n = n + 1; emit h; } }
        system Endless { event h, l; var n: u64 = 0; loop { n = n + 1; emit l; } }
        check first: noninference(Fine, high: {h});
        check second: noninference(Faulty, high: {h});
        check third: noninference(Endless, high: {h});";
    let (project, mut names) = (Project::load(&Request::text(text)).unwrap(), Vec::new());
    let batch = Batch { jobs: 3.try_into().ok(), ..Batch::default() };
    let ended = project.run_each(project.checks(), &batch, |running| running.wait().map(|it| names.push(it.name)));
    assert!(matches!(ended, Err(Error::Input { .. })) && names == ["first"], "{names:?}");
}

#[test]
fn a_check_is_not_blamed_for_the_memory_of_another() {
    let text = "system Endless { event h, l; var n: u64 = 0; loop { n = n + 1; emit l; } }
        system Slow { event h, l; var n: 0..50 = 0; loop { for i in 0..100000 { } n = (n + 1) % 50; emit l; } }
        check hog: noninference(Endless, high: {h});
        check second_hog: noninference(Endless, high: {h});
        check modest: noninference(Slow, high: {h});";
    let folder = folder_with("model.twin", text);
    // With one job, the last check finds the pages that the others have freed.
    for (memory, jobs) in [("36M", "1"), ("40M", "1"), ("40M", "3")] {
        let (code, printed) = run(folder.path(), &["check", "model.twin", "--memory", memory, "--jobs", jobs], "");
        assert!(code == 3 && printed.contains("unknown  hog") && printed.contains("holds  modest"), "{printed}");
    }
}
