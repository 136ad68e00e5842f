//! A disk and a clock that do their worst, as a seed says.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::TryLockError,
    io::{self, Cursor, ErrorKind},
    mem,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    azure::Timestamp,
    world::{
        clock::Clock,
        files::{File, FileSystem, Readers, Source},
    },
};

const SECTOR: usize = 512;
const PAGE: usize = 4096;
/// Less than this cannot hold a frame.
const FRAGMENT: usize = 12;

pub(super) struct Clocks(pub(super) Mutex<(Timestamp, Duration)>);

impl Clock for Clocks {
    fn now(&self) -> Timestamp {
        self.0.lock().0
    }

    fn uptime(&self) -> Duration {
        self.0.lock().1
    }
}

#[derive(Clone, Default)]
struct Inode {
    cache: Vec<u8>,
    /// What the last sync left on the disk, and how much of it has not been truncated since.
    stored: Vec<u8>,
    kept: usize,
    /// Where each write since then began.
    writes: Vec<usize>,
    /// What a failed sync marked clean without writing it, as Linux does.
    dropped: Vec<Range<usize>>,
    /// The length up to which room is set aside.
    reserved: usize,
}

impl Inode {
    fn room(&self) -> usize {
        self.cache.len().max(self.reserved).next_multiple_of(PAGE)
    }

    fn without_dropped(&self) -> Vec<u8> {
        let mut bytes = self.cache.clone();
        self.dropped.iter().for_each(|range| bytes[range.clone()].fill(0));
        bytes
    }

    /// Some of the unsynced sectors, each from one of the writes that touched it on.
    fn some_unsynced(&self, random: &mut Rng) -> Vec<Range<usize>> {
        let (share, mut lost) = (random.choice([0.0, 0.1, 0.5, 1.0]).unwrap(), Vec::new());
        for sector in self.kept / SECTOR..self.cache.len().div_ceil(SECTOR) {
            let whole = self.kept.max(sector * SECTOR)..self.cache.len().min((sector + 1) * SECTOR);
            let mut starts: Vec<_> =
                self.writes.iter().copied().filter(|at| whole.contains(at)).collect();
            starts.push(whole.start);
            if random.f64() < share {
                lost.push(random.choice(starts).unwrap()..whole.end);
            }
        }
        lost
    }

    fn after_power_loss(&self, random: &mut Rng) -> Self {
        let mut bytes = self.without_dropped();
        self.some_unsynced(random).into_iter().for_each(|range| bytes[range].fill(0));
        match random.u8(..4) {
            0 => bytes.clone_from(&self.stored),
            1 => bytes.truncate(random.choice(&self.writes).copied().unwrap_or(self.kept)),
            2 => bytes.truncate(random.usize(self.kept..=self.cache.len())),
            _ => {}
        }
        Self { kept: bytes.len(), stored: bytes.clone(), cache: bytes, ..Self::default() }
    }
}

/// A name that comes, one that goes, or both at once.
#[derive(Clone)]
struct Renaming {
    inode: usize,
    from: Option<PathBuf>,
    to: Option<PathBuf>,
}

impl Renaming {
    fn apply(&self, names: &mut BTreeMap<PathBuf, usize>) {
        names.retain(|name, inode| (Some(name), *inode) != (self.from.as_ref(), self.inode));
        names.extend(self.to.clone().map(|name| (name, self.inode)));
    }
}

/// The files of a data folder, in the system's cache and on the disk.
#[derive(Clone, Default)]
pub(super) struct Contents {
    inodes: Vec<Inode>,
    names: BTreeMap<PathBuf, usize>,
    stored_names: BTreeMap<PathBuf, usize>,
    unsynced: Vec<Renaming>,
}

impl Contents {
    /// Each unsynced name and sector survives or not, whatever became of the others.
    pub(super) fn after_power_loss(self, random: &mut Rng) -> Self {
        let mut names = self.stored_names;
        self.unsynced.iter().filter(|_| random.bool()).for_each(|change| change.apply(&mut names));
        let mut inodes = Vec::new();
        for inode in names.values_mut() {
            inodes.push(self.inodes[*inode].after_power_loss(random));
            *inode = inodes.len() - 1;
        }
        Self { inodes, stored_names: names.clone(), names, unsynced: Vec::new() }
    }

