//! The engines for networks against the plain interpreter, on random networks.

use twinproof::evidence::network::Witness;
use twinproof::model::network::{Claim, Goal, Interpreter, Move, State};
use twinproof::model::{Expr, Halt, Numbered, Property, evaluate};
use twinproof::{Budget, Evidence, Outcome, Project, Request, Verdict};
use twinproof_explicit::Space;

use super::generate::Generator;
use crate::campaign::{Campaign, seeds};
use crate::support::load;

const SIZES: &str = "up_to: {Node: 2, Peer: 3}";
/// Networks with more states are passed over.
const MOST_STATES: usize = 1200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    Holds,
    /// After so many steps.
    Violated(usize),
    Fault,
}

pub fn claim(project: &Project, check: usize) -> &Claim {
    let Property::Network(claim) = &project.checks()[check].property else { panic!("it is about a network") };
    claim
}

pub fn sized(claim: &Claim) -> Claim {
    claim.sized(claim.up_to.as_ref().unwrap()).unwrap()
}

fn condition(claim: &Claim) -> &Expr {
    let Goal::Invariant(condition) = &claim.goal else { panic!("it is an invariant") };
    condition
}

/// Level by level, with the plain interpreter. A violation goes before a fault in the same level.
pub fn plainly(claim: &Claim) -> Option<(Truth, Numbered<State>)> {
    let (claim, budget) = (sized(claim), Budget::unlimited());
    let interpreter = Interpreter::new(&claim.network, claim.schedule, &budget);
    let (mut states, mut first): (Numbered<State>, _) = (interpreter.initial().unwrap().into_iter().collect(), 0);
    for steps in 0.. {
        let (level, mut has_fault) = (std::mem::replace(&mut first, states.len())..states.len(), false);
        for number in level {
            let state = &states[number];
            match evaluate(condition(&claim), &state[..])
                .map(|truth| truth.as_bool().then(|| interpreter.successors(state)))
            {
                Ok(None) => return Some((Truth::Violated(steps), states)),
                Ok(Some(Ok(next))) => states.extend(next.into_iter().map(|(_, state)| state)),
                _ => has_fault = true,
            }
            if states.len() > MOST_STATES {
                return None;
            }
        }
        if has_fault || first == states.len() {
            return Some((if has_fault { Truth::Fault } else { Truth::Holds }, states));
        }
    }
    None
}

pub fn run(project: &Project, check: usize) -> (Truth, Option<Outcome>) {
    match project.run(&project.checks()[check], false, &Budget::unlimited()) {
        Ok(outcome) => match (&outcome.evidence, outcome.verdict) {
            (Some(Evidence::Network(Witness::Counterexample(found))), _) => {
                (Truth::Violated(found.run.steps.len()), Some(outcome))
            }
            (_, Verdict::Holds) => (Truth::Holds, Some(outcome)),
            _ => panic!("{}", outcome.story.summary),
        },
        Err(error) if error.to_string().contains("the model has a fault") => (Truth::Fault, None),
        Err(error) => panic!("{error}"),
    }
}

fn state_count(outcome: &Outcome) -> Option<usize> {
    outcome.notes[0].strip_prefix("There are ")?.split(' ').next()?.replace(',', "").parse().ok()
}

/// A network with one invariant, checked without symmetry and then with it.
fn sample(seed: u64) -> (String, Project) {
    let schedule = ["interleaved", "synchronous", "interleaved", "asynchronous"][seed as usize % 4];
    let mut generator = Generator::new(seed, schedule != "interleaved");
    let (network, invariant) = (generator.network(), generator.invariant());
    let arguments = format!("N, {SIZES}, schedule: {schedule}, condition: {invariant}");
    let text =
        format!("{network}\ncheck a: invariant({arguments}, symmetry: false);\ncheck b: invariant({arguments});");
    let project = load(&text);
    (text, project)
}

#[test]
fn the_search_agrees_with_the_interpreter_and_symmetry_changes_no_verdict() {
    let (mut held, mut violated, mut faulty, mut reduced) = (0, 0, 0, 0);
    for (text, project) in seeds(300).map(sample) {
        let Some((truth, states)) = plainly(claim(&project, 0)) else { continue };
        let [(whole, plain), (symmetric, few)] = [0, 1].map(|check| run(&project, check));
        assert_eq!((whole, symmetric), (truth, truth), "{text}");
        match truth {
            Truth::Holds => held += 1,
            Truth::Violated(_) => violated += 1,
            Truth::Fault => faulty += 1,
        }
        if let Some(count) = plain.as_ref().filter(|_| truth == Truth::Holds).and_then(state_count) {
            assert_eq!(count, states.len(), "{text}");
            reduced += usize::from(state_count(&few.unwrap()) < Some(count));
        }
    }
    println!("campaign: a network with and without symmetry: {} compared ({held} hold)", held + violated + faulty);
    assert!(held > 30 && violated > 30 && faulty > 10 && reduced > 10, "{held} {violated} {faulty} {reduced}");
}

#[test]
fn the_first_order_system_has_every_violation_and_fault_of_the_network() {
    let (mut refuted, budget) = (0, Budget::unlimited());
    for (text, project) in (300..380).map(sample) {
        let claim = claim(&project, 0);
        if let Some((Truth::Violated(_) | Truth::Fault, _)) = plainly(claim) {
            let system = claim.network.first_order(claim.schedule, condition(claim)).unwrap();
            assert!(twinproof_first_order::refute(&system, &budget).unwrap().is_some(), "{text}");
            refuted += 1;
        }
    }
    assert!(refuted > 20, "{refuted}");
}

