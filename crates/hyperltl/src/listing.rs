//! Systems whose states are listed: automata, compositions, and programs from one `observe` to the next.
//!
//! States that a formula cannot tell apart are merged. The rest are numbered by what the formula reads of them, so that
//! its comparisons stay small as diagrams.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_bdd::{Manager, Var};
use twinproof_budget::Budget;
use twinproof_graph::{Equivalence, Space, reduce, shortest_path};
use twinproof_model::program::Instruction;
use twinproof_model::{Graph, GraphBuilder, Halt, Numbered, System, SystemKind, Type, Valuation};

use crate::compile::Feature;
use crate::layout::{Bits, Field};
use crate::process::Process;
use crate::source::Shape;

/// A single choice with more values than this is not listed.
const MAX_CHOICES: u64 = 1 << 20;

pub struct Listing {
    pub space: Space,
    graph: Arc<Graph>,
    /// Where runs start.
    initial: Vec<u32>,
}

/// A listing as one run of a formula sees it. Its last field tells apart the classes that look alike.
pub struct View {
    pub fields: Vec<Field>,
    /// The class of each state, and the fields of each class.
    classes: Vec<u32>,
    rows: Vec<Vec<u64>>,
    initial: Vec<u32>,
    steps: Vec<[u32; 2]>,
}

/// Fails if a program has data that cannot be listed.
pub fn require_narrow(system: &System) -> Result<(), Halt> {
    for part in system.parts() {
        match part.kind() {
            SystemKind::Determinize(inner) => require_narrow(inner)?,
            SystemKind::Program(program) => {
                if let Some(variable) = program.state_variables().iter().find(|variable| !variable.ty.is_finite()) {
                    return Err(Halt::Unsupported(format!("`{}` is unbounded", variable.name)));
                }
                for (location, instruction) in program.instructions.iter().enumerate() {
                    if let (Instruction::Havoc { target, .. }, true) =
                        (instruction, program.choices(location)? > MAX_CHOICES)
                    {
                        let name = &program.variables[target.variable].name;
                        return Err(Halt::Unsupported(format!(
                            "`{name}` takes any value of `{}`, and those are too many to list",
                            target.ty
                        )));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

impl Listing {
    pub fn survey(system: &System, budget: &Budget) -> Result<(Self, Shape), Halt> {
        let (observed, skips_first) = system.observed();
        let mut space = Space::new(&observed, budget).map_err(|mut halt| {
            if let (Halt::Failed(failure), true) = (&mut halt, skips_first) {
                failure.trace.fill("observe".into());
            }
            halt
        })?;
        let graph = space.explore()?;
        let first = graph.initial.iter().flat_map(|state| graph.edges(*state)).map(|edge| edge.target);
        let initial: Vec<u32> =
            if skips_first { first.collect::<Numbered<_>>().into_iter().collect() } else { graph.initial.clone() };
        let ending = shortest_path(&mut space, &initial, budget, |_, state| graph.edges(state).is_empty())?;
        let ending = ending.map(|path| {
            std::iter::once(path.start)
                .chain(path.edges.iter().map(|edge| edge.target))
                .map(|state| space.state(state))
                .collect()
        });
        let shape = Shape { has_run: !initial.is_empty(), is_restricted: false, ending };
        Ok((Self { space, graph, initial }, shape))
    }

    /// `features` are of the system's own parts, each with its type.
    pub fn view(&self, features: &[(usize, &Feature, &Type)], budget: &Budget) -> Result<View, Halt> {
        let (parts, mut fields) = (self.space.system().parts(), Vec::new());
        for (number, &(part, feature, ty)) in features.iter().enumerate() {
            let name = match (feature, parts[part].kind()) {
                (Feature::Variable(id), SystemKind::Program(program)) => program.variables[*id].name.clone(),
                _ => format!("#{number}"),
            };
            fields.extend((0..ty.scalar_count()).map(|scalar| Field::new(format!("{part}.{name}[{scalar}]"), ty)));
        }
        let look = |state: u32| {
            let valuation = self.space.valuation(state);
            let scalars = features.iter().flat_map(|&(part, feature, _)| match feature {
                Feature::Variable(id) => valuation.variable(part, *id).try_scalars().expect("it is finite"),
                Feature::Among(states) => vec![states.contains(valuation.node(part) as usize).into()],
                _ => vec![valuation.is_final(part).into()],
            });
            scalars.zip(&fields).map(|(scalar, field)| (scalar - field.low) as u64).collect::<Vec<u64>>()
        };
        // Steps get the label 1, and each state a loop whose label is its look.
        let (mut looks, mut look_of, mut labelled) = (Numbered::default(), Vec::new(), GraphBuilder::default());
        for state in self.graph.states() {
            budget.check()?;
            self.graph.edges(state).iter().for_each(|edge| labelled.push(1, edge.target));
            labelled.push(2 + *look_of.push_mut(looks.insert_full(look(state)).0) as u32, state);
            labelled.close_state(false)?;
        }
        let quotient = reduce(&labelled.finish(self.initial.clone()), Equivalence::Strong, true, budget)?;
        let (mut rows, mut alike) = (vec![Vec::new(); quotient.graph.state_count()], FxHashMap::default());
        for state in self.graph.reachable(&self.initial).ones() {
            let row = &mut rows[quotient.classes[state] as usize];
            if row.is_empty() {
                let number = *alike.entry(look_of[state]).and_modify(|count| *count += 1).or_insert(0);
                *row = [&looks[look_of[state]][..], &[number]].concat();
            }
        }
        fields.insert(
            fields.len(),
            Field { name: "#".into(), low: 0, high: alike.into_values().max().unwrap_or(0).into(), is_input: false },
        );
        let steps =
            quotient.graph.transitions().filter(|(from, edge)| edge.label == 1 && !rows[*from as usize].is_empty());
        let steps = steps.map(|(from, edge)| [from, edge.target]).collect();
        let initial = self.initial.iter().map(|state| quotient.classes[*state as usize]).collect();
        Ok(View { fields, classes: quotient.classes, rows, initial, steps })
    }

    /// A state with these fields in a view, which is initial or follows `from`.
    pub fn complete(&self, view: &View, from: Option<u32>, row: &[u64]) -> u32 {
        let successors = |from| self.graph.edges(from).iter().map(|edge| edge.target).collect();
        let mut options = from.map_or_else(|| self.initial.clone(), successors).into_iter();
        options
            .find(|state| view.rows[view.classes[*state as usize] as usize] == row)
            .expect("the classes are bisimilar")
    }
}

impl View {
    pub fn process(&self, manager: &Manager, bits: &Bits) -> Process {
        let (vars, columns) = bits.columns(0..self.fields.len());
        let bit =
            |class: u32, column: usize| self.rows[class as usize][columns[column].0] >> columns[column].1 & 1 == 1;
        let initial = manager.rows(&vars, &mut self.initial.clone(), |class, column| bit(*class, column));
        let both: Vec<Var> = vars.iter().flat_map(|var| [*var, var + 1]).collect();
        let steps = manager.rows(&both, &mut self.steps.clone(), |step, column| bit(step[column % 2], column / 2));
        Process::new(vars, initial, vec![steps], Vec::new())
    }
}
