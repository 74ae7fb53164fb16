//! The statements of a flat network as locations. Loops are written out, so every step leads forwards.

use twinproof_model::network::{Network, Statement};
use twinproof_model::{Halt, Value};

use super::{Label, Location, Step, System};
use crate::Term;

/// Steps that are yet to be told where they lead, each by its location and its number.
type Dangling = Vec<(usize, usize)>;

impl System {
    /// Makes these blocks its only locations. They start at the first, and end with [`Label::End`].
    pub fn set_statements(&mut self, blocks: [&[Statement]; 2], network: &Network) -> Result<(), Halt> {
        self.locations.clear();
        let dangling = blocks.iter().try_fold(Vec::new(), |dangling, block| self.block(block, network, dangling))?;
        let end = Step { label: Some(Label::End), ..Step::to(self.locations.len()) };
        self.append(Location { fault: Term::FALSE, steps: vec![end] }, dangling);
        debug_assert_eq!(self.check(), Ok(()));
        Ok(())
    }

    /// Adds a location to which these steps lead, and gives its own.
    fn append(&mut self, location: Location, dangling: Dangling) -> Dangling {
        let number = self.locations.len();
        dangling.into_iter().for_each(|(from, step)| self.locations[from].steps[step].to = number);
        (0..self.locations.push_mut(location).steps.len()).map(|step| (number, step)).collect()
    }

    fn block(&mut self, statements: &[Statement], network: &Network, dangling: Dangling) -> Result<Dangling, Halt> {
        statements.iter().try_fold(dangling, |dangling, statement| self.statement(statement, network, dangling))
    }

    fn statement(&mut self, statement: &Statement, network: &Network, dangling: Dangling) -> Result<Dangling, Halt> {
        let (location, branches): (_, Vec<&[Statement]>) = match statement {
            Statement::Assign(target, value) => {
                (self.assignment(target, |lowering| Ok(vec![lowering.value(value)?]), 0)?, vec![&[]])
            }
            Statement::Havoc(target) if target.ty.cardinality().is_none() => {
                return Err(network.endless_choice(target.variable, &target.ty));
            }
            Statement::Havoc(target) => (self.choice(target, 0)?, vec![&[]]),
            Statement::Assume(condition) => (Self::test(self.condition(condition)?, &self.terms, 0, None), vec![&[]]),
            Statement::Require(condition, _) => {
                let condition = self.condition(condition)?;
                let fault = self.terms.or(condition.fault, self.terms.not(condition.holds));
                (Location { fault, steps: vec![Step::to(0)] }, vec![&[]])
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                if condition.fault == Term::FALSE && self.terms.value(condition.holds).is_some() {
                    return self.block(if condition.holds == Term::TRUE { then } else { otherwise }, network, dangling);
                }
                (Self::test(condition, &self.terms, 0, Some(0)), vec![then, otherwise])
            }
            Statement::Choose(branches) => {
                let steps = branches.iter().map(|_| Step::to(0)).collect();
                (Location { fault: Term::FALSE, steps }, branches.iter().map(Vec::as_slice).collect())
            }
            Statement::For(counter, body) => {
                let ty = &network.variables[*counter].entry;
                let round = |dangling, value: Value| {
                    self.budget.check()?;
                    self.know(*counter, Some(&value));
                    self.block(body, network, dangling)
                };
                let after = ty.values().expect("a counter is finite").try_fold(dangling, round);
                self.know(*counter, None);
                return after;
            }
            Statement::Update(..) | Statement::New { .. } | Statement::Delete(_) | Statement::Forget(_) => {
                unreachable!("a flat network has none")
            }
        };
        self.require_small(self.locations.len())?;
        let mut ends = Vec::new();
        for (step, branch) in self.append(location, dangling).into_iter().zip(branches) {
            ends.extend(self.block(branch, network, vec![step])?);
        }
        Ok(ends)
    }
}
