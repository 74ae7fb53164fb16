//! `lemmas:` and `inductive:`, and counterexamples to induction.

use twinproof::report::Section;
use twinproof::{Budget, Outcome, ReasonKind, Verdict};

use super::{error, load, outcome};

const LOCK: &str = "sort Node; relation token(Node), inside(Node); var free: bool = true;
    mutation join { new Node; }
    mutation quit(n: Node) when !token(n) { delete n; }
    step take(n: Node) when free { free = false; token += (n); }
    step enter(n: Node) when token(n) { inside += (n); }
    step leave(n: Node) when token(n) { inside -= (n); token -= (n); free = true; }";
const ALONE: &str = "forall a: Node, b: Node :: inside(a) && inside(b) ==> a == b";
const HELD: &str = "(forall n: Node :: inside(n) ==> token(n))";
const ONE: &str = "(forall a: Node, b: Node :: token(a) && token(b) ==> a == b)";
const TAKEN: &str = "(forall n: Node :: token(n) ==> !free)";

fn run(members: &str, arguments: &str) -> Outcome {
    let project = load(members, &format!("invariant(N, {arguments})")).unwrap();
    project.run(&project.checks()[0], true, &Budget::unlimited()).unwrap()
}

/// The rows of the table of states.
fn states(outcome: &Outcome) -> Vec<String> {
    let mut tables =
        outcome.story.sections.iter().filter_map(|it| if let Section::Table(it) = it { Some(it) } else { None });
    tables.next_back().unwrap().rows.iter().map(|row| row.cells.join(" | ")).collect()
}

#[test]
fn an_inductive_invariant_need_not_speak_of_dead_members() {
    let proved = outcome(LOCK, &format!("invariant(N, condition: {ALONE}, inductive: {HELD} && {ONE} && {TAKEN})"));
    assert_eq!((proved.verdict, proved.notes), (Verdict::Holds, Vec::new()));
}

#[test]
fn a_counterexample_to_induction_is_small_and_names_its_clause_and_step() {
    let open = run(LOCK, &format!("condition: {ALONE}, inductive: {HELD} && {ONE}"));
    assert_eq!((open.verdict, open.reason.as_ref().unwrap().kind), (Verdict::Unknown, ReasonKind::NotInductive));
    let summary = &open.story.summary;
    assert!(
        summary.contains("token(a) && token(b) ==> a == b") && summary.contains("the step `take(Node"),
        "{summary}"
    );
    let rows = states(&open);
    assert!(rows.contains(&"Node | Node1, Node2 | Node1, Node2".to_owned()), "{rows:?}");
    assert!(rows.contains(&"free | true | false".to_owned()) && rows.len() == 3, "{rows:?}");
}

#[test]
fn a_clause_can_fail_at_the_start() {
    let open = run(LOCK, "condition: true, inductive: !free");
    assert!(open.story.summary.ends_with("`!free` fails at the start."), "{}", open.story.summary);
}

#[test]
fn a_counterexample_to_induction_keeps_the_order_of_a_sort() {
    let members = "const ordered sort Id; var low: Id; var high: Id; init { high = low; }
        step raise(i: Id) when high < i { low = i; }";
    let open = run(members, "condition: true, inductive: low <= high");
    let rows = states(&open);
    let after = |name: &str| rows.iter().find(|row| row.starts_with(name)).unwrap().rsplit(" | ").next().unwrap();
    assert!(after("Id").starts_with("Id1 < Id2") && after("high") < after("low"), "{rows:?}");
    assert!(open.story.summary.ends_with(&format!("`low <= high` fails after the step `raise({})`.", after("low"))));
}

#[test]
fn a_false_lemma_changes_no_verdict_and_is_named() {
    let wrong = "forall n: Node :: !inside(n)";
    let proved =
        outcome(LOCK, &format!("invariant(N, condition: {ALONE}, lemmas: {HELD} && {ONE} && {TAKEN} && {wrong})"));
    assert_eq!(proved.verdict, Verdict::Holds);
    assert_eq!(proved.notes, [format!("The proof does not include the lemma `{wrong}`, so it may be false.")]);
    let broken = LOCK.replace("when free", "");
    assert_eq!(
        outcome(&broken, &format!("invariant(N, condition: {ALONE}, lemmas: {wrong})")).verdict,
        Verdict::Violated
    );
    assert_eq!(run(&broken, &format!("condition: {ALONE}, inductive: {wrong}")).verdict, Verdict::Unknown);
}

#[test]
fn an_inductive_invariant_stands_alone() {
    assert!(error(LOCK, "invariant(N, condition: true, inductive: true, up_to: {Node: 2})").contains("cannot go with"));
}
