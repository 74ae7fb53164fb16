//! Short attacks on event systems that are too large to explore, whatever the width of their types and however many
//! members have nothing to do with the attack.
//!
//! Both methods look at [subsystems](twinproof_model::subsystem), in which a choice has few values. What they find
//! there counts only once it is [confirmed](confirm) on the whole system. They prove nothing.

mod confirm;
mod coverage;
mod subsystems;
mod values;
mod walks;

use twinproof_budget::{Budget, Method};
use twinproof_checker::Finding;
use twinproof_model::{Expr, Halt, Property, Reachability, System, Target};

/// The work that the complete engine has to itself, in which it decides most models.
const HEAD_START: u64 = 1 << 16;
/// How much more work the complete engine gets after that, where a program's types allow fewer or more states than it
/// could ever list.
const SLOWDOWN: [u64; 2] = [32, 4];
const LISTABLE_BITS: f64 = 24.0;
/// The plain interpreter takes so much longer for a unit of work.
const PLAIN_SLOWDOWN: u64 = 4;

/// The work after which a method gives up.
const FUEL: u64 = 1 << 26;

/// A complete engine, which is not asked for a certificate.
pub type Engine = dyn Fn(&Property, &Budget) -> Result<Finding, Halt> + Sync;

/// The methods that apply to a property.
pub fn methods<'a>(property: &'a Property, engine: &'a Engine) -> Vec<Method<'a, Finding, Halt>> {
    let parts = distinct_parts(property);
    let is_observed_alone = |run: &twinproof_model::Quantifier| run.system.code().is_some();
    let applies = property.trace_formula().is_none_or(|formula| {
        let is_safety = formula.safety_form().is_some_and(|(form, _)| form.prefix.iter().all(|run| run.universal));
        is_safety && !formula.prefix.iter().any(is_observed_alone)
    });
    if !applies || parts.len() < 3 && parts.iter().all(|part| part.code().is_none()) {
        return Vec::new();
    }
    let variables = parts.iter().filter_map(System::code).flat_map(|program| &program.variables);
    let slowdown = SLOWDOWN[usize::from(variables.map(|it| it.ty.bits()).sum::<f64>() > LISTABLE_BITS)];
    let subsystems = Method::new("subsystems", |budget| subsystems::search(property, engine, &budget.aside()));
    let walks =
        walks::applies(property).then(|| Method::new("random runs", |budget| walks::search(property, &budget.aside())));
    let walks = walks.map(|walks| walks.after(4 * HEAD_START).slowed(PLAIN_SLOWDOWN * slowdown));
    [subsystems.after(HEAD_START).slowed(slowdown)]
        .into_iter()
        .chain(walks)
        .map(|method| method.with_fuel(Some(FUEL)))
        .collect()
}

fn distinct_parts(property: &Property) -> Vec<System> {
    let mut parts = Vec::<System>::new();
    for system in property.clone().systems_mut() {
        for part in system.parts() {
            parts.extend((!parts.iter().any(|other| other.is(part))).then(|| part.clone()));
        }
    }
    parts
}

/// What a property reads of the parts of its systems, in a row.
fn conditions(property: &Property) -> &[Expr] {
    match property {
        Property::Traces(formula) => &formula.atoms,
        Property::Opacity(opacity) => std::slice::from_ref(&opacity.secret),
        Property::Reachable(claim) if let Reachability::Target(_, Target::Condition(condition)) = &**claim => {
            std::slice::from_ref(condition)
        }
        _ => &[],
    }
}

/// How a method ends that has found nothing. The complete engine has the better reason.
fn nothing_found() -> Halt {
    twinproof_budget::Stop::Cancelled.into()
}
