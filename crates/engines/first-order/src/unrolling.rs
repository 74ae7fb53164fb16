//! All runs of a bounded size as one circuit, and the smallest of them that has some property.

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Run, Sort, Step, Symbol};
use twinproof_sat::{Bit, Circuit, Logic};

use crate::graph::{Graph, Way};
use crate::sweep::{Offer, Sweep};

/// The most wires in one unrolling. Each takes about 250 bytes.
const MOST_WIRES: u64 = 1_000_000;

/// The effort that goes into one attempt to make a run smaller.
const CONFLICTS: u64 = 10_000;

/// The runs in which no sort has more than `members`, and which close the loops of each component of the graph fewer
/// than `rounds` times. A run may stop anywhere.
pub struct Unrolling<'a> {
    graph: &'a Graph<'a>,
    pub sweep: Sweep<'a, Circuit>,
    start: Vec<(Symbol, Vec<Bit>)>,
    offers: Vec<Offer<Bit>>,
}

impl<'a> Unrolling<'a> {
    pub fn new(graph: &'a Graph<'a>, members: u32, rounds: u32, budget: &'a Budget) -> Result<Self, Stop> {
        let (vocabulary, mut circuit) = (&graph.system.vocabulary, Circuit::new(budget));
        let mut present = |sort: Sort| {
            let mut bits = vec![circuit.truth(); vocabulary[sort].members.len().max(1)];
            if !vocabulary[sort].is_enumeration() {
                bits.extend(circuit.free(members as usize - 1));
                bits.windows(2).for_each(|pair| circuit.require([pair[0], !pair[1]]));
            }
            bits
        };
        let present = vocabulary.sorts().map(&mut present).collect();
        let mut sweep = Sweep::new(graph, circuit, present, budget)?;
        // Elements are interchangeable, so the n-th constant of a sort can be among its first n.
        let mut seen = vec![0; vocabulary.sorts().len()];
        for (constant, sort) in vocabulary.constants().filter(|&(_, sort)| !vocabulary[sort].is_enumeration()) {
            seen[sort.index()] += 1;
            let mut allowed = sweep.state.present(sort).to_vec();
            allowed.iter_mut().skip(seen[sort.index()]).for_each(|bit| *bit = !sweep.logic.truth());
            sweep.state.replace(constant, sweep.logic.one_of(&allowed));
        }
        let functions = vocabulary.symbols().filter(|&it| vocabulary[it].result.is_some() && !vocabulary[it].input);
        let start = functions.map(|function| (function, sweep.state.table(function).to_vec())).collect();
        let mut this = Self { graph, sweep, start, offers: Vec::new() };
        for component in &graph.components {
            // A round follows only one that closed a loop, or runs could idle in ever so many ways.
            let mut goes_on = this.sweep.logic.truth();
            for _ in 0..rounds {
                let closings = this.offer(&component.inside, goes_on)?;
                goes_on = this.sweep.logic.any(&closings);
            }
            this.offer(&component.exits, this.sweep.logic.truth())?;
        }
        Ok(this)
    }

    /// Offers `edges` if `allowed`. Returns whether each of them that closes a loop is taken.
    fn offer(&mut self, edges: &[usize], allowed: Bit) -> Result<Vec<Bit>, Stop> {
        let mut closings = Vec::new();
        for &edge in edges {
            if self.sweep.logic.size() > MOST_WIRES {
                return Err(Stop::Capacity);
            }
            let willing = self.sweep.logic.fresh();
            self.sweep.logic.require([allowed, !willing]);
            let offer = self.sweep.offer(edge, willing)?;
            closings.extend(self.graph.goes_back(Way::Edge(edge)).then_some(offer.taken));
            self.offers.push(offer);
        }
        Ok(closings)
    }

    /// Whether the run ends in an unsafe state.
    pub fn ends_unsafe(&mut self) -> Result<Bit, Stop> {
        let Sweep { logic, state, at, .. } = &mut self.sweep;
        let (mut truths, mut breaches) = (FxHashMap::default(), Vec::new());
        for (location, goal) in self.graph.goals() {
            if !truths.contains_key(goal) {
                truths.insert(goal, state.evaluate(logic, goal, &mut Assignment::new())?);
            }
            breaches.push(logic.all(&[at[location], !truths[goal]]));
        }
        Ok(logic.any(&breaches))
    }

