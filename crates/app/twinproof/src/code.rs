//! The engine for machine code: on claims about compiled code, and beside the solver on the secrets of programs.

use twinproof_budget::{Budget, Method, Stop};
use twinproof_checker::code::{self, Leak, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_constant_time::Undecided;
use twinproof_harness::{Harness, Role, Subject};
use twinproof_machine::Obstacle;
use twinproof_model::compiled::DISPATCH;
use twinproof_model::{ConstantTime, Halt, Noninterference, SiteKind};
use twinproof_report::code::Teller;
use twinproof_source::{Diagnostic, Sources};

use crate::engines::first_finding;

/// The work that the first method has to itself, which is less than a tenth of a second.
const HEAD_START: u64 = 1 << 22;
/// How much more work than the methods for programs the engine for machine code does, since its steps are far shorter.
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
        Witness::Proof(proof) if !(proof.requests_secret && proof.reads_secret) => {
            Err(Halt::Refused(without_secret(subject, proof.requests_secret).into()))
        }
        _ => Ok(finding(evidence, wants_certificate)),
    }
}

pub fn constant_time(claim: &ConstantTime, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let by_terms =
        Method::new("programs", |budget| twinproof_traces_smt::constant_time(claim, wants_certificate, budget));
    let by_code = as_machine_code(Subject::Program(&claim.pairs, &[], None), wants_certificate);
    first_finding([by_terms.slowed(CODE_SHARE).after(HEAD_START), by_code], wants_certificate, budget)
}

/// Machine code comes second here, since it is followed only as long as both runs take one path.
pub fn noninterference(claim: &Noninterference, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let by_terms =
        Method::new("programs", |budget| twinproof_traces_smt::noninterference(claim, wants_certificate, budget));
    let by_code = as_machine_code(Subject::Program(&claim.pairs, &claim.visible, None), wants_certificate);
    // The other method refuses a proof that rests on such an assumption.
    let by_code = claim.tying_assumption().is_none().then(|| by_code.after(HEAD_START));
    first_finding([by_terms.slowed(CODE_SHARE)].into_iter().chain(by_code), wants_certificate, budget)
}

/// It leaves faults and refusals to the other method, which tells of them in the program's own terms.
fn as_machine_code(subject: Subject<'_>, wants_certificate: bool) -> Method<'_, Finding, Halt> {
    Method::new("machine code", move |budget| {
        let evidence = decide(subject, &|_, _| Stop::Cancelled.into(), budget);
        evidence.map(|evidence| finding(evidence, wants_certificate)).map_err(|_| Stop::Cancelled.into())
    })
}

fn finding(evidence: code::Evidence, wants_certificate: bool) -> Finding {
    let verdict = if let Witness::Proof(_) = evidence.witness { Verdict::Holds } else { Verdict::Violated };
    let is_dispatched = matches!(&evidence.witness, Witness::Proof(proof) if proof.asks_for_processor);
    let evidence = (wants_certificate || verdict == Verdict::Violated).then(|| Evidence::Code(evidence.into()));
    Finding { verdict, evidence, notes: is_dispatched.then(|| DISPATCH.into()).into_iter().collect() }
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
        Some(pairs) => Diagnostic::new(pairs.span, format!("`{name}` never reads a secret, so this could not fail"))
            .help("pass the secret to a procedure that reads it, with a length above 0"),
        None if is_marked => Diagnostic::unplaced(format!("`{name}` never reads a secret, so this could not fail"))
            .help("mark the secret after it is filled in, and before the code under test runs"),
        None => Diagnostic::unplaced(format!("`{name}` marks no secret, so this could not fail"))
            .help("mark one with `VALGRIND_MAKE_MEM_UNDEFINED`, and build without `NVALGRIND`"),
    }
}
