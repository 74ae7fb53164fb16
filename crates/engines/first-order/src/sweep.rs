//! Runs on a universe of bounded size. Edges are offered one after another to a single state, which each changes on
//! the condition that it is taken. The same code unrolls a system into a circuit and simulates it.

use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Symbol};
use twinproof_sat::{Logic, Tables};

use crate::graph::Graph;

/// An edge that was offered.
pub struct Offer<B> {
    pub edge: usize,
    pub taken: B,
    pub inputs: Vec<(Symbol, Vec<B>)>,
}

pub struct Sweep<'a, L: Logic> {
    graph: &'a Graph<'a>,
    pub logic: L,
    pub state: Tables<'a, L::Bit>,
    /// For each location, whether the run is there.
    pub at: Vec<L::Bit>,
}

impl<'a, L: Logic> Sweep<'a, L> {
    /// The first states whose elements are those in `present`.
    pub fn new(
        graph: &'a Graph<'a>,
        mut logic: L,
        present: Vec<Vec<L::Bit>>,
        budget: &'a Budget,
    ) -> Result<Self, Stop> {
        let vocabulary = &graph.system.vocabulary;
        let mut state = Tables::new(vocabulary, present, budget);
        for symbol in vocabulary.symbols().filter(|&symbol| !vocabulary[symbol].input) {
            match vocabulary[symbol].result {
                Some(_) => state.forget(&mut logic, symbol)?,
                None => state.replace(symbol, vec![!logic.truth(); state.rows(symbol)?]),
            }
        }
        let mut at = vec![!logic.truth(); graph.system.locations.len()];
        at[0] = logic.truth();
        Ok(Self { graph, logic, state, at })
    }

    /// The same runs in another logic, given the value of each bit.
    pub fn map<M: Logic>(&self, logic: M, value: impl Fn(L::Bit) -> M::Bit) -> Sweep<'a, M> {
        let at = self.at.iter().map(|&bit| value(bit)).collect();
        Sweep { graph: self.graph, logic, state: self.state.map(value), at }
    }

    /// Takes the edge where the run is at its source, the guard allows it, and `willing` is true.
    pub fn offer(&mut self, index: usize, willing: L::Bit) -> Result<Offer<L::Bit>, Stop> {
        let (edge, inputs) = (&self.graph.system.edges[index], &self.graph.inputs[index]);
        let Self { logic, state, at, .. } = self;
        inputs.iter().try_for_each(|&input| state.forget(logic, input))?;
        let allowed = state.evaluate(logic, &edge.guard, &mut Assignment::new())?;
        let taken = logic.all(&[at[edge.from], allowed, willing]);
        let tables = edge.updates.iter().map(|update| state.updated(logic, update)).collect::<Result<Vec<_>, _>>()?;
        for (update, new) in edge.updates.iter().zip(tables) {
            let merged = new.iter().zip(state.table(update.symbol)).map(|(&new, &old)| logic.select(taken, new, old));
            state.replace(update.symbol, merged.collect());
        }
        if edge.from != edge.to {
            at[edge.from] = logic.all(&[at[edge.from], !taken]);
            at[edge.to] = logic.any(&[at[edge.to], taken]);
        }
        Ok(Offer { edge: index, taken, inputs: inputs.iter().map(|&it| (it, state.table(it).to_vec())).collect() })
    }

    /// Whether the run cannot be at `location`.
    pub fn is_elsewhere(&self, location: usize) -> bool {
        self.at[location] == !self.logic.truth()
    }
}
