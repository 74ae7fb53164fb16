//! What the runs of a formula range over, in either form, and the way back from fields to the model's own states.

use twinproof_budget::{Budget, Stop};
use twinproof_checker::runs::Runs;
use twinproof_encoding::{Bits, Copy, Domain, Outline, Query};
use twinproof_model::{Halt, Numbered, State, System, TraceFormula};
use twinproof_source::Diagnostic;

use crate::explored::Explored;
use crate::machine::Machine;
use crate::paths::Path;

/// How long a lasso may get when what the formula does not depend on is filled in.
const MAX_FILLED: usize = 1 << 14;

/// How many states a message shows at each end of a run.
const SHOWN_STATES: usize = 6;

pub enum Source<'a> {
    Machine(Box<Machine<'a>>),
    Listed(Box<Explored>),
}

pub struct Shape {
    pub has_run: bool,
    /// Fairness, or inputs that cannot be taken, keep some paths from going on to a run.
    pub is_restricted: bool,
    pub stopping: Option<Stopping>,
    /// A run ends, and the system is no program with statements.
    pub has_last_state: bool,
}

/// A run that is cut or hangs, or that ends where runs do not stay.
pub struct Stopping {
    /// Its observations.
    pub states: Vec<State>,
    pub ends: bool,
}

/// For each position and each run of the first block, its fields.
pub struct Witness {
    pub rows: Vec<Vec<Vec<u64>>>,
    pub loops_to: Option<usize>,
}

impl Witness {
    pub fn read(path: &Path, runs: &[Bits]) -> Result<Self, Stop> {
        let rows = path.states.iter().map(|state| runs.iter().map(|bits| bits.read(state)).collect());
        Ok(Self { rows: rows.collect::<Result<_, _>>()?, loops_to: path.loops_to })
    }
}

/// The query of a formula, given the source of each of its runs.
pub fn query<'a>(
    formula: &'a TraceFormula,
    sources: &[&(Source<'a>, Shape)],
    budget: &Budget,
) -> Result<Query<'a>, Halt> {
    let domain = |(source, shape): &&(Source<'a>, Shape)| Domain {
        outline: if let Source::Machine(machine) = source { Some(machine.0.cone.outline) } else { None },
        may_stop: shape.stopping.is_some(),
        is_restricted: shape.is_restricted,
    };
    Query::new(formula, &sources.iter().map(domain).collect::<Vec<_>>(), |run, looks| match &sources[run].0 {
        Source::Listed(explored) => explored.view(looks, budget),
        Source::Machine(_) => unreachable!("a machine has an outline"),
    })
}

impl<'a> Source<'a> {
    pub fn survey(
        system: &System,
        formula: &TraceFormula,
        outline: Option<&'a Outline<'a>>,
        budget: &Budget,
    ) -> Result<(Self, Shape), Halt> {
        match outline {
            Some(outline) => {
                Machine::survey(system, outline, budget).map(|(machine, shape)| (Self::Machine(machine.into()), shape))
            }
            None => Explored::survey(system, formula, budget)
                .map(|(explored, shape)| (Self::Listed(explored.into()), shape)),
        }
    }

    /// A listed state is a row of one number.
    fn complete(&self, copy: &Copy, from: Option<&[u64]>, row: &[u64]) -> Result<Vec<u64>, Halt> {
        Ok(match (self, copy) {
            (Self::Machine(machine), Copy::Machine(cone)) => machine.complete(cone, from, row)?,
            (Self::Listed(explored), Copy::Listed(view)) => {
                vec![explored.complete(view, from.map(|from| from[0] as u32), row).into()]
            }
            _ => unreachable!("a copy is of its source's kind"),
        })
    }

    fn state(&self, row: &[u64]) -> State {
        match self {
            Self::Machine(machine) => machine.state(row),
            Self::Listed(explored) => explored.space.state(row[0] as u32),
        }
    }
}

/// The runs that a witness stands for. Its loop is repeated until the states that were left out repeat too. `None` if
/// that takes too long.
pub fn realize(witness: &Witness, runs: &[(&Source, &Copy)], budget: &Budget) -> Result<Option<Runs>, Halt> {
    let mut visited: Numbered<(usize, Vec<Vec<u64>>)> = Numbered::default();
    let (mut position, mut loops_to) = (Some(0), None);
    while let (Some(now), None) = (position, loops_to) {
        budget.check()?;
        if visited.len() > MAX_FILLED + witness.rows.len() {
            return Ok(None);
        }
        let before = |run: usize| visited.last().map(|(_, states)| &states[run][..]);
        let rows = runs.iter().zip(&witness.rows[now]).enumerate();
        let states = rows
            .map(|(run, ((source, copy), row))| source.complete(copy, before(run), row))
            .collect::<Result<_, _>>()?;
        let (index, is_new) = visited.insert_full((now, states));
        loops_to = (!is_new).then_some(index);
        position = Some(now + 1).filter(|next| *next < witness.rows.len()).or(witness.loops_to);
    }
    let states = |rows: &[Vec<u64>]| runs.iter().zip(rows).map(|((source, _), row)| source.state(row)).collect();
    let mut positions: Vec<Vec<State>> = visited.iter().map(|(_, rows)| states(rows)).collect();
    let loops_to = loops_to.map(|start| shorten(&mut positions, start));
    Ok(Some(Runs::new(positions, loops_to)))
}

/// Writes the same infinite word with the shortest loop and stem, and gives where that loop starts.
fn shorten<T: PartialEq>(word: &mut Vec<T>, mut start: usize) -> usize {
    let cycle = &word[start..];
    let is_period =
        |period: &usize| cycle.len().is_multiple_of(*period) && cycle[*period..] == cycle[..cycle.len() - period];
    word.truncate(start + (1..cycle.len()).find(is_period).unwrap_or(cycle.len()));
    while start > 0 && word.last() == Some(&word[start - 1]) {
        word.pop();
        start -= 1;
    }
    start
}

/// A run as lines of text, each with what has changed.
pub fn lines(system: &System, states: &[State]) -> Vec<String> {
    let line = |position: usize| {
        let changed = system.changes(states[..position].last(), &states[position], true).into_iter();
        let changed: Vec<String> =
            changed.map(|(name, value)| if name.is_empty() { value } else { format!("{name} = {value}") }).collect();
        format!("{}: {}", position + 1, if changed.is_empty() { "no change".into() } else { changed.join(", ") })
    };
    match states.len().checked_sub(SHOWN_STATES).filter(|tail| *tail > SHOWN_STATES) {
        Some(tail) => (0..SHOWN_STATES).map(line).chain(["...".into()]).chain((tail..states.len()).map(line)).collect(),
        None => (0..states.len()).map(line).collect(),
    }
}

pub fn shown(error: Diagnostic, heading: &str, system: &System, states: &[State]) -> Diagnostic {
    lines(system, states).into_iter().fold(error.note(format!("{heading}:")), Diagnostic::note)
}
