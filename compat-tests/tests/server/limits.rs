//! The limits on requests, open files and memory.

use compat_tests::Response;
use serde_json::json;

use crate::rig::{Rig, assert_azure_error, assert_problem};

const KIB: usize = 1024;

#[test]
fn urls_and_heads_are_served_up_to_their_limits() {
    let rig = Rig::new();
    let url = |bytes| rig.request("GET", &format!("?comp=list&prefix={}", "a".repeat(bytes)));
    url(15 * KIB).send().expect(200);
    assert_azure_error(&url(16 * KIB).send(), 414, "InvalidUri");
    assert_azure_error(&url(100 * KIB).send(), 431, "InvalidInput");

    let padded = |count: usize, bytes: usize| {
        (0..count).fold(url(0), |request, n| request.header(&format!("p{n}"), &"a".repeat(bytes)))
    };
    padded(1, 63 * KIB).send().expect(200);
    padded(990, 1).send().expect(200);
    assert_azure_error(&padded(1, 64 * KIB).send(), 431, "InvalidInput");
    assert_azure_error(&padded(1000, 1).send(), 431, "InvalidInput");
}

#[test]
fn a_long_body_is_refused_before_it_has_arrived() {
    let rig = Rig::new();
    let put = rig.request("POST", "/jobs/messages");
    let padding = " ".repeat(512 * KIB - crate::connections::BODY.len());
    put.clone().body(padding + crate::connections::BODY).send().expect(201);

    let announced = put.clone().header("Content-Length", &(512 * KIB + 1).to_string());
    let chunk = format!("{KIB:x}\r\n{}\r\n", " ".repeat(KIB));
    let endless = put.header("Transfer-Encoding", "chunked").to_bytes();
    for bytes in [
        announced.to_bytes(),
        announced.header("Expect", "100-continue").to_bytes(),
        [endless, chunk.repeat(513).into_bytes()].concat(),
    ] {
        let refusal = Response::read(&mut rig.open_with(&bytes), "POST").unwrap();
        assert_azure_error(&refusal, 413, "RequestBodyTooLarge");
        assert_eq!(refusal.header("connection"), Some("close"));
    }
    let control = rig.steer("POST", "/faults").header("Content-Length", "999999999").send();
    assert_problem(&control, 413, None, "524288 bytes");
}

#[cfg(unix)]
#[test]
fn running_out_of_file_descriptors_does_not_end_the_server() {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.env_clear().args(["-c", "ulimit -n 32 && exec \"$0\" --in-memory --port 0 --queue jobs"]);
    let rig = Rig::from(compat_tests::Server::spawn(shell.arg(compat_tests::binary())));
    let crowd: Vec<_> = (0..64).map(|_| rig.connect().unwrap()).collect();
    rig.server.wait_for_line("cannot accept a connection");
    drop(crowd);
    rig.put("jobs", "still here");
}

/// Puts large messages until one is refused, and returns how many fitted.
fn fill(rig: &Rig) -> usize {
    let put = rig.putting("", &"x".repeat(60 * KIB));
    let fitted = (0..100).take_while(|_| put.send().status == 201).count();
    assert_azure_error(&put.send(), 409, "MemoryLimitExceeded");
    fitted
}

#[test]
fn at_the_memory_limit_puts_fail_while_reads_and_deletes_go_on() {
    for flags in
        [["--memory-limit", "1"], ["--memory-limit", "1MiB"], ["--extentMemoryLimit", "1.000"]]
    {
        let rig = Rig::with(&flags);
        assert_eq!(fill(&rig), 17);
        let message = rig.take();
        let grow = rig.request("PUT", &format!("{}&visibilitytimeout=0", message.path("jobs")));
        grow.message(&"x".repeat(64 * KIB)).send().expect_error(409, "MemoryLimitExceeded");
        rig.delete("jobs", &message);
        assert_eq!(fill(&rig), 1);
    }
}

#[test]
fn every_way_of_removing_messages_gives_their_memory_back() {
    let rig = Rig::with(&["--memory-limit", "1"]);
    let ways: [&dyn Fn(); 6] = [
        &|| drop(rig.request("DELETE", "/jobs/messages").send().expect(204)),
        &|| drop(rig.steer("POST", "/reset").send().expect(204)),
        &|| drop(rig.steer("PUT", "/state").body(r#"{"queues":[{"name":"jobs"}]}"#).send()),
        &|| rig.advance("7d"),
        &|| {
            rig.request("DELETE", "/jobs").send().expect(204);
            rig.create_queue("jobs");
        },
        &|| {
            rig.request("DELETE", "/jobs/messages").send().expect(204);
            rig.control("PUT", "/accounts/other").send().expect(201);
            rig.with_account("other", compat_tests::KEY).put("jobs", &"x".repeat(64 * KIB));
            rig.control("DELETE", "/accounts/other").send().expect(204);
        },
    ];
    fill(&rig);
    for remove in ways {
        remove();
        assert_eq!(fill(&rig), 17);
    }
}

#[test]
fn an_import_beyond_the_memory_limit_changes_nothing() {
    let rig = Rig::with(&["--memory-limit", "1"]);
    rig.put("jobs", "kept");
    // These bodies never end: the refusal must not wait for the excess.
    let head = rig.steer("PUT", "/state").header("Content-Length", "1000000").to_bytes();
    let messages = format!(r#"{{"name": "many", "messages": [{}"#, r#""","#.repeat(10_000));
    for queues in [messages, r#"{"name": "many"},"#.repeat(2000)] {
        let mut connection =
            rig.open_with(&[&head, &b"{\"queues\": ["[..], queues.as_bytes()].concat());
        assert_problem(
            &Response::read(&mut connection, "PUT").unwrap(),
            409,
            None,
            "--memory-limit",
        );
    }
    let long = rig.steer("PUT", "/state").header("Content-Length", "1048577");
    assert_problem(&long.send(), 413, None, "memory limit");
    assert_eq!(rig.visible(), ["kept"]);

    // What it replaces does not count, but what other accounts hold does.
    let most = json!({"queues": [{"name": "jobs", "messages": vec![""; 5000]}]});
    (0..2).for_each(|_| drop(rig.steer("PUT", "/state").json(&most).send().expect(204)));
    rig.control("PUT", "/accounts/other").send().expect(201);
    rig.control("PUT", "/accounts/other/state").json(&most).send().expect(409);
}
