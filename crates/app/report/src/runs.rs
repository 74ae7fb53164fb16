//! Words for runs and traces.

use twinproof_model::{Run, State, System, SystemKind, TAU};

/// How many events a sentence names before it leaves out the middle.
const NAMED_EVENTS: usize = 6;

/// "`a`, `b`, `c`", or the two ends of a long list.
pub fn listed(events: &[&str]) -> String {
    let quoted = |events: &[&str]| events.iter().map(|event| format!("`{event}`")).collect::<Vec<_>>().join(", ");
    match events.len() {
        0 => "nothing".into(),
        count if count <= NAMED_EVENTS => quoted(events),
        count => format!("{}, ... {} ({count} events)", quoted(&events[..2]), quoted(&events[count - 3..])),
    }
}

/// Whether the numbers of a system's states are those of its files.
pub fn has_own_numbers(system: &System) -> bool {
    !system.automata().iter().any(|automaton| automaton.is_generated)
}

/// What is new in a state: all of it if there is none before. State numbers are shown only with `numbers`.
pub fn changes(system: &System, before: Option<&State>, after: &State, numbers: bool) -> String {
    assignments(system.changes(before, after, numbers))
}

/// "x = 1, y = 2". A value without a name stands alone.
pub fn assignments(values: impl IntoIterator<Item = (String, String)>) -> String {
    let each =
        values.into_iter().map(|(name, value)| if name.is_empty() { value } else { format!("{name} = {value}") });
    each.collect::<Vec<_>>().join(", ")
}

/// The members that a person wrote, each with its state.
pub fn members<'a, 'b>(system: &'a System, state: &'b State) -> Vec<(&'a System, &'b State)> {
    match (system.kind(), state) {
        (SystemKind::Hide(inner, _) | SystemKind::Restart(inner, _), _) => members(inner, state),
        (SystemKind::Watch([inner, _]), State::Tuple(states)) => members(inner, &states[0]),
        (SystemKind::Parallel(inner), State::Tuple(states)) => {
            inner.iter().zip(states).flat_map(|(member, state)| members(member, state)).collect()
        }
        _ => vec![(system, state)],
    }
}

/// One line of a run: a step, or a stretch of silent steps that change nothing that has a name.
pub struct Line<'a> {
    /// How many steps come before it.
    pub first: usize,
    pub steps: usize,
    pub event: &'a str,
    pub changes: String,
}

impl Line<'_> {
    pub fn event_text(&self) -> String {
        match (self.event, self.steps) {
            (TAU, 1) => "(a silent step)".into(),
            (TAU, steps) => format!("({steps} silent steps)"),
            (event, _) => event.into(),
        }
    }

    /// The event, a remark on it, and what it changes.
    pub fn text(&self, remark: Option<&str>) -> String {
        let remark = remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
        format!("{}{remark}{}{}", self.event_text(), if self.changes.is_empty() { "" } else { " -> " }, self.changes)
    }
}

/// A stretch never spans the step number `cut`.
pub fn lines<'a>(system: &System, run: &'a Run, cut: Option<usize>, numbers: bool) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    for (first, step) in run.steps.iter().enumerate() {
        let line = Line {
            first,
            steps: 1,
            event: &step.event,
            changes: changes(system, Some(run.state(first)), &step.to, numbers),
        };
        let is_dull = |line: &Line| line.event == TAU && line.changes.is_empty();
        match lines.last_mut() {
            Some(last) if is_dull(last) && is_dull(&line) && cut != Some(first) => last.steps += 1,
            _ => lines.push(line),
        }
    }
    lines
}
