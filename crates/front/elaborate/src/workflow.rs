//! Workflows, and the properties `noninterference` and `invariant`.

use std::rc::Rc;
use std::sync::Arc;

use num_traits::ToPrimitive;
use twinproof_model::Type;
use twinproof_model::first_order::{
    Agents, Change, ClaimKind, Flow, Formula, Oracle, Release, Sort, Symbol, TwoRuns, Vocabulary, Workflow,
    WorkflowClaim,
};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, ExprKind};
use twinproof_syntax::workflow::{self as written, Member, MemberKind};

use crate::arguments::Arguments;
use crate::first_order::{Functions, MAX_VARIABLES, Place};
use crate::items::{Kind, Meaning};
use crate::scope::Scope;
use crate::{Checked, Elaborator, all, count};

pub const NAMES: [&str; 2] = ["noninterference", "invariant"];

const MAX_MEMBERS: usize = 1000;
const MAX_STEPS: usize = 2000;
const MAX_CAUSAL: u32 = 32;

/// A workflow with the functions that properties of it may call.
pub struct Declared<'a> {
    workflow: Arc<Workflow>,
    functions: Functions<'a>,
}

impl<'a> Elaborator<'a, '_> {
    pub fn workflow(&mut self, name: &ast::Name, written: &'a written::Workflow) -> Checked<Rc<Declared<'a>>> {
        if written.members.len() > MAX_MEMBERS || steps(&written.flow) > MAX_STEPS {
            let limits = format!("{MAX_MEMBERS} declarations and {MAX_STEPS} blocks, loops and branches");
            return self.fail(name.span, format!("a workflow has at most {limits}"));
        }
        let mut workflow = self.sorts(name, &written.members)?;
        let mut functions = Functions::default();
        all(written.members.iter().map(|member| self.member_of(&mut workflow, &mut functions, member)))?;
        let conditions = all(written.members.iter().map(|member| self.body_of(&mut workflow, &functions, member)));
        workflow.flow = self.flow(&mut workflow, &functions, &written.flow)?;
        conditions.map(|_| Rc::new(Declared { workflow: Arc::new(workflow), functions }))
    }

    /// A workflow with only its sorts, and its names checked.
    fn sorts(&mut self, name: &ast::Name, members: &'a [Member]) -> Checked<Workflow> {
        let (sorts, others): (Vec<_>, Vec<_>) =
            members.iter().partition(|member| matches!(member.kind, MemberKind::Agents | MemberKind::Sort));
        let distinct = [&sorts, &others].map(|members| self.distinct(members.iter().map(|member| &member.name)));
        if let Some(member) = others.iter().find(|member| member.name.text == "observer") {
            return self.fail(
                member.name.span,
                "`observer` is the agent from whom secrets are kept, and needs no declaration",
            );
        }
        let is_a_type = |it: &&&Member| !self.candidates(&it.name.text, Kind::Type, &Scope::default()).is_empty();
        if let Some(Member { name, .. }) = sorts.iter().find(is_a_type) {
            return Err(self.ambiguous(&name.text, name.span, Vec::new()));
        }
        let mut agents =
            sorts.iter().filter(|member| matches!(member.kind, MemberKind::Agents)).map(|member| &member.name);
        let mut workflow = match (agents.next(), agents.next()) {
            (Some(agents), None) => Workflow::new(&agents.text),
            (Some(first), Some(second)) => {
                let error =
                    Diagnostic::new(second.span, "a workflow has one sort of agents").label(first.span, "this is it");
                return Err(
                    self.report(error.help("tell roles apart by relations, such as `relation manager(Agent);`"))
                );
            }
            (None, _) => {
                let error = Diagnostic::new(name.span, format!("`{}` does not say who its agents are", name.text));
                return Err(self.report_unknown("agents", error.help("declare their sort with `agents Agent;`")));
            }
        };
        for member in sorts.iter().filter(|member| matches!(member.kind, MemberKind::Sort)) {
            workflow.vocabulary.sort(&member.name.text);
        }
        all(distinct.into_iter()).map(|_| workflow)
    }

    /// A sort of the workflow, or an enumeration of the file, which becomes one.
    fn column(&mut self, name: &ast::Name, vocabulary: &mut Vocabulary) -> Checked<Sort> {
        let scope = Scope::default();
        if vocabulary.sort_named(&name.text).is_none() && !self.candidates(&name.text, Kind::Type, &scope).is_empty() {
            let Meaning::Type(Type::Enum(enumeration)) = self.lookup(&name.text, name.span, Kind::Type, &scope)?.0
            else {
                return self.fail(name.span, format!("`{}` is neither a sort nor an enumeration", name.text));
            };
            vocabulary.enumeration(&name.text, enumeration.variants.clone());
        }
        self.sort(&name.text, name.span, vocabulary)
    }

    fn columns(&mut self, of: &ast::Name, sorts: Vec<&ast::Name>, vocabulary: &mut Vocabulary) -> Checked<Vec<Sort>> {
        if sorts.len() > MAX_VARIABLES {
            return self.fail(of.span, format!("`{}` has more than {MAX_VARIABLES} columns", of.text));
        }
        all(sorts.into_iter().map(|sort| self.column(sort, vocabulary)))
    }

    fn member_of(&mut self, workflow: &mut Workflow, functions: &mut Functions<'a>, member: &'a Member) -> Checked<()> {
        let (name, vocabulary) = (&member.name, &mut workflow.vocabulary);
        match &member.kind {
            MemberKind::Agents | MemberKind::Sort => {}
            MemberKind::Relation(sorts) => {
                let sorts = self.columns(name, sorts.iter().collect(), vocabulary)?;
                vocabulary.relation(&name.text, &sorts);
            }
            MemberKind::Oracle { parameters, .. } => {
                let sorts = self.columns(name, parameters.iter().map(|it| &it.sort).collect(), vocabulary)?;
                vocabulary.input(&name.text, &sorts, None);
            }
            MemberKind::Constant(sort) => {
                let sort = self.column(sort, vocabulary)?;
                vocabulary.function(&name.text, &[], sort);
            }
            MemberKind::Function { parameters, body } => {
                self.columns(name, parameters.iter().map(|it| &it.sort).collect(), vocabulary)?;
                functions.insert(&name.text, (parameters, body));
            }
        }
        Ok(())
    }

    /// The formula of an oracle, and that of a function, so that its errors show even if nothing calls it.
    fn body_of(&mut self, workflow: &mut Workflow, functions: &Functions<'a>, member: &'a Member) -> Checked<()> {
        let vocabulary = &workflow.vocabulary;
        match &member.kind {
            MemberKind::Function { parameters, body } => {
                let (_, scope) = self.bind_sorted(parameters, vocabulary)?;
                let place = Place { calls: vec![&member.name.text], ..Place::new(vocabulary, functions, &|_| None) };
                self.formula(body, &scope, &place).map(drop)
            }
            MemberKind::Oracle { parameters, declassified, released } => {
                let (parameters, scope) = self.bind_sorted(parameters, vocabulary)?;
                let ban = |symbol| outside_blocks(vocabulary, symbol);
                let place = Place::new(vocabulary, functions, &ban);
                let [now, later] = [declassified, released]
                    .map(|it| it.as_ref().map(|it| self.formula(it, &scope, &place)).transpose());
                let (now, later, oracle) = (now?, later?, workflow.oracles.len());
                let declassified = Formula::any(now.into_iter().chain(later.clone()));
                workflow.releases.extend(later.map(|condition| Release::Answers { oracle, condition }));
                let symbol = vocabulary.symbol_named(&member.name.text).expect("it was declared");
                workflow.oracles.push(Oracle { symbol, parameters, declassified });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn flow(
        &mut self,
        workflow: &mut Workflow,
        functions: &Functions<'a>,
        flow: &'a [written::Flow],
    ) -> Checked<Vec<Flow>> {
        all(flow.iter().map(|part| match part {
            written::Flow::Block(block) => self.workflow_block(workflow, functions, block),
            written::Flow::Repeat(body) => self.flow(workflow, functions, body).map(Flow::Repeat),
            written::Flow::Choose(branches) => {
                all(branches.iter().map(|it| self.flow(workflow, functions, it))).map(Flow::Choose)
            }
        }))
    }

    fn workflow_block(
        &mut self,
        workflow: &mut Workflow,
        functions: &Functions<'a>,
        block: &'a written::Block,
    ) -> Checked<Flow> {
        all(block.variables.iter().map(|variable| self.column(&variable.sort, &mut workflow.vocabulary)))?;
        let vocabulary = &workflow.vocabulary;
        let (variables, scope) = self.bind_sorted(&block.variables, vocabulary)?;
        if block.may && variables[0].sort != workflow.agents {
            let error = Diagnostic::new(
                block.variables[0].sort.span,
                "the first variable of a `may` block is the agent who chooses",
            );
            return Err(
                self.report(error.help(format!("put a variable of sort `{}` first", vocabulary[workflow.agents].name)))
            );
        }
        let ban = |symbol| in_one_run(workflow, symbol);
        let place = Place::new(vocabulary, functions, &ban);
        let changes = all(block.changes.iter().map(|change| self.change(workflow, change, &scope, &place)))?;
        let no_oracle = |symbol| {
            outside_blocks(vocabulary, symbol)
                .map(|_| "what is declassified can read an oracle, and its condition cannot".into())
        };
        let releases = all(block.declassified.iter().map(|(value, condition)| {
            if block.may {
                return self
                    .fail(value.span, "no agent chooses what is declassified, so this needs a block without `may`");
            }
            let place = Place::new(vocabulary, functions, &no_oracle);
            let condition = condition.as_ref().map_or(Ok(Formula::TRUE), |it| self.formula(it, &scope, &place));
            let value = self.formula(value, &scope, &Place { ban: &|_| None, ..place })?;
            Ok(Release::Value { block: workflow.blocks.len(), value, condition: condition? })
        }))?;
        workflow.releases.extend(releases);
        Ok(workflow.block(block.line, variables, block.may, changes))
    }

    fn change(
        &mut self,
        workflow: &Workflow,
        change: &'a written::Change,
        scope: &Scope<'a>,
        place: &Place<'a, '_>,
    ) -> Checked<Change> {
        let (name, vocabulary) = (&change.relation, &workflow.vocabulary);
        let guard = change.guard.as_ref().map_or(Ok(Formula::TRUE), |guard| self.formula(guard, scope, place));
        let Some(relation) = workflow.relations().find(|&relation| vocabulary[relation].name == name.text) else {
            if vocabulary.symbol_named(&name.text).is_some() || place.functions.contains_key(name.text.as_str()) {
                return self.fail(name.span, format!("`{}` cannot be changed, for it is not a relation", name.text));
            }
            return Err(self.no_such(
                "relation",
                &name.text,
                name.span,
                workflow.relations().map(|it| &vocabulary[it].name),
            ));
        };
        let sorts = &vocabulary[relation].parameters;
        if sorts.len() != change.tuple.len() {
            let (columns, given) = (count(sorts.len(), "column"), change.tuple.len());
            return self.fail(name.span, format!("`{}` has {columns}, and is given {given}", name.text));
        }
        Ok(Change {
            relation,
            adds: change.adds,
            tuple: self.terms(sorts, &change.tuple, scope, place)?,
            guard: guard?,
        })
    }

    /// Refuses a workflow whose secrets stay where by the order of the columns nobody sees them.
    fn require_seen_secret(&mut self, workflow: &Workflow, span: Span) -> Checked<()> {
        let (reached, vocabulary) = (workflow.reached_by_secrets(), &workflow.vocabulary);
        let guards = workflow.blocks.iter().flat_map(|block| &block.changes).map(|change| &change.guard);
        let values = workflow.releases.iter().flat_map(|release| match release {
            Release::Value { value, condition, .. } => vec![value, condition],
            Release::Answers { .. } => Vec::new(),
        });
        let read: Vec<Symbol> = guards
            .chain(values)
            .chain(workflow.oracles.iter().map(|it| &it.declassified))
            .flat_map(Formula::symbols)
            .collect();
        let is_seen = reached.iter().any(|relation| workflow.is_visible(*relation));
        // One that nothing reads is there only to be seen.
        let unseen = reached.iter().find(|it| {
            !workflow.is_visible(**it)
                && vocabulary[**it].parameters.contains(&workflow.agents)
                && !(is_seen && read.contains(it))
        });
        let error = match unseen.map(|relation| &vocabulary[*relation].name) {
            Some(name) => Diagnostic::new(span, format!("a secret reaches `{name}`, and nobody sees that")).help(format!(
                "if the agent in a tuple is to see it, make that the first column of `{name}`; if not, take the column or the relation out"
            )),
            None if is_seen => return Ok(()),
            None => Diagnostic::new(span, "nobody sees a relation that a secret reaches, so this could not fail")
                .help("let a block read an oracle that is not always declassified, into a relation that starts with an agent"),
        };
        Err(self.report(error.note("an agent sees the tuples whose first column is that agent")))
    }

    /// An invariant claims that its condition has this truth value.
    pub fn workflow_claim(&mut self, arguments: &Arguments<'a>, truth: bool) -> Checked<WorkflowClaim> {
        let (property, scope) = (arguments.property(), &arguments.scope);
        let required = if property == "invariant" { "condition" } else { "agents" };
        let names = &["condition", "agents", "inductive"][usize::from(required == "agents")..];
        let model = scope.resolve(self.signature(arguments, 1, names)?[0]).0;
        let meaning = model.as_name().map(|name| self.lookup(name, model.span, Kind::System, scope)).transpose()?;
        let Some((Meaning::Workflow(declared), ..)) = meaning else {
            let error = Diagnostic::new(model.span, format!("`{property}` is a property of a workflow"));
            return Err(self
                .report(error.help("for a program, write a trace formula such as `forall a in P :: always a.x > 0`")));
        };
        let (Declared { workflow, functions }, written) = (&*declared, self.required(arguments, required)?);
        let mut claim = if property == "invariant" {
            let agents = arguments.get("agents").map(|written| self.agents(written, scope)).transpose()?;
            let conditions = self.assertions(&declared, agents, written, scope)?;
            let conditions: Vec<_> = conditions.into_iter().map(|condition| condition.signed(truth)).collect();
            WorkflowClaim::assertions(workflow.clone(), &conditions, agents)
        } else {
            let agents = self.agents(written, scope)?;
            self.require_seen_secret(workflow, model.span)?;
            WorkflowClaim::noninterference(workflow.clone(), agents)
        };
        if let Some(written) = arguments.get("inductive") {
            claim.inductive = Some(self.inductive(&claim, functions, written, scope)?);
        }
        Ok(claim)
    }

    /// A condition as it reads at the start and after each block, of one run or with `agents` of two.
    fn assertions(
        &mut self,
        Declared { workflow, functions }: &Declared<'a>,
        agents: Option<Agents>,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Formula>> {
        let runs = agents.map(|agents| TwoRuns::unreduced(workflow, agents));
        let vocabulary = runs.as_ref().map_or(&workflow.vocabulary, |runs| &runs.system.vocabulary);
        let ban = |symbol: Symbol| {
            let is_own = symbol.index() < workflow.vocabulary.symbols().len();
            outside_blocks(vocabulary, symbol).or_else(|| match &runs {
                None => in_one_run(workflow, symbol),
                Some(runs) if is_own || runs.is_tracking(symbol) => None,
                Some(_) => Some(format!("only `inductive:` can read `{}`", vocabulary[symbol].name)),
            })
        };
        let after = |number: usize| {
            let (last, place) = ([number].into(), Place::new(vocabulary, functions, &ban));
            self.formula(written, scope, &Place { after: Some((&last, workflow.blocks.len())), ..place })
        };
        (0..=workflow.blocks.len()).map(after).collect()
    }

    fn agents(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Agents> {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ExprKind::Name(word) if word == "stubborn" => Ok(Agents::Stubborn),
            ExprKind::Name(word) if word == "causal" => Ok(Agents::Causal),
            ExprKind::Call(word, arguments) if word.text == "causal" => {
                let number = self.positional("causal", arguments, 1, written.span)?[0];
                match self.integer(number, &scope)?.to_u32().filter(|&number| number <= MAX_CAUSAL) {
                    Some(number) => Ok(Agents::CausalUpTo(number)),
                    None => self.fail(
                        number.span,
                        format!("write a number from 0 to {MAX_CAUSAL}, or `causal` alone for any number"),
                    ),
                }
            }
            _ => self.fail(written.span, "`agents:` is one of `stubborn`, `causal` and `causal(k)`"),
        }
    }

    /// The user's invariant as it reads at each location.
    fn inductive(
        &mut self,
        claim: &WorkflowClaim,
        functions: &Functions<'a>,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Formula>> {
        let (workflow, vocabulary) = (&claim.workflow, &claim.system().vocabulary);
        let runs = if let ClaimKind::Noninterference(runs) = &claim.kind { Some(runs) } else { None };
        let ban = |symbol| {
            outside_blocks(vocabulary, symbol).or_else(|| in_one_run(workflow, symbol).filter(|_| runs.is_none()))
        };
        let at = |(location, blocks)| {
            let place =
                Place { after: Some((blocks, workflow.blocks.len())), ..Place::new(vocabulary, functions, &ban) };
            let formula = self.formula(written, scope, &place)?;
            Ok(runs.map_or_else(|| formula.clone(), |runs| runs.at(location, &formula)))
        };
        workflow.control_flow().last_blocks().iter().enumerate().map(at).collect()
    }
}

fn outside_blocks(vocabulary: &Vocabulary, symbol: Symbol) -> Option<String> {
    let info = &vocabulary[symbol];
    info.input.then(|| format!("the oracle `{}` answers afresh in each block, so only a block can read it", info.name))
}

fn in_one_run(workflow: &Workflow, symbol: Symbol) -> Option<String> {
    (symbol == workflow.observer)
        .then(|| "`observer` has a meaning only in what is declassified, and in a claim about two runs".to_owned())
}

fn steps(flow: &[written::Flow]) -> usize {
    let size = |part: &written::Flow| match part {
        written::Flow::Block(_) => 1,
        written::Flow::Repeat(body) => 1 + steps(body),
        written::Flow::Choose(branches) => branches.iter().map(|branch| 1 + steps(branch)).sum(),
    };
    flow.iter().map(size).sum()
}
