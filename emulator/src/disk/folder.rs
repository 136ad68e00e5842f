//! The data folder: its lock, its file names, and files that appear whole or not at all.

use std::{
    fs::TryLockError,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use parking_lot::Mutex;

use super::{DiskError, Record, error::at, frame};
use crate::world::files::{File, FileSystem, Readers, Source};

pub(crate) const FOLDER_NAME: &str = "__linarite__";
const LOCK_NAME: &str = "lock";
const DRAFT_NAME: &str = "draft";
/// After a failed sync, the next process would read from the cache what the disk does not have.
const FAILED_SYNC_NAME: &str = "failed-sync";
const DRAFT_BUFFER_BYTES: usize = 256 * 1024;
/// Syncing a long draft as it grows keeps the journal's syncs from queueing behind all of it.
const DRAFT_SYNC_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Everything up to the start of the journal of the same generation, and maybe more.
    Snapshot,
    Journal,
}

impl Kind {
    fn extension(self) -> &'static str {
        match self {
            Self::Snapshot => "snapshot",
            Self::Journal => "journal",
        }
    }
}

/// A data folder that this process alone holds.
pub(crate) struct Folder {
    pub(super) files: Arc<dyn FileSystem>,
    pub(crate) location: PathBuf,
    pub(super) path: PathBuf,
    lock: Mutex<Box<dyn File>>,
}

fn take_lock(files: &dyn FileSystem, path: &Path) -> Result<Box<dyn File>, DiskError> {
    let lock_path = path.join(LOCK_NAME);
    let lock = files.create_folder(path).and_then(|()| files.open(&lock_path, Readers::Owner));
    let lock = lock.map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => DiskError::Forbidden { path: path.into(), cause },
        io::ErrorKind::ReadOnlyFilesystem => DiskError::ReadOnly(path.into()),
        _ => at(path)(cause),
    })?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(DiskError::Locked(path.into())),
        Err(TryLockError::Error(cause)) => Err(at(&lock_path)(cause)),
    }
}

/// A child that another thread is just starting shares the open file, and so would keep its lock.
impl Drop for Folder {
    fn drop(&mut self) {
        self.lock.get_mut().unlock();
    }
}

impl Folder {
    /// Locks the data folder under `location`, creating it if need be.
    pub(crate) fn lock(files: Arc<dyn FileSystem>, location: &Path) -> Result<Self, DiskError> {
        let path = location.join(FOLDER_NAME);
        let lock = Mutex::new(take_lock(&*files, &path)?);
        Ok(Self { files, location: location.into(), path, lock })
    }

    /// The way to every change: once the lock file is gone, a name may be another server's.
    pub(super) fn held(&self) -> Result<&dyn FileSystem, DiskError> {
        let is_held = self.lock.lock().is_at(&self.path.join(LOCK_NAME));
        if is_held { Ok(&*self.files) } else { Err(DiskError::Gone(self.path.clone())) }
    }

    /// Locks a folder again that was deleted, unless it has data files that `are_ours` disowns.
    pub(super) fn reclaim(
        &self,
        are_ours: impl Fn(&[(u64, Kind)]) -> bool,
    ) -> Result<(), DiskError> {
        let check = || match self.list()? {
            files if files.is_empty() || are_ours(&files) => Ok(()),
            _ => Err(DiskError::Taken(self.path.clone())),
        };
        // A location that is gone may be an unmounted volume or a finished test's folder.
        self.files.length(&self.location).map_err(at(&self.location))?;
        self.files.create_folder(&self.path).map_err(at(&self.path))?;
        // Also before locking, which for a moment would shut out the files' owner.
        check()?;
        let lock = take_lock(&*self.files, &self.path)?;
        check()?;
        *self.lock.lock() = lock;
        self.hide_from_git()
    }

