//! Assignments that an observation follows in the text, and in no run.

use twinproof_budget::Budget;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::splice::{ONWARDS, Splice};
use twinproof_model::{Expr, Program, Quantifier, TraceFormula, Type, runs};
use twinproof_source::Diagnostic;

use crate::vacuity::program::unused;

const MOST_ASSIGNMENTS: usize = 16;

/// The error for an assignment that some run makes and none shows, if the formula reads its variable.
pub fn assignment(formula: &TraceFormula, budget: &Budget) -> Option<Diagnostic> {
    let is_first = |run: &&Quantifier| {
        formula
            .prefix
            .iter()
            .find(|other| other.system.is(&run.system))
            .is_some_and(|it| it.first_part == run.first_part)
    };
    formula.prefix.iter().filter(is_first).find_map(|run| {
        let program = run.system.original().program().filter(|it| it.has(Instruction::is_observe))?;
        let mut read = Vec::new();
        for (other, atom) in formula.prefix.iter().flat_map(|other| formula.atoms.iter().map(move |atom| (other, atom)))
        {
            let is_own = |part, variable| {
                other.system.is(&run.system) && part == other.first_part && variable < program.state_variables().len()
            };
            atom.for_each_variable(&mut |part, variable| read.extend(is_own(part, variable).then_some(variable)));
        }
        let last = program.before(program.locations_of(|it| matches!(it, Instruction::End)), Instruction::is_observe);
        let suspects = last.ones().filter(|at| *at > program.start() && program.assigns_any(*at, &read));
        let late = never_shown(program, &suspects.take(MOST_ASSIGNMENTS).collect::<Vec<_>>(), budget)?;
        Some(runs::unobserved(program.spans[late], Some(run)))
    })
}

/// Each suspect sets a flag, and each `observe` has a place that only runs with that flag get to.
fn never_shown(program: &Program, suspects: &[Location], budget: &Budget) -> Option<Location> {
    let mut splice = Splice::new(program, program.spans[*suspects.first()?]);
    let flags: Vec<[Expr; 2]> = suspects.iter().map(|_| [(); 2].map(|()| splice.local(Type::Bool))).collect();
    let set = |flag: &Expr, truth| splice.assign(flag, Expr::truth(truth, splice.span));
    let expand = |at, old: Instruction| {
        let mut block = Vec::new();
        for (suspect, [is_made, is_shown]) in suspects.iter().zip(&flags) {
            if old.is_observe() {
                let otherwise = splice.within(block.len() + 2);
                block.extend([
                    Instruction::Branch { condition: is_made.clone(), then: ONWARDS, otherwise },
                    set(is_shown, true),
                ]);
            } else if at == *suspect || at == program.start() {
                block.push(set(is_made, at == *suspect));
            }
        }
        block.into_iter().chain([old]).collect()
    };
    let probe = splice.finish(program.events.clone(), expand).0;
    // The flags are cleared before the start, so their assignments after it are the sites.
    let sites: Vec<Vec<Location>> =
        flags.iter().flatten().map(|flag| probe.assignments(splice.target(flag).variable).collect()).collect();
    let is_unused = unused(&probe, &sites.iter().map(Vec::as_slice).collect::<Vec<_>>(), budget);
    suspects.iter().zip(is_unused.chunks(2)).find(|(_, both)| *both == [false, true]).map(|(suspect, _)| *suspect)
}
