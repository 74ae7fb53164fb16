//! Real evidence, mutated as JSON. The checker must end without a panic, and accept it only for the true verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::mpsc::{RecvTimeoutError, channel};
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

/// A pointer without the positions in lists.
fn shape(place: &str) -> String {
    place.replace(|c: char| c.is_ascii_digit(), "")
}

/// Each field is as likely as any other, however long its lists are.
fn pick(value: &Value, rng: &mut Rng, wanted: impl Fn(&str) -> bool) -> Option<String> {
    let mut all = Vec::new();
    places(value, String::new(), &mut all);
    all.retain(|place| wanted(place));
    let shapes: BTreeSet<String> = all.iter().map(|place| shape(place)).collect();
    let chosen = rng.choice(shapes)?;
    all.retain(|place| shape(place) == chosen);
    rng.choice(all)
}

/// Changes one part in a way that mostly keeps its type, or takes a part of the same name from the donor.
fn mutate(value: &mut Value, donor: &Value, rng: &mut Rng) {
    let place = pick(value, rng, |_| true).unwrap();
    let name = |place: &str| shape(place).rsplit('/').take(2).collect::<String>();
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
    let limits = Limits { time: Some(Duration::from_millis(100)), memory: Some(4 << 30), ..Limits::default() };
    sample.models.iter().find_map(|(project, truth)| {
        let answer = || verify(&project.checks()[0].property, evidence, &Budget::new(&limits));
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer)) {
            Ok(Ok(verdict)) if ![*truth, Verdict::Unknown].contains(&verdict) => {
                Some(format!("accepted as {verdict:?}"))
            }
            Ok(_) => None,
            Err(_) => Some("a panic".into()),
        }
    })
}

/// Checks the mutants on another thread, so that one that hangs can be named. Gives how many were evidence at all.
fn check_all(mutants: impl Iterator<Item = (&'static Sample, Value)> + Send + 'static) -> usize {
    let (announce, announced) = channel();
    let worker = std::thread::spawn(move || {
        let each = mutants.filter_map(|(sample, mutant)| {
            let evidence = serde_json::from_value(mutant.clone()).ok()?;
            let name = format!("{} {mutant}", sample.kind.path);
            announce.send(name.clone()).unwrap();
            fault(sample, &evidence).map(|fault| format!("{fault}: {name}"))
        });
        each.inspect(|fault| println!("{fault}")).count()
    });
    let (mut last, mut count) = (String::new(), 0);
    loop {
        match announced.recv_timeout(Duration::from_secs(120)) {
            Ok(name) => (last, count) = (name, count + 1),
            Err(RecvTimeoutError::Timeout) => panic!("the checker hangs on {last}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    println!("{count} mutants reached the checker");
    assert_eq!(worker.join().unwrap(), 0, "some mutants are mishandled");
    count
}

fn fuzz(seeds: Range<u64>) {
    let samples = Sample::all();
    let mutants = seeds.clone().map(move |seed| {
        let (rng, sample) = (&mut Rng::with_seed(seed), &samples[seed as usize % samples.len()]);
        let mut mutant = sample.evidence.clone();
        for _ in 0..=rng.u8(..5).saturating_sub(2) {
            let donor = if rng.bool() { sample } else { rng.choice(samples).unwrap() };
            mutate(&mut mutant, &donor.evidence, rng);
        }
        (sample, mutant)
    });
    assert!(check_all(mutants) > seeds.count() / 4);
}

#[test]
fn no_number_is_so_large_that_the_checker_ignores_its_limits() {
    let mut mutants = Vec::new();
    for sample in Sample::all() {
        let mut all = Vec::new();
        places(&sample.evidence, String::new(), &mut all);
        all.retain(|place| sample.evidence.pointer(place).unwrap().is_number());
        let one_of_each: BTreeMap<String, String> = all.into_iter().map(|place| (shape(&place), place)).collect();
        for (place, large) in
            one_of_each.values().flat_map(|place| [1000, u32::MAX.into(), u64::MAX].map(|large| (place, large)))
        {
            let (_, mutant) = mutants.push_mut((sample, sample.evidence.clone()));
            *mutant.pointer_mut(place).unwrap() = large.into();
        }
    }
    assert!(check_all(mutants.into_iter()) > 300);
}

#[test]
fn a_number_with_endless_digits_is_refused_unread() {
    let value = |digits: usize| serde_json::from_value::<twinproof::model::Value>(json!("7".repeat(digits)));
    assert!(value(1000).is_ok() && value(50_000_000).is_err());
}

#[test]
fn mutated_evidence_is_refused_or_right() {
    fuzz(0..6000);
}

#[test]
#[ignore = "takes minutes"]
fn much_more_mutated_evidence_is_refused_or_right() {
    fuzz(6000..200_000);
}
