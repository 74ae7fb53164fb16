//! What a relocation computes, in terms that know no processor.

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Nothing,
    /// `term + addend - origin`.
    Sum {
        term: Term,
        origin: Origin,
        field: Field,
    },
    /// The place is itself a slot.
    Fill(Slot),
    /// The bytes of the variable that another file defines.
    Copy,
    /// The function that the resolver at `base + addend` picks.
    Resolve,
}

#[derive(Clone, Copy)]
pub(crate) enum Term {
    Symbol,
    /// A symbol that is only called.
    Callee,
    ThreadLocal,
    Size,
    /// How far the file was moved.
    Base,
    /// The global offset table of the object files, and a slot that is made in it.
    Table,
    Slot(Slot),
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Zero,
    Place,
    Table,
    Thread,
    Module,
}

/// What a slot holds about a symbol. A module is named by the address of its thread-local variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Address,
    Callee,
    ThreadOffset,
    Module,
    ModuleAndOffset,
    ModuleAndZero,
    /// A function and its argument, which give the offset from the thread pointer.
    Descriptor,
}

/// So many bytes, and how they are read.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Signed(u8),
    Unsigned(u8),
    Any(u8),
}

impl Field {
    /// How many bytes the value takes, if it fits.
    pub fn fit(self, value: u64) -> Option<usize> {
        let (Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Any(bytes)) = self;
        let unused = 64 - 8 * bytes;
        let is_signed = ((value << unused) as i64 >> unused) as u64 == value;
        let is_unsigned = value << unused >> unused == value;
        let fits = match self {
            Self::Signed(_) => is_signed,
            Self::Unsigned(_) => is_unsigned,
            Self::Any(_) => is_signed || is_unsigned,
        };
        fits.then_some(bytes.into())
    }
}
