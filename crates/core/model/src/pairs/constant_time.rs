//! `constant_time` as a trace formula about one program, which runs two copies of the given one in step (Almeida et
//! al., 2016).
//!
//! The copies share their choices, but for those of secrets. Before each branch, index and division, the program tests
//! whether they differ there. It is observed at its start and where they first do, and the formula says that the second
//! never happens.

use fixedbitset::FixedBitSet;
use twinproof_source::Span;

use super::{Pairs, Site, SiteKind};
use crate::program::{Instruction, Location, Origin, Target, Variable};
use crate::{BinaryOp, Expr, ExprKind, Program, Quantifier, System, SystemKind, TraceFormula, Type, Value, VarId};

#[derive(Clone, Debug)]
pub struct ConstantTime {
    pub pairs: Pairs,
    /// The state variables of its program are those of both copies, then those of [`Self::leak`].
    pub formula: TraceFormula,
    sites: Vec<Site>,
}

impl ConstantTime {
    pub fn new(pairs: Pairs, span: Span) -> Self {
        let mut product = Product::new(&pairs, span);
        let mut starts = Vec::new();
        for location in 0..pairs.program().instructions.len() {
            starts.push(product.code.len());
            product.add_both(location);
        }
        let (site, sites) = (product.read(product.site, span), product.leaks.iter().map(|leak| leak.site).collect());
        let system = System::new(pairs.system.name(), SystemKind::Program(product.finish(&starts, span).into()));
        let has_no_leak = site.relate(BinaryOp::Equal, &Expr::constant(Value::int(0), Type::Int, span));
        let formula = TraceFormula::always(vec![Quantifier::new(true, "", system, 0, span)], has_no_leak);
        Self { pairs, formula, sites }
    }

    /// From the state in which the formula fails: where the copies differ, and the number that each has there.
    pub fn leak<'a>(&self, state: &'a [Value]) -> Option<(Site, [&'a Value; 2])> {
        let [.., site, first, second] = state else { return None };
        Some((*self.sites.get(usize::try_from(site.as_int()).ok()?.checked_sub(1)?)?, [first, second]))
    }
}

fn compare(op: BinaryOp, [a, b]: [Expr; 2]) -> Expr {
    a.relate(op, &b)
}

fn renamed(expr: &Expr, numbers: &[VarId]) -> Expr {
    expr.renumbered(&|variable| numbers[variable])
}

struct Leak {
    site: Site,
    /// The branch that finds it.
    test: Location,
    values: [Expr; 2],
}

/// The program of two copies in the making.
struct Product<'a> {
    pairs: &'a Pairs,
    own_choices: FixedBitSet,
    variables: Vec<Variable>,
    /// For each copy, the new number of each variable.
    numbers: [Vec<VarId>; 2],
    site: VarId,
    code: Vec<(Instruction, Span)>,
    /// The instructions whose successors are still places in the given program.
    jumps: Vec<Location>,
    leaks: Vec<Leak>,
    has_started: bool,
}

impl<'a> Product<'a> {
    fn new(pairs: &'a Pairs, span: Span) -> Self {
        let program = pairs.program();
        let (state, locals) = program.variables.split_at(program.state_variables().len());
        let second = |variable: &Variable| Variable { origin: Origin::SecondCopy, ..variable.clone() };
        let both = |all: &[Variable]| all.iter().cloned().chain(all.iter().map(second)).collect::<Vec<_>>();
        let own = vec![Variable::new("", Type::Int, false, span); 3];
        let (site, first_local) = (2 * state.len(), 2 * state.len() + own.len());
        let numbers = [0, 1].map(|copy| {
            let from = |first: VarId, all: &[Variable]| first + copy * all.len()..first + (copy + 1) * all.len();
            from(0, state).chain(from(first_local, locals)).collect()
        });
        let variables = [both(state), own, both(locals)].concat();
        let (own_choices, (code, jumps, leaks, has_started)) = (pairs.own_choices(), Default::default());
        let mut product = Self { pairs, own_choices, variables, numbers, site, code, jumps, leaks, has_started };
        for own in site..first_local {
            product.assign(product.whole(own), Expr::constant(Value::int(0), Type::Int, span));
        }
        product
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

    /// The set-up is watched only here, once the pairs that are ruled out have been dropped.
    fn add_start(&mut self, span: Span) {
        let (program, pairs) = (self.pairs.program(), self.pairs);
        let is_computed = |id: VarId| program.first_values().any(|(own, value)| own == id && value.reads_state());
        let public = (0..program.state_variables().len()).filter(|id| !pairs.secret.contains(id) && !is_computed(*id));
        for known in public.map(|id| program.read(id, span)).chain(pairs.public_at_start.iter().cloned()) {
            self.assume(compare(BinaryOp::Equal, self.twins(&known)));
        }
        self.add(span, |next| Instruction::Start { next });
        self.add(span, |next| Instruction::Observe { next });
        self.has_started = true;
        program.watched_at_start().iter().for_each(|(kind, value)| self.watch(*kind, value));
    }

    fn add_both(&mut self, location: Location) {
        let program = self.pairs.program();
        let (instruction, span) = (&program.instructions[location], program.spans[location]);
        instruction.watched().iter().for_each(|(kind, value)| self.watch(*kind, value));
        let mut last = Instruction::Assume { condition: Expr::truth(true, span), next: 0 };
        match instruction {
            Instruction::Assign { target, value, .. } => {
                self.targets(target).into_iter().zip(self.twins(value)).for_each(|(to, value)| self.assign(to, value));
            }
            Instruction::Havoc { target, .. } if self.own_choices[location] => {
                self.targets(target)
                    .into_iter()
                    .for_each(|target| self.add(span, |next| Instruction::Havoc { target, next }));
            }
            Instruction::Havoc { target, .. } => {
                self.variables.push(Variable::new("", target.ty.clone(), true, span));
                let (shared, value) = (self.whole(self.variables.len() - 1), self.read(self.variables.len() - 1, span));
                self.add(span, |next| Instruction::Havoc { target: shared, next });
                self.targets(target).into_iter().for_each(|target| self.assign(target, value.clone()));
            }
            Instruction::Assume { condition, .. } => {
                self.watch(SiteKind::Assumption, condition);
                self.twins(condition).into_iter().for_each(|one| self.assume(one));
            }
            Instruction::Declassify { value, .. } => self.assume(compare(BinaryOp::Equal, self.twins(value))),
            Instruction::Branch { condition, .. } => {
                self.watch(SiteKind::Branch, condition);
                last = Instruction::Branch { condition: renamed(condition, &self.numbers[0]), then: 0, otherwise: 0 };
            }
            Instruction::Start { .. } => {
                self.add_start(span);
                // Its last instruction leads on, unless that is a test.
                if self.code.last().is_some_and(|(own, _)| own.is_observe()) {
                    (last, _) = self.code.pop().expect("it is there");
                }
            }
            Instruction::Emit { values, .. } => {
                let values = values.iter().map(|value| renamed(value, &self.numbers[0])).collect();
                last = Instruction::Emit { event: None, values, next: 0 };
            }
            Instruction::Choose(_) | Instruction::End => last = instruction.clone(),
            Instruction::Observe { .. } => {}
            Instruction::Call { .. } => unreachable!("a harness has a claim of its own"),
        }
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
