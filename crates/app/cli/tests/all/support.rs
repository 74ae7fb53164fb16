//! What the tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use tempfile::TempDir;
use twinproof::report::json::EvidenceFile;
use twinproof::{Budget, Check, Evidence, Limits, Outcome, Project, Request, Verdict};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

pub fn load(text: &str) -> Project {
    Project::load(&Request::text(text)).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// `None` if the text is refused for one of these reasons.
pub fn load_unless(text: &str, reasons: &[&str]) -> Option<Project> {
    match Project::load(&Request::text(text)) {
        Err(error) if reasons.iter().any(|reason| error.to_string().contains(reason)) => None,
        loaded => Some(loaded.unwrap_or_else(|error| panic!("{error}\n{text}"))),
    }
}

/// What the refusal of an empty check says.
pub const COULD_NOT_FAIL: &str = "could not fail";

pub fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

/// Runs a check, and has the checker accept its evidence after a trip through an evidence file.
pub fn certified(project: &Project, check: &Check) -> Outcome {
    let outcome =
        project.run(check, true, &Budget::new(&Limits { memory: Some(4 << 30), ..Limits::default() })).unwrap();
    let mut text = Vec::new();
    EvidenceFile::of(std::slice::from_ref(&outcome)).write(&mut text).unwrap();
    let file = EvidenceFile::parse(str::from_utf8(&text).unwrap()).unwrap();
    assert_certified(project, check, outcome.verdict, file.checks[0].evidence.as_deref());
    outcome
}

/// Evidence was asked for, so a verdict must have some.
pub fn assert_certified(project: &Project, check: &Check, verdict: Verdict, evidence: Option<&Evidence>) {
    let accepted = evidence.map(|evidence| project.certify(check, evidence, &Budget::unlimited()));
    let (property, text) = (project.sources().text(check.span), &project.sources().get(check.span.file).text);
    assert_eq!(accepted, (verdict != Verdict::Unknown).then_some(Ok(verdict)), "{property}\n{text}");
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinproof"));
    command.current_dir(folder).args(arguments).env_remove("CLICOLOR_FORCE");
    command
}

/// Runs a command in `folder` with `typed` as its input, and gives its exit code and all that it printed.
pub fn run(folder: &Path, arguments: &[&str], typed: &str) -> (i32, String) {
    fs::write(folder.join("typed"), typed).unwrap();
    let output = command(folder, arguments).stdin(fs::File::open(folder.join("typed")).unwrap()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn folder_with(name: &str, bytes: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    folder
}

/// Whether `cc` makes code that Twinproof reads.
pub const CAN_BUILD: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

pub const LIBRARY: &str = "-O2 -g -shared -fPIC";

/// Compiles C in `folder`, and gives the path of the result.
pub fn cc(folder: &Path, source: impl AsRef<Path>, flags: &str, output: &str) -> PathBuf {
    let mut cc = Command::new("cc");
    cc.current_dir(folder).args(flags.split(' ')).arg(source.as_ref()).args(["-o", output]);
    assert!(cc.status().unwrap().success(), "{cc:?}");
    folder.join(output)
}
