//! How any bytes become a value of a type.
//!
//! All bytes stand for a value, and all values have bytes. So no run is dropped, however many scalars are chosen.

use twinproof_machine::{Binary, Request};
use twinproof_model::{Type, Value};

use crate::layout::{Cell, size_of};
use crate::writer::{Address, Writer};

/// For a scalar type that is no word: its least value, the distance to its greatest, and the bits of that distance.
fn extent(ty: &Type) -> Option<(i128, u64, u64)> {
    let (low, high) = ty.bounds().filter(|_| !matches!(ty, Type::Word { .. }))?;
    let distance = (high - low) as u64;
    Some((low, distance, u64::MAX.checked_shr(distance.leading_zeros()).unwrap_or(0)))
}

impl Writer {
    /// Gives a place any value of a type, with [`chosen_value`] in code.
    pub fn choose(&mut self, request: Request, address: Address, ty: &Type) {
        self.request(request, address, size_of(ty));
        let (cell, used) = (Cell::of(ty), self.used);
        let Some((low, distance, bits)) = extent(ty.scalar()) else { return };
        for position in 0..ty.scalar_count() as u64 {
            let address = address.plus(position * u64::from(cell.bytes));
            let raw = self.load(address, cell);
            let mut value = self.with(Binary::And, 64, raw, bits);
            if distance != bits {
                let fits = self.with(Binary::Less, 64, value, distance + 1);
                let lowered = self.with(Binary::Subtract, 64, value, distance + 1);
                value = self.select(fits, value, lowered);
            }
            if low != 0 {
                value = self.with(Binary::Add, 64, value, low as u64);
            }
            self.store(address, cell, value);
            self.used = used;
        }
    }
}

/// The value that a harness makes of the bytes that it is given.
pub fn chosen_value(ty: &Type, bytes: &[u8]) -> Value {
    let cell = Cell::of(ty);
    let mut scalars = cell.contents(bytes);
    ty.assemble(&mut || {
        let raw = scalars.next().unwrap_or(0);
        match extent(ty.scalar()) {
            Some((low, distance, bits)) => low + i128::from(raw & bits) % (i128::from(distance) + 1),
            None => cell.number(raw, matches!(ty.scalar(), Type::Word { signed: true, .. })),
        }
    })
}
