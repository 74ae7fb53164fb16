//! Several runs side by side as one circuit with one bad signal, and what an invariant of it must meet. Nothing here
//! searches, so the checker may use all of it.

mod builder;
mod facts;
mod formula;
mod machine;
mod noninterference;
mod program;
mod sharing;

use twinproof_budget::Budget;
use twinproof_model::circuit::{Circuit, Claim, Finished, Literal, Netlist, Noninterference, Secret, Stimulus};
use twinproof_model::{Halt, Property};

pub use crate::facts::{Duty, Facts, Frame};
pub use crate::formula::{Product, Runs};

/// The claim fails, or meets a fault, just if a run of this gets to a cycle in which `bad` holds.
pub struct Miter {
    pub netlist: Netlist,
    pub bad: Literal,
    pub words: Vec<Word>,
    /// By leaf.
    pub places: Vec<Place>,
    /// For each run that is of a circuit, by leaf of that, the literal here. It is false for those that do not matter.
    copies: Vec<Vec<Literal>>,
}

/// An input, a register or a variable of one run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Word {
    /// What runs share belongs to the first.
    pub run: usize,
    pub name: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub word: usize,
    pub position: usize,
}

impl Miter {
    pub fn of(property: &Property, budget: &Budget) -> Result<Self, Halt> {
        match property {
            Property::Circuit(claim) => Self::of_claim(claim, budget),
            Property::Traces(formula) => Ok(Product::new(formula, budget)?.miter),
            _ => Err(Halt::Unsupported("it is evidence for another kind of property".into())),
        }
    }

    pub fn of_claim(claim: &Claim, budget: &Budget) -> Result<Self, Halt> {
        match claim {
            Claim::Noninterference(claim) => noninterference::miter(claim, None, budget),
            Claim::Formula(formula, _) => Ok(Product::new(formula, budget)?.miter),
        }
    }

    /// Its bad signal says that one secret differs between the runs, when the others do not.
    pub fn of_secret(claim: &Noninterference, secret: &Secret, budget: &Budget) -> Result<Self, Halt> {
        noninterference::miter(
            &Noninterference { secrets: vec![secret.clone()], ..claim.clone() },
            Some(secret),
            budget,
        )
    }

    /// The name by which certificates know a leaf.
    pub fn name(&self, leaf: usize) -> String {
        let Place { word, position } = self.places[leaf];
        format!("{}.{}[{position}]", self.words[word].run + 1, self.words[word].name)
    }

    /// What a run of this gives to one of the circuits in it.
    pub fn stimulus_of(&self, run: usize, circuit: &Circuit, stimulus: &Stimulus) -> Stimulus {
        let values = self.netlist.started(stimulus);
        let start = self.netlist.latches().filter(|node| values[*node]).collect();
        Stimulus { start, cycles: stimulus.cycles.clone() }.carried_to(&circuit.netlist, |leaf| self.copies[run][leaf])
    }
}

/// The names of the leaves of a draft.
#[derive(Default)]
struct Names {
    words: twinproof_model::Numbered<Word>,
    places: rustc_hash::FxHashMap<usize, Place>,
}

impl Names {
    fn word(&mut self, run: usize, name: &str) -> usize {
        self.words.insert_full(Word { run, name: name.to_owned() }).0
    }

    fn add(&mut self, run: usize, name: &str, leaves: &[Literal]) {
        let word = self.word(run, name);
        self.places.extend(leaves.iter().enumerate().map(|(position, leaf)| (leaf.node(), Place { word, position })));
    }

    /// `copies` and `bad` are over the draft.
    fn miter(&self, finished: &Finished, bad: Literal, copies: &[Vec<Literal>]) -> Miter {
        let kept = |copy: &Vec<Literal>| copy.iter().map(|leaf| finished.find(*leaf).unwrap_or_default()).collect();
        Miter {
            netlist: finished.netlist.clone(),
            bad: finished.image(bad),
            words: self.words.iter().cloned().collect(),
            places: finished.origins.iter().map(|node| self.places.get(node).copied().unwrap_or_default()).collect(),
            copies: copies.iter().map(kept).collect(),
        }
    }
}
