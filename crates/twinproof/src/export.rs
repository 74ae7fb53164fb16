//! Systems and games, finished and ready to be written in other tools' formats.

use std::io::{self, Write};
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_formats::write::{aut, dot, twin};
use twinproof_formats::{fsm, pgsolver};
use twinproof_graph::Space;
use twinproof_model::game::{Solution, Vertex};
use twinproof_model::mu::Formula;
use twinproof_model::{Automaton, Graph, Halt, SystemKind};
use twinproof_mu_calculus::WholeGame;
use twinproof_report::mu::show_state;

use crate::{Error, Project, on_large_stack};

pub struct ExploredSystem {
    space: Space,
    graph: Arc<Graph>,
}

/// A way to write an automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Aut,
    Dot,
    Fsm,
    Twin,
}

impl Notation {
    /// The one that an extension in lower case stands for.
    pub fn of(extension: &str) -> Option<Self> {
        let known =
            [("aut", Self::Aut), ("dot", Self::Dot), ("gv", Self::Dot), ("fsm", Self::Fsm), ("twin", Self::Twin)];
        known.into_iter().find(|(known, _)| *known == extension).map(|(_, notation)| notation)
    }

    /// What it cannot say about a graph, as whole sentences.
    pub fn losses(self, graph: &Graph) -> Vec<&'static str> {
        if self == Self::Aut { aut::losses(graph) } else { Vec::new() }
    }
}

/// Only [`Notation::Twin`] uses the name.
pub fn write(automaton: &Automaton, name: &str, notation: Notation, out: &mut dyn Write) -> io::Result<()> {
    match notation {
        Notation::Aut => aut::write(&automaton.graph, &automaton.events, out),
        Notation::Dot => dot::graph(&automaton.graph, &automaton.events, |state| automaton.state_name(state), out),
        Notation::Fsm => fsm::write(automaton, out),
        Notation::Twin => twin::automaton(name, automaton, out),
    }
}

impl ExploredSystem {
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn write(&self, notation: Notation, out: &mut dyn Write) -> io::Result<()> {
        let (system, events) = (self.space.system(), self.space.events());
        match (notation, system.kind()) {
            (Notation::Dot, _) => {
                dot::graph(&self.graph, events, |state| show_state(system, &self.space.state(state)), out)
            }
            (_, SystemKind::Automaton(automaton)) => write(automaton, "Exported", notation, out),
            _ => {
                let unobservable =
                    system.automata().iter().flat_map(|automaton| automaton.unobservable.clone()).collect();
                let (graph, events) = (self.graph.clone(), events.clone());
                write(
                    &Automaton {
                        graph,
                        events,
                        names: None,
                        is_generated: true,
                        unobservable,
                        controllable: None,
                        event_bits: None,
                    },
                    "Exported",
                    notation,
                    out,
                )
            }
        }
    }
}

/// Vertex 0 is the start, and Even wins it if the formula holds.
pub struct ExploredGame<'a> {
    formula: &'a Formula,
    whole: WholeGame<'a>,
}

impl ExploredGame<'_> {
    pub fn solve(&self, budget: &Budget) -> Result<Solution, Halt> {
        Ok(twinproof_games::solve(&self.whole.game, budget)?)
    }

    pub fn write_pgsolver(&self, with_names: bool, out: &mut dyn Write) -> io::Result<()> {
        pgsolver::write(&self.whole.game, |vertex| with_names.then(|| self.name(vertex, "; ")), out)
    }

    pub fn write_dot(&self, solution: &Solution, out: &mut dyn Write) -> io::Result<()> {
        dot::game(&self.whole.game, solution, |vertex| self.name(vertex, "\n"), out)
    }

    /// The state of each copy that matters, and the formula.
    fn name(&self, vertex: Vertex, separator: &str) -> String {
        let Some((node, states)) = self.whole.position(vertex) else { return "start".into() };
        let copies = &self.formula.actors;
        let states = states
            .iter()
            .map(|(actor, state)| format!("{}: {}", copies[*actor].name, show_state(&copies[*actor].system, state)));
        states.chain([self.formula.show(node)]).collect::<Vec<_>>().join(separator)
    }
}

impl Project {
    /// All states of [`Self::system`].
    pub fn explore_system(&self, budget: &Budget) -> Result<ExploredSystem, Error> {
        let system = self.system()?;
        let explored = on_large_stack(|| {
            let mut space = Space::new(system, budget)?;
            Ok(ExploredSystem { graph: space.explore()?, space })
        });
        explored.map_err(|halt| self.explain(&halt))
    }

    /// All positions of the game of [`Self::game_check`].
    pub fn explore_game<'a>(&'a self, budget: &'a Budget) -> Result<ExploredGame<'a>, Error> {
        let (_, formula) = self.game_check()?;
        let whole = on_large_stack(|| WholeGame::new(formula, budget)).map_err(|halt| self.explain(&halt))?;
        Ok(ExploredGame { formula, whole })
    }
}
