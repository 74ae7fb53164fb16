//! Every notion of opacity as opacity of the current state, of a program that remembers a little of its past.
//!
//! | notion | remembers | is secret where |
//! |---|---|---|
//! | initial | whether it started in the secret | it did |
//! | strong | for how many more events the last secret state counts | that is not 0 |
//! | with a delay | whether it was in the secret at a *mark*, an observable event that it may emit once | it was |

use std::sync::Arc;

use twinproof_model::program::{EventType, Instruction, Location};
use twinproof_model::{BinaryOp, EventSet, Expr, ExprKind, Halt, Notion, Opacity, Program, System, SystemKind, Type};

use crate::plant::Sight;
use twinproof_model::splice::{ONWARDS, Splice};

/// Longer delays cannot be counted, and no search gets that far.
const MAX_DELAY: u64 = 1 << 62;

pub struct Watched {
    pub opacity: Opacity,
    /// The user's program.
    pub source: Arc<Program>,
    /// Its state variables are those of `source`, and then some without names.
    pub program: Arc<Program>,
    /// No observation may tell that one of these holds. `secrecy` has two *sides*, and the others one.
    pub secrets: Vec<Expr>,
    /// The number of the mark, which comes after the user's events.
    pub mark: Option<usize>,
    /// For each of the user's events.
    pub sights: Vec<Sight>,
    /// By location, whether it emits an observable event.
    pub(crate) is_seen: Vec<bool>,
    /// By location, the one in `source` that it stands in for.
    pub(crate) origins: Vec<Location>,
}

/// The program that a system is, but for hiding, and those of the observable events that are not hidden.
pub fn lone_program<'a>(system: &'a System, observable: &EventSet) -> Result<(&'a Arc<Program>, EventSet), Halt> {
    let what = match system.kind() {
        SystemKind::Program(program) | SystemKind::Network(program, _) => return Ok((program, observable.clone())),
        SystemKind::Hide(inner, hidden) => return lone_program(inner, &observable.without(hidden)),
        SystemKind::Restart(..) => "with `initial:`",
        SystemKind::Watch(_) => "with a system as the secret",
        _ => "for a system that is not one program",
    };
    Err(Halt::Unsupported(format!("abstract attackers do not work {what}")))
}

/// What is added to a program for one notion.
enum Memory {
    Nothing,
    Start {
        was: Expr,
    },
    /// Without a length, it stays open for ever.
    Window {
        open: Expr,
        length: Option<i64>,
    },
    /// The age is 0 before the mark, and then 1 more than the events since, if those are counted.
    Mark {
        was: Expr,
        age: Expr,
        delay: Option<i64>,
    },
}

impl Watched {
    pub fn new(opacity: &Opacity) -> Result<Self, Halt> {
        let (source, observable) = lone_program(&opacity.system, &opacity.observable)?;
        let sights = source.events.iter().map(|event| Sight::of(event, &observable)).collect::<Result<Vec<_>, _>>()?;
        for formula in opacity.attacker.predicates.iter().chain([&opacity.secret]) {
            refuse_final(formula)?;
        }
        let (secret, mut splice) = (&opacity.secret, Splice::new(source, opacity.secret.span()));
        let memory = Memory::new(opacity.notion, &mut splice)?;
        let mark = matches!(memory, Memory::Mark { .. }).then_some(source.events.len());
        let marks = mark.map(|_| EventType { name: String::new(), parameters: Vec::new() });
        let events = source.events.iter().cloned().chain(marks).collect();

        let mut is_seen = Vec::new();
        let (program, origins) = splice.finish(events, |location, instruction| {
            let mut block = Block { splice: &splice, memory: &memory, secret, mark, code: Vec::new() };
            block.add(splice.setup(location));
            match &instruction {
                Instruction::Emit { event: Some(event), values, .. } => {
                    let (sight, pause) = (&sights[*event], instruction.clone());
                    if !sight.exceptions.is_empty() {
                        let condition = sight.is_exception(&source.events[*event], values, splice.span);
                        block.code.push((Instruction::End, false));
                        block.pause(pause.clone(), !sight.usually);
                        let otherwise = splice.within(block.code.len());
                        block.code[0].0 = Instruction::Branch { condition, then: ONWARDS, otherwise };
                    }
                    block.pause(pause, sight.usually);
                }
                Instruction::Emit { .. } | Instruction::Start { .. } => block.pause(instruction, false),
                _ => block.code.push((instruction, false)),
            }
            is_seen.extend(block.code.iter().map(|(_, is_seen)| *is_seen));
            block.code.into_iter().map(|(instruction, _)| instruction).collect()
        });
        let sides = if let Notion::Weak { both_ways: true, .. } = opacity.notion { 2 } else { 1 };
        let secrets = memory.secrets(secret, &splice)[..sides].to_vec();
        let (opacity, source, program) = (opacity.clone(), source.clone(), Arc::new(program));
        Ok(Self { opacity, source, program, secrets, mark, sights, is_seen, origins })
    }
}

