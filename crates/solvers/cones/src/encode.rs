//! Tseitin's clauses for gates, with one variable for each choice and for each wide conjunction.

use twinproof_model::circuit::{Aig, Literal};

use super::{Assignment, Cell, Definition, Graph, Lit, Solver, Value};

/// A longer clause propagates no sooner, and makes the learnt ones long.
const MAX_OPERANDS: usize = 16;

/// How often each node is read, by gates and as one of the roots.
pub fn fanouts(aig: &Aig, roots: impl IntoIterator<Item = Literal>) -> Vec<u8> {
    let mut counts = vec![0u8; aig.node_count()];
    for read in (0..aig.node_count()).filter_map(|node| aig.gate(node)).flatten().chain(roots) {
        counts[read.node()] = counts[read.node()].saturating_add(1);
    }
    counts
}

impl Graph<'_> {
    fn cell(&self, node: usize, operands: &mut Vec<Literal>) -> Cell {
        operands.clear();
        if let Some(selection) = self.aig.as_selection(node) {
            operands.extend(selection);
            return Cell::Select;
        }
        let Some(both) = self.aig.gate(node) else { return Cell::Leaf };
        operands.extend(both);
        let mut at = 0;
        while at < operands.len() && operands.len() < MAX_OPERANDS {
            let (operand, inner) = (operands[at], operands[at].node());
            match self.aig.gate(inner) {
                Some([a, b])
                    if !operand.is_negated()
                        && self.fanouts.get(inner) == Some(&1)
                        && self.aig.as_selection(inner).is_none() =>
                {
                    operands[at] = a;
                    operands.push(b);
                }
                _ => at += 1,
            }
        }
        Cell::And
    }
}

impl Solver {
    pub(super) fn declare(&mut self, cell: Cell, node: usize, operands: &[Lit]) -> Lit {
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        self.definitions.push(Definition { cell, node: node as u32, operands: (start, self.operands.len() as u32) });
        self.values.extend([Value::Outside; 2]);
        self.assignments.push(Assignment::default());
        self.phases.push(false);
        self.cones.push(0);
        self.seen.push(false);
        self.order.grow();
        self.clauses.grow();
        self.values.len() as Lit - 2
    }

    /// A variable comes after those of its operands.
    pub(super) fn encode(&mut self, graph: Graph, root: Literal) -> Lit {
        if let Some(known) = self.lit(root) {
            return known;
        }
        self.variables.resize(graph.aig.node_count(), 0);
        let (mut pending, mut operands, mut clause) = (vec![root], Vec::new(), Vec::new());
        while let Some(node) = pending.last().map(|literal| literal.node()) {
            if self.variables[node] != 0 {
                pending.pop();
                continue;
            }
            let (cell, waiting) = (graph.cell(node, &mut operands), pending.len());
            pending.extend(operands.iter().filter(|operand| self.lit(**operand).is_none()));
            if pending.len() > waiting {
                continue;
            }
            let lits: Vec<Lit> = operands.iter().filter_map(|operand| self.lit(*operand)).collect();
            let gate = self.declare(cell, node, &lits);
            self.variables[node] = gate / 2;
            self.work += 16;
            let mut add = |lits: &mut dyn Iterator<Item = Lit>| {
                clause.clear();
                clause.extend(lits);
                self.add(&mut clause);
            };
            match (cell, &lits[..]) {
                (Cell::Leaf, _) => {}
                (Cell::Select, &[test, then, otherwise]) => {
                    for (skips, case) in [(test ^ 1, then), (test, otherwise)] {
                        add(&mut [skips, case ^ 1, gate].into_iter());
                        add(&mut [skips, case, gate ^ 1].into_iter());
                    }
                }
                _ => {
                    lits.iter().for_each(|lit| add(&mut [gate ^ 1, *lit].into_iter()));
                    add(&mut lits.iter().map(|lit| lit ^ 1).chain([gate]));
                }
            }
        }
        self.lit(root).expect("it was just encoded")
    }
}
