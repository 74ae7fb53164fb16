//! The registers by which a difference gets from a secret to what is visible. A gate that differs between two runs has an
//! operand that does, so such a path can be followed backwards.

use std::convert::Infallible;

use fixedbitset::FixedBitSet;
use twinproof_checker::circuit::Replay;
use twinproof_model::circuit::{Circuit, Cycle, Literal, Noninterference, Source, number, shown};
use twinproof_model::{Expr, Type, Value, evaluate};

pub struct Path<'a> {
    pub secret: &'a str,
    /// From the secret on. None comes twice.
    pub hops: Vec<Hop<'a>>,
    /// What is visible and differs in the last cycle.
    pub differing: Vec<(&'a Expr, [Value; 2])>,
}

pub struct Hop<'a> {
    pub source: &'a Source,
    /// The name of the word, in a memory.
    pub word: Option<String>,
    /// When it takes on the difference.
    pub cycle: usize,
    pub values: [String; 2],
}

struct History<'a> {
    circuit: &'a Circuit,
    /// By cycle and run, the leaves that are true.
    leaves: Vec<[FixedBitSet; 2]>,
}

impl History<'_> {
    fn values(&self, cycle: usize) -> [Vec<bool>; 2] {
        let netlist = &self.circuit.netlist;
        self.leaves[cycle].each_ref().map(|leaves| {
            let mut values = vec![false; netlist.aig.node_count()];
            leaves.ones().for_each(|leaf| values[leaf] = true);
            netlist.aig.evaluate(netlist.gates(), &mut values);
            values
        })
    }

    /// The leaves from which gates that differ lead to one of these.
    fn causes(&self, cycle: usize, mut pending: Vec<Literal>) -> Vec<usize> {
        let ([first, second], aig) = (self.values(cycle), &self.circuit.netlist.aig);
        let (mut seen, mut causes) = (FixedBitSet::with_capacity(first.len()), Vec::new());
        while let Some(node) = pending.pop().map(Literal::node) {
            match aig.gate(node) {
                _ if first[node] == second[node] || seen.put(node) => {}
                Some(operands) => pending.extend(operands),
                None => causes.push(node),
            }
        }
        causes
    }
}

impl<'a> Path<'a> {
    pub fn of(claim: &'a Noninterference, replay: &Replay) -> Self {
        let (circuit, last) = (&**claim.circuit(), replay.cycle_count() - 1);
        let (netlist, places) = (&circuit.netlist, circuit.places());
        let mut history = History { circuit, leaves: Vec::new() };
        let mut first_differences = vec![usize::MAX; circuit.sources.len()];
        let Ok(()) = replay.follow(|cycle, Cycle(runs)| {
            let [first, second] =
                history.leaves.push_mut([0, 1].map(|run| netlist.leaves().filter(|it| runs[run].1[*it]).collect()));
            for source in first.symmetric_difference(second).map(|leaf| places[leaf].0) {
                first_differences[source] = first_differences[source].min(cycle);
            }
            Ok::<_, Infallible>(())
        });
        let values = history.values(last);
        let both = |visible: &'a Expr| {
            let [first, second] = values.each_ref().map(|it| evaluate(visible, &Cycle(vec![(circuit, it)])).ok());
            (first != second).then_some((visible, [first?, second?]))
        };
        let differing: Vec<_> = claim.visible.iter().filter_map(both).collect();

        let read = differing.iter().flat_map(|(visible, _)| visible.variables());
        let mut roots: Vec<Literal> = read.flat_map(|signal| circuit.signals[signal].bits.iter().copied()).collect();
        let mut steps: Vec<(usize, usize)> = Vec::new();
        for cycle in (0..=last).rev() {
            // What has differed for longest is nearest to the secret.
            let rank = |leaf: &usize| (netlist.latches().contains(leaf), first_differences[places[*leaf].0]);
            let Some(leaf) = history.causes(cycle, roots).into_iter().min_by_key(rank) else { break };
            steps.truncate(
                steps.iter().position(|(_, other)| places[*other].0 == places[leaf].0).unwrap_or(steps.len()),
            );
            steps.push((cycle, leaf));
            roots = Vec::from_iter(netlist.latches().contains(&leaf).then(|| netlist.latch(leaf).next));
        }
        let origin = steps.last().and_then(|(_, leaf)| claim.secrets.iter().find(|secret| secret.nodes.contains(leaf)));
        let hop = |&(cycle, leaf): &(usize, usize)| Hop::new(&history, &circuit.sources[places[leaf].0], cycle, leaf);
        Self {
            secret: &origin.unwrap_or(&claim.secrets[0]).name,
            hops: steps.iter().rev().map(hop).collect(),
            differing,
        }
    }
}

impl<'a> Hop<'a> {
    fn new(history: &History<'a>, source: &'a Source, cycle: usize, leaf: usize) -> Self {
        let signal = history.circuit.signals.iter().find(|signal| signal.name == source.name);
        let word = signal.and_then(|it| it.words().enumerate().find(|(_, bits)| bits.contains(&Literal::of(leaf))));
        let stored: Vec<Literal> = source.nodes.iter().map(|node| Literal::of(*node)).collect();
        let bits = word.map_or(&stored[..], |(_, bits)| bits);
        let is_memory = signal.is_some_and(|signal| matches!(signal.ty, Type::Array(..)));
        Self {
            source,
            word: word.filter(|_| is_memory).map(|(index, _)| format!("{}[{index}]", source.name)),
            cycle,
            values: history.values(cycle).map(|values| shown(&number(bits.iter().map(|bit| bit.value(&values))))),
        }
    }
}
