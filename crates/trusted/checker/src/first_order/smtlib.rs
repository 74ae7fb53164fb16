//! The duties of an invariant as quantified SMT-LIB, word for word. It shares no code with the prover, and uses neither
//! substitution nor simplification: the state after a step is a set of definitions over the state before it.
//!
//! Everything goes by its number, so no name of the user's reaches the solver.

use std::fmt::Write;

use twinproof_budget::Budget;
use twinproof_model::first_order::{
    Formula, Operation, Sort, Symbol, Term, TransitionSystem, Update, Value, Variable, Vocabulary,
};
use twinproof_smt::{Process, Script, Solver, Status, UNLIMITED};

use super::Invariant;
use crate::{Rejection, confirm};

/// What a solver gets for all goals of a duty at once, and for a goal that the prover left open.
const EFFORT: u32 = 5_000_000;

/// Has the solver prove each duty of a well-formed invariant.
pub fn check(invariant: &Invariant, system: &TransitionSystem, budget: &Budget) -> Result<(), Rejection> {
    let vocabulary = &system.vocabulary;
    let solver = Solver::new(budget);
    let mut process = None;
    let mut prove = |duty: String, premises: &[Formula], guard: &Formula, updates: &[Update], goals: &[Formula]| {
        budget.check()?;
        let mut ask = |goals, effort| {
            solver.discharge_script(&duty, &script(vocabulary, premises, guard, updates, goals), effort, &mut process)
        };
        let denial = format!("it is false that {duty}");
        match ask(goals, EFFORT)? {
            Status::Open => goals.chunks(1).try_for_each(|goal| confirm(ask(goal, UNLIMITED)?, &denial)),
            status => confirm(status, &denial),
        }
    };
    let empty = |symbol| Update {
        symbol,
        parameters: vocabulary.parameters(symbol, 0),
        value: Value::Relation(Formula::FALSE),
    };
    let start: Vec<Update> = vocabulary.symbols().filter(|it| vocabulary[*it].result.is_none()).map(empty).collect();
    prove("the invariant holds at the start".into(), &[], &Formula::TRUE, &start, &invariant.locations[0])?;
    for edge in &system.edges {
        let duty = format!("the invariant survives {}", edge.name);
        prove(duty, &invariant.locations[edge.from], &edge.guard, &edge.updates, &invariant.locations[edge.to])?;
    }
    for (location, formulas) in system.locations.iter().zip(&invariant.locations) {
        let duty = format!("the invariant {} implies safety", location.name);
        prove(duty, formulas, &Formula::TRUE, &[], std::slice::from_ref(&location.safe))?;
    }
    Ok(())
}

/// Whether the solver soon finds that the goal follows.
pub fn follows(
    vocabulary: &Vocabulary,
    (premises, guard, goal): (&[Formula], &Formula, &Formula),
    process: &mut Option<Process>,
    budget: &Budget,
) -> bool {
    let script = script(vocabulary, premises, guard, &[], std::slice::from_ref(goal));
    matches!(Solver::new(budget).discharge_script("a goal follows", &script, EFFORT, process), Ok(Status::Proved))
}

fn script(
    vocabulary: &Vocabulary,
    premises: &[Formula],
    guard: &Formula,
    updates: &[Update],
    goals: &[Formula],
) -> Script {
    let mut commands = declarations(vocabulary);
    commands.extend(updates.iter().map(|update| definition(update, vocabulary)));
    commands.extend(premises.iter().chain([guard]).map(|premise| format!("(assert {})\n", formula(premise, &[]))));
    _ = write!(commands, "(assert (not {}))", junction("and", goals, updates));
    Script { logic: if vocabulary.integers().is_some() { "ALL" } else { "UF" }, commands }
}

fn declarations(vocabulary: &Vocabulary) -> String {
    let mut text = String::new();
    for sort in vocabulary.sorts() {
        let name = sort_name(Some(sort));
        if vocabulary.integers() == Some(sort) {
            _ = writeln!(text, "(define-sort {name} () Int)");
            continue;
        }
        _ = writeln!(text, "(declare-sort {name} 0)");
        let members: Vec<String> =
            (0..vocabulary[sort].members.len() as u32).map(|member| term(&Term::Member(sort, member), &[])).collect();
        text.extend(members.iter().map(|member| format!("(declare-const {member} {name})\n")));
        if members.len() > 1 {
            _ = writeln!(text, "(assert (distinct {}))", members.join(" "));
        }
        if !members.is_empty() {
            let cases: String = members.iter().map(|member| format!(" (= x {member})")).collect();
            _ = writeln!(text, "(assert (forall ((x {name})) (or false{cases})))");
        }
    }
    for symbol in vocabulary.symbols() {
        let info = &vocabulary[symbol];
        if let Some(operation) = vocabulary.operation(symbol) {
            let parameters = if info.parameters.is_empty() { "" } else { "(a Int) (b Int)" };
            _ = writeln!(text, "(define-fun old{} ({parameters}) Int {})", symbol.0, meaning(operation));
            continue;
        }
        let parameters: Vec<String> = info.parameters.iter().map(|sort| sort_name(Some(*sort))).collect();
        _ = writeln!(text, "(declare-fun old{} ({}) {})", symbol.0, parameters.join(" "), sort_name(info.result));
    }
    text
}

