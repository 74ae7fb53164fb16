//! What a check asks.

use twinproof_budget::Subject;
use twinproof_source::Span;

use crate::compiled::Compiled;
use crate::first_order::WorkflowClaim;
use crate::mu::Formula;
use crate::question::Question;
use crate::{
    ConstantTime, Events, Noninterference, Numbered, Opacity, Pairs, Policy, Reachability, System, TraceFormula,
};

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    /// The property as it was written.
    pub span: Span,
    pub property: Property,
}

#[derive(Clone, Debug)]
pub enum Property {
    Policy(Policy),
    /// A policy on the traces that end in a final state or go on for ever, whose observer can tell which.
    Termination(Policy),
    /// Every trace that ends in a final state of the first does so in the second. See also
    /// [`System::counts_unfinished_traces`].
    Included([System; 2]),
    Opacity(Opacity),
    Workflow(WorkflowClaim),
    Network(Box<crate::network::Claim>),
    /// A formula of the polyadic mu-calculus, or `unwinding`.
    Mu(Formula),
    Traces(TraceFormula),
    ConstantTime(Box<ConstantTime>),
    /// About machine code.
    Compiled(Box<Compiled>),
    /// Of a program.
    Noninterference(Box<Noninterference>),
    Reachable(Box<Reachability>),
    Circuit(Box<crate::circuit::Claim>),
    Protocol(Box<crate::first_order::Protocol>),
}

impl Property {
    /// The models of which other checks can use what this one works out.
    pub fn subjects(&self) -> Vec<Subject> {
        let systems = match self {
            Property::Policy(Policy { system, .. })
            | Property::Termination(Policy { system, .. })
            | Property::Opacity(Opacity { system, .. }) => vec![system],
            Property::Included(pair) => pair.iter().collect(),
            Property::Mu(formula) => formula.actors.iter().map(|actor| &actor.system).collect(),
            Property::Reachable(claim) => match &**claim {
                Reachability::Target(system, _) => vec![system],
                Reachability::Breach(never) => return never.subjects(),
            },
            Property::Network(claim) => return vec![Subject::of(&claim.network.identity)],
            Property::Workflow(_)
            | Property::Circuit(_)
            | Property::Protocol(_)
            | Property::Compiled(_)
            | Property::Traces(_)
            | Property::ConstantTime(_)
            | Property::Noninterference(_) => Vec::new(),
        };
        let distinct: Numbered<Subject> = systems.into_iter().flat_map(System::subjects).collect();
        distinct.into_iter().collect()
    }

    /// The trace formula that it is or translates to.
    pub fn trace_formula(&self) -> Option<&TraceFormula> {
        match self {
            Property::Traces(formula) => Some(formula),
            Property::ConstantTime(claim) => Some(&claim.formula),
            _ => None,
        }
    }

    /// The pairs of runs that it is about.
    pub fn pairs(&self) -> Option<&Pairs> {
        match self {
            Property::ConstantTime(claim) => Some(&claim.pairs),
            Property::Noninterference(claim) => Some(&claim.pairs),
            _ => None,
        }
    }

    /// The systems of a property that translates to an inclusion, and `None` for any other.
    pub fn inclusion_systems(&self) -> Option<&[System]> {
        match self {
            Property::Policy(Policy { system, .. }) | Property::Opacity(Opacity { system, .. }) => {
                Some(std::slice::from_ref(system))
            }
            Property::Included(pair) => Some(pair),
            _ => None,
        }
    }

    /// That inclusion, given the events of [`Self::inclusion_systems`]. For `guarded`, see [`Policy::question`].
    pub fn question(&self, events: &[&Events], guarded: bool) -> Question {
        match self {
            Property::Policy(policy) => policy.question(events[0], guarded),
            Property::Opacity(opacity) => opacity.question(events[0]),
            Property::Included([left, _]) => {
                Question::included([events[0], events[1]], left.counts_unfinished_traces())
            }
            _ => unreachable!("it is no inclusion"),
        }
    }
}
