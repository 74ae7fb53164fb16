//! ELF files and archives: reading them, and linking them to the checks that run their code.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_machine_code::elf::{self, Wanted};
use twinproof_machine_code::x86::abi;
use twinproof_model::compiled::{Compiled, Convention, External, Library};
use twinproof_model::{Check, Property};
use twinproof_source::{Diagnostic, Sources, Span};

const MAX_BYTES: u64 = 1 << 30;
/// Enough to tell such a file from others.
const MAGIC_BYTES: u64 = 8;

const SYSTEM_V: Convention = Convention { arguments: &abi::ARGUMENTS, result: abi::RAX, stack: abi::RSP };

/// A pipe is none, since looking at it would use it up.
pub fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(MAGIC_BYTES).read_to_end(&mut start)).is_ok()
        && elf::is_elf(&start)
}

/// Each with its name.
#[derive(Default)]
pub struct Binaries(Vec<(String, Arc<[u8]>)>);

fn diagnostic(error: elf::Error) -> Diagnostic {
    match error {
        elf::Error::Symbol { message, help } => Diagnostic { help, ..Diagnostic::unplaced(message) },
        other => Diagnostic::unplaced(other.to_string()),
    }
}

impl Binaries {
    pub fn first(&self) -> Option<&str> {
        self.0.first().map(|(name, _)| name.as_str())
    }

    /// Whether the path of a file ends with this one.
    pub fn has(&self, path: &str) -> bool {
        self.0.iter().any(|(name, _)| Path::new(name).ends_with(path))
    }

    /// Reads a file, unless it is there already, and gives its name.
    pub fn add(&mut self, path: &Path, budget: &Budget) -> Result<String, Diagnostic> {
        let cannot = |why: String| Diagnostic::unplaced(format!("cannot read `{}`: {why}", path.display()));
        let identity = path.canonicalize().map_err(|error| cannot(error.to_string()))?;
        if let Some((name, _)) =
            self.0.iter().find(|(it, _)| Path::new(it).canonicalize().is_ok_and(|it| it == identity))
        {
            return Ok(name.clone());
        } else if !is_binary(path) {
            return Err(cannot("it is no ELF file and no archive".into()));
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| budget.reading(file).take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| cannot(error.to_string()))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(cannot(format!("it is longer than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(self.0.push_mut((path.display().to_string(), bytes.into())).0.clone())
    }

    /// The check of the executable among them, which is named after the first file.
    pub fn executable(&self, sources: &mut Sources, budget: &Budget) -> Result<Check, Diagnostic> {
        let task = elf::link(&self.0, budget).and_then(|linked| linked.main()).map_err(diagnostic)?;
        let path = self.first().unwrap_or_default();
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text = format!("constant_time({name})");
        let span = Span::new(sources.add(path, &text), 0..text.len());
        Ok(Check { name: name.clone(), span, property: Property::Compiled(Compiled::Executable(name, task).into()) })
    }

    /// Gives each harness its library. `file` gives the name of the file that an `extern` block means.
    pub fn link<'a>(
        &self,
        checks: &mut [Check],
        file: impl Fn(Span) -> Option<&'a str>,
        budget: &Budget,
    ) -> Result<(), Vec<Diagnostic>> {
        let harnesses = checks.iter_mut().filter_map(|check| {
            let Property::Compiled(claim) = &mut check.property else { return None };
            let Compiled::Harness(pairs, _, library) = &mut **claim else { return None };
            Some((&*pairs, library))
        });
        let (pairs, libraries): (Vec<_>, Vec<_>) = harnesses.unzip();
        let mut called: Vec<&External> =
            pairs.iter().flat_map(|it| it.program().calls()).map(|(it, _)| &**it).collect();
        called.sort_by_key(|procedure| procedure.span);
        called.dedup_by_key(|procedure| procedure.span);
        let Some(first) = called.first() else { return Ok(()) };
        if self.0.is_empty() {
            let error = Diagnostic::new(first.span, format!("there is no library to find `{}` in", first.name));
            return Err(vec![error.help("give an ELF file after this one, or write `extern \"libfoo.so\" { .. }`")]);
        }
        let wanted: Vec<Wanted> = called.iter().map(|it| (it.name.as_str(), it.library.and_then(&file))).collect();
        let linked = elf::link_for(&self.0, &wanted, budget).map_err(|error| vec![diagnostic(error)])?;
        let (image, data) = (linked.image.clone(), linked.data().cloned().collect());
        let mut library = Library { image, convention: SYSTEM_V, procedures: Default::default(), data };
        let mut errors = Vec::new();
        for (procedure, (name, file)) in called.iter().zip(wanted) {
            match linked.function(name, file) {
                Ok(address) => _ = library.procedures.insert(procedure.span, address),
                Err(error) => errors.push(diagnostic(error).label(procedure.span, "")),
            }
        }
        libraries.into_iter().for_each(|own| *own = Some(library.clone()));
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}
