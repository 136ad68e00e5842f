//! The data folder: its lock, its file names, and files that appear whole or not at all.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{Record, Settings, frame};
use crate::auth::Key;

pub(crate) const FOLDER_NAME: &str = "__linarite__";
const DRAFT_NAME: &str = "draft";
const DRAFT_BUFFER_BYTES: usize = 256 * 1024;
/// Syncing a long draft as it grows keeps the journal's syncs from queueing behind all of it.
const DRAFT_SYNC_BYTES: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DiskError {
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write to {}: {cause}. Give this user access (in a container: --user 0, or chown \
         the volume to 65532), or start with another --location or with --in-memory", path.display()
    )]
    Forbidden { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write to {}: the file system is read-only. Start with another --location (in a \
         container: a writable volume) or with --in-memory", .0.display()
    )]
    ReadOnly(PathBuf),
    #[error(
        "another Linarite is using {}. Stop it, or start this one with another --location or \
         with --in-memory", .0.display()
    )]
    Locked(PathBuf),
    #[error(
        "{} is in format {version} (byte offset 8), and this Linarite reads up to format {}. \
         Upgrade to a newer Linarite, or choose another --location. Nothing was changed",
        path.display(), frame::FORMAT
    )]
    Newer { path: PathBuf, version: u32 },
    #[error(
        "{damage}. Nothing was changed. Run `linarite repair --location {}` to save what is \
         whole; it keeps the original files", location.display()
    )]
    Damaged { damage: super::recover::Damage, location: PathBuf },
    #[error(
        "cannot import Azurite's workspace: {}: {problem}. Nothing was imported. Mend the file, \
         or move Azurite's files away to start empty", path.display()
    )]
    Azurite { path: PathBuf, problem: String },
}

/// Adds the path to an I/O error.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> DiskError {
    move |cause| DiskError::Io { path: path.into(), cause }
}

/// Opens a file that, if new, only its owner can read: messages and keys may be private.
pub(crate) fn open_private(path: &Path, truncate: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(truncate).open(path)
}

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
pub(super) struct Folder {
    pub(super) location: PathBuf,
    pub(super) path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn lock(location: &Path) -> Result<Self, DiskError> {
        let path = location.join(FOLDER_NAME);
        let lock_path = path.join("lock");
        let lock = fs::create_dir_all(&path).and_then(|()| open_private(&lock_path, false));
        let lock = lock.map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied => DiskError::Forbidden { path: path.clone(), cause },
            io::ErrorKind::ReadOnlyFilesystem => DiskError::ReadOnly(path.clone()),
            _ => at(&path)(cause),
        })?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { location: location.into(), path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(DiskError::Locked(path)),
            Err(TryLockError::Error(cause)) => Err(at(&lock_path)(cause)),
        }
    }

    pub(super) fn hide_from_git(&self) -> Result<(), DiskError> {
        let path = self.path.join(".gitignore");
        // A full disk or a kill may have left it empty.
        let written = fs::metadata(&path).is_ok_and(|file| file.len() > 0);
        if written { Ok(()) } else { fs::write(&path, "*\n").map_err(at(&path)) }
    }

    pub(super) fn file(&self, generation: u64, kind: Kind) -> PathBuf {
        self.path.join(format!("{generation:08}.{}", kind.extension()))
    }

    /// The data files, in the order in which they are read.
    pub(super) fn list(&self) -> Result<Vec<(u64, Kind)>, DiskError> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(at(&self.path))? {
            let path = entry.map_err(at(&self.path))?.path();
            if let Some(generation) = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok())
            {
                let candidates = [Kind::Snapshot, Kind::Journal].map(|kind| (generation, kind));
                files.extend(
                    candidates.into_iter().find(|&(_, kind)| self.file(generation, kind) == path),
                );
            }
        }
        files.sort_unstable();
        Ok(files)
    }

    /// The size of all data files together.
    pub(super) fn bytes(&self) -> Result<u64, DiskError> {
        let paths = self.list()?.into_iter().map(|(generation, kind)| self.file(generation, kind));
        paths.map(|path| Ok(fs::metadata(&path).map_err(at(&path))?.len())).sum()
    }

    /// Deletes the files that the snapshot of `generation` has replaced, and any unfinished one.
    pub(super) fn remove_before(
        &self,
        generation: u64,
        mut after_each: impl FnMut(),
    ) -> Result<(), DiskError> {
        fs::remove_file(self.path.join(DRAFT_NAME)).ok();
        for (older, kind) in self.list()?.into_iter().filter(|file| file.0 < generation) {
            let path = self.file(older, kind);
            fs::remove_file(&path).map_err(at(&path))?;
            after_each();
        }
        Ok(())
    }

    /// Makes new and renamed files outlast a power loss. Windows has no such call.
    pub(super) fn sync(&self) -> Result<(), DiskError> {
        if cfg!(unix) {
            for path in [&self.path, &self.path.join("..")] {
                File::open(path).and_then(|folder| folder.sync_all()).map_err(at(path))?;
            }
        }
        Ok(())
    }

    pub(super) fn draft(&self) -> Result<Draft, DiskError> {
        let path = self.path.join(DRAFT_NAME);
        let file = open_private(&path, true).map_err(at(&path))?;
        Ok(Draft { path, file, buffer: frame::header(), unsynced: 0 })
    }

    /// Gives a draft its real name, once all of it is on the disk.
    pub(super) fn commit(
        &self,
        mut draft: Draft,
        generation: u64,
        kind: Kind,
    ) -> Result<(), DiskError> {
        if kind == Kind::Snapshot {
            draft.push(&Record::End);
        }
        let Draft { path, file, buffer, .. } = &mut draft;
        file.write_all(buffer).and_then(|()| file.sync_all()).map_err(at(path))?;
        fs::rename(&*path, self.file(generation, kind)).map_err(at(path))?;
        self.sync()
    }
}

/// A data file in the making, deleted unless it is committed.
pub(crate) struct Draft {
    path: PathBuf,
    file: File,
    buffer: Vec<u8>,
    unsynced: u64,
}

impl Draft {
    /// Only buffers, so it is quick enough to call under a lock.
    pub(crate) fn push(&mut self, record: &Record<'_>) {
        record.encode(&mut self.buffer);
    }

    pub(crate) fn push_account(&mut self, account: &str, keys: &[Key], settings: &Settings) {
        self.push(&Record::Account { account, keys: keys.iter().map(Key::reveal).collect() });
        self.push(&Record::Settings { account, settings: settings.into() });
    }

    pub(crate) fn is_full(&self) -> bool {
        self.buffer.len() >= DRAFT_BUFFER_BYTES
    }

    pub(crate) fn write_if_full(&mut self) -> Result<(), DiskError> {
        if self.is_full() {
            self.file.write_all(&self.buffer).map_err(at(&self.path))?;
            self.unsynced += self.buffer.len() as u64;
            self.buffer.clear();
        }
        if self.unsynced >= DRAFT_SYNC_BYTES {
            self.file.sync_data().map_err(at(&self.path))?;
            self.unsynced = 0;
        }
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}
