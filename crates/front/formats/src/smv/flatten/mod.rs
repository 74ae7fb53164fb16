//! Writes out the instances of modules as one machine.

mod constraints;
mod definitions;
mod specifications;
mod symbols;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::program::Variable;
use twinproof_model::{Expr, SystemKind, Type, Value, evaluate};
use twinproof_source::{Diagnostic, Span};

use self::constraints::refuse_cycles;
use self::symbols::{is_symbolic, symbols};
use super::Read;
use super::modules::{Item, Module, Sort};
use super::names::{Entity, MAX_ITEMS, Names};
use super::operators::{constant_integer, convert, word_type};
use super::terms::{Form, Term};
use super::values::{Reader, empty_range};

struct Flattener<'m> {
    modules: FxHashMap<&'m str, &'m Module<'m>>,
    names: Names<'m>,
    /// The module of each instance, and those that are being written out.
    instances: Vec<&'m Module<'m>>,
    open: Vec<&'m str>,
    /// The modules that have an instance.
    used: FxHashSet<&'m str>,
    /// Each definition by its full name, with the instance to read it in.
    definitions: Vec<(String, &'m Term<'m>, usize)>,
    /// Which of them are the elements of one array.
    arrays: Vec<Range<usize>>,
    /// Those that an instance makes in another through a parameter. The other may be declared later.
    postponed: Vec<(&'m Term<'m>, &'m Term<'m>, usize)>,
    declarations: Vec<Declaration<'m>>,
    /// The full names of specifications, and their places.
    specifications: FxHashMap<String, Span>,
}

/// What a [`Variable`] does not say.
struct Declaration<'m> {
    section: &'m str,
    /// Its values, where its type has others too.
    values: Option<Vec<Expr>>,
    /// Where its first value is assigned, and where its next one is.
    assigned: [Option<Span>; 2],
}

pub fn flatten<'m>(modules: &'m [Module<'m>]) -> Read<SystemKind> {
    let mut by_name = FxHashMap::default();
    if let Some(twice) = modules.iter().find(|module| by_name.insert(module.name.text, *module).is_some()) {
        return Err(Diagnostic::new(twice.name.span, format!("there are two modules named `{}`", twice.name.text)));
    }
    let main = by_name.get("main").copied().or(modules.first().filter(|_| modules.len() == 1));
    let main = main.ok_or_else(|| Diagnostic::new(modules[0].name.span, "there is no module named `main`"))?;
    let names = Names::new(symbols(modules, &by_name, main));
    let mut flat = Flattener {
        modules: by_name,
        names,
        instances: Vec::new(),
        open: Vec::new(),
        used: FxHashSet::default(),
        definitions: Vec::new(),
        arrays: Vec::new(),
        postponed: Vec::new(),
        declarations: Vec::new(),
        specifications: FxHashMap::default(),
    };
    flat.instantiate(main, String::new(), &[], main.name.span)?;
    for (name, body, instance) in std::mem::take(&mut flat.postponed) {
        flat.names.instance = instance;
        flat.define(name, body)?;
    }
    flat.read_definitions()?;
    for (instance, module) in flat.instances.clone().into_iter().enumerate() {
        flat.names.instance = instance;
        module.items.iter().try_for_each(|item| flat.constrain(item))?;
    }
    flat.constrain_the_unassigned()?;
    let Names { machine, variables, .. } = flat.names;
    for (constraints, first) in [(&machine.initial, 0), (&machine.steps, variables.len())] {
        refuse_cycles(constraints, first, &variables)?;
    }
    Ok(machine.into_system(variables, main.name.span))
}

fn starts_at_parameter(path: &Term, module: &Module) -> bool {
    let is_parameter = |base: &Term| module.parameters.iter().any(|name| base.form == Form::Name(name.text));
    path.operands.first().is_some_and(|base| is_parameter(base) || starts_at_parameter(base, module))
}

/// Fails if a type lists a value twice.
fn refuse_repeats(members: &[Expr]) -> Read<()> {
    let mut seen = FxHashSet::default();
    match members.iter().find(|member| !seen.insert(evaluate(member, &[] as &[Value]).ok())) {
        Some(repeat) => Err(Diagnostic::new(repeat.span(), "this value is listed twice").help("list each value once")),
        None => Ok(()),
    }
}

