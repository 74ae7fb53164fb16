//! Decides whether a miter can get to its bad signal, for circuits, and for machines and finite programs as circuits.
//!
//! The cheap methods come first: the structure, random runs, and equalities by induction. Then IC3 and bounded model checking
//! take over.

mod bmc;
mod circuit;
mod correspond;
pub mod formula;
mod guess;
mod ic3;
mod prove;
mod reduce;
mod selection;
mod shorten;
mod simulate;
#[cfg(test)]
mod tests;
mod vacuity;

use twinproof_budget::{Budget, Portfolio, Standing, Stop};
use twinproof_miter::{Facts, Miter};
use twinproof_model::Halt;
use twinproof_model::circuit::{Literal, Stimulus};

pub use crate::circuit::{decide, decide_by, plainly_holds};
use crate::reduce::Reduced;

type Search = fn(&Miter, &Budget) -> Result<Answer, Stop>;

/// The work that the first method has to itself. It settles most questions in that time.
const HEAD_START: u64 = 1 << 17;
const HEAD_START_PER_NODE: u64 = 32;
/// The other three together get as much time as the first.
const SLOWDOWN: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// IC3, with guesses at the registers that are equal in both runs.
    Guesses,
    RandomRuns,
    Bounded,
    /// IC3, after the equalities of all signals.
    Signals,
}

pub const METHODS: [Method; 4] = [Method::Guesses, Method::RandomRuns, Method::Bounded, Method::Signals];

enum Answer {
    Safe(Facts),
    /// It gets to the bad signal in its last cycle.
    Run(Stimulus),
}

fn bounded(miter: &Miter, budget: &Budget) -> Result<Answer, Stop> {
    let reduced = Reduced::new(miter, &Facts::none(miter.netlist.aig.node_count()), &[]);
    let (mut unrolling, mut cycles) = (bmc::Unrolling::new(&reduced.netlist, budget), 0usize);
    while !unrolling.reaches(reduced.bad)? {
        cycles += 1;
        if cycles < 64 || cycles.is_multiple_of(cycles.next_power_of_two() / 64) {
            budget.establish(format!("no counterexample within {cycles} cycles"));
        }
    }
    Ok(Answer::Run(reduced.widened(&unrolling.stimulus())))
}

/// For probes, whose budget is small.
fn is_plainly_safe(miter: &Miter, budget: &Budget) -> bool {
    matches!(prove::by_guessing(miter, budget), Ok(Answer::Safe(_)))
}

fn solve(miter: &Miter, methods: &[Method], wants_certificate: bool, budget: &Budget) -> Result<Answer, Halt> {
    let netlist = &miter.netlist;
    tracing::info!(
        "{} inputs, {} latches and {} gates",
        netlist.inputs().len(),
        netlist.latches().len(),
        netlist.gates().len()
    );
    if miter.bad == Literal::FALSE {
        return Ok(Answer::Safe(Facts::none(netlist.aig.node_count())));
    }
    let head_start = HEAD_START + HEAD_START_PER_NODE * netlist.aig.node_count() as u64;
    let member = |(position, method): (usize, &Method)| {
        let (name, search): (_, Search) = match method {
            Method::Guesses => ("IC3 with guessed equalities", prove::by_guessing),
            Method::RandomRuns => {
                ("random runs", |miter, budget| simulate::Simulator::new(miter, budget).search().map(Answer::Run))
            }
            Method::Bounded => ("bounded model checking", bounded),
            Method::Signals => ("IC3 with equal signals", prove::by_signals),
        };
        let member = twinproof_budget::Method::new(name, move |budget| Ok::<_, Halt>(search(miter, budget)?));
        if position == 0 { member } else { member.after(head_start).slowed(SLOWDOWN) }
    };
    let judge = |answer: &Answer| match answer {
        Answer::Safe(_) => (true, if wants_certificate { Standing::Contested } else { Standing::Final }),
        Answer::Run(_) => (false, Standing::Contested),
    };
    Ok(match Portfolio::of(methods.iter().enumerate().map(member)).run(judge, budget)? {
        Answer::Run(found) => Answer::Run(shorten::shortened(miter, found, budget)),
        safe => safe,
    })
}
