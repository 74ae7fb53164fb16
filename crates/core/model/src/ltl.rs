//! Linear temporal logic over numbered atoms, in negation normal form.
//!
//! Formulas live in a table that shares equal subformulas. A formula and its negation are one entry, so negating is
//! free and a chain of equivalences stays small.

use std::ops::Not;

use rustc_hash::FxHashMap;

use crate::Numbered;

/// A formula in an [`Ltl`] table. `!formula` is its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(u32);

/// The outermost operator of a formula, with negations pushed down to the atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Truth(bool),
    /// The atom has this value now.
    Atom(usize, bool),
    And(Formula, Formula),
    Or(Formula, Formula),
    Next(Formula),
    /// The second holds at some time, and the first until then.
    Until(Formula, Formula),
    /// The second holds up to and including the first time that the first holds, or for ever.
    Release(Formula, Formula),
}

/// Something that must hold at the next position. A word satisfies a formula if and only if obligations can be met from
/// position to position, and no `until` is put off at every position from some point on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Obligation {
    pub formula: Formula,
    /// It is an `until` that was due already.
    pub is_put_off: bool,
}

/// Sorted sets of obligations, of which one must be met. None includes another.
pub type Options = Vec<Vec<Obligation>>;

#[derive(Clone, Debug)]
pub struct Ltl {
    entries: Numbered<Operator>,
}

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    /// Its position in [`Ltl::formulas`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Operator {
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Next(_) | Self::Until(..) | Self::Release(..))
    }

    pub fn operands(self) -> impl Iterator<Item = Formula> {
        let pair = match self {
            Self::Truth(_) | Self::Atom(..) => [None, None],
            Self::Next(a) => [Some(a), None],
            Self::And(a, b) | Self::Or(a, b) | Self::Until(a, b) | Self::Release(a, b) => [Some(a), Some(b)],
        };
        pair.into_iter().flatten()
    }

    fn negated(self) -> Self {
        match self {
            Self::Truth(truth) => Self::Truth(!truth),
            Self::Atom(atom, value) => Self::Atom(atom, !value),
            Self::And(a, b) => Self::Or(!a, !b),
            Self::Or(a, b) => Self::And(!a, !b),
            Self::Next(a) => Self::Next(!a),
            Self::Until(a, b) => Self::Release(!a, !b),
            Self::Release(a, b) => Self::Until(!a, !b),
        }
    }
}

impl Default for Ltl {
    fn default() -> Self {
        Self { entries: [Operator::Truth(true)].into_iter().collect() }
    }
}

impl Ltl {
    pub fn operator(&self, formula: Formula) -> Operator {
        let entry = self.entries[formula.index() / 2];
        if formula.0 & 1 == 0 { entry } else { entry.negated() }
    }

    /// Every formula of the table, each after its operands.
    pub fn formulas(&self) -> impl DoubleEndedIterator<Item = Formula> + ExactSizeIterator + use<> {
        (0..2 * self.entries.len() as u32).map(Formula)
    }

    /// The subformulas of `root`, each after its operands, so `root` is the last.
    pub fn subformulas(&self, root: Formula) -> Vec<Formula> {
        let mut found: Numbered<Formula> = [root].into_iter().collect();
        let mut next = 0;
        while let Some(&formula) = found.get_index(next) {
            found.extend(self.operator(formula).operands());
            next += 1;
        }
        found.sort_unstable();
        found.into_iter().collect()
    }

    /// Whether it has no `until` and no `eventually`, so that a word that breaks it does so after finitely many steps.
    pub fn is_safety(&self, root: Formula) -> bool {
        !self.subformulas(root).into_iter().any(|formula| matches!(self.operator(formula), Operator::Until(..)))
    }

    /// How deep `next` nests in it. Once a word has repeated one letter more often than that, a safety formula that has
    /// not failed never does.
    pub fn lookahead(&self, root: Formula) -> usize {
        let mut depths = FxHashMap::default();
        for formula in self.subformulas(root) {
            let operator = self.operator(formula);
            let inner = operator.operands().map(|operand| depths[&operand]).max().unwrap_or(0);
            depths.insert(formula, inner + usize::from(matches!(operator, Operator::Next(_))));
        }
        depths[&root]
    }

