//! Events that have too many values to list. A label is tested against their types, and a few samples stand for all
//! their labels. That works since a set can tell values apart only by naming them.

use rustc_hash::FxHashSet;

use crate::program::EventType;
use crate::{BigInt, Label, Numbered, Pattern, System, SystemKind, Type, Value, event_name, event_values};

const MAX_SAMPLES: usize = 1 << 18;

/// What stands between the values in a label.
const PUNCTUATION: [char; 6] = ['(', ')', '[', ']', ',', ' '];

impl EventType {
    /// Whether it is this event with some values.
    pub fn has_label(&self, label: &str) -> bool {
        let fits = |values: Vec<String>| {
            values.len() == self.parameters.len()
                && self.parameters.iter().zip(&values).all(|(ty, it)| is_value(ty, it))
        };
        event_name(label) == self.name && fits(event_values(label))
    }

    /// Labels such that each other one matches the same patterns as one of these. `None` if a pattern looks into a value.
    fn samples(&self, patterns: &[Pattern]) -> Option<Vec<Label>> {
        let (opening, mut samples) = (format!("{}(", self.name), Vec::new());
        let (mut words, mut has_star) = (Numbered::<&str>::default(), false);
        for pattern in patterns {
            match pattern {
                Pattern::Exact(label) if self.has_label(label) => samples.push(Label::from(&**label)),
                Pattern::Glob(pieces) if let [first, .., last] = &pieces[..] => {
                    let may_start = first.starts_with(&opening) || opening.starts_with(first);
                    if may_start && (last.is_empty() || last.ends_with(')')) {
                        words.extend(self.whole_words(pieces)?);
                        has_star = true;
                    }
                }
                _ => {}
            }
        }
        let mut named: FxHashSet<String> = samples.iter().flat_map(|label| event_values(label)).collect();
        named.extend(words.iter().map(|word| (*word).to_owned()));
        let mut rows = vec![Vec::new()];
        for ty in &self.parameters {
            let has_letters = has_star && matches!(ty, Type::Bool | Type::Enum(_));
            let unnamed = values_near_zero(ty).take(named.len() + 1).find(|it| !named.contains(it));
            let values: Vec<String> = match unnamed.filter(|_| !has_letters) {
                Some(other) => {
                    words.iter().filter(|it| is_value(ty, it)).map(|it| it.to_string()).chain([other]).collect()
                }
                None => values_near_zero(ty).collect(),
            };
            (rows.len() * values.len() <= MAX_SAMPLES).then_some(())?;
            let longer = |row: &Vec<String>| {
                values.iter().map(|it| [&row[..], std::slice::from_ref(it)].concat()).collect::<Vec<_>>()
            };
            rows = rows.iter().flat_map(longer).collect();
        }
        samples.extend(rows.iter().map(|row| Label::from(format!("{opening}{})", row.join(", ")))));
        Some(samples)
    }

    /// The words of a pattern with stars, unless one could match a piece of a number or of an array.
    fn whole_words<'p>(&self, pieces: &'p [String]) -> Option<Vec<&'p str>> {
        let elements = || self.parameters.iter().filter(|ty| matches!(ty, Type::Array(..))).map(Type::scalar);
        let mut words = Vec::new();
        for (number, piece) in pieces.iter().enumerate() {
            let own: Vec<&str> = piece.split(PUNCTUATION).collect();
            for (position, word) in own.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
                let touches_star =
                    (position == 0 && number > 0) || (position + 1 == own.len() && number + 1 < pieces.len());
                let is_digits = word.chars().all(|it| it.is_ascii_digit() || it == '-');
                let is_in_array = elements().any(|ty| is_value(ty, word) || touches_star && !ty.is_number());
                let may_be_element = is_in_array && (number > 0 || piece.contains('[')) && !self.name.contains(word);
                (!(touches_star && is_digits || may_be_element)).then(|| words.push(*word))?;
            }
        }
        Some(words)
    }

    /// Labels at and just past the ends of its types, which show how it overlaps with another event of its name.
    fn corners(&self) -> Vec<Label> {
        let ends = |ty: &Type| ty.scalar().bounds().unwrap_or((i128::MIN / 2, i128::MAX / 2));
        let filled = |ty: &Type, number: i128| ty.assemble(&mut || number);
        let least: Vec<Value> = self.parameters.iter().map(|ty| filled(ty, ends(ty).0)).collect();
        let mut rows = vec![self.parameters.iter().map(|ty| filled(ty, ends(ty).1)).collect(), least.clone()];
        for (position, ty) in self.parameters.iter().enumerate() {
            let (low, high) = ends(ty);
            for number in [high, low - 1, high + 1] {
                rows.push_mut(least.clone())[position] = filled(ty, number);
            }
        }
        rows.iter().map(|row| self.label(row)).collect()
    }
}

/// Whether [`Type::show`] writes this text for a value.
fn is_value(ty: &Type, text: &str) -> bool {
    match ty {
        Type::Bool => text == "true" || text == "false",
        Type::Enum(enumeration) => enumeration.variants.iter().any(|variant| variant == text),
        Type::Array(element, length) => {
            let items = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let items = items.map(|items| event_values(&format!("({items})"))).unwrap_or_default();
            items.len() == *length && items.iter().all(|item| is_value(element, item))
        }
        _ => text.parse().is_ok_and(|number: BigInt| number.to_string() == text && ty.contains(&Value::Int(number))),
    }
}

/// The values of a type as they are written, from zero up and round again.
fn values_near_zero(ty: &Type) -> impl Iterator<Item = String> {
    let (low, high) = ty.scalar().bounds().unwrap_or((0, u64::MAX.into()));
    let (size, zero) = (high - low + 1, 0.clamp(low, high) - low);
    (0..ty.cardinality().unwrap_or(u64::MAX)).map(move |position| {
        let mut rest = i128::from(position);
        ty.show(&ty.assemble(&mut || {
            let digit = rest % size;
            rest /= size;
            low + (zero + digit) % size
        }))
    })
}

impl System {
    /// The types of its unlisted events, and the patterns by which some of their labels are hidden.
    fn unlisted_types(&self) -> (Vec<&EventType>, Vec<Pattern>) {
        let (mut events, mut patterns, mut pending) = (Vec::new(), Vec::new(), vec![self]);
        while let Some(system) = pending.pop() {
            match system.kind() {
                _ if system.unlisted_events().is_empty() => continue,
                _ if let Some(program) = system.code() => {
                    events.extend(program.events.iter().filter(|it| system.unlisted_events().contains(&it.name)));
                }
                SystemKind::Hide(_, hidden) => patterns.extend(hidden.patterns()),
                _ => {}
            }
            pending.extend(system.operands());
        }
        (events, patterns)
    }

    /// Labels of its unlisted events, such that each other one matches the same patterns as one of these. `None` if a
    /// pattern looks into their values, or names too many.
    pub fn unlisted_samples(&self, patterns: Vec<Pattern>) -> Option<Vec<Label>> {
        let (events, hidden) = self.unlisted_types();
        let (patterns, mut labels) = ([patterns, hidden].concat(), Numbered::default());
        for event in events {
            labels.extend(event.samples(&patterns)?);
        }
        Some(labels.into_iter().filter(|label| self.has_event(label)).collect())
    }

    /// Labels at and just past the ends of the types of its unlisted events.
    pub fn unlisted_corners(&self) -> Vec<Label> {
        self.unlisted_types().0.into_iter().flat_map(EventType::corners).collect()
    }
}
