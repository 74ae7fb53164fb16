//! Words that meet integers, against both readings: a comparison is accepted only if the exact result is the wrapped one.

use fastrand::Rng;

use super::{Campaign, seeds};

type Operation = fn(i64, i64) -> i64;

/// A term that starts with a word, and for each state its exact value and its value in `u8`.
fn term(rng: &mut Rng, depth: u32, states: &[[i64; 2]]) -> (String, Vec<[i64; 2]>) {
    if depth == 0 {
        return ("w".into(), states.iter().map(|[w, _]| [*w; 2]).collect());
    }
    let (left, values) = term(rng, depth - 1, states);
    let operators: [(&str, Operation); 7] = [
        ("+", |a, b| a + b),
        ("-", |a, b| a - b),
        ("*", |a, b| a * b),
        ("&", |a, b| a & b),
        ("|", |a, b| a | b),
        ("/", i64::div_euclid),
        ("%", i64::rem_euclid),
    ];
    // Arithmetic on words and literals alone simply wraps, so the integer comes in at once.
    let ((sign, apply), literal) = (operators[rng.usize(..7)], (depth > 1 && rng.bool()).then(|| rng.i64(1..=8)));
    let values = values.iter().zip(states).map(|([exact, wrapped], [_, i])| {
        let right = literal.unwrap_or(*i);
        [apply(*exact, right), apply(*wrapped, right).rem_euclid(256)]
    });
    (format!("({left} {sign} {})", literal.map_or("i".into(), |it| it.to_string())), values.collect())
}

#[test]
fn mixed_terms_agree_with_their_exact_and_wrapped_values() {
    let mut campaign = Campaign { refusals: &["whether this is exact"], ..Campaign::default() };
    campaign.model = "system P { var w: u8; var i: 1..=3; observe; }".into();
    let states: Vec<[i64; 2]> = (0..256).flat_map(|w| (1..=3).map(move |i| [w, i])).collect();
    for seed in seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let depth = rng.u32(1..=3);
        let (text, values) = term(rng, depth, &states);
        let highest = values.iter().map(|[exact, _]| *exact).max().unwrap();
        let limit = (highest - rng.i64(0..=1)).clamp(0, 255);
        let property = format!("reachable(P, condition: {text} > {limit})");
        if values.iter().all(|[exact, wrapped]| exact == wrapped) {
            campaign.expect("a term with one value", &property, highest > limit);
        } else {
            assert!(campaign.ask(&property).refusal.is_some(), "{property}");
        }
    }
    campaign.finish();
}
