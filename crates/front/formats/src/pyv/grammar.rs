//! The words and the grammar of a `.pyv` file.

use twinproof_source::{Diagnostic, FileId, Span};

use super::{MAX_DEPTH, Read};

const KEYWORDS: &str = "modifies sort mutable immutable derived relation constant function init transition invariant axiom new forall \
    exists true false zerostate onestate twostate theorem definition assert safety any trace if then else let in sat unsat distinct \
    bool int fbii prophecy by";
const SIGNS: [&str; 26] = [
    "<->", "->", "!=", "~=", ">=", "<=", "(", ")", "[", "]", "{", "}", ".", ":", "!", "~", "|", "=", ">", "<", "+",
    "-", ",", "'", "&", "*",
];
/// From the loosest. The operands of `&` and `|` may each start with that sign.
const LEVELS: [&[&str]; 7] =
    [&["<->"], &["->"], &["|"], &["&"], &["=", "!=", "~=", ">=", ">", "<=", "<"], &["+", "-"], &["*"]];

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Span,
}

pub struct Binder<'a> {
    pub name: Word<'a>,
    pub sort: Option<Word<'a>>,
}

pub struct Expr<'a> {
    pub kind: Box<Kind<'a>>,
    pub span: Span,
}

pub enum Kind<'a> {
    Truth(bool),
    Number(i64),
    /// With whether it has a prime, and its arguments.
    Name(Word<'a>, bool, Vec<Expr<'a>>),
    New(Expr<'a>),
    /// A sign, `if` or `distinct`, with its operands.
    Operator(&'a str, Vec<Expr<'a>>),
    /// It is universal if it is true.
    Quantified(bool, Vec<Binder<'a>>, Expr<'a>),
    Let(Binder<'a>, Expr<'a>, Expr<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Axiom,
    /// What defines a derived relation.
    Derived,
    Init,
    Safety,
    Invariant,
    /// About so many states.
    Theorem(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mutability {
    Immutable,
    Mutable,
    Derived,
}

/// A relation, a constant or a function.
pub struct Table<'a> {
    pub name: Word<'a>,
    pub mutability: Mutability,
    pub parameters: Vec<Word<'a>>,
    pub result: Option<Word<'a>>,
}

pub struct Definition<'a> {
    pub name: Word<'a>,
    pub is_transition: bool,
    /// How many states it can read.
    pub states: usize,
    pub parameters: Vec<Binder<'a>>,
    pub modifies: Vec<Word<'a>>,
    pub body: Expr<'a>,
}

pub enum Declaration<'a> {
    Sort(Word<'a>),
    Table(Table<'a>),
    Formula(Claim, Option<Word<'a>>, Expr<'a>),
    Definition(Definition<'a>),
    /// A `trace`, or a proof in steps.
    Unchecked,
}

pub struct File<'a> {
    pub declarations: Vec<Declaration<'a>>,
    pub end: Span,
}

struct Parser<'a> {
    /// The last is empty.
    words: Vec<Word<'a>>,
    at: usize,
    depth: usize,
}

fn words(file: FileId, text: &str) -> Read<Vec<Word<'_>>> {
    let (mut words, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let until = |ends: &dyn Fn(char) -> bool| rest[1..].find(ends).map_or(rest.len(), |at| at + 1);
        let length = match first {
            '#' => until(&|c| c == '\n'),
            '@' => until(&|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-')),
            '0'..='9' => until(&|c| !c.is_ascii_digit()),
            'a'..='z' | 'A'..='Z' | '_' => until(&|c| !c.is_ascii_alphanumeric() && c != '_'),
            _ if first.is_whitespace() => first.len_utf8(),
            _ if let Some(sign) = SIGNS.iter().find(|sign| rest.starts_with(**sign)) => sign.len(),
            _ => {
                return Err(Diagnostic::new(
                    Span::new(file, start..start + first.len_utf8()),
                    "mypyvy has no such sign",
                ));
            }
        };
        if first != '#' && !first.is_whitespace() {
            words.push(Word { text: &rest[..length], span: Span::new(file, start..start + length) });
        }
        start += length;
    }
    let end = text.trim_end().len();
    words.push(Word { text: "", span: Span::new(file, end..end) });
    Ok(words)
}

pub fn parse(file: FileId, text: &str) -> Read<File<'_>> {
    let (mut parser, mut declarations) = (Parser { words: words(file, text)?, at: 0, depth: 0 }, Vec::new());
    while !parser.peek().text.is_empty() {
        parser.declaration(&mut declarations)?;
    }
    Ok(File { declarations, end: parser.peek().span })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Word<'a> {
        self.words[self.at]
    }

    fn advance(&mut self) -> Word<'a> {
        let word = self.peek();
        self.at += usize::from(!word.text.is_empty());
        word
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.at += usize::from(is_next);
        is_next
    }

    fn expected<T>(&self, what: &str) -> Read<T> {
        Err(Diagnostic::new(self.peek().span, format!("expected {what}")))
    }

    fn expect(&mut self, text: &str) -> Read<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Read<Word<'a>> {
        let text = self.peek().text;
        let is_name = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !KEYWORDS.split_ascii_whitespace().any(|it| it == text);
        if is_name { Ok(self.advance()) } else { self.expected("a name") }
    }

    fn sort(&mut self) -> Read<Word<'a>> {
        if matches!(self.peek().text, "bool" | "int") { Ok(self.advance()) } else { self.name() }
    }

    fn separated<T>(&mut self, item: fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in brackets, if there is one.
    fn row<T>(&mut self, item: fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.separated(item)?;
        self.expect(")").map(|()| items)
    }

    fn binder(&mut self) -> Read<Binder<'a>> {
        Ok(Binder { name: self.name()?, sort: self.eat(":").then(|| self.sort()).transpose()? })
    }

    /// They only say how mypyvy prints and shrinks models.
    fn annotations(&mut self) -> Read<()> {
        while self.peek().text.starts_with('@') {
            self.advance();
            self.row(Self::name)?;
        }
        Ok(())
    }

    fn declaration(&mut self, into: &mut Vec<Declaration<'a>>) -> Read<()> {
        let states = ["zerostate", "onestate", "twostate"].into_iter().position(|word| self.eat(word));
        let keyword = self.peek().text;
        if states.is_some() && !matches!(keyword, "definition" | "theorem") {
            return self.expected("`definition` or `theorem`");
        }
        let claim = match self.advance().text {
            "axiom" => Claim::Axiom,
            "init" => Claim::Init,
            "safety" => Claim::Safety,
            "invariant" => Claim::Invariant,
            "theorem" => Claim::Theorem(states.unwrap_or(1)),
            "sort" => {
                into.push(Declaration::Sort(self.name()?));
                return self.annotations();
            }
            "mutable" => return self.table(Mutability::Mutable, into),
            "immutable" => return self.table(Mutability::Immutable, into),
            "derived" => return self.table(Mutability::Derived, into),
            "transition" | "definition" => {
                let is_transition = keyword == "transition";
                let (name, parameters) = (self.name()?, self.row(Self::binder)?);
                let modifies = if self.eat("modifies") {
                    self.separated(Self::name)?
                } else {
                    self.expect("=").map(|()| Vec::new())?
                };
                let (states, body) = (if is_transition { 2 } else { states.unwrap_or(1) }, self.expression()?);
                into.push(Declaration::Definition(Definition {
                    name,
                    is_transition,
                    states,
                    parameters,
                    modifies,
                    body,
                }));
                return Ok(());
            }
            "sat" | "unsat" | "fbii" => {
                into.push(Declaration::Unchecked);
                return if keyword == "fbii" { Ok(()) } else { self.expect("trace") }.and_then(|()| self.skip_block());
            }
            _ => {
                self.at -= usize::from(!keyword.is_empty());
                return self.expected("a declaration");
            }
        };
        let name = self.eat("[").then(|| self.name().and_then(|name| self.expect("]").map(|()| name))).transpose()?;
        into.push(Declaration::Formula(claim, name, self.expression()?));
        Ok(())
    }

    fn skip_block(&mut self) -> Read<()> {
        self.expect("{")?;
        let mut open = 1;
        while open > 0 {
            match self.advance().text {
                "{" => open += 1,
                "}" => open -= 1,
                "" => return self.expected("`}`"),
                _ => {}
            }
        }
        Ok(())
    }

    fn table(&mut self, mutability: Mutability, into: &mut Vec<Declaration<'a>>) -> Read<()> {
        let has_result = !self.eat("relation");
        if has_result && (mutability == Mutability::Derived || !self.eat("constant") && !self.eat("function")) {
            return self.expected(if mutability == Mutability::Derived {
                "`relation`"
            } else {
                "`relation`, `constant` or `function`"
            });
        }
        let (name, parameters) = (self.name()?, self.row(Self::sort)?);
        let result = has_result.then(|| self.expect(":").and_then(|()| self.sort())).transpose()?;
        into.push(Declaration::Table(Table { name, mutability, parameters, result }));
        self.annotations()?;
        if mutability == Mutability::Derived {
            self.expect(":")?;
            into.push(Declaration::Formula(Claim::Derived, None, self.expression()?));
        }
        Ok(())
    }

    fn expression(&mut self) -> Read<Expr<'a>> {
        self.binding_from(0)
    }

    fn since(&self, start: Span, kind: Kind<'a>) -> Expr<'a> {
        Expr { kind: kind.into(), span: start.to(self.words[self.at - 1].span) }
    }

    fn deepen(&mut self) -> Read<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { self.expected(&format!("at most {MAX_DEPTH} levels of nesting")) } else { Ok(()) }
    }

    /// An expression whose operators are of this level or bind tighter.
    fn binding_from(&mut self, least: usize) -> Read<Expr<'a>> {
        let (start, depth) = (self.peek().span, self.depth);
        self.deepen()?;
        let mut left = self.operand()?;
        while let Some(level) = (least..LEVELS.len()).find(|level| LEVELS[*level].contains(&self.peek().text)) {
            self.deepen()?;
            let sign = self.advance().text;
            let mut operands = vec![left, self.binding_from(level + usize::from(sign != "->"))?];
            while matches!(sign, "&" | "|") && self.eat(sign) {
                operands.push(self.binding_from(level + 1)?);
            }
            if !matches!(sign, "+" | "-" | "*") && LEVELS[level].contains(&self.peek().text) {
                return self.expected(&format!("brackets, since `{sign}` does not chain"));
            }
            left = self.since(start, Kind::Operator(sign, operands));
        }
        self.depth = depth;
        Ok(left)
    }

    fn operand(&mut self) -> Read<Expr<'a>> {
        let first = self.advance();
        let kind = match first.text {
            "&" | "|" => return self.binding_from(1 + LEVELS.iter().position(|it| *it == [first.text]).unwrap_or(0)),
            "(" => *self.expression().and_then(|inner| self.expect(")").map(|()| inner))?.kind,
            "!" | "~" => Kind::Operator("!", vec![self.binding_from(LEVELS.len())?]),
            "true" | "false" => Kind::Truth(first.text == "true"),
            "forall" | "exists" => {
                let binders = self.separated(Self::binder)?;
                Kind::Quantified(first.text == "forall", binders, self.after(".")?)
            }
            "if" => Kind::Operator("if", vec![self.expression()?, self.after("then")?, self.after("else")?]),
            "let" => Kind::Let(self.binder()?, self.after("=")?, self.after("in")?),
            "new" => Kind::New(self.after("(").and_then(|inner| self.expect(")").map(|()| inner))?),
            "distinct" if self.peek().text == "(" => Kind::Operator("distinct", self.row(Self::expression)?),
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => {
                Kind::Number(digits.parse().map_err(|_| Diagnostic::new(first.span, "a number must fit in 64 bits"))?)
            }
            text => {
                if text != "safety" {
                    self.at -= usize::from(!text.is_empty());
                    self.name().or_else(|_| self.expected("a formula or a term"))?;
                }
                Kind::Name(first, self.eat("'"), self.row(Self::expression)?)
            }
        };
        Ok(self.since(first.span, kind))
    }

    fn after(&mut self, word: &str) -> Read<Expr<'a>> {
        self.expect(word).and_then(|()| self.expression())
    }
}
