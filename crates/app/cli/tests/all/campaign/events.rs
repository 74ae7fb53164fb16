//! Questions about one automaton, put to the inclusion search, the games, both engines for trace formulas and `reachable`.

use fastrand::Rng;

use super::{Campaign, seeds};
use crate::random::{Plain, TAU, event_set, state_set, subset};

/// All its states are final.
fn automaton(rng: &mut Rng) -> Plain {
    let cycles = rng.bool();
    let automaton = Plain::random(rng, 6, cycles);
    Plain { finals: automaton.named_states(), ..automaton }
}

fn without(automaton: &Plain, events: &[usize]) -> Plain {
    let transitions = automaton.transitions.iter().copied().filter(|(_, event, _)| !events.contains(event)).collect();
    Plain { transitions, ..automaton.clone() }
}

fn others(events: &[usize]) -> Vec<usize> {
    (0..TAU).filter(|event| !events.contains(event)).collect()
}

/// A program that observes the `seen` events of the automaton, and can observe an end in each of its final states.
fn observed(automaton: &Plain, name: &str, seen: &[usize]) -> String {
    let among =
        |states: &[usize]| states.iter().map(|state| format!("at == {state} || ")).collect::<String>() + "false";
    let step = |(source, event, target): &(usize, usize, usize)| {
        let shown = if seen.contains(event) { format!("last = {event}; observe;") } else { String::new() };
        format!("{{ assume at == {source}; at = {target}; {shown} }} or ")
    };
    format!(
        "system {name} {{ var at: 0..=9; var last: 0..=5 = 4; assume {}; observe;
           loop {{ choose {} {{ assume {}; last = 5; observe; break; }} }} }}\n",
        among(&automaton.initial),
        automaton.transitions.iter().map(step).collect::<String>(),
        among(&automaton.finals)
    )
}

const LOOKS_ALIKE: &str = "forall a in Real :: exists b in Cover :: always a.last == b.last";

/// Both sides as automata and as programs, and the inclusion of what is `seen` of them.
fn encoded(whole: &Plain, [real, cover]: [&Plain; 2], seen: &[usize]) -> (String, String) {
    let programs = observed(real, "Real", seen) + &observed(cover, "Cover", seen);
    let hidden = event_set(&others(seen));
    (
        whole.text("T") + &real.text("A") + &cover.text("B") + &programs,
        format!("included(hide(A, {hidden}), hide(B, {hidden}))"),
    )
}

#[test]
fn policies_agree_with_inclusion_games_and_trace_formulas() {
    let mut campaign = Campaign::default();
    for seed in seeds(60) {
        let rng = &mut Rng::with_seed(seed);
        let (automaton, secret) = (automaton(rng), vec![rng.usize(..2)]);
        let visible: Vec<usize> = others(&secret).into_iter().filter(|_| rng.u8(..4) > 0).collect();
        let (model, inclusion) = encoded(&automaton, [&automaton, &without(&automaton, &secret)], &visible);
        campaign.model = model;
        let view = format!("T, visible: {}, confidential: {}", event_set(&visible), event_set(&secret));
        let removal = campaign.ask(format!("removal({view}, corrections: anywhere)"));
        campaign.same("removal and inclusion", &removal, &campaign.ask(&inclusion));
        campaign.same("removal and a trace formula", &removal, &campaign.ask(LOOKS_ALIKE));
        let sides =
            inclusion.replace("included", "simulation").replace("hide(", "determinize(hide(").replace("})", "}))");
        campaign.same("removal and simulation of subset automata", &removal, &campaign.ask(sides));
        let incremental = campaign.ask(format!("incremental_noninference({view})"));
        campaign.implies("the incremental formula and removal", &incremental, &removal);
        if automaton.transitions.iter().all(|(source, _, target)| source < target) {
            let complete = campaign.ask(format!("removal({view}, corrections: anywhere, termination: sensitive)"));
            campaign.same("removal with and without termination", &removal, &complete);
        }
        let admissible = format!(", admissible: {}", event_set(&subset(rng, TAU)));
        for (respects, policy, more) in
            [("forwards", "deletion", ""), ("backwards", "insertion", ""), ("backwards", "insertion", &admissible)]
        {
            let unwinding = campaign.ask(format!("unwinding({view}, respects: {respects}{more})"));
            let policy = campaign.ask(format!("{policy}({view}, corrections: future{more})"));
            campaign.implies("unwinding and its policy", &unwinding, &policy);
        }
        campaign.repeats("one thread and two on policies", &removal);
        campaign.repeats("one thread and two on games", &incremental);
    }
    campaign.finish();
}

#[test]
fn opacity_agrees_with_inclusion_and_trace_formulas() {
    let mut campaign = Campaign::default();
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let (automaton, seen) = (automaton(rng), subset(rng, TAU));
        let (secret, public): (Vec<usize>, Vec<usize>) = automaton.finals.iter().partition(|_| rng.u8(..4) == 0);
        let is_initial = seed % 3 == 0;
        let side = |states: &Vec<usize>| match is_initial {
            true => Plain { initial: states.clone(), ..automaton.clone() },
            false => Plain { finals: states.clone(), ..automaton.clone() },
        };
        if secret.is_empty() || public.is_empty() {
            continue;
        }
        let (model, inclusion) = encoded(&automaton, [&side(&secret), &side(&public)], &seen);
        campaign.model = model;
        let arguments = format!("T, secret: {}, observable: {}", state_set(&secret), event_set(&seen));
        let opacity = campaign.ask(match is_initial {
            true => format!("initial_opacity({arguments}, initial: {})", state_set(&automaton.finals)),
            false => format!("opacity({arguments})"),
        });
        let formula = campaign.ask(LOOKS_ALIKE);
        campaign.same("opacity and inclusion", &opacity, &campaign.ask(inclusion));
        campaign.same("opacity and a trace formula", &opacity, &formula);
        campaign.repeats("one thread and two on trace formulas", &formula);

        let (set, never) = (state_set(&secret), "with a in T :: nu X :: [a._] X && !a.");
        let reachable = campaign.ask(format!("reachable(T, condition: {set})"));
        campaign.same("reachable and a fixpoint", &reachable, &!campaign.ask(format!("{never}{set}")));
        let invariant = campaign.ask(format!("forall a in T :: always !a.{set}"));
        campaign.same("reachable and a trace formula", &reachable, &!invariant);
    }
    campaign.finish();
}
