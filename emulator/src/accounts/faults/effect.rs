//! What a request must do because a fault fired.

use std::time::Duration;

use serde::Serialize;

use super::rule::EffectName;
use crate::azure::Code;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Fail(Code),
    Delay(Duration),
    Disconnect,
    DropReply,
    /// For the service to carry out, as it changes what the operation does.
    InService(ServiceEffect),
}

impl Effect {
    /// Whether it costs the client time, in waiting or in backing off.
    pub(crate) fn hinders(self) -> bool {
        !matches!(self, Self::InService(_))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ServiceEffect {
    Duplicate,
    Reorder { seed: u64 },
    ShortPage { seed: u64 },
}

/// Which rule fired, for the logs.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Fired {
    pub(crate) id: u64,
    pub(crate) effect: EffectName,
}

impl Fired {
    /// Stands for chaos, since the ids of rules start at 1.
    pub(super) const CHAOS: u64 = 0;

    /// Of the refusal that it makes.
    pub(crate) fn cause(self) -> String {
        match self.id {
            Self::CHAOS => "injected by --chaos".into(),
            id => format!("injected by fault rule {id}"),
        }
    }
}

impl std::fmt::Display for Fired {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.id == Self::CHAOS {
            out.write_str("chaos")
        } else {
            write!(out, "fault {}", self.id)
        }
    }
}
