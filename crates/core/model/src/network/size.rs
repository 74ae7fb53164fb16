//! Gives the sorts of a network their members, which turns its tables into arrays.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Change, Claim, Goal, Network, Statement, sort_type, table_type};
use crate::program::Target;
use crate::{Expr, ExprKind, Function, Halt, Type};

/// How many members of one sort can be live at once.
pub const MAX_MEMBERS: u32 = 1 << 12;
const MAX_SCALARS: usize = 1 << 20;
/// One evaluation cannot be interrupted, so it must be short.
const MAX_COST: u64 = 10_000_000;

struct Sizer<'a> {
    network: &'a Network,
    sorts: Vec<Type>,
    functions: FxHashMap<*const Function, Arc<Function>>,
    greatest_cost: u64,
}

impl Network {
    /// This network with at most so many members of each sort live at once.
    pub fn sized(&self, bounds: &[u32]) -> Result<Network, Halt> {
        Sizer::new(self, bounds)?.network(bounds)
    }
}

impl Claim {
    /// The same claim for these sizes alone, where it needs no lemmas.
    pub fn sized(&self, bounds: &[u32]) -> Result<Claim, Halt> {
        let mut sizer = Sizer::new(&self.network, bounds)?;
        let mut goal = self.goal.clone();
        match &mut goal {
            Goal::Invariant(condition) => sizer.resize(condition),
            Goal::EachTopology(requirement) | Goal::Temporal(requirement) => {
                requirement.topology.iter_mut().for_each(|fact| sizer.resize(fact));
                requirement.binders_mut().into_iter().for_each(|binder| binder.domain = sizer.ty(&binder.domain));
                requirement.body.conditions_mut().into_iter().for_each(|condition| sizer.resize(condition));
            }
        }
        let (network, up_to) = (sizer.network(bounds)?, Some(bounds.to_vec()));
        Ok(Claim { network, goal, up_to, caps: Vec::new(), lemmas: Vec::new(), is_inductive: false, ..*self })
    }

    /// The network and the [clauses](Self::clauses) at these sizes.
    pub fn sized_clauses(&self, bounds: &[u32]) -> Result<(Network, Vec<Expr>), Halt> {
        let (mut sizer, mut clauses) = (Sizer::new(&self.network, bounds)?, self.clauses());
        clauses.iter_mut().for_each(|clause| sizer.resize(clause));
        Ok((sizer.network(bounds)?, clauses))
    }
}

fn too_large(what: &str) -> Halt {
    Halt::Unsupported(format!("at these sizes {what}"))
}

impl<'a> Sizer<'a> {
    fn new(network: &'a Network, bounds: &[u32]) -> Result<Self, Halt> {
        let first = network.first_sizes();
        if bounds.len() != first.len() || bounds.iter().zip(first).any(|(bound, first)| *bound < first) {
            return Err(too_large("the network cannot start"));
        } else if (0..bounds.len()).any(|sort| bounds[sort].max(network.spare_places(sort)) > MAX_MEMBERS) {
            return Err(too_large(&format!("a sort has more than {MAX_MEMBERS} members")));
        }
        // No array is empty, so a sort that may have no live member still has a place for one.
        let places = |sort: usize| 1.max(bounds[sort] + network.spare_places(sort));
        let sorts = network.sorts.iter().enumerate().map(|(id, sort)| sort_type(&sort.name, places(id)));
        Ok(Self { network, sorts: sorts.collect(), functions: FxHashMap::default(), greatest_cost: 0 })
    }

