//! Runs of circuits, by the values of their inputs, and their replay.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Circuit, Claim, Cycle, Noninterference, Source, Stimulus, number};
use twinproof_model::{Expr, Fault, Value, evaluate};

use crate::{Rejection, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CircuitRun")]
pub struct Run {
    /// The first values of the registers that have none of their own. Those that are missing are 0.
    pub start: BTreeMap<String, Value>,
    /// For each cycle, the inputs that change. All are 0 before the first.
    pub cycles: Vec<BTreeMap<String, Value>>,
}

impl Run {
    pub fn new(circuit: &Circuit, stimulus: &Stimulus) -> Self {
        let changes = |before: &FixedBitSet, now: &FixedBitSet| {
            let is_changed =
                |source: &&Source| source.nodes.iter().any(|node| before.contains(*node) != now.contains(*node));
            let value = |source: &Source| Value::Int(number(source.nodes.iter().map(|node| now.contains(*node))));
            circuit.sources.iter().filter(is_changed).map(|source| (source.name.clone(), value(source))).collect()
        };
        let (none, netlist) = (FixedBitSet::new(), &circuit.netlist);
        let chosen = stimulus.start.ones().filter(|node| netlist.starts_free(*node)).collect();
        let befores = [&none].into_iter().chain(&stimulus.cycles);
        Self {
            start: changes(&none, &chosen),
            cycles: befores.zip(&stimulus.cycles).map(|(a, b)| changes(a, b)).collect(),
        }
    }

    fn stimulus(&self, circuit: &Circuit) -> Result<Stimulus, Rejection> {
        let sources: FxHashMap<&str, &Source> = circuit.sources.iter().map(|source| (&*source.name, source)).collect();
        let assign = |bits: &mut FixedBitSet, values: &BTreeMap<String, Value>| {
            for (name, value) in values {
                let (Some(source), Value::Int(value)) = (sources.get(&**name), value) else {
                    return Err(invalid("a run gives a value to something that the circuit lacks"));
                };
                source.nodes.iter().zip(0..).for_each(|(node, position)| bits.set(*node, value.bit(position)));
            }
            Ok(bits.clone())
        };
        let mut inputs = FixedBitSet::with_capacity(circuit.netlist.leaves().end);
        let start = assign(&mut inputs.clone(), &self.start)?;
        let mut cycle = |values| {
            assign(&mut inputs, values)
                .map(|all| all.ones().take_while(|it| circuit.netlist.inputs().contains(it)).collect())
        };
        Ok(Stimulus { start, cycles: self.cycles.iter().map(&mut cycle).collect::<Result<_, _>>()? })
    }
}

pub struct Replay<'a> {
    pub claim: &'a Claim,
    pub circuits: Vec<&'a Circuit>,
    pub stimuli: Vec<Stimulus>,
}

impl<'a> Replay<'a> {
    pub fn new(claim: &'a Claim, runs: &[Run]) -> Result<Self, Rejection> {
        let circuits: Vec<&Circuit> = claim.runs().into_iter().map(|(_, circuit)| circuit).collect();
        require(runs.len() == circuits.len(), "the runs do not fit the quantifiers")?;
        let length = runs[0].cycles.len();
        require(length > 0 && runs.iter().all(|run| run.cycles.len() == length), "the runs are not equally long")?;
        let stimuli =
            runs.iter().zip(&circuits).map(|(run, circuit)| run.stimulus(circuit)).collect::<Result<_, _>>()?;
        Ok(Self { claim, circuits, stimuli })
    }

    pub fn cycle_count(&self) -> usize {
        self.stimuli[0].cycles.len()
    }

    /// Shows each cycle of all runs.
    pub fn follow<E>(&self, mut look: impl FnMut(usize, &Cycle) -> Result<(), E>) -> Result<(), E> {
        let each = || self.circuits.iter().zip(&self.stimuli);
        let mut values: Vec<Vec<bool>> = each().map(|(circuit, stimulus)| circuit.netlist.started(stimulus)).collect();
        for cycle in 0..self.cycle_count() {
            each()
                .zip(&mut values)
                .for_each(|((it, stimulus), values)| it.netlist.settle(&stimulus.cycles[cycle], values));
            look(cycle, &Cycle(self.circuits.iter().copied().zip(values.iter().map(Vec::as_slice)).collect()))?;
            self.circuits.iter().zip(&mut values).for_each(|(circuit, values)| circuit.netlist.tick(values));
        }
        Ok(())
    }

    /// Whether the runs are allowed, and the claim fails on them.
    pub fn breaks(&self, budget: &Budget) -> Result<Result<bool, Fault>, Stop> {
        let (mut is_allowed, mut rows) = (true, Vec::new());
        self.follow(|number, cycle| {
            is_allowed &= cycle.0.iter().all(|(circuit, values)| circuit.netlist.constraint.value(values));
            rows.push(match self.claim {
                Claim::Noninterference(claim) => compare(claim, number, cycle).map(Vec::from),
                Claim::Formula(formula, _) => {
                    formula.atoms.iter().map(|it| Ok(evaluate(it, cycle)?.as_bool())).collect()
                }
            });
            budget.spend(cycle.0.iter().map(|(_, values)| values.len() as u64).sum::<u64>() / 64 + 1)
        })?;
        let judge = |rows: Vec<Vec<bool>>| match self.claim {
            Claim::Noninterference(claim) => {
                self.differ_only_in_secrets(claim) && rows.iter().all(|row| row[0]) && rows[rows.len() - 1][1]
            }
            Claim::Formula(_, assumed) => assumed.is_broken_by(rows.len(), |atom, cycle| rows[cycle][atom]),
        };
        Ok(rows.into_iter().collect::<Result<_, _>>().map(|rows| is_allowed && judge(rows)))
    }

    fn differ_only_in_secrets(&self, claim: &Noninterference) -> bool {
        let (secrets, [first, second]): (FixedBitSet, _) =
            (claim.secret_nodes().collect(), [0, 1].map(|it| &self.stimuli[it]));
        let mut pairs = first.cycles.iter().zip(&second.cycles).chain([(&first.start, &second.start)]);
        pairs.all(|(a, b)| a.symmetric_difference(b).all(|node| secrets.contains(node)))
    }
}

/// Whether both runs meet what is assumed of a cycle, and whether they show something different in it.
fn compare(claim: &Noninterference, number: usize, cycle: &Cycle) -> Result<[bool; 2], Fault> {
    let both = |expr: &Expr| Ok::<_, Fault>([evaluate(expr, &cycle.of_run(0))?, evaluate(expr, &cycle.of_run(1))?]);
    let reset = claim.reset.as_ref().filter(|_| number == 0);
    let (mut is_assumed, mut differs) = (true, false);
    for condition in reset.into_iter().chain(&claim.assume) {
        is_assumed &= both(condition)?.iter().all(Value::as_bool);
    }
    for visible in claim.visible.iter().filter(|_| reset.is_none()) {
        differs |= both(visible).map(|[first, second]| first != second)?;
    }
    Ok([is_assumed, differs])
}