fn refuse_final(formula: &Expr) -> Result<(), Halt> {
    let is_read = formula.contains(|it| matches!(it, ExprKind::Final { .. }));
    let reason = "abstract attackers do not work with `final`: set a variable before the last event, and name that";
    if is_read { Err(Halt::Unsupported(reason.into())) } else { Ok(()) }
}

impl Memory {
    fn new(notion: Notion, splice: &mut Splice) -> Result<Self, Halt> {
        let counted = |delay: Option<u64>| match delay {
            Some(MAX_DELAY..) => Err(Halt::Unsupported("the delay is too long to count: write `delay: any`".into())),
            _ => Ok(delay.map(|delay| delay as i64)),
        };
        let counter = |delay: Option<i64>| Type::Range { low: 0, high: delay.unwrap_or(0) + 1 };
        Ok(match notion {
            Notion::Weak { delay: Some(0), .. } => Memory::Nothing,
            Notion::Initial => Memory::Start { was: splice.variable(Type::Bool) },
            Notion::Strong { delay } => {
                let delay = counted(delay)?;
                Memory::Window { open: splice.variable(counter(delay)), length: delay.map(|delay| delay + 1) }
            }
            Notion::Weak { delay, .. } => {
                let delay = counted(delay)?;
                Memory::Mark { was: splice.variable(Type::Bool), age: splice.variable(counter(delay)), delay }
            }
        })
    }

    fn secrets(&self, secret: &Expr, splice: &Splice) -> [Expr; 2] {
        let is_positive = |counter| splice.test(counter, BinaryOp::Greater, &splice.number(0));
        let both = |formula: &Expr| [formula.clone(), formula.negated()];
        match self {
            Memory::Nothing => both(secret),
            Memory::Start { was } => both(was),
            Memory::Window { open, .. } => both(&is_positive(open)),
            Memory::Mark { was, age, .. } => both(was).map(|side| splice.test(&is_positive(age), BinaryOp::And, &side)),
        }
    }
}

/// What stands in for one instruction.
struct Block<'a> {
    splice: &'a Splice<'a>,
    memory: &'a Memory,
    secret: &'a Expr,
    mark: Option<usize>,
    /// Each with whether it emits an observable event.
    code: Vec<(Instruction, bool)>,
}

impl Block<'_> {
    fn add(&mut self, instructions: impl IntoIterator<Item = Instruction>) {
        self.code.extend(instructions.into_iter().map(|instruction| (instruction, false)));
    }

    /// Adds the start or an `emit`. Neither changes a variable, so the memory is brought up to date before it.
    fn pause(&mut self, mut pause: Instruction, is_seen: bool) {
        let (splice, secret, zero) = (self.splice, self.secret, self.splice.number(0));
        let assume = |condition| Instruction::Assume { condition, next: ONWARDS };
        let stepped = |counter: &Expr, step| {
            splice.either(&splice.test(counter, BinaryOp::Greater, &zero), splice.plus(counter, step), zero.clone())
        };
        match self.memory {
            Memory::Start { was } if matches!(pause, Instruction::Start { .. }) => {
                self.add([splice.assign(was, secret.clone())]);
            }
            Memory::Window { open, length } => {
                let otherwise = stepped(open, -i64::from(is_seen && length.is_some()));
                self.add([splice.assign(open, splice.either(secret, splice.number(length.unwrap_or(1)), otherwise))]);
            }
            Memory::Mark { age, delay: Some(delay), .. } if is_seen => {
                let is_in_time = splice.test(age, BinaryOp::AtMost, &splice.number(*delay));
                self.add([assume(is_in_time), splice.assign(age, stepped(age, 1))]);
            }
            _ => {}
        }
        let Memory::Mark { was, age, .. } = self.memory else { return self.code.push((pause, is_seen)) };
        let next = std::mem::replace(pause.successors_mut()[0], ONWARDS);
        self.code.push((pause, is_seen));
        self.add([
            Instruction::Choose(vec![next, ONWARDS]),
            assume(splice.test(age, BinaryOp::Equal, &zero)),
            splice.assign(was, secret.clone()),
            splice.assign(age, splice.number(1)),
        ]);
        self.code.push((Instruction::Emit { event: self.mark, values: Vec::new(), next }, true));
    }
}
