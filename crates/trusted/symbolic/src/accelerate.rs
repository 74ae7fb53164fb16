//! Any number of rounds of a loop at once, where that is exact (Boigelot, 1998).
//!
//! The loop must have one silent round, which adds constants to integers. Its tests must be linear inequalities. Those
//! are convex, so they hold in all of `n` rounds if they hold in the first and in the last. The checker does not trust
//! that such loops are recognised rightly: it [proves](Acceleration::prove) it of each.

use twinproof_ir::{Scalars, Sort, Term, Terms, sort_of};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{BigInt, Halt, Type, VarId};
use twinproof_smt::{Solver, Status, UNLIMITED};

use crate::advance::Execution;
use crate::guards::{Bundle, Guards};
use crate::{Choice, Machine};

/// What one round of a loop is claimed to do.
#[derive(Clone)]
pub struct Acceleration {
    head: Location,
    /// The variables before the round. Each counter is a fresh variable.
    before: Vec<Scalars>,
    counters: Vec<VarId>,
    /// The instructions of the round, each with the number of the successor that it takes.
    pub path: Vec<(Location, usize)>,
    /// What it adds to each counter.
    pub steps: Vec<BigInt>,
    /// When it can be made, and has no fault.
    pub test: Term,
    choices: Vec<(Scalars, Type)>,
}

impl Execution<'_> {
    /// Runs all rounds of the loop at this head and queues the ways out, or returns false and does nothing.
    pub fn accelerate(&mut self, head: Location, bundle: &Bundle) -> Result<bool, Halt> {
        let terms = &self.solver.terms;
        let Some(round) = self.machine.acceleration(self.solver, head, &bundle.values)? else { return Ok(false) };
        if self.solver.proves_lemmas {
            round.prove(self.machine, self.solver)?;
        }
        let times = self.choice(head, &Type::Int)[0];
        let zero = terms.integer(0);
        let passes = |rounds| round.after(round.test, &bundle.values, rounds, terms);
        let all_pass =
            terms.all([terms.less(zero, times), passes(zero), passes(terms.subtract(times, terms.integer(1)))]);
        let mut last = bundle.clone();
        round.counted(&bundle.values, times, terms).for_each(|(id, now)| last.values[id] = [now].into());
        self.result.choices.push(Choice { guard: self.guards.term(bundle.guard), values: round.choices, times });
        // One more round finds the ways out, and the faults. What stays in the loop is covered by a greater `times`.
        let mut staying = self.guards.narrowed(last, terms.or(terms.equal(times, zero), all_pass));
        for (at, successor) in round.path {
            let Some(bundle) = staying else { break };
            staying = self.execute(at, bundle, Some(successor))?;
        }
        Ok(true)
    }
}

impl Acceleration {
    /// The counters so many rounds after these values.
    fn counted(&self, values: &[Scalars], rounds: Term, terms: &Terms) -> impl Iterator<Item = (VarId, Term)> {
        let each = self.counters.iter().zip(&self.steps);
        each.map(move |(id, step)| {
            (*id, terms.add(values[*id][0], terms.multiply(rounds, terms.integer(step.clone()))))
        })
    }

    /// A formula over the state before a round, so many rounds after these values.
    fn after(&self, formula: Term, values: &[Scalars], rounds: Term, terms: &Terms) -> Term {
        terms
            .substitution(self.counted(values, rounds, terms).map(|(id, now)| (self.before[id][0], now)))
            .apply(formula)
    }

    /// Proves the two lemmas that make it exact.
    pub fn prove(&self, machine: &Machine, solver: &Solver) -> Result<(), Halt> {
        let lemmas = [
            ("one round passes exactly its test, and adds exactly its constants", self.differs(machine, solver)?),
            ("a test that passes in the first and the last round passes in all between", self.has_gap(&solver.terms)),
        ];
        let denials = lemmas.map(|(_, denial)| denial);
        if solver.proved.borrow().contains(&denials) {
            return Ok(());
        }
        for (lemma, denial) in lemmas {
            let duty = format!("in the loop at instruction {}, {lemma}", self.head);
            if solver.discharge(&duty, &[denial], UNLIMITED)? != Status::Proved {
                return Err(Halt::Unsupported(format!("it could not be shown that {duty}")));
            }
        }
        solver.proved.borrow_mut().insert(denials);
        Ok(())
    }

