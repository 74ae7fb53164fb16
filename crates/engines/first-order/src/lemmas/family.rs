//! The lemmas over one list of variables: `forall x. !cube(x) || exists y. tail(x, y)`, where both parts are conjunctions of
//! features. A row is what all those say of one state and one value of `x`.

use smallvec::SmallVec;
use twinproof_model::first_order::{Formula, Sort, Symbol, Term, Variable, Vocabulary, tuples};

use super::alternation::{Alternations, Quantifiers};
use super::features::Feature;
use super::instance::MEMBERS;
use super::mask::Mask;
use super::wide::Wide;

pub const MOST_VARIABLES: usize = 7;
/// A tail's literals fit 128 bits: first those that deny an atom, then those that affirm it.
pub const TAIL_ATOMS: usize = 64;

/// For each variable, and last for that of the tail.
pub type Values = [u8; MOST_VARIABLES + 1];

/// The features, and where a sample keeps them: first which members exist, then a table for each.
pub struct Layout {
    pub features: Vec<Feature>,
    pub offsets: Vec<usize>,
    pub sorts: Vec<Sort>,
    pub alternations: Alternations,
    /// By sort, the relation of the members that lemmas speak of, if not of all.
    live: Vec<Option<Symbol>>,
}

impl Layout {
    pub fn new(vocabulary: &Vocabulary, features: Vec<Feature>, alternations: Alternations, live: &[Symbol]) -> Self {
        let mut end = MEMBERS * vocabulary.sorts().len();
        let mut place = |feature: &Feature| {
            let length = MEMBERS.pow(feature.parameters.len() as u32);
            end += length;
            end - length
        };
        let offsets = features.iter().map(&mut place).collect();
        let is_used = |sort: &Sort| features.iter().flat_map(|it| &it.parameters).any(|it| it.sort == *sort);
        let live = vocabulary
            .sorts()
            .map(|sort| live.iter().copied().find(|&it| vocabulary[it].parameters == [sort]))
            .collect();
        Self { sorts: vocabulary.sorts().filter(is_used).collect(), features, offsets, alternations, live }
    }

    pub fn is_live(&self, variable: Variable) -> Formula {
        self.live[variable.sort.index()].map_or(Formula::TRUE, |live| Formula::Atom(live, vec![variable.into()]))
    }

    pub fn presence(sort: Sort, member: u8) -> usize {
        MEMBERS * sort.index() + usize::from(member)
    }
}

/// A feature, applied to variables.
pub struct Atom {
    feature: usize,
    offset: usize,
    variables: SmallVec<[u8; 8]>,
    /// By the value that is asked of it.
    pub cost: [u8; 2],
}

impl Atom {
    #[inline]
    fn entry(&self, values: &Values) -> usize {
        self.offset
            + self.variables.iter().fold(0, |row, &variable| row * MEMBERS + usize::from(values[usize::from(variable)]))
    }
}

pub struct Row {
    pub truths: Mask,
    /// For each sort of tail and each member, the true literals. One that is absent has none.
    pub witnesses: Vec<[u128; MEMBERS]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tail {
    /// Its sort, as a position in [`Family::tails`].
    pub kind: usize,
    pub literals: u128,
}

impl Tail {
    pub fn holds(self, row: &Row) -> bool {
        self.witnesses(row).next().is_some()
    }

    /// The true literals of each member that meets it.
    pub fn witnesses(self, row: &Row) -> impl Iterator<Item = u128> {
        row.witnesses[self.kind].into_iter().filter(move |&truths| truths != 0 && self.literals & !truths == 0)
    }

