//! Values that take a program down each of its branches, by bounded symbolic execution on the SAT solver (King, 1976).

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use twinproof_bits::{Blaster, Number};
use twinproof_budget::Budget;
use twinproof_checker::programs::Choices;
use twinproof_ir::{Pauses, Sort, Term};
use twinproof_model::{Halt, Numbered, Program, Value};
use twinproof_sat::{Circuit, Logic};
use twinproof_smt::Solver;
use twinproof_symbolic::{Machine, Unrolling};

const EVENTS: usize = 8;
const UNROLLING: Unrolling = Unrolling { open: 2, counted: 256 };
/// A branch that takes more conflicts is left out.
const CONFLICTS: u64 = 2000;
/// An `int` is looked for among so many bits.
const INTEGER_BITS: usize = 64;

/// Adds to `found` until all branches within a few events have been tried, or the budget ends.
pub fn branch_values(program: &Arc<Program>, found: &mut Numbered<Value>, budget: &Budget) -> Result<(), Halt> {
    // Only the terms of this solver are used.
    let (solver, machine) = (Solver::new(budget), Machine::new(program.clone(), Pauses::Events)?);
    let (terms, circuit) = (&solver.terms, RefCell::new(Circuit::new(budget)));
    let mut blaster = Blaster::new(&circuit, terms);
    let free = &mut |variable: Term| match terms.sort(variable) {
        Sort::Bits(width) => Number::unsigned(&circuit, bits(&circuit, width as usize)),
        Sort::Bool => Number::unsigned(&circuit, bits(&circuit, 1)),
        _ => Number::signed(&circuit, bits(&circuit, INTEGER_BITS)),
    };
    let (mut frontier, mut choices, mut variables) = (vec![machine.entry(terms)], Vec::new(), Vec::new());
    let mut covered = FxHashSet::default();
    for event in 0..EVENTS {
        let advance = machine.advance(&solver, &frontier, UNROLLING, &format!("e{event}"))?;
        choices.extend(advance.choices);
        variables.extend(advance.variables);
        for &(branch, guard) in &advance.branches {
            if covered.contains(&branch) {
                continue;
            }
            let goal = blaster.formula(guard, free);
            if circuit.borrow_mut().solve_within(&[goal], CONFLICTS)? == Some(true) {
                let value = |it: &Term| Some((*it, blaster.known(*it)?.value(|bit| circuit.borrow().value(*bit))));
                let model = terms.model(
                    variables.iter().filter_map(value).map(|(it, value)| (it, terms.constant(value, terms.sort(it)))),
                );
                covered.extend(
                    advance.branches.iter().filter(|(_, guard)| model.holds(*guard)).map(|(branch, _)| *branch),
                );
                found.extend(Choices::in_model(&choices, &model).into_iter().flat_map(|row| row.values));
            }
        }
        frontier = advance.paused.into_iter().map(|paths| machine.resumed(paths)).collect();
    }
    Ok(())
}

fn bits(circuit: &RefCell<Circuit>, count: usize) -> Vec<twinproof_sat::Bit> {
    circuit.borrow_mut().free(count)
}
