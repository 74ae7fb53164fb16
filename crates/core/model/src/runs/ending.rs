//! From a formula as it is written to one over runs that never end.
//!
//! Where repeating the last observations cannot change the verdict, the runs are left as they are, and the formula is
//! read for as long as they last. Proofs about short runs are then as short.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use twinproof_source::Span;

use crate::ltl::{Formula, Operator};
use crate::program::Instruction;
use crate::trace_formula::Body;
use crate::{BinaryOp, Ending, Expr, ExprKind, Program, Quantifier, System, SystemKind, TraceFormula, Type, VarId};

/// A formula whose atoms may read [`ExprKind::Ended`] of any run. Of a program with `n` variables, they may read the
/// first value of variable `v` as variable `n + v`.
#[derive(Clone)]
pub struct Draft(pub TraceFormula);

/// A run of this quantifier can end, and the quantifiers alternate in a way that gives that no meaning.
pub struct Misfit(pub Quantifier);

/// What a formula reads of one system, over all its runs.
#[derive(Default)]
struct Reads {
    variables: Vec<VarId>,
    first_values: Vec<VarId>,
    is_final: bool,
}

/// How the runs of one quantifier show that they have ended.
#[derive(Clone)]
enum Sign {
    Never,
    /// This is true from the last observation on.
    AtLast(Expr),
    /// This is true from the one after it on.
    AfterLast(Expr),
}

impl Draft {
    /// The formula with [`Ending::Stays`], or one that means the same.
    pub fn staying(self) -> Result<TraceFormula, Misfit> {
        let skipping = self.clone().with_skipping_runs().map(Draft::prolonged).transpose()?;
        Ok(TraceFormula { with_skipping_runs: skipping.map(Box::new), ..self.prolonged()? })
    }

    /// The formula with [`Ending::Stops`].
    pub fn stopping(mut self) -> TraceFormula {
        self.complete_programs();
        // Only a hint can still ask.
        self.0
            .replace_atoms(&|_, it| matches!(it.kind(), ExprKind::Ended { .. }).then(|| Expr::truth(false, it.span())));
        TraceFormula { ending: Ending::Stops, ..self.0 }
    }

    /// See [`TraceFormula::with_skipping_runs`].
    fn with_skipping_runs(mut self) -> Option<Self> {
        let formula = &self.0;
        let is_claim_on_each =
            formula.prefix.len() == 1 && formula.safety_form().is_some() && !formula.heeds_stopped_runs();
        let may_skip = |program: &Program| {
            program.has(Instruction::is_observe)
                && program.may_end(|it| matches!(it, Instruction::Observe { .. } | Instruction::Choose(_)))
        };
        if is_claim_on_each || !formula.prefix.iter().filter_map(|run| run.system.program()).any(may_skip) {
            return None;
        }
        // The first values are numbered from the count of variables, which is about to grow.
        self.complete_programs();
        self.rewrite_programs(|program, _| may_skip(program).then(|| program.observed_if_skipped()));
        Some(self)
    }

    /// The same without [`TraceFormula::with_skipping_runs`].
    pub(crate) fn prolonged(mut self) -> Result<TraceFormula, Misfit> {
        self.complete_programs();
        let reads_ended = self.0.atoms.iter().any(|atom| atom.contains(|it| matches!(it, ExprKind::Ended { .. })));
        let is_single = self.0.prefix.iter().all(|run| run.system.program().is_some_and(is_observed_once));
        if !reads_ended && self.may_stop_with_its_runs(is_single) {
            return Ok(self.stopping());
        }
        let signs = self.make_runs_stay();
        let formula = &mut self.0;
        let ended: Vec<Expr> = formula.prefix.iter().zip(&signs).map(|(run, sign)| sign.ended(run.span)).collect();
        let prefix = formula.prefix.clone();
        formula.replace_atoms(&|first_part, atom| match atom.kind() {
            ExprKind::Ended { part } => {
                let run = prefix.partition_point(|run| run.first_part <= first_part + part) - 1;
                Some(Expr::new(ended[run].kind().clone(), Type::Bool, atom.span()))
            }
            _ => None,
        });
        for ((run, sign), ended) in formula.prefix.iter_mut().zip(&signs).zip(ended) {
            run.ended = (!matches!(sign, Sign::Never)).then_some(ended);
        }
        if !is_single {
            self.keep_up(&signs)?;
        }
        Ok(self.0)
    }

