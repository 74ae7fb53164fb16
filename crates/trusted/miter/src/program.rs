//! A run of a finite program as latches. In one cycle it goes on to its next observation or loop, with all paths merged. At
//! an observation it waits for the other runs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_ir::{Pauses, Scalars, Sort, Term};
use twinproof_model::circuit::Literal;
use twinproof_model::{Halt, Numbered, Program, Type};
use twinproof_smt::Solver;
use twinproof_symbolic::{Machine, Paths, Unrolling};

use crate::builder::{Builder, storage};
use crate::formula::Run;

/// Loops that only count are written out up to this length.
const UNROLLING: Unrolling = Unrolling { open: 0, counted: 64 };

/// `observes` is true in the cycles in which all runs stand at an observation.
pub fn run(
    builder: &Builder,
    solver: &Solver,
    run: usize,
    program: &Arc<Program>,
    observes: Literal,
) -> Result<Run, Halt> {
    let (wiring, terms, machine) =
        (builder.wiring, &solver.terms, Machine::new(program.clone(), Pauses::Observations)?);
    let unbounded = || Halt::Unsupported("a value has no bounds".into());
    let pauses = (0..program.instructions.len()).filter(|at| machine.is_pause(*at));
    let stops: Numbered<usize> = pauses.chain(machine.silent_loops()).collect();
    let (is_at, is_new) = (builder.leaves(run, "$at", stops.len()), builder.leaves(run, "$new", 1)[0]);

    let (entry, mut stored) = (machine.entry(terms), Vec::new());
    let mut values = entry.values.clone();
    let kept: Numbered<usize> =
        (0..program.state_variables().len()).chain(stops.iter().flat_map(|at| program.live(*at))).collect();
    for id in kept {
        let ty = Some(&program.variables[id].ty).filter(|ty| ty.is_finite()).ok_or_else(unbounded)?;
        let width = storage(ty).1;
        let bits = builder.leaves(run, &format!("{}#{id}", program.variables[id].name), width * ty.scalar_count());
        values[id] =
            (0..ty.scalar_count()).map(|at| builder.symbol(&bits[at * width..][..width], ty)).collect::<Scalars>();
        stored.push((id, ty, bits));
    }

    let guard = |when: Literal| builder.symbol(&[when], &Type::Bool);
    let (mut from, mut stays) = (vec![Paths { guard: guard(is_new), ..entry }], Vec::new());
    for (&location, &is_at) in stops.iter().zip(&is_at) {
        let moves = if machine.is_pause(location) { wiring.aig().and(is_at, observes) } else { is_at };
        let paths = Paths { location, guard: guard(moves), values: values.clone() };
        from.push(if machine.is_pause(location) { machine.resumed(paths) } else { paths });
        stays.push(wiring.aig().and(is_at, !moves));
    }
    let advance = machine.advance(solver, &from, UNROLLING, &format!("r{run}"))?;
    let chosen = advance.choices.iter().flat_map(|choice| &choice.values);
    let types: FxHashMap<Term, &Type> = chosen.flat_map(|(all, ty)| all.iter().map(move |it| (*it, ty))).collect();
    for (number, variable) in advance.variables.iter().enumerate() {
        let ty = if terms.sort(*variable) == Sort::Bool { Some(&Type::Bool) } else { types.get(variable).copied() };
        let ty = ty.filter(|ty| ty.is_finite()).ok_or_else(unbounded)?;
        builder.bind(*variable, &builder.choice(run, &format!("$any{number}"), ty), ty);
    }

    let arrived = [advance.paused, advance.looping].concat();
    builder.keep(is_new, Literal::FALSE, Some(true));
    for ((location, leaf), stays) in stops.iter().zip(&is_at).zip(stays) {
        let comes = terms.any(arrived.iter().filter(|paths| paths.location == *location).map(|paths| paths.guard));
        let comes = builder.truth(comes)?;
        let is_there = wiring.aig().or(comes, stays);
        builder.keep(*leaf, is_there, Some(false));
    }
    if let Some(lost) = arrived.iter().find(|paths| !stops.contains(&paths.location)) {
        return Err(Halt::Unsupported(format!("a run stops at instruction {}, which is no loop", lost.location)));
    }
    let resting = Paths { location: 0, guard: Term::TRUE, values: values.clone() };
    let later = Paths::joined(terms, &[arrived, vec![resting]].concat(), values.len()).expect("there are paths");
    for (id, ty, bits) in stored {
        let next = later[id].iter().map(|scalar| builder.stored(*scalar, ty)).collect::<Result<Vec<_>, _>>()?;
        bits.into_iter().zip(next.concat()).for_each(|(leaf, next)| builder.keep(leaf, next, Some(false)));
    }
    let fault = builder.truth(advance.fault)?;
    let waits =
        wiring.aig().any(stops.iter().zip(is_at).filter(|(at, _)| machine.is_pause(**at)).map(|(_, is_at)| is_at));
    Ok(Run { values, fault, waits, is_total: false, choices: advance.choices, ..Run::default() })
}
