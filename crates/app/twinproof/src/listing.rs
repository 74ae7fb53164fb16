//! The choice between the two engines for opacity: listing the states, and reasoning on abstractions of them.
//!
//! Types do not tell how many states a program has, since an `int` may take three values. So where they allow very
//! many, the engines take turns, each with an amount of work that is fixed beforehand.

use twinproof_budget::{Budget, Stop};
use twinproof_checker::Finding;
use twinproof_explicit::Space;
use twinproof_model::program::Instruction;
use twinproof_model::{Halt, Opacity, Program, Property, Type};
use twinproof_traces_smt::abstraction::{STAGES, Search, lone_program};

/// About how many transitions are listed before each stage of the other engine.
const RATIONS: [u64; STAGES] = [1 << 18, 1 << 22, 1 << 25];

/// A program is listed without asking if its variables of more than 8 bits have so many bits in all, and if what it
/// chooses in one go has no more.
const NARROW_BITS: f64 = 26.0;

fn bits(ty: &Type) -> f64 {
    ty.scalar().cardinality().map_or(f64::INFINITY, |values| (values as f64).log2() * ty.scalar_count() as f64)
}

/// The bits that an instruction chooses.
fn chosen(instruction: &Instruction) -> f64 {
    if let Instruction::Havoc { target, .. } = instruction { bits(&target.ty) } else { 0.0 }
}

fn is_narrow(program: &Program) -> bool {
    let types = program.variables.iter().map(|variable| &variable.ty);
    let pauses =
        |instruction: &Instruction| matches!(instruction, Instruction::Start { .. } | Instruction::Emit { .. });
    types.filter(|ty| bits(ty.scalar()) > 8.0).map(bits).sum::<f64>() <= NARROW_BITS
        && program.instructions.split(pauses).all(|stretch| stretch.iter().map(chosen).sum::<f64>() <= NARROW_BITS)
}

fn is_wide_program(opacity: &Opacity) -> bool {
    lone_program(&opacity.system, &opacity.observable).is_ok_and(|(program, _)| !is_narrow(program))
}

fn is_unbounded(opacity: &Opacity) -> bool {
    let has_int = |program: &Program| program.variables.iter().any(|variable| !variable.ty.is_finite());
    lone_program(&opacity.system, &opacity.observable).is_ok_and(|(program, _)| has_int(program))
}

/// Whether so much work lists all states.
fn lists(opacity: &Opacity, ration: u64, budget: &Budget) -> Result<bool, Halt> {
    let (program, _) = lone_program(&opacity.system, &opacity.observable)?;
    if ration > RATIONS[0] && program.instructions.iter().any(|each| chosen(each) > (ration as f64).log2()) {
        return Ok(false);
    }
    match Space::new(&opacity.system, &budget.with_fuel(ration)) {
        Ok(_) => Ok(true),
        Err(Halt::Stopped(Stop::Cancelled | Stop::Capacity) | Halt::Unsupported(_)) => {
            Ok(budget.check().map(|()| false)?)
        }
        Err(halt) => Err(halt),
    }
}

/// Whether the monitor of a check is that of an abstract attacker.
pub fn is_abstract(opacity: &Opacity, budget: &Budget) -> Result<bool, Halt> {
    Ok(opacity.attacker.domain.is_some()
        || is_wide_program(opacity) && !lists(opacity, RATIONS[0], budget)? && !lists(opacity, RATIONS[1], budget)?)
}

pub fn decide(
    property: &Property,
    opacity: &Opacity,
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let exactly = || twinproof_inclusion::decide(property, wants_certificate, budget);
    let as_last_resort = |why: Halt| {
        exactly().map_err(|halt| match halt {
            Halt::Unsupported(reason) => Halt::Unsupported(format!("{reason}, and {why}")),
            halt => halt,
        })
    };
    if let Err(why) = lone_program(&opacity.system, &opacity.observable) {
        return as_last_resort(why);
    } else if !is_wide_program(opacity) || lists(opacity, RATIONS[0], budget)? {
        return exactly();
    }
    let mut search = match Search::new(opacity, budget) {
        Err(why @ Halt::Unsupported(_)) => return as_last_resort(why),
        search => search?,
    };
    let mut obstacle = None;
    for (stage, ration) in RATIONS.into_iter().enumerate() {
        // The last listing takes seconds, and unbounded data that has come so far is unlikely to end.
        if stage == STAGES - 1 && obstacle.is_some() && budget.lack().is_some() && is_unbounded(opacity) {
            break;
        }
        let turn = || match stage > 0 && lists(opacity, ration, budget)? {
            true => exactly().map(Some),
            false if obstacle.is_some() => Ok(None),
            false => search.stage(stage),
        };
        match { turn }() {
            Ok(Some(finding)) => return Ok(finding),
            Ok(None) => {}
            // Listing needs no solver, so it may yet succeed.
            Err(halt @ Halt::Unsupported(_)) => obstacle = Some(halt),
            Err(halt) => return search.give_up(Some(halt)),
        }
    }
    search.give_up(obstacle)
}
