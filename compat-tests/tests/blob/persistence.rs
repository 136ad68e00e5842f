//! What the data folder keeps of blobs, and what it lets go.

use std::fs;
use std::io::{BufReader, Read};
use std::net::TcpStream;

use compat_tests::{KEY, Response, command, wait_until};

use crate::rig::{
    Answer, Asking, Blobs, Location, MIB, PROPERTIES, Rig, assert_holds, assert_same_bytes,
    pattern, tag_set,
};

const BOX: [&str; 2] = ["--container", "box"];

/// Makes every kind of change.
fn fill(rig: &Rig) {
    rig.configure("<DefaultServiceVersion>2019-02-02</DefaultServiceVersion>");
    for container in ["box", "gone"] {
        rig.creating(container).gives("201");
        rig.upload(&format!("/{container}/a"), "overwritten");
    }
    rig.ask("DELETE /gone?restype=container").gives("202");
    rig.ask("PUT /box?restype=container&comp=metadata | x-ms-meta-Team: a").gives("200");
    let acl = rig.setting_policy("box", "readers", "<Permission>r</Permission>");
    acl.with("x-ms-blob-public-access: blob").gives("200");
    rig.leasing("/box?restype=container", "acquire -1 C").gives("201");

    rig.upload("/box/a", "hello");
    rig.ask("PUT /box/a?comp=metadata | x-ms-meta-Who: me").gives("200");
    rig.ask("PUT /box/a?comp=properties | x-ms-blob-content-type: text/csv").gives("200");
    rig.ask("PUT /box/a?comp=tags").body(tag_set(&[("k", "v")])).gives("204");
    rig.leasing("/box/a", "acquire 60 A").gives("201");
    rig.leasing("/box/a", "change A B").gives("200");

    rig.staging("/box/blocks", "a", "one ").gives("201");
    rig.staging("/box/blocks", "b", "two ").gives("201");
    rig.committing("/box/blocks", "b a b").gives("201");
    rig.staging("/box/blocks", "c", "three").gives("201");
    rig.upload("/box/source", "copied");
    rig.ask("PUT /box/copy").header("x-ms-copy-source", &rig.url("/box/source")).gives("202");
    rig.ask("DELETE /box/source").gives("202");
    rig.upload("/box/empty", "");
    rig.leasing("/box/empty", "acquire -1").gives("201");
    rig.leasing("/box/empty", "break 60").gives("202");
}

/// What the service says of itself, less its address.
fn describe(rig: &Rig) -> [String; 4] {
    let blobs = "/box?restype=container&comp=list&include=metadata,tags,copy,uncommittedblobs";
    [PROPERTIES, "/?comp=list&include=metadata", "/box?restype=container&comp=acl", blobs]
        .map(|path| rig.text(path).replace(&format!("Endpoint=\"{}", rig.origin()), ""))
}

fn assert_filled(rig: &Rig, description: &[String; 4]) {
    assert_eq!(&describe(rig), description);
    assert_eq!(rig.names("box"), ["a", "blocks", "copy", "empty"]);
    let texts = ["a", "blocks", "copy", "empty"].map(|name| rig.text(&format!("/box/{name}")));
    assert_eq!(texts, ["hello", "two one two ", "copied", ""]);
    assert_eq!(rig.blocks("/box/blocks", "all"), "b=4 a=4 b=4 c=5");
    rig.putting("/box/a", "new").gives("412 LeaseIdMissing");
    rig.leasing("/box/a", "renew B").gives("200");
    rig.leasing("/box?restype=container", "renew C").gives("200");
    rig.head("/box/empty").has("x-ms-lease-state: breaking");
}

#[test]
fn everything_survives_a_kill() {
    for fsync in ["interval", "always"] {
        let location = Location::new();
        let mut rig = location.start(&["--fsync", fsync]);
        fill(&rig);
        rig.other_account().creating("theirs").gives("201");
        rig.with_account("other", KEY).upload("/theirs/a", "theirs");
        let description = describe(&rig);
        for _ in 0..2 {
            rig.server.kill();
            rig = location.start(&[]);
            assert_filled(&rig, &description);
            assert_eq!(rig.with_account("other", KEY).text("/theirs/a"), "theirs");
        }
        rig.committing("/box/blocks", "c a").gives("201");
        assert_eq!(rig.text("/box/blocks"), "threeone ");
    }
}

