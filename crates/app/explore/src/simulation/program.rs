//! Programs, one instruction at a time, so that their data may be unbounded.
//!
//! A step is found by a depth-first search in random order, which backs out of an `assume` that fails. Of a type with
//! many values it tries a sample, which favours small numbers and those that the next tests mention.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use twinproof_budget::Budget;
use twinproof_model::program::{Configuration, Instruction, Location};
use twinproof_model::{Expr, ExprKind, Failure, Fault, Halt, Machine, Numbered, Program, Type, Value, evaluate};

use crate::simulation::{Fact, Model, Moves, event_text};

/// How many instructions the search for one step may run.
const MOST_WORK: usize = 2_000_000;
/// A type with more values is sampled.
const MOST_ENUMERATED: u64 = 1024;
const SAMPLES: usize = 32;
/// Hints come from so many instructions after a choice, and from so many of their subexpressions.
const HINT_INSTRUCTIONS: usize = 8;
const HINT_EXPRESSIONS: usize = 200;

const END: &str = "(the end)";

/// A label, and the live part of the configuration after it.
type Step = (String, Location, Vec<Value>);

pub struct Runner<'a> {
    program: &'a Program,
    /// The constraints that it runs, if it does.
    machine: Option<&'a Machine>,
    budget: &'a Budget,
    /// For each location, whether it is a choice or the head of a loop. Only those are remembered in a search.
    pub is_junction: Vec<bool>,
    has_events: bool,
}

impl<'a> Runner<'a> {
    pub fn new(program: &'a Program, machine: Option<&'a Machine>, budget: &'a Budget) -> Self {
        let code = &program.instructions;
        let mut is_junction: Vec<bool> = code.iter().map(Instruction::is_choice).collect();
        for (location, instruction) in code.iter().enumerate() {
            instruction.successors().into_iter().for_each(|next| is_junction[next] |= next <= location);
        }
        Self {
            program,
            machine,
            budget,
            is_junction,
            has_events: code.iter().any(|it| matches!(it, Instruction::Emit { .. })),
        }
    }

    fn failure(&self, fault: Fault, at: &Configuration) -> Halt {
        Halt::Failed(Box::new(Failure { fault, trace: Vec::new(), variables: self.program.describe(at) }))
    }

    /// The label of the step that this instruction ends, if it ends one.
    fn label(&self, at: &Configuration, is_first: bool) -> Result<Option<String>, Fault> {
        Ok(match &self.program.instructions[at.location] {
            Instruction::Start { .. } => Some(String::new()),
            Instruction::Emit { .. } if self.machine.is_some() => Some("(a step)".into()),
            Instruction::Emit { event, values, .. } => {
                Some(event_text(&self.program.emitted(*event, values, &at.values)?))
            }
            // Right after an event, it would only show the same state again.
            Instruction::Observe { .. } if !(is_first && self.has_events) => Some("observe".into()),
            _ => None,
        })
    }

    /// Up to so many steps, and whether those are all. To end is a step only if there is room for it after the others.
    fn search(&self, from: &Configuration, most: usize, rng: &mut Rng) -> Result<(Numbered<Step>, bool), Halt> {
        let program = self.program;
        let step = |label: String, to: &Configuration| -> Step {
            (label, to.location, program.live(to.location).map(|id| to.values[id].clone()).collect())
        };
        let (mut found, mut endings, mut seen) = (Numbered::default(), Numbered::default(), FxHashSet::default());
        let (mut forks, mut is_exact) = (Vec::<(Configuration, Vec<Value>)>::new(), true);
        let mut current = Some(from.clone());
        for work in 0..MOST_WORK {
            self.budget.check()?;
            let Some(mut now) = current.take() else {
                let Some((fork, choices)) = forks.last_mut().filter(|_| found.len() < most) else { break };
                let (mut next, choice) = (fork.clone(), choices.pop());
                let goes_on = program.step(&mut next, choice.as_ref()).map_err(|fault| self.failure(fault, fork))?;
                current = goes_on.then_some(next);
                forks.pop_if(|(_, choices)| choices.is_empty());
                continue;
            };
            let instruction = &program.instructions[now.location];
            let label = self.label(&now, work == 0).map_err(|fault| self.failure(fault, &now))?;
            if label.is_none() && self.is_junction[now.location] && !seen.insert(step(String::new(), &now)) {
                continue;
            } else if let Instruction::End = instruction {
                endings.insert(step(END.into(), &now));
            } else if instruction.is_choice() {
                let choices = self.choices(&now, &mut is_exact, rng);
                forks.push((now, choices));
            } else if program.step(&mut now, None).map_err(|fault| self.failure(fault, &now))? {
                match label {
                    Some(label) => _ = found.insert(step(label, &now)),
                    None => current = Some(now),
                }
            }
        }
        found.extend(endings);
        let is_complete = is_exact && current.is_none() && forks.is_empty() && found.len() <= most;
        found.truncate(most);
        Ok((found, is_complete))
    }

