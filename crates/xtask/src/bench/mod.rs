//! Times Twinproof beside whichever peers are on `PATH`, and checks that their answers agree. Each job has a module.

mod abstraction;
mod automata;
mod games;
mod hyperltl;
pub mod measure;
mod networks;
mod policies;
mod programs;
mod workflows;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub use measure::{Measurement, measure};

use crate::{Result, USAGE};

type Job = fn(&Bench) -> Result<()>;

const JOBS: &[(&str, Job)] = &[
    ("policies", policies::run),
    ("inclusion", automata::inclusion),
    ("opacity", automata::opacity),
    ("networks", networks::spin),
    ("symmetry", networks::rumur),
    ("unbounded-opacity", abstraction::verdicts),
    ("abstract-monitor", abstraction::monitor),
    ("random-games", games::random),
    ("huge-game", games::huge),
    ("game-files", games::files),
    ("programs", programs::run),
    ("formulas", games::formulas),
    ("figure-2", workflows::figure_2),
    ("workflows", workflows::growth),
    ("hyperltl", hyperltl::generated),
    ("hyperltl-files", hyperltl::files),
];

pub struct Bench {
    twinproof: PathBuf,
    scratch: PathBuf,
    /// For the generators.
    pub seed: u64,
    /// Folders of real inputs, which are timed after the generated ones.
    inputs: Vec<PathBuf>,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut seed, mut inputs, mut jobs, mut arguments) = (1, Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--seed" => seed = arguments.next().ok_or(USAGE)?.parse()?,
            "--inputs" => inputs.push(arguments.next().ok_or(USAGE)?.into()),
            name => {
                let names = || JOBS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                jobs.push(JOBS.iter().find(|job| job.0 == name).ok_or_else(|| format!("the jobs are {}", names()))?);
            }
        }
    }
    let bench = Bench { twinproof: crate::build()?, scratch: crate::target().join("bench"), seed, inputs };
    for (name, job) in if jobs.is_empty() { JOBS.iter().collect() } else { jobs } {
        std::fs::create_dir_all(&bench.scratch)?;
        println!(
            "\n{name}\n{:38} {:>9} {:>8} {:>8} {:>7}   peer: wall s, CPU s, MB, and its wall time over ours",
            "input", "answer", "wall s", "CPU s", "MB"
        );
        job(&bench)?;
        std::fs::remove_dir_all(&bench.scratch)?;
    }
    Ok(())
}

impl Bench {
    pub fn twinproof(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.twinproof);
        command.arg(subcommand);
        command
    }

    /// Times `twinproof check FILES -e PROPERTY`.
    pub fn check(&self, files: &[&Path], property: &str) -> Result<Measurement> {
        measure(self.twinproof("check").args(files).args(["-e", property]))
    }

    /// A peer's program, if it is on `PATH`.
    pub fn peer(&self, program: &str) -> Option<Command> {
        let path = std::env::var_os("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file()).map(Command::new)
    }

    /// Writes a file that is removed when the job ends.
    pub fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        let mut file = BufWriter::new(File::create(&path)?);
        fill(&mut file).and_then(|()| file.flush())?;
        Ok(path)
    }

    /// The files with this extension at any depth under the folders of `--inputs`, in order.
    pub fn inputs(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let (mut files, mut pending) = (Vec::new(), self.inputs.clone());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                path.read_dir()?.try_for_each(|entry| entry.map(|entry| pending.push(entry.path())))?;
            } else if path.extension().is_some_and(|found| found == extension) {
                files.push(path);
            }
        }
        files.sort();
        Ok(files)
    }

    /// Prints a line, and fails if a peer's answer is another than ours. An answer is `None` if there was none.
    pub fn row(
        &self,
        input: &str,
        (ours, answer): (&Measurement, Option<&str>),
        peers: &[(&str, &Measurement, Option<&str>)],
    ) -> Result<()> {
        let figures = |m: &Measurement| format!("{:8.3} {:8.3} {:7.0}", m.wall, m.cpu, m.megabytes);
        print!("{input:38} {:>9} {}", answer.unwrap_or("none"), figures(ours));
        for (name, theirs, their_answer) in peers {
            let bound = if their_answer.is_none() { ">" } else { "" };
            print!("   {name} {} {bound}{:.1}x", figures(theirs), theirs.wall / ours.wall);
        }
        println!();
        match peers.iter().find(|(_, _, theirs)| theirs.zip(answer).is_some_and(|(theirs, ours)| theirs != ours)) {
            Some((name, ..)) => Err(format!("{name} gives another answer on {input}").into()),
            None => Ok(()),
        }
    }
}
