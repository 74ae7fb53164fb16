//! The stories of workflows: who does what in which block, how a secret travels, and what proves that it cannot.

use std::collections::BTreeSet;

use twinproof_checker::Evidence;
use twinproof_checker::first_order::{Content, Invariant, Leak};
use twinproof_model::Numbered;
use twinproof_model::first_order::{
    Agents, Assignment, Block, ClaimKind, Element, Formula, Oracle, Release, Run, Structure, Symbol, TwoRuns, Workflow,
    WorkflowClaim,
};
use twinproof_model::wording::in_prose;

use crate::first_order::{false_instance, sizes, with_invariant};
use crate::story::marks;
use crate::{Section, Story, Table, tell_unknown};

pub fn tell(claim: &WorkflowClaim, evidence: Option<&Evidence>) -> Story {
    let Some(Evidence::FirstOrder(witness)) = evidence else {
        return tell_unknown("the given invariant is no proof", None);
    };
    match &witness.content {
        Content::Invariant(invariant) => holds(claim, invariant),
        Content::Run(run) => breach(&claim.workflow, &claim.system().locations[end(claim, run)].safe, run),
        Content::Leak(found) => leak(claim, found),
    }
}

/// The program point at which a run ends.
fn end(claim: &WorkflowClaim, run: &Run) -> usize {
    run.steps.last().map_or(0, |last| claim.system().edges[last.edge].to)
}

fn holds(claim: &WorkflowClaim, invariant: &Invariant) -> Story {
    let story = match &claim.kind {
        ClaimKind::Invariant(_) => Story::new("The condition is true after every block, for all sizes of all sorts."),
        ClaimKind::Noninterference(runs) => {
            let agents = match runs.agents {
                Agents::Stubborn | Agents::CausalUpTo(0) => "as long as no agent acts on what it learns".to_owned(),
                Agents::CausalUpTo(1) => "even if one agent acts on what it learns".to_owned(),
                Agents::CausalUpTo(count) => format!("even if {count} agents act on what they learn"),
                Agents::Causal => "even if all agents act on what they learn".to_owned(),
            };
            let goal = match runs.assertions {
                Some(_) => "The condition is true of any two runs that differ only in secrets".to_owned(),
                None => format!("No agent learns a secret{}", exceptions(&claim.workflow)),
            };
            let story = Story::new(format!("{goal}, for all sizes of all sorts, {agents}."));
            if runs.secrets_are_used() { story.with(Section::Paragraph(legend(&claim.workflow, runs))) } else { story }
        }
    };
    with_invariant(story, claim, invariant)
}

/// " beyond what block 3 declassifies".
fn exceptions(workflow: &Workflow) -> String {
    let each = workflow.releases.iter().map(|release| match release {
        Release::Value { block, .. } => format!("what block {} declassifies", block + 1),
        Release::Answers { oracle, .. } => {
            format!(
                "the answers of `{}` once they are declassified",
                workflow.vocabulary[workflow.oracles[*oracle].symbol].name
            )
        }
    });
    let each: Numbered<String> = each.collect();
    if each.is_empty() { String::new() } else { format!(" beyond {}", in_prose(each)) }
}

fn legend(workflow: &Workflow, runs: &TwoRuns) -> String {
    let vocabulary = &runs.system.vocabulary;
    let secret = |(oracle, tuple): (&Oracle, &Vec<_>)| {
        format!("`{}`", vocabulary.show(&Formula::Atom(oracle.symbol, tuple.clone())))
    };
    let secrets: Vec<_> = workflow.oracles.iter().zip(&runs.secrets).map(secret).collect();
    let informed = match runs.agents {
        Agents::Stubborn | Agents::CausalUpTo(0) => "",
        _ => ", and `informed` the agents who have seen such a tuple",
    };
    let secrets =
        if secrets.is_empty() { "any secrets".into() } else { format!("one secret, {}", secrets.join(" or ")) };
    let differed = match workflow.releases.iter().any(|it| matches!(it, Release::Answers { .. })) {
        true => " For an oracle `o`, `o_differed` holds the tuples on which its answers have differed.",
        false => "",
    };
    format!(
        "The invariant compares two runs that differ in {secrets}. For a relation `r`, `r_differs` holds the tuples \
         that are in only one run{informed}.{differed}"
    )
}

