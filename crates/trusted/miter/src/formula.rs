//! The runs of a trace formula without alternation, beside a deterministic monitor for its body.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_bits::Wiring;
use twinproof_budget::Budget;
use twinproof_ir::{Model, Scalars, Term, Terms, read_value, sort_of};
use twinproof_model::circuit::{Circuit, Draft, Finished, Latch, Literal, Role, Stimulus, number};
use twinproof_model::ltl::{Formula, Ltl, Operator};
use twinproof_model::{Assumed, Halt, Quantifier, SystemKind, TraceFormula, Type, Value};
use twinproof_smt::Solver;
use twinproof_symbolic::{Choice, Monitor};

use crate::builder::{Builder, Reads, storage};
use crate::sharing::{decider, share};
use crate::{Miter, machine, program};

/// One run in the making.
pub struct Run {
    /// Its state variables. A circuit has its nodes instead.
    pub values: Vec<Scalars>,
    pub nodes: Vec<Literal>,
    /// What it needs of each cycle, and of the first, to be a run.
    pub always: Literal,
    pub at_start: Literal,
    pub fault: Literal,
    /// Whether it stands at an observation.
    pub waits: Literal,
    /// Whether each of its paths goes on for ever, with an observation in each cycle.
    pub is_total: bool,
    pub choices: Vec<Choice>,
}

impl Default for Run {
    fn default() -> Self {
        let ((values, nodes, choices), truth) = (Default::default(), Literal::TRUE);
        Self { values, nodes, always: truth, at_start: truth, fault: !truth, waits: truth, is_total: true, choices }
    }
}

pub struct Product {
    pub miter: Miter,
    /// Whether no run is cut, and none hangs or ends.
    pub is_total: bool,
    /// Whether the assumptions of the formula can only be met by runs that go on for ever.
    pub assumes_for_ever: bool,
    draft: Draft,
    finished: Finished,
    terms: Terms,
    symbols: FxHashMap<Term, (Vec<Literal>, Type)>,
    runs: Vec<Run>,
    observes: Literal,
    fault: Literal,
}

/// What a run of the miter stands for, unless the runs are of circuits.
#[derive(Default)]
pub struct Runs {
    /// For each observation and each run, its state variables.
    pub observations: Vec<Vec<Vec<Value>>>,
    /// For each cycle, the values of the terms of [`Product::choices`].
    pub models: Vec<Model>,
    pub has_fault: bool,
}

fn unsupported<T>(reason: &str) -> Result<T, Halt> {
    Err(Halt::Unsupported(reason.into()))
}

impl Product {
    pub fn new(formula: &TraceFormula, budget: &Budget) -> Result<Self, Halt> {
        let Some(assumed) = formula.assumed_form() else { return unsupported("the formula is no safety property") };
        let (wiring, solver) = (Wiring::new(Draft::default(), budget), Solver::for_checker(budget));
        let builder = Builder::new(&wiring, &solver.terms);
        let (is_first, observes) = (builder.leaves(0, "$first", 1)[0], wiring.aig().leaf());
        let runs = formula.prefix.iter().enumerate().map(|(number, run)| match run.system.kind() {
            SystemKind::Circuit(circuit) => Ok(copy(&builder, number, circuit)),
            SystemKind::Machine(declared, constraints) => {
                machine::run(&builder, number, declared, constraints, is_first)
            }
            SystemKind::Program(code) if !formula.atoms.iter().any(|atom| atom.asks_if_final(number)) => {
                program::run(&builder, &solver, number, code, observes)
            }
            _ => unsupported("only circuits, machines and programs can be turned into gates"),
        });
        let runs = runs.collect::<Result<Vec<_>, _>>()?;
        let (is_total, assumes_for_ever) = (runs.iter().all(|run| run.is_total), assumed.always != Formula::TRUE);
        let are_all = |test: fn(&Quantifier) -> bool| formula.prefix.iter().all(test);
        if !are_all(|run| run.system.program().is_some()) && !are_all(|run| run.system.program().is_none()) {
            return unsupported("programs and machines do not step together here");
        } else if assumes_for_ever && !is_total && !are_all(|run| run.system.circuit().is_some()) {
            return unsupported("the formula needs runs that go on for ever");
        }
        // One run could stop before another gets to its fault, unless it can do the same.
        let is_alike = formula.prefix.iter().all(|run| run.system.is(&formula.prefix[0].system));
        if !is_total && !is_alike && runs.iter().any(|run| run.fault != Literal::FALSE) {
            return unsupported("the runs may stop, and may have faults");
        }
        let all_wait = wiring.aig().all(runs.iter().map(|run| run.waits));
        wiring.draft().define(observes, Role::Wire(all_wait));
        let stays_first = wiring.aig().and(is_first, !all_wait);
        builder.keep(is_first, stays_first, Some(true));

        let Watched { constraint, bad, fault } = watch(&builder, formula, &assumed, &runs, is_first, all_wait)?;
        let draft = std::mem::take(&mut *wiring.draft());
        let finished = draft.finish(constraint, [bad]).expect("ties make no loop");
        let leaves = |(run, own): (&Quantifier, &Run)| {
            let all = &own.nodes[..run.system.circuit()?.netlist.leaves().end];
            Some(all.iter().map(|leaf| decider(&draft, &finished, *leaf)).collect())
        };
        let copies: Vec<_> = formula.prefix.iter().zip(&runs).filter_map(leaves).collect();
        let (miter, symbols) = (builder.names.borrow().miter(&finished, bad, &copies), builder.symbols.take());
        let (terms, observes) = (solver.terms.clone(), all_wait);
        Ok(Self { miter, is_total, assumes_for_ever, draft, finished, terms, symbols, runs, observes, fault })
    }

