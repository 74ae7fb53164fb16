//! A system with one location after the start, in which each other location is a value of a variable or a failure.

use twinproof_checker::first_order::Invariant;
use twinproof_model::first_order::{Edge, Formula, Location, Term, TransitionSystem, Update, Value};

pub const START: usize = 0;
const RUNNING: usize = 1;

pub struct Flat {
    pub system: TransitionSystem,
    /// For each location of the original, the updates that go there. `None` if no formula is asked for there.
    arrivals: Vec<Option<Vec<Update>>>,
    /// What holds there instead.
    elsewhere: Vec<Vec<Formula>>,
}

impl Flat {
    pub fn new(original: &TransitionSystem) -> Self {
        let (mut vocabulary, count) = (original.vocabulary.clone(), original.locations.len());
        let fails = Vec::from_iter(original.locations.iter().map(|it| it.safe == Formula::FALSE));
        let is_start = original.locations[0].safe == Formula::TRUE && original.edges.iter().all(|edge| edge.to != 0);
        let places = Vec::from_iter((usize::from(is_start)..count).filter(|&it| !fails[it]));
        let failed = vocabulary.relation("failed", &[]);
        let counter = (places.len() > 1).then(|| {
            let sort = vocabulary.enumeration("place", places.iter().map(usize::to_string).collect());
            (vocabulary.function("at", &[], sort), sort)
        });
        let place =
            |location| Some((counter?.0, Term::Member(counter?.1, places.binary_search(&location).ok()? as u32)));
        let is_at = |location| place(location).map_or(Formula::TRUE, |(at, it)| Formula::equal(Term::constant(at), it));
        let assign = |symbol, value| Update { symbol, parameters: Vec::new(), value };
        let fail = |truth| assign(failed, Value::Relation(Formula::Bool(truth)));
        let go = |to| place(to).map(|(at, it)| assign(at, Value::Function(vec![(Formula::TRUE, it)])));
        let arrive = |to: usize| if fails[to] { Some(fail(true)) } else { go(to) };

        let flat = |edge: &Edge| Edge {
            name: edge.name.clone(),
            from: if is_start && edge.from == 0 { START } else { RUNNING },
            to: RUNNING,
            guard: is_at(edge.from) & edge.guard.clone(),
            updates: edge.updates.iter().cloned().chain(arrive(edge.to)).collect(),
        };
        let mut edges = Vec::from_iter(original.edges.iter().filter(|edge| !fails[edge.from]).map(flat));
        if !is_start {
            let updates = Vec::from_iter(arrive(0));
            edges.push(Edge { name: "the start".into(), from: START, to: RUNNING, guard: Formula::TRUE, updates });
        }
        let is_safe = |&location: &usize| {
            original.locations[location].safe.clauses().into_iter().map(move |it| is_at(location).implies(it))
        };
        let never_fails = fails.contains(&true).then(|| !Formula::Atom(failed, Vec::new()));
        let safe = Formula::all(places.iter().flat_map(is_safe).chain(never_fails));
        let locations = [Formula::TRUE, safe].map(|safe| Location { name: String::new(), safe }).into();
        let arrival = |it| places.contains(&it).then(|| go(it).into_iter().chain([fail(false)]).collect());
        Self {
            arrivals: (0..count).map(arrival).collect(),
            elsewhere: fails
                .iter()
                .map(|&fails| if fails { vec![Formula::FALSE] } else { original.emptiness() })
                .collect(),
            system: TransitionSystem { vocabulary, locations, edges },
        }
    }

    pub fn goals(&self) -> &[Formula] {
        self.system.locations[RUNNING].safe.conjuncts()
    }

    /// What formulas of this system say at each location of the original.
    pub fn invariant(&self, formulas: &[&Formula]) -> Invariant {
        let at = |(arrival, instead): (&Option<Vec<Update>>, &Vec<Formula>)| {
            let Some(updates) = arrival.clone() else { return instead.clone() };
            let edge = Edge { name: String::new(), from: RUNNING, to: RUNNING, guard: Formula::TRUE, updates };
            formulas.iter().map(|formula| edge.precondition(formula)).filter(|it| *it != Formula::TRUE).collect()
        };
        Invariant { locations: self.arrivals.iter().zip(&self.elsewhere).map(at).collect() }
    }
}