/// A table of blocks that is filled one row at a time.
struct Timeline<'a> {
    workflow: &'a Workflow,
    table: Table,
    /// The first cell of the next row.
    label: String,
}

impl<'a> Timeline<'a> {
    fn new(workflow: &'a Workflow, runs: &[&str]) -> Self {
        Self { workflow, table: Table::new([""].iter().chain(runs).copied()), label: String::new() }
    }

    fn enter(&mut self, block: usize) -> &'a Block {
        self.label = format!("block {} (line {})", block + 1, self.workflow.blocks[block].line);
        &self.workflow.blocks[block]
    }

    /// Tells what happens in one run and not in the other, or with `None` in all.
    fn say(&mut self, run: Option<usize>, text: String) -> &mut Option<String> {
        let cells = match run {
            None => [text, "the same".into()],
            Some(0) => [text, "not so".into()],
            Some(_) => ["not so".into(), text],
        };
        let cells = cells.into_iter().take(self.table.headings.len() - 1);
        &mut self.table.row([std::mem::take(&mut self.label)].into_iter().chain(cells)).mark
    }

    /// Gives the reason for what was last said of a run.
    fn explain(&mut self, run: usize, reason: String) {
        self.table.row(vec![String::new(); 1 + run].into_iter().chain([format!("  because {reason}")]));
    }

    /// Gives a row to a block that has none yet.
    fn leave(&mut self) {
        if !self.label.is_empty() {
            self.say(None, "nothing changes".to_owned());
        }
    }

    fn agent(&self, agent: Element) -> String {
        self.workflow.vocabulary.show_element(self.workflow.agents, agent)
    }

    fn tuple(&self, symbol: Symbol, tuple: &[Element]) -> String {
        self.workflow.vocabulary.show_tuple(symbol, tuple)
    }

    /// "Agent1 chooses to add ..." or "... is removed". The state `before` includes the inputs.
    fn change(&self, block: &Block, (relation, tuple): Fact, before: &Structure) -> String {
        let (adds, text) = (!before.contains(relation, tuple), self.tuple(relation, tuple));
        match firings(block, (relation, tuple), before)
            .find(|firing| firing.0 == adds)
            .filter(|_| block.choice.is_some())
        {
            Some((_, _, values)) => {
                format!("{} chooses to {} {text}", self.agent(values[0].1), if adds { "add" } else { "remove" })
            }
            None => format!("{text} is {}", if adds { "added" } else { "removed" }),
        }
    }

    /// Adds the table to a story, unless it is empty, with a mark where the condition fails.
    fn failing(mut self, story: Story) -> Story {
        self.table.mark_last(marks::FAILS);
        if self.table.rows.is_empty() { story } else { story.with(Section::Table(self.table)) }
    }

    /// "The smallest ... has 2 of Agent, with `chair` as Agent1."
    fn cast(&self, what: &str, start: &Structure, observer: bool) -> Section {
        let vocabulary = &self.workflow.vocabulary;
        let constants = vocabulary.constants().filter(|&(constant, _)| observer || constant != self.workflow.observer);
        let role = |(constant, sort)| {
            format!("{} as `{}`", vocabulary.show_element(sort, start.get(constant, &[])), vocabulary[constant].name)
        };
        let roles = Some(in_prose(constants.map(role))).filter(|roles| !roles.is_empty());
        let roles = roles.map(|roles| format!(", with {roles}")).unwrap_or_default();
        Section::Paragraph(format!("A smallest {what} has {}{roles}.", sizes(vocabulary, start)))
    }
}

type Fact<'a> = (Symbol, &'a [Element]);

/// The ways in which `block` adds or removes a tuple: which of the two, on what condition, and for which values.
fn firings<'a>(
    block: &'a Block,
    fact: Fact<'a>,
    before: &'a Structure,
) -> impl Iterator<Item = (bool, Formula, Assignment)> {
    block.changes.iter().filter(move |change| change.relation == fact.0).flat_map(move |change| {
        let hits = block.firings(change, before).filter(move |values| before.values(&change.tuple, values) == fact.1);
        hits.map(|values| (change.adds, block.condition(change), values))
    })
}

