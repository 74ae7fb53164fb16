//! The stories of opacity: the run, and what the observer knows after each event that it sees.

use twinproof_checker::leak::{Estimate, Leak, Revelation};
use twinproof_model::{Notion, Opacity, Run, System};

use crate::runs::{changes, has_own_numbers, lines, listed};
use crate::{Section, Story, Table};

/// An estimate is spelt out if that takes no more characters than this.
const LONGEST_ESTIMATE: usize = 48;

fn events(count: u64) -> String {
    format!("{count} event{}", if count == 1 { "" } else { "s" })
}

pub fn holds(opacity: &Opacity) -> Story {
    let what = match opacity.notion {
        Notion::Initial => "that the system started in a secret state".to_owned(),
        Notion::Strong { delay: None } => "that the system has been in a secret state at some time".into(),
        Notion::Strong { delay: Some(delay) } => {
            format!("that the system has been in a secret state within the last {}", events(delay))
        }
        Notion::Weak { delay, both_ways } => {
            let word = if both_ways { "whether" } else { "that" };
            match delay {
                Some(0) => format!("{word} the system is in a secret state"),
                Some(delay) => {
                    format!("{word} the system was in a secret state at a given moment up to {} ago", events(delay))
                }
                None => format!("{word} the system was in a secret state at a given moment, however long ago"),
            }
        }
    };
    Story::new(format!("No observation tells the observer {what}."))
}

pub fn against(opacity: &Opacity, leak: &Leak) -> Story {
    let estimates = leak.estimates.iter().map(|estimate| knowledge_text(&opacity.system, estimate));
    let story = of_run(opacity, &leak.run, leak.moment, leak.was_secret, "and then knows that the state is", estimates);
    if leak.summarized.is_empty() {
        return story;
    }
    let members = match leak.summarized.len() {
        1 => "1 member that has".to_owned(),
        count => format!("{count} members that have"),
    };
    story.with(Section::Paragraph(format!("The last column leaves out {members} no bearing on the secret.")))
}

/// A run that reveals a moment. `estimates` fill the column `heading` at the start and after each observed event.
pub fn of_run(
    opacity: &Opacity,
    run: &Run,
    moment: usize,
    was_secret: bool,
    heading: &str,
    mut estimates: impl Iterator<Item = String>,
) -> Story {
    let (system, numbers) = (&opacity.system, has_own_numbers(&opacity.system));
    let seen = |steps: &'_ [twinproof_model::Step]| {
        steps.iter().filter(|step| opacity.observable.contains(&step.event)).count()
    };
    let observation: Vec<&str> =
        run.events().map(|event| &**event).filter(|event| opacity.observable.contains(event)).collect();
    let since = seen(&run.steps[moment..]) as u64;
    let knowledge = revelation_text(opacity.notion, Revelation { was_secret, events_ago: Some(since) });
    let mark = String::from(match opacity.notion {
        Notion::Initial => "the secret start",
        Notion::Strong { .. } => "no look-alike avoids the secret from here",
        Notion::Weak { .. } if since == 0 => "revealed",
        Notion::Weak { .. } => "revealed by what follows",
    });
    let who = if observation.is_empty() {
        "Before seeing anything, the observer".into()
    } else {
        format!("An observer who sees {}", listed(&observation))
    };

    let mut table = Table::new(["", "this run happens", "the observer sees", heading]);
    let start = [
        "start".into(),
        changes(system, None, &run.start, numbers),
        String::new(),
        estimates.next().unwrap_or_default(),
    ];
    table.row(start).mark = (moment == 0).then(|| mark.clone());
    for line in lines(system, run, Some(moment), numbers) {
        let known = opacity
            .observable
            .contains(line.event)
            .then(|| [line.event.to_owned(), estimates.next().unwrap_or_default()]);
        let row =
            table.row([(line.first + 1).to_string(), line.text(None)].into_iter().chain(known.into_iter().flatten()));
        row.mark = (line.first + line.steps == moment).then(|| mark.clone());
    }
    Story::new(format!("{who} knows that the system {knowledge}.")).with(Section::Table(table))
}

/// What is known of the system, to follow "the system".
pub fn revelation_text(notion: Notion, Revelation { was_secret, events_ago }: Revelation) -> String {
    let not = if was_secret { "" } else { "not " };
    match (notion, events_ago) {
        (Notion::Initial, _) => "started in a secret state".into(),
        (Notion::Strong { delay: None }, _) | (Notion::Strong { .. }, None) => "has been in a secret state".into(),
        (Notion::Strong { .. }, Some(0)) => "has just been in a secret state".into(),
        (Notion::Strong { .. }, Some(ago)) => format!("has been in a secret state within the last {}", events(ago)),
        (Notion::Weak { .. }, Some(0)) => format!("is {not}in a secret state"),
        (Notion::Weak { .. }, Some(ago)) => format!("was {not}in a secret state {} ago", events(ago)),
        (Notion::Weak { .. }, None) => format!("was {not}in a secret state at an earlier moment"),
    }
}

pub fn knowledge_text(system: &System, estimate: &Estimate) -> String {
    let name = |state| changes(system, None, state, has_own_numbers(system));
    let mut names: Vec<String> = estimate.examples.iter().map(name).collect();
    names.sort();
    names.dedup();
    let spelt = names.join(if names.iter().any(|name| name.contains(',')) { "; or " } else { " or " });
    let secrecy = match estimate.secret_states {
        0 => "not secret",
        all if all == estimate.states => "secret",
        _ => "perhaps secret",
    };
    match (spelt.len(), estimate.states) {
        (1..=LONGEST_ESTIMATE, states) if states == estimate.examples.len() => format!("{spelt} ({secrecy})"),
        (0, _) | (_, 1) => secrecy.to_owned(),
        (_, states) => format!("one of {states} ({secrecy})"),
    }
}
