//! Formulas and tuples in the notation of the modelling language.

use super::{Assignment, Element, Formula, Operation, Sort, Symbol, Term, Variable, Vocabulary};

/// How tightly a piece of text holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Binder,
    Iff,
    Implies,
    Or,
    And,
    Comparison,
    Atom,
}

struct Printer<'a> {
    vocabulary: &'a Vocabulary,
    names: Vec<(Variable, String)>,
}

impl Vocabulary {
    /// A closed formula as a user would write it. Variables are named after their sorts.
    pub fn show(&self, formula: &Formula) -> String {
        self.show_instance(formula, &Assignment::new())
    }

    /// A formula with elements in place of its free variables.
    pub fn show_instance(&self, formula: &Formula, values: &Assignment) -> String {
        let names = values.iter().map(|&(variable, element)| (variable, self.show_element(variable.sort, element)));
        Printer { vocabulary: self, names: names.collect() }.formula(formula, Binding::Binder)
    }

    /// `Agent1`, or the name of a member of an enumeration.
    pub fn show_element(&self, sort: Sort, element: Element) -> String {
        let info = &self[sort];
        info.members.get(element as usize).cloned().unwrap_or_else(|| format!("{}{}", info.name, element + 1))
    }

    /// `conflict(Agent1, Paper2)`.
    pub fn show_tuple(&self, symbol: Symbol, tuple: &[Element]) -> String {
        let elements = self[symbol].parameters.iter().zip(tuple).map(|(&sort, &at)| self.show_element(sort, at));
        self.call(symbol, elements.collect())
    }

    fn call(&self, symbol: Symbol, arguments: Vec<String>) -> String {
        let info = &self[symbol];
        match (info.result, &arguments[..]) {
            (Some(_), []) => info.name.clone(),
            _ => format!("{}({})", info.name, arguments.join(", ")),
        }
    }
}

impl Printer<'_> {
    fn term(&self, term: &Term) -> String {
        match term {
            Term::Variable(variable) => {
                self.names.iter().rfind(|(bound, _)| bound == variable).map_or("_", |(_, name)| name).to_owned()
            }
            Term::Apply(function, arguments) => match (self.vocabulary.operation(*function), &arguments[..]) {
                (Some(operation), [a, b]) if operation != Operation::Minimum => {
                    let operand = |it: &Term| match it {
                        Term::Apply(inner, both) if both.len() == 2 && self.vocabulary.operation(*inner).is_some() => {
                            format!("({})", self.term(it))
                        }
                        _ => self.term(it),
                    };
                    format!("{} {} {}", operand(a), self.vocabulary[*function].name, operand(b))
                }
                _ => self.call(*function, arguments),
            },
            Term::Member(sort, member) => self.vocabulary.show_element(*sort, *member),
        }
    }

    /// With the second sign if one side is the least of the other and a third term.
    fn comparison(&self, a: &Term, b: &Term, [equal, at_most]: [&str; 2]) -> String {
        let bound = |least: &Term, low: &Term| match least {
            Term::Apply(function, both)
                if self.vocabulary.operation(*function) == Some(Operation::Minimum) && both[0] == *low =>
            {
                Some(format!("{} {at_most} {}", self.term(low), self.term(&both[1])))
            }
            _ => None,
        };
        bound(a, b).or_else(|| bound(b, a)).unwrap_or_else(|| format!("{} {equal} {}", self.term(a), self.term(b)))
    }

    fn call(&self, symbol: Symbol, arguments: &[Term]) -> String {
        self.vocabulary.call(symbol, arguments.iter().map(|argument| self.term(argument)).collect())
    }

    fn formula(&mut self, formula: &Formula, needed: Binding) -> String {
        let (text, binding) = match formula {
            Formula::Bool(value) => (value.to_string(), Binding::Atom),
            Formula::Atom(order, sides) if self.vocabulary[*order].name == "<=" => {
                (format!("{} <= {}", self.term(&sides[0]), self.term(&sides[1])), Binding::Comparison)
            }
            Formula::Atom(relation, arguments) => (self.call(*relation, arguments), Binding::Atom),
            Formula::Equal(a, b) => (self.comparison(a, b, ["==", "<="]), Binding::Comparison),
            Formula::Not(inner) => match &**inner {
                Formula::Equal(a, b) => (self.comparison(a, b, ["!=", ">"]), Binding::Comparison),
                _ => (format!("!{}", self.formula(inner, Binding::Atom)), Binding::Atom),
            },
            Formula::And(parts) => (self.joined(parts, " && ", Binding::Comparison), Binding::And),
            Formula::Or(parts) => self.disjunction(parts),
            Formula::Iff(sides) => (self.joined(&sides[..], " <==> ", Binding::Or), Binding::Iff),
            Formula::Forall(scope) | Formula::Exists(scope) => {
                let word = if matches!(formula, Formula::Forall(_)) { "forall" } else { "exists" };
                let declared: Vec<_> = scope.variables.iter().map(|&variable| self.declare(variable)).collect();
                let body = self.formula(&scope.body, Binding::Binder);
                self.names.truncate(self.names.len() - declared.len());
                (format!("{word} {} :: {body}", declared.join(", ")), Binding::Binder)
            }
        };
        if binding < needed { format!("({text})") } else { text }
    }

    /// A clause reads best as an implication.
    fn disjunction(&mut self, parts: &[Formula]) -> (String, Binding) {
        let (mut denied, mut conclusions): (Vec<_>, Vec<_>) =
            parts.iter().cloned().partition(|part| matches!(part, Formula::Not(_)));
        if conclusions.is_empty() {
            conclusions.extend(denied.pop());
        }
        let conclusion = self.joined(&conclusions, " || ", Binding::And);
        if denied.is_empty() {
            return (conclusion, Binding::Or);
        }
        let premises: Vec<_> = denied.into_iter().map(|part| !part).collect();
        (format!("{} ==> {conclusion}", self.joined(&premises, " && ", Binding::And)), Binding::Implies)
    }

    fn joined(&mut self, parts: &[Formula], separator: &str, needed: Binding) -> String {
        parts.iter().map(|part| self.formula(part, needed)).collect::<Vec<_>>().join(separator)
    }

    fn declare(&mut self, variable: Variable) -> String {
        let sort = &self.vocabulary[variable.sort].name;
        let initial = sort.chars().find(char::is_ascii_alphabetic).unwrap_or('x').to_ascii_lowercase();
        let name = (1..)
            .map(|number| if number == 1 { initial.to_string() } else { format!("{initial}{number}") })
            .find(|name| {
                self.names.iter().all(|(_, used)| used != name) && self.vocabulary.symbol_named(name).is_none()
            })
            .expect("names never run out");
        let declaration = format!("{name}: {sort}");
        self.names.push((variable, name));
        declaration
    }
}
