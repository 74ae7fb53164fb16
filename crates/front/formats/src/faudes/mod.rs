//! The generators of libFAUDES (`.gen`), in token form and in XML form. What its plug-ins add is passed over.

mod events;
mod passed;
mod states;
mod tree;

use twinproof_budget::Budget;
use twinproof_model::{Automaton, Numbered};

use self::passed::{is_attribute, pass_over};
use self::states::Reader;
use self::tree::{Element, Item};
use crate::FormatError;
use crate::lines::error;
use crate::named::Named;

/// The sections of the token form in their order, each with its short name.
const TOKEN_SECTIONS: [[&str; 2]; 5] =
    [["Alphabet", "A"], ["States", "S"], ["TransRel", "T"], ["InitStates", "I"], ["MarkedStates", "M"]];
const TOKEN_HELP: &str = "after its name, a generator has `<Alphabet>`, `<States>`, `<TransRel>`, `<InitStates>` and \
    `<MarkedStates>`, at most once each and in this order, and only then what plug-ins add";

const XML_SECTIONS: [&str; 3] = ["Alphabet", "StateSet", "TransitionRelation"];
const XML_HELP: &str = "in the XML form a generator has one `<Alphabet>`, one `<StateSet>` and one \
    `<TransitionRelation>`, and a `<State>` holds its own `<Initial/>` and `<Marked/>`";

/// A state is known by its name, or by its index if it has none. The marked states are final.
pub fn read(text: &str) -> Result<Automaton, FormatError> {
    read_within(text, &Budget::with_threads(1))
}

/// The same, unless the budget ends.
pub fn read_within(text: &str, budget: &Budget) -> Result<Automaton, FormatError> {
    let file = tree::parse(text, budget)?;
    let generator = generator(text, &file)?;
    let is_xml = generator.child(&["TransitionRelation"]).is_some();
    let reader = if is_xml { xml_form(text, generator, budget)? } else { token_form(text, generator, budget)? };
    Ok(Automaton { marks_observation: true, ..reader.finish()? })
}

fn generator<'f, 'a>(text: &str, file: &'f Element<'a>) -> Result<&'f Element<'a>, FormatError> {
    let is_generator = |element: &&Element| element.child(&["TransRel", "T", "TransitionRelation"]).is_some();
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
    for outside in file.children() {
        pass_over(text, outside, &["InitStates", "MarkedStates"], "put it before `</Generator>`")?;
    }
    Ok(generator)
}

fn with_alphabet<'a>(text: &'a str, alphabet: Option<&Element>, budget: &'a Budget) -> Result<Reader<'a>, FormatError> {
    let mut named = Named { controllable: Some(Numbered::default()), ..Named::default() };
    alphabet.map_or(Ok(()), |alphabet| events::read(text, alphabet, &mut named))?;
    Ok(Reader::new(text, named, budget))
}

fn token_form<'a>(text: &'a str, generator: &Element, budget: &'a Budget) -> Result<Reader<'a>, FormatError> {
    let mut items = generator.items.iter().peekable();
    let _name = items.next_if(|item| item.element().is_none());
    let [alphabet, states, transitions, initial, marked] = TOKEN_SECTIONS.map(|names| {
        items.next_if(|item| item.element().is_some_and(|next| names.contains(&next.name))).and_then(Item::element)
    });
    pass_over_rest(text, items, TOKEN_HELP)?;
    let mut reader = with_alphabet(text, alphabet, budget)?;
    states.map_or(Ok(()), |states| reader.states(states))?;
    transitions.map_or(Ok(()), |transitions| reader.transitions(transitions))?;
    let initial = initial.map_or(Ok(Vec::new()), |states| reader.subset(states))?;
    let marked = marked.map_or(Ok(Vec::new()), |states| reader.subset(states))?;
    reader.named.initial.extend(initial);
    reader.named.finals.extend(marked);
    Ok(reader)
}

fn xml_form<'a>(text: &'a str, generator: &Element, budget: &'a Budget) -> Result<Reader<'a>, FormatError> {
    let sections = XML_SECTIONS.map(|name| generator.child(&[name]));
    let is_read = |element: &Element| sections.iter().flatten().any(|section| std::ptr::eq(*section, element));
    pass_over_rest(text, generator.items.iter().filter(|item| !item.element().is_some_and(is_read)), XML_HELP)?;
    let [alphabet, states, transitions] = sections;
    let mut reader = with_alphabet(text, alphabet, budget)?;
    states.map_or(Ok(()), |states| reader.state_set(states))?;
    transitions.map_or(Ok(()), |transitions| reader.relation(transitions))?;
    Ok(reader)
}

