//! The encoding against the plain interpreter, and the engine against listing all runs.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use twinproof::model::program::{Configuration, Instruction};
use twinproof::model::{Fault, Halt, Program, SystemKind, TraceFormula, Value};
use twinproof::{Budget, Error, Limits, Project, Request, Verdict};
use twinproof_checker::programs::{Choices, Run, atoms_on};
use twinproof_ir::{Sort, read_value};
use twinproof_smt::Solver;
use twinproof_symbolic::{Problem, Unrolled, Unrolling};

use super::random;
use crate::campaign::{patience, seeds};

/// How many observations are listed.
const DEPTH: usize = 3;

#[test]
fn terms_follow_the_interpreter() {
    let (mut observed, mut faults) = (0, 0);
    for seed in 0..400 {
        let (rng, solver) = (&mut Rng::with_seed(seed), Solver::new(&Budget::unlimited()));
        let text = format!("system P {} check c: forall a in P :: always true;", random::rich(rng));
        let (project, terms) = (Project::load(&Request::text(&text)).unwrap(), &solver.terms);
        let problem = Problem::new(project.checks()[0].property.trace_formula().unwrap(), &solver.budget).unwrap();
        let (program, unrolling) = (&problem.machines[0].program, Unrolling { open: 2, counted: 4 });
        let layer = Unrolled::new(&problem, 0..1, unrolling, terms).extend(&solver).unwrap();
        for _ in 0..40 {
            let model = terms.model(layer.variables.iter().map(|variable| match terms.sort(*variable) {
                Sort::Bool => (*variable, terms.truth(rng.bool())),
                Sort::Int => (*variable, terms.integer(rng.i32(-1..4))),
                sort => (*variable, terms.constant(if rng.bool() { rng.u8(..4) } else { rng.u8(..) }, sort)),
            }));
            let replay = || Run::replay(program, Choices::in_model(&layer.choices[0], &model), 1, &solver.budget);
            if model.holds(layer.fault) {
                assert!(matches!(replay(), Err(Halt::Failed(_))), "{text}");
                faults += 1;
            } else if model.holds(layer.reached) {
                let state = layer.states[0].iter().zip(program.state_variables());
                let state: Vec<Value> =
                    state.map(|(value, variable)| read_value(&model, value, &variable.ty)).collect();
                assert_eq!(replay().expect(&text).expect(&text).states, [state], "{text}");
                observed += 1;
            }
        }
    }
    assert!(observed > 2000 && faults > 200, "{observed} runs, {faults} faults");
}

/// The configurations at the next observation.
fn next_observations(program: &Program, from: Configuration) -> Result<Vec<Configuration>, Fault> {
    let (mut seen, mut pending, mut found) = (HashSet::new(), vec![from], Vec::new());
    while let Some(current) = pending.pop() {
        let choices: Vec<Option<Value>> = match &program.instructions[current.location] {
            _ if !seen.insert(current.clone()) => continue,
            Instruction::Observe { .. } => {
                found.push(current);
                continue;
            }
            Instruction::Havoc { target, .. } => target.ty.values().unwrap().map(Some).collect(),
            Instruction::Choose(branches) => (0..branches.len()).map(|branch| Some(Value::int(branch))).collect(),
            _ => vec![None],
        };
        for choice in choices {
            let mut next = current.clone();
            if program.step(&mut next, choice.as_ref())? {
                pending.push(next);
            }
        }
    }
    Ok(found)
}

/// All runs with so many observations.
fn runs(program: &Program, observations: usize) -> Result<Vec<Run>, Fault> {
    let mut partial = HashSet::from([(Vec::new(), program.entry())]);
    for _ in 0..observations {
        for (states, from) in std::mem::take(&mut partial) {
            for mut at in next_observations(program, from)? {
                let state = at.values[..program.state_variables().len()].to_vec();
                program.step(&mut at, None)?;
                partial.insert(([states.clone(), vec![state]].concat(), at));
            }
        }
    }
    let distinct: BTreeSet<_> = partial.into_iter().map(|(states, _)| states).collect();
    Ok(distinct.into_iter().map(|states| Run { states, choices: Vec::new() }).collect())
}

/// The definition, for one number of observations.
fn holds_at(formula: &TraceFormula, all: &[Vec<Run>], chosen: &[Run], observations: usize) -> bool {
    let Some(options) = all.get(chosen.len()) else {
        let rows: Vec<_> = (0..observations).map(|seen| atoms_on(&formula.atoms, chosen, seen).unwrap()).collect();
        return formula.ltl.holds_on(formula.body, observations, None, |atom, seen| rows[seen][atom]);
    };
    let mut each =
        options.iter().map(|run| holds_at(formula, all, &[chosen, std::slice::from_ref(run)].concat(), observations));
    if formula.prefix[chosen.len()].universal { each.all(|holds| holds) } else { each.any(|holds| holds) }
}

/// Whether it fails within [`DEPTH`] observations, as far as the runs are few enough to tell.
fn fails_early(formula: &TraceFormula) -> Result<bool, Fault> {
    let mut fails = false;
    for observations in 1..=DEPTH {
        let all = formula.prefix.iter().map(|run| match run.system.kind() {
            SystemKind::Program(program) => runs(program, observations),
            _ => unreachable!("they are programs"),
        });
        let all = all.collect::<Result<Vec<_>, _>>()?;
        fails |= all.iter().map(Vec::len).product::<usize>() < 20_000 && !holds_at(formula, &all, &[], observations);
    }
    Ok(fails)
}

#[test]
fn the_engine_agrees_with_listing() {
    let (mut verdicts, mut cases) = (Vec::new(), 0);
    for seed in seeds(40).inspect(|_| cases += 1) {
        let rng = &mut Rng::with_seed(seed);
        let (p, q, formula) = (random::small(rng), random::small(rng), random::formula(rng));
        // A hint keeps a finite model from the engine that lists its states.
        let text =
            format!("system P {p}\nsystem Q {q}\ncheck c: hinted({formula}, invariant: true);\ncheck d: {formula};");
        let project = Project::load(&Request::text(&text)).unwrap();
        let ([check, plain], limits) =
            ([0, 1].map(|at| &project.checks()[at]), Limits { time: patience(), ..Limits::default() });
        let (early, listed) =
            (fails_early(check.property.trace_formula().unwrap()), project.run(plain, false, &Budget::unlimited()));
        match project.run(check, true, &Budget::new(&limits)) {
            Err(Error::Input { .. }) => assert!(listed.is_err(), "{text}"),
            Err(error) => panic!("{error}\n{text}"),
            Ok(outcome) if outcome.verdict == Verdict::Unknown => {}
            Ok(outcome) => {
                let holds = outcome.verdict == Verdict::Holds;
                assert!(!holds || early == Ok(false), "{text}");
                assert!(listed.map_or(!holds, |listed| listed.verdict == outcome.verdict), "{text}");
                let certified = project.certify(check, &outcome.evidence.unwrap(), &Budget::unlimited());
                assert_eq!(certified, Ok(outcome.verdict), "{text}");
                verdicts.push(holds);
            }
        }
    }
    let proofs = verdicts.iter().filter(|holds| **holds).count();
    println!(
        "campaign: terms and listing: {} compared ({proofs} hold), {} left open",
        verdicts.len(),
        cases - verdicts.len()
    );
    assert!(proofs >= 5 && verdicts.len() - proofs >= 5);
}
