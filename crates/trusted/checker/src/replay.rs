//! Following runs and traces through the plain interpreter.

use twinproof_model::{Interpreter, Run};

use crate::{Rejection, invalid, require};

/// The states of a run, from its start to its end, if the system has it.
pub fn states(system: &mut Interpreter, run: &Run) -> Result<Vec<u32>, Rejection> {
    if !run.tried.is_empty() {
        // The subsystem has the same states, and no other runs.
        states(&mut system.trying(&run.tried), &Run::new(run.start.clone(), run.steps.clone()))?;
        let found = (0..=run.steps.len()).map(|steps| system.find(run.state(steps)));
        return found.collect::<Option<_>>().ok_or_else(|| invalid("a run has a state that the model lacks"));
    }
    let start = system.find(&run.start).ok_or_else(|| invalid("a run starts in a state that the model lacks"))?;
    require(system.initial()?.contains(&start), "a run starts in a state that is not initial")?;
    let mut states = vec![start];
    for (number, step) in (1..).zip(&run.steps) {
        let possible = system.after(&states[number - 1..], &step.event)?;
        let next = system.find(&step.to).filter(|next| possible.contains(next));
        states.push(
            next.ok_or_else(|| invalid(&format!("the model cannot take step {number} of a run, `{}`", step.event)))?,
        );
    }
    Ok(states)
}

/// Where the runs from `states` can be after these events, with any free events before, between and after them.
pub fn follow<'a>(
    system: &mut Interpreter,
    states: Vec<u32>,
    events: impl IntoIterator<Item = &'a str>,
    is_free: &dyn Fn(&str) -> bool,
) -> Result<Vec<u32>, Rejection> {
    let mut states = system.reach(states, is_free)?;
    for event in events.into_iter().filter(|event| !is_free(event)) {
        let next = system.after(&states, event)?;
        states = system.reach(next, is_free)?;
    }
    Ok(states)
}
