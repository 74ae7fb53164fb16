//! From expressions to terms, for one size: quantifiers are written out, calls expanded, and arrays taken apart.

use std::mem::replace;

use twinproof_budget::Budget;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Type, UnaryOp, VarId};

use super::layout::{Layout, limits, scalars};
use super::term::Term;

/// How many terms the code of one network may be made of, and one evaluation visit.
const MAX_TERMS: u64 = 1 << 24;

pub struct Grounder<'a> {
    pub layout: &'a Layout,
    /// The variables whose values are known where the code runs, the innermost last.
    pub known: Vec<(VarId, i64)>,
    /// Whether a quantifier has the faults of all its instances, so that their order plays no part.
    is_strict: bool,
    bound: Vec<Vec<Term>>,
    work: u64,
    budget: &'a Budget,
}

impl<'a> Grounder<'a> {
    pub fn new(layout: &'a Layout, is_strict: bool, budget: &'a Budget) -> Self {
        Self { layout, known: Vec::new(), is_strict, bound: Vec::new(), work: 0, budget }
    }

    /// Counts so many more pieces of code.
    pub fn spend(&mut self, work: u64) -> Result<(), Halt> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_TERMS {
            return Err(Halt::Unsupported(format!(
                "written out for these sizes, the model has more than {MAX_TERMS} parts"
            )));
        }
        Ok(self.budget.check()?)
    }

    /// Of an expression that is no array.
    pub fn term(&mut self, expr: &Expr) -> Result<Term, Halt> {
        Ok(self.terms(expr)?.swap_remove(0))
    }

    /// One term for each scalar.
    pub fn terms(&mut self, expr: &Expr) -> Result<Vec<Term>, Halt> {
        let ty = expr.ty();
        let count = ty.scalar_count();
        self.spend(count as u64)?;
        let terms = match expr.kind() {
            ExprKind::Constant(value) => scalars(value)
                .map_or_else(|| vec![Term::fault(); count], |all| all.into_iter().map(Term::constant).collect()),
            ExprKind::Variable { variable, .. }
                if let Some(known) = self.known.iter().rfind(|it| it.0 == *variable) =>
            {
                vec![Term::constant(known.1)]
            }
            ExprKind::Variable { .. } | ExprKind::Index(..) if let Some(first) = self.position(expr)? => {
                (0..count).map(|offset| Term::load(&self.layout.cells, &shifted(&first, offset), ty.scalar())).collect()
            }
            ExprKind::Index(array, index) => {
                let items = self.terms(array)?;
                let index = self.index(array.ty(), index)?;
                let column = |offset| index.select(items.iter().skip(offset).step_by(count).cloned().collect());
                (0..count).map(|offset| column(offset).after(&items)).collect()
            }
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Unary(op, operand) => vec![match (op, self.term(operand)?) {
                (_, operand) if *ty == Type::Bool => operand.negated(),
                (UnaryOp::Not, operand) => Term::constant(-1).arithmetic(BinaryOp::Subtract, &operand, ty),
                (UnaryOp::Negate, operand) => Term::constant(0).arithmetic(BinaryOp::Subtract, &operand, ty),
            }],
            ExprKind::Binary(op, left, right) => vec![self.binary(*op, left, right, ty)?],
            ExprKind::If(condition, then, otherwise) => {
                let (condition, pairs) =
                    (self.term(condition)?, self.terms(otherwise)?.into_iter().zip(self.terms(then)?));
                pairs.map(|(otherwise, then)| condition.select(vec![otherwise, then])).collect()
            }
            ExprKind::Array(items) => self.each(items)?.concat(),
            ExprKind::Repeat(item) => self.terms(item)?.into_iter().cycle().take(count).collect(),
            ExprKind::Cast(operand) => self.terms(operand)?.iter().map(|scalar| cast(scalar, ty.scalar())).collect(),
            ExprKind::Call { function, arguments, .. } => {
                let arguments = self.each(arguments)?;
                let outer = replace(&mut self.bound, arguments);
                let results = self.terms(&function.body)?;
                let arguments = replace(&mut self.bound, outer);
                results.iter().map(|result| result.after(arguments.iter().flatten())).collect()
            }
            ExprKind::Quantified { universal, domain, body } => vec![self.quantified(*universal, domain, body)?],
            ExprKind::Variable { .. } | ExprKind::Among { .. } | ExprKind::Final { .. } | ExprKind::Ended { .. } => {
                unreachable!("a variable has a position, and a network reads nothing else")
            }
        };
        if terms.iter().any(|term| term.size > MAX_TERMS) {
            self.spend(MAX_TERMS)?;
        }
        Ok(terms)
    }

    /// What does not depend on the variable is tested once, so `forall s, t :: !p(s) || q(s, t)` costs a pass over `t` only
    /// for each `s` with `p`.
    fn quantified(&mut self, universal: bool, domain: &Type, body: &Expr) -> Result<Term, Halt> {
        // An `exists` is read as the negation of a `forall`.
        let signed = |term: Term, value: bool| if value { term } else { term.negated() };
        let (mut reasons, level, (low, high)) = (Vec::new(), self.bound.len(), limits(domain));
        sufficient(body, universal, &mut reasons);
        let varies: Vec<bool> = reasons.iter().map(|(reason, _)| mentions(reason, level)).collect();
        let (mut fixed, mut rows) = (vec![None; reasons.len()], Vec::new());
        for value in low..=high {
            self.spend(1)?;
            self.bound.push(vec![Term::constant(value)]);
            let mut row: Vec<Term> = Vec::new();
            while let Some(&(reason, value)) =
                reasons.get(row.len()).filter(|_| row.last().is_none_or(|it| it.as_constant() != Some(1)))
            {
                let term =
                    fixed[row.len()].clone().map_or_else(|| self.term(reason).map(|term| signed(term, value)), Ok)?;
                fixed[row.len()] = Some(term.clone()).filter(|_| !varies[row.len()]);
                row.push(term);
            }
            self.bound.pop();
            rows.push(row);
        }
        let whole = if rows.iter().flatten().any(|term| term.may_fault) {
            let instances: Vec<Term> = rows.into_iter().map(Term::any).collect();
            Term::all(instances.clone()).after(instances.iter().filter(|_| self.is_strict))
        } else {
            let varying = |row: Vec<Term>| Term::any(row.into_iter().zip(&varies).filter(|it| *it.1).map(|it| it.0));
            Term::any(fixed.into_iter().flatten().chain([Term::all(rows.into_iter().map(varying))]))
        };
        Ok(signed(whole, universal))
    }

    fn each(&mut self, exprs: &[Expr]) -> Result<Vec<Vec<Term>>, Halt> {
        exprs.iter().map(|expr| self.terms(expr)).collect()
    }

    /// The position of the first cell of a variable or of a part of one. `None` for any other expression.
    pub fn position(&mut self, expr: &Expr) -> Result<Option<Term>, Halt> {
        Ok(match expr.kind() {
            ExprKind::Variable { variable, .. } => Some(Term::constant(self.layout.range(*variable).start as i64)),
            ExprKind::Index(array, index) if let Some(first) = self.position(array)? => {
                let stride = Term::constant(expr.ty().scalar_count() as i64);
                let offset = self.index(array.ty(), index)?.arithmetic(BinaryOp::Multiply, &stride, &Type::Int);
                Some(offset.arithmetic(BinaryOp::Add, &first, &Type::Int))
            }
            _ => None,
        })
    }

    fn index(&mut self, array: &Type, index: &Expr) -> Result<Term, Halt> {
        let Type::Array(_, length) = array else { unreachable!("only arrays are indexed") };
        Ok(self.term(index)?.within(0, *length as i64 - 1))
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, ty: &Type) -> Result<Term, Halt> {
        let lefts = self.terms(left)?;
        match (op, lefts[0].as_constant()) {
            (BinaryOp::And, Some(0)) => return Ok(Term::constant(0)),
            (BinaryOp::Or, Some(1)) | (BinaryOp::Implies, Some(0)) => return Ok(Term::constant(1)),
            _ => {}
        }
        let rights = self.terms(right)?;
        let (a, b) = (&lefts[0], &rights[0]);
        let equal = || match lefts.len() {
            1 => a.equal(b),
            _ => Term::all(lefts.iter().zip(&rights).map(|(a, b)| a.equal(b))).after(lefts.iter().chain(&rights)),
        };
        Ok(match op {
            BinaryOp::And => Term::all([a.clone(), b.clone()]),
            BinaryOp::Or => Term::any([a.clone(), b.clone()]),
            BinaryOp::Implies => Term::any([a.negated(), b.clone()]),
            BinaryOp::Equal => equal(),
            BinaryOp::NotEqual => equal().negated(),
            BinaryOp::Less => a.less(b),
            BinaryOp::Greater => b.less(a),
            BinaryOp::AtMost => b.less(a).negated(),
            BinaryOp::AtLeast => a.less(b).negated(),
            _ => a.arithmetic(op, b, ty),
        })
    }
}

