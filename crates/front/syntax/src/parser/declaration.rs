//! Files, declarations and types.

use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::ast::{
    Automaton, Declaration, DeclarationKind, Expr, ExprKind, File, Parameter, Program, Range, StateName, Transition,
    Type, TypeKind,
};
use crate::lexer::Kind;
use crate::network::Member;

/// The words that start a declaration both in a file and in a program.
const SHARED: [&str; 5] = ["const", "enum", "type", "fn", "proc"];
const FILE_ONLY: [&str; 9] =
    ["use", "extern", "events", "automaton", "system", "workflow", "network", "property", "check"];

impl Parser<'_> {
    pub(super) fn file(mut self) -> File {
        let mut file = File::default();
        while self.peek().kind != Kind::End && !self.has_given_up() {
            self.recovering(|parser| parser.file_item(&mut file));
        }
        File { is_cut_short: self.has_given_up(), skipped_words: self.skipped_words, libraries: self.libraries, ..file }
    }

    fn file_item(&mut self, file: &mut File) -> Parsed<()> {
        let keyword = self.peek().text;
        if self.eat("use") {
            file.uses.push(self.text()?);
            self.semicolon()
        } else if self.eat("check") {
            let name = self.name()?;
            self.expect(":")?;
            let property = self.formula()?;
            if self.eat("expect") && !self.eat("holds") {
                self.expect("violated")?;
                file.expected_violations.push(name.text.clone());
            }
            file.checks.push((name, property));
            self.semicolon()
        } else if self.eat("extern") {
            self.externals(&mut file.declarations)
        } else if SHARED.contains(&keyword) || FILE_ONLY.contains(&keyword) {
            file.declarations.push(self.declaration()?);
            Ok(())
        } else {
            self.fail(self.unexpected("a declaration or a check").suggest(keyword, SHARED.iter().chain(&FILE_ONLY)))
        }
    }

    fn externals(&mut self, declarations: &mut Vec<Declaration>) -> Parsed<()> {
        let library = (self.peek().kind == Kind::Text).then(|| self.text()).transpose()?;
        self.libraries.push(library.clone());
        self.braced(|parser| {
            parser.expect("proc")?;
            let (name, parameters) = (parser.name()?, parser.parameters()?);
            let result = parser.terminated(|parser| parser.eat("->").then(|| parser.ty()).transpose())?;
            let kind = DeclarationKind::External { parameters, result, library: library.clone() };
            declarations.push(Declaration { name, kind });
            Ok(())
        })
    }

    pub(super) fn declaration(&mut self) -> Parsed<Declaration> {
        let keyword = self.advance().text;
        let name = self.name()?;
        let kind = match keyword {
            "const" => DeclarationKind::Constant(self.annotation()?, self.definition(Self::expression)?),
            "enum" => {
                self.expect("{")?;
                DeclarationKind::Enumeration(self.list("}", Self::name)?)
            }
            "type" => DeclarationKind::Type(self.definition(Self::ty)?),
            "fn" => {
                let parameters = self.parameters()?;
                self.expect("->")?;
                let result = self.ty()?;
                if self.in_network && self.eat(";") {
                    let columns = parameters.into_iter().map(|parameter| parameter.ty).collect();
                    DeclarationKind::Member(Member::Constant(columns, Some(result)))
                } else {
                    DeclarationKind::Function { parameters, result, body: self.definition(Self::expression)? }
                }
            }
            "proc" => {
                let parameters = self.parameters()?;
                let result = self.eat("->").then(|| self.ty()).transpose()?;
                DeclarationKind::Procedure { parameters, result, body: self.block()? }
            }
            "events" => DeclarationKind::Events(self.definition(Self::expression)?),
            "automaton" => DeclarationKind::Automaton(self.automaton()?),
            "system" if self.at("=") => DeclarationKind::System(self.definition(Self::expression)?),
            "system" => DeclarationKind::Program(self.program()?),
            "workflow" => DeclarationKind::Workflow(self.workflow()?),
            "network" => DeclarationKind::Network(self.network()?),
            "property" => {
                let parameters = if self.eat("(") { self.list(")", Self::name)? } else { Vec::new() };
                DeclarationKind::Template { parameters, body: self.definition(Self::formula)? }
            }
            _ => unreachable!("`{keyword}` starts no declaration"),
        };
        Ok(Declaration { name, kind })
    }

    pub(super) fn terminated<T>(&mut self, value: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let value = value(self)?;
        self.semicolon()?;
        Ok(value)
    }

    fn definition<T>(&mut self, value: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("=")?;
        self.terminated(value)
    }

    pub(super) fn annotation(&mut self) -> Parsed<Option<Type>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    /// An optional `= value`, and the `;`.
    pub(super) fn initializer(&mut self) -> Parsed<Option<Expr>> {
        self.terminated(|parser| parser.eat("=").then(|| parser.expression()).transpose())
    }

    fn parameters(&mut self) -> Parsed<Vec<Parameter>> {
        self.expect("(")?;
        self.list(")", Self::parameter)
    }

    pub(super) fn parameter(&mut self) -> Parsed<Parameter> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Parameter { name, ty: self.ty()? })
    }

    fn automaton(&mut self) -> Parsed<Automaton> {
        let (mut automaton, mut listed) = (Automaton::default(), FxHashMap::default());
        self.braced(|parser| {
            let is_keyword = parser.ahead(1).text != "->";
            if is_keyword && parser.eat("init") {
                automaton.initial.extend(parser.separated(",", Self::state)?);
            } else if is_keyword && parser.eat("final") {
                automaton.finals.extend(parser.separated(",", Self::state)?);
            } else if is_keyword && parser.eat("event") {
                automaton.events.extend(parser.separated(",", Self::event)?);
            } else {
                let source = parser.state()?;
                if !parser.eat("->") {
                    return parser.fail(parser.unexpected("`->`").suggest(&source.text, ["init", "final", "event"]));
                }
                let target = parser.state()?;
                parser.expect("on")?;
                parser.separated(",", |parser| {
                    let (start, text, event) = (parser.position, parser.peek().text, parser.event()?);
                    let fresh = automaton.labels.len();
                    let label = if parser.position == start + 1 { *listed.entry(text).or_insert(fresh) } else { fresh };
                    automaton.labels.extend((label == fresh).then_some(event));
                    automaton.transitions.push(Transition { source: source.clone(), target: target.clone(), label });
                    Ok(())
                })?;
            }
            parser.semicolon()
        })?;
        Ok(automaton)
    }

    fn state(&mut self) -> Parsed<StateName> {
        let token = self.peek();
        let text = match token.kind {
            Kind::Text => self.text()?.text.into(),
            Kind::Word | Kind::Number => self.advance().text.into(),
            _ => return self.expected("a state"),
        };
        Ok(StateName { text, start: token.span.start as u32, is_quoted: token.kind == Kind::Text })
    }

    fn program(&mut self) -> Parsed<Program> {
        let mut program = Program::default();
        self.braced(|parser| {
            let declarations = &mut program.declarations;
            let declares = parser.ahead(1).kind == Kind::Word;
            if declares && parser.eat("var") {
                let Parameter { name, ty } = parser.parameter()?;
                declarations.push(Declaration { name, kind: DeclarationKind::Variable(ty, parser.initializer()?) });
            } else if declares && parser.eat("event") {
                declarations.extend(parser.terminated(|parser| parser.separated(",", Self::event_type))?);
            } else if (parser.ahead(1).text == "{" || parser.ahead(1).kind == Kind::Text) && parser.eat("extern") {
                parser.externals(declarations)?;
            } else if declares && SHARED.contains(&parser.peek().text) {
                declarations.push(parser.declaration()?);
            } else {
                program.statements.push(parser.statement()?);
            }
            Ok(())
        })?;
        Ok(program)
    }

    fn event_type(&mut self) -> Parsed<Declaration> {
        let name = self.name()?;
        let parameters = if self.eat("(") { self.list(")", Self::ty)? } else { Vec::new() };
        Ok(Declaration { name, kind: DeclarationKind::Event(parameters) })
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.type_with(Self::range_bound)
    }

    /// A type, with `bound` to parse the ends of a range.
    pub(super) fn type_with(&mut self, bound: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Type> {
        let start = self.peek().span;
        let kind = if self.eat("[") {
            let element = self.nested(Self::ty)?;
            self.expect(";")?;
            let length = self.expression()?;
            self.expect("]")?;
            TypeKind::Array(Box::new(element), length)
        } else if !self.starts_operand(0) && !self.at("-") {
            return self.expected("a type");
        } else {
            let first = bound(self)?;
            match &*first.kind {
                ExprKind::Name(name) if !self.at_range() => TypeKind::Named(name.clone()),
                _ => TypeKind::Range(self.range_from(first, bound)?),
            }
        };
        Ok(Type { kind, span: self.since(start) })
    }

    pub(super) fn at_range(&self) -> bool {
        self.at("..") || self.at("..=")
    }

    pub(super) fn range_from(&mut self, low: Expr, bound: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Range> {
        if !self.at_range() {
            return self.expected("`..=` or `..`");
        }
        let inclusive = self.advance().text == "..=";
        Ok(Range { low, high: bound(self)?, inclusive })
    }
}
