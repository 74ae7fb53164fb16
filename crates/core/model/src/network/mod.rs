//! Networks whose topology changes while they run (Scott, *Verifying Mutable Systems*, chapters 4 to 7).
//!
//! Everything that a network has is a table: which members of a sort are live, a relation, a variable of a process. A
//! sort is an enumeration that lists no members until [`Network::sized`] gives it some. From then on a table is a plain
//! array, and every expression has the meaning that [`crate::evaluate`] gives it.

mod claim;
mod constants;
mod describe;
mod first_order;
mod interpreter;
mod lifetime;
mod partial;
mod room;
mod rules;
mod size;
mod statement;
mod stuck;
mod system;
mod temporal;
mod watch;

use std::sync::Arc;

pub use claim::{Claim, Goal, Schedule, clauses_of};
pub use describe::Fact;
pub use interpreter::{Interpreter, Move, ProcessStep, State, Task};
pub use rules::{Flat, Origin, Room, Rule, RuleKind};
pub use size::MAX_MEMBERS;
pub use statement::{Change, Statement};
pub use temporal::{Binder, Instance, Paths, Requirement, Temporal};
use twinproof_source::Span;

use crate::program::Target;
use crate::{Enumeration, Expr, ExprKind, Type, Value, VarId};

/// A position in [`Network::sorts`].
pub type SortId = usize;

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub name: String,
    pub span: Span,
    /// The sorts of components, and one for each template of processes.
    pub sorts: Vec<Sort>,
    /// Those that properties can see come first.
    pub variables: Vec<Variable>,
    pub processes: Vec<Process>,
    /// The steps outside processes too.
    pub mutations: Vec<Mutation>,
    /// They read only what [is constant](Self::is_constant).
    pub axioms: Vec<Expr>,
    /// For each shared variable, the statement that gives it its first value.
    pub first_values: Vec<Statement>,
    pub init: Vec<Statement>,
    /// Its clones share this, and no other network does.
    pub identity: Arc<()>,
}

#[derive(Clone, Debug)]
pub struct Sort {
    pub name: String,
    /// The table of the members that are live.
    pub live: VarId,
    /// How many may be live at once, if the network is sized.
    pub bound: u32,
    /// It starts with any members, at least one, and keeps them.
    pub is_constant: bool,
    /// Its members are ordered as their numbers are. Only a constant sort can be.
    pub is_ordered: bool,
}

/// A table with an entry for each tuple of its columns. Without columns, it is one value.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    pub columns: Vec<Type>,
    pub entry: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Shared,
    Live,
    Relation,
    /// A relation or a function that is anything that the axioms allow, and never changes.
    Constant,
    /// Of a process.
    Parameter,
    /// A `var` of a process.
    Field,
    /// What a mutation remembers between its steps.
    Held,
    /// It matters only within one step.
    Local,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub sort: SortId,
    /// The local that holds `self`.
    pub this: VarId,
    pub steps: Vec<Step>,
    /// Gives the variables of `self` their first values.
    pub restart: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub guard: Expr,
    pub body: Vec<Statement>,
}

/// It starts with one of its first steps, and is in progress for as long as one of its steps is marked as done.
#[derive(Clone, Debug)]
pub struct Mutation {
    pub name: String,
    /// A `step` of the network itself. It is one step, makes and deletes nothing, and like the step of a process it can
    /// happen in the middle of a mutation and on a frozen topology.
    pub is_step: bool,
    pub parameters: Vec<VarId>,
    /// It asks that the arguments be live, too.
    pub guard: Expr,
    /// At least one, in the order of their stages.
    pub steps: Vec<MutationStep>,
    /// All its variables whose role is [`Role::Held`].
    pub held: Vec<VarId>,
}

#[derive(Clone, Debug)]
pub struct MutationStep {
    /// As it was written.
    pub text: String,
    /// The steps of one stage happen in any order, after all those of the stage before.
    pub stage: usize,
    /// The mark that it has happened. A step that always ends its mutation needs none.
    pub done: Option<VarId>,
    pub body: Vec<Statement>,
}

/// The type of a sort. With no members it has no size yet.
pub fn sort_type(name: &str, members: u32) -> Type {
    let joint = if name.ends_with(|last: char| last.is_ascii_digit()) { "_" } else { "" };
    let variants = (1..=members).map(|number| format!("{name}{joint}{number}")).collect();
    Type::Enum(Arc::new(Enumeration { name: name.to_owned(), variants }))
}

/// An array with these columns. Each is indexed by its values, which are not negative.
pub fn table_type(columns: &[Type], entry: Type) -> Type {
    let length = |column: &Type| column.bounds().map_or(0, |(_, high)| (high + 1) as usize);
    columns.iter().rfold(entry, |inner, column| Type::Array(Arc::new(inner), length(column)))
}

