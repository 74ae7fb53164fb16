//! Where the variables and constants of a harness are, and how their scalars are stored.

use twinproof_machine::{Segment, signed};
use twinproof_model::compiled::{VARIABLE_SPACING, VARIABLES, address_of};
use twinproof_model::program::Variable;
use twinproof_model::{Halt, Program, Type, VarId};

use crate::{refusal, too_large};

/// Variables without an address in the program, and scratch space.
const PRIVATE: u64 = 0x6001_0000_0000;
const CONSTANTS: u64 = 0x6002_0000_0000;
/// Of each of these.
const MAX_BYTES: u64 = 1 << 28;

/// How a scalar is stored.
#[derive(Clone, Copy)]
pub struct Cell {
    pub bytes: u8,
    /// Whether it is an integer that may be negative. A word is held without its sign.
    pub is_signed: bool,
}

impl Cell {
    pub const WHOLE: Self = Self { bytes: 8, is_signed: false };

    /// For the scalars of a type.
    pub fn of(ty: &Type) -> Self {
        match (ty.scalar(), ty.scalar().bounds()) {
            (Type::Word { bits, .. }, _) => Self { bytes: (bits / 8) as u8, is_signed: false },
            (_, Some((low, high))) => {
                let is_signed = low < 0;
                let fits = |bytes: &u8| high.max(!low) >> (8 * bytes - u8::from(is_signed)) == 0;
                Self { bytes: [1, 2, 4].into_iter().find(fits).unwrap_or(8), is_signed }
            }
            (_, None) => Self::WHOLE,
        }
    }

    /// The bits of each cell in a row of them.
    pub fn contents(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes.chunks(self.bytes.into()).map(|cell| cell.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte)))
    }

    pub fn number(self, bits: u64, is_signed: bool) -> i128 {
        if is_signed { signed(8 * self.bytes, bits).into() } else { bits.into() }
    }
}

pub fn size_of(ty: &Type) -> u64 {
    ty.scalar_count() as u64 * u64::from(Cell::of(ty).bytes)
}

/// The space for so many bytes of the harness's own. It is a power of two, so that a mask keeps an offset within it.
fn room(size: u64) -> u64 {
    size.next_power_of_two().max(8)
}

/// Where a variable or a table is.
#[derive(Clone, Copy)]
pub struct Storage {
    pub address: u64,
    pub size: u64,
    pub cell: Cell,
}

impl Storage {
    /// It changes no offset of a run without a fault. It shows a pass that knows no types that a store meets no neighbour.
    pub fn mask(self) -> Option<u64> {
        (!VARIABLES.contains(&self.address)).then(|| room(self.size) - 1)
    }
}

pub struct Layout {
    pub addresses: Vec<u64>,
    /// One for each variable whose address is taken, so that an overrun is a fault.
    shared: Vec<Segment>,
    private_size: u64,
    constants: Vec<u8>,
}

fn segment(name: &str, address: u64, size: u64) -> Segment {
    Segment { name: name.into(), address, size, bytes: [].into(), is_undefined: false, is_writable: true }
}

impl Layout {
    pub fn new(program: &Program) -> Result<Self, Halt> {
        let mut layout = Self { addresses: Vec::new(), shared: Vec::new(), private_size: 0, constants: Vec::new() };
        let addressed = program.addressed();
        for (id, Variable { name, ty, span, .. }) in program.variables.iter().enumerate() {
            let address = match addressed.binary_search(&id) {
                Ok(_) if !VARIABLES.contains(&address_of(id + 1)) => {
                    return Err(refusal(*span, "there are too many variables before this one", "declare it earlier"));
                }
                Ok(_) => layout.shared.push_mut(segment(name, address_of(id), size_of(ty))).address,
                Err(_) => layout.scratch(size_of(ty)).ok_or_else(|| too_large(*span))?,
            };
            layout.addresses.push(address);
        }
        Ok(layout)
    }

    pub fn address(&self, variable: VarId) -> u64 {
        self.addresses[variable]
    }

    pub fn scratch(&mut self, size: u64) -> Option<u64> {
        let address = PRIVATE + self.private_size;
        self.private_size += room(size);
        (self.private_size <= MAX_BYTES).then_some(address)
    }

    pub fn constant(&mut self, bytes: impl Iterator<Item = u8>) -> Option<u64> {
        let start = self.constants.len();
        self.constants.extend(bytes);
        self.constants.resize(start + room((self.constants.len() - start) as u64) as usize, 0);
        (self.constants.len() as u64 <= MAX_BYTES).then_some(CONSTANTS + start as u64)
    }

    pub fn segments(self) -> impl Iterator<Item = Segment> {
        let constants = segment("constants", CONSTANTS, self.constants.len() as u64);
        let constants = Segment { bytes: self.constants.into(), is_writable: false, ..constants };
        let own = [segment("variables", PRIVATE, self.private_size), constants];
        own.into_iter().chain(self.shared).filter(|segment| segment.size > 0)
    }
}

/// The variable with an address in the program that lies next to an address, the offset from its start, and its size.
pub fn variable_near(program: &Program, address: u64) -> Option<(&Variable, i64, u64)> {
    let from_first = address.checked_add(VARIABLE_SPACING / 4)?.checked_sub(VARIABLES.start)?;
    let id = usize::try_from(from_first / VARIABLE_SPACING).ok().filter(|id| program.addressed().contains(id))?;
    let variable = &program.variables[id];
    Some((variable, address.wrapping_sub(address_of(id)) as i64, size_of(&variable.ty)))
}