impl<'m> Flattener<'m> {
    fn instantiate(
        &mut self,
        module: &'m Module<'m>,
        prefix: String,
        arguments: &'m [Term<'m>],
        span: Span,
    ) -> Read<()> {
        let (name, wanted) = (module.name.text, module.parameters.len());
        if self.open.contains(&name) {
            return Err(Diagnostic::new(span, format!("the module `{name}` contains itself")));
        } else if self.open.len() == super::MAX_DEPTH {
            return Err(super::terms::too_deep(span));
        } else if arguments.len() != wanted {
            return Err(Diagnostic::new(
                span,
                format!("`{name}` has {wanted} parameters, and is given {}", arguments.len()),
            ));
        }
        if !self.used.insert(name) {
            self.names.expand(module.size, span)?;
        }
        for (parameter, argument) in module.parameters.iter().zip(arguments) {
            self.add(
                format!("{prefix}{}", parameter.text),
                Entity::Parameter(argument, self.names.instance),
                parameter.span,
            )?;
        }
        let outer = std::mem::replace(&mut self.names.instance, self.instances.len());
        self.instances.push(module);
        self.names.prefixes.push(prefix);
        self.open.push(name);
        for item in &module.items {
            match item {
                Item::Define(name, body) if starts_at_parameter(name, module) => {
                    self.postponed.push((name, body, self.names.instance));
                }
                Item::Define(name, body) => self.define(name, body)?,
                _ => {}
            }
        }
        for item in &module.items {
            if let Item::Variable(section, name, sort) = item {
                self.new_name(name).and_then(|full| self.declare(section, full, sort, name.span))?;
            }
        }
        self.open.pop();
        self.names.instance = outer;
        Ok(())
    }

    fn full_name(&mut self, term: &'m Term<'m>) -> Read<String> {
        match &self.names.paths(term)?[..] {
            [(name, tests)] if tests.is_empty() => Ok(name.clone()),
            _ => Err(Diagnostic::new(term.span, "here an index must be constant")),
        }
    }

    /// The full name that a declaration or a definition gives.
    fn new_name(&mut self, term: &'m Term<'m>) -> Read<String> {
        if let Form::Name(last) | Form::Member(last) = term.form
            && !last.starts_with(|c: char| c.is_ascii_digit())
            && self.names.symbols.contains(last)
        {
            let error = Diagnostic::new(term.span, format!("`{last}` is both a symbol and a declared name"));
            return Err(error.help(format!("all modules share the symbols, so rename one, for example to `{last}_`")));
        }
        self.full_name(term)
    }

    fn add(&mut self, name: String, entity: Entity<'m>, span: Span) -> Read<()> {
        if self.names.variables.len() + self.instances.len() > MAX_ITEMS {
            return Err(Diagnostic::new(span, format!("a model has at most {MAX_ITEMS} variables and instances")));
        } else if self.names.entities.insert(name.clone(), entity).is_some() {
            let error = Diagnostic::new(span, format!("`{name}` is declared twice"));
            return Err(error.help("remove one of the declarations, or give it another name"));
        }
        // Elements may be declared one by one.
        let mut rest = name.as_str();
        while let Some((array, index)) = rest.strip_suffix(']').and_then(|open| open.rsplit_once('[')) {
            let index: i64 = index.parse().expect("it was written as a number");
            if let Entity::Array(low, high) =
                self.names.entities.entry(array.into()).or_insert(Entity::Array(index, index))
            {
                (*low, *high) = (index.min(*low), index.max(*high));
            }
            rest = array;
        }
        Ok(())
    }

    fn bounds(&mut self, range: &'m Term<'m>) -> Read<(i64, i64)> {
        if range.form != Form::Infix("..") {
            return Err(Diagnostic::new(range.span, "expected a range, such as `0..7`"));
        }
        let [low, high] = [0, 1].map(|end| constant_integer(&self.names.value(&range.operands[end])?));
        Some((low?, high?)).filter(|(low, high)| low <= high).ok_or_else(|| empty_range(range.span))
    }

    /// The module that the type of an instance names.
    fn module(&self, term: &Term) -> Read<&'m Module<'m>> {
        let (Form::Name(name) | Form::Call(name)) = term.form else { unreachable!("it was parsed so") };
        self.modules.get(name).copied().ok_or_else(|| {
            let error = Diagnostic::new(term.span, format!("there is no module or type named `{name}`"));
            error.suggest(name, self.modules.keys().chain(&["boolean"]))
        })
    }

    fn declare(&mut self, section: &'m str, name: String, sort: &'m Sort<'m>, span: Span) -> Read<()> {
        let (ty, values) = match sort {
            Sort::Boolean => (Type::Bool, None),
            Sort::Word { signed, width } => {
                (word_type(constant_integer(&self.names.value(width)?)?, *signed, width.span)?, None)
            }
            Sort::Values(set) if set.form == Form::Set => {
                self.names.expand(set.size, set.span)?;
                let members = set.operands.iter().map(|member| self.names.value(member)).collect::<Read<Vec<_>>>()?;
                let ty = if is_symbolic(set) {
                    self.names.symbol_type.clone()
                } else {
                    let numbers = members.iter().map(constant_integer).collect::<Read<Vec<_>>>()?;
                    let (low, high) =
                        numbers.iter().fold((i64::MAX, i64::MIN), |(low, high), n| (low.min(*n), high.max(*n)));
                    Type::Range { low, high }
                };
                let members = members.iter().map(|member| convert(member, &ty)).collect::<Read<Vec<_>>>()?;
                refuse_repeats(&members)?;
                (ty, Some(members))
            }
            Sort::Values(range) => self.bounds(range).map(|(low, high)| (Type::Range { low, high }, None))?,
            Sort::Array(range, element) => {
                if let Sort::Instance(module) = &**element {
                    self.module(module)?;
                    let error = Diagnostic::new(module.span, "NuSMV has no arrays of modules");
                    return Err(error.help("declare each by itself, as in `c[0]: cell; c[1]: cell;`"));
                }
                let (low, high) = self.bounds(range)?;
                return (low..=high).try_for_each(|at| self.declare(section, format!("{name}[{at}]"), element, span));
            }
            Sort::Instance(term) => {
                let found = self.module(term)?;
                if section != "VAR" {
                    let error =
                        Diagnostic::new(term.span, format!("`{section}` cannot declare an instance of a module"));
                    return Err(error.help(format!("declare it by `VAR`, and use `{section}` inside the module")));
                }
                self.add(name.clone(), Entity::Instance(self.instances.len()), span)?;
                return self.instantiate(found, name + ".", &term.operands, term.span);
            }
        };
        self.add(name.clone(), Entity::Variable(self.declarations.len()), span)?;
        self.names.machine.inputs.extend((section == "IVAR").then_some(self.declarations.len()));
        self.names.variables.push(Variable::new(name, ty, false, span));
        self.declarations.push(Declaration { section, values, assigned: [None; 2] });
        Ok(())
    }
}
