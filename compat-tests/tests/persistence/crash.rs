//! `kill -9` under traffic, also in the middle of a compaction.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, BufRead, BufReader, Write},
    sync::Mutex,
    thread,
};

use compat_tests::{Client, Message, Response, wait_until};

use crate::{Location, files, texts};

const QUEUE: &str = "traffic";
/// Large messages fill the journal, and so start compactions, quickly.
const PADDING_BYTES: usize = 60_000;
const BACKLOG: usize = 20;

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

/// Has the next compaction wait for ever once it has begun its journal, as nobody reads the pipe
/// that it takes for its draft.
#[cfg(unix)]
fn stall_in_compaction(location: &Location) {
    let mut make_pipe = std::process::Command::new("mkfifo");
    make_pipe.arg(location.data("draft"));
    wait_until("no draft", || make_pipe.output().unwrap().status.success().then_some(()));
    wait_until("a journal without its snapshot", || {
        let names = std::fs::read_dir(location.data("")).unwrap().map(|file| file.unwrap().path());
        let newest = names.filter(|path| path.extension() == Some("journal".as_ref())).max()?;
        let is_first = newest.ends_with("00000000.journal");
        (!is_first && !newest.with_extension("snapshot").exists()).then_some(())
    });
}

#[test]
fn kills_under_traffic_and_during_compaction_keep_exactly_what_was_acknowledged() {
    let (location, ledger) = (Location::new(), Mutex::<Ledger>::default());
    for (round, fsync) in ["interval", "interval", "always", "always"].into_iter().enumerate() {
        let server = location.start_with(&["--queue", QUEUE, "--fsync", fsync]);
        let client = server.client();
        audit(&client, &mut ledger.lock().unwrap());
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| while cycle(&client, &ledger).is_ok() {});
            }
            // Moved in, so that a failed wait ends the server and with it the workers.
            let mut server = server;
            #[cfg(unix)]
            if round % 2 == 0 {
                stall_in_compaction(&location);
            }
            let enough = ledger.lock().unwrap().sent + 30 + 10 * round;
            wait_until("traffic", || (ledger.lock().unwrap().sent > enough).then_some(()));
            server.kill();
        });
    }
    audit(&location.start().client(), &mut ledger.lock().unwrap());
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

#[test]
fn a_message_is_in_the_journal_before_its_event_is_sent() {
    let location = Location::new();
    let server = location.start();
    let client = server.client();
    client.create_queue(QUEUE);
    let [mut subscriber, mut sender] = [(); 2].map(|()| client.connect().unwrap());
    let subscribe = client.control("GET", "/accounts/devstoreaccount1/events");
    subscriber.write_all(&subscribe.to_bytes()).unwrap();
    let mut lines = BufReader::new(subscriber).lines().map(Result::unwrap);
    lines.find(|line| line == ": subscribed").unwrap();
    for text in (0..200).map(|number| format!("number {number}.")) {
        let put = client.request("POST", &format!("/{QUEUE}/messages")).message(&text);
        sender.write_all(&put.to_bytes()).unwrap();
        lines.find(|line| line.contains(&text)).unwrap();
        let journal = fs::read(location.data("00000000.journal")).unwrap();
        assert!(String::from_utf8_lossy(&journal).contains(&text), "{text}");
        Response::read(&mut BufReader::new(&sender), "POST").unwrap().expect(201);
    }
}
