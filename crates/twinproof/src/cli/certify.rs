//! `twinproof certify`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use twinproof::report::json::{Entry, EvidenceFile};
use twinproof::report::{printable, terminal};
use twinproof::{Batch, Error, Project, Rejection, Solver, Verdict, files};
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

    let mut unclaimed: HashMap<&str, _> = project.checks().iter().map(|check| (check.name.as_str(), check)).collect();
    let invalid = |reason: &str| Err(Rejection::Invalid(reason.to_owned()));
    // For each entry, what is to be checked, or else what is known without that.
    let tasks = file.checks.iter().map(|entry| match (unclaimed.get(entry.name.as_str()), &entry.evidence) {
        (None, _) => Err(invalid("there is no such check")),
        (_, None) if entry.verdict == Verdict::Unknown => Err(Ok(Verdict::Unknown)),
        (_, None) => Err(invalid("the verdict has no certificate")),
        (Some(check), Some(evidence)) => Ok((*check, &**evidence)),
    });
    let tasks: Vec<_> = tasks.collect();
    let claims: Vec<_> = tasks.iter().flatten().copied().collect();
    let solver = match arguments.solver {
        SolverName::Z3 => Solver::Z3,
        SolverName::Cvc5 => Solver::Cvc5,
    };

    let (mut entries, mut exits) = (file.checks.iter().zip(tasks), Vec::new());
    let batch = Batch { limits: arguments.resources.limits(), ..Batch::default() };
    project.certify_each(solver, &claims, &batch, |running| {
        for (entry, task) in &mut entries {
            let Err(known) = task else {
                let result = progress::showing(&entry.name, &running.budget, || running.wait())?;
                return tell(entry, result).map(|exit| exits.push(exit));
            };
            exits.push(tell(entry, known)?);
        }
        Ok(())
    })?;
    entries
        .filter_map(|(entry, task)| Some(tell(entry, task.err()?)))
        .try_for_each(|told| told.map(|exit| exits.push(exit)))?;
    file.checks.iter().for_each(|entry| _ = unclaimed.remove(entry.name.as_str()));
    for check in project.checks().iter().filter(|check| unclaimed.contains_key(check.name.as_str())) {
        output::say(&format!("skipped   {}: the file has no evidence for it\n", printable(&check.name)))?;
    }
    Ok(match () {
        () if exits.contains(&Exit::Failure) => Exit::Failure,
        () if exits.contains(&Exit::Unknown) || exits.is_empty() => Exit::Unknown,
        () => Exit::Success,
    })
}

/// Prints what the checker has established for an entry, and gives the exit code for it alone.
fn tell(Entry { name, verdict, .. }: &Entry, result: Result<Verdict, Rejection>) -> Result<Exit, Error> {
    let (line, exit) = match result {
        Ok(found) if found != *verdict => {
            (format!("refused   {name}: the evidence is for the opposite verdict"), Exit::Failure)
        }
        Ok(Verdict::Unknown) => (format!("unproved  {name}: its verdict was unknown"), Exit::Unknown),
        Ok(verdict) => (format!("accepted  {name}: {}", terminal::word(verdict)), Exit::Success),
        Err(rejection @ Rejection::Stopped(_)) => (format!("unproved  {name}: {rejection}"), Exit::Unknown),
        Err(rejection) => (format!("refused   {name}: {rejection}"), Exit::Failure),
    };
    output::say(&(printable(&line) + "\n")).map(|()| exit)
}
