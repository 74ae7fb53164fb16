//! Finds the values of a quantifier's variables that give its body a wanted value, by joining the rows of relations.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Element, Formula, Scope, Structure, Term, Variable};

type Visit<'a> = dyn FnMut(&[Element]) -> ControlFlow<()> + 'a;

pub struct Search<'a> {
    structure: &'a Structure,
    variables: &'a [Variable],
    /// Formulas with the values that they must have, those that rows can satisfy first.
    goals: SmallVec<[(&'a Formula, bool); 8]>,
    budget: &'a Budget,
    /// Where the values of `variables` start in the assignment.
    base: usize,
    steps: u64,
}

/// As [`Structure::satisfies`], and much faster for a universal formula about sparse relations.
pub fn satisfies(structure: &Structure, formula: &Formula, budget: &Budget) -> Result<bool, Stop> {
    let Formula::Forall(scope) = formula else { return Ok(structure.satisfies(formula)) };
    let mut satisfied = true;
    Search::new(structure, scope, false, budget).run(&mut Assignment::new(), &mut |_| {
        satisfied = false;
        ControlFlow::Break(())
    })?;
    Ok(satisfied)
}

impl<'a> Search<'a> {
    pub fn new(structure: &'a Structure, scope: &'a Scope, wanted: bool, budget: &'a Budget) -> Self {
        let mut search =
            Self { structure, variables: &scope.variables, goals: SmallVec::new(), budget, base: 0, steps: 0 };
        search.add_goal(&scope.body, wanted);
        search.goals.sort_by_key(|goal| !matches!(goal, (Formula::Atom(..), true)));
        search
    }

    fn add_goal(&mut self, formula: &'a Formula, wanted: bool) {
        match (formula, wanted) {
            (Formula::Not(inner), _) => self.add_goal(inner, !wanted),
            (Formula::And(parts), true) | (Formula::Or(parts), false) => {
                parts.iter().for_each(|part| self.add_goal(part, wanted));
            }
            _ => self.goals.push((formula, wanted)),
        }
    }

    /// Visits the solutions. `outer` gives values to the variables that are bound further out. Returns the work done.
    pub fn run(mut self, outer: &mut Assignment, visit: &mut Visit) -> Result<u64, Stop> {
        self.base = outer.len();
        let _ = self.extend(0, outer, visit);
        self.budget.check().map(|()| self.steps)
    }

    fn value(&self, variable: Variable, assignment: &Assignment) -> Option<Element> {
        assignment[self.base..].iter().find(|(bound, _)| *bound == variable).map(|&(_, element)| element)
    }

    fn is_open(&self, variable: Variable, assignment: &Assignment) -> bool {
        self.variables.contains(&variable) && self.value(variable, assignment).is_none()
    }

    fn extend(&mut self, goal: usize, assignment: &mut Assignment, visit: &mut Visit) -> ControlFlow<()> {
        self.steps += 1;
        if self.budget.check().is_err() {
            return ControlFlow::Break(());
        }
        let Some(&(formula, wanted)) = self.goals.get(goal) else {
            let values = self.variables.iter().map(|&variable| self.value(variable, assignment).unwrap_or(0));
            return visit(&values.collect::<SmallVec<[_; 8]>>());
        };
        let (structure, known) = (self.structure, assignment.len());
        if let (Formula::Atom(relation, arguments), true) = (formula, wanted)
            && arguments.iter().any(|term| matches!(*term, Term::Variable(it) if self.is_open(it, assignment)))
        {
            for row in structure.rows(*relation) {
                let fits = arguments.iter().zip(row).all(|(term, &element)| match *term {
                    Term::Variable(variable) if self.is_open(variable, assignment) => {
                        assignment.push((variable, element));
                        true
                    }
                    Term::Variable(_) => structure.value(term, assignment) == element,
                    _ => true,
                });
                if fits {
                    self.extend(goal, assignment, visit)?;
                }
                assignment.truncate(known);
            }
        } else if let Some(&open) =
            self.variables.iter().find(|&&it| self.is_open(it, assignment) && formula.has_free(it))
        {
            for element in 0..structure.size(open.sort) {
                assignment.push((open, element));
                self.extend(goal, assignment, visit)?;
                assignment.pop();
            }
        } else if structure.holds(formula, assignment) == wanted {
            self.extend(goal + 1, assignment, visit)?;
        }
        ControlFlow::Continue(())
    }
}