    /// The smallest run with `target`, which the latest solution has.
    pub fn smallest(mut self, target: Bit) -> Result<Run, Stop> {
        let mut demands = vec![target];
        let Sweep { logic: circuit, state, .. } = &mut self.sweep;
        let taken: Vec<_> = self.offers.iter().map(|offer| offer.taken).collect();
        let exceeds = count(circuit, &taken, true_count(circuit, &taken) + 1);
        lower(circuit, &mut demands, &taken, &exceeds)?;
        for present in self.graph.system.vocabulary.sorts().map(|sort| state.present(sort)) {
            lower(circuit, &mut demands, present, present)?;
        }

        demands.extend(taken.iter().map(|&bit| if circuit.value(bit) { bit } else { !bit }));
        self.offers.retain(|offer| circuit.value(offer.taken));
        let vocabulary = &self.graph.system.vocabulary;
        let inputs = self.offers.iter().flat_map(|offer| &offer.inputs);
        let tuples = inputs.filter(|(input, _)| vocabulary[*input].result.is_none()).flat_map(|(_, bits)| bits);
        thin(circuit, &mut demands, tuples.copied().collect())?;

        let read = |tables| state.read(tables, |bit| circuit.value(bit));
        let steps = self.offers.iter().map(|offer| Step { edge: offer.edge, inputs: read(&offer.inputs) });
        Ok(Run { start: read(&self.start), steps: steps.collect() })
    }
}

fn true_count(circuit: &Circuit, bits: &[Bit]) -> usize {
    bits.iter().filter(|&&bit| circuit.value(bit)).count()
}

/// Demands as few true `bits` as can be. The n-th of `exceeds` says that there are more than n. The latest solution
/// meets the `demands`, before and after.
fn lower(circuit: &mut Circuit, demands: &mut Vec<Bit>, bits: &[Bit], exceeds: &[Bit]) -> Result<(), Stop> {
    let (mut at_least, mut least) = (0, true_count(circuit, bits));
    while at_least < least {
        // Low bounds are quick to decide either way.
        let bound = ((at_least + least) / 2).min(2 * at_least + 1);
        match circuit.solve_within(&[&demands[..], &[!exceeds[bound]]].concat(), CONFLICTS)? {
            Some(true) => least = true_count(circuit, bits),
            _ => at_least = bound + 1,
        }
    }
    demands.extend(exceeds.get(least).map(|&bit| !bit));
    Ok(())
}

/// The number of true `bits` in unary, up to `cap`.
fn count(circuit: &mut Circuit, bits: &[Bit], cap: usize) -> Vec<Bit> {
    let mut exceeds = vec![!circuit.truth(); cap];
    for &bit in bits {
        for position in (0..cap).rev() {
            let below = position.checked_sub(1).map_or(circuit.truth(), |below| exceeds[below]);
            let carried = circuit.all(&[below, bit]);
            exceeds[position] = circuit.any(&[exceeds[position], carried]);
        }
    }
    exceeds
}

/// Demands that `bits` are false, but for some that the `demands`, which have a solution, cannot then do without.
fn thin(circuit: &mut Circuit, demands: &mut Vec<Bit>, mut bits: Vec<Bit>) -> Result<(), Stop> {
    // Start from all false and give up the bits that are blamed, then try each of those again.
    let mut allowed = Vec::new();
    while !circuit.solve(&demands.iter().copied().chain(bits.iter().map(|&bit| !bit)).collect::<Vec<_>>())? {
        let blamed = bits.iter().rposition(|&bit| circuit.blames(!bit)).expect("the demands alone have a solution");
        allowed.push(bits.remove(blamed));
    }
    demands.extend(bits.iter().map(|&bit| !bit));
    for bit in allowed {
        demands.push(!bit);
        if !circuit.solve(demands)? {
            demands.pop();
        }
    }
    Ok(())
}
