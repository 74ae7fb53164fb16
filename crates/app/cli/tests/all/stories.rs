//! What the terminal shows for each engine and verdict. The models are small, so that each has one shortest answer.

use twinproof::report::terminal;
use twinproof::{Budget, Limits, Project, Request};

use crate::support::{folder_with, run};

const MODELS: &str = include_str!("stories.twin");

fn told(request: &Request, budget: &Budget) -> Vec<(String, String)> {
    let project = Project::load(request).unwrap_or_else(|error| panic!("{error}"));
    let each = project.checks().iter().map(|check| {
        let text = terminal::outcome(&project.run(check, false, budget).unwrap());
        (check.name.clone(), anstream::adapter::strip_str(&text).to_string())
    });
    each.collect()
}

#[test]
fn all_engines_read_alike() {
    let all = told(&Request::text(MODELS), &Budget::unlimited());
    let engine = |(name, _): &(String, String)| name.split('_').next().unwrap().to_owned();
    for checks in all.chunk_by(|a, b| engine(a) == engine(b)) {
        let text = checks.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");
        assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
        insta::assert_snapshot!(engine(&checks[0]), text);
    }
}

#[test]
fn every_engine_gives_up_in_the_same_words() {
    let spent = Budget::new(&Limits { time: Some(std::time::Duration::ZERO), ..Limits::default() });
    for (_, text) in told(&Request::text(MODELS), &spent) {
        assert!(
            text.starts_with("unknown  ") && text.ends_with("no verdict, because the time limit was reached.\n"),
            "{text}"
        );
    }
}

#[test]
fn control_characters_in_names_stay_text() {
    let name = "\"x\u{1b}[2J\u{7}\u{202e}\u{2028}\"";
    let model = format!(
        "automaton A {{ init s; s -> {name} on h; {name} -> t on {name}; t -> t on l; u -> u on \"u\u{1b}\"; }}
         check a: noninference(A, high: {{h}});
         check b: opacity(A, secret: {{{name}}});
         check c: with a in A :: [a.h] [a._] false;
         check d: forall a in A :: always !a.{{{name}}};
         check e: simulation(A, A);"
    );
    let project = Project::load(&Request::text(model)).unwrap();
    for check in project.checks() {
        let text = terminal::outcome(&project.run(check, false, &Budget::unlimited()).unwrap());
        assert!(
            text.contains("\\u{1b}")
                && !text.contains("\u{1b}[2J")
                && !text.contains(['\u{7}', '\u{202e}', '\u{2028}']),
            "{text}"
        );
    }
}

#[test]
fn a_formula_file_has_whole_conditions_blamed() {
    let folder = folder_with("m.smv", "MODULE main VAR n: 0..1; DEFINE odd := n = 1;");
    std::fs::write(folder.path().join("f.ah"), r#"forall A. forall B. G ({"odd"_A} -> {"n"_A = "n"_B})"#).unwrap();
    let (_, text) = run(folder.path(), &["check", "m.smv", "f.ah"], "");
    assert!(text.contains("    A.odd  is true\n    A.n == B.n  is false\n"), "{text}");
}

#[test]
fn control_characters_in_a_quoted_line_stay_text() {
    let unsafe_ones = ['\u{1b}', '\u{7f}', '\u{85}', '\u{9b}', '\u{61c}', '\u{200f}', '\u{2028}', '\u{202e}'];
    let folder = folder_with("m.twin", format!("/* {} */ const A = B;", String::from_iter(unsafe_ones)));
    let (_, text) = run(folder.path(), &["check", "m.twin"], "");
    assert!(text.contains("m.twin:1:26") && !text.contains(unsafe_ones), "{text:?}");
}

#[test]
fn errors_on_a_huge_line_are_soon_only_counted() {
    let errors: String = (0..100).map(|number| format!("const A{number} = B;")).collect();
    let folder = folder_with("m.twin", format!("{errors} // {}", "x".repeat(1 << 22)));
    let (_, text) = run(folder.path(), &["check", "m.twin"], "");
    assert!(text.matches("no value named").count() == 4 && text.contains("... and 96 more errors"), "{text}");
}

#[test]
fn braces_in_names_are_no_placeholders_in_sarif() {
    let model = r#"automaton A { init s; s -> t on h; t -> t on "{0}"; } check c: noninference(A, high: {h});"#;
    let folder = folder_with("m.twin", model);
    run(folder.path(), &["check", "m.twin", "--sarif", "m.sarif"], "");
    let log = std::fs::read_to_string(folder.path().join("m.sarif")).unwrap();
    assert!(log.contains("who sees `{{0}}`"), "{log}");
}
