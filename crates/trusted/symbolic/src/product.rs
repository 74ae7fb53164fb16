//! Several runs side by side, as a safety game (Beutner and Finkbeiner, 2022) whose positions are where the runs stand.
//!
//! In a turn the universal runs go on to their next loop or observation, and then the existential ones reply. The body
//! is read when all stand at an observation. No play can stall between two of those: the universal runs are finite, and
//! one of them moves in each turn until all wait. From then on, a rank must fall in each turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_ir::{Term, Terms};
use twinproof_model::Halt;
use twinproof_model::program::Location;
use twinproof_smt::Solver;

use crate::{Aim, Paths, Problem, Unrolling};

/// How many ways a turn may end.
const MAX_OUTCOMES: usize = 1 << 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// One for each run. A run at an `observe` waits for the others.
    pub at: Vec<Location>,
    pub monitor: usize,
    /// How many observations have been read. Only [`Aim::Break`] counts them.
    pub seen: usize,
}

/// How far the runs go in a turn.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pace {
    /// One for each run. `None` stays where it is.
    pub steps: Vec<Option<Unrolling>>,
    /// How far each existential run goes after that, if all universal runs then wait.
    pub reach: Unrolling,
}

/// Any state of the runs at a position.
#[derive(Clone)]
pub struct Generic {
    pub runs: Vec<Paths>,
    /// The variables that it is made of.
    pub parameters: Vec<Term>,
    /// That they lie in their types.
    pub typed: Term,
}

#[derive(Default)]
pub struct Turn {
    /// What stands for the choices of the universal runs.
    pub variables: Vec<Term>,
    /// And for those of the existential runs.
    pub choices: Vec<Term>,
    pub moves: Vec<Move>,
}

/// Where the guard holds, one of the replies must be possible.
pub struct Move {
    pub guard: Term,
    pub replies: Vec<Reply>,
}

pub struct Reply {
    pub guard: Term,
    pub to: Position,
    /// For the parameters there.
    pub arguments: Vec<Term>,
}

impl Turn {
    /// That the choices answer the move that is made, with a reply that ends where `wins` holds.
    pub fn goal(&self, terms: &Terms, wins: impl Fn(&Reply) -> Term) -> Term {
        let answered = |one: &Move| terms.any(one.replies.iter().map(|reply| terms.and(reply.guard, wins(reply))));
        terms.all(self.moves.iter().map(|one| terms.implies(one.guard, answered(one))))
    }
}

/// All ways to take one from each list.
fn combinations(lists: &[Vec<Paths>]) -> Result<Vec<Vec<Paths>>, Halt> {
    if lists.iter().fold(1, |count: usize, list| count.saturating_mul(list.len())) > MAX_OUTCOMES {
        return Err(Halt::Unsupported("the runs can stand in too many places together".into()));
    }
    let longer = |rows: Vec<Vec<Paths>>, list: &Vec<Paths>| {
        rows.iter().flat_map(|row| list.iter().map(|one| row.iter().chain([one]).cloned().collect())).collect()
    };
    Ok(lists.iter().fold(vec![Vec::new()], longer))
}

impl Problem {
    pub fn start(&self) -> Position {
        Position { at: vec![0; self.machines.len()], monitor: 0, seen: 0 }
    }

    /// Whether [`Self::turn`] can be asked for these, and some universal run then moves unless all wait.
    pub fn allows(&self, position: &Position, pace: &Pace) -> bool {
        let observations = if let Aim::Break { observations, .. } = self.aim { observations } else { 1 };
        let moves = |run: usize| pace.steps[run].is_some() && !self.machines[run].is_pause(position.at[run]);
        [position.at.len(), pace.steps.len()] == [self.machines.len(); 2]
            && position.at.iter().zip(&self.machines).all(|(at, machine)| *at < machine.program.instructions.len())
            && position.monitor < self.monitor.state_count()
            && position.seen < observations
            && (self.all_wait(&position.at[..self.universal]) || (0..self.universal).any(moves))
    }

    /// Whether the first runs, which are at these places, are all at observations.
    pub fn all_wait(&self, at: &[Location]) -> bool {
        at.iter().zip(&self.machines).all(|(at, machine)| machine.is_pause(*at))
    }

    pub fn generic(&self, terms: &Terms, position: &Position) -> Generic {
        let each = self.machines.iter().zip(&position.at).enumerate();
        let runs: Vec<Paths> =
            each.map(|(run, (machine, at))| machine.anywhere(terms, *at, &format!("r{run}"))).collect();
        Generic { parameters: self.arguments(&runs), typed: terms.all(runs.iter().map(|run| run.guard)), runs }
    }

