//! Symbolic execution of statements, so that a whole step becomes one simultaneous update.

use std::mem::replace;

use super::Translator;
use super::expression::{Place, elements};
use super::value::{Atom, Scalar};
use crate::first_order::{Formula, Variable};
use crate::network::{Change, Role, Statement, indexed};
use crate::program::Target;
use crate::{Halt, Type, VarId};

impl Translator<'_> {
    /// Gives what the statements assume. Their faults count only as far as the assumptions before them hold.
    pub(super) fn block(&mut self, statements: &[Statement]) -> Result<Formula, Halt> {
        statements
            .iter()
            .try_fold(Formula::TRUE, |assumed, statement| self.then(assumed, |this| this.statement(statement)))
    }

    pub(super) fn then(
        &mut self,
        assumed: Formula,
        work: impl FnOnce(&mut Self) -> Result<Formula, Halt>,
    ) -> Result<Formula, Halt> {
        let (more, fault) = self.apart(work)?;
        self.fail_if(assumed.clone() & fault);
        Ok(assumed & more)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Formula, Halt> {
        let network = self.network;
        match statement {
            Statement::Assign(target, value) => {
                let place = self.target(target)?;
                for (indices, value) in elements(&place, &target.ty).zip(self.scalars(value)?) {
                    self.write(place.0, indices, value)?;
                }
            }
            Statement::Havoc(target) => {
                let place = self.target(target)?;
                for indices in elements(&place, &target.ty) {
                    let value = self.input(target.ty.scalar())?;
                    self.write(place.0, indices, value)?;
                }
            }
            Statement::Assume(condition) => return self.condition(condition),
            Statement::Require(condition, _) => {
                let condition = self.condition(condition)?;
                self.fail_if(!condition);
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                return self.branch(condition, then, |this| this.block(otherwise));
            }
            Statement::Choose(branches) => return self.choose(branches),
            Statement::For(counter, body) => {
                let (_, values) = self.range(&network.variables[*counter].entry)?;
                return values.into_iter().try_fold(Formula::TRUE, |assumed, value| {
                    self.tables[*counter] = Some(value);
                    self.then(assumed, |this| this.block(body))
                });
            }
            Statement::Update(variables, changes) => {
                let mut effects = Vec::new();
                self.effects(variables, &mut Vec::new(), changes, &mut effects)?;
                effects.sort_by_key(|(_, adds, _)| *adds);
                for (relation, adds, tuples) in effects {
                    self.overwrite(relation, &tuples, Scalar::Truth(Formula::Bool(adds)))?;
                }
            }
            Statement::New { variable, avoid } => {
                let (member, read) =
                    (self.input(&network.variables[*variable].entry)?, network.read(*variable, &[], network.span));
                self.tables[*variable] = Some(member.clone());
                let mut is_taken = self.condition(&network.is_live(&read))?;
                for other in avoid {
                    let other = self.table(*other)?;
                    is_taken = is_taken | self.sorts.equal(member.clone(), other)?;
                }
                // It has no tuples anyway, and saying so spares the invariant a clause for each relation.
                self.erase(*variable)?;
                let sort = network.sort_of(read.ty()).expect("only members are made");
                self.write(network.sorts[sort].live, vec![member], Scalar::Truth(Formula::TRUE))?;
                return Ok(!is_taken);
            }
            Statement::Delete(variable) => self.erase(*variable)?,
            Statement::Forget(_) => {}
        }
        Ok(Formula::TRUE)
    }

    fn choose(&mut self, branches: &[Vec<Statement>]) -> Result<Formula, Halt> {
        let [first, rest @ ..] = branches else { return Ok(Formula::FALSE) };
        if rest.is_empty() {
            return self.block(first);
        }
        let takes_first = self.input(&Type::Bool)?.truth();
        self.branch(takes_first, first, |this| this.choose(rest))
    }

    fn branch(
        &mut self,
        condition: Formula,
        then: &[Statement],
        otherwise: impl FnOnce(&mut Self) -> Result<Formula, Halt>,
    ) -> Result<Formula, Halt> {
        let before = self.tables.clone();
        let (assumed, fault) = self.apart(|this| this.block(then))?;
        let after = replace(&mut self.tables, before);
        let (assumed_otherwise, fault_otherwise) = self.apart(otherwise)?;
        for (variable, table) in after.into_iter().enumerate() {
            if table != self.tables[variable] {
                let table = table.map_or_else(|| self.old(variable), Ok)?;
                self.overwrite(variable, &condition, table)?;
            }
        }
        let either = |a, b| Scalar::either(&condition, Scalar::Truth(a), Scalar::Truth(b)).truth();
        self.fail_if(either(fault, fault_otherwise));
        Ok(either(assumed, assumed_otherwise))
    }

    /// For each change and each way to give values to the variables: its relation, whether it adds, and which tuples.
    fn effects(
        &mut self,
        variables: &[VarId],
        bound: &mut Vec<Variable>,
        changes: &[Change],
        effects: &mut Vec<(VarId, bool, Formula)>,
    ) -> Result<(), Halt> {
        if let Some((&first, rest)) = variables.split_first() {
            let ((new, values), outer) = (self.range(&self.network.variables[first].entry)?, bound.len());
            bound.extend(new);
            for value in values {
                self.tables[first] = Some(value);
                self.effects(rest, bound, changes, effects)?;
            }
            bound.truncate(outer);
            return Ok(());
        }
        for Change { target, adds, guard } in changes {
            let (guard, early) = self.apart(|this| this.condition(guard))?;
            let ((relation, indices), late) = self.apart(|this| this.target(target))?;
            self.fail_if(Formula::exists(bound, early | (guard.clone() & late)));
            // A variable that stands alone in a column is that column, which leaves no quantifier for it.
            let (mut tuples, mut free) = (guard & self.is_at(relation, indices.clone())?, bound.clone());
            for (index, column) in indices.iter().zip(self.parameters(relation)?) {
                if let Some(place) = free.iter().position(|it| *index == Atom::Term((*it).into()).into()) {
                    tuples = tuples.substitute(&[(free.remove(place), column.into())]);
                }
            }
            effects.push((relation, *adds, Formula::exists(&free, tuples)));
        }
        Ok(())
    }

    fn target(&mut self, target: &Target) -> Result<Place, Halt> {
        let span = self.network.span;
        let place = self.place(&indexed(self.network.read(target.variable, &[], span), &target.indices, span))?;
        Ok(place.expect("a target is part of a variable"))
    }

    /// That the parameters of a variable are these indices.
    fn is_at(&mut self, variable: VarId, indices: Vec<Scalar>) -> Result<Formula, Halt> {
        let pairs = self.parameters(variable)?.into_iter().zip(indices);
        let equal = |(parameter, index): (Variable, _)| self.sorts.equal(Atom::Term(parameter.into()).into(), index);
        pairs.map(equal).collect::<Result<Vec<_>, _>>().map(Formula::all)
    }

    fn write(&mut self, variable: VarId, indices: Vec<Scalar>, value: Scalar) -> Result<(), Halt> {
        let is_there = self.is_at(variable, indices)?;
        self.overwrite(variable, &is_there, value)
    }

    /// Changes the entries of a variable whose parameters satisfy a condition.
    pub(super) fn overwrite(&mut self, variable: VarId, condition: &Formula, value: Scalar) -> Result<(), Halt> {
        let table = match condition {
            &Formula::TRUE => value,
            _ => Scalar::either(condition, value, self.table(variable)?),
        };
        self.spend(table.size())?;
        self.tables[variable] = Some(table);
        Ok(())
    }

    /// Removes the member that a variable holds from its sort and from all relations.
    fn erase(&mut self, variable: VarId) -> Result<(), Halt> {
        let (network, member) = (self.network, self.table(variable)?);
        let sort = self.sorts.of(&network.variables[variable].entry)?;
        for id in
            (0..network.variables.len()).filter(|id| matches!(network.variables[*id].role, Role::Live | Role::Relation))
        {
            for parameter in self.parameters(id)?.into_iter().filter(|parameter| parameter.sort == sort) {
                let is_there = self.sorts.equal(Atom::Term(parameter.into()).into(), member.clone())?;
                self.overwrite(id, &is_there, Scalar::Truth(Formula::FALSE))?;
            }
        }
        Ok(())
    }
}
