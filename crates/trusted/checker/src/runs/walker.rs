//! The steps of one run of a trace formula.
//!
//! A machine's constraints are solved by trying values for a variable only once it is read, so a state may leave
//! variables open, and then stands for all their values.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::program::Variable;
use twinproof_model::runs::{Hangs, Observed};
use twinproof_model::{
    BinaryOp, Constraint, Expr, ExprKind, Interpreter, Machine, Numbered, State, System, TraceFormula, Valuation,
    Value, VarId, evaluate,
};

use crate::{Rejection, invalid, require};

type Slots = Vec<Option<i128>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Point {
    Node(u32),
    Values(Slots),
}

pub enum Walker<'a> {
    Plain(Box<Interpreter>, Observed),
    Machine(&'a [Variable], &'a Machine, FxHashMap<Slots, Vec<Point>>),
}

/// Counts effort, and ends it with [`Stop::Capacity`].
pub struct Meter<'a> {
    left: Cell<u64>,
    pub budget: &'a Budget,
}

impl<'a> Meter<'a> {
    pub fn new(most: u64, budget: &'a Budget) -> Self {
        Self { left: most.into(), budget }
    }

    pub fn spend(&self, effort: usize) -> Result<(), Stop> {
        self.left.set(self.left.get().saturating_sub(effort as u64));
        if self.left.get() == 0 { Err(Stop::Capacity) } else { self.budget.check() }
    }
}

fn scalar(value: &Value) -> Option<i128> {
    value.try_scalars()?.first().copied()
}

/// The values of a machine's variables, now and then a step later. It notes the first open one that is read.
struct Partial<'a> {
    variables: &'a [Variable],
    slots: &'a [Option<i128>],
    open: Cell<Option<VarId>>,
    meter: &'a Meter<'a>,
}

impl Valuation for Partial<'_> {
    fn variable(&self, _: usize, variable: VarId) -> Value {
        _ = self.meter.spend(1);
        self.open.set(self.open.get().or(self.slots[variable].is_none().then_some(variable)));
        let ty = &self.variables[variable].ty;
        self.slots[variable].map_or_else(|| ty.least_value(), |number| ty.assemble(&mut || number))
    }

    fn node(&self, _: usize) -> u32 {
        unreachable!("a machine has no named states")
    }

    fn is_final(&self, _: usize) -> bool {
        false
    }
}

/// Copies of `slots` with each value for one variable.
fn choices(variables: &[Variable], slots: &Slots, variable: VarId, meter: &Meter) -> Result<Vec<Slots>, Stop> {
    let (low, high) = variables[variable].ty.bounds().expect("a machine has finite scalars");
    let with = |number| meter.spend(8).map(|()| [&slots[..variable], &[Some(number)], &slots[variable + 1..]].concat());
    (low..=high).map(with).collect()
}

/// At most so many ways to fill in open variables so that the constraints hold.
fn solutions(
    variables: &[Variable],
    start: Slots,
    constraints: &[Constraint],
    most: usize,
    meter: &Meter,
) -> Result<Vec<Slots>, Stop> {
    let mut pending: Vec<(Slots, Vec<&Expr>)> = vec![(start, constraints.iter().rev().map(|c| &c.condition).collect())];
    let mut found = Vec::new();
    while found.len() < most
        && let Some((mut slots, mut goals)) = pending.pop()
    {
        meter.spend(1)?;
        let Some(goal) = goals.pop() else {
            found.push(slots);
            continue;
        };
        // A variable that is set to something takes that value, and of a conditional only the test is needed.
        let (asked, assigned) = match goal.kind() {
            ExprKind::If(test, ..) => (test, None),
            ExprKind::Binary(BinaryOp::Equal, left, right)
                if let ExprKind::Variable { variable, .. } = *left.kind()
                    && slots[variable].is_none() =>
            {
                (right, Some(variable))
            }
            _ => (goal, None),
        };
        let partial = Partial { variables, slots: &slots, open: None.into(), meter };
        match (evaluate(asked, &partial), partial.open.get(), goal.kind(), assigned) {
            (_, Some(_), ExprKind::Binary(BinaryOp::And, a, b), _) => goals.extend([b, a]),
            (_, Some(_), ExprKind::Binary(BinaryOp::Or, a, b), _) => {
                pending.push((slots.clone(), [&goals[..], &[b]].concat()));
                goals.push(a);
            }
            (_, Some(open), ..) => {
                goals.push(goal);
                pending
                    .extend(choices(variables, &slots, open, meter)?.into_iter().map(|slots| (slots, goals.clone())));
                continue;
            }
            (Ok(test), _, ExprKind::If(_, then, otherwise), _) => {
                goals.push(if test.as_bool() { then } else { otherwise })
            }
            (Ok(value), _, _, Some(variable)) if variables[variable].ty.contains(&value) => {
                slots[variable] = scalar(&value)
            }
            (Ok(Value::Bool(true)), _, _, None) => {}
            _ => continue,
        }
        pending.push((slots, goals));
    }
    Ok(found)
}

