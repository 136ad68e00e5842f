//! Runs a handler for each message of a queue, by the rules of the Azure Functions trigger.

mod attempt;
mod command;
pub(crate) mod functions;
mod handler;
mod host;
mod job;
mod last_words;
mod listener;
mod options;
pub(crate) mod process;
mod state;
mod subscription;
mod webhook;

pub(crate) use self::{
    command::Command,
    handler::Handler,
    host::Host,
    listener::Listener,
    options::{ListenerOptions, MIN_POLLING_INTERVAL},
    webhook::Webhook,
};
