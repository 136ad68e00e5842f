//! Keeps the journal from taking the room that is needed to get rid of it.

use std::io;

use super::{Folder, record::Weight};

/// Room for the partly filled pages of a few files, and for some deletes.
pub(crate) const SLACK_BYTES: u64 = 32 * 1024;

/// With less than this to spare, no room is set aside ahead of need.
const AMPLE_BYTES: u64 = 64 << 20;

/// How records are let into the journal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Room {
    /// They must find room on the disk, and are written at once.
    Asked,
    /// They are part of a reset or import that has been checked as a whole.
    Granted,
    /// They must find room, and may wait there for the other requests of this round. Their caller
    /// awaits [`super::Journal::durable`] before it answers.
    Shared,
}

#[derive(Default)]
pub(super) struct Space {
    /// As last measured, less what has been appended since.
    pub(super) free: u64,
    /// What new data must leave free.
    pub(super) reserve: u64,
    /// Whether a write has been refused since this was last cleared.
    pub(super) has_refused: bool,
}

impl Space {
    /// A disk that fills up takes no more new data, then no more leases, and deletes to the last.
    fn kept_from(&self, weight: Weight) -> Option<u64> {
        match weight {
            Weight::Frees => None,
            Weight::Keeps => Some(SLACK_BYTES),
            Weight::Grows => Some(self.reserve.saturating_add(2 * SLACK_BYTES)),
        }
    }

    pub(super) fn is_ample(&self) -> bool {
        self.free.saturating_sub(self.reserve) >= AMPLE_BYTES
    }

    /// Measures the disk before it refuses.
    pub(super) fn check(&mut self, folder: &Folder, bytes: u64, weight: Weight) -> io::Result<()> {
        if self.kept_from(weight).is_some_and(|kept| self.free < kept.saturating_add(bytes)) {
            self.free = folder.free_bytes();
        }
        self.check_estimate(bytes, weight)
    }

    pub(super) fn check_estimate(&mut self, bytes: u64, weight: Weight) -> io::Result<()> {
        let Some(kept) = self.kept_from(weight) else { return Ok(()) };
        let needed = kept.saturating_add(bytes);
        if self.free >= needed {
            return Ok(());
        }
        self.has_refused = true;
        let [free, needed, kept] = [self.free, needed, kept].map(|bytes| bytes.div_ceil(1024));
        let why = format!(
            "no space left on its disk: {free} KiB are free and this needs {needed} KiB, of which \
             {kept} KiB are kept for deleting and compacting"
        );
        Err(io::Error::new(io::ErrorKind::StorageFull, why))
    }
}
