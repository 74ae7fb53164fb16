//! The ways in which a proof about a circuit can say less than it seems to.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_miter::Miter;
use twinproof_model::circuit::{Circuit, Claim, Draft, Literal, Noninterference, Secret, SourceKind};
use twinproof_model::wording::a_few;
use twinproof_model::{Expr, Halt};
use twinproof_source::Diagnostic;

use crate::bmc::Unrolling;
use crate::is_plainly_safe;

/// So many cycles are tried to see whether the assumptions end all runs.
const MOST_CYCLES: usize = 64;
/// The work for each probe. One that runs out says nothing.
const FUEL: u64 = 1 << 20;

/// Whole sentences. Fails if the claim could not have failed.
pub fn notes(claim: &Claim, miter: &Miter, budget: &Budget) -> Result<Vec<String>, Halt> {
    let (mut notes, longest) = (Vec::new(), longest_run(miter, &budget.with_fuel(FUEL)).unwrap_or(None));
    let (span, unseen_cycles) = match claim {
        Claim::Noninterference(claim) => (
            claim.assume.as_ref().or(claim.reset.as_ref()).map_or(claim.secrets[0].span, Expr::span),
            usize::from(claim.reset.is_some()),
        ),
        Claim::Formula(formula, _) => (formula.prefix[0].span, 0),
    };
    match longest {
        Some(cycles) if cycles <= unseen_cycles => {
            let error = Diagnostic::new(span, "no run meets all that is assumed, so this could not fail");
            let remark =
                "`assume:` holds in every cycle, also in the first, beside `reset:` and the file's own constraints";
            return Err(Halt::Refused(if unseen_cycles > 0 { error.note(remark) } else { error }.into()));
        }
        Some(cycles) => notes.push(format!(
            "No run meets what is assumed for more than {cycles} cycles, so later ones are not covered."
        )),
        None => {}
    }
    if let Claim::Noninterference(claim) = claim {
        claim.secrets.iter().try_for_each(|secret| require_difference(claim, secret, budget))?;
        notes.extend(stored_secrets(claim));
        let mut read = Vec::new();
        claim.visible.iter().for_each(|visible| read.extend(visible.variables()));
        notes.extend(undriven(claim.circuit(), &read));
    }
    Ok(notes)
}

/// How many cycles the longest run has, if there is one.
fn longest_run(miter: &Miter, budget: &Budget) -> Result<Option<usize>, Stop> {
    let cone = Draft::of(&miter.netlist).finish(miter.netlist.constraint, []).expect("it has no wires");
    let mut unrolling = Unrolling::new(&cone.netlist, budget);
    for cycles in (0..MOST_CYCLES).take_while(|_| miter.netlist.constraint != Literal::TRUE) {
        if !unrolling.reaches(Literal::TRUE)? {
            return Ok(Some(cycles));
        }
    }
    Ok(None)
}

/// Refuses a secret that the assumptions fix, or that the reset clears before anything can see it.
fn require_difference(claim: &Noninterference, secret: &Secret, budget: &Budget) -> Result<(), Halt> {
    let is_stored = claim.circuit().netlist.latches().contains(&secret.nodes[0]);
    let is_restricted = claim.assume.is_some() || claim.circuit().netlist.constraint != Literal::TRUE;
    if !is_restricted && (!is_stored || claim.reset.is_none()) {
        return Ok(());
    }
    let budget = &budget.aside().with_fuel(FUEL);
    if !Miter::of_secret(claim, secret, budget).is_ok_and(|probe| is_plainly_safe(&probe, budget)) {
        return Ok(());
    }
    let error =
        Diagnostic::new(secret.span, format!("`{}` cannot differ between two runs, so it could not leak", secret.name));
    Err(Halt::Refused(
        match is_stored && claim.reset.is_some() {
            true => error
                .note("a secret register is secret as it is at power-up, and the reset overwrites this one")
                .help("make the input secret from which it is loaded"),
            false => error.note("what is assumed leaves it one value"),
        }
        .into(),
    ))
}

fn stored_secrets(claim: &Noninterference) -> Option<String> {
    let stored = claim.secrets.iter().filter(|secret| claim.circuit().netlist.latches().contains(&secret.nodes[0]));
    let names: Vec<String> = stored.map(|secret| format!("`{}`", secret.name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Only the contents of {} at power-up are secret. What is written later is secret only if its source is.",
            a_few(names)
        )
    })
}

/// A wire that nothing drives is mostly a misspelt name, and cuts a path that the designer meant.
fn undriven(circuit: &Circuit, signals: &[usize]) -> Option<String> {
    let open: FxHashMap<usize, &str> = (circuit.sources.iter().filter(|source| source.kind == SourceKind::Undriven))
        .flat_map(|source| source.nodes.iter().map(|node| (*node, &*source.name)))
        .collect();
    let roots = signals.iter().flat_map(|signal| circuit.signals[*signal].bits.iter().copied());
    let cone = (!open.is_empty()).then(|| Draft::of(&circuit.netlist).finish(Literal::TRUE, roots))?.ok()?;
    let kept: FixedBitSet = cone.origins.iter().copied().collect();
    let names: twinproof_model::Numbered<_> =
        kept.ones().filter_map(|node| Some(format!("`{}`", open.get(&node)?))).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Nothing drives {}, on which what is visible depends. Such a wire has any value, the same in both runs.",
            a_few(Vec::from_iter(names))
        )
    })
}
