//! The readers of AIGER and BTOR2 against the definitions of their formats.

use twinproof_budget::Budget;
use twinproof_model::circuit::{Circuit, Stimulus, number};

use crate::{aiger, btor2};

/// The values of a signal, when the first inputs have these bits in each cycle.
fn run(circuit: &Circuit, inputs: &[usize], name: &str) -> Vec<i64> {
    let signal = circuit.signals.iter().find(|signal| signal.name == name).unwrap();
    let cycle = |bits: &usize| circuit.netlist.inputs().filter(|node| bits >> (node - 1) & 1 == 1).collect();
    let (stimulus, mut seen) =
        (Stimulus { start: Default::default(), cycles: inputs.iter().map(cycle).collect() }, Vec::new());
    let look =
        |_, values: &[bool]| number(signal.bits.iter().map(|bit| bit.value(values))).try_into().map(|it| seen.push(it));
    circuit.netlist.run(&stimulus, look).unwrap();
    seen
}

#[test]
fn each_operator_of_btor2_means_what_it_does_in_smt_lib() {
    type Meaning = fn([i64; 2], [i64; 2]) -> i64;
    const WIDTH: i64 = 3;
    let words: &[(&str, Meaning)] = &[
        ("and", |[a, b], _| a & b),
        ("nand", |[a, b], _| !(a & b)),
        ("or", |[a, b], _| a | b),
        ("nor", |[a, b], _| !(a | b)),
        ("xor", |[a, b], _| a ^ b),
        ("xnor", |[a, b], _| !(a ^ b)),
        ("add", |[a, b], _| a + b),
        ("sub", |[a, b], _| a - b),
        ("mul", |[a, b], _| a * b),
        ("udiv", |[a, b], _| a.checked_div(b).unwrap_or(-1)),
        ("urem", |[a, b], _| a.checked_rem(b).unwrap_or(a)),
        ("sdiv", |_, [a, b]| a.checked_div(b).unwrap_or(if a < 0 { 1 } else { -1 })),
        ("srem", |_, [a, b]| a.checked_rem(b).unwrap_or(a)),
        ("smod", |_, [a, b]| a.checked_rem(b).map_or(a, |rest| (rest + b) % b)),
        ("sll", |[a, b], _| a << b),
        ("srl", |[a, b], _| a >> b),
        ("sra", |[_, b], [a, _]| a >> b),
        ("rol", |[a, b], _| a << (b % WIDTH) | a >> (WIDTH - b % WIDTH)),
        ("ror", |[a, b], _| a >> (b % WIDTH) | a << (WIDTH - b % WIDTH)),
        ("not", |[a, _], _| !a),
        ("neg", |[a, _], _| -a),
        ("inc", |[a, _], _| a + 1),
        ("dec", |[a, _], _| a - 1),
    ];
    type Test = fn([i64; 2], [i64; 2]) -> bool;
    let tests: &[(&str, Test)] = &[
        ("eq", |[a, b], _| a == b),
        ("neq", |[a, b], _| a != b),
        ("ult", |[a, b], _| a < b),
        ("ulte", |[a, b], _| a <= b),
        ("ugt", |[a, b], _| a > b),
        ("ugte", |[a, b], _| a >= b),
        ("slt", |_, [a, b]| a < b),
        ("slte", |_, [a, b]| a <= b),
        ("sgt", |_, [a, b]| a > b),
        ("sgte", |_, [a, b]| a >= b),
        ("uaddo", |[a, b], _| a + b > 7),
        ("usubo", |[a, b], _| a < b),
        ("umulo", |[a, b], _| a * b > 7),
        ("saddo", |_, [a, b]| !(-4..4).contains(&(a + b))),
        ("ssubo", |_, [a, b]| !(-4..4).contains(&(a - b))),
        ("smulo", |_, [a, b]| !(-4..4).contains(&(a * b))),
        ("sdivo", |_, both| both == [-4, -1]),
        ("redand", |[a, _], _| a == 7),
        ("redor", |[a, _], _| a != 0),
        ("redxor", |[a, _], _| a.count_ones() % 2 == 1),
    ];
    let compare = |keyword: &str, sort: usize, meaning: &dyn Fn([i64; 2], [i64; 2]) -> i64| {
        let is_unary = keyword.starts_with("red") || ["not", "neg", "inc", "dec"].contains(&keyword);
        let operands = if is_unary { "3" } else { "3 4" };
        let text =
            format!("1 sort bitvec 1\n2 sort bitvec 3\n3 input 2 a\n4 input 2 b\n5 {keyword} {sort} {operands} y\n");
        let each = (0..64).map(|bits| [bits & 7, bits >> 3]).map(|both| meaning(both, both.map(|it| (it ^ 4) - 4)) & 7);
        let circuit = btor2::read(&text, &Budget::unlimited()).unwrap();
        assert_eq!(run(&circuit, &Vec::from_iter(0..64), "y"), Vec::from_iter(each), "{keyword}");
    };
    words.iter().for_each(|(keyword, meaning)| compare(keyword, 2, meaning));
    tests.iter().for_each(|(keyword, test)| compare(keyword, 1, &|plain, signed| test(plain, signed).into()));
}

