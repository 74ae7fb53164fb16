//! Systems that are given by constraints: their cone of influence, and their diagrams.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_model::{BinaryOp, Constraint, Expr, ExprKind, Machine, Program, Type, Value, VarId};

use crate::compile::{Feature, conditions};
use crate::layout::{Bits, Field, Tie};
use crate::process::Process;
use crate::reading::{Read, Reader};

/// The variables that each constraint reads, now or a step later.
pub struct Outline<'a> {
    pub program: &'a Program,
    pub machine: &'a Machine,
    /// The initial constraints, then those on steps.
    reads: Vec<Vec<VarId>>,
    comparisons: Vec<Vec<VarId>>,
}

/// The part of a machine that one run needs. Its fields are all variables, those left out with one value only, and then
/// the definitions that get a bit.
pub struct Cone<'a> {
    pub outline: &'a Outline<'a>,
    pub is_kept: Vec<bool>,
    definitions: Vec<&'a Expr>,
    pub fields: Vec<Field>,
}

fn variables(read: &Read, count: usize) -> Vec<VarId> {
    read.iter()
        .filter_map(|(_, feature)| if let Feature::Variable(id) = feature { Some(id % count) } else { None })
        .collect()
}

/// Whether a step constraint says that its variable keeps its value.
fn is_frozen(Constraint { condition, sets }: &Constraint) -> bool {
    let ExprKind::Binary(BinaryOp::Equal, _, value) = condition.kind() else { return false };
    matches!(value.kind(), ExprKind::Variable { variable, .. } if Some(*variable) == *sets)
}

impl<'a> Outline<'a> {
    pub fn new(program: &'a Program, machine: &'a Machine) -> Self {
        let (mut reader, count) = (Reader::default(), program.state_variables().len());
        let constraints = machine.initial.iter().chain(&machine.steps);
        let reads = constraints
            .map(|constraint| variables(&reader.read(&constraint.condition, &|_, _| false), count))
            .collect();
        Self {
            program,
            machine,
            reads,
            comparisons: reader.comparisons.iter().map(|read| variables(read, count)).collect(),
        }
    }

    pub fn read_by(&self, expr: &Expr) -> Vec<VarId> {
        variables(&Reader::default().read(expr, &|_, _| false), self.program.state_variables().len())
    }

    fn constraints(&self) -> impl Iterator<Item = (&'a Constraint, &[VarId])> {
        self.machine.initial.iter().chain(&self.machine.steps).zip(self.reads.iter().map(Vec::as_slice))
    }
}

impl<'a> Cone<'a> {
    /// What the variables and the definitions, which are calls, depend on.
    pub fn new(outline: &'a Outline<'a>, mut pending: Vec<VarId>, calls: &[&'a Expr]) -> Self {
        let variables = outline.program.state_variables();
        let function = |call: &&'a Expr| {
            if let ExprKind::Call { function, .. } = call.kind() { function } else { unreachable!("it is a call") }
        };
        let definitions: Vec<&Expr> = calls.iter().map(|call| &function(call).body).collect();
        pending.extend(
            outline.machine.fairness.iter().chain(definitions.iter().copied()).flat_map(|expr| outline.read_by(expr)),
        );
        let mut needs = vec![Vec::new(); variables.len()];
        for (constraint, read) in outline.constraints() {
            constraint.sets.map_or(&mut pending, |id| &mut needs[id]).extend(read);
        }
        let cone = twinproof_ir::closure(&needs, pending);
        let is_kept: Vec<bool> = (0..variables.len()).map(|id| cone[id]).collect();
        let mut is_input = vec![true; variables.len()];
        for (constraint, read) in outline.constraints().skip(outline.machine.initial.len()) {
            match constraint.sets {
                Some(id) => is_input[id] = read == [id] && !is_frozen(constraint),
                None => read.iter().for_each(|id| is_input[*id] &= outline.machine.inputs.contains(id)),
            }
        }
        let fields = variables.iter().zip(&is_kept).zip(is_input).map(|((variable, is_kept), is_input)| {
            let field = Field::new(variable.name.clone(), &variable.ty);
            Field { high: if *is_kept { field.high } else { field.low }, is_input, ..field }
        });
        let fields =
            fields.chain(calls.iter().map(|call| Field::new(function(call).name.clone(), &Type::Bool))).collect();
        Self { outline, is_kept, definitions, fields }
    }

    fn keeps(&self, constraint: &Constraint) -> bool {
        constraint.sets.is_none_or(|id| self.is_kept[id])
    }

