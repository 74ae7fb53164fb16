//! Reading files as text, and as models in other tools' formats. A budget that ends gives an error like any other, so
//! a caller asks the budget before it blames the file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use twinproof_budget::{Budget, Stop};
use twinproof_formats::{FormatError, aut, faudes, fsm, hyena, mata, pyv, smv};
use twinproof_hardware::{aiger, btor2};
use twinproof_model::{Automaton, Check, Property, System, SystemKind};
use twinproof_source::{Diagnostic, Sources, Span};

/// The size of a text that is parsed into a tree, which takes some fifty times as much memory.
const MAX_SOURCE_BYTES: u64 = 256 << 20;
/// A shorter file is not worth a thread.
const LARGE_BYTES: u64 = 1 << 16;

/// The size of what comes from a pipe or a device, which may have no end.
const MAX_STREAM_BYTES: u64 = 2 << 30;

const BLOCK_BYTES: u64 = 1 << 20;

/// Reads in blocks, so that what is no text is refused at once.
fn read_bytes(path: &Path, most: u64, budget: &Budget) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = Some(file.metadata()?).filter(Metadata::is_file).map(|metadata| metadata.len());
    let (most, mut bytes) = (if size.is_some() { most } else { most.min(MAX_STREAM_BYTES) }, Vec::new());
    let mut file = budget.reading(file);
    loop {
        let start = bytes.len();
        let length = (&mut file).take(BLOCK_BYTES).read_to_end(&mut bytes)?;
        let is_utf16 = Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
        if !is_utf16 && bytes[start..].contains(&0) {
            return Err(io::Error::other("it has a zero byte, so it is no text, or UTF-16 without a byte order mark"));
        } else if size.unwrap_or(0).max(bytes.len() as u64) > most {
            return Err(io::Error::other(format!("it is longer than {} MiB", most >> 20)));
        } else if (length as u64) < BLOCK_BYTES {
            return Ok(bytes);
        }
        bytes.try_reserve_exact((size.unwrap_or(0) as usize).saturating_sub(bytes.len()))?;
    }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. An error's place goes into `sources`.
