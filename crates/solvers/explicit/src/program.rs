//! Runs a program's packed code from one pause to the next: along every choice to explore it, or along given ones.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_ir::{self as ir, Pauses};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Events, Failure, Graph, Halt, Label, Program, SILENT, State, Type, Value, VarId};

use crate::exploration::{Exploration, Successors};
use crate::packed::{Abort, Code, Compiler, Formula, Layout, Pause, Place, Runtime, held, too_large, value_of};
use crate::table::StateTable;

/// The work of spelling a label.
const LABEL_WORK: u64 = 8;

pub struct Compiled {
    program: Arc<Program>,
    /// Its last variable is the location.
    layout: Layout,
    code: Code,
    /// For each `emit`, the scalars of its values.
    emitted: FxHashMap<Location, Vec<Formula>>,
    /// For each location at which a frame is stored, the bits of the variables that do not matter there, word by word.
    dead: FxHashMap<Location, Vec<(usize, u64)>>,
}

impl Compiled {
    pub fn new(program: &Arc<Program>, pauses: Pauses, budget: &Budget) -> Result<Self, Halt> {
        let system = ir::System::of_program(program, pauses, budget)?;
        let labelled = system.locations.iter().enumerate().filter_map(|(at, it)| Some((at, it.steps.first()?)));
        let labelled: Vec<_> = labelled.filter_map(|(at, step)| Some((at, step.label.as_ref()?, step.to))).collect();
        let mut is_state = vec![false; program.variables.len()];
        is_state.push(true);
        labelled.iter().flat_map(|(.., to)| program.live(*to)).for_each(|id| is_state[id] = true);
        let location = Type::Range { low: 0, high: program.instructions.len() as i64 };
        let types = program.variables.iter().map(|variable| variable.ty.clone()).chain([location]).collect();
        let layout = Layout::new(types, |id| if is_state[id] { Place::State } else { Place::Frame });

        let mut compiler = Compiler::new(&system, &layout);
        let code = compiler.code(&system, true);
        let emitted = labelled.iter().filter_map(|(at, label, _)| match label {
            ir::Label::Event(_, values) => Some((*at, values.iter().map(|value| compiler.formula(*value)).collect())),
            _ => None,
        });
        let emitted = emitted.collect();
        let mut locals = vec![0; code.frame_width];
        locals[layout.frame_width..].fill(u64::MAX);
        (program.state_variables().len()..program.variables.len()).for_each(|id| layout.mark(id, &mut locals));
        let dead_at = |at: Location| {
            let mut live = vec![0; code.frame_width];
            program.live(at).skip(program.state_variables().len()).for_each(|id| layout.mark(id, &mut live));
            let words = locals.iter().zip(live).map(|(local, live)| local & !live).enumerate();
            budget.check().map(|()| (at, words.filter(|(_, bits)| *bits != 0).collect()))
        };
        let stored = (0..code.entries.len()).filter(|at| code.entries[*at].whole > code.entries[*at].arrival);
        let dead = stored.chain(labelled.iter().map(|(.., to)| *to)).map(dead_at).collect::<Result<_, _>>()?;
        Ok(Self { program: program.clone(), layout, code, emitted, dead })
    }

    /// Adds the first words of a frame, in the one form that all frames have which are alike at this location.
    #[inline]
    fn pack(&self, location: Location, frame: &[u64], width: usize, words: &mut Vec<u64>) {
        let start = words.len();
        words.extend_from_slice(&frame[..width]);
        let dead = self.dead[&location].iter().take_while(|(word, _)| *word < width);
        dead.for_each(|(word, bits)| words[start + word] &= !bits);
        self.layout.cells[self.layout.cells.len() - 1].set(&mut words[start..], location as i128);
    }

    #[inline]
    fn location(&self, words: &[u64]) -> Location {
        self.layout.cells[self.layout.cells.len() - 1].get(words) as Location
    }

    pub fn variable(&self, words: &[u64], id: VarId) -> Value {
        self.layout.decode(id, words)
    }

    fn live_values(&self, location: Location, words: &[u64]) -> Vec<Value> {
        self.program.live(location).map(|id| self.variable(words, id)).collect()
    }

