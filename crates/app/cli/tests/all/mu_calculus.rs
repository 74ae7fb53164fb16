//! Formulas as users write them, and the standard library.

use std::collections::BTreeSet;

use fastrand::Rng;
use twinproof::{Project, Request, Verdict};

use crate::support::certified;

const MODELS: &str = "
    automaton Coin { init heads; final tails; heads -> tails on flip; tails -> heads on flip; heads -> heads on tau; }
    system Counter {
        var n: 0..=2 = 0;
        event up(0..=2);
        event down(0..=2);
        loop { choose { assume n < 2; n = n + 1; emit up(n); } or { assume n > 0; emit down(n); n = n - 1; } }
    }
    system Dice { var face: 0..=2; event roll; loop { face = any; emit roll; } }
    system Covered = traces((h l | l)^omega);
    system Padded = traces((h l | tau l)^omega);
    system Ending = traces(h l | l l);
    property can(copy, event) = <copy.event> true;
    property invariantly(copy, formula) = nu X :: formula && [copy._] X;
";

fn holds(models: &str, property: &str) -> bool {
    let project = Project::load(&Request::text(models).with_property(property)).unwrap();
    certified(&project, &project.checks()[0]).verdict == Verdict::Holds
}

#[test]
fn each_construct_means_what_the_manual_says() {
    for (expected, property) in [
        (true, "with a in Coin :: !(mu X :: [a._] X)"),
        (true, "with a in Coin :: nu X :: !<a.flip> !X"),
        (true, "with a in Coin :: nu X :: (X ==> false) ==> false"),
        (true, "with a in Coin :: invariantly(a, can(a, tau) <==> a.heads)"),
        (false, "with a in Coin :: invariantly(a, !(can(a, tau) <==> a.heads))"),
        (true, "with a in Coin :: invariantly(a, if a.final { [a.tau] false } else { can(a, tau) })"),
        (true, "with a in Coin :: exists e in _ :: e != flip && can(a, e)"),
        (false, "with a in Coin :: exists e in !flip :: can(a, e)"),
        // Some run flips infinitely often, and not every run does.
        (true, "with a in Coin :: nu X :: mu Y :: <a.flip> X || <a.tau> Y"),
        (false, "with a in Coin :: nu X :: mu Y :: [a.flip] X && [a.tau] Y"),
        (true, "with a in Counter :: invariantly(a, forall v: 0..=2 :: [a.up(v)] a.n == v)"),
        (true, "with a in Counter :: invariantly(a, a.n != 0 ==> 2 / a.n > 0 && <a._> true)"),
        (false, "with a in Dice, b in Dice :: a.face == b.face"),
        (true, "with a in Dice, b in Dice :: nu X :: [a.roll] <b.roll> (a.face == b.face && X)"),
        (false, "with a in Dice, b in Dice :: <b.roll> [a.roll] a.face == b.face"),
        (true, "with a in Dice, b in Counter, c in Dice :: [a._] [b._] <c._> c.face == (a.face + b.n) % 3"),
        (true, "with a in Coin || Dice :: [a.roll] a.Coin.heads && <a.roll> a.face == 2"),
        (true, "pih(Counter, {})"),
        (false, "pih(Counter, {up: down, down: up})"),
        (true, "sih(Covered, visible: {l}, mapping: {})"),
        (false, "sih(Padded, visible: {l}, mapping: {})"),
        (true, "incremental_noninterference(Covered, high: {h})"),
        (false, "incremental_noninterference(Padded, high: {h})"),
        (true, "incremental_noninference(Padded, visible: {l}, confidential: {h})"),
        (true, "incremental_noninference(Ending, visible: {l}, confidential: {h})"),
        (false, "sensitive_incremental_noninference(Ending, visible: {l}, confidential: {h})"),
        (true, "oih(Counter, visible: {up, down}, inputs: {up, down}, mapping: {})"),
        (false, "oih(Counter, visible: {up, down}, inputs: {}, mapping: {})"),
    ] {
        assert_eq!(holds(MODELS, property), expected, "{property}");
    }
}

#[test]
fn mistakes_are_named() {
    for (property, cause) in [
        ("with a in Coin :: nu X :: ![a.flip] X", "odd number of negations"),
        ("with a in Coin :: nu X :: X ==> a.final", "odd number of negations"),
        ("with a in Coin :: mu X :: X <==> a.final", "odd number of negations"),
        ("with a in Coin :: nu X :: [a.flop] X", "the nearest is `flip`"),
        ("with a in Coin :: nu X :: [b.flip] X", "one of the copies"),
        ("with a in Coin :: nu X :: [a.flip] Y", "no value named `Y`"),
        ("with a in Coin, a in Coin :: true", "given twice"),
        ("with a in Coin :: [a._] with b in Coin :: true", "only at the start"),
        ("with a in Coin :: forall v: int :: [a._] true", "too many values"),
        ("pih(Counter, {upp: down})", "the nearest is `up`"),
        ("unwinding(Covered, visible: {l}, confidential: {h})", "`respects:`"),
        ("unwinding(Covered, visible: {l}, confidential: {h}, respects: forwards, admissible: {l})", "only with"),
    ] {
        let error = Project::load(&Request::text(MODELS).with_property(property)).unwrap_err().to_string();
        assert!(error.contains(cause), "{property}\n{error}");
    }
}

