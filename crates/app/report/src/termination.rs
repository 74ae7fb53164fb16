//! The stories of policies whose observer sees whether a run ends.

use twinproof_checker::attack::Change;
use twinproof_checker::termination::CompleteAttack;
use twinproof_model::{Policy, Role};

use crate::runs::{changes, lines};
use crate::story::marks;
use crate::{Section, Story, Table, attack};

pub fn holds(policy: &Policy) -> Story {
    Story::new(format!("{} Both end, or neither does.", attack::policy_holds(policy).summary))
}

pub fn against(policy: &Policy, CompleteAttack { attack, loops_to, stalls }: &CompleteAttack) -> Story {
    let run = &attack.run;
    let (others, marked) = match &attack.change {
        None => ("without a secret event".to_owned(), None),
        Some(Change::Delete { after }) => {
            (format!("with that `{}` left out", run.steps[*after].event), Some((*after, "left out".to_owned())))
        }
        Some(Change::Insert { after, event, .. }) => {
            let place = if *after == 0 { "at the start".into() } else { format!("after step {after}") };
            (format!("with the secret `{event}` put in {place}"), None)
        }
    };
    let (sequel, alike) = match (loops_to, stalls) {
        (Some(_), _) => ("goes on for ever", "fails to end"),
        (None, true) => ("gets stuck or hangs", "fails to end"),
        (None, false) => ("ends", "ends"),
    };
    let mut table = Table::new(["", "this run happens", "the observer sees"]);
    table.start([changes(&policy.system, None, &run.start, false)]);
    for line in lines(&policy.system, run, *loops_to, false) {
        let role = policy.role(line.event);
        let seen = if role == Role::Visible { line.event.to_owned() } else { String::new() };
        let row = table.row([
            (line.first + 1).to_string(),
            line.text((role == Role::Confidential).then_some("secret")),
            seen,
        ]);
        let changed = marked.clone().filter(|(place, _)| *place == line.first).map(|(_, mark)| mark);
        row.mark = changed.or((*loops_to == Some(line.first)).then(|| marks::REPEATS.into()));
    }
    if loops_to.is_none() {
        table
            .row(
                if *stalls { ["", "(stuck or hanging)", "(no end)"] } else { ["", "(the end)", "(the end)"] }
                    .map(String::from),
            )
            .mark = Some(marks::NO_MATCH.into());
    }
    Story::new(format!("This run {sequel}, and no run {others} looks the same and {alike} too."))
        .with(Section::Table(table))
}
