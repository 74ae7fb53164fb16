//! The statements of programs.

use twinproof_source::{Diagnostic, Span};

use super::{Parsed, Parser};
use crate::ast::{ExprKind, Statement, StatementKind};
use crate::lexer::Kind;

const KEYWORDS: [&str; 15] = [
    "let", "assume", "if", "while", "for", "loop", "repeat", "choose", "break", "continue", "return", "emit",
    "observe", "var", "event",
];

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        self.braced(|parser| parser.statement().map(|statement| statements.push(statement)))?;
        Ok(statements)
    }

    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        if self.in_network
            && let Some(action) = self.action()?
        {
            return Ok(action);
        }
        let first = self.peek();
        if self.at_declassify() {
            self.advance();
            let kind = StatementKind::Declassify(self.terminated(Self::expression)?);
            return Ok(Statement { kind, span: self.since(first.span) });
        }
        let is_keyword = KEYWORDS.contains(&first.text) && self.ahead(1).text != "=";
        if !is_keyword {
            return self.assignment_or_call();
        }
        self.advance();
        let mut head: Option<Span> = None;
        let mut body = |parser: &mut Self| {
            head.get_or_insert(parser.since(first.span));
            parser.block()
        };
        let kind = match first.text {
            "let" => StatementKind::Let(self.name()?, self.annotation()?, self.initializer()?),
            "assume" => StatementKind::Assume(self.terminated(Self::expression)?),
            "if" => {
                let mut arms = vec![(self.expression()?, body(self)?)];
                while self.at("else") && self.ahead(1).text == "if" {
                    self.position += 2;
                    arms.push((self.expression()?, body(self)?));
                }
                StatementKind::If(arms, if self.eat("else") { body(self)? } else { Vec::new() })
            }
            "while" => StatementKind::While(self.expression()?, body(self)?),
            "for" => {
                let name = self.name()?;
                self.expect("in")?;
                let low = self.range_bound()?;
                StatementKind::For(name, self.range_from(low, Self::range_bound)?, body(self)?)
            }
            "loop" => StatementKind::Loop(body(self)?),
            "repeat" => StatementKind::Repeat(body(self)?),
            "choose" => StatementKind::Choose(self.separated("or", body)?),
            "break" => self.terminated(|_| Ok(StatementKind::Break))?,
            "continue" => self.terminated(|_| Ok(StatementKind::Continue))?,
            "observe" => self.terminated(|_| Ok(StatementKind::Observe))?,
            "return" => StatementKind::Return(
                self.terminated(|parser| (!parser.at(";")).then(|| parser.expression()).transpose())?,
            ),
            "emit" => {
                let name = self.name()?;
                let values = if self.eat("(") { self.list(")", Self::expression)? } else { Vec::new() };
                self.terminated(|_| Ok(StatementKind::Emit(name, values)))?
            }
            _ => {
                let error =
                    Diagnostic::new(first.span, format!("`{}` belongs at the top level of a system", first.text));
                return self.fail(if first.text == "var" { error.help("declare a local with `let`") } else { error });
            }
        };
        Ok(Statement { kind, span: head.unwrap_or_else(|| self.since(first.span)) })
    }

    /// The word is not reserved, so it may also start an assignment, or a call of a procedure of that name.
    fn at_declassify(&self) -> bool {
        if !self.at("declassify") {
            return false;
        }
        let mut depth = 0;
        let mut is_call = self.ahead(1).text == "(";
        for distance in 1.. {
            let token = self.ahead(distance);
            match token.text {
                _ if token.kind == Kind::End => break,
                "=" if depth == 0 => return false,
                ";" if depth == 0 => break,
                "(" | "[" => depth += 1,
                ")" | "]" if depth > 0 => depth -= 1,
                _ if depth == 0 => is_call = false,
                _ => {}
            }
        }
        !is_call
    }

    fn assignment_or_call(&mut self) -> Parsed<Statement> {
        let first = self.peek();
        if first.kind != Kind::Word {
            return self.expected("a statement");
        }
        let place = self.postfix()?;
        let kind = if self.eat("=") {
            StatementKind::Assign(place, self.terminated(Self::expression)?)
        } else if matches!(*place.kind, ExprKind::Call(..)) {
            self.terminated(|_| Ok(StatementKind::Call(place)))?
        } else if self.at("+=") || self.at("-=") {
            return self.fail(self.unexpected("`=`").help("write `x = x + 1;`"));
        } else {
            let error = Diagnostic::new(place.span, "expected an assignment, a call or another statement");
            return self.fail(error.suggest(first.text, KEYWORDS));
        };
        Ok(Statement { kind, span: self.since(first.span) })
    }
}