/// `table[index][index]...`.
pub fn indexed(table: Expr, indices: &[Expr], span: Span) -> Expr {
    indices.iter().fold(table, |array, index| {
        let Type::Array(element, _) = array.ty().clone() else { unreachable!("a table has so many columns") };
        Expr::new(ExprKind::Index(array, index.clone()), (*element).clone(), span)
    })
}

impl Network {
    pub fn sort_of(&self, ty: &Type) -> Option<SortId> {
        let Type::Enum(enumeration) = ty else { return None };
        self.sorts.iter().position(|sort| sort.name == enumeration.name)
    }

    pub fn sort_type(&self, sort: SortId) -> &Type {
        &self.variables[self.sorts[sort].live].columns[0]
    }

    pub fn add_variable(&mut self, name: &str, role: Role, entry: &Type, span: Span) -> VarId {
        self.variables.push(Variable { name: name.to_owned(), role, columns: Vec::new(), entry: entry.clone(), span });
        self.variables.len() - 1
    }

    /// An entry of a table.
    pub fn read(&self, variable: VarId, indices: &[Expr], span: Span) -> Expr {
        let Variable { columns, entry, .. } = &self.variables[variable];
        let table = Expr::new(ExprKind::Variable { part: 0, variable }, table_type(columns, entry.clone()), span);
        indexed(table, indices, span)
    }

    pub fn target(&self, variable: VarId, indices: &[Expr]) -> Target {
        Target { variable, indices: indices.to_vec(), ty: self.read(variable, indices, self.span).ty().clone() }
    }

    /// That a member of a sort is live. Of any other value it is true.
    pub fn is_live(&self, value: &Expr) -> Expr {
        let live = |sort: SortId| self.read(self.sorts[sort].live, std::slice::from_ref(value), value.span());
        self.sort_of(value.ty()).map_or_else(|| Expr::truth(true, value.span()), live)
    }

    /// What an entry holds while it is not in use. A reference to a member is then one past the last, `none`.
    pub fn blank_entry(&self, variable: VarId) -> Value {
        let entry = &self.variables[variable].entry;
        self.sort_of(entry).map_or_else(|| entry.least_value(), |_| Value::int(entry.cardinality().unwrap_or(0)))
    }

    /// The type of a whole variable, with room for `none`.
    pub fn storage(&self, variable: VarId) -> Type {
        let Variable { columns, entry, .. } = &self.variables[variable];
        let entry = match entry {
            Type::Enum(sort) if self.sort_of(entry).is_some() => {
                let variants = sort.variants.iter().cloned().chain(["none".to_owned()]).collect();
                Type::Enum(Arc::new(Enumeration { name: sort.name.clone(), variants }))
            }
            other => other.clone(),
        };
        table_type(columns, entry)
    }

    /// The whole of a variable that is not in use.
    pub fn blank(&self, variable: VarId) -> Value {
        let length = |column| table_type(std::slice::from_ref(column), Type::Bool).scalar_count();
        let columns = self.variables[variable].columns.iter();
        columns.rfold(self.blank_entry(variable), |inner, column| Value::array(vec![inner; length(column)]))
    }

    /// For each variable, whether these statements may change it.
    pub fn written_by<'a>(&self, statements: impl IntoIterator<Item = &'a Statement>) -> Vec<bool> {
        let mut written = vec![false; self.variables.len()];
        for statement in statements {
            statement.walk(&mut |inner| inner.targets().into_iter().for_each(|target| written[target.variable] = true));
        }
        written
    }

    /// The statements of all steps, of processes and of the network itself.
    pub fn step_statements(&self) -> impl Iterator<Item = &Statement> {
        let own = self.mutations.iter().filter(|it| it.is_step).flat_map(Mutation::statements);
        self.processes.iter().flat_map(|process| &process.steps).flat_map(|step| &step.body).chain(own)
    }

    /// The statements of all mutations.
    pub fn mutation_statements(&self) -> impl Iterator<Item = &Statement> {
        self.mutations.iter().filter(|it| !it.is_step).flat_map(Mutation::statements)
    }

    /// The shared variables and relations that only steps change. They are state, and no part of the topology.
    pub fn process_memory(&self) -> Vec<VarId> {
        let by_steps = self.written_by(self.step_statements());
        let by_others = self.written_by(self.mutation_statements().chain(&self.init));
        let is_shared = |id: &VarId| matches!(self.variables[*id].role, Role::Shared | Role::Relation);
        (0..self.variables.len()).filter(is_shared).filter(|id| by_steps[*id] && !by_others[*id]).collect()
    }

    /// For each variable, whether it is part of the topology.
    pub fn topology(&self) -> Vec<bool> {
        let stays = |variable: &Variable| !matches!(variable.role, Role::Field | Role::Held | Role::Local);
        let mut topology: Vec<bool> = self.variables.iter().map(stays).collect();
        self.process_memory().into_iter().for_each(|variable| topology[variable] = false);
        topology
    }
}

impl Mutation {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps.iter().flat_map(|step| &step.body)
    }
}
