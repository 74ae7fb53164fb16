//! Terms as the user would write them.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;
use twinproof_ir::{Linear, Node, Op, Sort, Term, Terms, WordOp};
use twinproof_model::{BigInt, Type, Value};

/// A formula with more parts than this says nothing to a person.
const MAX_PARTS: usize = 24;

#[derive(Clone, Copy)]
pub struct Notation<'a> {
    pub terms: &'a Terms,
    /// What the user calls a variable, and its type. One that is not the user's has the empty name.
    pub names: &'a FxHashMap<Term, (String, Type)>,
}

/// The names of the scalars of a value, each with its type.
pub fn scalar_names(name: &str, ty: &Type) -> Vec<(String, Type)> {
    match ty {
        Type::Array(element, length) => {
            let indexed = |at| if name.is_empty() { String::new() } else { format!("{name}[{at}]") };
            (0..*length).flat_map(|at| scalar_names(&indexed(at), element)).collect()
        }
        _ => vec![(name.to_owned(), ty.clone())],
    }
}

/// What some literals say about one sum.
#[derive(Default)]
struct Span {
    low: Option<BigInt>,
    high: Option<BigInt>,
    excluded: BTreeSet<BigInt>,
}

impl Span {
    fn narrow(&mut self, low: Option<BigInt>, high: Option<BigInt>) {
        self.low = self.low.take().max(low);
        self.high = self.high.take().into_iter().chain(high).min();
    }

    /// Moves the ends past what is excluded, and forgets what lies outside.
    fn tighten(&mut self) {
        for (end, step) in [(&mut self.low, 1), (&mut self.high, -1)] {
            while let Some(end) = end.as_mut().filter(|end| self.excluded.contains(*end)) {
                *end += step;
            }
        }
        let (low, high) = (&self.low, &self.high);
        self.excluded.retain(|value| low.iter().all(|low| low < value) && high.iter().all(|high| value < high));
    }
}