/// A step from this state, with all that comes after it open.
fn leaving(now: &Slots) -> Slots {
    [now.clone(), vec![None; now.len()]].concat()
}

impl<'a> Walker<'a> {
    pub fn new(system: &'a System, formula: &TraceFormula, budget: &Budget) -> Self {
        if let Some((program, machine)) = system.machine() {
            return Self::Machine(&program.variables, machine, FxHashMap::default());
        }
        let observed = formula.observed(system);
        Self::Plain(Interpreter::new(&observed.system, budget).into(), observed)
    }

    pub fn hangs(&self, budget: &Budget) -> Option<Hangs> {
        if let Self::Plain(_, observed) = self { Hangs::of(&observed.system, budget) } else { None }
    }

    /// Whether a run may be cut or hang at a state. Without one: whether there is no run, or one hangs before its first.
    pub fn may_stop(
        &mut self,
        at: Option<&Point>,
        hangs: &mut Option<Hangs>,
        meter: &Meter,
    ) -> Result<bool, Rejection> {
        if let (Self::Plain(system, _), Some(hangs)) = (&mut *self, hangs) {
            let nodes = if let Some(Point::Node(node)) = at { vec![*node] } else { system.initial()? };
            for node in nodes {
                if hangs.at(&system.state(node))? {
                    return Ok(true);
                }
            }
        }
        let (Self::Machine(variables, machine, _), Some(Point::Values(slots))) = (&*self, at) else {
            return Ok(self.after(at, meter)?.is_empty());
        };
        // A state stands for all values of its open variables, and is stuck only if it is for all inputs.
        let mut pending = Vec::from_iter(machine.steps.iter().any(|it| it.sets.is_none()).then(|| slots.clone()));
        while let Some(mut slots) = pending.pop() {
            machine.inputs.iter().for_each(|input| slots[*input] = None);
            match (0..slots.len()).find(|id| slots[*id].is_none() && !machine.inputs.contains(id)) {
                Some(open) => pending.extend(choices(variables, &slots, open, meter)?),
                None if solutions(variables, leaving(&slots), &machine.steps, 1, meter)?.is_empty() => return Ok(true),
                None => {}
            }
        }
        Ok(false)
    }

    pub fn find(&mut self, state: &State) -> Result<Point, Rejection> {
        let found = match (self, state) {
            (Self::Plain(system, _), _) => {
                system.find(state).map(|node| system.edges(node).map(|_| Point::Node(node))).transpose()?
            }
            (Self::Machine(variables, ..), State::Program { values, .. }) => {
                let fits = variables.iter().zip(values).all(|(variable, value)| variable.ty.contains(value));
                (fits && 2 * values.len() == variables.len())
                    .then(|| Point::Values(values.iter().map(scalar).collect()))
            }
            _ => None,
        };
        found.ok_or_else(|| invalid("a run has a state that the model lacks"))
    }

    /// The successors of a state, or without one the initial states.
    pub fn after(&mut self, from: Option<&Point>, meter: &Meter) -> Result<Vec<Point>, Rejection> {
        match (self, from) {
            (Self::Plain(system, observed), _) => {
                let nodes =
                    observed.after(system, if let Some(Point::Node(node)) = from { Some(*node) } else { None })?;
                nodes.into_iter().map(|node| Ok(system.edges(node).map(|_| Point::Node(node))?)).collect()
            }
            (Self::Machine(variables, machine, known), Some(Point::Values(now))) => {
                if !known.contains_key(now) {
                    let found = solutions(variables, leaving(now), &machine.steps, usize::MAX, meter)?;
                    let later: Numbered<Point> =
                        found.into_iter().map(|both| Point::Values(both[now.len()..].into())).collect();
                    known.insert(now.clone(), later.into_iter().collect());
                }
                Ok(known[now].clone())
            }
            (Self::Machine(variables, machine, _), _) => {
                Ok(solutions(variables, vec![None; variables.len() / 2], &machine.initial, usize::MAX, meter)?
                    .into_iter()
                    .map(Point::Values)
                    .collect())
            }
        }
    }

