//! `twinproof check`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use twinproof::report::json::{self, EvidenceFile};
use twinproof::report::{sarif, terminal};
use twinproof::{Batch, Error, Outcome, Project, Verdict};
use twinproof_source::{Diagnostic, Sources};

use crate::options::{Models, Resources};
use crate::{Exit, output, progress, uri};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    resources: Resources,
    /// How many checks may run at once, dividing the threads [default: one for each thread]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    /// Store attacks and certificates in this file, for `certify`
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Write the results to this file as a page, with runs to step through
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the checks that fail to this file, for code review tools
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Run only every N-th check, starting with the I-th
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard, hide_default_value = true)]
    shard: (usize, usize),
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(own, count)| own.parse().ok().zip(count.parse().ok()));
    numbers.filter(|(own, count)| (1..=*count).contains(own)).ok_or("expected I/N, with I from 1 to N")
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let mut outcomes = Vec::new();
    let finished = run_all(arguments, &mut outcomes);
    if arguments.json {
        let text = match &finished {
            Ok(()) => json::results(&outcomes, &[], &Sources::default()),
            Err(Error::Input { errors, sources }) => json::results(&outcomes, errors, sources),
            Err(Error::Stopped(stop)) => json::results(&outcomes, &[Error::unfinished(stop)], &Sources::default()),
            Err(Error::Internal(message)) => {
                json::results(&outcomes, &[Diagnostic::unplaced(message)], &Sources::default())
            }
        };
        output::emit(|out| out.write_all(text.as_bytes()))?;
    } else if outcomes.len() > 1 && finished.is_ok() {
        output::say(&format!("\n{}", terminal::tally(&outcomes)))?;
    }
    let has = |verdict| outcomes.iter().any(|outcome| outcome.verdict == verdict && !outcome.is_as_expected());
    finished.map(|()| match () {
        () if has(Verdict::Violated) || has(Verdict::Holds) => Exit::Failure,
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
    output::require_distinct(&[
        ("--evidence", &arguments.evidence),
        ("--sarif", &arguments.sarif),
        ("--html", &arguments.html),
    ])?;
    let mut outputs = arguments.evidence.iter().chain(&arguments.sarif).chain(&arguments.html);
    outputs.try_for_each(|path| output::require_writable(path, &project))?;
    let checks = project.checks().iter().skip(arguments.shard.0 - 1).step_by(arguments.shard.1);
    let batch = Batch {
        limits: arguments.resources.limits(),
        jobs: arguments.jobs,
        // The page shows the invariant of a proof.
        wants_certificate: &|_| arguments.evidence.is_some() || arguments.html.is_some(),
    };
    project.run_each(checks.clone(), &batch, |running| {
        let outcome = progress::showing(&running.check.name, &running.budget, || running.wait())?;
        if !arguments.json {
            output::say(&format!("{}{}", if outcomes.is_empty() { "" } else { "\n" }, terminal::outcome(&outcome)))?;
        }
        outcomes.push(outcome);
        Ok(())
    })?;
    if let Some(path) = &arguments.html {
        let results: Vec<_> = checks.clone().zip(outcomes.iter()).collect();
        let page = project.page(&results, &arguments.resources.budget());
        output::write_file(path, |file| file.write_all(page.as_bytes()))?;
    }
    if let Some(path) = &arguments.sarif {
        let address = |name: &str| Some(Path::new(name)).filter(|file| file.is_file()).map(uri::of);
        let log = sarif::log(outcomes.iter().zip(checks.map(|check| check.span)), project.sources(), address);
        output::write_file(path, |file| writeln!(file, "{}", json::text(&log)))?;
    }
    // The process is about to end, and freeing a large model piece by piece takes long.
    std::mem::forget(project);
    arguments
        .evidence
        .iter()
        .try_for_each(|path| output::write_file(path, |file| EvidenceFile::of(outcomes).write(file)))
}
