//! Pictures of runs: each automaton with its state and the observer's estimate, and each program with its line.

use std::collections::BTreeMap;

use twinproof_budget::Budget;
use twinproof_evidence::attack::Attack;
use twinproof_evidence::leak::{Estimate, Leak};
use twinproof_evidence::mu::Play;
use twinproof_evidence::{Evidence, programs, reachability};
use twinproof_model::mu::Formula;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{
    Automaton, Halt, Interpreter, Opacity, Program, Property, Quantifier, Reachability, Run, State, Step, System,
    SystemKind, TAU, event_name,
};
use twinproof_source::Sources;

use super::drawing::{Drawing, MOST_ARROWS, MOST_NODES, Node};
use super::panel::{Cues, Figure, Frames, Look, Panel, step_number};
use crate::runs::{changes, lines, members};

/// How many members of a composition are shown. Those that move come first.
const MOST_PARTS: usize = 6;
/// A longer program is cut down to the lines around those that the run passes.
const MOST_LINES: usize = 200;
const CONTEXT_LINES: usize = 3;
/// Larger estimates are not worked out again for a picture.
const MOST_ESTIMATED: usize = 10_000;
/// Nor are longer runs of programs.
const MOST_INSTRUCTIONS: usize = 1_000_000;

/// One run of a story.
struct Lane<'a> {
    title: String,
    system: &'a System,
    run: Run,
    /// Each frame, with how many steps are done.
    progress: Vec<(usize, usize)>,
    /// Whether its steps lead from one `observe` to the next, and so have no events.
    is_observed: bool,
    /// For a number of steps, the states that the observer then thinks possible.
    estimates: BTreeMap<usize, Vec<State>>,
    secret_states: Vec<State>,
}

pub fn panels(
    property: &Property,
    evidence: &Evidence,
    frames: &Frames,
    sources: &Sources,
    budget: &Budget,
) -> Vec<Panel> {
    let lanes = match (property, evidence) {
        (Property::Policy(policy), Evidence::Attack(attack)) => attacked([&policy.system; 2], attack, frames),
        (Property::Included([left, right]), Evidence::Attack(attack)) => attacked([left, right], attack, frames),
        (Property::Opacity(opacity), Evidence::Leak(leak)) => {
            let mut lane = Lane::numbered("the run", &opacity.system, &leak.run, frames);
            // Without estimates, the run is still worth showing.
            _ = lane.estimate(opacity, leak, budget);
            vec![lane]
        }
        (Property::Reachable(claim), Evidence::Reachability(reachability::Witness::Run(run)))
            if let Reachability::Target(system, _) = &**claim =>
        {
            vec![Lane::numbered("the run", system, run, frames)]
        }
        (Property::Mu(formula), Evidence::Strategy(strategy)) => {
            strategy.play.iter().flat_map(|play| copies(formula, play, frames)).collect()
        }
        (Property::Traces(formula), Evidence::Runs(runs)) => {
            let each = formula.prefix.iter().take(runs.count()).enumerate().map(|(number, quantifier)| {
                Lane::observed(quantifier, runs.positions.iter().map(|states| states[number].clone()), frames)
            });
            each.flatten().collect()
        }
        (Property::Traces(formula) | Property::Hinted(formula, _), Evidence::Programs(witness))
            if let programs::Witness::Refutation(found) = &**witness =>
        {
            let each = formula.prefix.iter().zip(found.runs.iter().chain(&found.explanation.closest));
            each.filter_map(|(quantifier, run)| {
                Lane::observed(quantifier, observations(&quantifier.system, run)?, frames)
            })
            .collect()
        }
        _ => Vec::new(),
    };
    lanes.iter().flat_map(|lane| lane.panels(sources)).collect()
}

fn attacked<'a>([own, other]: [&'a System; 2], attack: &Attack, frames: &Frames) -> Vec<Lane<'a>> {
    let closest = attack.closest.iter().map(|run| {
        let mut lines = lines(other, run, None, false).into_iter().peekable();
        let progress = frames.progress(|done, row| {
            let cell = row.cells.get(frames.table.headings.len() - 1);
            let told =
                lines.next_if(|line| [None, Some("put in")].iter().any(|remark| cell == Some(&line.text(*remark))));
            told.map_or(done, |line| line.first + line.steps)
        });
        Lane::new("the closest run", other, run.clone(), progress)
    });
    std::iter::once(Lane::numbered("this run", own, &attack.run, frames)).chain(closest).collect()
}

/// Each copy of a play has a column of the table, with a step in each cell that is not empty.
fn copies<'a>(formula: &'a Formula, play: &Play, frames: &Frames) -> Vec<Lane<'a>> {
    let each = formula.actors.iter().zip(&play.start).enumerate().map(|(actor, (copy, start))| {
        let steps = play.plies.iter().filter_map(|ply| ply.step.clone()).filter(|(mover, _)| *mover == actor);
        let run = Run { start: start.clone(), steps: steps.map(|(_, step)| step).collect() };
        let moves = |row: &crate::Row| step_number(row).is_some() && !row.cells[actor + 1].is_empty();
        Lane::new(&copy.name, &copy.system, run, frames.progress(|done, row| done + usize::from(moves(row))))
    });
    each.collect()
}

