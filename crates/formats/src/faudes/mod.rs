//! The generators of libFAUDES (`.gen`), in token form and in XML form. What its plug-ins add is passed over.

mod tree;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::{Automaton, Edge, Numbered};

use self::tree::{Element, Item};
use crate::FormatError;
use crate::lines::error;
use crate::named::{self, Named};

/// A range of a few bytes can declare any number of states.
const MAX_STATES: usize = 1 << 24;

const TRANSITIONS: [&str; 3] = ["TransRel", "T", "TransitionRelation"];

/// The bits of libFAUDES's event flags.
const CONTROLLABLE: u64 = 1;
const OBSERVABLE: u64 = 2;

/// A state is known by its name, or by its index if it has none. The marked states are final.
pub fn read(text: &str) -> Result<Automaton, FormatError> {
    read_within(text, &Budget::with_threads(1))
}

/// The same, unless the budget ends.
pub fn read_within(text: &str, budget: &Budget) -> Result<Automaton, FormatError> {
    let file = tree::parse(text, budget)?;
    let is_generator = |element: &&Element| element.child(&TRANSITIONS).is_some();
    let generator = match file.children().filter(is_generator).collect::<Vec<_>>()[..] {
        [generator] => generator,
        [_, second, ..] => {
            return Err(error(text, second.written, "this is a second generator, and a file holds one model"));
        }
        [] => {
            let place = file.children().next().map_or(&text[..0], |first| first.written);
            return Err(error(text, place, "expected a `<Generator>` with a `<TransRel>` or a `<TransitionRelation>`"));
        }
    };
    let named = Named { controllable: Some(Numbered::default()), ..Named::default() };
    let mut reader = Reader {
        text,
        budget,
        named,
        names: Vec::new(),
        by_index: FxHashMap::default(),
        by_name: FxHashMap::default(),
        next_index: 1,
    };
    let section = |names: &[&str]| {
        let mut sections = generator.children().filter(|child| names.contains(&child.name));
        let first = sections.next();
        sections
            .next()
            .map_or(Ok(first), |second| Err(error(text, second.written, "a generator has only one of these")))
    };
    section(&["Alphabet", "A"])?.map_or(Ok(()), |alphabet| reader.alphabet(alphabet))?;
    section(&["States", "S", "StateSet"])?.map_or(Ok(()), |states| reader.states(states))?;
    section(&TRANSITIONS)?.map_or(Ok(()), |transitions| reader.transitions(transitions))?;
    let initial = section(&["InitStates", "I"])?.map_or(Ok(Vec::new()), |states| reader.subset(states))?;
    let marked = section(&["MarkedStates", "M"])?.map_or(Ok(Vec::new()), |states| reader.subset(states))?;
    reader.named.initial.extend(initial);
    reader.named.finals.extend(marked);
    // A state without a name must not pass for one that is named like its index.
    let name = |(index, name): &(u64, Option<String>)| match name {
        Some(name) => name.clone(),
        None if reader.by_name.contains_key(&index.to_string()) => format!("#{index}"),
        None => index.to_string(),
    };
    Ok(Automaton { marks_observation: true, ..reader.named.finish(reader.names.iter().map(name).collect(), budget)? })
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// An option or flags, which belong to the item before them.
fn is_attribute(written: &str) -> bool {
    written.starts_with('+') || (written.starts_with("0x") && number(written).is_some())
}

/// Whether a tag such as `<Marked/>` is on.
fn is_set(element: &Element) -> bool {
    !matches!(element.attribute("value"), Some("false" | "False" | "0"))
}

/// A state as a transition or a set refers to it. A quoted number is a name.
#[derive(Clone, Copy)]
struct Mention<'a> {
    written: &'a str,
    value: &'a str,
    index: Option<u64>,
}

struct Reader<'a> {
    text: &'a str,
    budget: &'a Budget,
    named: Named,
    /// For each state its index, and its name if it has one.
    names: Vec<(u64, Option<String>)>,
    by_index: FxHashMap<u64, u32>,
    by_name: FxHashMap<String, u32>,
    next_index: u64,
}

