//! Conjectures from a small instance: short cubes that none of its reachable states is known to be in.
//!
//! Each says "every tuple of this relation has this property", such as "whoever is informed has no conflict with the
//! secret paper". A conjecture is only a hint. It is used once it has been proved.

use fastrand::Rng;
use twinproof_budget::Stop;
use twinproof_model::first_order::{Assignment, Formula, Sort, Symbol, Term, Variable, Vocabulary, tuples};

use crate::cube::Cube;
use crate::graph::Graph;
use crate::samples::{Lanes, Samples};

/// The most tuples of terms that a relation is tried on.
const MOST_ATOMS: usize = 200;
/// The most conjectures about one relation, and the most guesses that the solver is asked to refute on the way.
const MOST_CONJECTURES: usize = 16;
const MOST_GUESSES: usize = 80;

/// An atom of a [`Profile`], by position, and its sign.
type Literal = (usize, bool);

/// The sampled tuples of one relation at one location, 64 to a word, and what is true of them.
struct Profile {
    parameters: Vec<Variable>,
    /// How many of the location's samples this covers.
    samples: usize,
    /// All tuples of the relation's sorts, and those of them that it holds.
    all: Vec<u64>,
    tuples: Vec<u64>,
    atoms: Vec<(Formula, Vec<u64>)>,
}

/// Cubes of a tuple of `relation` and one more literal or, if `pairs`, two, that seem unreachable at `location`.
pub fn conjectures(
    graph: &Graph,
    samples: &mut Samples,
    location: usize,
    relation: Symbol,
    pairs: bool,
) -> Result<Vec<Cube>, Stop> {
    let vocabulary = &graph.system.vocabulary;
    let parameters = vocabulary.parameters(relation, 0);
    let anchor = Formula::Atom(relation, Term::variables(&parameters));
    // What the loop changes is of interest only as far as it is about the tuple alone.
    let is_constant =
        |&symbol: &Symbol| vocabulary[symbol].result.is_some() && vocabulary[symbol].parameters.is_empty();
    let is_wanted = |atom: &Formula| {
        let symbols = atom.symbols();
        *atom != anchor
            && (graph.component(location).keeps(&symbols) || symbols.len() == 1 || !symbols.iter().any(is_constant))
    };
    let atoms = atoms(vocabulary, &parameters).into_iter().filter(is_wanted).map(|atom| (atom, Vec::new()));
    let mut profile = Profile { atoms: atoms.collect(), parameters, samples: 0, all: Vec::new(), tuples: Vec::new() };
    profile.catch_up(relation, samples, location)?;
    let empty = Cube::new(vec![anchor.clone()]);
    if profile.never(&[]) && !samples.reach(location, &empty)? {
        return Ok(vec![empty]);
    }
    profile.catch_up(relation, samples, location)?;
    let (mut found, mut asked) = (Vec::new(), 0);
    for guess in profile.guesses(pairs) {
        if found.len() == MOST_CONJECTURES || asked == MOST_GUESSES {
            break;
        }
        if profile.never(&guess) {
            let literals = guess.iter().map(|&(atom, sign)| profile.atoms[atom].0.clone().signed(sign));
            let cube = Cube::new(literals.chain([anchor.clone()]).collect());
            if cube.is_contradictory() || found.iter().any(|other: &Cube| other.subsumes(&cube, vocabulary)) {
                continue;
            }
            asked += 1;
            if samples.reach(location, &cube)? {
                profile.catch_up(relation, samples, location)?;
            } else {
                found.push(cube);
            }
        }
    }
    Ok(found)
}

impl Profile {
    fn catch_up(&mut self, relation: Symbol, samples: &mut Samples, location: usize) -> Result<(), Stop> {
        let logic = &mut Lanes(Rng::with_seed(0));
        for (lanes, state) in &samples.states[location][self.samples..] {
            let all_tuples = tuples(self.parameters.iter().map(|parameter| state.size(parameter.sort)));
            for (tuple, &holds) in all_tuples.zip(state.table(relation)) {
                let assignment: &mut Assignment = &mut self.parameters.iter().copied().zip(tuple).collect();
                let present = assignment.iter().map(|(variable, at)| state.present(variable.sort)[*at as usize]);
                let present = present.fold(*lanes, |all, bit| all & bit);
                self.all.push(present);
                self.tuples.push(present & holds);
                for (atom, column) in &mut self.atoms {
                    column.push(state.evaluate(logic, atom, assignment)?);
                }
                samples.work += self.atoms.len() as u64;
            }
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

    /// The literals, or the pairs of literals that each occur, that are true of no sampled tuple. The ones that say
    /// most come first.
    fn guesses(&self, pairs: bool) -> Vec<Vec<Literal>> {
        let is_about_tuple = |(atom, _): Literal| self.parameters.iter().any(|&it| self.atoms[atom].0.has_free(it));
        let literals = (0..self.atoms.len()).flat_map(|atom| [(atom, true), (atom, false)]);
        let (mut absent, seen): (Vec<_>, Vec<_>) = literals.partition(|&literal| self.never(&[literal]));
        if !pairs {
            absent.retain(|&literal| self.is_telling(&[literal]));
            absent.sort_by_key(|&literal| !is_about_tuple(literal));
            return absent.into_iter().map(|literal| vec![literal]).collect();
        }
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
        for positions in tuples(ranges.iter().map(|range| range.len() as u32)).take(MOST_ATOMS) {
            let arguments = ranges.iter().zip(positions).map(|(range, position)| range[position as usize].clone());
            atoms.push(Formula::Atom(relation, arguments.collect()));
        }
    }
    atoms
}
