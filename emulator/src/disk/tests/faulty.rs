//! The system's files, with calls that fail on demand and a disk of any size.

use std::{
    fs::TryLockError,
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};

use crate::world::files::{File, FileSystem, Readers, Source, SystemFiles};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    /// Leaves half of the bytes behind when it fails.
    Append,
    Reserve,
    Truncate,
    Sync,
    SyncFolder,
}

#[derive(Default)]
pub(super) struct Faults {
    pub(super) failing: Vec<Call>,
    pub(super) free_bytes: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct FaultyFiles(Arc<Mutex<Faults>>);

impl FaultyFiles {
    pub(super) fn faults(&self) -> MutexGuard<'_, Faults> {
        self.0.lock()
    }

    fn check(&self, call: Call) -> io::Result<()> {
        if self.faults().failing.contains(&call) { Err(io::Error::other("broken")) } else { Ok(()) }
    }
}

impl FileSystem for FaultyFiles {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        SystemFiles.create_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        SystemFiles.list(folder)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.check(Call::SyncFolder)
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        SystemFiles.length(path)
    }

    fn free_bytes(&self, _: &Path) -> Option<u64> {
        self.faults().free_bytes
    }

    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        SystemFiles.read(path)
    }

    fn open(&self, path: &Path, readers: Readers) -> io::Result<Box<dyn File>> {
        Ok(Box::new(FaultyFile { file: SystemFiles.open(path, readers)?, files: self.clone() }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        SystemFiles.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        SystemFiles.remove(path)
    }
}

struct FaultyFile {
    file: Box<dyn File>,
    files: FaultyFiles,
}

impl File for FaultyFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let outcome = self.files.check(Call::Append);
        let written = if outcome.is_ok() { bytes } else { &bytes[..bytes.len() / 2] };
        self.file.append(written).and(outcome)
    }

    fn reserve(&self, _: Range<u64>) -> io::Result<()> {
        self.files.check(Call::Reserve)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.files.check(Call::Truncate)?;
        self.file.truncate(length)
    }

    /// No test here loses power, so none waits for the real disk.
    fn sync(&self) -> io::Result<()> {
        self.files.check(Call::Sync)
    }

    fn try_lock(&self) -> Result<(), TryLockError> {
        self.file.try_lock()
    }

    fn is_at(&self, path: &Path) -> bool {
        self.file.is_at(path)
    }
}
