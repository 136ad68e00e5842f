//! Replacing the data folder's files with a snapshot, and when that is worth doing.

use std::time::Duration;

use super::Engine;
use crate::{
    accounts::StoredSize,
    disk::{DiskError, Draft, Journal, SLACK_BYTES},
};

/// With room to spare, a folder smaller than this is not worth compacting.
const MIN_COMPACTION_BYTES: u64 = 16 << 20;
/// The wait after a failed compaction. It doubles, since each try may fill the disk for a moment.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);
/// The longest wait while writes are refused.
const URGENT_RETRY_AFTER: Duration = Duration::from_secs(4);

/// Changes with every write and every expiry.
#[derive(Clone, Copy, PartialEq)]
struct Counters {
    appended: u64,
    memory: u64,
}

/// The folder's size, and how much had been appended when that was measured.
#[derive(Clone, Copy)]
struct Measurement {
    bytes: u64,
    appended: u64,
}

struct Failure {
    /// As an uptime.
    at: Duration,
    wait: Duration,
    cause: String,
}

/// The folder on its disk, in bytes.
struct Usage {
    free: u64,
    size: u64,
    live: StoredSize,
}

impl Usage {
    fn dead(&self) -> u64 {
        self.size.saturating_sub(self.live.bytes)
    }

    /// A snapshot is written before the files that it replaces can go.
    fn can_compact(&self) -> bool {
        self.free >= self.live.bytes + SLACK_BYTES / 2
    }

    fn is_worth_compacting(&self) -> bool {
        self.can_compact() && self.dead() > (self.live.bytes / 16).max(SLACK_BYTES / 2)
    }

    /// Whether half of the room for dead bytes is used up.
    fn is_tight(&self) -> bool {
        self.dead() + self.live.bytes + 2 * SLACK_BYTES > self.free
    }

    /// Room for a snapshot, or else for deleting messages until one fits.
    fn reserve(&self) -> u64 {
        if self.is_worth_compacting() { self.live.bytes } else { self.live.bytes_to_drain }
    }
}

/// Decides when to compact, and how much of the disk to keep free for it.
#[derive(Default)]
pub(super) struct Compactor {
    measurement: Option<Measurement>,
    is_running: bool,
    /// What the last compaction began with. Until that changes, another is no use.
    compacted: Option<Counters>,
    failure: Option<Failure>,
}

impl Compactor {
    /// Whether a compaction should begin now, which [`Self::finish`] must then hear the end of.
    pub(super) fn begin(&mut self, engine: &Engine) -> bool {
        let (journal, commons) = (engine.journal(), &engine.commons);
        let counters =
            Counters { appended: journal.bytes_appended(), memory: commons.memory.used() as u64 };
        let usage = self.usage(engine, counters);
        let has_refused = journal.budget(usage.free, usage.reserve());

        let is_urgent = journal.is_untrusted()
            || usage.is_worth_compacting() && (usage.is_tight() || has_refused);
        let is_large =
            usage.can_compact() && usage.size > MIN_COMPACTION_BYTES.max(2 * counters.memory);
        let has_waited = self.failure.as_ref().is_none_or(|Failure { at, wait, .. }| {
            let wait = if is_urgent { URGENT_RETRY_AFTER.min(*wait) } else { *wait };
            commons.world.clock.uptime() >= *at + wait
        });
        let is_due = !self.is_running
            && has_waited
            && (journal.is_untrusted()
                || (is_urgent || is_large) && self.compacted != Some(counters));
        if is_due {
            (self.is_running, self.compacted) = (true, Some(counters));
        }
        is_due
    }

    fn usage(&mut self, engine: &Engine, Counters { appended, memory }: Counters) -> Usage {
        let journal = engine.journal();
        let measured = *self.measurement.get_or_insert_with(|| Measurement {
            bytes: journal.bytes_on_disk().unwrap_or(0),
            appended,
        });
        let (free, size) = (journal.free_bytes(), measured.bytes + appended - measured.appended);
        // Adding up every queue is for a disk on which the exact size matters.
        let is_roomy = free / 4 > size.max(memory).max(MIN_COMPACTION_BYTES);
        let live = if is_roomy {
            StoredSize { bytes: memory, bytes_to_drain: memory }
        } else {
            engine.every_account().iter().map(|holdings| holdings.stored_size()).sum()
        };
        Usage { free, size, live }
    }

    pub(super) fn finish(&mut self, engine: &Engine, outcome: Result<(), String>) {
        (self.measurement, self.is_running) = (None, false);
        let before = self.failure.take();
        let Err(cause) = outcome else { return };
        if before.as_ref().is_none_or(|before| before.cause != cause) {
            log::error!("compaction failed and will be tried again: {cause}");
        }
        let wait = before.map_or(RETRY_AFTER, |before| MAX_RETRY_AFTER.min(2 * before.wait));
        self.failure = Some(Failure { at: engine.commons.world.clock.uptime(), wait, cause });
        self.compacted = None;
    }
}

impl Engine {
    pub(super) fn journal(&self) -> &Journal {
        self.commons.journal.as_ref().expect("upkeep runs only with a data folder")
    }

    /// Starts a new journal, then copies all state while requests go on. The copy is blurred, and
    /// replaying the new journal over it sets it right. `step` is called, with no lock held,
    /// wherever the files have changed.
    pub(super) fn compact(&self, mut step: impl FnMut()) -> Result<(), DiskError> {
        let journal = self.journal();
        // Waits its turn, since under a stream of resets the lock is never free.
        let staging = self.staging.lock();
        let generation = journal.rotate()?;
        drop(staging);
        self.drop_lost_blobs();

        let mut draft = journal.draft()?;
        draft.push(&self.commons.timeline.to_record());
        self.imported.copy_into(&mut draft);
        let mut pause = |draft: &mut Draft<'_>| {
            draft.write_if_full()?;
            step();
            // Stopping cannot wait for a snapshot, unless nothing else holds the data.
            let may_stop = journal.is_closing() && !journal.is_untrusted();
            if may_stop { Err(DiskError::Closing) } else { Ok(()) }
        };
        let accounts = self.every_account();
        accounts.iter().try_for_each(|holdings| holdings.copy_into(&mut draft, &mut pause))?;
        journal.install(draft, generation, step)
    }
}
