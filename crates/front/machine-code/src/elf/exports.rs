//! The functions that a harness can call, by name.

use std::sync::Arc;

use object::elf;

use super::error::{Error, Problem};
use super::file::{File, Home, Kind, Source};
use super::is_named;
use super::relocate::address_of;
use super::stubs::Stubs;
use super::unit::Unit;
use crate::libc;

struct Export {
    name: String,
    /// Indexes `Exports::units`.
    unit: usize,
    address: u64,
    is_weak: bool,
    is_function: bool,
}

pub(super) struct Exports {
    list: Vec<Export>,
    inputs: Vec<String>,
    units: Vec<Source>,
    /// Also the members of archives that were not loaded.
    sources: Vec<Source>,
}

impl Exports {
    pub fn new(
        files: &[(String, Arc<[u8]>)],
        sources: &[Source],
        units: &[Unit],
        stubs: &mut Stubs,
    ) -> Result<Self, Error> {
        let mut list = Vec::new();
        for (index, unit) in units.iter().enumerate() {
            add(units, index, stubs, &mut list).map_err(|problem| problem.of(unit.name()))?;
        }
        let inputs = files.iter().map(|(name, _)| name.clone()).collect();
        let units = units.iter().map(|unit| unit.file.source.clone()).collect();
        Ok(Self { list, inputs, units, sources: sources.to_vec() })
    }

    /// The address of a function in one unit.
    pub fn within(&self, unit: usize, name: &str) -> Option<u64> {
        self.list.iter().find(|export| export.unit == unit && export.name == name).map(|export| export.address)
    }

    pub fn function(&self, name: &str, file: Option<&str>) -> Result<u64, Error> {
        let is_meant = |source: &Source| file.is_none_or(|file| is_named(&self.inputs[source.input], file));
        if let Some(file) = file.filter(|file| !self.inputs.iter().any(|input| is_named(input, file))) {
            let help = (!self.inputs.is_empty()).then(|| format!("those are {}", self.inputs.join(", ")));
            return Err(Error::Symbol { message: format!("{file} is not among the given files"), help });
        }
        let named = self.list.iter().filter(|export| export.name == name && is_meant(&self.units[export.unit]));
        let found: Vec<_> = named.collect();
        let Some(best) = found.iter().min_by_key(|export| export.is_weak) else {
            return Err(self.missing(name, file, is_meant));
        };
        let (first, source) = (&self.units[best.unit], |export: &Export| &self.units[export.unit]);
        let is_rival = |other: &&&Export| {
            other.unit != best.unit && (!other.is_weak || best.is_weak && source(other).input != first.input)
        };
        if let Some(second) = found.iter().find(is_rival).map(|rival| source(rival)) {
            let message = format!("both {} and {} define `{name}`", first.name, second.name);
            let help = format!("name the file, as in `extern \"{}\" {{ .. }}`", self.inputs[first.input]);
            return Err(Error::Symbol { message, help: (first.input != second.input).then_some(help) });
        }
        if !best.is_function {
            let message = format!("`{name}` in {} is a variable, not a function", first.name);
            return Err(Error::Symbol { message, help: None });
        }
        Ok(best.address)
    }

    fn missing(&self, name: &str, file: Option<&str>, is_meant: impl Fn(&Source) -> bool) -> Error {
        let message = match (file, &self.inputs[..]) {
            (Some(file), _) => format!("{file} exports no function `{name}`"),
            (None, [only]) => format!("{only} exports no function `{name}`"),
            (None, _) => format!("no given file exports a function `{name}`"),
        };
        let (mut names, mut is_local) = (Vec::new(), false);
        for file in self.sources.iter().filter(|source| is_meant(source)).flat_map(File::parse) {
            let symbols = [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().flat_map(|table| file.symbols(table));
            for symbol in symbols.flatten().filter(|symbol| symbol.home != Home::Undefined && is_function(symbol.kind))
            {
                is_local |= symbol.is_local && symbol.name == name.as_bytes();
                names.extend((!symbol.is_local && symbol.name != name.as_bytes()).then(|| symbol.text()));
            }
        }
        let help = if is_local {
            Some("it is static or hidden, so the compiler may have changed how it is called: export it".to_owned())
        } else {
            near(name, &names).map(|near| format!("did you mean `{near}`?"))
        };
        Error::Symbol { message, help }
    }
}

fn add(units: &[Unit], unit: usize, stubs: &mut Stubs, list: &mut Vec<Export>) -> Result<(), Problem> {
    let Unit { file, symbols, .. } = &units[unit];
    let all = if file.kind == Kind::Object { Vec::new() } else { file.symbols(elf::SHT_SYMTAB)? };
    if symbols
        .iter()
        .chain(&all)
        .any(|symbol| symbol.home != Home::Undefined && symbol.name == libc::START_MAIN.as_bytes())
    {
        return Err(Problem(match file.kind {
            Kind::Executable => "it holds its own C library, which cannot be started; link it without -static".into(),
            _ => "it is the C library, whose routines are modelled; leave it out".into(),
        }));
    }
    // An executable exports little, so all its global symbols count.
    let unexported = all.iter().filter(|_| file.kind == Kind::Executable);
    for symbol in symbols.iter().chain(unexported).filter(|symbol| symbol.is_export() && !symbol.is_old) {
        let address = address_of(units, (unit, symbol), stubs)?;
        let (is_weak, is_function) = (symbol.is_weak, is_function(symbol.kind));
        list.push(Export { name: symbol.text(), unit, address, is_weak, is_function });
    }
    Ok(())
}

/// Assembly often gives its functions no type.
fn is_function(kind: elf::SymbolType) -> bool {
    matches!(kind, elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_NOTYPE)
}

/// A name that `written` misspells, or else one that a library's macros made of it with a prefix or a suffix.
fn near<'a>(written: &str, names: &'a [String]) -> Option<&'a String> {
    let misspelt = twinproof_source::nearest(written, names).filter(|(distance, _)| *distance <= written.len() / 3);
    let longer = || names.iter().filter(|name| name.ends_with(written) || name.starts_with(written));
    misspelt.map(|(_, name)| name).or_else(|| longer().min_by_key(|name| name.len()))
}
