//! A recursive-descent parser. This file has the cursor over tokens and the recovery from errors.

mod declaration;
mod expression;
mod network;
mod statement;
#[cfg(test)]
mod tests;
mod workflow;

use std::collections::HashSet;

use twinproof_budget::Budget;
use twinproof_source::{Diagnostic, FileId, MAX_ERRORS, Span};

use crate::ast::{Expr, File, Name};
use crate::lexer::{Kind, Token, Tokens, UNREAD, pieces, tokens};

/// How deep brackets, blocks and operators may nest.
pub const MAX_NESTING: usize = 1000;

/// Parses a `.twin` file. What has errors is left out.
pub fn parse_file(file: FileId, source: &str, errors: &mut Vec<Diagnostic>) -> File {
    parse_file_within(file, source, errors, &Budget::with_threads(1))
}

/// The same, unless the budget ends. The file is then cut short, with an error.
pub fn parse_file_within(file: FileId, source: &str, errors: &mut Vec<Diagnostic>, budget: &Budget) -> File {
    Parser::new(file, source, errors, budget).file()
}

/// Parses a property that stands alone, as on the command line.
pub fn parse_expression(file: FileId, source: &str, errors: &mut Vec<Diagnostic>) -> Option<Expr> {
    let mut parser = Parser::new(file, source, errors, &Budget::with_threads(1));
    let expr = parser.formula().ok()?;
    parser.eat(";");
    if parser.peek().kind == Kind::End { Some(expr) } else { parser.expected("the end of the property").ok() }
}

/// An error that has been recorded.
struct Reported;

type Parsed<T> = Result<T, Reported>;

struct Parser<'a> {
    source: &'a str,
    tokens: Tokens<'a>,
    position: usize,
    depth: usize,
    /// Temporal operators exist only in formulas, so programs may use their words as names.
    in_formula: bool,
    /// Likewise, `new` and `delete` start statements only in networks.
    in_network: bool,
    errors: &'a mut Vec<Diagnostic>,
    skipped_words: HashSet<String>,
    libraries: Vec<Option<Name>>,
    /// The text nests too deep, or the budget has ended.
    is_past_limit: bool,
    budget: Budget,
    steps: usize,
    /// A place in the text and its line, from which later lines are counted.
    counted: (usize, usize),
}

impl<'a> Parser<'a> {
    fn new(file: FileId, source: &'a str, errors: &'a mut Vec<Diagnostic>, budget: &Budget) -> Self {
        let tokens = tokens(file, source, errors, budget);
        Self {
            source,
            tokens,
            position: 0,
            depth: 0,
            in_formula: false,
            in_network: false,
            errors,
            skipped_words: HashSet::new(),
            libraries: Vec::new(),
            is_past_limit: false,
            budget: budget.clone(),
            steps: 0,
            counted: (0, 1),
        }
    }

    /// Past a limit there is no recovery, which would read the text again at each level.
    fn has_given_up(&self) -> bool {
        self.is_past_limit || self.errors.len() >= MAX_ERRORS
    }

    /// Counts a name, an item or a level. Every loop that builds something has one in each round.
    fn spend(&mut self) -> Parsed<()> {
        self.steps += 1;
        if self.budget.check_at(self.steps).is_ok() {
            return Ok(());
        }
        self.is_past_limit = true;
        self.errors.push(Diagnostic::unplaced(UNREAD));
        Err(Reported)
    }

    /// The line of a token that is not before the last one asked about.
    fn line(&mut self, token: Token) -> usize {
        let (from, line) = self.counted;
        let passed = &self.source[from..token.span.start];
        self.counted = (token.span.start, line + passed.matches(['\n', '\r']).count() - passed.matches("\r\n").count());
        self.counted.1
    }

    fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.get(self.position + distance)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    /// From `start` to the last token that was taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens.get(self.position.saturating_sub(1)).span)
    }

    /// Whether this symbol or word is next.
    fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// A `;` that is missing at the end of a line is reported, and parsing goes on as if it were there.
    fn semicolon(&mut self) -> Parsed<()> {
        if self.at(";") || !(self.peek().starts_line || self.at("}")) {
            return self.expect(";");
        }
        let last = self.tokens.get(self.position.saturating_sub(1)).span;
        self.errors.push(Diagnostic::unplaced("expected `;`").label(Span { start: last.end, ..last }, "add `;` here"));
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let found = if token.kind == Kind::End { "the end of the text".into() } else { format!("`{}`", token.text) };
        Diagnostic::new(token.span, format!("expected {wanted}, found {found}"))
    }

    fn expected<T>(&mut self, wanted: &str) -> Parsed<T> {
        self.fail(self.unexpected(wanted))
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Parsed<T> {
        if self.peek().kind != Kind::Invalid {
            self.errors.push(error);
        }
        Err(Reported)
    }

    fn name(&mut self) -> Parsed<Name> {
        self.spend()?;
        if self.peek().kind != Kind::Word {
            return self.expected("a name");
        }
        let token = self.advance();
        Ok(Name { text: token.text.to_owned(), span: token.span })
    }

    /// A string, with its stars as plain text.
    fn text(&mut self) -> Parsed<Name> {
        self.spend()?;
        if self.peek().kind != Kind::Text {
            return self.expected("a string");
        }
        let token = self.advance();
        Ok(Name { text: pieces(token.text).join("*"), span: token.span })
    }

    /// Items with commas between them, up to and including `close`. A last comma is allowed.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            self.spend()?;
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    /// One or more items with a separator between them.
    fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            self.spend()?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Counts one more level, until the [`Self::nested`] call around it ends.
    fn deepen(&mut self) -> Parsed<()> {
        self.spend()?;
        self.depth += 1;
        if self.depth <= MAX_NESTING {
            return Ok(());
        }
        self.is_past_limit = true;
        self.errors.push(Diagnostic::new(self.peek().span, format!("this nests more than {MAX_NESTING} levels deep")));
        Err(Reported)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// `{`, items, `}`. An item with an error is skipped.
    fn braced(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let open = self.peek().span;
        self.expect("{")?;
        self.nested(|parser| {
            while !parser.eat("}") {
                if parser.has_given_up() {
                    return Err(Reported);
                } else if parser.peek().kind == Kind::End {
                    return parser.fail(parser.unexpected("`}`").label(open, "this `{` is not closed"));
                }
                parser.recovering(&mut item);
            }
            Ok(())
        })
    }

    /// Parses an item. After an error, it skips the item from its start to its `;` or the end of its last block.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Parsed<()>) {
        let start = self.position;
        // What is still open at the end of the text is skipped once, by the outermost item.
        if self.spend().and_then(|()| item(self)).is_ok()
            || self.has_given_up()
            || (self.depth > 0 && self.peek().kind == Kind::End)
        {
            return;
        }
        let failed_at = std::mem::replace(&mut self.position, start);
        // For each `{` that is open, how many `[` were open before it.
        let (mut braces, mut squares) = (Vec::new(), 0usize);
        while self.peek().kind != Kind::End {
            let is_past = self.position >= failed_at && self.position > start;
            if self.at("}") && braces.is_empty() && self.depth > 0 && self.position > start {
                return;
            }
            let token = self.advance();
            match token.text {
                "{" => braces.push(std::mem::take(&mut squares)),
                "[" => squares += 1,
                "]" => squares = squares.saturating_sub(1),
                "}" => squares = braces.pop().unwrap_or(0),
                _ if token.kind == Kind::Word => _ = self.skipped_words.insert(token.text.to_owned()),
                _ => {}
            }
            let (next, is_closed) = (self.peek(), braces.is_empty() && squares == 0);
            let ends = match token.text {
                ";" => is_closed || (next.starts_line && braces.is_empty()),
                "}" => is_closed && next.kind == Kind::Word && !["else", "or"].contains(&next.text),
                _ => token.kind == Kind::Invalid && is_closed && next.starts_line,
            };
            if ends && (is_past || self.position > failed_at) {
                return;
            }
        }
    }
}