    fn each(self) -> impl Iterator<Item = (usize, bool)> {
        (0..2 * TAIL_ATOMS).filter(move |it| self.literals >> it & 1 == 1).map(|it| (it % TAIL_ATOMS, it >= TAIL_ATOMS))
    }
}

#[derive(Clone)]
pub struct Clause {
    pub cube: Vec<(usize, bool)>,
    pub tail: Option<Tail>,
    /// The pairs of variables that are assumed to differ, the lower first.
    pub distinct: Vec<(usize, usize)>,
}

pub struct Family {
    pub sorts: Vec<Sort>,
    pub atoms: Vec<Atom>,
    pub tails: Vec<(Sort, Vec<Atom>)>,
    /// How a tail may begin, and what that costs. It is free to speak of some member of a set.
    pub openings: Vec<(Tail, u8)>,
}

impl Family {
    pub fn new(layout: &Layout, sorts: Vec<Sort>) -> Self {
        let tails = layout.sorts.iter().filter(|_| layout.alternations.quantifiers == Quantifiers::Both);
        let tails = Vec::from_iter(tails.map(|&sort| (sort, atoms(layout, &sorts, Some(sort)))));
        let mut openings = Vec::new();
        for (kind, (sort, atoms)) in tails.iter().enumerate() {
            let is_membership = |&at: &usize| {
                let Feature { formula, parameters, cost } = &layout.features[atoms[at].feature];
                matches!((formula, cost, parameters.len()), (Formula::Atom(..), 1, 2))
                    && parameters.iter().any(|set| layout.alternations.has_members(set.sort, *sort))
            };
            openings.extend(
                (0..atoms.len()).filter(is_membership).map(|at| (Tail { kind, literals: 1 << (TAIL_ATOMS + at) }, 0)),
            );
            openings.push((Tail { kind, literals: 0 }, 1 + layout.alternations.price_of_witness(*sort)));
        }
        Self { atoms: atoms(layout, &sorts, None), tails, openings, sorts }
    }

    pub fn distinct(&self) -> Vec<(usize, usize)> {
        let pairs = (0..self.sorts.len()).flat_map(|high| (0..high).map(move |low| (low, high)));
        pairs.filter(|&(low, high)| self.sorts[low] == self.sorts[high]).collect()
    }

    pub fn row(&self, read: impl Fn(usize) -> bool, mut values: Values) -> Row {
        let truths = (0..self.atoms.len()).filter(|&atom| read(self.atoms[atom].entry(&values))).collect();
        let mut witnesses = |(sort, atoms): &(Sort, Vec<Atom>)| {
            std::array::from_fn(|member| {
                values[self.sorts.len()] = member as u8;
                let literal =
                    |(at, atom): (usize, &Atom)| 1 << (at + TAIL_ATOMS * usize::from(read(atom.entry(&values))));
                let exists = read(Layout::presence(*sort, member as u8));
                if exists { atoms.iter().enumerate().map(literal).sum() } else { 0 }
            })
        };
        Row { truths, witnesses: self.tails.iter().map(&mut witnesses).collect() }
    }

    /// The row of one of these lanes that is much like `truths`.
    pub fn closest_row(&self, sample: &[Wide], values: Values, mut lanes: Wide, truths: Mask) -> Row {
        for (at, atom) in self.atoms.iter().enumerate() {
            lanes = Some(lanes & sample[atom.entry(&values)].is(truths.has(at)))
                .filter(|it| !it.is_none())
                .unwrap_or(lanes);
        }
        let lane = lanes.lanes().next().expect("some lane was given");
        self.row(|entry| sample[entry].get(lane), values)
    }

    pub fn test<'a>(&'a self, clause: &Clause) -> Test<'a> {
        let mut levels = Vec::from_iter((0..=self.sorts.len()).map(|_| Level::default()));
        for &(atom, value) in &clause.cube {
            let atom = &self.atoms[atom];
            levels[atom.variables.iter().max().map_or(0, |&last| usize::from(last) + 1)].literals.push((atom, value));
        }
        clause.distinct.iter().for_each(|&(low, high)| levels[high].differs_from.push(low));
        let tail = clause.tail.map(|tail| {
            let (sort, atoms) = &self.tails[tail.kind];
            (*sort, tail.each().map(|(atom, value)| (&atoms[atom], value)).collect())
        });
        Test { sorts: &self.sorts, levels, tail }
    }

    pub fn formula(&self, layout: &Layout, clause: &Clause) -> Formula {
        let sorts = self.sorts.iter().copied().chain(clause.tail.map(|tail| self.tails[tail.kind].0));
        let variables = Vec::from_iter(sorts.zip(0..).map(|(sort, id)| Variable { id, sort }));
        let literal = |atom: &Atom, value| {
            let Feature { formula, parameters, .. } = &layout.features[atom.feature];
            let arguments = Vec::from_iter(atom.variables.iter().map(|&it| Term::from(variables[usize::from(it)])));
            formula.instantiate(parameters, &arguments).signed(value)
        };
        let (universal, existential) = variables.split_at(self.sorts.len());
        let cube = clause.cube.iter().map(|&(atom, value)| literal(&self.atoms[atom], !value));
        let equal = clause.distinct.iter().map(|&(a, b)| Formula::equal(variables[a].into(), variables[b].into()));
        let tail = clause.tail.map(|tail| {
            let literals = tail.each().map(|(at, value)| literal(&self.tails[tail.kind].1[at], value));
            Formula::exists(existential, layout.is_live(existential[0]) & Formula::all(literals))
        });
        let absent = universal.iter().map(|&variable| !layout.is_live(variable));
        Formula::forall(universal, Formula::any(absent.chain(cube).chain(equal).chain(tail))).renumbered(0)
    }
}

