//! Runs of a plant as terms, one observed event at a time. Runs that meet at a place are merged.
//!
//! Every value of the unknowns for which a guard holds is a real run, so this is an under-approximation.

use std::collections::BTreeMap;
use std::rc::Rc;

use twinproof_ir::read_value;
use twinproof_ir::{Model, Sort, Substitution, Term};
use twinproof_model::{Halt, Value};

use crate::plant::{Move, Plant};

/// A run with more choices is not written down.
const MAX_CHOICES: usize = 1 << 20;

/// Some runs, by the place that they are at.
#[derive(Clone, Default)]
pub struct Frontier(BTreeMap<usize, usize>);

pub struct Runs<'a> {
    plant: &'a Plant,
    bundles: Vec<Bundle>,
    /// What stands for the choices of moves, each with the place that it is made at.
    pub choices: Vec<(Term, usize)>,
    /// What tells merged runs apart.
    pub selectors: Vec<Term>,
}

struct Bundle {
    place: usize,
    guard: Term,
    values: Vec<Term>,
    origin: Origin,
}

enum Origin {
    Entry,
    /// A move from a bundle, with what was put for the variables and unknowns of its place.
    Move(usize, Rc<Substitution>),
    /// The first where the selector holds.
    Either(Term, usize, usize),
}

impl<'a> Runs<'a> {
    /// With the run that has not moved yet.
    pub fn new(plant: &'a Plant) -> (Self, Frontier) {
        let bundles = vec![Bundle { place: 0, guard: Term::TRUE, values: Vec::new(), origin: Origin::Entry }];
        (Self { plant, bundles, choices: Vec::new(), selectors: Vec::new() }, Frontier([(0, 0)].into()))
    }

    /// All that unseen moves lead to, with up to `rounds` that close a cycle, and when a run can make one more of those.
    pub fn closure(&mut self, mut pending: Frontier, rounds: usize) -> Result<(Frontier, Term), Halt> {
        let (terms, mut reached) = (self.plant.terms(), Frontier::default());
        for _ in 0..=rounds {
            let mut later = Frontier::default();
            while let Some((place, bundle)) = pending.0.pop_first() {
                self.add(&mut reached, bundle);
                for next in self.moves(bundle, |step, _| terms.truth(step.seen.is_none()))? {
                    self.add(if self.bundles[next].place > place { &mut pending } else { &mut later }, next);
                }
            }
            pending = later;
            if pending.0.is_empty() {
                break;
            }
        }
        Ok((reached, self.when(&pending)))
    }

    /// Where one observable event leads. `fits` is given the event and its scalars, and says when it is the right one.
    pub fn after(&mut self, from: &Frontier, fits: impl Fn(usize, &[Term]) -> Term) -> Result<Frontier, Halt> {
        let mut reached = Frontier::default();
        let wanted = |step: &Move, own: &Substitution| {
            step.seen.as_ref().map_or(Term::FALSE, |(event, values)| fits(*event, &own.apply_all(values)))
        };
        for bundle in from.0.values() {
            self.moves(*bundle, wanted)?.into_iter().for_each(|next| self.add(&mut reached, next));
        }
        Ok(reached)
    }

    /// What a move from a bundle puts for the variables of its place, with new unknowns.
    fn leaving(&mut self, bundle: usize) -> Rc<Substitution> {
        let (terms, Bundle { place, values, .. }) = (self.plant.terms(), &self.bundles[bundle]);
        let own = &self.plant.places[*place];
        let unknowns: Vec<(Term, Term)> =
            own.unknowns.iter().map(|old| (*old, terms.fresh(terms.sort(*old)))).collect();
        self.choices.extend(unknowns.iter().map(|(_, new)| (*new, *place)));
        Rc::new(terms.substitution(own.variables.iter().copied().zip(values.iter().copied()).chain(unknowns)))
    }

    fn moves(&mut self, bundle: usize, wanted: impl Fn(&Move, &Substitution) -> Term) -> Result<Vec<usize>, Halt> {
        self.plant.solver.budget.check()?;
        let (terms, own, first) = (self.plant.terms(), self.leaving(bundle), self.bundles.len());
        for step in &self.plant.places[self.bundles[bundle].place].moves {
            let guard = match wanted(step, &own) {
                Term::FALSE => continue,
                is_wanted => terms.all([self.bundles[bundle].guard, is_wanted, own.apply(step.guard)]),
            };
            if guard != Term::FALSE {
                let (values, origin) = (own.apply_all(&step.values), Origin::Move(bundle, own.clone()));
                self.bundles.push(Bundle { place: step.to, guard, values, origin });
            }
        }
        Ok((first..self.bundles.len()).collect())
    }

