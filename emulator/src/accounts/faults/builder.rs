//! The library's typed way to write a fault rule.

use std::time::Duration;

use super::rule::{EffectName, FaultCode, Rule};
use crate::{
    azure::{Operation, ServiceKind},
    text::Span,
};

/// A rule that makes matching requests misbehave. Unless narrowed, it matches every request
/// to the Queue service, and fires until it is removed.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Fault(pub(crate) Rule);

impl Fault {
    fn new(effect: EffectName) -> Self {
        Self(Rule {
            effect,
            operation: None,
            queue: None,
            container: None,
            table: None,
            service: None,
            code: None,
            delay: None,
            rate: None,
            times: None,
            probability: None,
            seed: None,
        })
    }

    /// Answers with an error instead of performing the operation.
    pub fn error(code: FaultCode) -> Self {
        Self(Rule { code: Some(code), ..Self::new(EffectName::Error).0 })
    }

    /// Waits, then performs the operation.
    pub fn delay(delay: Duration) -> Self {
        Self(Rule { delay: Some(Span(delay)), ..Self::new(EffectName::Delay).0 })
    }

    /// Closes the connection instead of performing the operation.
    pub fn disconnect() -> Self {
        Self::new(EffectName::Disconnect)
    }

    /// Performs the operation, then closes the connection without an answer.
    pub fn drop_reply() -> Self {
        Self::new(EffectName::DropReply)
    }

    /// Answers `ServerBusy` to requests beyond this many a second for one queue, container or table.
    pub fn throttle(rate: u32) -> Self {
        Self(Rule { rate: Some(rate), ..Self::new(EffectName::Throttle).0 })
    }

    /// Delivers the messages of a Get Messages call once more, even if they are deleted in between.
    pub fn duplicate() -> Self {
        Self::new(EffectName::Duplicate)
    }

    /// Makes Get Messages pick at random among the first 32 visible messages.
    pub fn reorder() -> Self {
        Self::new(EffectName::Reorder)
    }

    /// Ends a page of a Table query early, or before its first entity, and gives a continuation.
    pub fn short_page() -> Self {
        Self::new(EffectName::ShortPage)
    }

    /// Matches only this operation.
    pub fn operation(self, operation: Operation) -> Self {
        Self(Rule { operation: Some(operation), ..self.0 })
    }

    /// Matches only queues whose name fits this pattern, which may hold `*` and `?`.
    pub fn queue(self, pattern: &str) -> Self {
        Self(Rule { queue: Some(pattern.into()), ..self.0 })
    }

    /// Matches requests to the Blob service instead. A Blob operation or a container implies this.
    pub fn blob_service(self) -> Self {
        Self(Rule { service: Some(ServiceKind::Blob), ..self.0 })
    }

    /// Matches only containers whose name fits this pattern, which may hold `*` and `?`.
    pub fn container(self, pattern: &str) -> Self {
        Self(Rule { container: Some(pattern.into()), ..self.0 })
    }

    /// Matches requests to the Table service instead. A Table operation or a table implies this.
    pub fn table_service(self) -> Self {
        Self(Rule { service: Some(ServiceKind::Table), ..self.0 })
    }

    /// Matches only tables whose name, in any case, fits this pattern, which may hold `*` and `?`.
    pub fn table(self, pattern: &str) -> Self {
        Self(Rule { table: Some(pattern.into()), ..self.0 })
    }

    /// Fires at most this often.
    pub fn times(self, times: u64) -> Self {
        Self(Rule { times: Some(times), ..self.0 })
    }

    /// Fires for this share of the matching requests, the same ones for the same `seed`.
    pub fn probability(self, probability: f64, seed: u64) -> Self {
        Self(Rule { probability: Some(probability), seed: Some(seed), ..self.0 })
    }
}
