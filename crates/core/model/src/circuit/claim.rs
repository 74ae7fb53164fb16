//! What is asked of circuits.

use std::sync::Arc;

use twinproof_source::Span;

use super::{Circuit, Literal};
use crate::ltl::Formula;
use crate::{Assumed, Expr, System, TraceFormula, Valuation, Value, VarId};

#[derive(Clone, Debug)]
pub enum Claim {
    Noninterference(Noninterference),
    /// See [`Claim::of`].
    Formula(TraceFormula, Assumed),
}

/// Two runs that differ only in the secrets show the same.
#[derive(Clone, Debug)]
pub struct Noninterference {
    pub system: System,
    pub secrets: Vec<Secret>,
    pub visible: Vec<Expr>,
    /// It holds in the first cycle, in which nothing is compared.
    pub reset: Option<Expr>,
    /// It holds in each cycle.
    pub assume: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Secret {
    pub name: String,
    /// Inputs, and latches that start with any value.
    pub nodes: Vec<usize>,
    pub span: Span,
}

impl Noninterference {
    pub fn circuit(&self) -> &Arc<Circuit> {
        self.system.circuit().expect("it is about a circuit")
    }

    pub fn secret_nodes(&self) -> impl Iterator<Item = usize> {
        self.secrets.iter().flat_map(|secret| secret.nodes.iter().copied())
    }
}

impl Claim {
    /// A formula about circuits only, if finite runs decide it. What it always assumes may then read only inputs, so
    /// that such runs can go on for ever with their last inputs.
    pub fn of(formula: &TraceFormula) -> Option<Self> {
        let assumed = formula.assumed_form()?;
        let circuits = formula.prefix.iter().map(|run| run.system.circuit()).collect::<Option<Vec<_>>>()?;
        let reads_only_inputs = |circuit: &Circuit, bits: &[Literal]| {
            let netlist = &circuit.netlist;
            !netlist.aig.cone(bits.iter().copied()).iter().any(|node| netlist.latches().contains(node))
        };
        let must_go_on = assumed.always != Formula::TRUE || !formula.prefix[0].universal;
        let mut can_go_on = circuits.iter().all(|it| reads_only_inputs(it, &[it.netlist.constraint]));
        for atom in assumed.lasting_atoms() {
            formula.atoms[atom].for_each_variable(&mut |run, signal| {
                can_go_on &= reads_only_inputs(circuits[run], &circuits[run].signals[signal].bits);
            });
        }
        (can_go_on || !must_go_on).then(|| Claim::Formula(formula.clone(), assumed))
    }

    /// The name and the circuit of each run.
    pub fn runs(&self) -> Vec<(&str, &Circuit)> {
        match self {
            Claim::Noninterference(claim) => vec![("first", claim.circuit()), ("second", claim.circuit())],
            Claim::Formula(formula, _) => {
                formula.prefix.iter().filter_map(|run| Some((&*run.name, &**run.system.circuit()?))).collect()
            }
        }
    }

    /// Whether it has an operation that can be a fault.
    pub fn can_fail(&self) -> bool {
        match self {
            Claim::Noninterference(claim) => {
                claim.visible.iter().chain(&claim.reset).chain(&claim.assume).any(Expr::can_fail)
            }
            Claim::Formula(formula, _) => formula.atoms.iter().any(Expr::can_fail),
        }
    }

    /// Whether runs prove it, and do not refute it.
    pub fn asks_for_runs(&self) -> bool {
        matches!(self, Claim::Formula(formula, _) if !formula.prefix[0].universal)
    }
}

/// For each run, its circuit and the values of its nodes in one cycle.
pub struct Cycle<'a>(pub Vec<(&'a Circuit, &'a [bool])>);

impl Cycle<'_> {
    pub fn of_run(&self, run: usize) -> Self {
        Self(vec![self.0[run]])
    }
}

impl Valuation for Cycle<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        let (circuit, values) = self.0[part];
        circuit.signals[variable].value(values)
    }

    fn node(&self, _: usize) -> u32 {
        unreachable!("a circuit has no named states")
    }

    fn is_final(&self, _: usize) -> bool {
        false
    }
}