    pub fn state(&self, words: &[u64]) -> State {
        State::Program { at: self.location(words), values: self.live_values(self.location(words), words) }
    }

    /// Why the code of an instruction gave no result, by the plain interpreter.
    #[cold]
    fn diagnose(&self, abort: Abort, frame: &[u64]) -> Halt {
        let location = match abort {
            Abort::Stopped(stop) => return stop.into(),
            Abort::Fault(location) => location,
        };
        let before = self.program.configuration(location, &self.live_values(location, frame));
        let target = self.program.instructions[location].target();
        match self.program.step(&mut before.clone(), target.map(|target| target.ty.least_value()).as_ref()) {
            Err(fault) => {
                Halt::Failed(Box::new(Failure { fault, trace: Vec::new(), variables: self.program.describe(&before) }))
            }
            Ok(_) if let Some(target) = target => {
                Halt::Unsupported(format!("`{}` grows past 64 bits", self.program.variables[target.variable].name))
            }
            Ok(_) => too_large(),
        }
    }

    /// One run, as far as it goes. `choose` gives the choice at a location, as for [`Program::step`], and `observe` is
    /// given the state variables at each pause and says whether to go on. The program must have no sample.
    pub fn follow(
        &self,
        mut choose: impl FnMut(Location) -> Value,
        mut observe: impl FnMut(Vec<Value>) -> bool,
        budget: &Budget,
    ) -> Result<(), Halt> {
        let frame = &mut vec![0; self.code.frame_width];
        let runtime = &mut Runtime { cells: &self.layout.cells, budget, stack: &mut Vec::new(), rounds: 0 };
        let mut place = self.code.entries[0].arrival;
        loop {
            budget.check()?;
            let mut paused = None;
            let ended = self.code.run(place, frame, runtime, &mut |pause, _| {
                paused = Some(pause);
                Ok(())
            });
            ended.map_err(|abort| self.diagnose(abort, frame))?;
            let Some(pause @ (Pause::Before(location) | Pause::Labelled(location))) = paused else { return Ok(()) };
            let entry = &self.code.entries[location];
            place = match &self.program.instructions[location] {
                Instruction::Choose(_) => entry.steps[usize::try_from(choose(location).as_int()).unwrap_or(0)],
                Instruction::Havoc { target, .. } => {
                    let scalars = held(&choose(location), &target.ty).ok_or_else(too_large)?;
                    entry.inputs.iter().zip(scalars).for_each(|(cell, scalar)| cell.set(frame, scalar));
                    if self.code.fails(location, frame) {
                        return Err(self.diagnose(Abort::Fault(location), frame));
                    }
                    entry.steps[0]
                }
                _ if matches!(pause, Pause::Before(_)) => entry.whole,
                Instruction::End => return Ok(()),
                labelled => {
                    let state = (0..self.program.state_variables().len()).map(|id| self.variable(frame, id));
                    budget.spend(self.layout.cells.len() as u64 / 4)?;
                    if !observe(state.collect()) {
                        return Ok(());
                    }
                    self.code.entries[labelled.successors()[0]].arrival
                }
            };
        }
    }
}

/// With `stops_at_fault`, states after the first one that fails are left without edges.
pub fn explore(
    program: &Arc<Program>,
    events: &Events,
    stops_at_fault: bool,
    budget: &Budget,
) -> Result<(Graph, Exploration, Compiled), Halt> {
    let compiled = Compiled::new(program, Pauses::Events, budget)?;
    let explorer = |budget| Explorer {
        compiled: &compiled,
        events,
        frame: vec![0; compiled.code.frame_width],
        stack: Vec::new(),
        words: Vec::new(),
        seen: StateTable::new(compiled.code.frame_width),
        pending: Vec::new(),
        labels: FxHashMap::default(),
        key: Vec::new(),
        budget,
    };
    let mut exploration = Exploration::new(compiled.layout.width, events.clone());
    exploration.stops_at_fault = stops_at_fault;
    let mut starts = Successors::default();
    explorer(budget.clone()).run_all(0, &mut starts)?;
    let initial = exploration.start(&starts, budget)?;
    drop(starts);

    let expander = |budget| {
        let mut explorer = explorer(budget);
        move |state: &[u64], successors: &mut Successors| {
            explorer.frame[..state.len()].copy_from_slice(state);
            explorer.run_all(explorer.compiled.location(state), successors)
        }
    };
    let limit = program.sample.as_ref().and_then(|sample| sample.states);
    let progress = |states| budget.establish(format!("the model has at least {states} states"));
    exploration.advance(limit.unwrap_or(usize::MAX), expander, progress, budget)?;
    Ok((exploration.finish(initial)?, exploration, compiled))
}

