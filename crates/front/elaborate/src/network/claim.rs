//! What can be asked of a network: `invariant`, `each_topology`, `temporal`, and through `bounded` all that a system
//! can be asked.

use std::rc::Rc;

use num_traits::ToPrimitive;
use twinproof_model::network::{Claim, Goal, MAX_MEMBERS, Network, Requirement, Schedule, Sort, clauses_of};
use twinproof_model::{System, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, ExprKind};

use super::Declared;
use crate::arguments::Arguments;
use crate::items::{Kind, Meaning};
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

pub const NAMES: [&str; 2] = ["each_topology", "temporal"];

const SCHEDULES: [(&str, Schedule); 3] = [
    ("interleaved", Schedule::Interleaved),
    ("synchronous", Schedule::Synchronous),
    ("asynchronous", Schedule::Asynchronous),
];

/// A bound for every sort, or else the first sort that can grow and has none.
fn completed<'n>(bounds: &[Option<u32>], network: &'n Network) -> Result<Vec<u32>, &'n Sort> {
    let each = network.first_sizes().into_iter().enumerate();
    each.map(|(sort, first)| bounds[sort].or((!network.grows(sort)).then_some(first)).ok_or(&network.sorts[sort]))
        .collect()
}

impl<'a> Elaborator<'a, '_> {
    /// Whether a property is one of a network. Workflows have `invariant` too.
    pub fn is_about_network(&self, property: &str, given: &'a [ast::Argument], scope: &Scope<'a>) -> bool {
        let model =
            given.iter().find(|argument| argument.name.is_none()).and_then(|it| scope.resolve(&it.value).0.as_name());
        let mut items = model.into_iter().flat_map(|name| self.candidates(name, Kind::System, scope));
        NAMES.contains(&property)
            || (property == "invariant" && items.any(|(item, _)| self.networks.contains_key(&item)))
    }

    fn named_network(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Rc<Declared<'a>>> {
        let written = scope.resolve(written).0;
        match written.as_name().map(|name| self.lookup(name, written.span, Kind::System, scope)).transpose()? {
            Some((Meaning::Network(declared), ..)) => Ok(declared),
            _ => self.fail(written.span, "expected the name of a network"),
        }
    }

    pub fn network_claim(&mut self, arguments: &Arguments<'a>) -> Checked<Claim> {
        let subject = if arguments.property() == "invariant" { "condition" } else { "formula" };
        let own: &[&str] = match arguments.property() {
            "each_topology" => &["symmetry", "topology"],
            "temporal" => &["fair"],
            _ => &["symmetry", "lemmas", "inductive"],
        };
        let model = self.signature(arguments, 1, &[&[subject, "schedule", "up_to"], own].concat())?[0];
        let (declared, mut scope) = (self.named_network(model, &arguments.scope)?, arguments.scope.clone());
        scope.owner = Some(declared.item);
        let goal = self.required(arguments, subject).and_then(|written| match subject {
            "condition" => self.condition(written, &scope).map(Goal::Invariant),
            _ if arguments.property() == "temporal" => {
                self.on_runs(arguments, written, &declared.network, &scope).map(Goal::Temporal)
            }
            _ => {
                let topology = arguments.get("topology").map(|fact| self.condition(fact, &scope)).transpose();
                let requirement = self.requirement(written, &scope)?;
                Ok(Goal::EachTopology(Requirement { topology: topology?, ..requirement }))
            }
        });
        let network = &declared.network;
        let bounds = arguments.get("up_to").map(|written| match arguments.property() {
            "temporal" => self.bounds(written, network, &scope).map(|sizes| (Some(sizes), Vec::new())),
            _ => self.some_bounds(written, network, &scope).map(|bounds| match completed(&bounds, network) {
                Ok(sizes) => (Some(sizes), Vec::new()),
                Err(_) => (None, (0..).zip(bounds).filter_map(|(sort, bound)| Some((sort, bound?))).collect()),
            }),
        });
        let symmetry = arguments.get("symmetry").map_or(Ok(true), |written| {
            let switch = self.condition(written, &scope)?;
            Ok(self.constant(&switch, &scope)? == Value::Bool(true))
        });
        let schedule = self.word(arguments, "schedule", &SCHEDULES)?.unwrap_or_default();
        if let Some((span, asked)) =
            declared.foreign_write.zip(arguments.get("schedule")).filter(|_| schedule != Schedule::Interleaved)
        {
            let error =
                Diagnostic::new(span, "steps that happen together may write only their own process's variables");
            return Err(self.report(error.label(asked.span, "this schedule lets them happen together")));
        }
        let inductive = arguments.get("inductive");
        if let Some((written, other)) =
            inductive.zip(["lemmas", "up_to"].into_iter().find(|it| arguments.get(it).is_some()))
        {
            let error = Diagnostic::new(written.span, format!("`inductive:` cannot go with `{other}:`"));
            return Err(self.report(error.note("it is a whole proof for all sizes, and nothing is searched for")));
        }
        let given = inductive.or(arguments.get("lemmas")).map(|written| self.condition(written, &scope)).transpose()?;
        let (lemmas, is_inductive) = (given.iter().flat_map(clauses_of).collect(), inductive.is_some());
        let (up_to, caps) = bounds.transpose()?.unwrap_or_default();
        Ok(Claim {
            network: network.clone(),
            goal: goal?,
            schedule,
            up_to,
            caps,
            lemmas,
            is_inductive,
            symmetry: symmetry?,
        })
    }

    /// `{Sort: n, ...}`. A sort that no mutation makes need not be listed.
    fn bounds(&mut self, written: &'a ast::Expr, network: &Network, scope: &Scope<'a>) -> Checked<Vec<u32>> {
        completed(&self.some_bounds(written, network, scope)?, network).or_else(|sort| {
            let reason = if sort.is_constant { "it can have any size" } else { "mutations make it" };
            self.fail(scope.resolve(written).0.span, format!("`{}` needs a bound too, since {reason}", sort.name))
        })
    }

    /// For each sort, the bound that is written for it.
    fn some_bounds(
        &mut self,
        written: &'a ast::Expr,
        network: &Network,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Option<u32>>> {
        let (written, scope) = scope.resolve(written);
        let entries = match &*written.kind {
            ExprKind::Map(entries) => &entries[..],
            ExprKind::Set(members) if members.is_empty() => &[],
            _ => return self.fail(written.span, "expected a bound for each sort, such as `{Node: 3, User: 2}`"),
        };
        let (first, mut bounds) = (network.first_sizes(), vec![None; network.sorts.len()]);
        all(entries.iter().map(|(name, value)| {
            let (span, name) = (name.span, self.given_name(&name.text, name.span, &scope)?);
            let Some(sort) = network.sorts.iter().position(|sort| sort.name == name) else {
                return Err(self.no_such("sort or process", name, span, network.sorts.iter().map(|it| &it.name)));
            };
            match self.integer(value, &scope)?.to_u32().filter(|bound| *bound <= MAX_MEMBERS) {
                _ if bounds[sort].is_some() => self.fail(span, format!("`{name}` is given twice")),
                None => self.fail(value.span, format!("a bound is a number from 0 to {MAX_MEMBERS}")),
                Some(0) if network.sorts[sort].is_constant => {
                    self.fail(value.span, "a constant sort has at least one member")
                }
                Some(bound) if bound < first[sort] => {
                    self.fail(value.span, format!("`init` alone makes {} of `{name}`", first[sort]))
                }
                bound => {
                    bounds[sort] = bound;
                    Ok(())
                }
            }
        }))?;
        Ok(bounds)
    }

    /// `bounded(N, up_to: {...})`.
    pub fn bounded(
        &mut self,
        name: Option<&str>,
        given: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<System> {
        let arguments = Arguments::new("bounded", given, span, scope);
        let model = self.signature(&arguments, 1, &["up_to"])?[0];
        let (declared, up_to) = (self.named_network(model, scope)?, self.required(&arguments, "up_to")?);
        let bounds = self.bounds(up_to, &declared.network, scope)?;
        self.event_system(name.unwrap_or(&declared.network.name), &declared, bounds, span)
    }

    /// A network that is named where a system is expected.
    pub fn finite_network(&mut self, declared: &Declared<'a>, span: Span) -> Checked<System> {
        let network = &declared.network;
        if let Some((_, sort)) = network.sorts.iter().enumerate().find(|(sort, _)| network.grows(*sort)) {
            let error =
                Diagnostic::new(span, format!("`{}` can grow, so it is a system only within bounds", network.name));
            return Err(
                self.report(error.help(format!("write `bounded({}, up_to: {{{}: 2}})`", network.name, sort.name)))
            );
        }
        self.event_system(&network.name, declared, network.first_sizes(), span)
    }

    fn event_system(&mut self, name: &str, declared: &Declared<'a>, bounds: Vec<u32>, span: Span) -> Checked<System> {
        let kind = declared.network.sized(&bounds).and_then(|sized| sized.system(self.budget));
        let kind = kind.or_else(|why| self.fail(span, why.to_string()))?;
        let (system, owner) = (System::new(name, kind), self.items.count());
        // Formulas about the system read the network's declarations afresh, with sorts of these sizes.
        self.owners.insert(&system, owner);
        self.add_model(String::new(), system.clone());
        self.declare_network(declared.written, owner, bounds);
        Ok(system)
    }
}
