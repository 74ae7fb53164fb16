//! The cheapest lemma that is true of all samples and false of one state.
//!
//! For each choice of the state's members this is a hitting set: the cube must miss every row in which the tail is false. Rows
//! are drawn from the samples only where they refute a candidate, and are kept for later states.

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Formula, Sort};

use super::family::{Clause, Family, Layout, MOST_VARIABLES, Row, TAIL_ATOMS, Tail, Values};
use super::instance::MEMBERS;
use super::mask::Mask;
use super::wide::Wide;

/// Steps of the search in one unit of work.
const STEPS_PER_WORK: u64 = 12;
const MOST_COST: usize = 8;

/// The features of 512 states, as their [`Layout`] says.
pub type Sample = Vec<Wide>;

pub struct Separator<'a> {
    pub layout: Layout,
    budget: &'a Budget,
    /// The one that last refuted a candidate comes first. Each is marked if its states need not be reachable.
    samples: Vec<(Sample, bool)>,
    families: Vec<(Family, Vec<Row>)>,
    numbers: FxHashMap<Vec<Sort>, usize>,
}

/// Some members of the state.
struct Target {
    family: usize,
    row: Row,
    /// By cost, its literals that cost no more.
    affordable: [Mask; MOST_COST],
}

impl Target {
    fn new(number: usize, family: &Family, row: Row) -> Self {
        let mut affordable = [Mask::default(); MOST_COST];
        for (at, atom) in family.atoms.iter().enumerate() {
            let cost = usize::from(atom.cost[usize::from(row.truths.has(at))]).min(MOST_COST - 1);
            affordable[cost] = affordable[cost].with(at);
        }
        (1..MOST_COST).for_each(|cost| affordable[cost] = affordable[cost] | affordable[cost - 1]);
        Self { family: number, row, affordable }
    }
}

impl<'a> Separator<'a> {
    pub fn new(layout: Layout, budget: &'a Budget) -> Self {
        Self { layout, budget, samples: Vec::new(), families: Vec::new(), numbers: FxHashMap::default() }
    }

    pub fn add(&mut self, sample: Sample, is_assumed: bool) {
        self.samples.push((sample, is_assumed));
    }

    /// Keeps only the reachable samples, and tells whether there were others.
    pub fn forget_assumed(&mut self) -> bool {
        let had_some = self.samples.extract_if(.., |(_, is_assumed)| *is_assumed).count() > 0;
        self.families.iter_mut().filter(|_| had_some).for_each(|(_, rows)| rows.clear());
        had_some
    }

    /// A lemma with a cost in this range, and its cost. Each variable and each plain literal costs 1.
    pub fn separate(
        &mut self,
        state: &[bool],
        costs: std::ops::RangeInclusive<u8>,
    ) -> Result<Option<(Formula, u8)>, Stop> {
        let (mut targets, mut open) = (Vec::new(), Vec::new());
        let mut variables = 0..=MOST_VARIABLES;
        for cost in costs {
            // More variables than that would not all be used.
            while *variables.start() <= (2 * usize::from(cost) / 3).min(MOST_VARIABLES - usize::from(cost < 13))
                && let Some(count) = variables.next()
            {
                self.choose(state, count, &mut Vec::new(), &mut targets)?;
            }
            for Target { family, row: target, affordable } in &targets {
                let (family, rows) = &mut self.families[*family];
                let mut search = Search {
                    family,
                    rows,
                    target,
                    samples: &mut self.samples,
                    budget: self.budget,
                    affordable,
                    open: &mut open,
                    committed: Vec::new(),
                    steps: 0,
                };
                let found = search.run(cost - family.sorts.len() as u8)?;
                if let Some(clause) = found.map(|clause| search.generalised(clause)) {
                    return Ok(Some((family.formula(&self.layout, &clause), cost)));
                }
            }
        }
        Ok(None)
    }

