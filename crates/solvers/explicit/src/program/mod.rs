//! Explores a program as an event system, by running its compiled instructions from one event to the next.

mod packing;

use std::sync::Arc;

pub use packing::Packing;
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::program::{Instruction, Location, Target};
use twinproof_model::{Events, Failure, Graph, Halt, Label, Program, SILENT, Type, Value, VarId};

use crate::compile::{Code, Compiler, storer};
use crate::exploration::{Exploration, Successors};
use crate::table::StateTable;

/// How often a run without choices is remembered. That is enough to notice a silent loop, and keeps long ones cheap.
const SAMPLE_PERIOD: u32 = 1 << 10;

/// With `stops_at_fault`, states after the first one that fails are left without edges.
pub fn explore(
    program: &Arc<Program>,
    events: &Events,
    stops_at_fault: bool,
    budget: &Budget,
) -> Result<(Graph, Exploration, Packing), Halt> {
    let mut compiler = Compiler::new(&program.variables);
    let compiled: Vec<Compiled> =
        program.instructions.iter().map(|each| compile(program, each, &mut compiler)).collect();
    let packing = Packing::new(program, &compiler.slots);
    let machine = |budget| Machine {
        compiled: &compiled,
        packing: &packing,
        events,
        frame: compiler.frame.clone(),
        words: Vec::new(),
        seen: StateTable::new(packing.width),
        choices: Vec::new(),
        labels: FxHashMap::default(),
        key: Vec::new(),
        ends: false,
        budget,
    };
    let (mut exploration, mut starts) = (Exploration::new(packing.width, events.clone()), Successors::default());
    exploration.stops_at_fault = stops_at_fault;
    machine(budget.clone()).run_all(0, &mut starts)?;
    let initial = exploration.start(&starts, budget)?;
    drop(starts);
    let expander = |budget| {
        let mut machine = machine(budget);
        move |state: &[u64], successors: &mut Successors| {
            let location = machine.packing.unpack(state, &mut machine.frame);
            machine.run_all(location, successors)
        }
    };
    let progress = |states| budget.establish(format!("the model has at least {states} states"));
    exploration.advance(usize::MAX, expander, progress, budget)?;
    Ok((exploration.finish(initial), exploration, packing))
}

/// The code of an instruction: for an assignment all of it, else the slot of its target or its expressions.
type Compiled = Vec<Code>;

fn compile(program: &Program, instruction: &Instruction, compiler: &mut Compiler) -> Compiled {
    let slot = |target: &Target, compiler: &mut Compiler| {
        let first = compiler.slots[target.variable] as i128;
        let (mut slot, mut ty): (Code, _) = (Arc::new(move |_| Some(first)), &program.variables[target.variable].ty);
        for index in &target.indices {
            slot = compiler.element(slot, ty, index);
            ty = if let Type::Array(element, _) = ty { element } else { ty };
        }
        slot
    };
    match instruction {
        Instruction::Assign { target, value, .. } => {
            let (slot, store, value) = (slot(target, compiler), storer(&target.ty), compiler.expr(value));
            vec![Arc::new(move |frame| {
                let (slot, value) = (slot(frame)?, value(frame)?);
                store(frame, slot as usize, value);
                Some(0)
            })]
        }
        Instruction::Havoc { target, .. } => vec![slot(target, compiler)],
        _ => instruction.expressions().map(|expr| compiler.expr(expr)).collect(),
    }
}

struct Machine<'a> {
    compiled: &'a [Compiled],
    packing: &'a Packing,
    /// Those that the system lists.
    events: &'a Events,
    frame: Vec<i128>,
    words: Vec<u64>,
    /// The configurations that were met since the last event: all those at a choice, and samples of the others.
    seen: StateTable,
    /// Those of `seen` whose choices are still to be tried.
    choices: Vec<u32>,
    /// From an event's number and its scalars to its label's number, or to the label if it is not listed.
    labels: FxHashMap<Vec<i128>, Result<u32, Label>>,
    key: Vec<i128>,
    ends: bool,
    budget: Budget,
}

