//! The alphabet, and the flags of its events.

use super::passed::{check_name, is_attribute, is_set, number, only_elements, pass_over, required, starts_with_entry};
use super::tree::{Element, Item};
use crate::FormatError;
use crate::lines::error;
use crate::named::{self, Named};

/// The bits of libFAUDES's event flags.
const CONTROLLABLE: u64 = 1;
const OBSERVABLE: u64 = 2;
const DEFAULT: u64 = OBSERVABLE;

/// Each bit, the letter that sets it, and the one that clears it.
const LETTERS: [(u64, char, char); 2] = [(CONTROLLABLE, 'C', 'c'), (OBSERVABLE, 'O', 'o')];

/// No property speaks of these.
const OTHER_FLAGS: [&str; 2] = ["Forcible", "Preemptible"];

pub const FLAGS_HELP: &str = "put an event's flags right after it, in one option such as `+Co+`, or in tags such as \
    `<Controllable/> <Observable value=\"false\"/>`";

pub fn read(text: &str, alphabet: &Element, named: &mut Named) -> Result<(), FormatError> {
    if alphabet.child(&["Event"]).is_some() {
        only_elements(text, alphabet, &["Event"], "<Event name=\"go\"/>")?;
        return alphabet.children().try_for_each(|event| {
            add(text, named, event.written, required(text, event, "name")?, flags(text, &event.items)?)
        });
    }
    starts_with_entry(text, alphabet, "go +C+")?;
    let is_event = |item: &Item| matches!(item, Item::Word { written, .. } if !is_attribute(written));
    for entry in alphabet.items.chunk_by(|_, next| !is_event(next)) {
        let [Item::Word { written, value }, attributes @ ..] = entry else {
            return Err(error(text, entry[0].written(), "expected an event").help("list them by name, as in `go stop`"));
        };
        add(text, named, written, value, flags(text, attributes)?)?;
    }
    Ok(())
}

fn add(text: &str, named: &mut Named, written: &str, name: &str, flags: u64) -> Result<(), FormatError> {
    check_name(text, written, name)?;
    let known = named.events.count() as u32;
    let event = named.events.intern(&named::label(name));
    if event < known {
        return Err(error(text, written, format!("the event `{name}` is listed twice")).help("list each event once"));
    }
    named.unobservable.extend((flags & OBSERVABLE == 0).then_some(event));
    named.controllable.get_or_insert_default().extend((flags & CONTROLLABLE != 0).then_some(event));
    Ok(())
}

fn switched(flags: u64, bit: u64, is_on: bool) -> u64 {
    if is_on { flags | bit } else { flags & !bit }
}

/// libFAUDES reads one option, one number, or the tags that come first. It drops any flags after those.
fn flags(text: &str, attributes: &[Item]) -> Result<u64, FormatError> {
    let (flags, rest) = match attributes {
        [Item::Word { written, .. }, rest @ ..] if is_attribute(written) => (applied(DEFAULT, written), rest),
        _ => tags(text, attributes)?,
    };
    for item in rest {
        match item {
            Item::Word { written, .. } if is_attribute(written) && applied(flags, written) == flags => {}
            Item::Word { written, .. } => {
                return Err(error(text, written, "libFAUDES does not read flags in this place").help(FLAGS_HELP));
            }
            Item::Element(element) => pass_over(text, element, &["Controllable", "Observable", "Flags"], FLAGS_HELP)?,
        }
    }
    Ok(flags)
}

/// The flags after a number or an option. A small letter wins over its capital, in any order. Other letters belong to
/// other flags, or to plug-ins.
fn applied(flags: u64, written: &str) -> u64 {
    let apply = |flags, (bit, set, clear)| {
        if written.contains([set, clear]) { switched(flags, bit, !written.contains(clear)) } else { flags }
    };
    number(written).unwrap_or_else(|| LETTERS.into_iter().fold(flags, apply))
}

/// The flags that the first tags give, of which a later one wins, and what follows those tags.
fn tags<'i, 'a>(text: &str, mut rest: &'i [Item<'a>]) -> Result<(u64, &'i [Item<'a>]), FormatError> {
    let mut flags = DEFAULT;
    while let [Item::Element(tag), after @ ..] = rest {
        flags = match tag.name {
            "Controllable" => switched(flags, CONTROLLABLE, is_set(text, tag)?),
            "Observable" => switched(flags, OBSERVABLE, is_set(text, tag)?),
            "Flags" => tag.attribute("value").and_then(number).ok_or_else(|| {
                error(text, tag.written, "expected a number as the `value`").help("write `<Flags value=\"0x3\"/>`")
            })?,
            name if OTHER_FLAGS.contains(&name) => flags,
            _ => break,
        };
        rest = after;
    }
    Ok((flags, rest))
}
