//! A run of a program, given by its choices.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_ir::{Model, read_value};
use twinproof_model::program::{Configuration, Instruction};
use twinproof_model::{Failure, Halt, Program, Value};
use twinproof_symbolic::Choice;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProgramRun")]
pub struct Run {
    /// The state variables at each observation.
    pub states: Vec<Vec<Value>>,
    pub choices: Vec<Choices>,
}

/// Values for `any` and numbers of branches, so many times over.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Choices {
    pub values: Vec<Value>,
    pub times: u64,
}

impl Choices {
    /// Those that the run of a model makes.
    pub fn in_model(choices: &[Choice], model: &Model) -> Vec<Self> {
        let made = choices.iter().filter(|choice| model.holds(choice.guard)).map(|choice| {
            // The choice at which a fault happens need not have a value of its type.
            let values = choice.values.iter().map(|(scalars, ty)| {
                Some(read_value(model, scalars, ty)).filter(|value| ty.contains(value)).unwrap_or(ty.least_value())
            });
            Self { values: values.collect(), times: model.value(choice.times).try_into().unwrap_or(u64::MAX) }
        });
        made.filter(|row| row.times > 0 && !row.values.is_empty()).collect()
    }
}

impl Run {
    /// Follows the choices on the plain interpreter, unless the run ends before it has made so many observations.
    pub fn replay(
        program: &Program,
        choices: Vec<Choices>,
        observations: usize,
        budget: &Budget,
    ) -> Result<Option<Run>, Halt> {
        let states = Self::follow(program, &choices, observations, budget, |_| {})?;
        Ok(states.map(|states| Run { states, choices }))
    }

    /// The states at those observations. `visit` sees each configuration on the way, the last observation's too.
    pub fn follow(
        program: &Program,
        choices: &[Choices],
        observations: usize,
        budget: &Budget,
        mut visit: impl FnMut(&Configuration),
    ) -> Result<Option<Vec<Vec<Value>>>, Halt> {
        let rows = choices.iter().filter(|row| !row.values.is_empty());
        let mut values = rows.flat_map(|row| (0..row.times).flat_map(|_| &row.values));
        let (mut configuration, mut states) = (program.entry(), Vec::new());
        loop {
            budget.check()?;
            visit(&configuration);
            let instruction = &program.instructions[configuration.location];
            if let Instruction::Observe { .. } = instruction {
                states.push(configuration.values[..program.state_variables().len()].to_vec());
            }
            if states.len() == observations {
                break;
            }
            let chooses = matches!(instruction, Instruction::Havoc { .. } | Instruction::Choose(_));
            match program.step(&mut configuration, chooses.then(|| values.next()).flatten()) {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(fault) => {
                    let (trace, variables) = (vec!["observe".into(); states.len()], program.describe(&configuration));
                    return Err(Halt::Failed(Box::new(Failure { fault, trace, variables })));
                }
            }
        }
        Ok(Some(states))
    }
}
