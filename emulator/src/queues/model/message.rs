//! One message, its pop receipt, and the limits on its text and times.

use std::time::Duration;

use base64_simd::AsOut;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::azure::{Timestamp, random_uuid};

/// Azure's limit, in UTF-8 bytes after XML unescaping.
pub(crate) const MAX_TEXT_BYTES: usize = 64 * 1024;
/// The most messages that one Get or Peek returns.
pub(crate) const MAX_BATCH: usize = 32;
pub(crate) const MAX_VISIBILITY: Duration = Duration::from_hours(7 * 24);
pub(crate) const DEFAULT_TTL: Duration = Duration::from_hours(7 * 24);
/// A lifetime that ends at [`Timestamp::NEVER`] from any start.
pub(crate) const ENDLESS_TTL: Duration = Duration::MAX;
/// The most seconds that the protocol holds. No life goes beyond the year 9999.
pub(crate) const MAX_TTL: Duration = Duration::from_secs(i64::MAX as u64);
/// What a message costs in memory beside its text: the record, its two index entries, and the
/// rounding of the text's allocation.
pub(crate) const MESSAGE_OVERHEAD_BYTES: usize = 120;

/// A message's number of arrival within its queue.
pub(crate) type Seq = u64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Message {
    pub(crate) id: Uuid,
    pub(crate) text: Box<str>,
    pub(crate) inserted_at: Timestamp,
    pub(crate) expires_at: Timestamp,
    pub(crate) lease: Lease,
}

/// The part of a message that Get and Update replace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lease {
    pub(crate) visible_at: Timestamp,
    pub(crate) nonce: u32,
    pub(crate) dequeue_count: u32,
}

/// Whether a receive would find a message, and why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Visible.
    Ready,
    /// Hidden, and never received.
    Delayed,
    /// Hidden, and received before.
    Leased,
}

/// As JSON spells it.
impl std::fmt::Display for State {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Lease {
    pub(crate) fn state(&self, now: Timestamp) -> State {
        if self.visible_at <= now { State::Ready } else { self.hidden_state() }
    }

    pub(super) fn hidden_state(&self) -> State {
        if self.dequeue_count == 0 { State::Delayed } else { State::Leased }
    }
}

impl Message {
    pub(crate) fn new(
        text: Box<str>,
        delay: Duration,
        ttl: Duration,
        now: Timestamp,
        random: &mut fastrand::Rng,
    ) -> Self {
        let id = random_uuid(random);
        let lease = Lease { visible_at: now + delay, nonce: random.u32(..), dequeue_count: 0 };
        Self { id, text, inserted_at: now, expires_at: now + ttl, lease }
    }

    pub(crate) fn footprint(&self) -> usize {
        self.text.len() + MESSAGE_OVERHEAD_BYTES
    }
}

/// The lifetime of a redriven message's copy: a fresh one, and endless if the original's was.
///
/// The server's redrive moves hidden messages too. The command has only the REST protocol, which
/// cannot receive them, so it leaves those that are leased or delayed.
pub(crate) fn redriven_ttl(expires_at: Timestamp) -> Duration {
    if expires_at == Timestamp::NEVER { ENDLESS_TTL } else { DEFAULT_TTL }
}

/// Names the message by `seq`, so that Update and Delete need no index by id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Receipt {
    pub(crate) seq: Seq,
    pub(crate) nonce: u32,
}

impl Receipt {
    /// Gives a receipt the length and the look of Azure's.
    const PREFIX: [u8; 8] = [2, 0, 0, 0, 3, 0, 0, 0];

    pub(crate) fn encode(self) -> [u8; 28] {
        let mut bytes = [0; 20];
        bytes[..8].copy_from_slice(&Self::PREFIX);
        bytes[8..16].copy_from_slice(&self.seq.to_le_bytes());
        bytes[16..].copy_from_slice(&self.nonce.to_le_bytes());
        let mut text = [0; 28];
        _ = base64_simd::STANDARD.encode(&bytes, text[..].as_out());
        text
    }

    /// Reads the decoded bytes of a receipt, if it is one of ours.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (seq, nonce) = bytes.strip_prefix(&Self::PREFIX)?.split_first_chunk()?;
        let nonce = u32::from_le_bytes(nonce.try_into().ok()?);
        Some(Self { seq: Seq::from_le_bytes(*seq), nonce })
    }
}
