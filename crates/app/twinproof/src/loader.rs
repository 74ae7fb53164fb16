//! From files and a property to a project: follows `use` and `import`, and hands each file to its reader.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_elaborate::{Input, Reference, elaborate};
use twinproof_model::{Automaton, Check, Program, System, SystemKind};
use twinproof_source::{Diagnostic, FileId, MAX_ERRORS, Sources, Span};
use twinproof_syntax::{ast, parse_expression, parse_file, parse_file_within};

use crate::binaries::{Binaries, is_binary};
use crate::verilog::{self, is_verilog};
use crate::{Error, Project, Request, Verilog, files};

/// How long a chain of `use` declarations may be.
const MAX_USE_DEPTH: usize = 200;

/// What tells a file from another, however its path is written.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn only_a_check(path: &Path) -> Diagnostic {
    Diagnostic::unplaced(format!("`{}` is a check, and no model for other properties", path.display()))
        .help("state the property in that file, after `safety`")
}

#[derive(Default)]
pub struct Loader {
    sources: Sources,
    errors: Vec<Diagnostic>,
    /// Each with whether its checks count.
    files: Vec<(ast::File, bool)>,
    /// By canonical path, the position in `files`, or `None` while the file's own uses are being loaded.
    loaded: HashMap<PathBuf, Option<usize>>,
    folders: HashMap<FileId, PathBuf>,
    imported: Vec<PathBuf>,
    /// By canonical path.
    unsaved: HashMap<PathBuf, String>,
    read_ahead: HashMap<PathBuf, Automaton>,
    binaries: Binaries,
    verilog: Verilog,
    has_verilog: bool,
    /// Those of the first automaton that has any.
    event_bits: Option<Vec<String>>,
    /// A file is missing, so the names that it would have declared would only add errors.
    is_incomplete: bool,
}

