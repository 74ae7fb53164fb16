//! Attacks that are found on subsystems, and the proofs that they have no cover story, against the plain interpreter and
//! the complete engine.

use fastrand::Rng;
use twinproof::model::{EventSet, Halt, Interpreter, Label, Property, System, TAU};
use twinproof::{Budget, Evidence, Project, Request, Verdict};
use twinproof_budget::{Portfolio, Standing};
use twinproof_symbolic::{Problem, Word};
use twinproof_traces_smt::{Answer, race};

use crate::campaign::seeds;
use crate::random::{Plain, event_set, subset};
use crate::support::{load, load_unless, pick};

/// Automata and programs that share events, some of them with values.
fn members(rng: &mut Rng) -> String {
    let automata: String = ["A", "B"].iter().map(|name| Plain::random(rng, 3, true).text(name)).collect();
    let mut branch = || {
        let statements =
            ["emit a;", "emit b;", "emit v(x);", "x = any;", "x = any; emit v(x);", "emit tau;", "assume x != 1;"];
        format!("{{ {} {} }}", pick(rng, &statements), pick(rng, &statements[..3]))
    };
    let mut program = |name| {
        let branches = [(); 3].map(|()| branch()).join(" or ");
        format!("system {name} {{ event a, b, v(0..5); var x: 0..5 = 0; loop {{ choose {branches} }} }}\n")
    };
    let programs = program("P") + &program("Q");
    automata
        + &programs
        + "automaton V { init s; event v(1), v(3), v(4); s -> t on v(2); t -> s on a; t -> t on v(0); }\n"
}

fn composition(rng: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| pick(rng, &["A", "B", "Q", "V"]));
    match rng.u8(..4) {
        0 => "P".into(),
        1 => format!("P || {first}"),
        2 => format!("hide(P || {first}, {{{}}}) || {second}", pick(rng, &["a", "v", "b"])),
        _ => format!("P || {first} || {second}"),
    }
}

/// The direct reading: the sets of states after each letter.
fn spells(system: &System, word: &Word) -> bool {
    let mut plain = Interpreter::new(system, &Budget::unlimited());
    let mut states = plain.initial().unwrap();
    for (read, letter) in word.letters.iter().enumerate() {
        states =
            plain.reach(states, |label| label == TAU || read >= word.free_from && word.free.contains(label)).unwrap();
        states = plain.after(&states, letter).unwrap();
    }
    !states.is_empty()
}

#[test]
fn the_spelling_program_and_the_cone_agree_with_the_interpreter() {
    let (budget, mut counts) = (Budget::unlimited(), [0; 2]);
    for seed in seeds(60) {
        let rng = &mut Rng::with_seed(seed);
        let (text, name) = (members(rng), composition(rng));
        let project = Project::load(&Request { system: Some(name.clone()), ..Request::text(&text) }).unwrap();
        let mut labels = ["a", "b", "c", "v(0)", "v(2)", "v(3)"];
        rng.shuffle(&mut labels);
        let (free, others) = labels.split_at(rng.usize(..3));
        let letters: Vec<Label> = (0..rng.usize(1..4)).map(|_| pick(rng, others).into()).collect();
        let word = Word { free: EventSet::exactly(free), free_from: rng.usize(..2), letters };
        let system = project.system().unwrap();
        let cone = system.cone_of(&Vec::from_iter(word.letters.iter().map(|letter| &**letter)));
        let (is_spelt, case) = (spells(system, &word), format!("{:?} with {free:?} in {name}\n{text}", word.letters));
        assert_eq!(spells(&cone, &word), is_spelt, "{case}");
        let problem = Problem::new(&word.exclusion(system).unwrap(), &budget).unwrap();
        if let Ok(answer) = race(&problem, &[], Some(400_000), false, &budget) {
            assert_eq!(matches!(answer, Answer::Refuted(_)), is_spelt, "{case}");
            counts[usize::from(is_spelt)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count >= 10), "{counts:?}");
}

#[test]
fn attacks_on_subsystems_agree_with_the_complete_engine() {
    let (budget, mut found, mut missed) = (Budget::unlimited(), [0; 2], 0);
    let engine = |property: &Property, budget: &Budget| twinproof_inclusion::decide(property, false, budget);
    for seed in seeds(60) {
        let rng = &mut Rng::with_seed(seed);
        let (system, high) = (composition(rng), pick(rng, &["{a}", "{b}", "{v}"]));
        let property = match rng.u8(..5) {
            0 => format!("noninference({system}, high: {high})"),
            1 => format!("perfect_security({system}, high: {high})"),
            2 => format!("generalized_noninterference({system}, high: {{a, b}}, inputs: {{b}})"),
            3 => format!("deletion({system}, visible: {{v}}, confidential: {{b}}, corrections: future)"),
            _ => format!("included({system}, hide(Q || A, {}))", event_set(&subset(rng, 1))),
        };
        let text = format!("{}check it: {property};", members(rng));
        let Some(project) = load_unless(&text, &["could not fail", "no event", "is not an event"]) else { continue };
        let check = &project.checks()[0];
        let is_violated = engine(&check.property, &budget).unwrap().verdict == Verdict::Violated;
        for (number, method) in twinproof_sampling::methods(&check.property, &engine).into_iter().enumerate() {
            match Portfolio::of([method.with_fuel(Some(100_000))]).run(|_| (false, Standing::Final), &budget) {
                Ok(finding) => {
                    assert!(is_violated, "{text}");
                    assert_eq!(
                        project.certify(check, &finding.evidence.unwrap(), &budget),
                        Ok(Verdict::Violated),
                        "{text}"
                    );
                    found[number] += 1;
                }
                Err(halt) => {
                    assert!(matches!(halt, Halt::Stopped(_)), "{halt}\n{text}");
                    missed += usize::from(is_violated);
                }
            }
        }
    }
    assert!(found.iter().all(|count| *count >= 15) && 5 * missed < found[0] + found[1], "{found:?} {missed}");
}

#[test]
fn an_attack_does_not_carry_over_to_a_model_with_a_cover_story() {
    let model = |low: &str| {
        format!(
            "system S {{ event set(u32), get(u32); var x: u32 = 0;
            loop {{ choose {{ x = any; emit set(x); }} or {{ emit get(x); }} or {{ {low} }} }} }}
            check it: noninference(S, high: {{set}});"
        )
    };
    let (leaking, covered) =
        (load(&model("let y: u32 = any; emit get(y & 0);")), load(&model("let y: u32 = any; emit get(y ^ 77);")));
    let budget = Budget::unlimited();
    let evidence = leaking.run(&leaking.checks()[0], true, &budget).unwrap().evidence.unwrap();
    assert!(matches!(&evidence, Evidence::Attack(attack) if attack.exclusion.is_some() && attack.run.steps.len() == 2));
    assert_eq!(leaking.certify(&leaking.checks()[0], &evidence, &budget), Ok(Verdict::Violated));
    assert!(covered.certify(&covered.checks()[0], &evidence, &budget).is_err());
}

#[test]
fn an_insertion_of_too_many_values_is_never_proved() {
    let project = load(
        "system S { event h(u32), l; loop { choose { emit l; } or { emit h(0); } } }
        check it: insertion(S, visible: {l}, confidential: {h});",
    );
    let outcome = project.run(&project.checks()[0], true, &Budget::unlimited().with_fuel(1 << 20)).unwrap();
    assert_ne!(outcome.verdict, Verdict::Holds);
}
