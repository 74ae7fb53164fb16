//! A run of a machine as latches. An assignment becomes a function, with an input for each choice that it leaves.

use twinproof_ir::{Lowering, Scalars};
use twinproof_model::circuit::{Literal, Role};
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Machine, Program, Type, VarId};

use crate::builder::{Builder, Condition, Reads, storage};
use crate::formula::Run;

struct Assignment<'a, 'b> {
    builder: &'a Builder<'b>,
    run: usize,
    /// The variable after the step, with its name and its type.
    target: VarId,
    name: &'a str,
    ty: &'a Type,
    choices: usize,
}

impl Assignment<'_, '_> {
    /// Bits that can be each value that the condition allows, if it has a shape that tells.
    fn value(&mut self, lowering: &mut Lowering, condition: &Expr) -> Result<Option<Vec<Literal>>, Halt> {
        let target = self.target;
        let is_target = |expr: &Expr| matches!(*expr.kind(), ExprKind::Variable { variable, .. } if variable == target);
        let (test, cases) = match condition.kind() {
            ExprKind::Binary(BinaryOp::Equal, left, right) if is_target(left) && !right.reads_any(&[target]) => {
                return self.builder.stored(lowering.condition(right)?.holds, self.ty).map(Some);
            }
            ExprKind::Fail(_) => return Ok(Some(vec![Literal::FALSE; storage(self.ty).1])),
            ExprKind::If(test, then, otherwise) if !test.reads_any(&[target]) => {
                (self.builder.condition(lowering, test)?.holds, [then, otherwise])
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                self.choices += 1;
                (self.builder.leaves(self.run, &format!("{}${}", self.name, self.choices), 1)[0], [left, right])
            }
            _ => return Ok(None),
        };
        let both = self.value(lowering, cases[0])?.zip(self.value(lowering, cases[1])?);
        Ok(both.map(|(then, otherwise)| self.builder.wiring.choose(test, &then, &otherwise)))
    }
}

pub fn run(
    builder: &Builder,
    run: usize,
    program: &Program,
    machine: &Machine,
    is_first: Literal,
) -> Result<Run, Halt> {
    let (wiring, variables) = (builder.wiring, program.state_variables());
    let (count, is_total) = (variables.len(), machine.steps.iter().all(|constraint| constraint.sets.is_some()));
    if !machine.fairness.is_empty() || !is_total && !machine.inputs.is_empty() {
        return Err(Halt::Unsupported("not every path of the model goes on to a run".into()));
    }
    let mut is_stored = vec![false; count];
    for constraint in &machine.steps {
        constraint
            .condition
            .for_each_variable(&mut |_, read| read.checked_sub(count).into_iter().for_each(|it| is_stored[it] = true));
    }
    // Each variable now, then each after the step, which is a wire.
    let mut bits = Vec::new();
    for (variable, is_stored) in variables.iter().zip(&is_stored) {
        bits.push(match is_stored {
            true => builder.leaves(run, &variable.name, storage(&variable.ty).1),
            false => builder.choice(run, &variable.name, &variable.ty),
        });
    }
    bits.extend(variables.iter().map(|variable| wiring.leaves(storage(&variable.ty).1)));
    let each = bits.iter().zip(variables.iter().cycle());
    let values: Vec<Scalars> = each.map(|(bits, variable)| [builder.symbol(bits, &variable.ty)].into()).collect();
    let reads = Reads(&|_, variable| values[variable].clone());
    let mut lowering = builder.lowering(&reads);

    let (mut later, mut allowed, mut faults) = (vec![None; count], Vec::new(), Vec::new());
    for constraint in &machine.steps {
        let Condition { holds, fault } = builder.condition(&mut lowering, &constraint.condition)?;
        faults.push(fault);
        if let Some(id) = constraint.sets.filter(|id| later[*id].is_none()) {
            let (name, ty) = (&variables[id].name, &variables[id].ty);
            let mut assignment = Assignment { builder, run, target: count + id, name, ty, choices: 0 };
            later[id] = assignment.value(&mut lowering, &constraint.condition)?;
            if later[id].is_some() {
                continue;
            }
        }
        allowed.push(holds);
    }
    let mut at_start = Vec::new();
    for (id, (variable, later)) in variables.iter().zip(later).enumerate() {
        let later = later.unwrap_or_else(|| builder.choice(run, &format!("{}'", variable.name), &variable.ty));
        bits[count + id].iter().zip(&later).for_each(|(wire, to)| wiring.draft().define(*wire, Role::Wire(*to)));
        if is_stored[id] {
            bits[id].iter().zip(later).for_each(|(leaf, next)| builder.keep(*leaf, next, None));
            at_start.push(builder.is_typed(&bits[id], &variable.ty));
        }
    }
    for constraint in &machine.initial {
        let Condition { holds, fault } = builder.condition(&mut lowering, &constraint.condition)?;
        at_start.push(wiring.aig().or(holds, fault));
        faults.push(wiring.aig().and(is_first, fault));
    }
    // A state counts even if no step leaves it.
    let mut always = wiring.aig().all(allowed);
    if always != Literal::TRUE {
        let was_allowed = builder.leaves(run, "$stepped", 1)[0];
        builder.keep(was_allowed, std::mem::replace(&mut always, was_allowed), Some(true));
    }
    let mut aig = wiring.aig();
    let (at_start, fault) = (aig.all(at_start), aig.any(faults));
    Ok(Run { values: values[..count].to_vec(), always, at_start, fault, is_total, ..Run::default() })
}
