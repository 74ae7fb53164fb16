//! Runs that are given, as a process that counts their positions.

use twinproof_bdd::{Bdd, Var};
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
        let digit = |position: usize, bit: usize| position >> (counter.len() - 1 - bit) & 1 == 1;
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
                    || digit(*position, column - columns.len()),
                    |&(field, bit)| row[field] >> bit & 1 == 1,
                )
            }));
        }
        let both: Vec<Var> = counter.iter().flat_map(|var| [*var, var + 1]).collect();
        let mut steps: Vec<[usize; 2]> = (1..lasso.len()).chain([loops_to]).enumerate().map(Into::into).collect();
        let counts = manager.rows(&both, &mut steps, |step, column| digit(step[column % 2], column / 2));
        let initial = allowed.iter().fold(manager.rows(&counter, &mut [()], |_, _| false), |all, one| all & one);
        let steps = [counts].into_iter().chain(allowed.iter().map(Bdd::renamed)).collect();
        let pin = Process::new(counter.clone(), initial, steps, Vec::new());
        encoded.runs[0] = Process::product(&manager, [&encoded.runs[0], &pin]);
        Some(())
    }
}
