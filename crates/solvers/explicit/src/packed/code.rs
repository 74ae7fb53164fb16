//! The locations of a system as straight code over a frame, and how it runs.

use twinproof_budget::{Budget, Stop};
use twinproof_ir::{Location, Op as TermOp, Sort, Step, System, Term};
use twinproof_model::VarId;

use super::compile::Compiler;
use super::formula::Formula;
use super::layout::{Cell, limits};

/// A run that goes round loops pauses once in so many rounds. That is enough to notice one that never ends.
const ROUNDS_PER_PAUSE: u32 = 1 << 8;

/// Why the successors of a state were not all found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// Or a number that is too large, at this location. The frame is as it was there.
    Fault(usize),
    Stopped(Stop),
}

impl From<Stop> for Abort {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// Where running code ends, each at a location.
#[derive(Clone, Copy)]
pub enum Pause {
    /// On arriving at a choice, or in a loop.
    Before(usize),
    /// At a step with a label, which has yet to be taken.
    Labelled(usize),
}

enum Op {
    /// Constants for any number of cells of one word.
    Set {
        word: u32,
        kept: u64,
        bits: u64,
    },
    Store(Cell, Formula),
    StoreDouble(usize, Formula),
    /// Each value to the cell at a position, once all are known.
    StoreAll(Vec<(Formula, Formula)>),
    /// Goes on with each row of values in these cells, up to this greatest.
    Inputs(Vec<Cell>, i128),
    Assume(Formula),
    FailIf(Formula),
    /// A `usize` is the place to go on at.
    JumpUnless(Formula, usize),
    Jump(usize),
    /// Both jumps and goes on.
    Fork(usize),
    Pause(Pause),
    /// Pauses before this location, once in many times.
    PauseSeldom(usize),
}

/// Where the code of a location is.
#[derive(Default)]
pub struct Entry {
    pub arrival: usize,
    /// After the place at which a run may pause on arriving.
    pub whole: usize,
    /// For each step, where it goes on once it has its inputs.
    pub steps: Vec<usize>,
    pub inputs: Vec<Cell>,
}

#[derive(Default)]
pub struct Code {
    ops: Vec<Op>,
    /// For each of those, its location.
    origins: Vec<u32>,
    pub entries: Vec<Entry>,
    /// With the words for inputs.
    pub frame_width: usize,
    /// The last place that a jump leads to. What comes from there on cannot be merged into what is before.
    landing: usize,
}

/// What running code needs besides a frame.
pub struct Runtime<'a> {
    pub cells: &'a [Cell],
    pub budget: &'a Budget,
    /// The frames at the open choices, and values on their way to cells.
    pub stack: &'a mut Vec<u64>,
    pub rounds: u32,
}