    /// Adds a target for each way to choose so many members in all.
    fn choose(
        &mut self,
        state: &[bool],
        count: usize,
        chosen: &mut Vec<(Sort, u8)>,
        targets: &mut Vec<Target>,
    ) -> Result<(), Stop> {
        if chosen.len() == count {
            let (sorts, mut values) = (Vec::from_iter(chosen.iter().map(|it| it.0)), Values::default());
            values.iter_mut().zip(&*chosen).for_each(|(value, it)| *value = it.1);
            let family = *self.numbers.entry(sorts).or_insert_with_key(|sorts| {
                self.families.push((Family::new(&self.layout, sorts.clone()), Vec::new()));
                self.families.len() - 1
            });
            let own = &self.families[family].0;
            targets.push(Target::new(family, own, own.row(|entry| state[entry], values)));
            return self.budget.spend(40);
        }
        for sort in self.layout.sorts.clone() {
            for member in (0..MEMBERS as u8).filter(|&member| state[Layout::presence(sort, member)]) {
                if chosen.last().is_none_or(|last| *last < (sort, member)) {
                    chosen.push((sort, member));
                    self.choose(state, count, chosen, targets)?;
                    chosen.pop();
                }
            }
        }
        Ok(())
    }
}

struct Search<'s> {
    family: &'s Family,
    rows: &'s mut Vec<Row>,
    target: &'s Row,
    samples: &'s mut Vec<(Sample, bool)>,
    budget: &'s Budget,
    affordable: &'s [Mask; MOST_COST],
    /// For each step of the search, the rows that its cube does not miss, and where they differ from the target.
    open: &'s mut Vec<(u32, Mask)>,
    /// The rows that are left to the tail.
    committed: Vec<usize>,
    steps: u64,
}

/// A step of the search.
#[derive(Clone, Copy)]
struct Node {
    cube: Mask,
    /// An earlier branch had them.
    banned: Mask,
    funds: u8,
    /// The cheapest for the committed rows, and what it costs.
    tail: Option<(Tail, u8)>,
}

