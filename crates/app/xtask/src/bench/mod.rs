//! Times Twinproof beside whichever peers are on `PATH`, and checks that their answers agree. Each job has a module.

mod abstraction;
mod automata;
mod circuits;
mod code;
mod games;
mod hyperltl;
mod linear;
mod lts;
pub mod measure;
mod networks;
mod policies;
mod programs;
mod protocols;
mod table;
mod workflows;

use std::env::consts::EXE_EXTENSION;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::builder::PossibleValuesParser;
pub use measure::Measurement;
pub use table::{Ours, Peer, Table};

use crate::Result;

type Job = fn(&Bench) -> Result<()>;

/// Each with the seconds from which a peer's time counts for the summary.
const JOBS: &[(&str, Job, f64)] = &[
    ("policies", policies::files, 0.3),
    ("explored", policies::explored, 0.0),
    ("inclusion", automata::inclusion, 0.1),
    ("opacity", automata::opacity, 1.0),
    ("games", games::run, 0.03),
    ("formulas", games::formulas, 0.03),
    ("programs", programs::run, 1.0),
    ("code", code::run, 0.0),
    ("circuits", circuits::run, 0.0),
    ("protocols", protocols::run, 0.0),
    ("figure-2", workflows::figure_2, 0.0),
    ("workflows", workflows::growth, 0.0),
    ("networks", networks::spin, 0.0),
    ("symmetry", networks::rumur, 0.0),
    ("hyperltl", hyperltl::run, 2.0),
    ("unbounded-opacity", abstraction::verdicts, 0.0),
    ("abstract-monitor", abstraction::monitor, 0.0),
    ("start-up", linear::start_up, 0.0),
    ("linear", linear::run, 0.0),
];

/// The example that makes the same calls as the command, and times them from inside.
const IN_PROCESS: &str = "in_process";

/// A run that takes more seconds than this is also timed on one thread.
const LARGE: f64 = 0.25;

#[derive(clap::Args)]
pub struct Options {
    /// The jobs to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(JOBS.iter().map(|job| job.0)))]
    jobs: Vec<String>,
    /// For the generators
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Real inputs, which are timed after the generated ones [default: ../shared/corpus, if it is there]
    #[arg(long, value_name = "FOLDER")]
    inputs: Option<Vec<PathBuf>>,
    /// Leave out the generated inputs, or the real ones
    #[arg(long, value_name = "KIND")]
    without: Option<Kind>,
    /// Only the rows with this in their name
    #[arg(long, value_name = "TEXT", default_value = "")]
    rows: String,
    /// A run is killed after so long
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    limit: f64,
    /// Keep the files of each job's last row, under target/bench
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Generated,
    Real,
}

pub struct Bench<'a> {
    options: &'a Options,
    twinproof: PathBuf,
    scratch: PathBuf,
    pub table: Table,
}

pub fn run(options: &Options) -> Result<()> {
    let twinproof = crate::build(&["--example", IN_PROCESS])?;
    let mut disagreements = Vec::new();
    for (name, job, slow) in JOBS.iter().filter(|job| options.jobs.is_empty() || options.jobs.contains(&job.0.into())) {
        let scratch = crate::target().join("bench").join(name);
        std::fs::create_dir_all(&scratch)?;
        let bench = Bench { options, twinproof: twinproof.clone(), scratch, table: Table::start(name) };
        job(&bench)?;
        if !options.keep {
            std::fs::remove_dir_all(&bench.scratch)?;
        }
        disagreements.extend(bench.table.finish(*slow));
    }
    if disagreements.is_empty() { Ok(()) } else { Err(disagreements.join("\n").into()) }
}

