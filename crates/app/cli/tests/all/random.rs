//! Seeded generators of small models.

use std::collections::BTreeSet;

use fastrand::Rng;

/// An automaton with the events `a` to `d`. The number [`TAU`] is the silent event.
#[derive(Clone, Debug)]
pub struct Plain {
    pub initial: Vec<usize>,
    pub finals: Vec<usize>,
    pub transitions: Vec<(usize, usize, usize)>,
}

pub const EVENTS: [&str; 5] = ["a", "b", "c", "d", "tau"];
pub const TAU: usize = 4;

/// A run: its states, and the events between them.
pub type Path = (Vec<usize>, Vec<usize>);

pub fn subset(rng: &mut Rng, count: usize) -> Vec<usize> {
    (0..count).filter(|_| rng.bool()).collect()
}

pub fn event_set(events: &[usize]) -> String {
    format!("{{{}}}", events.iter().map(|event| EVENTS[*event]).collect::<Vec<_>>().join(", "))
}

pub fn state_set(states: &[usize]) -> String {
    format!("{{{}}}", states.iter().map(|state| format!("s{state}")).collect::<Vec<_>>().join(", "))
}

impl Plain {
    /// Without `cycles`, there are finitely many runs.
    pub fn random(rng: &mut Rng, most_states: usize, cycles: bool) -> Self {
        let (states, events) = (rng.usize(2..=most_states), rng.usize(2..=4));
        let transition = |rng: &mut Rng| {
            let source = rng.usize(..states - usize::from(!cycles));
            let event = if rng.u8(..6) == 0 { TAU } else { rng.usize(..events) };
            (source, event, if cycles { rng.usize(..states) } else { rng.usize(source + 1..states.min(source + 4)) })
        };
        let transitions: BTreeSet<_> = (0..rng.usize(states..4 * states)).map(|_| transition(rng)).collect();
        let initial = [0].into_iter().chain((1..states).filter(|_| rng.u8(..6) == 0)).collect();
        Self { initial, finals: subset(rng, states), transitions: transitions.into_iter().collect() }
    }

    /// As a declaration in the language.
    pub fn text(&self, name: &str) -> String {
        let list = |states: &[usize]| state_set(states).replace(['{', '}'], "");
        let finals = if self.finals.is_empty() { String::new() } else { format!("final {};", list(&self.finals)) };
        let line = |(source, event, target): &(usize, usize, usize)| {
            format!("  s{source} -> s{target} on {};\n", EVENTS[*event])
        };
        let body: String = self.transitions.iter().map(line).collect();
        format!("automaton {name} {{ init {}; {finals} event a, b, c, d;\n{body}}}\n", list(&self.initial))
    }

