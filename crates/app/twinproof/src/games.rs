//! Parity games: those in PGSolver's files, and those of mu-calculus checks.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use twinproof_budget::{Budget, Stop};
use twinproof_checker::mu::Duel;
pub use twinproof_checker::strategy::check as check_solution;
use twinproof_checker::{Evidence, Rejection};
use twinproof_formats::FormatError;
use twinproof_formats::pgsolver::{self, StreamError};
pub use twinproof_formats::pgsolver::{GameFile, write_solution};
pub use twinproof_games::solve;
use twinproof_model::game::Solution;
use twinproof_model::mu::Formula;
use twinproof_model::{Check, Halt, Property};
use twinproof_report::Outcome;
use twinproof_report::mu::Session;
use twinproof_source::{Diagnostic, Sources};

use crate::{Error, Project, files, on_large_stack};

/// Reads a game in PGSolver's format, unless the budget runs out first.
pub fn read_game(path: &Path, budget: &Budget) -> Result<Result<GameFile, Stop>, Error> {
    if path.is_file() {
        let decoded = |file| DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        match File::open(path).map_err(StreamError::Io).and_then(|file| pgsolver::read_stream(decoded(file), budget)) {
            Ok(file) => return Ok(Ok(file)),
            Err(StreamError::Stopped(stop)) => return Ok(Err(stop)),
            Err(StreamError::Format(fault)) => return read(path, budget, |text| Err(fault.locate(text))),
            Err(StreamError::Io(error)) => {
                return Err(Error::usage(format!("cannot read `{}`: {error}", path.display())));
            }
        }
    }
    // A pipe cannot be read again to show the place of a fault, so its text is kept.
    read(path, budget, pgsolver::read)
}

/// Reads what is claimed to be a solution of a game. [`check_solution`] tells whether it is one.
pub fn read_solution(path: &Path, game: &GameFile, budget: &Budget) -> Result<Result<Solution, Stop>, Error> {
    read(path, budget, |text| pgsolver::read_solution(game, text))
}

fn read<T>(
    path: &Path,
    budget: &Budget,
    reader: impl FnOnce(&str) -> Result<T, FormatError>,
) -> Result<Result<T, Stop>, Error> {
    let mut sources = Sources::default();
    match files::read_with(path, &mut sources, budget, reader) {
        Ok(read) => Ok(Ok(read)),
        Err(_) if let Err(stop) = budget.check() => Ok(Err(stop)),
        Err(error) => Err(Error::Input { errors: vec![error], sources: Arc::new(sources) }),
    }
}

impl Project {
    /// The only check, which must be one that is decided by a game.
    pub fn game_check(&self) -> Result<(&Check, &Formula), Error> {
        match self.only_check()? {
            check @ Check { property: Property::Mu(formula), .. } => Ok((check, formula)),
            check => Err(self.error(
                Diagnostic::new(check.span, "this check is not a game")
                    .note("games are formulas that start with `with`, templates of them, and `unwinding`"),
            )),
        }
    }

    /// Lets a person play against the strategy in the outcome of [`Self::game_check`]. `converse` shows a screen, and
    /// gives the next line that they type, if there is one.
    pub fn play(
        &self,
        outcome: &Outcome,
        mut converse: impl FnMut(&str) -> Result<Option<String>, Error> + Send,
    ) -> Result<(), Error> {
        let (_, formula) = self.game_check()?;
        let Some(Evidence::Strategy(strategy)) = &outcome.evidence else {
            return Err(Error::usage("there is no strategy to play against"));
        };
        on_large_stack(|| {
            let explain = |halt: Halt| self.explain(&halt);
            let replay = strategy.replay(formula, &Budget::unlimited()).map_err(|rejection| match rejection {
                Rejection::Stopped(stop) => explain(stop.into()),
                Rejection::Invalid(reason) | Rejection::Unchecked(reason) => {
                    Error::Internal(format!("a strategy does not win: {reason}"))
                }
            })?;
            let (mut session, mut screen) = Session::start(Duel::new(replay)).map_err(explain)?;
            while let Some(line) = converse(&screen)?
                && let Some(next) = session.answer(&line).map_err(explain)?
            {
                screen = next;
            }
            Ok(())
        })
    }
}
