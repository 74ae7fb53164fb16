//! The integers as a sort, with arithmetic as functions.
//!
//! A prover that takes those for any functions is still right when it finds no model. Runs are sought and replayed in a window:
//! a few of the integers, and one more member for all others, which no step may meet.

use std::collections::BTreeSet;

use super::{Element, Formula, Sort, Symbol, Term, TransitionSystem, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Number(i64),
    Add,
    Subtract,
    Multiply,
    /// Euclid's, whose remainder is never negative. Neither says what a divisor of 0 gives.
    Divide,
    Remainder,
    Minimum,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Integers {
    sort: Sort,
    operations: Vec<(Symbol, Operation)>,
    /// The value of each member but the last, in a window.
    window: Vec<i64>,
}

impl Operation {
    pub(super) const BINARY: [(Self, &str); 6] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Remainder, "%"),
        (Self::Minimum, "min"),
    ];

    fn apply(self, operands: &[i64]) -> Option<i64> {
        match (self, operands) {
            (Self::Number(number), []) => Some(number),
            (Self::Add, &[a, b]) => a.checked_add(b),
            (Self::Subtract, &[a, b]) => a.checked_sub(b),
            (Self::Multiply, &[a, b]) => a.checked_mul(b),
            (Self::Divide, &[a, b]) => a.checked_div_euclid(b),
            (Self::Remainder, &[a, b]) => a.checked_rem_euclid(b),
            (Self::Minimum, &[a, b]) => Some(a.min(b)),
            _ => None,
        }
    }
}

impl Vocabulary {
    /// The sort, if it has been declared.
    pub fn integers(&self) -> Option<Sort> {
        self.integers.as_ref().map(|integers| integers.sort)
    }

    pub fn declare_integers(&mut self) -> Sort {
        self.integers().unwrap_or_else(|| {
            let sort = self.sort("int");
            let operations =
                Operation::BINARY.map(|(operation, sign)| (self.function(sign, &[sort; 2], sort), operation));
            self.integers = Some(Integers { sort, operations: operations.into(), window: Vec::new() });
            (0..=2).for_each(|number| _ = self.number(number));
            sort
        })
    }

    pub fn number(&mut self, number: i64) -> Term {
        let (sort, operation) = (self.declare_integers(), Operation::Number(number));
        if self.operations().all(|(_, other)| other != operation) {
            let symbol = self.function(number.to_string(), &[], sort);
            self.integers.iter_mut().for_each(|integers| integers.operations.push((symbol, operation)));
        }
        Term::constant(self.operator(operation))
    }

    pub fn operations(&self) -> impl Iterator<Item = (Symbol, Operation)> {
        self.integers.iter().flat_map(|integers| integers.operations.iter().copied())
    }

    pub fn operation(&self, symbol: Symbol) -> Option<Operation> {
        self.operations().find(|(own, _)| *own == symbol).map(|(_, operation)| operation)
    }

    pub fn operator(&self, operation: Operation) -> Symbol {
        self.operations().find(|(_, own)| *own == operation).expect("it has been declared").0
    }

    pub fn at_most(&self, low: Term, high: Term) -> Formula {
        Formula::equal(Term::Apply(self.operator(Operation::Minimum), vec![low.clone(), high]), low)
    }

    /// A formula in the symbols of an `earlier` stage of this vocabulary, which may lack some of its numbers. They become sums.
    pub fn restated(&self, formula: &Formula, earlier: &Self) -> Option<Formula> {
        let mut is_whole = true;
        let restated = formula.map_atoms(&mut |atom| {
            let terms =
                |terms: &[Term]| terms.iter().map(|term| self.restated_term(term, earlier)).collect::<Option<Vec<_>>>();
            let new = match atom {
                Formula::Atom(relation, arguments) => terms(arguments).map(|it| Formula::Atom(*relation, it)),
                Formula::Equal(a, b) => {
                    terms(&[a.clone(), b.clone()]).map(|it| Formula::equal(it[0].clone(), it[1].clone()))
                }
                _ => None,
            };
            is_whole &= new.is_some();
            new.unwrap_or(Formula::TRUE)
        });
        (is_whole && earlier.is_state_formula(&restated)).then_some(restated)
    }