    /// The choices that a run of a program may make in one cycle.
    pub fn choices(&self, run: usize) -> &[Choice] {
        &self.runs[run].choices
    }

    /// Works out what the miter leaves out.
    pub fn runs(&self, formula: &TraceFormula, stimulus: &Stimulus, budget: &Budget) -> Result<Runs, Halt> {
        let roots = self.symbols.values().flat_map(|(bits, _)| bits.iter().copied()).chain([self.observes, self.fault]);
        let whole = self.draft.finish(Literal::TRUE, roots).expect("ties make no loop");
        let source = |leaf: usize| {
            self.finished
                .find(decider(&self.draft, &self.finished, Literal::of(whole.origins[leaf])))
                .unwrap_or_default()
        };
        let mut runs = Runs::default();
        whole.netlist.run(&stimulus.carried_to(&whole.netlist, source), |_, values| {
            let holds = |literal: Literal| whole.image(literal).value(values);
            let model = self.terms.model(self.symbols.iter().map(|(variable, (bits, ty))| {
                (*variable, self.terms.constant(number(bits.iter().copied().map(holds)) + storage(ty).0, sort_of(ty)))
            }));
            let state = |(run, own): (&Quantifier, &Run)| {
                let variables = run.system.code().into_iter().flat_map(|program| program.state_variables());
                variables
                    .zip(&own.values)
                    .map(|(variable, scalars)| read_value(&model, scalars, &variable.ty))
                    .collect()
            };
            runs.observations
                .extend(holds(self.observes).then(|| formula.prefix.iter().zip(&self.runs).map(state).collect()));
            runs.has_fault |= holds(self.fault);
            runs.models.push(model);
            budget.spend((values.len() + 10 * self.symbols.len()) as u64)
        })?;
        Ok(runs)
    }
}

fn copy(builder: &Builder, run: usize, circuit: &Circuit) -> Run {
    let netlist = &circuit.netlist;
    let mut nodes = vec![Literal::FALSE; netlist.aig.node_count()];
    for source in &circuit.sources {
        let leaves = builder.leaves(run, &source.name, source.nodes.len());
        source.nodes.iter().zip(leaves).for_each(|(node, leaf)| nodes[*node] = leaf);
    }
    let mut draft = builder.wiring.draft();
    draft.aig.copy(&netlist.aig, netlist.gates(), &mut nodes);
    for node in netlist.latches() {
        let Latch { next, first } = netlist.latch(node);
        draft.define(nodes[node], Role::Latch(Latch { next: next.image(&nodes), first: first.image(&nodes) }));
    }
    let always = netlist.constraint.image(&nodes);
    Run { always, is_total: always == Literal::TRUE, nodes, ..Run::default() }
}

struct Watched {
    constraint: Literal,
    bad: Literal,
    fault: Literal,
}

/// A formula without temporal operators.
fn plain(wiring: &Wiring, ltl: &Ltl, root: Formula, atoms: &[Literal]) -> Literal {
    let mut known = FxHashMap::default();
    for part in ltl.subformulas(root) {
        let own = match ltl.operator(part) {
            Operator::Truth(truth) => Literal::constant(truth),
            Operator::Atom(atom, wanted) => atoms[atom] ^ !wanted,
            Operator::And(a, b) => wiring.aig().and(known[&a], known[&b]),
            Operator::Or(a, b) => wiring.aig().or(known[&a], known[&b]),
            _ => unreachable!("it has no temporal operator"),
        };
        known.insert(part, own);
    }
    known[&root]
}

