//! Cubes: "there are values for which all these literals hold". The negation of a cube is a universal clause.

use twinproof_model::first_order::{Formula, Sort, Symbol, Term, Variable, Vocabulary};

/// Where the numbers of the variables that a literal binds start.
pub const BOUND: u32 = 10_000;

/// A literal is an atom, an equation or the negation of one, or else a universal statement that was kept whole.
/// Variables are numbered from 0, and none is equated with a term that could stand for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cube {
    pub literals: Vec<Formula>,
    pub symbols: Vec<Symbol>,
    /// What excludes this cube.
    pub clause: Formula,
    variables: u32,
}

impl Cube {
    pub fn new(mut literals: Vec<Formula>) -> Self {
        while let Some(binding) = literals.iter().find_map(definition) {
            literals = literals.iter().map(|literal| literal.substitute(std::slice::from_ref(&binding))).collect();
        }
        literals.retain(|literal| *literal != Formula::TRUE);
        literals.sort_by_cached_key(reading_order);
        let mut renaming = Vec::new();
        for literal in &literals {
            literal.walk_terms(&mut |term| {
                if let Term::Variable(old) = *term
                    && literal.has_free(old)
                    && renaming.iter().all(|(known, _)| *known != old)
                {
                    renaming.push((old, Variable { id: renaming.len() as u32, sort: old.sort }));
                }
            });
        }
        let (old, new): (Vec<_>, Vec<_>) = renaming.into_iter().unzip();
        let terms = Term::variables(&new);
        let mut literals: Vec<_> =
            literals.iter().map(|literal| literal.instantiate(&old, &terms).renumbered(BOUND)).collect();
        literals.sort_by_cached_key(|literal| (reading_order(literal), literal.clone()));
        literals.dedup();
        let clause = Formula::forall(&new, Formula::any(literals.iter().map(|literal| !literal.clone())));
        Self { symbols: clause.symbols(), literals, clause, variables: new.len() as u32 }
    }

    pub fn is_contradictory(&self) -> bool {
        self.literals.iter().any(|literal| self.literals.contains(&!literal.clone()) || *literal == Formula::FALSE)
    }

    /// Literals that say the same, with each constant moved out into an equation that can be dropped on its own.
    pub fn with_constants_apart(&self, vocabulary: &Vocabulary) -> Vec<Formula> {
        let is_open =
            |&(symbol, sort): &(Symbol, Sort)| self.symbols.contains(&symbol) && !vocabulary[sort].is_enumeration();
        let constants = vocabulary.constants().filter(is_open).zip(self.variables..);
        let stand_ins: Vec<_> = constants.map(|((symbol, sort), id)| (symbol, Variable { id, sort })).collect();
        let replace = |term: &Term| replace_constants(term, &stand_ins);
        let open = |literal: &Formula| {
            literal.map_atoms(&mut |atom| match atom {
                Formula::Atom(relation, arguments) => Formula::Atom(*relation, arguments.iter().map(replace).collect()),
                Formula::Equal(left, right) => Formula::equal(replace(left), replace(right)),
                _ => unreachable!("only atoms are mapped"),
            })
        };
        let equations =
            stand_ins.iter().map(|&(symbol, variable)| Formula::equal(variable.into(), Term::constant(symbol)));
        self.literals.iter().map(open).chain(equations).collect()
    }

    /// Whether some instance of this cube is part of `other`, so that excluding this one excludes that one.
    pub fn subsumes(&self, other: &Self, vocabulary: &Vocabulary) -> bool {
        self.literals.len() <= other.literals.len()
            && self.symbols.iter().all(|symbol| other.symbols.binary_search(symbol).is_ok())
            && Embedding::new(vocabulary, other).extend(&self.literals, &mut |_| true)
    }

    /// The literals that must hold in `other` if this cube is excluded, because `other` has all the rest of it.
    pub fn consequences(&self, other: &Self, vocabulary: &Vocabulary) -> Vec<Formula> {
        let mut found = Vec::new();
        for (index, last) in self.literals.iter().enumerate().filter(|(_, literal)| literal.width() == 0) {
            let rest = [&self.literals[..index], &self.literals[index + 1..]].concat();
            Embedding::new(vocabulary, other).extend(&rest, &mut |embedding| {
                found.extend(embedding.image(last).map(|literal| !literal));
                false
            });
        }
        found
    }
}

