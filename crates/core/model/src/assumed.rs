//! Trace formulas without alternation, read as assumptions and a safety guarantee.

use crate::TraceFormula;
use crate::ltl::{Formula, Ltl, Operator};

/// All runs that meet the assumptions meet the guarantee. It is the formula, or its negation if that has `exists`s.
#[derive(Clone, Debug)]
pub struct Assumed {
    /// Its atoms are those of the formula.
    pub ltl: Ltl,
    /// It has no temporal operator, and is assumed of the first observation.
    pub at_start: Formula,
    /// The same for every observation.
    pub always: Formula,
    pub guarantee: Formula,
}

impl TraceFormula {
    pub fn assumed_form(&self) -> Option<Assumed> {
        let is_universal = self.prefix[0].universal;
        let (mut ltl, mut pending) = (self.ltl.clone(), vec![if is_universal { self.body } else { !self.body }]);
        let is_plain = |part| !self.ltl.subformulas(part).into_iter().any(|it| self.ltl.operator(it).is_temporal());
        let (mut at_start, mut always, mut guarantee) = (Formula::TRUE, Formula::TRUE, Formula::FALSE);
        let mut seen = crate::Numbered::default();
        while let Some(case) = pending.pop() {
            match self.ltl.operator(case) {
                _ if !seen.insert(case) => {}
                _ if is_plain(case) => at_start = ltl.and(at_start, !case),
                Operator::Or(a, b) => pending.extend([a, b]),
                Operator::Until(Formula::TRUE, breach) if is_plain(breach) => always = ltl.and(always, !breach),
                _ => guarantee = ltl.or(guarantee, case),
            }
        }
        if guarantee == Formula::FALSE {
            (at_start, guarantee) = (Formula::TRUE, !at_start);
        }
        let is_alike = self.prefix.iter().all(|run| run.universal == is_universal);
        let is_safety = ltl.is_safety(guarantee) && (guarantee != Formula::FALSE || always == Formula::TRUE);
        (is_alike && is_safety).then_some(Assumed { ltl, at_start, always, guarantee })
    }
}

impl Assumed {
    /// The atoms of what is always assumed.
    pub fn lasting_atoms(&self) -> impl Iterator<Item = usize> {
        let each = self.ltl.subformulas(self.always).into_iter();
        each.filter_map(|part| if let Operator::Atom(atom, _) = self.ltl.operator(part) { Some(atom) } else { None })
    }

    /// Whether so many observations meet the assumptions and break the guarantee. `holds(atom, position)` gives the atoms.
    pub fn is_broken_by(&self, length: usize, holds: impl Fn(usize, usize) -> bool) -> bool {
        let mut ltl = self.ltl.clone();
        let lasting = ltl.always(self.always);
        let assumptions = ltl.and(self.at_start, lasting);
        ltl.holds_on(assumptions, length, None, &holds) && !ltl.holds_on(self.guarantee, length, None, &holds)
    }
}
