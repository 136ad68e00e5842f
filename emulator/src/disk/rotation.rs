//! The journal's side of a compaction: a new file first, and a snapshot for the old ones last.

use std::mem;

use super::{
    DiskError, Draft, Journal, Record, error::at, folder::Kind, journal::Synced, segment::Segment,
};

impl Journal {
    /// Starts a new journal file, and returns the generation of the snapshot that may follow.
    pub(crate) fn rotate(&self) -> Result<u64, DiskError> {
        let mut first = self.first.lock();
        self.write_gathered();
        if let Err(gone) = self.folder.held() {
            if !self.is_untrusted() {
                self.distrust(gone.to_string());
            }
            self.reclaim(&mut first).inspect_err(|error| self.distrust(error.to_string()))?;
        }
        let (current, is_unused) = {
            let segment = &self.tail.lock().segment;
            (segment.generation, !segment.has_records() && segment.is_in(&self.folder))
        };
        // The file of a compaction that failed serves again.
        if is_unused && current > *first {
            return self.renew_header().map(|()| current);
        }
        let generation = current + 1;
        let old = self.switch_to(generation).inspect_err(|_| {
            self.folder.remove(&self.folder.file(generation, Kind::Journal)).ok();
        })?;
        // A failure is already logged, and the snapshot is the cure.
        self.force(&*old.file, false);
        Ok(generation)
    }

    /// A failed sync may have kept it off the disk. Nothing is appended meanwhile.
    fn renew_header(&self) -> Result<(), DiskError> {
        let mut tail = self.tail.lock();
        if tail.distrust.is_none() || tail.segment.has_records() {
            return Ok(());
        }
        tail.segment.write_header_again().map_err(at(&self.folder.path))?;
        let file = tail.segment.file.clone();
        drop(tail);
        self.folder.force(&*file)
    }

    /// Returns the file that took the writes until now.
    fn switch_to(&self, generation: u64) -> Result<Segment, DiskError> {
        // Or a power loss could keep the new file's name, and leave a gap before it.
        self.folder.sync()?;
        let mut next = Segment::open(&self.folder, generation)?;
        next.begin(&self.folder)?;
        let tail = &mut *self.tail.lock();
        self.write_gathered_in(tail);
        let current = &mut tail.segment;
        current.trim().map_err(at(&self.folder.path))?;
        next.pending = Some(Record::Follows { length: current.length });
        Ok(mem::replace(current, next))
    }

    /// Takes the folder back after its lock file, and most likely all else, was deleted.
    fn reclaim(&self, first: &mut u64) -> Result<(), DiskError> {
        let folder = &self.folder;
        folder.reclaim(|files| {
            let segment = &self.tail.lock().segment;
            files.last() == Some(&(segment.generation, Kind::Journal)) && segment.is_in(folder)
        })?;
        self.doubt_content();
        // From the start, so that a kill before the snapshot leaves an empty folder, not damage.
        if folder.is_empty()? {
            (self.tail.lock().segment, *first) = (Segment::open(folder, 0)?, 0);
        }
        Ok(())
    }

    pub(crate) fn draft(&self) -> Result<Draft<'_>, DiskError> {
        // A start after a failed sync leaves the files that the last snapshot replaced, and this
        // one may need their room.
        if self.is_untrusted() {
            self.folder.sync()?;
            let first = *self.first.lock();
            self.folder.remove_before(first, || {})?;
        }
        self.folder.draft()
    }

    /// Makes the draft the snapshot of `generation`, and deletes the files before it.
    pub(crate) fn install(
        &self,
        draft: Draft<'_>,
        generation: u64,
        mut step: impl FnMut(),
    ) -> Result<(), DiskError> {
        // The snapshot may hold recent changes, which must not outlast the ones before them.
        self.sync();
        let restores_trust = {
            let tail = self.tail.lock();
            if tail.distrust.is_some() && tail.segment.has_records() {
                return Err(DiskError::Unsynced);
            }
            tail.distrust.is_some()
        };
        // Its journal's name must be on the disk before its own.
        self.folder.sync()?;
        self.folder.commit(draft, generation, Kind::Snapshot)?;
        *self.first.lock() = generation;
        step();
        self.folder.remove_before(generation, step)?;
        if restores_trust {
            self.folder.forget_failed_sync();
            let mut tail = self.tail.lock();
            (tail.distrust, tail.is_behind_memory) = (None, false);
            self.synced.send_replace(Synced { bytes: tail.appended, failed: false });
            log::warn!("the disk works again: all data is saved afresh, and writes resume");
        }
        Ok(())
    }
}
