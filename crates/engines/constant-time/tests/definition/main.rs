//! The engine against a slow, direct reading of the definition: all pairs of runs of small programs.

mod programs;

use std::ops::ControlFlow;

use fastrand::Rng;
use programs::{DATA, INPUT_MASK, Program};
use twinproof_budget::Budget;
use twinproof_constant_time::{Undecided, decide};
use twinproof_machine::{Ending, Hook, LeakKind, Obstacle, Reg, Request, State, Task};
use twinproof_taint::{Method, Outcome, Witness, explore, verify};

const METHODS: [Method; 4] = [Method::Joins, Method::Cases, Method::Paths, Method::Full];
const WORK: u64 = 1 << 23;

/// `TWINPROOF_PROGRAMS` asks for more.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("TWINPROOF_PROGRAMS").map_or(count, |count| count.parse().unwrap())
}

#[derive(PartialEq)]
enum Event {
    Leaked(u64),
    Declassified(Vec<u8>),
}

struct Run {
    secret: u8,
    public: u8,
    events: Vec<Event>,
}

impl Hook for Run {
    fn request(&mut self, request: Request, _: u64, _: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        match request {
            Request::Secret => bytes[0] = self.secret,
            Request::Public => bytes[0] = self.public,
            Request::Declassify => self.events.push(Event::Declassified(bytes.to_vec())),
        }
        ControlFlow::Continue(())
    }

    fn leak(&mut self, _: LeakKind, _: u64, value: u64, _: &[u64]) -> ControlFlow<()> {
        self.events.push(Event::Leaked(value));
        ControlFlow::Continue(())
    }
}

fn run(task: &Task, secret: u8, public: u8, budget: &Budget) -> (Vec<Event>, State, Result<Ending, Obstacle>) {
    let (mut run, mut state) = (Run { secret, public, events: Vec::new() }, State::new(&task.image));
    let ending = state.run(task.entry, budget, &mut run);
    (run.events, state, ending)
}

/// Whether some pair leaks, and whether some run has a fault.
fn flaws(task: &Task, budget: &Budget) -> (bool, bool) {
    let (mut leaks, mut has_fault) = (false, false);
    for public in 0..=INPUT_MASK {
        let runs: Vec<_> = (0..=INPUT_MASK).map(|secret| run(task, secret, public, budget)).collect();
        has_fault |= runs.iter().any(|run| run.2.is_err());
        for (first, second) in runs.iter().flat_map(|first| runs.iter().map(move |second| (&first.0, &second.0))) {
            leaks |= matches!(first.iter().zip(second).find(|(a, b)| a != b), Some((Event::Leaked(_), _)));
        }
    }
    (leaks, has_fault)
}

fn proves(task: &Task, method: Method, budget: &Budget) -> bool {
    matches!(explore(task, method, WORK, &mut None, budget).unwrap(), Outcome::Proved(_))
}

fn probed(seed: u64) -> Task {
    let mut rng = Rng::with_seed(!seed);
    let bits = [1 << rng.u8(..8), 1 << rng.u8(..64), u64::MAX][rng.usize(..3)];
    Program::random(seed).leaking(Reg(rng.u16(..DATA)), bits).task()
}

#[test]
fn no_method_proves_a_program_that_leaks_or_has_a_fault() {
    let (budget, mut proofs) = (Budget::unlimited(), 0);
    for seed in seeds(400) {
        let task = probed(seed);
        let provers: Vec<_> = METHODS.into_iter().filter(|&method| proves(&task, method, &budget)).collect();
        assert!(provers.is_empty() || flaws(&task, &budget) == (false, false), "{provers:?} proved program {seed}");
        proofs += usize::from(provers.len() == METHODS.len());
    }
    assert!(proofs > 100, "only {proofs} programs were proved");
}

#[test]
fn no_method_rules_out_a_value_that_a_run_has() {
    let budget = Budget::unlimited();
    for seed in seeds(400) {
        let (program, mut rng) = (Program::random(seed), Rng::with_seed(!seed));
        let (_, state, ending) = run(&program.task(), rng.u8(..), rng.u8(..), &budget);
        if ending == Ok(Ending::End) {
            let register = Reg(rng.u16(..DATA));
            let task = program.faulting(register, state.get(register)).task();
            METHODS
                .into_iter()
                .for_each(|method| assert!(!proves(&task, method, &budget), "{method:?} proved program {seed}"));
        }
    }
}

#[test]
fn verdicts_are_right_and_their_witnesses_pass() {
    let (budget, mut open) = (Budget::unlimited(), Vec::new());
    for seed in seeds(150) {
        let task = probed(seed);
        let (leaks, has_fault) = flaws(&task, &budget);
        match decide(&task, &budget) {
            Ok(witness) => {
                assert_eq!(verify(&task, &witness, &budget), Ok(!leaks), "program {seed}");
                assert!(leaks || !has_fault, "program {seed}");
            }
            Err(Undecided::Obstacle(Obstacle::Fault(..))) => assert!(has_fault, "program {seed}"),
            Err(_) => open.push(seed),
        }
    }
    assert!(open.len() <= seeds(150).count() / 20, "{open:?} are undecided");
}

#[test]
fn false_witnesses_are_refused() {
    let budget = Budget::unlimited();
    let decided = |seed| Some((probed(seed), decide(&probed(seed), &budget).ok()?));
    let (_, proof) = (0..).filter_map(decided).find(|it| matches!(it.1, Witness::Proof(_))).unwrap();
    let leaky = |(task, witness)| if let Witness::Leaks(leaks) = witness { Some((task, leaks)) } else { None };
    let (task, leaks) = (0..).filter_map(decided).find_map(leaky).unwrap();
    assert!(verify(&task, &proof, &budget).is_err());
    assert!(verify(&task, &Witness::Leaks(Vec::new()), &budget).is_err());
    let edits: [fn(&mut twinproof_machine::Leak); 4] = [
        |leak| leak.instruction += 1,
        |leak| leak.values.swap(0, 1),
        |leak| leak.inputs[0].bytes[1] = leak.inputs[0].bytes[0].clone(),
        |leak| leak.inputs[1].bytes[1][0] ^= 1,
    ];
    for edit in edits {
        let mut leaks = leaks.clone();
        edit(&mut leaks[0]);
        assert!(verify(&task, &Witness::Leaks(leaks), &budget).is_err());
    }
}

#[test]
fn a_store_that_may_hit_a_byte_forgets_its_term() {
    let (task, budget) = (Program::overwriting().task(), Budget::unlimited());
    assert_eq!(flaws(&task, &budget), (true, false));
    assert!(!METHODS.into_iter().any(|method| proves(&task, method, &budget)));
}
