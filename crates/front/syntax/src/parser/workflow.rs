//! Workflows: their declarations and their blocks.

use twinproof_source::Diagnostic;

use super::{Parsed, Parser};
use crate::workflow::{Block, Change, Flow, Member, MemberKind, Sorted, Workflow};

const DECLARATIONS: [&str; 6] = ["agents", "sort", "relation", "oracle", "const", "fn"];
const STEPS: [&str; 3] = ["forall", "repeat", "choose"];

impl Parser<'_> {
    pub(super) fn workflow(&mut self) -> Parsed<Workflow> {
        let mut workflow = Workflow::default();
        self.braced(|parser| {
            if DECLARATIONS.contains(&parser.peek().text) {
                let keyword = parser.advance().text;
                workflow.members.extend(parser.terminated(|it| it.separated(",", |it| it.member(keyword)))?);
            } else {
                workflow.flow.push(parser.flow()?);
            }
            Ok(())
        })?;
        Ok(workflow)
    }

    fn member(&mut self, keyword: &str) -> Parsed<Member> {
        let name = self.name()?;
        let kind = match keyword {
            "agents" => MemberKind::Agents,
            "sort" => MemberKind::Sort,
            "relation" => MemberKind::Relation(self.row(Self::name)?),
            "oracle" => {
                let parameters = self.row(Self::sorted)?;
                let (mut declassified, mut released) = (None, None);
                while self.eat("declassified") {
                    let condition = match self.peek().text {
                        "when" if declassified.is_none() => &mut declassified,
                        "once" if released.is_none() => &mut released,
                        _ => return self.expected("`when` or `once`, each at most one time"),
                    };
                    self.advance();
                    *condition = Some(self.expression()?);
                }
                MemberKind::Oracle { parameters, declassified, released }
            }
            "const" => self.expect(":").and_then(|()| self.name()).map(MemberKind::Constant)?,
            _ => {
                let parameters = self.row(Self::sorted)?;
                ["->", "bool", "="].into_iter().try_for_each(|token| self.expect(token))?;
                MemberKind::Function { parameters, body: self.expression()? }
            }
        };
        Ok(Member { name, kind })
    }

    pub(super) fn row<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        self.list(")", item)
    }

    fn sorted(&mut self) -> Parsed<Sorted> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Sorted { name, sort: self.name()? })
    }

    fn flow(&mut self) -> Parsed<Flow> {
        let first = self.peek();
        if self.eat("repeat") {
            self.sequence().map(Flow::Repeat)
        } else if self.eat("choose") {
            self.separated("or", Self::sequence).map(Flow::Choose)
        } else if self.eat("forall") {
            let (variables, may) = (self.separated(",", Self::sorted)?, self.eat("may"));
            let mut block =
                Block { line: self.line(first), variables, may, changes: Vec::new(), declassified: Vec::new() };
            self.braced(|parser| parser.terminated(|parser| parser.block_item(&mut block)))?;
            Ok(Flow::Block(block))
        } else if DECLARATIONS.contains(&first.text) {
            self.fail(Diagnostic::new(first.span, format!("`{}` belongs at the top level of a workflow", first.text)))
        } else {
            let error = self.unexpected("a declaration, `forall`, `repeat` or `choose`");
            let is_change = ["+=", "-="].contains(&self.ahead(1).text);
            self.fail(match first.text {
                _ if is_change => error.help("changes stand in a block: `forall x: Agent { ... }`"),
                "loop" | "while" => error.help("`repeat { ... }` runs its blocks any number of times"),
                word => error.suggest(word, DECLARATIONS.iter().chain(&STEPS)),
            })
        }
    }

    fn block_item(&mut self, block: &mut Block) -> Parsed<()> {
        if !["+=", "-="].contains(&self.ahead(1).text) && self.eat("declassify") {
            block.declassified.push((self.expression()?, self.eat("if").then(|| self.expression()).transpose()?));
        } else {
            block.changes.push(self.change()?);
        }
        Ok(())
    }

    fn sequence(&mut self) -> Parsed<Vec<Flow>> {
        let mut flow = Vec::new();
        self.braced(|parser| parser.flow().map(|part| flow.push(part)))?;
        Ok(flow)
    }

    pub(super) fn change(&mut self) -> Parsed<Change> {
        let (relation, adds) = (self.name()?, self.eat("+="));
        if !adds && !self.eat("-=") {
            return self.expected("`+=` or `-=`");
        }
        let tuple = self.row(Self::expression)?;
        Ok(Change { relation, adds, tuple, guard: self.eat("if").then(|| self.expression()).transpose()? })
    }
}
