//! Phrases that the notes of all engines and the reports share.

/// The note on a verdict that says less than it seems to. It fits either verdict.
pub fn empty_reason(reason: &str) -> String {
    format!("This is for an empty reason: {reason}.")
}

pub fn no_initial_state(system: &str) -> String {
    empty_reason(&format!("`{system}` has no initial state"))
}

/// "a, b and c".
pub fn in_prose(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// The same, with a count in place of all but the first few.
pub fn a_few(mut items: Vec<String>) -> String {
    const MOST: usize = 6;
    if items.len() > MOST {
        let rest = items.split_off(MOST - 1);
        items.push(format!("{} more", rest.len()));
    }
    in_prose(items)
}

/// "In `S`, the step `a` and the step `b` never happen." The scope starts the sentence.
pub fn never_happen(scope: &str, things: Vec<String>) -> Option<String> {
    let verb = if things.len() == 1 { "happens" } else { "happen" };
    (!things.is_empty()).then(|| format!("{scope}, {} never {verb}.", a_few(things)))
}

/// The note on a verdict whose certificate could not be made.
pub fn no_certificate(reason: impl std::fmt::Display) -> String {
    format!("There is no certificate, because {reason}.")
}
