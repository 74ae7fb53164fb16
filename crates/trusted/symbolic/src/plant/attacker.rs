//! An attacker who reasons on an abstraction, with the best abstract step there is (Reps, Sagiv and Yorsh, 2004).
//!
//! Over predicates (Graf and Saïdi, 1997) it keeps every combination of truth values that may occur. Over intervals it
//! keeps, for each place, the tests on which all combinations agree. Both lattices are finite, so there is no widening.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinproof_ir::Term;
use twinproof_model::{Domain, Halt};
use twinproof_smt::Answer;

use crate::plant::{Abstraction, Class, Letter, Plant};

const EFFORT: u32 = 3_000_000;

/// The states at a place in which some predicates, or their negations, all hold.
type Cell = (usize, Rc<[Term]>);

/// An over-approximation of the states that an observation can lead to.
pub type Estimate = BTreeSet<Cell>;

pub struct Attacker {
    pub plant: Rc<Plant>,
    pub abstraction: Abstraction,
    /// False once the solver has given up on a question. Estimates are then still sound, but may be too large.
    pub is_best: bool,
    /// How many more it may put to the solver.
    questions: u64,
    /// By place, the predicates whose variables it has.
    relevant: Vec<Vec<Term>>,
    steps: FxHashMap<(Cell, Option<Letter>), Rc<[Cell]>>,
    classes: FxHashMap<Cell, Rc<[Class]>>,
    hides: FxHashMap<(Cell, usize), bool>,
}

impl Attacker {
    /// It gives up after so many questions to the solver.
    pub fn new(plant: Rc<Plant>, abstraction: Abstraction, questions: u64) -> Self {
        let reads: Vec<Vec<Term>> =
            abstraction.predicates.iter().map(|each| plant.terms().variables(&[*each])).collect();
        let relevant = plant.places.iter().map(|place| {
            let all = abstraction.predicates.iter().zip(&reads);
            let own = all.filter(|(_, reads)| reads.iter().all(|variable| place.variables.contains(variable)));
            own.map(|(predicate, _)| *predicate).collect()
        });
        let (relevant, (steps, classes, hides)) = (relevant.collect(), Default::default());
        Self { plant, abstraction, is_best: true, questions, relevant, steps, classes, hides }
    }

    /// Before anything is seen.
    pub fn start(&mut self) -> Result<Estimate, Halt> {
        self.closure(vec![(0, Rc::default())])
    }

    pub fn after(&mut self, estimate: &Estimate, letter: Letter) -> Result<Estimate, Halt> {
        let mut arrived = Vec::new();
        for cell in estimate {
            arrived.extend_from_slice(&self.step(cell, Some(letter))?);
        }
        self.closure(arrived)
    }

    /// Whether the estimate lies inside a side of the secret, and is not empty.
    pub fn knows(&mut self, estimate: &Estimate, side: usize) -> Result<bool, Halt> {
        let plant = self.plant.clone();
        let mut states = estimate.iter().filter(|(place, _)| plant.places[*place].is_state).peekable();
        let is_possible = states.peek().is_some();
        for cell in states {
            let key = (cell.clone(), side);
            if !self.hides.contains_key(&key) {
                let hides = !self.ask(&[self.formula(cell), plant.terms().not(plant.secrets[side])])?.is_unsat();
                self.hides.insert(key.clone(), hides);
            }
            if self.hides[&key] {
                return Ok(false);
            }
        }
        Ok(is_possible)
    }

    /// The classes of the events that may be seen next.
    pub fn classes(&mut self, estimate: &Estimate) -> Result<BTreeSet<Class>, Halt> {
        let mut all = BTreeSet::new();
        for cell in estimate {
            if !self.classes.contains_key(cell) {
                let classes = self.list_classes(cell)?;
                self.classes.insert(cell.clone(), classes.into());
            }
            all.extend(self.classes[cell].iter().cloned());
        }
        Ok(all)
    }

    /// A formula for each place.
    pub fn formulas(&self, estimate: &Estimate) -> Vec<Term> {
        let (terms, mut formulas) = (self.plant.terms(), vec![Vec::new(); self.plant.places.len()]);
        estimate.iter().for_each(|(place, literals)| formulas[*place].push(terms.all(literals.iter().copied())));
        formulas.into_iter().map(|cases| terms.any(cases)).collect()
    }

    /// The predicates, and negations of them, that hold in each state of an estimate.
    pub fn certain(&self, estimate: &Estimate) -> Vec<Term> {
        let states = estimate.iter().filter(|(place, _)| self.plant.places[*place].is_state);
        states.map(|(_, literals)| literals.to_vec()).reduce(|all, own| shared(&all, &own)).unwrap_or_default()
    }

