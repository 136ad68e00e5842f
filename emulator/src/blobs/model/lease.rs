//! The lease on a blob or container, and what each request does to it.

use std::time::Duration;

use uuid::Uuid;

use crate::azure::{Code, Error, Timestamp};

/// Times are on the server's timeline, which `clock advance` does not move: a holder renews by
/// its own timer, and would lose its lease to a jump.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Lease {
    #[default]
    Available,
    Held {
        id: Uuid,
        term: LeaseTerm,
        until: Timestamp,
    },
    Broken {
        id: Uuid,
        at: Timestamp,
    },
}

/// In seconds; `None` is for ever.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LeaseTerm(pub(crate) Option<u8>);

impl LeaseTerm {
    pub(crate) const RULE: &str = "must be 15 to 60 seconds, or -1 for no end";

    pub(crate) fn new(seconds: i64) -> Option<Self> {
        match seconds {
            -1 => Some(Self(None)),
            15..=60 => Some(Self(seconds.try_into().ok())),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LeaseState {
    Available,
    Leased(LeaseTerm),
    Expired,
    Breaking,
    Broken,
}

impl LeaseState {
    pub(crate) fn is_locked(self) -> bool {
        matches!(self, Self::Leased(_) | Self::Breaking)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Available => "available",
            Self::Leased(_) => "leased",
            Self::Expired => "expired",
            Self::Breaking => "breaking",
            Self::Broken => "broken",
        }
    }

    /// Status, state and, while it is leased, duration.
    pub(crate) fn words(self) -> [Option<&'static str>; 3] {
        let duration = match self {
            Self::Leased(LeaseTerm(None)) => Some("infinite"),
            Self::Leased(LeaseTerm(Some(_))) => Some("fixed"),
            _ => None,
        };
        [Some(if self.is_locked() { "locked" } else { "unlocked" }), Some(self.name()), duration]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LeaseAction {
    Acquire(Uuid, LeaseTerm),
    Renew(Uuid),
    Change { from: Uuid, to: Uuid },
    Release(Uuid),
    Break(Option<Duration>),
}

/// What a lease is on, which Azure's errors name.
#[derive(Clone, Copy)]
pub(crate) enum Leased {
    Blob,
    Container,
}

impl Leased {
    fn pick(self, on_blob: Code, on_container: Code) -> Code {
        match self {
            Self::Blob => on_blob,
            Self::Container => on_container,
        }
    }
}

impl Lease {
    pub(crate) fn starting(id: Uuid, term: LeaseTerm, now: Timestamp) -> Self {
        let end = |seconds: u8| now + Duration::from_secs(seconds.into());
        Self::Held { id, term, until: term.0.map_or(Timestamp::NEVER, end) }
    }

    pub(crate) fn id(self) -> Option<Uuid> {
        match self {
            Self::Available => None,
            Self::Held { id, .. } | Self::Broken { id, .. } => Some(id),
        }
    }

    /// When it ends or breaks, or did so.
    pub(crate) fn end(self) -> Option<Timestamp> {
        match self {
            Self::Available => None,
            Self::Held { until: end, .. } | Self::Broken { at: end, .. } => Some(end),
        }
    }

    pub(crate) fn state(self, now: Timestamp) -> LeaseState {
        match self {
            Self::Available => LeaseState::Available,
            Self::Held { term, until, .. } if now < until => LeaseState::Leased(term),
            Self::Held { .. } => LeaseState::Expired,
            Self::Broken { at, .. } if now < at => LeaseState::Breaking,
            Self::Broken { .. } => LeaseState::Broken,
        }
    }

    /// Its state in words, for a refusal. Ids stay out of the logs, as they are what permits.
    fn describe(self, now: Timestamp) -> String {
        let seconds = |later: Timestamp, earlier| later.since(earlier).as_secs();
        match self {
            Self::Available => "there is no lease".into(),
            Self::Held { term: LeaseTerm(None), .. } => "the lease has no end".into(),
            Self::Held { until, .. } if now < until => {
                format!("the lease ends in {} s", seconds(until, now))
            }
            Self::Held { until, .. } => format!("the lease expired {} s ago", seconds(now, until)),
            Self::Broken { at, .. } if now < at => {
                format!("the lease breaks in {} s", seconds(at, now))
            }
            Self::Broken { at, .. } => format!("the lease was broken {} s ago", seconds(now, at)),
        }
    }

    fn refuse(self, code: Code, problem: &str, now: Timestamp) -> Error {
        Error::new(code, format!("{problem}: {}", self.describe(now)))
    }

    pub(crate) fn after(
        self,
        action: LeaseAction,
        now: Timestamp,
        on: Leased,
    ) -> Result<Self, Error> {
        use LeaseAction::{Acquire, Break, Change, Release, Renew};
        let (is_own, is_locked) = (|id| self.id() == Some(id), self.state(now).is_locked());
        let refuse = |code, problem| Err(self.refuse(code, problem, now));
        let not_own = || {
            refuse(
                on.pick(Code::NotBlobsLease, Code::NotContainersLease),
                "the lease id is not the holder's",
            )
        };
        let none = |problem| refuse(on.pick(Code::NoBlobLease, Code::NoContainerLease), problem);
        match (action, self) {
            (Acquire(id, _), _) if is_locked && !is_own(id) => {
                refuse(Code::LeaseAlreadyPresent, "someone else holds it")
            }
            (Acquire(..), Self::Broken { .. }) if is_locked => {
                refuse(Code::LeaseIsBreakingAndCannotBeAcquired, "it cannot be acquired yet")
            }
            (Renew(id) | Release(id), _) if !is_own(id) => not_own(),
            (Acquire(id, term), _) | (Renew(id), Self::Held { term, .. }) => {
                Ok(Self::starting(id, term, now))
            }
            (Renew(_), _) => refuse(Code::LeaseIsBrokenAndCannotBeRenewed, "it cannot be renewed"),
            (Release(_), _) => Ok(Self::Available),

            (Change { .. }, _) if !is_locked => none("there is nothing to change"),
            (Change { from, to }, _) if !is_own(from) && !is_own(to) => not_own(),
            (Change { to, .. }, Self::Held { term, until, .. }) => {
                Ok(Self::Held { id: to, term, until })
            }
            (Change { .. }, _) => {
                refuse(Code::LeaseIsBreakingAndCannotBeChanged, "it cannot be changed")
            }

            (Break(_), Self::Available) => none("there is nothing to break"),
            (Break(None), Self::Held { id, term: LeaseTerm(None), .. }) => {
                Ok(Self::Broken { id, at: now })
            }
            (Break(period), Self::Held { id, until: end, .. } | Self::Broken { id, at: end }) => {
                Ok(Self::Broken { id, at: period.map_or(end, |period| end.min(now + period)) })
            }
        }
    }

    /// For a request that needs no lease, but may name one.
    pub(crate) fn check_id(
        self,
        sent: Option<Uuid>,
        now: Timestamp,
        on: Leased,
    ) -> Result<(), Error> {
        if sent.is_none() {
            return Ok(());
        }
        let (code, problem) = match (self.state(now).is_locked(), sent == self.id()) {
            (true, true) => return Ok(()),
            (true, false) => (
                on.pick(
                    Code::LeaseIdMismatchWithBlobOperation,
                    Code::LeaseIdMismatchWithContainerOperation,
                ),
                "the lease id is not the holder's",
            ),
            (false, true) => (
                on.pick(Code::BlobLeaseLost, Code::ContainerLeaseLost),
                "the lease id is out of date",
            ),
            (false, false) => (
                on.pick(
                    Code::LeaseNotPresentWithBlobOperation,
                    Code::LeaseNotPresentWithContainerOperation,
                ),
                "a lease id was sent",
            ),
        };
        Err(self.refuse(code, problem, now))
    }

    /// For a request that the lease guards. Returns the lease as the request leaves it.
    pub(crate) fn admit(
        self,
        sent: Option<Uuid>,
        now: Timestamp,
        on: Leased,
    ) -> Result<Self, Error> {
        self.check_id(sent, now, on)?;
        match (self.state(now).is_locked(), sent) {
            (true, None) => {
                let code = on.pick(Code::BlobLeaseIdMissing, Code::ContainerLeaseIdMissing);
                Err(self.refuse(code, "no lease id was sent", now))
            }
            (true, Some(_)) => Ok(self),
            (false, _) => Ok(Self::Available),
        }
    }
}
