//! `twinproof simulate`.

use twinproof::simulate::{Offer, Told, Walk};
use twinproof::{Budget, Error, Project};
use twinproof_report::{Section, Story, Table, terminal};

use crate::options::{Memory, Subject};
use crate::{Exit, guard, output};

/// How many steps a menu has at most, and how many of the past are shown above it.
const MOST_OFFERED: usize = 16;
const MOST_RECALLED: usize = 10;

const COMMANDS: &str = "Type the number of a step, nothing for a random one, or `back`, `restart`, `others` or `quit`.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Repeat the runs that were printed with this seed [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most steps of a random run
    #[arg(long, value_name = "N", default_value_t = 20)]
    steps: u32,
    /// How many random runs to print
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Choose each step from a menu
    #[arg(long, conflicts_with_all = ["steps", "runs"])]
    by_hand: bool,
    /// How many members each sort of a workflow has, and how many a network's may grow by
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=64))]
    size: u32,
    #[command(flatten)]
    memory: Memory,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let budget = arguments.memory.endless_budget();
    guard::within(&budget, || simulate(arguments, &budget))
}

fn simulate(arguments: &Arguments, budget: &Budget) -> Result<Exit, Error> {
    let project = guard::kept(Project::load_within(&arguments.subject.request(), budget)?);
    let (subject, seed) =
        (project.subject(arguments.size)?, arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)));
    output::say(&format!("seed {seed}\n"))?;
    project.simulate(&subject, seed, budget, |walk| match arguments.by_hand {
        true => by_hand(walk, seed, project),
        false => (0..arguments.runs).try_for_each(|_| at_random(walk, arguments.steps as usize, project)),
    })?;
    Ok(Exit::Success)
}

fn show(sections: impl IntoIterator<Item = Section>) -> Result<(), Error> {
    output::say(&terminal::whole(&sections.into_iter().fold(Story::new(""), Story::with)))
}

/// The latest steps, if there are any.
fn history(walk: &dyn Walk, most: usize) -> Vec<Section> {
    let (steps, mut table) = (walk.history(), Table::new(["", "step", "changes"]));
    for (number, Told { label, changes }) in steps.iter().enumerate().skip(steps.len().saturating_sub(most)) {
        table.row([if number == 0 { "start".into() } else { number.to_string() }, label.clone(), changes.clone()]);
    }
    Vec::from_iter((!steps.is_empty()).then_some(Section::Table(table)))
}

/// Why an offer is empty.
fn standstill(walk: &dyn Walk, offer: &Offer) -> Section {
    Section::Paragraph(String::from(match (walk.history().is_empty(), offer.is_complete) {
        (true, true) => "There is no initial state.",
        (true, false) => "No initial state was found among the values that were tried. There may be one.",
        (false, true) => "No step is possible here.",
        (false, false) => "No further step was found among those that were tried. There may be one.",
    }))
}

fn at_random(walk: &mut dyn Walk, steps: usize, project: &Project) -> Result<(), Error> {
    walk.rewind(0);
    let mut ending = Ok(None);
    while walk.history().len() <= steps && matches!(ending, Ok(None)) {
        match walk.offer(1) {
            Ok(offer) if offer.steps.is_empty() => ending = Ok(Some(standstill(walk, &offer))),
            Ok(_) => walk.take(0),
            Err(halt) => ending = Err(project.explain(&halt)),
        }
    }
    show(history(walk, usize::MAX))?;
    show(ending?)
}

fn menu(walk: &dyn Walk, offer: &Offer) -> Vec<Section> {
    let mut screen = history(walk, MOST_RECALLED);
    let state = walk.state();
    screen.extend((!state.is_empty()).then(|| Section::Paragraph(format!("Now: {state}"))));
    let lines = (1..).zip(&offer.steps).map(|(number, Told { label, changes })| {
        let label = if label.is_empty() { "start" } else { label };
        format!("{number:>2}  {label}{}{changes}", if changes.is_empty() { "" } else { " -> " })
    });
    if offer.steps.is_empty() {
        screen.push(standstill(walk, offer));
    } else {
        let others = (!offer.is_complete).then(|| "    These were drawn at random. `others` draws again.".into());
        screen.push(Section::Listing(lines.chain(others).collect()));
    }
    screen
}

fn by_hand(walk: &mut dyn Walk, seed: u64, project: &Project) -> Result<(), Error> {
    let mut rng = fastrand::Rng::with_seed(seed);
    show([Section::Paragraph(COMMANDS.into())])?;
    loop {
        let (offer, length) = (walk.offer(MOST_OFFERED).map_err(|halt| project.explain(&halt))?, walk.history().len());
        let count = offer.steps.len();
        if length == 0 && count == 1 && offer.is_complete {
            walk.take(0);
            continue;
        }
        show(menu(walk, &offer))?;
        loop {
            let Some(line) = output::ask("")? else { return Ok(()) };
            match line.trim().to_lowercase().as_str() {
                "quit" | "q" | "exit" => return Ok(()),
                "back" | "b" => walk.rewind(length.saturating_sub(1)),
                "restart" | "r" => walk.rewind(0),
                "others" | "o" => {}
                "" if count > 0 => walk.take(rng.usize(..count)),
                typed => match typed.parse::<usize>() {
                    Ok(number) if (1..=count).contains(&number) => walk.take(number - 1),
                    _ => {
                        show([Section::Paragraph(COMMANDS.into())])?;
                        continue;
                    }
                },
            }
            break;
        }
    }
}