    fn add(&mut self, frontier: &mut Frontier, bundle: usize) {
        let (terms, place) = (self.plant.terms(), self.bundles[bundle].place);
        let Some(other) = frontier.0.insert(place, bundle) else { return };
        let (selector, [a, b]) = (terms.fresh(Sort::Bool), [bundle, other].map(|each| &self.bundles[each]));
        let values = a.values.iter().zip(&b.values).map(|(a, b)| terms.ite(selector, *a, *b)).collect();
        let (guard, origin) = (terms.ite(selector, a.guard, b.guard), Origin::Either(selector, bundle, other));
        self.selectors.push(selector);
        frontier.0.insert(place, self.bundles.len());
        self.bundles.push(Bundle { place, guard, values, origin });
    }

    /// The runs that are in a state: when one is, and what it puts for the variables.
    pub fn states(&self, frontier: &Frontier) -> Vec<(Term, Substitution)> {
        let bundles = frontier.0.values().map(|bundle| &self.bundles[*bundle]);
        let states = bundles.filter(|bundle| self.plant.places[bundle.place].is_state);
        states.map(|bundle| (bundle.guard, self.plant.at(bundle.place, &bundle.values))).collect()
    }

    /// The runs that are in a state of which a formula holds.
    pub fn satisfying(&mut self, frontier: &Frontier, formula: Term) -> Frontier {
        let mut kept = Frontier::default();
        for (&place, &bundle) in frontier.0.iter().filter(|(place, _)| self.plant.places[**place].is_state) {
            let Bundle { guard, values, .. } = &self.bundles[bundle];
            let guard = self.plant.terms().and(*guard, self.plant.at(place, values).apply(formula));
            kept.0.insert(place, self.bundles.len());
            let (values, origin) = (values.clone(), Origin::Either(Term::TRUE, bundle, bundle));
            self.bundles.push(Bundle { place, guard, values, origin });
        }
        kept
    }

    /// The runs that go on to a fault. They are nowhere then, so they serve only [`Self::when`] and [`Self::choices`].
    pub fn failing(&mut self, frontier: &Frontier) -> Frontier {
        let mut failed = Frontier::default();
        for (&place, &bundle) in &frontier.0 {
            let own = self.leaving(bundle);
            let guard = self.plant.terms().and(self.bundles[bundle].guard, own.apply(self.plant.places[place].fault));
            failed.0.insert(place, self.bundles.len());
            self.bundles.push(Bundle { place: 0, guard, values: Vec::new(), origin: Origin::Move(bundle, own) });
        }
        failed
    }

    /// When there is one of these runs.
    pub fn when(&self, frontier: &Frontier) -> Term {
        self.plant.terms().any(frontier.0.values().map(|bundle| self.bundles[*bundle].guard))
    }

    /// For [`crate::plant::Watched::replay`], the choices and the number of events of a run that the model has.
    pub fn choices(&self, frontier: &Frontier, model: &Model) -> Option<(Vec<Value>, usize)> {
        let mut at = *frontier.0.values().find(|bundle| model.holds(self.bundles[**bundle].guard))?;
        let (mut moves, mut states) = (Vec::new(), 0usize);
        loop {
            at = match &self.bundles[at].origin {
                Origin::Entry => break,
                Origin::Either(selector, a, b) => *if model.holds(*selector) { a } else { b },
                Origin::Move(from, own) => {
                    states += usize::from(self.plant.places[self.bundles[at].place].is_state);
                    moves.push((self.bundles[*from].place, own));
                    *from
                }
            };
        }
        let mut values = Vec::new();
        for (place, own) in moves.into_iter().rev() {
            for choice in self.plant.places[place].choices.iter().filter(|choice| model.holds(own.apply(choice.guard)))
            {
                let row = choice.values.iter().map(|(scalars, ty)| read_value(model, &own.apply_all(scalars), ty));
                let times = usize::try_from(model.value(own.apply(choice.times))).ok()?;
                let count = times.checked_mul(row.len()).filter(|count| *count <= MAX_CHOICES - values.len())?;
                values.extend(row.cycle().take(count));
            }
        }
        Some((values, states.saturating_sub(1)))
    }
}
