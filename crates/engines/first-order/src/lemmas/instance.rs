//! A system on universes of a few members, as an and-inverter graph. Its first nodes are the bits of a state.

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Aig, Lanes, Literal};
use twinproof_model::first_order::{Assignment, Edge, Formula, Sort, Structure, Symbol, TransitionSystem, Vocabulary};
use twinproof_sat::{Logic, Tables};

use super::flat::START;

/// The most members of a sort that is no enumeration, in any instance.
pub const MEMBERS: usize = 4;
const MOST_GATES: usize = 1 << 22;

#[derive(Default)]
pub struct Gates {
    pub aig: Aig,
    /// For a leaf that chooses a value, how many coins make that value about as likely as the others.
    pub coins: FxHashMap<usize, u32>,
}

impl Logic for Gates {
    type Bit = Literal;

    fn truth(&self) -> Literal {
        Literal::TRUE
    }

    fn free(&mut self, count: usize) -> Vec<Literal> {
        (0..count).map(|_| self.aig.leaf()).collect()
    }

    fn all(&mut self, bits: &[Literal]) -> Literal {
        self.aig.all(bits.iter().copied())
    }

    fn select(&mut self, condition: Literal, then: Literal, otherwise: Literal) -> Literal {
        self.aig.select(condition, then, otherwise)
    }

    fn one_of(&mut self, allowed: &[Literal]) -> Vec<Literal> {
        let (mut bits, mut open) = (vec![Literal::TRUE; allowed.len()], Literal::TRUE);
        for position in (1..allowed.len()).rev() {
            let leaf = self.aig.leaf();
            self.coins.insert(leaf.node(), (position + 2).ilog2());
            bits[position] = self.aig.all([leaf, allowed[position], open]);
            open = self.aig.and(open, !bits[position]);
        }
        bits[0] = open;
        bits
    }
}

pub struct GroundEdge<'a> {
    pub is_start: bool,
    pub guard: Literal,
    pub next: Tables<'a, Literal>,
    /// The leaves from here on choose tables, and those before choose the edge's parameters.
    pub first_table: usize,
}

pub struct Instance<'a> {
    pub vocabulary: &'a Vocabulary,
    pub gates: Gates,
    pub state: Tables<'a, Literal>,
    /// The number of bits in a state, with the constant.
    pub width: usize,
    /// Members exist without a gap, and each function has one value.
    pub well_formed: Literal,
    pub edges: Vec<GroundEdge<'a>>,
}

impl<'a> Instance<'a> {
    pub fn new(system: &'a TransitionSystem, members: usize, budget: &'a Budget) -> Result<Self, Stop> {
        let (vocabulary, mut gates) = (&system.vocabulary, Gates::default());
        let mut present = |sort: Sort| match vocabulary[sort].members.len() {
            0 => [vec![Literal::TRUE], gates.free(members - 1)].concat(),
            count => vec![Literal::TRUE; count],
        };
        let mut state = Tables::new(vocabulary, vocabulary.sorts().map(&mut present).collect(), budget);
        for symbol in vocabulary.symbols().filter(|&it| vocabulary.is_fixed(it)) {
            state.forget(&mut gates, symbol)?;
        }
        for symbol in variables(vocabulary) {
            let columns = vocabulary[symbol].result.map_or(1, |sort| state.present(sort).len());
            state.replace(symbol, gates.free(state.rows(symbol)? * columns));
        }
        let (width, mut demands, aig) = (gates.aig.node_count(), Vec::new(), &mut gates.aig);
        for sort in vocabulary.sorts() {
            demands.extend(state.present(sort).windows(2).map(|pair| aig.or(pair[0], !pair[1])));
        }
        for (symbol, sort) in variables(vocabulary).filter_map(|it| Some((it, vocabulary[it].result?))) {
            for row in state.table(symbol).chunks(state.present(sort).len()) {
                let mut some = Literal::FALSE;
                for (&is, &present) in row.iter().zip(state.present(sort)) {
                    let is_allowed = aig.and(present, !some);
                    demands.push(aig.or(!is, is_allowed));
                    some = aig.or(some, is);
                }
                demands.push(some);
            }
        }
        let well_formed = aig.all(demands);
        let mut this = Self { vocabulary, gates, state, width, well_formed, edges: Vec::new() };
        for edge in &system.edges {
            let ground = this.ground_edge(edge)?;
            this.edges.push(ground);
            this.has_room()?;
        }
        Ok(this)
    }

