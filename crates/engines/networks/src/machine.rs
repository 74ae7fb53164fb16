//! A sized network as a [`Machine`], which computes successors on packed states. Each rule is specialised for each value
//! of its parameters.

use twinproof_budget::Budget;
use twinproof_explicit::packed::{Abort, Code, Compiler, Cube, Formula, Layout, Runtime};
use twinproof_ir::{Condition, System, Term};
use twinproof_model::network::{Flat, Origin, Role, Room, RuleKind, Schedule, Statement, Task};
use twinproof_model::{Expr, Halt, Value};

/// So many guards are tried in one unit of a budget's work.
const ACTIONS_PER_UNIT: usize = 16;

pub struct Machine {
    pub layout: Layout,
    schedule: Schedule,
    /// The steps of each process in turn, then those of the network, and then those of mutations.
    actions: Vec<Action>,
    /// For each action, the first test of its guard.
    triggers: Vec<Cube>,
    /// How many are not of mutations.
    frozen_actions: usize,
    sorts: usize,
    /// For each rule.
    origins: Vec<Origin>,
    frame_width: usize,
    pub work_per_state: u64,
}

/// A condition on packed states.
pub struct Test {
    holds: Formula,
    fault: Option<Formula>,
}

impl Test {
    pub fn new(Condition { holds, fault }: Condition, compiler: &mut Compiler) -> Self {
        Self { holds: compiler.formula(holds), fault: (fault != Term::FALSE).then(|| compiler.formula(fault)) }
    }

    /// `None` for a fault, and for a number that is too large. The plain interpreter then says which it was.
    #[inline]
    pub fn holds(&self, state: &[u64]) -> Option<bool> {
        match &self.fault {
            Some(fault) if fault.holds(state)? => None,
            _ => self.holds.holds(state),
        }
    }

    pub fn may_fail(&self) -> bool {
        self.fault.is_some()
    }
}

/// A rule with values for its parameters.
struct Action {
    /// The template and the member, for a step of a process.
    owner: Option<(usize, i128)>,
    /// Its position among the rules.
    rule: usize,
    /// None for a later step of a mutation, which holds them.
    arguments: Vec<Value>,
    guard: Option<Test>,
    room: Vec<Room<Test>>,
    code: Code,
}

/// One thread's memory for computing successors.
pub struct Scratch {
    frame: Vec<u64>,
    stack: Vec<u64>,
    /// For simultaneous steps: the bits that each one flips, end to end, and its action.
    flips: Vec<u64>,
    steps: Vec<u32>,
    /// Those that happen together.
    taken: Vec<u32>,
    pub record: Record,
}

/// What has been seen of the steps.
#[derive(Clone, Default)]
pub struct Record {
    /// For each sort, whether its bound may have been in the way of a mutation.
    pub lacks_room: Vec<bool>,
    /// For each rule, whether it has led to a successor.
    has_happened: Vec<bool>,
}

impl Record {
    pub fn include(&mut self, other: &Self) {
        let theirs = other.lacks_room.iter().chain(&other.has_happened);
        self.lacks_room.iter_mut().chain(&mut self.has_happened).zip(theirs).for_each(|(own, theirs)| *own |= theirs);
    }
}

impl Machine {
    /// The system and the layout have the variables of the flat network.
    pub fn new(flat: &Flat, system: &mut System, layout: Layout, schedule: Schedule) -> Result<Self, Halt> {
        let mut specialiser = Specialiser {
            flat,
            compiler: Compiler::new(system, &layout),
            system,
            arguments: Vec::new(),
            actions: Vec::new(),
        };
        (0..flat.rules.len()).try_for_each(|rule| specialiser.instantiate(rule))?;
        let mut actions = specialiser.actions;
        let mutates =
            |action: &Action| matches!(flat.rules[action.rule].kind, RuleKind::Start(_) | RuleKind::Continuation);
        actions.sort_by_key(|(_, action)| (mutates(action), action.owner.is_none(), action.owner));
        let (triggers, actions): (Vec<_>, Vec<_>) = actions.into_iter().unzip();
        Ok(Self {
            frozen_actions: actions.partition_point(|action| !mutates(action)),
            sorts: flat.network.sorts.len(),
            origins: flat.rules.iter().map(|rule| rule.origin).collect(),
            frame_width: actions.iter().map(|action| action.code.frame_width).fold(layout.frame_width, usize::max),
            work_per_state: (4 + actions.len() / ACTIONS_PER_UNIT) as u64,
            layout,
            schedule,
            actions,
            triggers,
        })
    }

    /// How many rules there are, counting each list of arguments.
    pub fn action_count(&self) -> usize {
        self.actions.len()
    }

    pub fn scratch(&self) -> Scratch {
        let record = Record { lacks_room: vec![false; self.sorts], has_happened: vec![false; self.origins.len()] };
        Scratch {
            frame: vec![0; self.frame_width],
            stack: Vec::new(),
            flips: Vec::new(),
            steps: Vec::new(),
            taken: Vec::new(),
            record,
        }
    }

