//! The commands that talk to a server instead of being one.

mod blob;
mod control;
mod document;
mod functions;
mod health;
mod input;
mod messages;
mod options;
mod output;
mod progress;
mod queue;
mod rearrange;
mod redrive;
mod reports;
mod sas;
mod save;
mod send;
mod trigger;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Subcommand;

use crate::client::console::{ReaderLeft, printable};

/// What a shell reports for a program that wrote to a closed pipe.
const READER_LEFT: u8 = 141;

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Run a command, or post to a URL, for each message of a queue
    Trigger(trigger::Trigger),
    /// Host the queue-triggered functions of a Python, Node.js or custom-handler Functions app
    Functions(functions::Functions),
    /// List, create, delete or clear queues
    Queue(queue::Queue),
    /// Put one message on a queue, or one for each file or line of its input
    Send(send::Send),
    /// Show the first visible messages of a queue, or all, and change nothing
    Peek(messages::Peek),
    /// Receive messages, which hides them for a while or deletes them
    Receive(messages::Receive),
    /// Move the messages of QUEUE-poison back to QUEUE
    Redrive(redrive::Redrive),
    /// Delete one message, hidden or not
    Delete(rearrange::Delete),
    /// Move messages to another queue, as new messages
    Move(rearrange::Transfer),
    /// Copy messages to another queue, as new messages
    Copy(rearrange::Transfer),
    /// Show what has happened to a message, also after it is gone
    History(reports::History),
    /// Show the mistakes that programs have made with the account's queues, and their cures
    Findings(reports::Findings),
    /// Show the account's latest requests, and why some were refused
    Requests(reports::Requests),
    /// List, upload, download or delete blobs, and create or delete containers
    Blob(blob::Blob),
    /// Print a signed URL for a queue or for the account
    Sas(sas::Sas),
    /// Move the account's clock
    Clock(control::Clock),
    /// Make the account's requests fail, stall or repeat
    Fault(control::Fault),
    /// Put the account back to its seed, with real time and no faults
    Reset(control::Reset),
    /// Save the account's queues, containers and tables, with what they hold, as JSON
    Export(control::Export),
    /// Replace all the account's queues, containers and tables with those of an export or a seed file
    Import(control::Import),
    /// Print what happens to messages, as it happens
    Watch(control::Watch),
    /// Exit with 0 if a Linarite answers, and with 1 if none does
    Health(health::Health),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// `whole` describes the whole command line, for completions.
    pub(super) async fn run(self, whole: fn() -> clap::Command) -> Result<ExitCode> {
        self.dispatch(whole).await.or_else(|error| {
            if error.is::<ReaderLeft>() {
                return Ok(READER_LEFT.into());
            }
            // Errors quote servers, files and messages.
            Err(anyhow!(printable(&format!("{error:#}"))))
        })
    }

    async fn dispatch(self, whole: fn() -> clap::Command) -> Result<ExitCode> {
        match self {
            Self::Trigger(trigger) => return trigger.run().await,
            Self::Functions(functions) => return functions.run().await,
            Self::Redrive(redrive) => return redrive.run().await,
            Self::Findings(findings) => return findings.run().await,
            Self::Delete(delete) => delete.run().await?,
            Self::Move(transfer) => transfer.run_move().await?,
            Self::Copy(transfer) => transfer.run_copy().await?,
            Self::History(history) => history.run().await?,
            Self::Requests(requests) => requests.run().await?,
            Self::Queue(queue) => queue.run().await?,
            Self::Send(send) => send.run().await?,
            Self::Peek(peek) => peek.run().await?,
            Self::Receive(receive) => receive.run().await?,
            Self::Blob(blob) => blob.run().await?,
            Self::Sas(sas) => sas.run()?,
            Self::Clock(clock) => clock.run().await?,
            Self::Fault(fault) => fault.run().await?,
            Self::Reset(reset) => reset.run().await?,
            Self::Export(export) => export.run().await?,
            Self::Import(import) => import.run().await?,
            Self::Watch(watch) => watch.run().await?,
            Self::Health(health) => health.run().await?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut whole(), "linarite", &mut script);
                output::write(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
