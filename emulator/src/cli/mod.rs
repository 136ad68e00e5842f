//! The command line. It owns the runtime, the signals and the log.

mod choices;
mod client;
mod exec;
mod flags;
mod identity;
mod logger;
mod mischief;
mod program;
mod repair;
mod serve;
pub(crate) mod signals;
mod verdict;

use std::{env, ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::program::Program;
use crate::client::sink::STDERR;

/// An Azure Queue Storage emulator, with Blob and Table for queue apps. Without a command, it starts the server.
#[derive(Parser)]
#[command(
    name = "linarite",
    version,
    disable_version_flag = true,
    args_conflicts_with_subcommands = true,
    args_override_self = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the version
    #[arg(short, long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
    #[command(flatten)]
    serve: serve::Serve,
}

// Deferred, so that starting the server builds no flags but its own.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a command against a private in-memory emulator
    Exec(Box<exec::Exec>),
    /// Save what is whole in a damaged data folder
    Repair(repair::Repair),
    #[command(flatten)]
    Client(Box<client::Command>),
}

/// The `linarite` binary. Not part of the library's API.
#[doc(hidden)]
#[must_use]
pub fn main() -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().collect();
    let program = Program::of(&mut arguments);
    let outcome = run(parse(arguments, program), program);
    log::logger().flush();
    let status = outcome.unwrap_or_else(|error| {
        STDERR.push_last(&format!("linarite: {error:#}\n"));
        ExitCode::FAILURE
    });
    STDERR.flush_while_read();
    status
}

fn parse(mut arguments: Vec<OsString>, program: Program) -> Cli {
    let mut command = Cli::command();
    // A variable that no server could use must not stop a command that is told where to go.
    if arguments.get(1).is_some_and(|word| command.find_subcommand(word).is_some()) {
        command = command.mut_args(|flag| flag.env(None));
    } else {
        program.drop_stray_words(&mut arguments, &command);
    }
    Cli::from_arg_matches(&command.get_matches_from(arguments)).unwrap_or_else(|error| error.exit())
}

fn run(cli: Cli, program: Program) -> Result<ExitCode> {
    match cli.command {
        None => block_on(cli.serve.run(program))?.map(|()| ExitCode::SUCCESS),
        Some(Command::Exec(exec)) => block_on(exec.run())?,
        Some(Command::Repair(repair)) => repair.run().map(|()| ExitCode::SUCCESS),
        Some(Command::Client(command)) => block_on(Box::pin(command.run(Cli::command)))?,
    }
}

/// One thread serves all connections: a request takes microseconds, less than handing it to
/// another thread would.
fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(outcome)
}
