//! `queue`, `send`, `peek`, `receive`, `redrive` and `completions`.

use std::io;

use compat_tests::wait_until;
use serde_json::{Value, json};

use crate::scene::{Scene, numbered, run, sorted};

fn texts(messages: &[Value]) -> Vec<String> {
    messages.iter().map(|message| message["text"].as_str().unwrap().into()).collect()
}

#[test]
fn queues_are_created_listed_cleared_and_deleted() {
    let scene = Scene::with(&["a", "b"]);
    assert_eq!(scene.run("queue create mail").exits(0).stdout, "Created mail\n");
    assert_eq!(scene.run("queue create mail --json").json()["created"], false);
    let table = scene.run("queue list").exits(0).stdout;
    assert_eq!(table, "QUEUE   MESSAGES\nmail    0\norders  2\n");
    let listed = scene.run("queue list --prefix ord --json").json();
    assert_eq!(listed, json!([{"name": "orders", "messages": 2}]));
    scene.run("queue clear orders").exits(0);
    scene.run("queue delete mail").exits(0);
    assert_eq!(scene.run("queue --json list").json(), json!([{"name": "orders", "messages": 0}]));
    scene.run("queue delete mail").exits(1).says("there is no queue mail\n");
    scene.run("queue create Mail").exits(2).says("may hold only a-z");
}

#[test]
fn send_takes_an_argument_with_a_delay_a_lifetime_or_base64() {
    let scene = Scene::with(&[]);
    let sent = scene.run("send orders <é&> --ttl never --json").json();
    scene.run("send orders hi --base64 --ttl 1h").exits(0);
    scene.run("send orders later --delay 2h").exits(0);
    assert_eq!(sent["ids"], json!([scene.client.peek("orders")[0].id]));
    assert_eq!(scene.texts("orders"), ["<é&>", "aGk="]);
    scene.advance("2h");
    assert_eq!(scene.texts("orders"), ["<é&>", "later"]);
    scene.advance("30d");
    assert_eq!(scene.texts("orders"), ["<é&>"]);
    scene.run("send orders x --delay 1h --ttl 1h").exits(1).says("shorter than --ttl");
    scene.run("send nowhere x").exits(1).says("`linarite queue create nowhere`");
}

#[test]
fn send_takes_lines_and_keeps_their_order_when_asked_to() {
    let scene = Scene::with(&[]);
    let lines = numbered(200).join("\n");
    let ended = scene.run_with_input("send orders --concurrency 1", &lines).exits(0);
    assert_eq!((&*ended.stdout, &*ended.stderr), ("Sent 200 messages to orders\n", ""));
    assert_eq!(texts(&scene.messages("orders")), numbered(200));

    scene.run("queue clear orders").exits(0);
    scene.fault(&json!({"effect": "error", "operation": "PutMessage", "times": 5}));
    assert_eq!(scene.run("send orders --file input --json").json()["sent"], 200);
    assert_eq!(sorted(texts(&scene.messages("orders"))), numbered(200));
}

#[test]
fn a_dash_sends_standard_input() {
    let scene = Scene::with(&[]);
    scene.run_with_input("send orders -", "piped\n").exits(0);
    assert_eq!(scene.texts("orders"), ["piped"]);
}

#[test]
fn a_line_file_is_read_as_windows_saves_it() {
    let text = "\u{FEFF}één\r\n\r\n two \r\n";
    for content in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
    {
        let scene = Scene::with(&[]);
        scene.write("lines.txt", content);
        scene.run("send orders -f lines.txt --concurrency 1").exits(0);
        assert_eq!(scene.texts("orders"), ["één", " two "]);
    }
}

#[test]
fn a_bad_line_stops_a_pipe_there_and_a_file_before_it_begins() {
    let long = "x".repeat(65_537);
    for (bad, cause) in
        [(&b"caf\xE9"[..], "not UTF-8"), (b"\x07", "base64"), (long.as_bytes(), "limit")]
    {
        let scene = Scene::with(&[]);
        let input = [b"one\n\n", bad, b"\nfour\n"].concat();
        let ended = scene.run_with_input("send orders", input);
        ended.exits(1).says("stopped after sending 1 message: line 3: ").says(cause);
        scene.run("send orders --file input").exits(1).says("sent nothing from input: line 3: ");
        assert_eq!(scene.texts("orders"), ["one"]);
    }
}

#[test]
fn peek_changes_nothing_and_receive_hides_or_deletes() {
    let scene = Scene::with(&["YQ==", "b", "c"]);
    let peeked = scene.run("peek orders --json").json();
    assert_eq!(texts(peeked.as_array().unwrap()), ["YQ==", "b", "c"]);
    assert_eq!(scene.run("peek orders -n 1 --base64 --json").json()[0]["text"], "a");
    let marked = scene.run("peek orders --base64").exits(0).stdout;
    let ends = ["TEXT", "  a", "[plain, not base64] b", "[plain, not base64] c"];
    assert!(
        marked.lines().count() == 4
            && marked.lines().zip(ends).all(|(row, end)| row.ends_with(end)),
        "{marked}"
    );

    let received = scene.run("receive orders --lease 1h --json").json();
    assert_eq!((&received[0]["text"], &received[0]["dequeueCount"]), (&json!("YQ=="), &json!(1)));
    let table = scene.run("receive orders -n 32 --delete").exits(0).stdout;
    let last_column: Vec<_> = table.lines().filter_map(|row| row.rsplit(' ').next()).collect();
    assert_eq!(last_column, ["TEXT", "b", "c"]);
    assert_eq!(scene.run("receive orders --json").json(), json!([]));
    scene.advance("1h");
    assert_eq!(scene.texts("orders"), ["YQ=="]);
}