    pub(crate) fn lock_existing(
        files: Arc<dyn FileSystem>,
        location: &Path,
    ) -> Result<Self, DiskError> {
        let path = location.join(FOLDER_NAME);
        files.length(&path).map_err(at(&path))?;
        Self::lock(files, location)
    }

    pub(crate) fn is_empty(&self) -> Result<bool, DiskError> {
        Ok(self.list()?.is_empty())
    }

    /// Has `write` fill the first journal, which appears whole or not at all.
    pub(crate) fn begin_with(
        &self,
        write: impl FnOnce(&mut Draft<'_>) -> Result<(), DiskError>,
    ) -> Result<(), DiskError> {
        self.hide_from_git()?;
        let mut draft = self.draft()?;
        write(&mut draft)?;
        self.commit(draft, 0, Kind::Journal)
    }

    pub(super) fn hide_from_git(&self) -> Result<(), DiskError> {
        let path = self.path.join(".gitignore");
        // A full disk or a kill may have left it empty.
        if self.files.length(&path).is_ok_and(|length| length > 0) {
            return Ok(());
        }
        self.held()?
            .open(&path, Readers::Anyone)
            .and_then(|file| file.append(b"*\n"))
            .map_err(at(&path))
    }

    pub(super) fn file(&self, generation: u64, kind: Kind) -> PathBuf {
        self.path.join(format!("{generation:08}.{}", kind.extension()))
    }

    /// `None` if there is no such file.
    pub(super) fn read(&self, path: &Path) -> Result<Option<Box<dyn Source>>, DiskError> {
        match self.files.read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            source => source.map(Some).map_err(at(path)),
        }
    }

    /// Only its owner can read a new file: messages and keys may be private.
    pub(super) fn open(&self, path: &Path) -> Result<Box<dyn File>, DiskError> {
        self.held()?.open(path, Readers::Owner).map_err(at(path))
    }

    pub(super) fn length(&self, path: &Path) -> Result<u64, DiskError> {
        self.files.length(path).map_err(at(path))
    }

    pub(super) fn remove(&self, path: &Path) -> Result<(), DiskError> {
        self.held()?.remove(path).map_err(at(path))
    }

    /// The data files, in the order in which they are read.
    pub(super) fn list(&self) -> Result<Vec<(u64, Kind)>, DiskError> {
        let identify = |path: &PathBuf| {
            let generation = path.file_stem()?.to_str()?.parse().ok()?;
            let mut kinds = [Kind::Snapshot, Kind::Journal].into_iter();
            Some((generation, kinds.find(|&kind| self.file(generation, kind) == *path)?))
        };
        let paths = self.files.list(&self.path).map_err(at(&self.path))?;
        Ok(paths.iter().filter_map(identify).sorted().collect())
    }

    /// The size of all data files together.
    pub(super) fn bytes(&self) -> Result<u64, DiskError> {
        self.list()?
            .into_iter()
            .map(|(generation, kind)| self.length(&self.file(generation, kind)))
            .sum()
    }

    /// What the disk would take if there were no draft, for which room has been set aside.
    pub(super) fn free_bytes(&self) -> u64 {
        let draft = self.files.length(&self.path.join(DRAFT_NAME)).unwrap_or(0);
        self.files.free_bytes(&self.path).map_or(u64::MAX, |free| free.saturating_add(draft))
    }

    /// Deletes the files that the snapshot of `generation` has replaced, and any unfinished one.
    pub(super) fn remove_before(
        &self,
        generation: u64,
        mut after_each: impl FnMut(),
    ) -> Result<(), DiskError> {
        self.remove(&self.path.join(DRAFT_NAME)).ok();
        for (older, kind) in self.list()?.into_iter().filter(|file| file.0 < generation) {
            self.remove(&self.file(older, kind))?;
            after_each();
        }
        Ok(())
    }