    /// The steps that have led to a successor.
    pub fn happened<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = Origin> + 'a {
        self.origins.iter().zip(&record.has_happened).filter(|(_, has)| **has).map(|(origin, _)| *origin)
    }

    pub fn origin(&self, action: u32) -> Origin {
        self.origins[self.actions[action as usize].rule]
    }

    /// Whether an action is what the plain interpreter calls this task.
    pub fn performs(&self, action: u32, (origin, arguments): &Task) -> bool {
        self.origin(action) == *origin && arguments.starts_with(&self.actions[action as usize].arguments)
    }

    /// Calls `emit` with each successor and the actions that lead to it, some of them more than once. If `is_frozen`,
    /// no mutation moves.
    #[inline]
    pub fn successors(
        &self,
        state: &[u64],
        is_frozen: bool,
        scratch: &mut Scratch,
        budget: &Budget,
        emit: &mut impl FnMut(&[u64], &[u32]),
    ) -> Result<(), Abort> {
        let Scratch { frame, stack, flips, steps, taken, record: Record { lacks_room, has_happened } } = scratch;
        let (width, runtime) = (state.len(), &mut Runtime { cells: &self.layout.cells, budget, stack, rounds: 0 });
        let count = if is_frozen { self.frozen_actions } else { self.actions.len() };
        runtime.stack.clear();
        flips.clear();
        steps.clear();
        taken.clear();
        for (triggers, first) in self.triggers[..count].chunks(64).zip((0..).step_by(64)) {
            // Collecting the outcomes in a word first spares a branch that no processor predicts.
            let mut passed =
                triggers.iter().rfold(0u64, |passed, trigger| passed << 1 | u64::from(trigger.test(state)));
            while passed != 0 {
                let number = first + passed.trailing_zeros();
                let action = &self.actions[number as usize];
                passed &= passed - 1;
                if !action.is_enabled(state, lacks_room).ok_or(Abort::Fault(0))? {
                    continue;
                }
                // Renaming a wide state can take long, and there may be thousands of successors.
                if width > 1 {
                    budget.check()?;
                }
                copy(frame, state);
                action.code.run(0, frame, runtime, &mut |_, frame| {
                    has_happened[action.rule] = true;
                    match action.owner {
                        Some(_) if self.schedule != Schedule::Interleaved => {
                            flips.extend(frame.iter().zip(state).map(|(new, old)| new ^ old));
                            steps.push(number);
                        }
                        _ => emit(&frame[..width], &[number]),
                    }
                    Ok(())
                })?;
            }
        }
        if !steps.is_empty() {
            copy(frame, state);
            self.combine(&mut frame[..width], (flips, steps), taken, budget, emit)?;
        }
        Ok(())
    }

    /// Lets each of the remaining processes take one of its steps, or none where the schedule allows that.
    fn combine(
        &self,
        state: &mut [u64],
        (flips, steps): (&[u64], &[u32]),
        taken: &mut Vec<u32>,
        budget: &Budget,
        emit: &mut impl FnMut(&[u64], &[u32]),
    ) -> Result<(), Abort> {
        let Some(first) = steps.first() else {
            if !taken.is_empty() {
                emit(state, taken);
            }
            return Ok(budget.check()?);
        };
        let owner = |step: &u32| self.actions[*step as usize].owner;
        let count = steps.iter().take_while(|step| owner(step) == owner(first)).count();
        let (own, others) = flips.split_at(count * state.len());
        if self.schedule == Schedule::Asynchronous {
            self.combine(state, (others, &steps[count..]), taken, budget, emit)?;
        }
        for (bits, step) in own.chunks(state.len()).zip(steps) {
            let flip = |state: &mut [u64]| state.iter_mut().zip(bits).for_each(|(word, bits)| *word ^= bits);
            flip(state);
            taken.push(*step);
            self.combine(state, (others, &steps[count..]), taken, budget, emit)?;
            taken.pop();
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

struct Specialiser<'a> {
    flat: &'a Flat,
    system: &'a mut System,
    compiler: Compiler<'a>,
    /// For the first parameters of the rule at hand.
    arguments: Vec<Value>,
    actions: Vec<(Cube, Action)>,
}

impl Specialiser<'_> {
    /// Adds the actions of a rule that have these first arguments.
    fn instantiate(&mut self, number: usize) -> Result<(), Halt> {
        let (network, rule) = (&self.flat.network, &self.flat.rules[number]);
        if let Some(&parameter) = rule.parameters.get(self.arguments.len()) {
            let ty = &network.variables[parameter].entry;
            for value in ty.values().ok_or_else(|| network.endless_choice(parameter, ty))? {
                self.system.know(parameter, Some(self.arguments.push_mut(value)));
                self.instantiate(number)?;
                self.arguments.pop();
            }
            self.system.know(parameter, None);
            return Ok(());
        }
        self.system.require_small(self.actions.len())?;
        let guard = self.system.condition(&rule.guard)?;
        let (trigger, rest) = self.compiler.formula(self.system.terms.or(guard.fault, guard.holds)).split();
        let guard = match rest.as_constant() {
            Some(0) => return Ok(()),
            _ if guard.fault != Term::FALSE => Some(Test::new(guard, &mut self.compiler)),
            constant => constant.is_none().then_some(Test { holds: rest, fault: None }),
        };

        let held = rule.parameters.iter().filter(|id| network.variables[**id].role == Role::Held);
        let keep = |id: &usize| Statement::Assign(network.target(*id, &[]), network.read(*id, &[], network.span));
        self.system.set_statements([&held.map(keep).collect::<Vec<_>>(), &rule.body], network)?;
        let code = self.compiler.code(self.system, false);
        let mut test = |expr: &Expr| Ok::<_, Halt>(Test::new(self.system.condition(expr)?, &mut self.compiler));
        let room = rule.room.iter().map(|Room { sort, is_ample, may_do }| {
            Ok(Room { sort: *sort, is_ample: test(is_ample)?, may_do: may_do.as_ref().map(&mut test).transpose()? })
        });
        let room = room.collect::<Result<_, Halt>>()?;
        let owner = match rule.kind {
            RuleKind::Step(process) => self.arguments[0].try_scalars().map(|member| (process, member[0])),
            _ => None,
        };
        self.actions
            .push((trigger, Action { owner, rule: number, arguments: self.arguments.clone(), guard, room, code }));
        Ok(())
    }
}
