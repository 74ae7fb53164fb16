//! Expressions as terms, with the conditions under which they have a fault. It follows `model`'s evaluation.

mod numbers;
pub mod values;

use std::mem::{replace, take};

use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::program::Target;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Type};
use twinproof_source::Span;

use crate::choose;
use crate::{Condition, Scalars, Sort, Term, Terms, constants};

/// About how long it takes to lower one operator, in units of a budget's work.
const WORK_PER_NODE: u64 = 3;
/// Lowering such an expression again is as quick as looking it up.
const SMALL_COST: u64 = 4;

/// What the back end for which an expression is lowered can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// No memories and no [`crate::Op::Integer`].
    Smt,
    Finite,
    /// The same, and a quantifier has the faults of all its instances, so that their order plays no part.
    Symmetric,
    /// As `Finite`, and an index or a division that is not evaluated has constant operands, so that a machine can
    /// compute all terms without a fault or a leak that the expression does not have.
    Eager,
}

/// What the reads of a state stand for.
pub trait Environment {
    /// The scalars of an expression that reads this part directly, or a memory that holds them. It is also asked about
    /// calls without arguments, and may leave those to be lowered.
    fn read(&self, part: usize, expr: &Expr, terms: &Terms) -> Option<Scalars>;
}

/// The variables of each part. An automaton has two: its state, and whether that is final.
impl<'a, Parts: AsRef<[&'a [Scalars]]>> Environment for Parts {
    fn read(&self, part: usize, expr: &Expr, terms: &Terms) -> Option<Scalars> {
        let own = |variable: usize| &self.as_ref()[part][variable];
        match expr.kind() {
            ExprKind::Variable { variable, .. } => Some(own(*variable).clone()),
            ExprKind::Among { states, .. } => {
                Some([terms.any(states.ones().map(|state| terms.equal(own(0)[0], terms.integer(state))))].into())
            }
            ExprKind::Final { .. } => Some(own(1).clone()),
            _ => None,
        }
    }
}

/// An array in a memory: its scalars start at the sum of a term, if there is one, and a constant.
struct Window {
    memory: Term,
    computed: Option<Term>,
    constant: usize,
}

impl Window {
    /// On all of a value that is a memory.
    fn of(value: &[Term], terms: &Terms) -> Option<Self> {
        matches!(terms.sort(value[0]), Sort::Memory(_)).then(|| Self { memory: value[0], computed: None, constant: 0 })
    }

    /// Where the scalars of a value of this type are.
    fn positions(&self, ty: &Type, terms: &Terms) -> impl Iterator<Item = Term> {
        let constants = (self.constant..).take(ty.scalar_count()).map(|constant| terms.integer(constant));
        constants.map(|constant| self.computed.map_or(constant, |computed| terms.add(computed, constant)))
    }
}

pub struct Lowering<'a> {
    budget: &'a Budget,
    pub(crate) terms: &'a Terms,
    pub(crate) dialect: Dialect,
    state: &'a dyn Environment,
    first_part: usize,
    bound: Vec<Scalars>,
    /// When the expression at hand is evaluated at all.
    when: Term,
    faults: Vec<Term>,
    /// By their addresses and first parts, the values and faults of expressions that were lowered before.
    known: Option<FxHashMap<(usize, usize), (Scalars, Term)>>,
}

impl<'a> Lowering<'a> {
    pub fn new(terms: &'a Terms, budget: &'a Budget, state: &'a dyn Environment) -> Self {
        let (bound, faults) = Default::default();
        Self {
            budget,
            terms,
            dialect: Dialect::Smt,
            state,
            first_part: 0,
            bound,
            when: Term::TRUE,
            faults,
            known: None,
        }
    }

    pub fn in_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Expressions that are shared are lowered once. All that it is given must outlive it.
    pub fn sharing(self) -> Self {
        Self { known: Some(FxHashMap::default()), ..self }
    }

    /// An expression that is no array, with only its own faults.
    pub fn condition(&mut self, expr: &Expr) -> Result<Condition, Halt> {
        self.apart(|this| this.scalar(expr)).map(|(holds, fault)| Condition { holds, fault })
    }

    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<(T, Term), Halt> {
        let outer = (replace(&mut self.when, Term::TRUE), take(&mut self.faults));
        let found = (lower(self)?, self.fault());
        (self.when, self.faults) = outer;
        Ok(found)
    }

