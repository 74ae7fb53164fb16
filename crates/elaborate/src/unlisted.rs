//! The labels of events that have too many values to list. They are tested against the events' types.

use twinproof_model::program::EventType;
use twinproof_model::{BigInt, EventSet, Pattern, System, SystemKind, Type, Value, event_name};

/// Why a text is not what was wanted.
#[derive(PartialEq)]
enum Mismatch {
    /// It is right as far as it goes.
    CutShort,
    Wrong,
}

/// The text after what was wanted.
type Rest<'t> = Result<&'t str, Mismatch>;

fn after<'t>(wanted: &str, text: &'t str) -> Rest<'t> {
    text.strip_prefix(wanted).ok_or(if wanted.starts_with(text) { Mismatch::CutShort } else { Mismatch::Wrong })
}

fn after_list<'t, 'y>(types: impl Iterator<Item = &'y Type>, [open, close]: [&str; 2], text: &'t str) -> Rest<'t> {
    let mut separators = std::iter::once(open).chain(std::iter::repeat(", ")).zip(types);
    after(close, separators.try_fold(text, |rest, (separator, ty)| after_value(ty, after(separator, rest)?))?)
}

/// Reads what [`Type::show`] writes.
fn after_value<'t>(ty: &Type, text: &'t str) -> Rest<'t> {
    let (field, rest) = text.split_at(text.find([',', ']', ')']).unwrap_or(text.len()));
    let is = |name: &str| if rest.is_empty() { name.starts_with(field) } else { name == field };
    let fits = match ty {
        Type::Array(element, length) => return after_list(std::iter::repeat_n(&**element, *length), ["[", "]"], text),
        Type::Bool => is("true") || is("false"),
        Type::Enum(enumeration) => enumeration.variants.iter().any(|variant| is(variant)),
        _ if rest.is_empty() => field.strip_prefix('-').unwrap_or(field).bytes().all(|byte| byte.is_ascii_digit()),
        _ => field.parse().is_ok_and(|number: BigInt| is(&number.to_string()) && ty.contains(&Value::Int(number))),
    };
    if fits { Ok(rest) } else { Err(Mismatch::Wrong) }
}

/// Whether a program in the system declares the event of `text` so that reading its values ends as `expected`.
fn reads_as(system: &System, text: &str, expected: &Rest) -> bool {
    let name = event_name(text);
    let fits = |event: &EventType| {
        event.name == name && after_list(event.parameters.iter(), ["(", ")"], &text[name.len()..]) == *expected
    };
    match system.kind() {
        SystemKind::Automaton(_) => false,
        SystemKind::Program(program) => program.events.iter().any(fits),
        SystemKind::Parallel(members) => members.iter().any(|member| reads_as(member, text, expected)),
        SystemKind::Hide(inner, _)
        | SystemKind::Determinize(inner)
        | SystemKind::Watch([inner, _])
        | SystemKind::Restart(inner, _) => reads_as(inner, text, expected),
    }
}

/// Whether a label is one of the system's, listed or not. [`System::has_event`] does not look at unlisted values.
pub fn has_label(system: &System, label: &str) -> bool {
    system.events().find(label).is_some() || (system.has_event(label) && reads_as(system, label, &Ok("")))
}

/// Whether the labels of an unlisted event can start with this text, which goes on past the event's name.
pub fn starts_label(system: &System, text: &str) -> bool {
    text.contains('(')
        && system.has_event(&format!("{}(*)", event_name(text)))
        && [Err(Mismatch::CutShort), Ok("")].iter().any(|expected| reads_as(system, text, expected))
}

/// For each unlisted event, `name(*)`.
pub fn samples(system: &System) -> impl Iterator<Item = String> {
    system.unlisted_events().iter().map(|name| format!("{name}(*)")).filter(|label| system.has_event(label))
}

/// A label for each member of the sets that names only some values of an unlisted event.
pub fn singled_out(system: &System, sets: &[&EventSet]) -> Vec<String> {
    if system.unlisted_events().is_empty() {
        return Vec::new();
    }
    let sample = |pattern| match pattern {
        Pattern::Exact(label) if system.events().find(&label).is_none() && has_label(system, &label) => Some(label),
        Pattern::Glob(pieces) if starts_label(system, &pieces[0]) => Some(pieces.join("*")),
        _ => None,
    };
    sets.iter().flat_map(|set| set.patterns()).filter_map(sample).collect()
}
