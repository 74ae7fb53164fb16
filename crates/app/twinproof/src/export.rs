//! Systems and games, finished and ready to be written in other tools' formats.

use std::io::{self, Write};
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_explicit::Space;
use twinproof_formats::write::{aut, dot, twin};
use twinproof_formats::{fsm, pgsolver};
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

    /// What it cannot say about an automaton, as whole sentences.
    pub fn losses(self, Automaton { graph, events, unobservable, .. }: &Automaton) -> Vec<&'static str> {
        let has_unused_events = || {
            let mut is_used = vec![false; events.count()];
            graph.transitions().for_each(|(_, edge)| is_used[edge.label as usize] = true);
            is_used[1..].contains(&false)
        };
        let losses = [
            (
                matches!(self, Self::Aut | Self::Twin) && !unobservable.is_empty(),
                "The file does not mark unobservable events: read back, a check needs `observable:`.",
            ),
            (
                self == Self::Fsm && graph.has_silent_edges(),
                "`.fsm` has no silent event: read back, it is the unobservable event `tau'`.",
            ),
            (
                matches!(self, Self::Aut | Self::Fsm) && has_unused_events(),
                "Events that no step uses are left out: read back, they block nothing in `||`.",
            ),
        ];
        let own = if self == Self::Aut { aut::losses(graph) } else { Vec::new() };
        own.into_iter().chain(losses.into_iter().filter_map(|(applies, loss)| applies.then_some(loss))).collect()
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

    pub fn automaton(&self) -> Arc<Automaton> {
        match self.space.system() {
            system if let SystemKind::Automaton(automaton) = system.kind() => automaton.clone(),
            system => Arc::new(Automaton {
                is_generated: true,
                unobservable: system.unobservable(),
                controllable: system.controllable(),
                ..Automaton::new(self.graph.clone(), self.space.events().clone(), None)
            }),
        }
    }

    pub fn write(&self, notation: Notation, out: &mut dyn Write) -> io::Result<()> {
        let (system, events) = (self.space.system(), self.space.events());
        match notation {
            Notation::Dot => dot::graph(&self.graph, events, |state| show_state(system, &self.space.state(state)), out),
            Notation::Fsm if let Some(label) = system.disputed() => {
                Err(io::Error::other(format!("`{label}` is observable in one file and not in another")))
            }
            _ => write(&self.automaton(), "Exported", notation, out),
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
