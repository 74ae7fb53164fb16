//! `twinproof repair`.

use std::io::Write;
use std::path::PathBuf;

use twinproof::export::{self, Notation};
use twinproof::internal::files;
use twinproof::{Error, Project, Verdict};
use twinproof_report::terminal;

use crate::options::{Models, Resources};
use crate::{Exit, guard, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    /// Write the supervised system to this `.twin`, `.fsm`, `.aut` or `.dot` file [default: `.twin` to standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let notation = arguments.output.as_ref().map_or(Some(Notation::Twin), |path| {
        Notation::of(&files::extension(path)).or_else(|| output::is_stream(path).then_some(Notation::Twin))
    });
    let notation = notation.ok_or_else(|| Error::usage("the output must end in `.twin`, `.fsm`, `.aut` or `.dot`"))?;
    let budget = arguments.resources.budget();
    let project =
        guard::kept(guard::phase("loading", &budget, || Project::load_within(&arguments.models.request(), &budget))?);
    arguments.output.iter().try_for_each(|path| output::require_writable(path, project))?;
    let Some(repair) = guard::kept(guard::phase("repairing", &budget, || project.repair(&budget))?) else {
        output::complain(
            "No supervisor keeps the secret: whatever it forbids, events that it cannot control reveal it.\n",
        );
        return Ok(Exit::Failure);
    };
    let write = |out: &mut dyn Write| match notation {
        Notation::Twin => repair.write_twin(out),
        other => export::write(&repair.automaton, "Supervised", other, out),
    };
    let summary = format!(
        "{}\n{}\n{}",
        repair.story.summary,
        terminal::sections(&repair.story),
        terminal::outcome(&repair.recheck)
    );
    // The check of the result may have used up the time, and the result stands without it.
    let time = arguments.resources.time_of(1);
    match &arguments.output {
        Some(path) => output::write_file(path, time, write).and_then(|()| output::say(&summary))?,
        None => output::emit_within(time, write).map(|()| output::complain(&summary))?,
    }
    // A `.twin` file has the check, which says what is observable.
    if notation != Notation::Twin {
        output::note(&notation.losses(&repair.automaton));
    }
    Ok(if repair.recheck.verdict == Verdict::Holds { Exit::Success } else { Exit::Unknown })
}
