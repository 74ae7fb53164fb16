//! Formulas over several runs: HyperLTL (Clarkson et al., 2014), whose atoms compare data.

use twinproof_source::Span;

use crate::ltl::{Formula, Ltl};
use crate::{Expr, System};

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
    /// It was written as a negation, which has been pushed inwards. Only [`Self::safety_form`] needs to know.
    pub is_negation: bool,
}

#[derive(Clone, Debug)]
pub struct Quantifier {
    pub universal: bool,
    /// The name of the run.
    pub name: String,
    pub system: System,
    /// Where the parts of this run start in the state that the atoms read.
    pub first_part: usize,
    pub span: Span,
}

impl TraceFormula {
    pub fn negated(&self) -> Self {
        let prefix = self.prefix.iter().map(|run| Quantifier { universal: !run.universal, ..run.clone() }).collect();
        Self { prefix, body: !self.body, is_negation: !self.is_negation, ..self.clone() }
    }

    /// How often the prefix changes between `forall` and `exists`.
    pub fn alternations(&self) -> usize {
        self.prefix.windows(2).filter(|pair| pair[0].universal != pair[1].universal).count()
    }

    /// Whether it is `forall`s, then `exists`s, then a safety body.
    pub fn is_forall_exists_safety(&self) -> bool {
        self.prefix.is_sorted_by_key(|run| !run.universal) && self.ltl.is_safety(self.body)
    }

    /// What gives it a meaning on runs that end and on unbounded data: itself or its negation, whichever
    /// [is of that form](Self::is_forall_exists_safety), and whether that is the negation.
    ///
    /// Where both are, it is the one that was written without `!`, so that `!` always turns a verdict round.
    pub fn safety_form(&self) -> Option<(Self, bool)> {
        let forms = [self.is_negation, !self.is_negation].into_iter();
        forms
            .map(|negates| (if negates { self.negated() } else { self.clone() }, negates))
            .find(|(form, _)| form.is_forall_exists_safety())
    }

    /// The position in the prefix of the run that a part belongs to, and the number of the part within that run.
    pub fn run_of(&self, part: usize) -> (usize, usize) {
        let run = self.prefix.partition_point(|run| run.first_part <= part) - 1;
        (run, part - self.prefix[run].first_part)
    }
}
