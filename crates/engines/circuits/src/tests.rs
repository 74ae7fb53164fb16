//! Each method against a search of all pairs of states, and the solver against all assignments.

use std::collections::HashSet;

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_checker::{Verdict, verify};
use twinproof_model::circuit::{
    Aig, Circuit, Claim, Draft, Latch, Literal, Noninterference, Role, Secret, Signal, Source, SourceKind,
};
use twinproof_model::{Expr, ExprKind, Halt, Property, System, SystemKind, Type};

use crate::{METHODS, Method, decide_by};
use twinproof_cones::{Graph, Solver, fanouts};

/// The first input is the secret.
const INPUTS: usize = 3;
const MOST_PAIRS: usize = 1500;

fn any_of(literals: &[Literal], rng: &mut Rng) -> Literal {
    literals[rng.usize(..literals.len())] ^ rng.bool()
}

fn add_gates(aig: &mut Aig, literals: &mut Vec<Literal>, count: usize, rng: &mut Rng) {
    for _ in 0..count {
        let [a, b, c] = [(); 3].map(|()| any_of(literals, rng));
        literals.push(if rng.u8(..3) == 0 { aig.select(a, b, c) } else { aig.and(a, b) });
    }
}

/// Single latches, and registers that are wide enough to be cut. The signals are what is visible, the reset and what is assumed.
fn circuit(rng: &mut Rng) -> Circuit {
    let mut draft = Draft::default();
    let widths = [1; INPUTS + 4].into_iter().chain([9, 9]);
    let words: Vec<Vec<Literal>> = widths.map(|width| (0..width).map(|_| draft.aig.leaf()).collect()).collect();
    let mut literals: Vec<Literal> = words.iter().flat_map(|word| word.iter().take(2).copied()).collect();
    add_gates(&mut draft.aig, &mut literals, 10, rng);
    for word in &words[INPUTS..] {
        let (loads, turn, gates) = (any_of(&literals, rng), rng.usize(..2), &literals[rng.usize(1..9)..]);
        let values = [(); 2].map(|()| any_of(gates, rng));
        for (at, leaf) in word.iter().enumerate() {
            let next = draft.aig.select(loads, values[at % 2], word[(at + turn) % word.len()]);
            let first = if word.len() == 1 && rng.u8(..4) == 0 { *leaf } else { Literal::constant(rng.u8(..8) == 0) };
            draft.define(*leaf, Role::Latch(Latch { next, first }));
        }
    }
    let rare = [(); 3].map(|()| any_of(&literals[1..], rng));
    let assumed = [(); 2].map(|()| any_of(&literals, rng));
    let roots = [draft.aig.all(rare), any_of(&literals[1..INPUTS], rng), draft.aig.any(assumed)];
    let finished = draft.finish(Literal::TRUE, words.concat().into_iter().chain(roots)).unwrap();
    let source = |(number, word): (usize, &Vec<Literal>)| Source {
        name: format!("w{number}"),
        kind: if number < INPUTS { SourceKind::Input } else { SourceKind::Register },
        nodes: word.iter().map(|leaf| finished.image(*leaf).node()).collect(),
        span: None,
    };
    let signals =
        (0..).zip(roots).map(|(number, bit)| Signal::word(format!("s{number}"), vec![finished.image(bit)], false));
    let (sources, signals) = (words.iter().enumerate().map(source).collect(), signals.collect());
    Circuit { netlist: finished.netlist, sources, signals, module: None, remarks: Vec::new() }
}

fn claim(rng: &mut Rng) -> Noninterference {
    let circuit = circuit(rng);
    let read = |variable| Expr::new(ExprKind::Variable { part: 0, variable }, Type::Bool, Default::default());
    let stored = circuit.netlist.latches().find(|latch| circuit.netlist.starts_free(*latch)).filter(|_| rng.bool());
    Noninterference {
        secrets: vec![Secret { name: "secret".into(), nodes: vec![stored.unwrap_or(1)], span: Default::default() }],
        system: System::new("M", SystemKind::Circuit(circuit.into())),
        visible: vec![read(0)],
        reset: rng.bool().then(|| read(1)),
        assume: (rng.u8(..3) == 0).then(|| read(2)),
    }
}

