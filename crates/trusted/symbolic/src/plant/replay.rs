//! Running a watched program on given choices, by the plain meaning of its instructions.

use twinproof_budget::Budget;
use twinproof_model::program::{Configuration, Instruction};
use twinproof_model::{Failure, Fault, Halt, Run, State, Step, TAU, Value, evaluate};

use crate::plant::Watched;

pub struct Replayed {
    /// In the user's program.
    pub run: Run,
    /// The observable events, the mark among them, with their values.
    pub observation: Vec<(usize, Vec<Value>)>,
    /// How many steps of the run come before the mark.
    pub mark: Option<usize>,
}

impl Watched {
    /// The run up to its event with the number `events`, which counts the mark. `None` if the choices make no such run.
    pub fn replay(&self, choices: &[Value], events: usize, budget: &Budget) -> Result<Option<Replayed>, Halt> {
        let (program, mut choices) = (&self.program, choices.iter());
        let (mut now, mut replayed) = (program.entry(), None::<Replayed>);
        let has_all = |so_far: &Replayed| so_far.run.steps.len() + usize::from(so_far.mark.is_some()) == events;
        while !replayed.as_ref().is_some_and(has_all) {
            budget.check()?;
            let (location, instruction) = (now.location, &program.instructions[now.location]);
            let failed = |fault: Fault, now: &Configuration| {
                let trace = replayed.iter().flat_map(|so_far| so_far.run.events().cloned()).collect();
                Halt::Failed(Box::new(Failure { fault, trace, variables: program.describe(now) }))
            };
            let chooses = matches!(instruction, Instruction::Havoc { .. } | Instruction::Choose(_));
            let choice = if chooses { choices.next() } else { None };
            if !program.step(&mut now, choice).map_err(|fault| failed(fault, &now))? {
                return Ok(None);
            } else if !matches!(instruction, Instruction::Start { .. } | Instruction::Emit { .. }) {
                continue;
            }
            evaluate(&self.opacity.secret, &now.values[..]).map_err(|fault| failed(fault, &now))?;
            let to = self.state(location, &now);
            let (Instruction::Emit { event, values, .. }, Some(so_far)) = (instruction, &mut replayed) else {
                replayed = Some(Replayed { run: Run::new(to, Vec::new()), observation: vec![], mark: None });
                continue;
            };
            if let Some(event) = event.filter(|_| self.is_seen[location]) {
                let values = values.iter().map(|value| evaluate(value, &now.values[..]));
                so_far.observation.push((event, values.collect::<Result<_, _>>()?));
            }
            if event.is_some() && *event == self.mark {
                so_far.mark = Some(so_far.run.steps.len());
            } else {
                let label = program.emitted(*event, values, &now.values)?;
                let event = if self.opacity.system.has_event(&label) { label } else { TAU.into() };
                so_far.run.steps.push(Step { event, to });
            }
        }
        Ok(replayed)
    }

    /// The state of the user's program after the start or the `emit` at a location.
    fn state(&self, pause: usize, now: &Configuration) -> State {
        let at = self.source.instructions[self.origins[pause]].successors()[0];
        let added = self.program.variables.len() - self.source.variables.len();
        let value = |id: usize| now.values[id + if self.source.variables[id].is_local { added } else { 0 }].clone();
        State::Program { at, values: self.source.live(at).map(value).collect() }
    }
}
