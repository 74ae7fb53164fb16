//! Conjectures from a small instance: short cubes that none of its reachable states is known to be in.
//!
//! Each says "every tuple of this relation has this property", such as "whoever is informed has no conflict with the
//! secret paper". A conjecture is only a hint. It is used once it has been proved.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use twinproof_budget::Stop;
use twinproof_model::first_order::{Assignment, Formula, Sort, Symbol, Term, Variable, Vocabulary, tuples};

use crate::cube::Cube;
use crate::graph::Graph;
use crate::samples::{Lanes, Samples};

/// The most tuples of terms that one relation is tried on, and the most atoms in the first stage.
const MOST_TUPLES: usize = 100;
const MOST_ATOMS: usize = 60;
/// The words of tuples outside the relation that are enough to compare it with.
const OTHER_WORDS: usize = 64;
/// The most words that are read from the samples at once.
const MOST_WORDS: usize = 600;
/// The most conjectures of one length about one relation, in the first stage.
const MOST_CONJECTURES: usize = 12;
/// How often the solver is asked to refute some conjecture, and with how many conflicts in the first stage.
const MOST_REFUTATIONS: usize = 12;
const CONFLICTS: u64 = 1000;

/// An atom of a [`Profile`], by position, and its sign.
type Literal = (usize, bool);

/// The sampled tuples of one relation at one location, 64 to a word, and what is true of them.
struct Profile {
    relation: Symbol,
    parameters: Vec<Variable>,
    /// How many of the location's samples this covers.
    samples: usize,
    /// Tuples of the relation's sorts, and those of them that it holds.
    all: Vec<u64>,
    tuples: Vec<u64>,
    atoms: Vec<(Formula, Vec<u64>)>,
}

/// Cubes that seem unreachable at the head of a loop. Each is a tuple of a relation that the loop changes, with one more
/// literal or, after the first stage, two.
pub fn conjectures(graph: &Graph, samples: &mut Samples, head: usize, stage: u32) -> Result<Vec<Cube>, Stop> {
    let vocabulary = &graph.system.vocabulary;
    let relations = graph.component(head).changes.iter().filter(|&&symbol| vocabulary[symbol].result.is_none());
    let mut profiles: Vec<_> = relations.map(|&relation| Profile::new(graph, head, relation, stage)).collect();
    let is_bare = |cube: &Cube| cube.literals.len() == 1 && cube.symbols.len() == 1;
    let mut cubes = Vec::new();
    for refutations in 0..=MOST_REFUTATIONS {
        profiles.iter_mut().try_for_each(|profile| profile.catch_up(samples, head))?;
        cubes = profiles.iter().flat_map(|profile| profile.cubes(vocabulary, stage)).collect();
        // The solver is slow, so at first it is asked only for relations that random runs have left empty.
        let doubted: Vec<_> = cubes.iter().filter(|cube| stage > 0 || is_bare(cube)).cloned().collect();
        if doubted.is_empty()
            || refutations == MOST_REFUTATIONS
            || !samples.reach(head, &doubted, CONFLICTS << stage)?
        {
            break;
        }
    }
    Ok(cubes)
}