/// The states of a run that is given by its choices, each with its place. `None` if the run is too long to follow.
fn observations(system: &System, run: &programs::Run) -> Option<Vec<State>> {
    let SystemKind::Program(program) = system.kind() else { return None };
    let rows = run.choices.iter().filter(|row| !row.values.is_empty());
    let mut choices = rows.flat_map(|row| (0..row.times).flat_map(|_| &row.values));
    let (mut configuration, mut states) = (program.entry(), Vec::new());
    for _ in 0..MOST_INSTRUCTIONS {
        let Some(values) = run.states.get(states.len()) else { return Some(states) };
        let choice = match program.instructions[configuration.location] {
            Instruction::Havoc { .. } | Instruction::Choose(_) => choices.next(),
            Instruction::Observe { next } => {
                states.push(State::Program { at: next, values: values.clone() });
                None
            }
            _ => None,
        };
        program.step(&mut configuration, choice).ok().filter(|goes_on| *goes_on)?;
    }
    None
}

impl<'a> Lane<'a> {
    fn new(title: &str, system: &'a System, run: Run, progress: Vec<(usize, usize)>) -> Self {
        let progress = progress.into_iter().map(|(frame, done)| (frame, done.min(run.steps.len()))).collect();
        let (estimates, secret_states) = Default::default();
        Self { title: title.to_owned(), system, run, progress, is_observed: false, estimates, secret_states }
    }

    /// A run whose rows start with the number of their step.
    fn numbered(title: &str, system: &'a System, run: &Run, frames: &Frames) -> Self {
        Self::new(title, system, run.clone(), frames.progress(|done, row| step_number(row).unwrap_or(done)))
    }

    /// A run of a trace formula, whose rows start with the number of their observation.
    fn observed(quantifier: &'a Quantifier, states: impl IntoIterator<Item = State>, frames: &Frames) -> Option<Self> {
        let mut states = states.into_iter();
        let run = Run { start: states.next()?, steps: states.map(|to| Step { event: TAU.into(), to }).collect() };
        let progress = frames.progress(|done, row| step_number(row).map_or(done, |number| number - 1));
        Some(Self { is_observed: true, ..Self::new(&quantifier.name, &quantifier.system, run, progress) })
    }

    fn estimate(&mut self, opacity: &Opacity, leak: &Leak, budget: &Budget) -> Result<(), Halt> {
        let is_small = |estimate: &Estimate| estimate.states <= MOST_ESTIMATED;
        let has_drawing = self.system.automata().iter().any(|it| it.graph.state_count() <= MOST_NODES);
        if !has_drawing || !leak.summarized.is_empty() || !leak.estimates.iter().all(is_small) {
            return Ok(());
        }
        let (mut system, is_unseen) =
            (Interpreter::new(self.system, budget), |it: &str| !opacity.observable.contains(it));
        if let SystemKind::Automaton(automaton) = self.system.kind() {
            for node in automaton.graph.states() {
                self.secret_states.extend(system.satisfies(node, &opacity.secret)?.then(|| automaton.state(node)));
            }
        }
        let (mut estimates, mut states) = (BTreeMap::new(), system.initial()?);
        for done in 0..=leak.run.steps.len() {
            if let Some(step) = leak.run.steps[..done].last().filter(|step| !is_unseen(&step.event)) {
                states = system.after(&states, &step.event)?;
            }
            states = system.reach(states, is_unseen)?;
            if self.progress.iter().any(|(_, shown)| *shown == done) {
                estimates.insert(done, states.iter().map(|state| system.state(*state)).collect());
            }
        }
        self.estimates = estimates;
        Ok(())
    }

    fn panels(&self, sources: &Sources) -> Vec<Panel> {
        let first = members(self.system, &self.run.start);
        let states: Vec<_> =
            (0..=self.run.steps.len()).map(|done| members(self.system, self.run.state(done))).collect();
        let mut parts: Vec<usize> = (0..first.len()).collect();
        parts.sort_by_key(|part| states.iter().all(|now| now[*part].1 == first[*part].1));
        parts.truncate(MOST_PARTS);
        parts.sort_unstable();
        let each = parts.into_iter().map(|part| {
            let member = Member {
                lane: self,
                part,
                system: first[part].0,
                states: states.iter().map(|now| now[part].1).collect(),
            };
            member.panel(sources)
        });
        each.collect()
    }
}

/// What one member does in a run.
struct Member<'a> {
    lane: &'a Lane<'a>,
    part: usize,
    system: &'a System,
    /// After each number of steps.
    states: Vec<&'a State>,
}

