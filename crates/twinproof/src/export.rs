//! Systems and games, finished and ready to be written in other tools' formats.

use std::io::{self, Write};
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_formats::pgsolver;
use twinproof_formats::write::{aut, dot};
use twinproof_graph::Space;
use twinproof_model::game::{Solution, Vertex};
use twinproof_model::mu::Formula;
use twinproof_model::{Graph, Halt};
use twinproof_mu_calculus::WholeGame;
use twinproof_report::mu::show_state;

use crate::{Error, Project, on_large_stack};

pub struct ExploredSystem {
    space: Space,
    graph: Arc<Graph>,
}

impl ExploredSystem {
    pub fn write_aut(&self, out: &mut dyn Write) -> io::Result<()> {
        aut::write(&self.graph, self.space.events(), out)
    }

    /// What [`Self::write_aut`] cannot say, as whole sentences.
    pub fn aut_losses(&self) -> Vec<&'static str> {
        aut::losses(&self.graph)
    }

    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        dot::graph(
            &self.graph,
            self.space.events(),
            |state| show_state(self.space.system(), &self.space.state(state)),
            out,
        )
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