impl Notation<'_> {
    /// Whether a term has only variables that the user has named.
    pub fn is_named(&self, term: Term) -> bool {
        let is_named = |variable: &Term| self.names.get(variable).is_some_and(|(name, _)| !name.is_empty());
        self.terms.variables(&[term]).iter().all(is_named)
    }

    /// Whether it is also short.
    pub fn can_show(&self, term: Term) -> bool {
        self.is_named(term) && self.terms.subterms(&[term]).len() <= MAX_PARTS
    }

    /// The conjunction of those literals that can be shown, without the bounds that others imply.
    pub fn show_all(&self, literals: &[Term]) -> String {
        let (terms, mut spans, mut others) = (self.terms, BTreeMap::<Term, Span>::new(), Vec::new());
        for &literal in literals.iter().filter(|literal| **literal != Term::TRUE && self.can_show(**literal)) {
            let atom = terms.operands_of(Op::Not, literal).map_or(literal, |inner| inner[0]);
            let Node::Apply(op @ (Op::IsZero | Op::AtMostZero), operands) = &*terms.node(atom) else {
                others.push(self.show_within(literal));
                continue;
            };
            let (sum, rest) = terms.linear(operands[0]).split(|_| true);
            let (span, limit) = (spans.entry(terms.sum(sum)).or_default(), -rest.constant);
            match (op, atom == literal) {
                (Op::IsZero, true) => span.narrow(Some(limit.clone()), Some(limit)),
                (Op::IsZero, false) => _ = span.excluded.insert(limit),
                (_, true) => span.narrow(None, Some(limit)),
                (_, false) => span.narrow(Some(limit + 1), None),
            }
        }
        let texts = spans.into_iter().flat_map(|(sum, span)| self.show_span(sum, span));
        texts.chain(others).collect::<Vec<_>>().join(" && ")
    }

    fn show_span(&self, sum: Term, mut span: Span) -> Vec<String> {
        let bounds = self.terms.bounds(sum).or_else(|| self.names.get(&sum)?.1.bounds());
        let [least, most] = [bounds.map(|(low, _)| low.into()), bounds.map(|(_, high)| high.into())];
        span.narrow(least.clone(), most.clone());
        span.tighten();
        let compare =
            |op, limit: BigInt| self.show_comparison(&Linear { constant: -limit, ..self.terms.linear(sum) }, op);
        if let Some(only) = span.low.clone().filter(|_| span.low == span.high) {
            return vec![compare("==", only)];
        }
        let low = span.low.filter(|low| Some(low) != least.as_ref()).map(|low| compare(">=", low));
        let high = span.high.filter(|high| Some(high) != most.as_ref()).map(|high| compare("<=", high));
        low.into_iter().chain(high).chain(span.excluded.into_iter().map(|value| compare("!=", value))).collect()
    }

    /// For a term that [is named](Self::is_named).
    pub fn show(&self, term: Term) -> String {
        self.show_signed(term, true)
    }

    /// As an operand.
    fn show_within(&self, term: Term) -> String {
        let terms = self.terms;
        let is_compound = match &*terms.node(term) {
            Node::Apply(Op::Not, inner) => terms.operands_of(Op::And, inner[0]).is_some(),
            Node::Sum(_) | Node::Apply(Op::And | Op::If, _) => true,
            Node::Apply(Op::Word(_), _) => terms.sort(term) != Sort::Bool,
            _ => false,
        };
        if is_compound { format!("({})", self.show(term)) } else { self.show(term) }
    }

    /// The term, or the negation of a formula.
    fn show_signed(&self, term: Term, holds: bool) -> String {
        let (terms, by_sign) = (self.terms, |positive, negative| if holds { positive } else { negative });
        let node = terms.node(term);
        let (op, operands) = match &*node {
            Node::Constant(value) if terms.sort(term) == Sort::Bool => return (value.is_one() == holds).to_string(),
            Node::Constant(value) => return value.to_string(),
            Node::Variable(_) => return format!("{}{}", by_sign("", "!"), self.names[&term].0),
            Node::Sum(sum) => return self.show_sum(sum),
            Node::Apply(op, operands) => (*op, &operands[..]),
        };
        let joined = |op: &str, each: &dyn Fn(Term) -> String| {
            operands.iter().map(|operand| each(*operand)).collect::<Vec<_>>().join(&format!(" {op} "))
        };
        let infix = |op: &str| joined(op, &|operand| self.show_within(operand));
        // A constant beside a signed word is written with its sign.
        let beside = |op: &str| {
            let ty = operands.iter().find_map(|operand| self.names.get(operand)).map_or(&Type::Int, |(_, ty)| ty);
            joined(op, &|operand| match terms.sort(operand) {
                Sort::Bool => format!("({})", self.show(operand)),
                _ => terms.value(operand).map_or_else(|| self.show_within(operand), |value| ty.wrap(value).to_string()),
            })
        };
        let right = |op: &str| match terms.node(operands[1]).operands().is_empty() {
            true => infix(op),
            false => format!("{} {op} ({})", self.show_within(operands[0]), self.show(operands[1])),
        };
        match op {
            Op::Not => self.show_signed(operands[0], !holds),
            Op::And if holds => infix("&&"),
            Op::And => joined("||", &|operand| self.show_within(terms.not(operand))),
            Op::If => {
                let [then, otherwise] = [1, 2].map(|side| self.show_signed(operands[side], holds));
                format!("if {} {{ {then} }} else {{ {otherwise} }}", self.show(operands[0]))
            }
            Op::Equal => beside(by_sign("==", "!=")),
            Op::IsZero => self.show_comparison(&terms.linear(operands[0]), by_sign("==", "!=")),
            Op::AtMostZero => self.show_comparison(&terms.linear(operands[0]), by_sign("<=", ">")),
            Op::Multiply => right("*"),
            Op::Divide => right("/"),
            Op::Modulo => right("%"),
            Op::Integer(_) | Op::Table | Op::Load | Op::Store => unreachable!("SMT-LIB terms have no {op:?}"),
            Op::Natural => format!("({} as int)", self.show_within(operands[0])),
            Op::Truncate(width) => format!("({} as u{width})", self.show_within(operands[0])),
            Op::Word(op) => beside(match op {
                WordOp::Less | WordOp::SignedLess => by_sign("<", ">="),
                WordOp::Add => "+",
                WordOp::Subtract => "-",
                WordOp::Multiply => "*",
                WordOp::Divide | WordOp::SignedDivide => "/",
                WordOp::Remainder | WordOp::SignedRemainder => "%",
                WordOp::And => "&",
                WordOp::Or => "|",
                WordOp::Xor => "^",
                WordOp::ShiftLeft => "<<",
                WordOp::ShiftRight | WordOp::SignedShiftRight => ">>",
            }),
        }
    }

    /// Compares a sum with 0, with what is subtracted on the right.
    fn show_comparison(&self, sum: &Linear, op: &str) -> String {
        let (left, right) = sum.split(|part| sum.parts.iter().any(|(own, times)| *own == part && times.is_positive()));
        let (left, right) = (self.terms.sum(left), right.times(&-BigInt::one()));
        match self.names.get(&left) {
            Some((name, ty @ Type::Enum(_))) if right.parts.is_empty() => {
                format!("{name} {op} {}", ty.show(&Value::Int(right.constant)))
            }
            _ => format!("{} {op} {}", self.show(left), self.show_sum(&right)),
        }
    }

    fn show_sum(&self, sum: &Linear) -> String {
        let parts = sum.parts.iter().map(|(part, times)| match times.abs() {
            factor if factor.is_one() => (times.is_negative(), self.show_within(*part)),
            factor if self.names.contains_key(part) => {
                (times.is_negative(), format!("{factor} * {}", self.show(*part)))
            }
            factor => (times.is_negative(), format!("{factor} * ({})", self.show(*part))),
        });
        let has_constant = !sum.constant.is_zero() || sum.parts.is_empty();
        let constant = has_constant.then(|| (sum.constant.is_negative(), sum.constant.abs().to_string()));
        let signed = parts.chain(constant).enumerate().map(|(position, (is_negative, text))| {
            [["", "-"], [" + ", " - "]][position.min(1)][usize::from(is_negative)].to_owned() + &text
        });
        signed.collect()
    }
}
