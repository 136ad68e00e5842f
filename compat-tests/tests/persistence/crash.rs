//! `kill -9` under traffic, also in the middle of a compaction.

use std::{collections::BTreeSet, io, sync::Mutex, thread};

use compat_tests::{Client, Message, wait_until};

use crate::{Location, files, texts};

const QUEUE: &str = "traffic";
/// Large messages fill the journal, and so start compactions, quickly.
const PADDING_BYTES: usize = 60_000;
/// With this much to copy, a compaction is long enough to be caught in the act.
const BACKLOG: usize = 100;

/// What the server has acknowledged, by message label. An unanswered request may go either way.
#[derive(Default)]
struct Ledger {
    sent: usize,
    putting: BTreeSet<usize>,
    put: BTreeSet<usize>,
    deleting: BTreeSet<usize>,
    deleted: BTreeSet<usize>,
}

fn text(label: usize) -> String {
    format!("{label} {}", "x".repeat(PADDING_BYTES))
}

fn label(text: &str) -> usize {
    text.split(' ').next().unwrap().parse().unwrap()
}

/// Puts a message and, once there is a backlog, takes one off; fails when the server is gone.
fn cycle(client: &Client, ledger: &Mutex<Ledger>) -> io::Result<()> {
    let ledger = || ledger.lock().unwrap();
    let path = format!("/{QUEUE}/messages");
    let new = {
        let mut ledger = ledger();
        ledger.sent += 1;
        ledger.sent
    };
    ledger().putting.insert(new);
    client.request("POST", &path).message(&text(new)).try_send()?.expect(201);
    let backlog = {
        let mut ledger = ledger();
        ledger.putting.remove(&new);
        ledger.put.insert(new);
        ledger.put.len().saturating_sub(ledger.deleted.len())
    };
    if backlog <= BACKLOG {
        return Ok(());
    }
    let get = client.request("GET", &format!("{path}?visibilitytimeout=3600"));
    for message in Message::all_in(&get.try_send()?.expect(200)) {
        let old = label(&message.text);
        ledger().deleting.insert(old);
        client.request("DELETE", &message.path(QUEUE)).try_send()?.expect(204);
        ledger().deleting.remove(&old);
        ledger().deleted.insert(old);
    }
    Ok(())
}

fn audit(client: &Client, ledger: &mut Ledger) {
    let found = texts(client, QUEUE);
    assert!(found.iter().all(|found| *found == text(label(found))), "a text is corrupt");
    let labels: BTreeSet<_> = found.iter().map(|text| label(text)).collect();
    assert_eq!(labels.len(), found.len(), "a message is duplicated");
    let unanswered = &(&ledger.putting | &ledger.deleting) - &ledger.deleted;
    assert_eq!(&labels - &unanswered, &(&ledger.put - &ledger.deleted) - &unanswered);
    *ledger = Ledger { sent: ledger.sent, put: labels, ..Ledger::default() };
}

#[test]
fn kills_under_traffic_and_during_compaction_keep_exactly_what_was_acknowledged() {
    let (location, ledger) = (Location::new(), Mutex::<Ledger>::default());
    let mut kills_in_compaction = 0;
    for round in 0.. {
        let fsync = ["interval", "always"][round / 2 % 2];
        let server = location.start_with(&["--queue", QUEUE, "--fsync", fsync]);
        let client = server.client();
        audit(&client, &mut ledger.lock().unwrap());
        if kills_in_compaction >= 3 {
            break;
        }
        assert!(round < 60, "too few kills fell within a compaction");
        let enough = ledger.lock().unwrap().sent + 60;
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| while cycle(&client, &ledger).is_ok() {});
            }
            // Moved in, so that a failed wait ends the server and with it the workers.
            let mut server = server;
            if round % 2 == 0 {
                wait_until("traffic", || (ledger.lock().unwrap().sent > enough).then_some(()));
            } else {
                wait_until("a compaction", || location.data("draft").exists().then_some(()));
            }
            server.kill();
        });
        kills_in_compaction += usize::from(location.data("draft").exists());
    }
}

#[test]
fn the_folder_shrinks_back_under_endless_traffic() {
    let location = Location::new();
    let server = location.start_with(&["--queue", QUEUE]);
    let client = server.client();
    client.put(QUEUE, "stays");
    for label in 0..700 {
        client.delete(QUEUE, &client.put(QUEUE, &text(label)));
    }
    let size = || files(&location.data("")).values().map(Vec::len).sum::<usize>();
    wait_until("40 MB of traffic to leave 16 MiB at most", || (size() <= 16 << 20).then_some(()));
    drop(server);
    assert_eq!(texts(&location.start().client(), QUEUE), ["stays"]);
}
