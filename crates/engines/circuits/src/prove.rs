//! The two ways to an invariant. Both merge what is equal by induction, and leave the rest to IC3.
//!
//! The first also guesses that a register which never differed between the runs never will, and has IC3 prove the guesses
//! beside the claim. Control then exists once, and data that it does not look at drops out. A guess that fails is taken back.

use twinproof_budget::{Budget, Stop};
use twinproof_miter::{Facts, Miter};
use twinproof_model::circuit::{Literal, Stimulus};

use crate::Answer;
use crate::correspond::Candidates;
use crate::ic3::{self, Outcome};
use crate::reduce::{Reduced, twins};
use crate::simulate::{Round, Simulator};
use crate::solver::{Graph, Solver};

/// The lengths of the random runs before equalities are proved, and before some are guessed.
const SHORT_RUNS: [usize; 1] = [24];
const LONG_RUNS: [usize; 2] = [160, 320];
/// How far random runs go on from one that refutes a guess.
const FOLLOWING_CYCLES: usize = 96;
/// The conflicts for a bad signal that may be false in any state.
const QUICK_CONFLICTS: u64 = 200;
/// The work for the equalities of all signals.
const SIGNAL_FUEL: u64 = 1 << 24;

fn observe(
    candidates: &mut Candidates,
    simulator: &Simulator,
    lengths: &[usize],
    prefix: Option<&Stimulus>,
) -> Result<Option<Stimulus>, Stop> {
    for &cycles in lengths {
        let round = Round { seed: (cycles + prefix.map_or(0, |it| it.cycles.len())) as u64, cycles, prefix };
        if let found @ Some(_) = simulator.run(round, |values, lanes| candidates.observe(values, lanes))? {
            return Ok(found);
        }
    }
    Ok(None)
}

fn is_never_bad(aig: &twinproof_model::circuit::Aig, wanted: [Literal; 2], budget: &Budget) -> Result<bool, Stop> {
    Ok(Solver::new(budget).solve(Graph { aig, fanouts: &[] }, &wanted, None, QUICK_CONFLICTS)? == Some(false))
}

/// IC3 on what the facts leave. A run may only refute a guess.
fn finish(
    miter: &Miter,
    mut facts: Facts,
    guessed: &[usize],
    cuts_data: bool,
    budget: &Budget,
) -> Result<Answer, Stop> {
    let reduced = Reduced::new(miter, &facts, guessed);
    let (latches, gates) = (reduced.netlist.latches().len(), reduced.netlist.gates().len());
    tracing::info!("IC3 on {latches} latches and {gates} gates, with {} guesses", guessed.len());
    let known =
        facts.clauses.iter().filter_map(|clause| clause.iter().map(|literal| reduced.image(*literal)).collect());
    Ok(match ic3::solve(&reduced, &Vec::from_iter(known), cuts_data, budget)? {
        Outcome::Run(run) => Answer::Run(reduced.widened(&run)),
        Outcome::Safe(cubes) => {
            facts
                .clauses
                .extend(cubes.iter().map(|cube| cube.iter().map(|literal| !reduced.origin(*literal)).collect()));
            Answer::Safe(facts)
        }
    })
}

pub fn by_guessing(miter: &Miter, budget: &Budget) -> Result<Answer, Stop> {
    let (netlist, simulator) = (&miter.netlist, Simulator::new(miter, budget));
    if is_never_bad(&netlist.aig, [netlist.constraint, miter.bad], budget)? {
        return Ok(Answer::Safe(Facts::none(netlist.aig.node_count())));
    }
    let mut candidates = Candidates::of_latches(miter);
    if let Some(found) = observe(&mut candidates, &simulator, &SHORT_RUNS, None)? {
        return Ok(Answer::Run(found));
    }
    let proved = candidates.prove(budget)?;
    let rest = Reduced::new(miter, &proved, &[]);
    if is_never_bad(&rest.netlist.aig, [rest.netlist.constraint, rest.bad], budget)? {
        return Ok(Answer::Safe(proved));
    }
    let (mut seen, twins) = (Candidates::of_latches(miter), twins(miter));
    let mut found = observe(&mut seen, &simulator, &LONG_RUNS, None)?;
    while found.is_none() {
        let mut facts = proved.clone();
        let guessed = guess(miter, &rest, &twins, &seen, &mut facts);
        match finish(miter, facts, &guessed, true, budget)? {
            Answer::Run(run) => found = observe(&mut seen, &simulator, &[FOLLOWING_CYCLES], Some(&run))?,
            safe => return Ok(safe),
        }
    }
    Ok(Answer::Run(found.expect("the loop has ended")))
}

/// Merges the latches of the registers that have not been seen to differ, and gives them.
fn guess(miter: &Miter, rest: &Reduced, twins: &[usize], seen: &Candidates, facts: &mut Facts) -> Vec<usize> {
    let netlist = &miter.netlist;
    let pairs =
        || netlist.latches().map(|latch| (twins[latch], latch)).filter(|(a, b)| a < b && netlist.latches().contains(a));
    let starts_alike = |a: usize, b: usize| netlist.latch(a).first == netlist.latch(b).first;
    let differing = pairs().filter(|&(a, b)| !seen.are_alike(a, b) || !starts_alike(a, b));
    let differing: fixedbitset::FixedBitSet = differing.map(|(_, latch)| miter.places[latch].word).collect();
    let is_there = |latch: usize| !facts.is_merged(latch) && rest.image(Literal::of(latch)).is_some();
    let guessed: Vec<_> =
        pairs().filter(|&(a, b)| !differing.contains(miter.places[b].word) && is_there(a) && is_there(b)).collect();
    guessed.iter().for_each(|&(first, second)| facts.equals[second] = Literal::of(first));
    guessed.into_iter().map(|(_, second)| second).collect()
}

pub fn by_signals(miter: &Miter, budget: &Budget) -> Result<Answer, Stop> {
    let (simulator, mut candidates) = (Simulator::new(miter, budget), Candidates::of_signals(miter));
    if let Some(found) = observe(&mut candidates, &simulator, &LONG_RUNS, None)? {
        return Ok(Answer::Run(found));
    }
    let facts = candidates.prove(&budget.with_fuel(SIGNAL_FUEL)).or_else(|_| {
        let mut candidates = Candidates::of_latches(miter);
        observe(&mut candidates, &simulator, &SHORT_RUNS, None)?;
        candidates.prove(budget)
    })?;
    finish(miter, facts, &[], false, budget)
}
