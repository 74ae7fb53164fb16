//! The pass over all pairs of runs.
//!
//! A state stands for pairs that have leaked the same so far, so both runs of a pair are at the same instruction. The
//! pass succeeds if no state can leak a secret bit or have a fault. All else is a [`Doubt`], and no doubt is ever
//! taken back: an observer may let the pass go on after one, but only to learn of more.

mod access;
mod checks;
mod regions;
mod run;
mod steps;

use std::rc::Rc;

use regions::Region;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::{Budget, Stop};
use twinproof_machine::{LeakKind, Obstacle, Task};

use crate::code::{BlockId, Dense, LASTING, Program};
use crate::domain::State;
use crate::domain::memory::Layout;
use crate::domain::range::Range;
use crate::domain::term::{Graph, Term};
use crate::domain::value::Value;
use crate::{Proof, Question};

/// The budget is asked once in so much work, and counts one unit for so many of ours.
const WORK_PER_CHECK: u64 = 1 << 16;
const WORK_PER_UNIT: u64 = 8;

/// How precise the pass is. Each is sound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CodeMethod")]
pub enum Method {
    /// Paths are joined where they meet, and of a secret it is only known which bits it may reach.
    #[default]
    Joins,
    /// The same, with a case for each value of a small public input that decides a branch or an address.
    Cases,
    /// Each path on its own, and the solver is asked whether a secret cancels.
    Paths,
    /// Cases, joins and the solver together.
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Concern {
    Leak(LeakKind),
    /// A fault or a limit of the pass. It completes "it ...".
    Other(&'static str),
    /// That of a run, if one gets here.
    Obstacle(Obstacle),
}

/// What the pass could not rule out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub concern: Concern,
    pub instruction: u64,
    /// The innermost first.
    pub calls: Vec<u64>,
    /// Whether the pass had met a choice that public inputs make, so that cases of them might clear it.
    pub follows_choice: bool,
    /// About how many values a run leaks until it gets here.
    pub moment: u64,
}

pub trait Observer {
    /// If not, the pass makes no effort to clear the instruction, and does not tell of it.
    fn cares_about(&self, _instruction: u64) -> bool {
        true
    }

    /// Gives the work that the pass may still do, or nothing to end it.
    fn doubt(&mut self, doubt: Doubt, question: &Question) -> Option<u64>;
}

/// It ends the pass at the first doubt, and keeps that.
impl Observer for Option<Doubt> {
    fn doubt(&mut self, doubt: Doubt, _: &Question) -> Option<u64> {
        *self = Some(doubt);
        None
    }
}

pub enum Outcome {
    Proved(Proof),
    /// The pass came to its end, with doubts.
    Doubted,
    /// It was ended by the observer or for lack of work, at this instruction.
    Unfinished(u64),
}

/// The work is about one for each operation.
pub fn explore(
    task: &Task,
    method: Method,
    work: u64,
    observer: &mut dyn Observer,
    budget: &Budget,
) -> Result<Outcome, Stop> {
    let mut registers = vec![Value::known(0); LASTING];
    for &(register, value) in &task.image.registers {
        registers[usize::from(register.0)] = Value::known(value);
    }
    let (memory, facts) = Default::default();
    let state = State { registers, memory, facts, calls: Vec::new(), requests: 0, cases: 1, moment: 0 };
    let mut pass = Pass {
        program: Program::new(&*task.image.code),
        layout: Layout::new(&task.image.segments),
        graph: Graph::new(matches!(method, Method::Paths | Method::Full)),
        state: state.clone(),
        regions: Vec::new(),
        instruction: task.entry,
        proof: Proof { method, ..Proof::default() },
        has_doubts: false,
        has_choices: false,
        work: Work { done: 0, reported: 0, limit: work },
        observer,
        budget,
    };
    let start = Path { state, block: pass.program.id(task.entry), pause: None };
    match pass.follow_all(start) {
        Ok(()) if pass.has_doubts => Ok(Outcome::Doubted),
        Ok(()) => Ok(Outcome::Proved(pass.proof)),
        Err(Halt::Ended) => Ok(Outcome::Unfinished(pass.instruction)),
        Err(Halt::Stopped(stop)) => Err(stop),
    }
}

/// A state that waits at the start of a block, or within it.
struct Path {
    state: State,
    block: BlockId,
    pause: Option<Pause>,
}

/// Where a path was split into cases, and which of them this is.
struct Pause {
    dense: Rc<Dense>,
    step: usize,
    temporaries: Rc<[Value]>,
    case: (Term, u64),
}

/// Why the whole pass ends.
enum Halt {
    Ended,
    Stopped(Stop),
}

/// Why a path does not just go on.
enum Break {
    /// No run goes on from here, or a doubt was raised about those that do.
    Dead,
    /// The step is to be made anew for each value of a public term. It has changed nothing yet.
    Split(Term, Range),
    Halt(Halt),
}

impl From<Stop> for Break {
    fn from(stop: Stop) -> Self {
        Self::Halt(Halt::Stopped(stop))
    }
}

type Going<T = ()> = Result<T, Break>;

struct Work {
    done: u64,
    reported: u64,
    limit: u64,
}

struct Pass<'a> {
    program: Program<'a>,
    layout: Layout<'a>,
    graph: Graph,
    /// That of the path that is being followed. Its registers are in the program's file meanwhile.
    state: State,
    /// The innermost last.
    regions: Vec<Region>,
    /// It is only kept up to date outside the quick steps.
    instruction: u64,
    proof: Proof,
    has_doubts: bool,
    has_choices: bool,
    work: Work,
    observer: &'a mut dyn Observer,
    budget: &'a Budget,
}

impl Pass<'_> {
    #[inline]
    fn spend(&mut self, work: u64) -> Going {
        self.work.done += work;
        let unreported = self.work.done - self.work.reported;
        if unreported >= WORK_PER_CHECK {
            self.work.reported = self.work.done;
            self.budget.spend(unreported / WORK_PER_UNIT)?;
            if self.work.done > self.work.limit {
                return Err(Break::Halt(Halt::Ended));
            }
        }
        Ok(())
    }

    /// A copy of the current state, with its registers.
    fn snapshot(&self) -> State {
        let mut state = self.state.clone();
        state.registers.copy_from_slice(&self.program.file[..LASTING]);
        state
    }
}