#[test]
fn small_blobs_that_arrive_together_survive_a_kill_and_each_others_deletion() {
    let location = Location::new();
    let mut rig = location.start(&BOX);
    let content = |number: usize| number.to_string().repeat(number * 30);
    std::thread::scope(|scope| {
        for first in 0..8 {
            let client = rig.server.blob_client();
            scope.spawn(move || {
                for number in (first..80).step_by(8) {
                    client.upload(&format!("/box/{number}"), content(number));
                }
            });
        }
    });
    for number in (0..80).step_by(2) {
        rig.request("DELETE", &format!("/box/{number}")).gives("202");
    }
    rig.server.kill();
    rig = location.start(&[]);
    for number in (1..80).step_by(2) {
        assert_eq!(rig.text(&format!("/box/{number}")), content(number));
        rig.request("DELETE", &format!("/box/{number}")).gives("202");
    }
    wait_for_files(&location, &[]);
}

#[test]
fn a_server_without_blob_keeps_the_blobs_even_through_a_compaction() {
    let location = Location::new();
    let rig = location.start(&[]);
    fill(&rig);
    let description = describe(&rig);
    drop(rig);

    location.run(&["azurite-queue"]).client().create_queue("churn");
    let plain = location.run(&[]);
    let (client, text) = (plain.client(), "x".repeat(65_536));
    wait_until("a compaction", || {
        client.delete("churn", &client.put("churn", &text));
        (!location.data().join("00000000.journal").exists()).then_some(())
    });
    drop(plain);
    assert_filled(&location.start(&[]), &description);
}

/// Sends half of an overwrite of `/box/a`, and waits until some of that is in a file.
fn half_an_upload(rig: &Rig, location: &Location) -> BufReader<TcpStream> {
    rig.upload("/box/a", "hello");
    let connection = rig.open_with(&rig.putting("/box/a", vec![0; 4 * MIB]).to_bytes()[..2 * MIB]);
    wait_until("a second file", || (location.content_files().len() == 2).then_some(()));
    assert_eq!(rig.text("/box/a"), "hello");
    connection
}

#[track_caller]
fn wait_for_files(location: &Location, lengths: &[u64]) {
    let what = format!("content files of {lengths:?} bytes");
    wait_until(&what, || (location.content_lengths() == lengths).then_some(()));
}

#[test]
fn an_upload_that_its_client_gives_up_leaves_the_old_blob_and_no_file() {
    let location = Location::new();
    let rig = location.start(&BOX);
    drop(half_an_upload(&rig, &location));
    wait_for_files(&location, &[5]);
    assert_eq!(rig.text("/box/a"), "hello");
}

#[test]
fn an_upload_that_a_kill_cuts_off_leaves_the_old_blob_and_no_file() {
    let location = Location::new();
    let mut rig = location.start(&BOX);
    let _connection = half_an_upload(&rig, &location);
    rig.server.kill();
    assert_eq!(location.start(&[]).text("/box/a"), "hello");
    assert_eq!(location.content_lengths(), [5]);
}

#[test]
fn a_file_goes_once_no_blob_needs_it() {
    let location = Location::new();
    let rig = location.start(&BOX);
    rig.upload("/box/overwritten", "old content");
    rig.upload("/box/overwritten", "1");
    rig.upload("/box/deleted", "deleted content");
    rig.ask("DELETE /box/deleted").gives("202");
    rig.upload("/box/source", "22");
    rig.ask("PUT /box/copy").header("x-ms-copy-source", &rig.url("/box/source")).gives("202");
    rig.ask("DELETE /box/source").gives("202");
    for (id, text) in [("a", "staged again"), ("a", "333"), ("b", "never committed")] {
        rig.staging("/box/blocks", id, text).gives("201");
    }
    rig.committing("/box/blocks", "a").gives("201");
    rig.putting("/box/refused", "wrong hash").with("x-ms-content-crc64: AQEBAQEBAQE=").gives("400");
    rig.creating("gone").gives("201");
    rig.upload("/gone/a", "in a deleted container");
    rig.ask("DELETE /gone?restype=container").gives("202");
    rig.other_account().upload("/box/a", "in a removed account");
    rig.queues.control("DELETE", "/accounts/other").gives("204");
    wait_for_files(&location, &[1, 2, 3]);
    assert_eq!(rig.text("/box/copy"), "22");

    rig.reset();
    wait_for_files(&location, &[]);
}

#[test]
fn a_reader_keeps_its_version_while_the_blob_is_overwritten() {
    let location = Location::new();
    let (rig, block) = (location.start(&BOX), pattern(MIB));
    // Far more than sockets buffer, and the last block's file is opened only at the end.
    rig.staging("/box/a", "a", block.clone()).gives("201");
    rig.staging("/box/a", "z", "the end").gives("201");
    rig.committing("/box/a", &("a ".repeat(48) + "z")).gives("201");
    let mut reader = rig.open_with(&rig.ask("GET /box/a").to_bytes());
    Response::read(&mut reader, "HEAD").unwrap().expect(200);

    rig.upload("/box/a", "new");
    assert_eq!(rig.text("/box/a"), "new");
    // Once this later file is gone, the reader's would be too if nothing held them.
    rig.upload("/box/b", "later");
    rig.ask("DELETE /box/b").gives("202");
    wait_for_files(&location, &[3, 7, 1 << 20]);

    let wanted = [&block.repeat(48)[..], b"the end"].concat();
    let mut got = vec![0; wanted.len()];
    reader.read_exact(&mut got).unwrap();
    assert_same_bytes(&got, &wanted);
}

