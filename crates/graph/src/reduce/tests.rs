//! The quotients against the definitions of bisimilarity, as greatest fixpoints over all pairs of states.

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_model::{Edge, Graph, SILENT};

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
