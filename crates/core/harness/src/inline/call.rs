//! Follows the paths through one call. Those that are alike in all that is known go on as one.

use std::convert::Infallible;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinproof_machine::{Binary, Block, Exit, Op, Reg};
use twinproof_model::compiled::{External, UNFOLLOWED};
use twinproof_model::program::{Instruction, Target};
use twinproof_model::splice::ONWARDS;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Type};
use twinproof_source::Diagnostic;

use super::estimate::Estimate;
use super::flow::{End, Flow, Label, Piece};
use super::memory::{Memory, Word};
use super::{Inliner, Known};

/// For all calls of a harness, in operations and in bytes of the states that are kept.
const MOST_WORK: usize = 1 << 23;
/// For one call.
const MOST_STATEMENTS: usize = 50_000;
/// A run is not followed past so many states at one branch, or to further targets of a jump.
const MOST_STATES: usize = 260;
const MOST_TARGETS: usize = 16;
/// An argument with so few values gets a case for each.
const SMALL: usize = 65;
/// Where a call returns to.
const HARNESS: u64 = crate::CODE;

/// An unknown value is in the local of its register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    Known(u64),
    Unknown(Estimate),
    Lost,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Path {
    pub block: u64,
    /// A position in the block's operations.
    pub op: usize,
    pub registers: Vec<Content>,
    pub memory: Memory,
    /// The values that unknown operands of this operation have.
    pub case: Vec<(Reg, u64)>,
}

impl Path {
    fn enter(&mut self, block: u64) {
        (self.block, self.op) = (block, 0);
        self.registers.truncate(Reg::FIRST_TEMPORARY.into());
        self.case.clear();
    }
}

/// Why a piece ends.
pub enum Break {
    /// Its end is set.
    Ended,
    /// These complete "it ...".
    Fault(String),
    Unfollowed(String),
    Refused(&'static str),
    Halt(Halt),
}

pub type Going<T = ()> = Result<T, Break>;

pub(super) struct Follower<'a, 'b> {
    pub inliner: &'a mut Inliner<'b>,
    procedure: &'a External,
    result: Option<&'a Target>,
    flow: Flow,
    labels: FxHashMap<Path, Label>,
    waiting: Vec<(Path, Label)>,
    /// How often each instruction has forked.
    forks: FxHashMap<u64, usize>,
    /// What all returns leave.
    memory: Option<Memory>,
    /// In the pieces that are finished.
    statements: usize,
    pub path: Path,
    pub piece: Piece,
    pub instruction: u64,
    /// The constant of the last comparison, which bounds the index of a table of targets.
    pub compared: u64,
}

impl Inliner<'_> {
    /// The statements, and the memory after them if the call can return.
    pub(super) fn call(
        &mut self,
        procedure: &External,
        arguments: &[Expr],
        result: Option<&Target>,
        known: &Known,
    ) -> Result<(Flow, Option<Memory>), Halt> {
        let mut registers = vec![Content::Known(0); Reg::FIRST_TEMPORARY.into()];
        self.library
            .image
            .registers
            .iter()
            .for_each(|&(it, value)| registers[usize::from(it.0)] = Content::Known(value));
        let block = self.library.address(procedure)?;
        let mut follower = Follower {
            inliner: self,
            procedure,
            result,
            flow: Flow { pieces: vec![Piece::default()] },
            labels: FxHashMap::default(),
            waiting: Vec::new(),
            forks: FxHashMap::default(),
            memory: None,
            statements: 0,
            path: Path { block, op: 0, registers, memory: known.memory.clone(), case: Vec::new() },
            piece: Piece::default(),
            instruction: block,
            compared: 0,
        };
        let (Err(mut ended), mut label) = (follower.pass(arguments, known).and_then(|()| follower.run()), 0);
        loop {
            follower.finish(label, ended)?;
            let Some(next) = follower.waiting.pop() else { return Ok((follower.flow, follower.memory)) };
            (follower.path, label) = next;
            Err(ended) = follower.run();
        }
    }
}

