//! Circuits as machines, for the formulas that only the engine on decision diagrams can decide.

use std::sync::Arc;

use twinproof_source::Span;

use super::{Circuit, Literal, Signal};
use crate::program::{Origin, Variable};
use crate::{BinaryOp, Constraint, Expr, ExprKind, Halt, Machine, Numbered, System, TraceFormula, Type, Value, VarId};

/// A gate that takes longer to evaluate gets a variable, since evaluation shares nothing.
const MAX_COST: u64 = 256;
/// Decision diagrams are hopeless long before.
const MAX_VARIABLES: usize = 1 << 12;

impl TraceFormula {
    /// The same formula with a machine for each circuit, which has a variable for each bit that matters.
    pub fn with_machines(&self) -> Result<Self, Halt> {
        let mut formula = self.clone();
        for (number, run) in self.prefix.iter().enumerate() {
            let is_alike = |other: usize| self.prefix[other].system.is(&run.system);
            let Some(circuit) = run.system.circuit().filter(|_| !(0..number).any(is_alike)) else { continue };
            let is_own = |part: usize| is_alike(self.run_of(part).0);
            let mut read = Numbered::default();
            for atom in self.atoms.iter().chain(self.premises.iter().map(|premise| &premise.condition)) {
                atom.for_each_variable(&mut |part, signal| read.extend(is_own(part).then_some(signal)));
            }
            let (system, bits) = machine(run.system.name(), circuit, &read, run.span)?;
            formula.replace_atoms(&|first_part, atom| match *atom.kind() {
                ExprKind::Variable { part, variable } if is_own(first_part + part) => {
                    let bits = &bits[read.get_index_of(&variable)?];
                    Some(assembled(&circuit.signals[variable], bits, part, atom.span()))
                }
                _ => None,
            });
            (0..self.prefix.len()).filter(|it| is_alike(*it)).for_each(|it| formula.prefix[it].system = system.clone());
        }
        Ok(formula)
    }
}

fn variable(part: usize, variable: VarId, span: Span) -> Expr {
    Expr::new(ExprKind::Variable { part, variable }, Type::Bool, span)
}

/// The value of a signal whose bits are these variables.
fn assembled(signal: &Signal, bits: &[VarId], part: usize, span: Span) -> Expr {
    let ty = signal.ty.scalar();
    let constant = |number| Expr::constant(Value::Int(ty.wrap(number)), ty.clone(), span);
    let word = |bits: &[VarId]| {
        let digit = |(position, bit): (usize, &VarId)| {
            let weight = constant(crate::BigInt::from(1) << position);
            Expr::new(ExprKind::If(variable(part, *bit, span), weight, constant(0.into())), ty.clone(), span)
        };
        let or = |low, high| Expr::new(ExprKind::Binary(BinaryOp::BitOr, low, high), ty.clone(), span);
        match ty {
            Type::Bool => variable(part, bits[0], span),
            _ => bits.iter().enumerate().map(digit).reduce(or).expect("a word has bits"),
        }
    };
    match signal.ty {
        Type::Array(_, length) => {
            Expr::new(ExprKind::Array(bits.chunks(bits.len() / length).map(word).collect()), signal.ty.clone(), span)
        }
        _ => word(bits),
    }
}

