//! The engine for machine code: on claims about compiled code, and beside the solver on `constant_time` of programs.

use twinproof_budget::{Budget, Method, Stop};
use twinproof_checker::code::{self, Leak, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_constant_time::Undecided;
use twinproof_harness::{Harness, Role, Subject};
use twinproof_machine::Obstacle;
use twinproof_model::compiled::Aim;
use twinproof_model::{ConstantTime, Halt, SiteKind};
use twinproof_report::code::Teller;
use twinproof_source::{Diagnostic, Sources};

/// The work that the methods for programs have to themselves, which is less than a tenth of a second.
const HEAD_START: u64 = 1 << 18;
/// How much more work than those the engine for machine code does after that, since its steps are far shorter.
const CODE_SHARE: u64 = 16;

/// Says why there is no verdict.
type Explain<'a> = &'a dyn Fn(&Harness, Undecided) -> Halt;

pub fn compiled(
    subject: Subject,
    wants_certificate: bool,
    sources: &Sources,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let explain = |harness: &Harness, undecided| {
        let teller = Teller { subject, harness, sources };
        match undecided {
            Undecided::Obstacle(Obstacle::Stopped(stop)) => stop.into(),
            Undecided::Obstacle(Obstacle::Fault(at, text)) => Halt::Refused(teller.fault(at, &text).into()),
            Undecided::Obstacle(Obstacle::Unsupported(at, text)) => Halt::Unsupported(teller.obstacle(at, &[], &text)),
            Undecided::Open { doubt, instruction, calls, .. } => {
                Halt::Unsupported(teller.obstacle(instruction, &calls, &doubt))
            }
        }
    };
    let evidence = decide(subject, &explain, budget)?;
    match &evidence.witness {
        Witness::Proof(proof) if !code::could_fail(subject, proof) => {
            Err(Halt::Refused(without_secret(subject, proof.requests_secret).into()))
        }
        _ => Ok(finding(evidence, wants_certificate)),
    }
}

pub fn program(claim: &ConstantTime, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let by_terms =
        Method::new("programs", |budget| twinproof_traces_smt::constant_time(claim, wants_certificate, budget));
    // The other method tells of faults and refusals in the program's own terms.
    let by_code = Method::new("machine code", |budget| {
        let evidence =
            decide(Subject::Program(&claim.pairs, &Aim::ConstantTime, None), &|_, _| Stop::Cancelled.into(), budget);
        evidence.map(|evidence| finding(evidence, wants_certificate)).map_err(|_| Stop::Cancelled.into())
    });
    crate::engines::first_finding(
        [by_terms.slowed(CODE_SHARE), by_code.after(HEAD_START * CODE_SHARE)],
        wants_certificate,
        budget,
    )
}

fn finding(evidence: code::Evidence, wants_certificate: bool) -> Finding {
    let verdict = if let Witness::Proof(_) = evidence.witness { Verdict::Holds } else { Verdict::Violated };
    let evidence = (wants_certificate || verdict == Verdict::Violated).then(|| Evidence::Code(evidence.into()));
    Finding { verdict, evidence, notes: Vec::new() }
}

/// A proof counts only if each secret can differ.
fn decide(subject: Subject, explain: Explain, budget: &Budget) -> Result<code::Evidence, Halt> {
    let witness = search(&subject.compile(budget)?, explain, budget)?;
    let mut differences = Vec::new();
    if let (Witness::Proof(_), Some(pairs)) = (&witness, subject.pairs()) {
        for (secret, watching) in subject.doubts(budget)? {
            budget.establish("there is no leak, and it is open whether the secrets can differ");
            match search(&watching, explain, budget)? {
                Witness::Leaks(leaks) => differences.extend(leaks.into_iter().next()),
                Witness::Proof(_) if let Aim::Formula { .. } = subject.aim() => {
                    return Err(Halt::Refused(without_secret(subject, false).into()));
                }
                Witness::Proof(_) => return Err(Halt::Refused(pairs.cannot_differ(secret).into())),
            }
        }
    }
    Ok(code::Evidence { witness, differences })
}

/// Keeps the leaks that refute the claim.
fn search(harness: &Harness, explain: Explain, budget: &Budget) -> Result<Witness, Halt> {
    let all = match twinproof_constant_time::decide(&harness.task, budget).map_err(|it| explain(harness, it))? {
        Witness::Leaks(leaks) => leaks,
        proof => return Ok(proof),
    };
    let counted = || all.iter().filter(|leak| harness.counts(leak.instruction));
    let leaks: Vec<Leak> =
        counted().filter(|leak| !counted().any(|it| parts_runs(harness, it, leak))).cloned().collect();
    match all.into_iter().next().filter(|_| leaks.is_empty()) {
        None => Ok(Witness::Leaks(leaks)),
        Some(Leak { kind, instruction, calls, .. }) => {
            let doubt = "has a branch, an address or a division that depends on a secret, and no more was shown".into();
            Err(explain(harness, Undecided::Open { kind: Some(kind), doubt, instruction, calls }))
        }
    }
}

/// Whether the runs of a later leak have parted at a branch within an expression. Its code has no jump, so they went on.
fn parts_runs(harness: &Harness, earlier: &Leak, later: &Leak) -> bool {
    harness.place(earlier.instruction).is_some_and(|it| matches!(it.role, Role::Site(SiteKind::Branch, _)))
        && earlier.moment < later.moment
        && later.inputs.starts_with(&earlier.inputs)
}

fn without_secret(subject: Subject, is_marked: bool) -> Diagnostic {
    let name = subject.name();
    match subject.pairs() {
        Some(pairs) if let Aim::Formula { .. } = subject.aim() => {
            Diagnostic::new(pairs.span, format!("no runs of `{name}` get to the end, so this could not fail"))
        }
        Some(pairs) => Diagnostic::new(pairs.span, format!("`{name}` never reads a secret, so this could not fail"))
            .help("pass the secret to a procedure that reads it, with a length above 0"),
        None if is_marked => Diagnostic::unplaced(format!("`{name}` never reads a secret, so this could not fail"))
            .help("mark the secret after it is filled in, and before the code under test runs"),
        None => Diagnostic::unplaced(format!("`{name}` marks no secret, so this could not fail"))
            .help("mark one with `VALGRIND_MAKE_MEM_UNDEFINED`, and build without `NVALGRIND`"),
    }
}
