//! The lines that the attacker's monitor prints.

use serde_json::json;
use twinproof_evidence::leak::{Knowledge, Sighting};
use twinproof_model::Opacity;

use crate::leak::{knowledge_text, revelation_text};
use crate::printable;

/// What follows the event on its line.
pub fn text(opacity: &Opacity, sighting: Sighting, knowledge: &Knowledge) -> String {
    let known = knowledge_text(&opacity.system, &knowledge.estimate);
    printable(&match (sighting, knowledge.revealed) {
        (Sighting::Seen, None) => known,
        (Sighting::Seen, Some(revealed)) => {
            format!("{known}  <- revealed: the system {}", revelation_text(opacity.notion, revealed))
        }
        (Sighting::Unobservable, _) => "ignored: the attacker does not see this event".into(),
        (Sighting::Impossible, _) => {
            format!("impossible: no run of the model has this event now; the state was {known}")
        }
        (Sighting::Unknown, _) => "impossible: the model has no such event".into(),
    })
}

/// The same as the fields of a JSON object, without its opening brace.
pub fn json_fields(opacity: &Opacity, sighting: Sighting, knowledge: &Knowledge) -> String {
    let (Knowledge { estimate, revealed }, text) = (knowledge, text(opacity, sighting, knowledge));
    json!({"sighting": sighting, "estimate": estimate, "revealed": revealed, "text": text}).to_string()[1..].to_owned()
}

pub fn json_string(text: &str) -> String {
    json!(text).to_string()
}
