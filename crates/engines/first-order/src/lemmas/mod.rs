//! Invariants with `forall` and `exists`, guessed from random runs of small instances.
//!
//! As in DuoAI (Yao, Tao, Gu and Nieh, 2022), a lemma must be true of all sampled states. As in the first-order separators of
//! Koenig, Padon, Immerman and Aiken (2020), one is sought only to exclude a counterexample to induction, the cheapest first.
//! Only lemmas that the goals rest on are proved. A state that no lemma excludes counts as a sample, which refutes the lemmas
//! that it leads out of.

/// Implements operators for an array of words.
macro_rules! word_by_word {
    ($array:ident: $($operator:ident $method:ident),*) => {$(
        impl $operator for $array {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|word| self.0[word].$method(other.0[word])))
            }
        }
    )*};
}

mod alternation;
mod family;
mod features;
mod flat;
mod induction;
mod instance;
mod mask;
mod search;
mod separate;
mod walks;
mod wide;

use twinproof_budget::{Budget, Stop};
use twinproof_checker::first_order::Invariant;
use twinproof_model::first_order::{Advice, Formula, TransitionSystem};

use self::alternation::Alternations;
pub use self::alternation::Quantifiers;
use self::family::Layout;
use self::flat::Flat;
use self::induction::Inductor;
use self::instance::{Instance, MEMBERS};
use self::search::{Search, Standing};

/// The integers that instances have.
const WINDOW: usize = 20;
/// The work that the checker first gets for an invariant.
const CHECKING_EFFORT: u64 = 1 << 22;

/// An invariant that has been through the checker. `None` means that this method has come to its end.
pub fn infer(
    original: &TransitionSystem,
    advice: &Advice,
    quantifiers: Quantifiers,
    budget: &Budget,
) -> Result<Option<Invariant>, Stop> {
    let mut flat = Flat::new(original);
    let stated = flat.goals().to_vec();
    flat.system = flat.system.in_window(WINDOW);
    let (system, alternations) = (&flat.system, Alternations::of(&flat.system, quantifiers));
    let layout = Layout::new(
        &system.vocabulary,
        features::features(system, &alternations, &advice.live),
        alternations,
        &advice.live,
    );
    let domain =
        system.vocabulary.stays_in_window(&Formula::And(layout.features.iter().map(|it| it.formula.clone()).collect()));
    let goals = stated.iter().map(|goal| system.vocabulary.stays_in_window(goal).implies(goal.clone()));
    let mut search = Search::new(system, layout, &domain, budget)?;
    search.axioms = advice.axioms.len();
    search.goals = search.axioms..search.axioms + stated.len();
    let pool = advice.lemmas.iter().chain(&advice.hints).flat_map(Formula::clauses);
    advice.axioms.iter().cloned().chain(goals).chain(pool).for_each(|formula| search.propose(formula, 0));
    if !(search.sample()? && search.sample()?) {
        return Ok(None);
    }
    let mut smaller = Inductor::new(Instance::new(system, MEMBERS - 1, budget)?, &domain, budget);
    if !search.close(&mut smaller)? {
        return Ok(None);
    }
    search.trim(&mut smaller)?;
    search.keep_proved_supports()?;
    let mut known = search.lemmas.len();
    let mut inductor = Inductor::new(Instance::new(system, MEMBERS, budget)?, &domain, budget);
    let mut effort = CHECKING_EFFORT;
    while search.close(&mut inductor)? {
        if std::mem::replace(&mut known, search.lemmas.len()) < known {
            search.trim(&mut inductor)?;
        }
        let mut needed = search.needed();
        needed.sort_unstable();
        tracing::debug!("{} of {} lemmas are inductive on the larger instance", needed.len(), search.lemmas.len());
        let formula = |&it: &usize| {
            if search.goals.contains(&it) { &stated[it - search.axioms] } else { &search.lemmas[it].formula }
        };
        let invariant = flat.invariant(&Vec::from_iter(needed.iter().map(formula)));
        let failing = match invariant.gap(original, &budget.with_fuel(effort)) {
            Ok(None) => return Ok(Some(invariant)),
            Ok(Some(gap)) => Some(gap.formula),
            Err(_) => budget.check().map(|()| None)?,
        };
        // What holds only on small instances goes. If that is not known, it is the last lemma that makes queries undecidable.
        let guessed = || needed.iter().filter(|&&it| it >= search.goals.end);
        let fails = |it: &&usize| {
            failing.as_ref().is_some_and(|failing| flat.invariant(&[formula(it)]).locations.concat().contains(failing))
        };
        let has_cycle = |it: &&usize| search.separator.layout.alternations.has_cycle(formula(it));
        match guessed().find(fails).or(guessed().rfind(has_cycle)).or(failing.as_ref().and(guessed().next_back())) {
            Some(&culprit) => search.drop_lemma(culprit, Standing::Refuted),
            None if failing.is_some() => break,
            None => effort *= 4,
        }
    }
    Ok(None)
}

/// The positions of the bits that are set.
fn ones<const WORDS: usize>(mut words: [u64; WORDS]) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let (at, word) = words.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let position = 64 * at + word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(position)
    })
}
