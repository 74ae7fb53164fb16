//! `included` beside Mata, and `opacity` beside DESops. Both are libraries, so each is timed through a small program
//! on `PATH` that prints `true` or `false`:
//!
//! - `mata-included MODE LEFT RIGHT`, where the mode is `antichains` (Mata's default), `naive`, or `reduced` for
//!   antichains after its simulation reduction;
//! - `desops-opacity FILE`, for current-state opacity with the marked states as the secret.

use std::io::Write;
use std::path::Path;

use fastrand::Rng;

use super::{Bench, Peer};
use crate::Result;

/// Mata's other modes are tried where its default takes more seconds than this.
const SLOW: f64 = 0.1;

/// Real automata that are compared with all words are over `a` and `b`.
fn name(letter: usize) -> String {
    ["a", "b"].get(letter).map_or_else(|| format!("c{letter}"), |name| (*name).to_owned())
}

/// State 0 is initial.
struct Nfa {
    finals: Vec<bool>,
    /// By state, each letter with a target.
    steps: Vec<Vec<(usize, usize)>>,
}

impl Nfa {
    /// Tabakov and Vardi's model, with two steps a state and letter, and the first of a few seeds that no short word escapes.
    fn random(rng: &mut Rng, states: usize, final_share: f64) -> Self {
        loop {
            let mut nfa = Self {
                finals: (0..states).map(|state| state == 0 || rng.f64() < final_share).collect(),
                steps: vec![Vec::new(); states],
            };
            (0..4 * states).for_each(|step| nfa.steps[rng.usize(..states)].push((step % 2, rng.usize(..states))));
            if nfa.accepts_all(vec![0], 6) {
                return nfa;
            }
        }
    }

    fn accepts_all(&self, states: Vec<usize>, length: u32) -> bool {
        let after = |letter| {
            states
                .iter()
                .flat_map(|state| &self.steps[*state])
                .filter(move |step| step.0 == letter)
                .map(|step| step.1)
                .collect()
        };
        states.iter().any(|state| self.finals[*state])
            && (length == 0 || (0..2).all(|letter| self.accepts_all(after(letter), length - 1)))
    }

    /// Every word: it is shorter than `n`, or its n-th letter from the end is `a`, or that is `b`.
    fn either(n: usize) -> Self {
        let mut nfa = Self { finals: vec![true, false], steps: vec![vec![(0, 1), (1, 1)]; 2] };
        for (entries, length, is_short) in
            [(vec![(0, 0), (1, 0)], n, false), (vec![(0, 1), (1, 1)], n, false), (vec![(0, 0), (0, 1)], n - 1, true)]
        {
            let first = nfa.steps.len();
            entries.into_iter().for_each(|(source, letter)| nfa.steps[source].push((letter, first)));
            for state in first..first + length {
                let is_last = state + 1 == first + length;
                nfa.steps.push(if is_last { Vec::new() } else { vec![(0, state + 1), (1, state + 1)] });
                nfa.finals.push(is_last || is_short);
            }
        }
        nfa
    }

    /// Up to four steps from each state, on distinct letters. Every tenth state has one more, on the letter of its first.
    fn sparse(rng: &mut Rng, states: usize, letters: usize) -> Self {
        let finals = (0..states).map(|_| rng.bool()).collect();
        let row = |state: usize| {
            let first = rng.usize(..letters);
            let own = (first..first + letters.min(4)).chain(state.is_multiple_of(10).then_some(first));
            own.map(|letter| (letter % letters, rng.usize(..states))).collect()
        };
        Self { finals, steps: (0..states).map(row).collect() }
    }

    /// An automaton with some of these words: the states are renamed, and one step in a hundred is left out.
    fn thinned(&self, rng: &mut Rng) -> Self {
        let mut names: Vec<usize> = (0..self.steps.len()).collect();
        rng.shuffle(&mut names[1..]);
        let mut thinned = Self { finals: self.finals.clone(), steps: self.steps.clone() };
        for (state, steps) in self.steps.iter().enumerate() {
            // Of two steps on a letter, the first stays.
            let kept = steps.iter().take(4).filter(|_| rng.u8(..100) > 0);
            thinned.steps[names[state]] = kept.map(|&(letter, target)| (letter, names[target])).collect();
            thinned.finals[names[state]] = self.finals[state];
        }
        thinned
    }

    /// One that is deterministic, from the first step on each letter.
    fn deterministic(mut self) -> Self {
        self.steps.iter_mut().for_each(|steps| {
            steps.sort_by_key(|(letter, _)| *letter);
            steps.dedup_by_key(|(letter, _)| *letter);
        });
        self
    }

    fn everything() -> Self {
        Self { finals: vec![true], steps: vec![vec![(0, 0), (1, 0)]] }
    }

    fn write_mata(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let finals: String =
            (0..self.steps.len()).filter(|state| self.finals[*state]).map(|state| format!(" q{state}")).collect();
        writeln!(out, "@NFA-explicit\n%Alphabet-auto\n%Initial q0\n%Final{finals}")?;
        let steps =
            self.steps.iter().enumerate().flat_map(|(source, steps)| steps.iter().map(move |step| (source, step)));
        steps
            .into_iter()
            .try_for_each(|(source, (letter, target))| writeln!(out, "q{source} {} q{target}", name(*letter)))
    }

