//! Opens archives, and picks the members that are needed.

use std::sync::Arc;

use object::read::archive::ArchiveFile;
use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::Budget;

use super::error::{Error, Problem, refuse};
use super::file::{File, Home, Kind, Source, Symbol};
use super::{Wanted, is_named};

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

/// The given files, with each archive replaced by its members.
pub(super) fn sources(files: &[(String, Arc<[u8]>)]) -> Result<Vec<Source>, Error> {
    let mut sources = Vec::new();
    for (input, (name, bytes)) in files.iter().enumerate() {
        let whole = Source { name: name.clone(), input, bytes: bytes.clone(), range: 0..bytes.len() };
        if is_archive(bytes) {
            sources.extend(members(&whole).map_err(|problem| problem.of(name))?);
        } else {
            sources.push(whole);
        }
    }
    Ok(sources)
}

fn members(whole: &Source) -> Result<Vec<Source>, Problem> {
    let archive = ArchiveFile::parse(&*whole.bytes)?;
    if archive.is_thin() {
        refuse!("it is a thin archive; give the object files that it names");
    }
    let mut members = Vec::new();
    for member in archive.members() {
        let member = member?;
        let (start, length) = (member.file_range().0 as usize, member.data(&*whole.bytes)?.len());
        let name = format!("{}({})", whole.name, String::from_utf8_lossy(member.name()));
        if !member.name().ends_with(b".rmeta") {
            members.push(Source { name, range: start..start + length, ..whole.clone() });
        }
    }
    // An archive that is cut between two members would look whole, but for its index.
    let last = members.last().map_or(0, |member| member.range.start as u64);
    for symbol in archive.symbols()?.into_iter().flatten() {
        if symbol?.offset().0 > last {
            return Err(Problem::damaged("its index names a member that is missing"));
        }
    }
    Ok(members)
}

type Parsed<'a> = (File<'a>, Vec<Symbol<'a>>);

/// The files to load, with their symbols. Without a list of functions, all that the archives define is wanted.
pub(super) fn needed<'a>(
    files: &[(String, Arc<[u8]>)],
    sources: &'a [Source],
    wanted: Option<&[Wanted]>,
    budget: &Budget,
) -> Result<Vec<Parsed<'a>>, Error> {
    let mut parsed = Vec::with_capacity(sources.len());
    for source in sources {
        budget.check()?;
        parsed.push(parse(source).map_err(|problem| problem.of(&source.name))?);
    }
    let is_member = |index: usize| sources[index].range.start != 0;
    if !(0..sources.len()).any(is_member) {
        return Ok(parsed);
    }

    // For each name, the first file or member of each input that defines it.
    let mut definers = FxHashMap::<&[u8], Vec<usize>>::default();
    for (index, (_, symbols)) in parsed.iter().enumerate() {
        for symbol in symbols.iter().filter(|symbol| symbol.is_export()) {
            let known = definers.entry(symbol.name).or_default();
            if known.last().is_none_or(|&last| sources[last].input != sources[index].input) {
                known.push(index);
            }
        }
    }
    let definers_of = |name: &[u8]| definers.get(name).into_iter().flatten().copied();

    let mut pending: Vec<usize> = (0..sources.len()).filter(|&index| !is_member(index)).collect();
    match wanted {
        None => pending.extend(definers.values().flatten()),
        Some(wanted) => pending.extend(wanted.iter().flat_map(|&(name, file)| {
            let is_meant = move |&index: &usize| file.is_none_or(|file| is_named(&files[sources[index].input].0, file));
            definers_of(name.as_bytes()).filter(is_meant)
        })),
    }
    let mut chosen = FxHashSet::default();
    while let Some(index) = pending.pop() {
        if !chosen.insert(index) {
            continue;
        }
        for symbol in parsed[index].1.iter().filter(|symbol| symbol.home == Home::Undefined && !symbol.is_weak) {
            let all = || definers_of(symbol.name);
            match all().find(|&other| sources[other].input == sources[index].input) {
                Some(own) => pending.push(own),
                None if all().all(is_member) => pending.extend(all()),
                None => {}
            }
        }
    }
    Ok(parsed.into_iter().enumerate().filter(|(index, _)| chosen.contains(index)).map(|(_, file)| file).collect())
}

fn parse(source: &Source) -> Result<Parsed<'_>, Problem> {
    let file = File::parse(source)?;
    if source.range.start != 0 && file.kind != Kind::Object {
        refuse!("it is in an archive, but is no object file");
    }
    let symbols = file.linking_symbols()?;
    if symbols.iter().any(|symbol| symbol.name == b"__gnu_lto_slim") {
        refuse!("it holds GCC's intermediate code and no machine code; build it without -flto, or link it first");
    }
    Ok((file, symbols))
}
