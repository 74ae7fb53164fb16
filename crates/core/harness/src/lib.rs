//! Compiles a program to machine code that leaks just what the program does, beside the code that it calls.
//!
//! Its expressions go through the terms of `twinproof_ir`. Each of its instructions has an address, and a [`Place`] that
//! says what it stands for. The checker compiles a program again, so this crate is trusted. [`inline`] goes the other way.

mod bounds;
mod choices;
mod code;
mod inline;
mod layout;
mod results;
mod statements;
mod terms;
mod writer;

use twinproof_budget::Budget;
use twinproof_machine::Task;
use twinproof_model::compiled::{Compiled, Library};
use twinproof_model::{Expr, Halt, Pairs, Property, SiteKind, Type, VarId};
use twinproof_source::{Diagnostic, Span};

pub use crate::choices::chosen_value;
pub use crate::inline::inline;
pub use crate::layout::variable_near;

/// The address of the first place.
const CODE: u64 = 0x6000_0000_0000;

#[derive(Clone)]
pub struct Harness {
    pub task: Task,
    places: Vec<Place>,
    /// Of the variables.
    addresses: Vec<u64>,
    is_about_values: bool,
}

/// What an instruction of a harness stands for.
#[derive(Clone, Debug)]
pub struct Place {
    pub span: Span,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// It leaks a value of this type, as the program does.
    Site(SiteKind, Type),
    /// It leaks what is visible.
    Observation,
    /// It requests a value of this type, for a variable or an element of one.
    Choice { variable: Option<VarId>, ty: Type },
    /// Anything else. What leaks here is no leak of the program.
    Work,
}

/// The code that a claim is about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// With the values that are visible, or none for constant time.
    Program(&'a Pairs, &'a [Expr], Option<&'a Library>),
    Executable(&'a str, &'a Task),
}

impl<'a> Subject<'a> {
    pub fn of(property: &'a Property) -> Option<Self> {
        match property {
            Property::ConstantTime(claim) => Some(Self::Program(&claim.pairs, &[], None)),
            Property::Noninterference(claim) => Some(Self::Program(&claim.pairs, &claim.visible, None)),
            Property::Compiled(claim) => Some(match &**claim {
                Compiled::Harness(pairs, visible, library) => Self::Program(pairs, visible, library.as_ref()),
                Compiled::Executable(name, task) => Self::Executable(name, task),
            }),
            _ => None,
        }
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Program(pairs, ..) => pairs.system.name(),
            Self::Executable(name, _) => name,
        }
    }

    pub fn pairs(self) -> Option<&'a Pairs> {
        if let Self::Program(pairs, ..) = self { Some(pairs) } else { None }
    }

    pub fn visible(self) -> &'a [Expr] {
        if let Self::Program(_, visible, _) = self { visible } else { &[] }
    }

    /// A program whose data does not fit is [`Halt::Refused`].
    pub fn compile(self, budget: &Budget) -> Result<Harness, Halt> {
        match self {
            Self::Program(pairs, visible, library) => statements::compile(pairs, visible, library, budget),
            Self::Executable(_, task) => {
                Ok(Harness { task: task.clone(), places: Vec::new(), addresses: Vec::new(), is_about_values: false })
            }
        }
    }

    /// For each of [`Pairs::doubts`], code with a leak at a [`Role::Observation`] if the secret can differ.
    pub fn doubts(self, budget: &Budget) -> Result<Vec<(VarId, Harness)>, Halt> {
        let Self::Program(pairs, _, library) = self else { return Ok(Vec::new()) };
        let each = pairs.doubts().into_iter().map(|(secret, claim)| {
            statements::compile(&claim.pairs, &claim.visible, library, budget).map(|harness| (secret, harness))
        });
        each.collect()
    }
}

impl Harness {
    /// `None` for an instruction of compiled code.
    pub fn place(&self, instruction: u64) -> Option<&Place> {
        self.places.get(usize::try_from(instruction.checked_sub(CODE)?).ok()?)
    }

    /// Whether a leak at an instruction refutes the claim.
    pub fn counts(&self, instruction: u64) -> bool {
        match self.place(instruction).map(|place| &place.role) {
            Some(Role::Observation) => true,
            None | Some(Role::Site(..)) => !self.is_about_values,
            Some(_) => false,
        }
    }
}

fn refusal(span: Span, message: impl Into<String>, help: &str) -> Halt {
    Halt::Refused(Diagnostic::new(span, message).help(help).into())
}

fn too_large(span: Span) -> Halt {
    refusal(span, "this is too large to run beside compiled code", "split it into several statements")
}
