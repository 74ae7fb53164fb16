//! Explores a program as an event system: compiled instructions, and states packed into as few bits as their types need.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::program::{Instruction, Location, Target};
use twinproof_model::{Events, Failure, Graph, GraphBuilder, Halt, Program, SILENT, State, Type, Value, VarId};

use crate::compile::{Code, Compiler, storer};
use crate::table::StateTable;

/// How often a run without choices is remembered. That is enough to notice a silent loop, and keeps long ones cheap.
const SAMPLE_PERIOD: u32 = 1 << 10;

/// Where the scalars of a variable are in the frame, and how they are packed.
#[derive(Clone, Copy)]
struct Field {
    slot: usize,
    count: usize,
    low: i128,
    bits: u32,
}

/// The packed states of a program.
pub struct Packed {
    program: Arc<Program>,
    fields: Vec<Field>,
    location_bits: u32,
    states: StateTable,
}

fn bits_for(greatest: u128) -> u32 {
    u128::BITS - greatest.leading_zeros()
}

fn bits_at(words: &[u64], offset: usize, bits: u32) -> u64 {
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    ((word(offset / 64) | word(offset / 64 + 1) << 64) >> (offset % 64) & ((1 << bits) - 1)) as u64
}

impl Packed {
    fn new(program: &Arc<Program>, slots: &[usize]) -> Self {
        let field = |(ty, &slot): (&Type, &usize)| {
            let (low, high) = ty.scalar().bounds().unwrap_or((i64::MIN.into(), i64::MAX.into()));
            Field { slot, count: ty.scalar_count(), low, bits: bits_for((high - low) as u128) }
        };
        let fields: Vec<Field> = program.variables.iter().map(|variable| &variable.ty).zip(slots).map(field).collect();
        let location_bits = bits_for(program.instructions.len() as u128);
        let size = |location| program.live(location).map(|id| fields[id].count * fields[id].bits as usize).sum();
        let bits: usize = (0..program.instructions.len()).map(size).max().unwrap_or(0);
        let states = StateTable::new((bits + location_bits as usize).div_ceil(64));
        Self { program: program.clone(), fields, location_bits, states }
    }

    fn pack(&self, location: Location, frame: &[i128], words: &mut Vec<u64>) -> Result<(), Halt> {
        words.clear();
        let (mut pending, mut filled) = (location as u128, self.location_bits);
        for id in self.program.live(location) {
            let Field { slot, count, low, bits } = self.fields[id];
            for number in &frame[slot..slot + count] {
                let offset = number.wrapping_sub(low) as u128;
                if offset >> bits != 0 {
                    let name = &self.program.variables[id].name;
                    return Err(Halt::Unsupported(format!("`{name}` grows past 64 bits")));
                }
                pending |= offset << filled;
                filled += bits;
                if filled >= 64 {
                    words.push(pending as u64);
                    (pending, filled) = (pending >> 64, filled - 64);
                }
            }
        }
        words.push(pending as u64);
        words.resize(self.states.width(), 0);
        Ok(())
    }

    fn unpack(&self, words: &[u64], frame: &mut [i128]) -> Location {
        let location = bits_at(words, 0, self.location_bits) as Location;
        let mut offset = self.location_bits as usize;
        for Field { slot, count, low, bits } in self.program.live(location).map(|id| self.fields[id]) {
            for number in &mut frame[slot..slot + count] {
                *number = low + i128::from(bits_at(words, offset, bits));
                offset += bits as usize;
            }
        }
        location
    }

    /// Reads a variable whose bits start at `offset`, and moves that past them.
    fn read(&self, state: u32, id: VarId, offset: &mut usize) -> Value {
        let Field { low, bits, .. } = self.fields[id];
        self.program.variables[id].ty.assemble(&mut || {
            *offset += bits as usize;
            low + i128::from(bits_at(self.states.get(state), *offset - bits as usize, bits))
        })
    }

