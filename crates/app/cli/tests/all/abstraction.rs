//! The abstract attackers against the exact engine, on finite programs that are forced through them.

use fastrand::Rng;
use serde_json::{Value, json};
use twinproof::evidence::leak::Sighting;
use twinproof::model::Halt;
use twinproof::opacity::AbstractMonitor;
use twinproof::{Budget, Evidence, Project, Request, Verdict};
use twinproof_traces_smt::abstraction::Search;

use crate::campaign::seeds;
use crate::support::{certified, folder_with, load, load_unless, pick, repository, run};

const UNSEEN: &str = "no event can follow";
const LABELS: [&str; 7] = ["a", "b", "c(0)", "c(1)", "c(2)", "d(false)", "d(true)"];

fn condition(rng: &mut Rng) -> String {
    let number = |rng: &mut Rng| pick(rng, &["x", "y", "x + y", "(x + y) % 2", "1", "2"]);
    match rng.u8(..5) {
        0 => pick(rng, &["flag", "!flag"]).into(),
        _ => format!("{} {} {}", pick(rng, &["x", "y"]), pick(rng, &["==", "!=", "<", ">="]), number(rng)),
    }
}

fn block(rng: &mut Rng, depth: u32) -> String {
    let statement = |rng: &mut Rng| match rng.u8(..if depth == 0 { 8 } else { 12 }) {
        0..=2 => pick(
            rng,
            &["x = (x + 1) % 3;", "y = (x + y) % 3;", "x = any;", "flag = !flag;", "y = x;", "x = (2 * y) % 3;"],
        )
        .into(),
        3..=6 => format!("emit {};", pick(rng, &["a", "b", "tau", "c(x)", "c((x + y) % 3)", "d(flag)", "d(x < y)"])),
        7 if rng.u8(..4) == 0 => "x = x + 1;".into(),
        7 => format!("assume {};", condition(rng)),
        8 => format!("while {} {}", condition(rng), block(rng, depth - 1)),
        9 => format!("if {} {} else {}", condition(rng), block(rng, depth - 1), block(rng, depth - 1)),
        10 => format!("repeat {}", block(rng, depth - 1)),
        _ => format!("choose {} or {}", block(rng, depth - 1), block(rng, depth - 1)),
    };
    format!("{{ {} }}", (0..rng.usize(1..4)).map(|_| statement(rng)).collect::<Vec<_>>().join(" "))
}

/// A program over few values, some of which reach a fault, and a check without its closing bracket.
fn case(rng: &mut Rng) -> String {
    let (notion, delay) = match pick(rng, &["opacity", "opacity", "secrecy", "strong_opacity", "initial_opacity"]) {
        notion @ "initial_opacity" => (notion, ""),
        notion => (notion, pick(rng, &["", "", ", delay: 1", ", delay: 2", ", delay: any"])),
    };
    format!(
        "system P {{ event a, b, c(int), d(bool); var x: 0..=2; var y: 0..=2{}; var flag: bool; {} {} }}
         check it: {notion}({}, secret: {}, observable: {}{delay}",
        pick(rng, &["", " = 0"]),
        pick(rng, &["loop", "repeat", "if true"]),
        block(rng, 2),
        pick(rng, &["P", "P", "hide(P, {c(2)})"]),
        condition(rng),
        pick(rng, &["{a, c}", "{a, b, c, d}", "{b, c(1), d(true)}", "!{b, c(0)}", "{d}"]),
    )
}

#[test]
fn verdicts_agree_with_the_exact_engine() {
    let (budget, mut verdicts) = (Budget::unlimited(), Vec::new());
    for seed in seeds(32) {
        let text = case(&mut Rng::with_seed(seed)) + ");";
        let Some(project) = load_unless(&text, &[UNSEEN]) else { continue };
        let (check, opacity) = project.opacity_check().unwrap();
        let exact = project.run(check, false, &budget).map(|outcome| outcome.verdict).ok();
        let mut search = Search::new(opacity, &budget).unwrap();
        match search.stage(0).transpose().unwrap_or_else(|| search.give_up(None)) {
            Ok(finding) => {
                assert!(
                    exact == Some(finding.verdict) || exact.is_some() && finding.verdict == Verdict::Unknown,
                    "{text}"
                );
                assert_eq!(project.certify(check, &finding.evidence.unwrap(), &budget), Ok(finding.verdict), "{text}");
                verdicts.push(finding.verdict);
            }
            Err(halt) => assert_eq!(matches!(halt, Halt::Failed(_)), exact.is_none(), "{halt}\n{text}"),
        }
    }
    let count = |verdict| verdicts.iter().filter(|own| **own == verdict).count();
    let (held, open) = (count(Verdict::Holds), count(Verdict::Unknown));
    println!(
        "campaign: abstraction and explicit search: {} compared ({held} hold), {open} left open",
        verdicts.len() - open
    );
    assert!(count(Verdict::Holds) >= 3 && count(Verdict::Violated) >= 3, "{verdicts:?}");
}

/// The last attacker tells all states apart, so it is the exact one.
#[test]
fn a_monitor_claims_only_what_is_known_and_a_finer_one_no_less() {
    let attackers = [
        "attacker: intervals",
        "attacker: predicates",
        "predicates: {x == y, flag}",
        "predicates: {x < 1, x < 2, y < 1, y < 2, flag}",
    ];
    let (budget, mut claims) = (Budget::unlimited(), [0; 4]);
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed + 1000);
        let text = case(rng);
        let Some(project) = load_unless(&format!("{text});"), &[UNSEEN]) else { continue };
        let Ok(mut exact) = project.monitor(&budget) else { continue };
        let mut monitors = attackers.map(|attacker| {
            AbstractMonitor::new(load(&format!("{text}, {attacker});")).opacity_check().unwrap().1, &budget).unwrap()
        });
        for _ in 0..12 {
            let [intervals, usual, finer, finest] =
                monitors.each_ref().map(|monitor| monitor.belief().revealed.is_some());
            assert_eq!(finest, exact.knowledge().revealed.is_some(), "{text}");
            assert!(intervals <= finest && usual <= finer && finer <= finest, "{text}");
            claims
                .iter_mut()
                .zip([intervals, usual, finer, finest])
                .for_each(|(count, claim)| *count += usize::from(claim));
            let label = pick(rng, &LABELS);
            if exact.observe(label).unwrap() == Sighting::Seen {
                monitors
                    .iter_mut()
                    .for_each(|monitor| assert_eq!(monitor.observe(label).unwrap(), Sighting::Seen, "{text}"));
            }
        }
    }
    assert!(claims[0] > 0, "{claims:?}");
}