/// The cheapest atoms over variables of these sorts, or those that mention one more.
fn atoms(layout: &Layout, sorts: &[Sort], tail: Option<Sort>) -> Vec<Atom> {
    let (all, mut atoms) = (Vec::from_iter(sorts.iter().copied().chain(tail)), Vec::new());
    for (number, Feature { formula, parameters, cost }) in layout.features.iter().enumerate() {
        let of_sort =
            |it: &Variable| Vec::from_iter((0..all.len() as u8).filter(|&at| all[usize::from(at)] == it.sort));
        let options = Vec::from_iter(parameters.iter().map(of_sort));
        // A lemma says that a literal of its cube is false, and one of its tail true.
        let cost =
            [false, true].map(|value| cost + layout.alternations.price(formula, value == tail.is_some(), parameters));
        for tuple in tuples(options.iter().map(|options| options.len() as u32)) {
            let variables: SmallVec<_> =
                tuple.iter().zip(&options).map(|(&at, options)| options[at as usize]).collect();
            let is_own = |&variable: &u8| usize::from(variable) == sorts.len();
            let is_trivial = matches!(formula, Formula::Equal(Term::Variable(_), Term::Variable(_)))
                && (tail.is_none() || variables[0] >= variables[1]);
            if !is_trivial && (tail.is_none() || variables.iter().any(is_own)) {
                let price = |it: &u8| Some(layout.alternations.price_of_arrow(all[usize::from(*it)], tail?));
                let penalty = variables.iter().filter(|it| !is_own(it)).filter_map(price).max().unwrap_or(0);
                atoms.push(Atom {
                    feature: number,
                    offset: layout.offsets[number],
                    variables,
                    cost: cost.map(|it| it + penalty),
                });
            }
        }
    }
    let repeats = |atom: &Atom| (1..atom.variables.len()).any(|at| atom.variables[..at].contains(&atom.variables[at]));
    atoms.sort_by_key(|atom| (atom.cost[0].min(atom.cost[1]), repeats(atom)));
    atoms.truncate(if tail.is_some() { TAIL_ATOMS } else { Mask::BITS });
    atoms
}

/// What can be tested once so many variables have values, and what the next must differ from.
#[derive(Default)]
struct Level<'a> {
    literals: Vec<(&'a Atom, bool)>,
    differs_from: Vec<usize>,
}

/// A clause, ready to be tried on samples.
pub struct Test<'a> {
    sorts: &'a [Sort],
    levels: Vec<Level<'a>>,
    tail: Option<(Sort, Vec<(&'a Atom, bool)>)>,
}

impl Test<'_> {
    /// Values for which the clause is false, and in which lanes.
    pub fn breach(&self, sample: &[Wide], work: &mut u64) -> Option<(Values, Wide)> {
        let mut values = Values::default();
        self.extend(sample, &mut values, 0, Wide::ALL, work).map(|lanes| (values, lanes))
    }

    fn extend(&self, sample: &[Wide], values: &mut Values, bound: usize, lanes: Wide, work: &mut u64) -> Option<Wide> {
        let all = |lanes: Wide, literals: &[(&Atom, bool)], values: &Values| {
            literals.iter().fold(lanes, |lanes, &(atom, value)| lanes & sample[atom.entry(values)].is(value))
        };
        let level = &self.levels[bound];
        let mut lanes = all(lanes, &level.literals, values);
        *work += 1;
        if lanes.is_none() {
            return None;
        } else if let Some(&sort) = self.sorts.get(bound) {
            return (0..MEMBERS as u8).find_map(|member| {
                values[bound] = member;
                let is_new = level.differs_from.iter().all(|&other| values[other] != member);
                is_new.then(|| {
                    self.extend(sample, values, bound + 1, lanes & sample[Layout::presence(sort, member)], work)
                })?
            });
        }
        if let Some((sort, literals)) = &self.tail {
            for member in 0..MEMBERS as u8 {
                values[bound] = member;
                lanes = lanes & !all(sample[Layout::presence(*sort, member)], literals, values);
            }
            *work += MEMBERS as u64;
        }
        (!lanes.is_none()).then_some(lanes)
    }
}
