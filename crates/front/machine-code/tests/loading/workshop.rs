//! Builds files in a temporary folder, and calls their functions.

use std::ops::ControlFlow;
use std::process::Command;
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_machine::{Ending, Hook, LeakKind, Obstacle, Request, State};
use twinproof_machine_code::elf::{self, Linked};
use twinproof_machine_code::x86::abi;

pub type Named = (String, Arc<[u8]>);

pub const SHARED: &str = "-O2 -shared -fPIC";
pub const OBJECT: &str = "-O2 -c";

pub struct Workshop(tempfile::TempDir);

impl Workshop {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Runs a command that makes the file `name`.
    pub fn make(&self, name: &str, command: &str) -> Named {
        let mut words = command.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        (name.to_owned(), std::fs::read(self.0.path().join(name)).unwrap().into())
    }

    pub fn cc(&self, name: &str, flags: &str, source: &str) -> Named {
        self.write("source.c", source);
        self.make(name, &format!("cc -w source.c {flags} -o {name}"))
    }
}

pub fn cc(name: &str, flags: &str, source: &str) -> Named {
    Workshop::new().cc(name, flags, source)
}

pub fn link(files: &[Named]) -> Linked {
    elf::link(files, &Budget::unlimited()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn refusal(files: &[Named]) -> String {
    elf::link(files, &Budget::unlimited()).err().expect("it is refused").to_string()
}

/// What a run showed. Its public inputs are all 0xab.
#[derive(Default, PartialEq)]
pub struct Trace(pub Vec<(LeakKind, u64, u64)>);

impl Hook for Trace {
    fn request(&mut self, _: Request, _: u64, _: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        bytes.fill(0xab);
        ControlFlow::Continue(())
    }

    fn leak(&mut self, kind: LeakKind, instruction: u64, value: u64, _: &[u64]) -> ControlFlow<()> {
        self.0.push((kind, instruction, value));
        ControlFlow::Continue(())
    }
}

pub fn trace(linked: &Linked, function: u64, arguments: &[u64]) -> (Result<u64, Obstacle>, Trace) {
    // There is no code here, so the return to it is a fault.
    const CALLER: u64 = 0x6000_0000_0000;
    let (mut state, mut trace) = (State::new(&linked.image), Trace::default());
    let stack = state.get(abi::RSP) - 8;
    assert_eq!(stack % 16, 8);
    state.set(abi::RSP, stack);
    state.memory.write(stack, &CALLER.to_le_bytes()).unwrap();
    abi::ARGUMENTS.iter().zip(arguments).for_each(|(&register, &value)| state.set(register, value));
    let result = match state.run(function, &Budget::unlimited(), &mut trace) {
        Err(Obstacle::Fault(CALLER, _)) => Ok(state.get(abi::RAX)),
        Err(obstacle) => Err(obstacle),
        Ok(ending) => panic!("{ending:?}"),
    };
    (result, trace)
}

pub fn call(linked: &Linked, name: &str, arguments: &[u64]) -> u64 {
    let (result, _) = trace(linked, linked.function(name, None).unwrap(), arguments);
    result.unwrap_or_else(|obstacle| panic!("{name}: {obstacle:x?}"))
}

/// The obstacle that a call meets, as `fault: ...` or `unsupported: ...`.
pub fn obstacle(linked: &Linked, name: &str, arguments: &[u64]) -> String {
    match trace(linked, linked.function(name, None).unwrap(), arguments).0 {
        Err(Obstacle::Fault(_, text)) => format!("fault: {text}"),
        Err(Obstacle::Unsupported(_, text)) => format!("unsupported: {text}"),
        other => panic!("{name}: {other:?}"),
    }
}

/// What `main` returns.
pub fn run_main(linked: &Linked) -> u32 {
    let task = linked.main().unwrap();
    let mut state = State::new(&task.image);
    assert_eq!(state.run(task.entry, &Budget::unlimited(), &mut Trace::default()), Ok(Ending::End));
    state.get(abi::RAX) as u32
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
