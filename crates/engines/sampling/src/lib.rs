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

/// By the bits that the programs' variables have at most: the work that the complete engine has to itself, and how much
/// more it gets after that. The fewer states the types allow, the likelier it lists them all, for other checks too.
const SHARES: [(f64, u64, u64); 3] = [(24.0, 1 << 22, 64), (40.0, 1 << 16, 24), (f64::INFINITY, 1 << 16, 4)];
/// Local variables of so few bits are indices and counters, which seldom add states.
const INDEX_BITS: f64 = 4.0;
/// The types of automata say nothing of how large their composition is.
const AUTOMATA_SHARE: (u64, u64) = (1 << 16, 64);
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
    let bits: f64 = variables.filter(|it| !it.is_local || it.ty.bits() > INDEX_BITS).map(|it| it.ty.bits()).sum();
    let (_, head_start, slowdown) = SHARES[SHARES.partition_point(|(most, ..)| *most < bits)];
    let (head_start, slowdown) =
        if parts.len() > 2 && bits <= SHARES[0].0 { AUTOMATA_SHARE } else { (head_start, slowdown) };
    let subsystems = Method::new("subsystems", |budget| subsystems::search(property, engine, &budget.aside()));
    let walks =
        walks::applies(property).then(|| Method::new("random runs", |budget| walks::search(property, &budget.aside())));
    let walks = walks.map(|walks| walks.after(4 * head_start).slowed(PLAIN_SLOWDOWN * slowdown));
    [subsystems.after(head_start).slowed(slowdown)]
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