struct Explorer<'a> {
    compiled: &'a Compiled,
    /// Those that the system lists.
    events: &'a Events,
    frame: Vec<u64>,
    stack: Vec<u64>,
    words: Vec<u64>,
    /// The frames that were met since the last event: all those at a choice, and samples of the others.
    seen: StateTable,
    /// Those of `seen` that are still to be gone on from.
    pending: Vec<u32>,
    /// From an event's number and its scalars to its label's number, or to the label if it is not listed.
    labels: FxHashMap<Vec<i128>, Result<u32, Label>>,
    key: Vec<i128>,
    budget: Budget,
}

impl Explorer<'_> {
    /// Follows every way from the frame at `location` to the next event, and tells whether one reaches the end.
    fn run_all(&mut self, location: Location, found: &mut Successors) -> Result<bool, Halt> {
        let Self { compiled, events, frame, stack, words, seen, pending, labels, key, budget } = self;
        let Compiled { program, layout, code, .. } = compiled;
        seen.clear();
        pending.clear();
        stack.clear();
        let runtime = &mut Runtime { cells: &layout.cells, budget, stack, rounds: 0 };
        let (mut place, mut ends) = (code.entries[location].arrival, false);
        loop {
            budget.check()?;
            let mut pause = |pause: Pause, frame: &[u64]| {
                let (Pause::Before(location) | Pause::Labelled(location)) = pause;
                match &program.instructions[location] {
                    _ if matches!(pause, Pause::Before(_)) => {
                        words.clear();
                        compiled.pack(location, frame, frame.len(), words);
                        let (number, is_new) = seen.intern(words)?;
                        pending.extend(is_new.then_some(number));
                    }
                    Instruction::Start { next } => compiled.pack(*next, frame, layout.width, &mut found.targets),
                    Instruction::Emit { event, next, .. } => {
                        key.clear();
                        for scalar in &compiled.emitted[&location] {
                            key.push(scalar.value(frame).ok_or(Abort::Fault(location))?);
                        }
                        match event
                            .map_or(Ok(Ok(SILENT)), |event| label(program, event, key, events, labels, budget))?
                        {
                            Ok(number) => found.labels.push(number),
                            Err(label) => found.push_unlisted(budget.spend(LABEL_WORK).map(|()| label)?),
                        }
                        compiled.pack(*next, frame, layout.width, &mut found.targets);
                    }
                    _ => ends = true,
                }
                Ok(())
            };
            code.run(place, frame, runtime, &mut pause).map_err(|abort| compiled.diagnose(abort, frame))?;
            let Some(saved) = pending.pop() else { return Ok(ends) };
            frame.copy_from_slice(seen.get(saved));
            program.choices(compiled.location(frame))?;
            place = code.entries[compiled.location(frame)].whole;
        }
    }
}

/// The label of an event with these scalars: its number, if it is listed.
fn label(
    program: &Program,
    event: usize,
    key: &mut Vec<i128>,
    events: &Events,
    known: &mut FxHashMap<Vec<i128>, Result<u32, Label>>,
    budget: &Budget,
) -> Result<Result<u32, Label>, Abort> {
    key.push(event as i128);
    if let Some(label) = known.get(key) {
        return Ok(label.clone());
    }
    let mut scalars = key.iter().copied();
    let values = program.events[event].parameters.iter().map(|ty| value_of(ty, || scalars.next().unwrap_or(0)));
    let label = program.events[event].label(&values.collect::<Vec<_>>());
    let label = events.find(&label).ok_or(label);
    budget.check_growth::<(Vec<i128>, Result<u32, Label>)>(known.len(), known.capacity())?;
    known.insert(key.clone(), label.clone());
    Ok(label)
}