    /// Fails unless these states form a run, and a fair one if it loops.
    pub fn replay(&mut self, points: &[&Point], loops_to: Option<usize>, meter: &Meter) -> Result<(), Rejection> {
        let sources = std::iter::once(None).chain(points.iter().copied().map(Some));
        for (number, (from, to)) in sources.zip(points.iter().chain(loops_to.map(|at| &points[at]))).enumerate() {
            let is_step = match (&mut *self, from, to) {
                (Self::Machine(variables, machine, _), Some(Point::Values(now)), Point::Values(later)) => {
                    !solutions(variables, [&now[..], later].concat(), &machine.steps, 1, meter)?.is_empty()
                }
                (Self::Machine(variables, machine, _), _, Point::Values(first)) => {
                    !solutions(variables, first.clone(), &machine.initial, 1, meter)?.is_empty()
                }
                (Self::Plain(system, observed), _, Point::Node(node)) => {
                    let from = if let Some(Point::Node(from)) = from { Some(*from) } else { None };
                    observed.after(system, from)?.contains(node)
                }
                _ => unreachable!("a point is of its walker's kind"),
            };
            require(is_step, &format!("the model cannot take a run to its state {}", number + 1))?;
        }
        let Self::Machine(variables, machine, _) = self else { return Ok(()) };
        // Inputs belong to the step that leaves a state, so values for which there is no step are on no run.
        if let (None, Some(Point::Values(last)), false) = (loops_to, points.last(), machine.inputs.is_empty()) {
            let goes_on = !solutions(variables, leaving(last), &machine.steps, 1, meter)?.is_empty();
            require(goes_on, "a run ends with inputs that the model cannot take")?;
        }
        let meets = |condition: &Expr, point: &Point| {
            let Point::Values(slots) = point else { return false };
            evaluate(condition, &Partial { variables, slots, open: None.into(), meter }) == Ok(Value::Bool(true))
        };
        let cycle = &points[loops_to.unwrap_or(points.len())..];
        require(
            machine.fairness.iter().all(|condition| cycle.iter().any(|point| meets(condition, point))),
            "a run is not fair",
        )
    }

    pub fn fairness(&self) -> &'a [Expr] {
        if let Self::Machine(_, machine, _) = self { &machine.fairness } else { &[] }
    }
}

/// One state of each run of a formula, as its atoms read them. It notes the first open variable that is read, with its
/// run.
pub struct Scene<'a> {
    formula: &'a TraceFormula,
    walkers: &'a [Walker<'a>],
    points: &'a [Point],
    pub open: Cell<Option<(usize, VarId)>>,
    /// Where the parts of the expression at hand start.
    pub first_part: Cell<usize>,
    meter: &'a Meter<'a>,
}

impl<'a> Scene<'a> {
    pub fn new(
        formula: &'a TraceFormula,
        walkers: &'a [Walker<'a>],
        points: &'a [Point],
        meter: &'a Meter<'a>,
    ) -> Self {
        Self { formula, walkers, points, open: None.into(), first_part: 0.into(), meter }
    }

    /// The scenes that it stands for, by the values of a variable that is open.
    pub fn split(&self, (run, variable): (usize, VarId)) -> Result<Vec<Vec<Point>>, Stop> {
        let (Walker::Machine(variables, ..), Point::Values(slots)) = (&self.walkers[run], &self.points[run]) else {
            unreachable!("only a machine leaves variables open")
        };
        let with = |slots| [&self.points[..run], &[Point::Values(slots)], &self.points[run + 1..]].concat();
        Ok(choices(variables, slots, variable, self.meter)?.into_iter().map(with).collect())
    }

    fn read<T>(&self, part: usize, read: impl FnOnce(&dyn Valuation, usize) -> T) -> T {
        let (run, part) = self.formula.run_of(self.first_part.get() + part);
        match (&self.walkers[run], &self.points[run]) {
            (Walker::Plain(system, _), Point::Node(node)) => read(&system.valuation(*node), part),
            (Walker::Machine(variables, ..), Point::Values(slots)) => {
                let partial = Partial { variables, slots, open: None.into(), meter: self.meter };
                let value = read(&partial, part);
                self.open.set(self.open.get().or(partial.open.get().map(|variable| (run, variable))));
                value
            }
            _ => unreachable!("a point is of its walker's kind"),
        }
    }
}

impl Valuation for Scene<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        self.read(part, |state, part| state.variable(part, variable))
    }

    fn node(&self, part: usize) -> u32 {
        self.read(part, |state, part| state.node(part))
    }

    fn is_final(&self, part: usize) -> bool {
        self.read(part, |state, part| state.is_final(part))
    }

    fn has_ended(&self, part: usize) -> bool {
        self.read(part, |state, part| state.has_ended(part))
    }
}
