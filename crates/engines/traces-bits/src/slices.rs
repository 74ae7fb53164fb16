//! An inductive invariant that is cheaper than the reachable states: Govindaraju and Dill's overlapping projections.
//!
//! Fields that are compared, directly or through others, hold one kind of data. A slice is one such kind with all the
//! other variables, which steer it. The invariant says what each slice can be, and forgets how they go together.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_budget::Stop;
use twinproof_encoding::{Bits, Process, Query};

use crate::paths::fixpoint;

/// For each slice, the cube of the variables that it hides.
#[derive(Clone)]
pub struct Slices(Vec<Bdd>);

impl Slices {
    /// `None` unless there are several kinds of data.
    pub fn new(query: &Query, bits: &[Bits], manager: &Manager) -> Option<Self> {
        let name = |(run, field): (usize, usize)| &*query.copies[run].fields()[field].name;
        let mut kinds: Vec<Vec<&str>> = Vec::new();
        for pair in query.compared.iter().map(|pair| pair.map(name)).filter(|[a, b]| a != b) {
            let joined = kinds.extract_if(.., |kind| pair.iter().any(|name| kind.contains(name)));
            let mut kind: Vec<&str> = joined.flatten().chain(pair).collect();
            kind.sort_unstable();
            kind.dedup();
            kinds.push(kind);
        }
        let hidden = |shown: &Vec<&str>| {
            let fields = query.copies.iter().zip(bits).flat_map(|(copy, bits)| copy.fields().iter().zip(&bits.0));
            let is_hidden = |name: &str| !shown.contains(&name) && kinds.iter().any(|kind| kind.contains(&name));
            let vars: Vec<Var> =
                fields.filter(|(field, _)| is_hidden(&field.name)).flat_map(|(_, vars)| vars).copied().collect();
            manager.cube(&vars)
        };
        (kinds.len() > 1).then(|| Self(kinds.iter().map(hidden).collect()))
    }

    /// States `within` those that hold all that the process reaches there, and that no step there leaves.
    pub fn invariant(&self, process: &Process, within: &Bdd) -> Result<Bdd, Stop> {
        let widened = |states: Bdd| self.0.iter().fold(within.clone(), |all, hidden| all & states.exists(hidden));
        fixpoint(widened(&process.initial & within), |known| widened((process.after(known) & within) | known))
    }
}
