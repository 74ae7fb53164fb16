//! Writes Graphviz's DOT.

use std::io::{self, Write};

use twinproof_model::game::{Game, Outcome, Player, Vertex};
use twinproof_model::{Events, Graph, SILENT};

/// A transition graph, whose labels are numbers in `events`. A state's `name` may have several lines. Final states have
/// a double border, unless all are final.
pub fn graph(graph: &Graph, events: &Events, name: impl Fn(u32) -> String, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph {{\n  rankdir=LR;\n  node [shape=box, style=rounded];")?;
    let marks_finals = !graph.finals.is_full();
    for state in graph.states() {
        let border = if marks_finals && graph.is_final(state) { ", peripheries=2" } else { "" };
        writeln!(out, "  {state} [label={}{border}];", quoted(&name(state)))?;
    }
    for initial in &graph.initial {
        writeln!(out, "  start{initial} [shape=point];\n  start{initial} -> {initial};")?;
    }
    for (source, edge) in graph.transitions() {
        let style = if edge.label == SILENT { ", style=dashed" } else { "" };
        writeln!(out, "  {source} -> {} [label={}{style}];", edge.target, quoted(events.label(edge.label)))?;
    }
    writeln!(out, "}}")
}

/// The extended game graph view (Milushev, 6.6). Even moves at ovals and Odd at boxes. What Even wins is blue and what
/// Odd wins orange, and the moves of the strategies are bold.
pub fn game(game: &Game, solution: &[Outcome], name: impl Fn(Vertex) -> String, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph {{\n  node [style=filled];\n  edge [color=gray50];")?;
    for (vertex, outcome) in game.vertices().zip(solution) {
        let shape = if game.owner(vertex) == Player::Even { "oval" } else { "box" };
        let (fill, line) =
            if outcome.winner() == Player::Even { ("lightblue", "blue") } else { ("moccasin", "darkorange3") };
        writeln!(out, "  {vertex} [label={}, shape={shape}, fillcolor={fill}];", quoted(&name(vertex)))?;
        for &next in game.successors(vertex) {
            if outcome.choice() == Some(next) {
                writeln!(out, "  {vertex} -> {next} [color={line}, penwidth=3];")?;
            } else {
                writeln!(out, "  {vertex} -> {next};")?;
            }
        }
    }
    writeln!(out, "}}")
}

/// Graphviz expands backslash sequences and HTML entities inside a label, so both are escaped.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '&' => quoted.push_str("&amp;"),
            '\n' => quoted.push_str("\\n"),
            _ if letter.is_control() => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}
