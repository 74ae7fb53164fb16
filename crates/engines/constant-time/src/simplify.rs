//! Makes the inputs of leaks simple, by delta debugging (Zeller and Hildebrandt, 2002): few bytes differ, and the rest
//! are 0.

use std::collections::VecDeque;
use std::ops::Range;

use twinproof_machine::{Input, Leak};
use twinproof_taint::Trace;

use crate::pairs::{Pairs, moments_for};

/// The instructions that may be run for all leaks together, and for one.
const STEPS: u64 = 1 << 20;
const STEPS_PER_LEAK: u64 = STEPS / 2;
/// The first leak gets so many trials, however long they take, to clear the secrets that do not matter.
const LEAST_TRIALS: usize = 3;

/// The bytes that differ, and those that are not 0.
pub fn complexity(leak: &Leak) -> (usize, usize) {
    let pairs = || leak.inputs.iter().flat_map(|input| input.bytes[0].iter().zip(&input.bytes[1]));
    (pairs().filter(|(a, b)| a != b).count(), pairs().flat_map(|(a, b)| [a, b]).filter(|&&byte| byte != 0).count())
}

/// The leaks, in the order in which runs come to them.
pub fn simplest(mut pairs: Pairs) -> Vec<Leak> {
    let in_order = |pairs: &Pairs| {
        let mut leaks: Vec<_> = pairs.leaks.values().cloned().collect();
        leaks.sort_by_key(|leak| leak.moment);
        leaks
    };
    let end = pairs.steps + STEPS;
    for (index, Leak { instruction, .. }) in in_order(&pairs).into_iter().enumerate() {
        let (end, trials_owed) = (end.min(pairs.steps + STEPS_PER_LEAK), if index == 0 { LEAST_TRIALS } else { 0 });
        let mut simplifier = Simplifier { pairs: &mut pairs, instruction, end, trials_owed, first: None };
        simplifier.edit(|[a, b]| *b = *a);
        simplifier.edit(|[a, b]| if a == b { (*a, *b) = (0, 0) } else { (*a, *b) = (0, *a ^ *b) });
    }
    in_order(&pairs)
}

struct Simplifier<'a, 'b> {
    pairs: &'a mut Pairs<'b>,
    instruction: u64,
    end: u64,
    trials_owed: usize,
    /// The first run of the last trial.
    first: Option<Trace>,
}

impl Simplifier<'_, '_> {
    fn leak(&self) -> &Leak {
        &self.pairs.leaks[&self.instruction]
    }

    /// Edits as many pairs of bytes as it can: whole inputs first, and then ever smaller parts of them.
    fn edit(&mut self, edit: impl Fn([&mut u8; 2])) {
        let mut parts: VecDeque<(usize, Range<usize>)> =
            self.leak().inputs.iter().map(|input| 0..input.bytes[0].len()).enumerate().collect();
        while let Some((input, part)) = parts.pop_front() {
            if self.pairs.steps >= self.end && self.trials_owed == 0 || self.pairs.budget.status().is_err() {
                return;
            }
            let mut inputs = self.leak().inputs.clone();
            let Some([first, second]) = inputs.get_mut(input).map(|input| &mut input.bytes) else { continue };
            first.iter_mut().zip(second).take(part.end).skip(part.start).for_each(|(a, b)| edit([a, b]));
            let differs = inputs.iter().any(|input| input.bytes[0] != input.bytes[1]);
            if inputs != self.leak().inputs && !(differs && self.still_leaks(&inputs)) && part.len() > 1 {
                let middle = part.start + part.len() / 2;
                parts.extend([(input, middle..part.end), (input, part.start..middle)]);
            }
        }
    }

    fn still_leaks(&mut self, inputs: &[Input]) -> bool {
        self.trials_owed = self.trials_owed.saturating_sub(1);
        let is_same = |trace: &Trace| trace.inputs.iter().zip(inputs).all(|(a, b)| a.bytes[0] == b.bytes[0]);
        let moments = moments_for(self.leak().moment);
        let first =
            self.first.take().filter(is_same).unwrap_or_else(|| self.pairs.first_run(&mut (inputs, 0), moments));
        let shown = self.pairs.second_run(&first, &mut (inputs, 1));
        self.first = Some(first);
        shown.contains(&self.instruction)
    }
}
