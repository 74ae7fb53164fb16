//! `twinproof solve`.

use std::path::PathBuf;

use serde_json::json;
use twinproof::games::{self, GameFile};
use twinproof::model::game::{Player, Priority, Solution};
use twinproof::{Budget, Error, Rejection};
use twinproof_budget::Stop;
use twinproof_formats::write::dot;
use twinproof_report::json::{self, FORMAT};

use crate::options::Resources;
use crate::{Exit, guard, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// A parity game in PGSolver's format
    game: PathBuf,
    /// The lowest priority that recurs decides a play, and not the highest
    #[arg(long)]
    min_parity: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Write the winners and their strategies to this file, in PGSolver's format
    #[arg(long, value_name = "FILE")]
    solution: Option<PathBuf>,
    /// Draw the game with its winners and their strategies in this file, for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Have the checker accept the strategies before the result is given
    #[arg(long)]
    verify: bool,
    /// Do not solve, but check the solution in this file, which may be another tool's
    #[arg(long, value_name = "FILE")]
    certify: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
}

struct Solved {
    file: GameFile,
    solution: Solution,
    /// What the priorities of the file were subtracted from, if the lowest decides.
    inverted: Option<Priority>,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let inputs: Vec<_> =
        arguments.certify.iter().chain([&arguments.game]).flat_map(|path| path.canonicalize()).collect();
    for path in arguments.solution.iter().chain(&arguments.dot) {
        output::require_free(path, path.canonicalize().is_ok_and(|path| inputs.contains(&path)))?;
    }
    output::require_distinct(&[("--solution", &arguments.solution), ("--dot", &arguments.dot)])?;
    let budget = arguments.resources.budget();
    let give_up = |stop: Stop| report(arguments, Err(stop.into()), &budget);
    let solve = || progress::showing("solving", &budget, || solve(arguments, &budget));
    let solved = guard::during(|| budget.overrun(), give_up, solve)?.map(guard::kept);
    match solved.as_ref().map_or(Ok(()), |solved| write_files(arguments, solved, &budget)) {
        Err(Error::Stopped(stop)) => give_up(stop),
        written => written.and_then(|()| report(arguments, solved, &budget)),
    }
}

fn report(arguments: &Arguments, solved: Result<&Solved, Rejection>, budget: &Budget) -> Result<Exit, Error> {
    let (exit, text, mut fields) = match solved {
        Ok(solved) => {
            let (text, fields) = summary(solved, arguments.verify || arguments.certify.is_some());
            (Exit::Success, text, fields)
        }
        Err(Rejection::Stopped(stop)) => {
            (Exit::Unknown, format!("unknown: {stop}"), json!({"result": "unknown", "reason": stop.to_string()}))
        }
        Err(Rejection::Invalid(reason)) if arguments.certify.is_some() => {
            (Exit::Failure, format!("refused: {reason}"), json!({"result": "refused", "reason": reason}))
        }
        Err(Rejection::Invalid(reason) | Rejection::Unchecked(reason)) => {
            return Err(Error::Internal(format!("a strategy does not win: {reason}")));
        }
    };
    (fields["format"], fields["seconds"]) = (FORMAT.into(), (budget.elapsed().as_micros() as f64 / 1e6).into());
    output::say(&format!("{}\n", if arguments.json { json::text(&fields) } else { text })).map(|()| exit)
}

fn solve(arguments: &Arguments, budget: &Budget) -> Result<Result<Solved, Rejection>, Error> {
    let mut file = match games::read_game(&arguments.game, budget)? {
        Ok(file) => file,
        Err(stop) => return Ok(Err(stop.into())),
    };
    let inverted = arguments.min_parity.then(|| file.game.invert_priorities());
    let claimed = arguments.certify.as_ref().map(|path| games::read_solution(path, &file, budget)).transpose()?;
    let is_checked = arguments.verify || claimed.is_some();
    let solution = claimed.unwrap_or_else(|| games::solve(&file.game, budget)).map_err(Rejection::from);
    Ok(solution.and_then(|solution| {
        if is_checked {
            games::check_solution(&file.game, &solution, |vertex| format!("vertex {}", file.id(vertex)), budget)?;
        }
        Ok(Solved { file, solution, inverted })
    }))
}

fn write_files(
    arguments: &Arguments,
    Solved { file, solution, inverted }: &Solved,
    budget: &Budget,
) -> Result<(), Error> {
    let name = |vertex| {
        let priority = file.game.priority(vertex);
        format!("{}\npriority {}", file.id(vertex), inverted.map_or(priority, |top| top - priority))
    };
    arguments.solution.iter().try_for_each(|path| {
        output::write_file(path, budget.remaining(), |out| games::write_solution(file, solution, out))
    })?;
    arguments.dot.iter().try_for_each(|path| {
        output::write_file(path, budget.remaining(), |out| dot::game(&file.game, solution, name, out))
    })
}

/// For a person, and for a script.
fn summary(Solved { file, solution, .. }: &Solved, is_checked: bool) -> (String, serde_json::Value) {
    let even = solution.iter().filter(|outcome| outcome.winner() == Player::Even).count();
    let (vertices, start) = (solution.len(), file.start.unwrap_or(0));
    let (odd, winner) = (vertices - even, format!("{:?}", solution[start as usize].winner()));
    let role = if file.start.is_some() { "the start" } else { "the first" };
    let checked = if is_checked { " The checker accepts both strategies." } else { "" };
    let text = format!(
        "Even wins {even} and Odd {odd} of the vertices. {winner} wins {role}, vertex {}.{checked}",
        file.id(start)
    );
    let fields = json!({
        "result": "solved", "vertices": vertices, "edges": file.game.edges().all().len(), "won_by_even": even,
        "won_by_odd": odd, "start": file.id(start), "start_won_by": winner.to_lowercase(), "checked": is_checked,
    });
    (text, fields)
}
