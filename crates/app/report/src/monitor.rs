//! The lines that the attacker's monitor prints.

use std::any::Any;
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use serde_json::json;
use twinproof_checker::abstraction::Belief;
use twinproof_checker::leak::{Knowledge, Revelation, Sighting};
use twinproof_model::Opacity;

use crate::leak::{knowledge_text, revelation_text};
use crate::{json, printable};

/// How many texts are kept for states that may come again.
const MOST_TEXTS: usize = 1 << 14;

/// What an attacker has made of the events so far.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Exact(&'a Arc<Knowledge>),
    Abstract(&'a Arc<Belief>),
}

impl Known<'_> {
    pub fn revealed(self) -> Option<Revelation> {
        match self {
            Known::Exact(knowledge) => knowledge.revealed,
            Known::Abstract(belief) => belief.revealed,
        }
    }

    fn allocation(self) -> Arc<dyn Any> {
        match self {
            Known::Exact(knowledge) => knowledge.clone(),
            Known::Abstract(belief) => belief.clone(),
        }
    }
}

pub struct Lines<'a> {
    opacity: &'a Opacity,
    as_json: bool,
    /// By the address of what is known, which the entry keeps alive, plus the number of the sighting.
    texts: HashMap<usize, (Arc<dyn Any>, String)>,
}

impl<'a> Lines<'a> {
    pub fn new(opacity: &'a Opacity, as_json: bool) -> Self {
        Self { opacity, as_json, texts: HashMap::new() }
    }

    /// The line for the event on a line of the stream, or without one for the start.
    pub fn write(
        &mut self,
        line: u64,
        event: Option<&str>,
        sighting: Sighting,
        known: Known,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        if self.texts.len() > MOST_TEXTS {
            self.texts.clear();
        }
        let (allocation, describe) = (known.allocation(), if self.as_json { json_fields } else { text });
        let entry = self.texts.entry(Arc::as_ptr(&allocation).addr() + sighting as usize);
        let (_, text) = entry.or_insert_with(|| (allocation, describe(self.opacity, sighting, known)));
        if self.as_json {
            writeln!(out, "{{\"line\":{line},\"event\":{},{text}", json::text(&event))
        } else {
            writeln!(out, "{}: {text}", printable(event.unwrap_or("at the start")))
        }
    }
}

/// What follows the event on its line.
fn text(opacity: &Opacity, sighting: Sighting, known: Known) -> String {
    let state = match known {
        Known::Exact(knowledge) => knowledge_text(&opacity.system, &knowledge.estimate),
        Known::Abstract(belief) if belief.certain.is_empty() => "one of many".into(),
        Known::Abstract(belief) => format!("one with {}", belief.certain),
    };
    printable(&match (sighting, known.revealed()) {
        (Sighting::Seen, None) => state,
        (Sighting::Seen, Some(revealed)) => {
            format!("{state}  <- revealed: the system {}", revelation_text(opacity.notion, revealed))
        }
        (Sighting::Unobservable, _) => "ignored: the attacker does not see this event".into(),
        (Sighting::Impossible, _) => {
            format!("impossible: no run of the model has this event now; the state was {state}")
        }
        (Sighting::Unknown, _) => "impossible: the model has no such event".into(),
    })
}

/// The same as the fields of a JSON object, without its opening brace.
fn json_fields(opacity: &Opacity, sighting: Sighting, known: Known) -> String {
    let estimate = match known {
        Known::Exact(knowledge) => json!(knowledge.estimate),
        Known::Abstract(belief) => json!({"certain": belief.certain}),
    };
    let (revealed, text) = (known.revealed(), text(opacity, sighting, known));
    let fields = json!({"sighting": sighting, "estimate": estimate, "revealed": revealed, "text": text});
    json::text(&fields)[1..].to_owned()
}
