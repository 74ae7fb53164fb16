//! From a formula over two states to an edge. Where it says outright what a next table is, that becomes an update, which
//! spares the prover a quantifier. Any other next table stays an input, which the guard restricts.

use rustc_hash::FxHashSet;
use twinproof_model::first_order::{Edge, Formula, Protocol, Symbol, Term, Update, Value, Variable, Vocabulary};

/// An update that makes a table a copy of another.
fn copied(symbol: Symbol, from: Symbol, vocabulary: &Vocabulary) -> Update {
    let parameters = vocabulary.parameters(symbol, 0);
    let arguments = Term::variables(&parameters);
    let value = match vocabulary[symbol].result {
        Some(_) => Value::Function(vec![(Formula::TRUE, Term::Apply(from, arguments))]),
        None => Value::Relation(Formula::Atom(from, arguments)),
    };
    Update { symbol, parameters, value }
}

fn substituted(formula: &Formula, updates: Vec<Update>) -> Formula {
    Edge { name: String::new(), from: 0, to: 0, guard: Formula::TRUE, updates }.precondition(formula)
}

/// What a formula says of the next state. Each pair is a symbol and the input for its next table.
pub fn afterwards(formula: &Formula, changing: &[[Symbol; 2]], vocabulary: &Vocabulary) -> Formula {
    substituted(formula, changing.iter().map(|&[own, next]| copied(own, next, vocabulary)).collect())
}

pub fn edge(name: String, from: usize, formula: Formula, changing: &[[Symbol; 2]], vocabulary: &Vocabulary) -> Edge {
    let (mut parts, mut updates) = (formula.clauses(), Vec::new());
    // What an update reads stays an input.
    let mut open: FxHashSet<Symbol> = changing.iter().map(|pair| pair[1]).collect();
    loop {
        let definitions = parts.iter().enumerate().filter_map(|(at, part)| Some((at, definition(part, &open)?)));
        let reads =
            |update: &Update| Vec::from_iter(update.reads().symbols().into_iter().filter(|it| open.contains(it)));
        let Some((at, (update, rest))) = definitions.min_by_key(|(_, (update, _))| reads(update).len()) else { break };
        reads(&update).iter().chain([&update.symbol]).for_each(|symbol| _ = open.remove(symbol));
        parts[at] = rest;
        let is_read = |part: &Formula| part.symbols().contains(&update.symbol);
        parts = parts
            .into_iter()
            .flat_map(|it| if is_read(&it) { substituted(&it, vec![update.clone()]).clauses() } else { vec![it] })
            .collect();
        updates.push(update);
    }
    let update = |&[own, next]: &[Symbol; 2]| match updates.iter().find(|update| update.symbol == next) {
        Some(update) => Update { symbol: own, ..update.clone() },
        None => copied(own, next, vocabulary),
    };
    Edge {
        name,
        from,
        to: Protocol::RUNNING,
        guard: Formula::all(parts),
        updates: changing.iter().map(update).collect(),
    }
}

/// The whole table that a formula gives to one of the `open` symbols, and what else it says.
fn definition(formula: &Formula, open: &FxHashSet<Symbol>) -> Option<(Update, Formula)> {
    let (variables, body) =
        if let Formula::Forall(scope) = formula { (&scope.variables[..], &scope.body) } else { (&[][..], formula) };
    let update = |symbol: Symbol, arguments: &[Term], value: Value| {
        let parameters: Vec<Variable> =
            arguments.iter().filter_map(|it| if let Term::Variable(it) = it { Some(*it) } else { None }).collect();
        let is_whole =
            arguments.len() == variables.len() && variables.iter().all(|variable| parameters.contains(variable));
        let update = (is_whole && open.contains(&symbol)).then_some(Update { symbol, parameters, value });
        update.filter(|update| !update.reads().symbols().contains(&symbol))
    };
    let relation = |own: &Formula, value: &Formula| match own {
        Formula::Atom(symbol, arguments) => update(*symbol, arguments, Value::Relation(value.clone())),
        _ => None,
    };
    let found = match body {
        Formula::Atom(..) => relation(body, &Formula::TRUE),
        Formula::Not(inner) => relation(inner, &Formula::FALSE),
        Formula::Iff(sides) => relation(&sides[0], &sides[1]).or_else(|| relation(&sides[1], &sides[0])),
        _ => {
            let ways = if let Formula::Or(ways) = body { ways } else { std::slice::from_ref(body) };
            let Some(Formula::Equal(left, right)) = ways[0].conjuncts().last() else { return None };
            return [left, right].into_iter().find_map(|own| {
                let (Term::Apply(symbol, arguments), mut cases) = (own, cases(ways, own)?) else { return None };
                let some_case = Formula::any(cases.iter().map(|(when, _)| when.clone()));
                let is_sure = matches!(&cases[..], [(a, _), (b, _)] if *a == !b.clone());
                cases.last_mut()?.0 = Formula::TRUE;
                let rest = if is_sure { Formula::TRUE } else { Formula::forall(variables, some_case) };
                Some((update(*symbol, arguments, Value::Function(cases))?, rest))
            });
        }
    };
    Some((found?, Formula::TRUE))
}

/// If each way ends by equating a term with `own`, and no two are open at once: their conditions and those terms.
fn cases(ways: &[Formula], own: &Term) -> Option<Vec<(Formula, Term)>> {
    let case = |way: &Formula| match way.conjuncts().split_last()? {
        (Formula::Equal(a, b), when) if a == own || b == own => {
            Some((Formula::all(when.iter().cloned()), if a == own { b } else { a }.clone()))
        }
        _ => None,
    };
    let cases: Vec<(Formula, Term)> = ways.iter().map(case).collect::<Option<_>>()?;
    let denies = |a: &Formula, b: &Formula| {
        a.conjuncts().iter().any(|part| (!part.clone()).conjuncts().iter().all(|it| b.conjuncts().contains(it)))
    };
    let are_apart =
        |at: usize| cases[..at].iter().all(|(other, _)| denies(other, &cases[at].0) || denies(&cases[at].0, other));
    (0..cases.len()).all(are_apart).then_some(cases)
}
