//! Expressions as terms, with the conditions under which they have a fault. It follows `model`'s evaluation.

mod numbers;
pub mod values;

use num_traits::ToPrimitive;
use twinproof_budget::Budget;
use twinproof_model::program::Target;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Type};

use crate::choose;
use crate::{Scalars, Sort, Term, Terms, constants};

pub struct Lowering<'a> {
    budget: &'a Budget,
    pub(crate) terms: &'a Terms,
    /// The variables of each part. An automaton has two: its state, and whether that is final.
    parts: &'a [&'a [Scalars]],
    bound: Vec<Scalars>,
    /// When the expression at hand is evaluated at all.
    when: Term,
    faults: Vec<Term>,
}

impl<'a> Lowering<'a> {
    pub fn new(terms: &'a Terms, budget: &'a Budget, parts: &'a [&'a [Scalars]]) -> Self {
        Self { budget, terms, parts, bound: Vec::new(), when: Term::TRUE, faults: Vec::new() }
    }

    /// When one of the evaluations so far has a fault. Their values then mean nothing.
    pub fn fault(&self) -> Term {
        self.terms.any(self.faults.iter().copied())
    }

    pub fn require(&mut self, condition: Term) {
        self.faults.push(self.terms.and(self.when, self.terms.not(condition)));
    }

    /// For an expression that is no array.
    pub fn scalar(&mut self, expr: &Expr) -> Result<Term, Halt> {
        Ok(self.value(expr)?[0])
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Scalars, Halt> {
        self.budget.check()?;
        let (terms, one) = (self.terms, |term: Term| Scalars::from([term]));
        Ok(match expr.kind() {
            ExprKind::Constant(value) => constants(terms, value, expr.ty()),
            ExprKind::Variable { part, variable } => self.parts[*part][*variable].clone(),
            ExprKind::Among { part, states } => {
                one(terms.any(states.ones().map(|state| terms.equal(self.parts[*part][0][0], terms.integer(state)))))
            }
            ExprKind::Final { part } => self.parts[*part][1].clone(),
            ExprKind::Ended { .. } => unreachable!("it is asked only of systems that have no terms"),
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Unary(op, operand) => {
                let operand = self.scalar(operand)?;
                one(self.unary(*op, operand))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) => {
                let left = self.scalar(left)?;
                let goes_on = if *op == BinaryOp::Or { terms.not(left) } else { left };
                let decided = terms.truth(*op != BinaryOp::And);
                one(terms.ite(goes_on, self.only_if(goes_on, right)?.map_or(decided, |right| right[0]), decided))
            }
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                let same = terms.all(left.iter().zip(right.iter()).map(|(a, b)| terms.equal(*a, *b)));
                one(if *op == BinaryOp::Equal { same } else { terms.not(same) })
            }
            ExprKind::Binary(op, left, right) => {
                let operands = [(self.scalar(left)?, left), (self.scalar(right)?, right)];
                one(self.binary(*op, operands)?)
            }
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.scalar(condition)?;
                match (self.only_if(condition, then)?, self.only_if(terms.not(condition), otherwise)?) {
                    (Some(then), Some(otherwise)) => choose(terms, condition, &then, &otherwise),
                    (then, otherwise) => then.or(otherwise).expect("a condition is not both true and false"),
                }
            }
            ExprKind::Index(array, index) => {
                let (items, size) = (self.value(array)?, expr.ty().scalar_count());
                let places = self.places(index, array.ty())?.into_iter().rev();
                let places = places.map(|(at, is_there)| (Scalars::from(&items[at * size..][..size]), is_there));
                let picked = places.reduce(|(rest, _), (item, here)| (choose(terms, here, &item, &rest), here));
                picked.map_or_else(|| constants(terms, &expr.ty().least_value(), expr.ty()), |(item, _)| item)
            }
            ExprKind::Array(items) => self.values(items)?.concat().into(),
            ExprKind::Repeat(item) => {
                self.value(item)?.iter().copied().cycle().take(expr.ty().scalar_count()).collect()
            }
            ExprKind::Cast(operand) => {
                let (from, to) = (operand.ty().scalar(), expr.ty().scalar());
                self.value(operand)?.iter().map(|scalar| self.cast(*scalar, from, to)).collect()
            }
            ExprKind::Call { part, function, arguments } => {
                let bound = self.values(arguments)?;
                let mut inner = Lowering { parts: &self.parts[*part..], bound, faults: Vec::new(), ..*self };
                let result = inner.value(&function.body)?;
                self.faults.append(&mut inner.faults);
                result
            }
            ExprKind::Quantified { universal, domain, body } => {
                let mut is_open = Term::TRUE;
                for value in domain.values().expect("quantifiers range over small types") {
                    self.bound.push(constants(terms, &value, domain));
                    let truth = self.only_if(is_open, body)?.map_or(Term::FALSE, |truth| truth[0]);
                    self.bound.pop();
                    is_open = terms.and(is_open, terms.equal(truth, terms.truth(*universal)));
                }
                one(terms.equal(is_open, terms.truth(*universal)))
            }
        })
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Scalars>, Halt> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn only_if(&mut self, condition: Term, expr: &Expr) -> Result<Option<Scalars>, Halt> {
        let outer = self.when;
        self.when = self.terms.and(outer, condition);
        let value = (condition != Term::FALSE).then(|| self.value(expr)).transpose();
        self.when = outer;
        value
    }

    /// The positions in an array that an index may stand for, each with when it does.
    fn places(&mut self, index: &Expr, array: &Type) -> Result<Vec<(usize, Term)>, Halt> {
        let (terms, Type::Array(_, length)) = (self.terms, array) else { unreachable!("only arrays are indexed") };
        let mut at = self.scalar(index)?;
        if let Sort::Bits(_) = terms.sort(at) {
            // A negative word is then above the greatest value of its type.
            at = terms.natural(at);
        }
        let greatest = index.ty().bounds().filter(|_| !index.ty().is_integer()).map_or(i128::MAX, |(_, high)| high);
        let last = greatest.min(*length as i128 - 1);
        self.require(terms.within(at, 0, last));
        let (low, high) = terms.bounds(at).unwrap_or((0, last));
        let possible = (low.max(0)..=high.min(last)).filter_map(|place| place.to_usize());
        // Where the index comes from a table, each comparison goes through all of that.
        let is_at = |place: usize| self.budget.check().map(|()| (place, terms.equal(at, terms.integer(place))));
        Ok(possible.map(is_at).collect::<Result<_, _>>()?)
    }

    /// The whole of the target's variable, which has this type, once the target has the value.
    pub fn stored(&mut self, target: &Target, mut ty: &Type, value: &Scalars) -> Result<Scalars, Halt> {
        let (terms, mut places) = (self.terms, vec![(0, Term::TRUE)]);
        for index in &target.indices {
            let (inner, Type::Array(element, _)) = (self.places(index, ty)?, ty) else { unreachable!("an array") };
            let size = element.scalar_count();
            let within = |(start, outer)| inner.iter().map(move |(at, is)| (start + at * size, terms.and(outer, *is)));
            (places, ty) = (places.into_iter().flat_map(within).collect(), element);
        }
        let mut whole = self.parts[0][target.variable].to_vec();
        for (start, is_there) in places {
            whole[start..].iter_mut().zip(value.iter()).for_each(|(old, new)| *old = terms.ite(is_there, *new, *old));
        }
        Ok(whole.into())
    }
}