impl Bench<'_> {
    pub fn wants(&self, row: &str) -> bool {
        row.contains(&self.options.rows)
    }

    /// Calls `row` with a generator of random numbers, if the row of this name is wanted. The numbers are its own, so its
    /// input is the same whichever other rows are run.
    pub fn generated(&self, name: &str, row: impl FnOnce(&str, &mut fastrand::Rng) -> Result<()>) -> Result<()> {
        let is_wanted = self.options.without != Some(Kind::Generated) && self.wants(name);
        if is_wanted { row(name, &mut fastrand::Rng::with_seed(self.options.seed)) } else { Ok(()) }
    }

    /// The files with this extension at any depth under the folders of `--inputs`, in order, each with its name.
    pub fn real(&self, extension: &str) -> Result<Vec<(String, PathBuf)>> {
        let corpus = || Vec::from_iter(crate::root().join("../shared/corpus").canonicalize());
        let (mut files, mut pending) = (Vec::new(), self.options.inputs.clone().unwrap_or_else(corpus));
        while let Some(path) = pending.pop().filter(|_| self.options.without != Some(Kind::Real)) {
            if path.is_dir() {
                path.read_dir()?.try_for_each(|entry| entry.map(|entry| pending.push(entry.path())))?;
            } else if path.extension().is_some_and(|found| found == extension) {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                files.push((name, std::path::absolute(path)?));
            }
        }
        // A table's rows have names of their own.
        files.retain(|(name, _)| extension == "tsv" || self.wants(name));
        files.sort();
        Ok(files)
    }

    /// The wanted rows of the `.tsv` tables that have these columns, each with its table. The first column names a row.
    pub fn rows<const N: usize>(&self, columns: [&str; N]) -> Result<Vec<(PathBuf, [String; N])>> {
        let mut found = Vec::new();
        for (_, table) in self.real("tsv")? {
            let text = std::fs::read_to_string(&table)?;
            let mut rows = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
            let headings = rows.next().unwrap_or_default();
            let places = columns.map(|name| headings.iter().position(|heading| *heading == name));
            for row in rows.filter(|row| row.len() == headings.len() && !places.contains(&None)) {
                let cells = places.map(|at| row[at.unwrap_or(0)].to_owned());
                found.extend(self.wants(&cells[0]).then(|| (table.clone(), cells)));
            }
        }
        Ok(found)
    }

    /// Writes a file that is removed when the job ends.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        let mut file = BufWriter::new(File::create(&path)?);
        fill(&mut file).and_then(|()| file.flush())?;
        Ok(path)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<PathBuf> {
        self.write(name, |out| out.write_all(text.as_bytes()))
    }

    pub fn twinproof(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.twinproof);
        command.arg(subcommand);
        command
    }

    /// A peer's program, if it is on `PATH`.
    pub fn peer(&self, program: &str) -> Option<Command> {
        let path = std::env::var_os("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file()).map(Command::new)
    }

    /// Runs a command in the job's folder, since some peers write files where they run.
    pub fn measure(&self, command: &mut Command) -> Result<Measurement> {
        self.measure_within(command, self.options.limit)
    }

    pub fn measure_within(&self, command: &mut Command, seconds: f64) -> Result<Measurement> {
        measure::median(command.current_dir(&self.scratch), seconds.min(self.options.limit))
    }

    /// Times `check` or `solve` as a command, through the library, and on one thread.
    pub fn ours(&self, command: &mut Command) -> Result<Ours> {
        let run = self.measure(command)?;
        if run.verdict().is_none() {
            return Ok(run.into());
        }
        let example = self.twinproof.with_file_name("examples").join(IN_PROCESS).with_extension(EXE_EXTENSION);
        let z3 = self.twinproof.with_file_name("z3").with_extension(EXE_EXTENSION);
        let library = self.measure(Command::new(example).args(command.get_args()).env("TWINPROOF_Z3", z3))?;
        let one_thread = (run.wall > LARGE).then(|| self.measure(command.args(["--threads", "1"]))).transpose()?;
        if one_thread.iter().chain([&library]).any(|other| other.verdict().is_some() && other.code != run.code) {
            return Err(format!("the library or one thread gives another answer to {command:?}").into());
        }
        Ok(Ours { run, library: library.output.trim().parse().ok(), one_thread: one_thread.map(|run| run.wall) })
    }

    /// Times `twinproof check FILES -e PROPERTY`.
    pub fn check(&self, files: &[&Path], property: &str) -> Result<Ours> {
        self.ours(self.twinproof("check").args(files).args(["-e", property]))
    }

    /// Times a peer, if it is on `PATH`. `answer` reads its output.
    pub fn rival(
        &self,
        (name, program): (&str, &str),
        arguments: impl FnOnce(&mut Command) -> &mut Command,
        answer: impl FnOnce(&Measurement) -> Option<&str>,
    ) -> Result<Option<Peer>> {
        let run = self.peer(program).map(|mut command| self.measure(arguments(&mut command))).transpose()?;
        Ok(run.map(|run| Peer { name: name.into(), mode: String::new(), answer: answer(&run).map(Into::into), run }))
    }
}
