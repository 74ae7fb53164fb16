//! The relation behind an inclusion, as a table.

use twinproof_budget::Budget;
use twinproof_checker::inclusion::Certificate;
use twinproof_explore::explain::covers::{Arrival, Row, rows};
use twinproof_model::Property;

use crate::runs::changes;
use crate::{Section, Table};

const MOST_ROWS: usize = 40;
/// How many of the states that cover one are named.
const MOST_COVERS: usize = 3;

pub fn relation(property: &Property, certificate: &Certificate, budget: &Budget) -> Vec<Section> {
    let Ok(Some(rows)) = rows(property, MOST_ROWS + 1, budget) else {
        let count = certificate.states.iter().map(Vec::len).sum::<usize>();
        return vec![Section::Paragraph(format!(
            "The proof relates {count} states, all of which `--evidence` writes."
        ))];
    };
    if rows.is_empty() {
        return Vec::new();
    }
    let mut table = Table::new(["the run", "ends in", "and is matched by", "which ends in"]);
    for Row { own, covers } in rows.iter().take(MOST_ROWS) {
        let mut own = Some(cells(own));
        for cover in covers.iter().take(MOST_COVERS) {
            table.row(own.take().unwrap_or_default().into_iter().chain(cells(cover)));
        }
        if covers.len() > MOST_COVERS {
            table.row([String::new(), String::new(), format!("and {} more", covers.len() - MOST_COVERS)]);
        }
    }
    let lead = "The proof is a relation. Each state that needs a match stands on the left, with a run to it. Any \
                other run to it is matched by runs to all the states of one of its rows.";
    let rest =
        (rows.len() > MOST_ROWS).then(|| Section::Paragraph("... and more, all of which `--evidence` writes.".into()));
    [Section::Paragraph(lead.into()), Section::Table(table)].into_iter().chain(rest).collect()
}

fn cells(Arrival { system, state, run }: &Arrival) -> [String; 2] {
    let events = if run.is_empty() { "(no event)".to_owned() } else { run.join(" ") };
    [events, changes(system, None, state, true)]
}