impl Loader {
    pub fn load(
        mut self,
        request: &Request,
        references: Option<&mut Vec<Reference>>,
        budget: &Budget,
    ) -> Result<Project, Error> {
        self.unsaved = request.unsaved.iter().map(|(path, text)| (identity(path), text.clone())).collect();
        self.verilog = request.verilog.clone();
        let mut models = self.read_files(request, budget);
        let mut formulas = self.read_formulas(request, &models, budget);
        formulas.extend(self.read_queries(request, &mut models, budget));
        formulas.extend(self.read_protocols(request, budget));
        let is_for_editor = references.is_some();
        if !is_for_editor {
            formulas.extend(self.read_libraries(request, budget));
        }
        let mut parse = |name: &str, text: &Option<String>| {
            let file = self.sources.add(name, text.as_ref()?);
            parse_expression(file, &self.sources.get(file).text, &mut self.errors)
        };
        let property =
            parse("-e", &request.property).map(|expr| (ast::Name { text: "e".into(), span: expr.span }, expr));
        let system = parse("--system", &request.system);
        let files = std::mem::take(&mut self.files);
        let in_files = files.iter().filter(|(_, is_root)| *is_root && request.property.is_none());
        let expected_violations = in_files.clone().flat_map(|(file, _)| file.expected_violations.clone()).collect();
        let mut checks: Vec<_> = in_files.flat_map(|(file, _)| &file.checks).chain(&property).collect();
        self.name_apart(&mut formulas, checks.iter().map(|(name, _)| name.text.clone()).collect());
        if let Some(only) = &request.only {
            let names = || checks.iter().map(|(name, _)| &name.text).chain(formulas.iter().map(|check| &check.name));
            let missing = only.iter().filter(|wanted| !names().any(|name| name == *wanted));
            let missing: Vec<_> = missing
                .map(|name| Diagnostic::unplaced(format!("there is no check named `{name}`")).suggest(name, names()))
                .collect();
            if self.errors.is_empty() {
                self.errors = missing;
            }
            checks.retain(|(name, _)| only.contains(&name.text));
            formulas.retain(|check| only.contains(&check.name));
        }

        let wanted = checks.len();
        let library =
            self.sources.add("<library>", concat!(include_str!("library.twin"), include_str!("programs.twin")));
        let library = parse_file(library, &self.sources.get(library).text, &mut self.errors);
        // An editor has no binaries, and runs nothing.
        let binaries = self.binaries.clone();
        let inline =
            |harness: &Program| if is_for_editor { Ok(harness.clone()) } else { binaries.inline(harness, budget) };
        let input = Input {
            inline: &inline,
            library: &library,
            files: files.iter().map(|(file, _)| file).collect(),
            models,
            checks,
            systems: system.iter().collect(),
            wants_references: references.is_some(),
        };
        let mut errors = std::mem::take(&mut self.errors);
        let output =
            (!self.is_incomplete).then(|| elaborate(input, &mut |path| self.import(path, budget), &mut errors, budget));
        let mut output = output.transpose().map_err(Error::Stopped)?;
        if let Some(output) = output.as_mut().filter(|_| errors.is_empty() && !is_for_editor) {
            errors = self.binaries.link(&mut output.checks, budget).err().unwrap_or_default();
        }
        if errors.is_empty() && !self.has_verilog && self.verilog != Verilog::default() {
            errors.push(Diagnostic::unplaced("there are options for Verilog, and no `.v` or `.sv` file"));
        }
        if !errors.is_empty() {
            // A reader that is stopped reports an error, which is not the file's.
            budget.check().map_err(Error::Stopped)?;
        }
        references.into_iter().zip(&output).for_each(|(wanted, output)| wanted.clone_from(&output.references));
        errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
        let (sources, paths) = (Arc::new(self.sources), self.loaded.into_keys().chain(self.imported).collect());
        match output {
            Some(output) if errors.is_empty() && output.checks.len() == wanted => Ok(Project {
                sources,
                checks: [output.checks, formulas].concat(),
                declared: output.declared,
                requested: output.systems.into_iter().next(),
                paths,
                expected_violations,
            }),
            _ if errors.is_empty() => Err(Error::Internal("a check was dropped without an error".into())),
            _ => Err(Error::Input { errors, sources }),
        }
    }

    /// Evidence and expectations go by name, so a check that is named after its file gets the whole path if that is taken.
    fn name_apart(&self, checks: &mut [Check], mut taken: HashSet<String>) {
        for check in checks {
            if !taken.insert(check.name.clone()) {
                let path = &self.sources.get(check.span.file).name;
                let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
                check.name = check.name.replacen(&*stem, path, 1);
            }
        }
    }

    /// Parses the `.twin` files, and gives the other models with their names.
    fn read_files(&mut self, request: &Request, budget: &Budget) -> Vec<(String, System)> {
        let (binaries, texts): (Vec<_>, Vec<_>) = request.files.iter().partition(|path| is_binary(path));
        for path in binaries {
            self.imported.push(identity(path));
            if let Err(error) = self.binaries.add(path, budget) {
                self.give_up(error);
            }
        }
        let (own, mut foreign): (Vec<_>, Vec<_>) = texts
            .into_iter()
            .filter(|path| !files::is_formula(path) && !matches!(&*files::extension(path), "hyena" | "pyv"))
            .partition(|path| files::extension(path) == "twin");
        for path in own {
            if let Some(position) = self.twin_file(path, None, 0, budget) {
                self.files[position].1 = true;
            }
        }
        if let Some(text) = &request.text {
            let position = self.twin_text(Path::new("<text>"), text.clone(), 0, budget);
            self.files[position].1 = true;
        }
        let mut models = Vec::new();
        let design: Vec<&Path> = foreign.iter().map(|path| path.as_path()).filter(|path| is_verilog(path)).collect();
        let mut is_first = true;
        foreign.retain(|path| !is_verilog(path) || std::mem::take(&mut is_first));
        self.read_ahead = files::read_large_automata(&foreign, budget);
        for (number, path) in (1..).zip(&foreign) {
            let name = format!("M{number}");
            match if is_verilog(path) { self.design(&design, budget) } else { self.model(path, budget) } {
                Ok(kind) => {
                    let system = System::new(if foreign.len() == 1 { "M" } else { &name }, kind);
                    models.extend((number == 1).then(|| ("M".to_owned(), system.clone())));
                    models.push((name, system));
                }
                Err(error) => self.give_up(error),
            }
        }
        models
    }

