//! `noninference` beside MERC, which is asked whether the system with its secrets hidden weakly refines the system with
//! its secrets blocked.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::path::Path;

use fastrand::Rng;

use super::{Bench, measure};
use crate::Result;

/// `i` is silent.
struct Lts {
    initial: usize,
    states: usize,
    transitions: Vec<(usize, String, usize)>,
}

type Generator = fn(&mut Rng) -> Lts;

pub fn run(bench: &Bench) -> Result<()> {
    let rng = &mut Rng::with_seed(bench.seed);
    let generated: [(&str, Generator); 8] = [
        ("philosophers, 8", |_| philosophers(8)),
        ("philosophers, 10", |_| philosophers(10)),
        ("buffers, 9 cells", |_| buffers(9)),
        ("buffers, 12 cells", |_| buffers(12)),
        ("two levels, 1M transitions", |rng| two_levels(rng, 10_000, 10, false)),
        ("two levels, 10M transitions", |rng| two_levels(rng, 100_000, 10, false)),
        ("two levels with a leak, 10M", |rng| two_levels(rng, 100_000, 10, true)),
        ("two levels, wide secret, 10M", |rng| two_levels(rng, 1_000, 1_000, false)),
    ];
    for (name, generate) in generated {
        compare(bench, name, generate(rng), "secret")?;
    }
    for path in bench.inputs("aut")? {
        let lts = parse(&path)?;
        // Which event is the secret is an arbitrary choice.
        if let Some(secret) =
            lts.transitions.iter().map(|(_, label, _)| label.clone()).filter(|label| label != "i").max()
        {
            compare(bench, &path.file_name().unwrap_or_default().to_string_lossy(), lts, &secret)?;
        }
    }
    Ok(())
}

fn compare(bench: &Bench, name: &str, lts: Lts, secret: &str) -> Result<()> {
    let file = |name, in_place_of_secret: Option<&str>| {
        bench.write(name, |out: &mut dyn Write| {
            let relabelled = lts.transitions.iter().filter_map(|(source, label, target)| {
                Some((source, if label == secret { in_place_of_secret? } else { label }, target))
            });
            writeln!(out, "des ({},{},{})", lts.initial, relabelled.clone().count(), lts.states)?;
            relabelled
                .into_iter()
                .try_for_each(|(source, label, target)| writeln!(out, "({source},\"{label}\",{target})"))
        })
    };
    let (whole, hidden, blocked) =
        (file("whole.aut", Some(secret))?, file("hidden.aut", Some("i"))?, file("blocked.aut", None)?);
    drop(lts);
    let ours = bench.check(&[&whole], &format!("noninference(M, high: {{{secret:?}}})"))?;
    let merc =
        bench.peer("merc-lts").map(|mut merc| measure(merc.args(["refines", "weaktrace"]).args([hidden, blocked])));
    let merc = merc.transpose()?;
    let peers: Vec<_> = merc.iter().map(|merc| ("MERC", merc, merc.printed_verdict())).collect();
    bench.row(name, (&ours, ours.verdict()), &peers)
}

fn parse(path: &Path) -> Result<Lts> {
    let text = std::fs::read_to_string(path)?;
    let fields = |line: &str| {
        let (first, rest) = line.split_once('(')?.1.split_once(',')?;
        let (middle, last) = rest.rsplit_once(')')?.0.rsplit_once(',')?;
        let middle = middle.trim().trim_matches('"');
        Some((
            first.trim().parse().ok()?,
            if middle == "tau" { "i" } else { middle }.to_owned(),
            last.trim().parse().ok()?,
        ))
    };
    let mut rows = text.lines().filter_map(fields);
    let (initial, _, states) = rows.next().ok_or("a file has no header")?;
    Ok(Lts { initial, states, transitions: rows.collect() })
}

fn explore<S: Clone + Eq + Hash>(initial: S, steps: impl Fn(&S) -> Vec<(String, S)>) -> Lts {
    let (mut states, mut numbers, mut transitions) = (vec![initial.clone()], HashMap::from([(initial, 0)]), Vec::new());
    for source in 0.. {
        let Some(state) = states.get(source) else { break };
        for (label, next) in steps(state) {
            let target = *numbers.entry(next).or_insert_with_key(|next| {
                states.push(next.clone());
                states.len() - 1
            });
            transitions.push((source, label, target));
        }
    }
    Lts { initial: 0, states: states.len(), transitions }
}

/// Each takes the left fork and the right one, eats, and puts them back. That the first one eats is the secret.
fn philosophers(count: usize) -> Lts {
    explore(vec![0u8; count], |phases| {
        let step = |me: usize| {
            let (left, right) = (phases[(me + count - 1) % count], phases[(me + 1) % count]);
            let label = match phases[me] {
                0 if left >= 2 => return None,
                1 if (1..=3).contains(&right) => return None,
                2 if me == 0 => "secret",
                2 => "eat",
                _ => "i",
            };
            let mut next = phases.clone();
            next[me] = (next[me] + 1) % 5;
            Some((label.to_owned(), next))
        };
        (0..count).filter_map(step).collect()
    })
}

/// Bits move silently through a row of cells. That the middle one is inspected, which holds it up, is the secret.
fn buffers(count: usize) -> Lts {
    explore((vec![None; count], false), |(cells, is_held)| {
        let with = |changes: &[(usize, Option<bool>)]| {
            let mut next = cells.clone();
            changes.iter().for_each(|(cell, value)| next[*cell] = *value);
            (next, *is_held)
        };
        let mut steps = vec![("secret".to_owned(), (cells.clone(), !is_held))];
        steps.extend(
            [false, true]
                .into_iter()
                .filter(|_| cells[0].is_none())
                .map(|bit| (format!("put({bit})"), with(&[(0, Some(bit))]))),
        );
        steps.extend(cells[count - 1].map(|bit| (format!("get({bit})"), with(&[(count - 1, None)]))));
        let moves =
            (1..count).filter(|to| cells[to - 1].is_some() && cells[*to].is_none() && !(*is_held && *to == count / 2));
        steps.extend(moves.map(|to| ("i".to_owned(), with(&[(to - 1, None), (to, cells[to - 1])]))));
        steps
    })
}

/// A random public machine with nine steps a state, beside a private one that the secret and some public events move.
/// With a leak, one private state allows one public step more.
fn two_levels(rng: &mut Rng, public: usize, private: usize, leaks: bool) -> Lts {
    let mut events: Vec<usize> = (0..16).collect();
    let mut row = |_| {
        rng.shuffle(&mut events);
        events[..9].iter().map(|event| (*event, rng.usize(..public))).collect::<Vec<_>>()
    };
    let steps: Vec<_> = (0..public).map(&mut row).collect();
    let (moves, leak): (Vec<usize>, _) = ((0..private).map(|_| rng.usize(..private)).collect(), rng.usize(..public));
    explore((0, 0), |&(low, high)| {
        let public = steps[low]
            .iter()
            .map(|&(event, next)| (format!("e{event}"), (next, if event == 0 { moves[high] } else { high })));
        let extra = (leaks && low == leak && high == (moves[0] + 1) % private).then(|| ("e16".to_owned(), (low, high)));
        public.chain([("secret".to_owned(), (low, (high + 1) % private))]).chain(extra).collect()
    })
}
