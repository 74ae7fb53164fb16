//! Opacity: the explicit engine beside the one that works on abstractions. Types do not tell how many states a program
//! has, since an `int` may take three values, so they only decide the shares.

use twinproof_budget::{Budget, Method, Stop};
use twinproof_checker::Finding;
use twinproof_explicit::Space;
use twinproof_model::program::Instruction;
use twinproof_model::{Halt, Opacity, Program, Property, Type};
use twinproof_traces_smt::abstraction::{STAGES, Search, lone_program};

/// The work that exploring has to itself, for a narrow and for a wide program.
const HEAD_START: [u64; 2] = [1 << 21, 1 << 19];
/// How much more work the explicit engine gets on a narrow program.
const NARROW_SHARE: u64 = 32;
/// The work for exploring a wide program: before a monitor is built on an abstraction, and before a check gives up.
const MONITOR_FUEL: u64 = 1 << 22;
const CHECK_FUEL: u64 = 1 << 25;

/// A program is narrow if its variables of more than 8 bits have so many bits in all, and if what it
/// chooses in one go has no more.
const NARROW_BITS: f64 = 26.0;

/// The bits that an instruction chooses.
fn chosen(instruction: &Instruction) -> f64 {
    if let Instruction::Havoc { target, .. } = instruction { target.ty.bits() } else { 0.0 }
}

fn is_narrow(program: &Program) -> bool {
    let types = program.variables.iter().map(|variable| &variable.ty);
    let pauses =
        |instruction: &Instruction| matches!(instruction, Instruction::Start { .. } | Instruction::Emit { .. });
    types.filter(|ty| ty.scalar().bits() > 8.0).map(Type::bits).sum::<f64>() <= NARROW_BITS
        && program.instructions.split(pauses).all(|stretch| stretch.iter().map(chosen).sum::<f64>() <= NARROW_BITS)
}

fn is_wide_program(opacity: &Opacity) -> bool {
    lone_program(&opacity.system, &opacity.observable).is_ok_and(|(program, _)| !is_narrow(program))
}

/// Whether so much work explores all states.
fn explores(opacity: &Opacity, fuel: u64, budget: &Budget) -> Result<bool, Halt> {
    let (program, _) = lone_program(&opacity.system, &opacity.observable)?;
    if program.instructions.iter().any(|each| chosen(each) > (fuel as f64).log2()) {
        return Ok(false);
    }
    match Space::new(&opacity.system, &budget.with_fuel(fuel)) {
        Ok(_) => Ok(true),
        Err(Halt::Stopped(Stop::Cancelled | Stop::Capacity) | Halt::Unsupported(_)) => {
            Ok(budget.check().map(|()| false)?)
        }
        Err(halt) => Err(halt),
    }
}

/// Whether the monitor of a check is that of an abstract attacker.
pub fn is_abstract(opacity: &Opacity, budget: &Budget) -> Result<bool, Halt> {
    Ok(opacity.attacker.domain.is_some() || is_wide_program(opacity) && !explores(opacity, MONITOR_FUEL, budget)?)
}

pub fn decide(
    property: &Property,
    opacity: &Opacity,
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let exactly = |budget: &Budget| twinproof_inclusion::decide(property, wants_certificate, budget);
    if let Err(why) = lone_program(&opacity.system, &opacity.observable) {
        return exactly(budget).map_err(|halt| match halt {
            Halt::Unsupported(reason) => Halt::Unsupported(format!("{reason}, and {why}")),
            halt => halt,
        });
    }
    let (is_wide, mut partial) = (is_wide_program(opacity), None);
    let explicit = Method::new("explicit", |budget| match !is_wide || explores(opacity, CHECK_FUEL, budget)? {
        true => exactly(budget),
        false => Err(Stop::Cancelled.into()),
    });
    let symbolic = Method::new("abstraction", |budget| {
        let mut search = Search::new(opacity, budget)?;
        let obstacle = match (0..STAGES).find_map(|stage| search.stage(stage).transpose()) {
            Some(Ok(finding)) => return Ok(finding),
            ended => ended.and_then(Result::err),
        };
        partial = Some(search.give_up(obstacle)?);
        Err(Stop::Cancelled.into())
    });
    let symbolic = symbolic.after(HEAD_START[usize::from(is_wide)]);
    let methods = if is_wide { [explicit.slowed(2), symbolic] } else { [explicit, symbolic.slowed(NARROW_SHARE)] };
    match (crate::engines::first_finding(methods, wants_certificate, budget), partial) {
        (Err(Halt::Stopped(_) | Halt::Unsupported(_)), Some(partial)) => Ok(partial),
        (found, _) => found,
    }
}
