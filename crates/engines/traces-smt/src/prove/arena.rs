//! The positions of the game under one way of aligning the runs' loops.

use twinproof_ir::Term;
use twinproof_model::{Halt, Numbered};
use twinproof_smt::Solver;
use twinproof_symbolic::{Generic, Pace, Position, Problem, Reply, Turn, Unrolling};

const MAX_POSITIONS: usize = 2000;
/// A loop whose rounds constants decide is unrolled so far, as an alternative to an invariant.
const COUNTED_ROUNDS: usize = 300;

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    /// Runs that are in an earlier loop than the others catch up first. Otherwise all move in each turn.
    in_order: bool,
    /// This run makes so many more rounds in a turn.
    faster: (usize, usize),
    counted: usize,
    existential: Style,
    /// The open rounds of the existential runs once the universal ones wait.
    reach: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// They move when the universal runs wait, and so know the most.
    Late,
    InStep,
    /// In step, and they may then go on for as long as a rank falls.
    Ranked,
}

impl Schedule {
    /// The likeliest first.
    pub fn all(problem: &Problem, scale: usize) -> Vec<Self> {
        let looping = |run: &usize| !problem.machines[*run].silent_loops().is_empty();
        let runs: Vec<usize> = (0..problem.machines.len()).filter(looping).collect();
        let plain = Self { in_order: true, faster: (0, 0), counted: 0, existential: Style::Late, reach: 2 * scale };
        if runs.is_empty() {
            return vec![plain];
        }
        let mut styles = vec![plain];
        if runs.iter().any(|run| *run >= problem.universal) {
            styles.extend([Style::InStep, Style::Ranked].map(|existential| Self { existential, reach: 0, ..plain }));
        }
        let mut all: Vec<Self> = [0, COUNTED_ROUNDS]
            .iter()
            .flat_map(|&counted| styles.iter().map(move |one| Self { counted, ..*one }))
            .collect();
        let together = Self { in_order: false, ..styles[1.min(styles.len() - 1)] };
        if runs.len() > 1 {
            all.push(together);
            let speeds = (1..=if scale > 1 { 3 } else { 1 }).flat_map(|more| runs.iter().map(move |run| (*run, more)));
            all.extend(speeds.map(|faster| Self { faster, ..together }));
        }
        all
    }

    fn pace(&self, problem: &Problem, position: &Position) -> Pace {
        let is_running = |run: &usize| !problem.machines[*run].is_pause(position.at[*run]);
        let stage = |run: usize| problem.machines[run].silent_loops().iter().position(|head| *head == position.at[run]);
        let earliest = (0..problem.universal).filter(is_running).map(stage).min();
        let step = |run: usize| {
            let takes_part = run < problem.universal || self.existential != Style::Late && earliest.is_some();
            let is_due = !self.in_order || Some(stage(run)) <= earliest;
            let open = if run == self.faster.0 && stage(run).is_some() { self.faster.1 } else { 0 };
            (takes_part && is_due && is_running(&run)).then_some(Unrolling { open, counted: self.counted })
        };
        let steps = (0..problem.machines.len()).map(step).collect();
        Pace { steps, reach: Unrolling { open: self.reach, counted: self.counted } }
    }
}

pub(super) struct Arena<'a> {
    pub problem: &'a Problem,
    pub solver: &'a Solver,
    /// The start first.
    pub positions: Numbered<Position>,
    pub places: Vec<Place>,
}

pub(super) struct Place {
    pub generic: Generic,
    pub pace: Pace,
    pub rank: Term,
    pub turn: Turn,
    pub predecessors: Vec<usize>,
}

impl<'a> Arena<'a> {
    pub fn new(problem: &'a Problem, schedule: &Schedule, solver: &'a Solver) -> Result<Self, Halt> {
        let (mut positions, mut places) = (Numbered::from_iter([problem.start()]), Vec::new());
        let mut edges = Numbered::default();
        let is_overtime = |to: &Position| problem.all_wait(&to.at[..problem.universal]) && !problem.all_wait(&to.at);
        while let Some(position) = positions.get_index(places.len()).cloned() {
            if places.len() == MAX_POSITIONS {
                return Err(Halt::Unsupported("the runs can stand in too many places together".into()));
            }
            let (generic, pace) = (problem.generic(&solver.terms, &position), schedule.pace(problem, &position));
            let rank = rank(problem, &generic, solver)?;
            let turn = problem.turn(solver, &position, &pace, rank)?;
            for Reply { to, .. } in turn.moves.iter().flat_map(|one| &one.replies) {
                let in_loop = |run: usize| problem.machines[run].silent_loops().contains(&to.at[run]);
                let lingers = is_overtime(to) && (problem.universal..to.at.len()).any(in_loop);
                if !lingers || schedule.existential == Style::Ranked || problem.universal == 0 {
                    edges.insert((places.len(), positions.insert_full(to.clone()).0));
                }
            }
            places.push(Place { generic, pace, rank, turn, predecessors: Vec::new() });
        }
        edges.into_iter().for_each(|(from, to)| places[to].predecessors.push(from));
        Ok(Self { problem, solver, positions, places })
    }

    pub fn find(&self, position: &Position) -> Option<usize> {
        self.positions.get_index_of(position)
    }

    /// Schedules that make no difference to a problem give the same one.
    pub fn fingerprint(&self) -> Vec<(Term, Option<usize>, Vec<Term>)> {
        let moves = self.places.iter().flat_map(|place| &place.turn.moves);
        let replies = moves.flat_map(|one| one.replies.iter().map(move |reply| (one.guard, reply)));
        replies
            .map(|(guard, to)| (self.solver.terms.and(guard, to.guard), self.find(&to.to), to.arguments.clone()))
            .collect()
    }

    /// That the invariant holds where a reply ends.
    pub fn after(&self, reply: &Reply, invariant: impl FnOnce(usize) -> Term) -> Term {
        let Some(to) = self.find(&reply.to) else { return Term::FALSE };
        self.solver.terms.instance(invariant(to), &self.places[to].generic.parameters, &reply.arguments)
    }
}

/// A guess: the sum of how far the tests of the existential runs' loops are from failing.
fn rank(problem: &Problem, generic: &Generic, solver: &Solver) -> Result<Term, Halt> {
    let (terms, mut rank) = (&solver.terms, solver.terms.integer(0));
    for (machine, paths) in problem.machines.iter().zip(&generic.runs).skip(problem.universal) {
        for test in machine.loop_tests(solver, paths.location, &paths.values)? {
            let distances = terms.conjuncts(test).into_iter().filter_map(|literal| terms.as_inequality(literal));
            rank = distances.take(1).fold(rank, |rank, sum| terms.subtract(rank, terms.sum(sum)));
        }
    }
    Ok(rank)
}
