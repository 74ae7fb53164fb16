//! The two ways to an invariant. Both merge what is equal by induction, and leave the rest to IC3.
//!
//! The first also guesses that a register which never differed between the runs never will, and has IC3 prove the guesses
//! beside the claim. Control then exists once, and data that it does not look at drops out. A guess that fails is taken back.

use twinproof_budget::{Budget, Stop};
use twinproof_miter::{Facts, Miter};
use twinproof_model::circuit::{Literal, Stimulus};

use crate::Answer;
use crate::correspond::Candidates;
use crate::guess::guess;
use crate::ic3::{self, Outcome, Progress};
use crate::reduce::Reduced;
use crate::simulate::{Round, Simulator};
use twinproof_cones::{Graph, Solver};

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
        let round =
            Round { seed: (cycles + prefix.map_or(0, |it| it.cycles.len())) as u64, cycles, selects: true, prefix };
        if let found @ Some(_) = simulator.run(round, |values, lanes| candidates.observe(values, lanes))? {
            return Ok(found);
        }
    }
    Ok(None)
}

fn is_never_bad(aig: &twinproof_model::circuit::Aig, wanted: [Literal; 2], budget: &Budget) -> Result<bool, Stop> {
    Ok(Solver::new(budget).solve(Graph { aig, fanouts: &[] }, &wanted, None, QUICK_CONFLICTS)? == Some(false))
}

/// IC3 on what the facts leave. If it is safe, the facts are an invariant.
fn finish(
    miter: &Miter,
    facts: &mut Facts,
    guessed: &[usize],
    progress: &mut Progress,
    budget: &Budget,
) -> Result<Outcome, Stop> {
    let reduced = Reduced::new(miter, facts, guessed);
    let (latches, gates) = (reduced.netlist.latches().len(), reduced.netlist.gates().len());
    tracing::info!("IC3 on {latches} latches and {gates} gates, with {} guesses", guessed.len());
    let known =
        facts.clauses.iter().filter_map(|clause| clause.iter().map(|literal| reduced.image(*literal)).collect());
    let outcome = ic3::solve(&reduced, &Vec::from_iter(known), progress, budget)?;
    facts.clauses.extend(progress.lemmas.iter().map(|cube| cube.iter().map(|literal| !*literal).collect()));
    Ok(outcome)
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
    let mut seen = Candidates::of_latches(miter);
    let mut found = observe(&mut seen, &simulator, &LONG_RUNS, None)?;
    let (mut progress, mut doubted) = (Progress::default(), Vec::new());
    while found.is_none() {
        let mut facts = proved.clone();
        let guessed = guess(&rest, &seen, &doubted, &mut facts);
        match finish(miter, &mut facts, &guessed, &mut progress, budget)? {
            Outcome::Run(run) => found = observe(&mut seen, &simulator, &[FOLLOWING_CYCLES], Some(&run))?,
            Outcome::Doubt(word) => {
                tracing::debug!("doubts {}", miter.words[word].name);
                doubted.push(word);
            }
            Outcome::Safe => return Ok(Answer::Safe(facts)),
        }
    }
    Ok(Answer::Run(found.expect("the loop has ended")))
}

pub fn by_signals(miter: &Miter, budget: &Budget) -> Result<Answer, Stop> {
    let (simulator, mut candidates) = (Simulator::new(miter, budget), Candidates::of_signals(miter));
    if let Some(found) = observe(&mut candidates, &simulator, &LONG_RUNS, None)? {
        return Ok(Answer::Run(found));
    }
    let mut facts = candidates.prove(&budget.with_fuel(SIGNAL_FUEL)).or_else(|_| {
        let mut candidates = Candidates::of_latches(miter);
        observe(&mut candidates, &simulator, &SHORT_RUNS, None)?;
        candidates.prove(budget)
    })?;
    let mut progress = Progress { let_in: (0..miter.words.len()).collect(), lemmas: Vec::new() };
    Ok(match finish(miter, &mut facts, &[], &mut progress, budget)? {
        Outcome::Safe => Answer::Safe(facts),
        Outcome::Run(run) => Answer::Run(run),
        Outcome::Doubt(_) => unreachable!("nothing was guessed"),
    })
}
