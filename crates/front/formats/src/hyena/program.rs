//! Statements to instructions. Every variable can be observed, and has any value until it is set.

use twinproof_model::program::{Instruction, Location, Target, Variable};
use twinproof_model::{BinaryOp, Expr, ExprKind, Numbered, Program, Type, VarId};
use twinproof_source::Span;
use twinproof_source::sexp::Sexp;

use super::expression::{Names, condition, literal, number, test};
use super::{Place, Read};

#[derive(Default)]
struct Builder {
    names: Numbered<String>,
    variables: Vec<Variable>,
    code: Vec<(Instruction, Span)>,
}

fn whole(variable: VarId) -> Target {
    Target { variable, indices: Vec::new(), ty: Type::Int }
}

/// Also gives the names of its state variables, in order.
pub(super) fn read(body: &[Sexp], span: Span, place: Place) -> Read<(Program, Numbered<String>)> {
    let (mut builder, mut pending) = (Builder::default(), Vec::from_iter(body.iter().rev().copied()));
    while let Some(sexp) = pending.pop() {
        match sexp.form() {
            Some(("let", rest)) if let Some(name) = rest.first().and_then(|name| name.atom()) => {
                if builder.names.insert(name.to_owned()) {
                    builder.any(name, place.span(rest[0]));
                }
            }
            _ => pending.extend(sexp.items().into_iter().rev()),
        }
    }
    builder.add(span, |next| Instruction::Start { next });
    builder.block(body, place)?;
    builder.add(span, |_| Instruction::End);
    Ok((Program::new(builder.variables, Vec::new(), builder.code), builder.names))
}

impl Builder {
    /// Adds an instruction, given the place after it, and tells where it is.
    fn add(&mut self, span: Span, instruction: impl FnOnce(Location) -> Instruction) -> Location {
        self.code.push((instruction(self.code.len() + 1), span));
        self.code.len() - 1
    }

    /// A new variable with any value. One without a name is a local.
    fn any(&mut self, name: &str, span: Span) -> Expr {
        let variable = self.variables.len();
        self.variables.push(Variable::new(name, Type::Int, name.is_empty(), span));
        self.add(span, |next| Instruction::Havoc { target: whole(variable), next });
        Expr::new(ExprKind::Variable { part: 0, variable }, Type::Int, span)
    }

    fn jump(&mut self, to: Option<Location>, span: Span) -> Location {
        self.add(span, |next| Instruction::Assume { condition: Expr::truth(true, span), next: to.unwrap_or(next) })
    }

    /// Makes the last successor of an instruction the one that is added next.
    fn land(&mut self, from: Location) {
        let here = self.code.len();
        self.code[from].0.successors_mut().pop().into_iter().for_each(|next| *next = here);
    }

    /// Goes on where the condition holds. [`Self::land`] says where it goes otherwise.
    fn branch(&mut self, sexp: Sexp, place: Place) -> Read<Location> {
        if sexp.form().is_some_and(|(head, rest)| head == "nondet" && rest.is_empty()) {
            return Ok(self.add(place.span(sexp), |next| Instruction::Choose(vec![next; 2])));
        }
        let condition = condition(sexp, self, place)?;
        Ok(self.add(place.span(sexp), |next| Instruction::Branch { condition, then: next, otherwise: next }))
    }

    fn block(&mut self, statements: &[Sexp], place: Place) -> Read<()> {
        statements.iter().try_for_each(|statement| self.statement(*statement, place.inside(*statement)?))
    }

    fn statement(&mut self, sexp: Sexp, place: Place) -> Read<()> {
        let ((head, rest), span, start) = (sexp.form().unwrap_or_default(), place.span(sexp), self.code.len());
        match (head, &rest[..]) {
            ("let", [_, ty, ..]) if ty.atom() != Some("int") => return Err(place.error(*ty, "the only type is `int`")),
            ("let", &[name, _]) => _ = self.variable(name, place)?,
            ("let", &[name, _, value]) | ("set", &[name, value]) => {
                let (target, value) = (whole(self.variable(name, place)?), number(value, self, place)?);
                self.add(span, |next| Instruction::Assign { target, value, next });
            }
            ("observe", []) => _ = self.add(span, |next| Instruction::Observe { next }),
            ("repeat", body) => {
                self.jump(None, span);
                self.block(body, place)?;
                self.jump(Some(start), span);
            }
            ("while", [condition, body @ ..]) => {
                let test = self.branch(*condition, place)?;
                self.block(body, place)?;
                self.jump(Some(start), span);
                self.land(test);
            }
            ("if", [condition, arms @ ..]) if (1..=2).contains(&arms.len()) => {
                let mut skips = self.branch(*condition, place)?;
                for (arm, word) in arms.iter().zip(["then", "else"]) {
                    let body = arm.form().filter(|(head, _)| *head == word);
                    self.block(&body.ok_or_else(|| place.error(*arm, format!("expected `({word} ...)`")))?.1, place)?;
                    let end = self.jump(None, span);
                    self.land(std::mem::replace(&mut skips, end));
                }
            }
            _ => {
                let forms = "(let x int [VALUE]), (set x VALUE), (observe), (repeat ...), (while TEST ...) and \
                             (if TEST (then ...) [(else ...)])";
                return Err(place.error(sexp, "expected a statement").note(format!("the statements are {forms}")));
            }
        }
        Ok(())
    }

    fn variable(&self, sexp: Sexp, place: Place) -> Read<VarId> {
        let name = place.name(sexp)?;
        let unknown = || place.error(sexp, format!("there is no variable `{name}`")).suggest(name, &self.names);
        self.names.get_index_of(name).ok_or_else(unknown)
    }
}

impl Names for Builder {
    fn value(&mut self, sexp: Sexp, place: Place) -> Read<Expr> {
        let span = place.span(sexp);
        let Some(("nondet", bounds)) = sexp.form() else {
            return Ok(Expr::new(
                ExprKind::Variable { part: 0, variable: self.variable(sexp, place)? },
                Type::Int,
                span,
            ));
        };
        let chosen = self.any("", span);
        for bound in bounds {
            let (word, rest) = bound.form().unwrap_or_default();
            let ("min" | "max", [_], Some(limit)) =
                (word, &rest[..], rest.first().map_or(Ok(None), |one| literal(*one, place))?)
            else {
                return Err(place.error(bound, "expected `(min NUMBER)` or `(max NUMBER)`"));
            };
            let condition =
                test(if word == "min" { BinaryOp::AtLeast } else { BinaryOp::AtMost }, &chosen, &limit, span);
            self.add(span, |next| Instruction::Assume { condition, next });
        }
        Ok(chosen)
    }
}
