//! `cargo xtask`: the commands that build, test and benchmark Twinproof from a fresh checkout.

mod bench;

use std::env::consts::EXE_EXTENSION;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const Z3_VERSION: &str = "5.5.0.0";

const USAGE: &str = "usage: cargo xtask run ARGUMENT...   builds twinproof and runs it
       cargo xtask test [ARGUMENT...]  runs the tests
       cargo xtask bench [JOB...] [--seed N] [--inputs FOLDER]...";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two levels down")
}

fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).args(arguments);
    command
}

fn exit_code(command: &mut Command) -> Result<u8> {
    Ok(command.status()?.code().map_or(4, |code| code as u8))
}

/// Z3 from its makers' wheel, which is fetched on first use.
fn z3() -> Result<PathBuf> {
    let folder = target().join(format!("z3-{Z3_VERSION}"));
    let program = folder.join("bin/z3").with_extension(EXE_EXTENSION);
    if !program.is_file() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--upgrade", "--target"]);
        if !exit_code(pip.arg(&folder).arg(format!("z3-solver=={Z3_VERSION}"))).is_ok_and(|code| code == 0) {
            return Err("Z3 could not be fetched, which takes `python3` with `pip`".into());
        }
    }
    Ok(program)
}

/// The optimised binary, with Z3 beside it.
fn build() -> Result<PathBuf> {
    if exit_code(&mut cargo(&["build", "--release", "--package", "twinproof"]))? != 0 {
        return Err("the build failed".into());
    }
    let [binary, beside] =
        ["twinproof", "z3"].map(|name| target().join("release").join(name).with_extension(EXE_EXTENSION));
    // It may be of another version, or not there.
    _ = std::fs::remove_file(&beside);
    std::fs::hard_link(z3()?, beside)?;
    Ok(binary)
}

fn run(arguments: &[String]) -> Result<u8> {
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("run", rest)) => exit_code(Command::new(build()?).args(rest)),
        Some(("test", rest)) => exit_code(cargo(&["test", "--workspace"]).args(rest).env("TWINPROOF_Z3", z3()?)),
        Some(("bench", rest)) => bench::run(rest).map(|()| 0),
        Some((bench::measure::TASK, [limit, program, rest @ ..])) => {
            bench::measure::run_and_report(limit.parse()?, program, rest).map(|()| 0)
        }
        _ => Err(USAGE.into()),
    }
}

fn main() -> ExitCode {
    ExitCode::from(run(&std::env::args().skip(1).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("{error}");
        2
    }))
}
