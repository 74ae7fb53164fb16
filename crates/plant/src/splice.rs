//! Adding state variables and instructions to a program.

use twinproof_model::program::{EventType, Instruction, Location, Target, Variable};
use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Program, Type, Value, VarId};
use twinproof_source::Span;

/// Where an instruction of a block goes on, unless it says otherwise: at the one after it.
pub const ONWARDS: Location = usize::MAX;

pub struct Splice<'a> {
    program: &'a Program,
    added: Vec<Variable>,
    pub span: Span,
}

/// A program, with the old location that each of its instructions stands in for.
pub type Spliced = (Program, Vec<Location>);

impl<'a> Splice<'a> {
    pub fn new(program: &'a Program, span: Span) -> Self {
        Self { program, added: Vec::new(), span }
    }

    /// A state variable without a name. See [`Self::setup`].
    pub fn variable(&mut self, ty: Type) -> Expr {
        let variable = self.program.state_variables().len() + self.added.len();
        self.added.push(Variable { name: String::new(), ty: ty.clone(), is_local: false, span: self.span });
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

    /// For one of [`Self::variable`].
    pub fn assign(&self, variable: &Expr, mut value: Expr) -> Instruction {
        let (ExprKind::Variable { variable, .. }, ty) = (variable.kind(), variable.ty()) else {
            unreachable!("a name")
        };
        if value.ty() != ty {
            value = Expr::new(ExprKind::Cast(value), ty.clone(), self.span);
        }
        let target = Target { variable: *variable, indices: Vec::new(), ty: ty.clone() };
        Instruction::Assign { target, value, next: ONWARDS }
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
        let blocks: Vec<_> = old.iter().enumerate().map(|(at, each)| expand(at, self.renumbered(each))).collect();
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
        (Program::new([state, &self.added, locals].concat(), events, code), origins)
    }

    fn moved(&self, variable: VarId) -> VarId {
        variable + if self.program.variables[variable].is_local { self.added.len() } else { 0 }
    }

    fn renumbered(&self, instruction: &Instruction) -> Instruction {
        let mut instruction = instruction.clone();
        let renumber = |expr: &mut Expr| {
            *expr = replaced(expr, &|atom| match *atom.kind() {
                ExprKind::Variable { part, variable } => {
                    let kind = ExprKind::Variable { part, variable: self.moved(variable) };
                    Expr::new(kind, atom.ty().clone(), atom.span())
                }
                _ => atom.clone(),
            });
        };
        if let Instruction::Assign { target, .. } | Instruction::Havoc { target, .. } = &mut instruction {
            target.variable = self.moved(target.variable);
            target.indices.iter_mut().for_each(renumber);
        }
        match &mut instruction {
            Instruction::Assign { value: one, .. }
            | Instruction::Assume { condition: one, .. }
            | Instruction::Branch { condition: one, .. } => renumber(one),
            Instruction::Emit { values, .. } => values.iter_mut().for_each(renumber),
            _ => {}
        }
        instruction
    }
}

/// The expression with other variables and other tests for `final`. The bodies of functions stay as they are.
pub fn replaced(expr: &Expr, atom: &dyn Fn(&Expr) -> Expr) -> Expr {
    let each = |operand: &Expr| replaced(operand, atom);
    let kind = match expr.kind() {
        _ if !expr.reads_state() => return expr.clone(),
        ExprKind::Unary(op, a) => ExprKind::Unary(*op, each(a)),
        ExprKind::Binary(op, a, b) => ExprKind::Binary(*op, each(a), each(b)),
        ExprKind::If(a, b, c) => ExprKind::If(each(a), each(b), each(c)),
        ExprKind::Index(a, b) => ExprKind::Index(each(a), each(b)),
        ExprKind::Array(items) => ExprKind::Array(items.iter().map(each).collect()),
        ExprKind::Repeat(a) => ExprKind::Repeat(each(a)),
        ExprKind::Cast(a) => ExprKind::Cast(each(a)),
        ExprKind::Call { part, function, arguments } => {
            ExprKind::Call { part: *part, function: function.clone(), arguments: arguments.iter().map(each).collect() }
        }
        ExprKind::Quantified { universal, domain, body } => {
            ExprKind::Quantified { universal: *universal, domain: domain.clone(), body: each(body) }
        }
        _ => return atom(expr),
    };
    Expr::new(kind, expr.ty().clone(), expr.span())
}
