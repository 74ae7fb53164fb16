//! Formulas over several runs: HyperLTL (Clarkson et al., 2014), whose atoms compare data. [`crate::runs`] says what the
//! runs are.

use std::borrow::Cow;

use twinproof_source::Span;

use crate::ltl::{Formula, Ltl};
use crate::{Expr, State, System, Value};

/// A quantifier prefix and a temporal body.
#[derive(Clone, Debug)]
pub struct TraceFormula {
    /// The outermost first.
    pub prefix: Vec<Quantifier>,
    /// Conditions on one state of each run. They read the parts of all runs in a row.
    pub atoms: Vec<Expr>,
    /// Its atoms are positions in `atoms`.
    pub ltl: Ltl,
    pub body: Formula,
    pub ending: Ending,
    /// A condition like the atoms, which may be an invariant. No verdict depends on it.
    pub hint: Option<Expr>,
    /// The left sides of its implications. No verdict depends on them.
    pub premises: Vec<Premise>,
    /// It is refused if a system has no run, or has an assignment that no run shows. Other tools' formats allow both.
    pub needs_runs: bool,
    /// Its alternations have no meaning if a run of a composition ends.
    pub(crate) needs_endless_runs: bool,
    /// The body without the demand that existential runs keep up, if only compositions may end.
    pub(crate) if_no_run_ends: Option<Body>,
    /// A run that ends without any observation is no run. This is the formula that observes it at its end, where that may
    /// give another verdict.
    pub with_skipping_runs: Option<Box<TraceFormula>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub atoms: Vec<Expr>,
    pub formula: Formula,
}

/// What becomes of a run that ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It stays in its last observation for ever.
    Stays,
    /// It counts as far as it got, like one that is cut: Nießen and Weissenbacher's reading.
    Stops,
}

#[derive(Clone, Debug)]
pub struct Premise {
    pub condition: Expr,
    /// Whether it is read at the first observation only.
    pub is_initial: bool,
}

#[derive(Clone, Debug)]
pub struct Quantifier {
    pub universal: bool,
    /// The name of the run.
    pub name: String,
    pub system: System,
    /// Where the parts of this run start in the state that the atoms read.
    pub first_part: usize,
    /// A condition like the atoms, after which the run's state stays as it is. There is none if it cannot end.
    pub ended: Option<Expr>,
    pub span: Span,
}

impl Quantifier {
    pub fn new(universal: bool, name: &str, system: System, first_part: usize, span: Span) -> Self {
        Self { universal, name: name.to_owned(), system, first_part, ended: None, span }
    }
}

impl TraceFormula {
    /// How many runs one formula may name.
    pub const MAX_RUNS: usize = 32;

    /// With [`Ending::Stays`], programs that can end need [`crate::runs::Draft`].
    pub fn new(prefix: Vec<Quantifier>, atoms: Vec<Expr>, ltl: Ltl, body: Formula, ending: Ending) -> Self {
        let (hint, premises, needs_runs, needs_endless_runs, if_no_run_ends, with_skipping_runs) = Default::default();
        Self {
            prefix,
            atoms,
            ltl,
            body,
            ending,
            hint,
            premises,
            needs_runs,
            needs_endless_runs,
            if_no_run_ends,
            with_skipping_runs,
        }
    }

    /// That a condition holds at each observation, for as long as the runs last.
    pub fn always(prefix: Vec<Quantifier>, condition: Expr) -> Self {
        let mut ltl = Ltl::default();
        let atom = ltl.atom(0);
        let body = ltl.always(atom);
        Self::new(prefix, vec![condition], ltl, body, Ending::Stops)
    }

    /// That a premise is never true, on any runs.
    pub fn denying(&self, premise: &Premise) -> Self {
        let (mut prefix, mut ltl) = (self.prefix.clone(), Ltl::default());
        prefix.iter_mut().for_each(|run| run.universal = true);
        let denial = !ltl.atom(0);
        let body = if premise.is_initial { denial } else { ltl.always(denial) };
        Self::new(prefix, vec![premise.condition.clone()], ltl, body, self.ending)
    }

    pub fn negated(&self) -> Self {
        let mut negated = self.clone();
        negated.prefix.iter_mut().for_each(|run| run.universal ^= true);
        negated.body = !self.body;
        negated.if_no_run_ends.iter_mut().for_each(|body| body.formula = !body.formula);
        negated.with_skipping_runs.iter_mut().for_each(|other| **other = other.negated());
        negated
    }

    /// The same formula, given whether a run of a composition ends.
    pub fn given_that(&self, some_run_ends: bool) -> Cow<'_, Self> {
        match self.if_no_run_ends.clone().filter(|_| !some_run_ends) {
            Some(Body { atoms, formula }) => Cow::Owned(Self { atoms, body: formula, ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }

    /// Whether it is `forall`s, then `exists`s, then a safety body.
    pub fn is_forall_exists_safety(&self) -> bool {
        self.prefix.is_sorted_by_key(|run| !run.universal) && self.ltl.is_safety(self.body)
    }

    /// What gives it a meaning on runs that stop and on unbounded data: itself or its negation, whichever
    /// [is of that form](Self::is_forall_exists_safety), and whether that is the negation.
    ///
    /// Where both are, it is the one that starts with `forall`, so that the spelling does not matter.
    pub fn safety_form(&self) -> Option<(Self, bool)> {
        let starts_with_exists = !self.prefix[0].universal;
        [starts_with_exists, !starts_with_exists]
            .into_iter()
            .map(|negates| (if negates { self.negated() } else { self.clone() }, negates))
            .find(|(form, _)| form.is_forall_exists_safety())
    }

    /// The position in the prefix of the run that a part belongs to, and the number of the part within that run.
    pub fn run_of(&self, part: usize) -> (usize, usize) {
        let run = self.prefix.partition_point(|run| run.first_part <= part) - 1;
        (run, part - self.prefix[run].first_part)
    }
}

impl State {
    /// A state of a [`crate::Machine`], as the runs of trace formulas have it.
    pub fn of_machine(values: Vec<Value>) -> Self {
        State::Program { at: 0, values }
    }
}
