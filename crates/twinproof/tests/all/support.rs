//! What the tests share.

use std::path::{Path, PathBuf};

use twinproof::report::json::EvidenceFile;
use twinproof::{Budget, Check, Outcome, Project};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs a check, and has the checker accept its evidence, if it has any, after a trip through an evidence file.
pub fn certified(project: &Project, check: &Check) -> Outcome {
    let outcome = project.run(check, true, &Budget::unlimited()).unwrap();
    let mut text = Vec::new();
    EvidenceFile::of(std::slice::from_ref(&outcome)).write(&mut text).unwrap();
    if let Some(evidence) = &EvidenceFile::parse(str::from_utf8(&text).unwrap()).unwrap().checks[0].evidence {
        let accepted = project.certify(check, evidence, &Budget::unlimited());
        assert_eq!(
            accepted,
            Ok(outcome.verdict),
            "{}\n{}",
            outcome.property,
            project.sources().get(check.span.file).text
        );
    }
    outcome
}
