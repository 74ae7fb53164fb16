//! Labels as values, and which values of an event are observable.

use std::collections::BTreeSet;

use twinproof_model::program::EventType;
use twinproof_model::{
    BigInt, BinaryOp, EventSet, Expr, ExprKind, Halt, Label, Pattern, Type, Value, canonical, event_name,
};
use twinproof_source::Span;

/// More labels of an event are not gone through if patterns tell which of them a set has.
const FEW_LABELS: usize = 256;

/// Reads the scalars in what follows an event's name, such as `(1, [true, false])`. `large` is given the position and
/// the value of an `int` past 64 bits, and says what stands for it.
pub fn read_scalars(
    event: &EventType,
    text: &str,
    scalars: &mut Vec<i128>,
    large: impl Fn(usize, BigInt) -> Option<i128>,
) -> Option<()> {
    scalars.clear();
    if event.parameters.is_empty() {
        return text.is_empty().then_some(());
    }
    let mut words = text.strip_prefix('(')?.strip_suffix(')')?.as_bytes().split(|byte| *byte == b',');
    for ty in &event.parameters {
        for _ in 0..ty.scalar_count() {
            let mut word = str::from_utf8(words.next()?.trim_ascii()).ok()?;
            if let Type::Array(..) = ty {
                word = word.trim_matches(['[', ']', ' ']);
            }
            scalars.push(match ty.scalar() {
                Type::Int if let Ok(number) = word.parse::<i64>() => number.into(),
                Type::Int => large(scalars.len(), word.parse().ok()?)?,
                Type::Bool => word.parse::<bool>().ok()?.into(),
                Type::Enum(enumeration) => enumeration.variants.iter().position(|variant| variant == word)? as i128,
                finite => {
                    let (low, high) = finite.bounds()?;
                    word.parse().ok().filter(|number| (low..=high).contains(number))?
                }
            });
        }
    }
    words.next().is_none().then_some(())
}

/// The values for which an event has this label, if none is past 128 bits.
pub fn read_values(event: &EventType, label: &str) -> Option<Vec<Value>> {
    let (label, mut scalars) = (canonical(label), Vec::new());
    read_scalars(event, label.strip_prefix(&event.name)?, &mut scalars, |_, large| large.try_into().ok())?;
    Some(assembled(event, &scalars)).filter(|values| *event.label(values) == *label)
}

/// Which values of one event the observer sees.
#[derive(Clone, Debug)]
pub struct Sight {
    pub usually: bool,
    /// The rows of scalars for which it is the other way round.
    pub exceptions: BTreeSet<Vec<i128>>,
}

impl Sight {
    pub fn of(event: &EventType, observable: &EventSet) -> Result<Self, Halt> {
        let unclear = || {
            let name = &event.name;
            Halt::Unsupported(format!("the values of `{name}` are told apart by a pattern or past 64 bits"))
        };
        let is_named = named_labels(event, observable).is_some_and(|named| named.len() <= FEW_LABELS);
        let (labels, usually) = match if is_named { event.labels_up_to(FEW_LABELS as u64) } else { event.labels() } {
            Some(labels) => {
                let usually = 2 * labels.iter().filter(|label| observable.contains(label)).count() > labels.len();
                (labels, usually)
            }
            None => (named_labels(event, observable).ok_or_else(unclear)?, observable.contains(&any_label(event))),
        };
        let (mut exceptions, is_large) = (BTreeSet::new(), std::cell::Cell::new(false));
        for label in labels.iter().filter(|label| observable.contains(label) != usually) {
            let mut scalars = Vec::new();
            let large = |_, _| is_large.replace(true).then_some(0);
            let is_read = read_scalars(event, &label[event.name.len()..], &mut scalars, large).is_some();
            if is_large.get() {
                return Err(unclear());
            } else if is_read && event.label(&assembled(event, &scalars)) == *label {
                exceptions.insert(scalars);
            }
        }
        Ok(Self { usually, exceptions })
    }

    #[inline]
    pub fn sees(&self, scalars: &[i128]) -> bool {
        self.usually != self.exceptions.contains(scalars)
    }

    pub fn sees_some(&self) -> bool {
        self.usually || !self.exceptions.is_empty()
    }

    /// That these values are one of the exceptions.
    pub(crate) fn is_exception(&self, event: &EventType, values: &[Expr], span: Span) -> Expr {
        let matches = |row: &Vec<i128>| {
            let equal = |(expr, value): (&Expr, Value)| {
                let constant = Expr::constant(value, expr.ty().clone(), span);
                Expr::new(ExprKind::Binary(BinaryOp::Equal, expr.clone(), constant), Type::Bool, span)
            };
            Expr::join(BinaryOp::And, &values.iter().zip(assembled(event, row)).map(equal).collect::<Vec<_>>(), span)
        };
        Expr::join(BinaryOp::Or, &self.exceptions.iter().map(matches).collect::<Vec<_>>(), span)
    }
}

fn assembled(event: &EventType, scalars: &[i128]) -> Vec<Value> {
    let mut scalars = scalars.iter().copied();
    event.parameters.iter().map(|ty| ty.assemble(&mut || scalars.next().unwrap_or(0))).collect()
}

/// A label with values that only a star matches.
fn any_label(event: &EventType) -> String {
    format!("{}(\0)", event.name)
}

/// The labels of the event that the set spells out, unless one of its patterns may match some values and not others.
fn named_labels(event: &EventType, set: &EventSet) -> Option<Vec<Label>> {
    let (opening, mut labels) = (format!("{}(", event.name), Vec::new());
    for pattern in set.patterns() {
        match &pattern {
            Pattern::Exact(label) if event_name(label) == event.name => labels.push(label.as_str().into()),
            Pattern::Glob(pieces) if !pattern.matches(&any_label(event)) => {
                let (first, last) = (pieces.first()?, pieces.last()?);
                let may_start = first.starts_with(&opening) || opening.starts_with(first);
                (!may_start || !(last.is_empty() || last.ends_with(')'))).then_some(())?;
            }
            _ => {}
        }
    }
    Some(labels)
}
