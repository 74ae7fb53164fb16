//! Why the clauses that a check of a network gives are no proof: the clause, the step, and the states around it.

use twinproof_checker::network::{Counterexample, Lapse};
use twinproof_model::ExprKind;
use twinproof_model::network::Claim;
use twinproof_model::wording::in_prose;
use twinproof_source::Sources;

use super::{cause, instance, side_by_side, steps};
use crate::story::marks;
use crate::{Condition, Row, Section, Story, blame, on_one_line};

pub fn tell(claim: &Claim, lapse: &Lapse, sources: &Sources) -> Story {
    let opening = match claim.is_inductive {
        true => "There is no verdict, because the given invariant",
        false => "There is no verdict: the search found none, and the condition with its lemmas",
    };
    let written = |clause: usize| on_one_line(sources.text(claim.clauses()[clause].span()));
    let (clause, Counterexample { sizes, run, .. }) = match lapse {
        Lapse::Shown { clause, example } => (*clause, example),
        Lapse::Unshown { clause, step } => {
            let failure = clause.map_or("there may be a fault".into(), |it| format!("`{}` may fail", written(it)));
            let when = match step {
                Some(step) if clause.is_some() => format!("after {step}"),
                Some(step) => format!("in or after {step}"),
                None => "at the start".to_owned(),
            };
            return Story::new(format!("{opening} was not shown to be inductive: {failure} {when}."));
        }
    };
    let (network, clauses) = claim.sized_clauses(sizes).expect("it was found at these sizes");
    let failing = match clauses[clause].kind() {
        ExprKind::Call { function, arguments, .. } if arguments.is_empty() => &function.body,
        _ => &clauses[clause],
    };
    let (names, reasons) = instance(failing, run.end());
    let whom = if names.is_empty() { String::new() } else { format!(" for {}", in_prose(names)) };
    let when = run.steps.last().map_or("at the start".into(), |it| format!("after {}", cause(&network, &it.taken)));
    let mut story = Story::new(format!("{opening} is not inductive: `{}` fails{whom} {when}.", written(clause)));
    let mut columns = vec![("at the start".to_owned(), &run.start)];
    if !run.steps.is_empty() {
        let mut table = steps(&network, run);
        table.mark_last(marks::FAILS);
        let cells = ["start", "a state that satisfies every clause", ""].map(String::from).into();
        table.rows.insert(0, Row { cells, mark: None });
        story = story.with(Section::Table(table));
        columns = vec![("before".to_owned(), &run.start), ("after".to_owned(), run.end())];
    }
    let reasons = reasons.into_iter().map(|(part, truth)| Condition {
        span: part.span(),
        text: format!("{}  is {truth}", on_one_line(sources.text(part.span()))),
    });
    story.sections.extend(blame::sections("There:", reasons.collect()));
    let advice = match run.steps.is_empty() {
        true => "The network can start in this state, so the clause is false.",
        false => {
            "If no run reaches the state before the step, add a clause that rules it out. Otherwise the clause is false."
        }
    };
    story.with(Section::Table(side_by_side(&network, &columns))).with(Section::Paragraph(advice.to_owned()))
}
