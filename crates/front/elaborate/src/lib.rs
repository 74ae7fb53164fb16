//! From the syntax tree to systems and properties: resolves names, checks types, and expands templates and procedures.
//!
//! Declarations are elaborated on first use, so their order does not matter. An error is recorded and the work goes on
//! elsewhere, so that one run reports them all.

mod arguments;
mod arithmetic;
mod automaton;
mod bounds;
mod brackets;
mod by_system;
mod circuit;
mod coerce;
mod composition;
mod events;
mod expr;
mod external;
mod first_order;
mod foreign;
mod items;
mod labels;
mod minimal;
mod misspelling;
mod mu;
mod network;
mod opacity;
mod pairs;
mod paths;
mod policy;
mod procedure;
mod program;
mod property;
mod reachability;
mod roles;
mod scope;
mod statement;
mod states;
mod system;
mod temporal;
mod trace_formula;
mod types;
mod workflow;

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Check, Halt, Program, System, SystemKind};
use twinproof_source::{Diagnostic, MAX_ERRORS, Span};
use twinproof_syntax::{MAX_NESTING, ast};

use crate::by_system::BySystem;
use crate::items::{Items, Meaning};
use crate::scope::Scope;

/// How deep declarations, templates, procedures and expressions may nest in all.
const MAX_DEPTH: usize = 4 * MAX_NESTING;

/// How many expressions and statements one check or declaration may expand to.
const MAX_EXPANSION: usize = 1 << 22;

/// How many steps pass between two looks at the budget. A small model is thus always loaded.
const STEPS_PER_LOOK: u64 = 1 << 16;

/// How many names may be compared with misspelt ones, over all errors.
const MAX_COMPARED: usize = 1 << 20;

/// Reads the file of an `import`, whose path is relative to the file that the name is in.
pub type Importer<'a> = dyn FnMut(&ast::Name) -> Result<SystemKind, Diagnostic> + 'a;

/// Replaces the calls of compiled code by statements.
pub type Inliner<'a> = dyn Fn(&Program) -> Result<Program, Halt> + 'a;

pub struct Input<'a> {
    /// Their declarations are used, and not their checks.
    pub files: Vec<&'a ast::File>,
    /// Its declarations are used where the files have none of that name.
    pub library: &'a ast::File,
    /// Systems from outside the language, with their names.
    pub models: Vec<(String, System)>,
    pub checks: Vec<&'a (ast::Name, ast::Expr)>,
    /// Expressions for systems, such as a command line gives.
    pub systems: Vec<&'a ast::Expr>,
    pub inline: &'a Inliner<'a>,
    /// Whether to fill [`Output::references`].
    pub wants_references: bool,
}

/// A use of a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub place: Span,
    pub declaration: Span,
    /// The type of a value, and for a constant the value too.
    pub detail: Option<String>,
}

/// What has errors is left out.
pub struct Output {
    pub checks: Vec<Check>,
    /// One for each of [`Input::systems`].
    pub systems: Vec<System>,
    /// The systems that have names, in order of declaration.
    pub declared: Vec<(String, System)>,
    pub references: Vec<Reference>,
}

pub fn elaborate(
    input: Input,
    import: &mut Importer,
    errors: &mut Vec<Diagnostic>,
    budget: &Budget,
) -> Result<Output, Stop> {
    let mut elaborator = Elaborator {
        items: Items::default(),
        skipped_words: input.files.iter().flat_map(|file| &file.skipped_words).map(String::as_str).collect(),
        owners: BySystem::new(),
        extents: BySystem::new(),
        event_names: BySystem::new(),
        fitting: BySystem::new(),
        variants: FxHashMap::default(),
        networks: FxHashMap::default(),
        pointers: FxHashSet::default(),
        inlined: BySystem::new(),
        inline: input.inline,
        depth: 0,
        expansion: 0,
        steps: 0,
        compared: Cell::new(0),
        has_given_up: false,
        stop: None,
        import,
        errors: Vec::new(),
        references: input.wants_references.then(FxHashSet::default),
        budget,
    };
    input.models.into_iter().for_each(|(name, system)| elaborator.add_model(name, system));
    input.files.iter().for_each(|file| elaborator.declare(&file.declarations, None));
    elaborator.declare_library(input.library);

    let mut declared = Vec::new();
    for item in 0..elaborator.items.count() {
        elaborator.expansion = 0;
        if let Ok(Meaning::System(system)) = elaborator.meaning(item) {
            declared.push((elaborator.items.name(item).to_owned(), system));
        }
    }
    let (mut checks, mut first_spans) = (Vec::new(), FxHashMap::default());
    for (name, written) in input.checks {
        if let Some(first) = first_spans.insert(&name.text, name.span) {
            let error = Diagnostic::new(name.span, format!("there are two checks named `{}`", name.text));
            elaborator.report(error.label(first, "the other one"));
        }
        elaborator.expansion = 0;
        let property = elaborator.property(written, &Scope::default()).and_then(|property| {
            foreign::misfit(&property).map_or(Ok(property), |reason| elaborator.fail(written.span, reason))
        });
        checks.extend(property.map(|property| Check { name: name.text.clone(), span: written.span, property }));
    }
    let systems = input.systems.iter().flat_map(|written| elaborator.system(written, &Scope::default())).collect();
    // A template or a procedure repeats its errors at each use.
    let mut seen = FxHashSet::default();
    errors.extend(
        elaborator
            .errors
            .into_iter()
            .filter(|error| seen.insert((error.message.clone(), error.labels.first().cloned()))),
    );
    let references = elaborator.references.into_iter().flatten().collect();
    elaborator.stop.map_or(Ok(Output { checks, systems, declared, references }), Err)
}

