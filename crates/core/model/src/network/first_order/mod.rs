//! A network of any size as a first-order transition system, which is Scott's parametrised problem. Nothing is assumed
//! of how processes react to mutations: their steps are edges like any other.
//!
//! Each table becomes a relation or a function, each small type of data an enumeration, and each other the integers. The system has every run
//! that the network has at any size, and reaches an unsafe location wherever the network has a fault.

mod arithmetic;
mod constants;
mod expression;
mod statement;
mod value;

use rustc_hash::FxHashMap;

use super::{Network, Role, RuleKind, Schedule};
use crate::first_order::{
    self, Advice, Edge, Formula, Location, Sort, Symbol, Term, TransitionSystem, Update, Variable,
};
use crate::{Expr, Halt, Type, VarId};
use expression::dimensions;
use value::{Atom, Scalar, Sorts};

/// How many parts one formula may have, and all that are built on the way.
const MAX_FORMULA: usize = 1 << 16;
const MAX_WORK: usize = 1 << 23;

const BEFORE_START: usize = 0;
const FAULTED: usize = 2;

fn too_large() -> Halt {
    Halt::Unsupported("its formulas grow too large".into())
}

type InputSorts = (Option<Sort>, Option<Sort>);

struct Translator<'a> {
    network: &'a Network,
    sorts: Sorts,
    /// For each variable but the locals.
    symbols: Vec<Option<Symbol>>,
    /// For each variable that the step has written, an entry in terms of [`Self::parameters`].
    tables: Vec<Option<Scalar>>,
    bound: Vec<Vec<Scalar>>,
    /// When the step so far has a fault.
    fault: Formula,
    /// While many processes step at once, the one in question. Each makes its own choices.
    mover: Option<Variable>,
    /// By the sorts of the mover and of the value, with how many the step has used.
    inputs: FxHashMap<InputSorts, (Vec<Symbol>, usize)>,
    /// No variable has a greater number.
    unused: u32,
    work: usize,
    edges: Vec<Edge>,
    /// For each ordered sort, its order and the input that the start takes it from.
    orders: Vec<(Sort, [Symbol; 2])>,
    is_starting: bool,
    /// That the inputs of the step are within their types.
    typed: Vec<Formula>,
}

impl Network {
    /// The location of [`Self::first_order`] at which the network runs.
    pub const RUNNING: usize = 1;

    /// A system that is safe only if this network, which has no size, keeps a condition at all sizes and has no fault.
    pub fn first_order(&self, schedule: Schedule, condition: &Expr) -> Result<TransitionSystem, Halt> {
        self.advised(schedule, condition, &[]).map(|(system, _)| system)
    }

    /// The same, with the axioms and these lemmas as formulas.
    pub fn advised(
        &self,
        schedule: Schedule,
        condition: &Expr,
        lemmas: &[Expr],
    ) -> Result<(TransitionSystem, Advice), Halt> {
        let mut translator = Translator::new(self)?;
        let (holds, fault) = translator.apart(|this| this.condition(condition))?;
        translator.edge("the start", BEFORE_START, Translator::start)?;
        for rule in self.rules() {
            if schedule != Schedule::Interleaved && matches!(rule.kind, RuleKind::Step(_)) {
                continue;
            }
            translator.edge(&format!("`{}`", rule.name), Self::RUNNING, |this| {
                for parameter in &rule.parameters {
                    this.tables[*parameter] = Some(this.input(&self.variables[*parameter].entry)?);
                }
                this.block(&[&[super::Statement::Assume(rule.guard.clone())], &rule.body[..]].concat())
            })?;
        }
        if schedule != Schedule::Interleaved {
            translator.edge("a step of several processes", Self::RUNNING, |this| this.together(schedule))?;
        }
        let location = |name: &str, safe| Location { name: name.to_owned(), safe };
        let locations = vec![
            location("before the start", Formula::TRUE),
            location("from the start on", holds & !fault),
            location("after a fault", Formula::FALSE),
        ];
        let axioms = translator.apart(Translator::axioms)?.0.clauses();
        // Evidence is checked without the lemmas, so they may bring no symbol of their own.
        let declared = translator.sorts.vocabulary.clone();
        let lemmas = lemmas
            .iter()
            .map(|lemma| Ok(translator.apart(|this| this.condition(lemma))?.0))
            .collect::<Result<Vec<_>, Halt>>()?;
        let lemmas =
            lemmas.iter().map(|lemma| translator.sorts.vocabulary.restated(lemma, &declared)).collect::<Option<_>>();
        let lemmas =
            lemmas.ok_or_else(|| Halt::Unsupported("a lemma has a type of data that the network lacks".into()))?;
        let advice = Advice {
            location: Self::RUNNING,
            axioms,
            lemmas,
            hints: translator.only_live_members(),
            live: translator.live().collect(),
        };
        Ok((TransitionSystem { vocabulary: declared, locations, edges: translator.edges }, advice))
    }
}