    fn formula(&self, (place, literals): &Cell) -> Term {
        self.plant.terms().all(literals.iter().copied().chain([self.plant.places[*place].typed]))
    }

    fn ask(&mut self, formulas: &[Term]) -> Result<Answer, Halt> {
        self.questions = self.questions.checked_sub(1).ok_or_else(too_large)?;
        let answer = self.plant.solver.solve(formulas, EFFORT)?;
        if answer.is_unsat() {
            self.plant.solver.list("the attacker's monitor leaves out only what cannot happen", formulas)?;
        }
        self.is_best &= !matches!(answer, Answer::Unknown);
        Ok(answer)
    }

    fn closure(&mut self, mut pending: Vec<Cell>) -> Result<Estimate, Halt> {
        let mut estimate = Estimate::new();
        while let Some((place, mut literals)) = pending.pop() {
            self.plant.solver.budget.check()?;
            let old = estimate.range((place, Rc::default())..).next().filter(|(at, _)| *at == place).cloned();
            if let (Domain::Intervals, Some(old)) = (self.abstraction.domain, old) {
                literals = shared(&old.1, &literals).into();
                if literals != old.1 {
                    estimate.remove(&old);
                }
            }
            let cell = (place, literals);
            if estimate.insert(cell.clone()) {
                pending.extend_from_slice(&self.step(&cell, None)?);
            }
        }
        Ok(estimate)
    }

    /// Where one move that shows the letter, or nothing, can lead.
    fn step(&mut self, cell: &Cell, letter: Option<Letter>) -> Result<Rc<[Cell]>, Halt> {
        let key = (cell.clone(), letter);
        if let Some(known) = self.steps.get(&key) {
            return Ok(known.clone());
        }
        let (plant, mut cells) = (self.plant.clone(), Vec::new());
        for step in &plant.places[cell.0].moves {
            let guard = plant.shows(step, letter);
            if guard != Term::FALSE {
                let (predicates, after) = (self.relevant[step.to].clone(), plant.at(step.to, &step.values));
                let premise = plant.terms().and(self.formula(cell), guard);
                let rows = self.truths(premise, &predicates, &after.apply_all(&predicates))?;
                cells.extend(rows.into_iter().map(|row| (step.to, row.into())));
            }
        }
        Ok(self.steps.entry(key).or_insert(cells.into()).clone())
    }

    /// Rows of literals such that, wherever the premise holds, one of them does. Each predicate is read as its image.
    pub fn truths(&mut self, premise: Term, predicates: &[Term], images: &[Term]) -> Result<Vec<Vec<Term>>, Halt> {
        let terms = self.plant.terms().clone();
        let (given, mut rows) = (terms.conjuncts(premise), Vec::<Vec<(Term, Term)>>::new());
        loop {
            let is_other = |row: &Vec<(Term, Term)>| {
                let open = row.iter().map(|(_, image)| *image).filter(|image| given.binary_search(image).is_err());
                terms.not(terms.all(open))
            };
            let model = match self.ask(&[premise, terms.all(rows.iter().map(is_other))])? {
                Answer::Sat(model) => model,
                Answer::Unsat => break,
                Answer::Unknown => return Ok(vec![Vec::new()]),
            };
            if let (Domain::Intervals, [only]) = (self.abstraction.domain, &mut rows[..]) {
                only.retain(|(_, image)| model.holds(*image));
            } else {
                let signed =
                    |(a, b): (&Term, &Term)| if model.holds(*b) { (*a, *b) } else { (terms.not(*a), terms.not(*b)) };
                rows.push(predicates.iter().zip(images).map(signed).collect());
            }
        }
        Ok(rows.into_iter().map(|row| row.into_iter().map(|(literal, _)| literal).collect()).collect())
    }

    fn list_classes(&mut self, cell: &Cell) -> Result<Vec<Class>, Halt> {
        let (plant, mut classes) = (self.plant.clone(), Vec::new());
        for step in &plant.places[cell.0].moves {
            let Some((event, scalars)) = &step.seen else { continue };
            let mut open = vec![self.formula(cell), step.guard];
            loop {
                let class = match self.ask(&open)? {
                    Answer::Sat(model) => self.abstraction.class(*event, scalars, &model, &plant),
                    Answer::Unsat => break,
                    Answer::Unknown => {
                        return Err(Halt::Unsupported("the values of an event are too hard to list".into()));
                    }
                };
                open.push(plant.terms().not(plant.shows(step, Some(self.abstraction.letter(&class, &plant)))));
                classes.push(class);
            }
        }
        Ok(classes)
    }
}

pub(crate) fn too_large() -> Halt {
    Halt::Unsupported("the attacker's abstraction has too many states".into())
}

fn shared(a: &[Term], b: &[Term]) -> Vec<Term> {
    a.iter().copied().filter(|literal| b.contains(literal)).collect()
}