    /// The value of a state variable.
    pub fn variable(&self, state: u32, id: VarId) -> Value {
        let before: usize = self.fields[..id].iter().map(|field| field.count * field.bits as usize).sum();
        self.read(state, id, &mut (self.location_bits as usize + before))
    }

    pub fn state(&self, state: u32) -> State {
        let at = bits_at(self.states.get(state), 0, self.location_bits) as Location;
        let mut offset = self.location_bits as usize;
        State::Program { at, values: self.program.live(at).map(|id| self.read(state, id, &mut offset)).collect() }
    }
}

pub struct Explored {
    pub graph: Graph,
    pub events: Events,
    pub packed: Packed,
    /// The states from which a fault can be reached without an event.
    pub failures: FxHashMap<u32, Failure>,
}

/// Explores breadth first. With `stop_at_fault`, states after the first one that fails are left without edges.
pub fn explore(
    program: &Arc<Program>,
    events: &Events,
    stop_at_fault: bool,
    budget: &Budget,
) -> Result<Explored, Halt> {
    let mut compiler = Compiler::new(&program.variables);
    let compiled: Vec<Compiled> =
        program.instructions.iter().map(|each| compile(program, each, &mut compiler)).collect();
    let packed = Packed::new(program, &compiler.slots);
    let mut machine = Machine {
        compiled: &compiled,
        frame: compiler.frame,
        words: Vec::new(),
        seen: StateTable::new(packed.states.width()),
        choices: Vec::new(),
        packed,
        events: events.clone(),
        labels: FxHashMap::default(),
        key: Vec::new(),
        builder: GraphBuilder::default(),
        ends: false,
        clock: 0,
        budget,
    };
    machine.run_all(0)?;
    let initial = (0..machine.packed.states.count() as u32).collect();
    let (mut failures, mut state) = (FxHashMap::default(), 0);
    while (state as usize) < machine.packed.states.count() {
        if failures.is_empty() || !stop_at_fault {
            let location = machine.packed.unpack(machine.packed.states.get(state), &mut machine.frame);
            match machine.run_all(location) {
                Err(Halt::Failed(failure)) => _ = failures.insert(state, *failure),
                other => other?,
            }
        }
        machine.builder.close_state(machine.ends)?;
        state += 1;
        if state % (1 << 16) == 0 {
            budget.establish(format!("the model has more than {state} states"));
        }
    }
    Ok(Explored { graph: machine.builder.finish(initial), events: machine.events, packed: machine.packed, failures })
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
    frame: Vec<i128>,
    words: Vec<u64>,
    /// The configurations that were met since the last event: all those at a choice, and samples of the others.
    seen: StateTable,
    /// Those of `seen` whose choices are still to be tried.
    choices: Vec<u32>,
    packed: Packed,
    events: Events,
    /// From an event's number and its scalars to its label's number.
    labels: FxHashMap<Vec<i128>, u32>,
    key: Vec<i128>,
    builder: GraphBuilder,
    ends: bool,
    clock: u32,
    budget: &'a Budget,
}

