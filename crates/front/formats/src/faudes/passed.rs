//! What plug-ins add is passed over. This keeps the model's own text from being passed over with it.

use twinproof_source::nearest;

use super::tree::{Element, Item};
use crate::FormatError;
use crate::lines::error;

/// A tag is taken for a misspelt one if at most one in so many letters differs.
const LETTERS_PER_SLIP: usize = 3;

pub fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// An option or flags, which belong to the item before them.
pub fn is_attribute(written: &str) -> bool {
    written.starts_with('+') || (written.starts_with("0x") && number(written).is_some())
}

/// Fails if an element that has no effect where it stands is one of the `tags`, or nearly so.
pub fn pass_over(text: &str, element: &Element, tags: &[&str], help: &str) -> Result<(), FormatError> {
    let near = nearest(element.name, tags).filter(|(distance, _)| *distance <= element.name.len() / LETTERS_PER_SLIP);
    let message = match near.map(|(_, tag)| *tag) {
        None => return Ok(()),
        Some(tag) if tag == element.name => format!("libFAUDES does not read `<{tag}>` in this place"),
        Some(tag) => format!("libFAUDES does not know this tag, which is close to `<{tag}>`"),
    };
    Err(error(text, element.written, message).help(help))
}

/// Fails unless a list has only elements with the `tags`, as `example` shows them.
pub fn only_elements(text: &str, list: &Element, tags: &[&str], example: &str) -> Result<(), FormatError> {
    let is_entry = |item: &&Item| matches!(item, Item::Element(element) if tags.contains(&element.name));
    let Some(stray) = list.items.iter().find(|item| !is_entry(item)) else { return Ok(()) };
    let message = format!("expected `<{}>`, since this list is in the XML form", tags[0]);
    Err(error(text, stray.written(), message).help(format!("write each entry as in `{example}`")))
}

/// Fails if a list in the token form starts with what can only follow an entry.
pub fn starts_with_entry(text: &str, list: &Element, example: &str) -> Result<(), FormatError> {
    let first = match list.items.first() {
        Some(Item::Word { written, .. }) if is_attribute(written) => written,
        Some(Item::Element(element)) if element.name != "Consecutive" => element.written,
        _ => return Ok(()),
    };
    let error = error(text, first, "this attribute has nothing before it to belong to");
    Err(error.help(format!("start the list with an entry, as in `{example}`")))
}

/// Whether a tag such as `<Marked/>` is on.
pub fn is_set(text: &str, element: &Element) -> Result<bool, FormatError> {
    let value = match element.attribute("value") {
        None | Some("true" | "True") => Some(true),
        Some("false" | "False") => Some(false),
        Some(other) => number(other).map(|number| number != 0),
    };
    value.filter(|_| element.items.is_empty() && element.keys().all(|key| key == "value")).ok_or_else(|| {
        let error = error(text, element.written, "expected only a `value` here, which is `true` or `false`");
        error.help(format!("write `<{0}/>` or `<{0} value=\"false\"/>`", element.name))
    })
}

pub fn required<'e>(text: &str, element: &'e Element, name: &str) -> Result<&'e str, FormatError> {
    element.attribute(name).ok_or_else(|| {
        let error = error(text, element.written, format!("this needs the attribute `{name}`"));
        error.help(format!("write `<{} {name}=\"...\">`", element.name))
    })
}

/// Fails if libFAUDES refuses the name of a state or an event. A lost quote gives such a name.
pub fn check_name(text: &str, written: &str, name: &str) -> Result<(), FormatError> {
    if !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '#') {
        return Ok(());
    }
    let error = error(text, written, "a name cannot be empty, or hold a space or a `#`");
    Err(error
        .help("write it as in `door_open`; only a state in the list of states can end in an index, as in `idle#7`"))
}
