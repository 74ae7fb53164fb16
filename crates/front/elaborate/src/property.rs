//! Properties: expands templates, and hands each kind to its own module.

use twinproof_model::{Property, TraceFormula};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind, ExprKind};

use crate::arguments::Arguments;
use crate::items::{Kind, Meaning};
use crate::scope::Scope;
use crate::trace_formula::WHILE_RUNNING;
use crate::{Checked, Elaborator, network, opacity, policy, workflow};

impl<'a> Elaborator<'a, '_> {
    pub fn property(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Property> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| match &*written.kind {
            ExprKind::Call(name, arguments) => {
                let text = this.given_name(&name.text, name.span, scope)?;
                this.named_property(text, name.span, arguments, span, scope)
            }
            ExprKind::Binder(ast::Binder::With, copies, body) => this.polyadic(copies, body, scope).map(Property::Mu),
            ExprKind::Name(name) => this.named_property(name, span, &[], span, scope),
            ExprKind::Binder(ast::Binder::Forall | ast::Binder::Exists, ..) | ExprKind::Prefix(ast::Prefix::Not, _) => {
                this.trace_formula(written, None, scope).and_then(|formula| this.formula_property(formula))
            }
            _ => this.fail(span, "expected a property, such as `noninference(M, high: {h})`"),
        })
    }

    /// A template of the user's hides a built-in property, so that a new one breaks no model.
    fn named_property(
        &mut self,
        name: &'a str,
        name_span: Span,
        given: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<Property> {
        let arguments = Arguments::new(name, given, span, scope);
        match name {
            _ if !self.candidates(name, Kind::Template, scope).is_empty() => {
                let (body, inner) = self.instantiate(name, name_span, given, span, scope)?;
                let reported = self.errors.len();
                let property = self.property(body, &inner);
                let is_inside =
                    |place: Span| place.file == span.file && span.start <= place.start && place.end <= span.end;
                for error in self.errors[reported..].iter_mut().filter(|error| error.labels.len() < 4) {
                    if !error.labels.iter().any(|(place, _)| is_inside(*place)) {
                        error.labels.push((span, "in this use of the template".into()));
                    }
                }
                property
            }
            "included" => {
                let systems = self.signature(&arguments, 2, &[])?;
                let (left, right) = (self.event_system_of(systems[0], scope), self.system(systems[1], scope));
                let left = left?;
                if !left.counts_unfinished_traces() && left.automata().iter().any(|it| it.graph.finals.is_clear()) {
                    let error = Diagnostic::new(
                        systems[0].span,
                        format!("`{}` has no final state, so this could not fail", left.name()),
                    );
                    return Err(self.report(error.help(
                        "mark the states in which a trace counts with `%Final`, or ask for a `weak_simulation`",
                    )));
                }
                let right = right?;
                self.require_same_shapes([&left, &right], span)?;
                Ok(Property::Included([left, right]))
            }
            "reachable" => self.reachability(given, span, scope),
            "unwinding" => self.unwinding(&arguments).map(Property::Mu),
            "hinted" => self.hinted(&arguments).and_then(|formula| self.formula_property(formula)),
            WHILE_RUNNING => self.while_running(&arguments, None).and_then(|formula| self.formula_property(formula)),
            "constant_time" => self.constant_time(&arguments),
            "noninterference" if let Some(circuit) = self.circuit_among(given, scope)? => {
                self.circuit_noninterference(circuit, &arguments)
            }
            "noninterference" if !self.is_about_workflow(given, scope)? => self.noninterference(&arguments),
            _ if policy::NAMES.contains(&name) => self.policy(&arguments),
            _ if opacity::NAMES.contains(&name) => self.opacity(&arguments).map(Property::Opacity),
            _ if self.is_about_network(name, given, scope) => {
                Ok(Property::Network(self.network_claim(&arguments)?.into()))
            }
            _ if workflow::NAMES.contains(&name) => self.workflow_claim(&arguments, true).map(Property::Workflow),
            _ => Err(self.unknown(
                name,
                name_span,
                Kind::Template,
                scope,
                &[
                    &["included", "reachable", "unwinding", "hinted", "constant_time", WHILE_RUNNING][..],
                    &policy::NAMES,
                    &opacity::NAMES,
                    &workflow::NAMES,
                    &network::NAMES,
                ]
                .concat(),
            )),
        }
    }

    /// Whether the first argument is the name of a workflow.
    pub fn is_about_workflow(&mut self, given: &'a [ast::Argument], scope: &Scope<'a>) -> Checked<bool> {
        let model = given.iter().find(|it| it.name.is_none()).and_then(|it| scope.resolve(&it.value).0.as_name());
        let item = model.and_then(|name| self.candidates(name, Kind::System, scope).first().map(|(item, _)| *item));
        let has_agents = given.iter().any(|it| it.name.as_ref().is_some_and(|name| name.text == "agents"));
        Ok(has_agents || matches!(item.map(|item| self.meaning(item)).transpose()?, Some(Meaning::Workflow(_))))
    }

    /// A trace formula with a guess at its invariant.
    fn hinted(&mut self, arguments: &Arguments<'a>) -> Checked<TraceFormula> {
        let written = self.signature(arguments, 1, &["invariant"])?[0];
        let hint = arguments.scope.resolve(self.required(arguments, "invariant")?);
        let formula = self.trace_formula(written, Some(&hint), &arguments.scope)?;
        if formula.safety_form().is_none() {
            let error = Diagnostic::new(written.span, "this formula has no use for an invariant");
            return Err(self.report(error.note("hints are for `forall`s, then `exists`s, then a safety body")));
        }
        Ok(formula)
    }

    /// The body of a template, and the scope in which its parameters stand for the arguments, given in order or by name.
    pub fn instantiate(
        &mut self,
        name: &'a str,
        name_span: Span,
        given: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<(&'a ast::Expr, Scope<'a>)> {
        let (Meaning::Written(DeclarationKind::Template { parameters, body }), ..) =
            self.lookup(name, name_span, Kind::Template, scope)?
        else {
            unreachable!("it is of the kind that was asked for")
        };
        self.distinct(parameters.iter())?;
        let in_order: Vec<_> =
            given.iter().filter(|argument| argument.name.is_none()).map(|argument| &argument.value).collect();
        let Some(rest) = parameters.get(in_order.len()..) else {
            return self.fail(
                span,
                format!("`{name}` takes {}, and is given {}", crate::count(parameters.len(), "argument"), given.len()),
            );
        };
        let arguments = Arguments::new(name, given, span, scope);
        self.signature(
            &arguments,
            in_order.len(),
            &rest.iter().map(|parameter| parameter.text.as_str()).collect::<Vec<_>>(),
        )?;
        let by_name = crate::all(rest.iter().map(|parameter| self.required(&arguments, &parameter.text)))?;
        let values: Vec<&ast::Expr> = in_order.into_iter().chain(by_name).collect();
        let pairs = || parameters.iter().zip(values.iter().copied());
        if self.items.is_in_library(body.span) {
            self.require_roles(name, &pairs().map(|(it, value)| (it.text.as_str(), value)).collect::<Vec<_>>(), scope)?;
        }
        Ok((body, pairs().fold(scope.unbound(), |inner, (it, argument)| inner.with(it, scope.argument(argument)))))
    }
}
