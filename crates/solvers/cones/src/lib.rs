//! A SAT solver for very many small questions about one and-inverter graph.
//!
//! It learns clauses from conflicts, as MiniSat does. A gate is encoded when it is first asked about, and each question
//! assigns only its own cone, which is what Su, Yang, Ci, Li and Bu (2025) found to matter for IC3. A general solver would
//! assign the whole circuit for each of them. The checker uses another solver.

mod clauses;
mod encode;
mod justify;
mod order;
mod search;

use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Aig, Literal};

use self::clauses::Clauses;
pub use self::encode::fanouts;
use self::order::Order;
pub use self::search::luby;

/// Twice a variable, and one more for its negation.
type Lit = u32;
type Variable = usize;

/// It is assumed for the clause that lasts for one question.
const SWITCH: Lit = 2;
const NO_REASON: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Value {
    False,
    Open,
    True,
    /// Outside the cone of the question. Its clauses count as met, since its gate can take the value of its operands.
    Outside,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Leaf,
    And,
    /// Its operands are the test and the two cases.
    Select,
}

#[derive(Clone, Copy)]
struct Definition {
    cell: Cell,
    node: u32,
    /// Where its operands start and end.
    operands: (u32, u32),
}

#[derive(Clone, Copy, Default)]
struct Assignment {
    level: u32,
    reason: u32,
}

pub struct Solver {
    budget: Budget,
    /// By node, its variable, or 0 if it has none yet. Variable 0 is the constant.
    variables: Vec<u32>,
    definitions: Vec<Definition>,
    operands: Vec<Lit>,
    clauses: Clauses,
    /// By literal.
    values: Vec<Value>,
    assignments: Vec<Assignment>,
    phases: Vec<bool>,
    trail: Vec<Lit>,
    /// Where each level above 0 starts in the trail.
    levels: Vec<usize>,
    propagated: usize,
    order: Order,
    /// By variable, the last question whose cone had it, or [`PINNED`].
    cones: Vec<u32>,
    question: u32,
    /// The variables of the cone that are not pinned, and the pinned leaves.
    cone: Vec<Variable>,
    pinned_leaves: Vec<Variable>,
    /// For each variable, a mark that is cleared after each use.
    seen: Vec<bool>,
    blamed: Vec<Lit>,
    is_contradictory: bool,
    work: u64,
}

/// A clause that was added reads the variable, so it is in the cone of every question.
const PINNED: u32 = u32::MAX;

fn variable(lit: Lit) -> Variable {
    (lit / 2) as usize
}

/// A graph, with how often each node is read. A gate that is read once is encoded as part of its reader.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub aig: &'a Aig,
    /// It may be empty.
    pub fanouts: &'a [u8],
}

impl Solver {
    pub fn new(budget: &Budget) -> Self {
        let mut solver = Self {
            budget: budget.clone(),
            variables: Vec::new(),
            definitions: Vec::new(),
            operands: Vec::new(),
            clauses: Clauses::default(),
            values: Vec::new(),
            assignments: Vec::new(),
            phases: Vec::new(),
            trail: Vec::new(),
            levels: Vec::new(),
            propagated: 0,
            order: Order::default(),
            cones: Vec::new(),
            question: 0,
            cone: Vec::new(),
            pinned_leaves: Vec::new(),
            seen: Vec::new(),
            blamed: Vec::new(),
            is_contradictory: false,
            work: 0,
        };
        for _ in [0, SWITCH] {
            solver.declare(Cell::Leaf, 0, &[]);
        }
        solver.cones.fill(PINNED);
        solver.values.fill(Value::Open);
        solver.add(&mut vec![1]);
        solver
    }

    /// Demands from now on that one of these is true.
    pub fn require(&mut self, graph: Graph, clause: impl IntoIterator<Item = Literal>) {
        self.forget_question();
        let mut clause: Vec<Lit> = clause.into_iter().map(|literal| self.encode(graph, literal)).collect();
        self.enter_cone(&clause, PINNED);
        self.add(&mut clause);
    }