impl<'a> Translator<'a> {
    fn new(network: &'a Network) -> Result<Self, Halt> {
        let mut this = Self {
            network,
            sorts: Sorts::default(),
            symbols: Vec::new(),
            tables: vec![None; network.variables.len()],
            bound: Vec::new(),
            fault: Formula::FALSE,
            mover: None,
            inputs: FxHashMap::default(),
            unused: 0,
            work: 0,
            edges: Vec::new(),
            orders: Vec::new(),
            is_starting: false,
            typed: Vec::new(),
        };
        (0..network.sorts.len()).try_for_each(|sort| this.sorts.of(network.sort_type(sort)).map(drop))?;
        for (id, variable) in network.variables.iter().enumerate() {
            this.unused = this.unused.max((variable.columns.len() + dimensions(&variable.entry).count()) as u32);
            let holder = network.mutations.iter().find(|mutation| mutation.held.contains(&id));
            let own = if variable.role == Role::Live { "live" } else { &variable.name };
            let name = holder.map_or_else(|| own.to_owned(), |it| format!("{}.{own}", it.name));
            let symbol = (variable.role != Role::Local && !this.is_everyone(id)).then(|| {
                let columns: Vec<Sort> = this.parameters(id)?.iter().map(|parameter| parameter.sort).collect();
                Ok::<_, Halt>(match this.result(variable.entry.scalar())? {
                    Some(result) => this.sorts.vocabulary.function(name, &columns, result),
                    None => this.sorts.vocabulary.relation(name, &columns),
                })
            });
            let symbol = symbol.transpose()?;
            this.symbols.push(symbol);
        }
        this.declare_orders()?;
        Ok(this)
    }

    fn live(&self) -> impl Iterator<Item = Symbol> {
        self.network.sorts.iter().filter_map(|sort| self.symbols[sort.live])
    }

    /// That each column of each relation has only live members.
    fn only_live_members(&self) -> Vec<Formula> {
        let (vocabulary, mut facts) = (&self.sorts.vocabulary, Vec::new());
        let relations = self.network.variables.iter().zip(&self.symbols).filter(|it| it.0.role == Role::Relation);
        for relation in relations.filter_map(|it| *it.1) {
            let tuple = vocabulary.parameters(relation, 0);
            for column in &tuple {
                let live = self.live().find(|&live| vocabulary[live].parameters == [column.sort]);
                let is_live = live.map(|live| Formula::Atom(live, vec![(*column).into()]));
                facts.extend(
                    is_live.map(|it| {
                        Formula::forall(&tuple, Formula::Atom(relation, Term::variables(&tuple)).implies(it))
                    }),
                );
            }
        }
        facts
    }

    /// Counts a formula of this size.
    fn spend(&mut self, size: usize) -> Result<(), Halt> {
        self.work = self.work.saturating_add(size + 1);
        if size > MAX_FORMULA || self.work > MAX_WORK { Err(too_large()) } else { Ok(()) }
    }

    /// The sort of the values of a symbol. A relation has none.
    fn result(&mut self, ty: &Type) -> Result<Option<Sort>, Halt> {
        (*ty != Type::Bool).then(|| self.sorts.of(ty)).transpose()
    }

    /// One for each column of a variable, and for each dimension of its entries.
    fn parameters(&mut self, variable: VarId) -> Result<Vec<Variable>, Halt> {
        let variable = &self.network.variables[variable];
        let inner = dimensions(&variable.entry).map(|length| Type::Range { low: 0, high: length as i64 - 1 });
        let types = variable.columns.iter().cloned().chain(inner);
        types.zip(0..).map(|(ty, id)| Ok(Variable { id, sort: self.sorts.of(&ty)? })).collect()
    }

    fn applied(&self, symbol: Symbol, arguments: &[Variable]) -> Scalar {
        match self.sorts.vocabulary[symbol].result {
            Some(_) => Atom::Term(Term::Apply(symbol, Term::variables(arguments))).into(),
            None => Scalar::Truth(Formula::Atom(symbol, Term::variables(arguments))),
        }
    }

    /// An entry of a variable before the step. A local has no value yet.
    fn old(&mut self, variable: VarId) -> Result<Scalar, Halt> {
        if self.is_everyone(variable) {
            return Ok(Scalar::Truth(Formula::TRUE));
        }
        let (parameters, is_truth) =
            (self.parameters(variable)?, *self.network.variables[variable].entry.scalar() == Type::Bool);
        Ok(self.symbols[variable]
            .map_or_else(|| Scalar::among([], is_truth), |symbol| self.applied(symbol, &parameters)))
    }

