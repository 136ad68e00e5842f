//! As much of a file system as the data folder needs.

use std::{
    fs::{self, OpenOptions, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};

/// Who may read a new file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readers {
    Owner,
    Anyone,
}

pub(crate) trait FileSystem: Send + Sync {
    /// Creates its parents too.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
    /// Makes new, renamed and removed entries outlast a power loss.
    fn sync_folder(&self, path: &Path) -> io::Result<()>;
    fn length(&self, path: &Path) -> io::Result<u64>;
    /// How many more bytes its disk takes; `None` if that is not known.
    fn free_bytes(&self, folder: &Path) -> Option<u64>;
    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>>;
    /// Opens a file at its end, and creates it if need be.
    fn open(&self, path: &Path, readers: Readers) -> io::Result<Box<dyn File>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// A file that is open for reading.
pub(crate) trait Source: Read + Seek + Send {}

impl<S: Read + Seek + Send> Source for S {}

/// A file that is open for writing.
pub(crate) trait File: Send + Sync {
    /// A failure may leave some of the bytes behind.
    fn append(&self, bytes: &[u8]) -> io::Result<()>;
    /// Sets aside room on the disk for these bytes, so that appending them cannot fail for want of
    /// it. The length stays, and truncating gives the room up.
    fn reserve(&self, _: Range<u64>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn truncate(&self, length: u64) -> io::Result<()>;
    /// Makes the content outlast a power loss.
    fn sync(&self) -> io::Result<()>;
    /// Keeps other processes from locking it until it is dropped.
    fn try_lock(&self) -> Result<(), TryLockError>;
    fn unlock(&self) {}
    /// False once it has been deleted, moved or replaced.
    fn is_at(&self, path: &Path) -> bool;
}

pub(crate) struct SystemFiles;

impl FileSystem for SystemFiles {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
    }

    /// Windows has no such call.
    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        if cfg!(unix) { fs::File::open(path)?.sync_all() } else { Ok(()) }
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        Ok(fs::metadata(path)?.len())
    }

    /// Some network and FUSE mounts report a size of zero.
    fn free_bytes(&self, folder: &Path) -> Option<u64> {
        let disk = fs4::statvfs(folder).ok()?;
        (disk.total_space() > 0).then(|| disk.available_space())
    }

    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        Ok(Box::new(fs::File::open(path)?))
    }

    fn open(&self, path: &Path, readers: Readers) -> io::Result<Box<dyn File>> {
        let mut options = OpenOptions::new();
        if readers == Readers::Owner {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        // Appending keeps the length telling if another program shortens the file. But in that
        // mode, Windows would refuse to truncate.
        let mut file =
            options.append(cfg!(unix)).write(true).create(true).truncate(false).open(path)?;
        file.seek(SeekFrom::End(0))?;
        Ok(Box::new(SystemFile(file)))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }
}

struct SystemFile(fs::File);

impl File for SystemFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        (&self.0).write_all(bytes)
    }

    #[cfg(target_os = "linux")]
    fn reserve(&self, Range { start, end }: Range<u64>) -> io::Result<()> {
        use rustix::{
            fs::{FallocateFlags, fallocate},
            process::{Resource, getrlimit},
        };
        // Room that leaves the length alone is granted beyond the limit on it.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < end) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(fallocate(&self.0, FallocateFlags::KEEP_SIZE, start, end - start)?)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.0.set_len(length)?;
        (&self.0).seek(SeekFrom::Start(length)).map(drop)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn try_lock(&self) -> Result<(), TryLockError> {
        self.0.try_lock()
    }

    fn unlock(&self) {
        self.0.unlock().ok();
    }

    #[cfg(unix)]
    fn is_at(&self, path: &Path) -> bool {
        use std::os::unix::fs::MetadataExt;
        let identity = |file: fs::Metadata| (file.dev(), file.ino());
        fs::metadata(path).is_ok_and(|there| {
            self.0.metadata().is_ok_and(|open| identity(open) == identity(there))
        })
    }

    #[cfg(not(unix))]
    fn is_at(&self, path: &Path) -> bool {
        let created = |file: fs::Metadata| file.created().ok();
        fs::metadata(path)
            .is_ok_and(|there| self.0.metadata().is_ok_and(|open| created(open) == created(there)))
    }
}