impl Member<'_> {
    fn panel(&self, sources: &Sources) -> Panel {
        let figure = match self.system.kind() {
            SystemKind::Automaton(automaton) => self.drawing(automaton).map(Figure::Drawing),
            SystemKind::Program(program) if program.machine.is_none() => self.source(program, sources),
            _ => None,
        };
        let is_drawn = matches!(figure, Some(Figure::Drawing(_)));
        let caption = |&(frame, done): &(usize, usize)| (frame, changes(self.system, None, self.states[done], true));
        Panel {
            title: format!("{} in {}", self.lane.title, self.system.name()),
            figure: figure.unwrap_or(Figure::None),
            legend: match (is_drawn && !self.lane.estimates.is_empty(), self.lane.secret_states.is_empty()) {
                (false, _) => "",
                (true, true) => "Yellow: the observer also thinks this state possible.",
                (true, false) => "Yellow: the observer also thinks this state possible. Heavy border: secret.",
            },
            captions: self.lane.progress.iter().filter(|_| !is_drawn).map(caption).collect(),
        }
    }

    /// The event of the last of so many steps, if this member took part in it.
    fn event(&self, done: usize) -> Option<&str> {
        let event = &*self.lane.run.steps[..done].last()?.event;
        let is_alone = self.lane.system.part_count() == 1;
        (is_alone || self.states[done - 1] != self.states[done] || (event != TAU && self.system.has_event(event)))
            .then_some(event)
    }

    fn drawing(&self, automaton: &Automaton) -> Option<Drawing> {
        let graph =
            Some(&automaton.graph).filter(|it| it.state_count() <= MOST_NODES && it.edge_count() <= 4 * MOST_ARROWS)?;
        let mut drawing = Drawing::default();
        drawing.nodes.extend(graph.states().map(|node| Node {
            is_start: graph.initial.contains(&node),
            is_special: self.lane.secret_states.contains(&automaton.state(node)),
            ..Node::new(automaton.state_name(node))
        }));
        let states: Vec<State> = graph.states().map(|node| automaton.state(node)).collect();
        let node = |state: &State| states.iter().position(|other| other == state);
        for (from, edge) in graph.transitions() {
            drawing.arrow([from as usize, edge.target as usize], automaton.events.label(edge.label));
        }
        for &(frame, done) in &self.lane.progress {
            let here = node(self.states[done])?;
            drawing.nodes[here].cues.add(Look::Now, frame);
            if self.event(done).is_some() {
                let from = node(self.states[done - 1])?;
                if let Some(edge) = graph.edges(from as u32).iter().find(|edge| edge.target as usize == here) {
                    drawing.arrow([from, here], automaton.events.label(edge.label)).add(Look::Now, frame);
                }
            }
            for state in self.lane.estimates.get(&done).into_iter().flatten() {
                drawing.nodes[node(members(self.lane.system, state)[self.part].1)?].cues.add(Look::Possible, frame);
            }
        }
        drawing.is_small().then_some(drawing)
    }

    /// The instructions that can have been the last of so many steps.
    fn places(&self, program: &Program, done: usize) -> Vec<Location> {
        let State::Program { at, .. } = self.states[done] else { return Vec::new() };
        let is_last = |location: &Location| match (&program.instructions[*location], self.lane.is_observed) {
            (Instruction::Observe { next }, true) => next == at,
            (Instruction::Start { .. }, false) => done == 0,
            (Instruction::Emit { event, next, .. }, false) if next == at => self.event(done).is_some_and(|told| {
                told == TAU || event.is_some_and(|event| program.events[event].name == event_name(told))
            }),
            _ => false,
        };
        (0..program.instructions.len()).filter(is_last).collect()
    }

    fn source(&self, program: &Program, sources: &Sources) -> Option<Figure> {
        let start = program.instructions.iter().position(|it| matches!(it, Instruction::Start { .. }))?;
        let file = program.spans[start].file;
        let mut passed = BTreeMap::<usize, Cues>::new();
        for &(frame, done) in &self.lane.progress {
            let spans = self.places(program, done).into_iter().map(|place| program.spans[place]);
            let mut lines: Vec<_> = spans.map(|span| (span.file == file).then(|| sources.line(span))).collect();
            lines.dedup();
            // Two statements can lead to one state by one event.
            let look = if lines.len() == 1 { Look::Now } else { Look::Possible };
            lines.into_iter().flatten().for_each(|line| passed.entry(line).or_default().add(look, frame));
        }
        let spans = || program.spans.iter().filter(|span| span.file == file);
        let [first, last] = [spans().min()?, spans().max()?].map(|span| sources.line(*span));
        let is_near =
            |line: usize| passed.range(line.saturating_sub(CONTEXT_LINES)..=line + CONTEXT_LINES).next().is_some();
        let is_shown = |line: usize| is_near(line) || (last - first < MOST_LINES && (first..=last).contains(&line));
        let lines = (1..).zip(sources.get(file).text.lines()).filter(|(line, _)| *line >= first && is_shown(*line));
        let lines = lines.map(|(line, text)| (line, text.to_owned(), passed.get(&line).cloned().unwrap_or_default()));
        Some(Figure::Source(lines.collect()))
    }
}
