//! The labels of events that have too many values to list. They are tested against the events' types, and a few of
//! them stand for all the others.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::program::EventType;
use crate::{BigInt, Label, Numbered, Pattern, System, SystemKind, Type, Value};

/// How many places in patterns, and bytes of labels, the search for samples may handle.
const MAX_WORK: usize = 1 << 28;

impl EventType {
    /// Whether [`Self::label`] gives this text for some values.
    pub fn has_label(&self, label: &str) -> bool {
        label.strip_prefix(&self.name).and_then(|rest| after_list(self.parameters.iter(), ["(", ")"], rest)) == Some("")
    }
}

fn after_list<'t, 'y>(
    types: impl Iterator<Item = &'y Type>,
    [open, close]: [&str; 2],
    text: &'t str,
) -> Option<&'t str> {
    let mut items = std::iter::once(open).chain(std::iter::repeat(", ")).zip(types);
    items.try_fold(text, |rest, (separator, ty)| after_value(ty, rest.strip_prefix(separator)?))?.strip_prefix(close)
}

/// Reads what [`Type::show`] writes, and gives the text after it.
fn after_value<'t>(ty: &Type, text: &'t str) -> Option<&'t str> {
    let (field, rest) = text.split_at(text.find([',', ']', ')']).unwrap_or(text.len()));
    let fits = match ty {
        Type::Array(element, length) => return after_list(std::iter::repeat_n(&**element, *length), ["[", "]"], text),
        Type::Bool => field == "true" || field == "false",
        Type::Enum(enumeration) => enumeration.variants.iter().any(|variant| variant == field),
        _ => field.parse().is_ok_and(|number: BigInt| number.to_string() == field && ty.contains(&Value::Int(number))),
    };
    fits.then_some(rest)
}

impl System {
    /// Labels of its unlisted events, such that each other one matches the same patterns as one of these. `None` if the
    /// patterns tell too many apart.
    pub fn unlisted_samples(&self, mut patterns: Vec<Pattern>) -> Option<Vec<Label>> {
        let (mut events, mut pending) = (Vec::new(), vec![self]);
        while let Some(system) = pending.pop() {
            match system.kind() {
                _ if system.unlisted_events().is_empty() => continue,
                SystemKind::Program(program) => {
                    events.extend(program.events.iter().filter(|it| system.unlisted_events().contains(&it.name)));
                }
                SystemKind::Hide(_, hidden) => patterns.extend(hidden.patterns()),
                _ => {}
            }
            pending.extend(system.operands());
        }
        let (mut sampler, mut labels) =
            (Sampler::new(if events.is_empty() { &[] } else { &patterns }), Numbered::default());
        for event in events {
            let named = sampler.word(&sampler.start(), &event.name)?;
            labels.extend(sampler.list(named, event.parameters.iter(), ["(", ")"])?.into_values());
        }
        Some(labels.into_iter().filter(|label| self.has_event(label)).map(Label::from).collect())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Byte(u8),
    Star,
    End,
}

/// For each sorted list of the places that the patterns can be at, one text that leads there.
type Texts = BTreeMap<Vec<usize>, String>;

/// Runs all patterns at once along all labels of an event, by the subset construction.
struct Sampler {
    /// The patterns, end to end.
    tokens: Vec<Token>,
    work: usize,
}

impl Sampler {
    fn new(patterns: &[Pattern]) -> Self {
        let mut tokens = Vec::new();
        for pattern in patterns {
            let pieces = match pattern {
                Pattern::Exact(text) => std::slice::from_ref(text),
                Pattern::Glob(pieces) => pieces,
                Pattern::Name(_) => continue,
            };
            let pieces: Vec<Vec<Token>> = pieces.iter().map(|piece| piece.bytes().map(Token::Byte).collect()).collect();
            tokens.extend(pieces.join(&Token::Star).into_iter().chain([Token::End]));
        }
        Self { tokens, work: 0 }
    }

    fn start(&self) -> Texts {
        let firsts = (0..self.tokens.len()).filter(|place| *place == 0 || self.tokens[place - 1] == Token::End);
        [(self.past_stars(firsts), String::new())].into()
    }

    /// A star may match nothing. The places must not fall.
    fn past_stars(&self, places: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut all: Vec<usize> = Vec::new();
        for place in places {
            let stars = self.tokens[place..].iter().take_while(|token| **token == Token::Star).count();
            all.extend(all.last().map_or(place, |last| place.max(last + 1))..=place + stars);
        }
        all
    }

    fn word(&mut self, texts: &Texts, word: &str) -> Option<Texts> {
        self.any_word(texts, [word])
    }