    /// The states that the text mentions.
    pub fn named_states(&self) -> Vec<usize> {
        let ends = self.transitions.iter().flat_map(|(source, _, target)| [source, target]);
        ends.chain(&self.initial).chain(&self.finals).copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// All runs of an automaton without cycles.
    pub fn runs(&self) -> Vec<Path> {
        let mut runs: Vec<Path> = self.initial.iter().map(|state| (vec![*state], Vec::new())).collect();
        let mut next = 0;
        while let Some((states, events)) = runs.get(next).cloned() {
            for (_, event, target) in self.transitions.iter().filter(|(source, ..)| Some(source) == states.last()) {
                runs.push(([&states[..], &[*target]].concat(), [&events[..], &[*event]].concat()));
            }
            next += 1;
        }
        runs
    }
}

/// The events of a trace that are in a set.
pub fn project(trace: &[usize], set: &[usize]) -> Vec<usize> {
    trace.iter().copied().filter(|event| set.contains(event)).collect()
}

fn number(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return ["x", "y", "t", "0", "1", "2", "(w as int)", "(v as int)", "row[0]"][rng.usize(..9)].into();
    }
    let (a, b) = (number(rng, depth - 1), number(rng, depth - 1));
    match rng.u8(..16) {
        0 => format!("row[{a} % 2]"),
        1 => format!("twice({a}, twice({b}, 1))"),
        2 => format!("(if {} {{ {a} }} else {{ {b} }})", condition(rng, depth - 1)),
        3 => format!("(-{a})"),
        4 => format!("(swap(row)[{a} & 1])"),
        5 => format!("(({a} as i8 {} {b} as i8) as int)", ["+", "*", "/", "%", "<<", ">>", "^"][rng.usize(..7)]),
        6 => format!("((!({a} as u64) * ({b} as u64) >> 61) as int)"),
        _ => format!("({a} {} {b})", ["+", "-", "*", "+", "-", "/", "%", "&", "|", "^", "<<", ">>"][rng.usize(..12)]),
    }
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    let (a, b) = (number(rng, depth), number(rng, 0));
    match rng.u8(..8) {
        0 => format!("(flag {} {a} < {b})", ["&&", "||", "==>", "<==>"][rng.usize(..4)]),
        1 => format!("(exists k in 0..2 :: row[k] == {a})"),
        2 => "(swap(row) == row)".into(),
        _ => format!("({a} {} {b})", ["==", "!=", "<", "<=", ">", ">="][rng.usize(..6)]),
    }
}

fn block(rng: &mut Rng, depth: u32, in_loop: bool) -> String {
    let statement = |rng: &mut Rng| match rng.u8(..if depth == 0 { 11 } else { 17 }) {
        0 => format!("x = {} % 3;", number(rng, 2)),
        1 => format!("y = {} % 3 - 1;", number(rng, 1)),
        2 => format!("row[{} % 2] = {} % 2;", number(rng, 0), number(rng, 1)),
        3 => ["x = any;", "t = any;", "row = any;", "flag = !flag;", "row = swap(row);", "w = w + 128;", "v = v - 64;"]
            [rng.usize(..7)]
        .into(),
        4 => format!("assume {};", condition(rng, 0)),
        5 if in_loop => format!("if {} {{ {}; }}", condition(rng, 0), ["break", "continue"][rng.usize(..2)]),
        6 => format!("t = ask({} % 2);", number(rng, 0)),
        7 => format!("emit c({} % 2, flag);", number(rng, 1)),
        5..=10 => format!("emit {};", ["a", "b", "tau"][rng.usize(..3)]),
        11 => format!(
            "if {} {} else {}",
            condition(rng, 1),
            block(rng, depth - 1, in_loop),
            block(rng, depth - 1, in_loop)
        ),
        12 => format!("while {} {}", condition(rng, 0), block(rng, depth - 1, true)),
        13 => format!("for i{depth} in y..=x {}", block(rng, depth - 1, true)),
        14 => format!("{} {}", ["loop", "repeat"][rng.usize(..2)], block(rng, depth - 1, true)),
        _ => format!("choose {} or {}", block(rng, depth - 1, in_loop), block(rng, depth - 1, in_loop)),
    };
    format!("{{ {} }}", (0..rng.usize(1..5)).map(|_| statement(rng)).collect::<Vec<_>>().join(" "))
}

/// A program with every kind of statement and operator, over few values. Some reach a fault.
pub fn program(rng: &mut Rng, name: &str) -> String {
    format!(
        "system {name} {{ event a, b, c(0..=1, bool);
           var x: 0..=2 = 1; var y: -1..=1 = x - 1; var w: u8 = 0; var v: i8 = 0; var flag: bool; var row: [0..=1; 2] = [0, 1];
           fn twice(m: int, n: int) -> int = 2 * m + n + x;
           fn swap(r: [0..=1; 2]) -> [0..=1; 2] = [r[1], r[0]];
           proc ask(bit: 0..=1) -> 0..=1 {{ emit b; if flag {{ return any; }} return bit; }}
           let t: 0..=1 = 0;
           repeat {} }}\n",
        block(rng, 2, true)
    )
}
