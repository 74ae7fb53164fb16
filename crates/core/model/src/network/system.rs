//! A sized network as a program, so that every property of event systems applies to it.

use twinproof_budget::Budget;
use twinproof_source::Span;

use super::{Flat, Network, Role, RuleKind, Statement};
use crate::program::{self, EventType, Instruction, Location};
use crate::{BinaryOp, Expr, ExprKind, Halt, Program, SystemKind, Type, Value};

/// Each way to give the constants their values is a branch of the program.
const MAX_INTERPRETATIONS: usize = 1 << 14;

/// Writes instructions from the last to the first, so that each knows where it goes on.
struct Writer {
    network: Network,
    code: Vec<(Instruction, Span)>,
}

impl Network {
    /// Its steps are interleaved. A step of a process is the event `step(process)`. The first step of a mutation is
    /// `mutation(arguments)`, and its later ones are silent. Every state is observed, and is final.
    pub fn system(&self, budget: &Budget) -> Result<SystemKind, Halt> {
        let flat = Flat::new(self);
        let constants = self.choice_of_constants(&flat, budget)?;
        let Flat { network, mut init, rules } = flat;
        init.splice(..0, constants);
        // Runs start at 0, and each turn at 1. Both are filled in once it is known where they lead.
        let mut writer = Writer { network, code: vec![(Instruction::End, self.span); 2] };
        let (mut events, mut branches) = (Vec::<EventType>::new(), vec![writer.add(Instruction::End)]);
        for rule in &rules {
            let values: Vec<Expr> = rule.parameters.iter().map(|it| self.read(*it, &[], self.span)).collect();
            let event = (rule.kind != RuleKind::Continuation).then(|| {
                let parameters = values.iter().map(|value| value.ty().clone()).collect();
                events.push(EventType { name: rule.name.clone(), parameters });
                events.len() - 1
            });
            let emit = writer.add(Instruction::Emit { event, values, next: 1 });
            let arguments = rule.parameters.iter().map(|parameter| Statement::Havoc(self.target(*parameter, &[])));
            let tests = [&rule.guard]
                .into_iter()
                .chain(rule.room.iter().map(|room| room.may_do.as_ref().unwrap_or(&room.is_ample)));
            let head = arguments.chain(tests.cloned().map(Statement::Assume));
            branches.push(writer.block(&head.chain(rule.body.iter().cloned()).collect::<Vec<_>>(), emit));
        }
        writer.code[1].0 = Instruction::Observe { next: writer.add(Instruction::Choose(branches)) };
        let start = writer.add(Instruction::Start { next: 1 });
        let next = writer.block(&init, start);
        writer.code[0].0 = Instruction::Assume { condition: Expr::truth(true, self.span), next };

        let Writer { network, code } = writer;
        let variables = network.variables.iter().enumerate().map(|(id, variable)| {
            let is_local = matches!(variable.role, Role::Held | Role::Local);
            program::Variable::new(&variable.name, network.storage(id), is_local, variable.span)
        });
        Ok(SystemKind::Network(Program::new(variables.collect(), events, code).into(), self.clone().into()))
    }

    fn choice_of_constants(&self, flat: &Flat, budget: &Budget) -> Result<Option<Statement>, Halt> {
        let Some(all) = self.interpretations(MAX_INTERPRETATIONS, budget)? else {
            let many = format!("at these sizes the axioms have more than {MAX_INTERPRETATIONS} models");
            return Err(Halt::Unsupported(many));
        };
        if all.is_empty() {
            return Err(self.no_model(&self.bounds()));
        }
        let tables = || (0..self.variables.len()).filter(|id| self.is_constant(*id));
        let each = all.iter().map(|state| tables().map(|id| flat.assign(id, &[], state[id].clone())).collect());
        Ok(self.has_constants().then(|| Statement::Choose(each.collect())))
    }
}

impl Writer {
    fn add(&mut self, instruction: Instruction) -> Location {
        let span = instruction.expressions().last().map_or(self.network.span, Expr::span);
        self.code.push((instruction, span));
        self.code.len() - 1
    }

    /// Where the statements start. They go on at `next`.
    fn block(&mut self, statements: &[Statement], next: Location) -> Location {
        statements.iter().rfold(next, |next, statement| self.statement(statement, next))
    }

    fn statement(&mut self, statement: &Statement, next: Location) -> Location {
        let instruction = match statement {
            Statement::Assign(target, value) => {
                Instruction::Assign { target: target.clone(), value: value.clone(), next }
            }
            Statement::Havoc(target) => Instruction::Havoc { target: target.clone(), next },
            Statement::Assume(condition) => Instruction::Assume { condition: condition.clone(), next },
            Statement::Require(condition, complaint) => {
                let value = condition.relate(BinaryOp::Or, &Expr::fail(complaint, condition.span()));
                let local = self.network.add_variable("", Role::Local, &Type::Bool, condition.span());
                Instruction::Assign { target: self.network.target(local, &[]), value, next }
            }
            Statement::If(condition, then, otherwise) => Instruction::Branch {
                condition: condition.clone(),
                then: self.block(then, next),
                otherwise: self.block(otherwise, next),
            },
            Statement::Choose(branches) => {
                Instruction::Choose(branches.iter().map(|it| self.block(it, next)).collect())
            }
            Statement::For(counter, body) => {
                let (span, target) = (self.network.span, self.network.target(*counter, &[]));
                let cast = |value: &Expr, ty: &Type| Expr::new(ExprKind::Cast(value.clone()), ty.clone(), span);
                let number = |number| Expr::constant(Value::int(number), Type::Int, span);
                let (first, last) = target.ty.bounds().expect("a counter is finite");
                let current = cast(&self.network.read(*counter, &[], span), &Type::Int);
                let test = self.add(Instruction::End);
                let head = self.block(body, test);
                let following = Expr::new(ExprKind::Binary(BinaryOp::Add, current.clone(), number(1)), Type::Int, span);
                let set =
                    |value| Instruction::Assign { target: target.clone(), value: cast(value, &target.ty), next: head };
                let (condition, then) = (current.relate(BinaryOp::Less, &number(last)), self.add(set(&following)));
                self.code[test].0 = Instruction::Branch { condition, then, otherwise: next };
                set(&number(first))
            }
            Statement::Update(..) | Statement::New { .. } | Statement::Delete(_) | Statement::Forget(_) => {
                unreachable!("a flat network has none")
            }
        };
        self.add(instruction)
    }
}
