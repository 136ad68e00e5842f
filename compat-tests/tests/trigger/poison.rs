//! The note that says why a message is poison.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use compat_tests::{ACCOUNT, KEY, Server};
use serde_json::json;

use crate::scene::{EXIT, Scene};

#[test]
fn a_note_has_the_id_the_attempts_and_the_end_of_the_last_failure() {
    let scene = Scene::with(&[]);
    let sent = scene.client.put("orders", "the <text>");
    let script = "count-aloud 5000; warn näh {LINARITE_DEQUEUE_COUNT}; exit 3";
    scene.trigger("--drain", script).wait().exits(1).says("näh 4\n").says("näh 5\n");

    let [moved] = &scene.messages("orders-poison")[..] else { panic!() };
    let (note, reason) = (&moved["poison"], moved["poison"]["reason"].as_str().unwrap());
    assert_eq!((&note["id"], &note["attempts"]), (&json!(sent.id), &json!(5)));
    assert!(
        reason.starts_with(&format!("{EXIT}: 3\n")) && reason.ends_with("5000\nnäh 5"),
        "{reason}"
    );
    assert!(reason.len() <= 4096);
    assert_eq!(scene.texts("orders-poison"), ["the <text>"]);

    let history = scene.run(&format!("history orders {} --json", sent.id)).json();
    let end: Vec<_> =
        history.as_array().unwrap().iter().rev().take(2).map(|one| &one["type"]).collect();
    assert_eq!(end, ["deleted", "poisoned"]);
    let shown = scene.run("peek orders-poison --all").exits(0).stdout;
    assert!(shown.contains(&format!("poison after 5 attempts: {EXIT}: 3")), "{shown}");
    assert_eq!(scene.get("findings"), json!({"findings": []}));

    scene.run(&format!("redrive orders --id {}", sent.id)).exits(0);
    assert_eq!(scene.messages("orders")[0].get("poison"), None);
}

#[test]
fn our_trigger_raises_no_finding_under_chaos_with_many_attempts() {
    let scene =
        Scene::on(Server::start(&["--in-memory", "--silent", "--queue=orders", "--chaos=1"]));
    scene.run_with_input("send orders", "good\n".repeat(40) + "bad").exits(0);
    scene.trigger("--drain --max-dequeue-count 12", "exit-on 1 bad").wait().exits(1);
    assert_eq!(scene.messages("orders-poison")[0]["text"], "bad");
    assert_eq!(scene.get("findings"), json!({"findings": []}));
}

#[test]
fn another_endpoint_is_sent_nothing_extra() {
    const FOUND: &str = "<QueueMessagesList><QueueMessage>\
        <MessageId>5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77</MessageId><PopReceipt>r</PopReceipt>\
        <InsertionTime>Mon, 05 Jan 2026 10:00:00 GMT</InsertionTime>\
        <ExpirationTime>Fri, 31 Dec 9999 23:59:59 GMT</ExpirationTime>\
        <TimeNextVisible>Fri, 31 Dec 9999 23:59:59 GMT</TimeNextVisible>\
        <DequeueCount>5</DequeueCount><MessageText>x</MessageText></QueueMessage></QueueMessagesList>";
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/{ACCOUNT}", listener.local_addr().unwrap());
    // Hands out one message, and records the requests until it is deleted.
    let other = thread::spawn(move || {
        let (mut heard, mut is_given) = (String::new(), false);
        while !heard.contains("DELETE ") {
            let mut connection = BufReader::new(listener.accept().unwrap().0);
            let lines = connection.by_ref().lines().map(Result::unwrap);
            let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let (status, body) = match request.split(' ').next().unwrap() {
                "POST" => (201, FOUND),
                "GET"
                    if request.contains("/messages") && !std::mem::replace(&mut is_given, true) =>
                {
                    (200, FOUND)
                }
                "GET" => (200, "<QueueMessagesList/>"),
                _ => (204, ""),
            };
            let length = body.len();
            let reply =
                format!("HTTP/1.1 {status} OK\r\nConnection: close\r\nContent-Length: {length}");
            write!(connection.get_mut(), "{reply}\r\n\r\n{body}").unwrap();
            std::io::copy(&mut connection, &mut std::io::sink()).ok();
            heard += &request;
        }
        heard
    });
    let string = format!("AccountName={ACCOUNT};AccountKey={KEY};QueueEndpoint={endpoint}");
    let scene = Scene::with(&[]);
    let trigger = scene.trigger(&format!("--connection-string {string}"), "exit 1");
    trigger.wait_for("moved to orders-poison");
    let heard = other.join().unwrap();
    assert!(heard.contains("POST /devstoreaccount1/orders-poison/messages"), "{heard}");
    assert!(!heard.contains("x-linarite") && !heard.contains("_linarite"), "{heard}");
}
