//! Adding variables and instructions to a program.

use twinproof_source::Span;

use crate::program::{EventType, Instruction, Location, Origin, Target, Variable};
use crate::{BigInt, BinaryOp, Expr, ExprKind, Program, Type, Value, VarId};

/// Where an instruction of a block goes on, unless it says otherwise: at the one after it.
pub const ONWARDS: Location = usize::MAX;

pub struct Splice<'a> {
    program: &'a Program,
    added: Vec<Variable>,
    locals: Vec<Variable>,
    pub span: Span,
}

/// A program, with the old location that each of its instructions stands in for.
pub type Spliced = (Program, Vec<Location>);

impl<'a> Splice<'a> {
    pub fn new(program: &'a Program, span: Span) -> Self {
        Self { program, added: Vec::new(), locals: Vec::new(), span }
    }

    /// A state variable without a name. See [`Self::setup`].
    pub fn variable(&mut self, ty: Type) -> Expr {
        self.named("", Origin::Ghost, ty)
    }

    /// The same with a name. All state variables must come before the first [`Self::local`].
    pub fn named(&mut self, name: &str, origin: Origin, ty: Type) -> Expr {
        assert!(self.locals.is_empty(), "it would move the locals");
        let variable = self.program.state_variables().len() + self.added.len();
        self.added.push(Variable { origin, ..Variable::new(name, ty.clone(), false, self.span) });
        Expr::new(ExprKind::Variable { part: 0, variable }, ty, self.span)
    }

    pub fn local(&mut self, ty: Type) -> Expr {
        let variable = self.program.variables.len() + self.added.len() + self.locals.len();
        self.locals.push(Variable { origin: Origin::Ghost, ..Variable::new("", ty.clone(), true, self.span) });
        Expr::new(ExprKind::Variable { part: 0, variable }, ty, self.span)
    }

    pub fn number(&self, number: impl Into<BigInt>) -> Expr {
        Expr::constant(Value::int(number), Type::Int, self.span)
    }

    pub fn test(&self, left: &Expr, op: BinaryOp, right: &Expr) -> Expr {
        Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), Type::Bool, self.span)
    }

    pub fn plus(&self, left: &Expr, step: i64) -> Expr {
        Expr::new(ExprKind::Binary(BinaryOp::Add, left.clone(), self.number(step)), Type::Int, self.span)
    }

    pub fn either(&self, condition: &Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::new(ExprKind::If(condition.clone(), then, otherwise), Type::Int, self.span)
    }

    /// For a variable that was added, or a state variable of the program.
    pub fn target(&self, variable: &Expr) -> Target {
        let ExprKind::Variable { variable: id, .. } = variable.kind() else { unreachable!("it is a variable") };
        Target { variable: *id, indices: Vec::new(), ty: variable.ty().clone() }
    }

    pub fn assign(&self, variable: &Expr, mut value: Expr) -> Instruction {
        if value.ty() != variable.ty() {
            value = Expr::new(ExprKind::Cast(value), variable.ty().clone(), self.span);
        }
        Instruction::Assign { target: self.target(variable), value, next: ONWARDS }
    }

    /// What to put in front of the block for a location: at the first, the least values for the added variables.
    pub fn setup(&self, location: Location) -> impl Iterator<Item = Instruction> {
        let numbered = (self.program.state_variables().len()..).zip(&self.added).filter(move |_| location == 0);
        numbered.map(|(variable, Variable { ty, .. })| Instruction::Assign {
            target: Target { variable, indices: Vec::new(), ty: ty.clone() },
            value: Expr::constant(ty.least_value(), ty.clone(), self.span),
            next: ONWARDS,
        })
    }

    /// As a successor, the instruction at this position of the block at hand.
    pub fn within(&self, position: usize) -> Location {
        self.program.instructions.len() + position
    }

    /// Replaces each instruction by a block. `expand` is given it with its locals renumbered, and old locations as
    /// successors lead to the starts of their blocks.
    pub fn finish(
        &self,
        events: Vec<EventType>,
        mut expand: impl FnMut(Location, Instruction) -> Vec<Instruction>,
    ) -> Spliced {
        let old = &self.program.instructions;
        let blocks: Vec<_> = old
            .iter()
            .enumerate()
            .map(|(at, each)| expand(at, each.renumbered(&|variable| self.moved(variable))))
            .collect();
        let starts: Vec<Location> =
            blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.len()))).collect();
        let (mut code, mut origins) = (Vec::new(), Vec::new());
        for (at, block) in blocks.into_iter().enumerate() {
            for mut instruction in block {
                for next in instruction.successors_mut() {
                    *next = match next.checked_sub(old.len()) {
                        _ if *next == ONWARDS => code.len() + 1,
                        Some(position) => starts[at] + position,
                        None => starts[*next],
                    };
                }
                code.push((instruction, self.program.spans[at]));
                origins.push(at);
            }
        }
        let (state, locals) = self.program.variables.split_at(self.program.state_variables().len());
        (Program::new([state, &self.added, locals, &self.locals].concat(), events, code), origins)
    }

    fn moved(&self, variable: VarId) -> VarId {
        variable + if self.program.variables[variable].is_local { self.added.len() } else { 0 }
    }
}
