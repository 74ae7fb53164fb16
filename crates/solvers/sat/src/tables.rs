//! Structures of bounded size whose entries are bits of a [`Logic`], and formulas evaluated on them.

use smallvec::{SmallVec, smallvec};
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{
    Assignment, Element, Formula, Sort, Structure, Symbol, Term, Update, Value, Variable, Vocabulary, tuples,
};

use crate::Logic;

/// The most bits in one table.
const TABLE_LIMIT: usize = 1 << 21;

/// The elements that a term can denote, each with the condition on which it does.
type Cases<B> = SmallVec<[(B, Element); 4]>;

/// A relation has one bit for each tuple. A function has one for each tuple and value.
#[derive(Clone)]
pub struct Tables<'a, B> {
    vocabulary: &'a Vocabulary,
    budget: &'a Budget,
    /// For each sort, which elements exist: the first, and some that follow it without a gap. Quantifiers and
    /// functions range over those, so entries about the others are never read.
    present: Vec<Vec<B>>,
    tables: Vec<Vec<B>>,
}

impl<'a, B: Copy + Eq + std::ops::Not<Output = B>> Tables<'a, B> {
    /// No symbol has a table yet.
    pub fn new(vocabulary: &'a Vocabulary, present: Vec<Vec<B>>, budget: &'a Budget) -> Self {
        Self { vocabulary, budget, present, tables: vec![Vec::new(); vocabulary.symbols().len()] }
    }

