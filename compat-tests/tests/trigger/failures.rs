//! Retries, the poison queue, and servers that misbehave.

use compat_tests::{Server, command, wait_until};
use serde_json::json;

use crate::scene::{EXIT, HELD, Scene, Vacant, sorted, wait_for_end_of};

const FAILS_ON_BAD: &str = "note log {input} {LINARITE_DEQUEUE_COUNT}; exit-on 7 bad";

#[test]
fn a_message_gets_five_attempts_and_then_is_poisoned_while_others_pass() {
    let scene = Scene::with(&["first"]);
    let bad = scene.client.put("orders", "bad");
    scene.client.put("orders", "last");
    let ended = scene.trigger("--drain", FAILS_ON_BAD).wait();
    ended.exits(1).says("2 succeeded, 1 poisoned").says(&format!(
        "message {} moved to orders-poison after 5 attempts; last error: {EXIT}: 7\n",
        bad.id
    ));
    let expected = ["bad 1", "bad 2", "bad 3", "bad 4", "bad 5", "first 1", "last 1"];
    assert_eq!(sorted(scene.lines("log")), expected);
    let poisoned = scene.client.peek("orders-poison");
    assert_eq!((poisoned.len(), &*poisoned[0].text, poisoned[0].dequeue_count), (1, "bad", 0));
    assert_eq!(scene.client.count("orders"), 0);
}

#[test]
fn a_retry_waits_for_its_delay_and_blocks_nothing() {
    let scene = Scene::with(&["bad", "good"]);
    let flags = "--drain --batch-size 1 --retry-delay 1h --max-dequeue-count 2";
    let trigger = scene.trigger(flags, FAILS_ON_BAD);
    trigger.wait_for("succeeded");
    scene.advance("50m");
    scene.wait_for_requests("GetMessages", 3);
    assert_eq!(scene.lines("log"), ["bad 1", "good 1"]);
    scene.advance("10m");
    trigger.wait().exits(1).says("after 2 attempts");
}

#[test]
fn a_message_is_deleted_only_once_the_poison_queue_has_it() {
    let scene = Scene::with(&["bad"]);
    scene.fault(&json!({"effect": "error", "queue": "orders-poison"}));
    let trigger = scene.trigger("--drain --max-dequeue-count 1", FAILS_ON_BAD);
    trigger.wait_for("trying again after: 503");
    drop(trigger);
    assert_eq!(scene.client.count("orders"), 1);

    scene.clear_faults();
    scene.advance("10m");
    let ended = scene.trigger("--drain --max-dequeue-count 1", FAILS_ON_BAD).wait();
    ended.exits(1).says("without running: it was received 2 times");
    assert_eq!(scene.lines("log"), ["bad 1"]);
    assert_eq!(scene.texts("orders-poison"), ["bad"]);
}

#[test]
fn a_failure_in_a_poison_queue_stays_there() {
    let scene = Scene::with(&[]);
    scene.client.create_queue("orders-poison");
    scene.client.put("orders-poison", "bad");
    let ended = scene.run("trigger orders-poison --drain -- ACTOR fail");
    ended.exits(1).says("can have no poison queue").says("1 failed and left in the queue");
    assert_eq!(scene.client.count("orders-poison"), 1);
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let scene = Scene::with(&[]);
    scene.write("hold", "");
    let script = "delegate note pids <pid>, hold hold";
    let trigger = scene.trigger("--timeout 500ms --max-dequeue-count 1000", script);
    scene.client.put("orders", "stuck");
    // A slow machine may take several attempts to get as far as the child.
    wait_for_end_of(&scene.wait_for_lines("pids", 1)[0]);
    trigger.wait_for("timed out after 500ms");
}

