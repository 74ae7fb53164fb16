//! `constant_time` as a trace formula about one program, which runs two copies of the given one in step (Almeida et
//! al., 2016).
//!
//! The copies share their choices. Before each branch and each index, the program tests whether they differ there. It
//! is observed at its start and where they first do, and the formula says that the second never happens.

mod accesses;

use std::sync::Arc;

use twinproof_source::Span;

use self::accesses::{accesses, renamed};
use crate::ltl::Ltl;
use crate::program::{Instruction, Location, Target, Variable};
use crate::{BinaryOp, Expr, ExprKind, Program, Quantifier, System, SystemKind, TraceFormula, Type, Value, VarId};

#[derive(Clone, Debug)]
pub struct ConstantTime {
    pub name: String,
    pub program: Arc<Program>,
    pub secret: Vec<VarId>,
    /// The state variables of its program are those of both copies, then those of [`Self::leak`].
    pub formula: TraceFormula,
    sites: Vec<Site>,
}

/// A place at which an observer of time or of the cache learns something.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub span: Span,
    pub kind: SiteKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    Branch,
    /// Whether an index is used at all, beside `&&`, `||` or `if`.
    Use,
    Index,
}

impl ConstantTime {
    /// A declassified variable is public whenever it is assigned. Any other expression is public at the start.
    pub fn new(name: &str, program: Arc<Program>, secret: Vec<VarId>, declassified: &[Expr], span: Span) -> Self {
        let mut pair = Pair::new(&program, span);
        let mut starts = Vec::new();
        for location in 0..program.instructions.len() {
            starts.push(pair.code.len());
            pair.add_both(location, &secret, declassified);
        }
        let (site, sites) = (pair.read(pair.site, span), pair.leaks.iter().map(|leak| leak.site).collect());
        let system = System::new(name, SystemKind::Program(pair.finish(&starts, span).into()));
        let mut ltl = Ltl::default();
        let atom = ltl.atom(0);
        let formula = TraceFormula {
            prefix: vec![Quantifier { universal: true, name: String::new(), system, first_part: 0, span }],
            atoms: vec![compare(BinaryOp::Equal, [site, Expr::constant(Value::int(0), Type::Int, span)])],
            body: ltl.always(atom),
            ltl,
            is_negation: false,
        };
        Self { name: name.to_owned(), program, secret, formula, sites }
    }

    /// From the state in which the formula fails: where the copies differ, and the number that each has there.
    pub fn leak<'a>(&self, state: &'a [Value]) -> Option<(Site, [&'a Value; 2])> {
        let [.., site, first, second] = state else { return None };
        Some((*self.sites.get(usize::try_from(site.as_int()).ok()?.checked_sub(1)?)?, [first, second]))
    }
}

fn compare(op: BinaryOp, [a, b]: [Expr; 2]) -> Expr {
    let span = a.span();
    Expr::new(ExprKind::Binary(op, a, b), Type::Bool, span)
}

struct Leak {
    site: Site,
    /// The branch that finds it.
    test: Location,
    values: [Expr; 2],
}

/// The program of two copies in the making.
struct Pair<'a> {
    program: &'a Program,
    variables: Vec<Variable>,
    /// For each copy, the new number of each variable.
    numbers: [Vec<VarId>; 2],
    site: VarId,
    code: Vec<(Instruction, Span)>,
    /// The instructions whose successors are still places in `program`.
    jumps: Vec<Location>,
    leaks: Vec<Leak>,
    has_started: bool,
}

impl<'a> Pair<'a> {
    fn new(program: &'a Program, span: Span) -> Self {
        let (state, locals) = program.variables.split_at(program.state_variables().len());
        let primed = |variable: &Variable| {
            let name = if variable.name.is_empty() { String::new() } else { format!("{}'", variable.name) };
            Variable { name, ..variable.clone() }
        };
        let both = |all: &[Variable]| all.iter().cloned().chain(all.iter().map(primed)).collect::<Vec<_>>();
        let own = vec![Variable { name: String::new(), ty: Type::Int, is_local: false, span }; 3];
        let (site, first_local) = (2 * state.len(), 2 * state.len() + own.len());
        let numbers = [0, 1].map(|copy| {
            let from = |first: VarId, all: &[Variable]| first + copy * all.len()..first + (copy + 1) * all.len();
            from(0, state).chain(from(first_local, locals)).collect()
        });
        let variables = [both(state), own, both(locals)].concat();
        let mut pair =
            Self { program, variables, numbers, site, code: vec![], jumps: vec![], leaks: vec![], has_started: false };
        (site..first_local)
            .for_each(|own| pair.assign(pair.whole(own), Expr::constant(Value::int(0), Type::Int, span)));
        pair
    }

    fn read(&self, variable: VarId, span: Span) -> Expr {
        Expr::new(ExprKind::Variable { part: 0, variable }, self.variables[variable].ty.clone(), span)
    }

    fn whole(&self, variable: VarId) -> Target {
        Target { variable, indices: Vec::new(), ty: self.variables[variable].ty.clone() }
    }

    fn twins(&self, expr: &Expr) -> [Expr; 2] {
        [0, 1].map(|copy| renamed(expr, &self.numbers[copy]))
    }

