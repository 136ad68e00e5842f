//! Queues and messages as pure data. Time and randomness are arguments.

mod form;
mod message;
mod name;
mod ordered;
pub(crate) mod poison;
mod queue;
mod search;
#[cfg(test)]
mod tests;
mod traffic;

pub use self::message::State;
pub(crate) use self::{
    form::JsonForm,
    message::{
        DEFAULT_TTL, ENDLESS_TTL, Lease, MAX_BATCH, MAX_TEXT_BYTES, MAX_TTL, MAX_VISIBILITY,
        MESSAGE_OVERHEAD_BYTES, Message, Receipt, Seq, redriven_ttl,
    },
    name::QueueName,
    poison::PoisonNote,
    queue::{Change, Counts, Position, Queue, STEP},
    search::Search,
    traffic::{Rates, Traffic, Trend},
};
