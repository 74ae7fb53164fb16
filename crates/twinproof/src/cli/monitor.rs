//! `twinproof monitor`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;
use twinproof::evidence::leak::{Revelation, Sighting};
use twinproof::opacity::Watcher;
use twinproof::report::monitor::Lines;
use twinproof::{Error, Project};

use crate::options::{Memory, Models};
use crate::{Exit, output};

/// The longest line that is read as an event.
const MAX_LINE_BYTES: u64 = 1 << 20;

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
    let project = Project::load_within(&arguments.models.request(), &budget)?;
    let opacity = project.opacity_check()?.1;
    // Looking for a byte order mark would hold back a short first line of a pipe.
    let input: Box<dyn Read + Send> = match &arguments.events {
        None => Box::new(io::stdin()),
        Some(path) => {
            let file =
                File::open(path).map_err(|error| Error::usage(format!("cannot read `{}`: {error}", path.display())))?;
            if path.is_file() {
                Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file))
            } else {
                Box::new(file)
            }
        }
    };
    project.watch(&budget, |monitor| {
        let (lines, is_quiet) = (Lines::new(opacity, arguments.json), arguments.quiet);
        let mut session =
            Session { project: &project, monitor, lines, is_quiet, revealed: None, result: Ok(Exit::Success) };
        output::emit(|out| session.follow(BufReader::with_capacity(1 << 16, input), out))?;
        session.result
    })?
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
    fn follow(&mut self, mut input: BufReader<impl Read>, out: &mut dyn Write) -> io::Result<()> {
        self.report(0, None, Sighting::Seen, out)?;
        let mut line = String::new();
        for number in 1.. {
            if !input.buffer().contains(&b'\n') {
                out.flush()?;
            }
            line.clear();
            let event = match (&mut input).take(MAX_LINE_BYTES).read_line(&mut line) {
                Ok(0) => break,
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    Err(format!("it is longer than {MAX_LINE_BYTES} bytes"))
                }
                Ok(_) => Ok(line.trim_start_matches('\u{feff}').trim()),
                Err(error) => Err(error.to_string()),
            };
            let event =
                event.map(|event| event.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(event));
            let sighting = match event {
                Ok("") => continue,
                Ok(event) => self
                    .monitor
                    .observe(event)
                    .map(|sighting| (event, sighting))
                    .map_err(|halt| self.project.explain(&halt)),
                Err(reason) => Err(Error::usage(format!("cannot read line {number} of the events: {reason}"))),
            };
            match sighting {
                Ok((event, sighting)) => self.report(number, Some(event), sighting, out)?,
                Err(error) => self.result = Err(error),
            }
            if self.result.is_err() {
                break;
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