impl Profile {
    fn new(graph: &Graph, head: usize, relation: Symbol, stage: u32) -> Self {
        let vocabulary = &graph.system.vocabulary;
        let parameters = vocabulary.parameters(relation, 0);
        let mut changed = vec![0; vocabulary.symbols().len()];
        for (position, &location) in graph.order.iter().enumerate().filter(|(_, it)| !graph.is_after(**it, head)) {
            let updates = graph.edges_out[location].iter().flat_map(|&edge| &graph.system.edges[edge].updates);
            updates.for_each(|update| changed[update.symbol.index()] = position + 1);
        }
        let mut atoms = atoms(vocabulary, &parameters);
        let is_inhabited =
            |atom: &Formula| !matches!(atom, Formula::Atom(relation, _) if changed[relation.index()] == 0);
        atoms.retain(|atom| is_inhabited(atom) && *atom != Formula::Atom(relation, Term::variables(&parameters)));
        // Who may do what is settled early, and explains most. Each constant makes an atom less general.
        let moments: BTreeSet<_> = changed.iter().copied().collect();
        atoms.sort_by_cached_key(|atom| {
            let (symbols, is_about_tuple) = (atom.symbols(), parameters.iter().any(|&it| atom.has_free(it)));
            let settled = symbols.iter().map(|symbol| changed[symbol.index()]).max().unwrap_or(0);
            let is_aside = !is_about_tuple && matches!(atom, Formula::Equal(..));
            (is_aside, moments.range(..settled).count().max(1) + symbols.len())
        });
        let atoms = atoms.into_iter().take(MOST_ATOMS << stage).map(|atom| (atom, Vec::new())).collect();
        Self { relation, parameters, atoms, samples: 0, all: Vec::new(), tuples: Vec::new() }
    }

    fn cubes(&self, vocabulary: &Vocabulary, stage: u32) -> Vec<Cube> {
        let anchor = Formula::Atom(self.relation, Term::variables(&self.parameters));
        if self.never(&[]) {
            return vec![Cube::new(vec![anchor])];
        }
        let mut found: Vec<Cube> = Vec::new();
        for guesses in [Some(self.singles()), (stage > 0).then(|| self.pairs())].into_iter().flatten() {
            let limit = found.len() + (MOST_CONJECTURES << stage);
            for guess in guesses {
                let literals = guess.iter().map(|&(atom, sign)| self.atoms[atom].0.clone().signed(sign));
                let cube = Cube::new(literals.chain([anchor.clone()]).collect());
                if !cube.is_contradictory() && !found.iter().any(|other| other.subsumes(&cube, vocabulary)) {
                    found.push(cube);
                }
                if found.len() == limit {
                    break;
                }
            }
        }
        found
    }

    fn catch_up(&mut self, samples: &mut Samples, location: usize) -> Result<(), Stop> {
        let (logic, limit) = (&mut Lanes(Rng::with_seed(0)), self.tuples.len() + MOST_WORDS);
        for (lanes, state) in &samples.states[location][self.samples..] {
            let (wants_others, mut rows) = (self.all.len() < OTHER_WORDS, Vec::new());
            let all_tuples = tuples(self.parameters.iter().map(|parameter| state.size(parameter.sort)));
            let wanted =
                all_tuples.zip(state.table(self.relation)).filter(|(_, holds)| wants_others || lanes & *holds != 0);
            for (tuple, &holds) in wanted.take(limit - self.tuples.len()) {
                let present = self.parameters.iter().zip(&tuple).map(|(it, &at)| state.present(it.sort)[at as usize]);
                let present = present.fold(*lanes, |all, bit| all & bit);
                self.all.push(present);
                self.tuples.push(present & holds);
                rows.push(self.parameters.iter().copied().zip(tuple).collect::<Assignment>());
            }
            for (atom, column) in &mut self.atoms {
                // Most atoms mention few of the parameters, and so take few values.
                let (read, mut known): (Vec<_>, _) = (
                    (0..self.parameters.len()).filter(|&at| atom.has_free(self.parameters[at])).collect(),
                    FxHashMap::default(),
                );
                for row in &mut rows {
                    let key = read
                        .iter()
                        .fold(0u64, |key, &at| key * u64::from(state.size(row[at].0.sort)) + u64::from(row[at].1));
                    column.push(match known.entry(key) {
                        Entry::Occupied(entry) => *entry.get(),
                        Entry::Vacant(entry) => *entry.insert(state.evaluate(logic, atom, row)?),
                    });
                }
            }
            samples.work += (rows.len() * self.atoms.len()) as u64;
        }
        self.samples = samples.states[location].len();
        Ok(())
    }

