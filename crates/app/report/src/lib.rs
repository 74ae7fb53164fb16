//! Results and errors, for people and for scripts.
//!
//! Each kind of evidence has a module that tells it as a [`Story`]: a sentence, then tables and paragraphs. The
//! renderers know only stories, so that all engines read alike.

mod abstraction;
mod attack;
mod blame;
pub mod circuit;
pub mod code;
mod constant_time;
pub mod diagnostics;
mod first_order;
pub mod html;
pub mod json;
mod leak;
pub mod monitor;
pub mod mu;
mod network;
mod noninterference;
mod pairs;
mod protocol;
mod reachability;
mod reason;
pub mod repair;
mod runs;
pub mod sarif;
pub mod schema;
mod story;
pub mod terminal;
mod termination;
mod trace_formula;
mod workflow;
mod wrap;

use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Property;
use twinproof_source::Sources;

pub use reason::{Reason, ReasonKind};
pub use story::{Condition, Place, Row, Section, Story, Table};

/// The result of one check.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    pub name: String,
    /// The property as it was written.
    pub property: String,
    pub verdict: Verdict,
    /// [`Verdict::Holds`], unless the check ends with `expect violated`.
    pub expected: Verdict,
    /// There is one just if the verdict is [`Verdict::Unknown`].
    pub reason: Option<Reason>,
    pub seconds: f64,
    pub story: Story,
    /// What the user should know beside the verdict, such as that it holds for an empty reason.
    pub notes: Vec<String>,
    pub evidence: Option<Evidence>,
}

impl Outcome {
    pub fn is_as_expected(&self) -> bool {
        self.verdict == self.expected
    }
}

/// Tells what an engine found, in the model's own names.
pub fn tell(property: &Property, finding: &Finding, sources: &Sources) -> Story {
    match (property, &finding.evidence) {
        (Property::Policy(policy) | Property::Termination(policy), Some(Evidence::Attack(found))) => {
            attack::against_policy(policy, found)
        }
        (Property::Policy(policy), _) => attack::policy_holds(policy),
        (Property::Termination(policy), Some(Evidence::CompleteAttack(found))) => termination::against(policy, found),
        (Property::Termination(policy), _) => termination::holds(policy),
        (Property::Included(pair), Some(Evidence::Attack(found))) => attack::against_inclusion(pair, found),
        (Property::Included(pair), _) => attack::inclusion_holds(pair),
        (Property::Opacity(opacity), Some(Evidence::Leak(found))) => leak::against(opacity, found),
        (Property::Opacity(opacity), Some(Evidence::Abstraction(found))) => abstraction::tell(opacity, found),
        (Property::Opacity(opacity), _) => leak::holds(opacity),
        (Property::Network(claim), evidence) => network::tell(claim, evidence.as_ref(), sources),
        (Property::Workflow(claim), evidence) => workflow::tell(claim, evidence.as_ref()),
        (Property::Protocol(claim), evidence) => protocol::tell(claim, evidence.as_ref(), sources),
        (Property::Mu(formula), Some(Evidence::Strategy(found))) => mu::tell(formula, Some(found)),
        (Property::Mu(formula), _) => mu::tell(formula, None),
        (Property::Traces(formula), _) => trace_formula::tell(formula, finding, sources),
        (Property::Circuit(claim), evidence) => {
            circuit::tell(claim, circuit::replay(property, evidence.as_ref()), finding, sources)
        }
        (Property::Reachable(claim), _) => reachability::tell(claim, finding, sources),
        (Property::Compiled(_), evidence) => code::tell(property, evidence.as_ref(), sources),
        (Property::ConstantTime(_) | Property::Noninterference(_), Some(evidence @ Evidence::Code(_)))
            if finding.verdict == Verdict::Violated =>
        {
            code::tell(property, Some(evidence), sources)
        }
        (Property::ConstantTime(claim), _) => constant_time::tell(claim, finding.evidence.as_ref(), sources),
        (Property::Noninterference(claim), _) => noninterference::tell(claim, finding.evidence.as_ref(), sources),
    }
}

/// The story of a check that ended without a verdict. `established` is what is known all the same.
pub fn tell_unknown(reason: &str, established: Option<&str>) -> Story {
    let so_far = established.map(|fact| format!(" So far: {fact}.")).unwrap_or_default();
    Story::new(format!("There is no verdict, because {reason}.{so_far}"))
}

/// Whether a character controls a terminal, reorders text or ends a line.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a user's file, made safe for a terminal: control characters, and those that reorder text or end a line, are escaped.
pub fn printable(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        if is_unsafe(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        safe
    })
}

/// Printable text of at most so many characters, and a sign if there was more.
fn shortened(text: &str, most: usize) -> String {
    let mut text = printable(text);
    if let Some((cut, _)) = text.char_indices().nth(most) {
        text.replace_range(cut.., "…");
    }
    text
}

/// Text with one space for each stretch of white space.
fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
