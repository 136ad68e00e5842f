//! Why a data folder cannot be used, and what to do about it.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::frame;
use crate::text::Shell;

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
         with --in-memory. A folder has one server: for several services, run one `azurite` \
         (or `linarite --blob --table`), which serves them all", .0.display()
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
         whole; it keeps the original files", Shell::of_user().word(&location.to_string_lossy())
    )]
    Damaged { damage: Damage, location: PathBuf },
    #[error(
        "cannot import Azurite's workspace: {}: {problem}. Nothing was imported. Mend the file, \
         or move Azurite's files away to start empty", path.display()
    )]
    Azurite { path: PathBuf, problem: String },
    #[error("{} was deleted or replaced while the server ran", .0.display())]
    Gone(PathBuf),
    #[error(
        "{} was deleted or replaced, and now holds files that this server did not write. Export \
         this server's data if you need it, and restart it", .0.display()
    )]
    Taken(PathBuf),
    #[error("the disk failed a sync while the snapshot was written")]
    Unsynced,
    #[error("the server is stopping")]
    Closing,
}

/// Adds the path to an I/O error.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> DiskError {
    move |cause| DiskError::Io { path: path.into(), cause }
}

#[derive(Debug, thiserror::Error)]
#[error("{} is damaged at byte offset {offset}: {problem}", path.display())]
pub(crate) struct Damage {
    pub(super) path: PathBuf,
    pub(super) offset: u64,
    pub(super) problem: String,
}
