//! The symbolic value of an expression, and the states in which it has a fault.

use std::mem::replace;

use super::value::{Atom, Scalar};
use super::{Translator, too_large};
use crate::first_order::{Formula, Term, Variable, tuples};
use crate::{BinaryOp, Expr, ExprKind, Halt, Type, UnaryOp, Value, VarId, evaluate};

/// A variable, and values for its first indices.
pub type Place = (VarId, Vec<Scalar>);

impl Translator<'_> {
    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Formula, Halt> {
        Ok(self.scalar(expr)?.truth())
    }

    fn scalar(&mut self, expr: &Expr) -> Result<Scalar, Halt> {
        Ok(self.scalars(expr)?.swap_remove(0))
    }

    /// Does some work, and gives its faults instead of adding them to those so far.
    pub(super) fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<(T, Formula), Halt> {
        let earlier = replace(&mut self.fault, Formula::FALSE);
        let result = work(self)?;
        Ok((result, replace(&mut self.fault, earlier)))
    }

    pub(super) fn fail_if(&mut self, condition: Formula) {
        self.fault = replace(&mut self.fault, Formula::FALSE) | condition;
    }

    /// An expression that is evaluated only if the condition holds.
    fn only_if(&mut self, condition: &Formula, expr: &Expr) -> Result<Vec<Scalar>, Halt> {
        let (value, fault) = self.apart(|this| this.scalars(expr))?;
        self.fail_if(condition.clone() & fault);
        Ok(value)
    }

    /// The values that stand for all of a type: one new variable for a sort, else each of its values.
    pub(super) fn range(&mut self, ty: &Type) -> Result<(Vec<Variable>, Vec<Scalar>), Halt> {
        if self.network.sort_of(ty).is_some() {
            self.unused += 1;
            let variable = Variable { id: self.unused, sort: self.sorts.of(ty)? };
            return Ok((vec![variable], vec![Atom::Term(variable.into()).into()]));
        }
        self.spend(ty.cardinality().and_then(|count| count.try_into().ok()).ok_or_else(too_large)?)?;
        let (low, high) = ty.bounds().ok_or_else(too_large)?;
        Ok((Vec::new(), (low..=high).map(|value| Scalar::constant(value, ty)).collect()))
    }

    pub(super) fn scalars(&mut self, expr: &Expr) -> Result<Vec<Scalar>, Halt> {
        let (ty, count) = (expr.ty(), expr.ty().scalar_count());
        let scalars = match expr.kind() {
            ExprKind::Constant(value) => value
                .try_scalars()
                .ok_or_else(too_large)?
                .into_iter()
                .map(|it| Scalar::constant(it, ty.scalar()))
                .collect(),
            _ if let Some(place) = self.place(expr)? => {
                elements(&place, ty).map(|indices| self.read(place.0, indices)).collect::<Result<_, _>>()?
            }
            ExprKind::Index(array, index) => {
                let (items, index) = (self.scalars(array)?, self.index(array, index)?);
                let rows = self.sorts.numbers(index)?;
                let item = |offset: usize| {
                    let options =
                        rows.iter().map(|(when, row)| (when.clone(), items[*row as usize * count + offset].clone()));
                    Scalar::among(options, *ty.scalar() == Type::Bool)
                };
                (0..count).map(item).collect()
            }
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Unary(UnaryOp::Not, operand) if *ty == Type::Bool => {
                vec![Scalar::Truth(!self.condition(operand)?)]
            }
            ExprKind::Unary(op, operand) => {
                let value = self.scalar(operand)?;
                vec![match op {
                    UnaryOp::Negate if self.sorts.is_integer(&value) => {
                        self.symbolic(BinaryOp::Subtract, Atom::Number(0).into(), value, ty)?
                    }
                    _ => self.computed(vec![(value, operand.ty())], ty, |it| ExprKind::Unary(*op, it[0].clone()))?,
                }]
            }
            ExprKind::Binary(op, left, right) => vec![self.binary(*op, left, right, ty)?],
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                let pairs =
                    self.only_if(&condition, then)?.into_iter().zip(self.only_if(&!condition.clone(), otherwise)?);
                pairs.map(|(then, otherwise)| Scalar::either(&condition, then, otherwise)).collect()
            }
            ExprKind::Array(items) => self.each(items)?.concat(),
            ExprKind::Repeat(item) => self.scalars(item)?.into_iter().cycle().take(count).collect(),
            ExprKind::Cast(operand) => {
                let scalars = self.scalars(operand)?.into_iter();
                scalars.map(|it| self.cast(it, operand.ty().scalar(), ty.scalar())).collect::<Result<_, _>>()?
            }
            ExprKind::Call { function, arguments, .. } => {
                let arguments = self.each(arguments)?;
                let outer = replace(&mut self.bound, arguments);
                let result = self.scalars(&function.body)?;
                self.bound = outer;
                result
            }
            ExprKind::Quantified { universal, domain, body } => {
                let ((variables, values), mut instances) = (self.range(domain)?, Vec::new());
                for value in values {
                    self.bound.push(vec![value]);
                    let (instance, fault) = self.apart(|this| this.condition(body))?;
                    self.bound.pop();
                    self.fail_if(Formula::exists(&variables, fault));
                    instances.push(instance);
                }
                vec![Scalar::Truth(match universal {
                    true => Formula::forall(&variables, Formula::all(instances)),
                    false => Formula::exists(&variables, Formula::any(instances)),
                })]
            }
            ExprKind::Variable { .. }
            | ExprKind::Among { .. }
            | ExprKind::Final { .. }
            | ExprKind::Ended { .. }
            | ExprKind::Fail(_) => {
                unreachable!("a variable is a place, and a network reads nothing else")
            }
        };
        self.spend(scalars.iter().map(Scalar::size).sum())?;
        Ok(scalars)
    }

    fn each(&mut self, exprs: &[Expr]) -> Result<Vec<Vec<Scalar>>, Halt> {
        exprs.iter().map(|expr| self.scalars(expr)).collect()
    }

    pub(super) fn place(&mut self, expr: &Expr) -> Result<Option<Place>, Halt> {
        Ok(match expr.kind() {
            ExprKind::Variable { variable, .. } => Some((*variable, Vec::new())),
            ExprKind::Index(array, index) if let Some((variable, mut indices)) = self.place(array)? => {
                indices.push(self.index(array, index)?);
                Some((variable, indices))
            }
            _ => None,
        })
    }

    fn index(&mut self, array: &Expr, index: &Expr) -> Result<Scalar, Halt> {
        let value = self.scalar(index)?;
        match array.ty() {
            Type::Array(_, length) if index.ty().is_number() => {
                self.cast(value, index.ty(), &Type::Range { low: 0, high: *length as i64 - 1 })
            }
            _ => Ok(value),
        }
    }

    fn cast(&mut self, value: Scalar, from: &Type, to: &Type) -> Result<Scalar, Halt> {
        let fits =
            from.bounds().zip(to.bounds()).is_some_and(|((low, high), (least, most))| least <= low && high <= most);
        if from == to || (*from != Type::Bool && (fits || *to == Type::Int)) {
            return Ok(value);
        } else if self.sorts.is_integer(&value) {
            return self.narrowed(value, to);
        }
        self.computed(vec![(value, from)], to, |operands| ExprKind::Cast(operands[0].clone()))
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, ty: &Type) -> Result<Scalar, Halt> {
        let mut lefts = self.scalars(left)?;
        Ok(Scalar::Truth(match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Implies => {
                let first = lefts.swap_remove(0).truth();
                let second = self.only_if(&first.clone().signed(op != BinaryOp::Or), right)?.swap_remove(0).truth();
                if op == BinaryOp::And { first & second } else { first.signed(op == BinaryOp::Or) | second }
            }
            BinaryOp::Equal | BinaryOp::NotEqual => {
                let pairs = lefts.into_iter().zip(self.scalars(right)?);
                Formula::all(pairs.map(|(a, b)| self.sorts.equal(a, b)).collect::<Result<Vec<_>, _>>()?)
                    .signed(op == BinaryOp::Equal)
            }
            _ => {
                let (a, b) = (lefts.swap_remove(0), self.scalar(right)?);
                if self.network.sort_of(left.ty()).is_some() || self.sorts.is_integer(&a) || self.sorts.is_integer(&b) {
                    return self.symbolic(op, a, b, ty);
                }
                let operands = vec![(a, left.ty()), (b, right.ty())];
                return self.computed(operands, ty, |it| ExprKind::Binary(op, it[0].clone(), it[1].clone()));
            }
        }))
    }

    /// An operation on data, by evaluating it for each combination of the values of its operands.
    fn computed(
        &mut self,
        operands: Vec<(Scalar, &Type)>,
        ty: &Type,
        operation: impl Fn(&[Expr]) -> ExprKind,
    ) -> Result<Scalar, Halt> {
        let (span, mut results) = (self.network.span, Vec::new());
        let operands: Vec<_> = operands
            .into_iter()
            .map(|(value, ty)| Ok((self.sorts.numbers(value)?, ty)))
            .collect::<Result<_, Halt>>()?;
        for choice in tuples(operands.iter().map(|(cases, _)| cases.len() as u32)) {
            let chosen = || operands.iter().zip(&choice).map(|((cases, ty), case)| (&cases[*case as usize], *ty));
            let values =
                chosen().map(|((_, number), ty)| Expr::constant(ty.assemble(&mut || *number), ty.clone(), span));
            let result =
                evaluate(&Expr::new(operation(&values.collect::<Vec<_>>()), ty.clone(), span), &[] as &[Value]);
            let when = Scalar::Truth(Formula::all(chosen().map(|((when, _), _)| when.clone())));
            self.spend(when.size())?;
            match result {
                Ok(value) => {
                    results.push((when.truth(), Scalar::constant(value.try_scalars().ok_or_else(too_large)?[0], ty)))
                }
                Err(_) => self.fail_if(when.truth()),
            }
        }
        Ok(Scalar::among(results, *ty == Type::Bool))
    }

    /// An entry of a variable as it is now.
    fn read(&mut self, variable: VarId, indices: Vec<Scalar>) -> Result<Scalar, Halt> {
        let (parameters, table) = (self.parameters(variable)?, self.table(variable)?);
        if parameters.is_empty() {
            return Ok(table);
        }
        let mut rows: Vec<(Formula, Vec<(Variable, Term)>)> = vec![(Formula::TRUE, Vec::new())];
        for (index, parameter) in indices.into_iter().zip(parameters) {
            let terms = self.sorts.terms(index, parameter.sort)?;
            self.spend(rows.len() * terms.len() * table.size())?;
            let pairs = rows.iter().flat_map(|row| terms.iter().map(move |term| (row, term)));
            rows = pairs
                .map(|((a, row), (b, term))| (a.clone() & b.clone(), [&row[..], &[(parameter, term.clone())]].concat()))
                .collect();
        }
        let is_truth = matches!(table, Scalar::Truth(_));
        Ok(Scalar::among(rows.into_iter().map(|(when, row)| (when, table.substitute(&row))), is_truth))
    }
}

/// The lengths of the dimensions of an array.
pub fn dimensions(ty: &Type) -> impl Iterator<Item = usize> {
    let types =
        std::iter::successors(Some(ty), |ty| if let Type::Array(element, _) = ty { Some(element) } else { None });
    types.filter_map(|ty| if let Type::Array(_, length) = ty { Some(*length) } else { None })
}

/// All indices of each scalar in a place of this type, in order.
pub fn elements<'a>((_, indices): &'a Place, ty: &Type) -> impl Iterator<Item = Vec<Scalar>> + use<'a> {
    let lengths: Vec<u32> = dimensions(ty).map(|length| length as u32).collect();
    tuples(lengths)
        .map(|rest| indices.iter().cloned().chain(rest.into_iter().map(|it| Atom::Number(it.into()).into())).collect())
}
