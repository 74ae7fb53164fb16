//! The plain interpreter of a sized network, written for trust and not for speed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;

use super::{Mutation, Network, Origin, Role, Schedule, SortId, Statement};
use crate::eval::position;
use crate::program::{Target, store};
use crate::{Expr, Fault, FaultKind, Halt, Numbered, Type, Value, VarId, evaluate};

/// A value for each variable. What is not in use is blank, so that states that behave alike are equal.
pub type State = Vec<Value>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    /// At the same instant.
    Processes(Vec<ProcessStep>),
    Mutation {
        mutation: usize,
        step: usize,
        arguments: Vec<Value>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessStep {
    pub process: usize,
    pub member: usize,
    pub step: usize,
}

/// What fairness speaks of: a step with the process that takes it, or with its arguments.
pub type Task = (Origin, Vec<Value>);

impl Move {
    pub fn tasks(&self) -> Vec<Task> {
        match self {
            Self::Processes(steps) => {
                steps.iter().map(|it| (Origin::Process(it.process, it.step), vec![Value::int(it.member)])).collect()
            }
            Self::Mutation { mutation, step, arguments } => {
                vec![(Origin::Mutation(*mutation, *step), arguments.clone())]
            }
        }
    }
}

pub struct Interpreter<'a> {
    network: &'a Network,
    schedule: Schedule,
    budget: &'a Budget,
    blank: State,
}

pub(super) fn holds(condition: &Expr, state: &[Value]) -> Result<bool, Fault> {
    Ok(evaluate(condition, state)?.as_bool())
}

