//! The instructions of a program as blocks. Each checks for its faults, leaks what `Instruction::watched` lists, and then
//! has its effect.

use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_ir::{Dialect, Lowering, Scalars, System, Term, constants};
use twinproof_machine::{Binary, Exit, Image, Op, Reg, Request, Task, Unary};
use twinproof_model::compiled::{External, Library};
use twinproof_model::network::indexed;
use twinproof_model::program::{Instruction, Location, Target};
use twinproof_model::{Expr, ExprKind, Halt, Pairs, Program, SiteKind, Type, Value, VarId};
use twinproof_source::Span;

use crate::bounds::contradict;
use crate::code::Joined;
use crate::layout::{Cell, Layout, Storage, size_of};
use crate::terms::Translator;
use crate::writer::Address;
use crate::{CODE, Harness, Role, refusal};

/// What a fault of the program says, after "it".
const FAULT: &str = "has an index, a conversion, a divisor or a shift that is out of range";

struct Compiler<'a> {
    pairs: &'a Pairs,
    program: &'a Program,
    visible: &'a [Expr],
    library: Option<&'a Library>,
    budget: &'a Budget,
    /// What a read of each variable gives.
    reads: Vec<Scalars>,
    /// For each variable, whether a secret may get into it.
    differing: Vec<bool>,
    out: Translator,
}

/// The first places are those of the program's locations.
fn entry(location: Location) -> u64 {
    CODE + location as u64
}

/// `visible` leaks at each `observe` and at the end.
pub fn compile(pairs: &Pairs, visible: &[Expr], library: Option<&Library>, budget: &Budget) -> Result<Harness, Halt> {
    let mut compiler = Compiler::new(pairs, visible, library, budget)?;
    compiler.all_instructions()?;
    let Translator { writer, layout, .. } = compiler.out;
    let (addresses, is_about_values) = (layout.addresses.clone(), !visible.is_empty());
    let image = library.map(|library| &library.image);
    let mut segments: Vec<_> = image.iter().flat_map(|it| it.segments.clone()).chain(layout.segments()).collect();
    segments.sort_by_key(|segment| segment.address);
    let code = Arc::new(Joined { blocks: writer.blocks, library: image.map(|image| image.code.clone()) });
    let registers = image.map(|image| image.registers.clone()).unwrap_or_default();
    Ok(Harness {
        task: Task { image: Image { code, segments, registers }, entry: entry(0) },
        places: writer.places,
        addresses,
        is_about_values,
    })
}

/// The value of an `int` that is only ever given one constant, as by `let n = 32;`.
fn only_value(program: &Program, variable: VarId) -> Option<Value> {
    let mut assignments =
        program.instructions.iter().filter(|it| it.target().is_some_and(|it| it.variable == variable));
    match (assignments.next()?, assignments.next()) {
        (Instruction::Assign { value, .. }, None) => value.known_value(),
        _ => None,
    }
}

impl<'a> Compiler<'a> {
    fn new(
        pairs: &'a Pairs,
        visible: &'a [Expr],
        library: Option<&'a Library>,
        budget: &'a Budget,
    ) -> Result<Self, Halt> {
        let program = &**pairs.program();
        let declared = program.variables.iter().map(|variable| (variable.name.clone(), variable.ty.clone()));
        let System { terms, variables, .. } = System::new(declared, Dialect::Eager, budget);
        let mut out = Translator::new(terms, Layout::new(program)?);
        let mut reads = Vec::new();
        for (id, (variable, lowered)) in program.variables.iter().zip(variables).enumerate() {
            budget.check()?;
            let (address, size, cell) = (out.layout.address(id), size_of(&variable.ty), Cell::of(&variable.ty));
            out.stored.insert(lowered.term, Storage { address, size, cell });
            reads.push(match variable.ty.is_finite() {
                true => [lowered.term].into(),
                false if let Some(value) = only_value(program, id) => constants(&out.terms, &value, &variable.ty),
                false => {
                    let help = "give it a word or a range as its type, and the ends of a `for` loop at most 32 bits";
                    return Err(refusal(variable.span, "an `int` may need more than 64 bits", help));
                }
            });
        }
        program.spans.iter().for_each(|span| _ = out.writer.place(*span, Role::Work));
        // A call may put a secret into its result, and wherever it has an address.
        let calls = program.locations_of(|it| matches!(it, Instruction::Call { .. }));
        let sources = [&pairs.secret[..], &program.addressed()].concat();
        let differing = program.influence(&sources, pairs.own_choices().ones().chain(calls));
        let differing = (0..program.variables.len()).map(|variable| differing.reaches(variable)).collect();
        Ok(Self { differing, pairs, program, visible, library, budget, reads, out })
    }