/// Of an argument, from its types.
fn estimate(expr: &Expr, known: &Known) -> Estimate {
    let binary = |op, a, b| Estimate::binary(op, 64, estimate(a, known), estimate(b, known));
    match (known.value(expr).and_then(|value| value.try_scalars()), expr.kind(), expr.ty()) {
        (Some(value), ..) => Estimate::between(value[0] as u64, value[0] as u64),
        (_, _, &Type::Range { low: low @ 0.., high }) => Estimate::between(low as u64, high as u64),
        (_, ExprKind::Cast(inner), _) => estimate(inner, known),
        (_, ExprKind::Binary(BinaryOp::Add, a, b), _) => binary(Binary::Add, a, b),
        (_, ExprKind::Binary(BinaryOp::Multiply, a, b), _) => binary(Binary::Multiply, a, b),
        (_, _, &Type::Word { bits, .. }) => Estimate::any(bits as u8),
        _ => Estimate::any(64),
    }
}

impl Follower<'_, '_> {
    fn pass(&mut self, arguments: &[Expr], known: &Known) -> Going {
        let library = self.inliner.library;
        let stack = library.stack_for(arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let words = &self.inliner.space.words;
            let value = match *argument.ty() {
                Type::Word { bits: 64, .. } => words.low(argument, 64),
                _ => words.low(argument, 32),
            };
            let word = match known.value(&value).and_then(|it| u64::try_from(it.as_int()).ok()) {
                Some(value) => Word::Known(value),
                None => Word::Unknown(value, estimate(argument, known)),
            };
            match position.checked_sub(library.convention.arguments.len()) {
                Some(slot) => self.store(stack + 8 * slot as u64, 8, &word)?,
                None => self.set(library.convention.arguments[position], word),
            }
        }
        self.set(library.convention.stack, Word::Known(stack - 8));
        self.store(stack - 8, 8, &Word::Known(HARNESS))?;
        self.split_small_arguments()
    }

    /// Gives lengths and offsets a case for each value, in which their loops and addresses are known.
    fn split_small_arguments(&mut self) -> Going {
        let mut cases = vec![(Vec::new(), self.path.clone())];
        for &register in self.inliner.library.convention.arguments {
            let Word::Unknown(value, estimate) = self.get(register) else { continue };
            let count = estimate.values().take(SMALL + 1).count();
            if count <= SMALL && count * cases.len() <= MOST_STATES {
                let each = cases.iter().flat_map(|case| estimate.values().map(move |known| (case.clone(), known)));
                let fixed = |((mut tests, mut path), known): ((Vec<Expr>, Path), u64)| {
                    tests.push(value.relate(BinaryOp::Equal, &self.inliner.space.words.number(known)));
                    path.registers[usize::from(register.0)] = Content::Known(known);
                    (tests, path)
                };
                cases = each.map(fixed).collect();
            }
        }
        if cases.len() == 1 {
            return Ok(());
        }
        for (tests, path) in cases {
            let label = self.label(path)?;
            self.piece.cases.push((Expr::join(BinaryOp::And, &tests, self.inliner.space.words.span), label));
        }
        Err(Break::Unfollowed("has an argument that could not be worked out".into()))
    }

    /// The function and the line of the instruction at hand.
    pub fn place(&self) -> String {
        let frame = self.inliner.library.image.code.frames(self.instruction).into_iter().next().unwrap_or_default();
        let line = frame.file.zip(frame.line).map(|(file, line)| format!(" at {file}:{line}"));
        let line = line.or_else(|| frame.binary.map(|(file, offset)| format!(" at {file}+{offset:#x}")));
        format!("`{}`{}", frame.function.as_ref().unwrap_or(&self.procedure.name), line.unwrap_or_default())
    }

    fn finish(&mut self, label: Label, ended: Break) -> Result<(), Halt> {
        match ended {
            Break::Ended => {}
            Break::Fault(text) => self.piece.end = End::Fail(format!("{} {text}", self.place())),
            Break::Unfollowed(text) => self.piece.end = End::Fail(format!("{UNFOLLOWED}{} {text}", self.place())),
            Break::Halt(halt) => return Err(halt),
            Break::Refused(text) => {
                let message = format!("`{}` cannot be written out as statements", self.procedure.name);
                let error = Diagnostic::unplaced(message).label(self.inliner.space.words.span, "it is called here");
                let help = "check a smaller function, or ask for `constant_time` or `noninterference`";
                return Err(Halt::Refused(error.note(format!("{} {text}", self.place())).help(help).into()));
            }
        }
        self.statements += self.piece.body.len() + self.piece.cases.len() + 1;
        self.flow.pieces[label] = std::mem::take(&mut self.piece);
        Ok(())
    }

