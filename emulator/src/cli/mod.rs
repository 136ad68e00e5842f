//! The command line. It owns the runtime, the signals and the log.

mod client;
mod exec;
mod flags;
mod logger;
mod repair;
mod serve;
pub(crate) mod signals;

use std::{env, ffi::OsString, path::Path, process::ExitCode};

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

/// An Azure Queue Storage emulator. Without a command, it starts the server.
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

#[derive(Subcommand)]
enum Command {
    /// Run a command against a private in-memory emulator
    Exec(Box<exec::Exec>),
    /// Save what is whole in a damaged data folder
    Repair(repair::Repair),
    #[command(flatten)]
    Client(Box<client::Command>),
}

/// The name that the binary runs under.
#[derive(Clone, Copy, PartialEq)]
enum Program {
    Linarite,
    Azurite,
    AzuriteQueue,
}

impl Program {
    /// Looks at the binary's own name, then at the first argument, which it removes if it is one.
    fn of(arguments: &mut Vec<OsString>) -> Self {
        let named = |name: Option<&std::ffi::OsStr>| match name?.to_str()? {
            "azurite" => Some(Self::Azurite),
            "azurite-queue" => Some(Self::AzuriteQueue),
            _ => None,
        };
        if let Some(program) = named(arguments.get(1).map(OsString::as_os_str)) {
            arguments.remove(1);
            return program;
        }
        named(arguments.first().and_then(|path| Path::new(path).file_stem()))
            .unwrap_or(Self::Linarite)
    }

    /// The Azurite services whose lines it prints.
    fn services(self) -> &'static [&'static str] {
        match self {
            Self::Linarite => &[],
            Self::Azurite => &["Blob", "Queue", "Table"],
            Self::AzuriteQueue => &["Queue"],
        }
    }
}

/// The `linarite` binary. Not part of the library's API.
#[doc(hidden)]
#[must_use]
pub fn main() -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().collect();
    let program = Program::of(&mut arguments);
    let outcome = run(Cli::parse_from(arguments), program);
    log::logger().flush();
    outcome.unwrap_or_else(|error| {
        eprintln!("linarite: {error:#}");
        ExitCode::FAILURE
    })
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