impl Machine<'_> {
    /// Follows every way from the frame at `location` to the next event, and tells whether one reaches the end.
    fn run_all(&mut self, location: Location, found: &mut Successors) -> Result<bool, Halt> {
        let (packing, program) = (self.packing, &*self.packing.program);
        self.seen.clear();
        self.choices.clear();
        self.ends = false;
        self.run(location, found)?;
        while let Some(saved) = self.choices.pop() {
            let location = packing.location(self.seen.get(saved));
            for choice in 0..program.choices(location)? {
                packing.unpack(self.seen.get(saved), &mut self.frame);
                let next = match &program.instructions[location] {
                    Instruction::Choose(branches) => branches[choice as usize],
                    Instruction::Havoc { target, next } => {
                        let low = packing.fields[target.variable].low;
                        let radix = target.ty.scalar().cardinality().expect("the choices were counted");
                        let (slot, mut rest) = (self.evaluate(location, 0)? as usize, choice);
                        for number in &mut self.frame[slot..slot + target.ty.scalar_count()] {
                            (*number, rest) = (low + i128::from(rest % radix), rest / radix);
                        }
                        *next
                    }
                    _ => unreachable!("only choices are saved"),
                };
                self.run(next, found)?;
            }
        }
        Ok(self.ends)
    }

    /// Runs up to the next event or choice.
    fn run(&mut self, mut location: Location, found: &mut Successors) -> Result<(), Halt> {
        self.budget.check()?;
        let (program, mut clock) = (&*self.packing.program, 0);
        loop {
            location = match &program.instructions[location] {
                Instruction::Assign { next, .. } => self.evaluate(location, 0).map(|_| *next)?,
                Instruction::Assume { next, .. } if self.evaluate(location, 0)? != 0 => *next,
                Instruction::Assume { .. } => return Ok(()),
                Instruction::Branch { then, .. } if self.evaluate(location, 0)? != 0 => *then,
                Instruction::Branch { otherwise: next, .. }
                | Instruction::Observe { next }
                | Instruction::Declassify { next, .. } => *next,
                Instruction::Havoc { .. } | Instruction::Choose(_) => {
                    let saved = self.remember(location)?;
                    self.choices.extend(saved);
                    return Ok(());
                }
                Instruction::Start { next } => return self.packing.pack(*next, &self.frame, &mut found.targets),
                Instruction::Emit { event, next, .. } => {
                    let label = event.map_or(Ok(Ok(SILENT)), |event| self.label(event, location))?;
                    self.packing.pack(*next, &self.frame, &mut found.targets)?;
                    match label {
                        Ok(number) => found.labels.push(number),
                        Err(label) => found.push_unlisted(label),
                    }
                    return Ok(());
                }
                Instruction::End => {
                    self.ends = true;
                    return Ok(());
                }
            };
            clock += 1;
            let chooses =
                || matches!(program.instructions[location], Instruction::Havoc { .. } | Instruction::Choose(_));
            if clock >= SAMPLE_PERIOD && !chooses() {
                clock = 0;
                self.budget.check()?;
                if self.remember(location)?.is_none() {
                    return Ok(());
                }
            }
        }
    }

    /// The number of the configuration in `seen`, if it is new.
    fn remember(&mut self, location: Location) -> Result<Option<u32>, Halt> {
        self.words.clear();
        self.packing.pack(location, &self.frame, &mut self.words)?;
        let (number, is_new) = self.seen.intern(&self.words)?;
        Ok(is_new.then_some(number))
    }

    fn label(&mut self, event: usize, location: Location) -> Result<Result<u32, Label>, Halt> {
        let declared = &self.packing.program.events[event];
        self.key.clear();
        self.key.push(event as i128);
        for (position, ty) in declared.parameters.iter().enumerate() {
            match (ty, self.evaluate(location, position)?) {
                (Type::Array(..), start) => self.key.extend(&self.frame[start as usize..][..ty.scalar_count()]),
                (_, value) => self.key.push(value),
            }
        }
        if let Some(label) = self.labels.get(&self.key) {
            return Ok(label.clone());
        }
        let mut scalars = self.key[1..].iter().copied();
        let values: Vec<Value> =
            declared.parameters.iter().map(|ty| ty.assemble(&mut || scalars.next().unwrap_or(0))).collect();
        let label = declared.label(&values);
        let label = self.events.find(&label).ok_or(label);
        self.budget.check_growth::<(Vec<i128>, Result<u32, Label>)>(self.labels.len(), self.labels.capacity())?;
        self.labels.insert(self.key.clone(), label.clone());
        Ok(label)
    }

    #[inline]
    fn evaluate(&mut self, location: Location, position: usize) -> Result<i128, Halt> {
        self.compiled[location][position](&mut self.frame).ok_or_else(|| self.diagnose(location))
    }

    /// Why the code of an instruction gave no result.
    #[cold]
    fn diagnose(&self, location: Location) -> Halt {
        let program = &self.packing.program;
        let value = |id: VarId| {
            let mut scalars = self.frame[self.packing.fields[id].slot..].iter().copied();
            program.variables[id].ty.assemble(&mut || scalars.next().unwrap_or(0))
        };
        let before = program.configuration(location, &program.live(location).map(value).collect::<Vec<_>>());
        let choice = program.instructions[location].target().map(|target| target.ty.least_value());
        match program.step(&mut before.clone(), choice.as_ref()) {
            Err(fault) => {
                Halt::Failed(Box::new(Failure { fault, trace: Vec::new(), variables: program.describe(&before) }))
            }
            Ok(_) => Halt::Unsupported("a number grows past 128 bits".into()),
        }
    }
}
