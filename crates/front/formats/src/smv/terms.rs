//! Expressions as they are written, and a parser for them by precedence climbing.

use twinproof_source::{Diagnostic, FileId, Span};

use super::grammar::{Grammar, Grouping, TIGHTEST};
use super::keywords::{FUNCTIONS, SECTIONS, is_keyword, misplaced};
use super::lexer::{Kind, Token, tokens};
use super::{MAX_DEPTH, Read};

#[derive(Debug)]
pub struct Term<'t> {
    pub form: Form<'t>,
    pub operands: Vec<Term<'t>>,
    pub span: Span,
    /// How many terms it is made of.
    pub size: usize,
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form<'t> {
    Number(&'t str),
    Truth(bool),
    Name(&'t str),
    /// AutoHyper's `"name"_run`.
    OfRun(&'t str, &'t str),
    Member(&'t str),
    Index,
    /// `word[high:low]`.
    Bits,
    Call(&'t str),
    Prefix(&'t str),
    /// `&` and `|` take any number of operands.
    Infix(&'t str),
    /// Conditions and values by turns.
    Case,
    Set,
    /// `[a, b]`, which only a definition can be.
    Array,
    /// An operator of a model's specification that stands before its operands, such as `AG` or `E [p U q]`.
    Temporal,
}

impl Term<'_> {
    /// Whether it is a decimal number, perhaps with a sign.
    pub fn is_integer_literal(&self) -> bool {
        let unsigned = if let Form::Prefix("-" | "+") = self.form { &self.operands[0] } else { self };
        matches!(unsigned.form, Form::Number(text) if text.bytes().all(|byte| byte.is_ascii_digit()))
    }
}

pub struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    position: usize,
    depth: usize,
    pub grammar: Grammar,
}

impl<'t> Parser<'t> {
    pub fn new(file: FileId, text: &'t str, grammar: Grammar) -> Read<Self> {
        Ok(Self { tokens: tokens(file, text, grammar)?, position: 0, depth: 0, grammar })
    }

    pub fn ahead(&self, distance: usize) -> Token<'t> {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    /// How many tokens have been taken.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn peek(&self) -> Token<'t> {
        self.ahead(0)
    }

    pub fn advance(&mut self) -> Token<'t> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek().text == text;
        self.position += usize::from(is_there);
        is_there
    }

    pub fn expected<T>(&self, what: &str) -> Read<T> {
        Err(self.unexpected(what))
    }

    /// The error for the token at hand, in place of `what`.
    pub fn unexpected(&self, what: &str) -> Diagnostic {
        let Token { kind, text, span } = self.peek();
        let found = if kind == Kind::End { "the end of the file".into() } else { format!("`{text:.40}`") };
        Diagnostic::new(span, format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, text: &str) -> Read<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// In a model, any text in quotes is a name, and the quotes are part of it.
    fn is_at_name(&self) -> bool {
        match self.peek().kind {
            Kind::Name => !self.is_at_section(),
            Kind::Quoted => self.grammar.is_of_model(),
            _ => false,
        }
    }

    pub fn is_at_section(&self) -> bool {
        self.peek().kind == Kind::End || SECTIONS.contains(&self.peek().text)
    }

    fn refuse_keyword(&self) -> Read<()> {
        if self.grammar.is_of_model() && is_keyword(self.peek().text) { Err(misplaced(self.peek())) } else { Ok(()) }
    }

    pub fn name(&mut self) -> Read<Token<'t>> {
        self.refuse_keyword()?;
        if self.is_at_name() { Ok(self.advance()) } else { self.expected("a name") }
    }

    /// A name or `self`, with any members and indices after it.
    pub fn path(&mut self) -> Read<Term<'t>> {
        let Token { text, span, .. } = if self.peek().text == "self" { self.advance() } else { self.name()? };
        let name = self.node(Form::Name(text), Vec::new(), span)?;
        self.selections(name, span)
    }

    /// Items between commas, up to and including `closing`.
    pub fn list<T>(&mut self, closing: &str, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{closing}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs one step of a recursion within the limit on depth.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(self.peek().span));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// A term that reaches from `start` to the last token read.
    pub fn node(&self, form: Form<'t>, operands: Vec<Term<'t>>, start: Span) -> Read<Term<'t>> {
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        let span = start.to(self.tokens[self.position - 1].span);
        let size = 1 + operands.iter().map(|operand| operand.size).sum::<usize>();
        if depth > MAX_DEPTH { Err(too_deep(start)) } else { Ok(Term { form, operands, span, size, depth }) }
    }

    pub fn term(&mut self) -> Read<Term<'t>> {
        self.ranked(0)
    }

    /// A comparison, or a term that binds tighter.
    pub fn comparison(&mut self) -> Read<Term<'t>> {
        self.ranked(self.grammar.infix("=").map_or(0, |(rank, _)| rank))
    }

    /// A term without infix operators below this rank.
    fn ranked(&mut self, least: usize) -> Read<Term<'t>> {
        let start = self.peek().span;
        let mut left = self.nested(Self::prefixed)?;
        while let Some((rank, grouping)) = self.grammar.infix(self.peek().text).filter(|(rank, _)| *rank >= least) {
            let (operator, mut operands) = (self.advance(), vec![left]);
            if operator.text == "?" {
                operands.push(self.nested(Self::term)?);
                operands.push(self.node(Form::Truth(true), Vec::new(), operator.span)?);
                self.expect(":")?;
            }
            loop {
                operands.push(self.nested(|this| this.ranked(this.grammar.right_operand(rank, grouping)))?);
                if !(matches!(operator.text, "&" | "|") && self.eat(operator.text)) {
                    break;
                }
            }
            if grouping == Grouping::Never && self.grammar.infix(self.peek().text) == Some((rank, grouping)) {
                let message = format!("`{}` after `{}` needs brackets", self.peek().text, operator.text);
                return Err(Diagnostic::new(self.peek().span, message));
            }
            left =
                self.node(if operator.text == "?" { Form::Case } else { Form::Infix(operator.text) }, operands, start)?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Read<Term<'t>> {
        let Token { kind, text, span } = self.peek();
        if let Some(rank) = self.grammar.prefix(text) {
            self.advance();
            let operand = self.ranked(rank)?;
            return self.node(Form::Prefix(text), vec![operand], span);
        } else if let Some(formula) = self.temporal()? {
            return Ok(formula);
        } else if kind != Kind::Name || !self.grammar.is_temporal() || matches!(self.ahead(1).text, "[" | ".") {
            return self.postfixed();
        } else if matches!(text, "Y" | "Z" | "H" | "O") && self.ahead(1).text == "(" {
            return Err(Diagnostic::new(span, format!("the past operator `{text}` is not supported")));
        } else if !text.bytes().all(|letter| b"GFX".contains(&letter)) {
            return self.postfixed();
        }
        self.advance();
        let operand = self.ranked(TIGHTEST)?;
        (0..text.len())
            .rev()
            .try_fold(operand, |operand, at| self.node(Form::Prefix(&text[at..=at]), vec![operand], span))
    }

    /// A term without operators.
    fn postfixed(&mut self) -> Read<Term<'t>> {
        let start = self.peek().span;
        let term = self.primary()?;
        self.selections(term, start)
    }

    /// A term with the members, indices and bits that follow it.
    fn selections(&mut self, mut term: Term<'t>, start: Span) -> Read<Term<'t>> {
        loop {
            term = if self.eat(".") {
                let member = if self.peek().kind == Kind::Number { self.advance() } else { self.name()? }.text;
                self.node(Form::Member(member), vec![term], start)?
            } else if self.eat("[") {
                let mut operands = vec![term, self.term()?];
                if self.eat(":") {
                    operands.push(self.term()?);
                }
                self.expect("]")?;
                self.node(if operands.len() == 2 { Form::Index } else { Form::Bits }, operands, start)?
            } else {
                return Ok(term);
            };
        }
    }

    fn primary(&mut self) -> Read<Term<'t>> {
        let Token { kind, text, span } = self.peek();
        let is_auto_hyper = matches!(self.grammar, Grammar::AutoHyper | Grammar::AutoHyperAtom);
        let (form, operands) = match (kind, text) {
            (Kind::Symbol, _) if self.eat("(") => {
                return self.term().and_then(|inner| self.expect(")").map(|()| inner));
            }
            (Kind::Symbol, _) if self.grammar == Grammar::AutoHyper && self.eat("{") => {
                self.grammar = Grammar::AutoHyperAtom;
                let inner = self.term()?;
                self.grammar = Grammar::AutoHyper;
                return self.expect("}").map(|()| inner);
            }
            (Kind::Symbol, _) if self.ahead(1).text != "}" && self.eat("{") => (Form::Set, self.list("}", Self::term)?),
            (Kind::Symbol, _) if self.grammar == Grammar::NuSmv && self.ahead(1).text != "]" && self.eat("[") => {
                (Form::Array, self.list("]", Self::term)?)
            }
            (Kind::Number, _) => (Form::Number(self.advance().text), Vec::new()),
            (Kind::Quoted, _) if is_auto_hyper => {
                self.advance();
                let Some(run) = self.peek().text.strip_prefix('_') else {
                    return self.expected("a run, as in `\"x\"_A`");
                };
                self.advance();
                (Form::OfRun(text[1..text.len() - 1].trim(), run), Vec::new())
            }
            (Kind::Name, "true" | "false") if is_auto_hyper => (Form::Truth(self.advance().text == "true"), Vec::new()),
            (Kind::Name, "TRUE" | "FALSE") => (Form::Truth(self.advance().text == "TRUE"), Vec::new()),
            _ if is_auto_hyper => return self.expected("a variable of a run, as in `\"x\"_A`"),
            (Kind::Name, _) if self.eat("case") => {
                let mut arms = Vec::new();
                while arms.is_empty() || !self.eat("esac") {
                    arms.push(self.term()?);
                    self.expect(":")?;
                    arms.push(self.term()?);
                    if self.peek().text != "esac" {
                        self.expect(";")?;
                    }
                }
                (Form::Case, arms)
            }
            _ if self.is_at_name() && text != "esac" => {
                let is_built_in = text == "self" || (self.ahead(1).text == "(" && FUNCTIONS.contains(&text));
                if !is_built_in {
                    self.refuse_keyword()?;
                }
                self.advance();
                if self.eat("(") {
                    (Form::Call(text), self.list(")", Self::term)?)
                } else {
                    (Form::Name(text), Vec::new())
                }
            }
            _ => return self.expected("an expression"),
        };
        self.node(form, operands, span)
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this nests more than {MAX_DEPTH} levels deep"))
}
