//! Finishes a block: drops what is never read, and has results written straight to the registers that keep them.

use super::{Draft, LASTING, Term};
use crate::{Block, Exit, Op, Reg, Unary, Wide};

pub(super) fn finish(draft: Draft, mut exit: Exit) -> Block {
    let Draft { mut ops, temporaries, current, .. } = draft;
    let written = (0..).map(Reg).zip(current).filter(|&(register, term)| term != Term::Reg(register));
    let index = |register: Reg| usize::from(register.0);

    // No operation reads at 0, where the first mark is, so that stands for "never".
    let mut last_read = vec![0; LASTING + temporaries.len()];
    let kept = written.clone().filter_map(|(_, term)| if let Term::Reg(from) = term { Some(from) } else { None });
    kept.chain(operand_of(&mut exit).copied()).for_each(|register| last_read[index(register)] = usize::MAX);
    let mut is_needed = vec![false; ops.len()];
    for (at, op) in ops.iter_mut().enumerate().rev() {
        is_needed[at] = pure_result(op).is_none_or(|to| last_read[index(to)] != 0);
        if is_needed[at] {
            visit(op, |register, is_read| {
                let last = &mut last_read[index(*register)];
                *last = if is_read { at.max(*last) } else { *last };
            });
        }
    }

    let mut names: Vec<Option<Reg>> = vec![None; temporaries.len()];
    let mut moves = Vec::new();
    for (to, term) in written {
        match term {
            Term::Constant(value) => moves.push(Op::Constant { to, value }),
            Term::Reg(a) => {
                let temporary = index(a) - LASTING;
                if names[temporary].is_none() && last_read[index(to)] <= temporaries[temporary].op {
                    names[temporary] = Some(to);
                } else {
                    moves.push(Op::Unary { op: Unary::Copy, bits: 64, to, a });
                }
            }
        }
    }

    let mut is_needed = is_needed.into_iter();
    ops.retain(|_| is_needed.next() == Some(true));
    ops.append(&mut moves);
    ops.shrink_to_fit();
    let mut registers = Reg::FIRST_TEMPORARY;
    let mut rename = |register: &mut Reg| {
        if let Some(temporary) = index(*register).checked_sub(LASTING) {
            *register = *names[temporary].get_or_insert_with(|| {
                registers += 1;
                Reg(registers - 1)
            });
        }
    };
    ops.iter_mut().for_each(|op| visit(op, |register, _| rename(register)));
    operand_of(&mut exit).into_iter().for_each(rename);
    Block { ops, exit, registers }
}

pub(super) fn operand_of(exit: &mut Exit) -> Option<&mut Reg> {
    match exit {
        Exit::Branch { test: a, .. } | Exit::Indirect(a) | Exit::Call { target: a, .. } | Exit::Return(a) => Some(a),
        Exit::Jump(_) | Exit::End | Exit::Fault(_) | Exit::Unsupported(_) => None,
    }
}

/// The result of an operation that does nothing else. A load leaks, and may have a fault.
fn pure_result(op: &Op) -> Option<Reg> {
    match *op {
        Op::Constant { to, .. }
        | Op::Unary { to, .. }
        | Op::Binary { to, .. }
        | Op::Lanes { to, .. }
        | Op::Select { to, .. } => Some(to),
        _ => None,
    }
}

/// Shows each register of an operation, and whether it is read or written.
fn visit(op: &mut Op, mut show: impl FnMut(&mut Reg, bool)) {
    let mut all = |read: &mut [&mut Reg], written: &mut [&mut Reg]| {
        read.iter_mut().for_each(|register| show(register, true));
        written.iter_mut().for_each(|register| show(register, false));
    };
    match op {
        Op::Mark(_) => {}
        Op::Constant { to, .. } => all(&mut [], &mut [to]),
        Op::Unary { to, a, .. } | Op::Load { to, base: a, .. } => all(&mut [a], &mut [to]),
        Op::Binary { to, a, b, .. } | Op::Lanes { to, a, b, .. } => all(&mut [a, b], &mut [to]),
        Op::Select { to, test, then, otherwise } => all(&mut [test, then, otherwise], &mut [to]),
        Op::Store { from, base, .. } => all(&mut [from, base], &mut []),
        Op::Divide(d) => all(&mut [&mut d.high, &mut d.low, &mut d.divisor], &mut [&mut d.quotient, &mut d.remainder]),
        Op::Wide { op: Wide::Copy { to, from } | Wide::Fill { to, byte: from }, length } => {
            all(&mut [to, from, length], &mut []);
        }
        Op::Wide { op: Wide::Request(_, address), length } => all(&mut [address, length], &mut []),
        Op::Assume(test) => all(&mut [test], &mut []),
    }
}
