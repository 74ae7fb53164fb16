//! Stories about networks: which step broke a property, the run up to it, and the topology before and after.

mod induction;

use twinproof_checker::Evidence;
use twinproof_checker::network::{Counterexample, Culprit, Run, Witness};
use twinproof_model::network::{Claim, Fact, Goal, Move, Network, Origin, Requirement, Role, State};
use twinproof_model::wording::in_prose;
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Numbered, Type, evaluate};
use twinproof_source::Sources;

use crate::first_order::numbered;
use crate::story::marks;
use crate::{Condition, Section, Story, Table, blame, on_one_line};

/// How many failing instances of a formula get their runs shown.
const MOST_CULPRITS: usize = 3;

pub fn tell(claim: &Claim, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    let witness = if let Some(Evidence::Network(witness)) = evidence { Some(witness) } else { None };
    if let Some(Witness::Counterexample(found)) = witness {
        let sized = claim.sized(&found.sizes).expect("it was replayed at these sizes");
        return match &sized.goal {
            Goal::Temporal(requirement) => failing_run(&sized.network, requirement, found, claim.up_to.is_some()),
            _ => violated(&sized, found, sources),
        };
    }
    if let Some(Witness::NotInductive(lapse)) = witness {
        return induction::tell(claim, lapse, sources);
    }
    let (network, grows) = (&claim.network, (0..claim.network.sorts.len()).any(|sort| claim.network.grows(sort)));
    let scope = match claim.show_bounds() {
        Some(bounds) if let Some(Witness::Invariant(_)) = witness => format!(", up to {bounds}"),
        Some(bounds) => format!(", up to {bounds}. Larger networks were not examined"),
        None if grows => ", for all sizes of all sorts".to_owned(),
        None => String::new(),
    };
    if let Goal::Temporal(requirement) = &claim.goal {
        let fairness = fairness(network, requirement).unwrap_or_default();
        let runs = if requirement.is_branching { "in every first state" } else { "on every run" };
        return Story::new(format!("The formula holds {runs}, mutations included{scope}.{fairness}"));
    }
    let Goal::Invariant(condition) = &claim.goal else {
        return Story::new(format!(
            "The formula holds on every reachable topology{scope}. Each is frozen, and its processes start afresh: \
             what they carry over a change is not covered."
        ));
    };
    let story = Story::new(format!("The condition is true in every reachable state{scope}."));
    let Some(Witness::Invariant(invariant)) = witness else { return story };
    let system = network.first_order(claim.schedule, condition).expect("it was translated for the proof");
    let formulas = &invariant.locations[Network::RUNNING];
    let legend = "These are true at the start, and every step of a process or a mutation keeps them true:";
    match formulas.is_empty() {
        true => story,
        false => story
            .with(Section::Paragraph(legend.to_owned()))
            .with(numbered(formulas.iter().map(|it| system.vocabulary.show(it)))),
    }
}

fn violated(claim: &Claim, Counterexample { run, culprits, .. }: &Counterexample, sources: &Sources) -> Story {
    let (network, count) = (&claim.network, run.steps.len());
    let cause = run.steps.last().map(|last| cause(network, &last.taken));
    let (summary, reasons) = match (&claim.goal, cause) {
        (Goal::Invariant(condition), cause) => {
            let (names, reasons) = instance(condition, run.end());
            let whom = if names.is_empty() { String::new() } else { format!(" for {}", in_prose(names)) };
            let when = cause.map_or_else(|| "at the start".to_owned(), |cause| format!("after {cause}"));
            (format!("The condition fails{whom} {when}."), reasons)
        }
        (_, None) => {
            ("The formula fails on the first topology, frozen and with fresh processes.".to_owned(), Vec::new())
        }
        (_, Some(cause)) => {
            (format!("The formula fails on the topology after {cause}, frozen and with fresh processes."), Vec::new())
        }
    };
    let mut story = Story::new(summary);
    if count > 0 {
        let mut steps = steps(network, run);
        steps.mark_last(marks::FAILS);
        story = story.with(Section::Table(steps));
    }
    let reasons = reasons.into_iter().map(|(part, truth)| Condition {
        span: part.span(),
        text: format!("{}  is {truth}", on_one_line(sources.text(part.span()))),
    });
    story.sections.extend(blame::sections("There:", reasons.collect()));
    let mutates =
        |taken: &Move| matches!(taken, Move::Mutation { mutation, .. } if !network.mutations[*mutation].is_step);
    let mutations = (1..).zip(&run.steps).filter(|(_, step)| mutates(&step.taken));
    let last_mutation = mutations.last().filter(|(number, _)| *number < count);
    let mut columns = Vec::new();
    if let Some((number, step)) = last_mutation {
        let sentence = format!(
            "No mutation moves after step {number} of the run, which is {}.",
            self::cause(network, &step.taken)
        );
        story = story.with(Section::Paragraph(sentence));
        columns.push((format!("before {number}"), run.state(number - 1)));
    } else if count > 0 {
        columns.push((format!("before {count}"), run.state(count - 1)));
    }
    columns.push((if count > 0 { format!("after {count}") } else { "at the start".to_owned() }, run.end()));
    story = story.with(Section::Table(side_by_side(network, &columns)));
    if let Goal::EachTopology(requirement) = &claim.goal {
        story.sections.extend(culprits.iter().take(MOST_CULPRITS).flat_map(|it| culprit(network, requirement, it)));
    }
    story
}