    fn rename(&mut self, change: Renaming) {
        change.apply(&mut self.names);
        self.unsynced.push(change);
    }

    fn find(&self, path: &Path) -> io::Result<usize> {
        Ok(*self.names.get(path).ok_or(ErrorKind::NotFound)?)
    }

    fn bytes(&self) -> usize {
        self.names.values().map(|&inode| self.inodes[inode].room()).sum()
    }
}

pub(super) struct DiskState {
    pub(super) contents: Contents,
    pub(super) capacity: usize,
    /// How many more changes go by before a crash, and before one fails.
    pub(super) crash_in: Option<u32>,
    pub(super) failure_in: Option<u32>,
    pub(super) failures: u32,
    /// What every sync of a folder gives.
    pub(super) folder_error: Option<ErrorKind>,
    /// What the crash left. The engine is let finish its call, so that the model learns what that
    /// call would have done.
    pub(super) crashed: Option<Contents>,
    /// Spares the next change: the cleaning up after a failure, which nothing could make up for.
    is_spared: bool,
    random: Rng,
}

impl DiskState {
    /// Counts a change, and says whether a crash comes with it.
    fn is_crash_due(&mut self) -> bool {
        !self.is_spared && is_due(&mut self.crash_in)
    }

    fn fail_if_due(&mut self) -> io::Result<()> {
        if mem::take(&mut self.is_spared) || !is_due(&mut self.failure_in) {
            return Ok(());
        }
        self.failures += 1;
        Err(io::Error::other("a simulated failure"))
    }

    fn free(&self) -> usize {
        self.capacity.saturating_sub(self.contents.bytes()) / PAGE * PAGE
    }
}

fn is_due(countdown: &mut Option<u32>) -> bool {
    let is_due = *countdown == Some(0);
    *countdown = countdown.and_then(|left| left.checked_sub(1));
    is_due
}

thread_local! {
    /// What other threads do while this one waits for a sync.
    pub(super) static MEANWHILE: RefCell<Option<Box<dyn Fn()>>> = RefCell::default();
}

fn let_others_run() {
    if let Some(others) = MEANWHILE.take() {
        others();
        MEANWHILE.set(Some(others));
    }
}

#[derive(Clone)]
pub(super) struct Disk(Arc<Mutex<DiskState>>);

impl Disk {
    pub(super) fn new(contents: Contents, capacity: usize, random: Rng) -> Self {
        let (crash_in, failure_in, failures, folder_error, crashed, is_spared) = Default::default();
        let state = DiskState {
            contents,
            capacity,
            crash_in,
            failure_in,
            failures,
            folder_error,
            crashed,
            is_spared,
            random,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, DiskState> {
        self.0.lock()
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.state().crashed.is_some()
    }

    pub(super) fn delete_everything(&self) {
        let contents = &mut self.state().contents;
        *contents = Contents { inodes: mem::take(&mut contents.inodes), ..Contents::default() };
    }

    fn crash_if_due(&self) -> MutexGuard<'_, DiskState> {
        let mut state = self.state();
        if state.is_crash_due() {
            state.crashed = Some(state.contents.clone());
        }
        state
    }

    fn change(&self) -> io::Result<MutexGuard<'_, DiskState>> {
        let mut state = self.crash_if_due();
        state.fail_if_due().map(|()| state)
    }
}

