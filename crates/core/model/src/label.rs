//! An event is a name with values. Its label spells it as its file does: `send(1, true)`, `send(1,true)` and CADP's
//! `send !1 !true` are one event. A label such as `a|b(1)` is a multi-action of mCRL2, whose parts have no order.

use std::borrow::Cow;
use std::sync::Arc;

pub type Label = Arc<str>;

/// The label of the silent event.
pub const TAU: &str = "tau";

/// The name of a label that is no multi-action.
pub fn event_name(label: &str) -> &str {
    let before_brackets = label.split('(').next().unwrap_or(label);
    let name = before_brackets.split(" !").next().unwrap_or(label);
    if name.len() < label.len() { name.trim_end() } else { name }
}

/// Its values, each in [`canonical`] spelling.
pub fn event_values(label: &str) -> Vec<String> {
    let label = canonical(label);
    let inside = label[event_name(&label).len()..].strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inside.into_iter().flat_map(|inside| split_outside_brackets(inside, ", ")).map(str::to_owned).collect()
}

/// The parts of a multi-action. Any other label is its only part.
pub fn event_parts(label: &str) -> Vec<&str> {
    let parts = if label.contains('|') { split_outside_brackets(label, "|") } else { Vec::new() };
    let parts: Vec<&str> = parts.into_iter().map(str::trim).collect();
    if parts.len() < 2 || parts.contains(&"") { vec![label] } else { parts }
}

pub fn is_same_event(first: &str, second: &str) -> bool {
    first == second || canonical(first) == canonical(second)
}

/// The one spelling that all labels of an event have in common. It is the one that programs use.
pub fn canonical(label: &str) -> Cow<'_, str> {
    let bytes = label.as_bytes();
    let is_plain = |(at, byte): (usize, &u8)| match byte {
        b',' => bytes.get(at + 1) == Some(&b' '),
        b' ' => at > 0 && bytes[at - 1] == b',',
        other => *other != b'|',
    };
    if bytes.iter().enumerate().all(is_plain) {
        return label.into();
    }
    let mut parts: Vec<String> = event_parts(label).into_iter().map(canonical_part).collect();
    parts.sort_unstable();
    parts.join("|").into()
}

fn canonical_part(part: &str) -> String {
    let name = event_name(part);
    match part[name.len()..].trim_start() {
        _ if name.contains(' ') => part.to_owned(),
        values if values.starts_with('(') => name.to_owned() + &evenly_spaced(values),
        values if let Some(offers) = values.strip_prefix('!') => {
            name.to_owned() + &evenly_spaced(&format!("({})", split_outside_brackets(offers, " !").join(",")))
        }
        _ => part.to_owned(),
    }
}

/// With one space after each comma and no other beside a comma or a bracket, outside quotes.
pub(crate) fn evenly_spaced(text: &str) -> String {
    let (mut spaced, mut is_quoted) = (String::with_capacity(text.len()), false);
    for character in text.chars() {
        is_quoted ^= character == '"';
        match character {
            _ if is_quoted => spaced.push(character),
            ' ' if spaced.ends_with(['(', '[']) || spaced.ends_with(", ") => {}
            '(' | ')' | '[' | ']' | ',' => {
                let kept = if spaced.ends_with(", ") { spaced.len() } else { spaced.trim_end_matches(' ').len() };
                spaced.truncate(kept);
                spaced.push(character);
                spaced.extend((character == ',').then_some(' '));
            }
            _ => spaced.push(character),
        }
    }
    spaced
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, character) in text.char_indices() {
        is_quoted ^= character == '"';
        match character {
            _ if is_quoted || at < start => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ if depth == 0 && text[at..].starts_with(separator) => {
                pieces.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_one_event_meet_and_other_text_stays_apart() {
        for (written, common) in [
            ("m(1,1)", "m(1, 1)"),
            ("m ( 1 , [a,b] )", "m(1, [a, b])"),
            ("m !1 !CONS (a,b)", "m(1, CONS(a, b))"),
            ("b(2) | a(1,\"x,y|z\")", "a(1, \"x,y|z\")|b(2)"),
            ("m(a b)", "m(a b)"),
            ("turn twice", "turn twice"),
            ("a1 & !a2", "a1 & !a2"),
            ("a||b", "a||b"),
            ("or(a|b)", "or(a|b)"),
        ] {
            assert_eq!(canonical(written), common);
            assert_eq!(canonical(common), common);
        }
        assert_eq!(event_values("m !1 !f(a,b)"), ["1", "f(a, b)"]);
        assert!(event_values("m").is_empty());
    }
}
