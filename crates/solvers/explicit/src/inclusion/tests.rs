//! The search against the subset construction, on Tabakov and Vardi's random automata.

use std::collections::{BTreeSet, HashSet, VecDeque};

use fastrand::Rng;
use twinproof_budget::{Budget, Limits};
use twinproof_model::question::Allowance;
use twinproof_model::{Edge, Graph, SILENT};

use super::{Answer, Search, Sides, race};

type Set = BTreeSet<u32>;

/// State 0 accepts every word. The others are random.
fn random(rng: &mut Rng, states: u32) -> (Graph, Sides) {
    let mut transitions = vec![(0, Edge { label: 1, target: 0 }), (0, Edge { label: 2, target: 0 })];
    for (label, count) in [(1, 2 * states), (2, 2 * states), (SILENT, rng.u32(..=states / 8))] {
        transitions.extend((0..count).map(|_| (rng.u32(1..states), Edge { label, target: rng.u32(1..states) })));
    }
    let mut finals = fixedbitset::FixedBitSet::with_capacity(states as usize);
    finals.extend((0..states as usize).filter(|state| *state == 0 || rng.u8(..4) > 0));
    let allowance = (rng.u8(..3) == 0).then(|| Allowance { letters: 2..3, most: rng.u32(..4) });
    let sides = Sides {
        left: vec![if rng.bool() { 0 } else { 1 }],
        right: (0..3).map(|_| rng.u32(2..states)).collect(),
        allowance,
    };
    (Graph::from_transitions(transitions.into_iter(), Vec::new(), finals), sides)
}

fn after(graph: &Graph, from: &Set, letter: u32) -> Set {
    let step = |from: &Set, letter| {
        from.iter().flat_map(|state| graph.edges_on(*state, letter)).map(|edge| edge.target).collect::<Set>()
    };
    let mut set = if letter == SILENT { from.clone() } else { step(from, letter) };
    while !step(&set, SILENT).is_subset(&set) {
        set.extend(step(&set, SILENT));
    }
    set
}

fn starts(graph: &Graph, sides: &Sides) -> [Set; 2] {
    [&sides.left, &sides.right].map(|states| after(graph, &states.iter().copied().collect(), SILENT))
}

fn separates(graph: &Graph, sets: &[Set; 2]) -> bool {
    sets.each_ref().map(|set| set.iter().any(|state| graph.is_final(*state))) == [true, false]
}

fn shortest_counterexample(graph: &Graph, sides: &Sides) -> Option<usize> {
    let mut queue = VecDeque::from([(starts(graph, sides), 0, 0)]);
    let mut seen = HashSet::new();
    while let Some((sets, spent, length)) = queue.pop_front() {
        if sides.allowance.as_ref().is_some_and(|allowance| spent > allowance.most)
            || !seen.insert((sets.clone(), spent))
        {
            continue;
        } else if separates(graph, &sets) {
            return Some(length);
        }
        let cost = |letter| u32::from(letter == 2 && sides.allowance.is_some());
        queue
            .extend([1, 2].map(|letter| {
                (sets.each_ref().map(|set| after(graph, set, letter)), spent + cost(letter), length + 1)
            }));
    }
    None
}

fn length(graph: &Graph, sides: &Sides, answer: &Answer) -> Option<usize> {
    let Answer::Excluded(word) = answer else { return None };
    let ends = word.iter().fold(starts(graph, sides), |sets, letter| sets.map(|set| after(graph, &set, *letter)));
    assert!(separates(graph, &ends));
    Some(word.len())
}

#[test]
fn the_search_finds_a_shortest_counterexample_or_there_is_none() {
    for seed in 0..150 {
        let (graph, sides) = random(&mut Rng::with_seed(seed), 4 + seed as u32 / 6);
        let answer = Search::new(sides.clone()).run(&mut &graph, u64::MAX, &Budget::unlimited()).unwrap().unwrap();
        assert_eq!(length(&graph, &sides, &answer), shortest_counterexample(&graph, &sides), "seed {seed}");
    }
}

/// These are large enough for the antichain to become a trie, and for either direction to win.
#[test]
fn the_race_agrees_with_the_forward_search_and_with_itself_on_any_number_of_threads() {
    let mut backward_wins = 0;
    for seed in 0..40 {
        let (graph, sides) = random(&mut Rng::with_seed(seed), 150);
        let forward = Search::new(sides.clone()).run(&mut &graph, u64::MAX, &Budget::unlimited()).unwrap().unwrap();
        let [one, two] = [1, 2].map(|threads| {
            let budget = Budget::new(&Limits { threads: std::num::NonZero::new(threads), ..Limits::default() });
            race(&graph, &sides, true, &|_| (), &budget).unwrap()
        });
        assert_eq!((&one.answer, one.search.work()), (&two.answer, two.search.work()), "seed {seed}");
        assert_eq!(length(&graph, &sides, &one.answer), length(&graph, &sides, &forward), "seed {seed}");
        backward_wins += usize::from(one.reversal.is_some());
    }
    assert!((1..40).contains(&backward_wins));
}