    /// Whether nothing is left to ask once a universal run has ended. It may rewrite the body to that end.
    fn may_stop_with_its_runs(&mut self, is_single: bool) -> bool {
        let formula = &mut self.0;
        let has_machine = formula.prefix.iter().any(|run| never_ends(&run.system));
        let is_plain = !formula.heeds_stopped_runs() && formula.ltl.lookahead(formula.body) == 0;
        if has_machine || is_plain {
            return !has_machine && (is_single || formula.prefix.len() == 1);
        }
        // Each run is then one state for ever, and there is no other.
        let cannot_stop = |program: &Program| !program.has(Instruction::may_cut) && program.first_stop(1).is_none();
        let is_constant = is_single && formula.prefix.iter().filter_map(|run| run.system.program()).all(cannot_stop);
        if is_constant && formula.safety_form().is_some() {
            formula.body = formula.ltl.on_constant_words(formula.body);
            return true;
        }
        false
    }

    /// Gives the programs their last observation, if they have no other, and their first values.
    fn complete_programs(&mut self) {
        let prefix = self.0.prefix.clone();
        let reads: Vec<Reads> = prefix.iter().map(|run| self.reads(&run.system)).collect();
        let is_unobserved = |program: &Program| !program.has(Instruction::is_observe);
        self.0.replace_atoms(&|first_part, atom| {
            let (ExprKind::Variable { part, .. } | ExprKind::Ended { part }) = *atom.kind() else { return None };
            let run = prefix.partition_point(|run| run.first_part <= first_part + part) - 1;
            let program = prefix[run].system.code()?;
            let kind = match *atom.kind() {
                ExprKind::Variable { variable, .. } => {
                    let own = variable.checked_sub(program.variables.len())?;
                    let position = reads[run].first_values.iter().position(|it| *it == own)?;
                    ExprKind::Variable { part, variable: program.state_variables().len() + position }
                }
                _ => return is_unobserved(program).then(|| Expr::truth(true, atom.span())),
            };
            Some(Expr::new(kind, atom.ty().clone(), atom.span()))
        });
        self.rewrite_programs(|program, run| {
            let first_values = &reads[run].first_values;
            let remembering = (!first_values.is_empty()).then(|| program.remembering(first_values));
            let observed = is_unobserved(program).then(|| remembering.as_ref().unwrap_or(program).observed_at_end());
            observed.or(remembering)
        });
    }

    fn reads(&self, system: &System) -> Reads {
        let (mut reads, count) = (Reads::default(), system.code().map_or(usize::MAX, |it| it.variables.len()));
        for run in self.0.prefix.iter().filter(|run| run.system.is(system)) {
            for atom in self.0.atoms.iter().chain(&self.0.hint) {
                reads.is_final |= atom.asks_if_final(run.first_part);
                atom.for_each_variable(&mut |part, variable| match variable.checked_sub(count) {
                    _ if part != run.first_part => {}
                    Some(own) => reads.first_values.push(own),
                    None => reads.variables.push(variable),
                });
            }
        }
        for list in [&mut reads.variables, &mut reads.first_values] {
            list.sort_unstable();
            list.dedup();
        }
        reads
    }

    /// `rewrite` is given each program once, with the first run of it. Runs of one program stay runs of one.
    fn rewrite_programs(&mut self, mut rewrite: impl FnMut(&Program, usize) -> Option<Program>) {
        let old: Vec<System> = self.0.prefix.iter().map(|run| run.system.clone()).collect();
        for (run, system) in old.iter().enumerate() {
            if let Some(earlier) = old[..run].iter().position(|other| other.is(system)) {
                self.0.prefix[run].system = self.0.prefix[earlier].system.clone();
            } else if let Some(program) = system.program()
                && let Some(rewritten) = rewrite(program, run)
            {
                self.0.prefix[run].system = system.with_program(rewritten);
            }
        }
    }

    fn make_runs_stay(&mut self) -> Vec<Sign> {
        let prefix = self.0.prefix.clone();
        let reads: Vec<Reads> = prefix.iter().map(|run| self.reads(&run.system)).collect();
        let mut flags: Vec<Option<Expr>> = vec![None; prefix.len()];
        self.rewrite_programs(|program, run| {
            let (staying, flag) =
                program.may_end(|_| false).then(|| program.staying(&reads[run].variables, reads[run].is_final))?;
            flags[run] = Some(flag);
            Some(staying)
        });
        let sign = |run: &Quantifier| {
            let (part, first) = (run.first_part, prefix.iter().position(|other| other.system.is(&run.system))?);
            let truth = |kind| Expr::new(kind, Type::Bool, run.span);
            Some(match run.system.kind() {
                SystemKind::Program(_) => {
                    let ExprKind::Variable { variable, .. } = *flags[first].as_ref()?.kind() else { return None };
                    Sign::AfterLast(truth(ExprKind::Variable { part, variable }))
                }
                SystemKind::Automaton(automaton) => {
                    let mut states = FixedBitSet::with_capacity(automaton.graph.state_count());
                    let reached = automaton.graph.reachable(&automaton.graph.initial);
                    states.extend(reached.ones().filter(|state| automaton.graph.edges(*state as u32).is_empty()));
                    states.minimum()?;
                    Sign::AtLast(truth(ExprKind::Among { part, states: Arc::new(states) }))
                }
                _ if run.system.parts().iter().any(|part| never_ends(part)) => return None,
                _ => Sign::AtLast(truth(ExprKind::Ended { part })),
            })
        };
        prefix.iter().map(|run| sign(run).unwrap_or(Sign::Never)).collect()
    }

