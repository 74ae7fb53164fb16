//! Transition systems with a secret event, for the benchmark's `.aut` files.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use fastrand::Rng;

use crate::Result;

pub const SILENT: &str = "i";
/// That of the generated systems.
pub const SECRET: &str = "secret";

pub struct Lts {
    initial: usize,
    states: usize,
    transitions: Vec<(u32, Rc<str>, u32)>,
}

impl Lts {
    /// The label that sorts last. Which event of another's system is the secret is an arbitrary choice.
    pub fn last_label(&self) -> Option<&str> {
        self.transitions.iter().map(|(_, label, _)| &**label).filter(|label| *label != SILENT).max()
    }

    pub fn size(&self) -> usize {
        self.transitions.len()
    }

    /// Transitions for whose label `rename` gives none are left out.
    pub fn write<'a>(
        &'a self,
        out: &mut dyn Write,
        rename: impl Fn(&'a str) -> Option<&'a str>,
    ) -> std::io::Result<()> {
        let renamed =
            || self.transitions.iter().filter_map(|(source, label, target)| Some((source, rename(label)?, target)));
        writeln!(out, "des ({},{},{})", self.initial, renamed().count(), self.states)?;
        renamed().try_for_each(|(source, label, target)| writeln!(out, "({source},\"{label}\",{target})"))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let fields = |line: &str| {
            let (first, rest) = line.split_once('(')?.1.split_once(',')?;
            let (middle, last) = rest.rsplit_once(')')?.0.rsplit_once(',')?;
            let middle = middle.trim().trim_matches('"');
            Some((
                first.trim().parse().ok()?,
                Rc::from(if middle == "tau" { SILENT } else { middle }),
                last.trim().parse().ok()?,
            ))
        };
        let mut rows = text.lines().filter_map(fields);
        let (initial, _, states) = rows.next().ok_or("a file has no header")?;
        Ok(Self { initial: initial as usize, states: states as usize, transitions: rows.collect() })
    }
}

fn explore<S: Clone + Eq + Hash>(initial: S, steps: impl Fn(&S) -> Vec<(String, S)>) -> Lts {
    let (mut states, mut numbers, mut transitions) = (vec![initial.clone()], HashMap::from([(initial, 0)]), Vec::new());
    let mut labels = HashMap::<String, Rc<str>>::new();
    for source in 0.. {
        let Some(state) = states.get(source) else { break };
        for (label, next) in steps(state) {
            let target = *numbers.entry(next).or_insert_with_key(|next| {
                states.push(next.clone());
                states.len() - 1
            });
            let label = labels.entry(label).or_insert_with_key(|label| label.as_str().into());
            transitions.push((source as u32, label.clone(), target as u32));
        }
    }
    Lts { initial: 0, states: states.len(), transitions }
}

/// Each takes the left fork and the right one, eats, and puts them back. That the first one eats is the secret.
pub fn philosophers(count: usize) -> Lts {
    explore(vec![0u8; count], |phases| {
        let step = |me: usize| {
            let (left, right) = (phases[(me + count - 1) % count], phases[(me + 1) % count]);
            let label = match phases[me] {
                0 if left >= 2 => return None,
                1 if (1..=3).contains(&right) => return None,
                2 if me == 0 => SECRET,
                2 => "eat",
                _ => SILENT,
            };
            let mut next = phases.clone();
            next[me] = (next[me] + 1) % 5;
            Some((label.to_owned(), next))
        };
        (0..count).filter_map(step).collect()
    })
}

/// Bits move silently through a row of cells. That the middle one is inspected, which holds it up, is the secret.
pub fn buffers(count: usize) -> Lts {
    explore((vec![None; count], false), |(cells, is_held)| {
        let with = |changes: &[(usize, Option<bool>)]| {
            let mut next = cells.clone();
            changes.iter().for_each(|(cell, value)| next[*cell] = *value);
            (next, *is_held)
        };
        let mut steps = vec![(SECRET.to_owned(), (cells.clone(), !is_held))];
        steps.extend(
            [false, true]
                .into_iter()
                .filter(|_| cells[0].is_none())
                .map(|bit| (format!("put({bit})"), with(&[(0, Some(bit))]))),
        );
        steps.extend(cells[count - 1].map(|bit| (format!("get({bit})"), with(&[(count - 1, None)]))));
        let moves =
            (1..count).filter(|to| cells[to - 1].is_some() && cells[*to].is_none() && !(*is_held && *to == count / 2));
        steps.extend(moves.map(|to| (SILENT.to_owned(), with(&[(to - 1, None), (to, cells[to - 1])]))));
        steps
    })
}

/// A random public machine with nine steps a state, beside a private one that the secret and some public events move.
/// With a leak, one private state allows one public step more.
pub fn two_levels(rng: &mut Rng, [public, private, events]: [usize; 3], leaks: bool) -> Lts {
    let mut row = |_| {
        let first = rng.usize(..events);
        (first..first + 9).map(|event| (event % events, rng.usize(..public))).collect::<Vec<_>>()
    };
    let steps: Vec<_> = (0..public).map(&mut row).collect();
    let (moves, leak): (Vec<usize>, _) = ((0..private).map(|_| rng.usize(..private)).collect(), rng.usize(..public));
    explore((0, 0), |&(low, high)| {
        let public = steps[low]
            .iter()
            .map(|&(event, next)| (format!("e{event}"), (next, if event % 16 == 0 { moves[high] } else { high })));
        let extra =
            (leaks && low == leak && high == (moves[0] + 1) % private).then(|| ("leak".to_owned(), (low, high)));
        public.chain([(SECRET.to_owned(), (low, (high + 1) % private))]).chain(extra).collect()
    })
}

/// A counter that a secret runs ahead of by up to two steps. Only its end tells its states apart.
pub fn chain(length: usize) -> Lts {
    explore((0, 0), |&(count, ahead)| {
        let step =
            (count < length).then(|| (if count % 3 == 0 { "tick" } else { SILENT }.to_owned(), (count + 1, ahead)));
        step.into_iter().chain([(SECRET.to_owned(), (count, (ahead + 1) % 3))]).collect()
    })
}

/// Steps to nearby states at random, of which most are silent. A secret step leads where the silent ones can, so the
/// system is secure, but it has next to no equivalent states.
pub fn haze(rng: &mut Rng, states: usize) -> Lts {
    let rows: Vec<[usize; 4]> =
        (0..states).map(|state| [(); 4].map(|()| (state + rng.usize(1..40)) % states)).collect();
    explore(0, |&state: &usize| {
        let [a, b, c, d] = rows[state];
        let mut steps = vec![(format!("e{}", a % 8), a), (format!("e{}", 8 + b % 8), b)];
        if state % 4 == 0 {
            steps.extend([(SILENT.to_owned(), c), (SILENT.to_owned(), d), (SECRET.to_owned(), rows[c][2])]);
            steps.push((SILENT.to_owned(), rows[c][2]));
        }
        steps
    })
}