#[test]
fn receive_deletes_nothing_that_it_could_not_print() {
    let scene = Scene::with(&["kept"]);
    let (_, unread) = io::pipe().unwrap();
    let ended = scene.command("receive orders --delete").stdout(unread).output().unwrap();
    assert_eq!((ended.status.code(), &*ended.stderr), (Some(141), &b""[..]));
    assert_eq!(scene.client.count("orders"), 1);
}

#[test]
fn message_text_cannot_steer_the_terminal() {
    let (scene, text) = (Scene::with(&[]), "\x1b[2J\u{9b}31m\u{202E}\r\n\tend");
    run(scene.command("send orders --base64").arg(text)).exits(0);
    let table = scene.run("peek orders --base64").exits(0).stdout;
    assert!(table.ends_with("\\u{1b}[2J\\u{9b}31m\\u{202e}\\r\\n\\tend\n"), "{table}");
    let json = scene.run("peek orders --base64 --json").exits(0);
    assert!(json.stdout.trim_end().bytes().all(|byte| byte.is_ascii_graphic()), "{json:?}");
    assert_eq!(json.json()[0]["text"], text);
}

fn poisoned(count: usize) -> Scene {
    let scene = Scene::with(&[]);
    scene.client.create_queue("orders-poison");
    for text in numbered(count) {
        scene.client.put("orders-poison", &text);
    }
    scene
}

#[test]
fn a_poisoned_message_succeeds_after_a_redrive() {
    let scene = Scene::with(&["order"]);
    let script = "show fixed; print {LINARITE_DEQUEUE_COUNT}";
    scene.trigger("--drain", script).wait().exits(1);
    scene.write("fixed", "");
    let moved = scene.run("redrive orders").exits(0).stdout;
    let target = format!("{}/devstoreaccount1", scene.server.url());
    assert_eq!(moved, format!("Moved 1 message from orders-poison to orders at {target}\n"));
    assert_eq!(scene.trigger("--drain", script).wait().exits(0).stdout, "1\n");
    assert_eq!(scene.client.count("orders-poison"), 0);
}

#[test]
fn redrive_keeps_the_order_and_tells_of_hidden_messages() {
    let scene = poisoned(70);
    scene.client.receive("orders-poison", 1, 3600);
    let ended = scene.run("redrive orders --json").says("hidden by a delay or a lease: 1 message");
    assert_eq!(ended.json(), json!({"moved": 69, "left": 1}));
    assert_eq!(texts(&scene.messages("orders")), numbered(70)[1..]);
    scene.run("redrive orders-poison").exits(1).says("name the queue that the messages came from");
    scene.run("redrive ordres").exits(1).says("there is neither a queue ordres");
}

#[test]
fn redrive_counts_what_a_duplicate_delivery_leaves_behind() {
    let scene = poisoned(3);
    scene.fault(&json!({"effect": "duplicate"}));
    assert_eq!(scene.run("redrive orders --json").json(), json!({"moved": 3, "left": 3}));
    assert_eq!(scene.client.count("orders-poison"), 3);
}

#[test]
fn a_killed_redrive_loses_nothing() {
    for operation in ["PutMessage", "DeleteMessage"] {
        let scene = poisoned(5);
        scene.fault(&json!({"effect": "error", "operation": operation}));
        let redrive = scene.start("redrive orders");
        let fired = || scene.get("faults")["faults"][0]["fired"] != 0;
        wait_until("the fault to fire", || fired().then_some(()));
        drop(redrive);
        assert_eq!(scene.client.count("orders-poison"), 5);
        scene.clear_faults();
        scene.advance("2m");
        scene.run("redrive orders").exits(0);
        let mut moved = sorted(scene.texts("orders"));
        moved.dedup();
        assert_eq!(moved, numbered(5));
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_redrive_leaves_each_message_visible_in_one_queue() {
    let scene = poisoned(100);
    scene.fault(&json!({"effect": "delay", "delay": "1s", "operation": "PutMessage"}));
    let redrive = scene.start("redrive orders");
    wait_until("the first move", || (scene.client.count("orders") > 0).then_some(()));
    redrive.signal(compat_tests::Signal::INT);
    redrive.wait().exits(130).says("left in orders-poison");
    let all = [scene.messages("orders"), scene.messages("orders-poison")].concat();
    assert!(all.iter().all(|message| message["state"] == "ready"));
    assert_eq!(sorted(texts(&all)), numbered(100));
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let scene = Scene::with(&[]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = scene.run(&format!("completions {shell}")).exits(0).stdout;
        assert!(["redrive", "max-dequeue-count", "in-memory"].iter().all(|w| script.contains(w)));
    }
}

#[test]
fn a_clear_that_times_out_is_repeated_however_long_it_took() {
    let scene = Scene::with(&["a"]);
    scene.fault(
        &json!({"effect": "error", "code": "OperationTimedOut", "operation": "ClearMessages"}),
    );
    let clearing = scene.start("queue clear orders");
    clearing.wait_for("clearing it again");
    scene.clear_faults();
    clearing.wait().exits(0);
    scene.run("send orders b --ttl 20000000d").exits(0);
    assert_eq!(scene.texts("orders"), ["b"]);
}

#[test]
fn the_public_key_never_leads_to_azure() {
    let scene = Scene::with(&[]);
    for account in ["devstoreaccount1", "shop"] {
        let string = format!("AccountName={account};AccountKey={}", compat_tests::KEY);
        // It only prints a URL.
        scene.run(&format!("sas --connection-string {string}")).exits(1).says("no QueueEndpoint");
    }
}
