//! `twinproof export`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use twinproof::{Budget, Error, Project, Request, files};

use crate::options::{Models, Resources};
use crate::{Exit, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    /// The system to write, if there are several; any expression for one. With -e or --only, that check's game is written
    #[arg(long, value_name = "SYSTEM", conflicts_with_all = ["property", "only"])]
    system: Option<String>,
    /// [default: the extension of --output, else aut for a system and pg for a game]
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
    /// A system, for CADP and mCRL2
    Aut,
    /// A system, or a game with the winning strategies marked, for Graphviz
    #[value(alias = "gv")]
    Dot,
    /// A game, for PGSolver and Oink
    #[value(alias = "gm")]
    Pg,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let by_extension = arguments.output.as_ref().and_then(|path| Format::from_str(&files::extension(path), true).ok());
    let format = arguments.format.or(by_extension);
    let mut request = Request { system: arguments.system.clone(), ..arguments.models.request() };
    let is_game = request.property.is_some() || request.only.is_some() || format == Some(Format::Pg);
    match format {
        Some(Format::Aut) if is_game => return Err(Error::usage("a game is written as `pg` or `dot`, not as `aut`")),
        Some(Format::Pg) if request.system.is_some() => {
            return Err(Error::usage("a system is written as `aut` or `dot`, not as `pg`"));
        }
        _ if !is_game => request.only = Some(Vec::new()),
        _ => {}
    }
    let budget = arguments.resources.budget();
    let project = progress::showing("loading", &budget, || Project::load_within(&request, &budget))?;
    arguments.output.iter().try_for_each(|path| output::require_writable(path, &project))?;
    let export = if is_game { game } else { system };
    export(arguments, &project, format == Some(Format::Dot), &budget).map(|()| Exit::Success)
}

fn system(arguments: &Arguments, project: &Project, as_dot: bool, budget: &Budget) -> Result<(), Error> {
    let system = progress::showing("exploring", budget, || project.explore_system(budget))?;
    if as_dot {
        return deliver(arguments, |out| system.write_dot(out));
    }
    deliver(arguments, |out| system.write_aut(out))?;
    system.aut_losses().into_iter().for_each(|loss| output::complain(&format!("note: {loss}\n")));
    Ok(())
}

fn game(arguments: &Arguments, project: &Project, as_dot: bool, budget: &Budget) -> Result<(), Error> {
    let game = progress::showing("exploring", budget, || project.explore_game(budget))?;
    if !as_dot {
        return deliver(arguments, |out| game.write_pgsolver(arguments.names, out));
    }
    let solution =
        progress::showing("solving", budget, || game.solve(budget)).map_err(|halt| project.explain(&halt))?;
    deliver(arguments, |out| game.write_dot(&solution, out))
}

fn deliver(arguments: &Arguments, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    match &arguments.output {
        Some(path) => output::write_file(path, write),
        None => output::emit(write),
    }
}
