//! `twinproof check`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use twinproof::internal::{Ledger, unfinished};
use twinproof::model::Property;
use twinproof::{Batch, Budget, Check, Error, Outcome, Project, Verdict, Waveform};
use twinproof_budget::Stop;
use twinproof_report::json::{self, EvidenceFile};
use twinproof_report::{sarif, terminal};
use twinproof_source::{Diagnostic, Sources};

use crate::options::{Models, Resources};
use crate::series::{self, Follow, Series, Standing};
use crate::{Exit, guard, output, progress, restart, uri};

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
    /// Write the runs of a circuit to this file, for a waveform viewer
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    /// Run only every N-th check, starting with the I-th
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard, hide_default_value = true)]
    shard: (usize, usize),
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(own, count)| own.parse().ok().zip(count.parse().ok()));
    numbers.filter(|(own, count)| (1..=*count).contains(own)).ok_or("expected I/N, with I from 1 to N")
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let began = SystemTime::now();
    let budget = arguments.resources.budget();
    let before: Option<Standing<Outcome>> = restart::handover()?;
    let give_up = |error| {
        let (outcomes, shown) = before.as_ref().map_or((&[][..], 0), |before| (&before.results, before.shown));
        outcomes.iter().enumerate().skip(shown).try_for_each(|(position, it)| show(arguments, position, it))?;
        report(arguments, outcomes, Err(error))
    };
    let load = || progress::showing("loading", &budget, || load(arguments, &budget));
    let project = match guard::during(|| budget.overrun(), |stop| give_up(Error::Stopped(stop)), load) {
        Ok(project) => project,
        Err(error) => return give_up(error),
    };
    drop(budget);
    let checks = project.checks().iter().skip(arguments.shard.0 - 1).step_by(arguments.shard.1).collect();
    series::run(&Checks { arguments, project, checks, began }, before)
}

fn load(arguments: &Arguments, budget: &Budget) -> Result<&'static Project, Error> {
    let project = guard::kept(Project::load_within(&arguments.models.request(), budget)?);
    if project.checks().is_empty() {
        let error = Diagnostic::unplaced("there is nothing to check");
        return Err(error
            .help("state a property with `-e`, or write `check name: property;` in a `.twin` file")
            .into());
    }
    if arguments.vcd.is_some() && !matches!(project.only_check()?.property, Property::Circuit(_)) {
        let error = Diagnostic::unplaced("this check has no waveform for `--vcd`");
        let error = error.note("those about circuits have one, unless they have alternation or need endless runs");
        return Err(error.help("`--html` shows the runs of any check").into());
    }
    let Arguments { evidence, sarif, html, vcd, .. } = arguments;
    let outputs = [("--evidence", evidence), ("--sarif", sarif), ("--html", html), ("--vcd", vcd)];
    output::require_distinct(&outputs)?;
    outputs.into_iter().flat_map(|(_, path)| path).try_for_each(|path| output::require_writable(path, project))?;
    Ok(project)
}

fn show(arguments: &Arguments, position: usize, outcome: &Outcome) -> Result<(), Error> {
    if arguments.json {
        return Ok(());
    }
    output::say(&format!("{}{}", if position == 0 { "" } else { "\n" }, terminal::outcome(outcome)))
}

/// Prints what follows the last outcome, and gives the exit code.
fn report(arguments: &Arguments, outcomes: &[Outcome], finished: Result<(), Error>) -> Result<Exit, Error> {
    if arguments.json {
        let none = Sources::default();
        let (errors, sources) = match &finished {
            Ok(()) => (Vec::new(), &none),
            Err(Error::Input { errors, sources }) => (errors.clone(), &**sources),
            Err(Error::Stopped(stop)) => (vec![Error::unfinished(stop)], &none),
            Err(Error::Internal(message)) => (vec![Diagnostic::unplaced(message)], &none),
        };
        output::emit(|out| json::write_results(outcomes, &errors, sources, out))?;
    } else if outcomes.len() > 1 && finished.is_ok() {
        output::say(&format!("\n{}", terminal::tally(outcomes)))?;
    }
    let has = |verdict| outcomes.iter().any(|outcome| outcome.verdict == verdict && !outcome.is_as_expected());
    finished.map(|()| match () {
        () if has(Verdict::Violated) || has(Verdict::Holds) => Exit::Failure,
        () if has(Verdict::Unknown) => Exit::Unknown,
        () => Exit::Success,
    })
}

