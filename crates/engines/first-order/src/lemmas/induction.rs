//! Counterexamples to induction on a small instance. A premise is assumed only once a counterexample has broken it, so what is
//! assumed in the end is about what the proof needs.

use twinproof_budget::{Budget, Stop};
use twinproof_cones::{Graph, Solver};
use twinproof_model::circuit::Literal;
use twinproof_model::first_order::{Assignment, Formula, Structure, Variable};

use super::instance::{Instance, Program};

/// For one question, and for one attempt to do with fewer members.
const CONFLICTS: u64 = 8000;
const CONFLICTS_TO_SHRINK: u64 = 300;

pub enum Induction {
    /// By these premises, or no counterexample was found in time. The checker has the last word.
    Holds(Vec<usize>),
    /// From the first state to the second.
    Fails(Structure, Structure),
}

pub struct Inductor<'a> {
    instance: Instance<'a>,
    budget: &'a Budget,
    solver: Solver,
    /// By the number of the lemma.
    premises: Vec<Option<(Literal, Program)>>,
    steps: Vec<Program>,
    /// What both states of a counterexample must meet to be told in features.
    domain: &'a Formula,
    values: Vec<bool>,
}

/// The lemmas by their numbers, and those that may be premises: first the ones that are assumed anyway.
pub struct Premises<'p> {
    pub formulas: &'p [&'p Formula],
    pub order: &'p [usize],
    pub assumed: usize,
}

impl<'a> Inductor<'a> {
    pub fn new(instance: Instance<'a>, domain: &'a Formula, budget: &'a Budget) -> Self {
        let steps = instance.edges.iter().map(|edge| instance.program(&instance.bits(&edge.next))).collect();
        let mut solver = Solver::new(budget);
        solver.require(Graph { aig: &instance.gates.aig, fanouts: &[] }, [instance.well_formed]);
        Self { instance, budget, solver, premises: Vec::new(), steps, domain, values: Vec::new() }
    }

    pub fn check(&mut self, goal: &Formula, edge: usize, premises: &Premises) -> Result<Induction, Stop> {
        let is_start = self.instance.edges[edge].is_start;
        let order = if is_start { &[] } else { premises.order };
        let mut used = order[..premises.assumed.min(order.len())].to_vec();
        let mut demands = vec![self.instance.edges[edge].guard, self.denial(goal, edge)?];
        for after in [Some(edge), None].into_iter().take(if is_start { 1 } else { 2 }) {
            demands.push(self.instance.ground(self.domain, after, &mut Assignment::new())?);
        }
        let mut solve = |this: &mut Self, demands: &[Literal], conflicts| loop {
            let assumed = used.iter().map(|&it| Ok(this.premise(it, premises)?.0)).collect::<Result<Vec<_>, Stop>>()?;
            let graph = Graph { aig: &this.instance.gates.aig, fanouts: &[] };
            let answer = this.solver.solve(graph, &[demands, &assumed].concat(), None, conflicts)?;
            if answer != Some(true) {
                let blamed = used.iter().zip(assumed).filter(|(_, bit)| answer.is_none() || this.solver.blames(*bit));
                return Ok::<_, Stop>(Induction::Holds(blamed.map(|(&lemma, _)| lemma).collect()));
            }
            let states = this.states(edge);
            match this.first_broken(order.iter().filter(|it| !used.contains(it)), &states[0], premises)? {
                Some(broken) => used.push(broken),
                None => return Ok(Induction::Fails(this.instance.read(&states[0]), this.instance.read(&states[1]))),
            }
        };
        let mut answer = solve(self, &demands, CONFLICTS)?;
        let vocabulary = self.instance.vocabulary;
        for sort in vocabulary.sorts().filter(|&sort| !vocabulary[sort].is_enumeration()) {
            while let Induction::Fails(state, _) = &answer {
                let (present, size) = (self.instance.state.present(sort), state.size(sort) as usize);
                demands.extend(present.get(size).map(|&absent| !absent));
                let fewer = [&demands[..], &[!present[size - 1]]].concat();
                match (size > 1).then(|| solve(self, &fewer, CONFLICTS_TO_SHRINK)).transpose()? {
                    Some(smaller @ Induction::Fails(..)) => answer = smaller,
                    _ => break,
                }
            }
        }
        Ok(answer)
    }

    /// That the goal is false after the edge. Members are interchangeable, so each variable takes an earlier one's or the next.
    fn denial(&mut self, goal: &Formula, edge: usize) -> Result<Literal, Stop> {
        let (variables, body) =
            if let Formula::Forall(scope) = goal { (&scope.variables[..], &scope.body) } else { (&[][..], goal) };
        let mut cases: Vec<Assignment> = vec![Vec::new()];
        for &variable in variables {
            let (size, is_fixed) =
                (self.instance.state.size(variable.sort), self.instance.vocabulary[variable.sort].is_enumeration());
            let longer = |case: Assignment| {
                let next = case.iter().filter(|it| it.0.sort == variable.sort).map(|it| it.1 + 1).max().unwrap_or(0);
                (0..size)
                    .filter(move |&it| is_fixed || it <= next)
                    .map(move |it| [&case[..], &[(variable, it)]].concat())
            };
            cases = cases.into_iter().flat_map(longer).collect();
            self.budget.spend(cases.len() as u64)?;
        }
        let mut denial = Literal::FALSE;
        for mut case in cases {
            let holds = self.instance.ground(body, Some(edge), &mut case)?;
            let Instance { gates, state, .. } = &mut self.instance;
            let exists = |&(variable, member): &(Variable, u32)| state.present(variable.sort)[member as usize];
            let fails = gates.aig.all(case.iter().map(exists).chain([!holds]));
            denial = gates.aig.or(denial, fails);
        }
        Ok(denial)
    }

    fn premise(&mut self, lemma: usize, premises: &Premises) -> Result<&(Literal, Program), Stop> {
        self.premises.resize_with(premises.formulas.len(), || None);
        if self.premises[lemma].is_none() {
            let holds = self.instance.ground(premises.formulas[lemma], None, &mut Assignment::new())?;
            self.premises[lemma] = Some((holds, self.instance.program(&[holds])));
        }
        Ok(self.premises[lemma].as_ref().expect("it was just grounded"))
    }

    fn first_broken<'l>(
        &mut self,
        lemmas: impl Iterator<Item = &'l usize>,
        state: &[bool],
        premises: &Premises,
    ) -> Result<Option<usize>, Stop> {
        let mut values = std::mem::take(&mut self.values);
        values[..state.len()].copy_from_slice(state);
        let mut broken = None;
        for &lemma in lemmas {
            let (budget, (_, program)) = (self.budget, self.premise(lemma, premises)?);
            budget.spend(program.gates.len() as u64 / 40)?;
            if !program.holds(&mut values) {
                broken = Some(lemma);
                break;
            }
        }
        self.values = values;
        Ok(broken)
    }

    /// Before and after the edge, in the solution just found.
    fn states(&mut self, edge: usize) -> [Vec<bool>; 2] {
        let (step, width) = (&self.steps[edge], self.instance.width);
        let leaves = (0..width).chain(step.inputs.iter().copied());
        self.values.resize(self.values.len().max(step.first_gate), false);
        self.values
            .iter_mut()
            .zip(leaves)
            .for_each(|(value, node)| *value = self.solver.value(Literal::of(node)) == Some(true));
        let after = step.evaluate(&mut self.values).collect();
        [self.values[..width].to_vec(), after]
    }
}
