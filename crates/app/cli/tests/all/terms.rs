//! Simplification, printing and projection against Z3 and against trying all values.

use fastrand::Rng;
use twinproof::model::Halt;
use twinproof_budget::{Budget, Limits, Stop};
use twinproof_ir::{Sort, Term, Terms, WORD_OPS};
use twinproof_smt::{Answer, Backend, Solver, UNLIMITED};
use twinproof_symbolic::{Clause, Horn};
use twinproof_traces_smt::alternation::{Alternation, Validity};
use twinproof_traces_smt::horn::{Solution, solve_horn};

const WORD: Sort = Sort::Bits(3);

/// A term over these leaves, which are two integers, two words and a truth value.
pub fn random(terms: &Terms, leaves: &[Term; 5], sort: Sort, depth: usize, rng: &mut Rng) -> Term {
    let (pick, small) = (rng.usize(..8), rng.i32(-4..5));
    let (op, _) = WORD_OPS[rng.usize(..WORD_OPS.len() - 2)];
    let mut next = |sort| random(terms, leaves, sort, depth.saturating_sub(1), rng);
    match (sort, pick) {
        (Sort::Bool, _) if depth == 0 => leaves[4],
        (_, 0..3) if depth == 0 => terms.constant(small, sort),
        _ if depth == 0 => leaves[pick % 2 + 2 * usize::from(sort == WORD)],
        (_, 0) => terms.ite(next(Sort::Bool), next(sort), next(sort)),
        (Sort::Bool, 1) => terms.or(next(sort), next(sort)),
        (Sort::Bool, 2) => terms.not(terms.equal(next(sort), next(sort))),
        (Sort::Bool, 3) => terms.equal(next(Sort::Int), next(Sort::Int)),
        (Sort::Bool, 4) => terms.equal(next(WORD), next(WORD)),
        (Sort::Bool, 5) => terms.word(WORD_OPS[13 + small as usize % 2].0, next(WORD), next(WORD)),
        (Sort::Bool, _) => terms.at_most(next(Sort::Int), next(Sort::Int)),
        (Sort::Int, 1) => terms.multiply(next(sort), next(sort)),
        (Sort::Int, 2) => terms.divide(next(sort), next(sort)),
        (Sort::Int, 3) => terms.modulo(next(sort), next(sort)),
        (Sort::Int, 4) => terms.natural(next(WORD)),
        (Sort::Int, 5) => terms.subtract(next(sort), next(sort)),
        (Sort::Int, _) => terms.add(next(sort), next(sort)),
        (_, 1) => terms.truncate(next(Sort::Int), 3),
        _ => terms.word(op, next(sort), next(sort)),
    }
}

fn leaves(terms: &Terms) -> [Term; 5] {
    [("x", Sort::Int), ("y", Sort::Int), ("u", WORD), ("w", WORD), ("p", Sort::Bool)]
        .map(|(name, sort)| terms.variable(name, sort))
}

#[test]
fn simplified_terms_mean_what_folding_and_z3_say() {
    compare_with_folding();
}

#[test]
#[ignore = "needs cvc5"]
fn simplified_terms_mean_what_folding_and_cvc5_say() {
    Backend::Cvc5.serve(compare_with_folding);
}

fn compare_with_folding() {
    let solver = Solver::new(&Budget::unlimited());
    let (terms, rng) = (&solver.terms, &mut Rng::with_seed(1));
    let variables = leaves(terms);
    for round in 0..3000 {
        let small = |variable| terms.constant(rng.i32(-5..6), terms.sort(variable));
        let mut values = variables.map(small);
        values[4] = terms.truth(rng.bool());
        let sort = [Sort::Bool, Sort::Int, WORD][round % 3];
        let folded = random(terms, &values, sort, 3, &mut rng.clone());
        let term = random(terms, &variables, sort, 3, rng);
        assert_eq!(terms.instance(term, &variables, &values), folded, "{}", terms.text(&[term]));
        let read = terms.parse(&terms.text(&[term]), &variables).unwrap()[0];
        assert_eq!(terms.instance(read, &variables, &values), folded);
        if round % 10 == 0 {
            let fixed = terms.all(variables.iter().zip(values).map(|(variable, value)| terms.equal(*variable, value)));
            assert!(solver.is_unsat(&[fixed, terms.not(terms.equal(term, folded))], UNLIMITED).unwrap());
            assert!(matches!(solver.solve(&[fixed, terms.equal(term, folded)], UNLIMITED), Ok(Answer::Sat(_))));
        }
    }
}

#[test]
fn each_operator_is_read_as_the_standard_defines_it() {
    let terms = Terms::default();
    for claim in [
        "(= (div (- 7) 2) (- 4) (- (div (- 7) (- 2))))",
        "(= (mod (- 7) 2) (mod (- 7) (- 2)) 1)",
        "(and (< 1 2 3) (not (< 1 3 2)) (>= 3 3 2) (not (= 1 1 2)) (distinct 1 2))",
        "(and (=> false true false) (not (=> true true false)) (xor true true true))",
        "(= (- 5 2 1) (abs (- 2)))",
        "(let ((a 1) (b 2)) (let ((a b) (b a)) (= (- a b) 1)))",
        "(= (bvudiv #x05 #x00) (bvsdiv #x05 #x00) (bvneg #x01) #xFF)",
        "(= (bvsdiv #xfb #x00) (bvurem #x01 #x00) (bvsrem #x07 #xfe) (_ bv257 8))",
        "(and (= (bvshl #b011 #b111) (bvlshr #b100 #b011) #b000) (= (bvashr #b100 #b111) #b111))",
        "(and (bvugt #xff #x01) (bvsgt #x01 #xff) (bvuge #x01 #x01) (bvsge #x00 #x80))",
        "(= (bv2nat ((_ int2bv 4) (- 1))) (bv2nat ((_ extract 7 4) #xf0)) 15)",
    ] {
        assert_eq!(terms.parse(&format!("({claim})"), &[]), Some(vec![Term::TRUE]), "{claim}");
    }
}

