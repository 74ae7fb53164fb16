//! Random workflows, small enough for brute force.

use fastrand::Rng;
use twinproof_model::first_order::{Change, Flow, Formula, Oracle, Release, Sort, Symbol, Term, Variable, Workflow};

pub struct Generator {
    pub rng: Rng,
    pub workflow: Workflow,
    sorts: [Sort; 2],
    relations: Vec<Symbol>,
    constants: Vec<Symbol>,
    /// Guards mostly read these, for the others are still empty.
    written: Vec<Symbol>,
}

impl Generator {
    /// A workflow of about so many blocks.
    pub fn new(seed: u64, blocks: usize) -> Self {
        let (mut rng, mut workflow) = (Rng::with_seed(seed), Workflow::new("Agent"));
        let (agent, item) = (workflow.agents, workflow.vocabulary.sort("Item"));
        let shapes: [&[Sort]; 7] =
            [&[agent, item], &[agent, item], &[agent, item], &[agent, agent], &[agent], &[item], &[item, agent]];
        let relations: Vec<_> = (0..rng.usize(3..=3 + blocks / 2))
            .map(|index| workflow.vocabulary.relation(format!("r{index}"), shapes[rng.usize(..(1 + 3 * index).min(7))]))
            .collect();
        let constants = Vec::from_iter((rng.u8(..3) == 0).then(|| workflow.vocabulary.function("chair", &[], agent)));
        let mut this = Self { rng, workflow, sorts: [agent, item], written: vec![relations[0]], relations, constants };
        (0..1 + usize::from(this.rng.u8(..4) == 0)).for_each(|index| this.oracle(index));
        this.workflow.flow = [vec![this.block()], this.flow(blocks - 1, 0)].concat();
        this
    }

    /// Goes on by telling each agent what is declassified to it, and then letting it signal to the others. That leaks
    /// only through causal agents, which the other blocks hardly ever do.
    pub fn with_signal(mut self) -> Workflow {
        let (agent, oracle) = (self.sorts[0], self.workflow.oracles[0].clone());
        let subject = oracle.parameters[0].sort;
        for (name, second, may) in [("told", subject, false), ("signal", agent, true)] {
            let variables = vec![Variable { id: 0, sort: agent }, Variable { id: 1, sort: second }];
            let mut tuple = Term::variables(&variables);
            let guard = if may {
                tuple.reverse();
                if self.rng.bool() { self.literal(&tuple, 2) } else { Formula::TRUE }
            } else {
                let cleared = oracle.declassified.instantiate(&oracle.parameters, &tuple[1..]);
                Formula::Atom(oracle.symbol, tuple[1..].to_vec()) & self.with_observer(&cleared, &tuple[0])
            };
            let relation = self.workflow.vocabulary.relation(name, &[agent, second]);
            let block = self.workflow.block(1, variables, may, vec![Change { relation, adds: true, tuple, guard }]);
            self.workflow.flow.push(block);
        }
        self.workflow
    }

