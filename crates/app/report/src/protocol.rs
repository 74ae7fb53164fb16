//! The stories of protocols in first-order logic: an invariant, or a run in the file's own names.

use twinproof_checker::Evidence;
use twinproof_checker::first_order::Content;
use twinproof_model::first_order::{Protocol, Run, Statement, Structure, Symbol, Vocabulary};
use twinproof_model::wording::a_few;
use twinproof_source::Sources;

use crate::first_order::{false_instance, numbered, sizes};
use crate::story::{Condition, marks};
use crate::{Section, Story, Table, tell_unknown};

pub fn tell(protocol: &Protocol, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    match evidence {
        Some(Evidence::FirstOrder(witness)) if let Content::Run(run) = &witness.content => {
            breach(protocol, run, sources)
        }
        Some(Evidence::FirstOrder(witness)) if let Content::Invariant(invariant) = &witness.content => {
            let lemmas =
                invariant.locations[Protocol::RUNNING].iter().filter(|it| !protocol.advice.axioms.contains(it));
            let lemmas = Vec::from_iter(lemmas.map(|lemma| protocol.system.vocabulary.show(lemma)));
            let claims = a_few(protocol.safety.iter().map(|statement| name(statement, sources)).collect());
            let verb = if protocol.safety.len() == 1 { "holds" } else { "hold" };
            Story::new(format!("In every reachable state, for all sizes of all sorts, {claims} {verb}."))
                .with(Section::Paragraph("With the axioms, this invariant proves it:".into()))
                .with(numbered(lemmas.into_iter()))
        }
        _ => tell_unknown("neither a proof nor a counterexample was found", None),
    }
}

fn name(statement: &Statement, sources: &Sources) -> String {
    let by_line = || format!("the claim in line {}", sources.line(statement.span));
    statement.name.as_ref().map_or_else(by_line, |name| format!("`{name}`"))
}

fn breach(protocol: &Protocol, run: &Run, sources: &Sources) -> Story {
    let window = protocol.system.vocabulary.integers().map_or(0, |sort| run.start.size(sort));
    let system = protocol.system.in_window(window as usize);
    let (vocabulary, mut state, mut table) =
        (&system.vocabulary, run.start.clone(), Table::new(["", "step", "changes"]));
    for (number, step) in run.steps.iter().enumerate() {
        let edge = &system.edges[step.edge];
        let next = edge.step(&state, &step.inputs).expect("the run has been replayed");
        let (label, call) = match number {
            0 => ("start".to_owned(), String::new()),
            _ => {
                let argument = |&input: &Symbol| entry(vocabulary, &step.inputs, input, &[]);
                let arguments = Vec::from_iter(protocol.parameters[step.edge].iter().map(argument));
                (number.to_string(), format!("{}({})", edge.name.trim_matches('`'), arguments.join(", ")))
            }
        };
        let mut first_cells = [label, call];
        let mut lines = changes(vocabulary, (number > 0).then_some(&state), &next);
        lines.extend(lines.is_empty().then(String::new));
        for line in lines {
            table.row(std::mem::take(&mut first_cells).into_iter().chain([line]));
        }
        state = next;
    }
    table.mark_last(marks::FAILS);
    let failed = protocol.safety.iter().find(|it| !state.satisfies(&it.formula)).expect("the run has been replayed");
    let moment = match run.steps.len() - 1 {
        0 => "At the start".to_owned(),
        1 => "After 1 step".to_owned(),
        steps => format!("After {steps} steps"),
    };
    let text = format!("`{}` is false", false_instance(vocabulary, &failed.formula, &state));
    let cast = Some(sizes(vocabulary, &state)).filter(|sizes| !sizes.is_empty());
    let cast = cast.map(|sizes| format!(", with {sizes}")).unwrap_or_default();
    Story::new(format!("{moment}{cast}, {} fails.", name(failed, sources)))
        .with(Section::Table(table))
        .with(Section::Conditions(vec![Condition { span: failed.span, text }]))
}

/// A line for each symbol, with the entries that are new. Without a state before, those are all but the false ones.
fn changes(vocabulary: &Vocabulary, before: Option<&Structure>, after: &Structure) -> Vec<String> {
    let is_own = |&symbol: &Symbol| !vocabulary[symbol].input && vocabulary.operation(symbol).is_none();
    let line = |symbol: Symbol| {
        let is_new = |tuple: &Vec<_>| match before {
            Some(before) => before.get(symbol, tuple) != after.get(symbol, tuple),
            None => vocabulary[symbol].result.is_some() || after.contains(symbol, tuple),
        };
        let tuples = after.tuples(&vocabulary[symbol].parameters).filter(is_new);
        Vec::from_iter(tuples.map(|tuple| entry(vocabulary, after, symbol, &tuple))).join(", ")
    };
    vocabulary.symbols().filter(is_own).map(line).filter(|line| !line.is_empty()).collect()
}

fn entry(vocabulary: &Vocabulary, state: &Structure, symbol: Symbol, tuple: &[u32]) -> String {
    let (text, value) = (vocabulary.show_tuple(symbol, tuple), state.get(symbol, tuple));
    let text = text.strip_suffix("()").unwrap_or(&text);
    match vocabulary[symbol].result {
        Some(sort) => format!("{text} = {}", vocabulary.show_element(sort, value)),
        None => format!("{}{text}", if value == 0 { "!" } else { "" }),
    }
}
