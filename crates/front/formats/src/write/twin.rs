//! Writes automata, and sets of their names, in Twinproof's own language.

use std::io::{self, Write};

use twinproof_model::Automaton;

/// A name in quotes, with no star left that would match others.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('*', "\\*"))
}

/// Quoted names with commas between them, a few on each line.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| quoted(name.as_ref())).collect();
    names.chunks(6).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n    ")
}

/// The declaration `automaton name { ... }`. It keeps the events that no transition uses, since those block in `||`.
pub fn automaton(name: &str, automaton: &Automaton, out: &mut dyn Write) -> io::Result<()> {
    let graph = &automaton.graph;
    if graph.initial.is_empty() {
        return Err(io::Error::other("an automaton needs an initial state, and the system has none"));
    }
    let states = |states: Vec<u32>| list(states.into_iter().map(|state| automaton.state_name(state)));
    let finals = states(graph.states().filter(|state| graph.is_final(*state)).collect());
    writeln!(out, "automaton {name} {{")?;
    for (keyword, names) in
        [("event", list(automaton.events.audible())), ("init", states(graph.initial.clone())), ("final", finals)]
    {
        if !names.is_empty() {
            writeln!(out, "  {keyword} {names};")?;
        }
    }
    for (source, edge) in graph.transitions() {
        let [source, target] = [source, edge.target].map(|state| quoted(&automaton.state_name(state)));
        writeln!(out, "  {source} -> {target} on {};", quoted(automaton.events.label(edge.label)))?;
    }
    writeln!(out, "}}")
}