    fn all_instructions(&mut self) -> Result<(), Halt> {
        let (program, own_choices) = (self.program, self.pairs.own_choices());
        let mut ways_in = vec![0; program.instructions.len()];
        program.instructions.iter().flat_map(Instruction::successors).for_each(|next| ways_in[next] += 1);
        let start = program.start();
        for (at, instruction) in program.instructions.iter().enumerate() {
            self.budget.spend(1)?;
            self.out.span = program.spans[at];
            self.out.writer.push(Op::Mark(entry(at)));
            let passed = match at.checked_sub(1).map(|before| &program.instructions[before]) {
                Some(Instruction::Branch { condition, then, .. }) if *then == at && ways_in[at] == 1 => {
                    self.scalar(condition)?
                }
                _ => Term::TRUE,
            };
            self.exclude_faults(instruction, passed)?;
            if at > start {
                self.watch(instruction.watched())?;
            }
            match instruction {
                Instruction::Assign { target, value, .. } => self.assign(target, value)?,
                Instruction::Havoc { target, .. } => {
                    self.havoc(target, if own_choices[at] { Request::Secret } else { Request::Public })?;
                }
                Instruction::Assume { condition, .. } => {
                    self.assume(condition, at < start, self.may_differ(condition))?;
                }
                Instruction::Declassify { value, .. } => self.declassify(value)?,
                Instruction::Start { .. } => self.start()?,
                Instruction::Observe { .. } => self.observe()?,
                Instruction::Emit { .. } => {}
                Instruction::Call { procedure, arguments, result, .. } => {
                    self.call(procedure, arguments, result.as_ref())?;
                }
                Instruction::Branch { condition, then, otherwise } => {
                    self.branch(condition, entry(*then), entry(*otherwise))?;
                    continue;
                }
                Instruction::Choose(branches) => {
                    self.choose(branches)?;
                    continue;
                }
                Instruction::End => {
                    self.observe()?;
                    self.out.writer.end(Exit::End);
                    continue;
                }
            }
            let next = instruction.successors()[0];
            if next != at + 1 || ways_in[next] > 1 {
                self.out.writer.end(Exit::Jump(entry(next)));
            }
        }
        Ok(())
    }

    /// The scalars of an expression, and where it has a fault.
    fn lower(&self, expr: &Expr) -> Result<(Scalars, Term), Halt> {
        let parts = [&self.reads[..]];
        let mut lowering = Lowering::new(&self.out.terms, self.budget, &parts).in_dialect(Dialect::Eager);
        Ok((lowering.value(expr)?, lowering.fault()))
    }

    fn may_differ(&self, expr: &Expr) -> bool {
        expr.variables().into_iter().any(|variable| self.differing[variable])
    }

    fn scalar(&self, expr: &Expr) -> Result<Term, Halt> {
        Ok(self.lower(expr)?.0[0])
    }

    /// The first scalar of a target, which says where it is.
    fn first_scalar(&self, Target { variable, indices, .. }: &Target) -> Expr {
        let mut place = indexed(self.program.read(*variable, self.out.span), indices, self.out.span);
        while let Type::Array(..) = place.ty() {
            place = indexed(place, &[Expr::constant(Value::int(0), Type::Int, self.out.span)], self.out.span);
        }
        place
    }

    fn exclude_faults(&mut self, instruction: &Instruction, passed: Term) -> Result<(), Halt> {
        let target = instruction.target().filter(|it| !it.indices.is_empty()).map(|it| self.first_scalar(it));
        self.exclude_faults_of(target.iter().chain(instruction.expressions()), passed)
    }

