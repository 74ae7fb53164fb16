//! Random runs, each of which leaves out a random half of the events (swarm testing; Groce et al., 2012). An attack is
//! cut down by delta debugging (Zeller and Hildebrandt, 2002).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::FxBuildHasher;
use twinproof_budget::Budget;
use twinproof_checker::attack::{Attack, Change};
use twinproof_checker::reachability::Witness;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::{
    Demand, Halt, Interpreter, Label, Numbered, Place, Property, Reachability, Role, Run, SILENT, Step, Target,
    event_name,
};
use twinproof_symbolic::Word;

use crate::confirm::{Confirmed, confirm};
use crate::values::{Values, samplers, with_parts};
use crate::{coverage, distinct_parts, nothing_found};

/// A round has so many runs, and its runs are up to twice as long as those of the round before.
const RUNS_PER_ROUND: usize = 24;
const FIRST_LENGTH: usize = 32;
const ROUNDS: usize = 7;
/// A search for a cover story is given up after so many states, and one more for each letter.
const MOST_STATES: usize = 2000;
const FUEL: u64 = 1 << 18;

/// An event of a trace that may be an attack.
#[derive(Clone)]
enum Item {
    Kept(Label),
    Deleted(Label),
    Inserted(Label),
}

pub fn applies(property: &Property) -> bool {
    match property {
        Property::Policy(_) | Property::Termination(_) | Property::Reachable(_) => true,
        Property::Included([left, _]) => left.counts_unfinished_traces(),
        _ => false,
    }
}

pub fn search(property: &Property, budget: &Budget) -> Result<Finding, Halt> {
    let parts = distinct_parts(property);
    let samplers = samplers(&parts, property, budget)?;
    let (mut values, rng) = (Values::new(property), &mut Rng::with_seed(1));
    for program in parts.iter().filter_map(|part| part.code()) {
        _ = coverage::branch_values(program, &mut values.learnt, &budget.with_fuel(FUEL));
    }
    // Cover stories get the values that they are found to need, and runs do not, so that the former can catch up.
    let mut for_covers = values.clone();
    for round in 0..ROUNDS {
        (values.round, for_covers.round) = (round % 3, (round % 3).max(1));
        let sampled = |values: &Values| {
            with_parts(property, &parts, |part| samplers[part].as_ref()?.sample(&parts[part], values, None))
        };
        let mut walker = Walker::new(property, sampled(&values), sampled(&for_covers), budget);
        for run in 0..RUNS_PER_ROUND {
            let items = walker.walk(rng.usize(1..=FIRST_LENGTH << round), (run % 2 == 1).then(|| rng.u64(..)), rng)?;
            let Some(evidence) = walker.shrunk(items)? else { continue };
            let verdict = if let Property::Reachable(_) = property { Verdict::Holds } else { Verdict::Violated };
            let finding = Finding { verdict, evidence: Some(evidence), notes: Vec::new() };
            match confirm(property, &walker.wider, finding, FUEL, budget)? {
                Confirmed::Yes(finding) => return Ok(*finding),
                Confirmed::No(cover) if cover.is_empty() => {}
                Confirmed::No(cover) => {
                    for_covers.learnt.extend(cover);
                    walker = Walker::new(property, sampled(&values), sampled(&for_covers), budget);
                }
            }
        }
    }
    Err(nothing_found())
}

struct Walker<'a> {
    property: &'a Property,
    /// The property about the subsystems in which cover stories are sought.
    wider: Property,
    runs: Interpreter,
    covers: Interpreter,
}

impl<'a> Walker<'a> {
    fn new(property: &'a Property, mut narrow: Property, mut wider: Property, budget: &Budget) -> Self {
        let runs = Interpreter::new(narrow.systems_mut()[0], budget);
        let covers = Interpreter::new(wider.systems_mut().pop().expect("there is a system"), budget);
        Self { property, wider, runs, covers }
    }

    /// A trace, changed as the property asks. With a `swarm`, the events whose names it picks are avoided.
    fn walk(&mut self, length: usize, swarm: Option<u64>, rng: &mut Rng) -> Result<Vec<Item>, Halt> {
        let policy = if let Property::Policy(policy) | Property::Termination(policy) = self.property {
            Some(policy)
        } else {
            None
        };
        let is_secret = |label: &str| policy.is_some_and(|policy| policy.role(label) == Role::Confidential);
        let (mut items, mut state) = (Vec::new(), rng.choice(self.runs.initial()?));
        let (changes_from, mut is_changed) = (rng.usize(..length), false);
        while let Some(from) = state.filter(|_| items.len() < length) {
            let edges = self.runs.edges(from)?.to_vec();
            let label = |event: u32| self.runs.events().label(event).clone();
            let mut edges: Vec<_> = edges.into_iter().map(|edge| (label(edge.label), edge.target)).collect();
            rng.shuffle(&mut edges);
            if let Some(Demand::Change { deletion, insertion, at }) = policy.map(|policy| &policy.demand) {
                let secret = edges.iter().find(|(label, _)| is_secret(label)).cloned();
                if let Some((label, target)) = secret.filter(|_| !is_changed && items.len() >= changes_from) {
                    let deletes = *deletion && (insertion.is_none() || rng.bool());
                    items.push(if deletes { Item::Deleted(label) } else { Item::Inserted(label) });
                    (state, is_changed) = (Some(if deletes { target } else { from }), true);
                    continue;
                }
                edges.retain(|(label, _)| !(is_changed && *at == Place::Last && is_secret(label)));
            }
            let is_avoided = |label: &str| {
                swarm.is_some_and(|swarm| FxBuildHasher.hash_one((swarm, event_name(label))).count_ones() % 2 == 1)
            };
            let taken = edges.iter().find(|(label, _)| !is_avoided(label)).or(edges.first()).cloned();
            state = taken.as_ref().map(|(_, target)| *target);
            items.extend(taken.map(|(label, _)| Item::Kept(label)));
            if state.map(|state| self.arrives(state, items.last())).transpose()? == Some(true) {
                break;
            }
        }
        Ok(items)
    }

