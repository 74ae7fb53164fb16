//! `twinproof play`.

use std::sync::Arc;

use signal_hook::consts::SIGINT;
use twinproof::internal::unfinished;
use twinproof::{Error, Outcome, Project, Verdict};
use twinproof_report::{Story, terminal};

use crate::options::{Models, Resources};
use crate::{Exit, guard, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let budget = arguments.resources.budget();
    let project = guard::phase("loading", &budget, || Project::load_within(&arguments.models.request(), &budget))?;
    let (check, _) = project.game_check()?;
    let give_up =
        |stop| output::say(&terminal::outcome(&unfinished(&project, check, stop, &budget))).map(|()| Exit::Unknown);
    let solve = || progress::showing(&check.name, &budget, || project.run(check, true, &budget));
    let outcome = guard::during(|| budget.overrun(), give_up, solve)?;
    if outcome.verdict == Verdict::Unknown || outcome.evidence.is_none() {
        return output::say(&terminal::outcome(&outcome)).map(|()| Exit::Unknown);
    }
    // The story of a violation would give the play away.
    let outcome = Outcome { story: Story::new("The game is solved."), ..outcome };
    output::say(&terminal::outcome(&outcome))?;
    // From here on there is no work whose results Ctrl-C should wait for.
    _ = signal_hook::flag::register_conditional_default(SIGINT, Arc::new(true.into()));
    project.play(&outcome, output::ask).map(|()| Exit::Success)
}
