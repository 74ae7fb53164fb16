//! An inductive invariant of a miter, as it is stored, and its check.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_ir::{Sort, Term};
use twinproof_miter::{Duty, Facts, Miter};
use twinproof_model::circuit::{Aig, Literal};
use twinproof_sat::{Circuit, Logic};
use twinproof_smt::{Backend, Solver, Status, UNLIMITED};

use crate::{Rejection, confirm, invalid, require};

/// Its numbers are literals, as in AIGER: 0 is false, 2 the first leaf, 3 its negation, and the gates follow the leaves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CircuitInvariant")]
pub struct Invariant {
    /// Bits of inputs and registers, each after the number of its run.
    pub leaves: Vec<String>,
    pub gates: Vec<[usize; 2]>,
    pub equalities: Vec<[usize; 2]>,
    pub clauses: Vec<Vec<usize>>,
}

impl Invariant {
    pub fn new(miter: &Miter, facts: &Facts) -> Self {
        let (aig, merged) = (&miter.netlist.aig, (0..facts.equals.len()).filter(|node| facts.is_merged(*node)));
        let pairs: Vec<[Literal; 2]> = merged.map(|node| [Literal::of(node), facts.equals[node]]).collect();
        let nodes = aig.cone(pairs.iter().flatten().chain(facts.clauses.iter().flatten()).copied());
        let number = |it: Literal| 2 * nodes.partition_point(|node| *node <= it.node()) + usize::from(it.is_negated());
        Self {
            leaves: nodes.iter().filter(|node| aig.gate(**node).is_none()).map(|node| miter.name(*node)).collect(),
            gates: nodes.iter().filter_map(|node| Some(aig.gate(*node)?.map(number))).collect(),
            equalities: pairs.iter().map(|pair| pair.map(number)).collect(),
            clauses: facts.clauses.iter().map(|clause| clause.iter().copied().map(number).collect()).collect(),
        }
    }

    fn facts(&self, miter: &Miter) -> Result<Facts, Rejection> {
        let foreign = || invalid("the invariant is about another circuit");
        let known: FxHashMap<String, usize> = miter.netlist.leaves().map(|leaf| (miter.name(leaf), leaf)).collect();
        let (mut aig, mut images) = (miter.netlist.aig.clone(), vec![Literal::FALSE]);
        for name in &self.leaves {
            images.push(Literal::of(*known.get(name).ok_or_else(foreign)?));
        }
        let literal = |images: &[Literal], it: usize| {
            Ok::<_, Rejection>(*images.get(it / 2).ok_or_else(foreign)? ^ (it % 2 == 1))
        };
        for [a, b] in &self.gates {
            images.push(aig.and(literal(&images, *a)?, literal(&images, *b)?));
        }
        let mut facts = Facts::none(miter.netlist.aig.node_count());
        if aig.node_count() > facts.equals.len() {
            return Err(foreign());
        }
        for [a, b] in &self.equalities {
            let (a, b) = (literal(&images, *a)?, literal(&images, *b)?);
            require(b.node() < a.node() && !facts.is_merged(a.node()), "its equalities are out of order")?;
            facts.equals[a.node()] = b ^ a.is_negated();
        }
        let clause = |clause: &Vec<usize>| clause.iter().map(|it| literal(&images, *it)).collect();
        Ok(Facts { clauses: self.clauses.iter().map(clause).collect::<Result<_, _>>()?, ..facts })
    }

    /// The solver in this process does it, unless another has been named.
    pub(super) fn proves(&self, miter: &Miter, budget: &Budget) -> Result<(), Rejection> {
        let (aig, duties) = self.facts(miter)?.duties(miter);
        duties.iter().try_for_each(|duty| {
            let status =
                if Backend::chosen().is_some() { by_smt(&aig, duty, budget) } else { by_sat(&aig, duty, budget) };
            confirm(status?, &format!("it is not so that {}", duty.name))
        })
    }
}

fn by_sat(aig: &Aig, duty: &Duty, budget: &Budget) -> Result<Status, Rejection> {
    let mut circuit = Circuit::new(budget);
    let mut bits = vec![!circuit.truth(); aig.node_count()];
    let bit =
        |bits: &[twinproof_sat::Bit], it: Literal| if it.is_negated() { !bits[it.node()] } else { bits[it.node()] };
    for node in aig.cone(duty.premises.iter().chain(&duty.breaches).copied()) {
        bits[node] =
            aig.gate(node).map(|both| circuit.all(&both.map(|it| bit(&bits, it)))).unwrap_or_else(|| circuit.fresh());
    }
    duty.premises.iter().for_each(|premise| circuit.require([bit(&bits, *premise)]));
    for breach in duty.breaches.iter().map(|breach| bit(&bits, *breach)) {
        if circuit.solve(&[breach])? {
            return Ok(Status::Refuted);
        }
        circuit.require([!breach]);
    }
    Ok(Status::Proved)
}

fn by_smt(aig: &Aig, duty: &Duty, budget: &Budget) -> Result<Status, Rejection> {
    let solver = Solver::for_checker(budget);
    let (terms, mut known) = (&solver.terms, vec![Term::FALSE; aig.node_count()]);
    let term =
        |known: &[Term], it: &Literal| if it.is_negated() { terms.not(known[it.node()]) } else { known[it.node()] };
    for node in aig.cone(duty.premises.iter().chain(&duty.breaches).copied()) {
        known[node] =
            aig.gate(node).map_or_else(|| terms.fresh(Sort::Bool), |both| terms.all(both.map(|it| term(&known, &it))));
    }
    let premises = terms.all(duty.premises.iter().map(|it| term(&known, it)));
    Ok(solver.discharge(
        duty.name,
        &[premises, terms.any(duty.breaches.iter().map(|it| term(&known, it)))],
        UNLIMITED,
    )?)
}