    /// An entry of a variable as it is now.
    fn table(&mut self, variable: VarId) -> Result<Scalar, Halt> {
        self.tables[variable].clone().map_or_else(|| self.old(variable), Ok)
    }

    /// A value that the step chooses freely.
    fn input(&mut self, ty: &Type) -> Result<Scalar, Halt> {
        let (result, mover) = (self.result(ty)?, self.mover.map(|mover| mover.sort));
        let (symbols, used) = self.inputs.entry((mover, result)).or_default();
        if *used == symbols.len() {
            symbols.push(self.sorts.vocabulary.input(format!("choice{used}"), mover.as_slice(), result));
        }
        let symbol = symbols[std::mem::replace(used, *used + 1)];
        let value = self.applied(symbol, self.mover.as_slice());
        let is_typed = self.is_within(&value, ty)?;
        self.typed.push(Formula::forall(self.mover.as_slice(), is_typed));
        Ok(value)
    }

    /// Adds the edge of a step, which gives its guard, and one for its faults.
    fn edge(
        &mut self,
        name: &str,
        from: usize,
        step: impl FnOnce(&mut Self) -> Result<Formula, Halt>,
    ) -> Result<(), Halt> {
        self.inputs.values_mut().for_each(|(_, used)| *used = 0);
        let ((guard, fault), mut updates) = (self.apart(step)?, Vec::new());
        let typed = Formula::all(self.typed.drain(..));
        let (guard, fault) = (typed.clone() & guard, typed & fault);
        for variable in 0..self.tables.len() {
            let Some((table, symbol)) = self.tables[variable].take().zip(self.symbols[variable]) else { continue };
            let parameters = self.parameters(variable)?;
            let value = match self.sorts.vocabulary[symbol].result {
                None => first_order::Value::Relation(table.truth()),
                Some(sort) => {
                    let (old, cases) =
                        (Term::Apply(symbol, Term::variables(&parameters)), self.sorts.terms(table, sort)?);
                    first_order::Value::Function(cases.into_iter().filter(|(_, term)| *term != old).collect())
                }
            };
            updates.push(Update { symbol, parameters, value });
        }
        updates.extend(self.first_orders());
        self.edges.push(Edge { name: name.to_owned(), from, to: Network::RUNNING, guard, updates });
        if fault != Formula::FALSE {
            self.edges.push(Edge {
                name: format!("a fault in {name}"),
                from,
                to: FAULTED,
                guard: fault,
                updates: Vec::new(),
            });
        }
        Ok(())
    }

    /// Each process picks one of its steps or none, and writes only its own variables.
    fn together(&mut self, schedule: Schedule) -> Result<Formula, Halt> {
        let (network, mut guards, mut changes) = (self.network, Vec::new(), Vec::new());
        for process in &network.processes {
            let (movers, mut this) = self.range(network.sort_type(process.sort))?;
            self.mover = Some(movers[0]);
            let (this, options) = (this.swap_remove(0), Type::Range { low: 0, high: process.steps.len() as i64 });
            let choice = self.input(&options)?;
            let is_live = network.is_live(&network.read(process.this, &[], network.span));
            for (number, step) in (1..).zip(&process.steps) {
                self.tables[process.this] = Some(this.clone());
                let guard = is_live.relate(crate::BinaryOp::And, &step.guard);
                let (guard, early) = self.apart(|this| this.condition(&guard))?;
                let (assumed, late) = self.apart(|this| this.block(&step.body))?;
                self.fail_if(Formula::exists(&movers, early | (guard.clone() & late)));
                let mut picks = |number| self.sorts.equal(choice.clone(), Atom::Number(number).into());
                let (rests, is_picked) = (picks(0)?, picks(number)?);
                // A step that assumes something may be impossible although its guard holds.
                if schedule == Schedule::Synchronous && assumed == Formula::TRUE {
                    guards.push(Formula::forall(&movers, guard.clone().implies(!rests)));
                }
                guards.push(Formula::forall(&movers, is_picked.clone().implies(guard & assumed)));
                let own = [(movers[0], Variable { id: 0, ..movers[0] }.into())];
                for (variable, table) in self.tables.iter_mut().map(Option::take).enumerate() {
                    let table = table.filter(|_| network.variables[variable].role == Role::Field);
                    changes.extend(table.map(|table| (variable, is_picked.substitute(&own), table.substitute(&own))));
                }
            }
        }
        self.mover = None;
        changes.into_iter().try_for_each(|(variable, is_picked, table)| self.overwrite(variable, &is_picked, table))?;
        Ok(Formula::all(guards))
    }
}
