//! Expressions and formulas, by Pratt's precedence climbing.

use num_bigint::BigInt;
use twinproof_source::{Diagnostic, MAX_DIGITS};

use super::{Parsed, Parser};
use crate::ast::{Argument, Binder, Binding, Domain, Expr, ExprKind, Infix, Prefix, Regex, Type, TypeKind};
use crate::lexer::{Kind, pieces};

const TEMPORAL: u8 = 5;
const COMPARISON: u8 = 6;
const ARITHMETIC: u8 = 7;
const CAST: u8 = 13;

/// Each operator, and how tightly it binds.
const OPERATORS: &[(&str, Infix, u8)] = &[
    ("<==>", Infix::Iff, 1),
    ("==>", Infix::Implies, 2),
    ("||", Infix::Or, 3),
    ("&&", Infix::And, 4),
    ("until", Infix::Until, TEMPORAL),
    ("unless", Infix::Unless, TEMPORAL),
    ("release", Infix::Release, TEMPORAL),
    ("==", Infix::Equal, COMPARISON),
    ("!=", Infix::NotEqual, COMPARISON),
    ("<", Infix::Less, COMPARISON),
    ("<=", Infix::AtMost, COMPARISON),
    (">", Infix::Greater, COMPARISON),
    (">=", Infix::AtLeast, COMPARISON),
    ("|", Infix::BitOr, ARITHMETIC),
    ("^", Infix::BitXor, 8),
    ("&", Infix::BitAnd, 9),
    ("<<", Infix::ShiftLeft, 10),
    (">>", Infix::ShiftRight, 10),
    ("+", Infix::Add, 11),
    ("-", Infix::Subtract, 11),
    ("*", Infix::Multiply, 12),
    ("/", Infix::Divide, 12),
    ("%", Infix::Remainder, 12),
];

impl Infix {
    pub fn symbol(self) -> &'static str {
        OPERATORS.iter().find(|(_, op, _)| *op == self).map_or("", |(symbol, ..)| symbol)
    }
}

fn infix(text: &str) -> Option<(Infix, u8)> {
    OPERATORS.iter().find(|(symbol, ..)| *symbol == text).map(|&(_, op, level)| (op, level))
}

fn combine(op: Infix, left: Expr, right: Expr) -> Expr {
    let span = left.span.to(right.span);
    Expr::new(ExprKind::Infix(op, left, right), span)
}

fn balanced(op: Infix, mut operands: Vec<Expr>) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    combine(op, balanced(op, operands), balanced(op, right))
}