    fn any_word(&mut self, texts: &Texts, words: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Texts> {
        let mut longer = Texts::new();
        for word in words {
            for (places, text) in texts {
                self.work += text.len() / 8 + (1 + places.len()) * (1 + word.as_ref().len());
                let read = |places: Vec<usize>, byte| {
                    self.past_stars(places.into_iter().filter_map(|place| match self.tokens[place] {
                        Token::Star => Some(place),
                        token => (token == Token::Byte(byte)).then_some(place + 1),
                    }))
                };
                longer
                    .entry(word.as_ref().bytes().fold(places.clone(), read))
                    .or_insert_with(|| text.clone() + word.as_ref());
            }
        }
        (self.work < MAX_WORK).then_some(longer)
    }

    fn list<'y>(
        &mut self,
        texts: Texts,
        types: impl Iterator<Item = &'y Type>,
        [open, close]: [&str; 2],
    ) -> Option<Texts> {
        let mut items = std::iter::once(open).chain(std::iter::repeat(", ")).zip(types);
        let texts = items.try_fold(texts, |texts, (separator, ty)| {
            self.word(&texts, separator).and_then(|texts| self.value(texts, ty))
        })?;
        self.word(&texts, close)
    }

    fn value(&mut self, texts: Texts, ty: &Type) -> Option<Texts> {
        // No value has a `)`, so none brings a pattern on that waits for one.
        let is_settled = |place: &usize| {
            matches!(self.tokens[*place..].iter().find(|it| **it != Token::Star), Some(Token::End | Token::Byte(b')')))
        };
        match ty {
            _ if texts.keys().flatten().all(is_settled) => self.word(&texts, &ty.show(&ty.least_value())),
            Type::Array(element, length) => self.list(texts, std::iter::repeat_n(&**element, *length), ["[", "]"]),
            Type::Bool => self.any_word(&texts, ["false", "true"]),
            Type::Enum(enumeration) => self.any_word(&texts, &enumeration.variants),
            _ => {
                let (low, high) = ty.bounds().unwrap_or((-i128::MAX, i128::MAX));
                let negative = self.word(&texts, "-")?;
                let negative = self.numerals(&negative, (-high).max(1)..=-low)?;
                Some(either(self.numerals(&texts, low.max(0)..=high)?, negative))
            }
        }
    }

    /// For a range of numbers that are not negative.
    fn numerals(&mut self, texts: &Texts, range: RangeInclusive<i128>) -> Option<Texts> {
        let (mut all, mut low) = (Texts::new(), Some(*range.start()));
        while let Some(first) = low.filter(|low| low <= range.end()) {
            let longer = 10i128.checked_pow(first.to_string().len() as u32);
            let last = longer.map_or(*range.end(), |longer| (longer - 1).min(*range.end()));
            all = either(all, self.digits(texts.clone(), &first.to_string(), &last.to_string())?);
            low = longer;
        }
        Some(all)
    }

    /// For the numerals from one to another of the same length.
    fn digits(&mut self, texts: Texts, low: &str, high: &str) -> Option<Texts> {
        let (Some(first), Some(last)) = (low.chars().next(), high.chars().next()) else { return Some(texts) };
        let [zeros, nines] = ["0", "9"].map(|digit| digit.repeat(low.len() - 1));
        let rests = |digit: char| {
            (if digit == first { &low[1..] } else { &zeros[..] }, if digit == last { &high[1..] } else { &nines[..] })
        };
        let (digits, mut all) = (Vec::from_iter(first..=last), Texts::new());
        for alike in digits.chunk_by(|a, b| rests(*a) == rests(*b)) {
            let (texts, (low, high)) = (self.any_word(&texts, alike.iter().map(char::to_string))?, rests(alike[0]));
            all = either(all, self.digits(texts, low, high)?);
        }
        Some(all)
    }
}

/// Of two texts for the same places, the first stays.
fn either(first: Texts, mut second: Texts) -> Texts {
    second.extend(first);
    second
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;

    #[test]
    fn samples_match_the_patterns_in_all_the_ways_that_labels_do() {
        for seed in 0..300 {
            let rng = &mut Rng::with_seed(seed);
            let low = rng.i64(-130..130);
            let types = [Type::Range { low, high: low + rng.i64(0..250) }, Type::Array(Type::Bool.into(), 2)];
            let event = EventType { name: "e".into(), parameters: rng.choose_multiple(types, 1 + seed as usize % 2) };
            let labels: Vec<String> = event.labels().unwrap().into_iter().map(|label| label.to_string()).collect();
            let pattern = |_| {
                let label = &labels[rng.usize(..labels.len())];
                let text: String = label.chars().map(|c| rng.choice([c, c, c, c, c, '*', '*', '1']).unwrap()).collect();
                let pieces: Vec<String> = text.split('*').map(String::from).collect();
                if pieces.len() == 1 { Pattern::Exact(text) } else { Pattern::Glob(pieces) }
            };
            let patterns: Vec<Pattern> = (0..4).map(pattern).collect();
            let mut sampler = Sampler::new(&patterns);
            let named = sampler.word(&sampler.start(), "e").unwrap();
            let samples = sampler.list(named, event.parameters.iter(), ["(", ")"]).unwrap();
            let matches = |label: &String| patterns.iter().map(|it| it.matches(label)).collect::<Vec<_>>();
            assert!(samples.values().all(|label| labels.contains(label)), "seed {seed}");
            assert!(labels.iter().all(|label| event.has_label(label) && !event.has_label(&label.replace('(', "(0"))));
            assert_eq!(
                samples.values().map(matches).collect::<BTreeSet<_>>(),
                labels.iter().map(matches).collect(),
                "seed {seed}: {patterns:?}"
            );
        }
    }
}
