//! `twinproof export`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use twinproof::export::{self, Notation};
use twinproof::internal::files;
use twinproof::{Budget, Error, Project};

use crate::options::{Resources, Subject};
use crate::{Exit, guard, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// [default: the extension of --output, else aut for a system, pg for a game and twin for opacity]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Name each vertex of a PGSolver game after its position
    #[arg(long)]
    names: bool,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// An automaton, for CADP and mCRL2
    Aut,
    /// An automaton, or a game with the winning strategies marked, for Graphviz
    #[value(alias = "gv")]
    Dot,
    /// An automaton, for DESops
    Fsm,
    /// An automaton, for Twinproof
    Twin,
    /// A game, for PGSolver and Oink
    #[value(alias = "gm")]
    Pg,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let by_extension = arguments.output.as_ref().and_then(|path| Format::from_str(&files::extension(path), true).ok());
    let format = arguments.format.or(by_extension);
    let mut request = arguments.subject.request();
    let is_check = request.system.is_none()
        && (request.property.is_some() || request.only.is_some() || format == Some(Format::Pg));
    if !is_check {
        request.only = Some(Vec::new());
    }
    let budget = arguments.resources.budget();
    let project = guard::kept(guard::phase("loading", &budget, || Project::load_within(&request, &budget))?);
    arguments.output.iter().try_for_each(|path| output::require_writable(path, project))?;
    let notation = |default| match format {
        None => Ok(default),
        Some(Format::Aut) => Ok(Notation::Aut),
        Some(Format::Dot) => Ok(Notation::Dot),
        Some(Format::Fsm) => Ok(Notation::Fsm),
        Some(Format::Twin) => Ok(Notation::Twin),
        Some(Format::Pg) => Err(Error::usage("only a game is written as `pg`")),
    };
    match format {
        _ if !is_check => system(arguments, project, notation(Notation::Aut)?, &budget),
        _ if project.opacity_check().is_ok() => monitor(arguments, project, notation(Notation::Twin)?, &budget),
        None | Some(Format::Pg | Format::Dot) => game(arguments, project, format == Some(Format::Dot), &budget),
        _ => project.game_check().and(Err(Error::usage("a game is written as `pg` or `dot`"))),
    }?;
    Ok(Exit::Success)
}

fn system(arguments: &Arguments, project: &Project, notation: Notation, budget: &Budget) -> Result<(), Error> {
    let system = guard::kept(guard::phase("exploring", budget, || project.explore_system(budget))?);
    deliver(arguments, budget, |out| system.write(notation, out))?;
    output::note(&notation.losses(&system.automaton()));
    Ok(())
}

fn monitor(arguments: &Arguments, project: &Project, notation: Notation, budget: &Budget) -> Result<(), Error> {
    if notation == Notation::Aut {
        return Err(Error::usage("`aut` cannot mark the revealing states of a monitor; write `twin`, `fsm` or `dot`"));
    }
    let automaton = guard::kept(guard::phase("exploring", budget, || project.revealing_observations(budget))?);
    deliver(arguments, budget, |out| export::write(automaton, "Revealing", notation, out))
}

fn game(arguments: &Arguments, project: &Project, as_dot: bool, budget: &Budget) -> Result<(), Error> {
    let game = guard::kept(guard::phase("exploring", budget, || project.explore_game(budget))?);
    if !as_dot {
        return deliver(arguments, budget, |out| game.write_pgsolver(arguments.names, out));
    }
    let solution = guard::phase("solving", budget, || game.solve(budget)).map_err(|halt| project.explain(&halt))?;
    deliver(arguments, budget, |out| game.write_dot(&solution, out))
}

fn deliver(
    arguments: &Arguments,
    budget: &Budget,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    guard::within(&arguments.resources.untimed_budget(), || match &arguments.output {
        Some(path) => output::write_file(path, budget.remaining(), write),
        None => output::emit_within(budget.remaining(), write),
    })
}