    /// The variables that keep their first value.
    pub fn parameters(&self) -> impl Iterator<Item = VarId> {
        self.outline
            .machine
            .steps
            .iter()
            .filter(|constraint| is_frozen(constraint))
            .filter_map(|constraint| constraint.sets)
    }

    pub fn ties(&self, run: usize) -> Vec<Tie> {
        let tie = |fields: &[usize], is_arithmetic| Tie {
            fields: fields.iter().map(|field| (run, *field)).collect(),
            is_arithmetic,
        };
        let constraints = self.outline.constraints().filter(|(constraint, _)| self.keeps(constraint));
        let comparisons = self.outline.comparisons.iter().filter(|read| read.iter().all(|id| self.is_kept[*id]));
        let definitions = (self.is_kept.len()..).zip(&self.definitions);
        let definitions =
            definitions.map(|(field, body)| tie(&[self.outline.read_by(body), vec![field]].concat(), false));
        constraints
            .map(|(_, read)| tie(read, false))
            .chain(comparisons.map(|read| tie(read, true)))
            .chain(definitions)
            .collect()
    }

    /// That a field, now or a step later, has one of its values.
    pub(crate) fn is_valid(&self, manager: &Manager, bits: &Bits, field: usize, when: Var) -> Bdd {
        let number = bits.number(manager, &self.fields, field, when);
        !number.like(self.fields[field].high).is_less(&number)
    }

    /// The process, in which a constraint that is a fault counts as met, and where there is one: at the start, in a
    /// step, and in a state.
    pub fn process(&self, manager: &Manager, bits: &Bits) -> (Process, [Bdd; 3]) {
        let (machine, count) = (self.outline.machine, self.is_kept.len());
        self.parameters().flat_map(|id| &bits.0[id]).for_each(|var| manager.make_rigid(*var));
        let features = |_, feature: &Feature, _| {
            let Feature::Variable(id) = feature else { return None };
            Some((bits.number(manager, &self.fields, id % count, (id / count) as Var), &self.fields[id % count]))
        };
        let kept = machine.initial.iter().chain(&machine.steps).filter(|constraint| self.keeps(constraint));
        let all = kept
            .map(|constraint| &constraint.condition)
            .chain(self.definitions.iter().copied())
            .chain(&machine.fairness);
        let mut compiled = conditions(manager, &features, all).into_iter();
        let mut faults = [(); 3].map(|()| manager.constant(false));
        let [initial, steps] = [(&machine.initial, 0), (&machine.steps, 1)].map(|(constraints, when)| {
            let mut conjuncts: Vec<Bdd> = (0..count).map(|id| self.is_valid(manager, bits, id, when)).collect();
            for (constraint, (holds, fault)) in constraints.iter().filter(|it| self.keeps(it)).zip(&mut compiled) {
                match constraint.sets {
                    Some(id) => conjuncts[id] &= holds | &fault,
                    None => conjuncts.push(holds | &fault),
                }
                faults[when as usize] |= fault;
            }
            if when == 1 {
                self.parameters().for_each(|id| conjuncts[id] = manager.constant(true));
            }
            // Neighbours in the order make small clusters.
            let mut placed: Vec<_> = (0..)
                .map(|id| bits.0[..count].get(id).map_or(Some(&Var::MAX), |vars| vars.last()))
                .zip(conjuncts)
                .collect();
            placed.sort_by_key(|(top, _)| *top);
            placed.into_iter().map(|(_, conjunct)| conjunct).collect::<Vec<_>>()
        });
        let (mut initial, mut steps) = (manager.all(&initial), steps);
        for (vars, (body, _)) in bits.0[count..].iter().zip(&mut compiled) {
            let agrees = manager.var(vars[0]).iff(&body);
            steps.push(agrees.renamed());
            initial &= agrees;
        }
        let (justice, failing): (Vec<_>, Vec<_>) = compiled.unzip();
        faults[2] = manager.any(&failing);
        (Process::new(bits.vars(), initial, steps, justice), faults)
    }

    /// The fields that hold these values of all variables.
    pub(crate) fn stored(&self, values: &[Value]) -> Option<Vec<u64>> {
        values
            .iter()
            .zip(&self.fields)
            .map(|(value, field)| Some((value.try_scalars()?.first()? - field.low) as u64))
            .collect()
    }

    pub fn values(&self, stored: &[u64]) -> Vec<Value> {
        let variables = self.outline.program.state_variables().iter().zip(&self.fields).zip(stored);
        variables
            .map(|((variable, field), stored)| variable.ty.assemble(&mut || field.low + i128::from(*stored)))
            .collect()
    }
}
