//! Systems that are given by constraints: their cone of influence, their diagrams, and their faults and dead ends.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{
    BinaryOp, Constraint, Expr, ExprKind, Halt, Machine, Program, State, System, Type, Value, VarId, evaluate,
};
use twinproof_source::Diagnostic;

use crate::compile::{Compiler, Data, Feature};
use crate::layout::{Bits, Field, Layout, Tie};
use crate::paths::Path;
use crate::process::Process;
use crate::reading::{Read, Reader};
use crate::source::{Shape, shown};

/// The variables that each constraint reads, now or a step later.
pub struct Outline<'a> {
    pub program: &'a Program,
    machine: &'a Machine,
    /// The initial constraints, then those on steps.
    reads: Vec<Vec<VarId>>,
    comparisons: Vec<Vec<VarId>>,
}

/// The part of a machine that one run needs. Its fields are all variables, those left out with one value only, and then
/// the definitions that get a bit.
pub struct Cone<'a> {
    outline: &'a Outline<'a>,
    is_kept: Vec<bool>,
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
        let (mut is_kept, mut needs) = (vec![false; variables.len()], vec![Vec::new(); variables.len()]);
        for (constraint, read) in outline.constraints() {
            constraint.sets.map_or(&mut pending, |id| &mut needs[id]).extend(read);
        }
        while let Some(id) = pending.pop() {
            is_kept[id] = true;
            pending.append(&mut needs[id]);
        }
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
    fn is_valid(&self, manager: &Manager, bits: &Bits, field: usize, when: Var) -> Bdd {
        let number = bits.number(manager, &self.fields, field, when);
        !number.like(self.fields[field].high).is_less(&number)
    }

    /// The process, in which a constraint that is a fault counts as met, and where there is one: at the start, in a
    /// step, and in a state.
    pub fn process(&self, manager: &Manager, bits: &Bits) -> (Process, [Bdd; 3]) {
        let (machine, count) = (self.outline.machine, self.is_kept.len());
        self.parameters().flat_map(|id| &bits.0[id]).for_each(|var| manager.make_rigid(*var));
        let features = |_, feature: &Feature, ty: &Type| {
            let Feature::Variable(id) = feature else { return None };
            Some(Data::assemble(ty, &mut || bits.number(manager, &self.fields, id % count, (id / count) as Var)))
        };
        let mut compiler = Compiler::new(manager, &features);
        let mut faults = [(); 3].map(|()| manager.constant(false));
        let [initial, steps] = [(&machine.initial, 0), (&machine.steps, 1)].map(|(constraints, when)| {
            let mut conjuncts: Vec<Bdd> = (0..count).map(|id| self.is_valid(manager, bits, id, when)).collect();
            for constraint in constraints.iter().filter(|constraint| self.keeps(constraint)) {
                let (holds, fault) = compiler.condition(&constraint.condition);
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
        for (vars, body) in bits.0[count..].iter().zip(&self.definitions) {
            let agrees = manager.var(vars[0]).iff(&compiler.condition(body).0);
            steps.push(agrees.renamed());
            initial &= agrees;
        }
        let (justice, failing): (Vec<_>, Vec<_>) =
            machine.fairness.iter().map(|condition| compiler.condition(condition)).unzip();
        faults[2] = manager.any(&failing);
        (Process::new(bits.vars(), initial, steps, justice), faults)
    }

    pub fn values(&self, stored: &[u64]) -> Vec<Value> {
        let variables = self.outline.program.state_variables().iter().zip(&self.fields).zip(stored);
        variables
            .map(|((variable, field), stored)| variable.ty.assemble(&mut || field.low + i128::from(*stored)))
            .collect()
    }
}

/// A machine with all its variables.
pub struct Whole<'a> {
    cone: Cone<'a>,
    bits: Bits,
    process: Process,
}

impl<'a> Whole<'a> {
    /// Fails if a run reaches a fault.
    pub fn survey(system: &System, outline: &'a Outline<'a>, budget: &Budget) -> Result<(Self, Shape), Halt> {
        let cone = Cone::new(outline, (0..outline.program.state_variables().len()).collect(), &[]);
        let manager = &crate::race::manager(budget);
        let bits = Layout::new(&[&cone.fields], &cone.ties(0)).allocate(manager).remove(0);
        let (process, faults) = cone.process(manager, &bits);
        let valid =
            (0..cone.fields.len()).fold(manager.constant(true), |all, id| all & cone.is_valid(manager, &bits, id, 0));
        let (whole, machine) = (Self { cone, bits, process }, outline.machine);
        whole.refuse_faults(system, &valid, faults)?;

        let process = &whole.process;
        let can_step = match machine.steps.iter().all(|constraint| constraint.sets.is_some()) {
            true => manager.constant(true),
            false => process.before(&manager.constant(true)),
        };
        let inputs = manager.cube(&whole.bits.columns(machine.inputs.iter().copied()).0);
        let stuck = &valid & !can_step.and_exists(&valid, &inputs);
        let ending = if stuck.is_false() { None } else { process.find_path(&stuck)? };
        let is_restricted = !machine.fairness.is_empty() || (!machine.inputs.is_empty() && valid.meets(&!can_step));
        let has_run = match is_restricted && ending.is_none() {
            true => process.find_run(&manager.constant(true))?.is_some(),
            false => !process.initial.is_false(),
        };
        let ending = ending.map(|path| whole.states(&path)).transpose()?;
        manager.check()?;
        Ok((whole, Shape { has_run, is_restricted, ending }))
    }

    fn states(&self, path: &Path) -> Result<Vec<State>, Stop> {
        path.states.iter().map(|state| Ok(self.state(&self.bits.read(state)?))).collect()
    }

    pub fn state(&self, stored: &[u64]) -> State {
        State::of_machine(self.cone.values(stored))
    }

    fn refuse_faults(&self, system: &System, valid: &Bdd, [at_start, in_step, in_state]: [Bdd; 3]) -> Result<(), Halt> {
        let (process, machine) = (&self.process, self.cone.outline.machine);
        let failing = (process.leading_to(&in_step) | &in_state) & valid;
        let conditions = |constraints: &'a [Constraint]| constraints.iter().map(|constraint| &constraint.condition);
        let (path, suspects): (_, Vec<&Expr>) = if process.initial.meets(&at_start) {
            let states = vec![(at_start & &process.initial).pick(&process.vars)?];
            (Path { states, loops_to: None }, conditions(&machine.initial).collect())
        } else if let Some(path) = (!failing.is_false()).then(|| process.find_path(&failing)).transpose()?.flatten() {
            (path, machine.fairness.iter().chain(conditions(&machine.steps)).collect())
        } else {
            return Ok(());
        };
        let last = &path.states[path.states.len() - 1];
        let next =
            Some(process.after(&(last & in_step))).filter(|next| !next.is_false()).unwrap_or_else(|| last.clone());
        let values = [self.cone.values(&self.bits.read(last)?), self.cone.values(&self.bits.read(&next)?)].concat();
        let fault = suspects.into_iter().find_map(|condition| evaluate(condition, &values[..]).err());
        let fault = machine.explain(fault.expect("the diagrams agree with the evaluator"));
        let error = Diagnostic::new(fault.span, format!("the model has a fault: {fault}"));
        Err(Halt::Refused(shown(error, "this run reaches it", system, &self.states(&path)?).into()))
    }

    /// A state that agrees with one of a cone, and is initial or follows `from`.
    pub fn complete(&self, cone: &Cone, from: Option<&[u64]>, part: &[u64]) -> Result<Vec<u64>, Stop> {
        let fixing = |stored: &[u64], all: bool| {
            let (vars, columns) = self.bits.columns((0..cone.is_kept.len()).filter(|id| all || cone.is_kept[*id]));
            self.process.manager().rows(&vars, &mut [()], |_, n| stored[columns[n].0] >> columns[n].1 & 1 == 1)
        };
        self.bits.read(&match from {
            Some(from) => self.process.after(&(fixing(from, true) & fixing(part, false).renamed())),
            None => fixing(part, false) & &self.process.initial,
        })
    }
}
