//! What a user sees of a torn or damaged folder, and of `linarite repair`.

use std::fs;

use compat_tests::command;

use crate::{Location, files, texts};

const JOURNAL: &str = "00000000.journal";

/// A folder with the messages `first`, `second` and `third`, and then this change to its journal.
fn altered(change: impl FnOnce(&mut Vec<u8>)) -> Location {
    let location = Location::new();
    let server = location.start_with(&["--queue", "orders"]);
    for text in ["first", "second", "third"] {
        server.client().put("orders", text);
    }
    drop(server);
    let mut journal = fs::read(location.data(JOURNAL)).unwrap();
    change(&mut journal);
    fs::write(location.data(JOURNAL), journal).unwrap();
    location
}

fn repair(location: &Location) -> String {
    let output = command().args(["repair", "--location"]).arg(location.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_torn_tail_is_cut_off_and_logged() {
    let location = altered(|journal| journal.truncate(journal.len() - 3));
    let server = location.start();
    assert!(server.wait_for_line("torn").contains(JOURNAL));
    assert_eq!(texts(&server.client(), "orders"), ["first", "second"]);
}

#[test]
fn damage_stops_start_up_until_it_is_repaired() {
    let location = altered(|journal| {
        let at = journal.windows(6).position(|bytes| bytes == b"second").unwrap();
        journal[at] = b'S';
    });
    let before = files(&location.data(""));
    let said = location.refusal();
    for part in [JOURNAL, "byte offset", "linarite repair"] {
        assert!(said.contains(part), "{said}");
    }
    assert_eq!(files(&location.data("")), before);

    let report = repair(&location);
    for part in ["Lost: ", JOURNAL, "2 messages", "before-repair-1"] {
        assert!(report.contains(part), "{report}");
    }
    let original = fs::read(location.data("before-repair-1").join(JOURNAL)).unwrap();
    assert_eq!(original, before[&location.data(JOURNAL)]);
    assert_eq!(texts(&location.start().client(), "orders"), ["first", "third"]);
}

#[test]
fn repair_leaves_a_whole_folder_alone() {
    let location = altered(|_| {});
    let before = files(&location.data(""));
    assert!(repair(&location).starts_with("Nothing to repair"));
    assert_eq!(files(&location.data("")), before);
}
