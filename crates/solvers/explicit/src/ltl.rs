//! LTL on explicit graphs: a generalised Büchi automaton that is built on demand, and the search of its product.
//!
//! A state of the automaton is a set of obligations, as in the tableau of Gerth, Peled, Vardi and Wolper. It is expanded
//! for one concrete letter at a time, so the guards of transitions are never listed.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::ltl::{Formula, Ltl, Obligation, Operator};
use twinproof_model::{Edge, Graph, GraphBuilder, Halt, Numbered};

use crate::cycles::{Cycles, Lasso};

/// The number of product states at which cycles are first looked for.
const FIRST_REVIEW: u32 = 1 << 8;

/// Accepts the words on which a formula holds. Its initial state is 0, and a run accepts if it puts off no formula for
/// ever. One automaton can serve many searches.
pub struct Buchi<'a> {
    ltl: &'a Ltl,
    atoms: Vec<usize>,
    states: Numbered<Vec<Obligation>>,
    letters: Numbered<FixedBitSet>,
    steps: FxHashMap<(u32, u32), Vec<u32>>,
}

/// What an edge of the product leaves for later.
#[derive(PartialEq)]
enum Debt {
    Formula(Formula),
    Task(u32),
}

impl<'a> Buchi<'a> {
    pub fn new(ltl: &'a Ltl, formula: Formula) -> Self {
        let atom = |part| if let Operator::Atom(atom, _) = ltl.operator(part) { Some(atom) } else { None };
        let atoms: Numbered<usize> = ltl.subformulas(formula).into_iter().filter_map(atom).collect();
        let states = [vec![Obligation::of(formula)]].into_iter().collect();
        Self {
            ltl,
            atoms: atoms.into_iter().collect(),
            states,
            letters: Numbered::default(),
            steps: FxHashMap::default(),
        }
    }

    /// The number of the letter in which the atoms have these values.
    pub fn letter(&mut self, mut holds: impl FnMut(usize) -> Result<bool, Halt>) -> Result<u32, Halt> {
        let mut letter = FixedBitSet::with_capacity(self.atoms.iter().max().map_or(0, |last| last + 1));
        self.atoms.iter().try_for_each(|&atom| holds(atom).map(|truth| letter.set(atom, truth)))?;
        Ok(self.letters.insert_full(letter).0 as u32)
    }

    pub fn successors(&mut self, state: u32, letter: u32, budget: &Budget) -> Result<&[u32], Halt> {
        if !self.steps.contains_key(&(state, letter)) {
            let options = self.ltl.advance(&self.states[state as usize], &mut |formula| {
                budget.check().map(|()| match self.ltl.operator(formula) {
                    Operator::Atom(atom, wanted) => Some(self.letters[letter as usize][atom] == wanted),
                    _ => None,
                })
            })?;
            let targets =
                options.into_iter().map(|obligations| self.states.insert_full(obligations).0 as u32).collect();
            self.steps.insert((state, letter), targets);
        }
        Ok(&self.steps[&(state, letter)])
    }

    /// The formulas that a state has put off.
    pub fn put_off(&self, state: u32) -> impl Iterator<Item = Formula> {
        self.states[state as usize]
            .iter()
            .filter(|obligation| obligation.is_put_off)
            .map(|obligation| obligation.formula)
    }

