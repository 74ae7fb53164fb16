//! The statements for one call as a graph of pieces, and their order in the program.

use twinproof_model::Expr;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::splice::ONWARDS;

use super::memory::Space;

/// A position in [`Flow::pieces`].
pub type Label = usize;

/// Statements in a row. Then it goes on at the first case whose condition holds, or else as its end says.
#[derive(Default)]
pub struct Piece {
    pub body: Vec<Instruction>,
    pub cases: Vec<(Expr, Label)>,
    pub end: End,
}

#[derive(Default)]
pub enum End {
    #[default]
    Return,
    Jump(Label),
    /// With the message of the fault.
    Fail(String),
}

/// It starts with the first piece.
#[derive(Default)]
pub struct Flow {
    pub pieces: Vec<Piece>,
}

impl Flow {
    /// Reverse postorder, in which only loops jump backwards.
    fn order(&self) -> Vec<Label> {
        let (mut order, mut is_seen, mut stack) = (Vec::new(), vec![false; self.pieces.len()], vec![(0, false)]);
        while let Some((label, is_finished)) = stack.pop() {
            if is_finished {
                order.push(label);
            } else if !std::mem::replace(&mut is_seen[label], true) {
                let Piece { cases, end, .. } = &self.pieces[label];
                let last = if let End::Jump(next) = end { Some(*next) } else { None };
                stack.push((label, true));
                stack.extend(cases.iter().map(|case| case.1).chain(last).map(|next| (next, false)));
            }
        }
        order.reverse();
        order
    }

    /// A block for a splice. `next` is the location after the call.
    pub fn instructions(&self, next: Location, space: &Space) -> Vec<Instruction> {
        let (order, mut starts, mut position) = (self.order(), vec![0; self.pieces.len()], 0);
        for &label in &order {
            starts[label] = space.splice.within(position);
            position += self.pieces[label].body.len() + self.pieces[label].cases.len() + 1;
        }
        let mut instructions = Vec::new();
        for Piece { body, cases, end } in order.into_iter().map(|label| &self.pieces[label]) {
            instructions.extend(body.iter().cloned());
            instructions.extend(cases.iter().map(|(condition, label)| Instruction::Branch {
                condition: condition.clone(),
                then: starts[*label],
                otherwise: ONWARDS,
            }));
            instructions.push(match end {
                End::Return => space.words.jump(next),
                End::Jump(label) => space.words.jump(starts[*label]),
                End::Fail(reason) => space.fail(reason, next),
            });
        }
        instructions
    }
}
