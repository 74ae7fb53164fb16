//! The states of a generator, and the transitions and sets that refer to them.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Automaton, Edge};

use super::passed::{check_name, is_attribute, is_set, number, only_elements, pass_over, required, starts_with_entry};
use super::tree::{Element, Item};
use crate::FormatError;
use crate::lines::error;
use crate::named::{self, Named};

/// A range of a few bytes can declare any number of states.
const MAX_STATES: usize = 1 << 24;

/// Without quotes, libFAUDES reads these as numbers.
const NUMERIC_WORDS: [&str; 5] = ["true", "True", "false", "False", "inf"];

const STATE_TAGS: [&str; 4] = ["State", "Consecutive", "Initial", "Marked"];
const STATE_EXAMPLE: &str = "<State id=\"1\" name=\"idle\"/>";
const STATES_HELP: &str = "the token form lists `idle 2 <Consecutive> 3 9 </Consecutive>`; in a `<StateSet>`, \
    `<Initial/>` and `<Marked/>` come first in their `<State>`";
const TRANSITION_EXAMPLE: &str = "<Transition x1=\"1\" event=\"go\" x2=\"2\"/>";

/// A state as a transition or a set refers to it. A quoted number is a name.
#[derive(Clone, Copy)]
struct Mention<'a> {
    written: &'a str,
    value: &'a str,
    index: Option<u64>,
}