    /// Copies the data files to a folder of this name within, and returns its path.
    pub(super) fn back_up(&self, name: &str) -> Result<PathBuf, DiskError> {
        let backup = self.path.join(name);
        self.files.create_folder(&backup).map_err(at(&backup))?;
        for original in self.list()?.into_iter().map(|(number, kind)| self.file(number, kind)) {
            let path = backup.join(original.file_name().expect("a data file has a name"));
            let copy = self.open(&path)?;
            let fill = || {
                let (mut source, mut buffer) =
                    (self.files.read(&original)?, vec![0; DRAFT_BUFFER_BYTES]);
                copy.truncate(0)?;
                while let length @ 1.. = source.read(&mut buffer)? {
                    copy.append(&buffer[..length])?;
                }
                copy.sync()
            };
            fill().map_err(at(&path))?;
        }
        Ok(backup)
    }

    /// Makes new and renamed files outlast a power loss, where the file system has a way to.
    pub(super) fn sync(&self) -> Result<(), DiskError> {
        [&self.path, &self.path.join("..")].into_iter().try_for_each(|path| self.sync_names(path))
    }

    pub(super) fn sync_names(&self, folder: &Path) -> Result<(), DiskError> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
        match self.files.sync_folder(folder) {
            // Some bind mounts have no such call, and a parent may be closed to reading.
            Err(error) if [InvalidInput, Unsupported, PermissionDenied].contains(&error.kind()) => {
                Ok(())
            }
            result => result.map_err(at(folder)),
        }
    }

    /// Syncs a journal, and leaves a note for the next process if that fails.
    pub(super) fn force(&self, journal: &dyn File) -> Result<(), DiskError> {
        journal.sync().map_err(|cause| {
            self.open(&self.path.join(FAILED_SYNC_NAME)).ok();
            at(&self.path)(cause)
        })
    }

    pub(super) fn has_failed_sync(&self) -> bool {
        self.files.length(&self.path.join(FAILED_SYNC_NAME)).is_ok()
    }

    pub(super) fn forget_failed_sync(&self) {
        self.remove(&self.path.join(FAILED_SYNC_NAME)).ok();
    }

    pub(super) fn draft(&self) -> Result<Draft<'_>, DiskError> {
        let path = self.path.join(DRAFT_NAME);
        let file = self.open(&path)?;
        file.truncate(0).map_err(at(&path))?;
        Ok(Draft { folder: self, path, file, buffer: frame::header(), unsynced: 0 })
    }

    /// Gives a draft its real name, once all of it is on the disk.
    pub(super) fn commit(
        &self,
        mut draft: Draft<'_>,
        generation: u64,
        kind: Kind,
    ) -> Result<(), DiskError> {
        if kind == Kind::Snapshot {
            draft.push(&Record::End);
        }
        let Draft { path, file, buffer, .. } = &draft;
        file.append(buffer).and_then(|()| file.sync()).map_err(at(path))?;
        self.held()?.rename(path, &self.file(generation, kind)).map_err(at(path))?;
        self.sync()
    }
}

/// A data file in the making, deleted unless it is committed.
pub(crate) struct Draft<'a> {
    folder: &'a Folder,
    path: PathBuf,
    file: Box<dyn File>,
    buffer: Vec<u8>,
    unsynced: u64,
}

impl Draft<'_> {
    /// Only buffers, so it is quick enough to call under a lock.
    pub(crate) fn push(&mut self, record: &Record<'_>) {
        record.encode(&mut self.buffer);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.buffer.len() >= DRAFT_BUFFER_BYTES
    }

    pub(crate) fn write_if_full(&mut self) -> Result<(), DiskError> {
        if self.is_full() {
            self.file.append(&self.buffer).map_err(at(&self.path))?;
            self.unsynced += self.buffer.len() as u64;
            self.buffer.clear();
        }
        if self.unsynced >= DRAFT_SYNC_BYTES {
            self.file.sync().map_err(at(&self.path))?;
            self.unsynced = 0;
        }
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        self.folder.remove(&self.path).ok();
    }
}