impl Machine<'_> {
    /// Follows every way from the frame at `location` to the next event.
    fn run_all(&mut self, location: Location) -> Result<(), Halt> {
        let program = self.packed.program.clone();
        self.seen.clear();
        self.choices.clear();
        (self.ends, self.clock) = (false, 0);
        self.run(&program, location)?;
        while let Some(saved) = self.choices.pop() {
            let location = bits_at(self.seen.get(saved), 0, self.packed.location_bits) as Location;
            for choice in 0..program.choices(location)? {
                self.packed.unpack(self.seen.get(saved), &mut self.frame);
                let next = match &program.instructions[location] {
                    Instruction::Choose(branches) => branches[choice as usize],
                    Instruction::Havoc { target, next } => {
                        let Field { low, .. } = self.packed.fields[target.variable];
                        let radix = target.ty.scalar().cardinality().expect("the choices were counted");
                        let (slot, mut rest) = (self.evaluate(location, 0)? as usize, choice);
                        for number in &mut self.frame[slot..slot + target.ty.scalar_count()] {
                            (*number, rest) = (low + i128::from(rest % radix), rest / radix);
                        }
                        *next
                    }
                    _ => unreachable!("only choices are saved"),
                };
                self.run(&program, next)?;
            }
        }
        Ok(())
    }

    /// Runs up to the next event or choice.
    fn run(&mut self, program: &Program, mut location: Location) -> Result<(), Halt> {
        self.budget.check()?;
        self.clock = 0;
        loop {
            location = match &program.instructions[location] {
                Instruction::Assign { next, .. } => self.evaluate(location, 0).map(|_| *next)?,
                Instruction::Assume { next, .. } if self.evaluate(location, 0)? != 0 => *next,
                Instruction::Assume { .. } => return Ok(()),
                Instruction::Branch { then, .. } if self.evaluate(location, 0)? != 0 => *then,
                Instruction::Branch { otherwise: next, .. } | Instruction::Observe { next } => *next,
                Instruction::Havoc { .. } | Instruction::Choose(_) => {
                    let saved = self.remember(location)?;
                    self.choices.extend(saved);
                    return Ok(());
                }
                Instruction::Start { next } => return self.pause(*next).map(drop),
                Instruction::Emit { event, next, .. } => {
                    let label = event.map_or(Ok(SILENT), |event| self.label(program, event, location))?;
                    let target = self.pause(*next)?;
                    self.builder.push(label, target);
                    return Ok(());
                }
                Instruction::End => {
                    self.ends = true;
                    return Ok(());
                }
            };
            self.clock += 1;
            let chooses =
                || matches!(program.instructions[location], Instruction::Havoc { .. } | Instruction::Choose(_));
            if self.clock >= SAMPLE_PERIOD && !chooses() {
                self.clock = 0;
                self.budget.check()?;
                if self.remember(location)?.is_none() {
                    return Ok(());
                }
            }
        }
    }

    /// The number of the configuration in `seen`, if it is new.
    fn remember(&mut self, location: Location) -> Result<Option<u32>, Halt> {
        self.packed.pack(location, &self.frame, &mut self.words)?;
        let (number, is_new) = self.seen.intern(&self.words)?;
        Ok(is_new.then_some(number))
    }

    fn pause(&mut self, location: Location) -> Result<u32, Halt> {
        self.packed.pack(location, &self.frame, &mut self.words)?;
        Ok(self.packed.states.intern(&self.words)?.0)
    }

    fn label(&mut self, program: &Program, event: usize, location: Location) -> Result<u32, Halt> {
        let declared = &program.events[event];
        self.key.clear();
        self.key.push(event as i128);
        for (position, ty) in declared.parameters.iter().enumerate() {
            match (ty, self.evaluate(location, position)?) {
                (Type::Array(..), start) => self.key.extend(&self.frame[start as usize..][..ty.scalar_count()]),
                (_, value) => self.key.push(value),
            }
        }
        if let Some(label) = self.labels.get(&self.key) {
            return Ok(*label);
        }
        let mut scalars = self.key[1..].iter().copied();
        let values: Vec<Value> =
            declared.parameters.iter().map(|ty| ty.assemble(&mut || scalars.next().unwrap_or(0))).collect();
        let label = self.events.intern(&declared.label(&values));
        self.labels.insert(self.key.clone(), label);
        Ok(label)
    }

    #[inline]
    fn evaluate(&mut self, location: Location, position: usize) -> Result<i128, Halt> {
        self.compiled[location][position](&mut self.frame).ok_or_else(|| self.diagnose(location))
    }

    /// Why the code of an instruction gave no result.
    #[cold]
    fn diagnose(&self, location: Location) -> Halt {
        let program = &self.packed.program;
        let value = |id: VarId| {
            let mut scalars = self.frame[self.packed.fields[id].slot..].iter().copied();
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