    fn restated_term(&self, term: &Term, earlier: &Self) -> Option<Term> {
        let Term::Apply(symbol, arguments) = term else { return Some(term.clone()) };
        match self.operation(*symbol) {
            Some(Operation::Number(number)) => earlier.spelled(number),
            _ => Some(Term::Apply(
                *symbol,
                arguments.iter().map(|it| self.restated_term(it, earlier)).collect::<Option<_>>()?,
            )),
        }
    }

    /// A term for a number, from the numbers that have symbols.
    fn spelled(&self, number: i64) -> Option<Term> {
        let known =
            |number| self.operations().find(|it| it.1 == Operation::Number(number)).map(|it| Term::constant(it.0));
        let apply = |operation, a, b| Some(Term::Apply(self.operator(operation), vec![a, b]));
        known(number).or_else(|| match number {
            ..0 => apply(Operation::Subtract, known(0)?, self.spelled(number.checked_neg()?)?),
            0 | 1 => None,
            _ if number % 2 == 1 => apply(Operation::Add, self.spelled(number - 1)?, known(1)?),
            _ => apply(Operation::Multiply, self.spelled(number / 2)?, known(2)?),
        })
    }

    /// Whether it is an operation in a window.
    pub fn is_fixed(&self, symbol: Symbol) -> bool {
        self.operation(symbol).is_some() && self.integers.as_ref().is_some_and(|integers| !integers.window.is_empty())
    }

    /// In a window, what an operation gives. Any other symbol has no fixed table.
    pub fn fixed_value(&self, symbol: Symbol, tuple: &[Element]) -> Option<Element> {
        let (operation, window) = (self.operation(symbol)?, &self.integers.as_ref()?.window);
        let operands: Option<Vec<i64>> = tuple.iter().map(|member| window.get(*member as usize).copied()).collect();
        let value = operands.and_then(|operands| operation.apply(&operands));
        (!window.is_empty()).then(|| window.iter().position(|it| Some(*it) == value).unwrap_or(window.len()) as Element)
    }

    /// That no term of a formula leaves the window, whatever its variables are.
    pub fn stays_in_window(&self, formula: &Formula) -> Formula {
        let Some(Integers { sort, window, .. }) = &self.integers else { return Formula::TRUE };
        let mut terms = BTreeSet::new();
        formula.walk_terms(&mut |term| terms.extend((self.sort_of(term) == *sort).then_some(term)));
        Formula::all(terms.into_iter().map(|term| {
            let mut variables = BTreeSet::new();
            term.walk(&mut |part| variables.extend(if let Term::Variable(it) = part { Some(*it) } else { None }));
            Formula::forall(
                &Vec::from_iter(variables),
                !Formula::equal(term.clone(), Term::Member(*sort, window.len() as Element)),
            )
        }))
    }
}

impl TransitionSystem {
    /// The system on so many integers, with the one for all others: those near its numbers, then those near 0. Each of its runs is
    /// one of this system. A step that quantifies over the integers is never taken, and a goal that does never fails.
    pub fn in_window(&self, members: usize) -> Self {
        let mut system = self.clone();
        let Some(Integers { sort, operations, window }) = &mut system.vocabulary.integers else { return system };
        let numbers = operations
            .iter()
            .filter_map(|(_, it)| if let Operation::Number(number) = it { Some(*number) } else { None });
        let near =
            [0, 1, -1].into_iter().flat_map(|distance| numbers.clone().map(move |it| it.saturating_add(distance)));
        let mut values = crate::Numbered::default();
        for value in near.chain((1..).flat_map(|it| [2 * it, 2 * it + 1, -it])) {
            if values.len() + 1 >= members.max(2) {
                break;
            }
            values.insert(value);
        }
        *window = Vec::from_iter(values);
        window.sort_unstable();
        let (sort, names) = (*sort, window.iter().map(i64::to_string).chain(["another".into()]).collect());
        system.vocabulary.sorts[sort.index()].members = names;
        for edge in &mut system.edges {
            let values = edge.updates.iter().map(|update| update.reads());
            edge.guard = edge.guard.clone()
                & system.vocabulary.stays_in_window(&Formula::And(values.chain([edge.guard.clone()]).collect()));
        }
        for location in &mut system.locations {
            let weakened = |goal: &Formula| system.vocabulary.stays_in_window(goal).implies(goal.clone());
            location.safe = Formula::all(location.safe.conjuncts().iter().map(weakened));
        }
        system
    }
}
