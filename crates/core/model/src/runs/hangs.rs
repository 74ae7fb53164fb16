//! Whether a program can loop for ever without an event. Its graph as an event system does not show that.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;

use crate::program::{Instruction, Location};
use crate::splice::{ONWARDS, Splice};
use crate::{Halt, Interpreter, Program, State, System, SystemKind};

/// The test for the states of one system.
pub struct Hangs {
    system: System,
    /// One for each part. There is none where the text shows that all loops end or have an event.
    parts: Vec<Option<Rounds>>,
}

/// A program that is cut at its events, and takes a silent step in each round of a loop that may not end. It hangs from
/// the states that have an infinite path there.
struct Rounds {
    program: Arc<Program>,
    counting: Arc<Program>,
    /// For each place of `program`, that in `counting`.
    places: Vec<Location>,
    interpreter: Interpreter,
    /// A state on the path that is being searched counts as one that hangs, since meeting it again closes a cycle.
    hangs: FxHashMap<u32, bool>,
}

impl Hangs {
    /// `None` if no state can hang.
    pub fn of(system: &System, budget: &Budget) -> Option<Self> {
        let rounds = |part: &System| match part.kind() {
            SystemKind::Program(program) => Rounds::of(program, budget),
            _ => None,
        };
        let parts: Vec<_> = system.parts().into_iter().map(rounds).collect();
        parts.iter().any(Option::is_some).then(|| Self { system: system.clone(), parts })
    }

    /// The state must be one of the system's.
    pub fn at(&mut self, state: &State) -> Result<bool, Halt> {
        for (rounds, (_, state)) in self.parts.iter_mut().zip(self.system.part_states(state)) {
            if rounds.as_mut().map_or(Ok(false), |rounds| rounds.hangs(state))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Rounds {
    fn of(program: &Arc<Program>, budget: &Budget) -> Option<Self> {
        let heads = program.endless_loops(Instruction::is_emit);
        let span = program.spans[*heads.first()?];
        let (counting, origins) = Splice::new(program, span).finish(Vec::new(), |location, old| match old {
            Instruction::Emit { .. } => vec![Instruction::End],
            _ if heads.contains(&location) => {
                vec![Instruction::Emit { event: None, values: Vec::new(), next: ONWARDS }, old]
            }
            _ => vec![old],
        });
        let places = (0..program.instructions.len()).map(|old| origins.partition_point(|it| *it < old)).collect();
        let counting = Arc::new(counting);
        let interpreter = Interpreter::new(&System::new("", SystemKind::Program(counting.clone())), budget);
        Some(Self { program: program.clone(), counting, places, interpreter, hangs: FxHashMap::default() })
    }

    fn hangs(&mut self, state: &State) -> Result<bool, Halt> {
        let State::Program { at, values } = state else { unreachable!("it is a state of the program") };
        let (all, at) = (self.program.configuration(*at, values).values, self.places[*at]);
        let values = self.counting.live(at).map(|variable| all[variable].clone()).collect();
        let root = self.interpreter.find(&State::Program { at, values }).expect("it has the same variables");
        if let Some(known) = self.hangs.get(&root) {
            return Ok(*known);
        }
        // Depth first, with the number of the next edge of each state on the path.
        let mut path = vec![(root, 0)];
        self.hangs.insert(root, true);
        while let Some((state, next)) = path.last_mut() {
            let Some(target) = self.interpreter.edges(*state)?.get(*next).map(|edge| edge.target) else {
                self.hangs.insert(*state, false);
                path.pop();
                continue;
            };
            *next += 1;
            match self.hangs.get(&target) {
                Some(true) => return Ok(true),
                Some(false) => {}
                None => {
                    self.hangs.insert(target, true);
                    path.push((target, 0));
                }
            }
        }
        Ok(false)
    }
}
