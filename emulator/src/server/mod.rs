//! Listeners, connections and their limits, and the library's embedded emulator.

mod config;
mod connection;
mod date;
mod door;
mod embedded;
mod environment;
mod lifecycle;
mod looking;
mod ports;
mod side_thread;
mod sights;
mod tape;
pub(crate) mod tls;
mod trust;
mod watched;

pub(crate) use self::{
    config::{Config, Duty, IDLE_TIMEOUT, IdentitySetup, Port},
    environment::Environment,
    lifecycle::Server,
};
pub use self::{
    embedded::{Builder, Emulator, Error},
    looking::FaultHandle,
    sights::{Event, Message, Poison, Request},
};
