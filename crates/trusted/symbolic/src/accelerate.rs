//! Any number of rounds of a loop at once, where that is exact (Boigelot, 1998).
//!
//! The loop must have one silent round, which adds constants to integers. Its tests must be linear inequalities. Those
//! are convex, so they hold in all of `n` rounds if they hold in the first and in the last.

use twinproof_ir::{Scalars, Sort, Term, sort_of};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Halt, Type};

use crate::Choice;
use crate::advance::Execution;
use crate::guards::Bundle;
use twinproof_model::loops::Loop;

/// One round from any values of what the loop assigns.
struct Round {
    /// The variables that it adds to, each with what stands for its value before, and the constant.
    counters: Vec<(usize, Term, Term)>,
    /// When it can be made, and has no fault.
    test: Term,
    choices: Vec<(Scalars, Type)>,
}

impl Execution<'_> {
    /// Runs all rounds of the loop at this head and queues the ways out, or returns false and does nothing.
    pub fn accelerate(&mut self, head: Location, bundle: &Bundle) -> Result<bool, Halt> {
        let (terms, found) = (&self.solver.terms, &self.machine.loops[&head]);
        let Some(places) = &found.only_round else { return Ok(false) };
        let Some(round) = self.round(head, found, places, bundle)? else { return Ok(false) };
        let (times, zero) = (self.choice(head, &Type::Int)[0], terms.integer(0));
        let after = |rounds: Term| {
            let each = round.counters.iter();
            each.map(move |&(id, before, step)| {
                (id, before, terms.add(bundle.values[id][0], terms.multiply(rounds, step)))
            })
        };
        let test = |rounds| terms.substitution(after(rounds).map(|(_, before, now)| (before, now))).apply(round.test);
        let all_pass = terms.all([terms.less(zero, times), test(zero), test(terms.subtract(times, terms.integer(1)))]);
        let mut last = bundle.clone();
        after(times).for_each(|(id, _, now)| last.values[id] = [now].into());
        self.result.choices.push(Choice { guard: self.guards.term(bundle.guard), values: round.choices, times });
        // One more round finds the ways out, and the faults. What stays in the loop is covered by a greater `times`.
        let mut staying = self.guards.narrowed(last, terms.or(terms.equal(times, zero), all_pass));
        for &(at, successor) in places {
            let Some(bundle) = staying else { break };
            staying = self.execute(at, bundle, Some(successor))?;
        }
        Ok(true)
    }

    fn round(
        &self,
        head: Location,
        found: &Loop,
        places: &[(Location, usize)],
        bundle: &Bundle,
    ) -> Result<Option<Round>, Halt> {
        let (terms, program, mut values) = (&self.solver.terms, &self.machine.program, bundle.values.clone());
        let changing: Vec<usize> = program.live(head).filter(|id| found.assigned.contains(id)).collect();
        let is_integer = |ty: &Type| ty.scalar() == ty && sort_of(ty) == Sort::Int;
        if !changing.iter().all(|id| is_integer(&program.variables[*id].ty)) {
            return Ok(None);
        }
        let before: Vec<Term> = changing.iter().map(|_| terms.fresh(Sort::Int)).collect();
        changing.iter().zip(&before).for_each(|(id, before)| values[*id] = [*before].into());
        let (mut tests, mut choices) = (Vec::new(), Vec::new());
        for &(at, successor) in places {
            let parts = [&values[..]];
            let (mut lowering, mut assigned) = (self.solver.lowering(&parts), None);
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
        let dependent = terms.dependents(&[test], &before);
        let is_plain = |(part, _): &(Term, _)| before.contains(part) || !dependent.contains(part);
        let is_convex = |test: &Term| {
            !dependent.contains(test) || terms.as_inequality(*test).is_some_and(|sum| sum.parts.iter().all(is_plain))
        };
        let counter = |(id, before): (&usize, &Term)| (*id, *before, terms.subtract(values[*id][0], *before));
        let counters: Vec<_> = changing.iter().zip(&before).map(counter).collect();
        let is_exact = terms.conjuncts(test).iter().all(is_convex)
            && counters.iter().all(|(_, _, step)| terms.value(*step).is_some());
        Ok(is_exact.then_some(Round { counters, test, choices }))
    }
}
