//! Diagrams as plain numbers, which carry them from one manager to another.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::{Ref, TRUE};
use twinproof_budget::Budget;

use crate::{Bdd, Manager, Var};

/// Binary decision diagrams. An edge is 0 for true, or twice the position of a node counted from 1, plus 1 if it is
/// negated.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Table {
    /// The even variables from 2 on, the top one first.
    order: Vec<Var>,
    /// A variable, and the edges to earlier nodes for its being false and true.
    nodes: Vec<[u32; 3]>,
    /// The edge to each diagram.
    roots: Vec<u32>,
}

impl Table {
    pub fn new(manager: &Manager, roots: &[Bdd]) -> Self {
        let store = manager.0.borrow();
        let mut order: Vec<Var> = (2..store.level.len() as Var).step_by(2).collect();
        order.sort_by_key(|var| store.level[*var as usize]);
        let (mut nodes, mut numbers) = (Vec::new(), FxHashMap::from_iter([(0, 0)]));
        let edge = |numbers: &FxHashMap<u32, u32>, to: Ref| numbers.get(&(to / 2)).map(|number| 2 * number + to % 2);
        let mut pending: Vec<Ref> = roots.iter().map(|bdd| bdd.root).collect();
        while let Some(top) = pending.pop() {
            let node = store.nodes[top as usize / 2];
            match [top, node.low, node.high].map(|to| edge(&numbers, to)) {
                [Some(_), ..] => {}
                [_, Some(low), Some(high)] => {
                    nodes.push([node.var, low, high]);
                    numbers.insert(top / 2, nodes.len() as u32);
                }
                _ => pending.extend([top, node.low, node.high]),
            }
        }
        Self { order, nodes, roots: roots.iter().filter_map(|bdd| edge(&numbers, bdd.root)).collect() }
    }

    /// A manager with the diagrams, whose variables take their places in this order as they are added. `None` if the
    /// table is not well formed.
    pub fn load(&self, budget: &Budget) -> Option<(Manager, Vec<Bdd>)> {
        let manager = Manager::new(budget);
        let mut store = manager.0.borrow_mut();
        store.level.resize(2 * self.order.len() + 2, u32::MAX);
        for (place, &var) in (0..).zip(&self.order) {
            let pair = store.level.get_mut(var as usize..var as usize + 2);
            pair.filter(|pair| var > 0 && var % 2 == 0 && pair[0] == u32::MAX)?
                .copy_from_slice(&[2 * place, 2 * place + 1]);
        }
        let mut made = vec![TRUE];
        let follow = |made: &[Ref], edge: u32| Some(made.get(edge as usize / 2)? ^ edge & 1);
        for &[var, low, high] in &self.nodes {
            let (level, low, high) = (*store.level.get(var as usize)?, follow(&made, low)?, follow(&made, high)?);
            (level < store.level_of(low).min(store.level_of(high))).then_some(())?;
            made.push(store.node(var, low, high));
        }
        store.sifted.1 = store.used;
        drop(store);
        let roots = self.roots.iter().map(|edge| Some(manager.handle(follow(&made, *edge)?))).collect::<Option<_>>()?;
        Some((manager, roots))
    }
}