/// By the definition. `None` if there are too many pairs.
fn holds(claim: &Noninterference) -> Option<bool> {
    let (circuit, secret) = (claim.circuit(), claim.secrets[0].nodes[0]);
    let netlist = &circuit.netlist;
    // All ways to give these nodes values in both runs.
    let choices = |pair: &[Vec<bool>; 2], nodes: &[usize]| {
        let choice = |bits: usize| {
            let mut pair = pair.clone();
            for (at, &node) in nodes.iter().enumerate() {
                pair[0][node] = bits >> at & 1 == 1;
                pair[1][node] = bits >> (if node == secret { nodes.len() } else { at }) & 1 == 1;
            }
            pair
        };
        Vec::from_iter((0..2 << nodes.len()).map(choice))
    };
    let free: Vec<usize> = netlist.latches().filter(|latch| netlist.starts_free(*latch)).collect();
    let start = netlist.started(&Default::default());
    let mut pending: Vec<_> = choices(&[start.clone(), start], &free).into_iter().map(|pair| (pair, true)).collect();
    let mut seen = HashSet::new();
    while let Some((pair, is_first)) = pending.pop() {
        if !seen.insert((pair.each_ref().map(|run| run[netlist.latches()].to_vec()), is_first)) {
            continue;
        } else if seen.len() > MOST_PAIRS {
            return None;
        }
        for mut pair in choices(&pair, &Vec::from_iter(netlist.inputs())) {
            pair.iter_mut().for_each(|run| netlist.aig.evaluate(netlist.gates(), run));
            let [visible, reset, assumed] =
                [0, 1, 2].map(|it| pair.each_ref().map(|run| circuit.signals[it].bits[0].value(run)));
            let is_reset = is_first && claim.reset.is_some();
            if is_reset && reset != [true; 2] || claim.assume.is_some() && assumed != [true; 2] {
                continue;
            } else if !is_reset && visible[0] != visible[1] {
                return Some(false);
            }
            pair.iter_mut().for_each(|run| netlist.tick(run));
            pending.push((pair, false));
        }
    }
    Some(true)
}

#[test]
fn each_method_agrees_with_the_definition_and_the_checker_accepts_it() {
    let mut counts = [0; 2];
    for seed in 0..400 {
        let claim = claim(&mut Rng::with_seed(seed));
        let Some(holds) = holds(&claim) else { continue };
        let claim = Claim::Noninterference(claim);
        let (property, wanted) =
            (Property::Circuit(claim.clone().into()), if holds { Verdict::Holds } else { Verdict::Violated });
        for method in METHODS {
            let is_complete =
                matches!(method, Method::Guesses | Method::Signals) || !holds && method == Method::Bounded;
            let budget = if is_complete { Budget::unlimited() } else { Budget::unlimited().with_fuel(2000) };
            match decide_by(&claim, &[method], true, &budget) {
                Ok(finding) => {
                    assert_eq!(finding.verdict, wanted, "seed {seed}, {method:?}");
                    assert_eq!(
                        verify(&property, &finding.evidence.unwrap(), &Budget::unlimited()),
                        Ok(wanted),
                        "seed {seed}"
                    );
                    counts[usize::from(holds)] += 1;
                }
                Err(Halt::Refused(_)) => assert!(holds, "seed {seed}, {method:?}"),
                Err(halt) => {
                    assert!(!is_complete && matches!(halt, Halt::Stopped(_)), "seed {seed}, {method:?}: {halt}")
                }
            }
        }
    }
    assert!(counts.iter().all(|count| *count > 150), "{counts:?}");
}

#[test]
fn the_solver_agrees_with_all_assignments_from_one_question_to_the_next() {
    const LEAVES: usize = 8;
    for seed in 0..150 {
        let (rng, mut aig) = (&mut Rng::with_seed(seed), Aig::default());
        let mut literals: Vec<Literal> = (0..LEAVES).map(|_| aig.leaf()).collect();
        add_gates(&mut aig, &mut literals, 60, rng);
        let assignment = |bits: usize| {
            let mut values: Vec<bool> =
                (0..aig.node_count()).map(|node| (1..=LEAVES).contains(&node) && bits >> (node - 1) & 1 == 1).collect();
            aig.evaluate(LEAVES + 1..aig.node_count(), &mut values);
            values
        };
        let mut allowed: Vec<Vec<bool>> = (0..1 << LEAVES).map(assignment).collect();
        let (graph, mut solver) = (Graph { aig: &aig, fanouts: &fanouts(&aig, []) }, Solver::new(&Budget::unlimited()));
        for _ in 0..40 {
            let [assumed, clause] = [(); 2].map(|()| Vec::from_iter((0..3).map(|_| any_of(&literals, rng))));
            let is_met = |values: &Vec<bool>| clause.iter().any(|literal| literal.value(values));
            if rng.u8(..8) == 0 {
                solver.require(graph, clause.iter().copied());
                allowed.retain(is_met);
            }
            let can_meet =
                |all: &[Literal]| allowed.iter().any(|it| is_met(it) && all.iter().all(|literal| literal.value(it)));
            assert_eq!(solver.is_possible(graph, &assumed, Some(&clause)), Ok(can_meet(&assumed)), "seed {seed}");
            if can_meet(&assumed) {
                let reasons = solver.justify(&assumed, |_| 1);
                let mut implied =
                    (0..1 << LEAVES).map(assignment).filter(|it| reasons.iter().all(|leaf| leaf.value(it)));
                assert!(
                    can_meet(&reasons) && implied.all(|it| assumed.iter().all(|root| root.value(&it))),
                    "seed {seed}"
                );
            } else {
                assert!(!can_meet(&Vec::from_iter(assumed.into_iter().filter(|it| solver.blames(*it)))), "seed {seed}");
            }
        }
    }
}