/// "step 2 of 3 of the mutation `revoke(Member1)`, `trusted -= (m)`".
fn cause(network: &Network, taken: &Move) -> String {
    let label = network.label(taken);
    match taken {
        Move::Processes(steps) if steps.len() > 1 => {
            let each = steps.iter().map(|step| format!("`{}`", network.label(&Move::Processes(vec![*step]))));
            format!("the simultaneous steps {}", each.collect::<Vec<_>>().join(" and "))
        }
        Move::Processes(_) => format!("the step `{label}`"),
        Move::Mutation { mutation, .. } if network.mutations[*mutation].is_step => format!("the step `{label}`"),
        Move::Mutation { mutation, step, .. } => match &network.mutations[*mutation].steps[..] {
            [_] => format!("the mutation `{label}`"),
            steps => format!("step {} of {} of the mutation `{label}`, `{}`", step + 1, steps.len(), steps[*step].text),
        },
    }
}

/// The first values of its leading `forall`s for which a condition is false, and the parts of it that make it so.
fn instance(mut condition: &Expr, state: &State) -> (Vec<String>, Vec<(Expr, bool)>) {
    let truth = |body: &Expr, arguments: &[Expr]| {
        let parameters = arguments.iter().map(|argument| argument.ty().clone()).collect();
        let function = Function::new(String::new(), parameters, body.clone());
        let call = ExprKind::Call { part: 0, function, arguments: arguments.to_vec() };
        evaluate(&Expr::new(call, Type::Bool, body.span()), &state[..]).ok().map(|truth| truth.as_bool())
    };
    let (mut arguments, mut names) = (Vec::new(), Vec::new());
    while let ExprKind::Quantified { universal: true, domain, body } = condition.kind() {
        let with = |value| [&arguments[..], &[Expr::constant(value, domain.clone(), body.span())]].concat();
        let mut values = domain.values().into_iter().flatten();
        let Some(value) = values.find(|value| truth(body, &with(value.clone())) == Some(false)) else { break };
        names.push(format!("`{}`", domain.show(&value)));
        arguments = with(value);
        condition = match (domain, body.kind()) {
            // What follows `forall x: Sort` is `x is live ==> rest`.
            (Type::Enum(_), ExprKind::Binary(BinaryOp::Implies, _, rest)) => rest,
            _ => body,
        };
    }
    (names, blame::reasons(condition, &|part| truth(part, &arguments)))
}

fn steps(network: &Network, run: &Run) -> Table {
    let mut table = Table::new(["", "step", "changes"]);
    for (before, step) in run.steps.iter().enumerate() {
        let part = match step.taken {
            Move::Mutation { mutation, step, .. }
                if let steps @ [_, _, ..] = &network.mutations[mutation].steps[..] =>
            {
                format!(", {} of {}", step + 1, steps.len())
            }
            _ => String::new(),
        };
        let changes = network.changes(Some(run.state(before)), &step.to).join(", ");
        table.row([(before + 1).to_string(), network.label(&step.taken) + &part, changes]);
    }
    table
}