pub struct Reader<'a> {
    text: &'a str,
    budget: &'a Budget,
    pub named: Named,
    /// For each state its index, and its name if it has one.
    names: Vec<(u64, Option<String>)>,
    by_index: FxHashMap<u64, u32>,
    by_name: FxHashMap<String, u32>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, named: Named, budget: &'a Budget) -> Self {
        Self { text, budget, named, names: Vec::new(), by_index: FxHashMap::default(), by_name: FxHashMap::default() }
    }

    pub fn finish(self) -> Result<Automaton, Stop> {
        // A state without a name must not pass for one that is named like its index.
        let name = |(index, name): &(u64, Option<String>)| match name {
            Some(name) => name.clone(),
            None if self.by_name.contains_key(&index.to_string()) => format!("#{index}"),
            None => index.to_string(),
        };
        self.named.finish(self.names.iter().map(name).collect(), self.budget)
    }

    fn add_state(&mut self, written: &str, index: Option<u64>, name: Option<&str>) -> Result<u32, FormatError> {
        name.map_or(Ok(()), |name| check_name(self.text, written, name))?;
        let state = self.names.len() as u32;
        let index = index.unwrap_or(u64::from(state) + 1);
        let name_is_taken = name.is_some_and(|name| self.by_name.insert(name.to_owned(), state).is_some());
        if name_is_taken || self.by_index.insert(index, state).is_some() {
            return Err(error(self.text, written, "a state of this name or index is listed already"));
        } else if index == 0 {
            return Err(error(self.text, written, "no state has the index 0").help("number the states from 1"));
        }
        self.names.push((index, name.map(str::to_owned)));
        Ok(state)
    }

    /// The index that a word of the token form is, if it is no name.
    fn index(&self, written: &str) -> Result<Option<u64>, FormatError> {
        if NUMERIC_WORDS.contains(&written) {
            let error = error(self.text, written, "libFAUDES reads this as an index");
            return Err(error.help(format!("write `\"{written}\"` for a name")));
        }
        Ok(number(written))
    }

    /// `listed` states come before it in its list.
    fn range(&self, element: &Element, listed: usize) -> Result<std::ops::RangeInclusive<u64>, FormatError> {
        let inside = element.items.iter().map(Item::written);
        let ends = ["from", "to"].into_iter().filter_map(|end| element.attribute(end)).chain(inside).map(number);
        match ends.collect::<Option<Vec<u64>>>().as_deref() {
            Some(&[from, to]) if to.saturating_sub(from).saturating_add(listed as u64) >= MAX_STATES as u64 => Err(
                error(self.text, element.written, format!("with its ranges, a list has at most {MAX_STATES} states")),
            ),
            Some(&[from, to]) if from <= to => Ok(from..=to),
            _ => Err(error(self.text, element.written, "expected the first and the last index of a range")
                .help("the smaller comes first, as in `<Consecutive> 3 9 </Consecutive>`")),
        }
    }

    fn add_range(&mut self, range: &Element) -> Result<(), FormatError> {
        let mut indices = self.range(range, self.names.len())?;
        indices.try_for_each(|index| self.add_state(range.written, Some(index), None).map(drop))
    }

    /// The `<States>` of the token form.
    pub fn states(&mut self, section: &Element) -> Result<(), FormatError> {
        starts_with_entry(self.text, section, "idle")?;
        let mut names_have_indices = None;
        for item in &section.items {
            match item {
                Item::Word { written, .. } if is_attribute(written) => {}
                Item::Word { written, .. } if let Some(index) = self.index(written)? => {
                    self.add_state(written, Some(index), None)?;
                }
                Item::Word { written, value } => {
                    let indexed = value.split_once('#').and_then(|(name, index)| Some((name, Some(number(index)?))));
                    let (name, index) = indexed.unwrap_or((value, None));
                    self.add_state(written, index, Some(name))?;
                    if *names_have_indices.get_or_insert(index.is_some()) != index.is_some() {
                        let error = error(self.text, written, "either all names of states have an index, or none has");
                        return Err(error.help("write `idle#1 busy#2`, or `idle busy`"));
                    }
                }
                Item::Element(range) if range.name == "Consecutive" => self.add_range(range)?,
                Item::Element(other) => pass_over(self.text, other, &STATE_TAGS, STATES_HELP)?,
            }
        }
        Ok(())
    }

    /// The `<StateSet>` of the XML form.
    pub fn state_set(&mut self, section: &Element) -> Result<(), FormatError> {
        only_elements(self.text, section, &["State", "Consecutive"], STATE_EXAMPLE)?;
        for element in section.children() {
            if element.name == "Consecutive" {
                self.add_range(element)?;
                continue;
            }
            let index = element.attribute("id").and_then(number).ok_or_else(|| {
                let error = error(self.text, element.written, "this needs a number as its `id`");
                error.help(format!("write `{STATE_EXAMPLE}`"))
            })?;
            let name = element.attribute("name").filter(|name| !name.is_empty());
            let state = self.add_state(element.written, Some(index), name)?;
            self.marks(element, state)?;
        }
        Ok(())
    }

    /// libFAUDES stops looking for `<Initial/>` and `<Marked/>` at the first other item in a `<State>`.
    fn marks(&mut self, element: &Element, state: u32) -> Result<(), FormatError> {
        let mut is_among_marks = true;
        for item in &element.items {
            match item {
                Item::Element(mark) if is_among_marks && mark.name == "Initial" => {
                    self.named.initial.extend(is_set(self.text, mark)?.then_some(state));
                }
                Item::Element(mark) if is_among_marks && mark.name == "Marked" => {
                    self.named.finals.extend(is_set(self.text, mark)?.then_some(state));
                }
                Item::Element(other) => {
                    pass_over(self.text, other, &STATE_TAGS, STATES_HELP)?;
                    is_among_marks = false;
                }
                Item::Word { .. } => is_among_marks = false,
            }
        }
        Ok(())
    }

    /// With `may_add`, a state that is not listed is declared by this use.
    fn state(&mut self, Mention { written, value, index }: Mention, may_add: bool) -> Result<u32, FormatError> {
        // Or else an index could mean a state that was given a name.
        if may_add && self.names.first().is_some_and(|(_, name)| name.is_some() == index.is_some()) {
            let error = error(self.text, written, "without a list of states, names and indices cannot be mixed");
            return Err(
                error.help("list the states, as in `<States> idle 2 </States>`, or quote a number, as in `\"2\"`")
            );
        }
        match index.map_or_else(|| self.by_name.get(value), |index| self.by_index.get(&index)) {
            Some(state) => Ok(*state),
            None if may_add => self.add_state(written, index, index.is_none().then_some(value)),
            None => Err(error(self.text, written, format!("there is no state `{value}`"))),
        }
    }

    /// With `may_add`, an event that is not listed is declared by this use.
    fn event(&mut self, written: &str, name: &str, may_add: bool) -> Result<u32, FormatError> {
        match self.named.events.find(&named::label(name)) {
            Some(event) => Ok(event),
            None if may_add => {
                check_name(self.text, written, name).map(|()| self.named.events.intern(&named::label(name)))
            }
            None => Err(error(self.text, written, format!("the alphabet has no event `{name}`"))),
        }
    }

    /// The `<TransRel>` of the token form.
    pub fn transitions(&mut self, section: &Element) -> Result<(), FormatError> {
        starts_with_entry(self.text, section, "idle go busy")?;
        // A file may leave out its list of states, or of events.
        let adds_states = self.names.is_empty();
        let adds_events = self.named.events.count() == 1;
        let mut rest = &section.items[..];
        loop {
            self.budget.check_at(self.named.transitions.len())?;
            rest = match rest {
                [] => return Ok(()),
                [Item::Word { written, .. }, after @ ..] if is_attribute(written) => after,
                [Item::Element(other), after @ ..] => {
                    pass_over(self.text, other, &["Transition"], "write a transition as in `idle go busy`")?;
                    after
                }
                [
                    Item::Word { written: at_source, value: source },
                    Item::Word { written: at_event, value: event },
                    Item::Word { written: at_target, value: target },
                    after @ ..,
                ] => {
                    let label = self.event(at_event, event, adds_events)?;
                    let source = self.state(self.mention(at_source, source)?, adds_states)?;
                    let target = self.state(self.mention(at_target, target)?, adds_states)?;
                    self.named.transitions.push((source, Edge { label, target }));
                    after
                }
                [first, ..] => {
                    let error =
                        error(self.text, first.written(), "this transition needs a source, an event and a target");
                    return Err(error.help("write it as in `idle go busy`"));
                }
            };
        }
    }

    fn mention<'m>(&self, written: &'m str, value: &'m str) -> Result<Mention<'m>, FormatError> {
        Ok(Mention { written, value, index: self.index(written)? })
    }

    /// The `<TransitionRelation>` of the XML form.
    pub fn relation(&mut self, section: &Element) -> Result<(), FormatError> {
        only_elements(self.text, section, &["Transition"], TRANSITION_EXAMPLE)?;
        let mut seen = FxHashSet::default();
        for element @ Element { written, .. } in section.children() {
            self.budget.check_at(seen.len())?;
            let label = self.event(written, required(self.text, element, "event")?, false)?;
            let mut end = |attribute| {
                let value = required(self.text, element, attribute)?;
                self.state(Mention { written, value, index: number(value) }, false)
            };
            let source = end("x1")?;
            let target = end("x2")?;
            if !seen.insert((source, label, target)) {
                return Err(error(self.text, written, "this transition is listed twice").help("list each once"));
            }
            self.named.transitions.push((source, Edge { label, target }));
        }
        Ok(())
    }

    /// The initial or the marked states of the token form.
    pub fn subset(&mut self, section: &Element) -> Result<Vec<u32>, FormatError> {
        if section.child(&["State"]).is_some() {
            only_elements(self.text, section, &["State", "Consecutive"], STATE_EXAMPLE)?;
        } else {
            starts_with_entry(self.text, section, "idle")?;
        }
        let mut states = Vec::new();
        for item in &section.items {
            match item {
                Item::Word { written, .. } if is_attribute(written) => {}
                Item::Word { written, value } => states.push(self.state(self.mention(written, value)?, false)?),
                Item::Element(range) if range.name == "Consecutive" => {
                    for index in self.range(range, states.len())? {
                        let mention = Mention { written: range.written, value: &index.to_string(), index: Some(index) };
                        states.push(self.state(mention, false)?);
                    }
                }
                Item::Element(element) if element.name == "State" => {
                    let id = element.attribute("id");
                    let value = id.map_or_else(|| required(self.text, element, "name"), Ok)?;
                    let mention = Mention { written: element.written, value, index: id.and_then(number) };
                    states.push(self.state(mention, false)?);
                }
                Item::Element(other) => pass_over(self.text, other, &STATE_TAGS, STATES_HELP)?,
            }
        }
        Ok(states)
    }
}