    /// When a round, run like any other code, does something else than is claimed.
    fn differs(&self, machine: &Machine, solver: &Solver) -> Result<Term, Halt> {
        let terms = &solver.terms;
        let mut run = Execution::new(machine, solver, "lemma");
        let mut state = Bundle { guard: Guards::ROOT, values: self.before.clone() };
        let mut passed = Vec::new();
        let mut next = Some(self.head);
        for &(at, successor) in &self.path {
            if next != Some(at) || machine.is_pause(at) {
                return Ok(Term::TRUE);
            }
            let instruction = &machine.program.instructions[at];
            let tests = run.apply(at, &mut state)?;
            // A run is free to take any branch of a choice.
            if !matches!(instruction, Instruction::Choose(_)) {
                passed.extend(tests.get(successor));
            }
            passed.push(terms.not(std::mem::replace(&mut run.result.fault, Term::FALSE)));
            next = instruction.successors().get(successor).copied();
        }
        if self.path.is_empty() || next != Some(self.head) || self.steps.len() != self.counters.len() {
            return Ok(Term::TRUE);
        }
        let mut claimed = self.before.clone();
        self.counted(&self.before, terms.integer(1), terms).for_each(|(id, now)| claimed[id] = [now].into());
        let pairs = machine.program.live(self.head).flat_map(|id| claimed[id].iter().zip(state.values[id].iter()));
        let agree = terms.all(pairs.map(|(claimed, real)| terms.equal(*claimed, *real)));
        Ok(terms.not(terms.and(terms.equal(self.test, terms.all(passed)), terms.implies(self.test, agree))))
    }

    /// When the test fails between two rounds in which it passes. What the loop does not change is replaced by
    /// variables, so that the lemma stays small and serves each time that the loop is entered.
    fn has_gap(&self, terms: &Terms) -> Term {
        let variable = |name: &str, sort| terms.variable(format!("lemma.{name}"), sort);
        let counters: Vec<Term> = self.counters.iter().map(|id| self.before[*id][0]).collect();
        let changing = terms.dependents(&[self.test], &counters);
        let inner = terms.below(&[self.test], |term| !changing.contains(&term));
        let parts = inner.iter().flat_map(|term| terms.node(*term).operands()).chain([self.test]);
        let fixed = parts.filter(|part| !changing.contains(part) && terms.value(*part).is_none());
        let general =
            fixed.enumerate().map(|(number, part)| (part, variable(&format!("fixed{number}"), terms.sort(part))));
        let test = terms.substitution(general).apply(self.test);
        let mut first = self.before.clone();
        self.counters.iter().for_each(|id| first[*id] = [variable(&format!("counter{id}"), Sort::Int)].into());
        let passes = |rounds| self.after(test, &first, rounds, terms);
        let [between, last] = ["between", "last"].map(|name| variable(name, Sort::Int));
        let zero = terms.integer(0);
        let is_between = terms.and(terms.less(zero, between), terms.less(between, last));
        terms.all([is_between, passes(zero), passes(last), terms.not(passes(between))])
    }
}

impl Machine {
    /// Recognises a loop that can be accelerated from these values at its head.
    pub fn acceleration(
        &self,
        solver: &Solver,
        head: Location,
        values: &[Scalars],
    ) -> Result<Option<Acceleration>, Halt> {
        let terms = &solver.terms;
        let program = &self.program;
        let Some(found) = self.silent_loop(head) else { return Ok(None) };
        let Some(path) = &found.only_round else { return Ok(None) };
        let counters: Vec<VarId> = program.live(head).filter(|id| found.assigned.contains(id)).collect();
        let is_integer = |ty: &Type| ty.scalar() == ty && sort_of(ty) == Sort::Int;
        if !counters.iter().all(|id| is_integer(&program.variables[*id].ty)) {
            return Ok(None);
        }
        let fresh: Vec<Term> = counters.iter().map(|_| terms.fresh(Sort::Int)).collect();
        let mut before = values.to_vec();
        counters.iter().zip(&fresh).for_each(|(id, fresh)| before[*id] = [*fresh].into());
        let mut values = before.clone();
        let mut tests = Vec::new();
        let mut choices = Vec::new();
        for &(at, successor) in path {
            let parts = [&values[..]];
            let mut lowering = solver.lowering(&parts);
            let mut assigned = None;
            match &program.instructions[at] {
                Instruction::Assign { target, value, .. } if target.indices.is_empty() => {
                    assigned = Some((target.variable, lowering.value(value)?));
                }
                Instruction::Assume { condition, .. } | Instruction::Branch { condition, .. } => {
                    tests.push(terms.equal(lowering.scalar(condition)?, terms.truth(successor == 0)));
                }
                Instruction::Choose(_) => choices.push(([terms.integer(successor)].into(), Type::Int)),
                _ => return Ok(None),
            }
            tests.push(terms.not(lowering.fault()));
            assigned.into_iter().for_each(|(id, value)| values[id] = value);
        }
        let test = terms.all(tests);
        let dependent = terms.dependents(&[test], &fresh);
        let is_plain = |(part, _): &(Term, _)| fresh.contains(part) || !dependent.contains(part);
        let is_convex = |test: &Term| {
            !dependent.contains(test) || terms.as_inequality(*test).is_some_and(|sum| sum.parts.iter().all(is_plain))
        };
        let steps = counters.iter().map(|id| terms.value(terms.subtract(values[*id][0], before[*id][0])));
        let steps = steps.collect::<Option<_>>().filter(|_| terms.conjuncts(test).iter().all(is_convex));
        Ok(steps.map(|steps| Acceleration { head, before, counters, path: path.clone(), steps, test, choices }))
    }
}
