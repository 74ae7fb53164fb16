//! The stories of `constant_time`: two starts that differ only in the secret, and the place that tells them apart.

use twinproof_evidence::Evidence;
use twinproof_evidence::programs::{Run, Witness};
use twinproof_model::wording::in_prose;
use twinproof_model::{ConstantTime, Site, SiteKind, Type, Value};
use twinproof_source::Sources;

use crate::story::marks;
use crate::{Section, Story, Table, on_one_line};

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
    let [first, second] = values.map(|value| match (site.kind, *value != Value::int(0)) {
        (SiteKind::Branch, truth) => truth.to_string(),
        (SiteKind::Use, true) => "used".into(),
        (SiteKind::Use, false) => "not used".into(),
        (SiteKind::Index, _) => value.as_int().to_string(),
    });
    let heading = if site.kind == SiteKind::Branch { "the test" } else { "the index" };
    Some(Leak { run, site, row: [heading.into(), first, second] })
}

pub fn tell(claim: &ConstantTime, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    let variables = claim.program.state_variables();
    let secret = in_prose(claim.secret.iter().map(|id| format!("`{}`", variables[*id].name)));
    let Some(Leak { run, site, row }) = leak(claim, evidence) else {
        return Story::new(format!("No branch and no index of `{}` gives away anything of {secret}.", claim.name));
    };
    let what = match site.kind {
        SiteKind::Branch => "The branch on",
        SiteKind::Use => "The use of the index",
        SiteKind::Index => "The index",
    };
    let (source, line, written) = (sources.get(site.span.file), sources.line(site.span), sources.text(site.span));
    let summary = format!("{what} `{}` at {}:{line} depends on {secret}.", on_one_line(written), source.name);
    let mut table = Table::new(["", "one run", "another run"]);
    for (id, variable) in variables.iter().enumerate() {
        let starts = [id, variables.len() + id].map(|at| &run.states[0][at]);
        elements(&variable.name, starts, &variable.ty).into_iter().for_each(|row| _ = table.row(row));
    }
    table.row(row).mark = Some(marks::DIFFERENCE.into());
    let text = source.text.lines().nth(line - 1).unwrap_or_default().trim();
    Story::new(summary).with(Section::Listing(vec![format!("{line} | {text}")])).with(Section::Table(table))
}

/// The rows for a variable's first values. Of a long array, elements with one common value share a row.
fn elements(name: &str, values: [&Value; 2], ty: &Type) -> Vec<[String; 3]> {
    const SHORT: usize = 8;
    let row = |name: String, [a, b]: [&Value; 2], ty: &Type| {
        [name, ty.show(a), if a == b { "the same".into() } else { ty.show(b) }]
    };
    let Type::Array(element, SHORT..) = ty else { return vec![row(name.into(), values, ty)] };
    let pairs: Vec<[&Value; 2]> = values[0].as_array().iter().zip(values[1].as_array()).map(Into::into).collect();
    let plain = pairs.iter().find(|[a, b]| a == b).copied();
    let own = pairs.iter().enumerate().filter(|(_, pair)| Some(**pair) != plain);
    let mut rows: Vec<_> = own.flat_map(|(at, pair)| elements(&format!("{name}[{at}]"), *pair, element)).collect();
    let rest = if rows.is_empty() { "all of" } else { "the rest of" };
    rows.extend(plain.into_iter().flat_map(|pair| elements(&format!("{rest} {name}"), pair, element)));
    rows
}