pub fn read_text(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<String, Diagnostic> {
    read_at_most(path, u64::MAX, sources, budget)
}

/// The same for a file in a language, and not a list of transitions.
pub fn read_source(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<String, Diagnostic> {
    read_at_most(path, MAX_SOURCE_BYTES, sources, budget)
}

/// The same for Verilog, whose names are ASCII, and whose comments come in any encoding.
pub fn read_verilog(path: &Path, budget: &Budget) -> Result<String, Diagnostic> {
    let bytes = read_bytes(path, MAX_SOURCE_BYTES, budget).map_err(|error| unreadable(path, error))?;
    Ok(UTF_8.decode(&bytes).0.into_owned())
}

fn unreadable(path: &Path, why: impl Display) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot read `{}`: {why}", path.display()))
}

fn read_at_most(path: &Path, most: u64, sources: &mut Sources, budget: &Budget) -> Result<String, Diagnostic> {
    let bytes = read_bytes(path, most, budget).map_err(|error| unreadable(path, error))?;
    match UTF_8.decode(&bytes) {
        // Replacing the bytes could make two names one.
        (text, _, true) => {
            let start = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let span = Span::new(sources.add(path.display().to_string(), text), start..start);
            Err(Diagnostic::new(span, "this is not UTF-8 text").help("save the file as UTF-8"))
        }
        // A huge file is not copied.
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => {
            Ok(String::from_utf8(bytes).expect("it was just decoded"))
        }
        (text, ..) => Ok(text.into_owned()),
    }
}

/// Reads a file with one of the readers of `twinproof_formats`. The text is kept only if there is an error to show.
pub fn read_with<T>(
    path: &Path,
    sources: &mut Sources,
    budget: &Budget,
    reader: impl FnOnce(&str) -> Result<T, FormatError>,
) -> Result<T, Diagnostic> {
    let text = read_text(path, sources, budget)?;
    reader(&text).map_err(|FormatError { message, span, help }| Diagnostic {
        help,
        ..Diagnostic::new(Span::new(sources.add(path.display().to_string(), text), span), message)
    })
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A model in the format that the file's extension names.
pub fn read_automaton(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<Automaton, Diagnostic> {
    match extension(path).as_str() {
        // The whole text is needed only to decode it, or to show an error in it.
        "aut"
            if path.is_file()
                && let Ok(Ok(read)) = File::open(path).map(|file| aut::read_within(file, budget)) =>
        {
            Ok(read)
        }
        "aut" => read_with(path, sources, budget, |text| aut::read_within(text.as_bytes(), budget)),
        "fsm" => read_with(path, sources, budget, |text| fsm::read_within(text, budget)),
        "gen" => read_with(path, sources, budget, |text| faudes::read_within(text, budget)),
        "mata" => read_with(path, sources, budget, |text| mata::read_within(text, budget)),
        _ if let Err(error) = path.metadata() => Err(unreadable(path, error)),
        _ => {
            let error = Diagnostic::unplaced(format!("cannot tell the format of `{}` from its name", path.display()));
            Err(error
                .note("models end in `.twin`, `.aut`, `.fsm`, `.gen`, `.mata`, `.hyena`, `.pyv` or `.smv`")
                .note("circuits end in `.v`, `.sv`, `.aig`, `.aag` or `.btor2`")
                .note("compiled code is an ELF file or an archive of them"))
        }
    }
}

/// Reads the large ones side by side. One with an error is left out, so that errors are found in the order of the files.
pub fn read_large_automata(paths: &[&PathBuf], budget: &Budget) -> HashMap<PathBuf, Automaton> {
    // An `.aut` file is read on all threads anyway.
    let is_large = |path: &&PathBuf| {
        extension(path) != "aut" && path.metadata().is_ok_and(|file| file.is_file() && file.len() > LARGE_BYTES)
    };
    let (large, mut automata): (Vec<_>, _) = (paths.iter().copied().filter(is_large).collect(), HashMap::new());
    if large.len() > 1 {
        let read = |at: Range<usize>, read: &mut Option<_>| {
            *read = read_automaton(large[at.start], &mut Sources::default(), budget).ok();
        };
        _ = budget.in_ranges(large.len(), 1, read, |at, read| {
            automata.extend(read.take().map(|automaton| (large[at.start].clone(), automaton)));
            Ok::<_, Stop>(())
        });
    }
    automata
}

/// A NuSMV model. Its text is kept, since faults point into it.
pub fn read_machine(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<SystemKind, Diagnostic> {
    let text = read_source(path, sources, budget)?;
    let file = sources.add(path.display().to_string(), text);
    smv::read(file, &sources.get(file).text)
}

/// A file in AIGER or BTOR2.
pub fn read_circuit(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<SystemKind, Diagnostic> {
    let circuit = match extension(path).as_str() {
        "aig" => {
            let mut bytes = Vec::new();
            let read = |file| budget.reading(file).take(MAX_STREAM_BYTES).read_to_end(&mut bytes);
            File::open(path).and_then(read).map_err(|error| unreadable(path, error))?;
            aiger::read(&bytes, budget)
                .map_err(|error| Diagnostic { help: error.help, ..unreadable(path, error.message) })
        }
        "aag" => read_with(path, sources, budget, |text| aiger::read(text.as_bytes(), budget)),
        _ => read_with(path, sources, budget, |text| btor2::read(text, budget)),
    };
    Ok(SystemKind::Circuit(circuit?.into()))
}

/// The programs of one of Hyena's files, and its queries as checks. Those are named after it, and numbered if several.
pub fn read_hyena(
    path: &Path,
    sources: &mut Sources,
    budget: &Budget,
) -> Result<(Vec<System>, Vec<Check>), Diagnostic> {
    let text = read_source(path, sources, budget)?;
    let file = sources.add(path.display().to_string(), text);
    let hyena::File { programs, queries } = hyena::read(file, &sources.get(file).text)?;
    let (stem, is_alone) = (path.file_stem().unwrap_or_default().to_string_lossy(), queries.len() == 1);
    let checks = (1..).zip(queries).map(|(number, (span, formula))| {
        let name = if is_alone { stem.to_string() } else { format!("{stem}.{number}") };
        Check { name, span, property: Property::Traces(formula) }
    });
    Ok((programs, checks.collect()))
}

/// One of mypyvy's files, as a check that is named after it.
pub fn read_protocol(path: &Path, sources: &mut Sources, budget: &Budget) -> Result<Check, Diagnostic> {
    let text = read_source(path, sources, budget)?;
    let file = sources.add(path.display().to_string(), text);
    let protocol = pyv::read(file, &sources.get(file).text)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Check { name, span: protocol.safety[0].span, property: Property::Protocol(protocol.into()) })
}

pub fn is_formula(path: &Path) -> bool {
    smv::Dialect::of(&extension(path), "").is_some()
}

/// A formula file, as a check that is named after it.
pub fn read_formula(
    path: &Path,
    models: &[System],
    sources: &mut Sources,
    budget: &Budget,
) -> Result<Check, Diagnostic> {
    let text = read_source(path, sources, budget)?;
    let dialect = smv::Dialect::of(&extension(path), &text).expect("it is a formula");
    let file = sources.add(path.display().to_string(), text);
    let text = &sources.get(file).text;
    let property = Property::Traces(smv::read_formula(file, text, dialect, models)?);
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Check { name, span: Span::new(file, 0..text.trim_end().len()), property })
}
