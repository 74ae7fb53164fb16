//! Feeds bytes to a reader, and runs what loads for a moment. Any panic or internal error is a fault.
//!
//! The first line of an input names the reader, as in `aut`. The rest is the file.

#![no_main]

#[path = "../../crates/app/cli/src/lsp/document.rs"]
mod document;
#[path = "../../crates/app/cli/src/uri.rs"]
mod uri;
mod words;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use serde_json::json;
use tempfile::TempDir;
use twinproof::{Budget, Error, Limits, Project, Request, games};
use twinproof_formats::stream::EventLines;
use twinproof_formats::{FormatError, aut, faudes, fsm, mata, pgsolver};

const MACHINE: &str = include_str!("../../examples/traces/arbiter.smv");
const ROBOT: &str = include_str!("../../examples/opacity/robot.twin");
const GAME: &str = "0 2 0 1,3; 1 1 1 0; 3 1 1 3,0;";

const MOST_CHECKS: usize = 6;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Some((reader, text)) = str::from_utf8(bytes).ok().and_then(|text| text.split_once('\n')) else {
        return Corpus::Reject;
    };
    // `use` and `import` must stay in the scratch folder.
    if ["\"/", "\"..", "/.."].iter().any(|path| text.contains(path)) {
        return Corpus::Reject;
    }
    match reader {
        "twin" | "hyena" | "pyv" => check(&Request::files([saved(reader, text)])),
        "smv" => check(&Request::files([saved(reader, text)]).with_property("forall a in M :: always !a.final")),
        "aag" | "aig" | "btor2" | "v" => {
            check(&Request::files([saved(reader, text)]).with_property("noninterference(M, secret: key, visible: out)"))
        }
        "ah" | "hq" | "hp" => check(&Request::files([saved("smv", MACHINE), saved(reader, text)])),
        "aut" => automaton(reader, text, aut::read(text.as_bytes(), 1)),
        "fsm" => automaton(reader, text, fsm::read(text)),
        "gen" => automaton(reader, text, faudes::read(text)),
        "mata" => automaton(reader, text, mata::read(text)),
        "pg" => game(text),
        "sol" => solution(text),
        "events" => monitor(text),
        "lsp" => editor(text),
        _ => return Corpus::Reject,
    }
    Corpus::Keep
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    match words::mutated(&bytes[..size], &mut rng).filter(|mutated| mutated.len() <= most && rng.u8(..4) > 0) {
        Some(mutated) => {
            bytes[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => fuzzer_mutate(bytes, size, most),
    }
});

fn saved(extension: &str, text: &str) -> PathBuf {
    let path = FOLDER.path().join("input").with_extension(extension);
    std::fs::write(&path, text).unwrap();
    path
}

fn moment() -> Budget {
    Budget::new(&Limits { time: Some(Duration::from_millis(2)), threads: Some(NonZeroUsize::MIN), ..Limits::default() })
}

/// Showing an error reads the text at its places.
fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    let shown = result.as_ref().err().map(Error::styled);
    assert!(!matches!(result, Err(Error::Internal(_))), "{shown:?}");
    result.ok()
}

fn placed<T>(text: &str, result: Result<T, FormatError>) -> Option<T> {
    result.map_err(|error| assert!(text.get(error.span.clone()).is_some(), "{error:?}")).ok()
}

fn check(request: &Request) {
    let Some(project) = accepted(Project::load_within(request, &moment())) else { return };
    for check in project.checks().iter().take(MOST_CHECKS) {
        accepted(project.run(check, true, &moment()));
    }
}

fn automaton<T>(extension: &str, text: &str, result: Result<T, FormatError>) {
    if placed(text, result).is_some() {
        check(&Request::files([saved(extension, text)]).with_property("opacity(M, secret: final)"));
    }
}

fn game(text: &str) {
    let budget = Budget::unlimited();
    let whole = placed(text, pgsolver::read(text));
    assert_eq!(whole, pgsolver::read_stream(text.as_bytes(), &budget).ok());
    if let Some(file) = whole {
        let solution = games::solve(&file.game, &budget).unwrap();
        games::check_solution(&file.game, &solution, |vertex| vertex.to_string(), &budget).unwrap();
    }
}

fn solution(text: &str) {
    let file = pgsolver::read(GAME).unwrap();
    if let Some(claimed) = placed(text, pgsolver::read_solution(&file, text)) {
        _ = games::check_solution(&file.game, &claimed, |vertex| vertex.to_string(), &Budget::unlimited());
    }
}

fn monitor(text: &str) {
    static PROJECT: LazyLock<Project> = LazyLock::new(|| {
        Project::load(&Request { only: Some(vec!["two_events_later".into()]), ..Request::text(ROBOT) }).unwrap()
    });
    accepted(PROJECT.watch(&Budget::unlimited(), |mut monitor| {
        let mut events = EventLines::new(text.as_bytes());
        while let Ok(Some(event)) = events.read() {
            monitor.observe(event).unwrap();
        }
    }));
}

fn editor(text: &str) {
    let path = uri::path(&uri::of(&FOLDER.path().join("open.twin")));
    let document = document::Document::read(path.clone(), &[(path, text.to_owned())]);
    document.diagnostics();
    for step in 0..24 {
        let position = json!({"line": step * 5 % (text.lines().count() + 2), "character": step * 7 % 40});
        document.hover(&position);
        document.definition(&position);
    }
}