    /// `passed` is a test that has just held. That of a `for` loop rules out the fault of its counter.
    fn exclude_faults_of<'e>(&mut self, exprs: impl Iterator<Item = &'e Expr>, passed: Term) -> Result<(), Halt> {
        let faults = exprs.filter(|expr| expr.can_fail()).map(|expr| Ok(self.lower(expr)?.1));
        let fault = self.out.terms.any(faults.collect::<Result<Vec<_>, Halt>>()?);
        if fault == Term::FALSE || contradict(passed, fault, &self.out.terms) {
            return Ok(());
        }
        let [then, otherwise] = [(); 2].map(|()| self.out.writer.place(self.out.span, Role::Work));
        self.out.apart(|out| out.value(fault).map(|test| out.writer.end(Exit::Branch { test, then, otherwise })))?;
        self.out.writer.push(Op::Mark(then));
        self.out.writer.end(Exit::Fault(FAULT.into()));
        self.out.writer.push(Op::Mark(otherwise));
        Ok(())
    }

    /// Computes a scalar, and has `leak` write the instruction with this role.
    fn reveal(
        &mut self,
        term: Term,
        (span, role): (Span, Role),
        leak: impl FnOnce(&mut Translator, Reg),
    ) -> Result<(), Halt> {
        self.out.apart(|out| {
            out.writer.mark(out.span, Role::Work);
            let value = out.exact(term)?;
            out.writer.mark(span, role);
            leak(out, value);
            Ok(())
        })
    }

    fn watch(&mut self, mut sites: Vec<(SiteKind, Expr)>) -> Result<(), Halt> {
        sites.retain(|(_, value)| self.may_differ(value));
        let is_watching = !sites.is_empty();
        for (kind, value) in sites {
            let term = self.scalar(&value)?;
            if self.out.terms.value(term).is_none() {
                let place = (value.span(), Role::Site(kind, value.ty().clone()));
                self.reveal(term, place, |out, value| out.writer.leak(value))?;
            }
        }
        if is_watching {
            self.out.writer.mark(self.out.span, Role::Work);
        }
        Ok(())
    }

    fn observe(&mut self) -> Result<(), Halt> {
        for value in self.visible {
            self.exclude_faults_of([value].into_iter(), Term::TRUE)?;
            let span = self.out.span;
            let [work, look] = [Role::Work, Role::Observation].map(|role| self.out.writer.place(span, role));
            for scalar in self.lower(value)?.0.iter() {
                self.out.apart(|out| {
                    out.writer.push(Op::Mark(work));
                    let value = out.exact(*scalar)?;
                    out.writer.push(Op::Mark(look));
                    out.writer.leak(value);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn branch(&mut self, condition: &Expr, then: u64, otherwise: u64) -> Result<(), Halt> {
        let place = (condition.span(), Role::Site(SiteKind::Branch, Type::Bool));
        self.reveal(self.scalar(condition)?, place, |out, test| out.writer.end(Exit::Branch { test, then, otherwise }))
    }

    /// One before the start restricts each run by itself, and so leaks nothing.
    fn assume(&mut self, condition: &Expr, is_early: bool, may_differ: bool) -> Result<(), Halt> {
        let term = self.scalar(condition)?;
        if term == Term::TRUE {
            return Ok(());
        } else if !is_early {
            let place = (condition.span(), Role::Site(SiteKind::Assumption, Type::Bool));
            return self.reveal(term, place, |out, test| out.writer.push(Op::Assume(test)));
        }
        self.out.terms.conjuncts(term).into_iter().try_for_each(|conjunct| {
            self.out.apart(|out| {
                let mut test = out.value(conjunct)?;
                if may_differ {
                    let (copy, cell) = (out.scratch(1)?, Cell::of(&Type::Bool));
                    out.writer.store(copy, cell, test);
                    out.writer.request(Request::Declassify, copy, 1);
                    test = out.writer.load(copy, cell);
                }
                out.writer.push(Op::Assume(test));
                Ok(())
            })
        })
    }

    fn start(&mut self) -> Result<(), Halt> {
        self.exclude_faults_of(self.pairs.public_at_start.iter(), Term::TRUE)?;
        self.pairs.public_at_start.iter().try_for_each(|value| self.declassify(value))?;
        self.watch(self.program.watched_at_start())
    }

    /// The address of a whole variable that an expression names.
    fn named(&self, value: &Expr) -> Option<Address> {
        let ExprKind::Variable { variable, .. } = value.kind() else { return None };
        Some(Address::fixed(self.out.layout.address(*variable)))
    }

    /// In place where possible, so that later reads need no solver to see that they are public.
    fn declassify(&mut self, value: &Expr) -> Result<(), Halt> {
        if let Some(address) = self.named(value) {
            let size = size_of(value.ty());
            return self.out.apart(|out| {
                out.writer.request(Request::Declassify, address, size);
                Ok(())
            });
        }
        let is_read = matches!(value.kind(), ExprKind::Index(array, _) if self.named(array).is_some());
        self.lower(value)?.0.iter().try_for_each(|scalar| {
            self.out.apart(|out| {
                let (address, cell) = match is_read.then(|| out.location(*scalar)).transpose()?.flatten() {
                    Some(stored) => stored,
                    None => {
                        let cell = Cell::of(value.ty());
                        let (copy, value) = (out.scratch(8)?, out.exact(*scalar)?);
                        out.writer.store(copy, cell, value);
                        (copy, cell)
                    }
                };
                out.writer.request(Request::Declassify, address, cell.bytes.into());
                Ok(())
            })
        })
    }

    /// Has `write` fill a target, given its address.
    fn fill(
        &mut self,
        target: &Target,
        write: impl FnOnce(&mut Translator, Address) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let first = (!target.indices.is_empty()).then(|| self.scalar(&self.first_scalar(target))).transpose()?;
        self.out.apart(|out| {
            let address = match first {
                Some(first) => out.location(first)?.expect("it is an element of a variable").0,
                None => Address::fixed(out.layout.address(target.variable)),
            };
            write(out, address)
        })
    }

    fn assign(&mut self, target: &Target, value: &Expr) -> Result<(), Halt> {
        let (cell, size) = (Cell::of(&target.ty), size_of(&target.ty));
        if !matches!(target.ty, Type::Array(..)) {
            let term = self.scalar(value)?;
            return self.fill(target, |out, to| out.value(term).map(|value| out.writer.store(to, cell, value)));
        }
        let from = match self.named(value) {
            Some(address) => address,
            None => Address::fixed(self.out.table(&self.lower(value)?.0, cell)?),
        };
        self.fill(target, |out, to| {
            out.writer.copy(to, from, size);
            Ok(())
        })
    }

    fn havoc(&mut self, target: &Target, request: Request) -> Result<(), Halt> {
        self.fill(target, |out, address| {
            out.writer.mark(out.span, Role::Choice { variable: Some(target.variable), ty: target.ty.clone() });
            out.writer.choose(request, address, &target.ty);
            Ok(())
        })
    }

    fn choose(&mut self, branches: &[Location]) -> Result<(), Halt> {
        let (out, Some((last, others))) = (&mut self.out, branches.split_last()) else {
            unreachable!("a choice has a branch")
        };
        let (ty, chosen) = (Type::Range { low: 0, high: others.len() as i64 }, out.scratch(8)?);
        out.writer.mark(out.span, Role::Choice { variable: None, ty: ty.clone() });
        out.writer.choose(Request::Public, chosen, &ty);
        for (number, branch) in (0..).zip(others) {
            let value = out.writer.load(chosen, Cell::of(&ty));
            let test = out.writer.with(Binary::Equal, 64, value, number);
            let otherwise = out.writer.place(out.span, Role::Work);
            out.writer.end(Exit::Branch { test, then: entry(*branch), otherwise });
            out.writer.push(Op::Mark(otherwise));
        }
        out.writer.end(Exit::Jump(entry(*last)));
        Ok(())
    }

    fn call(&mut self, procedure: &External, arguments: &[Expr], result: Option<&Target>) -> Result<(), Halt> {
        let library = self.library.ok_or_else(|| Halt::Internal("a harness has no library".into()))?;
        let (convention, address) = (library.convention, library.address(procedure)?);
        let stack = library.stack_for(arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let term = self.scalar(argument)?;
            self.out.apart(|out| {
                let mut a = out.value(term)?;
                if let Type::Word { bits: bits @ ..32, signed: true } = *argument.ty() {
                    let extended = out.writer.unary(Unary::SignExtend, bits as u8, a);
                    a = out.writer.unary(Unary::Copy, 32, extended);
                }
                match position.checked_sub(convention.arguments.len()) {
                    Some(slot) => out.writer.store(Address::fixed(stack).plus(8 * slot as u64), Cell::WHOLE, a),
                    None => {
                        out.writer.push(Op::Unary { op: Unary::Copy, bits: 64, to: convention.arguments[position], a })
                    }
                }
                Ok(())
            })?;
        }
        let (writer, stack) = (&mut self.out.writer, stack.wrapping_sub(8));
        let returns_to = writer.place(self.out.span, Role::Work);
        let (back, target) = (writer.constant(returns_to), writer.constant(address));
        writer.store(Address::fixed(stack), Cell::WHOLE, back);
        writer.push(Op::Constant { to: convention.stack, value: stack });
        // A variadic procedure reads there how many vectors it is passed.
        writer.push(Op::Constant { to: convention.result, value: 0 });
        writer.end(Exit::Call { target, returns_to });
        writer.push(Op::Mark(returns_to));
        let Some(result) = result else { return Ok(()) };
        self.fill(result, |out, to| {
            let is_truth = result.ty == Type::Bool;
            let value =
                if is_truth { out.writer.with(Binary::And, 8, convention.result, 1) } else { convention.result };
            out.writer.store(to, Cell::of(&result.ty), value);
            Ok(())
        })
    }
}