impl Search<'_> {
    fn run(&mut self, funds: u8) -> Result<Option<Clause>, Stop> {
        self.step(Node { cube: Mask::default(), banned: Mask::default(), funds, tail: None }, 0, 0)
    }

    /// The open rows of the parent start at `inherited`, and it knew so many rows.
    fn step(&mut self, node: Node, inherited: usize, known: usize) -> Result<Option<Clause>, Stop> {
        let start = self.open.len();
        // Most steps are for a last literal, and fail after a few rows.
        if node.funds <= 1 && node.tail.is_none() {
            let mut common = self.affordable[usize::from(node.funds)] & !node.banned;
            let mut rows = self.open[inherited..]
                .iter()
                .map(|it| it.1)
                .filter(|differences| (*differences & node.cube).is_empty());
            let is_hopeless = rows.any(|differences| {
                self.steps += 2;
                common = common & differences;
                common.is_empty()
            });
            if is_hopeless {
                return Ok(None);
            }
        }
        for at in inherited..start {
            if (self.open[at].1 & node.cube).is_empty() {
                self.open.push(self.open[at]);
            }
        }
        self.steps += 8 + (start - inherited) as u64 / 2;
        let found = self.branch(node, start, known);
        self.open.truncate(start);
        self.budget.spend(std::mem::take(&mut self.steps) / STEPS_PER_WORK).and(found)
    }

    /// Opens the rows that were drawn since there were so many.
    fn catch_up(&mut self, cube: Mask, known: &mut usize) {
        let rows = (*known..self.rows.len()).map(|row| (row as u32, self.rows[row].truths ^ self.target.truths));
        self.open.extend(rows.filter(|(_, differences)| (*differences & cube).is_empty()));
        self.steps += (self.rows.len() - std::mem::replace(known, self.rows.len())) as u64;
    }

    fn branch(&mut self, mut node: Node, start: usize, mut known: usize) -> Result<Option<Clause>, Stop> {
        loop {
            self.catch_up(node.cube, &mut known);
            let spare = node.funds - node.tail.map_or(0, |it| it.1);
            let allowed = self.affordable[usize::from(spare).min(MOST_COST - 1)] & !node.banned;
            let (mut hardest, mut fewest, mut common) = (None, u32::MAX, allowed);
            // A last literal must miss all rows, unless a tail might take some.
            let is_last = spare == 1 && node.tail.is_none();
            for &(row, differences) in &self.open[start..] {
                self.steps += 1;
                if is_last {
                    common = common & differences;
                    hardest = Some((row as usize, common));
                    if common.is_empty() {
                        return Ok(None);
                    }
                    continue;
                }
                let count = (differences & allowed).count();
                if count < fewest && node.tail.is_none_or(|(tail, _)| !tail.holds(&self.rows[row as usize])) {
                    (hardest, fewest) = (Some((row as usize, differences & allowed)), count);
                    if count == 0 {
                        break;
                    }
                }
            }
            let Some((row, options)) = hardest else {
                let clause = self.clause(node);
                match self.refuting_row(&clause) {
                    Some(row) => self.rows.push(row),
                    None => return Ok(Some(clause)),
                }
                continue;
            };
            for atom in options.atoms() {
                let cost = self.family.atoms[atom].cost[usize::from(self.target.truths.has(atom))];
                self.catch_up(node.cube, &mut known);
                let found =
                    self.step(Node { cube: node.cube.with(atom), funds: node.funds - cost, ..node }, start, known)?;
                if found.is_some() {
                    return Ok(found);
                }
                node.banned = node.banned.with(atom);
            }
            self.committed.push(row);
            node.tail = (node.tail.map_or(2, |it| it.1)..=node.funds).find_map(|cost| Some((self.tail(cost)?, cost)));
            let found = if node.tail.is_some() { self.branch(node, start, known) } else { Ok(None) };
            self.committed.pop();
            return found;
        }
    }

    /// One that is false in the target and true in the committed rows, for these funds.
    fn tail(&mut self, funds: u8) -> Option<Tail> {
        self.family.openings.iter().find_map(|&(tail, price)| {
            let is_possible = funds > price && self.committed.iter().all(|&row| tail.holds(&self.rows[row]));
            is_possible.then(|| self.complete(tail, 0, funds - price))?
        })
    }

    fn complete(&mut self, tail: Tail, mut banned: u128, funds: u8) -> Option<Tail> {
        let Some(member) = tail.witnesses(self.target).next() else { return Some(tail) };
        let excluded =
            if funds == 1 { tail.witnesses(self.target).fold(0, |any, truths| any | truths) } else { member };
        let possible = |&row: &usize| tail.witnesses(&self.rows[row]).fold(0, |any, truths| any | truths);
        let mut options = self.committed.iter().map(possible).fold(!excluded & !banned, |all, literals| all & literals);
        self.steps += 2 + 2 * self.committed.len() as u64;
        while options != 0 {
            let literal = options.trailing_zeros() as usize;
            options &= options - 1;
            let cost = self.family.tails[tail.kind].1[literal % TAIL_ATOMS].cost[literal / TAIL_ATOMS];
            let longer = Tail { literals: tail.literals | 1 << literal, ..tail };
            let found = match funds.checked_sub(cost) {
                Some(0) => Some(longer).filter(|tail| !tail.holds(self.target)),
                rest => rest.and_then(|funds| self.complete(longer, banned, funds)),
            };
            if found.is_some() {
                return found;
            }
            banned |= 1 << literal;
        }
        None
    }

    fn clause(&self, node: Node) -> Clause {
        let cube = node.cube.atoms().map(|atom| (atom, self.target.truths.has(atom))).collect();
        Clause { cube, tail: node.tail.map(|it| it.0), distinct: self.family.distinct() }
    }

    fn refuting_row(&mut self, clause: &Clause) -> Option<Row> {
        let test = self.family.test(clause);
        let (at, (values, lanes)) =
            self.samples.iter().enumerate().find_map(|(at, it)| Some((at, test.breach(&it.0, &mut self.steps)?)))?;
        self.samples[..=at].rotate_right(1);
        self.steps += 50 * STEPS_PER_WORK;
        Some(self.family.closest_row(&self.samples[0].0, values, lanes, self.target.truths))
    }

    /// Without the assumptions that variables differ, where it can do without them.
    fn generalised(&mut self, mut clause: Clause) -> Clause {
        for pair in clause.distinct.clone() {
            let stronger = Clause {
                distinct: clause.distinct.iter().copied().filter(|it| *it != pair).collect(),
                ..clause.clone()
            };
            if self.refuting_row(&stronger).is_none() {
                clause = stronger;
            }
        }
        clause
    }
}