impl Reader<'_> {
    fn alphabet(&mut self, section: &Element) -> Result<(), FormatError> {
        let mut events: Vec<(&str, &str, u64)> = Vec::new();
        let switch = |flags: &mut u64, bit: u64, is_on| *flags = if is_on { *flags | bit } else { *flags & !bit };
        let apply = |flags: &mut u64, element: &Element| match element.name {
            "Controllable" => switch(flags, CONTROLLABLE, is_set(element)),
            "Observable" => switch(flags, OBSERVABLE, is_set(element)),
            "Flags" => *flags = element.attribute("value").and_then(number).unwrap_or(*flags),
            _ => {}
        };
        for item in &section.items {
            match (item, events.last_mut()) {
                (Item::Word { written, .. }, Some((.., flags))) if is_attribute(written) => match number(written) {
                    Some(all) => *flags = all,
                    None => written.chars().for_each(|letter| match letter {
                        'C' | 'c' => switch(flags, CONTROLLABLE, letter == 'C'),
                        'O' | 'o' => switch(flags, OBSERVABLE, letter == 'O'),
                        _ => {}
                    }),
                },
                (Item::Word { written, value }, _) => events.push((written, value, OBSERVABLE)),
                (Item::Element(event), _) if event.name == "Event" => {
                    let (.., flags) = events.push_mut((event.written, self.required(event, "name")?, OBSERVABLE));
                    event.children().for_each(|child| apply(flags, child));
                }
                (Item::Element(attribute), Some((.., flags))) => apply(flags, attribute),
                (Item::Element(_), None) => {}
            }
        }
        for (written, name, flags) in events {
            let (known, event) = (self.named.events.count() as u32, self.named.events.intern(&named::label(name)));
            if flags & OBSERVABLE == 0 {
                self.named.unobservable.insert(event);
            }
            if event < known {
                return Err(error(self.text, written, format!("the event `{name}` is listed twice")));
            }
            self.named
                .controllable
                .iter_mut()
                .filter(|_| flags & CONTROLLABLE != 0)
                .for_each(|set| _ = set.insert(event));
        }
        Ok(())
    }

    fn required<'e>(&self, element: &'e Element, name: &str) -> Result<&'e str, FormatError> {
        element
            .attribute(name)
            .ok_or_else(|| error(self.text, element.written, format!("this needs the attribute `{name}`")))
    }

    fn add_state(&mut self, written: &str, index: Option<u64>, name: Option<&str>) -> Result<u32, FormatError> {
        let (state, index) = (self.names.len() as u32, index.unwrap_or(self.next_index));
        let name_is_taken = name.is_some_and(|name| self.by_name.insert(name.to_owned(), state).is_some());
        if name_is_taken || self.by_index.insert(index, state).is_some() {
            return Err(error(self.text, written, "a state of this name or index is listed already"));
        } else if name.is_some_and(|name| name.contains('#')) {
            return Err(error(self.text, written, "only an index can follow `#` in a state"));
        }
        self.names.push((index, name.map(str::to_owned)));
        self.next_index += 1;
        Ok(state)
    }

    /// `listed` states come before it in its list.
    fn range(&self, element: &Element, listed: usize) -> Result<std::ops::RangeInclusive<u64>, FormatError> {
        let inside = element.items.iter().map(|item| if let Item::Word { written, .. } = item { *written } else { "" });
        let ends = ["from", "to"].into_iter().filter_map(|end| element.attribute(end)).chain(inside).map(number);
        match ends.collect::<Option<Vec<u64>>>().as_deref() {
            Some(&[from, to]) if to.saturating_sub(from).saturating_add(listed as u64) >= MAX_STATES as u64 => Err(
                error(self.text, element.written, format!("with its ranges, a list has at most {MAX_STATES} states")),
            ),
            Some(&[from, to]) => Ok(from..=to),
            _ => Err(error(self.text, element.written, "expected the first and the last index of a range")),
        }
    }

    fn states(&mut self, section: &Element) -> Result<(), FormatError> {
        for item in &section.items {
            match item {
                Item::Word { written, .. } if is_attribute(written) => {}
                Item::Word { written, value } => {
                    let indexed =
                        value.split_once('#').and_then(|(name, index)| Some((Some(number(index)?), Some(name))));
                    let (index, name) =
                        number(written).map(|index| (Some(index), None)).or(indexed).unwrap_or((None, Some(value)));
                    self.add_state(written, index, name)?;
                }
                Item::Element(range) if range.name == "Consecutive" => {
                    self.range(range, self.names.len())?
                        .try_for_each(|index| self.add_state(range.written, Some(index), None).map(drop))?;
                }
                Item::Element(element) if element.name == "State" => {
                    let name = element.attribute("name").filter(|name| !name.is_empty());
                    let state = self.add_state(element.written, element.attribute("id").and_then(number), name)?;
                    self.named.initial.extend(element.child(&["Initial"]).is_some_and(is_set).then_some(state));
                    self.named.finals.extend(element.child(&["Marked"]).is_some_and(is_set).then_some(state));
                }
                Item::Element(_) => {}
            }
        }
        Ok(())
    }

    /// With `may_add`, a state that is not listed is declared by this use.
    fn state(&mut self, Mention { written, value, index }: Mention, may_add: bool) -> Result<u32, FormatError> {
        match index.map_or_else(|| self.by_name.get(value), |index| self.by_index.get(&index)) {
            Some(state) => Ok(*state),
            None if may_add => self.add_state(written, index, index.is_none().then_some(value)),
            None => Err(error(self.text, written, format!("there is no state `{value}`"))),
        }
    }

    fn transitions(&mut self, section: &Element) -> Result<(), FormatError> {
        // A file may leave out its list of states, or of events.
        let (adds_states, adds_events) = (self.names.is_empty(), self.named.events.count() == 1);
        let mut mentions = Vec::new();
        for (step, item) in section.items.iter().enumerate() {
            self.budget.check_at(step)?;
            match item {
                Item::Word { written, .. } if is_attribute(written) && mentions.len() % 3 == 0 => {}
                Item::Word { written, value } => mentions.push(Mention { written, value, index: number(written) }),
                Item::Element(element) if element.name == "Transition" => {
                    for attribute in ["x1", "event", "x2"] {
                        let value = self.required(element, attribute)?;
                        mentions.push(Mention { written: element.written, value, index: number(value) });
                    }
                }
                Item::Element(_) => {}
            }
        }
        for transition in mentions.chunks(3) {
            self.budget.check_at(self.named.transitions.len())?;
            let &[source, event, target] = transition else {
                return Err(error(
                    self.text,
                    transition[0].written,
                    "this transition needs a source, an event and a target",
                ));
            };
            let label = named::label(event.value);
            let label =
                if adds_events { Some(self.named.events.intern(&label)) } else { self.named.events.find(&label) };
            let label = label.ok_or_else(|| {
                error(self.text, event.written, format!("the alphabet has no event `{}`", event.value))
            })?;
            let (source, target) = (self.state(source, adds_states)?, self.state(target, adds_states)?);
            self.named.transitions.push((source, Edge { label, target }));
        }
        Ok(())
    }

    fn subset(&mut self, section: &Element) -> Result<Vec<u32>, FormatError> {
        let mut states = Vec::new();
        for item in &section.items {
            match item {
                Item::Word { written, .. } if is_attribute(written) => {}
                Item::Word { written, value } => {
                    states.push(self.state(Mention { written, value, index: number(written) }, false)?)
                }
                Item::Element(range) if range.name == "Consecutive" => {
                    for index in self.range(range, states.len())? {
                        states.push(self.state(
                            Mention { written: range.written, value: &index.to_string(), index: Some(index) },
                            false,
                        )?);
                    }
                }
                Item::Element(element) if element.name == "State" => {
                    let id = element.attribute("id");
                    let value = id.map_or_else(|| self.required(element, "name"), Ok)?;
                    states.push(
                        self.state(Mention { written: element.written, value, index: id.and_then(number) }, false)?,
                    );
                }
                Item::Element(_) => {}
            }
        }
        Ok(states)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{assert_refused, summary};

    #[test]
    fn the_token_form_has_options_indices_and_ranges() {
        let text = "% a plant\r\n<Generator> \"name\" <Alphabet> go +C+ \"slip\" +o+ wait 0x1 </Alphabet>\r\n\
            <States> idle#7 \"3#9\" <Consecutive> 2 3 </Consecutive> </States>\
            <TransRel> idle go 9 % by index\n \"3\" slip 3 <Timing> 1 2 </Timing> 2 wait 7 </TransRel>\
            <InitStates> idle </InitStates> <MarkedStates> <Consecutive> 2 3 </Consecutive> </MarkedStates> </Generator>";
        let expected =
            "initial idle; final 2 #3; idle go 3; 3 slip #3; 2 wait idle; unobservable slip wait; controllable go wait";
        assert_eq!(summary(&read(text).unwrap()), expected);
        assert_eq!(
            summary(&read("<Generator><T> p tau q </T><I> p </I></Generator>").unwrap()),
            "initial p; final ; p tau' q; controllable "
        );
    }

    #[test]
    fn the_xml_form_has_nested_flags() {
        let text = r#"<?xml version="1.0"?><!-- <x> --><Generator name="a > b"><Alphabet><Event name="a&amp;b"><Controllable/></Event>
            <Event name="u"><Observable value="false"/></Event></Alphabet>
            <StateSet><State id="4" name="p"><Initial/><Rate>1</Rate></State><Consecutive from="5" to="5"/><State id="6"><Marked/></State></StateSet>
            <TransitionRelation><Transition x1="p" event="a&amp;b" x2="5"/><Transition x1="5" event="u" x2="6"/></TransitionRelation>
            <RabinAcceptance><I><State id="6"/></I></RabinAcceptance></Generator>"#;
        assert_eq!(
            summary(&read(text).unwrap()),
            "initial p; final 6; p a&b 5; 5 u 6; unobservable u; controllable a&b"
        );
    }

    #[test]
    fn bad_files_are_refused_at_the_place_at_fault() {
        assert_refused(
            read,
            &[
                ("<Generator><T> p a q", "<T>", "never closed"),
                ("<Generator><T> p a q </T><I> p </I><InitStates/></Generator>", "<InitStates/>", "only one"),
                ("<Generator><T> p a </T></Generator>", "p", "needs a source"),
                ("<Generator><S> p </S><T> p a q </T></Generator>", "q", "no state `q`"),
                ("<Generator><A> b </A><T> p a q </T></Generator>", "a", "no event `a`"),
                (
                    "<Generator><S><Consecutive> 1 4000000000 </Consecutive></S><T/></Generator>",
                    "<Consecutive>",
                    "at most",
                ),
                ("<Alphabet> a </Alphabet>", "<Alphabet>", "expected a `<Generator>`"),
                (&"<a>".repeat(1000), "<a>", "levels deep"),
            ],
        );
    }
}