impl Compiler<'_> {
    /// A run ends at a location whose step has a label, before that step. If it `pauses_at_choices`, it also ends on
    /// arriving at one, and now and then in a loop.
    pub fn code(&mut self, system: &System, pauses_at_choices: bool) -> Code {
        let mut code = Code { frame_width: self.layout.frame_width, ..Code::default() };
        let count = system.locations.len();
        let (mut is_joined, mut is_head) = (vec![false; count], vec![false; count]);
        for (at, Location { steps, .. }) in system.locations.iter().enumerate() {
            for step in steps.iter().filter(|step| step.label.is_none() || pauses_at_choices) {
                is_joined[step.to] |= step.to != at + 1 || steps.len() > 1 || step.label.is_some();
                is_head[step.to] |= step.to <= at;
            }
        }
        let (mut starts, mut jumps) = (Vec::new(), Vec::new());
        for (at, location) in system.locations.iter().enumerate() {
            starts.push(if is_joined[at] { code.land() } else { code.ops.len() });
            if pauses_at_choices && system.is_choice(at) {
                code.ops.push(Op::Pause(Pause::Before(at)));
            } else if pauses_at_choices && is_head[at] {
                code.ops.push(Op::PauseSeldom(at));
            }
            let entry = self.location(system, at, location, &mut code, &mut jumps);
            code.entries.push(entry);
            code.origins.resize(code.ops.len(), at as u32);
        }
        for jump in jumps {
            if let Op::JumpUnless(_, to) | Op::Jump(to) = &mut code.ops[jump] {
                *to = starts[*to];
            }
        }
        code.entries.iter_mut().zip(starts).for_each(|(entry, start)| entry.arrival = start);
        code
    }

    /// `jumps` gets the operations that name a location in place of its code.
    fn location(
        &mut self,
        system: &System,
        at: usize,
        location: &Location,
        code: &mut Code,
        jumps: &mut Vec<usize>,
    ) -> Entry {
        let mut entry = Entry { whole: code.ops.len(), ..Entry::default() };
        let mut leap = |code: &mut Code, op| (jumps.push(code.ops.len()), code.ops.push(op)).1;
        if location.fault != Term::FALSE {
            code.ops.push(Op::FailIf(self.formula(location.fault)));
        }
        if let Some([then, otherwise]) = system.as_branch(at) {
            leap(code, Op::JumpUnless(self.formula(then.guard), otherwise.to));
            (then.to != at + 1).then(|| leap(code, Op::Jump(then.to)));
            return entry;
        }
        let first = code.ops.len();
        if location.steps.len() != 1 {
            code.ops.extend(location.steps.iter().map(|_| Op::Fork(0)));
            code.ops.push(Op::Assume(Formula::constant(0)));
        }
        for (number, step) in location.steps.iter().enumerate() {
            if location.steps.len() > 1 {
                code.ops[first + number] = Op::Fork(code.land());
            }
            if step.guard != Term::TRUE {
                code.ops.push(Op::Assume(self.formula(step.guard)));
            }
            self.inputs(step, code, &mut entry);
            entry.steps.push(code.ops.len());
            if step.label.is_some() {
                debug_assert!(step.updates.is_empty() && location.steps.len() == 1);
                code.ops.push(Op::Pause(Pause::Labelled(at)));
                continue;
            }
            self.updates(step, code);
            (step.to != at + 1 || number + 1 < location.steps.len()).then(|| leap(code, Op::Jump(step.to)));
        }
        entry
    }

    fn inputs(&mut self, step: &Step, code: &mut Code, entry: &mut Entry) {
        let Some((_, ty)) = step.inputs.first() else { return };
        let words = self.layout.frame_width..self.layout.frame_width + step.inputs.len();
        code.frame_width = code.frame_width.max(words.end);
        entry.inputs = words.map(|word| Cell::alone(word, ty)).collect();
        self.inputs.extend(step.inputs.iter().map(|(input, _)| *input).zip(entry.inputs.iter().copied()));
        code.ops.push(Op::Inputs(entry.inputs.clone(), limits(ty).1));
    }

    fn updates(&mut self, step: &Step, code: &mut Code) {
        let mut stores = Vec::new();
        for &(variable, value) in &step.updates {
            match self.layout.double_word(variable) {
                Some(word) => code.ops.push(Op::StoreDouble(word, self.formula(value))),
                None => stores.extend(self.stores(variable, value)),
            }
        }
        let cell = |(position, value): &(Formula, Formula)| {
            let cell = self.layout.cells[position.as_constant()? as usize];
            (stores.len() == 1 || value.as_constant().is_some()).then(|| (cell, value.clone()))
        };
        match stores.iter().map(cell).collect::<Option<Vec<_>>>() {
            Some(direct) => direct.into_iter().for_each(|(cell, value)| code.store(cell, value)),
            None => code.ops.push(Op::StoreAll(stores)),
        }
    }

    /// The cells that change if a variable gets a value, each by its position and with what it gets.
    fn stores(&mut self, variable: VarId, mut value: Term) -> Vec<(Formula, Formula)> {
        let (terms, first) = (self.terms.clone(), self.layout.range(variable).start);
        let mut stores = Vec::new();
        while let Some(&[memory, position, stored]) = terms.operands_of(TermOp::Store, value).as_deref() {
            stores.push((self.formula(terms.add(position, terms.integer(first))), self.formula(stored)));
            value = memory;
        }
        stores.reverse();
        let whole = match terms.sort(value) {
            Sort::Memory(_) => terms.operands_of(TermOp::Table, value).unwrap_or_default(),
            _ => vec![value],
        };
        let whole = (first..).zip(whole).map(|(at, scalar)| (Formula::constant(at as i128), self.formula(scalar)));
        whole.chain(stores).collect()
    }
}

impl Code {
    /// Notes that a jump leads to whatever is added next, and gives that place.
    fn land(&mut self) -> usize {
        self.landing = self.ops.len();
        self.landing
    }

    fn store(&mut self, cell: Cell, value: Formula) {
        let Some(value) = value.as_constant().filter(|value| cell.can_hold(*value)) else {
            return self.ops.push(Op::Store(cell, value));
        };
        let (others, new) = (!(cell.mask << cell.shift), cell.bits(value));
        match self.ops[self.landing..].last_mut() {
            Some(Op::Set { word, kept, bits }) if *word == cell.word => {
                (*kept, *bits) = (*kept & others, *bits & others | new)
            }
            _ => self.ops.push(Op::Set { word: cell.word, kept: others, bits: new }),
        }
    }