#[test]
fn a_fault_in_a_condition_is_an_error() {
    let request = Request::text(MODELS).with_property("with a in Counter :: [a.up] 1 / (a.n - 1) == 1");
    let project = Project::load(&request).unwrap();
    let error = project.run(&project.checks()[0], false, &twinproof::Budget::unlimited()).unwrap_err().to_string();
    assert!(
        error.contains("division by zero") && error.contains("after `up(1)`") && error.contains("a.n = 1"),
        "{error}"
    );
}

#[test]
fn a_template_of_the_model_hides_the_librarys() {
    assert!(!holds(&format!("{MODELS} property simulation(A, B) = with a in A :: false;"), "simulation(Coin, Coin)"));
}

#[test]
fn a_shallow_question_leaves_a_huge_system_unexplored() {
    let bits: String = (0..40).map(|bit| format!("system B{bit} = traces((on{bit} off{bit})^omega);")).collect();
    let all = (0..40).map(|bit| format!("B{bit}")).collect::<Vec<_>>().join(" || ");
    let models = format!("{bits} system All = {all};");
    assert!(!holds(&models, "with a in All, b in All :: nu X :: [a._] <b._> X && [a.on1] [a.on2] [a.off1] false"));
}

#[test]
fn one_of_very_many_initial_tuples_refutes_a_formula() {
    let models = "system Any { var x: 0..=999; }";
    assert!(!holds(models, "with a in Any, b in Any, c in Any, d in Any :: a.x + 1000 * b.x + c.x + d.x != 5432"));
    assert!(holds("system Any { var x: 0..=49; }", "with a in Any, b in Any :: a.x + b.x < 99"));
}

/// Source, event and target. Event 0 is silent.
type Steps = BTreeSet<(u32, usize, u32)>;

/// Whether the greatest relation in which `answers` match the `steps` of the left, or of both sides, holds `(0, 4)`.
fn are_related(steps: &Steps, answers: &Steps, both_ways: bool) -> bool {
    let mut relation: BTreeSet<_> = (0..8).flat_map(|s| (0..8).map(move |t| (s, t))).collect();
    loop {
        let follows = |s, t| {
            let is_answered = |event, next| {
                answers.iter().any(|&(from, e, to)| (from, e) == (t, event) && relation.contains(&(next, to)))
            };
            steps.iter().all(|&(from, event, next)| from != s || is_answered(event, next))
        };
        let kept: BTreeSet<_> =
            relation.iter().copied().filter(|&(s, t)| follows(s, t) && (!both_ways || follows(t, s))).collect();
        if kept == relation {
            return relation.contains(&(0, 4));
        }
        relation = kept;
    }
}

#[test]
fn the_librarys_equivalences_agree_with_their_definitions() {
    let (mut rng, mut related) = (Rng::with_seed(1), [0; 4]);
    for _ in 0..150 {
        // The second automaton is the first with a step or two more.
        let mut step = |base| (base + rng.u32(..4), rng.usize(..3), base + rng.u32(..4));
        let mut steps: Steps = (0..6).map(|_| step(0)).collect();
        steps.extend(steps.clone().into_iter().map(|(from, event, to)| (from + 4, event, to + 4)));
        steps.extend([step(0), step(4)]);
        let mut weak: Steps = steps.iter().copied().chain((0..8).map(|state| (state, 0, state))).collect();
        for _ in 0..3 {
            let pairs = weak.iter().flat_map(|first| weak.iter().map(move |second| (first, second)));
            weak = pairs.filter(|(a, b)| a.2 == b.0 && a.1 * b.1 == 0).map(|(a, b)| (a.0, a.1 + b.1, b.2)).collect();
        }
        let lines: String =
            steps.iter().map(|&(s, event, t)| format!("s{s} -> s{t} on {};", ["tau", "x", "y"][event])).collect();
        let models = format!("automaton A {{ init s0; {lines} }} automaton B {{ init s4; {lines} }}");
        for (kind, name) in ["simulation", "bisimulation", "weak_simulation", "weak_bisimulation"].iter().enumerate() {
            let expected = are_related(&steps, if kind < 2 { &steps } else { &weak }, kind % 2 == 1);
            assert_eq!(holds(&models, &format!("{name}(A, B)")), expected, "{name} {models}");
            related[kind] += usize::from(expected);
        }
    }
    assert!(related.iter().all(|count| (10..140).contains(count)), "{related:?}");
}
