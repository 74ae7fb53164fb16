//! `twinproof monitor`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytes;
use twinproof::evidence::leak::{Revelation, Sighting};
use twinproof::opacity::Watcher;
use twinproof::{Budget, Error, Project};
use twinproof_formats::stream::EventLines;
use twinproof_report::monitor::Lines;

use crate::options::{Memory, Models};
use crate::{Exit, guard, output};

type Input = Box<dyn Read + Send>;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    /// Read the events, one on each line, from this file and not from standard input
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Print one JSON object for each event
    #[arg(long)]
    json: bool,
    /// Print only the events after which something else is revealed than before, and an impossible one
    #[arg(long)]
    quiet: bool,
    #[command(flatten)]
    memory: Memory,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let budget = arguments.memory.endless_budget();
    guard::within(&budget, || monitor(arguments, &budget))
}

fn monitor(arguments: &Arguments, budget: &Budget) -> Result<Exit, Error> {
    let project = guard::kept(Project::load_within(&arguments.models.request(), budget)?);
    let opacity = project.opacity_check()?.1;
    let input: Input = match &arguments.events {
        None => Box::new(io::stdin()),
        Some(path) => Box::new(
            File::open(path).map_err(|error| Error::usage(format!("cannot read `{}`: {error}", path.display())))?,
        ),
    };
    project.watch(budget, |monitor| {
        let (lines, is_quiet) = (Lines::new(opacity, arguments.json), arguments.quiet);
        let mut session = Session { project, monitor, lines, is_quiet, revealed: None, result: Ok(Exit::Success) };
        let mut is_finished = false;
        output::emit(|out| session.follow(input, out).map(|()| is_finished = true))?;
        // If the reader went away, the events that were not read may still reveal the secret.
        session.result.map(|exit| if matches!(exit, Exit::Success) && !is_finished { Exit::Unknown } else { exit })
    })?
}

/// Waits for the first byte. UTF-8 goes around the decoder, which would hold back a short first line of a pipe.
fn decoded(mut input: BufReader<Input>) -> Input {
    match input.fill_buf() {
        Ok([0xfe | 0xff, ..]) => Box::new(DecodeReaderBytes::new(input)),
        _ => Box::new(input),
    }
}

struct Session<'a> {
    project: &'a Project,
    monitor: Watcher,
    lines: Lines<'a>,
    is_quiet: bool,
    /// After the event before.
    revealed: Option<Revelation>,
    result: Result<Exit, Error>,
}

impl Session<'_> {
    /// Its own errors are those of writing. The others end it with `result`.
    fn follow(&mut self, input: Input, out: &mut dyn Write) -> io::Result<()> {
        self.report(0, None, Sighting::Seen, out)?;
        out.flush()?;
        let mut events = EventLines::new(decoded(BufReader::new(input)));
        for number in 1.. {
            if self.result.is_err() {
                break;
            } else if !events.is_ready() {
                out.flush()?;
            }
            match events.read() {
                Ok(None) => break,
                Ok(Some("")) => {}
                Ok(Some(event)) => match self.monitor.observe(event) {
                    Ok(sighting) => self.report(number, Some(event), sighting, out)?,
                    Err(halt) => self.result = Err(self.project.explain(&halt)),
                },
                Err(why) => self.result = Err(Error::usage(format!("cannot read line {number} of the events: {why}"))),
            }
        }
        Ok(())
    }

    fn report(&mut self, line: u64, event: Option<&str>, sighting: Sighting, out: &mut dyn Write) -> io::Result<()> {
        let known = self.monitor.known();
        let is_news = std::mem::replace(&mut self.revealed, known.revealed()) != self.revealed;
        match sighting {
            Sighting::Seen if self.revealed.is_some() => self.result = Ok(Exit::Failure),
            Sighting::Seen | Sighting::Unobservable => {}
            // Whatever was concluded from here on would be about another system.
            Sighting::Impossible | Sighting::Unknown => {
                self.result = Err(Error::usage(format!(
                    "the event on line {line} is impossible, so the model does not describe this stream"
                )));
            }
        }
        if self.is_quiet && !is_news && self.result.is_ok() {
            return Ok(());
        }
        self.lines.write(line, event, sighting, known, out)
    }
}
