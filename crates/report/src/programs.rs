//! The stories of programs with large data: a counterexample beside the closest existential runs, and timing leaks.

use twinproof_evidence::programs::{Explanation, Refutation, Run, Witness, atoms_on};
use twinproof_evidence::{Evidence, Finding, Verdict};
use twinproof_model::{ConstantTime, Quantifier, SiteKind, State, SystemKind, TraceFormula, Type, Value, conditions};
use twinproof_source::{Sources, Span};

use crate::runs::changes;
use crate::{Section, Story, Table, trace_formula};

fn refutation(finding: &Finding) -> Option<&Refutation> {
    let Some(Evidence::Programs(witness)) = &finding.evidence else { return None };
    if let Witness::Refutation(found) = &**witness { Some(found) } else { None }
}

/// "`a`", "`a` and `b`", or "`a`, `b` and `c`".
fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

fn quoted(span: Span, sources: &Sources) -> String {
    sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn tell(formula: &TraceFormula, finding: &Finding, sources: &Sources) -> Story {
    let (Some(found), Some((asked, _))) = (refutation(finding), formula.safety_form()) else {
        return trace_formula::tell(formula, finding.verdict, None);
    };
    let Refutation { observations, runs, explanation: Explanation { closest, all_stop, conflict }, .. } = found;
    let (given, others) = asked.prefix.split_at(runs.len());
    let names = |runs: &[Quantifier]| listed(runs.iter().map(|run| &run.name));
    let these = match given {
        [] => String::new(),
        [_] => format!("with this run {}, ", names(given)),
        _ => format!("with these runs {}, ", names(given)),
    };
    let (no_run, verb) = if others.len() == 1 { ("no run", "meets") } else { ("no runs", "meet") };
    let (mut summary, mark) = match (others, finding.verdict) {
        ([], Verdict::Holds) => {
            (format!("{these}the condition is met at observation {observations}."), "it is met here")
        }
        ([], _) => (format!("{these}the condition fails at observation {observations}."), "it fails here"),
        (_, Verdict::Holds) => {
            let others = names(others);
            (
                format!("{these}the condition is met by observation {observations}, for every choice of {others}."),
                "at the latest here",
            )
        }
        _ => (
            format!("{these}{no_run} {} {verb} the condition up to observation {observations}.", names(others)),
            "no match here",
        ),
    };
    summary[..1].make_ascii_uppercase();

    let shown: Vec<(&Quantifier, &Run)> = asked.prefix.iter().zip(runs.iter().chain(closest)).collect();
    let headings = shown.iter().map(|(run, _)| {
        let system = if run.name == run.system.name() { String::new() } else { format!(" in {}", run.system.name()) };
        format!("{}{}{system}", if run.universal { "" } else { "the closest " }, run.name)
    });
    let mut table = Table::new([String::new()].into_iter().chain(headings));
    for seen in 0..*observations {
        let cells = shown.iter().map(|(quantifier, run)| {
            let state = |seen: usize| state(quantifier, &run.states[seen]);
            changes(&quantifier.system, seen.checked_sub(1).map(state).as_ref(), &state(seen), true)
        });
        table.row([(seen + 1).to_string()].into_iter().chain(cells)).mark =
            (seen + 1 == *observations).then(|| mark.into());
    }
    let mut story = Story::new(summary);
    story.sections.extend((!shown.is_empty()).then_some(Section::Table(table)));

    let all = conditions(&asked.atoms);
    let conflict: Vec<_> = conflict.iter().filter_map(|number| all.get(*number).cloned()).collect();
    let texts = conflict.iter().map(|condition| quoted(condition.span(), sources));
    let (lead, lines): (String, Vec<String>) = match others {
        _ if *all_stop => {
            let text = format!("Whatever has matched until then, {} cannot go on to that observation.", names(others));
            return story.with(Section::Paragraph(text));
        }
        _ if conflict.is_empty() => return story,
        [] => {
            let values = atoms_on(&conflict, runs, observations - 1).unwrap_or_default();
            ("There:".into(), texts.zip(values).map(|(text, truth)| format!("{text}  is {truth}")).collect())
        }
        _ if conflict.len() == 1 => (format!("There, {} cannot meet this:", names(others)), texts.collect()),
        _ => (format!("There, {} cannot meet these together:", names(others)), texts.collect()),
    };
    story.with(Section::Paragraph(lead)).with(Section::Listing(lines))
}

fn state(run: &Quantifier, values: &[Value]) -> State {
    match run.system.kind() {
        SystemKind::Automaton(automaton) => automaton.state(values[0].as_int().try_into().unwrap_or_default()),
        _ => State::Program { at: 0, values: values.to_vec() },
    }
}

pub fn constant_time(claim: &ConstantTime, finding: &Finding, sources: &Sources) -> Story {
    let variables = claim.program.state_variables();
    let secret = listed(claim.secret.iter().map(|id| &variables[*id].name));
    let leak = refutation(finding).and_then(|found| {
        let states = &found.runs.first()?.states;
        Some((states.first()?, claim.leak(states.last()?)?))
    });
    let Some((start, (site, values))) = leak else {
        return Story::new(format!("No branch and no index of `{}` gives away anything of {secret}.", claim.name));
    };
    let (what, heading, words) = match site.kind {
        SiteKind::Branch => ("The branch on", "the test", Some(["false", "true"])),
        SiteKind::Use => ("The use of the index", "the index", Some(["not used", "used"])),
        SiteKind::Index => ("The index", "the index", None),
    };
    let (source, line) = (sources.get(site.span.file), sources.line(site.span));
    let summary = format!("{what} `{}` at {}:{line} depends on {secret}.", quoted(site.span, sources), source.name);
    let mut table = Table::new(["", "one run", "another run"]);
    for (id, variable) in variables.iter().enumerate() {
        let [first, second] = [id, variables.len() + id].map(|at| &start[at]);
        let rows = elements(&variable.name, [first, second], &variable.ty);
        rows.into_iter().for_each(|row| _ = table.row(row));
    }
    let values = values.map(|value| match words {
        Some(words) => words[usize::from(*value != Value::int(0))].to_owned(),
        None => value.as_int().to_string(),
    });
    table.row([heading.to_owned()].into_iter().chain(values)).mark = Some("they differ here".into());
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
