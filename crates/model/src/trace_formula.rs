//! Formulas over several runs: HyperLTL (Clarkson et al., 2014), whose atoms compare data.

use twinproof_source::Span;

use crate::ltl::{Formula, Ltl};
use crate::program::Instruction;
use crate::{BinaryOp, Expr, ExprKind, Machine, Program, State, System, SystemKind, Type, Value};

/// A quantifier prefix and a temporal body.
#[derive(Clone, Debug)]
pub struct TraceFormula {
    /// The outermost first.
    pub prefix: Vec<Quantifier>,
    /// Conditions on one state of each run. They read the parts of all runs in a row.
    pub atoms: Vec<Expr>,
    /// Its atoms are positions in `atoms`.
    pub ltl: Ltl,
    pub body: Formula,
    /// It was written as a negation, which has been pushed inwards. Only [`Self::safety_form`] needs to know.
    pub is_negation: bool,
}

#[derive(Clone, Debug)]
pub struct Quantifier {
    pub universal: bool,
    /// The name of the run.
    pub name: String,
    pub system: System,
    /// Where the parts of this run start in the state that the atoms read.
    pub first_part: usize,
    pub span: Span,
}

impl TraceFormula {
    /// How many runs one formula may name.
    pub const MAX_RUNS: usize = 32;

    pub fn negated(&self) -> Self {
        let prefix = self.prefix.iter().map(|run| Quantifier { universal: !run.universal, ..run.clone() }).collect();
        Self { prefix, body: !self.body, is_negation: !self.is_negation, ..self.clone() }
    }

    /// Whether it is `forall`s, then `exists`s, then a safety body.
    pub fn is_forall_exists_safety(&self) -> bool {
        self.prefix.is_sorted_by_key(|run| !run.universal) && self.ltl.is_safety(self.body)
    }

    /// What gives it a meaning on runs that end and on unbounded data: itself or its negation, whichever
    /// [is of that form](Self::is_forall_exists_safety), and whether that is the negation.
    ///
    /// Where both are, it is the one that was written without `!`, so that `!` always turns a verdict round.
    pub fn safety_form(&self) -> Option<(Self, bool)> {
        let forms = [self.is_negation, !self.is_negation].into_iter();
        forms
            .map(|negates| (if negates { self.negated() } else { self.clone() }, negates))
            .find(|(form, _)| form.is_forall_exists_safety())
    }

    /// The position in the prefix of the run that a part belongs to, and the number of the part within that run.
    pub fn run_of(&self, part: usize) -> (usize, usize) {
        let run = self.prefix.partition_point(|run| run.first_part <= part) - 1;
        (run, part - self.prefix[run].first_part)
    }
}

impl System {
    /// Its constraints, if it is given by some.
    pub fn machine(&self) -> Option<(&Program, &Machine)> {
        let SystemKind::Program(program) = self.kind() else { return None };
        Some((program, program.machine.as_ref()?))
    }

    /// The system whose paths are this one's runs for a trace formula, and whether their first state is to be left out.
    /// A program is turned into one that has an event at each `observe` and nowhere else.
    pub fn observed(&self) -> (System, bool) {
        let SystemKind::Program(program) = self.kind() else { return (self.clone(), false) };
        let turned = |(instruction, span): (&Instruction, &Span)| match *instruction {
            Instruction::Observe { next } => (Instruction::Emit { event: None, values: Vec::new(), next }, *span),
            // The values are still computed, since that can be a fault.
            Instruction::Emit { ref values, next, .. } => {
                let same =
                    |v: &Expr| Expr::new(ExprKind::Binary(BinaryOp::Equal, v.clone(), v.clone()), Type::Bool, *span);
                let condition = Expr::join(BinaryOp::And, &values.iter().map(same).collect::<Vec<_>>(), *span);
                (Instruction::Assume { condition, next }, *span)
            }
            _ => (instruction.clone(), *span),
        };
        let code = program.instructions.iter().zip(&program.spans).map(turned).collect();
        let program = Program::new(program.variables.clone(), Vec::new(), code);
        (System::new(self.name(), SystemKind::Program(program.into())), true)
    }
}

impl State {
    /// A state of a [`Machine`], as the runs of trace formulas have it.
    pub fn of_machine(values: Vec<Value>) -> Self {
        State::Program { at: 0, values }
    }
}
