//! The `twinproof` command.

mod certify;
mod check;
mod descriptor;
mod escaping;
mod export;
mod guard;
mod lsp;
mod machine;
mod monitor;
mod options;
mod output;
mod pace;
mod play;
mod progress;
mod repair;
mod restart;
mod schema;
mod series;
mod simulate;
mod solve;
mod uri;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use twinproof::Error;

/// Tells whether a system can leak a secret, and more generally whether its runs relate as they must.
#[derive(Parser)]
#[command(name = "twinproof", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Tells on standard error which methods run and how far they are. Twice, it also shows the lowered models
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

const EXIT_CODES: &str = "Exit codes: 0 all checks hold, 1 one is violated, 3 none is violated and one is unknown,
2 bad input or usage, 4 an internal error.";

#[derive(Subcommand)]
enum Command {
    /// Decides checks, and shows an attack on each that is violated
    Check(check::Arguments),
    /// Verifies stored evidence against the model, without any engine
    Certify(certify::Arguments),
    /// Prints random runs of a model, or lets you choose its steps
    Simulate(simulate::Arguments),
    /// Solves a parity game in PGSolver's format
    Solve(solve::Arguments),
    /// Lets you play the losing side of a mu-calculus check against the winning strategy
    Play(play::Arguments),
    /// Writes a system, the game of a check, or the observations that reveal a secret
    ///
    /// With -e or --only it writes that check's game, or for opacity the automaton of all revealing observations.
    Export(export::Arguments),
    /// Reads observed events, and tells after each what the attacker of an opacity check knows
    Monitor(monitor::Arguments),
    /// Makes an opacity check hold, by the supervisor that forbids least
    Repair(repair::Arguments),
    /// Serves an editor by the language server protocol
    Lsp(lsp::Arguments),
    /// Prints the JSON schema of results or evidence
    Schema(schema::Arguments),
    /// Prints the completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success = 0,
    /// A check is violated, or evidence is refused.
    Failure = 1,
    BadInput = 2,
    Unknown = 3,
    Internal = 4,
}

fn run(command: Command) -> Result<Exit, Error> {
    if matches!(command, Command::Simulate(_) | Command::Play(_)) {
        output::end_with_the_reader();
    }
    match command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Certify(arguments) => certify::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Solve(arguments) => solve::run(&arguments),
        Command::Play(arguments) => play::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Monitor(arguments) => monitor::run(&arguments),
        Command::Repair(arguments) => repair::run(&arguments),
        Command::Lsp(_) => lsp::run(),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "twinproof", &mut script);
            output::emit(|out| out.write_all(&script)).map(|()| Exit::Success)
        }
    }
}

fn main() -> ExitCode {
    let Arguments { command, verbose } = Arguments::parse();
    if verbose > 0 {
        let level = if verbose == 1 { tracing::Level::INFO } else { tracing::Level::DEBUG };
        let log = tracing_subscriber::fmt().with_max_level(level).with_level(false).with_target(false);
        log.with_timer(tracing_subscriber::fmt::time::uptime()).with_writer(std::io::stderr).init();
    }
    output::survive_size_limits();
    exit_code(std::panic::catch_unwind(|| run(command))).into()
}

/// Reports the error of a command, if it has one.
fn exit_code(result: std::thread::Result<Result<Exit, Error>>) -> u8 {
    let exit = result.unwrap_or_else(|_| Err(Error::Internal("the program panicked".into()))).unwrap_or_else(|error| {
        output::complain(&error.styled());
        match error {
            Error::Input { .. } => Exit::BadInput,
            Error::Stopped(_) => Exit::Unknown,
            Error::Internal(_) => Exit::Internal,
        }
    });
    exit as u8
}
