//! Counterexamples, certificates and their checker. Nothing here can see an engine.
//!
//! [`verify`] needs only a property and its evidence, and reads the model through the plain interpreter.

pub mod absence;
pub mod abstraction;
pub mod attack;
pub mod circuit;
pub mod code;
mod cycles;
pub mod first_order;
pub mod inclusion;
pub mod leak;
mod listed;
pub mod mu;
pub mod network;
pub mod programs;
pub mod reachability;
mod replay;
pub mod runs;
pub mod strategy;
pub mod termination;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Halt, Property, Reachability};
pub use twinproof_smt::Obligation;
use twinproof_smt::{Backend, Status, list_obligations};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Holds,
    Violated,
    Unknown,
}

impl Verdict {
    /// The verdict of the negation.
    pub fn opposite(self) -> Self {
        match self {
            Verdict::Holds => Verdict::Violated,
            Verdict::Violated => Verdict::Holds,
            Verdict::Unknown => Verdict::Unknown,
        }
    }
}

/// Why a property holds, or why it does not.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Against a policy or `included`.
    Attack(attack::Attack),
    /// Against a policy that sees termination.
    CompleteAttack(termination::CompleteAttack),
    /// For such a policy.
    CompleteAntichain(termination::Certificate),
    /// Against opacity.
    Leak(leak::Leak),
    /// For or against opacity of a program with large data, or for how far it is safe.
    Abstraction(Box<abstraction::Witness>),
    /// For a policy, opacity or `included`.
    Antichain(inclusion::Certificate),
    /// For or against a claim about a workflow or a protocol.
    FirstOrder(first_order::Witness),
    /// For or against a claim about a network.
    Network(network::Witness),
    /// For or against a trace formula on finite systems.
    Runs(runs::Runs),
    /// For or against such a formula, where no runs of some kind exist.
    Absence(Box<absence::Certificate>),
    /// For or against a trace formula on programs with large data, or a claim about pairs of runs.
    Programs(Box<programs::Witness>),
    /// For or against a formula of the mu-calculus.
    Strategy(Box<mu::Strategy>),
    /// For or against `reachable` on an event system.
    Reachability(reachability::Witness),
    /// For or against a claim about machine code, or `constant_time` of a program whose data fits a machine.
    Code(Box<code::Evidence>),
    /// For or against a claim about circuits, or an invariant of the bits of machines or finite programs.
    Circuit(Box<circuit::Witness>),
}

/// What an engine found out.
#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    /// A violation has some, unless it is that no run exists and that took long. A proof has it if it was asked for and could be had.
    pub evidence: Option<Evidence>,
    /// What the user should know beside the verdict, such as that it holds for an empty reason. Whole sentences.
    pub notes: Vec<String>,
}

/// Why evidence was not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Rejection {
    #[error("{0}")]
    Invalid(String),
    #[error("it was not checked to the end: {0}")]
    Stopped(#[from] twinproof_budget::Stop),
    /// Nothing is known against it.
    #[error("{0}")]
    Unchecked(String),
}

impl From<Halt> for Rejection {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Stopped(stop) => Rejection::Stopped(stop),
            Halt::Failed(failure) => Rejection::Invalid(format!("the model has a fault: {failure}")),
            Halt::Refused(error) => Rejection::Invalid(error.message),
            Halt::Unsupported(reason) | Halt::Internal(reason) => Rejection::Invalid(reason),
        }
    }
}

/// Rejects the evidence for this reason unless the condition holds.
fn require(condition: bool, reason: &str) -> Result<(), Rejection> {
    if condition { Ok(()) } else { Err(invalid(reason)) }
}

fn invalid(reason: &str) -> Rejection {
    Rejection::Invalid(reason.to_owned())
}

/// Rejects the evidence unless an obligation is proved. The reason is for one that is refuted.
fn confirm(status: Status, reason: &str) -> Result<(), Rejection> {
    require(status != Status::Open, "the solver could not confirm one of its steps")?;
    require(status == Status::Proved, reason)
}

