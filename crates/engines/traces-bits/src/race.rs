//! The methods on decision diagrams, each with a manager of its own.

use twinproof_bdd::Manager;
use twinproof_budget::{Budget, Portfolio, Standing, Stop};
use twinproof_encoding::Query;
use twinproof_model::Halt;

/// How a method ends that has no answer, and no reason to tell the user.
pub const GIVES_UP: Stop = Stop::Cancelled;

/// The work that the complete methods do before the shortcuts join them, so that easy formulas pay nothing.
const HEAD_START: u64 = 1 << 22;

/// Guessing does one part of work for so many of the others, since it cannot tell when it is in vain.
const GUESSING_SLOWDOWN: u64 = 2;

/// How the outermost alternation is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By determinising at once. It never builds the product of both sides.
    Subsets,
    /// By a simulation game on that product, and by determinising what the game leaves open.
    Game,
    /// For one value of the parameters at a time. It gives up if there are none, or too many.
    Cases,
    /// By trying random runs of the first block. It never shows that there is no answer.
    Guessing,
    /// By a game in which the second block copies the first. It only ever shows that.
    Copying,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Subsets, Self::Game, Self::Cases, Self::Guessing, Self::Copying];

    /// Whether it may give up. The others decide every formula.
    pub fn is_shortcut(self) -> bool {
        !matches!(self, Self::Subsets | Self::Game)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Subsets => "subset construction on BDDs",
            Self::Game => "simulation game on BDDs",
            Self::Cases => "cases of the parameters",
            Self::Guessing => "guessed runs",
            Self::Copying => "copying strategy",
        }
    }
}

/// The answer that takes the least work, if that is within the `fuel`. `holds` tells answers that disagree apart.
pub fn race<T: Send>(
    query: &Query,
    methods: &[Method],
    search: impl Fn(Method, &Manager, &Budget) -> Result<T, Stop> + Sync,
    holds: impl Fn(&T) -> bool + Sync,
    fuel: Option<u64>,
    budget: &Budget,
) -> Result<T, Halt> {
    let member = |&method: &Method| {
        let search = &search;
        let run = move |budget: &Budget| {
            let manager = Manager::new(budget);
            let answer = search(method, &manager, budget);
            // What a method concludes from the diagrams of a manager that has stopped means nothing.
            Ok(manager.check().and(answer)?)
        };
        let member = twinproof_budget::Method::new(method.name(), run).with_fuel(fuel);
        match method {
            Method::Subsets | Method::Game => member,
            Method::Cases | Method::Copying => member.after(HEAD_START),
            Method::Guessing => member.after(HEAD_START).slowed(GUESSING_SLOWDOWN),
        }
    };
    // Without an alternation, all methods are the same.
    let methods = if query.blocks.len() == 1 { &methods[..1] } else { methods };
    Portfolio::of(methods.iter().map(member)).run(|answer| (holds(answer), Standing::Contested), budget)
}
