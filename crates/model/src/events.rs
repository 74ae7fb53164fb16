//! Events, and sets of them. An event is its label: two systems share an event if they spell it alike.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::Numbered;

/// An event with its values, such as `send(1, true)`.
pub type Label = Arc<str>;

/// The label of the silent event.
pub const TAU: &str = "tau";

/// The number of the silent event in every [`Events`].
pub const SILENT: u32 = 0;

/// A numbering of labels.
#[derive(Clone, Debug)]
pub struct Events(Numbered<Label>);

impl Default for Events {
    fn default() -> Self {
        Self(std::iter::once(TAU.into()).collect())
    }
}

impl Events {
    pub fn intern(&mut self, label: &str) -> u32 {
        self.find(label).unwrap_or_else(|| self.0.insert_full(label.into()).0 as u32)
    }

    pub fn find(&self, label: &str) -> Option<u32> {
        self.0.get_index_of(label).map(|event| event as u32)
    }

    pub fn label(&self, event: u32) -> &Label {
        &self.0[event as usize]
    }

    /// How many numbers are in use, the silent event's included.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// All labels by number, the silent one first.
    pub fn labels(&self) -> impl Iterator<Item = &Label> + Clone {
        self.0.iter()
    }

    /// All labels but the silent one.
    pub fn audible(&self) -> impl Iterator<Item = &Label> + Clone {
        self.labels().skip(1)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Events {
    fn from_iter<I: IntoIterator<Item = S>>(labels: I) -> Self {
        let mut events = Self::default();
        labels.into_iter().for_each(|label| _ = events.intern(label.as_ref()));
        events
    }
}

/// A label without its values, which are written `name(1)` or, in CADP's style, `name !1`.
pub fn event_name(label: &str) -> &str {
    let before_brackets = label.split('(').next().unwrap_or(label);
    before_brackets.split(" !").next().unwrap_or(label)
}

/// One member of a set of events or states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Exact(String),
    /// That name, with any values.
    Name(String),
    /// Two or more pieces of text with anything between them.
    Glob(Vec<String>),
}

impl Pattern {
    pub fn matches(&self, label: &str) -> bool {
        match self {
            Pattern::Exact(text) => label == text,
            Pattern::Name(name) => event_name(label) == name,
            Pattern::Glob(pieces) => {
                let [first, middle @ .., last] = &pieces[..] else { return false };
                let inside = label.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
                inside
                    .and_then(|inside| middle.iter().try_fold(inside, |rest, p| Some(rest.split_once(p)?.1)))
                    .is_some()
            }
        }
    }
}

/// A set of events, kept as a test on labels so that it also serves systems with infinitely many.
///
/// It holds the silent event only where that is listed by name. Cheap to clone.
#[derive(Clone, Debug)]
pub struct EventSet(Arc<Shape>);

#[derive(Debug)]
enum Shape {
    Listed { exact: FxHashSet<String>, names: FxHashSet<String>, globs: Vec<Pattern> },
    Union(Vec<EventSet>),
    Intersection(EventSet, EventSet),
    Difference(EventSet, EventSet),
}

impl EventSet {
    pub fn of(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let (mut exact, mut names, mut globs) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for pattern in patterns {
            match pattern {
                Pattern::Exact(text) => _ = exact.insert(text),
                Pattern::Name(name) if name == TAU => _ = exact.insert(name),
                Pattern::Name(name) => _ = names.insert(name),
                Pattern::Glob(_) => globs.push(pattern),
            }
        }
        Self(Arc::new(Shape::Listed { exact, names, globs }))
    }

    pub fn exactly<S: AsRef<str>>(labels: impl IntoIterator<Item = S>) -> Self {
        Self::of(labels.into_iter().map(|label| Pattern::Exact(label.as_ref().to_owned())))
    }

    /// Every event but the silent one.
    pub fn all() -> Self {
        Self::of([Pattern::Glob(vec![String::new(); 2])])
    }

    pub fn union(sets: Vec<EventSet>) -> Self {
        Self(Arc::new(Shape::Union(sets)))
    }

    pub fn intersection(&self, other: &EventSet) -> Self {
        Self(Arc::new(Shape::Intersection(self.clone(), other.clone())))
    }

    pub fn without(&self, other: &EventSet) -> Self {
        Self(Arc::new(Shape::Difference(self.clone(), other.clone())))
    }

    pub fn complement(&self) -> Self {
        Self::all().without(self)
    }

    /// The labels and the patterns with stars that it is built from. Nothing else tells an event's values apart.
    pub fn patterns(&self) -> Vec<Pattern> {
        match &*self.0 {
            Shape::Listed { exact, globs, .. } => {
                exact.iter().cloned().map(Pattern::Exact).chain(globs.clone()).collect()
            }
            Shape::Union(sets) => sets.iter().flat_map(EventSet::patterns).collect(),
            Shape::Intersection(a, b) | Shape::Difference(a, b) => [a.patterns(), b.patterns()].concat(),
        }
    }

    pub fn contains(&self, label: &str) -> bool {
        match &*self.0 {
            Shape::Listed { exact, names, globs } => {
                let loosely = || names.contains(event_name(label)) || globs.iter().any(|glob| glob.matches(label));
                exact.contains(label) || (label != TAU && loosely())
            }
            Shape::Union(sets) => sets.iter().any(|set| set.contains(label)),
            Shape::Intersection(a, b) => a.contains(label) && b.contains(label),
            Shape::Difference(a, b) => a.contains(label) && !b.contains(label),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn glob(text: &str) -> Pattern {
        Pattern::Glob(text.split('*').map(String::from).collect())
    }

    #[test]
    fn the_pieces_of_a_glob_do_not_overlap() {
        assert!(glob("ab*ba").matches("abba") && !glob("ab*ba").matches("aba"));
        assert!(glob("*a*a*").matches("banana") && !glob("*a*a*").matches("bran"));
    }

    #[test]
    fn a_name_stands_for_any_values_and_no_longer_name() {
        let set = EventSet::of([Pattern::Name("send".into())]);
        assert!(["send", "send(1, x)", "send !1 !2"].iter().all(|label| set.contains(label)));
        assert!(!["sender", "resend(1)", "send it"].iter().any(|label| set.contains(label)));
    }

    #[test]
    fn only_its_name_puts_the_silent_event_in_a_set() {
        assert!(!EventSet::all().contains(TAU) && !EventSet::exactly(["a"]).complement().contains(TAU));
        assert!(EventSet::of([Pattern::Name(TAU.into())]).contains(TAU));
    }
}
