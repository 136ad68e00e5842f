//! The stream of server-sent events.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;

use compat_tests::{ACCOUNT, KEY, Response, wait_until};
use serde_json::{Value, json};

use crate::openapi::{description, fits};
use crate::rig::{Rig, assert_problem};

/// Yields each event's data until the stream ends.
pub(crate) struct Subscriber(BufReader<TcpStream>);

impl Subscriber {
    pub(crate) fn new(rig: &Rig) -> Self {
        Self::to(rig, ACCOUNT).expect("room for a subscriber")
    }

    fn to(rig: &Rig, account: &str) -> Option<Self> {
        let request = rig.control("GET", &format!("/accounts/{account}/events"));
        let mut connection = rig.open_with(&request.to_bytes());
        // Read as if for HEAD, which leaves the body.
        let head = Response::read(&mut connection, "HEAD").unwrap();
        (head.header("content-type") == Some("text/event-stream")).then_some(Self(connection))
    }
}

impl Iterator for Subscriber {
    type Item = Value;

    /// An event is one chunk, so the lines of chunk framing never fall within one.
    fn next(&mut self) -> Option<Value> {
        let mut lines = (&mut self.0).lines().map(Result::unwrap).take_while(|line| line != "0");
        let name = lines.find_map(|line| line.strip_prefix("event: ").map(str::to_owned))?;
        let data: Value = serde_json::from_str(lines.next()?.strip_prefix("data: ")?).unwrap();
        assert_eq!(data["type"], name);
        Some(data)
    }
}

#[test]
fn every_subscriber_hears_of_each_change_in_its_account() {
    let rig = Rig::new();
    rig.control("PUT", "/accounts/other").send().expect(201);
    rig.put("jobs", "one\n\nevent: forged");
    let subscribers = [Subscriber::new(&rig), Subscriber::new(&rig)];
    rig.with_account("other", KEY).put("jobs", "elsewhere");
    let (first, second) = (rig.take(), rig.put("jobs", "two"));
    rig.peek("jobs");
    let update = rig.request("PUT", &format!("{}&visibilitytimeout=0", second.path("jobs")));
    update.message("2").send().expect(204);
    rig.delete("jobs", &first);
    rig.request("DELETE", "/jobs/messages").send().expect(204);

    let root = description(&rig);
    for subscriber in subscribers {
        let brief = |event: Value| {
            assert!(fits(&event, &root["components"]["schemas"]["Event"], &root), "{event}");
            json!(["type", "queue", "id", "text", "dequeueCount"].map(|field| &event[field]))
        };
        let expected = json!([
            ["received", "jobs", first.id, first.text, 1],
            ["put", "jobs", second.id, "two", 0],
            ["updated", "jobs", second.id, "2", 0],
            ["deleted", "jobs", first.id, first.text, 1],
            ["cleared", "jobs", null, null, null],
        ]);
        assert_eq!(subscriber.take(5).map(brief).collect::<Value>(), expected);
    }
}

#[test]
fn a_slow_subscriber_stalls_no_one_and_is_told_what_it_missed() {
    const ROUNDS: u64 = 80;
    let rig = Rig::new();
    (0..32).for_each(|_| drop(rig.put("jobs", &"x".repeat(8 * 1024))));
    let mut slow = Subscriber::new(&rig);
    // 20 MiB of events, which is more than the sockets and the backlog hold together.
    for _ in 0..ROUNDS {
        rig.request("GET", "/jobs/messages?numofmessages=32").send().expect(200);
        rig.advance("30s");
    }
    rig.put("jobs", "last");
    let (mut heard, mut missed) = (0, 0);
    for event in slow.by_ref().take_while(|event| event["type"] != "put") {
        heard += u64::from(event["type"] == "received");
        missed += event["count"].as_u64().unwrap_or(0);
    }
    assert!(missed > 0 && heard + missed == 32 * ROUNDS, "heard {heard}, missed {missed}");
}

#[test]
fn an_account_has_64_subscribers_and_one_that_leaves_makes_room() {
    let rig = Rig::new();
    let mut subscribers: Vec<_> = (0..64).map(|_| Subscriber::new(&rig)).collect();
    assert_problem(&rig.steer("GET", "/events").send(), 429, None, "64 subscribers");
    subscribers.pop();
    wait_until("room for another", || Subscriber::to(&rig, ACCOUNT));
}

#[test]
fn a_stream_outlives_a_reset_and_ends_with_its_account() {
    let rig = Rig::new();
    rig.control("PUT", "/accounts/brief").send().expect(201);
    let subscriber = Subscriber::to(&rig, "brief").unwrap();
    rig.control("POST", "/accounts/brief/reset").send().expect(204);
    rig.with_account("brief", KEY).put("jobs", "after");
    rig.control("DELETE", "/accounts/brief").send().expect(204);
    assert_eq!(subscriber.map(|event| event["text"].clone()).collect::<Vec<_>>(), ["after"]);
}