    fn arguments(&self, runs: &[Paths]) -> Vec<Term> {
        runs.iter().zip(&self.machines).flat_map(|(paths, machine)| machine.live_scalars(paths)).collect()
    }

    /// The turn from the [generic](Self::generic) state of a position. The rank is an integer term over that state.
    pub fn turn(&self, solver: &Solver, position: &Position, pace: &Pace, rank: Term) -> Result<Turn, Halt> {
        let (terms, generic, mut turn) = (&solver.terms, self.generic(&solver.terms, position), Turn::default());
        let (mut outcomes, mut finishes) = (Vec::new(), Vec::new());
        for (run, (machine, paths)) in self.machines.iter().zip(&generic.runs).enumerate() {
            let mut go_on = |from: Vec<Paths>, unrolling, name| {
                let advance = machine.advance(solver, &from, unrolling, &format!("r{run}{name}"))?;
                if run < self.universal { &mut turn.variables } else { &mut turn.choices }.extend(advance.variables);
                turn.moves.extend(matches!(self.aim, Aim::NoFault).then(|| lost(advance.fault)));
                Ok::<_, Halt>([advance.paused, advance.looping].concat())
            };
            let here = vec![Paths { guard: Term::TRUE, ..paths.clone() }];
            outcomes.push(pace.steps[run].map_or(Ok(here.clone()), |unrolling| go_on(here, unrolling, "s"))?);
            if run >= self.universal {
                finishes.push(go_on(outcomes[run].clone(), pace.reach, "f")?);
            }
        }
        let (early, late) = (combinations(&outcomes[self.universal..])?, combinations(&finishes)?);
        let guard = |runs: &[Paths]| terms.all(runs.iter().map(|paths| paths.guard));
        let places = |runs: &[Paths]| runs.iter().map(|paths| paths.location).collect::<Vec<_>>();
        for universal in combinations(&outcomes[..self.universal])? {
            let (moved, mut replies) = (guard(&universal), Vec::new());
            for existential in if self.all_wait(&places(&universal)) { &late } else { &early } {
                solver.budget.check()?;
                let runs = [&universal[..], existential].concat();
                if !self.all_wait(&places(&runs)) {
                    let (to, arguments) = (Position { at: places(&runs), ..*position }, self.arguments(&runs));
                    let later = || terms.instance(rank, &generic.parameters, &arguments);
                    let falls = || terms.and(terms.at_most(terms.integer(0), rank), terms.less(later(), rank));
                    let progress = match self.all_wait(&position.at[..self.universal]) {
                        true if to == *position => falls(),
                        true => terms.truth(self.stages(position) < self.stages(&to)),
                        false => Term::TRUE,
                    };
                    replies.push(Reply { guard: terms.and(guard(existential), progress), to, arguments });
                    continue;
                }
                let states: Vec<_> = runs.iter().map(|paths| paths.values.clone()).collect();
                let (atoms, fault) = self.observe(solver, &states, position.seen)?;
                let runs: Vec<Paths> = runs.into_iter().zip(&self.machines).map(|(at, m)| m.resumed(at)).collect();
                turn.moves.extend(matches!(self.aim, Aim::NoFault).then(|| lost(terms.and(moved, fault))));
                for (monitor, when) in self.monitor.step(terms, &[(position.monitor, guard(existential))], &atoms) {
                    let to = Position { at: places(&runs), monitor, seen: 0 };
                    let mut reply = Reply { guard: when, to, arguments: self.arguments(&runs) };
                    if let Aim::Break { observations, .. } = self.aim {
                        reply.to.seen = position.seen + 1;
                        let replies = Vec::from_iter((reply.to.seen < observations).then_some(reply));
                        turn.moves.push(Move { guard: terms.and(moved, when), replies });
                    } else {
                        replies.push(reply);
                    }
                }
            }
            // Where the aim is to break the body, an observation at which it fails needs no reply.
            if !(matches!(self.aim, Aim::Break { .. }) && replies.is_empty()) {
                replies.retain(|reply| reply.guard != Term::FALSE);
                turn.moves.push(Move { guard: moved, replies });
            }
        }
        turn.moves.retain(|one| one.guard != Term::FALSE);
        Ok(turn)
    }

    /// An order on positions, in which a run comes to its loops one by one, and then to its observation.
    fn stages(&self, position: &Position) -> Vec<(bool, bool, Location)> {
        let each = position.at.iter().zip(&self.machines);
        each.map(|(at, machine)| (machine.is_pause(*at), machine.silent_loop(*at).is_some(), *at)).collect()
    }
}

fn lost(guard: Term) -> Move {
    Move { guard, replies: Vec::new() }
}
