//! `twinproof certify`.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use twinproof::evidence::Obligation;
use twinproof::internal::{Ledger, files};
use twinproof::{Batch, Budget, Check, Error, Evidence, Project, Rejection, Solver, Verdict};
use twinproof_budget::Stop;
use twinproof_report::json::{Entry, EvidenceFile};
use twinproof_report::{printable, terminal};
use twinproof_source::Sources;

use crate::options::{Models, Resources};
use crate::series::{self, Follow, Series};
use crate::{Exit, guard, output, restart};

/// How much of a check's name goes into the names of its files.
const MAX_STEM: usize = 64;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    resources: Resources,
    /// The file that `check --evidence` wrote
    #[arg(long, value_name = "FILE")]
    evidence: PathBuf,
    /// The SMT solver, for evidence about unbounded data (Z3 by default) and for first-order invariants (none by default)
    #[arg(long)]
    solver: Option<SolverName>,
    /// Also write each of the solver's obligations into this folder, as an SMT-LIB file
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
}

impl Arguments {
    fn solver(&self) -> Option<Solver> {
        self.solver.map(|name| match name {
            SolverName::Z3 => Solver::Z3,
            SolverName::Cvc5 => Solver::Cvc5,
        })
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SolverName {
    Z3,
    Cvc5,
}

/// What the checker makes of an entry.
type Judgement = Result<Verdict, Rejection>;

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let began = SystemTime::now();
    let budget = arguments.resources.budget();
    let before = restart::handover()?;
    let (file, project) = guard::phase("loading", &budget, || {
        let file = guard::kept(read_evidence(&arguments.evidence, &budget)?);
        Ok::<_, Error>((file, guard::kept(Project::load_within(&arguments.models.request(), &budget)?)))
    })?;
    drop(budget);

    let only = &arguments.models.only;
    let checks: HashMap<&str, _> = project.checks().iter().map(|check| (check.name.as_str(), check)).collect();
    let mut series =
        Claims { arguments, file, project, entries: Vec::new(), claims: Vec::new(), places: Vec::new(), began };
    // After a restart, the files have been written.
    let folder = arguments.emit.as_deref().filter(|_| before.is_none());
    folder.map(output::create_folder).transpose()?;
    for (position, entry) in file.checks.iter().enumerate().filter(|(_, it)| only.is_empty() || only.contains(&it.name))
    {
        let known = match (checks.get(entry.name.as_str()), &entry.evidence) {
            (None, _) => Some(Err(Rejection::Invalid("there is no such check".into()))),
            (_, None) if entry.verdict == Verdict::Unknown => Some(Ok(Verdict::Unknown)),
            (_, None) => Some(Err(Rejection::Unchecked("the verdict has no certificate".into()))),
            (Some(check), Some(evidence)) => {
                folder.map(|folder| series.emit(folder, position, check, evidence)).transpose()?;
                series.claims.push((check, evidence));
                series.places.push(series.entries.len());
                None
            }
        };
        series.entries.push((entry, known));
    }
    series::run(&series, before)
}

fn read_evidence(path: &Path, budget: &Budget) -> Result<EvidenceFile<'static>, Error> {
    let mut sources = Sources::default();
    let text = files::read_text(path, &mut sources, budget)
        .map_err(|error| Error::Input { errors: vec![error], sources: Arc::new(sources) });
    let no_evidence = |why| Error::usage(format!("`{}` is no evidence file: {why}", path.display()));
    let file = text.and_then(|text| EvidenceFile::parse_within(&text, budget).map_err(no_evidence));
    file.map_err(|error| budget.check().map_or_else(Error::Stopped, |()| error))
}

struct Claims<'a> {
    arguments: &'a Arguments,
    file: &'a EvidenceFile<'a>,
    project: &'a Project,
    /// Each with its judgement, if that needs no checker.
    entries: Vec<(&'a Entry<'a>, Option<Judgement>)>,
    claims: Vec<(&'a Check, &'a Evidence)>,
    /// For each claim, its position in `entries`.
    places: Vec<usize>,
    began: SystemTime,
}

