//! A machine with all its variables: where it has a fault, and where it cannot go on.

use twinproof_bdd::{Bdd, Manager};

use crate::layout::{Bits, Layout};
use crate::machine::{Cone, Outline};
use crate::process::Process;

pub struct Whole<'a> {
    pub cone: Cone<'a>,
    pub bits: Bits,
    pub process: Process,
    /// The first states that are a fault, and the steps that are.
    pub faulty_starts: Bdd,
    pub faulty_steps: Bdd,
    /// The states that are a fault, or have a step that is.
    pub failing: Bdd,
    /// The states that have no step, whatever the inputs.
    pub stuck: Bdd,
    /// Fairness, or inputs that cannot be taken, keep some paths from going on to a run.
    pub is_restricted: bool,
}

impl<'a> Whole<'a> {
    pub fn new(outline: &'a Outline<'a>, manager: &Manager) -> Self {
        let cone = Cone::new(outline, (0..outline.program.state_variables().len()).collect(), &[]);
        let bits = Layout::new(&[&cone.fields], &cone.ties(0)).allocate(manager).remove(0);
        let ((process, [at_start, faulty_steps, in_state]), machine) = (cone.process(manager, &bits), outline.machine);
        let valid =
            (0..cone.fields.len()).fold(manager.constant(true), |all, id| all & cone.is_valid(manager, &bits, id, 0));
        let can_step = match machine.steps.iter().all(|constraint| constraint.sets.is_some()) {
            true => manager.constant(true),
            false => process.before(&manager.constant(true)),
        };
        let inputs = manager.cube(&bits.columns(machine.inputs.iter().copied()).0);
        Self {
            faulty_starts: at_start & &process.initial,
            failing: (process.leading_to(&faulty_steps) | in_state) & &valid,
            stuck: &valid & !can_step.and_exists(&valid, &inputs),
            is_restricted: !machine.fairness.is_empty() || (!machine.inputs.is_empty() && valid.meets(&!can_step)),
            faulty_steps,
            cone,
            bits,
            process,
        }
    }
}