    /// Whether the assumptions can be true, and with them one of `clause` if there is one. `None` after so many conflicts.
    pub fn solve(
        &mut self,
        graph: Graph,
        assumptions: &[Literal],
        clause: Option<&[Literal]>,
        conflicts: u64,
    ) -> Result<Option<bool>, Stop> {
        self.forget_question();
        let mut encode = |all: &[Literal]| Vec::from_iter(all.iter().map(|literal| self.encode(graph, *literal)));
        let (mut assumptions, clause) = (encode(assumptions), clause.map(encode));
        self.tidy();
        self.question = self.question % (PINNED - 1) + 1;
        self.enter_cone(&assumptions, self.question);
        if let Some(mut clause) = clause {
            self.enter_cone(&clause, self.question);
            assumptions.insert(0, SWITCH);
            clause.push(SWITCH ^ 1);
            self.add(&mut clause);
        }
        self.blamed.clear();
        let answer = self.search(&assumptions, conflicts)?;
        self.report().map(|()| answer)
    }

    /// The same without a limit.
    pub fn is_possible(
        &mut self,
        graph: Graph,
        assumptions: &[Literal],
        clause: Option<&[Literal]>,
    ) -> Result<bool, Stop> {
        self.solve(graph, assumptions, clause, u64::MAX)?.ok_or(Stop::Capacity)
    }

    fn lit(&self, literal: Literal) -> Option<Lit> {
        let variable = self.variables.get(literal.node()).copied().unwrap_or(0);
        (variable != 0 || literal.is_constant()).then_some(2 * variable + u32::from(literal.is_negated()))
    }

    /// Its value in the solution that was just found, unless any will do.
    pub fn value(&self, literal: Literal) -> Option<bool> {
        match self.values[self.lit(literal)? as usize] {
            Value::True => Some(true),
            Value::False => Some(false),
            Value::Open | Value::Outside => None,
        }
    }

    /// Whether an assumption had a part in the failure that was just found.
    pub fn blames(&self, assumption: Literal) -> bool {
        self.lit(assumption).is_some_and(|lit| self.blamed.binary_search(&lit).is_ok())
    }

    /// Makes the next solution unlike the last.
    pub fn shuffle(&mut self, rng: &mut fastrand::Rng) {
        self.forget_question();
        self.phases.fill_with(|| rng.bool());
    }

    fn report(&mut self) -> Result<(), Stop> {
        // A step of propagation takes about a quarter of a unit of work.
        self.budget.spend(1 + std::mem::take(&mut self.work) / 4)
    }

    fn operands(&self, variable: Variable) -> &[Lit] {
        let (start, end) = self.definitions[variable].operands;
        &self.operands[start as usize..end as usize]
    }

    fn enter_cone(&mut self, roots: &[Lit], mark: u32) {
        let mut pending = roots.to_vec();
        while let Some(variable) = pending.pop().map(variable) {
            if self.cones[variable] == mark || self.cones[variable] == PINNED {
                continue;
            }
            self.cones[variable] = mark;
            self.work += 1;
            if self.values[2 * variable] == Value::Outside {
                self.values[2 * variable..][..2].fill(Value::Open);
            }
            match (mark, self.definitions[variable].cell) {
                (PINNED, Cell::Leaf) => self.pinned_leaves.push(variable),
                (PINNED, _) => {}
                _ => self.cone.push(variable),
            }
            pending.extend_from_slice(self.operands(variable));
        }
    }

    /// Takes back the last solution, its cone and its own clause.
    fn forget_question(&mut self) {
        self.backtrack(0);
        self.order.clear();
        for variable in self.cone.drain(..) {
            if self.values[2 * variable] == Value::Open {
                self.values[2 * variable..][..2].fill(Value::Outside);
            }
        }
        self.clauses.remove_temporary();
        // The switch occurs only negated, so nothing follows from that.
        if self.values[SWITCH as usize] == Value::False {
            self.trail.retain(|lit| *lit != SWITCH ^ 1);
            self.values[SWITCH as usize..][..2].fill(Value::Open);
            self.propagated = self.trail.len();
        }
    }

    /// At level 0.
    fn add(&mut self, clause: &mut Vec<Lit>) {
        clause.sort_unstable();
        clause.dedup();
        let is_met = clause.iter().any(|lit| self.values[*lit as usize] == Value::True);
        if is_met || clause.windows(2).any(|pair| pair[0] == pair[1] ^ 1) {
            return;
        }
        clause.retain(|lit| self.values[*lit as usize] != Value::False);
        match clause[..] {
            [] => self.is_contradictory = true,
            [only] => {
                self.assign(only, NO_REASON);
                self.is_contradictory |= self.propagate::<true>().is_some();
            }
            _ => _ = self.clauses.add(clause, None),
        }
    }

    fn tidy(&mut self) {
        if self.clauses.is_untidy() {
            self.clauses.tidy(&self.values);
        }
    }
}
