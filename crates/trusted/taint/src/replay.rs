//! Two runs of the plain interpreter, and the instructions at which they leak different values.
//!
//! The first run is recorded and the second compared with it, for as long as they take the same path and agree on what
//! they declassify. So a leak counts whatever is declassified after it.

use std::ops::ControlFlow::{self, Break, Continue};

use rustc_hash::FxHashSet;
use twinproof_budget::Budget;
use twinproof_machine::{Ending, Hook, Input, Leak, LeakKind, Obstacle, Request, State, Task};

/// A longer trace ends there.
const MOST_BYTES: usize = 100 << 20;

/// Gives a run its inputs.
pub trait Feed {
    /// The bytes of the request that follows so many others. They have their old contents.
    fn fill(&mut self, request: usize, is_secret: bool, bytes: &mut [u8]);
}

/// The inputs of one of the two runs of a leak. Those that it lacks are 0.
impl Feed for (&[Input], usize) {
    fn fill(&mut self, request: usize, _: bool, bytes: &mut [u8]) {
        let given = self.0.get(request).map_or(&[][..], |input| &input.bytes[self.1]);
        bytes.iter_mut().zip(given.iter().chain(std::iter::repeat(&0))).for_each(|(byte, given)| *byte = *given);
    }
}

/// What a run has leaked.
pub struct Trace {
    /// Each value as its difference from the last of its kind, in groups of 7 bits.
    stream: Vec<u8>,
    requests: Vec<Asked>,
    /// Each has the bytes of this run twice.
    pub inputs: Vec<Input>,
    pub ending: Result<Ending, Obstacle>,
    pub steps: u64,
}

/// The last value of each kind.
type Latest = [u64; 5];

/// A request, in all that must be equal for the runs to stay in step.
#[derive(PartialEq, Eq)]
struct Asked {
    moment: u64,
    length: usize,
    declassified: Option<Vec<u8>>,
}

impl Asked {
    fn new(moment: u64, request: Request, bytes: &[u8]) -> Self {
        Self { moment, length: bytes.len(), declassified: (request == Request::Declassify).then(|| bytes.to_vec()) }
    }
}

struct Recorder<'a> {
    feed: &'a mut dyn Feed,
    stream: Vec<u8>,
    inputs: Vec<Input>,
    latest: Latest,
    requests: Vec<Asked>,
    moment: u64,
    moments: u64,
}

impl Recorder<'_> {
    fn write(&mut self, kind: usize, value: u64) {
        let mut rest = value ^ std::mem::replace(&mut self.latest[kind], value);
        while rest >= 0x80 {
            self.stream.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.stream.push(rest as u8);
    }
}

impl Hook for Recorder<'_> {
    fn request(&mut self, request: Request, instruction: u64, address: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        self.requests.push(Asked::new(self.moment, request, bytes));
        if request != Request::Declassify {
            self.feed.fill(self.inputs.len(), request == Request::Secret, bytes);
            self.inputs.push(Input { request: instruction, address, bytes: [bytes.to_vec(), bytes.to_vec()] });
        }
        Continue(())
    }

    fn leak(&mut self, kind: LeakKind, _: u64, value: u64, _: &[u64]) -> ControlFlow<()> {
        if self.moment == self.moments || self.stream.len() > MOST_BYTES {
            return Break(());
        }
        self.moment += 1;
        self.write(kind as usize, value);
        Continue(())
    }
}

struct Comparer<'a> {
    feed: &'a mut dyn Feed,
    stream: std::slice::Iter<'a, u8>,
    first_inputs: &'a [Input],
    inputs: Vec<Input>,
    latest: Latest,
    moment: u64,
    /// Those of the first run that are still to come.
    requests: &'a [Asked],
    seen: FxHashSet<u64>,
    leaks: Vec<Leak>,
}

impl Comparer<'_> {
    fn read(&mut self, kind: usize) -> ControlFlow<(), u64> {
        for shift in (0..64).step_by(7) {
            let Some(&byte) = self.stream.next() else { break };
            self.latest[kind] ^= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Continue(self.latest[kind]);
            }
        }
        Break(())
    }
}

impl Hook for Comparer<'_> {
    fn request(&mut self, request: Request, _: u64, _: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        if self.requests.split_off_first() != Some(&Asked::new(self.moment, request, bytes)) {
            return Break(());
        } else if request == Request::Declassify {
            return Continue(());
        }
        let first = &self.first_inputs[self.inputs.len()];
        match request {
            Request::Secret => self.feed.fill(self.inputs.len(), true, bytes),
            _ => bytes.copy_from_slice(&first.bytes[0]),
        }
        self.inputs.push(Input { bytes: [first.bytes[0].clone(), bytes.to_vec()], ..*first });
        Continue(())
    }

    fn leak(&mut self, kind: LeakKind, instruction: u64, value: u64, calls: &[u64]) -> ControlFlow<()> {
        if self.requests.first().is_some_and(|missed| missed.moment <= self.moment) {
            return Break(());
        }
        let (first, moment) = (self.read(kind as usize)?, self.moment);
        self.moment += 1;
        if first == value {
            return Continue(());
        }
        if self.seen.insert(instruction) {
            let calls = calls.iter().rev().copied().collect();
            self.leaks.push(Leak {
                kind,
                instruction,
                calls,
                moment,
                values: [first, value],
                inputs: self.inputs.clone(),
            });
        }
        if matches!(kind, LeakKind::Branch | LeakKind::Target) { Break(()) } else { Continue(()) }
    }
}

impl Trace {
    /// A run, until it has leaked so many values.
    pub fn record(task: &Task, feed: &mut dyn Feed, moments: u64, budget: &Budget) -> Self {
        let (stream, inputs, latest, requests) = Default::default();
        let mut recorder = Recorder { feed, stream, inputs, latest, requests, moment: 0, moments };
        let mut state = State::new(&task.image);
        let ending = state.run(task.entry, budget, &mut recorder);
        Self {
            stream: recorder.stream,
            requests: recorder.requests,
            inputs: recorder.inputs,
            ending,
            steps: state.steps,
        }
    }

    /// The first leak of each instruction in a second run with the same public inputs, and the steps of that run. The
    /// feed is only asked for secrets.
    pub fn compare(&self, task: &Task, feed: &mut dyn Feed, budget: &Budget) -> (Vec<Leak>, u64) {
        let (inputs, latest, moment, seen, leaks) = Default::default();
        let (stream, first_inputs, requests) = (self.stream.iter(), &self.inputs[..], &self.requests[..]);
        let mut comparer = Comparer { feed, stream, first_inputs, inputs, latest, moment, requests, seen, leaks };
        let mut state = State::new(&task.image);
        // However it ends, what it has shown by then stands.
        let _ = state.run(task.entry, budget, &mut comparer);
        (comparer.leaks, state.steps)
    }
}
