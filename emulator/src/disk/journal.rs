//! The journal: every change is taken here before it is applied, and written before it is
//! acknowledged.

use std::{future, io, mem, task::Poll, time::Duration};

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use super::{
    DiskError, Record,
    content_state::ContentState,
    folder::{Folder, Kind},
    litter::Litter,
    record::Weight,
    recover::Recovery,
    segment::Segment,
    space::{Room, Space},
};
use crate::world::files::File;

const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// Heavy traffic is synced early, so that compaction gets its turn before the folder balloons.
const SYNC_BYTES: u64 = 64 << 20;

/// When writes are forced to the disk, so that they outlast a power loss.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Fsync {
    /// Once a second
    #[default]
    Interval,
    /// Before each write is acknowledged
    Always,
}

pub(crate) struct Journal {
    pub(crate) folder: Folder,
    pub(super) litter: Litter,
    pub(super) content: ContentState,
    pub(crate) fsync: Fsync,
    pub(super) tail: Mutex<Tail>,
    /// The generation of the oldest file that counts. Held through a sync or a rotation, so that
    /// no sync overtakes that of the file before. Locked before `tail`.
    pub(super) first: Mutex<u64>,
    work: Condvar,
    pub(super) synced: watch::Sender<Synced>,
}

/// The file being appended to.
pub(super) struct Tail {
    pub(super) segment: Segment,
    buffer: Vec<u8>,
    /// Bytes appended since start-up, and how many of them a sync has taken on.
    pub(super) appended: u64,
    claimed: u64,
    /// How many unsynced bytes end [`Journal::wait_for_writes`].
    patience: u64,
    pub(super) space: Space,
    /// Why the files may lack acknowledged writes, until a snapshot replaces them.
    pub(super) distrust: Option<String>,
    /// Whether that includes changes which were applied and then failed to be written.
    pub(super) is_behind_memory: bool,
    closing: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Synced {
    pub(super) bytes: u64,
    pub(super) failed: bool,
}

impl Tail {
    pub(super) fn check_trust(&self) -> io::Result<()> {
        self.distrust.as_deref().map_or(Ok(()), |cause| Err(distrusted(cause)))
    }

