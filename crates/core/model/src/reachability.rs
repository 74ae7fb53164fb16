//! The claim that something can happen, with which a model tests itself.

use twinproof_source::Span;

use crate::program::Instruction;
use crate::{EventSet, Expr, Program, Property, Quantifier, System, TraceFormula};

#[derive(Clone, Debug)]
pub enum Reachability {
    /// Some run of an event system gets there.
    Target(System, Target),
    /// This claim, that the condition is never true, is violated. Its engine and its evidence serve as they are.
    Breach(Property),
}

#[derive(Clone, Debug)]
pub enum Target {
    /// A formula over one state.
    Condition(Expr),
    Event(EventSet),
}

impl Reachability {
    /// That a condition is true at some moment. Those of a program are its start, its events, its observations and its end.
    pub fn of_condition(system: &System, condition: Expr, span: Span) -> Self {
        let has_no_event = |program: &&Program| !program.has(Instruction::is_emit);
        if let Some(program) = system.program().filter(has_no_event) {
            let run = Quantifier::new(true, "a run", system.with_program(program.observed_throughout()), 0, span);
            return Self::Breach(Property::Traces(TraceFormula::always(vec![run], condition.negated())));
        }
        let read = condition.variables();
        let pausing = system.with_parts(&mut |part| {
            let program = part.program()?;
            let ends = program.locations_of(|it| matches!(it, Instruction::End));
            let trailing = program.before(ends, Instruction::is_emit);
            let changes_late = trailing.ones().any(|at| at > program.start() && program.assigns_any(at, &read));
            (changes_late || program.has(Instruction::is_observe))
                .then(|| part.with_program(program.pausing_throughout()))
        });
        Self::Target(pausing.unwrap_or_else(|| system.clone()), Target::Condition(condition))
    }
}

impl Property {
    /// The property that the evidence for this one is about: itself, or the claim of a [`Reachability::Breach`].
    pub fn searched(&self) -> &Property {
        match self {
            Property::Reachable(claim) if let Reachability::Breach(never) = &**claim => never,
            _ => self,
        }
    }
}