    /// A plant that is opaque if this accepts every word: its other states are secret, as is a new one that allows all.
    fn write_fsm(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let sink = self.steps.len();
        let to_sink = vec![(0, sink), (1, sink)];
        writeln!(out, "{}", sink + 1)?;
        for (state, steps) in self.steps.iter().chain([&to_sink]).enumerate() {
            let steps = [&steps[..], if state == 0 { &to_sink } else { &[] }].concat();
            writeln!(out, "\n{state}\t{}\t{}", u8::from(self.finals.get(state) != Some(&true)), steps.len())?;
            steps.iter().try_for_each(|(letter, target)| writeln!(out, "{}\t{target}\tc\to", name(*letter)))?;
        }
        Ok(())
    }
}

/// Automata that may or may not accept every word.
fn nearly_universal(
    bench: &Bench,
    sizes: &[usize],
    depths: &[usize],
    row: impl Fn(&str, Nfa) -> Result<()>,
) -> Result<()> {
    for (size, share) in sizes.iter().flat_map(|size| [(*size, 0.5), (*size, 1.0)]) {
        let name = format!("random, {size} states, {share} final");
        bench.generated(&name, |name, rng| row(name, Nfa::random(rng, size, share)))?;
    }
    depths
        .iter()
        .try_for_each(|n| bench.generated(&format!("{n}th letter from the end"), |name, _| row(name, Nfa::either(*n))))
}

/// Of real files, `X-lhs.mata` is compared with `X-rhs.mata`, and any other automaton with all words.
pub fn inclusion(bench: &Bench) -> Result<()> {
    let file = |name, nfa: &Nfa| bench.write(name, |out| nfa.write_mata(out));
    let everything = file("everything.mata", &Nfa::everything())?;
    nearly_universal(bench, &[64, 640, 6400], &[13], |name, nfa| {
        compare_inclusion(bench, name, [&everything, &file("right.mata", &nfa)?])
    })?;
    for (states, letters) in [(1000, 2), (30_000, 2), (300_000, 2), (30_000, 1000), (300_000, 1000)] {
        for kind in ["deterministic", "branching"].into_iter().filter(|kind| letters > 2 || *kind != "branching") {
            bench.generated(&format!("{kind}, {states} states, {letters} letters"), |name, rng| {
                let right = Nfa::sparse(rng, states, letters);
                let right = if kind == "branching" { right } else { right.deterministic() };
                compare_inclusion(bench, name, [&file("left.mata", &right.thinned(rng))?, &file("right.mata", &right)?])
            })?;
        }
    }
    for (name, right) in bench.real("mata")? {
        match name.strip_suffix("-rhs") {
            Some(pair) => compare_inclusion(bench, pair, [&right.with_file_name(format!("{pair}-lhs.mata")), &right])?,
            None if name.ends_with("-lhs") => {}
            None => compare_inclusion(bench, &name, [&everything, &right])?,
        }
    }
    Ok(())
}

fn compare_inclusion(bench: &Bench, name: &str, pair: [&Path; 2]) -> Result<()> {
    let ours = bench.check(&pair, "included(M1, M2)")?;
    let default = bench.rival(
        ("Mata", "mata-included"),
        |mata| mata.arg("antichains").args(pair),
        |run| run.printed_verdict(),
    )?;
    let mut best = default.clone().filter(|default| default.run.wall > SLOW);
    for mode in ["reduced", "naive"] {
        if let (Some(best), Some(mut mata)) = (&mut best, bench.peer("mata-included")) {
            let run = bench.measure_within(mata.arg(mode).args(pair), best.run.wall)?;
            if let Some(answer) = run.printed_verdict().map(Into::into).filter(|_| run.wall < best.run.wall) {
                *best = Peer { name: String::new(), mode: mode.into(), answer: Some(answer), run };
            }
        }
    }
    let best = best.map(|best| Peer { name: "its best mode".into(), ..best });
    bench.table.row(name, &ours, default.iter().chain(&best));
    Ok(())
}

/// Real files have their marked states as the secret.
pub fn opacity(bench: &Bench) -> Result<()> {
    let compare = |name: &str, file: &Path| {
        let ours = bench.check(&[file], "opacity(M, secret: final)")?;
        let desops =
            bench.rival(("DESops", "desops-opacity"), |desops| desops.arg(file), |run| run.printed_verdict())?;
        bench.table.row(name, &ours, &desops);
        Ok(())
    };
    let generated = |name: &str, nfa: Nfa| compare(name, &bench.write("plant.fsm", |out| nfa.write_fsm(out))?);
    nearly_universal(bench, &[15, 150], &[14], generated)?;
    for states in [3000, 30_000] {
        bench.generated(&format!("deterministic, {states} states"), |name, rng| {
            generated(name, Nfa { finals: vec![true; states], ..Nfa::sparse(rng, states, 2).deterministic() })
        })?;
    }
    bench.real("fsm")?.iter().try_for_each(|(name, file)| compare(name, file))
}