/// A tuple whose difference between two states makes `formula` differ.
fn cause(formula: &Formula, values: &mut Assignment, states: &[Structure; 2]) -> Option<(Symbol, Vec<Element>)> {
    if states[0].holds(formula, values) == states[1].holds(formula, values) {
        return None;
    }
    match formula {
        Formula::Atom(relation, arguments) => Some((*relation, states[0].values(arguments, values))),
        Formula::Forall(scope) | Formula::Exists(scope) => states[0]
            .assignments(&scope.variables)
            .find_map(|inner| cause(&scope.body, &mut [&values[..], &inner].concat(), states)),
        _ => formula.parts().iter().find_map(|part| cause(part, values, states)),
    }
}

fn breach(workflow: &Workflow, condition: &Formula, run: &Run) -> Story {
    let (mut timeline, control) = (Timeline::new(workflow, &["this run happens"]), workflow.control_flow());
    let (mut state, mut moment) = (run.start.clone(), "at the start".to_owned());
    for (number, step) in run.steps.iter().filter_map(|step| Some((control.moves[step.edge].block?, step))) {
        let (block, before) = (timeline.enter(number), state.with(&step.inputs));
        let next = block.execute(&state, &step.inputs);
        for (oracle, tuple, _) in step.inputs.entries().filter(|entry| block.choice != Some(entry.0)) {
            timeline.say(None, format!("{} is true", timeline.tuple(oracle, tuple)));
        }
        for fact in state.differences(&next) {
            timeline.say(None, timeline.change(block, fact, &before));
        }
        timeline.leave();
        (state, moment) = (next, format!("after block {}", number + 1));
    }
    let instance = false_instance(&workflow.vocabulary, condition, &state);
    let story = Story::new(format!("The condition fails {moment}, where `{instance}` is false."));
    let story = story.with(timeline.cast("run that breaks it", &run.start, false));
    timeline.failing(story)
}

/// Follows a secret from the oracle to the observer.
struct Trail<'a> {
    timeline: Timeline<'a>,
    observer: Element,
    informed: BTreeSet<Element>,
    secrets: Vec<String>,
    /// Why they are secret.
    reasons: Vec<String>,
    /// The agents who act on what they have learnt, in order.
    messengers: Vec<Element>,
    sight: String,
}

fn leak(claim: &WorkflowClaim, leak: &Leak) -> Story {
    let workflow = &*claim.workflow;
    let assertion = match &claim.kind {
        ClaimKind::Noninterference(runs) => runs.assertions.as_ref().map(|all| (runs, &all[end(claim, &leak.runs[0])])),
        ClaimKind::Invariant(_) => None,
    };
    let ([mut first, mut second], control) = (leak.runs.each_ref(), workflow.control_flow());
    // The run in which more happens goes on the left, unless a condition tells them apart.
    let activity = |run: &Run| run.steps.iter().map(|step| step.inputs.entries().count()).sum::<usize>();
    if assertion.is_none() && activity(first) < activity(second) {
        (first, second) = (second, first);
    }
    let mut trail = Trail {
        timeline: Timeline::new(workflow, &["one run", "another run"]),
        observer: first.start.get(workflow.observer, &[]),
        informed: BTreeSet::new(),
        secrets: Vec::new(),
        reasons: Vec::new(),
        messengers: Vec::new(),
        sight: String::new(),
    };
    let (mut states, mut moment) = ([first.start.clone(), second.start.clone()], "at the start".to_owned());
    for (one, other) in first.steps.iter().zip(&second.steps) {
        if let Some(block) = control.moves[one.edge].block {
            states = trail.block(block, &states, [&one.inputs, &other.inputs]);
            moment = format!("after block {}", block + 1);
        }
    }
    if let Some((runs, condition)) = assertion {
        let instance = false_instance(&runs.system.vocabulary, condition, &runs.joined(&states, &trail.informed));
        let story = Story::new(format!("The condition fails for two runs {moment}, where `{instance}` is false."));
        let story = story.with(trail.timeline.cast("pair that breaks it", &first.start, true));
        return trail.timeline.failing(story);
    }
    let Trail { timeline, observer, secrets, reasons, messengers, sight, .. } = trail;
    let messengers: Vec<_> = messengers.into_iter().map(|agent| timeline.agent(agent)).collect();
    let route =
        if messengers.is_empty() { String::new() } else { format!(" through {}", messengers.join(" and then ")) };
    let summary = format!("{} learns the secret {}{route}: {sight}.", timeline.agent(observer), in_prose(secrets));
    let story =
        Story::new(summary).with(timeline.cast("attack", &first.start, true)).with(Section::Table(timeline.table));
    reasons.into_iter().map(Section::Paragraph).fold(story, Story::with)
}