#[test]
fn alternations_agree_with_trying_all_values() {
    let solver = Solver::new(&Budget::unlimited());
    let (terms, rng) = (&solver.terms, &mut Rng::with_seed(2));
    let variables @ [x, y, u, w, p] = leaves(terms);
    let rows = |sorts: [Sort; 2]| (0..3).flat_map(move |a| (0..8).map(move |b| [(a, sorts[0]), (b, sorts[1])]));
    let rows: Vec<_> =
        rows([Sort::Int, WORD]).map(|row| row.map(|(value, sort)| terms.constant(value, sort))).collect();
    for _ in 0..60 {
        let goal = terms.all([terms.within(y, 0, 2), p, random(terms, &variables, Sort::Bool, 3, rng)]);
        let is_met =
            |goal| rows.iter().any(|&[a, b]| terms.instance(goal, &[y, w, p], &[a, b, Term::TRUE]) == Term::TRUE);
        let (mut alternation, premise) = (Alternation::new(vec![y, w, p], goal), terms.within(x, 0, 2));
        match alternation.decide(premise, 100, UNLIMITED, &solver).unwrap() {
            Validity::Refuted(model) => assert!(!is_met(terms.substitution(model.pairs(&[x, u])).apply(goal))),
            Validity::Valid => {
                let played = terms.instance(goal, &[y, w, p], &alternation.strategy(&solver));
                assert!(rows.iter().all(|row| terms.instance(played, &[x, u], row) == Term::TRUE));
            }
            Validity::Unknown => panic!("{} is finite", terms.text(&[goal])),
        }
    }
}

#[test]
fn repeated_squaring_ends_and_only_a_model_gives_it_a_value() {
    let terms = Terms::default();
    let (x, two) = (terms.fresh(Sort::Int), terms.integer(2));
    let squared = |times| (0..times).fold(x, |so_far, _| terms.multiply(so_far, so_far));
    assert_eq!(terms.model([(x, two)]).value(squared(19)).bits(), (1 << 19) + 1);
    assert_eq!(terms.model([(x, two)]).constant(squared(64)), terms.integer(0));
    assert_eq!(terms.value(terms.instance(squared(64), &[x], &[two])), None);
}

#[test]
fn a_projection_ends_with_its_budget() {
    let terms = Terms::default();
    let chain = [0; 50].map(|_| terms.fresh(Sort::Int));
    let formula = terms.all(chain.windows(2).map(|pair| terms.equal(pair[0], pair[1])));
    let project = |checks| terms.project(formula, &chain, &terms.model([]), &Budget::unlimited().with_fuel(checks));
    assert!(project(10).is_err() && project(1000).is_ok());
}

#[test]
fn horn_clauses_give_an_invariant() {
    let solver = Solver::new(&Budget::unlimited());
    let (terms, x) = (&solver.terms, solver.terms.fresh(Sort::Int));
    let counter = |bad: i32| Horn {
        predicates: vec![vec![x]],
        clauses: vec![
            Clause { from: None, guard: Term::TRUE, to: Some((0, vec![terms.integer(0)])) },
            Clause { from: Some(0), guard: terms.within(x, 0, 8), to: Some((0, vec![terms.add(x, terms.integer(3))])) },
            Clause { from: Some(0), guard: terms.at_most(terms.integer(bad), x), to: None },
        ],
    };
    let Solution::Found(found) = solve_horn(&solver, &counter(12), UNLIMITED).unwrap() else { panic!("12 is too far") };
    let at = |value: i32| terms.instance(found[0], &[x], &[terms.integer(value)]);
    assert_eq!([at(9), at(12)], [Term::TRUE, Term::FALSE]);
    assert!(matches!(solve_horn(&solver, &counter(9), UNLIMITED).unwrap(), Solution::Impossible));
}

#[test]
fn a_question_that_is_too_hard_ends_with_its_effort_or_its_budget() {
    let ask = |effort, time| {
        let solver = Solver::new(&Budget::new(&Limits { time, ..Limits::default() }));
        let terms = &solver.terms;
        let cubes = [0; 3].map(|_| terms.fresh(Sort::Int)).map(|x| terms.multiply(x, terms.multiply(x, x)));
        solver.solve(&[terms.equal(terms.add(cubes[0], terms.add(cubes[1], cubes[2])), terms.integer(42))], effort)
    };
    assert!(matches!(ask(1000, None), Ok(Answer::Unknown)));
    assert!(matches!(ask(UNLIMITED, Some(std::time::Duration::from_millis(100))), Err(Halt::Stopped(Stop::Timeout))));
}

#[test]
fn text_that_is_no_term_is_refused() {
    let terms = Terms::default();
    let deep = format!("({}p{})", "(not ".repeat(100_000), ")".repeat(100_000));
    let squares =
        |first: &str| format!("(let ((a {first})) {}(a){})", "(let ((a (* a a))) ".repeat(64), ")".repeat(64));
    let unsorted = ["(z)", "((+ x p))", "((bvadd u #x00))", "((ite x x x))", "((ite))", "(x", "((_ bv1 0))"];
    let no_literals = ["(-1)", "(+1)", "(1_0)", "(#x-1)", "(#x)", "((_ bv-1 8))", "((bvult u))"];
    for text in [&unsorted[..], &no_literals, &[&deep, &squares("9"), &squares("x")]].concat() {
        assert!(terms.parse(text, &leaves(&terms)).is_none(), "{text}");
    }
}