    /// A formula without temporal operators that means the same on each word whose letters are all alike.
    pub fn on_constant_words(&mut self, root: Formula) -> Formula {
        let mut plain = FxHashMap::default();
        for formula in self.subformulas(root) {
            let own = match self.operator(formula) {
                Operator::Truth(_) | Operator::Atom(..) => formula,
                Operator::And(a, b) => self.and(plain[&a], plain[&b]),
                Operator::Or(a, b) => self.or(plain[&a], plain[&b]),
                Operator::Next(goal) | Operator::Until(_, goal) | Operator::Release(_, goal) => plain[&goal],
            };
            plain.insert(formula, own);
        }
        plain[&root]
    }

    /// The formula with this outermost operator.
    pub fn make(&mut self, operator: Operator) -> Formula {
        match operator {
            Operator::Truth(false) | Operator::Atom(_, false) | Operator::Or(..) | Operator::Release(..) => {
                !self.make(operator.negated())
            }
            Operator::And(a, b) if a == Formula::FALSE || b == Formula::FALSE => Formula::FALSE,
            Operator::And(Formula::TRUE, only) | Operator::And(only, Formula::TRUE) => only,
            Operator::And(a, b) if a == b => a,
            Operator::And(a, b) if a > b => self.make(Operator::And(b, a)),
            Operator::Next(a) if a.0 & 1 == 1 => !self.make(operator.negated()),
            _ => Formula(2 * self.entries.insert_full(operator).0 as u32),
        }
    }

    pub fn atom(&mut self, atom: usize) -> Formula {
        self.make(Operator::Atom(atom, true))
    }

    pub fn and(&mut self, a: Formula, b: Formula) -> Formula {
        self.make(Operator::And(a, b))
    }

    /// A conjunction, in a tree of logarithmic depth.
    pub fn all(&mut self, operands: &[Formula]) -> Formula {
        match operands.split_at(operands.len() / 2) {
            ([], rest) => rest.first().copied().unwrap_or(Formula::TRUE),
            (left, right) => {
                let (left, right) = (self.all(left), self.all(right));
                self.and(left, right)
            }
        }
    }

    pub fn or(&mut self, a: Formula, b: Formula) -> Formula {
        self.make(Operator::Or(a, b))
    }

    pub fn implies(&mut self, a: Formula, b: Formula) -> Formula {
        self.or(!a, b)
    }

    pub fn iff(&mut self, a: Formula, b: Formula) -> Formula {
        let (both, neither) = (self.and(a, b), self.and(!a, !b));
        self.or(both, neither)
    }

    pub fn next(&mut self, a: Formula) -> Formula {
        self.make(Operator::Next(a))
    }

    pub fn until(&mut self, a: Formula, b: Formula) -> Formula {
        self.make(Operator::Until(a, b))
    }

    pub fn release(&mut self, a: Formula, b: Formula) -> Formula {
        self.make(Operator::Release(a, b))
    }

    /// The weak until: `a` holds until `b` does, or for ever.
    pub fn unless(&mut self, a: Formula, b: Formula) -> Formula {
        let either = self.or(a, b);
        self.release(b, either)
    }

    pub fn always(&mut self, a: Formula) -> Formula {
        self.release(Formula::FALSE, a)
    }

    pub fn eventually(&mut self, a: Formula) -> Formula {
        self.until(Formula::TRUE, a)
    }

    /// The meaning of a formula on a word of `length` positions, where `holds(atom, position)` gives the atoms.
    ///
    /// With `loops_to`, the last position is followed by that one. Without it the word ends, and the answer is whether
    /// the formula has not yet failed: whatever it asks of later positions counts as true.
    pub fn holds_on(
        &self,
        root: Formula,
        length: usize,
        loops_to: Option<usize>,
        holds: impl Fn(usize, usize) -> bool,
    ) -> bool {
        self.truth_table(root, length, loops_to, holds)[root.index()].first().is_none_or(|truth| *truth)
    }

