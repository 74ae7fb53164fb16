//! `included` beside Mata, and `opacity` beside DESops. Both are libraries, so each is timed through a small program
//! on `PATH` that prints `true` or `false`:
//!
//! - `mata-included MODE LEFT RIGHT`, where the mode is `antichains` (Mata's default), `naive`, or `reduced` for
//!   antichains after its simulation reduction;
//! - `desops-opacity FILE`, for current-state opacity with the marked states as the secret.

use std::io::Write;
use std::path::Path;

use fastrand::Rng;

use super::{Bench, Measurement, measure};
use crate::Result;

const LETTERS: [&str; 2] = ["a", "b"];

/// Rows on which Mata's default is quicker than this do not count for the totals.
const COUNTED_FROM: f64 = 0.1;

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

    fn write_mata(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let finals: String =
            (0..self.steps.len()).filter(|state| self.finals[*state]).map(|state| format!(" q{state}")).collect();
        writeln!(out, "@NFA-explicit\n%Alphabet-auto\n%Initial q0\n%Final{finals}")?;
        let steps =
            self.steps.iter().enumerate().flat_map(|(source, steps)| steps.iter().map(move |step| (source, step)));
        steps
            .into_iter()
            .try_for_each(|(source, (letter, target))| writeln!(out, "q{source} {} q{target}", LETTERS[*letter]))
    }

    /// A plant that is opaque if this accepts every word: its other states are secret, as is a new one that allows all.
    fn write_fsm(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let sink = self.steps.len();
        let to_sink = vec![(0, sink), (1, sink)];
        writeln!(out, "{}", sink + 1)?;
        for (state, steps) in self.steps.iter().chain([&to_sink]).enumerate() {
            let steps = [&steps[..], if state == 0 { &to_sink } else { &[] }].concat();
            writeln!(out, "\n{state}\t{}\t{}", u8::from(self.finals.get(state) != Some(&true)), steps.len())?;
            steps.iter().try_for_each(|(letter, target)| writeln!(out, "{}\t{target}\tc\to", LETTERS[*letter]))?;
        }
        Ok(())
    }
}

fn generated(bench: &Bench, sizes: &[usize], depths: &[usize]) -> Vec<(String, Nfa)> {
    let rng = &mut Rng::with_seed(bench.seed);
    let shapes = sizes.iter().flat_map(|size| [(*size, 0.5), (*size, 1.0)]);
    let random =
        shapes.map(|(size, share)| (format!("random, {size} states, {share} final"), Nfa::random(rng, size, share)));
    random.chain(depths.iter().map(|n| (format!("{n}th letter from the end"), Nfa::either(*n)))).collect()
}

/// Under `--inputs`, `X-lhs.mata` is compared with `X-rhs.mata`, and any other automaton with all words.
pub fn inclusion(bench: &Bench) -> Result<()> {
    let everything = Nfa { finals: vec![true], steps: vec![vec![(0, 0), (1, 0)]] };
    let everything = bench.write("everything.mata", |out| everything.write_mata(out))?;
    let mut totals = [0.0; 3];
    for (name, nfa) in generated(bench, &[1600, 3200, 6400], &[12, 13]) {
        compare_inclusion(
            bench,
            &name,
            [&everything, &bench.write("generated.mata", |out| nfa.write_mata(out))?],
            &mut totals,
        )?;
    }
    for right in bench.inputs("mata")? {
        let name = right.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        match name.strip_suffix("-rhs") {
            Some(pair) => compare_inclusion(
                bench,
                pair,
                [&right.with_file_name(format!("{pair}-lhs.mata")), &right],
                &mut totals,
            )?,
            None if name.ends_with("-lhs") => {}
            None => compare_inclusion(bench, &name, [&everything, &right], &mut totals)?,
        }
    }
    let [ours, default, best] = totals;
    println!(
        "where Mata takes over {COUNTED_FROM} s: {ours:.3} s, against {default:.3} s by default and {best:.3} s in its best modes"
    );
    Ok(())
}

fn compare_inclusion(bench: &Bench, name: &str, pair: [&Path; 2], totals: &mut [f64; 3]) -> Result<()> {
    let ours = bench.check(&pair, "included(M1, M2)")?;
    let mut modes: Vec<(&str, Measurement)> = Vec::new();
    for mode in ["antichains", "reduced", "naive"] {
        let is_counted = modes.first().is_none_or(|(_, default)| default.wall > COUNTED_FROM);
        if let Some(mut mata) = bench.peer("mata-included").filter(|_| is_counted) {
            // A mode that is slower than the default cannot be the best.
            let limit = modes.first().map(|(_, default)| default.wall);
            modes.push((mode, super::measure::measure_within(mata.arg(mode).args(pair), limit)?));
        }
    }
    let best =
        modes.iter().filter(|(_, mode)| mode.printed_verdict().is_some()).min_by(|a, b| a.1.wall.total_cmp(&b.1.wall));
    if let [(_, default), _, ..] = &modes[..] {
        let walls = [ours.wall, default.wall, best.map_or(default.wall, |(_, best)| best.wall)];
        totals.iter_mut().zip(walls).for_each(|(total, wall)| *total += wall);
    }
    let shown = modes.first().into_iter().chain(best.filter(|(mode, _)| *mode != "antichains"));
    bench.row(
        name,
        (&ours, ours.verdict()),
        &shown.map(|(mode, mata)| (*mode, mata, mata.printed_verdict())).collect::<Vec<_>>(),
    )
}

/// Files under `--inputs` have their marked states as the secret.
pub fn opacity(bench: &Bench) -> Result<()> {
    let compare = |name: &str, file: &Path| {
        let ours = bench.check(&[file], "opacity(M, secret: final)")?;
        let desops = bench.peer("desops-opacity").map(|mut desops| measure(desops.arg(file))).transpose()?;
        let peers: Vec<_> = desops.iter().map(|desops| ("DESops", desops, desops.printed_verdict())).collect();
        bench.row(name, (&ours, ours.verdict()), &peers)
    };
    for (name, nfa) in generated(bench, &[100, 150], &[12, 14]) {
        compare(&name, &bench.write("generated.fsm", |out| nfa.write_fsm(out))?)?;
    }
    bench
        .inputs("fsm")?
        .iter()
        .try_for_each(|file| compare(&file.file_name().unwrap_or_default().to_string_lossy(), file))
}
