//! How far the search for counterexamples goes when the solver turns out to be missing.
//!
//! Simplification alone may answer all its questions, one observation after another until the time is up.

use twinproof_model::Program;
use twinproof_model::program::Instruction;
use twinproof_smt::Solver;
use twinproof_symbolic::Problem;

/// About two thousand questions.
const WORK: u64 = 2_000_000;

/// Whether it has gone far enough. Finite runs that end may yet be seen in full.
pub fn gives_up(problem: &Problem, solver: &Solver) -> bool {
    let mut universal = problem.machines[..problem.universal].iter();
    solver.work() > WORK && solver.budget.lack().is_some() && !universal.any(|it| may_be_exhausted(&it.program))
}

fn may_be_exhausted(program: &Program) -> bool {
    let mut is_reached = vec![false; program.instructions.len()];
    let mut pending = vec![0];
    while let Some(location) = pending.pop() {
        if matches!(program.instructions[location], Instruction::End) {
            return program.variables.iter().all(|variable| variable.ty.is_finite());
        } else if !std::mem::replace(&mut is_reached[location], true) {
            pending.extend(program.instructions[location].successors());
        }
    }
    false
}