#[test]
fn a_program_with_few_states_is_decided_exactly_whatever_its_types() {
    let project = load(
        "system P { event t(int); var n: int = 0; var s: bool; loop { n = (n + 1) % 500; emit t(if s { n } else { n % 499 }); } }
         check it: opacity(P, secret: s);",
    );
    assert!(matches!(certified(&project, &project.checks()[0]).evidence, Some(Evidence::Leak(_))));
}

#[test]
fn a_fault_is_an_error_with_its_run() {
    for (body, secret, message) in [
        ("loop { n = n + 1; emit t; }", "key > 1", "the value 41 is outside `0..=40`"),
        ("emit t; n = 1 / (key - 77) % 2;", "false", "division by zero"),
        ("emit t;", "5 / key > 9", "division by zero"),
        ("let row: [1..=3; 2] = [1; 2]; emit t; row[key] = any;", "false", "outside an array"),
    ] {
        let project = load(&format!(
            "system P {{ event t; var key: int; var n: 0..=40 = 0; {body} }} check it: opacity(P, secret: {secret});"
        ));
        let error = project.run(&project.checks()[0], false, &Budget::unlimited()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

fn example() -> String {
    std::fs::read_to_string(repository().join("examples/opacity/unbounded.twin")).unwrap()
}

fn only(text: &str, name: &str) -> Project {
    Project::load(&Request { only: Some(vec![name.into()]), ..Request::text(text) }).unwrap()
}

#[test]
fn evidence_is_refused_for_a_model_that_it_does_not_fit() {
    let budget = Budget::unlimited();
    for (name, old, new) in [
        ("fresh_rich", "salary > 5000", "salary > 500000"),
        ("service_counts", "length = length - 1;", "length = length - 1; hidden = hidden - 1;"),
        ("requests_alone", "length = length + 1; emit request;", "hidden = hidden + 1; emit request;"),
        ("odd", "month = month + 1;", "month = month + 1 + 0 / salary;"),
    ] {
        let (project, changed) = (only(&example(), name), only(&example().replace(old, new), name));
        let evidence = certified(&project, &project.checks()[0]).evidence.unwrap();
        assert!(changed.certify(&changed.checks()[0], &evidence, &budget).is_err(), "{new}");
    }
}

#[test]
fn a_level_is_certified_only_for_an_attacker_who_learns_nothing() {
    let project = only(&example(), "fresh_rich");
    let level = |predicates: &str, scale: Value| {
        let level = json!({"domain": "predicates", "predicates": predicates, "scales": [[scale]]});
        let evidence: Evidence = serde_json::from_value(json!({"abstraction": {"level": level}})).unwrap();
        project.certify(&project.checks()[0], &evidence, &Budget::unlimited())
    };
    let secret = "((<= s.0.salary 5000))";
    assert_eq!(level(secret, json!({"cuts": [5000], "modulus": 1})), Ok(Verdict::Unknown));
    assert!(level(secret, json!({"cuts": [5100], "modulus": 1})).is_err());
    assert!(level(secret, json!({"cuts": [], "modulus": 0})).is_err());
    assert!(level("(s.0.salary)", json!({"cuts": [], "modulus": 1})).is_err());
}

#[test]
fn the_monitor_follows_values_of_any_size_and_export_draws_it() {
    let folder = folder_with("m.twin", example());
    let monitor =
        |property: &str, typed: &str| run(folder.path(), &["monitor", "m.twin", "--quiet", "-e", property], typed);
    let rich = "opacity(Fresh, secret: salary > 5000)";
    assert_eq!(monitor(rich, "published(4000)\r\n\r\npublished( 4001 )\n"), (0, String::new()));
    let (code, said) = monitor(rich, &format!("published(1{})\n", "0".repeat(60)));
    assert!(code == 1 && said.contains("salary >= 5001  <- revealed"), "{said}");
    for typed in ["published\n", "published(1, 2)\n", "published(true)\n", "publish(1)\n", "published(1\n"] {
        let (code, said) = monitor(rich, typed);
        assert!(code == 2 && said.contains("no such event"), "{said}");
    }
    // Only the predicates that an attack needs let the attacker count.
    let counting =
        |attacker| format!("opacity(Queue, secret: hidden > 2, observable: {{request, served}}, attacker: {attacker})");
    assert_eq!(
        ["intervals", "refined"].map(|attacker| monitor(&counting(attacker), "served\nserved\nserved\n").0),
        [0, 1]
    );

    let (code, drawn) = run(folder.path(), &["export", "m.twin", "--only", "fresh_rich", "--format", "dot"], "");
    assert!(
        code == 0 && drawn.contains("salary >= 5001\", peripheries=2") && drawn.contains("published(v) if v >= "),
        "{drawn}"
    );
}
