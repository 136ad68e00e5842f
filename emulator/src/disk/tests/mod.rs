//! The journal by itself on a real folder, with numbered records that mean nothing.

mod deletion;
mod faulty;
mod reading;
mod rounds;
mod syncs;
mod writes;

use std::{collections::BTreeMap, fs, io, path::PathBuf, sync::Arc};

use tempfile::TempDir;

use self::faulty::{Call, FaultyFiles};
use super::{DiskError, FOLDER_NAME, Folder, Fsync, Journal, Record};

const JOURNAL_0: &str = "00000000.journal";
const JOURNAL_1: &str = "00000001.journal";
const SNAPSHOT_1: &str = "00000001.snapshot";

struct Site {
    location: TempDir,
    files: FaultyFiles,
}

impl Site {
    fn new() -> Self {
        Self { location: TempDir::new().unwrap(), files: FaultyFiles::default() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.location.path().join(FOLDER_NAME).join(name)
    }

    fn lock(&self) -> Folder {
        Folder::lock(Arc::new(self.files.clone()), self.location.path()).unwrap()
    }

    fn open(&self, fsync: Fsync) -> Journal {
        Journal::open(self.lock(), fsync, |_| Some(())).unwrap()
    }

    /// The numbers of the records that a start-up finds.
    fn replay(&self) -> Result<Vec<u64>, DiskError> {
        let mut numbers = Vec::new();
        Journal::open(self.lock(), Fsync::Interval, |record| {
            numbers.extend(number_of(&record));
            Some(())
        })?;
        Ok(numbers)
    }

    fn fail(&self, calls: &[Call]) {
        self.files.faults().failing = calls.into();
    }

    /// The journals and snapshots by name.
    fn data_files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let read = |name: String| (name.clone(), fs::read(self.path(&name)).unwrap());
        names.filter(|name| name.starts_with('0')).map(read).collect()
    }
}

/// New data if it has a text, and a mere lease if not.
fn record(number: u64, text: Option<&str>) -> Record<'_> {
    Record::Lease { queue: 1, seq: number, lease: (1, 1, 1), text }
}

fn number_of(record: &Record<'_>) -> Option<u64> {
    if let Record::Lease { seq, .. } = record { Some(*seq) } else { None }
}

fn write(journal: &Journal, number: u64) -> io::Result<()> {
    journal.append([record(number, Some("text"))])
}

/// Replaces the files with a snapshot of these numbers.
fn compact(journal: &Journal, numbers: &[u64]) {
    let generation = journal.rotate().unwrap();
    let mut draft = journal.draft().unwrap();
    for &number in numbers {
        draft.push(&record(number, None));
    }
    journal.install(draft, generation, || {}).unwrap();
}