    pub fn map<C>(&self, value: impl Fn(B) -> C) -> Tables<'a, C> {
        let map = |rows: &Vec<Vec<B>>| rows.iter().map(|bits| bits.iter().map(|&bit| value(bit)).collect()).collect();
        Tables {
            vocabulary: self.vocabulary,
            budget: self.budget,
            present: map(&self.present),
            tables: map(&self.tables),
        }
    }

    pub fn present(&self, sort: Sort) -> &[B] {
        &self.present[sort.index()]
    }

    pub fn size(&self, sort: Sort) -> u32 {
        self.present(sort).len() as u32
    }

    pub fn table(&self, symbol: Symbol) -> &[B] {
        &self.tables[symbol.index()]
    }

    pub fn replace(&mut self, symbol: Symbol, table: Vec<B>) {
        self.tables[symbol.index()] = table;
    }

    /// The number of tuples of `symbol`.
    pub fn rows(&self, symbol: Symbol) -> Result<usize, Stop> {
        let grow = |rows: usize, &sort| Some(rows * self.present(sort).len()).filter(|&rows| rows <= TABLE_LIMIT);
        self.vocabulary[symbol].parameters.iter().try_fold(1, grow).ok_or(Stop::Capacity)
    }

    /// Lets `symbol` have any table, unless it is an operation on a window of the integers.
    pub fn forget(&mut self, logic: &mut impl Logic<Bit = B>, symbol: Symbol) -> Result<(), Stop> {
        let rows = self.rows(symbol)?;
        self.tables[symbol.index()] = match self.vocabulary[symbol].result {
            None => logic.free(rows),
            Some(sort) if self.vocabulary.is_fixed(symbol) => {
                let sizes = self.vocabulary[symbol].parameters.iter().map(|&sort| self.size(sort));
                let (values, truth) = (tuples(sizes).map(|it| self.vocabulary.fixed_value(symbol, &it)), logic.truth());
                values.flat_map(|value| (0..self.size(sort)).map(move |it| signed(truth, Some(it) == value))).collect()
            }
            Some(sort) => (0..rows).flat_map(|_| logic.one_of(self.present(sort))).collect(),
        };
        Ok(())
    }

    /// The table that `update` gives its symbol.
    pub fn updated(&self, logic: &mut impl Logic<Bit = B>, update: &Update) -> Result<Vec<B>, Stop> {
        let mut table = Vec::with_capacity(self.table(update.symbol).len());
        for tuple in tuples(update.parameters.iter().map(|parameter| self.size(parameter.sort))) {
            self.budget.check()?;
            let assignment = &mut update.parameters.iter().copied().zip(tuple).collect();
            match &update.value {
                Value::Relation(formula) => table.push(self.evaluate(logic, formula, assignment)?),
                Value::Function(cases) => {
                    let (start, width) = (table.len(), self.width(update.symbol));
                    table.extend_from_slice(&self.table(update.symbol)[start..start + width]);
                    for (when, term) in cases.iter().rev() {
                        let (when, values) =
                            (self.evaluate(logic, when, assignment)?, self.cases(logic, term, assignment));
                        for (bit, element) in table[start..].iter_mut().zip(0..) {
                            let is = values.iter().find(|case| case.1 == element).map_or(!logic.truth(), |case| case.0);
                            *bit = logic.select(when, is, *bit);
                        }
                    }
                }
            }
        }
        Ok(table)
    }

    fn width(&self, symbol: Symbol) -> usize {
        self.vocabulary[symbol].result.map_or(1, |sort| self.present(sort).len())
    }

    pub fn evaluate(
        &self,
        logic: &mut impl Logic<Bit = B>,
        formula: &Formula,
        assignment: &mut Assignment,
    ) -> Result<B, Stop> {
        let truth = logic.truth();
        Ok(match formula {
            Formula::Bool(value) => signed(truth, *value),
            Formula::Atom(relation, arguments) if let Some(row) = self.fixed_row(arguments, assignment) => {
                self.table(*relation)[row]
            }
            Formula::Atom(relation, arguments) => {
                let rows = self.selected_rows(logic, *relation, arguments, assignment);
                self.column(logic, *relation, &rows, 0)
            }
            Formula::Equal(left, right) => {
                let (left, right) = (self.cases(logic, left, assignment), self.cases(logic, right, assignment));
                let both = |&(is, element): &(B, Element)| {
                    right.iter().find(|case| case.1 == element).map(|case| logic.all(&[is, case.0]))
                };
                let ways: SmallVec<[B; 8]> = left.iter().filter_map(both).collect();
                logic.any(&ways)
            }
            Formula::Not(inner) => !self.evaluate(logic, inner, assignment)?,
            Formula::And(parts) | Formula::Or(parts) => {
                let (conjunction, mut bits) = (matches!(formula, Formula::And(_)), SmallVec::<[B; 8]>::new());
                for part in parts {
                    bits.push(signed(self.evaluate(logic, part, assignment)?, conjunction));
                    if bits.last() == Some(&!truth) {
                        break;
                    }
                }
                signed(logic.all(&bits), conjunction)
            }
            Formula::Iff(sides) => {
                let left = self.evaluate(logic, &sides[0], assignment)?;
                let right = self.evaluate(logic, &sides[1], assignment)?;
                logic.select(left, right, !right)
            }
            Formula::Forall(scope) => !self.can_make(logic, &scope.body, false, &scope.variables, assignment)?,
            Formula::Exists(scope) => self.can_make(logic, &scope.body, true, &scope.variables, assignment)?,
        })
    }

    fn can_make(
        &self,
        logic: &mut impl Logic<Bit = B>,
        body: &Formula,
        wanted: bool,
        variables: &[Variable],
        assignment: &mut Assignment,
    ) -> Result<B, Stop> {
        let Some((&variable, rest)) = variables.split_first() else {
            return Ok(signed(self.evaluate(logic, body, assignment)?, wanted));
        };
        self.budget.check()?;
        let mut ways = SmallVec::<[B; 8]>::new();
        for (&present, element) in self.present(variable.sort).iter().zip(0..) {
            assignment.push((variable, element));
            let works = self.can_make(logic, body, wanted, rest, assignment)?;
            assignment.pop();
            ways.push(logic.all(&[present, works]));
        }
        Ok(logic.any(&ways))
    }

    fn cases(&self, logic: &mut impl Logic<Bit = B>, term: &Term, assignment: &Assignment) -> Cases<B> {
        let truth = logic.truth();
        match term {
            Term::Variable(variable) => smallvec![(truth, value(*variable, assignment))],
            Term::Member(_, member) => smallvec![(truth, *member)],
            Term::Apply(function, arguments) => {
                let rows = self.selected_rows(logic, *function, arguments, assignment);
                let case = |value| (self.column(logic, *function, &rows, value), value as Element);
                (0..self.width(*function)).map(case).filter(|case| case.0 != !truth).collect()
            }
        }
    }

    /// The row that `arguments` pick, if they are all variables.
    fn fixed_row(&self, arguments: &[Term], assignment: &Assignment) -> Option<usize> {
        arguments.iter().try_fold(0, |row, argument| match *argument {
            Term::Variable(variable) => {
                Some(row * self.present(variable.sort).len() + value(variable, assignment) as usize)
            }
            _ => None,
        })
    }

    /// The rows of the table of `symbol` that `arguments` can pick.
    fn selected_rows(
        &self,
        logic: &mut impl Logic<Bit = B>,
        symbol: Symbol,
        arguments: &[Term],
        assignment: &Assignment,
    ) -> Cases<B> {
        let mut rows: Cases<B> = smallvec![(logic.truth(), 0)];
        for (argument, &sort) in arguments.iter().zip(&self.vocabulary[symbol].parameters) {
            let (cases, size) = (self.cases(logic, argument, assignment), self.size(sort));
            let pairs = rows.iter().flat_map(|&row| cases.iter().map(move |&case| (row, case)));
            rows =
                pairs.map(|((picked, row), (is, element))| (logic.all(&[picked, is]), row * size + element)).collect();
        }
        rows
    }

    fn column(&self, logic: &mut impl Logic<Bit = B>, symbol: Symbol, rows: &Cases<B>, column: usize) -> B {
        let (table, width) = (self.table(symbol), self.width(symbol));
        let entry = |&(picked, row): &(B, u32)| logic.all(&[picked, table[row as usize * width + column]]);
        let ways: SmallVec<[B; 8]> = rows.iter().map(entry).collect();
        logic.any(&ways)
    }

    /// The structure that these `tables` describe when bits have the given values.
    pub fn read(&self, tables: &[(Symbol, Vec<B>)], value: impl Fn(B) -> bool) -> Structure {
        let size = |present: &Vec<B>| present.iter().filter(|&&bit| value(bit)).count() as u32;
        let mut structure = Structure::new(self.present.iter().map(size).collect());
        for (symbol, table) in tables {
            let info = &self.vocabulary[*symbol];
            let all_tuples = tuples(info.parameters.iter().map(|&sort| self.size(sort)));
            for (tuple, bits) in all_tuples.zip(table.chunks(self.width(*symbol))) {
                let exists = tuple.iter().zip(&info.parameters).all(|(&element, &sort)| element < structure.size(sort));
                if let Some(position) = bits.iter().position(|&bit| value(bit)).filter(|_| exists) {
                    structure.set(*symbol, &tuple, if info.result.is_some() { position as Element } else { 1 });
                }
            }
        }
        structure
    }
}

fn value(variable: Variable, assignment: &Assignment) -> Element {
    assignment.iter().rfind(|(bound, _)| *bound == variable).expect("every variable has a value").1
}

fn signed<B: std::ops::Not<Output = B>>(bit: B, positive: bool) -> B {
    if positive { bit } else { !bit }
}