    /// A fair infinite path from one of the `initial` states on which the formula holds, if there is one. To check that
    /// a formula holds on all such paths, look for one on which its negation does.
    ///
    /// A path is fair unless from some point on each of its edges `neglects` one task. `holds(state, atom)` gives the
    /// atoms. A state without successors is on no infinite path, so give it a loop if it should stand still.
    pub fn find_path(
        &mut self,
        graph: &Graph,
        initial: &[u32],
        neglects: impl Fn(u32, Edge) -> Vec<u32>,
        mut holds: impl FnMut(u32, usize) -> Result<bool, Halt>,
        budget: &Budget,
    ) -> Result<Option<Lasso>, Halt> {
        let mut pairs: Numbered<(u32, u32)> = initial.iter().map(|state| (*state, 0)).collect();
        let roots: Vec<u32> = (0..pairs.len() as u32).collect();
        let (mut product, mut letters) = (GraphBuilder::default(), FxHashMap::default());
        let (mut expanded, mut review) = (0, FIRST_REVIEW);
        while let Some(&(state, own)) = pairs.get_index(expanded as usize) {
            budget.check()?;
            let letter = match letters.get(&state) {
                Some(letter) => *letter,
                None => self.letter(|atom| holds(state, atom)).inspect(|letter| _ = letters.insert(state, *letter))?,
            };
            let moves = self.successors(own, letter, budget)?;
            for edge in graph.edges(state) {
                moves.iter().for_each(|own| product.push(edge.label, pairs.insert_full((edge.target, *own)).0 as u32));
            }
            product.close_state(false)?;
            expanded += 1;
            if expanded == review || expanded as usize == pairs.len() {
                review = review.saturating_mul(4);
                let edges = |pair: u32| if pair < expanded { product.closed().edges(pair) } else { &[] };
                let plain = |edge: Edge| Edge { target: pairs[edge.target as usize].0, ..edge };
                let debts = |pair: u32, edge: Edge| {
                    let tasks = neglects(pairs[pair as usize].0, plain(edge)).into_iter().map(Debt::Task);
                    self.put_off(pairs[edge.target as usize].1).map(Debt::Formula).chain(tasks).collect()
                };
                if let Some(mut lasso) = Cycles::new(pairs.len(), edges, debts, budget)?.lasso(&roots) {
                    lasso.path.start = pairs[lasso.path.start as usize].0;
                    lasso.path.edges.iter_mut().for_each(|edge| *edge = plain(*edge));
                    return Ok(Some(lasso));
                }
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn random_formula(ltl: &mut Ltl, rng: &mut Rng, depth: u32) -> Formula {
        let formula = if depth == 0 {
            ltl.atom(rng.usize(..2))
        } else {
            let [a, b] = [depth - 1, rng.u32(..depth)].map(|depth| random_formula(ltl, rng, depth));
            match rng.u8(..6) {
                0 => ltl.and(a, b),
                1 => ltl.next(a),
                2 => ltl.always(a),
                3 => ltl.iff(a, b),
                _ => ltl.until(a, b),
            }
        };
        if rng.bool() { !formula } else { formula }
    }

    #[test]
    fn a_path_is_found_whenever_a_short_lasso_satisfies_the_formula_and_it_is_one() {
        for seed in 0..1500 {
            let (rng, mut ltl) = (&mut Rng::with_seed(seed), Ltl::default());
            let formula = random_formula(&mut ltl, rng, 3);
            let graph: Vec<Vec<u32>> = (0..4).map(|_| (0..rng.u8(1..3)).map(|_| rng.u32(..4)).collect()).collect();
            let holds = |state: u32, atom: usize| state >> atom & 1 == 1;
            let satisfies = |path: &[u32], loops_to: usize| {
                graph[path[path.len() - 1] as usize].contains(&path[loops_to])
                    && ltl.holds_on(formula, path.len(), Some(loops_to), |atom, at| holds(path[at], atom))
            };
            let mut builder = GraphBuilder::default();
            for targets in &graph {
                targets.iter().for_each(|target| builder.push(0, *target));
                builder.close_state(false).unwrap();
            }
            let (mut automaton, budget) = (Buchi::new(&ltl, formula), Budget::unlimited());
            let found = automaton.find_path(builder.closed(), &[0], |_, _| Vec::new(), |s, a| Ok(holds(s, a)), &budget);
            if let Some(Lasso { path, loops_to }) = found.unwrap() {
                let states: Vec<u32> = path.transitions().map(|(state, _)| state).collect();
                assert!(states[0] == 0 && states.windows(2).all(|step| graph[step[0] as usize].contains(&step[1])));
                assert!(satisfies(&states, loops_to), "seed {seed}");
                continue;
            }
            let mut paths = vec![vec![0]];
            while let Some(path) = paths.pop() {
                assert!(!(0..path.len()).any(|loops_to| satisfies(&path, loops_to)), "seed {seed}");
                let longer = graph[path[path.len() - 1] as usize].iter().map(|next| [&path[..], &[*next]].concat());
                paths.extend(longer.filter(|path| path.len() <= 6));
            }
        }
    }
}
