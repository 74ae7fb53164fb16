//! What lemmas are made of: small formulas with parameters. Besides atoms, they are atoms with an argument that does not matter,
//! the quantified parts of guards, and what all members of a set have in common.

use twinproof_model::Numbered;
use twinproof_model::first_order::{
    Edge, Formula, Operation, Sort, Symbol, Term, TransitionSystem, Variable, Vocabulary, tuples,
};

use super::alternation::Alternations;
use super::flat::START;

const MOST_PARAMETERS: usize = 5;
/// For one relation, and for the equations of one sort.
const MOST_ATOMS: usize = 48;
const MOST_TERMS: usize = 40;
/// The variables of a feature are numbered from here, above those of the system's formulas.
const FIRST_ID: u32 = 1 << 15;

pub struct Feature {
    pub formula: Formula,
    pub parameters: Vec<Variable>,
    pub cost: u8,
}

/// A term, or with `None` any value. Its variables are all the same until they are numbered.
type Argument = Option<Term>;

pub fn features(system: &TransitionSystem, alternations: &Alternations, live: &[Symbol]) -> Vec<Feature> {
    let vocabulary = &system.vocabulary;
    let steps = Vec::from_iter(system.edges.iter().filter(|edge| edge.from != START));
    let is_mutable = |symbol| steps.iter().any(|edge| edge.update(symbol).is_some());
    let terms = Vec::from_iter(vocabulary.sorts().map(|sort| terms(vocabulary, sort)));
    let relations = Vec::from_iter(
        vocabulary
            .symbols()
            .filter(|&it| !vocabulary[it].input && vocabulary[it].result.is_none() && !live.contains(&it)),
    );
    let mut found = Vec::new();
    for &relation in &relations {
        found.extend(atoms(vocabulary, relation, &terms, is_mutable(relation)));
    }
    for &relation in live {
        let others =
            terms[vocabulary[relation].parameters[0].index()].iter().filter(|it| matches!(it, Term::Apply(..)));
        found.extend(others.map(|term| (Formula::Atom(relation, vec![apart(term, &mut { FIRST_ID })]), 1)));
    }
    for (sort, terms) in vocabulary.sorts().zip(&terms) {
        found.extend(comparisons(vocabulary, sort, terms));
    }
    for edge in &steps {
        found.extend(quantified_parts(vocabulary, edge).into_iter().map(|part| (part, 2)));
    }
    for &membership in relations.iter().filter(|&&it| !is_mutable(it)) {
        for &relation in relations.iter().filter(|&&it| is_mutable(it)) {
            found.extend(
                shared_by_members(vocabulary, membership, relation, alternations).into_iter().map(|it| (it, 2)),
            );
        }
    }
    found.sort_by_key(|(_, cost)| *cost);
    let mut known = Numbered::default();
    let feature = |(formula, cost)| {
        let (formula, parameters) = normal(&formula);
        let is_open = |parameter: &Variable| !vocabulary[parameter.sort].is_enumeration();
        let is_useful = parameters.len() <= MOST_PARAMETERS
            && parameters.iter().all(is_open)
            && !matches!(formula, Formula::Bool(_));
        (is_useful && known.insert(formula.clone())).then_some(Feature { formula, parameters, cost })
    };
    found.into_iter().filter_map(feature).collect()
}

/// With its free variables, which are numbered as they occur.
fn normal(formula: &Formula) -> (Formula, Vec<Variable>) {
    let mut free = Numbered::default();
    formula.walk_terms(&mut |term| {
        if let Term::Variable(variable) = *term
            && formula.has_free(variable)
        {
            free.insert(variable);
        }
    });
    let free = Vec::from_iter(free);
    let parameters = Vec::from_iter(free.iter().zip(0..).map(|(old, id)| Variable { id, sort: old.sort }));
    (formula.instantiate(&free, &Term::variables(&parameters)).renumbered(parameters.len() as u32), parameters)
}

fn variables_or_members(vocabulary: &Vocabulary, sort: Sort) -> Vec<Term> {
    match vocabulary[sort].members.len() {
        0 => vec![Variable { id: 0, sort }.into()],
        _ if vocabulary.integers() == Some(sort) => Vec::new(),
        count => (0..count as u32).map(|member| Term::Member(sort, member)).collect(),
    }
}

