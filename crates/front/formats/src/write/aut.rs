//! Writes the Aldebaran format.

use std::io::{self, Write};

use twinproof_model::{Events, Graph, TAU};

const BLOCK_BYTES: usize = 1 << 17;

/// What the format cannot say about a graph, as whole sentences.
pub fn losses(graph: &Graph) -> Vec<&'static str> {
    let several = "`.aut` has one initial state, so a new one leads to each of the system's by a silent step.";
    let finals = "`.aut` does not mark final states: read back, all states are final.";
    let losses = [(graph.initial.len() > 1, several), (!graph.finals.is_full(), finals)];
    losses.into_iter().filter_map(|(applies, loss)| applies.then_some(loss)).collect()
}

/// The labels of `graph` are numbers in `events`. Writes nothing if the file would be read back with other traces.
pub fn write(graph: &Graph, events: &Events, out: &mut dyn Write) -> io::Result<()> {
    let refuse = |reason: String| Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
    let has_tau = graph.has_silent_edges() || graph.initial.len() > 1;
    if let Some(label) = events.audible().find(|label| (&***label == "i" && !has_tau) || label.contains(['\n', '\r'])) {
        let why = if &**label == "i" { "it would be read as silent" } else { "it spans lines" };
        return refuse(format!("`.aut` cannot hold the event {label:?}, since {why}"));
    }
    let (states, transitions) = (graph.state_count(), graph.edge_count());
    match &graph.initial[..] {
        [] => return refuse("`.aut` needs an initial state, and the system has none".into()),
        [only] => writeln!(out, "des ({only},{transitions},{states})")?,
        several => {
            writeln!(out, "des ({states},{},{})", transitions + several.len(), states + 1)?;
            several.iter().try_for_each(|initial| writeln!(out, "({states},\"{TAU}\",{initial})"))?;
        }
    }
    // `write!` would take three times as long.
    let (mut lines, mut number) = (String::new(), itoa::Buffer::new());
    for state in graph.states() {
        for edge in graph.edges(state) {
            lines.extend(["(", number.format(state), ",\"", events.label(edge.label), "\","]);
            lines.extend([number.format(edge.target), ")\n"]);
        }
        if lines.len() > BLOCK_BYTES {
            out.write_all(lines.as_bytes())?;
            lines.clear();
        }
    }
    out.write_all(lines.as_bytes())
}