/// Facts, then equations, then denials, then universal statements.
fn reading_order(literal: &Formula) -> (u8, Vec<Symbol>) {
    let kind = match literal {
        Formula::Atom(..) => 0,
        _ if literal.width() > 0 => 4,
        Formula::Not(inner) => 2 + u8::from(matches!(**inner, Formula::Atom(..))),
        _ => 1,
    };
    (kind, literal.symbols())
}

fn definition(literal: &Formula) -> Option<(Variable, Term)> {
    let Formula::Equal(Term::Variable(variable), term) = literal else { return None };
    let mut circular = false;
    term.walk(&mut |part| circular |= *part == Term::Variable(*variable));
    (!circular).then(|| (*variable, term.clone()))
}

fn replace_constants(term: &Term, stand_ins: &[(Symbol, Variable)]) -> Term {
    let Term::Apply(function, arguments) = term else { return term.clone() };
    match stand_ins.iter().find(|(constant, _)| constant == function) {
        Some(&(_, variable)) => variable.into(),
        None => Term::Apply(*function, arguments.iter().map(|it| replace_constants(it, stand_ins)).collect()),
    }
}

/// A search for values of one cube's variables that turn its literals into some of another's.
struct Embedding<'a> {
    vocabulary: &'a Vocabulary,
    targets: &'a [Formula],
    bindings: Vec<(Variable, &'a Term)>,
    /// The search gives up when this runs out, for subsumption only saves work.
    patience: u32,
}

impl<'a> Embedding<'a> {
    fn new(vocabulary: &'a Vocabulary, target: &'a Cube) -> Self {
        Self { vocabulary, targets: &target.literals, bindings: Vec::new(), patience: 500 }
    }

    /// What `pattern` becomes, if all its variables have values.
    fn image(&self, pattern: &Formula) -> Option<Formula> {
        let bindings: Vec<_> = self.bindings.iter().map(|&(variable, term)| (variable, term.clone())).collect();
        let is_open = |variable: Variable| variable.id < BOUND && bindings.iter().all(|(bound, _)| *bound != variable);
        let mut is_closed = true;
        pattern.walk_terms(&mut |term| is_closed &= !matches!(*term, Term::Variable(variable) if is_open(variable)));
        is_closed.then(|| pattern.substitute(&bindings).renumbered(BOUND))
    }

    /// Whether there is a way to embed `patterns` that `accept` accepts.
    fn extend(&mut self, patterns: &[Formula], accept: &mut dyn FnMut(&Self) -> bool) -> bool {
        let Some((pattern, rest)) = patterns.split_first() else { return accept(self) };
        let known = self.bindings.len();
        self.targets.iter().flat_map(|target| [(target, false), (target, true)]).any(|(target, swapped)| {
            self.bindings.truncate(known);
            self.patience > 0 && self.literal(pattern, target, swapped) && {
                self.patience -= 1;
                self.extend(rest, accept)
            }
        })
    }

    fn literal(&mut self, pattern: &Formula, target: &'a Formula, swapped: bool) -> bool {
        match (pattern, target) {
            (Formula::Not(pattern), Formula::Not(target)) => self.literal(pattern, target, swapped),
            (Formula::Atom(relation, patterns), Formula::Atom(other, targets)) => {
                !swapped && relation == other && patterns.iter().zip(targets).all(|(a, b)| self.term(a, b))
            }
            (Formula::Equal(left, right), Formula::Equal(first, second)) => {
                let (first, second) = if swapped { (second, first) } else { (first, second) };
                self.term(left, first) && self.term(right, second)
            }
            (Formula::Exists(_), Formula::Exists(_)) => !swapped && self.image(pattern).as_ref() == Some(target),
            _ => false,
        }
    }

    fn term(&mut self, pattern: &Term, target: &'a Term) -> bool {
        match (pattern, target) {
            (Term::Variable(variable), _) => match self.bindings.iter().find(|(bound, _)| bound == variable) {
                Some(&(_, value)) => value == target,
                None => {
                    self.bindings.push((*variable, target));
                    self.vocabulary.sort_of(target) == variable.sort
                }
            },
            (Term::Apply(function, patterns), Term::Apply(other, targets)) => {
                function == other && patterns.iter().zip(targets).all(|(a, b)| self.term(a, b))
            }
            _ => pattern == target,
        }
    }
}