    fn targets(&self, target: &Target) -> [Target; 2] {
        [0, 1].map(|copy| {
            let indices = target.indices.iter().map(|index| renamed(index, &self.numbers[copy])).collect();
            Target { variable: self.numbers[copy][target.variable], indices, ty: target.ty.clone() }
        })
    }

    /// Adds an instruction, given the place after it.
    fn add(&mut self, span: Span, instruction: impl FnOnce(Location) -> Instruction) {
        self.code.push((instruction(self.code.len() + 1), span));
    }

    fn assign(&mut self, target: Target, value: Expr) {
        self.add(value.span(), |next| Instruction::Assign { target, value, next });
    }

    fn assume(&mut self, condition: Expr) {
        self.add(condition.span(), |next| Instruction::Assume { condition, next });
    }

    fn watch(&mut self, kind: SiteKind, expr: &Expr) {
        let (site, values) = (Site { span: expr.span(), kind }, self.twins(expr));
        if expr.reads_state() && self.has_started {
            let condition = compare(BinaryOp::NotEqual, values.clone());
            self.leaks.push(Leak { site, test: self.code.len(), values });
            self.add(site.span, |next| Instruction::Branch { condition, then: next, otherwise: next });
        }
    }

    fn add_both(&mut self, location: Location, secret: &[VarId], declassified: &[Expr]) {
        let (instruction, span) = (&self.program.instructions[location], self.program.spans[location]);
        let indices = instruction.target().map_or(&[][..], |target| &target.indices);
        for (position, expr) in instruction.expressions().enumerate() {
            accesses(expr, &[]).iter().for_each(|(kind, access)| self.watch(*kind, access));
            if position < indices.len() {
                self.watch(SiteKind::Index, expr);
            }
        }
        let mut last = Instruction::Assume { condition: Expr::truth(true, span), next: 0 };
        match instruction {
            Instruction::Assign { target, value, .. } => {
                self.targets(target).into_iter().zip(self.twins(value)).for_each(|(to, value)| self.assign(to, value));
            }
            Instruction::Havoc { target, .. } if !self.has_started && secret.contains(&target.variable) => {
                self.targets(target)
                    .into_iter()
                    .for_each(|target| self.add(span, |next| Instruction::Havoc { target, next }));
            }
            Instruction::Havoc { target, .. } => {
                self.variables.push(Variable { name: String::new(), ty: target.ty.clone(), is_local: true, span });
                let (shared, value) = (self.whole(self.variables.len() - 1), self.read(self.variables.len() - 1, span));
                self.add(span, |next| Instruction::Havoc { target: shared, next });
                self.targets(target).into_iter().for_each(|target| self.assign(target, value.clone()));
            }
            Instruction::Assume { condition, .. } => self.twins(condition).into_iter().for_each(|one| self.assume(one)),
            Instruction::Branch { condition, .. } => {
                self.watch(SiteKind::Branch, condition);
                last = Instruction::Branch { condition: renamed(condition, &self.numbers[0]), then: 0, otherwise: 0 };
            }
            Instruction::Start { .. } => {
                let public = (0..self.program.state_variables().len()).filter(|id| !secret.contains(id));
                for known in public.map(|id| self.read(id, span)).chain(declassified.to_vec()).collect::<Vec<_>>() {
                    self.assume(compare(BinaryOp::Equal, self.twins(&known)));
                }
                self.add(span, |next| Instruction::Start { next });
                (last, self.has_started) = (Instruction::Observe { next: 0 }, true);
            }
            Instruction::Emit { values, .. } => {
                let values = values.iter().map(|value| renamed(value, &self.numbers[0])).collect();
                last = Instruction::Emit { event: None, values, next: 0 };
            }
            Instruction::Choose(_) | Instruction::End => last = instruction.clone(),
            Instruction::Observe { .. } => {}
        }
        let assigned = instruction.target().filter(|_| self.has_started).map(|target| target.variable);
        let is_assigned =
            |known: &&Expr| matches!(known.kind(), ExprKind::Variable { variable, .. } if Some(*variable) == assigned);
        declassified
            .iter()
            .filter(is_assigned)
            .for_each(|known| self.assume(compare(BinaryOp::Equal, self.twins(known))));
        last.successors_mut().into_iter().zip(instruction.successors()).for_each(|(own, given)| *own = given);
        self.jumps.push(self.code.len());
        self.code.push((last, span));
    }

    /// `starts` has the new place of each old one.
    fn finish(mut self, starts: &[Location], span: Span) -> Program {
        for &jump in &self.jumps {
            self.code[jump].0.successors_mut().into_iter().for_each(|next| *next = starts[*next]);
        }
        let mut ends = Vec::new();
        for (number, Leak { test, values, .. }) in (1..).zip(std::mem::take(&mut self.leaks)) {
            *self.code[test].0.successors_mut()[0] = self.code.len();
            let [first, second] = values.map(|value| Expr::new(ExprKind::Cast(value), Type::Int, span));
            for (variable, value) in
                (self.site..).zip([Expr::constant(Value::int(number), Type::Int, span), first, second])
            {
                self.assign(self.whole(variable), value);
            }
            ends.push(self.code.len() - 1);
        }
        ends.into_iter().for_each(|end| *self.code[end].0.successors_mut()[0] = self.code.len());
        self.add(span, |next| Instruction::Observe { next });
        self.add(span, |_| Instruction::End);
        Program::new(self.variables, Vec::new(), self.code)
    }
}
