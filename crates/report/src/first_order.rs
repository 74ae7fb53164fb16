//! First-order invariants and universes as a person reads them.

use twinproof_evidence::first_order::Invariant;
use twinproof_model::Numbered;
use twinproof_model::first_order::{Structure, TransitionSystem, Vocabulary};

use crate::{Section, Story, Table};

/// A longer invariant is cut off.
const MOST_FORMULAS: usize = 60;

/// Adds each formula once, with a number, and then the numbers that hold at each location.
pub fn with_invariant(story: Story, system: &TransitionSystem, invariant: &Invariant) -> Story {
    let (mut formulas, mut table) = (Numbered::default(), Table::new(["where", "these hold"]));
    for (location, here) in system.locations.iter().zip(&invariant.locations).filter(|(_, here)| !here.is_empty()) {
        let mut numbers: Vec<_> =
            here.iter().map(|it| 1 + formulas.insert_full(system.vocabulary.show(it)).0).collect();
        numbers.sort_unstable();
        numbers.dedup();
        table.row([location.name.clone(), ranges(&numbers)]);
    }
    if formulas.is_empty() {
        return story;
    }
    let width = formulas.len().min(MOST_FORMULAS).to_string().len();
    let numbered =
        formulas.iter().zip(1..=MOST_FORMULAS).map(|(formula, number)| format!("{number:>width$}. {formula}"));
    let rest = formulas.len().checked_sub(MOST_FORMULAS).filter(|&rest| rest > 0);
    let rest = rest.map(|rest| format!("... and {rest} more, all of which `--evidence` writes"));
    story.with(Section::Listing(numbered.chain(rest).collect())).with(Section::Table(table))
}

/// "1-4, 7".
fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

/// "2 of Agent and 1 of Paper".
pub fn sizes(vocabulary: &Vocabulary, state: &Structure) -> String {
    let open = vocabulary.sorts().filter(|&sort| !vocabulary[sort].is_enumeration());
    in_prose(open.map(|sort| format!("{} of {}", state.size(sort), vocabulary[sort].name)).collect())
}

/// "a, b and c".
pub fn in_prose(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