    fn arrives(&mut self, state: u32, last: Option<&Item>) -> Result<bool, Halt> {
        let Property::Reachable(claim) = self.property else { return Ok(false) };
        match &**claim {
            Reachability::Target(_, Target::Condition(condition)) => self.runs.satisfies(state, condition),
            Reachability::Target(_, Target::Event(events)) => {
                Ok(matches!(last, Some(Item::Kept(label)) if events.contains(label)))
            }
            Reachability::Breach(_) => Ok(false),
        }
    }

    /// The attack with as few of the items as will do, if they are one.
    fn shrunk(&mut self, mut items: Vec<Item>) -> Result<Option<Evidence>, Halt> {
        let Some(mut evidence) = self.evidence(&items)? else { return Ok(None) };
        let mut size = items.len() / 2;
        while size > 0 {
            let (before, mut end) = (items.len(), items.len());
            while end >= size {
                let fewer = [&items[..end - size], &items[end..]].concat();
                match self.evidence(&fewer)? {
                    Some(shorter) => (items, evidence, end) = (fewer, shorter, end - size),
                    // The rounds of a short loop can start anywhere.
                    None => end -= if size <= 4 { 1 } else { size },
                }
            }
            size = if size > 4 { (size / 2).max(4) } else { size - usize::from(items.len() == before) };
        }
        Ok(Some(evidence))
    }

    fn evidence(&mut self, items: &[Item]) -> Result<Option<Evidence>, Halt> {
        let trace = |items: &[Item]| {
            let events = items.iter().filter_map(|it| {
                if let Item::Kept(label) | Item::Deleted(label) = it { Some(label.clone()) } else { None }
            });
            Word::exactly(events.collect())
        };
        let Spelling::Whole(run, end) = spell(&mut self.runs, &trace(items))? else { return Ok(None) };
        if let Property::Reachable(_) = self.property {
            return Ok(self.arrives(end, items.last())?.then_some(Evidence::Reachability(Witness::Run(run))));
        }
        let change = match items.iter().enumerate().find(|(_, item)| !matches!(item, Item::Kept(_))) {
            Some((after, Item::Inserted(event))) => {
                let admitted = trace(&[&items[..after], &[Item::Kept(event.clone())]].concat());
                let Spelling::Whole(admitted_by, _) = spell(&mut self.runs, &admitted)? else { return Ok(None) };
                Some(Change::Insert { after, event: event.clone(), admitted_by: Some(admitted_by) })
            }
            deleted => deleted.map(|(after, _)| Change::Delete { after }),
        };
        let attack = Attack::new(run, change, None);
        let Ok(word) = attack.word(self.property) else { return Ok(None) };
        Ok(match spell(&mut self.covers, &word)? {
            Spelling::Part(closest) => Some(Evidence::Attack(Attack { closest, ..attack })),
            _ => None,
        })
    }
}

enum Spelling {
    /// With the state in which it ends.
    Whole(Run, u32),
    /// No run spells more than this one.
    Part(Option<Run>),
    Unknown,
}

/// Searches the furthest runs first. A silent letter is spelt like any other, and then no silent step is free.
fn spell(system: &mut Interpreter, word: &Word) -> Result<Spelling, Halt> {
    let is_exact = word.free_from > word.letters.len();
    let mut nodes: Numbered<(u32, usize)> = system.initial()?.into_iter().map(|state| (state, 0)).collect();
    let mut parents: Vec<Option<(usize, u32)>> = vec![None; nodes.len()];
    let mut pending: BinaryHeap<_> = (0..nodes.len()).map(|node| (0, Reverse(node))).collect();
    let mut furthest: Option<usize> = None;
    while let Some((read, Reverse(node))) = pending.pop() {
        furthest = furthest.filter(|best| nodes[*best].1 >= read).or(Some(node));
        if read == word.letters.len() {
            break;
        } else if nodes.len() > MOST_STATES + word.letters.len() {
            return Ok(Spelling::Unknown);
        }
        let edges = system.edges(nodes[node].0)?.to_vec();
        let letter = system.events().find(&word.letters[read]);
        for edge in edges {
            let is_free = edge.label == SILENT && !is_exact
                || read >= word.free_from && word.free.contains(system.events().label(edge.label));
            let next = (edge.target, read + usize::from(Some(edge.label) == letter));
            if (is_free || next.1 > read) && nodes.insert(next) {
                parents.push(Some((node, edge.label)));
                pending.push((next.1, Reverse(nodes.len() - 1)));
            }
        }
    }
    let Some(end) = furthest else { return Ok(Spelling::Part(None)) };
    let (mut node, mut steps) = (end, Vec::new());
    while let Some((before, event)) = parents[node] {
        steps.push(Step { event: system.events().label(event).clone(), to: system.state(nodes[node].0) });
        node = before;
    }
    steps.reverse();
    let run = Run::new(system.state(nodes[node].0), steps);
    Ok(if nodes[end].1 == word.letters.len() { Spelling::Whole(run, nodes[end].0) } else { Spelling::Part(Some(run)) })
}
