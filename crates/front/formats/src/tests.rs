//! What the tests of the readers share.

use twinproof_model::{Automaton, Label};

use crate::FormatError;

/// All of an automaton, in its own names.
pub fn summary(automaton: &Automaton) -> String {
    let (graph, name) = (&automaton.graph, |state| automaton.state_name(state));
    let states = |states: Vec<u32>| states.into_iter().map(name).collect::<Vec<_>>().join(" ");
    let finals = graph.states().filter(|state| graph.is_final(*state)).collect();
    let mut parts = vec![format!("initial {}", states(graph.initial.clone())), format!("final {}", states(finals))];
    parts.extend(graph.transitions().map(|(source, edge)| {
        format!("{} {} {}", name(source), automaton.events.label(edge.label), name(edge.target))
    }));
    let events = |kind, labels: &[Label]| format!("{kind} {}", labels.join(" "));
    parts.extend((!automaton.unobservable.is_empty()).then(|| events("unobservable", &automaton.unobservable)));
    parts.extend(automaton.controllable.as_ref().map(|labels| events("controllable", labels)));
    parts.join("; ")
}

/// Each case is a text, the piece that the error must point at, and words of its message.
pub fn assert_refused(read: fn(&str) -> Result<Automaton, FormatError>, cases: &[(&str, &str, &str)]) {
    for (text, place, cause) in cases {
        let error = read(text).unwrap_err();
        assert!(&text[error.span.clone()] == *place && error.message.contains(cause), "{text}: {error:?}");
    }
}
