//! Expressions for systems: names, `import`, `traces`, `||`, `hide` and `determinize`.

use twinproof_model::{System, SystemKind};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, ExprKind, Infix};

use crate::items::{Kind, Meaning};
use crate::scope::Scope;
use crate::{Checked, Elaborator, MAX_DEPTH, Reported, all};

const OPERATORS: [&str; 5] = ["import", "traces", "hide", "determinize", "bounded"];

/// How many automata and programs one system may be composed of.
const MAX_PARTS: usize = 10_000;

/// How large a system is with those that it is built from written out. Declarations can double that at each line.
#[derive(Clone, Copy)]
pub struct Extent {
    parts: usize,
    depth: usize,
}

impl<'a> Elaborator<'a, '_> {
    /// Refuses an operator over these members before any work on it is done.
    fn extent(&mut self, members: &[System], span: Span) -> Checked<Extent> {
        let each = || {
            members.iter().map(|member| self.extents.get(member.original()).unwrap_or(&Extent { parts: 1, depth: 0 }))
        };
        let parts = each().map(|extent| extent.parts).sum();
        match each().map(|extent| extent.depth + 1).max().unwrap_or(0) {
            _ if parts > MAX_PARTS => self.fail(span, format!("a composition has at most {MAX_PARTS} parts")),
            depth @ ..=MAX_DEPTH => Ok(Extent { parts, depth }),
            _ => self.fail(span, format!("operators on systems nest more than {MAX_DEPTH} levels deep here")),
        }
    }

    pub fn system(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        self.system_or_circuit(written, scope).and_then(|system| self.require_no_circuit(system, written.span))
    }

    pub fn system_or_circuit(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        let system = self.named_system(None, written, scope)?;
        self.require_fitting_members(&system, scope.resolve(written).0.span).map(|()| system)
    }

    /// The same for the properties that can run a program with calls of compiled code.
    pub fn system_or_harness(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        let (named, inner) = scope.resolve(written);
        if let Some(name) = named.as_name()
            && let Meaning::System(system) = self.lookup(name, named.span, Kind::System, &inner)?.0
            && system.program().is_some()
        {
            return Ok(system);
        }
        self.system(written, scope)
    }

    /// The same for a property that speaks of nothing but events.
    pub fn event_system_of(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        let system = self.system(written, scope)?;
        if system.has_any_event() { Ok(system) } else { Err(self.has_no_event(&system, written.span)) }
    }

    pub fn has_no_event(&mut self, system: &System, span: Span) -> Reported {
        let error =
            Diagnostic::new(span, format!("`{}` has no events, and this property is about events", system.name()));
        self.report(error.help(
            "say what an observer sees with `emit`, or ask about variables with `noninterference` or a trace formula",
        ))
    }

    /// Whether an expression can only be a system.
    pub fn is_system(&self, written: &'a ast::Expr, scope: &Scope<'a>) -> bool {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ExprKind::Traces(_) => true,
            ExprKind::Call(name, _) => OPERATORS.contains(&name.text.as_str()),
            ExprKind::Name(name) => !self.candidates(name, Kind::System, &scope).is_empty(),
            ExprKind::Infix(Infix::Or, left, _) => self.is_system(left, &scope),
            _ => false,
        }
    }

    fn operand_system(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        self.named_system(None, written, scope).and_then(|system| self.require_no_circuit(system, written.span))
    }

    /// A system that is written inline is named after what it is made of.
    pub fn named_system(&mut self, name: Option<&str>, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<System> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| {
            let (inline_name, kind) = match &*written.kind {
                ExprKind::Name(name) => match this.lookup(name, span, Kind::System, scope)?.0 {
                    Meaning::System(system) => return this.without_calls(&system, span),
                    Meaning::Network(declared) => return this.finite_network(&declared, span),
                    _ => return this.fail(span, format!("`{name}` is not an event system")),
                },
                ExprKind::Traces(regex) => {
                    ("traces(..)".into(), SystemKind::Automaton(this.traces(regex, span, scope)?.into()))
                }
                ExprKind::Infix(Infix::Or, ..) => {
                    let members = all(operands(written).into_iter().map(|member| this.operand_system(member, scope)))?;
                    (members.iter().map(System::name).collect::<Vec<_>>().join(" || "), SystemKind::Parallel(members))
                }
                ExprKind::Call(operator, arguments) if operator.text == "import" => {
                    let path = scope.resolve(this.positional("import", arguments, 1, span)?[0]).0;
                    let ExprKind::Text(pieces) = &*path.kind else {
                        return this.fail(path.span, "expected a path in quotes");
                    };
                    let path = ast::Name { text: pieces.join("*"), span: path.span };
                    let kind = (this.import)(&path).map_err(|error| this.report(error))?;
                    let system = System::new(name.unwrap_or(&path.text), kind);
                    this.adopt(&system);
                    return Ok(system);
                }
                ExprKind::Call(operator, arguments) if operator.text == "hide" => {
                    let arguments = this.positional("hide", arguments, 2, span)?;
                    let inner = this.operand_system(arguments[0], scope)?;
                    let hidden = this.set_of_parts(arguments[1], &[&inner], scope)?;
                    let inner = inner.without_parts(&hidden);
                    this.require_whole(&hidden, &[&inner], arguments[1].span)?;
                    (format!("hide({}, ..)", inner.name()), SystemKind::Hide(inner, hidden))
                }
                ExprKind::Call(operator, arguments) if operator.text == "determinize" => {
                    let inner = this.positional("determinize", arguments, 1, span)?[0];
                    let inner = this.operand_system(inner, scope)?;
                    (format!("determinize({})", inner.name()), SystemKind::Determinize(inner))
                }
                ExprKind::Call(operator, arguments) if operator.text == "bounded" => {
                    return this.bounded(name, arguments, span, scope);
                }
                ExprKind::Call(operator, _) => {
                    let error =
                        Diagnostic::new(operator.span, format!("`{}` is no operator on systems", operator.text));
                    return Err(this.report(error.suggest(&operator.text, OPERATORS)));
                }
                _ => return this.fail(span, "expected a system"),
            };
            let extent = match &kind {
                SystemKind::Parallel(members) => Some(this.extent(members, span)?),
                SystemKind::Hide(inner, _) | SystemKind::Determinize(inner) => {
                    Some(this.extent(std::slice::from_ref(inner), span)?)
                }
                _ => None,
            };
            let system = System::new(name.map_or(inline_name, str::to_owned), kind);
            extent.into_iter().for_each(|extent| this.extents.insert(&system, extent));
            Ok(system)
        })
    }
}

fn operands(written: &ast::Expr) -> Vec<&ast::Expr> {
    match &*written.kind {
        ExprKind::Infix(Infix::Or, left, right) => [operands(left), operands(right)].concat(),
        _ => vec![written],
    }
}