    fn ground_edge(&mut self, edge: &Edge) -> Result<GroundEdge<'a>, Stop> {
        let (vocabulary, gates, mut before) = (self.vocabulary, &mut self.gates, self.state.clone());
        let is_start = edge.from == START;
        let read = Formula::And(edge.updates.iter().map(|it| it.reads()).chain([edge.guard.clone()]).collect());
        let inputs = read.symbols().into_iter().filter(|&symbol| vocabulary[symbol].input);
        let (parameters, tables): (Vec<_>, Vec<_>) =
            inputs.partition(|&it| !is_start && vocabulary[it].parameters.is_empty());
        parameters.into_iter().try_for_each(|input| before.forget(gates, input))?;
        let first_table = gates.aig.node_count();
        tables.into_iter().try_for_each(|input| before.forget(gates, input))?;
        for symbol in variables(vocabulary).filter(|_| is_start) {
            match vocabulary[symbol].result {
                Some(_) => before.forget(gates, symbol)?,
                None => before.replace(symbol, vec![Literal::FALSE; before.rows(symbol)?]),
            }
        }
        let (guard, mut next) = (before.evaluate(gates, &edge.guard, &mut Assignment::new())?, before.clone());
        for update in &edge.updates {
            next.replace(update.symbol, before.updated(gates, update)?);
        }
        Ok(GroundEdge { is_start, guard, next, first_table })
    }

    fn has_room(&self) -> Result<(), Stop> {
        if self.gates.aig.node_count() > MOST_GATES { Err(Stop::Capacity) } else { Ok(()) }
    }

    /// Whether a formula holds in the state, or after an edge.
    pub fn ground(
        &mut self,
        formula: &Formula,
        after: Option<usize>,
        values: &mut Assignment,
    ) -> Result<Literal, Stop> {
        self.has_room()?;
        after.map_or(&self.state, |edge| &self.edges[edge].next).evaluate(&mut self.gates, formula, values)
    }

    /// The bits of the state that some tables hold.
    pub fn bits(&self, tables: &Tables<Literal>) -> Vec<Literal> {
        let mut bits = Vec::from_iter((0..self.width).map(Literal::of));
        for symbol in variables(self.vocabulary) {
            self.state.table(symbol).iter().zip(tables.table(symbol)).for_each(|(own, bit)| bits[own.node()] = *bit);
        }
        bits
    }

    pub fn read(&self, bits: &[bool]) -> Structure {
        let tables = Vec::from_iter(variables(self.vocabulary).map(|it| (it, self.state.table(it).to_vec())));
        self.state.read(&tables, |bit| bit.value(bits))
    }

    pub fn write(&self, structure: &Structure) -> Vec<bool> {
        let (vocabulary, mut bits) = (self.vocabulary, vec![false; self.width]);
        for sort in vocabulary.sorts().filter(|&sort| !vocabulary[sort].is_enumeration()) {
            self.state.present(sort)[1..structure.size(sort) as usize].iter().for_each(|it| bits[it.node()] = true);
        }
        for symbol in variables(vocabulary) {
            let (info, table) = (&vocabulary[symbol], self.state.table(symbol));
            let tuples = twinproof_model::first_order::tuples(info.parameters.iter().map(|&it| self.state.size(it)));
            for (row, tuple) in tuples.enumerate() {
                let value = structure.get(symbol, &tuple) as usize;
                match info.result {
                    Some(sort) => bits[table[row * self.state.present(sort).len() + value].node()] = true,
                    None => bits[table[row].node()] = value == 1,
                }
            }
        }
        bits
    }

    /// What computes these literals.
    pub fn program(&self, outputs: &[Literal]) -> Program {
        let aig = &self.gates.aig;
        let cone = aig.cone(outputs.iter().copied()).into_iter().filter(|&node| node >= self.width);
        let (inputs, mut gates): (Vec<usize>, Vec<usize>) = cone.partition(|&node| aig.gate(node).is_none());
        let first = aig.cone(outputs.first().copied());
        gates.sort_by_cached_key(|node| first.binary_search(node).is_err());
        let slots: FxHashMap<usize, usize> = inputs.iter().chain(&gates).copied().zip(self.width..).collect();
        let slot = |it: Literal| Literal::of(slots.get(&it.node()).copied().unwrap_or(it.node())) ^ it.is_negated();
        Program {
            for_first: gates.partition_point(|node| first.binary_search(node).is_ok()),
            first_gate: self.width + inputs.len(),
            inputs,
            gates: gates.iter().filter_map(|&node| aig.gate(node)).map(|operands| operands.map(slot)).collect(),
            outputs: outputs.iter().copied().map(slot).collect(),
        }
    }
}

/// The symbols whose tables make up a state.
fn variables(vocabulary: &Vocabulary) -> impl Iterator<Item = Symbol> {
    vocabulary.symbols().filter(|&symbol| !vocabulary[symbol].input && !vocabulary.is_fixed(symbol))
}

/// Part of an instance, renumbered without gaps: the bits of the state, the other leaves, the gates.
pub struct Program {
    /// Their nodes in the instance.
    pub inputs: Vec<usize>,
    pub first_gate: usize,
    pub gates: Vec<[Literal; 2]>,
    /// So many of the gates compute the first output.
    pub for_first: usize,
    pub outputs: Vec<Literal>,
}

impl Program {
    /// `values` begin with those of all leaves and earlier gates.
    pub fn run<V: Lanes>(&self, gates: std::ops::Range<usize>, values: &mut Vec<V>) {
        if values.len() < self.first_gate + self.gates.len() {
            values.resize(self.first_gate + self.gates.len(), V::all(false));
        }
        for gate in gates {
            let [a, b] = self.gates[gate];
            values[self.first_gate + gate] = a.value(values) & b.value(values);
        }
    }

    /// The outputs, for `values` that begin with those of all leaves.
    pub fn evaluate<'v, V: Lanes>(&'v self, values: &'v mut Vec<V>) -> impl Iterator<Item = V> {
        self.run(0..self.gates.len(), values);
        self.outputs.iter().map(|output| output.value(values))
    }

    pub fn holds<V: Lanes>(&self, values: &mut Vec<V>) -> V {
        self.run(0..self.for_first, values);
        self.outputs[0].value(values)
    }
}
