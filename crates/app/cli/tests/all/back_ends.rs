//! The lowered form, and each back end of it, against constant folding and the plain interpreter.

use std::cell::RefCell;

use fastrand::Rng;
use twinproof::model::program::Instruction;
use twinproof::model::{BigInt, Type, Value};
use twinproof::{Budget, Project, Request};
use twinproof_bdd::Manager;
use twinproof_bits::{Blaster, Gates, Number};
use twinproof_checker::programs::{Choices, Run};
use twinproof_explicit::Compiled;
use twinproof_explicit::packed::{Compiler, Layout, Place};
use twinproof_ir::{Dependence, Dialect, Pauses, Sort, System, Term, WordOp};
use twinproof_sat::Circuit;

use crate::random::program;
use crate::terms::random;

const TYPES: [Type; 5] = [
    Type::Range { low: -6, high: 9 },
    Type::Range { low: -6, high: 9 },
    Type::Word { bits: 3, signed: false },
    Type::Word { bits: 3, signed: false },
    Type::Bool,
];

/// That two random terms, with the operators that SMT-LIB lacks on top, are in order.
fn random_formula(system: &System, rng: &mut Rng) -> Term {
    let (terms, leaves) = (&system.terms, std::array::from_fn(|id| system.variables[id].term));
    let [a, b, c, d] = [(); 4].map(|()| random(terms, &leaves, Sort::Int, 3, rng));
    let op = rng.choice([WordOp::And, WordOp::Or, WordOp::Xor, WordOp::ShiftLeft, WordOp::ShiftRight]).unwrap();
    let table = terms.table(&[terms.on_bits(op, a, leaves[0]), b, c]);
    terms.at_most(terms.load(table, terms.modulo(d, terms.integer(4))), leaves[1])
}

fn free<'g, G: Gates>(gates: &'g G, ty: &Type, mut fresh: impl FnMut() -> G::Bit) -> Number<'g, G> {
    let stored = Number::unsigned(gates, (0..ty.bits() as usize).map(|_| fresh()));
    stored.plus(&stored.like(ty.bounds().unwrap().0))
}

#[test]
fn packed_words_diagrams_and_circuits_compute_what_folding_does() {
    let (budget, rng, mut held) = (Budget::unlimited(), &mut Rng::with_seed(1), 0);
    for _ in 0..300 {
        let system = System::new(TYPES.map(|ty| (String::new(), ty)), Dialect::Finite, &budget);
        let (terms, formula) = (&system.terms, random_formula(&system, rng));
        let layout = Layout::new(TYPES.into(), |_| Place::State);
        let packed = Compiler::new(&system, &layout).formula(formula);
        let position = |variable| system.variables.iter().position(|it| it.term == variable).unwrap();

        let manager = Manager::new(&budget);
        let in_diagrams = TYPES.map(|ty| free(&manager, &ty, || manager.var(manager.add_pairs(1)[0])));
        let mut blaster = Blaster::new(&manager, terms);
        blaster.expect(&[formula]);
        let diagram = blaster.formula(formula, &mut |variable| in_diagrams[position(variable)].clone());

        let circuit = RefCell::new(Circuit::new(&budget));
        let in_circuit = TYPES.map(|ty| free(&circuit, &ty, || circuit.borrow_mut().fresh()));
        let wire =
            Blaster::new(&circuit, terms).formula(formula, &mut |variable| in_circuit[position(variable)].clone());

        for _ in 0..8 {
            let numbers = TYPES.map(|ty| ty.bounds().map(|(low, high)| rng.i128(low..=high)).unwrap());
            let constant = |term, number| match terms.sort(term) {
                Sort::Bool => terms.truth(number == 1),
                sort => terms.constant(number, sort),
            };
            let constants = system.variables.iter().zip(numbers).map(|(it, n)| (it.term, constant(it.term, n)));
            let holds = terms.model(constants).holds(formula);
            let values: Vec<Value> =
                TYPES.iter().zip(numbers).map(|(ty, number)| ty.assemble(&mut || number)).collect();
            let point: Vec<_> =
                in_diagrams.iter().zip(numbers).map(|(it, number)| it.equals(&it.like(number))).collect();
            let mut assumed: Vec<_> =
                in_circuit.iter().zip(numbers).map(|(it, number)| it.equals(&it.like(number))).collect();
            assumed.push(wire);
            let found = [
                packed.holds(&layout.encode(&values).unwrap()).unwrap(),
                manager.all(&point).meets(&diagram),
                circuit.borrow_mut().solve(&assumed).unwrap(),
            ];
            assert_eq!(found, [holds; 3], "{} at {numbers:?}", terms.text(&[formula]));
            held += usize::from(holds);
        }
    }
    assert!((600..1800).contains(&held), "{held}");
}

fn load(text: &str) -> twinproof::model::System {
    Project::load(&Request { system: Some("P".into()), ..Request::text(text) }).unwrap().system().unwrap().clone()
}

#[test]
fn a_concrete_run_makes_the_observations_of_the_plain_interpreter() {
    let (budget, mut compared) = (Budget::unlimited(), 0);
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let text = program(rng, "P").replace("emit a;", "observe;").replace("emit b;", "observe;");
        let program = load(&text).code().unwrap().clone();
        let (mut values, mut states) = (Vec::new(), Vec::new());
        let choose = |at: usize| {
            let value = match &program.instructions[at] {
                Instruction::Havoc { target, .. } => rng.choice(Vec::from_iter(target.ty.values().unwrap())).unwrap(),
                choice => Value::Int(BigInt::from(rng.usize(..choice.successors().len()))),
            };
            values.push_mut(value).clone()
        };
        let compiled = Compiled::new(&program, Pauses::Observations, &budget).unwrap();
        _ = compiled.follow(choose, |state| (states.push(state), states.len() < 12).1, &budget.with_fuel(5000));
        if !states.is_empty() {
            let plain = Run::follow(&program, &[Choices { values, times: 1 }], states.len(), &budget, |_| {});
            assert_eq!(plain.unwrap(), Some(states), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn a_lowered_program_has_a_text_a_cone_and_a_check() {
    let system = load(
        "system P { event e(0..4); var t: [0..4; 2] = [0, 1]; var idle: u8 = 0; var i: 0..3 = any; idle = idle + 1; emit e(t[i]); }",
    );
    let mut lowered = System::of_program(system.code().unwrap(), Pauses::Events, &Budget::unlimited()).unwrap();
    insta::assert_snapshot!(lowered);
    assert_eq!(Vec::from_iter(Dependence::of(&lowered).cone([]).ones()), [0, 2]);
    assert_eq!(lowered.check(), Ok(()));
    lowered.locations[0].steps[0].updates[0].1 = Term::TRUE;
    assert_eq!(lowered.check(), Err("at 0, an update does not fit its variable".into()));
}