/// Adds expressions, each with a value, such that the condition has this `value` exactly if one of them has its own. They
/// are in the order of evaluation.
fn sufficient<'e>(condition: &'e Expr, value: bool, reasons: &mut Vec<(&'e Expr, bool)>) {
    match (condition.kind(), value) {
        (ExprKind::Unary(UnaryOp::Not, operand), _) => sufficient(operand, !value, reasons),
        (ExprKind::Binary(op @ (BinaryOp::Or | BinaryOp::Implies), left, right), true)
        | (ExprKind::Binary(op @ BinaryOp::And, left, right), false) => {
            sufficient(left, *op == BinaryOp::Or, reasons);
            sufficient(right, value, reasons);
        }
        _ => reasons.push((condition, value)),
    }
}

fn mentions(expr: &Expr, level: usize) -> bool {
    matches!(expr.kind(), ExprKind::Bound(own) if *own == level)
        || !expr.is_closed() && expr.kind().operands().into_iter().any(|operand| mentions(operand, level))
}

fn shifted(position: &Term, offset: usize) -> Term {
    position.arithmetic(BinaryOp::Add, &Term::constant(offset as i64), &Type::Int)
}

fn cast(scalar: &Term, ty: &Type) -> Term {
    let (low, high) = limits(ty);
    match ty {
        Type::Word { .. } if scalar.low < low || high < scalar.high => {
            scalar.arithmetic(BinaryOp::Add, &Term::constant(0), ty)
        }
        _ => scalar.within(low, high),
    }
}
