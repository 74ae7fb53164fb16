//! Turns a word that is not included back into runs of the model.

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_checker::Evidence;
use twinproof_checker::attack::{Attack, Change};
use twinproof_checker::leak::Leak;
use twinproof_explicit::spell;
use twinproof_model::question::Guard;
use twinproof_model::{Demand, Halt, Policy, Property, Run, SILENT};

use crate::guarded::Guarded;
use crate::reading::Reading;

/// Records that no counterexample has fewer than `depth` letters, one of which may be a mark.
pub fn establish_depth(property: &Property, depth: usize, budget: &Budget) {
    let (what, events) = match property {
        Property::Included([left, _]) => {
            ("no counterexample has a trace", depth.checked_sub(1 + usize::from(left.counts_unfinished_traces())))
        }
        _ => ("no attack has an observation", depth.checked_sub(2)),
    };
    if let Some(events) = events {
        budget.establish(format!("{what} of {events} events or fewer"));
    }
}

/// The evidence for a word of the left automaton, but for what [`admit`] adds.
pub fn counterexample(
    property: &Property,
    reading: &mut Reading,
    word: &[u32],
    budget: &Budget,
) -> Result<Evidence, Halt> {
    let (question, count) = (reading.question.clone(), reading.spaces[0].events().count() as u32);
    let mark = if matches!(property, Property::Opacity(_)) { 2 * count } else { count };
    let real_word = with_erased_letters(reading, word, budget)?;
    let real = spelling(reading, question.left, &real_word, mark, budget)?.filter(|real| real.is_whole);
    let Spelling { run, marked, .. } = real.expect("the left automaton has the word");
    let after = || marked.expect("every word has a mark");
    let change = match (property, word.iter().find(|letter| **letter > mark)) {
        (Property::Opacity(_), other_mark) => {
            return Ok(Evidence::Leak(Leak {
                run,
                moment: after(),
                was_secret: other_mark.is_none(),
                summarized: Vec::new(),
                estimates: Vec::new(),
            }));
        }
        (Property::Policy(Policy { demand: Demand::Change { .. }, .. }), inserted) => Some(match inserted {
            None => Change::Delete { after: after() },
            Some(letter) => Change::Insert {
                after: after(),
                event: reading.spaces[0].events().label(letter - mark).clone(),
                admitted_by: None,
            },
        }),
        _ => None,
    };
    let closest = spelling(reading, question.right, word, mark, budget)?.map(|closest| closest.run);
    Ok(Evidence::Attack(Attack::new(run, change, closest)))
}

/// Adds the run that shows an insertion to be admissible, where the guard asks for one. False if there is none.
pub fn admit(evidence: &mut Evidence, reading: &mut Reading, word: &[u32], budget: &Budget) -> Result<bool, Halt> {
    let question = reading.question.clone();
    let (Some(guard), Evidence::Attack(Attack { run, change: Some(Change::Insert { after, admitted_by, .. }), .. })) =
        (&question.guard, evidence)
    else {
        return Ok(true);
    };
    let past = run.events().take(*after).filter_map(|label| reading.spaces[0].events().find(label));
    let mark = word.iter().copied().filter(|letter| *letter >= guard.ends_from);
    let watched: Vec<u32> = past.chain(mark).filter(|letter| guard.watches.contains(*letter as usize)).collect();
    *admitted_by = spelling(reading, guard.start, &watched, guard.ends_from, budget)?
        .filter(|found| found.is_whole)
        .map(|found| found.run);
    Ok(admitted_by.is_some())
}

/// A shortest run for as much of a word as an automaton has.
struct Spelling {
    run: Run,
    /// How many steps come before the mark.
    marked: Option<usize>,
    is_whole: bool,
}

fn spelling(
    reading: &mut Reading,
    phase: u32,
    word: &[u32],
    mark: u32,
    budget: &Budget,
) -> Result<Option<Spelling>, Halt> {
    let roots = reading.starts(phase)?;
    let Some((path, is_whole)) = spell(reading, &roots, word, |letter| letter == SILENT, budget)? else {
        return Ok(None);
    };
    let (run, marked) = reading.run(&path, mark)?;
    Ok(Some(Spelling { run, marked, is_whole }))
}

/// A word leaves out events that a guard may watch, so not every run with that word will do. This puts some back.
fn with_erased_letters(reading: &mut Reading, word: &[u32], budget: &Budget) -> Result<Vec<u32>, Halt> {
    let question = reading.question.clone();
    let Some(guard) = question.guard.as_ref().filter(|guard| !guard.watches.is_disjoint(&guard.erases)) else {
        return Ok(word.to_vec());
    };
    let (starts, keeping) = (reading.all_starts()?, Guard { erases: FixedBitSet::new(), ..guard.clone() });
    let mut product = Guarded::new(reading, &keeping, &starts, true, budget)?;
    let (roots, is_free) = (product.starts[0].clone(), |letter: u32| guard.erases.contains(letter as usize));
    let (path, _) = spell(&mut product, &roots, word, is_free, budget)?.expect("the left automaton has the word");
    Ok(path.edges.iter().map(|edge| edge.label).filter(|letter| *letter != SILENT).collect())
}
