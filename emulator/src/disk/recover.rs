//! Reads the records of a data folder, and tells an unfinished write from damage.

use std::{
    io, mem,
    path::{Path, PathBuf},
    thread,
};

use itertools::Itertools;

use super::{
    ContentId, Damage, DiskError, Draft, Record,
    error::at,
    folder::{Folder, Kind},
    frame::{FORMAT, Piece},
    read_ahead::{self, Payload},
};

/// A folder as it was read. Reading changes nothing.
pub(crate) struct Recovery<'a> {
    folder: &'a Folder,
    /// The generation of the snapshot; older files are leftovers.
    pub(super) first: u64,
    last: u64,
    /// The format of the last file that was read, if it had a header.
    format: Option<u32>,
    /// The last journal that was read, and its length.
    previous: Option<(u64, u64)>,
    /// Where the journals stop making sense. All that follows must have been waiting for a sync.
    end: Option<End>,
    /// Whether to go on after damage.
    salvaging: bool,
    pub(crate) damage: Vec<Damage>,
}

#[derive(Clone, Copy)]
struct End {
    generation: u64,
    offset: u64,
}

/// The first format whose journals say how far they were synced.
const MARKED_FORMAT: u32 = 2;

type Replay<'a> = &'a mut dyn FnMut(Record<'_>) -> Option<()>;

impl<'a> Recovery<'a> {
    /// Shows `replay` each record, and stops at the first damage.
    pub(super) fn read(
        folder: &'a Folder,
        mut replay: impl FnMut(Record<'_>) -> Option<()>,
    ) -> Result<Self, DiskError> {
        Self::read_all(folder, false, &mut replay)
    }

    /// Shows `replay` each record that is whole.
    pub(crate) fn salvage(
        folder: &'a Folder,
        mut replay: impl FnMut(Record<'_>) -> Option<()>,
    ) -> Result<Self, DiskError> {
        Self::read_all(folder, true, &mut replay)
    }

    fn read_all(
        folder: &'a Folder,
        salvaging: bool,
        replay: Replay<'_>,
    ) -> Result<Self, DiskError> {
        let files = folder.list()?;
        let snapshot = files.iter().rfind(|file| file.1 == Kind::Snapshot).map(|file| file.0);
        let mut recovery = Self {
            folder,
            first: snapshot.or(files.first().map(|file| file.0)).unwrap_or(0),
            last: files.last().map_or(0, |file| file.0),
            format: None,
            previous: None,
            end: None,
            salvaging,
            damage: Vec::new(),
        };
        if recovery.first > 0 {
            recovery.read_file(recovery.first, Kind::Snapshot, replay)?;
        }
        let mut expected = recovery.first;
        for &(generation, _) in files.iter().filter(|file| file.1 == Kind::Journal) {
            // One report of a missing journal stands for the whole gap.
            if generation > expected {
                recovery.read_file(expected, Kind::Journal, replay)?;
            }
            if generation >= expected {
                recovery.read_file(generation, Kind::Journal, replay)?;
                expected = generation + 1;
            }
        }
        if snapshot == Some(expected) {
            recovery.read_file(expected, Kind::Journal, replay)?;
        }
        Ok(recovery)
    }

    fn found(&mut self, path: &Path, offset: u64, problem: &str) -> Result<(), DiskError> {
        let damage = Damage { path: path.into(), offset, problem: problem.into() };
        if !self.salvaging {
            return Err(DiskError::Damaged { damage, location: self.folder.location.clone() });
        }
        self.damage.push(damage);
        Ok(())
    }

    fn read_file(
        &mut self,
        generation: u64,
        kind: Kind,
        replay: Replay<'_>,
    ) -> Result<(), DiskError> {
        let path = self.folder.file(generation, kind);
        let Some(source) = self.folder.read(&path)? else {
            return self.found(&path, 0, "the file is missing");
        };
        thread::scope(|scope| {
            let pieces = read_ahead::batches(scope, source).map_err(at(&path))?.flatten_ok();
            self.replay_file(&path, generation, kind, pieces, replay)
        })
    }

    fn replay_file(
        &mut self,
        path: &Path,
        generation: u64,
        kind: Kind,
        pieces: impl Iterator<Item = io::Result<(Piece<Payload>, u64)>>,
        replay: Replay<'_>,
    ) -> Result<(), DiskError> {
        let (mut offset, mut ended) = (0, false);
        self.format = None;
        for piece in pieces {
            let (piece, end) = piece.map_err(at(path))?;
            let here = End { generation, offset: mem::replace(&mut offset, end) };
            // Repair keeps what lies behind a hole, and so reports it.
            let may_drop_tail =
                kind == Kind::Journal && self.format >= Some(MARKED_FORMAT) && !self.salvaging;
            let problem = match piece {
                Piece::Header(format) => {
                    self.format = Some(format);
                    continue;
                }
                Piece::Frame(mut payload) => {
                    let record = payload.take_record();
                    ended = matches!(record, Some(Record::End));
                    if self.is_behind_end(here, record.as_ref(), may_drop_tail)?
                        || record.and_then(&mut *replay).is_some()
                    {
                        continue;
                    }
                    "a record makes no sense".into()
                }
                Piece::Torn if kind == Kind::Journal => {
                    self.end.get_or_insert(here);
                    continue;
                }
                Piece::Hole(_) if may_drop_tail => {
                    self.end.get_or_insert(here);
                    continue;
                }
                Piece::Torn => "the rest of the snapshot is unreadable".into(),
                Piece::Format { version, intact: true } => {
                    return Err(DiskError::Newer { path: path.into(), version });
                }
                Piece::Format { version, .. } => {
                    format!(
                        "the header names format {version}, a newer or unknown one, and fails its checksum"
                    )
                }
                Piece::Hole(bytes) | Piece::Damage(bytes) => {
                    format!("{bytes} bytes fail their checksum")
                }
            };
            self.found(path, here.offset, &problem)?;
            // If nothing follows, this report covers the snapshot's end as well.
            ended = true;
        }
        if kind == Kind::Snapshot && !ended {
            self.found(path, offset, "the end of the snapshot is missing")?;
        }
        self.previous = (kind == Kind::Journal).then_some((generation, offset));
        Ok(())
    }

    /// Whether a whole record is to be dropped, as a power loss took writes before it. If those
    /// had been synced, that is damage.
    fn is_behind_end(
        &mut self,
        here: End,
        record: Option<&Record<'_>>,
        may_drop: bool,
    ) -> Result<bool, DiskError> {
        if let (Some(&Record::Follows { length }), Some((generation, offset))) =
            (record, self.previous)
            && offset < length
        {
            self.end.get_or_insert(End { generation, offset });
        }
        let Some(end) = self.end else { return Ok(false) };
        let was_synced = matches!(record, Some(&Record::Synced { length })
            if (here.generation, length) > (end.generation, end.offset));
        if may_drop && !was_synced {
            return Ok(true);
        }
        self.end = None;
        let path = self.folder.file(end.generation, Kind::Journal);
        self.found(&path, end.offset, "it breaks off, yet later writes were saved").map(|()| false)
    }

    pub(super) fn cut_unfinished_writes(&self) -> Result<(), DiskError> {
        let Some(end) = self.end else { return Ok(()) };
        // The last journal first, so that a crash in between leaves no gap.
        for generation in (end.generation..=self.last).rev() {
            let path = self.folder.file(generation, Kind::Journal);
            let length = if generation == end.generation { end.offset } else { 0 };
            if self.folder.length(&path)? > length {
                let file = self.folder.open(&path)?;
                file.truncate(length).map_err(at(&path))?;
                self.folder.force(&*file)?;
                log::warn!(
                    "cut torn, unfinished writes off {} at byte offset {length}",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// A process that was killed leaves writes and names that only the system's cache holds.
    pub(super) fn sync_what_was_read(&self) -> Result<(), DiskError> {
        if self.previous.is_none() {
            return Ok(());
        }
        for generation in self.first..=self.last {
            self.folder.force(&*self.folder.open(&self.folder.file(generation, Kind::Journal))?)?;
        }
        self.folder.sync()
    }

    /// A journal of an earlier format stays as it is, and a new one follows it.
    pub(super) fn generation_to_write(&self) -> u64 {
        self.last + u64::from(self.format.is_some_and(|format| format < FORMAT))
    }

    /// Replaces the files with a snapshot that `write` fills, and returns where they are kept.
    /// The content files that the snapshot leaves `unnamed` go there too.
    pub(crate) fn replace_with(
        &self,
        unnamed: &[ContentId],
        write: impl FnOnce(&mut Draft<'_>) -> Result<(), DiskError>,
    ) -> Result<PathBuf, DiskError> {
        // Copies first and deletions last, so that a repair can be interrupted and run again.
        let (folder, generation) = (self.folder, self.last + 1);
        let originals = folder.back_up(&format!("before-repair-{generation}"))?;
        folder.commit(folder.draft()?, generation, Kind::Journal)?;
        folder.set_aside(unnamed, &originals)?;
        let mut draft = folder.draft()?;
        write(&mut draft)?;
        folder.commit(draft, generation, Kind::Snapshot)?;
        folder.remove_before(generation, || {})?;
        Ok(originals)
    }
}
