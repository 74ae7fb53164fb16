//! `twinproof certify`.

use std::path::PathBuf;
use std::sync::Arc;

use twinproof::report::json::{Entry, EvidenceFile};
use twinproof::report::{printable, terminal};
use twinproof::{Error, Project, Rejection, Solver, Verdict, files};
use twinproof_source::Sources;

use crate::options::{Models, Resources};
use crate::{Exit, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    resources: Resources,
    /// The file that `check --evidence` wrote
    #[arg(long, value_name = "FILE")]
    evidence: PathBuf,
    /// The SMT solver, for evidence about unbounded data
    #[arg(long, default_value = "z3")]
    solver: SolverName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SolverName {
    Z3,
    Cvc5,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let (path, mut sources) = (&arguments.evidence, Sources::default());
    let text = files::read_text(path, &mut sources)
        .map_err(|error| Error::Input { errors: vec![error], sources: Arc::new(sources) })?;
    let mut file = EvidenceFile::parse(&text)
        .map_err(|why| Error::usage(format!("`{}` is no evidence file: {why}", path.display())))?;
    drop(text);
    let project = Project::load_within(&arguments.models.request(), &arguments.resources.budget())?;
    file.checks.retain(|entry| arguments.models.only.is_empty() || arguments.models.only.contains(&entry.name));

    let (mut is_refused, mut is_unfinished) = (false, file.checks.is_empty());
    for entry in &file.checks {
        let line = match certify(&project, entry, arguments) {
            Ok(Verdict::Unknown) => {
                is_unfinished = true;
                format!("unproved  {}: its verdict was unknown", entry.name)
            }
            Ok(verdict) => format!("accepted  {}: {}", entry.name, terminal::word(verdict)),
            Err(rejection) => {
                *if let Rejection::Stopped(_) = rejection { &mut is_unfinished } else { &mut is_refused } = true;
                format!("refused   {}: {rejection}", entry.name)
            }
        };
        output::say(&(printable(&line) + "\n"))?;
    }
    for check in project.checks().iter().filter(|check| file.checks.iter().all(|entry| entry.name != check.name)) {
        output::say(&format!("skipped   {}: the file has no evidence for it\n", printable(&check.name)))?;
    }
    Ok(match () {
        () if is_refused => Exit::Failure,
        () if is_unfinished => Exit::Unknown,
        () => Exit::Success,
    })
}

fn certify(project: &Project, entry: &Entry, arguments: &Arguments) -> Result<Verdict, Rejection> {
    let invalid = |reason: &str| Rejection::Invalid(reason.to_owned());
    let check = project
        .checks()
        .iter()
        .find(|check| check.name == entry.name)
        .ok_or_else(|| invalid("there is no such check"))?;
    let evidence = match &entry.evidence {
        None if entry.verdict == Verdict::Unknown => return Ok(Verdict::Unknown),
        None => return Err(invalid("the verdict has no certificate")),
        Some(evidence) => evidence,
    };
    let solver = match arguments.solver {
        SolverName::Z3 => Solver::Z3,
        SolverName::Cvc5 => Solver::Cvc5,
    };
    let budget = arguments.resources.budget();
    let verdict = progress::showing(&check.name, &budget, || project.certify_with(solver, check, evidence, &budget))?;
    if verdict == entry.verdict { Ok(verdict) } else { Err(invalid("the evidence is for the opposite verdict")) }
}