/// When the guarantee fails, for the first time or not.
fn fails(builder: &Builder, assumed: &Assumed, atoms: &[Literal], observes: Literal) -> Result<Literal, Halt> {
    let (wiring, monitor) = (builder.wiring, Monitor::new(&assumed.ltl, assumed.guarantee, &builder.wiring.budget)?);
    let is_alone = monitor.state_count() == 1;
    let states = if is_alone { vec![Literal::TRUE] } else { builder.leaves(0, "$monitor", monitor.state_count()) };
    let symbol = |bit: &Literal| builder.symbol(&[*bit], &Type::Bool);
    let (from, atoms) =
        (Vec::from_iter(states.iter().map(symbol).enumerate()), Vec::from_iter(atoms.iter().map(symbol)));
    let mut next = vec![Literal::FALSE; states.len()];
    for (state, when) in monitor.step(&builder.terms, &from, &atoms) {
        next[state] = builder.truth(when)?;
    }
    let kept = wiring.choose(observes, &next, &states);
    (0..states.len())
        .filter(|_| !is_alone)
        .for_each(|state| builder.keep(states[state], kept[state], Some(state == 0)));
    let mut aig = wiring.aig();
    let (was_alive, is_alive) = (aig.any(states), aig.any(next));
    Ok(aig.all([observes, was_alive, !is_alive]))
}

fn watch(
    builder: &Builder,
    formula: &TraceFormula,
    assumed: &Assumed,
    runs: &[Run],
    is_first: Literal,
    observes: Literal,
) -> Result<Watched, Halt> {
    let read = |run: usize, variable: usize| match formula.prefix[run].system.circuit() {
        Some(circuit) => builder.signal(&circuit.signals[variable], |bit| bit.image(&runs[run].nodes)),
        None => runs[run].values[variable].clone(),
    };
    let (wiring, reads) = (builder.wiring, Reads(&read));
    let mut lowering = builder.lowering(&reads);
    let atoms =
        formula.atoms.iter().map(|atom| builder.condition(&mut lowering, atom)).collect::<Result<Vec<_>, _>>()?;
    let truths: Vec<Literal> = atoms.iter().map(|atom| atom.holds).collect();
    let fails = fails(builder, assumed, &truths, observes)?;
    let [always, at_start] = [assumed.always, assumed.at_start].map(|it| plain(wiring, &assumed.ltl, it, &truths));

    let mut draft = wiring.draft();
    let in_atom = draft.aig.any(atoms.iter().map(|atom| atom.fault));
    let in_atom = draft.aig.and(observes, in_atom);
    let fault = draft.aig.any(runs.iter().map(|run| run.fault).chain([in_atom]));
    let mut demands =
        [runs.iter().map(|run| run.always).collect(), runs.iter().map(|run| run.at_start).collect::<Vec<_>>()];
    // A fault counts on runs that break the assumptions too, so those can be demanded only if there is none.
    let counts = if fault == Literal::FALSE && observes == Literal::TRUE {
        demands[0].push(always);
        demands[1].push(at_start);
        Literal::TRUE
    } else {
        let starts_well = draft.aig.or(!is_first, at_start);
        let is_met = draft.aig.and(always, starts_well);
        let is_met = draft.aig.or(!observes, is_met);
        drop(draft);
        let so_far = builder.leaves(0, "$assumed", 1)[0];
        let counts = wiring.aig().and(so_far, is_met);
        builder.keep(so_far, counts, Some(true));
        draft = wiring.draft();
        counts
    };
    let [always, at_start] = demands.map(|all| draft.aig.all(all));
    share(&mut draft, always, at_start);
    let unmet = unmet_at_start(&draft, at_start);
    let unmet = draft.aig.all(unmet);
    let starts_well = draft.aig.or(!is_first, unmet);
    let fails = draft.aig.and(counts, fails);
    Ok(Watched { constraint: draft.aig.and(always, starts_well), bad: draft.aig.or(fails, fault), fault })
}

/// The conjuncts that the first values of the latches do not make true by themselves.
fn unmet_at_start(draft: &Draft, condition: Literal) -> Vec<Literal> {
    let (mut first, conjuncts) = (draft.clone(), draft.aig.conjuncts(condition));
    let latches: FixedBitSet = draft.aig.cone([condition]).into_iter().collect();
    let start = |node| if let Role::Latch(latch) = draft.role(node) { Some((node, latch.first)) } else { None };
    let mut images = latches.ones().filter_map(start).collect();
    conjuncts.into_iter().filter(|it| !matches!(first.substitute(*it, &mut images), Ok(Literal::TRUE))).collect()
}