    /// After `forall`s, no existential run may end before all the universal ones. Whether a composition can end at all is
    /// known only once it is explored, so the formula keeps what it is without that.
    fn keep_up(&mut self, signs: &[Sign]) -> Result<(), Misfit> {
        let formula = &mut self.0;
        let outer = formula.prefix.iter().take_while(|run| run.universal == formula.prefix[0].universal).count();
        if signs[outer..].iter().all(|sign| matches!(sign, Sign::Never)) {
            return Ok(());
        }
        let is_sure = |sign: &Sign| !matches!(sign, Sign::Never) && !sign.is_of_composition();
        let sure = (outer..signs.len()).find(|run| is_sure(&signs[*run]));
        if !formula.prefix.is_sorted_by_key(|run| !run.universal) {
            formula.needs_endless_runs = true;
            return sure.map_or(Ok(()), |run| Err(Misfit(formula.prefix[run].clone())));
        }
        formula.if_no_run_ends = sure.is_none().then(|| Body { atoms: formula.atoms.clone(), formula: formula.body });
        let is_mixed = signs.iter().any(|it| matches!(it, Sign::AtLast(_)))
            && signs.iter().any(|it| matches!(it, Sign::AfterLast(_)));
        if is_mixed {
            let mut is_last = |sign: &Sign| match sign {
                Sign::Never => Formula::FALSE,
                Sign::AtLast(ended) => formula.atom(ended.clone()),
                Sign::AfterLast(ended) => {
                    let ended = formula.atom(ended.clone());
                    formula.ltl.next(ended)
                }
            };
            let goes_on: Vec<Formula> = signs.iter().map(|sign| !is_last(sign)).collect();
            let (universal, existential) = (formula.ltl.all(&goes_on[..outer]), formula.ltl.all(&goes_on[outer..]));
            let keeps_up = formula.ltl.implies(universal, existential);
            let always = formula.ltl.always(keeps_up);
            formula.body = formula.ltl.and(formula.body, always);
            return Ok(());
        }
        let (span, ended) = (formula.prefix[outer].span, |run: &Quantifier| run.ended.clone());
        let going_on: Vec<Expr> = formula.prefix[outer..].iter().filter_map(ended).map(|it| it.negated()).collect();
        let mut ways: Vec<Expr> = formula.prefix[..outer].iter().filter_map(ended).collect();
        ways.insert(0, Expr::join(BinaryOp::And, &going_on, span));
        formula.require_always(Expr::join(BinaryOp::Or, &ways, span));
        Ok(())
    }
}

impl Sign {
    fn ended(&self, span: Span) -> Expr {
        match self {
            Sign::Never => Expr::truth(false, span),
            Sign::AtLast(ended) | Sign::AfterLast(ended) => ended.clone(),
        }
    }

    fn is_of_composition(&self) -> bool {
        matches!(self, Sign::AtLast(ended) if matches!(ended.kind(), ExprKind::Ended { .. }))
    }
}

fn never_ends(system: &System) -> bool {
    matches!(system.kind(), SystemKind::Machine(..) | SystemKind::Circuit(_))
}

/// Whether each run that makes an observation then surely ends without another.
fn is_observed_once(program: &Program) -> bool {
    let rest = program.after(program.locations_of(Instruction::is_observe), |_| false);
    let is_harmless = |at: usize| !program.instructions[at].is_observe() && !program.instructions[at].may_cut();
    rest.ones().all(is_harmless) && program.endless_loops(Instruction::is_observe).iter().all(|head| !rest[*head])
}

impl TraceFormula {
    fn atom(&mut self, condition: Expr) -> Formula {
        self.atoms.push(condition);
        self.ltl.atom(self.atoms.len() - 1)
    }

    /// A body that is `always` of one condition stays so, which is what its refutations are explained for.
    fn require_always(&mut self, condition: Expr) {
        if let Operator::Release(Formula::FALSE, demand) = self.ltl.operator(self.body)
            && let Operator::Atom(atom, true) = self.ltl.operator(demand)
        {
            self.atoms[atom] = self.atoms[atom].relate(BinaryOp::And, &condition);
        } else {
            let condition = self.atom(condition);
            let always = self.ltl.always(condition);
            self.body = self.ltl.and(self.body, always);
        }
    }

    pub(crate) fn replace_atoms(&mut self, replace: &dyn Fn(usize, &Expr) -> Option<Expr>) {
        let premises = self.premises.iter_mut().map(|premise| &mut premise.condition);
        self.atoms.iter_mut().chain(premises).chain(&mut self.hint).for_each(|it| *it = it.replaced(replace));
    }
}
