//! The methods on decision diagrams, each with a manager of its own.

use twinproof_bdd::Manager;
use twinproof_budget::{Budget, Portfolio, Standing, Stop};
use twinproof_model::Halt;

use crate::Method;

/// The answer that takes the least work, if that is within the `fuel`. `holds` tells answers that disagree apart.
pub fn race<T: Send>(
    methods: &[Method],
    search: impl Fn(Method, &Manager, &Budget) -> Result<T, Stop> + Sync,
    holds: impl Fn(&T) -> bool + Sync,
    fuel: Option<u64>,
    budget: &Budget,
) -> Result<T, Halt> {
    let member = |&method: &Method| {
        let search = &search;
        let name = if method == Method::Game { "simulation game on BDDs" } else { "subset construction on BDDs" };
        let run = move |budget: &Budget| {
            let manager = Manager::new(budget);
            let answer = search(method, &manager, budget)?;
            Ok(manager.check().map(|()| answer)?)
        };
        twinproof_budget::Method::new(name, run).with_fuel(fuel)
    };
    Portfolio::of(methods.iter().map(member)).run(|answer| (holds(answer), Standing::Contested), budget)
}
