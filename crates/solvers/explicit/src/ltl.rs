//! LTL on explicit graphs: a generalised Büchi automaton that is built on demand, and the search of its product.
//!
//! A state of the automaton is a set of obligations, as in the tableau of Gerth, Peled, Vardi and Wolper. It is expanded
//! for one concrete letter at a time, so the guards of transitions are never listed.

use crate::NONE;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::game::strong_components;
use twinproof_model::ltl::{Formula, Ltl, Obligation, Operator};
use twinproof_model::{Graph, GraphBuilder, Halt, Numbered};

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

/// An infinite path: the last state is followed by the one at `loops_to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lasso {
    pub states: Vec<u32>,
    pub loops_to: usize,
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

    /// An infinite path of a graph on which the formula holds, if there is one. To check that a formula holds on all
    /// paths, look for one on which its negation does.
    ///
    /// The graph is explored only as far as needed. `holds(state, atom)` gives the atoms. A state without successors is
    /// on no infinite path, so give it a loop if it should stand still.
    pub fn find_path(
        &mut self,
        initial: &[u32],
        mut successors: impl FnMut(u32) -> Result<Vec<u32>, Halt>,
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
            for next in if moves.is_empty() { Vec::new() } else { successors(state)? } {
                moves.iter().for_each(|own| product.push(0, pairs.insert_full((next, *own)).0 as u32));
            }
            product.close_state(false)?;
            expanded += 1;
            if expanded == review || expanded as usize == pairs.len() {
                review = review.saturating_mul(4);
                let put_off = |pair: u32| self.put_off(pairs[pair as usize].1).collect();
                if let Some(lasso) = accepting_lasso(product.closed(), pairs.len(), &roots, put_off, budget)? {
                    let states = lasso.states.iter().map(|pair| pairs[*pair as usize].0).collect();
                    return Ok(Some(Lasso { states, ..lasso }));
                }
            }
        }
        Ok(None)
    }
}

/// A lasso whose loop puts off nothing throughout. The states from those of `graph` up to `count` have no edges yet.
fn accepting_lasso(
    graph: &Graph,
    count: usize,
    roots: &[u32],
    put_off: impl Fn(u32) -> Vec<Formula>,
    budget: &Budget,
) -> Result<Option<Lasso>, Halt> {
    let edges = |state: u32| if graph.states().contains(&state) { graph.edges(state) } else { &[] };
    let components = strong_components(count, |state| edges(state).iter().map(|edge| edge.target), budget)?;
    let component = components.list_of_each();
    let stays = |from: u32, to: u32| component[from as usize] == component[to as usize];
    let mut never_met: Vec<Option<Vec<Formula>>> = vec![None; components.count()];
    for state in graph.states().filter(|state| edges(*state).iter().any(|edge| stays(*state, edge.target))) {
        let own = put_off(state);
        never_met[component[state as usize] as usize].get_or_insert_with(|| own.clone()).retain(|f| own.contains(f));
    }
    let accepts = |state: u32| never_met[component[state as usize] as usize].as_ref().is_some_and(Vec::is_empty);
    let path = |from: Vec<u32>, is_goal: &dyn Fn(u32) -> bool| {
        let mut parents: FxHashMap<u32, u32> = from.iter().map(|state| (*state, NONE)).collect();
        let mut queue = std::collections::VecDeque::from(from);
        while let Some(state) = queue.pop_front() {
            if is_goal(state) {
                let back = std::iter::successors(Some(state), |state| Some(parents[state]).filter(|p| *p != NONE));
                return back.collect::<Vec<_>>().into_iter().rev().collect();
            }
            for edge in edges(state) {
                parents.entry(edge.target).or_insert_with(|| {
                    queue.push_back(edge.target);
                    state
                });
            }
        }
        Vec::new()
    };
    let mut states: Vec<u32> = path(roots.to_vec(), &accepts);
    let Some(&start) = states.last() else { return Ok(None) };
    let loops_to = states.len() - 1;
    let after = |states: &[u32]| edges(states[states.len() - 1]).iter().map(|edge| edge.target).collect();
    for formula in put_off(start) {
        let meets = |state: u32| stays(start, state) && !put_off(state).contains(&formula);
        if !states[loops_to..].iter().any(|state| meets(*state)) {
            states.extend(path(after(&states), &meets));
        }
    }
    states.extend(path(after(&states), &|state| state == start));
    states.pop();
    Ok(Some(Lasso { states, loops_to }))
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
            let successors = |state: u32| Ok(graph[state as usize].clone());
            let found =
                Buchi::new(&ltl, formula).find_path(&[0], successors, |s, a| Ok(holds(s, a)), &Budget::unlimited());
            if let Some(Lasso { states, loops_to }) = found.unwrap() {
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
