//! Reads a data folder back into memory, and repairs a damaged one.

use std::{
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{
    DiskError, FOLDER_NAME, Image, Record,
    folder::{Folder, Kind, at, open_private},
    frame::{Piece, Reader},
};

#[derive(Debug)]
pub(crate) struct Damage {
    path: PathBuf,
    offset: u64,
    problem: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} is damaged at byte offset {}: {}",
            self.path.display(),
            self.offset,
            self.problem
        )
    }
}

/// A folder as it was read. Reading changes nothing.
#[derive(Default)]
pub(super) struct Recovery {
    pub(super) image: Image,
    /// The generation of the snapshot; older files are leftovers.
    pub(super) first: u64,
    pub(super) last: u64,
    /// The journal whose last write was cut short, and its length before that write.
    pub(super) torn: Option<(PathBuf, u64)>,
    damage: Vec<Damage>,
}

impl Recovery {
    /// Stops at the first damage, unless `salvaging`.
    pub(super) fn read(folder: &Folder, salvaging: bool) -> Result<Self, DiskError> {
        let files = folder.list()?;
        let snapshot = files.iter().rfind(|file| file.1 == Kind::Snapshot).map(|file| file.0);
        let mut recovery = Self {
            image: Image { salvaging, ..Image::default() },
            first: snapshot.or(files.first().map(|file| file.0)).unwrap_or(0),
            last: files.last().map_or(0, |file| file.0),
            ..Self::default()
        };
        if recovery.first > 0 {
            recovery.read_file(folder, recovery.first, Kind::Snapshot)?;
        }
        let mut expected = recovery.first;
        for &(generation, _) in files.iter().filter(|file| file.1 == Kind::Journal) {
            // One report of a missing journal stands for the whole gap.
            if generation > expected {
                recovery.read_file(folder, expected, Kind::Journal)?;
            }
            if generation >= expected {
                recovery.read_file(folder, generation, Kind::Journal)?;
                expected = generation + 1;
            }
        }
        if snapshot == Some(expected) {
            recovery.read_file(folder, expected, Kind::Journal)?;
        }
        Ok(recovery)
    }

    fn found(
        &mut self,
        folder: &Folder,
        path: &Path,
        offset: u64,
        problem: &str,
    ) -> Result<(), DiskError> {
        let damage = Damage { path: path.into(), offset, problem: problem.into() };
        if !self.image.salvaging {
            return Err(DiskError::Damaged { damage, location: folder.location.clone() });
        }
        self.damage.push(damage);
        Ok(())
    }

    fn read_file(&mut self, folder: &Folder, generation: u64, kind: Kind) -> Result<(), DiskError> {
        let path = folder.file(generation, kind);
        if !path.exists() {
            return self.found(folder, &path, 0, "the file is missing");
        }
        let mut reader = Reader::new(File::open(&path).map_err(at(&path))?);
        let mut ended = false;
        loop {
            let offset = reader.offset();
            let Some(piece) = reader.next().map_err(at(&path))? else { break };
            let problem = match piece {
                Piece::Header => continue,
                Piece::Frame(payload) => {
                    if let Some((torn, offset)) = self.torn.take() {
                        self.found(
                            folder,
                            &torn,
                            offset,
                            "it breaks off, yet a later journal goes on",
                        )?;
                    }
                    let record = postcard::from_bytes(payload).ok();
                    ended = matches!(record, Some(Record::End));
                    if record.and_then(|record| self.image.apply(record)).is_some() {
                        continue;
                    }
                    "a record makes no sense".into()
                }
                Piece::Torn if kind == Kind::Journal => {
                    self.torn.get_or_insert((path.clone(), offset));
                    continue;
                }
                Piece::Torn => "the rest of the snapshot is unreadable".into(),
                Piece::Format { version, intact: true } => {
                    return Err(DiskError::Newer { path, version });
                }
                Piece::Format { version, .. } => {
                    format!(
                        "the header names format {version}, a newer or unknown one, and fails its checksum"
                    )
                }
                Piece::Damage(bytes) => format!("{bytes} bytes fail their checksum"),
            };
            self.found(folder, &path, offset, &problem)?;
            // If nothing follows, this report covers the snapshot's end as well.
            ended = true;
        }
        if kind == Kind::Snapshot && !ended {
            self.found(folder, &path, reader.offset(), "the end of the snapshot is missing")?;
        }
        Ok(())
    }
}

/// What [`repair`] did.
pub(crate) struct Repair {
    pub(crate) damage: Vec<Damage>,
    /// `account/queue` of the queues whose own record was lost, but not their messages.
    pub(crate) adopted: Vec<String>,
    pub(crate) queues: usize,
    pub(crate) messages: usize,
    /// Where the original files are now; `None` if nothing was wrong.
    pub(crate) originals: Option<PathBuf>,
}

/// Writes every whole record to a new snapshot, and moves the original files aside.
pub(crate) fn repair(location: &Path) -> Result<Repair, DiskError> {
    let path = location.join(FOLDER_NAME);
    fs::metadata(&path).map_err(at(&path))?;
    let folder = Folder::lock(location)?;
    let Recovery { mut image, last, damage, .. } = Recovery::read(&folder, true)?;
    let (mut adopted, mut originals) = (Vec::new(), None);
    if !damage.is_empty() {
        adopted = image.adopt_unlisted();
        // Copies first and deletions last, so that a repair can be interrupted and run again.
        let generation = last + 1;
        let backup = originals.insert(folder.path.join(format!("before-repair-{generation}")));
        fs::create_dir_all(&*backup).map_err(at(backup))?;
        for original in folder.list()?.into_iter().map(|(number, kind)| folder.file(number, kind)) {
            let copy = backup.join(original.file_name().expect("a data file has a name"));
            let copied = fs::copy(&original, &copy).and_then(|_| open_private(&copy, false));
            copied.and_then(|file| file.sync_all()).map_err(at(&copy))?;
        }
        folder.commit(folder.draft()?, generation, Kind::Journal)?;
        let mut draft = folder.draft()?;
        image.write(&mut draft)?;
        folder.commit(draft, generation, Kind::Snapshot)?;
        folder.remove_before(generation, || {})?;
    }
    let (queues, messages) = image.totals();
    Ok(Repair { damage, adopted, queues, messages, originals })
}
