//! What a proof rests on, where the terminal does not show that: its invariant or relation, and its small automata.

mod covers;
mod programs;

use maud::{Markup, html};
use twinproof_budget::Budget;
use twinproof_checker::programs::Witness;
use twinproof_checker::{Evidence, abstraction};
use twinproof_model::{Property, System};
use twinproof_source::Sources;
use twinproof_symbolic::plant::Watched;

use super::automaton::Sketch;
use super::panel::{Figure, Panel};
use super::sections;
use crate::Section;

/// How many automata are drawn.
const MOST_DRAWN: usize = 6;

/// Nothing if the evidence is no proof, or has nothing that a person could read.
pub fn markup(property: &Property, evidence: &Evidence, sources: &Sources, budget: &Budget) -> Markup {
    let parts: Vec<Section> = match (property, evidence) {
        (_, Evidence::Antichain(certificate)) => covers::relation(property, certificate, budget),
        (_, Evidence::Programs(witness)) if let Witness::Certificate { proof, .. } = &**witness => {
            let formula = witness.formula(property);
            formula.and_then(|(formula, _)| programs::invariant(&formula, proof, sources, budget)).unwrap_or_default()
        }
        (Property::Opacity(opacity), Evidence::Abstraction(witness))
            if let (abstraction::Witness::Cover(cover), Ok(watched)) = (&**witness, Watched::new(opacity)) =>
        {
            let lead = "Beside each `real` run goes a `cover` run that looks the same, and keeps the secret.";
            let each = cover.proofs.iter().enumerate();
            let sides = each
                .filter_map(|(side, proof)| programs::invariant(&watched.cover_formula(side), proof, sources, budget));
            [Section::Paragraph(lead.into())].into_iter().chain(sides.flatten()).collect()
        }
        _ => Vec::new(),
    };
    let automata = property.inclusion_systems().into_iter().flatten().flat_map(System::parts).filter_map(|part| {
        let figure = Figure::Drawing(Sketch::of(part)?.drawing);
        Some(Panel { title: part.name().to_owned(), figure, legend: "", captions: Vec::new() })
    });
    html! {
        @if !parts.is_empty() {
            .proof {
                @for part in &parts { (sections::section(part)) }
                .panels { @for panel in automata.take(MOST_DRAWN) { (panel) } }
            }
        }
    }
}
