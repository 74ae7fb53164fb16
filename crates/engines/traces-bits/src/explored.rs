//! Systems whose states are listed: automata, compositions, and programs from one `observe` to the next.
//! States that a formula cannot tell apart are merged.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_encoding::{Looks, View};
use twinproof_explicit::{Equivalence, Space, reduce, shortest_path};
use twinproof_model::{Graph, GraphBuilder, Halt, Numbered, State, System, TraceFormula};

use crate::source::{Shape, Stopping};

pub struct Explored {
    pub space: Space,
    graph: Arc<Graph>,
    /// Where runs start.
    initial: Vec<u32>,
}

impl Explored {
    pub fn survey(system: &System, formula: &TraceFormula, budget: &Budget) -> Result<(Self, Shape), Halt> {
        let observed = formula.observed(system);
        let mut space = Space::new(&observed.system, budget).map_err(|mut halt| {
            if let (Halt::Failed(failure), true) = (&mut halt, observed.skips_first) {
                failure.trace.fill("observe".into());
            }
            halt
        })?;
        let runs = observed.runs(space.explore()?);
        let stops = runs.stopping_states(&observed, formula, |state| space.state(state), budget)?;
        let path = shortest_path(&mut &*runs.graph, &runs.graph.initial, budget, |_, state| stops[state as usize])?;
        let stopping = path.map(|path| {
            let states = std::iter::once(path.start).chain(path.edges.iter().map(|edge| edge.target));
            let states = states.skip(usize::from(observed.skips_first)).map(|state| space.state(state)).collect();
            Stopping { states, ends: runs.graph.is_final(path.end()) && runs.graph.edges(path.end()).is_empty() }
        });
        let shape = Shape {
            has_run: !runs.starts.is_empty(),
            is_restricted: false,
            stopping,
            has_last_state: !runs.last.is_empty(),
        };
        Ok((Self { space, graph: runs.graph, initial: runs.starts }, shape))
    }

    pub fn step_count(&self) -> u64 {
        self.graph.transitions().count() as u64
    }

    pub fn states(&self) -> Vec<State> {
        self.graph.states().map(|state| self.space.state(state)).collect()
    }

    pub fn view(&self, seen: &Looks, budget: &Budget) -> Result<View, Halt> {
        let look = |state: u32| seen.of(&self.space.valuation(state));
        // Steps get the label 1, and each state a loop whose label is its look.
        let (mut looks, mut look_of, mut labelled) = (Numbered::default(), Vec::new(), GraphBuilder::default());
        for state in self.graph.states() {
            budget.check()?;
            self.graph.edges(state).iter().for_each(|edge| labelled.push(1, edge.target));
            labelled.push(2 + *look_of.push_mut(looks.insert_full(look(state)).0) as u32, state);
            labelled.close_state(false)?;
        }
        let quotient = reduce(&labelled.finish(self.initial.clone()), Equivalence::Strong, true, budget)?;
        let (mut rows, mut alike) = (vec![Vec::new(); quotient.graph.state_count()], FxHashMap::default());
        for state in self.graph.reachable(&self.initial).ones() {
            let row = &mut rows[quotient.classes[state] as usize];
            if row.is_empty() {
                let number = *alike.entry(look_of[state]).and_modify(|count| *count += 1).or_insert(0);
                *row = [&looks[look_of[state]][..], &[number]].concat();
            }
        }
        let steps =
            quotient.graph.transitions().filter(|(from, edge)| edge.label == 1 && !rows[*from as usize].is_empty());
        let steps = steps.map(|(from, edge)| [from, edge.target]).collect();
        let initial = self.initial.iter().map(|state| quotient.classes[*state as usize]).collect();
        Ok(View::new(seen, quotient.classes, rows, initial, steps))
    }

    /// A state with these fields in a view, which is initial or follows `from`.
    pub fn complete(&self, view: &View, from: Option<u32>, row: &[u64]) -> u32 {
        let successors = |from| self.graph.edges(from).iter().map(|edge| edge.target).collect();
        let mut options = from.map_or_else(|| self.initial.clone(), successors).into_iter();
        options
            .find(|state| view.rows[view.classes[*state as usize] as usize] == row)
            .expect("the classes are bisimilar")
    }
}