#[test]
fn as_an_event_system_a_network_has_the_same_states_and_faults() {
    let mut compared = 0;
    for seed in 0..60 {
        let text =
            format!("{}\ncheck a: invariant(N, {SIZES}, condition: true);", Generator::new(seed, false).network());
        let request = Request { system: Some(format!("bounded(N, {SIZES})")), ..Request::text(&text) };
        let project = Project::load(&request).unwrap();
        let Some((truth, states)) = plainly(claim(&project, 0)) else { continue };
        match Space::new(project.system().unwrap(), &Budget::unlimited()) {
            Ok(mut space) => {
                let count = space.explore().unwrap().state_count();
                // A program also forgets what a mutation holds and never reads.
                let is_plain = claim(&project, 0).network.mutations.iter().all(|mutation| mutation.held.is_empty());
                assert!(
                    truth == Truth::Holds && count <= states.len() && (count == states.len() || !is_plain),
                    "{text}"
                );
            }
            Err(halt) => assert!(matches!(halt, Halt::Failed(_)) && truth == Truth::Fault, "{text}"),
        }
        compared += 1;
    }
    assert!(compared > 20, "{compared}");
}

/// Each violation is replayed, so a wrong `holds` shows as a disagreement between the two logics.
#[test]
fn ltl_and_ctl_agree_where_they_say_the_same() {
    let (mut held, mut violated) = (0, 0);
    for seed in seeds(70) {
        let mut generator = Generator::new(seed, false);
        let (network, [p, q]) = (generator.network(), generator.about_peer());
        let (linear, branching) = match seed % 5 {
            0 => (format!("always {p}"), format!("!EF(!{p})")),
            1 => (format!("always ({p} ==> eventually {q})"), format!("AG({p} ==> AF({q}))")),
            2 => (format!("{p} until {q}"), format!("AU({p}, {q})")),
            3 => (format!("{p} unless ((next {q}) && false)"), format!("AG({p})")),
            _ => (format!("next always eventually {p}"), format!("!EX(EU(true, EG(!{p})))")),
        };
        let word = if seed % 3 == 0 { "exists" } else { "forall" };
        let text = format!(
            "{network}
            check a: invariant(N, {SIZES}, condition: true);
            check b: each_topology(N, {SIZES}, formula: {word} p: Peer :: {linear});
            check c: each_topology(N, {SIZES}, formula: {word} p: Peer :: {branching}, symmetry: false);"
        );
        let project = load(&text);
        if plainly(claim(&project, 0)).is_some_and(|(truth, _)| truth == Truth::Holds) {
            let [linear, branching] = [1, 2].map(|check| run(&project, check).0);
            assert!(
                linear == branching || linear == Truth::Fault || branching == Truth::Fault,
                "{linear:?} {branching:?}\n{text}"
            );
            held += usize::from(linear == Truth::Holds);
            violated += usize::from(matches!(linear, Truth::Violated(_)));
        }
    }
    println!("campaign: LTL and CTL on topologies: {} compared ({held} hold)", held + violated);
    assert!(held > 5 && violated > 5, "{held} {violated}");
}

/// The steps of processes and the mutations that start, as notes name them.
fn taken(claim: &Claim, states: &Numbered<State>) -> Numbered<String> {
    let (claim, budget) = (sized(claim), Budget::unlimited());
    let (network, interpreter) = (&claim.network, Interpreter::new(&claim.network, claim.schedule, &budget));
    let moves = states.iter().flat_map(|state| interpreter.successors(state).unwrap());
    let names = moves.flat_map(|(taken, _)| match taken {
        Move::Processes(steps) => {
            steps.iter().map(|it| format!("the step `{}`", network.processes[it.process].steps[it.step].name)).collect()
        }
        Move::Mutation { mutation, .. } => vec![format!("the mutation `{}`", network.mutations[mutation].name)],
    });
    names.collect()
}

#[test]
fn bounds_agree_with_all_sizes_with_the_event_system_and_with_what_notes_say() {
    let (mut campaign, mut unused) = (Campaign::default(), 0);
    for (text, project) in seeds(40).map(sample) {
        let Some((truth, states)) = plainly(claim(&project, 0)) else { continue };
        let (model, property) = text.rsplit_once("check b: ").unwrap();
        campaign.model = model[..model.find("check a:").unwrap()].to_owned();
        let (property, (_, condition)) = (property.trim_end_matches(';'), property.split_once("condition: ").unwrap());
        let opposite = format!("condition: !({}", condition.replace(");", "))"));
        let (bounded, unbounded) = (campaign.ask(property), campaign.ask(property.replace(&format!("{SIZES}, "), "")));
        campaign.implies("all sizes and bounds", &unbounded, &bounded);
        let reachable = property[..property.find("condition: ").unwrap()].replace("invariant", "reachable") + &opposite;
        campaign.same("an invariant and reachable on a network", &bounded, &!campaign.ask(reachable));
        if property.contains("interleaved") {
            let as_events = campaign.ask(format!("reachable(bounded(N, {SIZES}), {opposite}"));
            campaign.same("a network and its event system", &bounded, &!as_events);
        }
        campaign.repeats("one thread and two on networks", &bounded);

        let Some(Outcome { notes, .. }) = bounded.outcome.filter(|_| truth == Truth::Holds) else { continue };
        let (taken, notes) = (taken(claim(&project, 0), &states), notes.concat());
        for step in ["s0", "s1", "tick"].map(|name| format!("the step `{name}`")) {
            assert_ne!(taken.contains(&step), notes.contains(&step), "{text}");
            unused += usize::from(notes.contains(&step));
        }
        let all_notes = notes + &unbounded.outcome.map(|outcome| outcome.notes.concat()).unwrap_or_default();
        assert!(!taken.iter().any(|name| all_notes.replace("of the mutation", "").contains(name)), "{text}");
    }
    assert!(unused > 0);
    campaign.finish();
}
