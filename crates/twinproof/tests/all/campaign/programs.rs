//! `constant_time` and `reachable` on programs, against trace formulas that are decided by listing.

use fastrand::Rng;

use super::{Campaign, seeds};
use crate::programs::random;

/// The program with an observation at its start, at each test and at each free choice, and with no others.
fn instrumented(program: &str) -> String {
    let (declarations, body) = program.split_once("var y: 0..=2 = 0;").unwrap();
    let mut text = format!("{declarations} var y: 0..=2 = 0; var test: bool = false; var pick: 0..=2 = 0; observe;");
    let body = body.replace("observe;", "").replace("= any;", "= DRAWN").replace("or { }", "or { THIRD }");
    let mut words = body.split_whitespace().peekable();
    while let Some(word) = words.next() {
        let drawn = words.clone().nth(1) == Some("DRAWN");
        let mut head = || words.by_ref().take_while(|word| *word != "{").collect::<Vec<_>>().join(" ");
        text += &match word {
            "if" => format!(" test = {}; observe; if test {{", head()),
            "while" => format!(" loop {{ test = {}; observe; if !test {{ break; }}", head()),
            "repeat" => format!(" loop{} {{ pick = any; observe; if pick == 0 {{ break; }}", head()),
            "choose" => format!(" choose{} {{ pick = 0; observe;", head()),
            "or" => {
                format!(" or{} {{ pick = {}; observe;", head(), 1 + usize::from(words.next_if_eq(&"THIRD").is_some()))
            }
            "DRAWN" => " pick;".to_owned(),
            _ if drawn => format!(" pick = any; observe; {word}"),
            _ => format!(" {word}"),
        };
    }
    text
}

#[test]
fn constant_time_and_reachable_agree_with_listing() {
    let mut campaign = Campaign::default();
    for seed in seeds(16) {
        let rng = &mut Rng::with_seed(seed);
        // A secret with one value has nothing to leak.
        let program = random::small(rng).replace("x: 0..=2 = 0", "x: 0..=2").replace("x: 0..=2 = 1", "x: 0..=2");
        campaign.model = format!("system P {program}\nsystem Traced {}", instrumented(&program));
        let timing = campaign.ask("constant_time(P, secret: {x})");
        let formula = campaign.ask("forall a in Traced, b in Traced :: a.test == b.test unless a.pick != b.pick");
        campaign.same("constant_time and a trace formula", &timing, &formula);
        campaign.repeats("one thread and two on programs", &timing);

        let [x, y] = [(); 2].map(|()| rng.u8(..3));
        let reachable = campaign.ask(format!("reachable(P, condition: x == {x} && y >= {y})"));
        let invariant =
            campaign.ask(format!("hinted(forall a in P :: always (a.x != {x} || a.y < {y}), invariant: true)"));
        campaign.same("reachable by listing and an invariant by terms", &reachable, &!invariant);
    }
    campaign.finish();
}
