//! What the relocations of x86-64 compute.

use object::elf::{self, RelocationType};

use crate::elf::rule::{Field, Origin, Rule, Slot, Term};

pub(crate) const MACHINE: elf::Machine = elf::EM_X86_64;
pub(crate) const MACHINE_NAME: &str = "x86-64";

pub(crate) fn rule(kind: RelocationType) -> Option<Rule> {
    use Field::{Any, Signed, Unsigned};
    let sum = |term, origin, field| Rule::Sum { term, origin, field };
    let near = |slot| sum(Term::Slot(slot), Origin::Place, Signed(4));
    Some(match kind {
        elf::R_X86_64_NONE | elf::R_X86_64_TLSDESC_CALL => Rule::Nothing,
        elf::R_X86_64_COPY => Rule::Copy,
        elf::R_X86_64_IRELATIVE => Rule::Resolve,
        elf::R_X86_64_GLOB_DAT => Rule::Fill(Slot::Address),
        elf::R_X86_64_JUMP_SLOT => Rule::Fill(Slot::Callee),
        elf::R_X86_64_TLSDESC => Rule::Fill(Slot::Descriptor),
        elf::R_X86_64_DTPMOD64 => Rule::Fill(Slot::Module),
        elf::R_X86_64_RELATIVE | elf::R_X86_64_RELATIVE64 => sum(Term::Base, Origin::Zero, Any(8)),
        elf::R_X86_64_64 => sum(Term::Symbol, Origin::Zero, Any(8)),
        elf::R_X86_64_32 => sum(Term::Symbol, Origin::Zero, Unsigned(4)),
        elf::R_X86_64_32S => sum(Term::Symbol, Origin::Zero, Signed(4)),
        elf::R_X86_64_16 => sum(Term::Symbol, Origin::Zero, Any(2)),
        elf::R_X86_64_8 => sum(Term::Symbol, Origin::Zero, Any(1)),
        elf::R_X86_64_PC64 => sum(Term::Symbol, Origin::Place, Any(8)),
        elf::R_X86_64_PC32 => sum(Term::Symbol, Origin::Place, Signed(4)),
        elf::R_X86_64_PC16 => sum(Term::Symbol, Origin::Place, Signed(2)),
        elf::R_X86_64_PC8 => sum(Term::Symbol, Origin::Place, Signed(1)),
        elf::R_X86_64_PLT32 => sum(Term::Callee, Origin::Place, Signed(4)),
        elf::R_X86_64_PLTOFF64 => sum(Term::Callee, Origin::Table, Any(8)),
        elf::R_X86_64_SIZE32 => sum(Term::Size, Origin::Zero, Unsigned(4)),
        elf::R_X86_64_SIZE64 => sum(Term::Size, Origin::Zero, Any(8)),
        elf::R_X86_64_GOTOFF64 => sum(Term::Symbol, Origin::Table, Any(8)),
        elf::R_X86_64_GOTPC32 => sum(Term::Table, Origin::Place, Signed(4)),
        elf::R_X86_64_GOTPC64 => sum(Term::Table, Origin::Place, Any(8)),
        elf::R_X86_64_GOT32 => sum(Term::Slot(Slot::Address), Origin::Table, Signed(4)),
        elf::R_X86_64_GOT64 | elf::R_X86_64_GOTPLT64 => sum(Term::Slot(Slot::Address), Origin::Table, Any(8)),
        elf::R_X86_64_GOTPCREL64 => sum(Term::Slot(Slot::Address), Origin::Place, Any(8)),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => near(Slot::Address),
        elf::R_X86_64_GOTTPOFF => near(Slot::ThreadOffset),
        elf::R_X86_64_TLSGD => near(Slot::ModuleAndOffset),
        elf::R_X86_64_TLSLD => near(Slot::ModuleAndZero),
        elf::R_X86_64_GOTPC32_TLSDESC => near(Slot::Descriptor),
        elf::R_X86_64_DTPOFF32 => sum(Term::ThreadLocal, Origin::Module, Signed(4)),
        elf::R_X86_64_DTPOFF64 => sum(Term::ThreadLocal, Origin::Module, Any(8)),
        elf::R_X86_64_TPOFF32 => sum(Term::ThreadLocal, Origin::Thread, Signed(4)),
        elf::R_X86_64_TPOFF64 => sum(Term::ThreadLocal, Origin::Thread, Any(8)),
        _ => return None,
    })
}
