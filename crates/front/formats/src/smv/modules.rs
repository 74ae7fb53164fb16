//! The modules of a model, as they are written.

use twinproof_source::{Diagnostic, FileId, Span};

use super::Read;
use super::grammar::Grammar;
use super::lexer::{Kind, Token};
use super::specifications::Specification;
use super::terms::{Form, Parser, Term};

pub struct Module<'t> {
    pub name: Token<'t>,
    pub parameters: Vec<Token<'t>>,
    pub items: Vec<Item<'t>>,
    /// In tokens.
    pub size: usize,
}

pub enum Item<'t> {
    /// With the word that starts its section.
    Variable(&'t str, Term<'t>, Sort<'t>),
    Define(Term<'t>, Term<'t>),
    Constant(&'t str),
    /// A variable, and its value.
    Assign(Moment, Term<'t>, Term<'t>),
    /// With the word that starts it.
    Condition(&'t str, Term<'t>),
    Specification(Box<Specification<'t>>),
}

/// Which values of a variable an assignment gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// `init(x) := ...`
    First,
    /// `next(x) := ...`
    Next,
    /// `x := ...`
    Always,
}

pub enum Sort<'t> {
    Boolean,
    /// A range or a set.
    Values(Term<'t>),
    Word {
        signed: bool,
        width: Term<'t>,
    },
    Array(Term<'t>, Box<Sort<'t>>),
    /// The name of a module, or a call of it.
    Instance(Term<'t>),
}

pub fn unsupported<T>(span: Span, what: &str) -> Read<T> {
    Err(Diagnostic::new(span, format!("{what} is not supported")))
}

pub fn parse(file: FileId, text: &str) -> Read<Vec<Module<'_>>> {
    let (mut parser, mut modules) = (Parser::new(file, text, Grammar::NuSmv)?, Vec::new());
    while modules.is_empty() || parser.peek().kind != Kind::End {
        let start = parser.position();
        parser.expect("MODULE")?;
        let name = parser.name()?;
        let parameters = if parser.eat("(") { parser.list(")", Parser::name)? } else { Vec::new() };
        let mut items = Vec::new();
        while parser.peek().kind != Kind::End && parser.peek().text != "MODULE" {
            parser.section(&mut items)?;
        }
        modules.push(Module { name, parameters, items, size: parser.position() - start });
    }
    Ok(modules)
}

impl<'t> Parser<'t> {
    fn section(&mut self, items: &mut Vec<Item<'t>>) -> Read<()> {
        if !self.is_at_section() {
            return Err(self.unexpected("a section, such as `VAR` or `ASSIGN`").help(
                "a condition or a specification is one formula; what follows it needs its own heading, as in \
                 `ASSIGN next(x) := y;`",
            ));
        }
        let Token { text: word, span, .. } = self.advance();
        match word {
            "INIT" | "INVAR" | "TRANS" | "FAIRNESS" | "JUSTICE" => {
                items.push(Item::Condition(word, self.term()?));
                self.eat(";");
            }
            "CONSTANTS" => items.extend(self.list(";", Self::name)?.into_iter().map(|name| Item::Constant(name.text))),
            "VAR" | "IVAR" | "FROZENVAR" | "DEFINE" | "ASSIGN" => {
                while !self.is_at_section() {
                    items.push(match word {
                        "DEFINE" => Item::Define(self.declared()?, self.expect(":=").and_then(|()| self.term())?),
                        "ASSIGN" => self.assignment()?,
                        _ => Item::Variable(word, self.declared()?, self.expect(":").and_then(|()| self.sort())?),
                    });
                    self.expect(";")?;
                }
            }
            "SPEC" | "CTLSPEC" | "LTLSPEC" | "INVARSPEC" | "PSLSPEC" | "COMPUTE" => {
                items.push(Item::Specification(self.specification(word)?.into()));
            }
            _ => return unsupported(span, &format!("`{word}`")),
        }
        Ok(())
    }

    /// The name that a declaration or a definition gives.
    fn declared(&mut self) -> Read<Term<'t>> {
        let path = self.path()?;
        let mut part = &path;
        loop {
            part = match (part.form, &part.operands[..]) {
                (Form::Name(name), _) if name != "self" => return Ok(path),
                (Form::Member(_), [base]) => base,
                (Form::Index, [base, index]) if index.is_integer_literal() => base,
                _ => {
                    let error = Diagnostic::new(part.span, "this cannot be declared");
                    return Err(error.help("write a name such as `x`, `x.y` or `x[0]`"));
                }
            };
        }
    }

    fn assignment(&mut self) -> Read<Item<'t>> {
        let moment = match self.peek().text {
            "init" => Moment::First,
            "next" => Moment::Next,
            _ => Moment::Always,
        };
        let target = if moment == Moment::Always {
            self.path()?
        } else {
            self.advance();
            self.expect("(")?;
            self.path().and_then(|path| self.expect(")").map(|()| path))?
        };
        self.expect(":=")?;
        Ok(Item::Assign(moment, target, self.term()?))
    }

    fn sort(&mut self) -> Read<Sort<'t>> {
        let Token { text, span, .. } = self.peek();
        Ok(match text {
            _ if self.eat("boolean") => Sort::Boolean,
            // AutoHyper allows brackets around a type.
            "(" if matches!(self.ahead(1).text, "boolean" | "array") => {
                self.advance();
                self.nested(Self::sort).and_then(|inner| self.expect(")").map(|()| inner))?
            }
            _ if self.eat("array") => {
                let bounds = self.term()?;
                self.expect("of")?;
                Sort::Array(bounds, self.nested(Self::sort)?.into())
            }
            "signed" | "unsigned" | "word" => {
                _ = self.eat("signed") || self.eat("unsigned");
                self.expect("word").and_then(|()| self.expect("["))?;
                let width = self.term()?;
                self.expect("]")?;
                Sort::Word { signed: text == "signed", width }
            }
            "Word" => return Err(self.unexpected("a type").help("write `word[8]`, with a small `w`")),
            "process" => return unsupported(span, "`process`"),
            "integer" | "real" | "clock" => return unsupported(span, &format!("the type `{text}`")),
            _ => match self.term()? {
                term @ Term { form: Form::Name(_) | Form::Call(_), .. } => Sort::Instance(term),
                term => Sort::Values(plain_members(term)?),
            },
        })
    }
}

/// The values of a type. If they are listed, each must be a name or a number.
fn plain_members(values: Term) -> Read<Term> {
    let is_plain =
        |member: &Term| member.is_integer_literal() || matches!(member.form, Form::Name(name) if name != "self");
    match values.operands.iter().find(|member| values.form == Form::Set && !is_plain(member)) {
        Some(member) => Err(Diagnostic::new(member.span, "a type can list only names and integers")
            .help("write it as in `{idle, busy, -1}`, or `boolean` for `TRUE` and `FALSE`")),
        None => Ok(values),
    }
}