#[test]
fn an_array_of_btor2_keeps_what_is_written() {
    let text = "1 sort bitvec 1\n2 sort bitvec 2\n3 sort array 1 2\n4 input 1 at\n5 input 2 word\n6 state 3 store\n\
                7 constd 2 -2\n8 init 3 6 7\n9 write 3 6 4 5\n10 next 3 6 9\n11 read 2 6 -4 other\n\
                12 state 2 first\n13 init 2 12 5\n14 next 2 12 12";
    let (circuit, inputs) = (btor2::read(text, &Budget::unlimited()).unwrap(), [0b110, 0b011, 0b000, 0b001]);
    assert_eq!(run(&circuit, &inputs, "other"), [2, 3, 1, 0]);
    assert_eq!(run(&circuit, &inputs, "first"), [3; 4]);
}

#[test]
fn both_forms_of_aiger_give_one_circuit() {
    let symbols = "i0 on\nl0 n[0]\nl1 n[1]\no0 full\nc\nA latch that toggles, and one that follows it.\n";
    let text = format!("aag 6 1 2 1 3\n2\n4 12 1\n6 4\n8\n12 11 2\n10 4 2\n8 6 4\n{symbols}");
    let binary = [b"aig 6 1 2 1 3\n12 1\n4\n8\n\x02\x02\x06\x02\x01\x09", symbols.as_bytes()].concat();
    for bytes in [text.as_bytes(), &binary] {
        let circuit = aiger::read(bytes, &Budget::unlimited()).unwrap();
        assert_eq!(run(&circuit, &[1, 1, 1, 0, 0], "n"), [1, 2, 1, 2, 0]);
        assert_eq!(run(&circuit, &[1, 1], "full"), [0, 0]);
    }
}

#[test]
fn a_damaged_file_says_what_is_wrong() {
    for (text, said) in [
        ("", "starts with `aag`"),
        ("aag 1 1 0 1 0\n2\n", "ends before"),
        ("aag 2 1 0 1 0\n2\n4\n", "is used, and is no input"),
        ("aag 2 0 0 1 2\n2\n2 4 4\n4 2 2\n", "depends on itself"),
        ("aag 2 2 0 0 0\n2\n2\n", "defined twice"),
        ("aag 99999999999 0 0 0 0\n", "more than"),
        ("aig 2 1 0 1 1\n4\n\x7f", "cut short or damaged"),
        ("aag 1 1 0 0 0 0 0 0 1\n2\n2\n", "fairness"),
    ] {
        let error = aiger::read(text.as_bytes(), &Budget::unlimited()).unwrap_err();
        assert!(error.message.contains(said), "{text}: {error:?}");
    }
    for (text, said) in [
        ("1 sort bitvec 0", "a word has"),
        ("1 sort bitvec 32\n2 sort array 1 1", "at most"),
        ("1 sort bitvec 2\n2 input 1\n3 add 1 2 4", "a value above"),
        ("1 sort bitvec 2\n2 input 1\n3 eq 1 2 2", "not of this sort"),
        ("1 sort bitvec 2\n2 const 1 101", "fits the sort"),
        ("1 sort bitvec 2\n2 state 1 x\n3 init 1 2 -2", "depends on itself"),
    ] {
        let error = btor2::read(text, &Budget::unlimited()).unwrap_err();
        assert!(error.message.contains(said), "{text}: {error:?}");
    }
}