    fn network(mut self, bounds: &[u32]) -> Result<Network, Halt> {
        let mut sized = self.network.clone();
        sized.sorts.iter_mut().zip(bounds).for_each(|(sort, bound)| sort.bound = *bound);
        for variable in &mut sized.variables {
            variable.columns.iter_mut().chain([&mut variable.entry]).for_each(|ty| *ty = self.ty(ty));
        }
        for process in &mut sized.processes {
            self.block(&mut process.restart);
            for step in &mut process.steps {
                self.resize(&mut step.guard);
                self.block(&mut step.body);
            }
        }
        for mutation in &mut sized.mutations {
            self.resize(&mut mutation.guard);
            mutation.steps.iter_mut().for_each(|step| self.block(&mut step.body));
        }
        self.block(&mut sized.first_values);
        self.block(&mut sized.init);
        sized.axioms.iter_mut().for_each(|axiom| self.resize(axiom));
        let scalars = (0..sized.variables.len()).map(|id| sized.storage(id).scalar_count());
        if scalars.fold(0, usize::saturating_add) > MAX_SCALARS {
            Err(too_large(&format!("a state has more than {MAX_SCALARS} values")))
        } else if self.greatest_cost > MAX_COST {
            Err(too_large(&format!("one expression can take more than {MAX_COST} operations")))
        } else {
            Ok(sized)
        }
    }

    /// Sorts are never the elements of a user's arrays.
    fn ty(&self, ty: &Type) -> Type {
        self.network.sort_of(ty).map_or(ty, |sort| &self.sorts[sort]).clone()
    }

    fn block(&mut self, statements: &mut [Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign(target, value) => {
                    self.target(target);
                    self.resize(value);
                }
                Statement::Havoc(target) => self.target(target),
                Statement::Assume(condition) | Statement::Require(condition, _) => self.resize(condition),
                Statement::If(condition, then, otherwise) => {
                    self.resize(condition);
                    self.block(then);
                    self.block(otherwise);
                }
                Statement::Choose(branches) => branches.iter_mut().for_each(|branch| self.block(branch)),
                Statement::For(_, body) => self.block(body),
                Statement::Update(_, changes) => changes.iter_mut().for_each(|Change { target, guard, .. }| {
                    self.target(target);
                    self.resize(guard);
                }),
                Statement::New { .. } | Statement::Delete(_) | Statement::Forget(_) => {}
            }
        }
    }

    fn target(&mut self, target: &mut Target) {
        target.ty = self.ty(&target.ty);
        target.indices.iter_mut().for_each(|index| self.resize(index));
    }

    fn resize(&mut self, expr: &mut Expr) {
        let (mut kind, mut ty) = (expr.kind().clone(), self.ty(expr.ty()));
        match &mut kind {
            ExprKind::Variable { variable, .. } => {
                let variable = &self.network.variables[*variable];
                let columns: Vec<Type> = variable.columns.iter().map(|column| self.ty(column)).collect();
                ty = table_type(&columns, self.ty(&variable.entry));
            }
            ExprKind::Index(array, index) => {
                self.resize(array);
                self.resize(index);
                if let Type::Array(element, _) = array.ty() {
                    ty = (**element).clone();
                }
            }
            ExprKind::Unary(_, operand) | ExprKind::Repeat(operand) | ExprKind::Cast(operand) => self.resize(operand),
            ExprKind::Binary(_, left, right) => [left, right].into_iter().for_each(|side| self.resize(side)),
            ExprKind::If(a, b, c) => [a, b, c].into_iter().for_each(|operand| self.resize(operand)),
            ExprKind::Array(items) => items.iter_mut().for_each(|item| self.resize(item)),
            ExprKind::Call { function, arguments, .. } => {
                arguments.iter_mut().for_each(|argument| self.resize(argument));
                *function = self.function(function);
            }
            ExprKind::Quantified { domain, body, .. } => {
                *domain = self.ty(domain);
                self.resize(body);
            }
            ExprKind::Constant(_) | ExprKind::Bound(_) | ExprKind::Fail(_) => {}
            ExprKind::Among { .. } | ExprKind::Final { .. } | ExprKind::Ended { .. } => {}
        }
        *expr = Expr::new(kind, ty, expr.span());
        self.greatest_cost = self.greatest_cost.max(expr.cost());
    }

    fn function(&mut self, function: &Arc<Function>) -> Arc<Function> {
        if let Some(known) = self.functions.get(&Arc::as_ptr(function)) {
            return known.clone();
        }
        let mut body = function.body.clone();
        self.resize(&mut body);
        let parameters = function.parameters.iter().map(|ty| self.ty(ty)).collect();
        let sized = Function::new(function.name.clone(), parameters, body);
        self.functions.insert(Arc::as_ptr(function), sized.clone());
        sized
    }
}
