//! A network as guarded commands, which is what engines read.
//!
//! [`Network::rules`] spells out the control of mutations. [`Flat`] also spells out `new`, `delete` and updates, so
//! that what is left is a plain program over arrays.

use twinproof_source::Span;

use super::{Change, Mutation, Network, Role, SortId, Statement};
use crate::{BinaryOp, Expr, ExprKind, Type, Value, VarId};

/// One step of a process or of a mutation, for all values of its parameters that satisfy its guard.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The name of the step or the mutation.
    pub name: String,
    pub kind: RuleKind,
    pub origin: Origin,
    pub parameters: Vec<VarId>,
    pub guard: Expr,
    /// In a [`Flat`] network, what must hold too if a sort is to stay within its bound.
    pub room: Vec<Room<Expr>>,
    pub body: Vec<Statement>,
}

/// Tests of how many members of a sort are live, at the start of a mutation.
#[derive(Clone, Debug)]
pub struct Room<Test> {
    pub sort: SortId,
    /// All that it can make fits.
    pub is_ample: Test,
    /// Some way through it may fit, where that asks less.
    pub may_do: Option<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// Of this template. Its parameter is the process.
    Step(usize),
    /// A step of the network itself.
    Own,
    /// The first step of this mutation.
    Start(usize),
    /// A later step of a mutation.
    Continuation,
}

/// A step as it was written: the number of its template or mutation, and its position among the steps of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Process(usize, usize),
    Mutation(usize, usize),
}

/// A sized network whose statements only assign, choose, test and loop.
pub struct Flat {
    /// With some more locals.
    pub network: Network,
    /// It leaves the constants alone.
    pub init: Vec<Statement>,
    pub rules: Vec<Rule>,
}

impl Network {
    pub fn rules(&self) -> Vec<Rule> {
        let rule = |name: &str, (kind, origin), parameters: &[VarId], guard: &[Expr], body| Rule {
            name: name.to_owned(),
            kind,
            origin,
            parameters: parameters.to_vec(),
            guard: Expr::join(BinaryOp::And, guard, self.span),
            room: Vec::new(),
            body,
        };
        let mut rules = Vec::new();
        for (number, process) in self.processes.iter().enumerate() {
            for (position, step) in process.steps.iter().enumerate() {
                let guard = [self.is_live(&self.read(process.this, &[], self.span)), step.guard.clone()];
                let kind = (RuleKind::Step(number), Origin::Process(number, position));
                rules.push(rule(&step.name, kind, &[process.this], &guard, step.body.clone()));
            }
        }
        let marks: Vec<Expr> = self.mutations.iter().flat_map(|mutation| self.marks(mutation, |_| true)).collect();
        let is_idle = Expr::join(BinaryOp::Or, &marks, self.span).negated();
        for (number, mutation) in self.mutations.iter().enumerate() {
            for (position, step) in mutation.steps.iter().enumerate() {
                let body = [step.body.clone(), self.bookkeeping(mutation, position)].concat();
                let origin = Origin::Mutation(number, position);
                let (op, earlier) = match step.stage.checked_sub(1) {
                    Some(stage) => (BinaryOp::And, self.marks(mutation, |other| mutation.steps[other].stage == stage)),
                    None if mutation.is_step => {
                        let (kind, guard) = ((RuleKind::Own, origin), std::slice::from_ref(&mutation.guard));
                        rules.push(rule(&mutation.name, kind, &mutation.parameters, guard, body));
                        continue;
                    }
                    None => {
                        let guard = [is_idle.clone(), mutation.guard.clone()];
                        let start = (RuleKind::Start(number), origin);
                        rules.push(rule(&mutation.name, start, &mutation.parameters, &guard, body.clone()));
                        let is_sibling = |other: usize| other != position && mutation.steps[other].stage == 0;
                        (BinaryOp::Or, self.marks(mutation, is_sibling))
                    }
                };
                if !earlier.is_empty() {
                    let is_left = self.marks(mutation, |other| other == position).into_iter().map(|it| it.negated());
                    let guard: Vec<Expr> = is_left.chain([Expr::join(op, &earlier, self.span)]).collect();
                    rules.push(rule(&mutation.name, (RuleKind::Continuation, origin), &[], &guard, body));
                }
            }
        }
        rules
    }

