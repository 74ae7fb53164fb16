//! Random models through every pair of engines that can answer the same question, with all evidence certified.
//!
//! Each test with `agree` in its name, here and beside the other generators, takes a few seeds. With
//! `TWINPROOF_CAMPAIGN=SECONDS` it goes on with further ones for so long, and `--nocapture` shows its counts.

mod events;
mod programs;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use twinproof::report::terminal;
use twinproof::{Budget, Error, Limits, Outcome, Project, Request, Verdict};

use crate::support::assert_certified;

fn extra_seconds() -> u64 {
    std::env::var("TWINPROOF_CAMPAIGN").map_or(0, |seconds| seconds.parse().unwrap())
}

/// The time for one case. It only keeps an undecided one from holding up the rest.
pub fn patience() -> Option<Duration> {
    Some(Duration::from_secs(2 + extra_seconds() / 60))
}

/// The usual seeds, and in a campaign as many more as there is time for.
pub fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let end = Instant::now() + Duration::from_secs(extra_seconds());
    (0..).take_while(move |seed| *seed < usual || Instant::now() < end)
}

/// Models, and the count of what has been compared on them.
#[derive(Default)]
pub struct Campaign {
    pub model: String,
    /// For each pair, how often the first said no and yes, and how often one had no verdict.
    counts: BTreeMap<&'static str, [usize; 3]>,
}

/// A property, and whether it holds. A fault or an unknown verdict leaves that open.
#[derive(Clone)]
pub struct Answer {
    property: String,
    pub outcome: Option<Outcome>,
    holds: Option<bool>,
}

impl std::ops::Not for Answer {
    type Output = Self;

    fn not(self) -> Self {
        Self { holds: self.holds.map(|holds| !holds), ..self }
    }
}

impl Campaign {
    pub fn ask(&self, property: impl Into<String>) -> Answer {
        self.ask_on(2, property.into())
    }

    fn ask_on(&self, threads: usize, property: String) -> Answer {
        let case = format!("{}\ncheck it: {property};", self.model);
        let project = Project::load(&Request::text(&case)).unwrap_or_else(|error| panic!("{error}\n{case}"));
        let limits = Limits { time: patience(), threads: NonZeroUsize::new(threads), ..Limits::default() };
        let budget = Budget::new(&limits);
        let outcome = match project.run(&project.checks()[0], true, &budget) {
            Ok(outcome) => Some(outcome).filter(|outcome| outcome.verdict != Verdict::Unknown),
            Err(error @ Error::Input { .. }) if error.to_string().contains("has a fault") => None,
            Err(error) => panic!("{error}\n{case}"),
        };
        // A certificate that the time cut short is the one excuse.
        if let Some(outcome) = outcome.as_ref().filter(|it| it.evidence.is_some() || budget.check().is_ok()) {
            assert_certified(&project, &project.checks()[0], outcome.verdict, outcome.evidence.as_ref());
        }
        Answer { property, holds: outcome.as_ref().map(|outcome| outcome.verdict == Verdict::Holds), outcome }
    }

    pub fn implies(&mut self, pair: &'static str, first: &Answer, second: &Answer) {
        self.compare(pair, [first, second], |first, second| !first || second);
    }

    pub fn same(&mut self, pair: &'static str, first: &Answer, second: &Answer) {
        self.compare(pair, [first, second], |first, second| first == second);
    }

    /// One thread must tell the story that two did.
    pub fn repeats(&mut self, pair: &'static str, answer: &Answer) {
        let alone = self.ask_on(1, answer.property.clone());
        if let (Some(two), Some(one)) = (&answer.outcome, &alone.outcome) {
            assert_eq!(
                terminal::sections(&two.story),
                terminal::sections(&one.story),
                "{}\n{}",
                self.model,
                answer.property
            );
        }
        self.same(pair, answer, &alone);
    }

    fn compare(&mut self, pair: &'static str, [first, second]: [&Answer; 2], fit: impl Fn(bool, bool) -> bool) {
        let both = first.holds.zip(second.holds);
        assert!(
            both.is_none_or(|(a, b)| fit(a, b)),
            "{pair}: {both:?}\n{}\n{}\n{}",
            self.model,
            first.property,
            second.property
        );
        self.counts.entry(pair).or_default()[both.map_or(2, |(holds, _)| usize::from(holds))] += 1;
    }

    /// A pair that met only one verdict has tested little.
    pub fn finish(self) {
        for (pair, [no, yes, open]) in self.counts {
            println!("campaign: {pair}: {} compared ({yes} hold), {open} left open", no + yes);
            assert!(no > 0 && yes > 0, "{pair}");
        }
    }
}