/// Fails unless all that a generator has beside its sections can be a plug-in's.
fn pass_over_rest<'i>(text: &str, rest: impl Iterator<Item = &'i Item<'i>>, help: &str) -> Result<(), FormatError> {
    let sections = [TOKEN_SECTIONS.as_flattened(), &XML_SECTIONS].concat();
    for item in rest {
        match item {
            Item::Word { written, .. } if is_attribute(written) => {}
            Item::Word { written, .. } => {
                return Err(error(text, written, "this stands outside all sections").help(help));
            }
            Item::Element(element) => {
                pass_over(text, element, &sections, help)?;
                pass_over(text, element, &["Controllable", "Observable"], events::FLAGS_HELP)?;
            }
        }
    }
    Ok(())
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
    fn flags_combine_as_in_libfaudes() {
        for (attributes, expected) in [
            ("+oO+", "unobservable a; controllable "),
            ("+Oo+", "unobservable a; controllable "),
            ("+cC+", "controllable "),
            ("+CFPo+ <Priority> 1 </Priority>", "unobservable a; controllable a"),
            ("+C+ +C+", "controllable a"),
            ("0x3", "controllable a"),
            ("<Forcible/><Observable value='00'/><Controllable value='True'/>", "unobservable a; controllable a"),
            ("<Observable value='false'/><Observable/>", "controllable "),
            ("<Observable value='false'/><Flags value='3'/>", "controllable a"),
        ] {
            for event in [format!("a {attributes}"), format!("<Event name='a'>{attributes}</Event>")] {
                let automaton = read(&format!("<Generator><A>{event}</A><T/></Generator>")).unwrap();
                assert_eq!(summary(&automaton), format!("initial ; final ; {expected}"), "{event}");
            }
        }
    }

    #[test]
    fn text_that_would_be_lost_is_refused() {
        let token_form = [
            ("<A> a +C+ +o+ </A><T/>", "+o+", "does not read flags"),
            ("<A> +o+ a </A><T/>", "+o+", "nothing before it"),
            ("<A> a +C b +o+ </A><T/>", "+", "not closed"),
            ("<A> a <Priority/> <Observable value='0'/> </A><T/>", "<Observable value='0'/>", "in this place"),
            ("<A> a <Unobservable/> </A><T/>", "<Unobservable/>", "close to `<Observable>`"),
            ("<A> a <Observable value='no'/> </A><T/>", "<Observable value='no'/>", "`true` or `false`"),
            ("<A> a <Observable> false </Observable> </A><T/>", "<Observable>", "only a `value`"),
            ("<A> a <Flags value='x'/> </A><T/>", "<Flags value='x'/>", "a number"),
            ("<A> a <Event name='b'/> </A><T/>", "a", "expected `<Event>`"),
            ("<A> 'a b' </A><T/>", "'a b'", "hold a space"),
            ("<T> p a q </T> q a p", "q", "outside all sections"),
            ("<T> p a q </T><M> q </M><I> p </I>", "<I>", "in this place"),
            ("<T> p a q </T><InitialStates> p </InitialStates>", "<InitialStates>", "close to `<InitStates>`"),
            ("<T> p a q </T><Controllable> a </Controllable>", "<Controllable>", "in this place"),
            ("<T> p a q </T></Generator><MarkedStates/><Generator>", "<MarkedStates/>", "in this place"),
            ("<T> 1 a 2 </T><I> 0x1 </I>", "0x1", "nothing before it"),
            ("<T> 1 a 2 </T><M> 1 <Consecutive> 2 1 </Consecutive></M>", "<Consecutive>", "first and the last"),
            ("<T> 1 a p p a 2 </T>", "p", "cannot be mixed"),
            ("<T> 0 a 1 </T>", "0", "index 0"),
            ("<T> true a false </T>", "true", "as an index"),
            ("<S> p q#1 </S><T/>", "q#1", "listed already"),
            ("<S> p q#5 </S><T/>", "q#5", "or none has"),
            ("<S> p <Initial/> </S><T/>", "<Initial/>", "in this place"),
        ];
        let xml_form = [
            ("<StateSet><State name='p'/></StateSet>", "<State name='p'/>", "its `id`"),
            ("<StateSet><state id='1'/></StateSet>", "<state id='1'/>", "expected `<State>`"),
            ("<StateSet><State id='1'><Rate/><Marked/></State></StateSet>", "<Marked/>", "in this place"),
            ("<StateSet><State id='1'/></StateSet><InitStates> 1 </InitStates>", "<InitStates>", "in this place"),
        ];
        for (cases, end) in [(&token_form[..], ""), (&xml_form[..], "<TransitionRelation/>")] {
            for (inside, place, cause) in cases {
                assert_refused(read, &[(&format!("<Generator>{inside}{end}</Generator>"), place, cause)]);
            }
        }
    }

    #[test]
    fn bad_files_are_refused_at_the_place_at_fault() {
        assert_refused(
            read,
            &[
                ("<Generator><T> p a q", "<T>", "never closed"),
                ("<Generator><T> p a q </T><I> p </I><InitStates/></Generator>", "<InitStates/>", "in this place"),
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
