//! The largest inductive set of equalities among those that random runs suggest (van Eijk, 1998), for latches or for all
//! signals. A register may also be equal in both runs only while a control latch is set.

use fastrand::Rng;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_miter::{Facts, Frame, Miter};
use twinproof_model::circuit::{Aig, Lanes, Literal};

use crate::reduce::{twins, words};
use crate::simulate::GATES_PER_WORK;
use twinproof_cones::{Graph, Solver};

/// An equality that takes more conflicts to prove is given up.
const MAX_CONFLICTS: u64 = 300;
/// The narrowest register that is worth a condition, the widest that can be one, and how many such pairs are followed.
const LEAST_DATA_BITS: usize = 4;
const MOST_CONTROL_BITS: usize = 4;
const MAX_CONDITIONAL: usize = 1 << 16;
/// The conditions that are kept for one register.
const MOST_CONDITIONS: usize = 8;

/// While the condition holds, the latches of a register are equal to their twins.
struct Conditional {
    register: usize,
    condition: Literal,
    /// Whether a cycle has had the condition.
    is_met: bool,
}

/// What no cycle so far has refuted.
pub struct Candidates<'a> {
    miter: &'a Miter,
    /// By node, a hash of its values, and its first value, by which they are negated. Inputs take no part.
    signatures: Vec<u64>,
    phases: Vec<bool>,
    /// The registers that have a twin, as pairs of latches.
    registers: Vec<Vec<(Literal, Literal)>>,
    conditionals: Vec<Conditional>,
}

impl<'a> Candidates<'a> {
    pub fn of_latches(miter: &'a Miter) -> Self {
        let signatures = vec![0; miter.netlist.leaves().end];
        Self { miter, signatures, phases: Vec::new(), registers: Vec::new(), conditionals: Vec::new() }
    }

    pub fn of_signals(miter: &'a Miter) -> Self {
        let (words, twins) = (words(miter), twins(miter));
        let latches = || words.iter().filter(|word| word.iter().all(|leaf| miter.netlist.latches().contains(leaf)));
        let pair = |leaf: &usize| (twins[*leaf] > *leaf).then(|| (Literal::of(*leaf), Literal::of(twins[*leaf])));
        let registers = latches().map(|word| Vec::from_iter(word.iter().filter_map(pair)));
        let registers: Vec<_> = registers.filter(|pairs| pairs.len() >= LEAST_DATA_BITS).collect();
        let controls =
            latches().filter(|word| word.len() <= MOST_CONTROL_BITS).flatten().filter(|leaf| twins[**leaf] >= **leaf);
        let conditions = controls.flat_map(|leaf| [Literal::of(*leaf), !Literal::of(*leaf)]);
        let each =
            |condition| (0..registers.len()).map(move |register| Conditional { register, condition, is_met: false });
        let conditionals = conditions.flat_map(each).take(MAX_CONDITIONAL).collect();
        Self { miter, signatures: vec![0; miter.netlist.aig.node_count()], phases: Vec::new(), registers, conditionals }
    }

    /// Takes in one cycle of the runs in these lanes, of which there is at least one.
    pub fn observe(&mut self, values: &[u64], lanes: u64) {
        if self.phases.is_empty() {
            self.phases =
                values[..self.signatures.len()].iter().map(|value| value >> lanes.trailing_zeros() & 1 == 1).collect();
        }
        for ((signature, phase), value) in self.signatures.iter_mut().zip(&self.phases).zip(values) {
            let mixed = (*signature ^ (value ^ u64::all(*phase)) & lanes).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *signature = mixed ^ mixed >> 29;
        }
        let differs = |pairs: &Vec<(Literal, Literal)>| {
            pairs.iter().fold(0, |any, (a, b)| any | a.value(values) ^ b.value(values))
        };
        let differences: Vec<u64> = self.registers.iter().map(differs).collect();
        self.conditionals.retain_mut(|it| {
            it.is_met |= it.condition.value(values) & lanes != 0;
            it.condition.value(values) & lanes & differences[it.register] == 0
        });
    }

    pub fn are_alike(&self, a: usize, b: usize) -> bool {
        self.signatures[a] == self.signatures[b] && self.phases[a] == self.phases[b]
    }

    fn equalities(&self) -> Facts {
        let (netlist, mut first) = (&self.miter.netlist, FxHashMap::default());
        let mut facts = Facts::none(netlist.aig.node_count());
        for node in [0].into_iter().chain(netlist.latches().start..self.signatures.len()) {
            facts.equals[node] = *first.entry(self.signatures[node]).or_insert(Literal::of(node) ^ self.phases[node])
                ^ self.phases[node];
        }
        facts
    }

