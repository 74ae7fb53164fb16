//! The stories of `constant_time`: two starts that differ only in the secret, and the place that tells them apart.

use twinproof_checker::Evidence;
use twinproof_checker::programs::{Run, Witness};
use twinproof_model::{ConstantTime, Site, SiteKind, Value};
use twinproof_source::Sources;

use crate::pairs::{beyond_declassified, drawn_later, secrets, starts};
use crate::story::marks;
use crate::{Section, Story, on_one_line};

pub struct Leak<'a> {
    /// Of the program that runs both copies.
    pub run: &'a Run,
    pub site: Site,
    /// What is looked at there, and its value in each copy.
    pub row: [String; 3],
}

pub fn leak<'a>(claim: &ConstantTime, evidence: Option<&'a Evidence>) -> Option<Leak<'a>> {
    let Some(Evidence::Programs(witness)) = evidence else { return None };
    let Witness::Refutation(found) = &**witness else { return None };
    let run = found.runs.first()?;
    let (site, values) = claim.leak(run.states.last()?)?;
    let [first, second] = values.map(|value| match site.kind {
        SiteKind::Branch | SiteKind::Assumption => (*value != Value::int(0)).to_string(),
        SiteKind::Index | SiteKind::Division => value.as_int().to_string(),
    });
    Some(Leak { run, site, row: [heading(site.kind).into(), first, second] })
}

/// What is looked at there.
pub fn heading(kind: SiteKind) -> &'static str {
    match kind {
        SiteKind::Branch | SiteKind::Assumption => "the test",
        SiteKind::Index => "the index",
        SiteKind::Division => "the operand",
    }
}

/// The start of a sentence about a site.
pub fn subject(site: Site, sources: &Sources) -> String {
    let written = on_one_line(sources.text(site.span));
    match site.kind {
        SiteKind::Branch => format!("The branch on `{written}`"),
        SiteKind::Assumption => format!("Whether a run gets past `assume {written}`"),
        SiteKind::Index => format!("The index `{written}`"),
        SiteKind::Division => format!("The operand `{written}` of a division"),
    }
}

pub fn tell(claim: &ConstantTime, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    let (name, secret) = (claim.pairs.system.name(), secrets(&claim.pairs));
    let Some(Leak { run, site, row }) = leak(claim, evidence) else {
        let beyond = beyond_declassified(&claim.pairs, sources);
        return Story::new(format!(
            "No branch, index or division of `{name}` gives away anything of {secret}{beyond}. All other operations are taken to need a fixed time."
        ));
    };
    let (source, line) = (sources.get(site.span.file), sources.line(site.span));
    let what = subject(site, sources);
    let summary = format!("{what} at {}:{line} depends on {secret}.", source.name);
    let (first, second) = run.states[0].split_at(claim.pairs.program().state_variables().len());
    let mut table = starts(&claim.pairs, [first, second]);
    table.row(row).mark = Some(marks::DIFFERENCE.into());
    let text = source.text.lines().nth(line - 1).unwrap_or_default().trim();
    let mut story =
        Story::new(summary).with(Section::Listing(vec![format!("{line} | {text}")])).with(Section::Table(table));
    story.sections.extend(drawn_later(&claim.pairs, [first, second]));
    story
}