impl Claims<'_> {
    /// Writes the obligations of the entry at this position of the evidence file.
    fn emit(&self, folder: &Path, position: usize, check: &Check, evidence: &Evidence) -> Result<(), Error> {
        let name = printable(&check.name);
        let budget = self.arguments.resources.budget();
        let solver = self.arguments.solver().unwrap_or_default();
        let list = || self.project.obligations(solver, check, evidence, &budget);
        let obligations = match guard::phase("listing obligations", &budget, list) {
            Ok(obligations) => obligations,
            Err(Rejection::Stopped(stop)) => return Err(Error::Stopped(stop)),
            Err(reason) => return output::say(&format!("no files  {name}: {}\n", printable(&reason.to_string()))),
        };
        // The position keeps apart the checks whose names come out alike.
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let stem: String = check.name.chars().take(MAX_STEM).map(plain).collect();
        let stem = format!("{}-{stem}", position + 1);
        let count = obligations.len();
        let evidence_path = self.arguments.evidence.canonicalize().ok();
        for (number, Obligation { duty, script }) in (1..).zip(&obligations) {
            let path = folder.join(format!("{stem}-{number}.smt2"));
            let is_input = |path: PathBuf| self.project.paths().contains(&path) || evidence_path == Some(path);
            output::require_free(&path, path.canonicalize().is_ok_and(is_input))?;
            output::write_file(&path, None, |out| {
                writeln!(out, "; Check {name}, obligation {number} of {count}. The answer must be unsat.")?;
                write!(out, "; Duty: {}.\n(set-info :smt-lib-version 2.6)\n{script}", printable(duty))
            })?;
        }
        let files = folder.join(format!("{stem}-*.smt2"));
        output::say(&match count {
            0 => format!("no files  {name}: its evidence has no obligations for a solver\n"),
            _ => format!(
                "wrote     {name}: {count} obligation{} as {}\n",
                if count == 1 { "" } else { "s" },
                printable(&files.to_string_lossy())
            ),
        })
    }

    /// Prints the entries between a claim, or the end, and the claim before it.
    fn show_before(&self, position: usize) -> Result<(), Error> {
        let start = position.checked_sub(1).map_or(0, |before| self.places[before] + 1);
        let mut known = self.entries[start..].iter().map_while(|(entry, known)| Some((entry, known.as_ref()?)));
        known.try_for_each(|(entry, known)| output::say(&tell(entry, known).0))
    }
}

impl Series for Claims<'_> {
    type Result = Judgement;

    fn count(&self) -> usize {
        self.claims.len()
    }

    fn name(&self, position: usize) -> &str {
        &self.claims[position].0.name
    }

    fn work(&self, ledger: &Arc<Ledger<Judgement>>, alone: bool, follow: &mut Follow<Judgement>) -> Result<(), Error> {
        let limits = self.arguments.resources.limits();
        let batch = Batch { limits, jobs: alone.then_some(NonZeroUsize::MIN), ..Batch::default() };
        self.project.certify_into(ledger, self.arguments.solver(), &self.claims, &batch, follow)
    }

    fn unfinished(&self, _: usize, stop: Stop, _: &Budget) -> Judgement {
        Err(stop.into())
    }

    fn show(&self, position: usize, judgement: &Judgement) -> Result<(), Error> {
        self.show_before(position)?;
        let judgement = match (judgement, self.file.change_for(&self.claims[position].0.property)) {
            (Err(Rejection::Invalid(reason)), Some(change)) => &Err(Rejection::Invalid(format!(
                "{reason}. Since the file was written, {change}: run `check --evidence` again"
            ))),
            _ => judgement,
        };
        output::say(&tell(self.entries[self.places[position]].0, judgement).0)
    }

    fn conclude(&self, judgements: &[Judgement], finished: Result<(), Error>) -> Result<Exit, Error> {
        finished.and_then(|()| self.show_before(self.count()))?;
        let named: HashSet<_> = self.entries.iter().map(|(entry, _)| &entry.name).collect();
        let missing: Vec<_> = self.project.checks().iter().filter(|check| !named.contains(&check.name)).collect();
        for check in &missing {
            output::say(&format!("unproved  {}: the file has no evidence for it\n", printable(&check.name)))?;
        }
        let mut checked = judgements.iter();
        let exit = |(entry, known): &(&Entry, Option<Judgement>)| {
            Some(tell(entry, known.as_ref().or_else(|| checked.next())?).1)
        };
        let exits: Vec<_> = self.entries.iter().filter_map(exit).collect();
        Ok(match () {
            () if exits.contains(&Exit::Failure) => Exit::Failure,
            () if exits.contains(&Exit::Unknown) || exits.is_empty() || !missing.is_empty() => Exit::Unknown,
            () => Exit::Success,
        })
    }

    fn writes_files(&self) -> bool {
        false
    }

    fn can_restart(&self) -> bool {
        let mut inputs = self.project.paths().iter().chain([&self.arguments.evidence]);
        inputs.all(|path| restart::can_read_again(path, self.began))
    }
}

/// The line for what the checker has established for an entry, and the exit code for it alone.
fn tell(Entry { name, verdict, .. }: &Entry, judgement: &Judgement) -> (String, Exit) {
    let (line, exit) = match judgement {
        Ok(found) if found != verdict => {
            (format!("refused   {name}: the evidence is for the opposite verdict"), Exit::Failure)
        }
        Ok(Verdict::Unknown) => (format!("unproved  {name}: its verdict was unknown"), Exit::Unknown),
        Ok(verdict) => (format!("accepted  {name}: {}", terminal::word(*verdict)), Exit::Success),
        Err(rejection @ (Rejection::Stopped(_) | Rejection::Unchecked(_))) => {
            (format!("unproved  {name}: {rejection}"), Exit::Unknown)
        }
        Err(rejection) => (format!("refused   {name}: {rejection}"), Exit::Failure),
    };
    (printable(&line) + "\n", exit)
}
