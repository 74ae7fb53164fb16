//! A small automaton as a drawing, whose states can be lit.

use twinproof_model::{Automaton, State, System, SystemKind};

use super::drawing::{Drawing, MOST_ARROWS, MOST_NODES, Node};
use super::panel::Cues;

pub struct Sketch<'a> {
    automaton: &'a Automaton,
    states: Vec<State>,
    pub drawing: Drawing,
}

impl<'a> Sketch<'a> {
    /// `None` unless the system is an automaton that is small enough to draw.
    pub fn of(system: &'a System) -> Option<Self> {
        let SystemKind::Automaton(automaton) = system.kind() else { return None };
        let graph =
            Some(&automaton.graph).filter(|it| it.state_count() <= MOST_NODES && it.edge_count() <= 4 * MOST_ARROWS)?;
        let mut drawing = Drawing::default();
        let node = |node| Node { is_start: graph.initial.contains(&node), ..Node::new(automaton.state_name(node)) };
        drawing.nodes.extend(graph.states().map(node));
        for (from, edge) in graph.transitions() {
            drawing.arrow([from as usize, edge.target as usize], automaton.events.label(edge.label));
        }
        let states = graph.states().map(|node| automaton.state(node)).collect();
        drawing.is_small().then_some(Self { automaton, states, drawing })
    }

    fn position(&self, state: &State) -> Option<usize> {
        self.states.iter().position(|other| other == state)
    }

    pub fn node(&mut self, state: &State) -> Option<&mut Node> {
        self.position(state).map(|position| &mut self.drawing.nodes[position])
    }

    /// The cues of the arrow between two states, if there is one.
    pub fn arrow(&mut self, from: &State, to: &State) -> Option<&mut Cues> {
        let ends = [self.position(from)?, self.position(to)?];
        let edge = self.automaton.graph.edges(ends[0] as u32).iter().find(|edge| edge.target as usize == ends[1])?;
        Some(self.drawing.arrow(ends, self.automaton.events.label(edge.label)))
    }
}
