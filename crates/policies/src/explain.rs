//! Turns a word that is not included back into runs of the model.

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_evidence::Evidence;
use twinproof_evidence::attack::{Attack, Change};
use twinproof_evidence::leak::Leak;
use twinproof_graph::{Space, spell};
use twinproof_model::question::{Guard, Question};
use twinproof_model::{Demand, Events, Halt, Policy, Property, Run, SILENT};

use crate::guarded::Guarded;
use crate::reading::Reading;

/// Records that no counterexample has fewer than `depth` letters, one of which may be a mark.
pub fn establish_depth(property: &Property, depth: usize, budget: &Budget) {
    let (what, events) = match property {
        Property::Included(_) => ("no counterexample has a trace", depth.checked_sub(1)),
        _ => ("no attack has an observation", depth.checked_sub(2)),
    };
    if let Some(events) = events {
        budget.establish(format!("{what} of {events} events or fewer"));
    }
}

/// The evidence for a word of the left automaton. `None` if it inserts an event that is not admissible, which only
/// happens to a word from a search that was not `guarded`.
pub fn counterexample(
    property: &Property,
    spaces: &mut [Space],
    word: &[u32],
    guarded: bool,
    budget: &Budget,
) -> Result<Option<Evidence>, Halt> {
    let events: Vec<&Events> = spaces.iter().map(Space::events).collect();
    let (count, question) = (events[0].count() as u32, property.question(&events, false));
    let mark = if matches!(property, Property::Opacity(_)) { 2 * count } else { count };
    let mut reading = Reading::new(&question, spaces);
    let mut runs = Runs { reading: &mut reading, mark, budget };
    let (run, marked) = runs.spelling(question.left, word)?.expect("the left automaton has the word");
    if let Property::Opacity(_) = property {
        let moment = marked.expect("every word has a mark");
        return Ok(Some(Evidence::Leak(Leak { run, moment, was_secret: word.contains(&mark), estimates: Vec::new() })));
    }
    let mut attack = Attack { run, change: None, closest: runs.closest(question.right, word)?.map(|(run, ..)| run) };
    if let Property::Policy(policy @ Policy { demand: Demand::Change { .. }, .. }) = property {
        let after = marked.expect("every word has a mark");
        attack.change = Some(match word.iter().find(|letter| **letter > mark) {
            None => Change::Delete { after },
            Some(letter) => {
                Change::Insert { after, event: spaces[0].events().label(letter - mark).clone(), admitted_by: None }
            }
        });
        if policy.admissible().is_some() && !word.contains(&mark) {
            let question = policy.question(spaces[0].events(), true);
            let mut reading = Reading::new(&question, spaces);
            if !(Runs { reading: &mut reading, mark, budget }).admit(&question, word, guarded, &mut attack)? {
                return Ok(None);
            }
        }
    }
    Ok(Some(Evidence::Attack(attack)))
}

struct Runs<'a, 'b> {
    reading: &'a mut Reading<'b>,
    mark: u32,
    budget: &'a Budget,
}

impl Runs<'_, '_> {
    /// A shortest run for as much of the word as the automaton has, where its mark is, and whether it has it all.
    fn closest(&mut self, phase: u32, word: &[u32]) -> Result<Option<(Run, Option<usize>, bool)>, Halt> {
        let roots = self.reading.starts(phase)?;
        let Some((path, is_whole)) = spell(self.reading, &roots, word, |letter| letter == SILENT, self.budget)? else {
            return Ok(None);
        };
        let (run, marked) = self.reading.run(&path, self.mark)?;
        Ok(Some((run, marked, is_whole)))
    }

    fn spelling(&mut self, phase: u32, word: &[u32]) -> Result<Option<(Run, Option<usize>)>, Halt> {
        Ok(self.closest(phase, word)?.filter(|(.., is_whole)| *is_whole).map(|(run, marked, _)| (run, marked)))
    }

    /// Finds the run that shows the attack's insertion to be admissible, or says that there is none.
    fn admit(&mut self, question: &Question, word: &[u32], guarded: bool, attack: &mut Attack) -> Result<bool, Halt> {
        let guard = question.guard.as_ref().expect("the question is guarded");
        let Some(Change::Insert { after, admitted_by, .. }) = &mut attack.change else { return Ok(true) };
        // The word leaves out events that the guard watches, so not every run with that word will do.
        if guarded && guard.watches.intersection(&guard.erases).next().is_some() {
            let full_word = self.with_erased_letters(question, guard, word)?;
            let (run, marked) = self.spelling(question.left, &full_word)?.expect("the left automaton has the word");
            (attack.run, *after) = (run, marked.expect("every word has a mark"));
        }
        let events = self.reading.spaces[0].events();
        let past = attack.run.events().take(*after).filter_map(|label| events.find(label));
        let marks = word.iter().copied().filter(|letter| *letter > self.mark);
        let watched: Vec<u32> = past.chain(marks).filter(|letter| guard.watches.contains(*letter as usize)).collect();
        *admitted_by = self.spelling(guard.start, &watched)?.map(|(run, _)| run);
        Ok(admitted_by.is_some())
    }

    fn with_erased_letters(&mut self, question: &Question, guard: &Guard, word: &[u32]) -> Result<Vec<u32>, Halt> {
        let starts =
            question.starts().into_iter().map(|phase| self.reading.starts(phase)).collect::<Result<Vec<_>, _>>()?;
        let keeping = Guard { erases: FixedBitSet::new(), ..guard.clone() };
        let mut product = Guarded::new(self.reading, &keeping);
        let roots = product.starts(&starts)?.swap_remove(0);
        let is_free = |letter: u32| guard.erases.contains(letter as usize);
        let (path, _) =
            spell(&mut product, &roots, word, is_free, self.budget)?.expect("the left automaton has the word");
        Ok(path.edges.iter().map(|edge| edge.label).filter(|letter| *letter != SILENT).collect())
    }
}
