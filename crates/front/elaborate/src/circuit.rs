//! What is asked of circuits, and the single bits of their signals.

use twinproof_model::circuit::{Circuit, Claim, Literal, Noninterference, Secret, SourceKind};
use twinproof_model::{BinaryOp, Expr, ExprKind, Property, System, TraceFormula, Type, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::bounds::bounds;
use crate::coerce::{cast, is_literal};
use crate::items::{Kind, Meaning};
use crate::pairs::members;
use crate::paths::spelling;
use crate::scope::{Scope, Subject};
use crate::{Checked, Elaborator, all};

impl<'a> Scope<'a> {
    /// The circuit that is this part of the state.
    fn circuit(&self, part: usize) -> Option<&Circuit> {
        let subject = self.runs.iter().chain(&self.subject).find(|it| it.first_part == part)?;
        subject.system.circuit().map(|circuit| &**circuit)
    }

    /// Designers compare a single bit with 0 and 1. This gives the truth value for such a number.
    pub fn as_level(&self, number: &Expr, other: &Expr) -> Option<Expr> {
        let has_circuit = self.runs.iter().chain(&self.subject).any(|it| it.system.circuit().is_some());
        let value =
            (has_circuit && *other.ty() == Type::Bool && is_literal(number)).then(|| number.known_value())??;
        [false, true]
            .into_iter()
            .find(|level| value == Value::int(u8::from(*level)))
            .map(|it| Expr::truth(it, number.span()))
    }
}

impl<'a> Elaborator<'a, '_> {
    /// The first argument, if it is a circuit.
    pub fn circuit_among(&mut self, given: &'a [ast::Argument], scope: &Scope<'a>) -> Checked<Option<System>> {
        let Some((written, scope)) = given.iter().find(|it| it.name.is_none()).map(|it| scope.resolve(&it.value))
        else {
            return Ok(None);
        };
        let system = match &*written.kind {
            ast::ExprKind::Call(operator, _) if operator.text == "import" => {
                self.named_system(None, written, &scope)?
            }
            ast::ExprKind::Name(name)
                if let [(item, _)] = self.candidates(name, Kind::System, &scope)[..]
                    && let Meaning::System(system) = self.meaning(item)? =>
            {
                system
            }
            _ => return Ok(None),
        };
        Ok(system.circuit().is_some().then_some(system))
    }

    pub fn require_no_circuit(&mut self, system: System, span: Span) -> Checked<System> {
        if system.circuit().is_none() {
            return Ok(system);
        }
        let error = Diagnostic::new(span, format!("`{}` is a circuit, which cannot stand here", system.name()));
        Err(self
            .report(error.help("a circuit has `noninterference`, `reachable` with `condition:`, and trace formulas")))
    }

    pub fn circuit_noninterference(&mut self, system: System, arguments: &Arguments<'a>) -> Checked<Property> {
        self.signature(arguments, 1, &["secret", "visible", "reset", "assume"])?;
        let scope = arguments.scope.reading(Subject::whole(&system));
        let (secret, shown) = (self.required(arguments, "secret")?, self.required(arguments, "visible")?);
        let (written, inner) = members(secret, &scope);
        let secrets = all(written.iter().map(|member| self.secret_source(member, &inner)));
        let visible = self.values(shown, &scope);
        let [reset, assume] = ["reset", "assume"]
            .map(|name| arguments.get(name).map(|written| self.condition(written, &scope)).transpose());
        let (secrets, visible, reset, assume) = (secrets?, visible?, reset?, assume?);
        if secrets.is_empty() {
            return self.fail(secret.span, "there is no secret, so nothing could leak");
        } else if !visible.iter().any(Expr::reads_state) {
            return self.fail(shown.span, "no signal is visible, so nothing could leak");
        } else if let Some(unbounded) = visible.iter().find(|value| !value.ty().is_finite()) {
            return self.fail(unbounded.span(), "what is visible of a circuit is a signal or a word, and no `int`");
        }
        self.require_no_final(reset.iter().chain(&assume), 0)?;
        Ok(Property::Circuit(
            Claim::Noninterference(Noninterference { system, secrets, visible, reset, assume }).into(),
        ))
    }

    fn require_no_final<'e>(&mut self, conditions: impl IntoIterator<Item = &'e Expr>, part: usize) -> Checked<()> {
        let asking = conditions.into_iter().find(|condition| condition.asks_if_final(part));
        asking.map_or(Ok(()), |condition| self.fail(condition.span(), "a circuit has no `final` states"))
    }

    /// A formula about circuits goes to their own engine if finite runs decide it, and else to the one for machines.
    pub fn formula_property(&mut self, formula: TraceFormula) -> Checked<Property> {
        let circuits: Vec<_> = formula.prefix.iter().filter(|run| run.system.circuit().is_some()).collect();
        let Some(first) = circuits.first() else { return Ok(Property::Traces(formula)) };
        circuits.iter().try_for_each(|run| self.require_no_final(&formula.atoms, run.first_part))?;
        if let Some(hint) = &formula.hint {
            return self.fail(hint.span(), "a formula about a circuit takes no hint");
        }
        match Claim::of(&formula) {
            Some(claim) => Ok(Property::Circuit(claim.into())),
            None => formula.with_machines().map(Property::Traces).map_err(|halt| {
                let note = "formulas with alternation or liveness are decided on decision diagrams";
                self.report(Diagnostic::new(first.span, halt.to_string()).note(note))
            }),
        }
    }

    /// `word[index]`, if the word is a signal. Bits have the numbers that the design gives them.
    pub fn bit_of_signal(&mut self, word: &Expr, index: &Expr, span: Span, scope: &Scope<'a>) -> Option<Checked<Expr>> {
        let ExprKind::Variable { part, variable } = *word.kind() else { return None };
        let signal = scope.circuit(part)?.signals.get(variable).filter(|it| !matches!(it.ty, Type::Array(..)))?;
        let has = |index: i128| i64::try_from(index).is_ok_and(|index| signal.position(index).is_some());
        let highest = signal.offset + signal.bits.len() as i64 - 1;
        if !bounds(index).is_some_and(|(low, high)| has(low) && has(high)) {
            let message = format!("`{}` has only the bits {} to {highest}", signal.name, signal.offset);
            return Some(self.fail(index.span(), message));
        } else if signal.ty == Type::Bool {
            return Some(Ok(word.clone()));
        }
        let number = |value: i64, ty: &Type| Expr::constant(Value::int(value), ty.clone(), span);
        let compute = |op, a: Expr, b: Expr| Expr::new(ExprKind::Binary(op, a.clone(), b), a.ty().clone(), span);
        let distance = match signal.is_ascending {
            true => compute(BinaryOp::Subtract, number(highest, &Type::Int), cast(index, &Type::Int)),
            false => compute(BinaryOp::Subtract, cast(index, &Type::Int), number(signal.offset, &Type::Int)),
        };
        let bit =
            compute(BinaryOp::BitAnd, compute(BinaryOp::ShiftRight, word.clone(), distance), number(1, word.ty()));
        Some(Ok(Expr::new(ExprKind::Binary(BinaryOp::NotEqual, bit, number(0, word.ty())), Type::Bool, span)))
    }

    fn secret_source(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Secret> {
        let (circuit, span) = (scope.circuit(0).expect("it is about a circuit"), written.span);
        let Some((None, name)) = spelling(written, scope) else {
            return self.fail(span, "a secret is an input, a register or a memory, or one bit or word of it");
        };
        let is_meant = |own: &str| own.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['));
        let whole = circuit.sources.iter().filter(|source| is_meant(&source.name));
        let stored: Vec<Literal> =
            whole.flat_map(|source| source.nodes.iter().map(|node| Literal::of(*node))).collect();
        // Of a register with an asynchronous reset, the signal is a gate in front of what is stored.
        let is_whole = |signal: &&[Literal]| signal.len() > stored.len();
        let bits = match named_bits(circuit, &name).filter(is_whole) {
            Some(bits) => bits,
            None if stored.is_empty() => {
                self.expr(written, scope)?;
                return self.fail(span, format!("`{name}` is no input, register or memory of the circuit"));
            }
            None => &stored,
        };
        let (netlist, places) = (&circuit.netlist, circuit.places());
        let varying = || bits.iter().map(|bit| bit.node()).filter(|node| *node != 0);
        let is_clock = |node: usize| circuit.sources[places[node].0].kind == SourceKind::Clock;
        let is_chosen = |node: &usize| netlist.inputs().contains(node) || netlist.starts_free(*node);
        let (what, help) = if !varying().all(|node| netlist.leaves().contains(&node)) {
            ("is computed from other signals", "make the inputs or registers secret that it is computed from")
        } else if varying().any(is_clock) {
            ("is a clock, and all clocks tick together", "leave it out of the secrets")
        } else if !varying().all(|node| is_chosen(&node)) || varying().next().is_none() {
            (
                "starts with a fixed value",
                "make the input secret from which it is loaded, or take out its initial value",
            )
        } else {
            return Ok(Secret { nodes: varying().collect(), name, span });
        };
        Err(self.report(Diagnostic::new(span, format!("`{name}` {what}, so it cannot be a secret")).help(help)))
    }
}

/// The bits of a signal, or of one word or bit of it.
fn named_bits<'c>(circuit: &'c Circuit, name: &str) -> Option<&'c [Literal]> {
    let signal = |name: &str| circuit.signals.iter().find(|signal| signal.name == name);
    signal(name).map(|whole| &whole.bits[..]).or_else(|| {
        let (base, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        match signal(base)? {
            memory if matches!(memory.ty, Type::Array(..)) => memory.words().nth(index.parse().ok()?),
            word => word.position(index.parse().ok()?).map(|at| &word.bits[at..=at]),
        }
    })
}