    /// The choices to try, in random order.
    pub fn choices(&self, at: &Configuration, is_exact: &mut bool, rng: &mut Rng) -> Vec<Value> {
        let mut choices: Vec<Value> = match &self.program.instructions[at.location] {
            Instruction::Havoc { target, .. }
                if target.ty.cardinality().is_none_or(|count| count > MOST_ENUMERATED) =>
            {
                *is_exact = false;
                let hints = self.hints(at);
                // An equation has one solution, which chance must not miss.
                let solutions = hints.iter().map(|hint| Value::int(*hint)).filter(|value| target.ty.contains(value));
                let drawn = (0..SAMPLES).map(|_| target.ty.assemble(&mut || sample(target.ty.scalar(), &hints, rng)));
                drawn.chain(solutions).collect()
            }
            Instruction::Havoc { target, .. } => target.ty.values().into_iter().flatten().collect(),
            choice => (0..choice.successors().len()).map(Value::int).collect(),
        };
        rng.shuffle(&mut choices);
        choices
    }

    /// The current values of the numbers that the next tests compare.
    fn hints(&self, at: &Configuration) -> Vec<i128> {
        let next = self.program.instructions[at.location..].iter().take(HINT_INSTRUCTIONS);
        let tests = next.filter(|it| matches!(it, Instruction::Assume { .. } | Instruction::Branch { .. }));
        let (mut pending, mut hints): (Vec<&Expr>, _) =
            (tests.flat_map(Instruction::expressions).collect(), Vec::new());
        for position in 0..HINT_EXPRESSIONS {
            let Some(&expr) = pending.get(position) else { break };
            // What is under a quantifier has no value of its own.
            if !matches!(expr.kind(), ExprKind::Quantified { .. }) {
                pending.extend(expr.kind().operands());
            }
            if expr.ty().is_number() {
                hints.extend(evaluate(expr, &at.values[..]).ok().and_then(|value| i128::try_from(value.as_int()).ok()));
            }
        }
        hints
    }
}

fn sample(ty: &Type, hints: &[i128], rng: &mut Rng) -> i128 {
    let (low, high) = ty.bounds().unwrap_or((-1000, 1000));
    let wanted = match (rng.choice(hints), rng.u8(..4)) {
        (Some(hint), 0) => *hint,
        (Some(hint), 1) => hint.saturating_add(rng.i128(-1..=1)),
        (_, 0..=2) => rng.i128(-10..=10),
        _ => rng.i128(low..=high),
    };
    if *ty == Type::Int || (low..=high).contains(&wanted) { wanted } else { rng.i128(low..=high) }
}

impl Model for Runner<'_> {
    type State = Configuration;

    fn moves(
        &mut self,
        from: Option<&Configuration>,
        most: usize,
        rng: &mut Rng,
    ) -> Result<Moves<Configuration>, Halt> {
        let entry = self.program.entry();
        // A run that has ended is past the last instruction.
        let ended = self.program.instructions.len();
        let Some(from) = Some(from.unwrap_or(&entry)).filter(|from| from.location < ended) else {
            return Ok(Moves { list: Vec::new(), is_complete: true });
        };
        let (mut steps, is_complete) = self.search(from, most, rng)?;
        if !is_complete && most > 1 && steps.len() == most {
            // The steps of one search differ only in their last choices.
            let mut varied = Numbered::default();
            for _ in 0..most {
                varied.extend(self.search(from, 1, rng)?.0);
            }
            varied.extend(steps);
            varied.truncate(most);
            steps = varied;
        }
        let list = steps.into_iter().map(|(label, location, live)| {
            let to = self.program.configuration(location, &live);
            let location = if label == END { ended } else { location };
            (label, Configuration { location, ..to })
        });
        Ok(Moves { list: list.collect(), is_complete })
    }

    fn facts(&self, state: &Configuration) -> Vec<Fact> {
        let variables = self.program.state_variables().iter().zip(&state.values);
        variables.map(|(variable, value)| (variable.name.clone(), Some(variable.ty.show(value)))).collect()
    }
}
