//! Random models through every pair of engines that can answer the same question, with all evidence certified.
//!
//! Each test with `agree` in its name, here and beside the other generators, takes a few seeds. With
//! `TWINPROOF_CAMPAIGN=SECONDS` it goes on with further ones for so long, and `--nocapture` shows its counts.

mod arithmetic;
mod definitions;
mod events;
mod programs;
mod respelling;
mod room;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use twinproof::report::terminal;
use twinproof::{Budget, Error, Limits, Outcome, Project, Request, Verdict};

use crate::support::{COULD_NOT_FAIL, assert_certified};

/// What any random model may be refused for.
const REFUSALS: [&str; 11] = [
    "part of the secret",
    "ties a secret",
    "has a fault",
    COULD_NOT_FAIL,
    "can follow this assignment",
    "needs whole runs",
    "needs finite data",
    "has no use for an invariant",
    "says nothing",
    "give that no meaning",
    "can end without any observation",
];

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
    /// What else its models may be refused for.
    refusals: &'static [&'static str],
    /// For each pair, how often the first said no and yes, and how often one had no verdict.
    counts: BTreeMap<&'static str, [usize; 3]>,
}

/// A property, and whether it holds. A refusal or an unknown verdict leaves that open.
#[derive(Clone)]
pub struct Answer {
    /// The model and the property.
    case: String,
    pub outcome: Option<Outcome>,
    holds: Option<bool>,
    refusal: Option<String>,
}

impl std::ops::Not for Answer {
    type Output = Self;

    fn not(self) -> Self {
        Self { holds: self.holds.map(|holds| !holds), ..self }
    }
}

impl Campaign {
    pub fn ask(&self, property: impl Into<String>) -> Answer {
        let case = format!("{}\ncheck it: {};", self.model, property.into());
        self.answer(&Request::text(&case), 2, case)
    }

    fn answer(&self, request: &Request, threads: usize, case: String) -> Answer {
        let limits = Limits { time: patience(), threads: NonZeroUsize::new(threads), ..Limits::default() };
        let decided = Project::load(request).and_then(|project| {
            let (check, budget) = (&project.checks()[0], Budget::new(&limits));
            let outcome = project.run(check, true, &budget)?;
            // A certificate that the time cut short is the one excuse.
            if outcome.verdict != Verdict::Unknown && (outcome.evidence.is_some() || budget.check().is_ok()) {
                assert_certified(&project, check, outcome.verdict, outcome.evidence.as_ref());
            }
            Ok(Some(outcome).filter(|outcome| outcome.verdict != Verdict::Unknown))
        });
        let is_expected = |error: &Error| REFUSALS.iter().chain(self.refusals).any(|it| error.to_string().contains(it));
        let (outcome, refusal) = match decided {
            Ok(outcome) => (outcome, None),
            Err(error @ Error::Input { .. }) if is_expected(&error) => (None, Some(error.to_string())),
            Err(error) => panic!("{error}\n{case}"),
        };
        Answer { case, holds: outcome.as_ref().map(|outcome| outcome.verdict == Verdict::Holds), outcome, refusal }
    }

    /// Compares the verdict on a property with the one that is known to be right.
    pub fn expect(&mut self, pair: &'static str, property: &str, holds: bool) {
        let known = Answer { case: "the definition".into(), outcome: None, holds: Some(holds), refusal: None };
        self.same(pair, &self.ask(property), &known);
    }

    /// Like [`Self::same`], and neither may be refused if the other has a verdict.
    pub fn alike(&mut self, pair: &'static str, first: &Answer, second: &Answer) {
        for [refused, other] in [[first, second], [second, first]] {
            // A counterexample may come before a fault does, and where runs end only `forall` may start an alternation.
            let is_excused =
                |refusal: &&String| ["has a fault", "give that no meaning"].iter().any(|it| refusal.contains(it));
            let refusal = refused.refusal.as_ref().filter(|it| other.holds.is_some() && !is_excused(it));
            assert!(refusal.is_none(), "{pair}: {}\n{}\n{}", refusal.unwrap(), refused.case, other.case);
        }
        self.same(pair, first, second);
    }

    pub fn implies(&mut self, pair: &'static str, first: &Answer, second: &Answer) {
        self.compare(pair, [first, second], |first, second| !first || second);
    }

    pub fn same(&mut self, pair: &'static str, first: &Answer, second: &Answer) {
        self.compare(pair, [first, second], |first, second| first == second);
    }

    /// One thread must tell the story that two did.
    pub fn repeats(&mut self, pair: &'static str, answer: &Answer) {
        let alone = self.answer(&Request::text(&answer.case), 1, answer.case.clone());
        if let (Some(two), Some(one)) = (&answer.outcome, &alone.outcome) {
            assert_eq!(terminal::sections(&two.story), terminal::sections(&one.story), "{}", answer.case);
        }
        self.same(pair, answer, &alone);
    }

    fn compare(&mut self, pair: &'static str, [first, second]: [&Answer; 2], fit: impl Fn(bool, bool) -> bool) {
        let both = first.holds.zip(second.holds);
        assert!(both.is_none_or(|(a, b)| fit(a, b)), "{pair}: {both:?}\n{}\n{}", first.case, second.case);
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