impl Parser<'_> {
    /// An expression in which the temporal operators may stand.
    pub(super) fn formula(&mut self) -> Parsed<Expr> {
        let outer = std::mem::replace(&mut self.in_formula, true);
        let formula = self.expression();
        self.in_formula = outer;
        formula
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.binding_from(0)
    }

    pub(super) fn range_bound(&mut self) -> Parsed<Expr> {
        self.binding_from(ARITHMETIC)
    }

    /// An expression whose operators bind at least so tightly.
    fn binding_from(&mut self, least: u8) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut left = parser.operand()?;
            loop {
                if least <= CAST && parser.eat("as") {
                    let (start, ty) = (left.span, parser.type_with(Self::operand)?);
                    left = Expr::new(ExprKind::Cast(left, ty), parser.since(start));
                } else {
                    let symbol = parser.peek().text;
                    let applies =
                        |(_, level): &(Infix, u8)| *level >= least && (*level != TEMPORAL || parser.in_formula);
                    let Some((op, level)) = infix(symbol).filter(applies) else { return Ok(left) };
                    parser.advance();
                    left = match op {
                        Infix::And | Infix::Or => {
                            let rest = parser.separated(symbol, |parser| parser.binding_from(level + 1))?;
                            balanced(op, std::iter::once(left).chain(rest).collect())
                        }
                        _ if op == Infix::Implies || level == TEMPORAL => {
                            combine(op, left, parser.binding_from(level)?)
                        }
                        _ => combine(op, left, parser.binding_from(level + 1)?),
                    };
                    if level == COMPARISON && infix(parser.peek().text).is_some_and(|(_, next)| next == COMPARISON) {
                        let error = Diagnostic::new(parser.peek().span, "comparisons cannot be chained");
                        return parser.fail(error.help("join them with `&&`, or add brackets"));
                    }
                }
                parser.deepen()?;
            }
        })
    }

    /// Whether an operand can start so many tokens ahead, without a minus sign.
    pub(super) fn starts_operand(&self, distance: usize) -> bool {
        let token = self.ahead(distance);
        match token.kind {
            Kind::Word => infix(token.text).is_none() && token.text != "as",
            Kind::Number | Kind::Text => true,
            _ => ["(", "[", "!"].contains(&token.text),
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let (first, second) = (self.peek(), self.ahead(1));
        let is_temporal = self.in_formula && (self.starts_operand(1) || second.text == "-");
        let binds = second.kind == Kind::Word && [":", "::", "in", ","].contains(&self.ahead(2).text);
        let mut prefix = |prefix, level| {
            self.advance();
            Ok(ExprKind::Prefix(prefix, self.binding_from(level)?))
        };
        let kind = match first.text {
            "!" => prefix(Prefix::Not, CAST + 1)?,
            "-" => prefix(Prefix::Negate, CAST + 1)?,
            "always" if is_temporal => prefix(Prefix::Always, COMPARISON)?,
            "eventually" if is_temporal => prefix(Prefix::Eventually, COMPARISON)?,
            "next" if is_temporal => prefix(Prefix::Next, COMPARISON)?,
            "&" => {
                self.advance();
                ExprKind::Address(self.nested(Self::postfix)?)
            }
            "forall" if binds => self.binder(Binder::Forall)?,
            "exists" if binds => self.binder(Binder::Exists)?,
            "with" if binds => self.binder(Binder::With)?,
            "mu" | "nu" if binds => {
                self.advance();
                let variable = self.name()?;
                self.expect("::")?;
                ExprKind::Fixpoint { greatest: first.text == "nu", variable, body: self.expression()? }
            }
            "<" if self.in_formula => {
                self.advance();
                let step = self.postfix()?;
                self.expect(">")?;
                ExprKind::Modal { every: false, step, body: self.binding_from(COMPARISON)? }
            }
            _ => return self.postfix(),
        };
        Ok(Expr::new(kind, self.since(first.span)))
    }

    fn binder(&mut self, binder: Binder) -> Parsed<ExprKind> {
        self.advance();
        let bindings = self.separated(",", Self::binding)?;
        self.expect("::")?;
        Ok(ExprKind::Binder(binder, bindings, self.expression()?))
    }

    pub(super) fn binding(&mut self) -> Parsed<Binding> {
        let name = self.name()?;
        if self.eat(":") {
            return Ok(Binding { name, domain: Domain::Type(self.ty()?) });
        }
        if !self.eat("in") {
            return self.expected("`:` or `in`");
        }
        let first = self.expression()?;
        if !self.at_range() {
            return Ok(Binding { name, domain: Domain::In(first) });
        }
        let (start, range) = (first.span, self.range_from(first, Self::range_bound)?);
        Ok(Binding { name, domain: Domain::Type(Type { kind: TypeKind::Range(range), span: self.since(start) }) })
    }

    pub(super) fn postfix(&mut self) -> Parsed<Expr> {
        let mut expr = self.primary()?;
        let depth = self.depth;
        while self.at(".") || self.at("[") {
            self.deepen()?;
            let start = expr.span;
            let kind = if self.advance().text == "[" {
                let index = self.expression()?;
                self.expect("]")?;
                ExprKind::Index(expr, index)
            } else {
                ExprKind::Member(expr, if self.peek().kind == Kind::Word { self.named()? } else { self.primary()? })
            };
            expr = Expr::new(kind, self.since(start));
        }
        self.depth = depth;
        Ok(expr)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let kind = match (first.kind, first.text) {
            (Kind::Number, _) => ExprKind::Number(self.number()?, first.text.into()),
            (Kind::Text, _) => ExprKind::Text(pieces(self.advance().text)),
            (_, "true" | "false") => ExprKind::Truth(self.advance().text == "true"),
            (_, "if") => self.conditional()?,
            (_, "traces") if self.ahead(1).text == "(" => {
                self.advance();
                ExprKind::Traces(self.regex_atom()?)
            }
            (Kind::Word, _) => return self.named(),
            (_, "(") => {
                self.advance();
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(Expr { span: self.since(first.span), is_bracketed: true, ..inner });
            }
            (_, "[") => self.bracketed()?,
            (_, "{") => self.set_or_map()?,
            _ => return self.expected("an expression"),
        };
        Ok(Expr::new(kind, self.since(first.span)))
    }

    fn number(&mut self) -> Parsed<BigInt> {
        let token = self.advance();
        let (radix, digits) = match token.text.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, token.text),
        };
        if digits.len() > MAX_DIGITS {
            return self.fail(Diagnostic::new(token.span, format!("a number has at most {MAX_DIGITS} digits")));
        }
        let parsed = BigInt::parse_bytes(digits.as_bytes(), radix);
        parsed.map_or_else(|| self.fail(Diagnostic::new(token.span, format!("`{}` is not a number", token.text))), Ok)
    }

    /// A name, or a call.
    fn named(&mut self) -> Parsed<Expr> {
        let name = self.name()?;
        let start = name.span;
        let kind = if self.eat("(") {
            ExprKind::Call(name, self.list(")", Self::argument)?)
        } else {
            ExprKind::Name(name.text)
        };
        Ok(Expr::new(kind, self.since(start)))
    }

    fn argument(&mut self) -> Parsed<Argument> {
        let name = (self.ahead(1).text == ":").then(|| self.name()).transpose()?;
        self.position += usize::from(name.is_some());
        Ok(Argument { name, value: self.expression()? })
    }

    fn conditional(&mut self) -> Parsed<ExprKind> {
        let enclosed = |parser: &mut Self| {
            parser.expect("{")?;
            let value = parser.expression()?;
            parser.expect("}").map(|()| value)
        };
        self.advance();
        let (condition, then) = (self.expression()?, enclosed(self)?);
        self.expect("else")?;
        Ok(ExprKind::If(condition, then, if self.at("if") { self.nested(Self::primary)? } else { enclosed(self)? }))
    }

    /// An array, or `[a.e] formula`.
    fn bracketed(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let first = self.expression()?;
        if self.eat(";") {
            let length = self.expression()?;
            return self.expect("]").map(|()| ExprKind::Repeat(first, length));
        }
        let is_step = self.in_formula && matches!(*first.kind, ExprKind::Member(..));
        if is_step && self.at("]") && (self.starts_operand(1) || self.ahead(1).text == "<") {
            self.advance();
            return Ok(ExprKind::Modal { every: true, step: first, body: self.binding_from(COMPARISON)? });
        }
        if !self.eat(",") && !self.at("]") {
            return self.expected("`,`, `;` or `]`");
        }
        Ok(ExprKind::Array(std::iter::once(first).chain(self.list("]", Self::expression)?).collect()))
    }

    fn set_or_map(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let entry = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect(":")?;
            Ok((name, parser.expression()?))
        };
        // Members are no formulas, so an event may be called `next`.
        let outer = std::mem::replace(&mut self.in_formula, false);
        let kind = match self.ahead(1).text {
            ":" => self.list("}", entry).map(ExprKind::Map),
            _ => self.list("}", Self::expression).map(ExprKind::Set),
        };
        self.in_formula = outer;
        kind
    }

    /// One event: a name, a name with values, or a string.
    pub(super) fn event(&mut self) -> Parsed<Expr> {
        match self.peek().kind {
            Kind::Word => self.named(),
            Kind::Text => self.primary(),
            _ => self.expected("an event"),
        }
    }

    fn touches_bracket(&self) -> bool {
        self.ahead(1).text == "(" && self.ahead(1).span.start == self.peek().span.end
    }

    /// In `traces`, `a(1)` is an event with a value, and `a (b)` and `a(b | c)` are sequences.
    fn has_values(&self) -> bool {
        let inside = (1..).map(|distance| (self.ahead(distance), self.ahead(distance + 1)));
        let mut inside = inside.take_while(|(token, _)| token.text != ")" && token.kind != Kind::End).take(64);
        self.touches_bracket()
            && !inside.any(|(token, next)| {
                let is_atom = |kind| matches!(kind, Kind::Word | Kind::Text);
                ["|", "^"].contains(&token.text)
                    || (is_atom(token.kind) && is_atom(next.kind))
                    || (token.text, next.text) == ("*", ")")
            })
    }

    fn regex_atom(&mut self) -> Parsed<Regex> {
        if self.peek().kind == Kind::Word && !self.has_values() {
            let (touches, name) = (self.touches_bracket(), self.name()?);
            let event = Expr::new(ExprKind::Name(name.text), name.span);
            return Ok(if touches { Regex::BeforeGroup(event) } else { Regex::Event(event) });
        }
        if !self.eat("(") {
            return self.event().map(Regex::Event);
        }
        let branches = self.nested(|parser| parser.separated("|", Self::regex_sequence))?;
        self.expect(")").map(|()| Regex::Choice(branches))
    }

    fn regex_sequence(&mut self) -> Parsed<Regex> {
        let mut items = Vec::new();
        while !self.at("|") && !self.at(")") {
            let mut item = self.regex_atom()?;
            let depth = self.depth;
            while self.at("*") || self.at("^") {
                self.deepen()?;
                item = match self.advance().text {
                    "*" => Regex::Star(Box::new(item)),
                    _ => self.expect("omega").map(|()| Regex::Omega(Box::new(item)))?,
                };
            }
            self.depth = depth;
            items.push(item);
        }
        Ok(Regex::Sequence(items))
    }
}