/// An error that has been recorded.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;

struct Elaborator<'a, 'b> {
    items: Items<'a>,
    skipped_words: FxHashSet<&'a str>,
    /// Each system that is a program, with the item that declares it.
    owners: BySystem<items::ItemId>,
    /// Of each system that is built from others.
    extents: BySystem<system::Extent>,
    /// The names of a system's events, without their values.
    event_names: BySystem<FxHashSet<String>>,
    /// Whether the members of its compositions agree on their events.
    fitting: BySystem<Checked<()>>,
    variants: types::Variants,
    /// The tables of each item that declares a network.
    networks: FxHashMap<items::ItemId, network::Tables<'a>>,
    /// Where the names that hold addresses are declared.
    pointers: FxHashSet<Span>,
    /// Each harness with statements in place of its calls.
    inlined: BySystem<Result<System, Halt>>,
    inline: &'a Inliner<'a>,
    depth: usize,
    /// The steps of the declaration or check at hand.
    expansion: usize,
    /// The steps since the last look at the budget.
    steps: u64,
    /// How many names have been offered for suggestions.
    compared: Cell<usize>,
    /// After a limit that the rest of the input could only reach again, each step fails at once.
    has_given_up: bool,
    stop: Option<Stop>,
    import: &'a mut Importer<'b>,
    errors: Vec<Diagnostic>,
    references: Option<FxHashSet<Reference>>,
    budget: &'a Budget,
}

impl Elaborator<'_, '_> {
    fn report(&mut self, error: Diagnostic) -> Reported {
        self.has_given_up |= self.errors.len() == MAX_ERRORS;
        self.errors.extend((!self.has_given_up).then_some(error));
        Reported
    }

    fn stopped(&mut self, stop: Stop) -> Reported {
        (self.has_given_up, self.stop) = (true, Some(stop));
        Reported
    }

    fn spend(&mut self, steps: u64) -> Checked<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps >= STEPS_PER_LOOK && !self.has_given_up {
            self.steps = 0;
            self.budget.check().map_err(|stop| self.stopped(stop))?;
        }
        if self.has_given_up { Err(Reported) } else { Ok(()) }
    }

    /// The names to look for a suggestion among, unless the errors before have used up the effort for that.
    fn offered<I: IntoIterator>(&self, names: impl FnOnce() -> I) -> Option<impl Iterator<Item = I::Item>> {
        let count = |_: &I::Item| self.compared.update(|compared| compared + 1);
        (self.compared.get() < MAX_COMPARED).then(|| names().into_iter().inspect(count))
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Checked<T> {
        Err(self.report(Diagnostic::new(span, message)))
    }

    fn refer(&mut self, place: Span, declaration: Option<Span>, detail: impl FnOnce() -> Option<String>) {
        if let (Some(references), Some(declaration)) = (&mut self.references, declaration) {
            references.insert(Reference { place, declaration, detail: detail() });
        }
    }

    /// Reports a name that means nothing, unless text with a syntax error may have declared it.
    fn report_unknown(&mut self, name: &str, error: Diagnostic) -> Reported {
        if self.skipped_words.contains(name) { Reported } else { self.report(error) }
    }

    /// Runs one step of a recursion within the limits on depth and on expansion.
    fn nested<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        self.spend(1)?;
        self.expansion += 1;
        if self.expansion > MAX_EXPANSION + 1 {
            return Err(Reported);
        } else if self.expansion > MAX_EXPANSION {
            let refusal =
                self.fail(span, format!("this expands to more than {MAX_EXPANSION} expressions and statements"));
            self.has_given_up = true;
            return refusal;
        } else if self.depth >= MAX_DEPTH {
            self.expansion = MAX_EXPANSION + 1;
            return self.fail(span, format!("definitions nest more than {MAX_DEPTH} levels deep here"));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }
}

/// Like collecting into a `Result`, but it goes on after an error, so that all are reported.
fn all<T>(results: impl Iterator<Item = Checked<T>>) -> Checked<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// "1 value" or "2 values".
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