    /// Those that hold in the first cycle, and that each cycle keeps.
    pub fn prove(&mut self, budget: &Budget) -> Result<Facts, Stop> {
        let differs = |pairs: &Vec<(Literal, Literal)>| pairs.iter().any(|(a, b)| !self.are_alike(a.node(), b.node()));
        let mut room: Vec<usize> =
            self.registers.iter().map(|pairs| if differs(pairs) { MOST_CONDITIONS } else { 0 }).collect();
        self.conditionals
            .retain(|it| it.is_met && room[it.register].checked_sub(1).map(|less| room[it.register] = less).is_some());
        let mut rng = Rng::with_seed(0);
        while !self.refine(false, &mut rng, budget)? {}
        while !self.refine(true, &mut rng, budget)? {}
        let mut facts = self.equalities();
        for Conditional { register, condition, .. } in &self.conditionals {
            let clauses = self.registers[*register]
                .iter()
                .flat_map(|&(a, b)| [vec![!*condition, a, !b], vec![!*condition, !a, b]]);
            facts.clauses.extend(clauses);
        }
        Ok(facts)
    }

    fn breach(&self, conditional: &Conditional, frame: &Frame, aig: &mut Aig) -> Literal {
        let pairs =
            self.registers[conditional.register].iter().map(|(a, b)| (a.image(&frame.images), b.image(&frame.images)));
        let differs = aig.differ(pairs);
        aig.and(conditional.condition.image(&frame.images), differs)
    }

    /// Drops the candidates that can fail in the first cycle, or in one after a cycle in which all hold. Tells whether all stay.
    fn refine(&mut self, is_step: bool, rng: &mut Rng, budget: &Budget) -> Result<bool, Stop> {
        let (netlist, facts, mut aig) = (&self.miter.netlist, self.equalities(), Aig::default());
        let now = is_step.then(|| facts.any_cycle(&netlist.aig, &mut aig));
        let later = facts.next_cycle(self.miter, now.as_ref(), &mut aig);
        budget.spend(aig.node_count() as u64 / 2)?;
        let mut premises = Vec::new();
        if let Some(now) = &now {
            premises.extend(now.differences.iter().map(|(_, differs)| !*differs));
            premises.extend(self.conditionals.iter().map(|it| !self.breach(it, now, &mut aig)));
            premises.push(netlist.constraint.image(&now.images));
        }
        let conditionals: Vec<_> =
            self.conditionals.iter().map(|it| (it.register, it.condition, self.breach(it, &later, &mut aig))).collect();
        let (mut solver, graph) = (Solver::new(budget), Graph { aig: &aig, fanouts: &[] });
        premises.into_iter().for_each(|premise| solver.require(graph, [premise]));

        let mut is_stable = true;
        // Tells whether the candidate is to be given up without a cycle that refutes it.
        let mut is_too_hard = |this: &mut Self, breach: Literal| {
            let answer = solver.solve(graph, &[breach], None, MAX_CONFLICTS)?;
            is_stable &= answer == Some(false);
            if answer == Some(true) {
                let leaves: Vec<u64> = (0..aig.node_count())
                    .map(|node| match aig.gate(node) {
                        None => solver.value(Literal::of(node)).map_or_else(|| rng.u64(..), u64::all),
                        Some(_) => 0,
                    })
                    .collect();
                this.follow(now.as_ref(), &later, &leaves);
                budget.spend(((leaves.len() + 2 * netlist.aig.node_count()) / GATES_PER_WORK) as u64)?;
            }
            Ok::<_, Stop>(answer.is_none())
        };
        for &(node, differs) in &later.differences {
            if self.signatures[node] == self.signatures[facts.equals[node].node()] && is_too_hard(self, differs)? {
                self.signatures[node] = !self.signatures[node] ^ node as u64;
            }
        }
        for (register, condition, breach) in conditionals {
            let is_it = |it: &Conditional| (it.register, it.condition) == (register, condition);
            if self.conditionals.iter().any(is_it) && is_too_hard(self, breach)? {
                self.conditionals.retain(|it| !is_it(it));
            }
        }
        Ok(is_stable)
    }

    /// Observes the later cycle of a solution, on the miter itself. What the solution leaves open differs from lane to lane.
    fn follow(&mut self, now: Option<&Frame>, later: &Frame, leaves: &[u64]) {
        let (netlist, first) = (&self.miter.netlist, now.unwrap_or(later));
        let mut values = vec![0; netlist.aig.node_count()];
        netlist.leaves().for_each(|leaf| values[leaf] = first.images[leaf].value(leaves));
        if now.is_some() {
            netlist.aig.evaluate(netlist.gates(), &mut values);
            netlist.tick(&mut values);
            netlist.inputs().for_each(|input| values[input] = later.images[input].value(leaves));
        } else {
            // A latch that starts with any value has a leaf of its own beside that of its representative.
            netlist.latches().for_each(|latch| values[latch] = later.own_leaves[latch].value(leaves));
        }
        netlist.aig.evaluate(netlist.gates().start..self.signatures.len(), &mut values);
        self.observe(&values, u64::MAX);
    }
}
