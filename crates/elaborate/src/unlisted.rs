//! The labels of events that have too many values to list. They are tested against the events' types.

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

/// Whether a program in the system declares an event of this name whose parameters pass a test.
fn declares(system: &System, name: &str, fits: &dyn Fn(&[Type]) -> bool) -> bool {
    match system.kind() {
        SystemKind::Automaton(_) => false,
        SystemKind::Program(program) => {
            program.events.iter().any(|event| event.name == name && fits(&event.parameters))
        }
        SystemKind::Parallel(members) => members.iter().any(|member| declares(member, name, fits)),
        SystemKind::Hide(inner, _)
        | SystemKind::Determinize(inner)
        | SystemKind::Watch([inner, _])
        | SystemKind::Restart(inner, _) => declares(inner, name, fits),
    }
}

/// Whether reading the values in `text` ends as `expected`.
fn reads_as(system: &System, text: &str, expected: &Rest) -> bool {
    let name = event_name(text);
    declares(system, name, &|types| after_list(types.iter(), ["(", ")"], &text[name.len()..]) == *expected)
}

/// A text that stands for the labels of an event which a glob may match, where the glob does not spell the event's name.
/// It is enough that each word of the glob can be part of such a label.
fn loosely_matched(system: &System, name: &str, pieces: &[String]) -> Option<String> {
    let [first, rest @ ..] = pieces else { return None };
    let can_spell = |word: &str, ty: &Type| match ty.scalar() {
        Type::Bool => "true false".contains(word),
        Type::Enum(enumeration) => enumeration.variants.iter().any(|variant| variant.contains(word)),
        _ => word.bytes().all(|byte| byte.is_ascii_digit()),
    };
    let has_words = |types: &[Type]| {
        let mut words = rest.iter().flat_map(|piece| piece.split(['(', ')', '[', ']', ',', ' ', '-']));
        words.all(|word| name.contains(word) || types.iter().any(|ty| can_spell(word, ty)))
    };
    let can_end = rest.last().is_some_and(|last| last.is_empty() || last.ends_with(')'));
    (name.starts_with(first) && can_end && declares(system, name, &has_words))
        .then(|| format!("{name}(*{}", rest.join("*")))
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
    let samples = |pattern: Pattern| match &pattern {
        Pattern::Exact(label) if system.events().find(label).is_none() && has_label(system, label) => {
            vec![label.clone()]
        }
        Pattern::Glob(pieces) if starts_label(system, &pieces[0]) => vec![pieces.join("*")],
        Pattern::Glob(pieces) => {
            let partly = samples(system).filter(|whole| !pattern.matches(whole));
            partly.filter_map(|whole| loosely_matched(system, event_name(&whole), pieces)).collect()
        }
        _ => Vec::new(),
    };
    sets.iter().flat_map(|set| set.patterns()).flat_map(samples).collect()
}
