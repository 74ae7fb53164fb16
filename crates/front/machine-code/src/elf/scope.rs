//! Decides which definition a reference to a symbol means.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::error::{Problem, refuse};
use super::file::{Home, Kind, Symbol};
use super::unit::Unit;

/// A symbol, and the index of its unit.
pub(super) type Definition<'a> = (usize, &'a Symbol<'a>);

pub(super) struct Scope<'a> {
    units: &'a [Unit<'a>],
    exports: FxHashMap<&'a [u8], Vec<Definition<'a>>>,
}

/// How well a definition holds its own against others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    /// Of this size.
    Common(u64),
    Strong,
}

fn strength(symbol: &Symbol) -> Strength {
    match symbol.home {
        Home::Common => Strength::Common(symbol.size),
        _ if symbol.is_weak => Strength::Weak,
        _ => Strength::Strong,
    }
}

impl<'a> Scope<'a> {
    pub fn new(units: &'a [Unit<'a>]) -> Self {
        let mut exports = FxHashMap::<_, Vec<_>>::default();
        for (index, unit) in units.iter().enumerate() {
            for symbol in unit.symbols.iter().filter(|symbol| symbol.is_export()) {
                exports.entry(symbol.name).or_default().push((index, symbol));
            }
        }
        Self { units, exports }
    }

    /// A file's own definitions come first, so that two builds of one library stay apart. But an executable overrides
    /// shared objects, and among object files a strong definition overrides the others, as with the system's linkers.
    pub fn resolve(&self, unit: usize, symbol: &'a Symbol<'a>) -> Result<Option<Definition<'a>>, Problem> {
        let kind = self.units[unit].file.kind;
        if symbol.home == Home::Undefined {
            return self.elsewhere(unit, symbol);
        }
        let overriding = match kind {
            _ if symbol.is_local => None,
            Kind::Shared if !symbol.is_protected => self.best(unit, symbol, |kind, _| kind == Kind::Executable)?,
            Kind::Object if strength(symbol) != Strength::Strong => {
                self.best(unit, symbol, |kind, _| kind == Kind::Object)?
            }
            _ => None,
        };
        Ok(overriding.or(Some((unit, symbol))))
    }

    /// The definition in another unit.
    pub fn elsewhere(&self, unit: usize, symbol: &Symbol) -> Result<Option<Definition<'a>>, Problem> {
        self.best(unit, symbol, |_, other| other != unit || symbol.home == Home::Undefined)
    }

    fn best(
        &self,
        unit: usize,
        symbol: &Symbol,
        admits: impl Fn(Kind, usize) -> bool,
    ) -> Result<Option<Definition<'a>>, Problem> {
        let file = |index: usize| &self.units[index].file;
        let fits = |&&(other, definition): &&Definition| {
            let has_version = match (symbol.version, definition.version) {
                (Some(wanted), Some(version)) => wanted == version,
                _ => !definition.is_old,
            };
            has_version && admits(file(other).kind, other)
        };
        let rank = |&(other, definition): &Definition| {
            let is_own = file(other).source.input == file(unit).source.input;
            let is_strong = strength(definition) == Strength::Strong;
            let kind = file(other).kind;
            // A weak variable has one copy for all files, but each build keeps its own inline functions.
            let is_own_code = is_own && definition.kind == object::elf::STT_FUNC;
            (is_own && is_strong, kind == Kind::Executable, kind == Kind::Object, strength(definition), is_own_code)
        };
        let candidates = || self.exports.get(symbol.name).into_iter().flatten().filter(fits).copied();
        let Some(best) = candidates().min_by_key(|definition| Reverse(rank(definition))) else { return Ok(None) };
        let rival = candidates().find(|other| other.0 != best.0 && rank(other) == rank(&best));
        if let Some((rival, _)) = rival.filter(|_| strength(best.1) == Strength::Strong) {
            let [first, second] = [best.0, rival].map(|index| self.units[index].name());
            refuse!("it uses `{}`, which both {first} and {second} define", symbol.text());
        }
        Ok(Some(best))
    }
}
