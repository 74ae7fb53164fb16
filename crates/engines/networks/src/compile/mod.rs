//! Compiles a sized network into a [`Machine`], which computes successors on packed states.
//!
//! Each rule is specialised for each value of its parameters, so that most guards become one test of a mask and most
//! bodies a few operations on words. That takes milliseconds, where a C compiler takes seconds.

mod code;
mod fold;
mod ground;
mod layout;
mod term;

pub use code::Abort;
pub use ground::Grounder;
pub use layout::{Cell, Layout, limits, past_64_bits, scalars};
pub use term::Term;
use twinproof_budget::Budget;
use twinproof_model::Halt;
use twinproof_model::network::{Flat, Origin, Role, Room, RuleKind, Schedule};

use code::{Code, Runtime, choices};
use term::Cube;

pub struct Machine {
    pub layout: Layout,
    schedule: Schedule,
    /// The steps of each process in turn, and then those of mutations.
    actions: Vec<Action>,
    /// For each action, the first test of its guard.
    triggers: Vec<Cube>,
    process_actions: usize,
    sorts: usize,
    /// For each rule.
    origins: Vec<Origin>,
}

/// A rule with values for its parameters.
struct Action {
    /// The template and the member, for a step of a process.
    owner: Option<(usize, i64)>,
    /// Its position among the rules.
    rule: usize,
    guard: Option<Term>,
    room: Vec<Room<Term>>,
    code: Code,
}

/// One thread's memory for computing successors.
pub struct Scratch {
    frame: Vec<u64>,
    stack: Vec<u64>,
    /// For simultaneous steps: the bits that each one flips, end to end, and whose it is.
    flips: Vec<u64>,
    owners: Vec<(usize, i64)>,
    /// For each sort, whether its bound may have been in the way of a mutation.
    pub lacks_room: Vec<bool>,
    /// For each rule, whether it has led to a successor.
    has_happened: Vec<bool>,
}

impl Machine {
    pub fn new(
        flat: &Flat,
        layout: Layout,
        schedule: Schedule,
        is_strict: bool,
        budget: &Budget,
    ) -> Result<Self, Halt> {
        let (mut grounder, mut actions) = (Grounder::new(&layout, is_strict, budget), Vec::new());
        (0..flat.rules.len()).try_for_each(|rule| instantiate(rule, flat, &mut grounder, &mut actions))?;
        actions.sort_by_key(|(_, action)| (action.owner.is_none(), action.owner));
        let (triggers, actions): (Vec<_>, Vec<_>) = actions.into_iter().unzip();
        let process_actions = actions.partition_point(|action| action.owner.is_some());
        let (sorts, origins) = (flat.network.sorts.len(), flat.rules.iter().map(|rule| rule.origin).collect());
        Ok(Self { layout, schedule, actions, triggers, process_actions, sorts, origins })
    }

    /// How many rules there are, counting each list of arguments.
    pub fn action_count(&self) -> usize {
        self.actions.len()
    }

    pub fn scratch(&self) -> Scratch {
        let (frame, lacks_room) = (vec![0; self.layout.frame_width], vec![false; self.sorts]);
        let has_happened = vec![false; self.origins.len()];
        Scratch { frame, stack: Vec::new(), flips: Vec::new(), owners: Vec::new(), lacks_room, has_happened }
    }

    /// The steps that have led to a successor with this memory.
    pub fn happened<'a>(&'a self, scratch: &'a Scratch) -> impl Iterator<Item = Origin> + 'a {
        self.origins.iter().zip(&scratch.has_happened).filter(|(_, has)| **has).map(|(origin, _)| *origin)
    }

    /// Calls `emit` with each successor, some of them more than once. If `is_frozen`, no mutation moves.
    #[inline]
    pub fn successors(
        &self,
        state: &[u64],
        is_frozen: bool,
        scratch: &mut Scratch,
        budget: &Budget,
        emit: &mut impl FnMut(&[u64]),
    ) -> Result<(), Abort> {
        let Scratch { frame, stack, flips, owners, lacks_room, has_happened } = scratch;
        let (width, runtime) = (state.len(), &mut Runtime { cells: &self.layout.cells, budget, stack });
        let count = if is_frozen { self.process_actions } else { self.actions.len() };
        runtime.stack.clear();
        flips.clear();
        owners.clear();
        for (triggers, actions) in self.triggers[..count].chunks(64).zip(self.actions.chunks(64)) {
            // Collecting the outcomes in a word first spares a branch that no processor predicts.
            let mut passed =
                triggers.iter().rfold(0u64, |passed, trigger| passed << 1 | u64::from(trigger.test(state)));
            while passed != 0 {
                let action = &actions[passed.trailing_zeros() as usize];
                passed &= passed - 1;
                if !action.is_enabled(state, lacks_room).ok_or(Abort::Fault)? {
                    continue;
                }
                // Renaming a wide state can take long, and there may be thousands of successors.
                if width > 1 {
                    budget.check()?;
                }
                copy(frame, state);
                action.code.run(0, frame, runtime, &mut |frame| {
                    has_happened[action.rule] = true;
                    match action.owner {
                        Some(owner) if self.schedule != Schedule::Interleaved => {
                            flips.extend(frame.iter().zip(state).map(|(new, old)| new ^ old));
                            owners.push(owner);
                        }
                        _ => emit(&frame[..width]),
                    }
                })?;
            }
        }
        if !owners.is_empty() {
            copy(frame, state);
            self.combine(&mut frame[..width], (flips, owners), false, budget, emit)?;
        }
        Ok(())
    }

