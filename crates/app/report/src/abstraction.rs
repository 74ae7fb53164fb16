//! The stories of opacity where the attacker reasons on an abstraction.

use twinproof_checker::abstraction::{Attack, Illustration, Level, Witness};
use twinproof_model::{Domain, Opacity};

use crate::{Section, Story, leak};

pub fn tell(opacity: &Opacity, witness: &Witness) -> Story {
    match witness {
        Witness::Attack(Attack { side, illustration: Some(Illustration { run, moment, known }), .. }) => {
            leak::of_run(opacity, run, *moment, *side == 0, "and then knows, among other things", known.iter().cloned())
        }
        Witness::Attack(_) => Story::new("An observation tells the observer the secret."),
        Witness::Cover(_) => leak::holds(opacity),
        Witness::Level(level) => safe_up_to(level),
    }
}

fn safe_up_to(level: &Level) -> Story {
    let what = match level.domain {
        Domain::Intervals => "intervals and remainders, one variable at a time",
        Domain::Predicates => "these predicates",
    };
    Story::new(format!(
        "There is no verdict. So far: the secret is safe from every attacker who is no more precise than one who \
         reasons with {what}. A more precise one may learn it."
    ))
    .with(Section::Listing(level.description.clone()))
}
