//! Tables and sets of events. Both compare events, and not the ways in which they are [spelt](crate::label).

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::label::evenly_spaced;
use crate::{Label, TAU, canonical, event_name, event_parts};

/// The number of the silent event in every [`Events`].
pub const SILENT: u32 = 0;

/// A numbering of events. It keeps the first spelling of each, under the canonical one.
#[derive(Clone, Debug)]
pub struct Events {
    spellings: IndexMap<Label, Label, FxBuildHasher>,
    /// The other spellings that have been interned. Readers meet each many times, and respelling it is slow.
    aliases: FxHashMap<Label, u32>,
}

impl Default for Events {
    fn default() -> Self {
        Self { spellings: std::iter::once((TAU.into(), TAU.into())).collect(), aliases: FxHashMap::default() }
    }
}

impl Events {
    pub fn intern(&mut self, label: &str) -> u32 {
        self.find_as_spelt(label).unwrap_or_else(|| {
            let (key, spelt) = (canonical(label), Label::from(label));
            if key == label {
                return self.spellings.insert_full(spelt.clone(), spelt).0 as u32;
            }
            let entry = self.spellings.entry(key.into());
            let event = entry.index() as u32;
            entry.or_insert_with(|| spelt.clone());
            self.aliases.insert(spelt, event);
            event
        })
    }

    pub fn find(&self, label: &str) -> Option<u32> {
        self.find_as_spelt(label).or_else(|| self.find_as_spelt(&canonical(label)))
    }

    fn find_as_spelt(&self, label: &str) -> Option<u32> {
        self.spellings.get_index_of(label).map(|event| event as u32).or_else(|| self.aliases.get(label).copied())
    }

    pub fn label(&self, event: u32) -> &Label {
        &self.spellings[event as usize]
    }

    /// A label as this table spells it, if it has the event.
    pub fn respell(&self, label: Label) -> Label {
        self.find(&label).map_or(label, |event| self.label(event).clone())
    }

    /// How many numbers are in use, the silent event's included.
    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    /// All labels by number, the silent one first.
    pub fn labels(&self) -> impl Iterator<Item = &Label> + Clone {
        self.spellings.values()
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
    /// On the text alone.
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
/// It holds the silent event only where that is listed by name. Each part of a multi-action is in it or not by itself,
/// and a pattern with a `|` is about a whole one. Cheap to clone.
#[derive(Clone, Debug)]
pub struct EventSet(Arc<Shape>);

#[derive(Debug)]
enum Shape {
    Listed {
        exact: FxHashSet<String>,
        names: FxHashSet<String>,
        globs: Vec<Pattern>,
    },
    /// These labels, and no part of another.
    Whole(FxHashSet<String>),
    Union(Vec<EventSet>),
    Intersection(EventSet, EventSet),
    Difference(EventSet, EventSet),
}

impl EventSet {
    pub fn of(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let (mut exact, mut names, mut globs) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for pattern in patterns {
            match pattern {
                Pattern::Exact(text) => _ = exact.insert(canonical(&text).into_owned()),
                Pattern::Name(name) if name == TAU => _ = exact.insert(name),
                Pattern::Name(name) => _ = names.insert(name),
                Pattern::Glob(pieces) => {
                    let spaced: Vec<String> = pieces.iter().map(|piece| evenly_spaced(piece)).collect();
                    globs.extend((spaced != pieces).then_some(Pattern::Glob(spaced)));
                    globs.push(Pattern::Glob(pieces));
                }
            }
        }
        Self(Arc::new(Shape::Listed { exact, names, globs }))
    }

    pub fn exactly<S: AsRef<str>>(labels: impl IntoIterator<Item = S>) -> Self {
        Self(Arc::new(Shape::Whole(labels.into_iter().map(|label| canonical(label.as_ref()).into_owned()).collect())))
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
            Shape::Whole(labels) => labels.iter().cloned().map(Pattern::Exact).collect(),
            Shape::Union(sets) => sets.iter().flat_map(EventSet::patterns).collect(),
            Shape::Intersection(a, b) | Shape::Difference(a, b) => [a.patterns(), b.patterns()].concat(),
        }
    }

    /// Whether it has the event, or any part of it.
    pub fn contains(&self, label: &str) -> bool {
        match label.contains('|') {
            true => event_parts(label).into_iter().any(|part| self.has_part(part, label)),
            false => self.has_part(label, label),
        }
    }

    /// Whether it has some parts of a multi-action and not all.
    pub fn divides(&self, label: &str) -> bool {
        label.contains('|') && self.contains(label) && event_parts(label).iter().any(|part| !self.has_part(part, label))
    }

    /// The label of the parts that it has.
    pub fn share_of(&self, label: &str) -> String {
        event_parts(label).into_iter().filter(|part| self.has_part(part, label)).collect::<Vec<_>>().join("|")
    }

    fn has_part(&self, part: &str, label: &str) -> bool {
        match &*self.0 {
            Shape::Listed { exact, names, globs } => {
                let is_listed = |text: &str| !exact.is_empty() && exact.contains(&*canonical(text));
                let fits = |glob: &Pattern| {
                    let is_whole = matches!(glob, Pattern::Glob(pieces) if pieces.iter().any(|it| it.contains('|')));
                    let text = if is_whole { label } else { part };
                    glob.matches(text) || glob.matches(&canonical(text))
                };
                let loosely = || names.contains(event_name(part)) || globs.iter().any(fits);
                is_listed(part) || (part.len() < label.len() && is_listed(label)) || (label != TAU && loosely())
            }
            Shape::Whole(labels) => !labels.is_empty() && labels.contains(&*canonical(label)),
            Shape::Union(sets) => sets.iter().any(|set| set.has_part(part, label)),
            Shape::Intersection(a, b) => a.has_part(part, label) && b.has_part(part, label),
            Shape::Difference(a, b) => a.has_part(part, label) && !b.has_part(part, label),
        }
    }
}