    /// Lets each of the remaining processes take one of its steps, or none where the schedule allows that.
    fn combine(
        &self,
        state: &mut [u64],
        (flips, owners): (&[u64], &[(usize, i64)]),
        has_moved: bool,
        budget: &Budget,
        emit: &mut impl FnMut(&[u64]),
    ) -> Result<(), Abort> {
        let Some(first) = owners.first() else {
            if has_moved {
                emit(state);
            }
            return Ok(budget.check()?);
        };
        let steps = owners.iter().take_while(|owner| *owner == first).count();
        let (own, others) = flips.split_at(steps * state.len());
        if self.schedule == Schedule::Asynchronous {
            self.combine(state, (others, &owners[steps..]), has_moved, budget, emit)?;
        }
        for step in own.chunks(state.len()) {
            let flip = |state: &mut [u64]| state.iter_mut().zip(step).for_each(|(word, bits)| *word ^= bits);
            flip(state);
            self.combine(state, (others, &owners[steps..]), true, budget, emit)?;
            flip(state);
        }
        Ok(())
    }
}

/// Most states are one word, and a call to copy it would cost more than the copy.
#[inline]
fn copy(frame: &mut [u64], state: &[u64]) {
    match state {
        [only] => frame[0] = *only,
        _ => frame[..state.len()].copy_from_slice(state),
    }
}

impl Action {
    #[inline]
    fn is_enabled(&self, state: &[u64], lacks_room: &mut [bool]) -> Option<bool> {
        if !self.guard.as_ref().map_or(Some(true), |guard| guard.holds(state))? {
            return Some(false);
        }
        self.room.iter().try_fold(true, |fits, room| {
            if room.is_ample.holds(state)? {
                return Some(fits);
            }
            lacks_room[room.sort] = true;
            Some(fits && room.may_do.as_ref().map_or(Some(false), |test| test.holds(state))?)
        })
    }
}

/// Adds the actions of a rule whose first parameters have the values that the grounder knows.
fn instantiate(
    number: usize,
    flat: &Flat,
    grounder: &mut Grounder,
    actions: &mut Vec<(Cube, Action)>,
) -> Result<(), Halt> {
    let (network, rule) = (&flat.network, &flat.rules[number]);
    if let Some(&parameter) = rule.parameters.get(grounder.known.len()) {
        let (low, high) = choices(&network.variables[parameter].entry, network, parameter)?;
        return (low..=high).try_for_each(|value| {
            grounder.known.push((parameter, value));
            instantiate(number, flat, grounder, actions).map(|()| _ = grounder.known.pop())
        });
    }
    let (trigger, guard) = grounder.term(&rule.guard)?.split();
    if guard.as_constant() == Some(0) {
        return Ok(());
    }
    let mut code = Code::default();
    for &(parameter, value) in grounder.known.iter().filter(|(id, _)| network.variables[*id].role == Role::Held) {
        code.store(grounder.layout.cells[grounder.layout.range(parameter).start], Term::constant(value));
    }
    code.append(&rule.body, network, grounder)?;
    let room = rule.room.iter().map(|Room { sort, is_ample, may_do }| {
        let may_do = may_do.as_ref().map(|test| grounder.term(test)).transpose()?;
        Ok(Room { sort: *sort, is_ample: grounder.term(is_ample)?, may_do })
    });
    let room = room.collect::<Result<_, Halt>>()?;
    let owner = if let RuleKind::Step(process) = rule.kind { Some((process, grounder.known[0].1)) } else { None };
    actions.push((
        trigger,
        Action { owner, rule: number, guard: guard.as_constant().is_none().then_some(guard), room, code },
    ));
    Ok(())
}
