//! A model's own specifications. They are not run, but the model goes on exactly where they end.

use super::Read;
use super::grammar::Grammar;
use super::keywords::{BOUNDED_CTL_PREFIXES, CTL_PREFIXES, LTL_PREFIXES};
use super::lexer::{Kind, Token};
use super::terms::{Form, Parser, Term};

pub struct Specification<'t> {
    /// The word that starts it.
    pub section: &'t str,
    pub name: Option<Term<'t>>,
    /// `COMPUTE` has two. That of `PSLSPEC` is not kept.
    pub formulas: Vec<Term<'t>>,
    /// The instance after `IN`, whose names it uses.
    pub context: Option<Term<'t>>,
}

impl<'t> Parser<'t> {
    /// What follows the word `section`.
    pub fn specification(&mut self, section: &'t str) -> Read<Specification<'t>> {
        let mut name = None;
        if self.eat("NAME") {
            name = Some(self.path()?);
            self.expect(":=")?;
        }
        if section == "PSLSPEC" {
            self.pass_psl()?;
            return Ok(Specification { section, name, formulas: Vec::new(), context: None });
        }
        self.grammar = match section {
            "LTLSPEC" => Grammar::Ltl,
            "INVARSPEC" => Grammar::NuSmv,
            _ => Grammar::Ctl,
        };
        let formulas = if section == "COMPUTE" { self.distance()? } else { vec![self.term()?] };
        self.grammar = Grammar::NuSmv;
        let context = self.eat("IN").then(|| self.path()).transpose()?;
        self.eat(";");
        Ok(Specification { section, name, formulas, context })
    }

    /// The two ends in `MIN [start, goal]`.
    fn distance(&mut self) -> Read<Vec<Term<'t>>> {
        if !self.eat("MIN") && !self.eat("MAX") {
            return Err(self.unexpected("`MIN` or `MAX`").help("write `COMPUTE MIN [start, goal]`"));
        }
        self.expect("[")?;
        let start = self.term()?;
        self.expect(",")?;
        let goal = self.term()?;
        self.expect("]")?;
        Ok(vec![start, goal])
    }

    /// The formula that a temporal operator of the specification at hand starts here, if one does.
    pub fn temporal(&mut self) -> Read<Option<Term<'t>>> {
        let Token { text, span, .. } = self.peek();
        let operands = match self.grammar {
            Grammar::Ctl if matches!(text, "A" | "E") => {
                self.advance();
                self.until()?
            }
            Grammar::Ctl if CTL_PREFIXES.contains(&text) => {
                self.advance();
                vec![self.comparison()?]
            }
            Grammar::Ctl if BOUNDED_CTL_PREFIXES.contains(&text) => {
                self.advance();
                self.pass_bounds("..")?;
                vec![self.comparison()?]
            }
            Grammar::Ltl if LTL_PREFIXES.contains(&text) => {
                self.advance();
                if matches!(text, "F" | "G" | "O" | "H") && self.eat("[") {
                    self.pass_bounds(",")?;
                    self.expect("]")?;
                }
                vec![self.comparison()?]
            }
            _ => return Ok(None),
        };
        self.node(Form::Temporal, operands, span).map(Some)
    }

    /// The two sides of `[p U q]` or `[p BU 1..3 q]`.
    fn until(&mut self) -> Read<Vec<Term<'t>>> {
        self.expect("[")?;
        let left = self.term()?;
        if self.eat("BU") {
            self.pass_bounds("..")?;
        } else {
            self.expect("U")?;
        }
        let right = self.term()?;
        self.expect("]")?;
        Ok(vec![left, right])
    }

    fn pass_bounds(&mut self, separator: &str) -> Read<()> {
        let pass_number = |this: &mut Self| {
            this.eat("+");
            if this.peek().kind != Kind::Number {
                return Err(this.unexpected("a number of steps").help(format!("write the bounds as `1{separator}3`")));
            }
            this.advance();
            Ok(())
        };
        pass_number(self)?;
        self.expect(separator)?;
        pass_number(self)
    }
}
