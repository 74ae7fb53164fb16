//! The engine against brute force, on random workflows.

mod brute_force;
mod generate;

use std::sync::Arc;
use std::time::Duration;

use generate::Generator;
use twinproof_budget::{Budget, Limits};
use twinproof_evidence::{Finding, Verdict, verify};
use twinproof_first_order::{Method, prove};
use twinproof_model::Property;
use twinproof_model::first_order::{Agents, WorkflowClaim};
use twinproof_workflows::decide;

const AGENTS: [Agents; 3] = [Agents::Stubborn, Agents::CausalUpTo(1), Agents::Causal];

/// The limit only keeps an undecided case from holding up the tests.
fn budget() -> Budget {
    Budget::new(&Limits { time: Some(Duration::from_secs(2)), ..Limits::default() })
}

fn sizes(seed: u64) -> [u32; 2] {
    [2, 1 + (seed % 2) as u32]
}

#[derive(Debug, Default)]
struct Tally {
    holds: u32,
    violated: u32,
    unknown: u32,
}

impl Tally {
    /// Checks the evidence of the verdict, and compares the verdict with whether brute force finds an attack.
    fn judge(&mut self, case: &str, claim: WorkflowClaim, attack_exists: impl Fn() -> bool) {
        let Ok(Finding { verdict, evidence: Some(evidence), .. }) = decide(&claim, &budget()) else {
            assert!(!attack_exists(), "{case}: a small attack was missed");
            self.unknown += 1;
            return;
        };
        assert_eq!(verify(&Property::Workflow(claim), &evidence, &Budget::unlimited()), Ok(verdict), "{case}");
        if verdict == Verdict::Holds {
            assert!(!attack_exists(), "{case}: a false claim was proved");
            self.holds += 1;
        } else {
            self.violated += 1;
        }
    }

    fn assert_decisive_and_varied(&self) {
        let total = self.holds + self.violated + self.unknown;
        assert!(20 * self.unknown <= total && 6 * self.holds >= total && 6 * self.violated >= total, "{self:?}");
    }
}

#[test]
fn noninterference_agrees_with_brute_force_and_is_nearly_always_decided() {
    let mut tally = Tally::default();
    for seed in 0..150 {
        let workflow = Arc::new(Generator::new(seed, 4 + seed as usize % 4).workflow);
        for agents in AGENTS {
            let claim = WorkflowClaim::noninterference(workflow.clone(), agents);
            tally.judge(&format!("seed {seed}, {agents:?}"), claim, || {
                brute_force::finds_leak(&workflow, agents, sizes(seed))
            });
        }
    }
    tally.assert_decisive_and_varied();
}

#[test]
fn long_workflows_are_nearly_always_decided() {
    let mut tally = Tally::default();
    for seed in 2000..2060 {
        let workflow = Arc::new(Generator::new(seed, 12).workflow);
        tally.judge(
            &format!("seed {seed}"),
            WorkflowClaim::noninterference(workflow, AGENTS[seed as usize % 3]),
            || false,
        );
    }
    tally.assert_decisive_and_varied();
}

#[test]
fn invariants_agree_with_brute_force_and_are_nearly_always_decided() {
    let mut tally = Tally::default();
    for seed in 0..300 {
        let mut generator = Generator::new(seed, 4 + seed as usize % 4);
        let (condition, workflow) = (generator.clause(), Arc::new(generator.workflow));
        let claim = WorkflowClaim::invariant(workflow.clone(), &condition);
        tally.judge(&format!("seed {seed}"), claim, || brute_force::finds_breach(&workflow, &condition, sizes(seed)));
    }
    tally.assert_decisive_and_varied();
}

#[test]
fn weakest_preconditions_end_on_uniform_leveled_workflows_and_prove_what_the_guided_search_proves() {
    let mut proved = 0;
    for seed in 1000..1200 {
        let workflow = Arc::new(Generator::new(seed, 5).workflow);
        let claim = WorkflowClaim::noninterference(workflow, AGENTS[seed as usize % 2]);
        if claim.irregularity().is_none() {
            let [weakest, guided] = [Method::WeakestPreconditions, Method::Guided]
                .map(|method| prove(claim.system(), method, &budget()).unwrap());
            assert_eq!(weakest.is_some(), guided.is_some(), "seed {seed}");
            if let Some(invariant) = weakest {
                assert_eq!(invariant.check(claim.system(), &Budget::unlimited()), Ok(()), "seed {seed}");
                proved += 1;
            }
        }
    }
    assert!(proved >= 30, "{proved}");
}