    /// That each of the chosen steps is done.
    fn marks(&self, mutation: &Mutation, is_chosen: impl Fn(usize) -> bool) -> Vec<Expr> {
        let chosen = mutation.steps.iter().enumerate().filter(|(position, _)| is_chosen(*position));
        chosen.flat_map(|(_, step)| step.done).map(|done| self.read(done, &[], self.span)).collect()
    }

    /// Marks a step as done, or ends the mutation.
    fn bookkeeping(&self, mutation: &Mutation, position: usize) -> Vec<Statement> {
        let set = |done, truth| Statement::Assign(self.target(done, &[]), Expr::truth(truth, self.span));
        let is_mark = |held: VarId| mutation.steps.iter().any(|step| step.done == Some(held));
        let end =
            mutation.held.iter().map(|&held| if is_mark(held) { set(held, false) } else { Statement::Forget(held) });
        let step = &mutation.steps[position];
        match step.done {
            None => end.collect(),
            Some(done) if mutation.steps.iter().any(|later| later.stage > step.stage) => vec![set(done, true)],
            Some(done) => {
                let others = Expr::join(BinaryOp::And, &self.marks(mutation, |other| other != position), self.span);
                vec![Statement::If(others, end.collect(), vec![set(done, true)])]
            }
        }
    }
}

impl Flat {
    pub fn new(network: &Network) -> Self {
        let mut flat = Flat { network: network.clone(), init: Vec::new(), rules: Vec::new() };
        let is_state = |id: &VarId| network.variables[*id].role != Role::Local && !network.is_constant(*id);
        let blanks = (0..network.variables.len()).filter(is_state).map(Statement::Forget);
        flat.init = flat.block(&[blanks.collect(), network.first_values.clone(), network.init.clone()].concat());
        for mut rule in network.rules() {
            if let RuleKind::Start(mutation) = rule.kind {
                let mutation = &network.mutations[mutation];
                let room = |sort| {
                    let (made, least) =
                        (network.made_by(mutation.statements(), sort), network.least_room(mutation, sort));
                    let may_do = (least < made).then(|| flat.has_room(sort, least));
                    (made > 0).then(|| Room { sort, is_ample: flat.has_room(sort, made), may_do })
                };
                rule.room = (0..network.sorts.len()).filter_map(room).collect();
            }
            rule.body = flat.block(&rule.body);
            flat.rules.push(rule);
        }
        flat
    }

    fn has_room(&self, sort: SortId, made: u32) -> Expr {
        fn sum(terms: &[Expr], span: Span) -> Expr {
            let (left, right) = terms.split_at(terms.len() / 2);
            let kind = match terms {
                [only] => ExprKind::Cast(only.clone()),
                _ => ExprKind::Binary(BinaryOp::Add, sum(left, span), sum(right, span)),
            };
            Expr::new(kind, Type::Int, span)
        }
        let (network, ty) = (&self.network, self.network.sort_type(sort));
        let members = ty.values().into_iter().flatten().map(|member| Expr::constant(member, ty.clone(), network.span));
        let live: Vec<Expr> = members.map(|member| network.is_live(&member)).collect();
        let most = Value::int(i64::from(network.sorts[sort].bound) - i64::from(made));
        sum(&live, network.span).relate(BinaryOp::AtMost, &Expr::constant(most, Type::Int, network.span))
    }

