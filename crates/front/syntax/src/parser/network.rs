//! Networks: their declarations, and the statements that only they have.

use twinproof_source::Diagnostic;

use super::{Parsed, Parser};
use crate::ast::{Declaration, DeclarationKind, Expr, Name, Parameter, Statement, StatementKind};
use crate::lexer::Kind;
use crate::network::{Action, Member, Mutation, Network, Process, Step};

const OWN: [&str; 8] = ["sort", "relation", "axiom", "var", "process", "step", "mutation", "init"];
const SHARED: [&str; 4] = ["const", "enum", "type", "fn"];

/// How many characters of a statement a report quotes.
const MAX_QUOTED: usize = 70;

impl Parser<'_> {
    pub(super) fn network(&mut self) -> Parsed<Network> {
        let mut network = Network::default();
        self.in_network = true;
        let parsed = self.braced(|parser| parser.network_item(&mut network));
        self.in_network = false;
        parsed.map(|()| network)
    }

    fn network_item(&mut self, network: &mut Network) -> Parsed<()> {
        let is_constant = ["sort", "ordered", "relation"].contains(&self.ahead(1).text)
            && self.ahead(2).kind == Kind::Word
            && self.eat("const");
        let is_ordered = is_constant && self.eat("ordered");
        let (first, declarations) = (self.peek(), &mut network.declarations);
        if is_ordered && first.text != "sort" {
            return self.expected("`sort`");
        } else if first.text == "ordered" {
            let error = Diagnostic::new(first.span, "only a constant sort can be ordered");
            return self.fail(error.help("write `const ordered sort`"));
        }
        if SHARED.contains(&first.text) {
            return self.declaration().map(|declaration| declarations.push(declaration));
        } else if !OWN.contains(&first.text) {
            let error = self.unexpected("a declaration, a mutation or `init`");
            return self.fail(error.suggest(first.text, OWN.iter().chain(&SHARED)));
        }
        let member = |parser: &mut Self| {
            let (name, member) = (
                parser.name()?,
                match first.text {
                    "sort" => Member::Sort { is_constant, is_ordered },
                    "relation" if is_constant => Member::Constant(parser.row(Self::ty)?, None),
                    "relation" => Member::Relation(parser.row(Self::ty)?),
                    _ => Member::Process(parser.process()?),
                },
            );
            Ok(Declaration { name, kind: DeclarationKind::Member(member) })
        };
        match self.advance().text {
            "sort" | "relation" => declarations.extend(self.terminated(|parser| parser.separated(",", member))?),
            "process" => declarations.push(member(self)?),
            "var" => {
                let Parameter { name, ty } = self.parameter()?;
                declarations.push(Declaration { name, kind: DeclarationKind::Variable(ty, self.initializer()?) });
            }
            "axiom" => network.axioms.push(self.terminated(Self::expression)?),
            "step" => network.mutations.push(self.own_step()?),
            "mutation" => network.mutations.push(self.mutation()?),
            _ if network.init.is_some() => {
                return self.fail(Diagnostic::new(first.span, "a network has only one `init`"));
            }
            _ => network.init = Some(self.block()?),
        }
        Ok(())
    }

    fn optional_parameters(&mut self) -> Parsed<Vec<Parameter>> {
        if self.at("(") { self.row(Self::parameter) } else { Ok(Vec::new()) }
    }

    fn guard(&mut self) -> Parsed<Option<Expr>> {
        self.eat("when").then(|| self.expression()).transpose()
    }

    fn process(&mut self) -> Parsed<Process> {
        let this = Name { text: "self".into(), span: self.tokens.get(self.position - 1).span };
        let mut process =
            Process { this, parameters: self.optional_parameters()?, variables: Vec::new(), steps: Vec::new() };
        self.braced(|parser| {
            if parser.eat("var") {
                process.variables.push((parser.parameter()?, parser.initializer()?));
            } else if parser.eat("step") {
                process.steps.push(Step { name: parser.name()?, guard: parser.guard()?, body: parser.block()? });
            } else {
                return parser.fail(parser.unexpected("`var` or `step`").suggest(parser.peek().text, ["var", "step"]));
            }
            Ok(())
        })?;
        Ok(process)
    }

    fn mutation(&mut self) -> Parsed<Mutation> {
        let (name, parameters, guard, mut stages) =
            (self.name()?, self.optional_parameters()?, self.guard()?, Vec::new());
        self.braced(|parser| {
            let mut stage = Vec::new();
            let mut step = |parser: &mut Self| parser.quoted_statement().map(|step| stage.push(step));
            if parser.ahead(1).text == "{" && parser.eat("unordered") { parser.braced(step) } else { step(parser) }?;
            stages.extend((!stage.is_empty()).then_some(stage));
            Ok(())
        })?;
        Ok(Mutation { name, is_step: false, parameters, guard, stages })
    }

    /// A step outside a process.
    fn own_step(&mut self) -> Parsed<Mutation> {
        let (name, parameters, guard) = (self.name()?, self.optional_parameters()?, self.guard()?);
        let (first, kind) = (self.peek().span, StatementKind::Action(Action::Atomic(self.block()?)));
        let stages = vec![vec![(Statement { kind, span: self.since(first) }, String::new())]];
        Ok(Mutation { name, is_step: true, parameters, guard, stages })
    }

    /// A statement with its text on one line.
    fn quoted_statement(&mut self) -> Parsed<(Statement, String)> {
        let (first, statement) = (self.position, self.statement()?);
        let (mut text, mut end) = (String::new(), self.tokens.get(first).span.start);
        for token in (first..self.position).map(|position| self.tokens.get(position)) {
            if text.len() > MAX_QUOTED {
                text += " ...";
                break;
            }
            text.extend([if token.span.start > end { " " } else { "" }, token.text]);
            end = token.span.end;
        }
        Ok((statement, text.trim_end_matches(';').to_owned()))
    }

    /// One of a network's own statements, if one is next.
    pub(super) fn action(&mut self) -> Parsed<Option<Statement>> {
        let (first, second) = (self.peek(), self.ahead(1));
        let is_new = |distance| self.ahead(distance).text == "new" && self.ahead(distance + 1).kind == Kind::Word;
        let action = match (first.text, second.text) {
            _ if is_new(0) => self.make(None)?,
            ("let", _) if self.ahead(2).text == "=" && is_new(3) => {
                self.advance();
                let name = self.name()?;
                self.advance();
                self.make(Some(name))?
            }
            (_, "+=" | "-=") if self.ahead(2).text == "(" => {
                Action::Update(Vec::new(), vec![self.terminated(Self::change)?])
            }
            ("delete", _) if second.kind == Kind::Word => {
                self.advance();
                Action::Delete(self.terminated(Self::expression)?)
            }
            ("forall", _) if second.kind == Kind::Word => {
                self.advance();
                let (bindings, mut changes) = (self.separated(",", Self::binding)?, Vec::new());
                self.braced(|parser| parser.terminated(Self::change).map(|change| changes.push(change)))?;
                Action::Update(bindings, changes)
            }
            ("atomic", "{") => {
                self.advance();
                Action::Atomic(self.block()?)
            }
            ("unordered", "{") => {
                let error = Diagnostic::new(first.span, "`unordered` stands directly in a mutation");
                return self
                    .fail(error.note("its statements are steps, and any other statement is one step as a whole"));
            }
            _ => return Ok(None),
        };
        Ok(Some(Statement { kind: StatementKind::Action(action), span: self.since(first.span) }))
    }

    fn make(&mut self, name: Option<Name>) -> Parsed<Action> {
        self.advance();
        let sort = self.name()?;
        let arguments =
            self.terminated(|parser| if parser.at("(") { parser.row(Self::expression) } else { Ok(Vec::new()) })?;
        Ok(Action::New { name, sort, arguments })
    }
}
