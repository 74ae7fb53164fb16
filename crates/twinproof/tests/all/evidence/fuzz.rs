//! Real evidence, mutated as JSON. The checker must end without a panic, and accept it only for the true verdict.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use twinproof::evidence::verify;
use twinproof::{Budget, Evidence, Limits, Verdict};

use super::Sample;

const EDGES: [i64; 12] = [-1, 0, 1, 2, 63, 64, 255, 4096, 1 << 20, (1 << 31) - 1, (1 << 32) - 1, i64::MAX];
const WORDS: [&str; 12] =
    ["(", ")", "0", "1", "true", "false", "not", "*", "div", "#b1", "ite", "99999999999999999999"];

/// The JSON pointer of each part.
fn places(value: &Value, path: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => (0..).zip(items).for_each(|(key, item)| places(item, format!("{path}/{key}"), found)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| places(field, format!("{path}/{key}"), found)),
        _ => {}
    }
    found.push(path);
}

/// Each field is as likely as any other, however long its lists are.
fn pick(value: &Value, rng: &mut Rng, wanted: impl Fn(&str) -> bool) -> Option<String> {
    let mut all = Vec::new();
    places(value, String::new(), &mut all);
    all.retain(|place| wanted(place));
    let shape = |place: &str| place.replace(|c: char| c.is_ascii_digit(), "");
    let shapes: std::collections::BTreeSet<String> = all.iter().map(|place| shape(place)).collect();
    let chosen = rng.choice(shapes)?;
    all.retain(|place| shape(place) == chosen);
    rng.choice(all)
}

/// Changes one part in a way that mostly keeps its type, or takes a part of the same name from the donor.
fn mutate(value: &mut Value, donor: &Value, rng: &mut Rng) {
    let place = pick(value, rng, |_| true).unwrap();
    let name = |place: &str| place.replace(|c: char| c.is_ascii_digit(), "").rsplit('/').take(2).collect::<String>();
    let graft = (rng.u8(..5) == 0).then(|| pick(donor, rng, |other| name(other) == name(&place))).flatten();
    let part = value.pointer_mut(&place).unwrap();
    match (&mut *part, rng.u8(..8)) {
        _ if let Some(graft) = graft => *part = donor.pointer(&graft).unwrap().clone(),
        (Value::Number(_), 0) => {
            *part = json!([json!(u64::MAX), json!(true), json!([0]), json!("1".repeat(40))][rng.usize(..4)])
        }
        (Value::Number(_), 1..3) | (Value::Null, _) => *part = json!(rng.choice(EDGES)),
        (Value::Number(number), _) => *part = json!(number.as_i64().unwrap_or(0).saturating_add(rng.i64(-2..=2))),
        (Value::Bool(_), 0) => *part = json!(rng.u8(..3)),
        (Value::Bool(truth), _) => *truth = !*truth,
        (Value::String(text), _) => {
            let spaced = text.replace('(', " ( ").replace(')', " ) ");
            let mut words: Vec<&str> = spaced.split_whitespace().chain([""]).collect();
            let (at, other) = (rng.usize(..words.len()), *rng.choice(&words).unwrap());
            words[at] = if rng.bool() { other } else { rng.choice(WORDS).unwrap() };
            *text = words.join(" ").trim().to_owned();
        }
        (Value::Array(items), choice) if !items.is_empty() => {
            let [a, b] = [(); 2].map(|()| rng.usize(..items.len()));
            match choice {
                0 | 1 => items.truncate(a),
                2 | 3 => drop(items.remove(a)),
                4 | 5 => items.insert(b, items[a].clone()),
                6 => items.swap(a, b),
                _ => *part = items.swap_remove(a),
            }
        }
        (Value::Array(items), choice) => items.push(if choice < 4 { json!(rng.choice(EDGES)) } else { json!([]) }),
        (Value::Object(_), _) => *part = Value::Null,
    }
}

/// What is wrong with the checker's answer for either model, if anything.
fn fault(sample: &Sample, evidence: &Evidence) -> Option<String> {
    let limits = Limits { time: Some(Duration::from_millis(300)), memory: Some(4 << 30), ..Limits::default() };
    sample.models.iter().find_map(|(project, truth)| {
        match catch_unwind(AssertUnwindSafe(|| verify(&project.checks()[0].property, evidence, &Budget::new(&limits))))
        {
            Ok(Ok(verdict)) if ![*truth, Verdict::Unknown].contains(&verdict) => {
                Some(format!("accepted as {verdict:?}"))
            }
            Ok(_) => None,
            Err(_) => Some("a panic".into()),
        }
    })
}

fn fuzz(seeds: Range<u64>) {
    let (samples, mut faults, mut checked) = (Sample::all(), Vec::new(), 0);
    for seed in seeds.clone() {
        let (rng, sample) = (&mut Rng::with_seed(seed), &samples[seed as usize % samples.len()]);
        let mut mutant = sample.evidence.clone();
        for _ in 0..rng.u8(1..4) {
            let donor = if rng.bool() { sample } else { rng.choice(samples).unwrap() };
            mutate(&mut mutant, &donor.evidence, rng);
        }
        let Ok(evidence) = serde_json::from_value(mutant.clone()) else { continue };
        checked += 1;
        faults.extend(
            fault(sample, &evidence).map(|fault| format!("seed {seed}, {}, {fault}: {mutant}", sample.kind.path)),
        );
    }
    println!("{checked} mutants reached the checker");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(checked > seeds.count() / 4);
}

#[test]
fn mutated_evidence_is_refused_or_right() {
    fuzz(0..6000);
}

#[test]
#[ignore = "takes minutes"]
fn much_more_mutated_evidence_is_refused_or_right() {
    fuzz(6000..600_000);
}
