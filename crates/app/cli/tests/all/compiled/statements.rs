//! A call that is written out as statements computes what the processor does, on random functions in C.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use twinproof::model::{Program, Value};
use twinproof::{Project, Request};

use crate::support::{LIBRARY, cc, folder_with, pick};

const FUNCTIONS: usize = 48;
const INPUTS: usize = 6;
const TYPES: [&str; 8] = ["uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t", "int64_t"];

/// It has a value for all inputs, given `-fwrapv`.
fn expression(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return pick(rng, &["x", "y", "p[1]", "p[3]", "7", "0x80000001", "table[x & 3]"]).into();
    }
    let (a, b, ty) = (expression(rng, depth - 1), expression(rng, depth - 1), pick(rng, &TYPES));
    match rng.usize(..8) {
        0 => format!("(uint64_t)(({ty}){a} >> ({b} & 7))"),
        1 => format!("(({ty}){a} {} ({ty}){b} ? {a} : x)", pick(rng, &["<", "<=", "=="])),
        2 => format!("(uint64_t)(({ty}){a} {} ({ty})(({b} & 63) + 1))", pick(rng, &["/", "%"])),
        3 => format!("(uint64_t)__builtin_{}ll({a} | 256)", pick(rng, &["clz", "ctz"])),
        4 => format!("(uint64_t)((unsigned __int128){a} * {b} >> 64)"),
        _ => format!("(uint64_t)(({ty}){a} {} ({ty}){b})", pick(rng, &["+", "-", "*", "&", "|", "^"])),
    }
}

/// A hash of each operator on the inputs. Random expressions seldom compare numbers of different signs.
fn all_operators(ty: &str) -> String {
    let plain = ["<", "<=", "==", "+", "-", "*", "&", "|", "^"].map(|op| format!("({ty})x {op} ({ty})y"));
    let limited = ["/", "%", ">>", "<<"].map(|op| format!("({ty})x {op} ({ty})((y & 3) + 1)"));
    plain.iter().chain(&limited).map(|value| format!("h = h * 31 + ({value});")).collect()
}

fn function(rng: &mut Rng, number: usize) -> String {
    let statement = match rng.usize(..3) {
        _ if number < TYPES.len() => format!("uint64_t h = 0; {} p[2] = h % 65521;", all_operators(TYPES[number])),
        0 => format!("for (int i = 0; i < (y & 3); i++) x += p[i] ^ {};", expression(rng, 1)),
        1 => format!("p[y & 3] = {};", expression(rng, 1)),
        _ => format!("if ({} & 1) p[1] = x; else y = ~y;", expression(rng, 1)),
    };
    let result = expression(rng, 2);
    format!("uint64_t f{number}(uint64_t x, uint64_t y, uint16_t *p) {{ {statement} return {result} + p[2]; }}\n")
}

/// The last state variable at the end of a run that makes these choices.
fn result(program: &Program, choices: &[u64]) -> u64 {
    let (mut state, mut choices) = (program.entry(), choices.iter().map(|&it| Value::Int(i128::from(it).into())));
    loop {
        let choice = program.instructions[state.location].is_choice().then(|| choices.next().unwrap());
        if !program.step(&mut state, choice.as_ref()).unwrap() {
            return state.values[3].try_scalars().unwrap()[0] as u64;
        }
    }
}

#[test]
fn random_functions_give_what_the_processor_computes() {
    let rng = &mut Rng::with_seed(1);
    let mut source = "#include <stdint.h>\nstatic const uint32_t table[4] = {9, 1u << 31, 0, 77};\n".to_owned();
    let (mut harness, mut calls, mut inputs) = (String::new(), String::new(), Vec::new());
    for number in 0..FUNCTIONS {
        source += &function(rng, number);
        write!(
            harness,
            "system S{number} {{
               extern {{ proc f{number}(x: u64, y: u64, p: ptr) -> u64; }}
               var x: u64; var y: u64; var p: [u16; 4] = [0; 4]; var r: u64 = 0;
               p[0] = y as u16; p[1] = x as u16; p[2] = 5; p[3] = (x >> 48) as u16;
               r = f{number}(x, y, &p);
             }}
             check c{number}: forall a in S{number} :: a.r == 0;"
        )
        .unwrap();
        for _ in 0..INPUTS {
            let [x, y] =
                [(); 2].map(|()| [0, 1 << 63, u64::MAX, rng.u64(..9), rng.u64(..), rng.u64(..)][rng.usize(..6)]);
            let buffer = format!("(uint16_t[]){{{}, {}, 5, {}}}", y as u16, x as u16, x >> 48);
            writeln!(calls, r#"printf("%lu\n", f{number}({x}u, {y}u, {buffer}));"#).unwrap();
            inputs.push([x, y]);
        }
    }
    let folder = folder_with("lib.c", &source);
    let folder = folder.path();
    fs::write(folder.join("h.twin"), harness).unwrap();
    fs::write(folder.join("main.c"), format!("#include <stdio.h>\n{source}int main(void) {{ {calls} }}")).unwrap();
    let printed = Command::new(cc(folder, "main.c", "-fwrapv -w", "main")).output().unwrap().stdout;
    let expected: Vec<u64> = str::from_utf8(&printed).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(expected.len(), FUNCTIONS * INPUTS);
    for flags in ["-O0", "-Os", "-O3 -march=haswell"] {
        let library = cc(folder, "lib.c", &format!("{LIBRARY} -fwrapv -w {flags}"), "lib.so");
        let request = Request { files: vec![folder.join("h.twin"), library], ..Request::default() };
        let project = Project::load(&request).unwrap_or_else(|error| panic!("{error}\n{source}"));
        for (position, (input, expected)) in inputs.iter().zip(&expected).enumerate() {
            let formula = project.checks()[position / INPUTS].property.trace_formula().unwrap();
            let found = result(formula.prefix[0].system.program().unwrap(), input);
            assert_eq!(found, *expected, "f{} of {input:?} with {flags}\n{source}", position / INPUTS);
        }
    }
}