    fn needs_upkeep(&self) -> bool {
        self.appended - self.claimed >= self.patience || self.closing
    }
}

fn distrusted(cause: &str) -> io::Error {
    io::Error::other(format!("{cause}; writes resume once a new snapshot is saved"))
}

fn failed_sync(error: &DiskError) -> String {
    format!("the disk failed a sync ({error})")
}

/// Lets the tasks run that are ready now. tokio's own yield would first ask the system for more.
async fn end_of_round() {
    let mut has_waited = false;
    future::poll_fn(|context| {
        if mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Journal {
    /// Shows `replay` each record of the folder, and goes on where they end. `replay` gives `None`
    /// for a record that this program cannot have written.
    pub(crate) fn open(
        folder: Folder,
        fsync: Fsync,
        replay: impl FnMut(Record<'_>) -> Option<()>,
    ) -> Result<Self, DiskError> {
        let recovery = Recovery::read(&folder, replay)?;
        recovery.cut_unfinished_writes()?;
        // A full disk must not keep the server from starting.
        folder.hide_from_git().ok();
        let distrust = match recovery.sync_what_was_read() {
            Err(error) => Some(failed_sync(&error)),
            Ok(()) if folder.has_failed_sync() => Some("the disk failed a sync earlier".into()),
            Ok(()) => folder.remove_before(recovery.first, || {}).map(|()| None)?,
        };
        let first = Mutex::new(recovery.first);
        let tail = Mutex::new(Tail {
            segment: Segment::open(&folder, recovery.generation_to_write())?,
            buffer: Vec::new(),
            appended: 0,
            claimed: 0,
            patience: 1,
            space: Space::default(),
            distrust: None,
            is_behind_memory: false,
            closing: false,
        });
        let (litter, content, work, synced) = Default::default();
        let journal = Self { folder, litter, content, fsync, tail, first, work, synced };
        if let Some(cause) = distrust {
            journal.distrust(cause);
        }
        Ok(journal)
    }

    /// Hands the records to the operating system at once, or none of them.
    pub(crate) fn append<'a>(
        &self,
        records: impl IntoIterator<Item = Record<'a>>,
    ) -> io::Result<()> {
        self.append_in(records, Room::Asked)
    }

    pub(crate) fn append_in<'a>(
        &self,
        records: impl IntoIterator<Item = Record<'a>>,
        room: Room,
    ) -> io::Result<()> {
        let tail = &mut *self.tail.lock();
        tail.check_trust()?;
        tail.buffer.clear();
        tail.segment.pending.iter().for_each(|record| record.encode(&mut tail.buffer));
        let mut weight = Weight::Frees;
        for record in records {
            weight = weight.max(record.weight());
            record.encode(&mut tail.buffer);
        }
        let bytes = tail.buffer.len() as u64;
        let weight = if room == Room::Granted { weight.min(Weight::Keeps) } else { weight };
        tail.space.check(&self.folder, bytes, weight)?;
        tail.segment.begin(&self.folder).map_err(io::Error::other)?;
        if !(room == Room::Shared && tail.space.is_ample() && tail.segment.gather(&tail.buffer)) {
            self.write_gathered_in(tail);
            tail.check_trust()?;
            tail.segment.append(&tail.buffer)?;
        }
        tail.segment.pending = None;
        tail.appended += bytes;
        tail.space.free = tail.space.free.saturating_sub(bytes);
        if tail.needs_upkeep() {
            self.work.notify_one();
        }
        Ok(())
    }

    /// Refuses much new data before any of it is written.
    pub(crate) fn check_room(&self, bytes: u64) -> io::Result<()> {
        let tail = &mut *self.tail.lock();
        tail.check_trust()?;
        tail.space.check(&self.folder, bytes, Weight::Grows)
    }

    /// Has new data leave `reserve` of the `free` bytes alone, and ends the next wait early enough
    /// to reconsider. Returns whether a write was refused since the last call.
    pub(crate) fn budget(&self, free: u64, reserve: u64) -> bool {
        let tail = &mut *self.tail.lock();
        tail.patience = match self.fsync {
            Fsync::Always => 1,
            Fsync::Interval => (free.saturating_sub(reserve) / 8).clamp(4096, SYNC_BYTES),
        };
        mem::replace(&mut tail.space, Space { free, reserve, has_refused: false }).has_refused
    }

    pub(crate) fn write_gathered(&self) {
        self.write_gathered_in(&mut self.tail.lock());
    }

    /// The changes cannot be taken back, so a failure counts as a failed sync does.
    pub(super) fn write_gathered_in(&self, tail: &mut Tail) {
        if !tail.segment.gathered.is_empty()
            && let Err(error) = tail.segment.write_gathered()
        {
            tail.is_behind_memory = true;
            self.distrust_in(
                tail,
                format!("the disk failed a write that it had room for ({error})"),
            );
        }
    }

    /// Waits until everything appended so far is written, and with [`Fsync::Always`] on the disk.
    pub(crate) async fn durable(&self) -> io::Result<()> {
        let (target, is_gathering) = {
            let tail = self.tail.lock();
            (tail.appended, !tail.segment.gathered.is_empty())
        };
        if is_gathering {
            end_of_round().await;
        }
        {
            let tail = &mut *self.tail.lock();
            // Unless an earlier request of the round has done it, and later ones gather anew.
            if tail.appended - (tail.segment.gathered.len() as u64) < target {
                self.write_gathered_in(tail);
            }
            if tail.is_behind_memory {
                return tail.check_trust();
            }
        }
        if self.fsync == Fsync::Interval {
            return Ok(());
        }
        let mut synced = self.synced.subscribe();
        let synced = synced.wait_for(|synced| synced.failed || synced.bytes >= target).await;
        if synced.is_ok_and(|synced| !synced.failed) {
            return Ok(());
        }
        // Even a request that wrote nothing would vouch for what the failure lost. But a snapshot
        // may have made up for that by now.
        self.tail.lock().check_trust()
    }

    /// Blocks until a sync is due, for a second at most. Returns `false` once the journal is
    /// closing.
    pub(crate) fn wait_for_writes(&self) -> bool {
        let mut tail = self.tail.lock();
        self.work.wait_while_for(&mut tail, |tail| !tail.needs_upkeep(), SYNC_INTERVAL);
        !tail.closing
    }

    pub(crate) fn close(&self) {
        self.tail.lock().closing = true;
        self.work.notify_one();
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.tail.lock().closing
    }

    pub(crate) fn is_untrusted(&self) -> bool {
        self.tail.lock().distrust.is_some()
    }

    #[cfg(test)]
    pub(crate) fn has_written_all(&self) -> bool {
        let tail = self.tail.lock();
        tail.segment.gathered.is_empty() && !tail.is_behind_memory
    }

    pub(crate) fn bytes_appended(&self) -> u64 {
        self.tail.lock().appended
    }

    pub(crate) fn bytes_on_disk(&self) -> Result<u64, DiskError> {
        self.folder.bytes()
    }

    pub(crate) fn free_bytes(&self) -> u64 {
        self.folder.free_bytes()
    }

    /// Forces what was appended to the disk, and makes sure that the files are still there.
    pub(crate) fn sync(&self) {
        let first = self.first.lock();
        // Counted first, so that the records which let go of these are among those appended.
        let litter = self.litter.recent.lock().len();
        let mut tail = self.tail.lock();
        self.write_gathered_in(&mut tail);
        if tail.distrust.is_some() {
            return;
        }
        let (bytes, is_idle) = (tail.appended, tail.appended == tail.claimed);
        tail.claimed = bytes;
        let Segment { generation, length, listed, ref file, .. } = tail.segment;
        let file = file.clone();
        drop(tail);

        if !is_idle && !self.force(&*file, listed) {
            return;
        }
        if !(self.has_files(*first, generation) && self.tail.lock().segment.is_in(&self.folder)) {
            return self.distrust(DiskError::Gone(self.folder.path.clone()).to_string());
        }
        self.look_for_content_folder();
        self.litter.removable.lock().extend(self.litter.recent.lock().drain(..litter));
        let segment = &mut self.tail.lock().segment;
        if is_idle {
            segment.write_pending_mark();
        } else {
            segment.note_sync(length);
            self.synced.send_modify(|synced| synced.bytes = bytes);
        }
    }

    fn has_files(&self, first: u64, last: u64) -> bool {
        let snapshot = (first > 0).then_some((first, Kind::Snapshot));
        let mut files = (first..last).map(|older| (older, Kind::Journal)).chain(snapshot);
        self.folder.held().is_ok()
            && files
                .all(|(number, kind)| self.folder.length(&self.folder.file(number, kind)).is_ok())
    }

    /// Returns whether the file, and unless it is `listed` its name too, is now on the disk.
    pub(super) fn force(&self, file: &dyn File, listed: bool) -> bool {
        let result = self.folder.force(file);
        let result = result.and_then(|()| if listed { Ok(()) } else { self.folder.sync() });
        result.map_err(|error| self.distrust(failed_sync(&error))).is_ok()
    }

    pub(super) fn distrust(&self, cause: String) {
        self.distrust_in(&mut self.tail.lock(), cause);
    }

    fn distrust_in(&self, tail: &mut Tail, cause: String) {
        if tail.distrust.as_ref() != Some(&cause) {
            log::error!("{}", distrusted(&cause));
        }
        // No sync will take these on, and they must not end every wait at once.
        (tail.distrust, tail.claimed) = (Some(cause), tail.appended);
        self.synced.send_modify(|synced| synced.failed = true);
    }
}
