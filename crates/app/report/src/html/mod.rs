//! Outcomes as one page that needs no network.
//!
//! The page is laid out from stories, so it covers every engine. Where the evidence allows, pictures are added that
//! follow the rows of a story's first table. All markup is made here, and the script only switches it on and off.

mod automaton;
mod drawing;
mod game;
mod panel;
mod proof;
mod runs;
mod sections;
mod source;
mod timing;
mod topology;
mod workflow;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use twinproof_budget::Budget;
use twinproof_checker::{Evidence, Verdict, network};
use twinproof_model::{Check, Property};
use twinproof_source::Sources;

use self::panel::{Frames, Panel, step_number};
use self::sections::prose;
use crate::terminal::word;
use crate::{Outcome, Section, Table, constant_time, on_one_line, printable, shortened};

/// Nothing is loaded from anywhere, whatever a model's names are.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A longer property is cut off in the summary.
const LONGEST_PROPERTY: usize = 100;

/// The whole page. A picture that cannot be made within the budget is left out.
pub fn page(results: &[(&Check, &Outcome)], sources: &Sources, budget: &Budget) -> String {
    let mut files: Vec<&str> = results.iter().map(|(check, _)| sources.get(check.span.file).name.as_str()).collect();
    files.dedup();
    let title = printable(&files.join(", "));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Twinproof: " (title) }
                style { (PreEscaped(include_str!("../../page/style.css"))) }
            }
            body {
                h1 { "Twinproof " small { (title) } }
                (summary(results))
                @for (number, (check, outcome)) in results.iter().enumerate() {
                    (answer(number, check, outcome, sources, budget))
                }
                script type="module" { (PreEscaped(include_str!("../../page/script.js"))) }
            }
        }
    };
    page.into_string()
}

fn badge(outcome: &Outcome) -> Markup {
    html! {
        span class={ "verdict " (word(outcome.verdict)) } {
            (word(outcome.verdict))
            @if outcome.expected == Verdict::Violated {
                @if outcome.is_as_expected() { ", as expected" } @else { ", but should be violated" }
            }
        }
    }
}

fn summary(results: &[(&Check, &Outcome)]) -> Markup {
    html! {
        table.summary {
            @for (number, (_, outcome)) in results.iter().enumerate() {
                tr {
                    td { (badge(outcome)) }
                    td { a href={ "#check-" (number) } { (printable(&outcome.name)) } }
                    td { code { (shortened(&on_one_line(&outcome.property), LONGEST_PROPERTY)) } }
                    td.faint { (format!("{:.2}\u{a0}s", outcome.seconds)) }
                }
            }
        }
    }
}

fn answer(number: usize, check: &Check, outcome: &Outcome, sources: &Sources, budget: &Budget) -> Markup {
    let (property, parts) = (check.property.searched(), &outcome.story.sections);
    let first_table = parts.iter().position(|part| matches!(part, Section::Table(_)));
    let deciding = parts.iter().flat_map(|part| if let Section::Conditions(all) = part { &all[..] } else { &[] });
    // The table of a leak between two runs has the first values, and its steps get a table of their own.
    let is_run = |table: &Table| {
        table.rows.iter().any(|row| row.mark.is_some())
            && property.pairs().is_none()
            && !matches!(property, Property::Compiled(_))
    };
    html! {
        section.check id={ "check-" (number) } {
            h2 { (badge(outcome)) " " (printable(&outcome.name)) }
            (source::property(check.span, deciding.map(|condition| condition.span).collect(), sources))
            p.why { (prose(&outcome.story.summary)) }
            @for note in &outcome.notes { p.note { (prose(note)) } }
            @for (position, part) in parts.iter().enumerate() {
                @match part {
                    Section::Table(table) if first_table == Some(position) && is_run(table) => {
                        @let frames = Frames::of(table);
                        (sections::stepper(&frames, &panels(property, outcome, &frames, sources, budget)))
                    },
                    _ => (sections::section(part)),
                }
            }
            @if let Some(evidence) = &outcome.evidence { (beyond_story(property, evidence, sources, budget)) }
        }
    }
}

/// What only a page can show.
fn beyond_story(property: &Property, evidence: &Evidence, sources: &Sources, budget: &Budget) -> Markup {
    match (property, evidence) {
        (Property::Mu(formula), Evidence::Strategy(strategy)) => {
            game::playable(formula, strategy, budget).unwrap_or_default()
        }
        (Property::ConstantTime(claim), _) if let Some(leak) = constant_time::leak(claim, Some(evidence)) => {
            timing::stepper(claim, &leak, sources, budget).unwrap_or_default()
        }
        _ => proof::markup(property, evidence, sources, budget),
    }
}

/// The pictures that go with the rows of a story.
fn panels(property: &Property, outcome: &Outcome, frames: &Frames, sources: &Sources, budget: &Budget) -> Vec<Panel> {
    match (property, &outcome.evidence) {
        (Property::Workflow(claim), Some(Evidence::FirstOrder(witness))) => {
            workflow::flow(&claim.workflow, &witness.content, frames).into_iter().collect()
        }
        (
            Property::Network(claim),
            Some(Evidence::Network(
                network::Witness::Counterexample(found)
                | network::Witness::NotInductive(network::Lapse::Shown { example: found, .. }),
            )),
        ) => {
            let is_lasso = matches!(claim.goal, twinproof_model::network::Goal::Temporal(_));
            let run = found.culprits.first().filter(|_| is_lasso).map_or(&found.run, |culprit| &culprit.run);
            let progress = frames.progress(|done, row| step_number(row).unwrap_or(done).min(run.steps.len()));
            let network = claim.network.sized(&found.sizes).ok();
            Vec::from_iter(network.and_then(|it| topology::panel(&it, &progress, &|done| run.state(done).clone())))
        }
        (Property::Mu(formula), Some(evidence @ Evidence::Strategy(strategy))) => {
            let demands = strategy.play.iter().map(|play| game::demands(formula, play, frames));
            runs::panels(property, evidence, frames, sources, budget).into_iter().chain(demands).collect()
        }
        (_, Some(evidence)) => runs::panels(property, evidence, frames, sources, budget),
        (_, None) => Vec::new(),
    }
}
