//! The few leaves of a solution that make some gates true, whatever the others are.

use twinproof_model::circuit::Literal;

use super::{Cell, Lit, Solver, Value, variable};

impl Solver {
    /// For roots that are true in the solution just found. It avoids the leaves that have a price.
    pub fn justify(&mut self, roots: &[Literal], price: impl Fn(usize) -> u32) -> Vec<Literal> {
        let roots: Vec<Lit> = roots.iter().map(|root| self.lit(*root).expect("it was asked about")).collect();
        // The operands that could explain a gate, and by variable what it costs to explain, counted as in a tree.
        let is_false = |lit: &Lit| self.values[*lit as usize] == Value::False;
        let candidates = |gate: usize| {
            let is_false_conjunction = self.definitions[gate].cell == Cell::And && is_false(&(2 * gate as Lit));
            let unused = match self.operands(gate) {
                &[test, then, otherwise]
                    if self.definitions[gate].cell == Cell::Select && is_false(&then) != is_false(&otherwise) =>
                {
                    1 + usize::from(!is_false(&test))
                }
                _ => usize::MAX,
            };
            let each = self.operands(gate).iter().enumerate();
            each.filter(move |(at, lit)| *at != unused && (!is_false_conjunction || is_false(lit))).map(|(_, lit)| *lit)
        };
        let mut is_reached = fixedbitset::FixedBitSet::with_capacity(self.definitions.len());
        let mut pending = roots.clone();
        while let Some(gate) = pending.pop().map(variable) {
            if !is_reached.put(gate) {
                pending.extend(candidates(gate));
            }
        }
        let mut costs = vec![0u32; self.definitions.len()];
        let explanation = |gate: usize, costs: &[u32], chosen: &mut Vec<Lit>| {
            let cost = |lit: Lit| costs[variable(lit)];
            match (self.definitions[gate].cell, self.operands(gate)) {
                (Cell::Select, &[test, then, otherwise]) => {
                    let [taken, other] = if is_false(&test) { [otherwise, then] } else { [then, otherwise] };
                    let is_moot = is_false(&then) == is_false(&otherwise) && cost(other) < cost(test);
                    chosen.extend([taken, if is_moot { other } else { test }]);
                }
                (Cell::And, _) if is_false(&(2 * gate as Lit)) => {
                    chosen.extend(candidates(gate).min_by_key(|it| cost(*it)))
                }
                (_, all) => chosen.extend_from_slice(all),
            }
        };
        for gate in is_reached.ones() {
            explanation(gate, &costs, &mut pending);
            let own = if pending.is_empty() && gate > 0 { price(self.definitions[gate].node as usize) } else { 0 };
            costs[gate] = pending.drain(..).fold(own, |sum, lit| sum.saturating_add(costs[variable(lit)]));
        }
        let (work, mut leaves) = (2 * is_reached.count_ones(..) as u64, Vec::new());
        pending = roots;
        while let Some(gate) = pending.pop().map(variable) {
            if gate > 0 && is_reached[gate] {
                is_reached.remove(gate);
                // What is explained already is free from now on.
                costs[gate] = 0;
                explanation(gate, &costs, &mut pending);
                if self.definitions[gate].cell == Cell::Leaf {
                    leaves.push(Literal::of(self.definitions[gate].node as usize) ^ is_false(&(2 * gate as Lit)));
                }
            }
        }
        self.work += work;
        leaves.sort_unstable();
        leaves
    }
}
