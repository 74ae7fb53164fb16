//! The engine against direct readings of the definitions, and the readers of NuSMV models and of formulas through it.

mod arithmetic;
mod quantifiers;
mod shortcuts;
mod smv;

use twinproof_formats::smv::read;
use twinproof_model::System;
use twinproof_source::FileId;

fn machine(text: &str) -> System {
    let kind = read(FileId::default(), text).unwrap_or_else(|error| panic!("{}\n{text}", error.message));
    System::new("M", kind)
}