    fn block(&mut self, statements: &[Statement]) -> Vec<Statement> {
        statements.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Vec<Statement> {
        vec![match statement {
            Statement::If(condition, then, otherwise) => {
                Statement::If(condition.clone(), self.block(then), self.block(otherwise))
            }
            Statement::Choose(branches) => {
                Statement::Choose(branches.iter().map(|branch| self.block(branch)).collect())
            }
            Statement::For(counter, body) => Statement::For(*counter, self.block(body)),
            Statement::Update(variables, changes) => return self.update(variables, changes),
            Statement::New { variable, avoid } => return self.make(*variable, avoid),
            Statement::Delete(variable) => return self.delete(*variable),
            Statement::Forget(variable) => self.assign(*variable, &[], self.network.blank(*variable)),
            Statement::Assign(..) | Statement::Havoc(_) | Statement::Assume(_) | Statement::Require(..) => {
                statement.clone()
            }
        }]
    }

    fn value(&self, variable: VarId) -> Expr {
        self.network.read(variable, &[], self.network.span)
    }

    pub(super) fn assign(&self, variable: VarId, indices: &[Expr], value: Value) -> Statement {
        let target = self.network.target(variable, indices);
        let value = Expr::constant(value, target.ty.clone(), self.network.span);
        Statement::Assign(target, value)
    }

    fn copy(&self, to: VarId, from: VarId) -> Statement {
        Statement::Assign(self.network.target(to, &[]), self.value(from))
    }

    fn local(&mut self, ty: &Type) -> VarId {
        self.network.add_variable("", Role::Local, ty, self.network.span)
    }

    /// The removals, then the additions. They work on a copy of each relation that a guard reads.
    fn update(&mut self, variables: &[VarId], changes: &[Change]) -> Vec<Statement> {
        let mut copies: Vec<(VarId, VarId)> = Vec::new();
        let mut is_read = vec![false; self.network.variables.len()];
        for expr in changes.iter().flat_map(|change| change.target.indices.iter().chain([&change.guard])) {
            expr.for_each_variable(&mut |_, variable| is_read[variable] = true);
        }
        for relation in changes.iter().map(|change| change.target.variable) {
            if std::mem::take(&mut is_read[relation]) {
                copies.push((relation, self.local(&self.network.storage(relation))));
            }
        }
        let mut statements: Vec<Statement> = copies.iter().map(|&(relation, copy)| self.copy(copy, relation)).collect();
        for Change { target, adds, guard } in
            [false, true].iter().flat_map(|adds| changes.iter().filter(|it| it.adds == *adds))
        {
            let written =
                copies.iter().find(|(relation, _)| *relation == target.variable).map_or(target.variable, |it| it.1);
            let write = self.assign(written, &target.indices, Value::Bool(*adds));
            statements.push(nested(variables, Statement::If(guard.clone(), vec![write], Vec::new())));
        }
        statements.extend(copies.iter().map(|&(relation, copy)| self.copy(relation, copy)));
        statements
    }

    fn make(&mut self, variable: VarId, avoid: &[VarId]) -> Vec<Statement> {
        let ty = self.network.variables[variable].entry.clone();
        let (candidate, member) = (self.local(&ty), self.value(variable));
        let is_avoided = avoid.iter().map(|other| member.relate(BinaryOp::Equal, &self.value(*other)));
        let is_taken: Vec<Expr> = [self.network.is_live(&member)].into_iter().chain(is_avoided).collect();
        let is_taken = Expr::join(BinaryOp::Or, &is_taken, self.network.span);
        let sort = self.network.sort_of(&ty).expect("only members are made");
        let fits = self.network.may_run_short(sort).then(|| Statement::Assume(self.has_room(sort, 1)));
        let making = [
            self.assign(variable, &[], Value::int(0)),
            nested(&[candidate], Statement::If(is_taken, vec![self.copy(variable, candidate)], Vec::new())),
            self.assign(self.network.sorts[sort].live, &[member], Value::Bool(true)),
        ];
        fits.into_iter().chain(making).collect()
    }

    fn delete(&mut self, variable: VarId) -> Vec<Statement> {
        let (sort, mut statements) = (self.network.variables[variable].entry.clone(), Vec::new());
        for table in 0..self.network.variables.len() {
            let columns = self.network.variables[table].columns.clone();
            for place in (0..columns.len()).filter(|place| columns[*place] == sort) {
                let index = |(column, ty)| if column == place { variable } else { self.local(ty) };
                let mut indices: Vec<VarId> = columns.iter().enumerate().map(index).collect();
                let tuple: Vec<Expr> = indices.iter().map(|index| self.value(*index)).collect();
                indices.remove(place);
                statements.push(nested(&indices, self.assign(table, &tuple, self.network.blank_entry(table))));
            }
        }
        statements
    }
}

/// The statement for all values of these variables.
fn nested(variables: &[VarId], body: Statement) -> Statement {
    variables.iter().rfold(body, |body, variable| Statement::For(*variable, vec![body]))
}
