//! An `assume` on the way can cut off one run of each pair that would differ, and so hide any leak.

use super::Noninterference;
use crate::influence::Influence;
use crate::program::{Instruction, Location};
use crate::{BinaryOp, Expr, ExprKind, Program, VarId};

impl Noninterference {
    /// An `assume` after the start that ties a secret to what both runs share, unless nothing visible could differ anyway.
    pub fn tying_assumption(&self) -> Option<Location> {
        let (pairs, program) = (&self.pairs, self.pairs.program());
        let mut later = program.locations_of(Instruction::may_cut).filter(|at| *at > program.start()).peekable();
        later.peek()?;
        let (own, predecessors) = (pairs.own_choices(), program.predecessors());
        let is_shared = |at: &Location| match *at > program.start() {
            true => !own[*at],
            false => !program.assigns_any(*at, &pairs.secret),
        };
        let shared = || program.locations_of(Instruction::is_choice).filter(is_shared);
        let secret = program.influence(&pairs.secret, own.ones().filter(|at| *at > program.start()));
        let chosen = program.influence(&[], shared().filter(|at| *at > program.start()));
        if !self.visible.iter().any(|it| secret.reaches_any_of(it) || chosen.reaches_any_of(it)) {
            return None;
        }
        let sides = [secret, program.influence(&[], shared())];
        later.find(|at| {
            let draws = draws_just_before(program, *at, &predecessors);
            let draw_of = |variable| draws.iter().find(|draw| program.assigns_any(**draw, &[variable]));
            program.instructions[*at].expressions().flat_map(Expr::conjuncts).any(|condition| {
                let reads = condition.variables();
                // To narrow a value that has just been drawn only says what can be drawn, wherever that happens.
                let has_past = |it: &VarId| draw_of(*it).is_none() && sides.iter().any(|side| side.reaches(*it));
                let only_narrows = reads.iter().any(|it| draw_of(*it).is_some()) && !reads.iter().any(has_past);
                let depends_on = |side: usize| {
                    let carries =
                        |it: &VarId| draw_of(*it).map_or(sides[side].reaches(*it), |draw| own[*draw] == (side == 0));
                    reads.iter().any(carries) || sides[side].places[*at] && !only_narrows
                };
                depends_on(0) && depends_on(1) || fixes(condition, &pairs.secret, &sides[0])
            })
        })
    }
}

/// The `any`s in front of a place, with nothing but `assume`s between.
fn draws_just_before(program: &Program, place: Location, predecessors: &[Vec<Location>]) -> Vec<Location> {
    let earlier = std::iter::successors(Some(place), |at| match predecessors[*at][..] {
        [before] if before < *at => Some(before),
        _ => None,
    });
    let is_draw = |at: &Location| matches!(program.instructions[*at], Instruction::Havoc { .. });
    earlier.take_while(|at| is_draw(at) || program.instructions[*at].may_cut()).filter(is_draw).collect()
}

/// Whether a condition gives a secret a value that is no secret.
fn fixes(condition: &Expr, secrets: &[VarId], secret: &Influence) -> bool {
    let ExprKind::Binary(BinaryOp::Equal, left, right) = condition.kind() else { return false };
    let is_secret =
        |side: &Expr| matches!(side.kind(), ExprKind::Variable { variable, .. } if secrets.contains(variable));
    is_secret(left) && !secret.reaches_any_of(right) || is_secret(right) && !secret.reaches_any_of(left)
}
