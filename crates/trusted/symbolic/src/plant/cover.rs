//! Opacity as a trace formula: for each run that stops in the secret, one that looks the same stops outside it.
//!
//! Both runs `observe` at each observable event, and at a *stop*, which is open to the first run in secret states and
//! to the second in the others. The second run is a real one, as Proposition 7 asks.

use twinproof_model::program::{Instruction, Origin};
use twinproof_model::splice::{ONWARDS, Splice};
use twinproof_model::{BinaryOp, Expr, Quantifier, System, SystemKind, TraceFormula, Type};

use crate::plant::Watched;

impl Watched {
    /// If the program has no fault, this holds exactly if no observation tells one side of the secret.
    pub fn cover_formula(&self, side: usize) -> TraceFormula {
        let (secret, span) = (&self.secrets[side], self.opacity.secret.span());
        let mut splice = Splice::new(&self.program, span);
        let stop = self.program.events.len();
        let last_event = splice.variable(Type::Range { low: 0, high: stop as i64 });
        let last_values: Vec<Vec<Expr>> = (0..stop)
            .map(|event| {
                let is_seen = self.sights.get(event).is_some_and(|sight| sight.sees_some());
                let types = self.program.events[event].parameters.iter().filter(|_| is_seen);
                types.map(|ty| splice.variable(ty.clone())).collect()
            })
            .collect();
        let observe =
            |event| [splice.assign(&last_event, splice.number(event)), Instruction::Observe { next: ONWARDS }];

        let run = |part: usize, name: &str, may_stop: Expr| {
            let expand = |location: usize, instruction| -> Vec<Instruction> {
                let (mut block, next) = match instruction {
                    Instruction::Emit { event: Some(event), values, next } if self.is_seen[location] => {
                        let stored =
                            last_values[event].iter().zip(values).map(|(last, value)| splice.assign(last, value));
                        (stored.chain(observe(event)).collect(), next)
                    }
                    Instruction::Emit { next, .. } => (Vec::new(), next),
                    Instruction::Start { next } => (vec![Instruction::Start { next: ONWARDS }], next),
                    Instruction::Observe { next } => {
                        return vec![Instruction::Assume { condition: Expr::truth(true, span), next }];
                    }
                    other => return vec![other],
                };
                block.push(Instruction::Choose(vec![next, ONWARDS]));
                block.push(Instruction::Assume { condition: may_stop.clone(), next: ONWARDS });
                block.into_iter().chain(observe(stop)).chain([Instruction::End]).collect()
            };
            let (mut program, _) = splice
                .finish(Vec::new(), |location, old| splice.setup(location).chain(expand(location, old)).collect());
            // The prover relates the variables of the two runs by their names.
            for (id, variable) in program.variables.iter_mut().enumerate().filter(|(_, each)| each.name.is_empty()) {
                variable.name = format!("#{id}");
                variable.origin = Origin::Ghost;
            }
            let system = System::new(name, SystemKind::Program(program.into()));
            Quantifier::new(part == 0, name, system, part, span)
        };
        let prefix = vec![run(0, "real", secret.clone()), run(1, "cover", secret.negated())];

        let agrees = |own: &Expr| splice.test(own, BinaryOp::Equal, &own.in_part(1));
        let agreements: Vec<Expr> = last_values.iter().flatten().chain([&last_event]).map(agrees).collect();
        TraceFormula::always(prefix, Expr::join(BinaryOp::And, &agreements, span))
    }
}