/// The terms of a sort that apply at most one function, besides constants.
fn terms(vocabulary: &Vocabulary, sort: Sort) -> Vec<Term> {
    let constants = |sort| vocabulary.constants().filter(move |it| it.1 == sort).map(|it| Term::constant(it.0));
    let mut terms = variables_or_members(vocabulary, sort);
    terms.extend(constants(sort));
    let is_function = |&it: &Symbol| {
        !vocabulary[it].input && !vocabulary[it].parameters.is_empty() && vocabulary.operation(it).is_none()
    };
    for function in vocabulary.symbols().filter(is_function).filter(|&it| vocabulary[it].result == Some(sort)) {
        let options =
            Vec::from_iter(vocabulary[function].parameters.iter().map(|&it| variables_or_members(vocabulary, it)));
        terms.extend(choices(&options).take(MOST_TERMS).map(|arguments| Term::Apply(function, arguments)));
        if let [only] = vocabulary[function].parameters[..] {
            terms.extend(constants(only).map(|constant| Term::Apply(function, vec![constant])));
        }
    }
    if vocabulary.integers() == Some(sort) {
        let counters =
            Vec::from_iter(vocabulary.constants().filter(|it| it.1 == sort && vocabulary.operation(it.0).is_none()));
        for (at, a) in counters.iter().enumerate() {
            let sum = |b: &(Symbol, Sort)| {
                Term::Apply(vocabulary.operator(Operation::Add), [a.0, b.0].map(Term::constant).into())
            };
            terms.extend(counters[..at].iter().map(sum));
        }
    }
    terms.truncate(MOST_TERMS);
    terms
}

fn choices<T: Clone>(options: &[Vec<T>]) -> impl Iterator<Item = Vec<T>> {
    let pick =
        move |tuple: Vec<u32>| tuple.iter().zip(options).map(|(&at, options)| options[at as usize].clone()).collect();
    tuples(options.iter().map(|options| options.len() as u32)).map(pick)
}

/// Twice what an argument adds to the cost.
fn weight(argument: &Argument) -> u8 {
    match argument {
        None => 2,
        Some(Term::Apply(_, arguments)) => 1 + u8::from(arguments.len() > 1),
        Some(_) => 0,
    }
}

/// Gives each occurrence of a variable its own number.
fn apart(term: &Term, next: &mut u32) -> Term {
    match term {
        Term::Variable(variable) => Variable { id: std::mem::replace(next, *next + 1), ..*variable }.into(),
        Term::Apply(function, arguments) => {
            Term::Apply(*function, arguments.iter().map(|it| apart(it, next)).collect())
        }
        Term::Member(..) => term.clone(),
    }
}

fn atoms(vocabulary: &Vocabulary, relation: Symbol, terms: &[Vec<Term>], is_mutable: bool) -> Vec<(Formula, u8)> {
    let sorts = &vocabulary[relation].parameters;
    let total = |arguments: &Vec<Argument>| arguments.iter().map(weight).sum::<u8>();
    let mut all: Vec<Vec<Argument>> = vec![Vec::new()];
    for sort in sorts {
        let options = terms[sort.index()].iter().cloned().map(Some).chain(is_mutable.then_some(None));
        all = all.iter().flat_map(|first| options.clone().map(move |it| [&first[..], &[it]].concat())).collect();
        all.retain(|arguments| total(arguments) <= 4 && arguments.iter().filter(|it| weight(it) > 0).count() <= 2);
        all.sort_by_key(total);
        all.truncate(MOST_ATOMS);
    }
    let atom = |arguments: &Vec<Argument>| {
        let (mut next, mut bound) = (FIRST_ID, Vec::new());
        let term = |(argument, &sort): (&Argument, &Sort)| match argument {
            Some(term) => apart(term, &mut next),
            None => (*bound.push_mut(Variable { id: bound.len() as u32, sort })).into(),
        };
        let atom = Formula::Atom(relation, arguments.iter().zip(sorts).map(term).collect());
        (Formula::exists(&bound, atom), 1 + total(arguments) / 2)
    };
    all.iter().map(atom).collect()
}

