//! A compiled program leaks the values that the plain interpreter finds at its sites, and has just its faults.

use std::ops::ControlFlow;

use fastrand::Rng;
use twinproof::Budget;
use twinproof::model::program::Instruction;
use twinproof::model::{Program, Value, evaluate};
use twinproof_harness::{Harness, Role, Subject, chosen_value};
use twinproof_machine::{Hook, LeakKind, Obstacle, Request, State};

use crate::support::{load_unless, pick};

const WORDS: [&str; 6] = ["u8", "i8", "i16", "u32", "i64", "u64"];

fn number(rng: &mut Rng, word: &str, depth: usize) -> String {
    let mut inner = || number(rng, word, depth - 1);
    let (a, b) = if depth == 0 { Default::default() } else { (inner(), inner()) };
    match rng.usize(..if depth == 0 { 2 } else { 10 }) {
        0 => format!("({} as {word})", pick(rng, &["a", "b", "w", "r", "n", "1", "2", "8", "-1", "100", "flag"])),
        1 => format!("({} as {word})", integer(rng, 2)),
        2 => format!("({a} {} {})", pick(rng, &["<<", ">>"]), pick(rng, &["1", "7", "n", "a", "70"])),
        3 => format!("(if {} {{ {a} }} else {{ {b} }})", truth(rng, depth - 1)),
        4 => format!("select({}, {a}, {b})", truth(rng, depth - 1)),
        5 => format!("({}[{}] as {word})", pick(rng, &["t", "T", "m[n % 2]"]), pick(rng, &["n", "a & 3", "2", "r"])),
        6 => format!("[{a}, {b}][n % 2]"),
        _ => format!("({a} {} {b})", pick(rng, &["+", "-", "*", "/", "%", "&", "|", "^"])),
    }
}

fn integer(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 || rng.bool() {
        return pick(rng, &["r", "n", "(b as int)", "m[1][2]", "3", "4", "(-5)"]).into();
    }
    match pick(rng, &["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]) {
        shift @ ("<<" | ">>") => format!("({} {shift} n)", integer(rng, depth - 1)),
        op => format!("({} {op} {})", integer(rng, depth - 1), integer(rng, depth - 1)),
    }
}

fn truth(rng: &mut Rng, depth: usize) -> String {
    let (word, compare) = (pick(rng, &WORDS), pick(rng, &["<", "<=", "==", "!=", ">"]));
    match rng.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => format!("({} {compare} {})", integer(rng, 1), integer(rng, 1)),
        1 => format!("({} {} {})", truth(rng, depth - 1), pick(rng, &["&&", "||", "&"]), truth(rng, depth - 1)),
        2 => format!("(forall i in 0..3 :: t[i] {compare} b)"),
        _ => format!("({} {compare} {})", number(rng, word, depth - 1), number(rng, word, depth - 1)),
    }
}

fn program(rng: &mut Rng) -> String {
    let statements = (0..3).map(|_| match (rng.usize(..6), pick(rng, &WORDS)) {
        (0, _) => format!("t[{}] = {};", pick(rng, &["n", "1"]), number(rng, "i16", 2)),
        (1, _) => format!("t = [t[1], {}, t[0], t[2]];", number(rng, "i16", 1)),
        (2, _) => "m[n % 2] = m[1]; m[0][n % 4] = any;".into(),
        (3, _) => format!("if {} {{ r = {}; }}", truth(rng, 1), integer(rng, 1)),
        (_, word) => format!("a = ({} / 3) as u8;", number(rng, word, 3)),
    });
    format!(
        "const T: [u32; 4] = [7, 0, 4000000000, 9];
        system S {{
          var a: u8; var b: i16; var w: u64; var r: -3..=200; var n: 0..=4; var flag: bool;
          var t: [i16; 4]; var m: [[-200..=5; 4]; 2];
          {}
          for i in 0..4 {{ let seen: i32 = (t[i] as i32 + m[0][i] as i32 + a as i32 + r as i32) / 3; }}
        }}
        check c: constant_time(S, secret: {{a, b, w, r, n, flag, t, m}});",
        statements.collect::<String>()
    )
}

/// Answers requests at random, and notes them and what leaks at sites.
struct Recorder<'a> {
    harness: &'a Harness,
    rng: &'a mut Rng,
    chosen: Vec<Value>,
    leaked: Vec<u64>,
    operands: usize,
}

impl Hook for Recorder<'_> {
    fn request(&mut self, _: Request, instruction: u64, _: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        bytes.fill_with(|| [0, 1, 0x80, 0xff, self.rng.u8(..), self.rng.u8(..)][self.rng.usize(..6)]);
        let Role::Choice { ty, .. } = &self.harness.place(instruction).unwrap().role else { panic!("it is a choice") };
        self.chosen.push(chosen_value(ty, bytes));
        ControlFlow::Continue(())
    }

    fn leak(&mut self, kind: LeakKind, instruction: u64, value: u64, _: &[u64]) -> ControlFlow<()> {
        // Of a division's three operands, the second is the value.
        self.operands += usize::from(kind == LeakKind::Division);
        if self.harness.counts(instruction) && (kind != LeakKind::Division || self.operands % 3 == 2) {
            self.leaked.push(value);
        }
        ControlFlow::Continue(())
    }
}

/// The bits of the values at the sites, unless the run has a fault.
fn interpreted(program: &Program, chosen: Vec<Value>) -> Option<Vec<u64>> {
    let (mut state, mut chosen, mut leaked) = (program.entry(), chosen.into_iter(), Vec::new());
    loop {
        let instruction = &program.instructions[state.location];
        let test = if let Instruction::Branch { condition, .. } = instruction { Some(condition.clone()) } else { None };
        for expr in instruction.watched().into_iter().map(|(_, expr)| expr).chain(test) {
            let bits = if let twinproof::model::Type::Word { bits, .. } = expr.ty() { *bits } else { 64 };
            leaked.push(evaluate(&expr, &state.values[..]).ok()?.try_scalars()?[0] as u64 & u64::MAX >> (64 - bits));
        }
        let choice = if instruction.is_choice() { Some(chosen.next()?) } else { None };
        if !program.step(&mut state, choice.as_ref()).ok()? {
            return Some(leaked);
        }
    }
}

#[test]
fn random_programs_leak_what_the_interpreter_computes() {
    let (budget, mut compared) = (Budget::unlimited(), 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let text = program(rng);
        let Some(project) = load_unless(&text, &["is outside", "unclear"]) else { continue };
        let subject = Subject::of(&project.checks()[0].property).unwrap();
        let Ok(harness) = subject.compile(&budget) else { continue };
        for _ in 0..20 {
            let mut recorder = Recorder { harness: &harness, rng, chosen: Vec::new(), leaked: Vec::new(), operands: 0 };
            let ending = State::new(&harness.task.image).run(harness.task.entry, &budget, &mut recorder);
            let expected = interpreted(subject.pairs().unwrap().program(), recorder.chosen);
            assert_eq!(matches!(ending, Err(Obstacle::Fault(..))), expected.is_none(), "{ending:?}\n{text}");
            let Some(expected) = expected else { continue };
            // A site that folds to a constant is left out.
            let mut rest = expected.iter();
            assert!(recorder.leaked.iter().all(|value| rest.any(|it| it == value)), "{expected:?}\n{text}");
            compared += 1;
        }
    }
    assert!(compared > 2000, "{compared}");
}
