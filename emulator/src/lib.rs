//! An Azure Queue Storage emulator, with the Blob and Table storage that queue apps need, that a
//! test can start, steer and throw away.
//!
//! ```
//! use std::time::Duration;
//!
//! use linarite::{Emulator, Fault, FaultCode, Operation};
//!
//! let emulator = Emulator::builder().queue("orders").start()?;
//! // Hand this to the code under test.
//! assert!(emulator.connection_string().contains(emulator.url()));
//!
//! // The next two puts fail with a 503, and a 30-second lease is over at once.
//! emulator.add_fault(Fault::error(FaultCode::ServerBusy).operation(Operation::PutMessage).times(2))?;
//! emulator.advance(Duration::from_secs(31))?;
//!
//! // What did the code leave behind, and what did it do wrong?
//! assert!(emulator.messages("orders")?.is_empty());
//! for finding in emulator.findings() {
//!     println!("{finding}");
//! }
//! emulator.reset()?;
//! # Ok::<(), linarite::Error>(())
//! ```

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "only the command uses some of the server")
)]

mod accounts;
mod auth;
mod azure;
mod blobs;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod client;
mod control;
mod disk;
mod engine;
#[cfg(all(feature = "cli", any(test, fuzzing)))]
pub mod fuzzing;
mod gateway;
mod queues;
mod server;
mod service;
mod tables;
mod text;
#[cfg(feature = "cli")]
mod trigger;
mod world;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::main;
pub use crate::{
    accounts::{
        faults::{Fault, FaultCode},
        findings::{Finding, FindingKind},
    },
    azure::Operation,
    queues::{model::State as MessageState, watch::EventKind},
    server::{Builder, Emulator, Error, Event, FaultHandle, Message, Poison, Request},
};
