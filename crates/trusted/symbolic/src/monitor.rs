//! A deterministic automaton that follows a safety formula until it has failed, by progression (Bacchus and Kabanza,
//! 2000). Being deterministic, it leaves a prover nothing to guess.

use std::collections::{BTreeMap, BTreeSet};

use twinproof_budget::Budget;
use twinproof_ir::{Term, Terms};
use twinproof_model::ltl::{Formula, Ltl, Operator};
use twinproof_model::{Halt, Numbered};

const MAX_SIZE: usize = 1 << 12;

/// Atoms with their values.
type Literals = BTreeMap<usize, bool>;

/// One way to meet a formula: what must be so now, and what is owed from the next observation on.
type Way = (Literals, BTreeSet<Formula>);

/// Its first state is 0. An observation for which a state has no edge makes the formula fail.
#[derive(Clone)]
pub struct Monitor {
    edges: Vec<Vec<(Literals, usize)>>,
}

fn within_limit(size: usize) -> Result<(), Halt> {
    let too_large = || Halt::Unsupported(format!("the temporal operators of the body make more than {MAX_SIZE} cases"));
    (size <= MAX_SIZE).then_some(()).ok_or_else(too_large)
}

fn both(left: &BTreeSet<Way>, right: &BTreeSet<Way>) -> Result<BTreeSet<Way>, Halt> {
    within_limit(left.len() * right.len())?;
    let join = |a: &Way, b: &Way| {
        let agree = a.0.iter().all(|(atom, value)| b.0.get(atom) != Some(&!value));
        agree.then(|| (a.0.clone().into_iter().chain(b.0.clone()).collect(), &a.1 | &b.1))
    };
    Ok(left.iter().flat_map(|a| right.iter().filter_map(move |b| join(a, b))).collect())
}

/// What these ways owe, without the sets that contain another.
fn least_owed(mut ways: Vec<&Way>) -> BTreeSet<BTreeSet<Formula>> {
    ways.sort_by_key(|(_, owed)| owed.len());
    let mut least = BTreeSet::<BTreeSet<Formula>>::new();
    for (_, owed) in ways {
        if !least.iter().any(|smaller| smaller.is_subset(owed)) {
            least.insert(owed.clone());
        }
    }
    least
}

impl Monitor {
    pub fn new(ltl: &Ltl, body: Formula, budget: &Budget) -> Result<Self, Halt> {
        let owing = |formula| BTreeSet::from([(Literals::new(), BTreeSet::from([formula]))]);
        let free = BTreeSet::from([Way::default()]);
        let mut ways = BTreeMap::<Formula, BTreeSet<Way>>::new();
        for formula in ltl.subformulas(body) {
            budget.check()?;
            let own = match ltl.operator(formula) {
                Operator::Truth(true) => free.clone(),
                Operator::Truth(false) => BTreeSet::new(),
                Operator::Atom(atom, value) => [([(atom, value)].into(), BTreeSet::new())].into(),
                Operator::And(a, b) => both(&ways[&a], &ways[&b])?,
                Operator::Or(a, b) => &ways[&a] | &ways[&b],
                Operator::Next(a) => owing(a),
                Operator::Release(a, b) => both(&ways[&b], &(&ways[&a] | &owing(formula)))?,
                Operator::Until(..) => unreachable!("it is a safety formula"),
            };
            ways.insert(formula, own);
        }
        // A state is a choice between sets of formulas that are owed.
        let mut states: Numbered<BTreeSet<BTreeSet<Formula>>> = [[[body].into()].into()].into_iter().collect();
        let mut edges = Vec::new();
        while let Some(state) = states.get_index(edges.len()) {
            let mut all = BTreeSet::new();
            for owed in state {
                budget.check()?;
                all.extend(owed.iter().try_fold(free.clone(), |so_far, formula| both(&so_far, &ways[formula]))?);
            }
            let (mut own, mut cases) = (Vec::new(), vec![(Literals::new(), Vec::from_iter(&all))]);
            while let Some((decided, possible)) = cases.pop() {
                budget.check()?;
                let mut atoms = possible.iter().flat_map(|way| way.0.keys());
                if let Some(&atom) = atoms.find(|atom| !decided.contains_key(atom)) {
                    for value in [false, true] {
                        let rest = possible.iter().copied().filter(|way| way.0.get(&atom) != Some(&!value)).collect();
                        cases.push((decided.clone().into_iter().chain([(atom, value)]).collect(), rest));
                    }
                } else if !possible.is_empty() {
                    own.push((decided, states.insert_full(least_owed(possible)).0));
                    within_limit(own.len().max(states.len()))?;
                }
            }
            edges.push(own);
        }
        Ok(Self { edges })
    }

    pub fn state_count(&self) -> usize {
        self.edges.len()
    }

    /// The states after an observation with these atoms, each with when it is the one. `from` is alike.
    pub fn step(&self, terms: &Terms, from: &[(usize, Term)], atoms: &[Term]) -> Vec<(usize, Term)> {
        let mut next = BTreeMap::<usize, Vec<Term>>::new();
        for &(state, is_there) in from {
            for (literals, to) in &self.edges[state] {
                let literals = literals.iter().map(|(atom, value)| terms.equal(atoms[*atom], terms.truth(*value)));
                next.entry(*to).or_default().push(terms.all(literals.chain([is_there])));
            }
        }
        next.into_iter().map(|(to, ways)| (to, terms.any(ways))).filter(|(_, when)| *when != Term::FALSE).collect()
    }
}
