//! An Azure Queue Storage emulator.
mod auth;
mod queue;
mod wire;
pub use wire::Operation;
