//! Runs the resolvers of ifuncs and then the constructors, on the plain interpreter.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, elf};
use twinproof_budget::Budget;
use twinproof_machine::{Ending, Hook, Image, LeakKind, Obstacle, Reg, Request, State};

use super::error::{Error, Problem};
use super::file::{File, Kind, Section};
use super::memory::Memory;
use super::stubs::Stubs;
use super::unit::{Unit, frame};
use crate::layout::{STACK, STACK_POINTER};
use crate::libc;
use crate::x86::convention;

/// For all that runs at the start together, in jumps and accesses to memory.
const MAX_STEPS: u64 = 50_000_000;

/// The index of a unit, and the address of a function.
type Constructor = (usize, u64);

/// In the order in which they run: those of a shared object after those that it needs, then the program's.
pub(super) fn constructors(
    units: &[Unit],
    needs: &[BTreeSet<usize>],
    memory: &mut Memory,
) -> Result<Vec<Constructor>, Error> {
    let is_shared = |unit: &usize| units[*unit].file.kind == Kind::Shared;
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<_> = (0..units.len()).filter(is_shared).map(|unit| (unit, false)).collect();
    while let Some((unit, is_ready)) = pending.pop() {
        if is_ready {
            order.push(unit);
        } else if seen.insert(unit) {
            pending.push((unit, true));
            pending.extend(needs[unit].iter().copied().filter(is_shared).map(|needed| (needed, false)));
        }
    }
    order.extend((0..units.len()).filter(|unit| !is_shared(unit)));

    let mut all = Vec::new();
    for index in order {
        let found = constructors_of(&units[index], memory).map_err(|problem| problem.of(units[index].name()))?;
        all.extend(found.into_iter().map(|(turn, function)| (turn, (index, function))));
    }
    all.sort_by_key(|&(turn, _)| turn);
    Ok(all.into_iter().map(|(_, constructor)| constructor).collect())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    BeforeLibraries,
    Library,
    /// The `.init` of an object file.
    Fragment,
    Priority(u32),
    Program,
}

fn constructors_of(unit: &Unit, memory: &mut Memory) -> Result<Vec<(Turn, u64)>, Problem> {
    let Unit { file, placement, .. } = unit;
    let usual = if file.kind == Kind::Shared { Turn::Library } else { Turn::Program };
    let mut found = Vec::from_iter(file.dynamic(elf::DT_INIT)?.map(|init| (usual, placement.base.wrapping_add(init))));
    for (index, section) in file.sections.iter().enumerate() {
        if let [before @ [_, ..], _] = frame(file, section) {
            found.push((Turn::Fragment, placement.section(index, section).wrapping_sub(before.len() as u64)));
        }
        let turn = match section.sh_type(LE) {
            elf::SHT_PREINIT_ARRAY => Turn::BeforeLibraries,
            kind if kind == elf::SHT_INIT_ARRAY || file.section_name(section).starts_with(b".init_array") => {
                priority(file, section).map_or(usual, Turn::Priority)
            }
            _ => continue,
        };
        let (start, count) = (placement.section(index, section), section.data(LE, file.data)?.len() as u64 / 8);
        for entry in 0..count {
            found.push((turn, memory.word(start.wrapping_add(8 * entry))?));
        }
    }
    Ok(found)
}

fn priority(file: &File, section: &Section) -> Option<u32> {
    let digits = file.section_name(section).strip_prefix(b".init_array.").filter(|_| file.kind == Kind::Object)?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Halts a run that the image could not stand for.
#[derive(Default)]
struct Watch {
    steps: u64,
    complaint: Option<&'static str>,
}

impl Watch {
    fn halt(&mut self, complaint: &'static str) -> ControlFlow<()> {
        self.complaint = Some(complaint);
        ControlFlow::Break(())
    }
}

impl Hook for Watch {
    fn request(&mut self, request: Request, _: u64, _: u64, _: &mut [u8]) -> ControlFlow<()> {
        match request {
            Request::Secret => self.halt("makes a secret, which only the code under test can"),
            Request::Public => self.halt("asks for randomness or the time, which only the code under test can"),
            Request::Declassify => ControlFlow::Continue(()),
        }
    }

    fn leak(&mut self, _: LeakKind, _: u64, _: u64, _: &[u64]) -> ControlFlow<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS { self.halt(TOO_LONG) } else { ControlFlow::Continue(()) }
    }
}

const TOO_LONG: &str = "runs for too long";

/// The image as these functions leave it.
pub(super) fn run(
    image: Image,
    stubs: &Stubs,
    constructors: &[Constructor],
    units: &[Unit],
    budget: &Budget,
) -> Result<Image, Error> {
    let (mut state, mut watch, end) = (State::new(&image), Watch::default(), libc::entry(libc::END));
    // A loop of plain jumps shows the watch nothing.
    let fuelled = budget.with_fuel(MAX_STEPS);
    let mut call = |role: &str, unit: usize, function: u64| {
        convention::prepare_call(&mut state, STACK_POINTER, &libc::MAIN_ARGUMENTS, end);
        let complaint = match state.run(function, &fuelled, &mut watch) {
            Ok(Ending::End) if state.instruction == end => return Ok(state.get(convention::RESULT)),
            Ok(_) => watch.complaint.unwrap_or("ends the program").to_owned(),
            Err(Obstacle::Fault(_, text) | Obstacle::Unsupported(_, text)) => text,
            Err(Obstacle::Stopped(_)) => budget.status().map(|()| TOO_LONG.to_owned())?,
        };
        let [function, place] = [function, state.instruction].map(|address| describe(&image, address));
        let place = if place == function { String::new() } else { format!(" in {place}") };
        Err(Problem(format!("its {role} {function} cannot be run:{place} it {complaint}")).of(units[unit].name()))
    };
    for (unit, resolver, choice) in stubs.ifuncs() {
        let function = call("ifunc resolver", unit, resolver)?;
        choice.get_or_init(|| function);
    }
    for &(unit, function) in constructors {
        call("constructor", unit, function)?;
    }
    state.memory.forget(STACK.start);
    let asked = (Reg::ASKED_FOR_PROCESSOR, state.get(Reg::ASKED_FOR_PROCESSOR));
    Ok(Image { segments: state.memory.segments(), registers: [&image.registers[..], &[asked]].concat(), ..image })
}

fn describe(image: &Image, address: u64) -> String {
    let frame = image.code.frames(address).pop().unwrap_or_default();
    match (frame.function, frame.binary) {
        (Some(function), _) => format!("`{function}`"),
        (None, Some((file, offset))) => format!("{file}+{offset:#x}"),
        (None, None) => format!("{address:#x}"),
    }
}
