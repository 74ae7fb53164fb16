//! What the text of the programs and of the formula suggests as invariants. None of it is trusted.

use std::ops::Range;

use twinproof_ir::{Op, Scalars, Sort, Term};
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Numbered};
use twinproof_symbolic::Aim;

use super::arena::Arena;

/// Larger arrays are only compared whole.
const MAX_ELEMENTS: usize = 16;
const MAX_PREMISES: usize = 4;

/// Conditions like the atoms, on the generic state of a position.
fn read(arena: &Arena, place: usize, conditions: &[Expr]) -> Result<Vec<Term>, Halt> {
    let states: Vec<_> = arena.places[place].generic.runs.iter().map(|paths| paths.values.clone()).collect();
    let parts = arena.problem.parts(arena.solver, &states, arena.positions[place].seen);
    let parts: Vec<&[Scalars]> = parts.iter().map(Vec::as_slice).collect();
    Ok(arena.solver.lowering(&parts).values(conditions)?.concat())
}

/// The pairs of variables with one name and type, from two ranges of runs.
fn namesakes<'a>(arena: &'a Arena, place: usize, runs: [Range<usize>; 2]) -> Vec<(&'a Scalars, &'a Scalars)> {
    let [first, second] = runs.map(|runs| {
        let each = runs.flat_map(|run| {
            let (program, paths) = (&arena.problem.machines[run].program, &arena.places[place].generic.runs[run]);
            program.live(paths.location).map(move |id| ((run, id), &program.variables[id], &paths.values[id]))
        });
        each.map(|(number, variable, value)| (number, (&variable.name, &variable.ty), value)).collect::<Vec<_>>()
    });
    let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.0 < b.0 && a.1 == b.1).map(|(a, b)| (a.2, b.2)).collect()
}

/// Formulas that may hold at a position whatever the runs choose.
pub(super) fn candidates(arena: &Arena, place: usize, hints: &[Expr]) -> Result<Vec<Term>, Halt> {
    let (problem, terms, mut found) = (arena.problem, &arena.solver.terms, Numbered::default());
    for (a, b) in namesakes(arena, place, [0..problem.machines.len(), 0..problem.machines.len()]) {
        let each: Vec<Term> = a.iter().zip(b.iter()).map(|(a, b)| terms.equal(*a, *b)).collect();
        found.extend(each.iter().filter(|_| each.len() <= MAX_ELEMENTS));
        found.insert(terms.all(each));
        if let ([a], [b], Sort::Int) = (&a[..], &b[..], terms.sort(a[0])) {
            found.extend([terms.at_most(*a, *b), terms.at_most(*b, *a)]);
        }
    }
    for (machine, paths) in problem.machines.iter().zip(&arena.places[place].generic.runs) {
        // The last round of a loop mostly takes its counter just past the test, also for the loops before this place.
        for head in machine.silent_loops() {
            for test in machine.loop_tests(arena.solver, head, &paths.values)? {
                for literal in terms.conjuncts(test) {
                    let past = terms.as_inequality(literal).map(|sum| terms.at_most(terms.sum(sum), terms.integer(1)));
                    found.extend([literal, terms.not(literal)].into_iter().chain(past));
                }
            }
        }
    }
    let (atoms, hints) = (read(arena, place, &problem.atoms)?, read(arena, place, hints)?);
    let plain: Vec<Term> = found.iter().copied().chain([Term::FALSE]).collect();
    found.extend(atoms.iter().chain(&hints).flat_map(|formula| terms.conjuncts(*formula)));
    if let Aim::Keep = problem.aim {
        let premises = problem.atoms.iter().filter_map(|atom| match atom.kind() {
            ExprKind::Binary(BinaryOp::Implies, premise, _) => Some(premise.clone()),
            _ => (problem.atoms.len() > 1).then(|| atom.clone()),
        });
        for premise in read(arena, place, &premises.take(MAX_PREMISES).collect::<Vec<_>>())? {
            found.extend(plain.iter().map(|conclusion| terms.implies(premise, *conclusion)));
        }
    }
    Ok(found.into_iter().collect())
}

/// Relations that the existential runs might keep, on top of the facts. Each has a formula for each position.
pub(super) fn relations(arena: &Arena, facts: &[Term], hints: &[Expr]) -> Result<Numbered<Vec<Term>>, Halt> {
    let (problem, terms, mut found) = (arena.problem, &arena.solver.terms, Numbered::default());
    let mut add = |relation: &dyn Fn(usize) -> Result<Term, Halt>| {
        let each = (1..facts.len()).map(|place| Ok(terms.and(facts[place], relation(place)?)));
        found.insert([Ok(Term::TRUE)].into_iter().chain(each).collect::<Result<Vec<_>, Halt>>()?);
        Ok::<_, Halt>(())
    };
    let in_loop = |place: usize| {
        let mut runs = problem.machines.iter().zip(&arena.positions[place].at);
        runs.any(|(machine, at)| machine.is_pause(*at) || machine.silent_loops().contains(at))
    };
    add(&|place| Ok(terms.all(read(arena, place, hints)?)))?;
    add(&|place| Ok(if in_loop(place) { Term::TRUE } else { terms.all(read(arena, place, hints)?) }))?;
    add(&|_| Ok(Term::TRUE))?;
    if problem.universal == problem.machines.len() {
        return Ok(found);
    }
    let links = |place| {
        let is_equation =
            |term: &Term| [Op::IsZero, Op::Equal].iter().any(|op| terms.operands_of(*op, *term).is_some());
        let atoms = read(arena, place, &problem.atoms)?;
        Ok(terms.all(atoms.into_iter().flat_map(|atom| terms.conjuncts(atom)).filter(is_equation)))
    };
    add(&links)?;
    // What the body does not tie to a run follows its namesake in one of the universal runs.
    for leader in 0..problem.universal {
        add(&|place| {
            let (links, runs) = (links(place)?, [leader..leader + 1, problem.universal..problem.machines.len()]);
            let linked = terms.variables(&[links]);
            let pairs = namesakes(arena, place, runs).into_iter().flat_map(|(a, b)| a.iter().zip(b.iter()));
            let free = pairs.filter(|(_, own)| linked.binary_search(own).is_err());
            Ok(terms.all(free.map(|(given, own)| terms.equal(*given, *own)).chain([links])))
        })?;
    }
    Ok(found)
}