    /// The same for each subformula, by its [`Formula::index`], and for each position.
    pub fn truth_table(
        &self,
        root: Formula,
        length: usize,
        loops_to: Option<usize>,
        holds: impl Fn(usize, usize) -> bool,
    ) -> Vec<Vec<bool>> {
        let mut table: Vec<Vec<bool>> = vec![Vec::new(); self.formulas().len()];
        for formula in self.subformulas(root) {
            let operator = self.operator(formula);
            let mut row = vec![!matches!(operator, Operator::Until(..)); length];
            // The second pass carries values round the loop.
            for now in (0..length).rev().chain((0..length).rev()) {
                let later = |row: &[bool]| (now + 1 < length).then_some(now + 1).or(loops_to).is_none_or(|at| row[at]);
                let value = |operand: Formula| table[operand.index()][now];
                row[now] = match operator {
                    Operator::Truth(truth) => truth,
                    Operator::Atom(atom, wanted) => holds(atom, now) == wanted,
                    Operator::And(a, b) => value(a) && value(b),
                    Operator::Or(a, b) => value(a) || value(b),
                    Operator::Next(a) => later(&table[a.index()]),
                    Operator::Until(a, b) => value(b) || (value(a) && later(&row)),
                    Operator::Release(a, b) => value(b) && (value(a) || later(&row)),
                };
            }
            table[formula.index()] = row;
        }
        table
    }

    /// The ways to meet obligations at one position. `known` gives the truth there of each atom that it is asked for, and
    /// of any other formula that it can.
    pub fn advance<E>(
        &self,
        due: &[Obligation],
        known: &mut dyn FnMut(Formula) -> Result<Option<bool>, E>,
    ) -> Result<Options, E> {
        let mut step = Advance { ltl: self, known, done: FxHashMap::default() };
        due.iter().try_fold(vec![Vec::new()], |options, obligation| step.and(options, obligation.formula))
    }
}

impl Obligation {
    pub fn of(formula: Formula) -> Self {
        Self { formula, is_put_off: false }
    }
}

struct Advance<'a, E> {
    ltl: &'a Ltl,
    known: &'a mut dyn FnMut(Formula) -> Result<Option<bool>, E>,
    done: FxHashMap<Formula, Options>,
}

impl<E> Advance<'_, E> {
    fn options(&mut self, formula: Formula) -> Result<Options, E> {
        if let Some(options) = self.done.get(&formula) {
            return Ok(options.clone());
        }
        let again = |is_put_off| vec![vec![Obligation { formula, is_put_off }]];
        let options = match (self.known)(formula)?.map_or(self.ltl.operator(formula), Operator::Truth) {
            Operator::Truth(truth) => vec![Vec::new(); usize::from(truth)],
            Operator::Atom(..) => unreachable!("atoms are known"),
            Operator::And(a, b) => self.options(a).and_then(|first| self.and(first, b))?,
            Operator::Or(a, b) => self.options(a).and_then(|first| self.or(first, b))?,
            Operator::Next(a) => vec![vec![Obligation::of(a)]],
            Operator::Until(a, b) => self.and(again(true), a).and_then(|later| self.or(later, b))?,
            Operator::Release(a, b) => self.or(again(false), a).and_then(|rest| self.and(rest, b))?,
        };
        self.done.insert(formula, options.clone());
        Ok(options)
    }

    fn and(&mut self, first: Options, second: Formula) -> Result<Options, E> {
        if first.is_empty() {
            return Ok(first);
        }
        let second = self.options(second)?;
        Ok(least(first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).collect()))
    }

    fn or(&mut self, first: Options, second: Formula) -> Result<Options, E> {
        Ok(if first == [[]] { first } else { least([first, self.options(second)?].concat()) })
    }
}

fn least(mut options: Options) -> Options {
    for option in &mut options {
        option.sort_unstable();
        option.dedup();
    }
    options.sort_by_key(Vec::len);
    let mut kept = Options::new();
    for option in options {
        if !kept.iter().any(|smaller| smaller.iter().all(|obligation| option.binary_search(obligation).is_ok())) {
            kept.push(option);
        }
    }
    kept
}
