//! `twinproof check`.

use std::path::PathBuf;

use twinproof::report::json::{self, EvidenceFile};
use twinproof::report::terminal;
use twinproof::{Error, Outcome, Project, Verdict};
use twinproof_source::{Diagnostic, Sources};

use crate::options::{Models, Resources};
use crate::{Exit, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    resources: Resources,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    /// Store attacks and certificates in this file, for `certify`
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let mut outcomes = Vec::new();
    let finished = run_all(arguments, &mut outcomes);
    if arguments.json {
        let text = match &finished {
            Ok(()) => json::results(&outcomes, &[], &Sources::default()),
            Err(Error::Input { errors, sources }) => json::results(&outcomes, errors, sources),
            Err(Error::Internal(message)) => {
                json::results(&outcomes, &[Diagnostic::unplaced(message)], &Sources::default())
            }
        };
        output::emit(|out| out.write_all(text.as_bytes()))?;
    } else if outcomes.len() > 1 && finished.is_ok() {
        output::say(&format!("\n{}", terminal::tally(&outcomes)))?;
    }
    let has = |verdict| outcomes.iter().any(|outcome| outcome.verdict == verdict);
    finished.map(|()| match () {
        () if has(Verdict::Violated) => Exit::Failure,
        () if has(Verdict::Unknown) => Exit::Unknown,
        () => Exit::Success,
    })
}

fn run_all(arguments: &Arguments, outcomes: &mut Vec<Outcome>) -> Result<(), Error> {
    let budget = arguments.resources.budget();
    let project = progress::showing("loading", &budget, || Project::load_within(&arguments.models.request(), &budget))?;
    if project.checks().is_empty() {
        let error = Diagnostic::unplaced("there is nothing to check");
        return Err(error
            .help("state a property with `-e`, or write `check name: property;` in a `.twin` file")
            .into());
    }
    arguments.evidence.iter().try_for_each(|path| output::require_writable(path, &project))?;
    for check in project.checks() {
        let budget = arguments.resources.budget();
        let outcome =
            progress::showing(&check.name, &budget, || project.run(check, arguments.evidence.is_some(), &budget))?;
        if !arguments.json {
            output::say(&format!("{}{}", if outcomes.is_empty() { "" } else { "\n" }, terminal::outcome(&outcome)))?;
        }
        outcomes.push(outcome);
    }
    arguments
        .evidence
        .iter()
        .try_for_each(|path| output::write_file(path, |file| EvidenceFile::of(outcomes).write(file)))
}