impl Network {
    /// The members of a sort that are live.
    pub fn members<'a>(&self, state: &'a [Value], sort: SortId) -> impl Iterator<Item = usize> + use<'a> {
        let live = state[self.sorts[sort].live].as_array();
        (0..live.len()).filter(|member| live[*member].as_bool())
    }

    pub fn blank_state(&self) -> State {
        (0..self.variables.len()).map(|id| self.blank(id)).collect()
    }

    /// Why a variable cannot be given each value of a type in turn.
    pub fn endless_choice(&self, variable: VarId, ty: &Type) -> Halt {
        let name = &self.variables[variable].name;
        Halt::Unsupported(format!("`{name}` takes any value of `{ty}`, and those are too many to list"))
    }

    /// The mutation that is in progress.
    pub fn in_progress(&self, state: &[Value]) -> Option<usize> {
        let is_marked =
            |mutation: &Mutation| mutation.steps.iter().flat_map(|it| it.done).any(|it| state[it].as_bool());
        self.mutations.iter().position(is_marked)
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(network: &'a Network, schedule: Schedule, budget: &'a Budget) -> Self {
        Self { network, schedule, budget, blank: network.blank_state() }
    }

    pub fn initial(&self) -> Result<Vec<State>, Halt> {
        self.started(self.network.interpretations(usize::MAX, self.budget)?.expect("there is no limit"))
    }

    /// It lists only the initial states that have the constants of this one.
    pub fn is_initial(&self, state: &State) -> Result<bool, Halt> {
        Ok(self.started(Vec::from_iter(self.network.interpretation_in(state)?))?.contains(state))
    }

    /// The initial states with these values of the constants.
    pub fn started(&self, interpretations: Vec<State>) -> Result<Vec<State>, Halt> {
        let started = self.run(&self.network.first_values, interpretations)?;
        Ok(self.settled(self.run(&self.network.init, started)?))
    }

    pub fn successors(&self, state: &State) -> Result<Vec<(Move, State)>, Halt> {
        let mut successors = self.frozen_moves(state)?;
        match self.network.in_progress(state) {
            Some(mutation) => successors.extend(self.advance(mutation, state)?),
            None => {
                for (mutation, started) in self.candidates(state, false)? {
                    if self.has_room(state, |sort| self.network.least_room(&self.network.mutations[mutation], sort)) {
                        successors.extend(self.advance(mutation, &started)?);
                    }
                }
            }
        }
        Ok(successors)
    }

    /// The successors on a frozen topology, or else all.
    pub fn moves(&self, state: &State, is_frozen: bool) -> Result<Vec<(Move, State)>, Halt> {
        if is_frozen { self.frozen_moves(state) } else { self.successors(state) }
    }

    /// Whether the bounds may keep a mutation from starting, or from going its way.
    pub fn lacks_room(&self, state: &State) -> Result<bool, Halt> {
        self.lacks_room_in(state, |_| true)
    }

    /// The same for the bounds of some sorts.
    pub fn lacks_room_in(&self, state: &State, counts: impl Fn(SortId) -> bool) -> Result<bool, Halt> {
        let network = self.network;
        let made = |it: usize, sort| network.made_by(network.mutations[it].statements(), sort);
        let fits = |it: usize| self.has_room(state, |sort| if counts(sort) { made(it, sort) } else { 0 });
        Ok(network.in_progress(state).is_none() && self.candidates(state, false)?.iter().any(|(it, _)| !fits(*it)))
    }

    /// The states in which the topology of this one starts when it is frozen.
    pub fn freeze(&self, state: &State) -> Result<Vec<State>, Halt> {
        let network = self.network;
        let keep = |(id, stays): (VarId, bool)| if stays { state[id].clone() } else { self.blank[id].clone() };
        let mut states = vec![network.topology().into_iter().enumerate().map(keep).collect()];
        for shared in network.process_memory() {
            states = self.run(network.first_values.get(shared..=shared).unwrap_or_default(), states)?;
        }
        for process in &network.processes {
            for member in network.members(state, process.sort) {
                states.iter_mut().for_each(|state| state[process.this] = Value::int(member));
                states = self.run(&process.restart, states)?;
            }
        }
        Ok(self.settled(states))
    }

    /// The successors by steps alone, of processes and of the network itself.
    fn frozen_moves(&self, state: &State) -> Result<Vec<(Move, State)>, Halt> {
        let mut moves = self.process_moves(state)?;
        for (step, started) in self.candidates(state, true)? {
            moves.extend(self.advance(step, &started)?);
        }
        Ok(moves)
    }

    fn process_moves(&self, state: &State) -> Result<Vec<(Move, State)>, Halt> {
        let mut moves: Vec<(Vec<ProcessStep>, State)> = vec![(Vec::new(), state.clone())];
        for (process, template) in self.network.processes.iter().enumerate() {
            for member in self.network.members(state, template.sort) {
                let own = self.steps_of(process, member, state)?;
                if self.schedule == Schedule::Interleaved {
                    moves.extend(own.into_iter().map(|(step, next)| (vec![step], next)));
                    continue;
                }
                let mut joined = Vec::new();
                for ((earlier, together), (step, alone)) in moves.iter().flat_map(|a| own.iter().map(move |b| (a, b))) {
                    self.budget.check()?;
                    let mut next = together.clone();
                    for (id, variable) in self.network.variables.iter().enumerate() {
                        if variable.role == Role::Field && variable.columns[0] == *self.network.sort_type(template.sort)
                        {
                            store(&mut next[id], &[member], alone[id].as_array()[member].clone());
                        }
                    }
                    joined.push(([&earlier[..], &[*step]].concat(), next));
                }
                if self.schedule == Schedule::Synchronous && !own.is_empty() {
                    moves.clear();
                }
                moves.extend(joined);
            }
        }
        let moves = moves.into_iter().filter(|(steps, _)| !steps.is_empty());
        Ok(moves.map(|(steps, next)| (Move::Processes(steps), next)).collect())
    }

    fn steps_of(&self, process: usize, member: usize, state: &State) -> Result<Vec<(ProcessStep, State)>, Halt> {
        let (template, mut state, mut found) = (&self.network.processes[process], state.clone(), Vec::new());
        state[template.this] = Value::int(member);
        for (step, written) in template.steps.iter().enumerate() {
            self.budget.check()?;
            if holds(&written.guard, &state)? {
                let after = self.settled(self.run(&written.body, vec![state.clone()])?);
                found.extend(after.into_iter().map(|next| (ProcessStep { process, member, step }, next)));
            }
        }
        Ok(found)
    }

    /// Each mutation, or each step of the network itself, with each list of arguments that its guard allows.
    fn candidates(&self, state: &State, are_steps: bool) -> Result<Vec<(usize, State)>, Halt> {
        let mut found = Vec::new();
        for (number, mutation) in self.network.mutations.iter().enumerate().filter(|(_, it)| it.is_step == are_steps) {
            self.for_each(&mutation.parameters, &mut state.clone(), &mut |started| {
                found.extend(holds(&mutation.guard, started)?.then(|| (number, started.clone())));
                Ok(())
            })?;
        }
        Ok(found)
    }

    fn has_room(&self, state: &State, more: impl Fn(SortId) -> u32) -> bool {
        self.network.sorts.iter().enumerate().all(|(sort, declared)| {
            more(sort).saturating_add(self.network.members(state, sort).count() as u32) <= declared.bound
        })
    }

    /// Takes each step of a mutation whose turn it is.
    fn advance(&self, number: usize, state: &State) -> Result<Vec<(Move, State)>, Halt> {
        let mutation = &self.network.mutations[number];
        let is_left = |step: &usize| mutation.steps[*step].done.is_none_or(|done| !state[done].as_bool());
        let left: Vec<usize> = (0..mutation.steps.len()).filter(is_left).collect();
        let arguments: Vec<Value> = mutation.parameters.iter().map(|parameter| state[*parameter].clone()).collect();
        let mut moves = Vec::new();
        for &step in left.iter().filter(|step| mutation.steps[**step].stage == mutation.steps[left[0]].stage) {
            let mut after = self.run(&mutation.steps[step].body, vec![state.clone()])?;
            for next in &mut after {
                match mutation.steps[step].done {
                    Some(done) if left.len() > 1 => next[done] = Value::Bool(true),
                    _ => mutation.held.iter().for_each(|held| next[*held] = self.blank[*held].clone()),
                }
            }
            let taken = Move::Mutation { mutation: number, step, arguments: arguments.clone() };
            moves.extend(self.settled(after).into_iter().map(|next| (taken.clone(), next)));
        }
        Ok(moves)
    }

    /// The distinct states, with their locals blank.
    fn settled(&self, mut states: Vec<State>) -> Vec<State> {
        for (id, _) in self.network.variables.iter().enumerate().filter(|(_, variable)| variable.role == Role::Local) {
            states.iter_mut().for_each(|state| state[id] = self.blank[id].clone());
        }
        states.into_iter().collect::<Numbered<State>>().into_iter().collect()
    }

    /// Every way in which these statements can end, from any of these states.
    fn run(&self, statements: &[Statement], states: Vec<State>) -> Result<Vec<State>, Halt> {
        statements.iter().try_fold(states, |states, statement| {
            let mut after = Vec::new();
            for state in states {
                self.budget.check()?;
                after.extend(self.execute(statement, state)?);
            }
            Ok(after)
        })
    }

    fn execute(&self, statement: &Statement, mut state: State) -> Result<Vec<State>, Halt> {
        let network = self.network;
        match statement {
            Statement::Assign(target, value) => {
                let (place, value) = (positions(target, &state)?, evaluate(value, &state[..])?);
                store(&mut state[target.variable], &place, value);
            }
            Statement::Havoc(target) => {
                let place = positions(target, &state)?;
                let each = self.values(&target.ty, target.variable)?.map(|value| {
                    let mut next = state.clone();
                    store(&mut next[target.variable], &place, value);
                    Ok(self.budget.check().map(|()| next)?)
                });
                return each.collect();
            }
            Statement::Assume(condition) if !holds(condition, &state)? => return Ok(Vec::new()),
            Statement::Require(condition, complaint) if !holds(condition, &state)? => {
                return Err(Fault { kind: FaultKind::Forbidden(complaint), span: condition.span() }.into());
            }
            Statement::Assume(_) | Statement::Require(..) => {}
            Statement::If(condition, then, otherwise) => {
                return self.run(if holds(condition, &state)? { then } else { otherwise }, vec![state]);
            }
            Statement::Choose(branches) => {
                let each = branches.iter().map(|branch| self.run(branch, vec![state.clone()]));
                return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
            }
            Statement::For(counter, body) => {
                return self.values(&network.variables[*counter].entry, *counter)?.try_fold(
                    vec![state],
                    |mut all, value| {
                        self.budget.check()?;
                        all.iter_mut().for_each(|state| state[*counter] = value.clone());
                        self.run(body, all)
                    },
                );
            }
            Statement::Update(variables, changes) => {
                let mut writes = Vec::new();
                self.for_each(variables, &mut state, &mut |old| {
                    for change in changes {
                        if holds(&change.guard, old)? {
                            writes.push((change.adds, change.target.variable, positions(&change.target, old)?));
                        }
                    }
                    Ok(())
                })?;
                writes.sort();
                writes
                    .iter()
                    .for_each(|(adds, relation, tuple)| store(&mut state[*relation], tuple, Value::Bool(*adds)));
            }
            Statement::New { variable, avoid } => {
                let sort = network.sort_of(&network.variables[*variable].entry).expect("only members are made");
                if !self.has_room(&state, |other| u32::from(other == sort)) {
                    return Ok(Vec::new());
                }
                let live = network.sorts[sort].live;
                let is_fresh = |(member, is_live): &(usize, &Value)| {
                    !is_live.as_bool() && avoid.iter().all(|other| state[*other] != Value::int(*member))
                };
                let (member, _) = state[live].as_array().iter().enumerate().find(is_fresh).expect("there was room");
                store(&mut state[live], &[member], Value::Bool(true));
                state[*variable] = Value::int(member);
            }
            Statement::Delete(variable) => {
                let (sort, member) = (&network.variables[*variable].entry, state[*variable].clone());
                for (id, table) in network.variables.iter().enumerate().filter(|(_, it)| it.columns.contains(sort)) {
                    erase(&mut state[id], &self.blank[id], &table.columns, sort, &member);
                }
            }
            Statement::Forget(variable) => state[*variable] = self.blank[*variable].clone(),
        }
        Ok(vec![state])
    }

    /// Visits the state with each way to give values to these variables.
    fn for_each(
        &self,
        variables: &[VarId],
        state: &mut State,
        visit: &mut dyn FnMut(&State) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        self.budget.check()?;
        let Some((&first, rest)) = variables.split_first() else { return visit(state) };
        self.values(&self.network.variables[first].entry, first)?.try_for_each(|value| {
            state[first] = value;
            self.for_each(rest, state, visit)
        })
    }

    fn values<'t>(&self, ty: &'t Type, variable: VarId) -> Result<impl Iterator<Item = Value> + use<'t>, Halt> {
        ty.values().ok_or_else(|| self.network.endless_choice(variable, ty))
    }
}

fn positions(target: &Target, state: &[Value]) -> Result<Vec<usize>, Fault> {
    let mut array = &state[target.variable];
    let each = target.indices.iter().map(|index| {
        let position = position(&evaluate(index, state)?, array.as_array().len(), index)?;
        array = &array.as_array()[position];
        Ok(position)
    });
    each.collect()
}

/// Blanks the entries of a table that have this member in a column of this sort.
fn erase(table: &mut Value, blank: &Value, columns: &[Type], sort: &Type, member: &Value) {
    let (Value::Array(rows), [column, rest @ ..]) = (table, columns) else { return };
    for (index, (row, blank)) in Arc::make_mut(rows).iter_mut().zip(blank.as_array()).enumerate() {
        if column == sort && Value::int(index) == *member {
            *row = blank.clone();
        } else {
            erase(row, blank, rest, sort, member);
        }
    }
}
