//! ELF files and archives: reading them, and linking them to the checks that run their code.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_machine_code::elf::{self, Wanted};
use twinproof_machine_code::x86::abi;
use twinproof_model::compiled::{Compiled, Convention, External, Library};
use twinproof_model::{Check, Halt, Program, Property};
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

#[derive(Clone, Default)]
pub struct Binaries {
    /// Each with its name.
    files: Vec<(String, Arc<[u8]>)>,
    /// For each path after an `extern`, the name of its file.
    pub meant: HashMap<Span, String>,
}

fn diagnostic(error: elf::Error) -> Diagnostic {
    match error {
        elf::Error::Symbol { message, help } => Diagnostic { help, ..Diagnostic::unplaced(message) },
        other => Diagnostic::unplaced(other.to_string()),
    }
}

impl Binaries {
    pub fn first(&self) -> Option<&str> {
        self.files.first().map(|(name, _)| name.as_str())
    }

    /// Whether the path of a file ends with this one.
    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|(name, _)| Path::new(name).ends_with(path))
    }

    /// Reads a file, unless it is there already, and gives its name.
    pub fn add(&mut self, path: &Path, budget: &Budget) -> Result<String, Diagnostic> {
        let cannot = |why: String| Diagnostic::unplaced(format!("cannot read `{}`: {why}", path.display()));
        let identity = path.canonicalize().map_err(|error| cannot(error.to_string()))?;
        if let Some((name, _)) =
            self.files.iter().find(|(it, _)| Path::new(it).canonicalize().is_ok_and(|it| it == identity))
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
        Ok(self.files.push_mut((path.display().to_string(), bytes.into())).0.clone())
    }

    /// The check of the executable among them, which is named after the first file.
    pub fn executable(&self, sources: &mut Sources, budget: &Budget) -> Result<Check, Diagnostic> {
        let task = elf::link(&self.files, budget).and_then(|linked| linked.main()).map_err(diagnostic)?;
        let path = self.first().unwrap_or_default();
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text = format!("constant_time({name})");
        let span = Span::new(sources.add(path, &text), 0..text.len());
        Ok(Check { name: name.clone(), span, property: Property::Compiled(Compiled::Executable(name, task).into()) })
    }

    /// Gives each harness its library.
    pub fn link(&self, checks: &mut [Check], budget: &Budget) -> Result<(), Vec<Diagnostic>> {
        let harnesses = checks.iter_mut().filter_map(|check| {
            let Property::Compiled(claim) = &mut check.property else { return None };
            let Compiled::Harness(pairs, _, library) = &mut **claim else { return None };
            Some((&**pairs.program(), library))
        });
        let (programs, libraries): (Vec<_>, Vec<_>) = harnesses.unzip();
        if !programs.is_empty() {
            let library = self.library(&programs, budget)?;
            libraries.into_iter().for_each(|own| *own = Some(library.clone()));
        }
        Ok(())
    }

    /// The harness with statements in place of its calls.
    pub fn inline(&self, harness: &Program, budget: &Budget) -> Result<Program, Halt> {
        let library = self.library(&[harness], budget).map_err(|mut all| Halt::Refused(all.remove(0).into()))?;
        twinproof_harness::inline(harness, &library, budget)
    }

    /// With all that these harnesses call.
    fn library(&self, harnesses: &[&Program], budget: &Budget) -> Result<Library, Vec<Diagnostic>> {
        let mut called: Vec<&External> = harnesses.iter().flat_map(|it| it.calls()).map(|(it, _)| &**it).collect();
        called.sort_by_key(|procedure| procedure.span);
        called.dedup_by_key(|procedure| procedure.span);
        if let Some(first) = called.first().filter(|_| self.files.is_empty()) {
            let error = Diagnostic::new(first.span, format!("there is no library to find `{}` in", first.name));
            return Err(vec![error.help("give an ELF file after this one, or write `extern \"libfoo.so\" { .. }`")]);
        }
        let file = |path| self.meant.get(&path).map(String::as_str);
        let wanted: Vec<Wanted> = called.iter().map(|it| (it.name.as_str(), it.library.and_then(file))).collect();
        let linked = elf::link_for(&self.files, &wanted, budget).map_err(|error| vec![diagnostic(error)])?;
        let mut library = Library { image: linked.image.clone(), convention: SYSTEM_V, procedures: Default::default() };
        let mut errors = Vec::new();
        for (procedure, (name, file)) in called.iter().zip(wanted) {
            match linked.function(name, file) {
                Ok(address) => _ = library.procedures.insert(procedure.span, address),
                Err(error) => errors.push(diagnostic(error).label(procedure.span, "")),
            }
        }
        if errors.is_empty() { Ok(library) } else { Err(errors) }
    }
}
