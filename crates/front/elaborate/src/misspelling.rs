//! The states of an automaton are declared by use, so a slip in a name makes a new state, and cuts off what follows.

use rustc_hash::FxHashMap;
use twinproof_model::{Names, Numbered};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::{Checked, Elaborator};

/// Shorter names are too often one letter apart on purpose. Two letters that change places count one letter earlier.
const SHORTEST: usize = 4;
/// Longer names are generated.
const LONGEST: usize = 64;

/// The name in lower case, and each that has one letter less. Names that are one slip apart have one in common.
fn variants(name: &str) -> impl Iterator<Item = String> {
    let letters: Vec<char> = name.chars().flat_map(char::to_lowercase).collect();
    let count = if letters.len() <= LONGEST { letters.len() + 1 } else { 0 };
    (0..count).map(move |gap| letters.iter().enumerate().filter(|(at, _)| *at != gap).map(|(_, it)| *it).collect())
}

fn without_digits(name: &str) -> String {
    name.replace(|it: char| it.is_ascii_digit(), "")
}

/// Whether two names may be one slip apart other than by digits. Large automata number a few stems, and have no such pair.
fn has_near_stems(names: &Names) -> bool {
    let stems: Numbered<String> = names.iter().map(without_digits).collect();
    let mut owners = FxHashMap::<String, usize>::default();
    stems
        .iter()
        .enumerate()
        .any(|(number, stem)| variants(stem).any(|it| *owners.entry(it).or_insert(number) != number))
}

fn is_slip(written: &str, meant: &str) -> bool {
    let sorted = |name: &str| {
        let mut letters: Vec<char> = name.to_lowercase().chars().collect();
        letters.sort_unstable();
        letters
    };
    without_digits(written) != without_digits(meant)
        && twinproof_source::nearest(written, [meant]).is_some_and(|(distance, _)| distance <= 1)
        && (written.len().max(meant.len()) >= SHORTEST || sorted(written) == sorted(meant))
}

impl Elaborator<'_, '_> {
    /// Refuses a name that is written once, without quotes, and is one slip away from another.
    pub fn require_spelt_states(&mut self, written: &ast::Automaton, names: &Names, automaton: Span) -> Checked<()> {
        if !has_near_stems(names) {
            return Ok(());
        }
        // For each state, where it is written if that is in one place.
        let mut places: Vec<Option<Option<&ast::StateName>>> = vec![None; names.count()];
        let in_steps = written.transitions.iter().flat_map(|step| [&step.source, &step.target]);
        for name in in_steps.chain(&written.initial).chain(&written.finals) {
            self.spend(1)?;
            let place = &mut places[names.find(&name.text).expect("it is a state") as usize];
            let is_only = place.is_none_or(|earlier| earlier.is_some_and(|earlier| earlier.start == name.start));
            *place = Some((is_only && !name.is_quoted).then_some(name));
        }
        let mut suspects = FxHashMap::<String, Vec<&ast::StateName>>::default();
        for name in places.into_iter().flatten().flatten().filter(|name| name.text.len() >= SHORTEST - 1) {
            self.spend(name.text.len() as u64)?;
            variants(&name.text).for_each(|variant| suspects.entry(variant).or_default().push(name));
        }
        for meant in names.iter().take_while(|_| !suspects.is_empty()).filter(|name| name.len() >= SHORTEST - 1) {
            self.spend(meant.len() as u64)?;
            let near = variants(meant).filter_map(|variant| suspects.get(&variant)).flatten();
            if let Some(name) = near.into_iter().find(|name| is_slip(&name.text, meant)) {
                let (text, start) = (&name.text, name.start as usize);
                let message = format!("the state `{text}` is written only here, and is nearly `{meant}`");
                let error = Diagnostic::new(Span::new(automaton.file, start..start + text.len()), message);
                return Err(self
                    .report(error.help(format!("mend the name, or write `\"{text}\"` if it is a state of its own"))));
            }
        }
        Ok(())
    }
}
