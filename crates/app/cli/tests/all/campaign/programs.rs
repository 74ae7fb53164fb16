//! `reachable` on programs against a trace formula, and one thread against two.

use fastrand::Rng;

use super::{Campaign, seeds};
use crate::programs::random;

#[test]
fn reachable_agrees_with_an_invariant() {
    let mut campaign = Campaign::default();
    for seed in seeds(16) {
        let rng = &mut Rng::with_seed(seed);
        // A secret with one value has nothing to leak.
        let program = random::small(rng).replace("x: 0..=2 = 0", "x: 0..=2").replace("x: 0..=2 = 1", "x: 0..=2");
        // `reachable` also looks at the start.
        campaign.model = format!("system P {}", program.replace("var y: 0..=2 = 0;", "var y: 0..=2 = 0; observe;"));
        let timing = campaign.ask("constant_time(P, secret: {x})");
        campaign.repeats("one thread and two on programs", &timing);

        let [x, y] = [(); 2].map(|()| rng.u8(..3));
        let reachable = campaign.ask(format!("reachable(P, condition: x == {x} && y >= {y})"));
        let invariant =
            campaign.ask(format!("hinted(forall a in P :: always (a.x != {x} || a.y < {y}), invariant: true)"));
        campaign.same("reachable by explicit search and an invariant by terms", &reachable, &!invariant);
    }
    campaign.finish();
}