    pub fn spend(&mut self, work: usize) -> Going {
        self.inliner.budget.check().map_err(|stop| Break::Halt(stop.into()))?;
        self.inliner.work = self.inliner.work.saturating_add(work);
        if self.inliner.work > MOST_WORK || self.statements + self.piece.body.len() > MOST_STATEMENTS {
            return Err(Break::Refused("is as far as the limits on their number and on the work allow"));
        }
        Ok(())
    }

    fn run(&mut self) -> Going<Infallible> {
        while self.path.block != HARNESS {
            let (code, address) = (&self.inliner.library.image.code, self.path.block);
            let block = self.inliner.blocks.entry(address).or_insert_with(|| Rc::new(code.block(address))).clone();
            self.spend(block.ops.len())?;
            self.path.registers.resize(self.path.registers.len().max(block.registers.into()), Content::Lost);
            let (done, ops) = block.ops.split_at(self.path.op);
            let may_read_target = matches!(block.exit, Exit::Indirect(_));
            done.iter().rfind(|op| matches!(op, Op::Mark(_))).map_or(Ok(()), |&mark| self.op(mark, false))?;
            for &op in ops {
                self.op(op, may_read_target)?;
                self.path.op += 1;
                // The cases of an operation meet after it.
                if !std::mem::take(&mut self.path.case).is_empty() && !may_read_target {
                    self.piece.end = End::Jump(self.label(self.path.clone())?);
                    return Err(Break::Ended);
                }
            }
            let next = self.exit(&block)?;
            self.path.enter(next);
        }
        self.leave()
    }

    pub fn label(&mut self, path: Path) -> Going<Label> {
        self.spend(path.registers.len() + path.memory.size())?;
        Ok(*self.labels.entry(path).or_insert_with_key(|path| {
            self.waiting.push((path.clone(), self.flow.pieces.len()));
            self.flow.pieces.push(Piece::default());
            self.flow.pieces.len() - 1
        }))
    }

    fn leave<T>(&mut self) -> Going<T> {
        self.inliner.asks_for_processor |= self.content(Reg::ASKED_FOR_PROCESSOR) != Content::Known(0);
        let (library, mut memory) = (self.inliner.library, std::mem::take(&mut self.path.memory));
        if let Some(target) = self.result {
            let (value, words) = (self.expr(library.convention.result)?, &self.inliner.space.words);
            let value = if target.ty == Type::Bool {
                words.is_set(&words.low(&value, 1))
            } else {
                words.cast(&value, &target.ty)
            };
            self.piece.body.push(Instruction::Assign { target: target.clone(), value, next: ONWARDS });
        }
        if let Some(stack) = self.inliner.space.segment(library.stack_for(0)) {
            memory.forget(stack.address..stack.address + stack.size);
        }
        self.memory = Some(self.memory.as_ref().map_or(memory.clone(), |other| other.or(&memory, &self.inliner.space)));
        Err(Break::Ended)
    }

    fn exit(&mut self, block: &Block) -> Going<u64> {
        match block.exit {
            Exit::Jump(target) => Ok(target),
            Exit::Branch { test, then, otherwise } => {
                if let Content::Known(test) = self.content(test) {
                    return Ok(if test != 0 { then } else { otherwise });
                }
                let (test, states) = (self.expr(test)?, self.forks.entry(self.instruction).or_default());
                *states += 1;
                if *states > MOST_STATES {
                    return Err(Break::Unfollowed(format!("branches in more than {MOST_STATES} different states")));
                }
                let [then, otherwise] = [then, otherwise].map(|block| {
                    self.path.enter(block);
                    self.label(self.path.clone())
                });
                self.piece.cases.push((self.inliner.space.words.is_set(&test), then?));
                self.piece.end = End::Jump(otherwise?);
                Err(Break::Ended)
            }
            Exit::Indirect(target) | Exit::Call { target, .. } | Exit::Return(target) => {
                self.settled(target, MOST_TARGETS, None)
            }
            Exit::End => Err(Break::Unfollowed("ends the process".into())),
            Exit::Fault(ref text) => Err(Break::Fault(text.clone())),
            Exit::Unsupported(ref text) => Err(Break::Unfollowed(text.clone())),
        }
    }
}