impl FileSystem for Disk {
    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = &self.state().contents.names;
        Ok(names.keys().filter(|name| name.parent() == Some(folder)).cloned().collect())
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        let DiskState { contents, folder_error, .. } = &mut *self.change()?;
        folder_error.map_or(Ok(()), Err)?;
        let is_here = |name: &PathBuf| name.parent() == Some(path);
        let is_synced = |change: &mut Renaming| change.from.iter().chain(&change.to).any(is_here);
        for change in contents.unsynced.extract_if(.., is_synced) {
            change.apply(&mut contents.stored_names);
        }
        Ok(())
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        let contents = &self.state().contents;
        if path == Path::new(super::LOCATION) || path.ends_with("blobs") {
            return Ok(0);
        }
        Ok(contents.inodes[contents.find(path)?].cache.len() as u64)
    }

    fn free_bytes(&self, _: &Path) -> Option<u64> {
        Some(self.state().free() as u64)
    }

    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let contents = &self.state().contents;
        Ok(Box::new(Cursor::new(contents.inodes[contents.find(path)?].cache.clone())))
    }

    fn open(&self, path: &Path, _: Readers) -> io::Result<Box<dyn File>> {
        let contents = &mut self.change()?.contents;
        let inode = contents.find(path).unwrap_or_else(|_| {
            let inode = contents.inodes.len();
            contents.inodes.push(Inode::default());
            contents.rename(Renaming { inode, from: None, to: Some(path.into()) });
            inode
        });
        Ok(Box::new(OpenFile { disk: self.clone(), inode }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let contents = &mut self.change()?.contents;
        let inode = contents.find(from)?;
        contents.rename(Renaming { inode, from: Some(from.into()), to: Some(to.into()) });
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let contents = &mut self.change()?.contents;
        let inode = contents.find(path)?;
        contents.rename(Renaming { inode, from: Some(path.into()), to: None });
        Ok(())
    }
}

struct OpenFile {
    disk: Disk,
    inode: usize,
}

impl File for OpenFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let state = &mut *self.disk.state();
        let write = |contents: &mut Contents, count: usize| {
            let inode = &mut contents.inodes[self.inode];
            let start = inode.cache.len();
            inode.dropped.retain(|range| count == 0 || range.start / SECTOR < start / SECTOR);
            inode.writes.push(start);
            inode.cache.extend(&bytes[..count]);
        };
        let is_crash_due = state.is_crash_due();
        let inode = &state.contents.inodes[self.inode];
        let room = state.free() + inode.room() - inode.cache.len();
        let mut count = bytes.len().min(room);
        let mut outcome =
            if count < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) };
        if let Err(error) = state.fail_if_due() {
            let most = if state.random.bool() { FRAGMENT } else { usize::MAX };
            (count, outcome) = (state.random.usize(..=count.min(most)), Err(error));
        }
        if is_crash_due {
            // The model does not learn what a call that fails would have done.
            let most = if outcome.is_ok() { count } else { count.min(FRAGMENT) };
            write(state.crashed.insert(state.contents.clone()), state.random.usize(..=most));
        }
        write(&mut state.contents, count);
        state.is_spared = outcome.is_err() && count > FRAGMENT;
        outcome
    }

    fn reserve(&self, bytes: Range<u64>) -> io::Result<()> {
        let (state, end) = (&mut *self.disk.change()?, usize::try_from(bytes.end).unwrap());
        if end > state.contents.inodes[self.inode].room() + state.free() {
            return Err(ErrorKind::StorageFull.into());
        }
        state.contents.inodes[self.inode].reserved = end;
        Ok(())
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        let inode = &mut self.disk.change()?.contents.inodes[self.inode];
        let length = usize::try_from(length).unwrap();
        inode.cache.resize(length, 0);
        (inode.kept, inode.reserved) = (inode.kept.min(length), 0);
        inode.writes.retain(|&start| start < length);
        inode.dropped.retain_mut(|range| {
            range.end = range.end.min(length);
            range.start < range.end
        });
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let_others_run();
        let mut guard = self.disk.crash_if_due();
        let state = &mut *guard;
        let outcome = state.fail_if_due();
        let inode = &mut state.contents.inodes[self.inode];
        if outcome.is_err() {
            inode.dropped.extend(inode.some_unsynced(&mut state.random));
            state.is_spared = true;
            return outcome;
        }
        (inode.stored, inode.kept) = (inode.without_dropped(), inode.cache.len());
        inode.writes.clear();
        drop(guard);
        let_others_run();
        Ok(())
    }

    fn try_lock(&self) -> Result<(), TryLockError> {
        Ok(())
    }

    fn is_at(&self, path: &Path) -> bool {
        self.disk.state().contents.find(path).is_ok_and(|inode| inode == self.inode)
    }
}
