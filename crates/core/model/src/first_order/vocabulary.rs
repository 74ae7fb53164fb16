//! The sorts and symbols that formulas are made of.

use std::ops::Index;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Formula, Term, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Sort(pub u32);

/// A relation or a function. A constant is a function without parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Symbol(pub u32);

impl Sort {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortInfo {
    pub name: String,
    /// The members of an enumeration. Any other sort lists none, and has any finite size from one up.
    pub members: Vec<String>,
}

impl SortInfo {
    pub fn is_enumeration(&self) -> bool {
        !self.members.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymbolInfo {
    pub name: String,
    pub parameters: Vec<Sort>,
    /// The sort of a function's values. A relation has none.
    pub result: Option<Sort>,
    /// An input is no part of the state: each step gives it any value afresh.
    pub input: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vocabulary {
    pub(super) sorts: Vec<SortInfo>,
    symbols: Vec<SymbolInfo>,
    pub(super) integers: Option<super::arithmetic::Integers>,
}

impl Vocabulary {
    pub fn sort(&mut self, name: impl Into<String>) -> Sort {
        self.enumeration(name, Vec::new())
    }

    pub fn enumeration(&mut self, name: impl Into<String>, members: Vec<String>) -> Sort {
        self.sorts.push(SortInfo { name: name.into(), members });
        Sort(self.sorts.len() as u32 - 1)
    }

    pub fn relation(&mut self, name: impl Into<String>, parameters: &[Sort]) -> Symbol {
        self.declare(name.into(), parameters, None, false)
    }

    pub fn function(&mut self, name: impl Into<String>, parameters: &[Sort], result: Sort) -> Symbol {
        self.declare(name.into(), parameters, Some(result), false)
    }

    /// An input relation or function. An action's parameter is an input constant.
    pub fn input(&mut self, name: impl Into<String>, parameters: &[Sort], result: Option<Sort>) -> Symbol {
        self.declare(name.into(), parameters, result, true)
    }

    fn declare(&mut self, name: String, parameters: &[Sort], result: Option<Sort>, input: bool) -> Symbol {
        self.symbols.push(SymbolInfo { name, parameters: parameters.to_vec(), result, input });
        Symbol(self.symbols.len() as u32 - 1)
    }

    pub fn sorts(&self) -> impl ExactSizeIterator<Item = Sort> + use<> {
        (0..self.sorts.len() as u32).map(Sort)
    }

    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol> + use<> {
        (0..self.symbols.len() as u32).map(Symbol)
    }

    pub fn sort_named(&self, name: &str) -> Option<Sort> {
        self.sorts().find(|&sort| self[sort].name == name)
    }

    pub fn symbol_named(&self, name: &str) -> Option<Symbol> {
        self.symbols().find(|&symbol| self[symbol].name == name)
    }

    /// `wanted`, lengthened until no symbol has that name.
    pub fn unused_name(&self, wanted: impl Into<String>) -> String {
        let mut name = wanted.into();
        while self.symbol_named(&name).is_some() {
            name.push('_');
        }
        name
    }

    /// The constants of the state, with their sorts.
    pub fn constants(&self) -> impl Iterator<Item = (Symbol, Sort)> {
        let constant = |info: &SymbolInfo| info.result.filter(|_| info.parameters.is_empty() && !info.input);
        self.symbols().filter_map(move |symbol| Some((symbol, constant(&self[symbol])?)))
    }

    /// One variable for each parameter of `symbol`, numbered from `first`.
    pub fn parameters(&self, symbol: Symbol, first: u32) -> Vec<Variable> {
        self[symbol].parameters.iter().zip(first..).map(|(&sort, id)| Variable { id, sort }).collect()
    }

    pub fn sort_of(&self, term: &Term) -> Sort {
        match *term {
            Term::Variable(Variable { sort, .. }) | Term::Member(sort, _) => sort,
            Term::Apply(function, _) => self[function].result.expect("a term applies a function"),
        }
    }

    /// Whether `formula`, which may come from a file, is closed and well sorted and reads no input.
    pub fn is_state_formula(&self, formula: &Formula) -> bool {
        self.well_sorted(formula, &mut Vec::new())
    }

    fn well_sorted(&self, formula: &Formula, bound: &mut Vec<Variable>) -> bool {
        match formula {
            Formula::Bool(_) => true,
            Formula::Atom(relation, arguments) => self.checked_result(*relation, arguments, bound) == Some(None),
            Formula::Equal(left, right) => {
                let sort = self.checked_sort(left, bound);
                sort.is_some() && sort == self.checked_sort(right, bound)
            }
            Formula::Not(inner) => self.well_sorted(inner, bound),
            Formula::And(parts) | Formula::Or(parts) => parts.iter().all(|part| self.well_sorted(part, bound)),
            Formula::Iff(sides) => sides.iter().all(|side| self.well_sorted(side, bound)),
            Formula::Forall(scope) | Formula::Exists(scope) => {
                let variables = &scope.variables;
                let sound = |(index, variable): (usize, &Variable)| {
                    variable.sort.index() < self.sorts.len()
                        && variable.id <= u32::from(u16::MAX)
                        && !variables[..index].contains(variable)
                };
                bound.extend(variables);
                let fine = variables.iter().enumerate().all(sound) && self.well_sorted(&scope.body, bound);
                bound.truncate(bound.len() - variables.len());
                fine
            }
        }
    }

    fn checked_sort(&self, term: &Term, bound: &[Variable]) -> Option<Sort> {
        match term {
            Term::Variable(variable) => bound.contains(variable).then_some(variable.sort),
            Term::Member(sort, member) => self.sorts.get(sort.index())?.members.get(*member as usize).map(|_| *sort),
            Term::Apply(function, arguments) => self.checked_result(*function, arguments, bound)?,
        }
    }

    fn checked_result(&self, symbol: Symbol, arguments: &[Term], bound: &[Variable]) -> Option<Option<Sort>> {
        let info = self.symbols.get(symbol.index()).filter(|info| !info.input)?;
        let sorts = arguments.iter().map(|argument| self.checked_sort(argument, bound));
        sorts.eq(info.parameters.iter().copied().map(Some)).then_some(info.result)
    }
}

impl Index<Sort> for Vocabulary {
    type Output = SortInfo;

    fn index(&self, sort: Sort) -> &SortInfo {
        &self.sorts[sort.index()]
    }
}

impl Index<Symbol> for Vocabulary {
    type Output = SymbolInfo;

    fn index(&self, symbol: Symbol) -> &SymbolInfo {
        &self.symbols[symbol.index()]
    }
}
