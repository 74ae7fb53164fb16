//! Each operation on bits and on ranges, and in the solver, against its meaning on words.

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_machine::{Binary, Segment, Unary, mask};

use super::State;
use super::facts::Facts;
use super::join::Join;
use super::memory::{Layout, Memory};
use super::range::Range;
use super::term::Graph;
use super::value::Value;
use crate::solver::{Goal, Question};

const BINARY: [Binary; 17] = {
    use Binary::*;
    [
        Add,
        Subtract,
        Multiply,
        MultiplyHigh,
        SignedMultiplyHigh,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        SignedShiftRight,
        RotateLeft,
        Equal,
        Less,
        SignedLess,
        CarrylessLow,
        CarrylessHigh,
    ]
};
const UNARY: [Unary; 8] = {
    use Unary::*;
    [Copy, SignExtend, CountOnes, LeadingZeros, TrailingZeros, SwapBytes, Substitute, InverseSubstitute]
};

fn word(rng: &mut Rng) -> u64 {
    let (any, bit) = (rng.u64(..), 1 << rng.u8(..64));
    [0, any, any & rng.u64(..) & rng.u64(..), any >> rng.u8(..64), any % 70, !(any % 70), bit, bit - 1][rng.usize(..8)]
}

fn width(rng: &mut Rng) -> u8 {
    [64, 64, 32, 16, 8, rng.u8(1..=64)][rng.usize(..6)]
}

/// A value and the words of two runs that it allows.
fn value(rng: &mut Rng) -> (Value, [u64; 2]) {
    let value = Value::new(word(rng), word(rng), word(rng));
    let first = value.ones | word(rng) & value.unknown;
    (value, [first, first ^ word(rng) & value.secret])
}

fn allows(value: Value, [first, second]: [u64; 2]) -> bool {
    first & !value.unknown == value.ones && (first ^ second) & !value.secret == 0 && value.secret & !value.unknown == 0
}

#[test]
fn values_allow_the_results_of_both_runs() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30_000 {
        let (bits, (a, x), (b, y), (c, z)) = (width(rng), value(rng), value(rng), value(rng));
        for op in BINARY {
            let results = [0, 1].map(|run| op.apply(bits, x[run], y[run]));
            assert!(allows(Value::binary(op, bits, a, b), results), "{op:?} {bits} {a:x?} {b:x?}");
        }
        for op in UNARY {
            assert!(allows(Value::unary(op, bits, a), x.map(|it| op.apply(bits, it))), "{op:?} {bits} {a:x?}");
        }
        let (op, lane) = (BINARY[rng.usize(..BINARY.len())], 8 << rng.u8(..3));
        assert!(allows(
            Value::lanes(op, lane, [a, b], Value::binary),
            [0, 1].map(|run| op.apply_lanes(lane, x[run], y[run]))
        ));
        assert!(allows(Value::select(c, a, b), [0, 1].map(|run| if z[run] != 0 { x[run] } else { y[run] })));
    }
}

/// A range and a word in it.
fn range(rng: &mut Rng) -> (Range, u64) {
    let low = word(rng);
    let high = low.saturating_add(word(rng));
    (Range { low, high }, [low, high, rng.u64(low..=high)][rng.usize(..3)])
}

#[test]
fn ranges_hold_the_results() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..30_000 {
        let (bits, (a, x), (b, y)) = (width(rng), range(rng), range(rng));
        for op in BINARY {
            assert!(
                Range::binary(op, bits, a, b).contains(Range::only(op.apply(bits, x, y))),
                "{op:?} {bits} {a:x?} {b:x?}"
            );
        }
        for op in UNARY {
            assert!(Range::unary(op, bits, a).contains(Range::only(op.apply(bits, x))), "{op:?} {bits} {a:x?}");
        }
    }
}