fn comparisons(vocabulary: &Vocabulary, sort: Sort, terms: &[Term]) -> Vec<(Formula, u8)> {
    let is_fixed = |term: &Term| {
        matches!(term, Term::Apply(it, none) if none.is_empty() && vocabulary.is_fixed(*it))
            || matches!(term, Term::Member(..))
    };
    let is_deep = |term: &Term| matches!(term, Term::Apply(_, arguments) if !arguments.is_empty());
    let mut all = Vec::new();
    for (at, a) in terms.iter().enumerate() {
        for b in terms[..=at].iter().filter(|b| !is_fixed(a) || !is_fixed(b)) {
            // On a few integers, much is true of particular numbers by chance.
            let has_number = vocabulary.integers() == Some(sort) && (is_fixed(a) || is_fixed(b));
            let (cost, next) = (1 + 3 * u8::from(has_number) + u8::from(is_deep(a) && is_deep(b)), &mut { FIRST_ID });
            let (a, b) = (apart(a, next), apart(b, next));
            if vocabulary.integers() == Some(sort) && a != b {
                all.extend(
                    [(&a, &b), (&b, &a)].map(|(low, high)| (vocabulary.at_most(low.clone(), high.clone()), cost)),
                );
            }
            all.push((Formula::equal(a, b), cost));
        }
    }
    all.sort_by_key(|(_, cost)| *cost);
    all.truncate(4 * MOST_ATOMS);
    all
}

/// Those with one bound variable and several atoms, with variables for the edge's parameters.
fn quantified_parts(vocabulary: &Vocabulary, edge: &Edge) -> Vec<Formula> {
    fn abstracted(vocabulary: &Vocabulary, term: &Term) -> Term {
        match term {
            Term::Apply(input, none) if none.is_empty() && vocabulary[*input].input => {
                Variable { id: FIRST_ID + input.0, sort: vocabulary.sort_of(term) }.into()
            }
            Term::Apply(function, arguments) => {
                Term::Apply(*function, arguments.iter().map(|it| abstracted(vocabulary, it)).collect())
            }
            _ => term.clone(),
        }
    }
    let guard = edge.guard.map_atoms(&mut |atom| match atom {
        Formula::Atom(relation, arguments) => {
            Formula::Atom(*relation, arguments.iter().map(|it| abstracted(vocabulary, it)).collect())
        }
        Formula::Equal(left, right) => Formula::equal(abstracted(vocabulary, left), abstracted(vocabulary, right)),
        _ => unreachable!("only atoms are mapped"),
    });
    let mut parts = Vec::new();
    guard.walk(&mut |part| {
        if let Formula::Forall(scope) | Formula::Exists(scope) = part
            && part.width() == 1
            && scope.body.parts().len() > 1
            && normal(part).1.len() < MOST_PARAMETERS
            && part.symbols().iter().all(|&symbol| !vocabulary[symbol].input)
        {
            parts.push(part.clone());
        }
    });
    parts
}

/// That all members of a set are in a relation. Sets are what an axiom says have members.
fn shared_by_members(
    vocabulary: &Vocabulary,
    membership: Symbol,
    relation: Symbol,
    alternations: &Alternations,
) -> Vec<Formula> {
    let (pair, columns) = (vocabulary.parameters(membership, FIRST_ID), vocabulary.parameters(relation, 0));
    let [a, b] = pair[..] else { return Vec::new() };
    let is_member = Formula::Atom(membership, Term::variables(&pair));
    let members = [(a, b), (b, a)].into_iter().filter(|(member, set)| alternations.has_members(set.sort, member.sort));
    let places = members
        .flat_map(|(member, _)| columns.iter().filter(move |it| it.sort == member.sort).map(move |&it| (member, it)));
    let shared = |(member, column): (Variable, Variable)| {
        let atom = Formula::Atom(relation, Term::variables(&columns)).substitute(&[(column, member.into())]);
        Formula::forall(&[member], is_member.clone().implies(atom))
    };
    places.map(shared).collect()
}
