//! From a stored state back to a run that really happens, in one naming from its start to its end.

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_checker::network::{Run, Step};
use twinproof_explicit::packed::too_large;
use twinproof_model::network::{Interpreter, Move, Network};
use twinproof_model::{Failure, Halt};

use crate::search::Search;
use crate::space::Space;
use crate::symmetry::Colouring;

impl Search<'_> {
    /// A shortest run to a renaming of a state of this level that `is_end` accepts.
    pub fn path(
        &self,
        level: usize,
        end: &[u64],
        is_end: impl FnMut(&[u64]) -> Result<bool, Stop>,
    ) -> Result<Option<Vec<Vec<u64>>>, Stop> {
        let (space, scratch, colouring) = (self.space, &mut self.space.machine.scratch(), &mut Colouring::default());
        let mut stored = vec![end.to_vec()];
        for earlier in (0..level).rev() {
            for state in self.level(earlier) {
                let (wanted, mut leads_there) = (&stored[stored.len() - 1], false);
                space.examine(state, scratch, self.budget, &mut |next| {
                    leads_there |= space.representative(next, colouring) == wanted
                })?;
                if leads_there {
                    stored.push(state.to_vec());
                    break;
                }
            }
        }
        stored.reverse();
        if space.symmetry.is_some() { space.rename(&stored, is_end, self.budget) } else { Ok(Some(stored)) }
    }
}

impl Space<'_> {
    /// A run whose states look like the stored ones, whatever their names. The search is depth first, and backtracks
    /// only where colours fail to tell states apart.
    fn rename(
        &self,
        stored: &[Vec<u64>],
        mut is_end: impl FnMut(&[u64]) -> Result<bool, Stop>,
        budget: &Budget,
    ) -> Result<Option<Vec<Vec<u64>>>, Stop> {
        let (symmetry, scratch) = (self.symmetry.as_ref().expect("it was asked"), &mut self.machine.scratch());
        let colouring = &mut Colouring::default();
        let signatures: Vec<u64> = stored.iter().map(|state| symmetry.signature(state, colouring)).collect();
        let mut pending: Vec<(usize, Vec<u64>)> = self.initial.iter().rev().map(|state| (0, state.clone())).collect();
        let (mut path, mut tried) = (Vec::new(), FxHashSet::default());
        while let Some((level, state)) = pending.pop() {
            budget.check()?;
            if symmetry.signature(&state, colouring) != signatures[level] || !tried.insert((level, state.clone())) {
                continue;
            }
            path.truncate(level);
            path.push(state);
            if level + 1 < stored.len() {
                let first = pending.len();
                self.examine(&path[level], scratch, budget, &mut |next| pending.push((level + 1, next.to_vec())))?;
                pending[first..].reverse();
            } else if is_end(&path[level])? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// The run through these states, with the plain interpreter's word on which moves it takes. Each must suit its
    /// position.
    pub fn run<S: AsRef<[u64]>>(
        &self,
        path: &[S],
        is_frozen: bool,
        suits: impl Fn(usize, &Move) -> bool,
        budget: &Budget,
    ) -> Result<Run, Halt> {
        let interpreter = Interpreter::new(&self.claim.network, self.claim.schedule, budget);
        let mut run = Run { start: self.decode(path[0].as_ref()), steps: Vec::new() };
        for to in path[1..].iter().map(|state| self.decode(state.as_ref())) {
            let moves = interpreter.moves(run.end(), is_frozen)?.into_iter();
            let moves = moves.filter(|(taken, next)| *next == to && suits(run.steps.len(), taken));
            let movers = |taken: &Move| if let Move::Processes(steps) = taken { steps.len() } else { 1 };
            let taken = moves.map(|(taken, _)| taken).min_by_key(movers);
            run.steps.push(Step { taken: taken.expect("the machine and the interpreter have the same steps"), to });
        }
        Ok(run)
    }
}

/// What went wrong at the end of a run, given what the plain interpreter made of the same work.
pub fn explain<T>(network: &Network, run: &Run, plain: Result<T, Halt>) -> Halt {
    match plain {
        Ok(_) => too_large(),
        Err(Halt::Failed(failure)) => {
            let trace = run.steps.iter().map(|step| network.label(&step.taken).into()).collect();
            let facts = network.facts(run.end());
            let variables =
                facts.iter().filter_map(|fact| Some((network.subject(fact), fact.value.clone()?))).collect();
            Halt::Failed(Box::new(Failure { trace, variables, ..*failure }))
        }
        Err(other) => other,
    }
}