#[test]
fn bounds_under_conditions_hold_the_values_of_a_run() {
    use Binary::*;
    let rng = &mut Rng::with_seed(3);
    for case in 0..4000 {
        let (mut graph, mut facts, mut values) = (Graph::new(false), Facts::default(), Vec::new());
        for _ in 0..3 {
            let (range, word) = if rng.bool() { range(rng) } else { (Range::up_to(300), rng.u64(..=300)) };
            values.push((graph.fresh(Value::public(u64::MAX), range, None), word));
        }
        for _ in 0..10 {
            let constant = if rng.bool() { word(rng) } else { rng.u64(..9) };
            let (a, x) = values[rng.usize(..values.len())];
            let (b, y) =
                if rng.bool() { (Value::known(constant), constant) } else { values[rng.usize(..values.len())] };
            let ops = [
                Add,
                Add,
                Subtract,
                Subtract,
                Multiply,
                ShiftLeft,
                ShiftRight,
                MultiplyHigh,
                And,
                Less,
                Less,
                SignedLess,
                Equal,
            ];
            let (op, bits) = (ops[rng.usize(..ops.len())], [64, 32, 8][rng.usize(..3)]);
            let (result, word) = (graph.binary(op, bits, a, b), op.apply(bits, x, y));
            if op.is_comparison() {
                facts = facts.given(&graph, result, word != 0).unwrap_or_else(|| panic!("case {case}"));
            } else {
                values.push((result, word));
            }
        }
        for (value, word) in values {
            assert!(facts.bounds(&graph, value).is_some_and(|range| range.contains(Range::only(word))), "case {case}");
        }
    }
}

#[test]
fn the_solver_allows_only_the_result() {
    let (rng, budget) = (&mut Rng::with_seed(4), Budget::unlimited());
    for index in (0..BINARY.len() + UNARY.len()).cycle().take(150) {
        let (mut graph, mut facts, bits) = (Graph::new(true), Facts::default(), width(rng));
        let [(a, x), (b, y)] = [(); 2].map(|()| {
            let (value, word) = (graph.fresh(Value::public(mask(bits)), Range::ALL, None), word(rng) & mask(bits));
            facts.narrow(value.term, Range::only(word));
            (value, word)
        });
        let (result, word) = match (BINARY.get(index), UNARY[index % UNARY.len()]) {
            (Some(&op), _) => (graph.binary(op, bits, a, b), op.apply(bits, x, y)),
            (_, op) => (graph.unary(op, bits, a), op.apply(bits, x)),
        };
        let is_right = graph.binary(Binary::Equal, 64, result, Value::known(word));
        for (goal, is_impossible) in [(is_right, false), (graph.not(is_right), true)] {
            let goal = Goal::Holds(graph.name(goal));
            assert_eq!(
                Question::new(&graph, &facts, goal, u64::MAX, &budget).is_impossible(true),
                Ok(is_impossible),
                "{index} {bits}"
            );
        }
    }
}

#[test]
fn a_join_forgets_the_terms_of_bytes_that_differ() {
    let segments = [Segment {
        name: "data".into(),
        address: 0,
        size: 8,
        bytes: [].into(),
        is_undefined: false,
        is_writable: true,
    }];
    let (layout, graph) = (&mut Layout::new(&segments), &mut Graph::new(false));
    let [(first, byte), (mut second, _)] = [(); 2].map(|()| {
        let (mut memory, byte) = (Memory::default(), graph.fresh(Value::public(0xff), Range::ALL, None));
        memory.store(0, 4, Value::secret(mask(32)), layout, graph);
        memory.store(1, 1, byte, layout, graph);
        (
            State {
                registers: vec![],
                memory,
                facts: Facts::default(),
                calls: vec![],
                requests: 0,
                cases: 1,
                moment: 0,
            },
            byte,
        )
    });
    let mut join = Join::default();
    let mut joined = join.states(first, &mut second, layout, graph);
    assert!(join.is_wider && joined.memory.load(1, 1, layout, graph) != Some(byte));
}
