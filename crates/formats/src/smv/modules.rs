//! The modules of a model, as they are written.

use twinproof_source::{Diagnostic, FileId, Span};

use super::Read;
use super::grammar::Grammar;
use super::lexer::{Kind, Token};
use super::terms::{Form, Parser, Term};

pub const SECTIONS: [&str; 25] = [
    "MODULE",
    "VAR",
    "IVAR",
    "FROZENVAR",
    "DEFINE",
    "CONSTANTS",
    "ASSIGN",
    "INIT",
    "INVAR",
    "TRANS",
    "FAIRNESS",
    "JUSTICE",
    "SPEC",
    "CTLSPEC",
    "LTLSPEC",
    "INVARSPEC",
    "PSLSPEC",
    "COMPUTE",
    "COMPASSION",
    "ISA",
    "MDEFINE",
    "PRED",
    "MIRROR",
    "PREDICATES",
    "FUN",
];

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
    /// `init(x)`, `next(x)` or `x`, and its value.
    Assign(Term<'t>, Term<'t>),
    /// With the word that starts it.
    Condition(&'t str, Term<'t>),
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
    fn is_at_section(&self) -> bool {
        self.peek().kind == Kind::End || SECTIONS.contains(&self.peek().text)
    }

    fn section(&mut self, items: &mut Vec<Item<'t>>) -> Read<()> {
        if !self.is_at_section() {
            return self.expected("a section, such as `VAR` or `ASSIGN`");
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
                    let left = self.postfixed()?;
                    items.push(match word {
                        "DEFINE" => Item::Define(left, self.expect(":=").and_then(|()| self.term())?),
                        "ASSIGN" => Item::Assign(left, self.expect(":=").and_then(|()| self.term())?),
                        _ => Item::Variable(word, left, self.expect(":").and_then(|()| self.sort())?),
                    });
                    self.expect(";")?;
                }
            }
            // The model's own specifications say nothing about its runs.
            _ if word.ends_with("SPEC") || word == "COMPUTE" => {
                while !self.is_at_section() {
                    self.advance();
                }
            }
            _ => return unsupported(span, &format!("`{word}`")),
        }
        Ok(())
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
            "process" => return unsupported(span, "`process`"),
            "integer" | "real" | "clock" => return unsupported(span, &format!("the type `{text}`")),
            _ => match self.term()? {
                term @ Term { form: Form::Name(_) | Form::Call(_), .. } => Sort::Instance(term),
                term => Sort::Values(term),
            },
        })
    }
}