    /// Those of `tuples` of which all `literals` are true.
    fn matching(&self, tuples: &[u64], literals: &[Literal]) -> impl Iterator<Item = u64> {
        let column = |&(atom, sign): &Literal, word: usize| self.atoms[atom].1[word] ^ if sign { 0 } else { u64::MAX };
        tuples
            .iter()
            .enumerate()
            .map(move |(word, &tuples)| literals.iter().fold(tuples, |all, it| all & column(it, word)))
    }

    fn never(&self, literals: &[Literal]) -> bool {
        self.matching(&self.tuples, literals).all(|word| word == 0)
    }

    /// Whether `literals` are true of no tuple of the relation, and of some other tuple.
    fn is_telling(&self, literals: &[Literal]) -> bool {
        self.never(literals) && self.matching(&self.all, literals).any(|word| word != 0)
    }

    fn literals(&self) -> impl Iterator<Item = Literal> + use<> {
        (0..self.atoms.len()).flat_map(|atom| [(atom, true), (atom, false)])
    }

    fn singles(&self) -> Vec<Vec<Literal>> {
        self.literals().map(|literal| vec![literal]).filter(|single| self.is_telling(single)).collect()
    }

    /// Literals that each occur and never together, the most frequent first.
    fn pairs(&self) -> Vec<Vec<Literal>> {
        let is_about_tuple = |(atom, _): Literal| self.parameters.iter().any(|&it| self.atoms[atom].0.has_free(it));
        let seen: Vec<_> = self.literals().filter(|&literal| !self.never(&[literal])).collect();
        let count = |literal: Literal| {
            self.matching(&self.tuples, &[literal]).map(|word| u64::from(word.count_ones())).sum::<u64>()
        };
        let counts: Vec<_> = seen.iter().map(|&literal| count(literal)).collect();
        let mut ranked = Vec::new();
        for (first, second) in (0..seen.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let pair = vec![seen[first], seen[second]];
            if self.is_telling(&pair) && pair.iter().any(|&literal| is_about_tuple(literal)) {
                ranked.push((std::cmp::Reverse(counts[first] * counts[second]), pair));
            }
        }
        ranked.sort();
        ranked.into_iter().map(|(_, pair)| pair).collect()
    }
}

/// The atoms over `variables`, the constants, and the functions of one variable.
fn atoms(vocabulary: &Vocabulary, variables: &[Variable]) -> Vec<Formula> {
    let state = || vocabulary.symbols().filter(|&symbol| !vocabulary[symbol].input);
    let mut terms = Term::variables(variables);
    for function in state().filter(|&symbol| vocabulary[symbol].result.is_some()) {
        match vocabulary[function].parameters[..] {
            [] => terms.push(Term::constant(function)),
            [sort] => terms.extend(
                variables.iter().filter(|it| it.sort == sort).map(|&it| Term::Apply(function, vec![it.into()])),
            ),
            _ => {}
        }
    }
    for sort in vocabulary.sorts() {
        terms.extend((0..vocabulary[sort].members.len() as u32).map(|member| Term::Member(sort, member)));
    }
    let of_sort = |sort: Sort| terms.iter().filter(|term| vocabulary.sort_of(term) == sort).collect::<Vec<_>>();
    let mut atoms = Vec::new();
    for range in vocabulary.sorts().map(of_sort) {
        let pairs = (0..range.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        atoms.extend(pairs.map(|(first, second)| Formula::equal(range[first].clone(), range[second].clone())));
    }
    atoms.retain(|atom| *atom != Formula::FALSE);
    for relation in state().filter(|&symbol| vocabulary[symbol].result.is_none()) {
        let ranges: Vec<_> = vocabulary[relation].parameters.iter().map(|&sort| of_sort(sort)).collect();
        for positions in tuples(ranges.iter().map(|range| range.len() as u32)).take(MOST_TUPLES) {
            let arguments = ranges.iter().zip(positions).map(|(range, position)| range[position as usize].clone());
            atoms.push(Formula::Atom(relation, arguments.collect()));
        }
    }
    atoms
}
