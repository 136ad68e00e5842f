//! One journal file while it is appended to, and the records that say how much of it is safe.

use std::{io, mem, sync::Arc};

use super::{
    DiskError, Record,
    error::at,
    folder::{Folder, Kind},
    frame::{self, HEADER_BYTES},
};
use crate::world::files::File;

/// How much room is set aside at a time.
const RESERVE_BYTES: u64 = 256 * 1024;
/// A longer write costs what its bytes cost, so sharing it saves nothing.
const MAX_GATHERED_BYTES: usize = 64 * 1024;

pub(super) struct Segment {
    pub(super) generation: u64,
    pub(super) file: Arc<dyn File>,
    pub(super) length: u64,
    /// Whether the folder's entry for the file is known to be on the disk.
    pub(super) listed: bool,
    /// A failed write may have left part of a frame behind `length`.
    ragged: bool,
    /// A `Follows` or `Synced` that the next write takes along.
    pub(super) pending: Option<Record<'static>>,
    /// Frames that are applied already, and wait to be written together.
    pub(super) gathered: Vec<u8>,
    /// The length up to which the disk has set room aside; `None` if it would not.
    reserved: Option<u64>,
    /// Whether gathered frames could not be written.
    has_gap: bool,
}

impl Segment {
    pub(super) fn open(folder: &Folder, generation: u64) -> Result<Self, DiskError> {
        let path = folder.file(generation, Kind::Journal);
        let (file, length) = (folder.open(&path)?.into(), folder.length(&path)?);
        Ok(Self {
            generation,
            file,
            length,
            listed: false,
            ragged: false,
            pending: None,
            gathered: Vec::new(),
            reserved: Some(0),
            has_gap: false,
        })
    }

    /// Whether it has taken any, whatever became of them.
    pub(super) fn has_records(&self) -> bool {
        self.length > HEADER_BYTES as u64 || !self.gathered.is_empty() || self.has_gap
    }

    /// False once the file has been deleted, replaced, or written over, as by restoring a backup.
    pub(super) fn is_in(&self, folder: &Folder) -> bool {
        let path = folder.file(self.generation, Kind::Journal);
        self.file.is_at(&path)
            && (self.ragged || folder.length(&path).is_ok_and(|length| length == self.length))
    }

    /// Syncs the header by itself, so that no power loss leaves frames of an unknown format.
    pub(super) fn begin(&mut self, folder: &Folder) -> Result<(), DiskError> {
        if self.length == 0 {
            self.append(&frame::header()).map_err(at(&folder.path))?;
            if let Err(cause) = self.file.sync() {
                (self.length, self.ragged) = (0, true);
                self.trim().ok();
                return Err(at(&folder.path)(cause));
            }
        }
        Ok(())
    }

    /// For a file without records.
    pub(super) fn write_header_again(&mut self) -> io::Result<()> {
        (self.length, self.ragged) = (0, true);
        self.append(&frame::header())
    }

    /// Writes all of the bytes or none.
    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.trim()?;
        if let Err(error) = self.file.append(bytes) {
            self.ragged = true;
            // If this fails too, the next write tries again.
            self.trim().ok();
            return Err(error);
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Keeps the frames for a later write, if the disk promises room for them.
    pub(super) fn gather(&mut self, frames: &[u8]) -> bool {
        let gathered = self.gathered.len() + frames.len();
        if self.ragged || gathered > MAX_GATHERED_BYTES {
            return false;
        }
        if self.reserved.is_some_and(|reserved| reserved < self.length + gathered as u64) {
            let end = self.length + RESERVE_BYTES;
            self.reserved = self.file.reserve(self.length..end).ok().map(|()| end);
        }
        if self.reserved.is_some() {
            self.gathered.extend_from_slice(frames);
        }
        self.reserved.is_some()
    }

    pub(super) fn write_gathered(&mut self) -> io::Result<()> {
        let mut frames = mem::take(&mut self.gathered);
        let outcome = self.append(&frames);
        self.has_gap |= outcome.is_err();
        frames.clear();
        self.gathered = frames;
        outcome
    }

    /// After a sync of this many bytes.
    pub(super) fn note_sync(&mut self, length: u64) {
        self.listed = true;
        // Without records there is nothing to vouch for, and `Follows` must stay the first.
        if length > HEADER_BYTES as u64 {
            self.pending = Some(Record::Synced { length });
        }
    }

    /// For when no write comes along. Losing it loses nothing, so it asks for no sync in turn.
    pub(super) fn write_pending_mark(&mut self) {
        if let Some(mark) = self.pending.take_if(|mark| matches!(mark, Record::Synced { .. })) {
            let mut frame = Vec::new();
            mark.encode(&mut frame);
            self.append(&frame).ok();
        }
    }

    pub(super) fn trim(&mut self) -> io::Result<()> {
        if self.ragged {
            self.reserved = self.reserved.and(Some(0));
            self.file.truncate(self.length)?;
            self.ragged = false;
        }
        Ok(())
    }
}