struct Checks<'a> {
    arguments: &'a Arguments,
    project: &'a Project,
    checks: Vec<&'a Check>,
    began: SystemTime,
}

impl Checks<'_> {
    /// The page comes last, since it is the one that a limit is likely to end.
    fn write_files(&self, outcomes: &[Outcome]) -> Result<(), Error> {
        let Self { arguments, project, checks, .. } = self;
        let time = arguments.resources.time_of(checks.len());
        if let Some(path) = &arguments.sarif {
            // Debug information has whole paths, and a review tool wants them from the root of the repository.
            let here = std::env::current_dir().unwrap_or_default();
            let results = outcomes.iter().zip(checks.iter().map(|check| check.span));
            let log = sarif::log(
                results,
                project.sources(),
                |name| Path::new(name).is_file(),
                |name| uri::of(Path::new(name).strip_prefix(&here).unwrap_or(name.as_ref())),
            );
            output::write_file(path, time, |file| writeln!(file, "{}", json::text(&log)))?;
        }
        if let Some(path) = &arguments.evidence {
            output::write_file(path, time, |file| EvidenceFile::of(outcomes).write(file))?;
        }
        if let Some(path) = &arguments.vcd {
            match checks.iter().zip(outcomes).find_map(|(check, outcome)| Waveform::of(check, outcome)) {
                Some(waveform) => output::write_file(path, time, |file| waveform.write_vcd(file))?,
                None => output::note(&["there is no run to show, so `--vcd` writes nothing"]),
            }
        }
        if let Some(path) = &arguments.html {
            let results: Vec<_> = checks.iter().copied().zip(outcomes).collect();
            let budget = arguments.resources.budget();
            let give_up = |stop| report(arguments, outcomes, Err(Error::Stopped(stop)));
            let page = guard::during(|| budget.overrun(), give_up, || project.page(&results, &budget));
            output::write_file(path, time, |file| file.write_all(page.as_bytes()))?;
        }
        Ok(())
    }
}

impl Series for Checks<'_> {
    type Result = Outcome;

    fn count(&self) -> usize {
        self.checks.len()
    }

    fn name(&self, position: usize) -> &str {
        &self.checks[position].name
    }

    fn work(&self, ledger: &Arc<Ledger<Outcome>>, alone: bool, follow: &mut Follow<Outcome>) -> Result<(), Error> {
        let arguments = self.arguments;
        let batch = Batch {
            limits: arguments.resources.limits(),
            jobs: if alone { Some(NonZeroUsize::MIN) } else { arguments.jobs },
            // The page shows the invariant of a proof.
            wants_certificate: &|_| arguments.evidence.is_some() || arguments.html.is_some(),
        };
        self.project.run_into(ledger, &self.checks, &batch, follow)
    }

    fn unfinished(&self, position: usize, stop: Stop, budget: &Budget) -> Outcome {
        unfinished(self.project, self.checks[position], stop, budget)
    }

    fn show(&self, position: usize, outcome: &Outcome) -> Result<(), Error> {
        show(self.arguments, position, outcome)
    }

    fn conclude(&self, outcomes: &[Outcome], finished: Result<(), Error>) -> Result<Exit, Error> {
        report(self.arguments, outcomes, finished.and_then(|()| self.write_files(outcomes)))
    }

    fn writes_files(&self) -> bool {
        self.arguments.evidence.is_some() || self.arguments.html.is_some() || self.arguments.vcd.is_some()
    }

    fn can_restart(&self) -> bool {
        self.project.paths().iter().all(|path| restart::can_read_again(path, self.began))
    }
}
