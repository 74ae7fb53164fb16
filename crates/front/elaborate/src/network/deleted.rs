//! Guards against the use of a member that its own mutation has deleted.
//!
//! Such a member can still be compared, looked up in relations, removed from them and deleted again. Any other use is
//! a fault. Parameters may be equal, so this is tested as the network runs.

use twinproof_model::network::{Network, Role, Statement, indexed};
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, VarId};

use super::statement::place;

const ALREADY_DELETED: &str = "this is used after it was deleted";

pub fn protect(network: &mut Network) {
    let original = network.clone();
    let bodies =
        network.mutations.iter_mut().map(|mutation| mutation.steps.iter_mut().map(|step| &mut step.body).collect());
    for blocks in bodies.chain([vec![&mut network.init]]) {
        let mut guard = Guard { network: &original, deleted: Vec::new() };
        blocks.iter().flat_map(|block| block.iter()).for_each(|statement| {
            statement.walk(&mut |inner| {
                if let Statement::Delete(variable) = inner {
                    guard.deleted.push(&original.variables[*variable].entry);
                }
            });
        });
        blocks.into_iter().for_each(|block| guard.block(block));
    }
}

/// A local that is used where it may have been deleted.
struct Suspect {
    variable: VarId,
    read: Expr,
    /// It is evaluated only if these hold. The innermost comes first.
    conditions: Vec<Expr>,
}

struct Guard<'a> {
    network: &'a Network,
    /// The sorts of which the mutation deletes a member.
    deleted: Vec<&'a Type>,
}

impl Guard<'_> {
    fn block(&self, block: &mut Vec<Statement>) {
        for mut statement in std::mem::take(block) {
            let mut suspects = Vec::new();
            // The targets of an update come below, each with its guard.
            for target in statement.targets().into_iter().filter(|_| !matches!(statement, Statement::Update(..))) {
                let span = self.network.span;
                self.uses(
                    &indexed(self.network.read(target.variable, &[], span), &target.indices, span),
                    false,
                    &mut suspects,
                );
            }
            let mut bound: &[VarId] = &[];
            match &mut statement {
                Statement::Assign(target, value) => {
                    self.uses(value, self.is_of_process(target.variable), &mut suspects)
                }
                Statement::Assume(condition) => self.uses(condition, false, &mut suspects),
                Statement::If(condition, then, otherwise) => {
                    self.uses(condition, false, &mut suspects);
                    [then, otherwise].into_iter().for_each(|inner| self.block(inner));
                }
                Statement::Choose(branches) => branches.iter_mut().for_each(|inner| self.block(inner)),
                Statement::For(_, body) => self.block(body),
                Statement::Update(variables, changes) => {
                    bound = variables;
                    for change in changes {
                        self.uses(&change.guard, false, &mut suspects);
                        let known = suspects.len();
                        change.target.indices.iter().for_each(|index| self.uses(index, change.adds, &mut suspects));
                        suspects[known..].iter_mut().for_each(|suspect| suspect.conditions.push(change.guard.clone()));
                    }
                }
                Statement::New { avoid, .. } => {
                    avoid.retain(|it| self.deleted.contains(&&self.network.variables[*it].entry))
                }
                Statement::Havoc(_) | Statement::Require(..) | Statement::Delete(_) | Statement::Forget(_) => {}
            }
            let require = |Suspect { read, conditions, .. }: &Suspect| {
                // A condition on what the statement binds cannot be tested before it, nor one whose fault it may prevent.
                let mut is_exact = true;
                let is_testable = |condition: &&Expr| {
                    let is_free = !condition.reads_any(bound);
                    is_exact &= is_free;
                    is_free && (is_exact || !condition.can_fail())
                };
                let conditions =
                    conditions.iter().rev().flat_map(Expr::conjuncts).filter(is_testable).map(Expr::negated);
                let ways: Vec<Expr> = conditions.chain([self.network.is_live(read)]).collect();
                Statement::Require(Expr::join(BinaryOp::Or, &ways, read.span()), ALREADY_DELETED)
            };
            block.extend(suspects.iter().filter(|suspect| !bound.contains(&suspect.variable)).map(require));
            block.push(statement);
        }
    }

    fn is_of_process(&self, variable: VarId) -> bool {
        matches!(self.network.variables[variable].role, Role::Parameter | Role::Field)
    }

    /// Collects the locals that must be live for an expression to have a meaning, and for its own value to be live.
    fn uses(&self, expr: &Expr, must_be_live: bool, suspects: &mut Vec<Suspect>) {
        let operands_must_be_live = match expr.kind() {
            ExprKind::Variable { variable, .. } if must_be_live && self.deleted.contains(&expr.ty()) => {
                return suspects.push(Suspect { variable: *variable, read: expr.clone(), conditions: Vec::new() });
            }
            ExprKind::Index(array, _) => place(array).is_some_and(|(table, _)| self.is_of_process(table)),
            ExprKind::Call { function, .. } => {
                place(&function.body).is_none_or(|(table, _)| self.network.variables[table].role != Role::Relation)
            }
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..) => false,
            _ => must_be_live,
        };
        for (position, operand) in expr.kind().operands().into_iter().enumerate() {
            let known = suspects.len();
            self.uses(operand, operands_must_be_live, suspects);
            for suspect in &mut suspects[known..] {
                match (expr.kind(), position) {
                    (ExprKind::Binary(BinaryOp::And | BinaryOp::Implies, test, _) | ExprKind::If(test, ..), 1) => {
                        suspect.conditions.push(test.clone());
                    }
                    (ExprKind::Binary(BinaryOp::Or, test, _), 1) | (ExprKind::If(test, ..), 2) => {
                        suspect.conditions.push(test.negated());
                    }
                    (ExprKind::Quantified { .. }, _) => suspect.conditions.clear(),
                    _ => {}
                }
            }
        }
    }
}