    /// Lets the observer know earlier answers of the first oracle, or else values of the later blocks.
    pub fn with_release(mut self, of_answers: bool) -> Workflow {
        let observer = Term::constant(self.workflow.observer);
        if of_answers {
            let terms = [Term::variables(&self.workflow.oracles[0].parameters), vec![observer]].concat();
            let (condition, oracle) = (self.literal(&terms, 9), &mut self.workflow.oracles[0]);
            oracle.declassified = oracle.declassified.clone() | condition.clone();
            self.workflow.releases.push(Release::Answers { oracle: 0, condition });
            return self.workflow;
        }
        for block in 1..self.workflow.blocks.len() {
            let terms = [self.terms(&self.workflow.blocks[block].variables), vec![observer.clone()]].concat();
            let value = self.condition(&terms);
            let condition = if self.rng.bool() { Formula::TRUE } else { self.literal(&terms, 2) };
            self.workflow.releases.push(Release::Value { block, value, condition });
        }
        self.workflow
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn oracle(&mut self, index: usize) {
        let sort = self.sorts[usize::from(self.rng.u8(..4) > 0)];
        let symbol = self.workflow.vocabulary.input(format!("o{index}"), &[sort], None);
        let parameters = self.workflow.vocabulary.parameters(symbol, 0);
        let mut terms = Term::variables(&parameters);
        terms.push(Term::constant(self.workflow.observer));
        let declassified = if self.rng.u8(..5) == 0 { Formula::FALSE } else { self.literal(&terms, 2) };
        self.workflow.oracles.push(Oracle { symbol, parameters, declassified });
    }

    fn flow(&mut self, mut blocks: usize, depth: usize) -> Vec<Flow> {
        let mut flow = Vec::new();
        while blocks > 0 {
            let inside = self.rng.usize(1..=blocks.min(3));
            let (part, used) = match self.rng.u8(..8) {
                0 | 1 if depth < 2 => (Flow::Repeat(self.flow(inside, depth + 1)), inside),
                2 if depth < 2 => {
                    (Flow::Choose(vec![self.flow(1, depth + 1), self.flow(inside - 1, depth + 1)]), inside)
                }
                _ => (self.block(), 1),
            };
            flow.push(part);
            blocks -= used;
        }
        flow
    }

    fn block(&mut self) -> Flow {
        let may = self.workflow.blocks.is_empty() || self.rng.u8(..5) < 2;
        let [agent, item] = self.sorts;
        let sorts: &[Sort] = match self.rng.u8(..4) {
            _ if self.workflow.blocks.is_empty() => &[agent, item],
            0 if may => &[agent, agent],
            0 | 1 if !may => &[agent, item, agent],
            _ => &[agent, item],
        };
        let variables: Vec<_> = sorts.iter().zip(0..).map(|(&sort, id)| Variable { id, sort }).collect();
        let terms = self.terms(&variables);
        let changes = (0..1 + usize::from(self.rng.u8(..5) == 0)).filter_map(|_| self.change(&terms, may)).collect();
        self.workflow.block(1, variables, may, changes)
    }

    fn terms(&self, variables: &[Variable]) -> Vec<Term> {
        let mut terms = [Term::variables(variables), Term::variables(variables)].concat();
        terms.extend(self.constants.iter().map(|&constant| Term::constant(constant)));
        terms
    }

    fn change(&mut self, terms: &[Term], may: bool) -> Option<Change> {
        let first = self.workflow.blocks.is_empty();
        let relation =
            self.relations[if first { 0 } else { self.rng.usize(..4 * self.relations.len() - 3).div_ceil(4) }];
        let tuple = self.arguments(relation, terms)?;
        let count = if first { 0 } else { self.rng.usize(usize::from(!may)..=2) };
        let mut guard = Formula::all((0..count).map(|_| self.condition(terms)).collect::<Vec<_>>());
        if !first && self.rng.u8(..5) < 2 {
            let oracle = self.pick(&self.workflow.oracles.clone());
            if let Some(arguments) = self.arguments(oracle.symbol, terms) {
                // Most designers tell an agent only what is declassified to it.
                let cleared = oracle.declassified.instantiate(&oracle.parameters, &arguments);
                let careful = self.rng.u8(..3) > 0 && self.workflow.is_visible(relation);
                let cleared = if careful { self.with_observer(&cleared, &tuple[0]) } else { Formula::TRUE };
                guard = guard & Formula::Atom(oracle.symbol, arguments) & cleared;
            }
        }
        self.written.push(relation);
        Some(Change { relation, adds: first || self.rng.u8(..5) > 0, tuple, guard })
    }

    fn with_observer(&self, formula: &Formula, agent: &Term) -> Formula {
        let observer = Term::constant(self.workflow.observer);
        let put = |term: &Term| if *term == observer { agent } else { term }.clone();
        formula.map_atoms(&mut |atom| match atom {
            Formula::Atom(relation, arguments) => Formula::Atom(*relation, arguments.iter().map(put).collect()),
            Formula::Equal(left, right) => Formula::equal(put(left), put(right)),
            _ => unreachable!(),
        })
    }

    fn condition(&mut self, terms: &[Term]) -> Formula {
        let bound = Variable { id: 9, sort: self.pick(&self.sorts.clone()) };
        let inner = [terms, &[bound.into(), bound.into(), bound.into()]].concat();
        match self.rng.u8(..12) {
            0 => Formula::exists(&[bound], self.literal(&inner, 4) & self.literal(&inner, 4)),
            1 => Formula::forall(&[bound], self.literal(&inner, 4).implies(self.literal(&inner, 4))),
            2 => self.literal(terms, 4) | self.literal(terms, 4),
            _ => self.literal(terms, 4),
        }
    }

    /// One time in `odds` it is negative.
    fn literal(&mut self, terms: &[Term], odds: u8) -> Formula {
        let readable =
            if self.rng.u8(..8) > 0 || self.workflow.blocks.is_empty() { &self.written } else { &self.relations };
        let (relation, left, right) = (self.pick(&readable.clone()), self.pick(terms), self.pick(terms));
        let comparable = self.workflow.vocabulary.sort_of(&left) == self.workflow.vocabulary.sort_of(&right);
        let atom = match self.arguments(relation, terms) {
            _ if comparable && left != right && self.rng.u8(..3) == 0 => Formula::equal(left, right),
            Some(arguments) => Formula::Atom(relation, arguments),
            None => Formula::TRUE,
        };
        atom.signed(self.rng.u8(..odds) > 0)
    }

    fn arguments(&mut self, symbol: Symbol, terms: &[Term]) -> Option<Vec<Term>> {
        let vocabulary = &self.workflow.vocabulary;
        let of_sort = |&sort: &Sort| terms.iter().filter(|term| vocabulary.sort_of(term) == sort).collect::<Vec<_>>();
        vocabulary[symbol].parameters.iter().map(of_sort).map(|fitting| self.rng.choice(fitting).cloned()).collect()
    }

    /// A universal clause about one run.
    pub fn clause(&mut self) -> Formula {
        let variables: Vec<_> =
            [0, 1, 0].into_iter().zip(0..).map(|(it, id)| Variable { id, sort: self.sorts[it] }).collect();
        let terms = self.terms(&variables);
        Formula::forall(
            &variables,
            (self.literal(&terms, 9) & self.literal(&terms, 9)).implies(self.literal(&terms, 2)),
        )
    }
}