#[cfg(unix)]
#[test]
fn a_command_that_cannot_start_uses_up_no_attempt() {
    use std::{fs, os::unix::fs::PermissionsExt};
    let scene = Scene::with(&["untouched"]);
    for (name, content, mode) in [
        ("plain", "#!/bin/sh\n", 0o644),
        ("windows", "#!/bin/sh\r\ntrue\r\n", 0o755),
        ("orphan", "#!/usr/bin/env no-such-interpreter\n", 0o755),
    ] {
        scene.write(name, content);
        fs::set_permissions(scene.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    for (program, cause) in [
        ("no-such-program", "no such program"),
        ("./plain", "must be executable"),
        ("./windows", "CR LF"),
        ("./orphan", "no-such-interpreter"),
    ] {
        scene.run(&format!("trigger orders -- {program}")).exits(1).says(program).says(cause);
    }
    assert_eq!(scene.client.peek("orders")[0].dequeue_count, 0);
}

#[cfg(unix)]
#[test]
fn a_command_that_disappears_ends_the_run_and_its_message_is_released() {
    let scene = Scene::with(&["first", "second"]);
    std::os::unix::fs::symlink("/bin/rm", scene.path("rm")).unwrap();
    scene.run("trigger orders --batch-size 1 -- ./rm rm").exits(1).says("cannot start");
    assert_eq!(scene.texts("orders"), ["second"]);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_the_run_and_poisons_nothing() {
    for redirect in ["", ">&2"] {
        let scene = Scene::with(&["first", "second"]);
        let mut command = scene.command("trigger orders --drain --max-dequeue-count 1 -- sh -c");
        // Endless, since another test's child may hold the reading end for a moment.
        command.arg(format!("yes {redirect}"));
        let closed = std::io::pipe().unwrap().1;
        if redirect.is_empty() {
            command.stdout(closed)
        } else {
            command.stderr(closed)
        };
        assert_eq!(command.status().unwrap().code(), Some(141));
        assert_eq!(sorted(scene.texts("orders")), ["first", "second"]);
    }
}

#[test]
fn server_errors_and_broken_connections_cost_no_attempt() {
    let scene = Scene::with(&["good", "bad"]);
    for operation in ["GetMessages", "UpdateMessage", "DeleteMessage", "PutMessage", "CreateQueue"]
    {
        scene.fault(&json!({"effect": "error", "operation": operation, "times": 1}));
        scene.fault(&json!({"effect": "disconnect", "operation": operation, "times": 1}));
    }
    scene.trigger("--drain --max-dequeue-count 2", FAILS_ON_BAD).wait().exits(1);
    assert_eq!(sorted(scene.lines("log")), ["bad 1", "bad 2", "good 1"]);
    assert_eq!(scene.texts("orders-poison"), ["bad"]);
    assert!(
        scene.get("faults")["faults"].as_array().unwrap().iter().all(|rule| rule["fired"] == 1)
    );
}

#[test]
fn a_trigger_rides_out_a_restart_of_the_server() {
    let (vacant, data) = (Vacant::new(), tempfile::tempdir().unwrap());
    let start = || {
        let flags = ["--silent", "--queue", "orders", "--port", &vacant.port.to_string()];
        Server::spawn(command().args(flags).arg("--location").arg(data.path()))
    };
    let mut scene = Scene::on(start());
    scene.client.put("orders", "before");
    scene.write("hold", "");
    // With one at a time, no poll is under way to lose its answer.
    let trigger = scene.trigger("--batch-size 1", HELD);
    scene.wait_for_lines("started", 1);
    scene.server.kill();
    scene.remove("hold");
    trigger.wait_for("trying again after: ");

    scene.server = start();
    // An empty queue would not show that the delete's answer has arrived.
    let has_polled = || scene.get("requests").to_string().contains("GetMessages");
    wait_until("the poll after the delete", || has_polled().then_some(()));
    assert_eq!(scene.client.count("orders"), 0);
    scene.server.kill();
    trigger.wait_for("still polling after: ");

    scene.server = start();
    scene.client.put("orders", "after");
    assert_eq!(scene.wait_for_lines("started", 2), ["before", "after"]);
}

#[test]
fn kill_9_loses_nothing() {
    let scene = Scene::with(&["a", "b", "c"]);
    scene.write("hold", "");
    let trigger = scene.trigger("--batch-size 2", HELD);
    scene.wait_for_lines("started", 2);
    trigger.kill();
    scene.remove("hold");
    assert_eq!(scene.client.count("orders"), 3);
    let script = "note done {input} {LINARITE_DEQUEUE_COUNT}";
    let trigger = scene.trigger("--drain", script);
    trigger.wait_for("--drain waits for messages that are hidden");
    scene.advance("10m");
    trigger.wait().exits(0);
    assert_eq!(sorted(scene.lines("done")), ["a 2", "b 2", "c 1"]);
}
