//! Does through the library what `twinproof check` and `twinproof solve` do, and prints the seconds that it took.
//!
//! `cargo xtask bench` uses it to tell the cost of the work from that of starting a process and printing.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use twinproof::{Batch, Budget, Error, Limits, Project, Request, Verdict, games};

#[derive(Parser)]
enum Job {
    Check {
        files: Vec<PathBuf>,
        #[arg(short = 'e')]
        property: Option<String>,
        #[arg(long)]
        only: Option<Vec<String>>,
        #[arg(long)]
        timeout: Option<u64>,
    },
    Solve {
        game: PathBuf,
    },
}

/// Gives the command's exit code.
fn run(job: Job) -> Result<u8, Error> {
    match job {
        Job::Check { files, property, only, timeout } => {
            let project = Project::load(&Request { property, only, ..Request::files(files) })?;
            let limits = Limits { time: timeout.map(Duration::from_secs), ..Limits::default() };
            let outcomes = project.run_all(&Batch { limits, ..Batch::default() })?;
            let failed = outcomes.iter().filter(|outcome| !outcome.is_as_expected());
            Ok(failed.map(|outcome| if outcome.verdict == Verdict::Unknown { 3 } else { 1 }).min().unwrap_or(0))
        }
        Job::Solve { game } => {
            let budget = Budget::unlimited();
            let solution = games::read_game(&game, &budget)?.and_then(|file| games::solve(&file.game, &budget));
            Ok(if solution.is_ok() { 0 } else { 3 })
        }
    }
}

fn main() -> Result<ExitCode, Error> {
    let (job, started) = (Job::parse(), Instant::now());
    let code = run(job)?;
    println!("{}", started.elapsed().as_secs_f64());
    Ok(code.into())
}