    /// When one of the evaluations so far has a fault. Their values then mean nothing.
    pub fn fault(&self) -> Term {
        self.terms.any(self.faults.iter().copied())
    }

    pub fn require(&mut self, condition: Term) {
        if condition != Term::TRUE {
            self.faults.push(self.terms.and(self.when, self.terms.not(condition)));
        }
    }

    /// For an expression that is no array.
    pub fn scalar(&mut self, expr: &Expr) -> Result<Term, Halt> {
        Ok(self.value(expr)?[0])
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Scalars, Halt> {
        let is_worth_keeping = self.bound.is_empty() && expr.cost() > SMALL_COST;
        let key = (std::ptr::from_ref(expr.kind()).addr(), self.first_part);
        let (value, fault) = match self.known.as_ref().filter(|_| is_worth_keeping).map(|known| known.get(&key)) {
            None => return self.lower(expr),
            Some(Some(known)) => known.clone(),
            Some(None) => self.apart(|this| this.lower(expr))?,
        };
        self.known.iter_mut().for_each(|known| _ = known.insert(key, (value.clone(), fault)));
        self.require(self.terms.not(fault));
        Ok(value)
    }

    fn lower(&mut self, expr: &Expr) -> Result<Scalars, Halt> {
        self.budget.spend(WORK_PER_NODE)?;
        let (terms, one) = (self.terms, |term: Term| Scalars::from([term]));
        if let Some(window) = self.window(expr)? {
            return Ok(window
                .positions(expr.ty(), terms)
                .map(|position| terms.load(window.memory, position))
                .collect());
        } else if let Some(read) = self.read(expr) {
            return Ok(read);
        }
        Ok(match expr.kind() {
            ExprKind::Constant(value) => constants(terms, value, expr.ty()),
            ExprKind::Variable { .. } | ExprKind::Among { .. } | ExprKind::Final { .. } | ExprKind::Ended { .. } => {
                unreachable!("an environment has all that is read of it")
            }
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Fail(_) => {
                self.require(Term::FALSE);
                one(Term::TRUE)
            }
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
                if self.dialect != Dialect::Smt {
                    let mut window = Window { memory: Term::FALSE, computed: None, constant: 0 };
                    self.narrow(&mut window, index, array.ty())?;
                    if window.computed.is_none() {
                        return Ok(items[window.constant..][..size].into());
                    }
                    let table = terms.table(&items);
                    return Ok(window.positions(expr.ty(), terms).map(|at| terms.load(table, at)).collect());
                }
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
                let arguments = self.values(arguments)?;
                let outer = replace(&mut self.bound, arguments);
                self.first_part += part;
                let result = self.value(&function.body)?;
                (self.first_part, self.bound) = (self.first_part - part, outer);
                result
            }
            ExprKind::Quantified { universal, domain, body } => {
                let (mut is_open, mut instances) = (Term::TRUE, Vec::new());
                for value in domain.values().expect("quantifiers range over small types") {
                    self.bound.push(constants(terms, &value, domain));
                    let truth = self.only_if(is_open, body)?.map_or(Term::FALSE, |truth| truth[0]);
                    self.bound.pop();
                    let goes_on = *instances.push_mut(if *universal { truth } else { terms.not(truth) });
                    if self.dialect != Dialect::Symmetric {
                        is_open = terms.and(is_open, goes_on);
                    }
                }
                let all = if self.dialect == Dialect::Smt { is_open } else { terms.all(instances) };
                one(if *universal { all } else { terms.not(all) })
            }
        })
    }

    fn read(&self, expr: &Expr) -> Option<Scalars> {
        let part = match expr.kind() {
            ExprKind::Call { part, arguments, .. } if arguments.is_empty() => *part,
            other => other.part()?,
        };
        self.state.read(self.first_part + part, expr, self.terms)
    }

    /// Where a variable that is a memory, or an element of one, lies.
    fn window(&mut self, expr: &Expr) -> Result<Option<Window>, Halt> {
        Ok(match expr.kind() {
            _ if self.dialect == Dialect::Smt => None,
            ExprKind::Variable { .. } if matches!(expr.ty(), Type::Array(..)) => {
                self.read(expr).and_then(|whole| Window::of(&whole, self.terms))
            }
            ExprKind::Index(array, index) if let Some(mut window) = self.window(array)? => {
                self.narrow(&mut window, index, array.ty())?;
                Some(window)
            }
            _ => None,
        })
    }

