//! The story of a supervisor: what it forbids, and when.

use twinproof_model::Label;

use crate::runs::listed;
use crate::{Section, Story, Table};

/// Each restriction is a trace, and the events that are forbidden after it and wherever the supervisor's state is the same.
pub fn story(supervisor_states: usize, restrictions: &[(Vec<Label>, Vec<Label>)], new_deadlocks: usize) -> Story {
    if restrictions.is_empty() {
        return Story::new("The secret is kept already, so the supervisor forbids nothing.");
    }
    let mut table = Table::new(["for example after", "it forbids"]);
    for (trace, forbidden) in restrictions {
        table.row([trace, forbidden].map(|events| listed(&events.iter().map(|event| &**event).collect::<Vec<_>>())));
    }
    let summary = format!(
        "The most permissive supervisor forbids events in {} of its {supervisor_states} states.",
        restrictions.len()
    );
    let story = Story::new(summary).with(Section::Table(table));
    match new_deadlocks {
        0 => story,
        count => story
            .with(Section::Paragraph(format!("It leaves the plant with no step in {count} of the supervised states."))),
    }
}