/// The machine, and the variables of each signal that is read.
fn machine(
    name: &str,
    circuit: &Arc<Circuit>,
    read: &Numbered<VarId>,
    span: Span,
) -> Result<(System, Vec<Vec<VarId>>), Halt> {
    let signals = || read.iter().map(|signal| &circuit.signals[*signal]);
    let roots = signals().flat_map(|signal| signal.bits.iter().copied());
    let cone = super::Draft::of(&circuit.netlist).finish(circuit.netlist.constraint, roots).expect("it has no wires");
    let (netlist, places) = (&cone.netlist, circuit.places());
    let mut builder = Builder { names: Vec::new(), defined: Vec::new(), values: vec![Expr::truth(false, span)], span };
    for leaf in netlist.leaves() {
        let (source, position) = places[cone.origins[leaf]];
        let value = builder.declare(format!("{}[{position}]", circuit.sources[source].name))?;
        builder.values.push(value);
    }
    for gate in netlist.gates() {
        let value = match netlist.aig.as_selection(gate).map(|all| all.map(|it| builder.value(it))) {
            Some([test, then, otherwise]) => Expr::new(ExprKind::If(test, then, otherwise), Type::Bool, span),
            None => {
                let [a, b] = netlist.aig.gate(gate).expect("it is a gate").map(|it| builder.value(it));
                a.relate(BinaryOp::And, &b)
            }
        };
        let value = if value.cost() > MAX_COST { builder.define(format!("${gate}[0]"), value)? } else { value };
        builder.values.push(value);
    }
    let mut bits = Vec::new();
    for signal in signals() {
        let mut own = Vec::new();
        for (position, bit) in signal.bits.iter().map(|bit| cone.image(*bit)).enumerate() {
            let name = format!("{}[{position}]", signal.name);
            let is_leaf = !bit.is_negated() && netlist.leaves().contains(&bit.node());
            if is_leaf && builder.names[bit.node() - 1] == name {
                own.push(bit.node() - 1);
            } else {
                own.push(builder.names.len());
                builder.define(name, builder.value(bit))?;
            }
        }
        bits.push(own);
    }

    let count = builder.names.len();
    let later = |expr: &Expr| expr.renumbered(&|id| id + count);
    let sets = |id: VarId, when: usize, value: &Expr| Constraint {
        condition: variable(0, id + when, span).relate(BinaryOp::Equal, value),
        sets: Some(id),
    };
    let mut machine = Machine { circuit: Some(circuit.clone()), ..Machine::default() };
    for node in netlist.latches() {
        let latch = netlist.latch(node);
        machine.initial.extend((!netlist.starts_free(node)).then(|| sets(node - 1, 0, &builder.value(latch.first))));
        machine.steps.push(sets(node - 1, count, &builder.value(latch.next)));
    }
    for (id, value) in &builder.defined {
        machine.initial.push(sets(*id, 0, value));
        machine.steps.push(sets(*id, count, &later(value)));
    }
    if netlist.constraint != Literal::TRUE {
        let condition = builder.value(netlist.constraint);
        machine.steps.push(Constraint { condition: later(&condition), sets: None });
        machine.initial.push(Constraint { condition, sets: None });
    }
    let declare = |name| Variable { name, ty: Type::Bool, is_local: false, origin: Origin::Model, span };
    Ok((System::new(name, machine.into_system(builder.names.into_iter().map(declare).collect(), span)), bits))
}

struct Builder {
    names: Vec<String>,
    /// The variables that are functions of the others.
    defined: Vec<(VarId, Expr)>,
    /// By node.
    values: Vec<Expr>,
    span: Span,
}

impl Builder {
    fn value(&self, literal: Literal) -> Expr {
        let plain = &self.values[literal.node()];
        if literal.is_negated() { plain.negated() } else { plain.clone() }
    }

    fn declare(&mut self, name: String) -> Result<Expr, Halt> {
        if self.names.len() == MAX_VARIABLES {
            return Err(Halt::Unsupported(format!(
                "the formula depends on more than {MAX_VARIABLES} bits of a circuit"
            )));
        }
        self.names.push(name);
        Ok(variable(0, self.names.len() - 1, self.span))
    }

    fn define(&mut self, name: String, value: Expr) -> Result<Expr, Halt> {
        self.defined.push((self.names.len(), value));
        self.declare(name)
    }
}

/// The words of such a machine, as `name[0]`, `name[1]`, ... make them, with their values. Those without a name in the
/// design are left out.
pub(crate) fn words(variables: &[Variable], values: &[Value]) -> Vec<(String, String)> {
    let mut words = indexmap::IndexMap::<&str, crate::BigInt>::new();
    for (variable, value) in variables.iter().zip(values).filter(|(variable, _)| !variable.name.starts_with('$')) {
        let Some((name, position)) = variable.name.trim_end_matches(']').rsplit_once('[') else { continue };
        words.entry(name).or_default().set_bit(position.parse().unwrap_or(0), *value == Value::Bool(true));
    }
    words.into_iter().map(|(name, number)| (name.to_owned(), super::shown(&number))).collect()
}
