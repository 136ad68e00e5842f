//! The targets that read a whole state. What is accepted can be served and changed, and is the
//! same after a restart. What is refused stays as it was.

use std::{fs, path::Path};

use itertools::Itertools;
use tempfile::TempDir;

use super::{
    answer::Answer,
    inputs::{self, DIVIDER, Input, files_in, in_repository, lay_out, split},
    protocol::converse,
    rig::{self, DATA_FOLDER, Rig},
    services::{SERVICES, Service},
};

/// These keep one input quick.
const MAX_RESOURCES: usize = 4;
const MAX_FILES: usize = 4;

/// The bits of the first byte of a `journal` input.
const STARTS_WITH_SNAPSHOT: u8 = 1;
/// A file is given as its records, and gets a header and frames with the right checksums.
const UNFRAMED: u8 = 2;
const IN_FORMAT_1: u8 = 4;
const BETWEEN_RECORDS: &[u8] = b"|~";

const HEADER_BYTES: usize = 16;
const FRAME_HEAD_BYTES: usize = 12;

/// The input is a seed file.
pub(super) fn seed(json: &[u8]) {
    let Ok(seed) = rig::read_seed(json) else { return };
    let location = TempDir::new().unwrap();
    let rig = Rig::start(seed, Some(location.path())).unwrap();
    rig.check_export();
    survey(&rig).iter().for_each(Answer::check_xml);
    use_and_restart(rig, location.path());
}

/// The input is Azurite's database, and then the extent `extent-1`. The database is that of Blob
/// if it has containers, and of Table if it has tables.
pub(super) fn azurite(input: &[u8]) {
    let location = TempDir::new().unwrap();
    let location = location.path();
    let has = |word: &str| memchr::memmem::find(input, word.as_bytes()).is_some();
    let service = if has("$CONTAINERS") {
        "blob"
    } else if has("$TABLES") {
        "table"
    } else {
        "queue"
    };
    lay_out(
        input,
        location,
        &[&format!("__azurite_db_{service}__.json"), &format!("__{service}storage__/extent-1")],
    );
    let Ok(rig) = Rig::open(location) else {
        let is_clean = data_files(location).iter().all(|(_, bytes)| bytes.is_empty());
        return assert!(is_clean, "a refused import left data behind");
    };
    survey(&rig).iter().for_each(Answer::check_xml);
    use_and_restart(rig, location);
}

/// The input is a byte of flags, and then the files of a data folder. Repair makes any folder
/// open, and changes nothing in one that did.
///
/// The XML is not checked: recovery trusts the texts in a frame whose checksum is right.
pub(super) fn journal(input: &[u8]) {
    let Some((&flags, files)) = input.split_first() else { return };
    let location = TempDir::new().unwrap();
    let location = location.path();
    let folder = location.join(DATA_FOLDER);
    fs::create_dir(&folder).unwrap();
    for (file, number) in split(files, DIVIDER).into_iter().take(MAX_FILES).zip(0..) {
        let is_snapshot = flags & STARTS_WITH_SNAPSHOT != 0 && number == 0;
        let name =
            if is_snapshot { "00000001.snapshot".into() } else { format!("{number:08}.journal") };
        let format = if flags & IN_FORMAT_1 == 0 { 2 } else { 1 };
        let bytes = if flags & UNFRAMED == 0 { file.to_vec() } else { framed(file, format) };
        fs::write(folder.join(name), bytes).unwrap();
    }
    let given = data_files(location);
    if let Ok(rig) = Rig::open(location) {
        let before = use_and_restart(rig, location);
        assert!(rig::repair(location));
        assert_eq!(state(&Rig::open(location).unwrap()), before, "repair changed a sound folder");
        return;
    }
    assert_eq!(data_files(location), given, "a refused folder was changed");
    if rig::repair(location) {
        use_and_restart(Rig::open(location).expect("a repaired folder opens"), location);
    }
}

