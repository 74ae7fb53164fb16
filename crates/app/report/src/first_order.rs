//! First-order invariants and universes as a person reads them.

use std::collections::BTreeSet;

use twinproof_checker::first_order::Invariant;
use twinproof_model::Numbered;
use twinproof_model::first_order::{Assignment, Formula, Structure, Vocabulary, WorkflowClaim};
use twinproof_model::wording::in_prose;

use crate::{Section, Story, Table};

/// A longer invariant is cut off.
const MOST_FORMULAS: usize = 60;

/// Formulas with their numbers.
pub fn numbered(formulas: impl ExactSizeIterator<Item = String>) -> Section {
    let (width, rest) =
        (formulas.len().min(MOST_FORMULAS).to_string().len(), formulas.len().saturating_sub(MOST_FORMULAS));
    let numbered = formulas.zip(1..=MOST_FORMULAS).map(|(formula, number)| format!("{number:>width$}. {formula}"));
    let rest = (rest > 0).then(|| format!("... and {rest} more, all of which `--evidence` writes"));
    Section::Listing(numbered.chain(rest).collect())
}

/// Adds each formula once, with a number, and then the numbers that hold after each block.
pub fn with_invariant(story: Story, claim: &WorkflowClaim, invariant: &Invariant) -> Story {
    let (mut formulas, mut places) = (Numbered::default(), Vec::<(String, BTreeSet<usize>)>::new());
    let last_blocks = claim.workflow.control_flow().last_blocks();
    for (blocks, here) in last_blocks.into_iter().zip(&invariant.locations).filter(|(_, here)| !here.is_empty()) {
        let number = |formula| 1 + formulas.insert_full(claim.system().vocabulary.show(formula)).0;
        let numbers = ranges(here.iter().map(number).collect());
        match places.iter_mut().find(|(others, _)| *others == numbers) {
            Some((_, others)) => others.extend(blocks),
            None => places.push((numbers, blocks)),
        }
    }
    let mut table = Table::new(["where", "these hold"]);
    for (numbers, mut blocks) in places {
        let start = blocks.remove(&0).then(|| "at the start".to_owned());
        let later = (!blocks.is_empty()).then(|| format!("after block {}", ranges(blocks)));
        table.row([in_prose(start.into_iter().chain(later)), numbers]);
    }
    if formulas.is_empty() { story } else { story.with(numbered(formulas.into_iter())).with(Section::Table(table)) }
}

/// "1-4, 7".
fn ranges(numbers: BTreeSet<usize>) -> String {
    let range = |run: &[usize]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    Vec::from_iter(numbers).chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

/// "2 of Agent and 1 of Paper".
pub fn sizes(vocabulary: &Vocabulary, state: &Structure) -> String {
    let open = vocabulary.sorts().filter(|&sort| !vocabulary[sort].is_enumeration());
    in_prose(open.map(|sort| format!("{} of {}", state.size(sort), vocabulary[sort].name)))
}

/// The part of a condition that is false in a state, with the members for which it is.
pub fn false_instance(vocabulary: &Vocabulary, condition: &Formula, state: &Structure) -> String {
    let (mut false_part, mut values) = (condition, Assignment::new());
    loop {
        let is_false = |part: &Formula, values: &Assignment| !state.holds(part, &mut values.clone());
        match false_part {
            Formula::And(parts) if let Some(part) = parts.iter().find(|part| is_false(part, &values)) => {
                false_part = part
            }
            Formula::Forall(scope) => {
                let extended = state.assignments(&scope.variables).map(|inner| [&values[..], &inner].concat());
                let witnesses = extended.into_iter().find(|values| is_false(&scope.body, values));
                (false_part, values) = (&scope.body, witnesses.expect("the condition is false"));
            }
            _ => break,
        }
    }
    vocabulary.show_instance(false_part, &values)
}
