//! The quotients against the definitions of bisimilarity, as greatest fixpoints over all pairs of states.

use std::collections::BTreeSet;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_model::{Edge, Graph, Numbered, SILENT};

use super::{Equivalence, reduce};

fn random(rng: &mut Rng) -> Graph {
    let (states, labels, forwards) = (rng.u32(1..14), rng.u32(1..4), rng.bool());
    let edge = |_| {
        let source = rng.u32(..states);
        (source, Edge { label: rng.u32(..labels), target: rng.u32(if forwards { source } else { 0 }..states) })
    };
    let transitions: Vec<_> = (0..states * 3 / 2).map(edge).collect();
    let mut finals = FixedBitSet::with_capacity(states as usize);
    finals.extend((0..states as usize).filter(|_| rng.u8(..5) == 0));
    Graph::from_transitions(transitions.into_iter(), vec![0], finals)
}

fn bisimilar(graph: &Graph, equivalence: Equivalence) -> Vec<Vec<bool>> {
    let branching = equivalence == Equivalence::Branching;
    let silent = graph.transitions().filter(|(_, edge)| branching && edge.label == SILENT);
    let silent = Graph::from_transitions(silent, Vec::new(), graph.finals.clone());
    let mut related = vec![vec![true; graph.state_count()]; graph.state_count()];
    let is_matched = |related: &Vec<Vec<bool>>, s: u32, t: u32| {
        let holds = |s: u32, t: u32| related[s as usize][t as usize];
        let peers: Vec<u32> =
            silent.reachable(&[t]).ones().map(|peer| peer as u32).filter(|peer| holds(s, *peer)).collect();
        let is_answered = |edge: &Edge| {
            (branching && edge.label == SILENT && holds(edge.target, t))
                || peers
                    .iter()
                    .flat_map(|peer| graph.edges_on(*peer, edge.label))
                    .any(|answer| holds(edge.target, answer.target))
        };
        (!graph.is_final(s) || peers.iter().any(|peer| graph.is_final(*peer))) && graph.edges(s).iter().all(is_answered)
    };
    let pairs = || graph.states().flat_map(|s| graph.states().map(move |t| (s, t)));
    while let Some((s, t)) = pairs().find(|&(s, t)| related[s as usize][t as usize] && !is_matched(&related, s, t)) {
        (related[s as usize][t as usize], related[t as usize][s as usize]) = (false, false);
    }
    related
}

#[test]
fn the_classes_are_those_of_bisimilarity_and_the_quotient_has_their_steps() {
    for (seed, equivalence) in
        (0..1000).zip([Equivalence::Branching, Equivalence::Branching, Equivalence::Strong].into_iter().cycle())
    {
        let graph = random(&mut Rng::with_seed(seed));
        let quotient = reduce(&graph, equivalence, true, &Budget::unlimited()).unwrap();
        let same_class: Vec<Vec<bool>> =
            quotient.classes.iter().map(|a| quotient.classes.iter().map(|b| a == b).collect()).collect();
        assert_eq!(same_class, bisimilar(&graph, equivalence), "seed {seed}");

        let class = |state: u32| quotient.classes[state as usize];
        let steps =
            graph.transitions().map(|(source, edge)| (class(source), Edge { target: class(edge.target), ..edge }));
        let steps = steps.filter(|(source, edge)| {
            equivalence == Equivalence::Strong || edge.label != SILENT || edge.target != *source
        });
        let mut finals = FixedBitSet::with_capacity(quotient.graph.state_count());
        finals.extend(graph.finals.ones().map(|state| class(state as u32) as usize));
        assert_eq!(quotient.graph, Graph::from_transitions(steps, vec![class(0)], finals), "seed {seed}");
    }
}

/// Blom and Orzan's algorithm: in every round, each state is signed with all that it can do after inert steps.
fn plain_classes(graph: &Graph, branching: bool) -> Vec<u32> {
    let mut classes = vec![0; graph.state_count()];
    loop {
        let class = |state: u32| classes[state as usize];
        let is_inert = |source, edge: Edge| branching && edge.label == SILENT && class(source) == class(edge.target);
        let inert = graph.transitions().filter(|(source, edge)| is_inert(*source, *edge));
        let (inert, mut signatures) =
            (Graph::from_transitions(inert, Vec::new(), graph.finals.clone()), Numbered::default());
        let sign = |state: u32| {
            let mut abilities = BTreeSet::new();
            for peer in inert.reachable(&[state]).ones().map(|peer| peer as u32) {
                let steps = graph.edges(peer).iter().filter(|edge| !is_inert(peer, **edge));
                abilities.extend(
                    steps
                        .map(|edge| Some((edge.label, class(edge.target))))
                        .chain(graph.is_final(peer).then_some(None)),
                );
            }
            signatures.insert_full((class(state), abilities)).0 as u32
        };
        let next: Vec<u32> = graph.states().map(sign).collect();
        if std::mem::replace(&mut classes, next) == classes {
            return classes;
        }
    }
}

/// Long, narrow graphs take many rounds in which few states move, and two copies of each keep the blocks from dissolving.
#[test]
fn long_graphs_get_the_classes_of_the_plain_algorithm() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (length, width, oddity, branching) = (rng.u32(15..40), rng.u32(1..12), rng.u32(20..200), seed % 3 > 0);
        let (half, mut transitions) = (length * width, Vec::new());
        for source in (0..half).flat_map(|source| [source; 2]) {
            let (layer, is_odd) = (source / width, rng.u32(..oddity) == 0);
            let label = if is_odd { rng.u32(..3) } else { (layer + seed as u32) % 3 % 2 };
            let target = if is_odd { rng.u32(..half) } else { (layer + 1) % length * width + rng.u32(..width) };
            transitions
                .extend([0, half].map(|copy| (source + copy, Edge { label, target: target + rng.u32(..2) * half })));
        }
        let mut finals = FixedBitSet::with_capacity(2 * half as usize);
        finals.extend([0, half as usize]);
        let graph = Graph::from_transitions(transitions.into_iter(), vec![0], finals);
        let equivalence = if branching { Equivalence::Branching } else { Equivalence::Strong };
        let (quotient, mut seen) =
            (reduce(&graph, equivalence, true, &Budget::unlimited()).unwrap(), Numbered::default());
        let classes: Vec<u32> = quotient.classes.iter().map(|class| seen.insert_full(class).0 as u32).collect();
        assert_eq!(classes, plain_classes(&graph, branching), "seed {seed}");
    }
}