/// Writes to the resources that are there and to a new one, and returns the state after that.
fn use_and_restart(rig: Rig, location: &Path) -> Vec<String> {
    for service in SERVICES {
        let (_, names) = survey_account(&rig, service);
        let names = names.iter().map(String::as_str).chain(["fresh"]);
        for (name, request) in names.cartesian_product(service.resource_writes) {
            rig.ask(service.name, &request.replace("{name}", name), b"");
        }
    }
    let before = state(&rig);
    drop(rig);
    let rig = Rig::open(location).expect("a folder that was served opens again");
    assert_eq!(state(&rig), before, "a restart changed the state");
    before
}

fn state(rig: &Rig) -> Vec<String> {
    survey(rig).iter().map(Answer::lasting).collect()
}

/// What a client can see without changing anything.
fn survey(rig: &Rig) -> Vec<Answer> {
    let mut all = Vec::new();
    for service in SERVICES {
        let (answers, names) = survey_account(rig, service);
        all.extend(answers);
        for (name, request) in names.iter().cartesian_product(service.resource_reads) {
            all.push(rig.ask(service.name, &request.replace("{name}", name), b""));
        }
    }
    all
}

/// The answers about the account, and the first resources that they name.
fn survey_account(rig: &Rig, service: &Service) -> (Vec<Answer>, Vec<String>) {
    let ask = |request: &&str| rig.ask(service.name, request, b"");
    let answers = service.account_reads.iter().map(ask).collect_vec();
    // Metadata may be called `Name` as well.
    let fits_in_url =
        |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let names = answers.iter().flat_map(Answer::names).filter(fits_in_url);
    let names = names.take(MAX_RESOURCES).collect();
    (answers, names)
}

/// The snapshots and journals, in the order in which they are read.
fn data_files(location: &Path) -> Vec<Input> {
    let files = files_in(&location.join(DATA_FOLDER));
    let of_kind = |kind: &'static str| files.iter().filter(move |file| file.0.ends_with(kind));
    of_kind(".snapshot").chain(of_kind(".journal")).cloned().collect()
}

/// Follows `docs/persistence.md` rather than calling the code under test.
fn framed(records: &[u8], format: u32) -> Vec<u8> {
    let checksum = |bytes: &[u8]| crc32fast::hash(bytes).to_le_bytes();
    let mut file = [&b"LINARITE"[..], &format.to_le_bytes()].concat();
    file.extend(checksum(&file));
    for record in split(records, BETWEEN_RECORDS).into_iter().filter(|record| !record.is_empty()) {
        let length = u32::try_from(record.len()).unwrap().to_le_bytes();
        file.extend([&length, &checksum(&length), &checksum(record), record].concat());
    }
    file
}

fn unframed(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut records) = (&file[HEADER_BYTES..], Vec::new());
    while let Some(&length) = rest.first_chunk() {
        let (record, next) = rest[FRAME_HEAD_BYTES..].split_at(u32::from_le_bytes(length) as usize);
        records.push(record);
        rest = next;
    }
    records.join(BETWEEN_RECORDS)
}

/// Inputs for `journal`: the released folders, and those that the wire examples leave today.
pub(super) fn folders() -> Vec<Input> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(in_repository("fixtures/data")).unwrap().map(Result::unwrap) {
        folders.push((entry.file_name().into_string().unwrap(), data_files(&entry.path())));
    }
    for (name, requests) in inputs::conversations() {
        let location = TempDir::new().unwrap();
        let seed = rig::read_seed(&inputs::fixture("seed.json")).unwrap();
        converse(&Rig::start(seed, Some(location.path())).unwrap(), &requests);
        folders.push((name, data_files(location.path())));
    }
    let both_ways = |(name, files): (String, Vec<Input>)| {
        let flags = if files[0].0.ends_with(".snapshot") { STARTS_WITH_SNAPSHOT } else { 0 };
        let input = |flags, spell: fn(&[u8]) -> Vec<u8>| {
            [vec![flags], files.iter().map(|file| spell(&file.1)).collect_vec().join(DIVIDER)]
                .concat()
        };
        [
            (format!("{name}-records"), input(flags | UNFRAMED, unframed)),
            (format!("{name}-frames"), input(flags, <[u8]>::to_vec)),
        ]
    };
    folders.into_iter().flat_map(both_ways).collect()
}