/// What [`verify`] would ask an SMT solver. None of it is asked, so this says nothing of the verdict.
pub fn obligations(property: &Property, evidence: &Evidence, budget: &Budget) -> Result<Vec<Obligation>, Rejection> {
    let (Evidence::Programs(_)
    | Evidence::Abstraction(_)
    | Evidence::Circuit(_)
    | Evidence::FirstOrder(first_order::Witness { content: first_order::Content::Invariant(_), .. })
    | Evidence::Network(network::Witness::Invariant(_))) = evidence
    else {
        return Ok(Vec::new());
    };
    Backend::chosen().unwrap_or_default().serve(|| list_obligations(|| verify(property, evidence, budget).map(drop)))
}

/// The verdict that the evidence establishes for the property.
pub fn verify(property: &Property, evidence: &Evidence, budget: &Budget) -> Result<Verdict, Rejection> {
    match (property, evidence) {
        (Property::Reachable(claim), _) => match (&**claim, evidence) {
            (Reachability::Breach(never), _) => verify(never, evidence, budget).map(Verdict::opposite),
            (Reachability::Target(system, target), Evidence::Reachability(witness)) => {
                witness.decides(system, target, budget)
            }
            _ => Err(invalid("it is evidence for another kind of property")),
        },
        (Property::Policy(policy) | Property::Termination(policy), Evidence::Attack(attack)) => {
            attack.breaks(policy, budget).map(|()| Verdict::Violated)
        }
        (Property::Termination(policy), Evidence::CompleteAttack(attack)) => {
            attack.breaks(policy, budget).map(|()| Verdict::Violated)
        }
        (Property::Policy(policy) | Property::Termination(policy), _) if policy.unlisted_insertion.is_some() => {
            Err(invalid("the policy inserts an event with too many values to list"))
        }
        (Property::Termination(policy), Evidence::CompleteAntichain(certificate)) => {
            certificate.proves(policy, budget).map(|()| Verdict::Holds)
        }
        (Property::Included(pair), Evidence::Attack(attack)) => {
            attack.separates(pair, budget).map(|()| Verdict::Violated)
        }
        (Property::Opacity(opacity), Evidence::Leak(leak)) => leak.replay(opacity, budget).map(|_| Verdict::Violated),
        (Property::Opacity(opacity), Evidence::Abstraction(witness)) => witness.decides(opacity, budget),
        (Property::Mu(formula), Evidence::Strategy(strategy)) => {
            strategy.replay(formula, budget).map(|_| strategy.verdict())
        }
        (Property::Network(claim), Evidence::Network(witness)) => witness.decides(claim, budget),
        (Property::Workflow(claim), Evidence::FirstOrder(witness)) => witness.decides(claim, budget),
        (Property::Protocol(protocol), Evidence::FirstOrder(witness)) => {
            witness.decides_safety(&protocol.system, budget)
        }
        (Property::Traces(formula), Evidence::Runs(runs)) => runs.decide(formula, budget),
        (Property::Traces(formula), Evidence::Absence(certificate)) => certificate.decides(formula, budget),
        (_, Evidence::Programs(witness)) => witness.decides(property, budget),
        (_, Evidence::Code(evidence)) => evidence.decides(property, budget),
        (_, Evidence::Circuit(witness)) => witness.decides(property, budget),
        (_, Evidence::Antichain(certificate)) => certificate.proves(property, budget).map(|()| Verdict::Holds),
        _ => Err(invalid("it is evidence for another kind of property")),
    }
}

/// Verifies a fresh counterexample, and adds to it what the replay finds out for the report.
pub fn replay(property: &Property, evidence: &mut Evidence, budget: &Budget) -> Result<(), Rejection> {
    let property = property.searched();
    match (property, evidence) {
        (Property::Reachable(_), evidence) => {
            require(verify(property, evidence, budget)? == Verdict::Holds, "it has no run")
        }
        (Property::Opacity(opacity), Evidence::Leak(leak)) => {
            leak.replay(opacity, budget).map(|found| leak.estimates = found)
        }
        (Property::Mu(formula), Evidence::Strategy(strategy)) => strategy.illustrate(formula, budget),
        (Property::Traces(formula), Evidence::Runs(runs)) => runs.replay(formula, budget).map(drop),
        (_, Evidence::Programs(witness)) => witness.decides(property, budget).map(drop),
        (_, Evidence::Circuit(witness)) => witness.decides(property, budget).map(drop),
        (_, evidence) => require(verify(property, evidence, budget)? == Verdict::Violated, "it is no counterexample"),
    }
}