    /// Reads the files that `extern` blocks name. Binaries that are given alone have a check of their own.
    fn read_libraries(&mut self, request: &Request, budget: &Budget) -> Option<Check> {
        let has_harness = self.files.iter().any(|(file, _)| !file.libraries.is_empty());
        if let Some(first) = self.binaries.first().filter(|_| !has_harness && !self.is_incomplete) {
            let is_alone = request.property.is_none() && request.files.iter().all(|path| is_binary(path));
            let check = match is_alone {
                true => self.binaries.executable(&mut self.sources, budget),
                false => Err(Diagnostic::unplaced(format!("there is no `extern` block that could call `{first}`"))
                    .help("declare its procedures in a `.twin` file, or give an executable alone and without `-e`")),
            };
            return check.map_err(|error| self.give_up(error)).ok();
        }
        let written: Vec<ast::Name> =
            self.files.iter().flat_map(|(file, _)| file.libraries.clone()).flatten().collect();
        let given: Vec<_> =
            written.iter().map(|path| self.binaries.has(&path.text).then(|| path.text.clone())).collect();
        for (path, given) in written.iter().zip(given) {
            let beside = self.beside(path);
            self.imported.extend(given.is_none().then(|| identity(&beside)));
            match given.map_or_else(|| self.binaries.add(&beside, budget), Ok) {
                Ok(name) => _ = self.binaries.meant.insert(path.span, name),
                Err(error) => {
                    let help = "put the library beside this file, or give it on the command line";
                    self.errors.push(error.label(path.span, "").help(help));
                }
            }
        }
        None
    }

    fn read_formulas(&mut self, request: &Request, models: &[(String, System)], budget: &Budget) -> Vec<Check> {
        let models: Vec<System> =
            models.iter().filter(|(name, _)| name != "M").map(|(_, model)| model.clone()).collect();
        let (mut checks, is_wanted) = (Vec::new(), request.property.is_none() && !self.is_incomplete);
        for path in request.files.iter().filter(|path| is_wanted && files::is_formula(path)) {
            self.imported.push(identity(path));
            match files::read_formula(path, &models, &mut self.sources, budget) {
                Ok(check) => checks.push(check),
                Err(error) => self.errors.push(error),
            }
        }
        checks
    }

    /// The queries of Hyena's files. Where something else is asked, their programs become models instead.
    fn read_queries(&mut self, request: &Request, models: &mut Vec<(String, System)>, budget: &Budget) -> Vec<Check> {
        let mut checks = Vec::new();
        for path in request.files.iter().filter(|path| files::extension(path) == "hyena") {
            self.imported.push(identity(path));
            match files::read_hyena(path, &mut self.sources, budget) {
                Ok((_, queries)) if request.property.is_none() && request.system.is_none() => checks.extend(queries),
                Ok((programs, _)) => models.extend(programs.into_iter().map(|one| (one.name().to_owned(), one))),
                Err(error) => self.give_up(error),
            }
        }
        checks
    }

    fn read_protocols(&mut self, request: &Request, budget: &Budget) -> Vec<Check> {
        let mut checks = Vec::new();
        for path in request.files.iter().filter(|path| files::extension(path) == "pyv") {
            self.imported.push(identity(path));
            match files::read_protocol(path, &mut self.sources, budget) {
                Ok(check) if request.property.is_none() && request.system.is_none() => checks.push(check),
                Ok(_) => self.give_up(only_a_check(path)),
                Err(error) => self.give_up(error),
            }
        }
        checks
    }

