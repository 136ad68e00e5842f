//! Triggers, the Functions host and the client commands, each run as a real process.
//!
//! Commands are played by `src/bin/actor.rs`, and HTTP handlers by Python, which must be on the path.

mod access;
mod blobs;
mod control;
mod delivery;
mod failures;
mod functions;
mod handlers;
mod looking;
mod poison;
mod queues;
mod scene;
mod sending;
#[cfg(unix)]
mod stopping;
mod targets;
mod webhook;
#[cfg(windows)]
mod windows;
