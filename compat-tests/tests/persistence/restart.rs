//! Ordinary restarts, and the folder's manners.

use std::fs;

use compat_tests::{ACCOUNT, KEY, Server, command, wait_until};
use serde_json::json;

use crate::{Location, files, messages, texts};

#[test]
fn messages_leases_and_receipts_outlast_a_kill() {
    let location = Location::new();
    let mut server = location.start();
    let client = server.client();
    client.create_queue("orders");
    for text in ["deleted", "leased", "ready"] {
        client.put("orders", text);
    }
    let received = client.receive("orders", 2, 3600);
    client.delete("orders", &received[0]);
    let before = messages(&client, ACCOUNT, "orders");
    server.kill();

    let server = location.start();
    let client = server.client();
    assert_eq!(messages(&client, ACCOUNT, "orders"), before);
    assert_eq!(client.peek("orders").len(), 1);
    client.delete("orders", &received[1]);
    assert_eq!(texts(&client, "orders"), ["ready"]);
}

#[test]
fn accounts_and_clocks_outlast_a_restart_but_faults_do_not_and_seeds_do_not_repeat() {
    let location = Location::new();
    let seed = location.path().join("seed.json");
    fs::write(&seed, r#"{"queues": [{"name": "orders", "messages": ["hello"]}]}"#).unwrap();
    let flags = ["--seed", seed.to_str().unwrap()];
    let mut server = location.start_with(&flags);
    let control = |server: &Server, method, path: &str| {
        server.client().control(method, &format!("/accounts/second{path}"))
    };
    control(&server, "PUT", "").send().expect(201);
    control(&server, "POST", "/clock").json(&json!({"advance": "2h"})).send().expect(200);
    let fault = json!({"effect": "error", "code": "ServerBusy"});
    control(&server, "POST", "/faults").json(&fault).send().expect(201);
    server.kill();

    let server = location.start_with(&flags);
    assert_eq!(control(&server, "GET", "/clock").send().json()["offsetSeconds"], 7200.0);
    assert_eq!(control(&server, "GET", "/faults").send().json(), json!({"faults": []}));
    assert_eq!(server.client().with_account("second", KEY).count("orders"), 1);
    assert_eq!(server.client().count("orders"), 1);
}

#[test]
fn the_data_of_an_account_that_is_left_out_is_kept() {
    let location = Location::new();
    let server = location.start();
    server.client().create_queue("orders");
    server.client().put("orders", "kept");
    drop(server);

    let other = format!("AccountName=other;AccountKey={KEY}");
    let server = location.start_with(&["--connection-string", &other]);
    server.wait_for_line("devstoreaccount1 is not configured");
    server.client().request("GET", "/orders/messages").send().expect(404);
    // A compaction must carry it over too.
    let client = server.client().with_account("other", KEY);
    client.create_queue("churn");
    wait_until("a compaction", || {
        client.delete("churn", &client.put("churn", &"x".repeat(65_536)));
        (!location.data("00000000.journal").exists()).then_some(())
    });
    drop(server);

    assert_eq!(texts(&location.start().client(), "orders"), ["kept"]);
}

#[test]
fn the_folder_is_made_in_the_current_directory_and_ignores_itself() {
    let location = Location::new();
    let _server = Server::spawn(command().args(["--port", "0"]).current_dir(location.path()));
    assert_eq!(fs::read_to_string(location.data(".gitignore")).unwrap(), "*\n");

    let interrupted = Location::new();
    fs::create_dir(interrupted.data("")).unwrap();
    fs::write(interrupted.data(".gitignore"), "").unwrap();
    drop(interrupted.start());
    assert_eq!(fs::read_to_string(interrupted.data(".gitignore")).unwrap(), "*\n");

    let nested = location.path().join("not/there yet");
    let _server = Server::start(&["--location", nested.to_str().unwrap()]);
    assert!(nested.join("__linarite__").is_dir());
}

#[test]
fn in_memory_touches_no_file() {
    let location = Location::new();
    let flags = ["--port", "0", "--in-memory"];
    let server = Server::spawn(command().args(flags).current_dir(location.path()));
    server.client().create_queue("orders");
    server.client().put("orders", "gone with the process");
    assert_eq!(fs::read_dir(location.path()).unwrap().count(), 0);
}

#[test]
fn reading_and_polling_an_empty_queue_write_nothing() {
    let location = Location::new();
    let server = location.start_with(&["--queue", "orders"]);
    let before = files(&location.data(""));
    let client = server.client();
    assert_eq!((client.receive("orders", 32, 30), client.peek("orders")), (vec![], vec![]));
    client.request("PUT", "/orders").send().expect(204);
    drop(server);
    drop(location.start_with(&["--queue", "orders"]));
    assert_eq!(files(&location.data("")), before);
}

#[test]
fn a_second_process_on_the_folder_is_refused() {
    let location = Location::new();
    let server = location.start();
    let said = location.refusal();
    assert!(said.contains("another Linarite is using") && said.contains("--location"), "{said}");
    let repair = command().arg("repair").current_dir(location.path()).output().unwrap();
    assert!(!repair.status.success());
    server.client().create_queue("undisturbed");
}