    fn give_up(&mut self, error: Diagnostic) {
        self.errors.extend((self.errors.len() < MAX_ERRORS).then_some(error));
        self.is_incomplete = true;
    }

    /// Loads a file once, however often it is used, and gives its position in `files`.
    fn twin_file(&mut self, path: &Path, used_at: Option<Span>, depth: usize, budget: &Budget) -> Option<usize> {
        let identity = identity(path);
        let text = match self.loaded.get(&identity) {
            Some(Some(position)) => return Some(*position),
            Some(None) => Err(Diagnostic::unplaced(format!("`{}` uses itself", path.display()))),
            None if depth > MAX_USE_DEPTH => {
                Err(Diagnostic::unplaced(format!("files use each other more than {MAX_USE_DEPTH} deep")))
            }
            None => {
                self.unsaved.remove(&identity).map_or_else(|| files::read_source(path, &mut self.sources, budget), Ok)
            }
        };
        let text = text
            .map_err(|error| self.give_up(used_at.into_iter().fold(error, |error, span| error.label(span, ""))))
            .ok()?;
        self.loaded.insert(identity.clone(), None);
        let position = self.twin_text(path, text, depth, budget);
        self.loaded.insert(identity, Some(position));
        Some(position)
    }

    fn twin_text(&mut self, path: &Path, text: String, depth: usize, budget: &Budget) -> usize {
        let id = self.sources.add(path.display().to_string(), text);
        self.folders.extend(path.parent().map(|folder| (id, folder.to_owned())));
        let file = parse_file_within(id, &self.sources.get(id).text, &mut self.errors, budget);
        self.is_incomplete |= file.is_cut_short;
        for used in &file.uses {
            self.twin_file(&self.beside(used), Some(used.span), depth + 1, budget);
        }
        self.files.push((file, false));
        self.files.len() - 1
    }

    /// A path, taken from the folder of the file that it is written in.
    fn beside(&self, path: &ast::Name) -> PathBuf {
        self.folders.get(&path.span.file).map_or_else(|| path.text.clone().into(), |folder| folder.join(&path.text))
    }

    fn design(&mut self, paths: &[&Path], budget: &Budget) -> Result<SystemKind, Diagnostic> {
        self.has_verilog = true;
        let circuit = verilog::read(paths, &self.verilog, &mut self.sources, &mut self.imported, budget)?;
        Ok(SystemKind::Circuit(circuit.into()))
    }

    fn model(&mut self, path: &Path, budget: &Budget) -> Result<SystemKind, Diagnostic> {
        self.imported.push(identity(path));
        match files::extension(path).as_str() {
            "smv" => return files::read_machine(path, &mut self.sources, budget),
            "pyv" => return Err(only_a_check(path)),
            "aig" | "aag" | "btor" | "btor2" => return files::read_circuit(path, &mut self.sources, budget),
            _ if is_verilog(path) => return self.design(&[path], budget),
            _ => {}
        }
        let automaton = self.read_ahead.remove(path);
        let automaton = automaton.map_or_else(|| files::read_automaton(path, &mut self.sources, budget), Ok)?;
        match automaton.event_bits.as_ref().map(|own| (own, self.event_bits.get_or_insert_with(|| own.clone()))) {
            Some((own, first)) if own != first => {
                let error =
                    Diagnostic::unplaced(format!("`{}` has other variables than the file before it", path.display()));
                Err(error.note(format!("events over {} never match those over {}", own.join(" "), first.join(" "))))
            }
            _ => Ok(SystemKind::Automaton(automaton.into())),
        }
    }

    fn import(&mut self, path: &ast::Name, budget: &Budget) -> Result<SystemKind, Diagnostic> {
        self.model(&self.beside(path), budget).map_err(|error| error.label(path.span, "imported here"))
    }
}
