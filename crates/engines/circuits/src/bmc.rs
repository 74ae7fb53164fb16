//! Bounded model checking (Biere, Cimatti, Clarke and Zhu, 1999). The cycles are built into one graph, where constants
//! spread and the runs share what they compute alike.

use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Aig, Literal, MAX_NODES, Netlist, Stimulus};

use twinproof_cones::{Graph, Solver};

pub struct Unrolling<'a> {
    netlist: &'a Netlist,
    budget: &'a Budget,
    aig: Aig,
    solver: Solver,
    /// By node, its literal in the last cycle.
    images: Vec<Literal>,
    /// For each cycle, the literals of the leaves.
    leaves: Vec<Vec<Literal>>,
}

impl<'a> Unrolling<'a> {
    pub fn new(netlist: &'a Netlist, budget: &'a Budget) -> Self {
        let images = vec![Literal::FALSE; netlist.aig.node_count()];
        Self { netlist, budget, aig: Aig::default(), solver: Solver::new(budget), images, leaves: Vec::new() }
    }

    /// Adds a cycle, and tells whether a run gets to it with the target true.
    pub fn reaches(&mut self, target: Literal) -> Result<bool, Stop> {
        let (netlist, images) = (self.netlist, &mut self.images);
        let before = images.clone();
        for node in netlist.leaves() {
            images[node] = match netlist.latches().contains(&node) {
                true if !self.leaves.is_empty() => netlist.latch(node).next.image(&before),
                true if !netlist.starts_free(node) => netlist.latch(node).first.image(images),
                _ => self.aig.leaf(),
            };
        }
        self.aig.copy(&netlist.aig, netlist.gates(), images);
        self.budget.spend(images.len() as u64 / 2)?;
        if self.aig.node_count() > 4 * MAX_NODES {
            return Err(Stop::Capacity);
        }
        self.leaves.push(images[..netlist.leaves().end].to_vec());
        let graph = Graph { aig: &self.aig, fanouts: &[] };
        self.solver.require(graph, [netlist.constraint.image(images)]);
        self.solver.is_possible(graph, &[target.image(images)], None)
    }

    /// The run that was just found.
    pub fn stimulus(&self) -> Stimulus {
        let set = |leaves: &[Literal], nodes: std::ops::Range<usize>| {
            nodes.filter(|it| self.solver.value(leaves[*it]) == Some(true)).collect()
        };
        let cycles = self.leaves.iter().map(|leaves| set(leaves, self.netlist.inputs())).collect();
        Stimulus { start: set(&self.leaves[0], self.netlist.latches()), cycles }
    }
}
