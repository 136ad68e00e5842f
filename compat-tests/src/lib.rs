//! What black-box tests of the `linarite` binary share: a server process and a raw HTTP client.
//!
//! Nothing here uses the product's code, so a mistake cannot cancel itself out on both sides.

#![allow(
    clippy::missing_panics_doc,
    clippy::must_use_candidate,
    clippy::return_self_not_must_use,
    reason = "a panic is how a test helper reports failure, and many calls are made for effect"
)]

mod client;
mod response;
mod server;

pub use client::{ACCOUNT, Client, KEY, Message, Request, encode, sign};
pub use response::Response;
#[cfg(unix)]
pub use rustix::process::Signal;
pub use server::{PATIENCE, Server, WITH_BLOB, WITH_TABLE, actor, binary, command, wait_until};