    /// Calls `pause` with each point at which a run from this place pauses, and its frame there.
    #[inline]
    pub fn run(
        &self,
        mut at: usize,
        frame: &mut [u64],
        runtime: &mut Runtime,
        pause: &mut impl FnMut(Pause, &[u64]) -> Result<(), Abort>,
    ) -> Result<(), Abort> {
        loop {
            let fault = move || Abort::Fault(self.origins[at] as usize);
            let holds = |formula: &Formula, frame: &[u64]| formula.holds(frame).ok_or_else(fault);
            at = match &self.ops[at] {
                Op::Set { word, kept, bits } => {
                    frame[*word as usize] = frame[*word as usize] & kept | bits;
                    at + 1
                }
                Op::Store(cell, value) => {
                    cell.set(frame, value.value(frame).filter(|value| cell.can_hold(*value)).ok_or_else(fault)?);
                    at + 1
                }
                Op::StoreDouble(word, value) => {
                    let value = value.value(frame).ok_or_else(fault)?;
                    (frame[*word], frame[word + 1]) = (value as u64, (value >> 64) as u64);
                    at + 1
                }
                Op::StoreAll(stores) => store_all(stores, frame, runtime).map(|()| at + 1).ok_or_else(fault)?,
                Op::Inputs(cells, high) => {
                    cells.iter().for_each(|cell| frame[cell.word as usize] = 0);
                    while let Some(turning) = cells.iter().position(|cell| cell.get(frame) < *high) {
                        self.branch(at + 1, frame, runtime, pause)?;
                        cells[..turning].iter().for_each(|cell| frame[cell.word as usize] = 0);
                        frame[cells[turning].word as usize] += 1;
                    }
                    at + 1
                }
                Op::Assume(condition) if !holds(condition, frame)? => return Ok(()),
                Op::FailIf(condition) if holds(condition, frame)? => return Err(fault()),
                Op::JumpUnless(condition, to) if !holds(condition, frame)? => *to,
                Op::Assume(_) | Op::FailIf(_) | Op::JumpUnless(..) => at + 1,
                Op::Jump(to) => *to,
                Op::Fork(to) => self.branch(*to, frame, runtime, pause).map(|()| at + 1)?,
                Op::PauseSeldom(_) if runtime.rounds < ROUNDS_PER_PAUSE => {
                    runtime.rounds += 1;
                    at + 1
                }
                Op::PauseSeldom(location) => {
                    runtime.budget.spend(std::mem::take(&mut runtime.rounds).into())?;
                    return pause(Pause::Before(*location), frame);
                }
                Op::Pause(here) => return pause(*here, frame),
            };
        }
    }

    /// Whether a location has a fault on a frame.
    pub fn fails(&self, location: usize, frame: &[u64]) -> bool {
        matches!(&self.ops[self.entries[location].whole], Op::FailIf(fault) if fault.holds(frame) != Some(false))
    }

    /// Runs to a pause, and leaves the frame as it was.
    #[inline(never)]
    fn branch(
        &self,
        at: usize,
        frame: &mut [u64],
        runtime: &mut Runtime,
        pause: &mut impl FnMut(Pause, &[u64]) -> Result<(), Abort>,
    ) -> Result<(), Abort> {
        runtime.budget.check()?;
        let base = runtime.stack.len();
        runtime.stack.extend_from_slice(frame);
        runtime.rounds = 0;
        self.run(at, frame, runtime, pause)?;
        frame.copy_from_slice(&runtime.stack[base..]);
        runtime.stack.truncate(base);
        runtime.rounds = 0;
        Ok(())
    }
}

fn store_all(stores: &[(Formula, Formula)], frame: &mut [u64], runtime: &mut Runtime) -> Option<()> {
    let base = runtime.stack.len();
    for (position, value) in stores {
        let position = position.value(frame)? as usize;
        let value = value.value(frame).filter(|value| runtime.cells[position].can_hold(*value))?;
        runtime.stack.extend([position as u64, value as u64]);
    }
    let stored = runtime.stack[base..].chunks_exact(2);
    stored.for_each(|pair| runtime.cells[pair[0] as usize].set(frame, pair[1].into()));
    runtime.stack.truncate(base);
    Some(())
}
