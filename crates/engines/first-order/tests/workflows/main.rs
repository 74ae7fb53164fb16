//! The engine against brute force, on random workflows.

mod brute_force;
mod generate;

use std::sync::Arc;
use std::time::Duration;

use generate::Generator;
use twinproof_budget::{Budget, Limits};
use twinproof_checker::{Finding, Verdict, verify};
use twinproof_first_order::workflows::decide;
use twinproof_first_order::{Method, Outcome, prove, solve};
use twinproof_model::Property;
use twinproof_model::first_order::{Agents, Formula, Term, TwoRuns, WorkflowClaim};

const AGENTS: [Agents; 3] = [Agents::Stubborn, Agents::CausalUpTo(1), Agents::Causal];

/// The limit only keeps an undecided case from holding up the tests.
fn budget() -> Budget {
    Budget::new(&Limits { time: Some(Duration::from_secs(4)), ..Limits::default() })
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
fn leaks_that_need_a_causal_agent_agree_with_brute_force() {
    let (mut tally, mut only_causal) = (Tally::default(), 0);
    for seed in 3000..3040 {
        let workflow = Arc::new(Generator::new(seed, 1 + seed as usize % 2).with_signal());
        let leaks = AGENTS.map(|agents| brute_force::finds_leak(&workflow, agents, [2, 1]));
        for (agents, leaks) in AGENTS.into_iter().zip(leaks) {
            let claim = WorkflowClaim::noninterference(workflow.clone(), agents);
            tally.judge(&format!("seed {seed}, {agents:?}"), claim, || leaks);
        }
        only_causal += usize::from(leaks == [false, true, true]);
    }
    tally.assert_decisive_and_varied();
    assert!(only_causal >= 5, "only {only_causal} leaks need a causal agent");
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
        tally.judge(&format!("seed {seed}"), claim, || {
            brute_force::finds_breach(&workflow, |_| &condition, sizes(seed))
        });
    }
    tally.assert_decisive_and_varied();
}

#[test]
fn releases_agree_with_brute_force() {
    let mut tally = Tally::default();
    for seed in 4000..4120 {
        let workflow = Arc::new(Generator::new(seed, 4 + seed as usize % 3).with_release(seed % 4 < 2));
        let agents = AGENTS[seed as usize % 3];
        let claim = WorkflowClaim::noninterference(workflow.clone(), agents);
        tally.judge(&format!("seed {seed}"), claim, || brute_force::finds_leak(&workflow, agents, sizes(seed)));
    }
    assert!(tally.unknown < 6 && tally.holds > 20 && tally.violated > 8, "{tally:?}");
}

#[test]
fn assertions_for_one_program_point_agree_with_brute_force() {
    let mut tally = Tally::default();
    for seed in 5000..5150 {
        let mut generator = Generator::new(seed, 4 + seed as usize % 4);
        let mut conditions = vec![Formula::TRUE; generator.workflow.blocks.len() + 1];
        let place = generator.rng.usize(..conditions.len());
        conditions[place] = generator.clause();
        let workflow = Arc::new(generator.workflow);
        let claim = WorkflowClaim::assertions(workflow.clone(), &conditions, None);
        tally.judge(&format!("seed {seed}"), claim, || {
            brute_force::finds_breach(&workflow, |it| &conditions[it], sizes(seed))
        });
    }
    assert!(tally.unknown < 6 && tally.holds > 20 && tally.violated > 8, "{tally:?}");
}

/// It can take two secrets to make two tuples differ.
#[test]
fn an_assertion_about_two_runs_agrees_with_brute_force() {
    let mut tally = Tally::default();
    for seed in 6000..6090 {
        let (workflow, agents) = (Arc::new(Generator::new(seed, 4).workflow), AGENTS[seed as usize % 3]);
        let vocabulary = TwoRuns::unreduced(&workflow, agents).system.vocabulary;
        let differs = vocabulary.symbol_named("r0_differs").unwrap();
        let [one, other] = [0, 2].map(|first| vocabulary.parameters(differs, first));
        let [left, right] = [&one, &other].map(|tuple| Formula::Atom(differs, Term::variables(tuple)));
        let at_most_one = (left & right).implies(Formula::equal(one[1].into(), other[1].into()));
        let conditions = vec![Formula::forall(&[one, other].concat(), at_most_one); workflow.blocks.len() + 1];
        let claim = WorkflowClaim::assertions(workflow.clone(), &conditions, Some(agents));
        tally.judge(&format!("seed {seed}"), claim, || {
            brute_force::finds_pair(&workflow, agents, [1, 2], |[first, second]| {
                first.differences(second).filter(|(relation, _)| vocabulary[*relation].name == "r0").count() > 1
            })
        });
    }
    assert!(tally.unknown < 6 && tally.holds > 20 && tally.violated > 2, "{tally:?}");
}

fn is_universal(formula: &Formula) -> bool {
    matches!(formula, Formula::Forall(scope) if scope.body.width() == 0) || formula.width() == 0
}

#[test]
fn on_uniform_leveled_workflows_weakest_preconditions_end_and_miss_no_universal_invariant() {
    let (unlimited, mut proved, mut unfinished) = (Budget::unlimited(), 0, 0);
    for seed in 1000..1200 {
        let workflow = Arc::new(Generator::new(seed, 5).workflow);
        let claim = WorkflowClaim::noninterference(workflow, AGENTS[seed as usize % 2]);
        if claim.irregularity().is_some() {
            continue;
        }
        match prove(claim.system(), Method::WeakestPreconditions, &budget()) {
            Ok(Some(invariant)) => {
                assert_eq!(invariant.check(claim.system(), &unlimited), Ok(()), "seed {seed}");
                proved += 1;
            }
            Ok(None) => {
                if let Outcome::Safe(invariant) = solve(claim.system(), &Default::default(), &budget()) {
                    assert!(!invariant.locations.iter().flatten().all(is_universal), "seed {seed}");
                }
            }
            // The method is exponential.
            Err(_) => unfinished += 1,
        }
    }
    assert!(proved >= 30 && unfinished <= 2, "{proved} proved, {unfinished} unfinished");
}