/// A row for each sort, relation and shared variable, and one for each process.
fn side_by_side(network: &Network, columns: &[(String, &State)]) -> Table {
    let mut rows: Vec<(String, Vec<Vec<String>>)> = Vec::new();
    let mut facts: Vec<(usize, Fact)> =
        (0..).zip(columns).flat_map(|(at, it)| network.facts(it.1).into_iter().map(move |fact| (at, fact))).collect();
    let is_of_process = |fact: &Fact| matches!(network.variables[fact.variable].role, Role::Parameter | Role::Field);
    facts.sort_by_key(|(_, fact)| (is_of_process(fact), fact.variable));
    for (column, fact) in facts {
        let (variable, tuple) = (&network.variables[fact.variable], fact.tuple.join(", "));
        let (heading, item) = match (variable.role, &fact.value) {
            (Role::Live, _) => (variable.columns[0].to_string(), tuple),
            (_, None) => (variable.name.clone(), format!("({tuple})")),
            (Role::Shared, Some(value)) => (variable.name.clone(), value.clone()),
            (Role::Constant, Some(value)) => (variable.name.clone(), format!("({tuple}) = {value}")),
            (_, Some(value)) => (tuple, format!("{} = {value}", variable.name)),
        };
        let row = rows.iter().position(|(other, _)| *other == heading).unwrap_or(rows.len());
        rows.extend((row == rows.len()).then(|| (heading, vec![Vec::new(); columns.len()])));
        rows[row].1[column].push(item);
    }
    let mut table = Table::new([""].into_iter().chain(columns.iter().map(|(heading, _)| heading.as_str())));
    for (heading, cells) in rows {
        let joint = if network.sorts.iter().any(|sort| sort.is_ordered && sort.name == heading) { " < " } else { ", " };
        let cells = cells.into_iter().map(|items| if items.is_empty() { "-".to_owned() } else { items.join(joint) });
        table.row([heading].into_iter().chain(cells));
    }
    table
}

/// " Only runs that are weakly fair to `a` and `b` count."
fn fairness(network: &Network, requirement: &Requirement) -> Option<String> {
    let names = requirement.fair.iter().map(|step| match *step {
        Origin::Process(process, step) => format!("`{}`", network.processes[process].steps[step].name),
        Origin::Mutation(mutation, _) => format!("`{}`", network.mutations[mutation].name),
    });
    let names: Numbered<String> = names.collect();
    (!names.is_empty()).then(|| format!(" Only runs that are weakly fair to {} count.", in_prose(names)))
}

/// A violation of `temporal`.
fn failing_run(network: &Network, requirement: &Requirement, found: &Counterexample, is_bounded: bool) -> Story {
    let scope = if is_bounded { format!("Up to `{}`, the", network.show_sizes(&found.sizes)) } else { "The".into() };
    let (culprit, fairness) = (&found.culprits[0], fairness(network, requirement).unwrap_or_default());
    let story =
        Story::new(format!("{scope} formula fails{}.{fairness}", how(requirement, culprit, "nothing can happen")));
    let mut columns = vec![("at the start".to_owned(), &culprit.run.start)];
    columns.extend(culprit.run.steps.last().map(|last| (format!("after {}", culprit.run.steps.len()), &last.to)));
    play(network, culprit).into_iter().chain([Section::Table(side_by_side(network, &columns))]).fold(story, Story::with)
}

fn culprit(network: &Network, requirement: &Requirement, culprit: &Culprit) -> Vec<Section> {
    let topology = network.topology();
    let start = network.facts(&culprit.run.start).into_iter().filter(|fact| !topology[fact.variable]);
    let start: Vec<String> =
        start.filter_map(|fact| Some(format!("`{} = {}`", network.subject(&fact), fact.value?))).collect();
    let start = if start.is_empty() { String::new() } else { format!(" It starts with {}.", in_prose(start)) };
    let how = how(requirement, culprit, "no process can step");
    let sentence = Section::Paragraph(format!("With that topology frozen, the formula fails{how}.{start}"));
    [sentence].into_iter().chain(play(network, culprit)).collect()
}

/// " for `u = User1` on this run, which ...".
fn how(requirement: &Requirement, Culprit { values, run, loops_to }: &Culprit, stuck: &str) -> String {
    let bindings =
        requirement.prefix.iter().zip(values).map(|(it, value)| format!("`{} = {}`", it.name, it.domain.show(value)));
    let whom = if values.is_empty() { String::new() } else { format!(" for {}", in_prose(bindings)) };
    match (*loops_to, run.steps.len()) {
        (None, 0) => format!("{whom} in the first state"),
        (None, _) => format!("{whom} because of the state that these steps lead to"),
        (Some(_), 0) => format!("{whom} where {stuck}"),
        (Some(first), count) if first == count => format!("{whom} on this run, after which {stuck}"),
        (Some(first), _) => format!("{whom} on this run, which repeats from step {} for ever", first + 1),
    }
}

/// The steps of a culprit, if it has any.
fn play(network: &Network, Culprit { run, loops_to, .. }: &Culprit) -> Option<Section> {
    let mut table = steps(network, run);
    match loops_to.and_then(|first| table.rows.get_mut(first)) {
        Some(row) => row.mark = Some(marks::REPEATS.into()),
        None => table.mark_last(marks::FAILS),
    }
    (!run.steps.is_empty()).then_some(Section::Table(table))
}