fn meaning(operation: Operation) -> String {
    match operation {
        Operation::Number(number @ 0..) => number.to_string(),
        Operation::Number(number) => format!("(- {})", number.unsigned_abs()),
        Operation::Add => "(+ a b)".into(),
        Operation::Subtract => "(- a b)".into(),
        Operation::Multiply => "(* a b)".into(),
        Operation::Divide => "(div a b)".into(),
        Operation::Remainder => "(mod a b)".into(),
        Operation::Minimum => "(ite (<= a b) a b)".into(),
    }
}

fn definition(Update { symbol, parameters, value }: &Update, vocabulary: &Vocabulary) -> String {
    let body = match value {
        Value::Relation(holds) => formula(holds, &[]),
        Value::Function(cases) => {
            let old = application(*symbol, &Term::variables(parameters), &[]);
            cases
                .iter()
                .rfold(old, |rest, (when, new)| format!("(ite {} {} {rest})", formula(when, &[]), term(new, &[])))
        }
    };
    format!("(define-fun new{} ({}) {} {body})\n", symbol.0, binders(parameters), sort_name(vocabulary[*symbol].result))
}

/// What a formula says after these updates.
fn formula(whole: &Formula, updates: &[Update]) -> String {
    match whole {
        Formula::Bool(truth) => truth.to_string(),
        Formula::Atom(relation, arguments) => application(*relation, arguments, updates),
        Formula::Equal(left, right) => format!("(= {} {})", term(left, updates), term(right, updates)),
        Formula::Not(inner) => format!("(not {})", formula(inner, updates)),
        Formula::And(parts) => junction("and", parts, updates),
        Formula::Or(parts) => junction("or", parts, updates),
        Formula::Iff(sides) => format!("(= {} {})", formula(&sides[0], updates), formula(&sides[1], updates)),
        Formula::Forall(scope) | Formula::Exists(scope) if scope.variables.is_empty() => formula(&scope.body, updates),
        Formula::Forall(scope) => format!("(forall ({}) {})", binders(&scope.variables), formula(&scope.body, updates)),
        Formula::Exists(scope) => format!("(exists ({}) {})", binders(&scope.variables), formula(&scope.body, updates)),
    }
}

/// The standard's `and` and `or` take at least two operands.
fn junction(connective: &str, parts: &[Formula], updates: &[Update]) -> String {
    match parts {
        [] => (connective == "and").to_string(),
        [only] => formula(only, updates),
        _ => list(connective.to_owned(), parts.iter().map(|part| formula(part, updates))),
    }
}

fn term(whole: &Term, updates: &[Update]) -> String {
    match whole {
        Term::Variable(Variable { id, sort }) => format!("x{}_{id}", sort.0),
        Term::Member(sort, member) => format!("member{}_{member}", sort.0),
        Term::Apply(function, arguments) => application(*function, arguments, updates),
    }
}

fn application(symbol: Symbol, arguments: &[Term], updates: &[Update]) -> String {
    let state = if updates.iter().any(|update| update.symbol == symbol) { "new" } else { "old" };
    let name = format!("{state}{}", symbol.0);
    if arguments.is_empty() { name } else { list(name, arguments.iter().map(|argument| term(argument, updates))) }
}

fn list(head: String, operands: impl Iterator<Item = String>) -> String {
    format!("({})", operands.fold(head, |text, operand| text + " " + &operand))
}

fn binders(variables: &[Variable]) -> String {
    variables.iter().map(|it| format!("({} {})", term(&Term::Variable(*it), &[]), sort_name(Some(it.sort)))).collect()
}

/// A relation has no sort of results.
fn sort_name(sort: Option<Sort>) -> String {
    sort.map_or("Bool".into(), |sort| format!("Sort{}", sort.0))
}