    /// From an array of this type to one of its elements.
    fn narrow(&mut self, window: &mut Window, index: &Expr, array: &Type) -> Result<(), Halt> {
        let (terms, Type::Array(element, _)) = (self.terms, array) else { unreachable!("only arrays are indexed") };
        let (at, last) = self.index(index, array)?;
        let at = self.unless_skipped(at, 0);
        match terms.small(at) {
            Some(at) => window.constant += at.clamp(0, last) as usize * element.scalar_count(),
            None => {
                let offset = terms.multiply(at, terms.integer(element.scalar_count()));
                window.computed = Some(window.computed.map_or(offset, |outer| terms.add(outer, offset)));
            }
        }
        Ok(())
    }

    /// See [`Dialect::Eager`].
    fn unless_skipped(&self, operand: Term, otherwise: u8) -> Term {
        let terms = self.terms;
        if self.dialect != Dialect::Eager || terms.value(operand).is_some_and(|value| value != 0.into()) {
            return operand;
        }
        terms.ite(self.when, operand, terms.constant(otherwise, terms.sort(operand)))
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

    /// An index as an integer, and the greatest that is no fault.
    fn index(&mut self, index: &Expr, array: &Type) -> Result<(Term, i128), Halt> {
        let (terms, Type::Array(_, length)) = (self.terms, array) else { unreachable!("only arrays are indexed") };
        let mut at = self.scalar(index)?;
        if let Sort::Bits(_) = terms.sort(at) {
            // A negative word is then above the greatest value of its type.
            at = terms.natural(at);
        }
        let greatest = index.ty().bounds().filter(|_| !index.ty().is_integer()).map_or(i128::MAX, |(_, high)| high);
        let last = greatest.min(*length as i128 - 1);
        if terms.bounds(at).is_none_or(|(low, high)| low < 0 || last < high) {
            self.require(terms.within(at, 0, last));
        }
        Ok((at, last))
    }

    /// The positions in an array that an index may stand for, each with when it does.
    fn places(&mut self, index: &Expr, array: &Type) -> Result<Vec<(usize, Term)>, Halt> {
        let (terms, (at, last)) = (self.terms, self.index(index, array)?);
        let (low, high) = terms.bounds(at).unwrap_or((0, last));
        let possible = (low.max(0)..=high.min(last)).filter_map(|place| place.to_usize());
        // Where the index comes from a table, each comparison goes through all of that.
        let is_at = |place: usize| self.budget.check().map(|()| (place, terms.equal(at, terms.integer(place))));
        Ok(possible.map(is_at).collect::<Result<_, _>>()?)
    }

    /// The whole of the target's variable, which has this type, once the target has the value.
    pub fn stored(&mut self, target: &Target, mut ty: &Type, value: &Scalars) -> Result<Scalars, Halt> {
        let (terms, mut places) = (self.terms, vec![(0, Term::TRUE)]);
        if target.indices.is_empty() && self.dialect != Dialect::Smt {
            return Ok(if let Type::Array(..) = ty { [terms.table(value)].into() } else { value.clone() });
        }
        let variable =
            Expr::new(ExprKind::Variable { part: 0, variable: target.variable }, ty.clone(), Span::default());
        let whole = self.read(&variable).expect("a target is a variable of the first part");
        if let Some(mut window) = Window::of(&whole, terms) {
            for index in &target.indices {
                self.narrow(&mut window, index, ty)?;
                ty = if let Type::Array(element, _) = ty { element } else { ty };
            }
            let stores = window.positions(ty, terms).zip(value.iter());
            let store = |memory, (position, scalar): (Term, &Term)| terms.store(memory, position, *scalar);
            return Ok([stores.fold(window.memory, store)].into());
        }
        for index in &target.indices {
            let (inner, Type::Array(element, _)) = (self.places(index, ty)?, ty) else { unreachable!("an array") };
            let size = element.scalar_count();
            let within = |(start, outer)| inner.iter().map(move |(at, is)| (start + at * size, terms.and(outer, *is)));
            (places, ty) = (places.into_iter().flat_map(within).collect(), element);
        }
        let mut whole = whole.to_vec();
        for (start, is_there) in places {
            whole[start..].iter_mut().zip(value.iter()).for_each(|(old, new)| *old = terms.ite(is_there, *new, *old));
        }
        Ok(whole.into())
    }
}
