//! Runs that are given, as a process that counts their positions.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_model::{Numbered, State};

use crate::process::Process;
use crate::query::{Copy, Encoded, Query};

impl Query<'_> {
    /// Holds the first runs to a lasso, which has a state of each at each position. `listed` has the states of each run
    /// that has a view. `None` if the lasso has another.
    pub fn pin(
        &self,
        encoded: &mut Encoded,
        (lasso, loops_to): (&[Vec<State>], usize),
        listed: &[&[State]],
    ) -> Option<()> {
        let (manager, mut allowed) = (encoded.runs[0].manager().clone(), Vec::new());
        let counter = manager.add_pairs(lasso.len().ilog2() as usize + 1);
        for (run, copy) in self.copies.iter().enumerate().take(lasso[0].len()) {
            let known: Numbered<&State> = listed[run].iter().collect();
            let row = |states: &Vec<State>| match (copy, &states[run]) {
                (Copy::Machine(cone), State::Program { values, .. }) => cone.stored(values),
                (Copy::Listed(view), state) if known.len() == view.classes.len() => view
                    .rows
                    .get(view.classes[known.get_index_of(state)?] as usize)
                    .filter(|row| !row.is_empty())
                    .cloned(),
                _ => None,
            };
            let mut rows: Vec<_> = lasso.iter().map(row).collect::<Option<Vec<_>>>()?.into_iter().enumerate().collect();
            let (vars, columns) = encoded.bits[run].columns(0..rows[0].1.len());
            allowed.push(manager.rows(&[vars, counter.clone()].concat(), &mut rows, |(position, row), column| {
                columns.get(column).map_or_else(
                    || digit(&counter, *position, column - columns.len()),
                    |&(field, bit)| row[field] >> bit & 1 == 1,
                )
            }));
        }
        let pin = Process::counting(&manager, &counter, (lasso.len(), loops_to), &allowed);
        encoded.runs[0] = Process::product(&manager, [&encoded.runs[0], &pin]);
        Some(())
    }
}

impl Process {
    /// Counts the positions of a lasso of some length, in binary with the highest digit first. It keeps to the `allowed`
    /// pairs of a position and a letter.
    fn counting(manager: &Manager, counter: &[Var], (length, loops_to): (usize, usize), allowed: &[Bdd]) -> Self {
        let both: Vec<Var> = counter.iter().flat_map(|var| [*var, var + 1]).collect();
        let mut steps: Vec<[usize; 2]> = (1..length).chain([loops_to]).enumerate().map(Into::into).collect();
        let counts = manager.rows(&both, &mut steps, |step, column| digit(counter, step[column % 2], column / 2));
        let initial = allowed.iter().fold(position(manager, counter, 0), |all, one| all & one);
        let steps = [counts].into_iter().chain(allowed.iter().map(Bdd::renamed)).collect();
        Self::new(counter.to_vec(), initial, steps, Vec::new())
    }

    /// The process whose one run is this lasso of single states over `vars`, beside a counter that is wide enough.
    pub fn lasso(vars: &[Var], states: &[Bdd], loops_to: usize, counter: &[Var]) -> Self {
        let manager = states[0].manager();
        let placed: Vec<Bdd> = (0..).zip(states).map(|(at, state)| position(manager, counter, at) & state).collect();
        let mut process = Self::counting(manager, counter, (states.len(), loops_to), &[manager.any(&placed)]);
        process.vars.extend(vars);
        process
    }
}

fn digit(counter: &[Var], position: usize, bit: usize) -> bool {
    position >> (counter.len() - 1 - bit) & 1 == 1
}

fn position(manager: &Manager, counter: &[Var], at: usize) -> Bdd {
    manager.rows(counter, &mut [()], |_, bit| digit(counter, at, bit))
}
