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
fn idle_connections_leave_the_store_its_descriptors_and_the_rest_get_a_503() {
    let (mut shell, location) =
        (std::process::Command::new("/bin/sh"), tempfile::tempdir().unwrap());
    shell.env_clear().args(["-c", "ulimit -n 100 && exec \"$0\" --port 0 --fsync always"]);
    shell.arg(compat_tests::binary()).current_dir(&location);
    let rig = Rig::from(compat_tests::Server::spawn(&mut shell));
    let mut early = rig.open_with(b"");
    let crowd: Vec<_> = (0..35).map(|_| rig.connect().unwrap()).collect();
    let refusal = rig.request("PUT", "/jobs").send();
    assert_azure_error(&refusal, 503, "ServerBusy");
    crate::rig::assert_holds(&refusal.element("Reason"), "36 connections");

    let more: Vec<_> = (0..100).map(|_| rig.connect().unwrap()).collect();
    // The first write opens the folder to sync it.
    rig.request("PUT", "/jobs").send_on(&mut early).unwrap().expect(201);
    drop((crowd, more));
    let put = || rig.putting("", "still here").try_send().ok().filter(|put| put.status == 201);
    compat_tests::wait_until("a free connection", put);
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
    let long = rig.steer("PUT", "/state").header("Content-Length", "8388609");
    assert_problem(&long.send(), 413, None, "memory limit");
    let endless = json!({"queues": [{"name": "jobs", "messages": ["x".repeat(5 << 20)]}]});
    assert_problem(
        &rig.steer("PUT", "/state").json(&endless).send(),
        413,
        Some("queues[0].messages[0]"),
        "one item",
    );
    assert_eq!(rig.visible(), ["kept"]);

    // What it replaces does not count, but what other accounts hold does.
    let most = json!({"queues": [{"name": "jobs", "messages": vec![""; 5000]}]});
    (0..2).for_each(|_| drop(rig.steer("PUT", "/state").json(&most).send().expect(204)));
    rig.control("PUT", "/accounts/other").send().expect(201);
    rig.control("PUT", "/accounts/other/state").json(&most).send().expect(409);
}

#[test]
fn what_does_not_grow_the_state_works_at_the_memory_limit_and_beyond() {
    let location = tempfile::tempdir().unwrap();
    let start = |limit| {
        let flags = ["-l", location.path().to_str().unwrap(), "--queue", "jobs,jobs-poison"];
        Rig::from(compat_tests::Server::start(&[&flags[..], &["--memory-limit", limit]].concat()))
    };
    let (rig, quotes) = (start("2"), "\"".repeat(60 * KIB));
    let put = rig.request("POST", "/jobs-poison/messages").message(&quotes);
    let fitted = (0..100).take_while(|_| put.send().status == 201).count();
    drop(rig);
    for limit in ["2", "1"] {
        let rig = start(limit);
        rig.putting("", &quotes).send().expect(409);
        rig.steer("PUT", "/state").json(&rig.show("/state")).send().expect(204);
        rig.steer("POST", "/queues/jobs/redrive").send().expect(200);
        assert_eq!([rig.count("jobs"), rig.count("jobs-poison")], [fitted, 0]);
    }
}

#[test]
fn imports_at_once_are_limited() {
    let rig = Rig::new();
    let head =
        rig.steer("PUT", "/state").header("Content-Length", "2").header("Expect", "100-continue");
    let begin = |_| {
        let mut connection = rig.open_with(&head.to_bytes());
        let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
        std::io::Read::read_exact(&mut connection, &mut go_on).unwrap();
        connection
    };
    let stalled: Vec<_> = (0..64).map(begin).collect();
    let import = rig.steer("PUT", "/state").body("{}");
    assert_problem(&import.send(), 429, None, "64 imports");
    drop(stalled);
    compat_tests::wait_until("a free turn", || (import.send().status == 204).then_some(()));
}

#[test]
fn a_field_has_the_same_limit_whichever_way_it_comes() {
    let rig = Rig::new();
    for (letters, by_rest, by_import) in [(32, 204, 204), (33, 400, 400)] {
        let permission = "r".repeat(letters);
        let xml = format!(
            "<SignedIdentifiers><SignedIdentifier><Id>a</Id><AccessPolicy>\
             <Permission>{permission}</Permission></AccessPolicy></SignedIdentifier></SignedIdentifiers>"
        );
        rig.request("PUT", "/jobs?comp=acl").body(xml).send().expect(by_rest);
        let queue = json!({"name": "jobs", "policies": [{"id": "a", "permission": permission}]});
        rig.steer("PUT", "/state").json(&json!({"queues": [queue]})).send().expect(by_import);
    }
    let account = rig.control("PUT", "/accounts/other").json(&json!({"key": "A".repeat(4100)}));
    assert_problem(&account.send(), 400, Some("key"), "4096");
}