impl Trail<'_> {
    /// Tells one block, and returns the states after it.
    fn block(&mut self, number: usize, states: &[Structure; 2], inputs: [&Structure; 2]) -> [Structure; 2] {
        let block = self.timeline.enter(number);
        let before = [0, 1].map(|run| states[run].with(inputs[run]));
        let after = [0, 1].map(|run| block.execute(&states[run], inputs[run]));
        self.answers(&states[0], inputs);
        let changes = [0, 1].map(|run| states[run].differences(&after[run]).collect::<BTreeSet<_>>());
        let is_shared = |&(relation, tuple): &Fact| {
            [states, &after].iter().all(|pair| pair[0].contains(relation, tuple) == pair[1].contains(relation, tuple))
        };
        for &fact in changes[0].iter().filter(|fact| is_shared(fact)) {
            self.timeline.say(None, self.timeline.change(block, fact, &before[0]));
        }
        for (run, changes) in changes.iter().enumerate() {
            for &fact in changes.iter().filter(|fact| !is_shared(fact)) {
                let differs = after[0].contains(fact.0, fact.1) != after[1].contains(fact.0, fact.1);
                self.divergence(number, run, fact, &before, differs);
            }
        }
        self.timeline.leave();
        after
    }

    fn answers(&mut self, state: &Structure, inputs: [&Structure; 2]) {
        let workflow = self.timeline.workflow;
        for oracle in &workflow.oracles {
            for tuple in inputs.iter().flat_map(|inputs| inputs.rows(oracle.symbol)).collect::<BTreeSet<_>>() {
                let text = self.timeline.tuple(oracle.symbol, tuple);
                let run = match inputs.map(|inputs| inputs.contains(oracle.symbol, tuple)) {
                    [true, true] => None,
                    [in_first, _] => Some(usize::from(!in_first)),
                };
                let mark = self.timeline.say(run, format!("{text} is true"));
                if run.is_some() {
                    *mark = Some("the secret".to_owned());
                    self.secrets.push(format!("`{text}`"));
                    if oracle.declassified != Formula::FALSE && !workflow.is_declassified(oracle, tuple, state) {
                        let values = oracle.parameters.iter().copied().zip(tuple.iter().copied()).collect();
                        let condition = workflow.vocabulary.show_instance(&oracle.declassified, &values);
                        self.reasons
                            .push(format!("`{text}` is declassified only when `{condition}`, which is false there."));
                    }
                }
            }
        }
    }

    /// Tells a change that only `run` makes.
    fn divergence(&mut self, number: usize, run: usize, fact: Fact, before: &[Structure; 2], differs: bool) {
        let workflow = self.timeline.workflow;
        let (block, text) = (&workflow.blocks[number], self.timeline.tuple(fact.0, fact.1));
        let learner =
            fact.1.first().copied().filter(|&it| differs && workflow.is_visible(fact.0) && self.informed.insert(it));
        let mark = learner.map(|agent| match self.timeline.agent(agent) {
            _ if agent == self.observer => {
                self.sight = format!("after block {}, they see `{text}` in only one of two runs", number + 1);
                "the observer sees it".to_owned()
            }
            name => format!("{name} learns it"),
        });
        *self.timeline.say(Some(run), self.timeline.change(block, fact, &before[run])) = mark;
        let mut firings = before.iter().flat_map(|state| firings(block, fact, state));
        match firings.find_map(|(_, condition, mut values)| cause(&condition, &mut values, before)) {
            Some((choice, tuple)) if block.choice == Some(choice) => {
                self.timeline
                    .explain(run, format!("{} knows the secret, and acts on it", self.timeline.agent(tuple[0])));
                if !self.messengers.contains(&tuple[0]) {
                    self.messengers.push(tuple[0]);
                }
            }
            Some((relation, tuple)) if !workflow.vocabulary[relation].input => {
                self.timeline.explain(run, format!("{} differs", self.timeline.tuple(relation, &tuple)));
            }
            _ => {}
        }
    }
}
