//! The values of a trace formula's conditions on the states that evidence stores.

use twinproof_model::{Expr, ExprKind, State, System, SystemKind, TraceFormula, Valuation, Value, VarId, evaluate};

/// One state of each run, by parts.
pub struct Moment<'a>(Vec<(&'a System, &'a State)>);

impl<'a> Moment<'a> {
    pub fn new(formula: &'a TraceFormula, states: impl IntoIterator<Item = &'a State>) -> Self {
        Self(formula.prefix.iter().zip(states).flat_map(|(run, state)| run.system.part_states(state)).collect())
    }

    /// `None` for a fault, and where the states alone do not tell.
    pub fn truth(&self, condition: &Expr) -> Option<bool> {
        let is_plain = |(part, (system, _)): (usize, &(&System, &State))| {
            matches!(system.kind(), SystemKind::Automaton(_)) || !condition.asks_if_final(part)
        };
        let is_told =
            self.0.iter().enumerate().all(is_plain) && !condition.contains(|it| matches!(it, ExprKind::Ended { .. }));
        is_told.then(|| evaluate(condition, self).ok()).flatten().map(|it| it.as_bool())
    }
}

impl Valuation for Moment<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        let State::Program { values, .. } = self.0[part].1 else { unreachable!("only programs have variables") };
        values[variable].clone()
    }

    fn node(&self, part: usize) -> u32 {
        match self.0[part] {
            (_, State::Numbered(node)) => *node,
            (system, State::Named(name)) => system.automata()[0].find_state(name).expect("the run has been replayed"),
            _ => unreachable!("only automata have nodes"),
        }
    }

    fn is_final(&self, part: usize) -> bool {
        self.0[part].0.automata()[0].graph.is_final(self.node(part))
    }
}
