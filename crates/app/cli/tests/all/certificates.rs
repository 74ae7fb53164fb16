//! The checker against wrong evidence: it may accept a corrupted file only if the verdict is still right.

use fastrand::Rng;
use serde_json::Value;
use twinproof::{Budget, Evidence, Verdict};

use crate::opacity::Case;
use crate::policies::{random_policy, with_check};
use crate::random::Plain;
use crate::support::certified;

/// Changes one number, or drops one item of a list, somewhere inside.
fn corrupt(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Number(number) => *value = (number.as_u64().unwrap() ^ rng.u64(1..4)).into(),
        Value::Bool(truth) => *truth = !*truth,
        Value::Array(items) if !items.is_empty() && rng.u8(..3) == 0 => drop(items.remove(rng.usize(..items.len()))),
        Value::Array(items) => rng.choice(items.iter_mut()).into_iter().for_each(|item| corrupt(item, rng)),
        Value::Object(fields) => rng.choice(fields.values_mut()).into_iter().for_each(|field| corrupt(field, rng)),
        _ => {}
    }
}

#[test]
fn evidence_never_proves_the_wrong_verdict_for_a_changed_model_however_it_is_corrupted() {
    let mut flips = 0;
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let mut automaton = Plain::random(rng, 5, true);
        let property = if rng.bool() { random_policy(rng).0 } else { Case::random(rng, &automaton).text() };
        let (Some(project), _) = with_check(&automaton.text("T"), &property) else { continue };
        let outcome = certified(&project, &project.checks()[0]);

        let changed = rng.usize(..automaton.transitions.len());
        automaton.transitions[changed].1 = rng.usize(..4);
        let (Some(project), text) = with_check(&automaton.text("T"), &property) else { continue };
        let check = &project.checks()[0];
        if project.run(check, false, &Budget::unlimited()).unwrap().verdict == outcome.verdict {
            continue;
        }
        flips += 1;
        for corruptions in (0..4).cycle().take(60) {
            let mut stored = serde_json::to_value(&outcome.evidence).unwrap();
            (0..corruptions).for_each(|_| corrupt(&mut stored, rng));
            if let Ok(evidence) = serde_json::from_value::<Evidence>(stored.clone()) {
                assert!(project.certify(check, &evidence, &Budget::unlimited()).is_err(), "{text}\n{stored}");
            }
        }
    }
    assert!(flips > 25, "only {flips} verdicts changed");
}

/// Every word is shorter than 20, or its 20th letter from the end is `a`, or that is `b`. Forwards that takes 2^20 sets,
/// since `c` keeps the two chains from being merged.
#[test]
fn a_backward_proof_is_certified_and_needs_each_of_its_parts() {
    let chain = |name: &str| (1..20).map(|n| format!("{name}{n} -> {name}{} on a, b;", n + 1)).collect::<String>();
    let shorter: String = (1..=20).map(|n| format!("final s{n};")).collect();
    let model = format!(
        "automaton B {{ init head, s1; final p20, q20; {shorter} head -> head on a, b; head -> p1 on a; head -> q1 on b; p20 -> end on c; {}{}{} }}",
        chain("p"),
        chain("q"),
        chain("s")
    );
    let project = with_check(&model, "included(traces((a | b)*), B)").0.unwrap();
    let check = &project.checks()[0];
    let Some(Evidence::Antichain(certificate)) = certified(&project, check).evidence else { panic!("it holds") };
    assert!(certificate.reversed.is_some());
    let verdict = |change: &dyn Fn(&mut twinproof::evidence::inclusion::Certificate)| {
        let mut changed = certificate.clone();
        change(&mut changed);
        project.certify(check, &Evidence::Antichain(changed), &Budget::unlimited()).ok()
    };
    assert_eq!(verdict(&|_| ()), Some(Verdict::Holds));
    assert_eq!(verdict(&|proof| proof.reversed = None), None);
    assert_eq!(verdict(&|proof| drop(proof.claims.pop())), None);
    assert_eq!(verdict(&|proof| proof.sets[1].clear()), None);
    assert_eq!(verdict(&|proof| drop(proof.states[1].pop())), None);
    assert_eq!(verdict(&|proof| proof.unfolded = vec![proof.unfolded.concat()]), None);
}