/// A folder in which `/box/missing` has no file, and `/box/truncated` too short a one.
fn damaged() -> Location {
    let location = Location::new();
    let rig = location.start(&["--container", "box", "--queue", "jobs"]);
    for name in ["whole", "missing", "truncated"] {
        rig.upload(&format!("/box/{name}"), name);
    }
    rig.queues.put("jobs", "kept");
    drop(rig);
    let files = location.content_files();
    fs::remove_file(&files[1].1).unwrap();
    fs::write(&files[2].1, "trunc").unwrap();
    location
}

fn assert_the_rest_is_served(rig: &Rig) {
    assert_eq!(rig.names("box"), ["whole"]);
    assert_eq!(rig.text("/box/whole"), "whole");
    assert_eq!(rig.queues.peek("jobs")[0].text, "kept");
}

#[test]
fn start_up_names_blobs_whose_content_is_lost_and_serves_the_rest() {
    let location = damaged();
    let rig = location.start(&[]);
    for name in ["box/missing", "box/truncated"] {
        assert_holds(&rig.server.wait_for_line(name), "lost");
    }
    assert_the_rest_is_served(&rig);
    rig.putting("/box/missing | If-None-Match: *", "again").gives("201");
    drop(rig);
    assert_eq!(location.start(&[]).text("/box/missing"), "again");
}

#[test]
fn repair_names_blobs_whose_content_is_lost_and_saves_the_rest() {
    let location = damaged();
    let repair = || {
        let output = command().args(["repair", "-l"]).arg(location.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let report = repair();
    let lost: Vec<_> = report.lines().filter(|line| line.starts_with("Lost: ")).collect();
    assert_eq!(lost.len(), 2, "{report}");
    assert_holds(&lost.concat(), "box/missing");
    assert_holds(&lost.concat(), "box/truncated");
    assert_holds(&repair(), "Nothing to repair");
    assert_the_rest_is_served(&location.start(&[]));
}

#[cfg(unix)]
#[test]
fn a_deleted_data_folder_loses_content_clearly_and_takes_uploads_again() {
    use std::io::Write;
    let location = Location::new();
    let rig = location.start(&["--container", "box", "--fsync", "always"]);
    rig.upload("/box/lost", "hello");
    rig.staging("/box/blocks", "a", "one").gives("201");
    let request = rig.putting("/box/half", pattern(4 << 20)).to_bytes();
    let (first_half, second_half) = request.split_at(2 << 20);
    let mut upload = rig.open_with(first_half);
    wait_until("the upload's file", || (location.content_files().len() == 3).then_some(()));
    // In one step, as the server may be quick to fill a folder that is being emptied.
    fs::rename(location.data(), location.path().join("gone")).unwrap();
    rig.server.wait_for_line("saved afresh");
    assert_holds(&rig.server.wait_for_line("box/lost"), "is lost");
    rig.ask("GET /box/lost").gives("404 BlobNotFound");
    rig.committing("/box/blocks", "a").gives("400 InvalidBlockList");
    upload.get_mut().write_all(second_half).unwrap();
    assert_holds(&Response::read(&mut upload, "PUT").unwrap().expect(500).body, "was deleted");
    rig.upload("/box/new", "after");
    assert_eq!(rig.export()["containers"][0]["blobs"][0]["text"], "after");
    drop(rig);

    let rig = location.start(&[]);
    assert_eq!((rig.names("box"), rig.text("/box/new")), (vec!["new".into()], "after".into()));
}

#[test]
fn a_copy_of_lost_content_is_refused_and_leaves_its_target() {
    let location = Location::new();
    let rig = location.start(&["--container", "box"]);
    rig.upload("/box/lost", "hello");
    fs::remove_file(&location.content_files()[0].1).unwrap();
    rig.upload("/box/target", "kept");
    let copy = rig.ask("PUT /box/target").header("x-ms-copy-source", &rig.url("/box/lost"));
    assert_holds(&copy.gives("500 InternalError").body, "has been deleted");
    assert_holds(&rig.server.wait_for_line("is lost"), "box/lost");
    assert_eq!((rig.names("box"), rig.text("/box/target")), (vec!["target".into()], "kept".into()));
}

#[test]
fn a_second_server_in_a_folder_is_told_to_run_one_azurite() {
    let location = Location::new();
    let _first = location.run(&["azurite-queue"]);
    assert_holds(&location.refusal(&["azurite-blob"]), "run one `azurite`");
}
