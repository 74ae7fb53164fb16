//! What a check asks of a workflow, and whether the search for an invariant is sure to end.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Agents, Block, Flow, Formula, Symbol, TransitionSystem, TwoRuns, Workflow};

#[derive(Clone, Debug)]
pub struct WorkflowClaim {
    pub workflow: Arc<Workflow>,
    pub kind: ClaimKind,
    /// An invariant from the user, to be checked and not searched for: a formula for each location of [`Self::system`].
    pub inductive: Option<Vec<Formula>>,
}

#[derive(Clone, Debug)]
pub enum ClaimKind {
    /// Or another claim about two runs.
    Noninterference(Arc<TwoRuns>),
    /// Formulas that are to hold at the program points of every run.
    Invariant(Arc<TransitionSystem>),
}

/// What keeps a claim out of the class on which weakest preconditions always reach the weakest universal invariant
/// (Müller, Seidl and Zălinescu, Theorems 6, 8 and 9).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Irregularity {
    /// Not uniform: the guard of this block has a universal quantifier.
    UniversalGuard(usize),
    /// Not uniform: one loop both adds to and removes from this relation.
    AddsAndRemoves(Symbol),
    /// Not leveled: in one loop this relation depends on itself, or on one that a block changes together with it.
    FeedsItself(Symbol),
    /// The workflow is uniform and leveled, but the declassification of this oracle has a quantifier.
    QuantifiedDeclassification(Symbol),
    /// The workflow is uniform and leveled, but any number of agents are causal.
    AllCausal,
    /// The workflow is uniform and leveled, but it has a [`Release`](super::Release).
    Releases,
}

impl WorkflowClaim {
    pub fn noninterference(workflow: Arc<Workflow>, agents: Agents) -> Self {
        let kind = ClaimKind::Noninterference(Arc::new(TwoRuns::new(&workflow, agents)));
        Self { workflow, kind, inductive: None }
    }

    pub fn invariant(workflow: Arc<Workflow>, condition: &Formula) -> Self {
        let kind = ClaimKind::Invariant(Arc::new(workflow.system(condition)));
        Self { workflow, kind, inductive: None }
    }

    /// `conditions` has one for the start, and one for the end of each block. With `agents` they speak of two runs,
    /// in the vocabulary of [`TwoRuns::unreduced`].
    pub fn assertions(mut workflow: Arc<Workflow>, conditions: &[Formula], agents: Option<Agents>) -> Self {
        let is_uniform = conditions.iter().all(|condition| *condition == conditions[0]);
        if !is_uniform {
            Arc::make_mut(&mut workflow).keeps_points = true;
        }
        let control = workflow.control_flow();
        let mut placed = vec![if is_uniform { conditions[0].clone() } else { Formula::TRUE }; control.points];
        let ends = control.moves.iter().filter_map(|step| Some((step.to, step.block? + 1)));
        ends.chain([(0, 0)]).for_each(|(point, number)| placed[point] = conditions[number].clone());
        let kind = match agents {
            Some(agents) => {
                ClaimKind::Noninterference(Arc::new(TwoRuns::unreduced(&workflow, agents).asserting(placed)))
            }
            None => {
                let mut system = workflow.system(&Formula::TRUE);
                system.locations.iter_mut().zip(placed).for_each(|(location, safe)| location.safe = safe);
                ClaimKind::Invariant(Arc::new(system))
            }
        };
        Self { workflow, kind, inductive: None }
    }

    /// The system that is safe exactly if this claim holds.
    pub fn system(&self) -> &TransitionSystem {
        match &self.kind {
            ClaimKind::Noninterference(runs) => &runs.system,
            ClaimKind::Invariant(system) => system,
        }
    }

    pub fn irregularity(&self) -> Option<Irregularity> {
        let workflow = &*self.workflow;
        let is_universal = |block: &Block| block.changes.iter().any(|change| has_universal(&change.guard, true));
        let in_loop = |body: &[Flow]| {
            let mut blocks = Vec::new();
            collect_blocks(body, workflow, &mut blocks);
            adds_and_removes(&blocks).or_else(|| feeds_itself(&blocks))
        };
        let in_workflow = workflow.blocks.iter().position(is_universal).map(Irregularity::UniversalGuard);
        in_workflow.or_else(|| in_loops(&workflow.flow, &in_loop)).or_else(|| {
            let ClaimKind::Noninterference(runs) = &self.kind else { return None };
            let quantified = workflow.oracles.iter().find(|oracle| oracle.declassified.width() > 0);
            let quantified = quantified.map(|oracle| Irregularity::QuantifiedDeclassification(oracle.symbol));
            let releases = (!workflow.releases.is_empty()).then_some(Irregularity::Releases);
            quantified.or((runs.agents == Agents::Causal).then_some(Irregularity::AllCausal)).or(releases)
        })
    }
}

fn has_universal(formula: &Formula, positive: bool) -> bool {
    match formula {
        Formula::Iff(_) => formula.width() > 0,
        Formula::Not(inner) => has_universal(inner, !positive),
        Formula::Forall(_) if positive => true,
        Formula::Exists(_) if !positive => true,
        _ => formula.parts().iter().any(|part| has_universal(part, positive)),
    }
}

/// The first finding in the body of an outermost loop. Outside loops, every update could have a relation of its own.
fn in_loops(flow: &[Flow], find: &impl Fn(&[Flow]) -> Option<Irregularity>) -> Option<Irregularity> {
    flow.iter().find_map(|part| match part {
        Flow::Block(_) => None,
        Flow::Repeat(body) => find(body),
        Flow::Choose(branches) => branches.iter().find_map(|branch| in_loops(branch, find)),
    })
}

fn collect_blocks<'a>(flow: &[Flow], workflow: &'a Workflow, blocks: &mut Vec<&'a Block>) {
    for part in flow {
        match part {
            Flow::Block(block) => blocks.push(&workflow.blocks[*block]),
            Flow::Repeat(body) => collect_blocks(body, workflow, blocks),
            Flow::Choose(branches) => branches.iter().for_each(|branch| collect_blocks(branch, workflow, blocks)),
        }
    }
}

fn adds_and_removes(blocks: &[&Block]) -> Option<Irregularity> {
    let changes: BTreeSet<_> = blocks.iter().flat_map(|it| &it.changes).map(|it| (it.relation, it.adds)).collect();
    let both = changes.iter().find(|&&(relation, adds)| changes.contains(&(relation, !adds)));
    both.map(|&(relation, _)| Irregularity::AddsAndRemoves(relation))
}

/// Levels exist unless a block's guards lead back, through other blocks, to what it changes.
fn feeds_itself(blocks: &[&Block]) -> Option<Irregularity> {
    let reads = |block: &Block| block.changes.iter().flat_map(|change| change.guard.symbols()).collect::<Vec<_>>();
    let blocks: Vec<_> = blocks.iter().map(|block| (block.targets(), reads(block))).collect();
    blocks.iter().find_map(|(targets, read)| {
        let (mut sources, mut pending) = (BTreeSet::new(), read.clone());
        while let Some(relation) = pending.pop() {
            if sources.insert(relation) {
                let writers = blocks.iter().filter(|(targets, _)| targets.contains(&relation));
                pending.extend(writers.flat_map(|(targets, read)| targets.iter().chain(read)));
            }
        }
        targets.iter().find(|target| sources.contains(target)).map(|&target| Irregularity::FeedsItself(target))
    })
}
