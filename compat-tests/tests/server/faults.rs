//! Fault rules: what they match, when they fire, and each effect.

use std::time::{Duration, Instant};

use compat_tests::{KEY, wait_until};
use serde_json::json;

use crate::rig::{Rig, assert_azure_error, assert_problem, column, texts};

fn fired(rig: &Rig) -> serde_json::Value {
    column(&rig.show("/faults")["faults"], "fired")
}

#[test]
fn error_answers_as_azure_does_and_performs_nothing() {
    let rig = Rig::new();
    for (code, status) in [("ServerBusy", 503), ("OperationTimedOut", 500), ("InternalError", 500)]
    {
        rig.fault(&json!({"effect": "error", "code": code, "times": 2}));
        (0..2).for_each(|_| assert_azure_error(&rig.putting("", "x").send(), status, code));
        assert_eq!(rig.count("jobs"), 0);
    }
    assert_eq!(fired(&rig), json!([2, 2, 2]));
    assert_eq!(column(&rig.show("/faults")["faults"], "active"), json!([false, false, false]));
}

#[test]
fn a_rule_matches_only_its_operation_queues_and_account() {
    let rig = Rig::with(&["--queue", "jobs-1,jobs-22,my-jobs-1"]);
    rig.control("PUT", "/accounts/other").send().expect(201);
    rig.fault(&json!({"effect": "error", "operation": "PeekMessages", "queue": "j*-?"}));
    for (path, status) in [
        ("/jobs-1/messages?peekonly=true", 503),
        ("/jobs-1/messages", 200),
        ("/jobs-22/messages?peekonly=true", 200),
        ("/my-jobs-1/messages?peekonly=true", 200),
        ("?comp=list", 200),
    ] {
        rig.request("GET", path).send().expect(status);
    }
    rig.with_account("other", KEY).peek("jobs-1");
    rig.unsigned().request("GET", "/jobs-1/messages?peekonly=true").send().expect(401);
    assert_eq!(fired(&rig), json!([1]));
}

#[test]
fn the_oldest_rule_fires_until_it_is_removed() {
    let rig = Rig::new();
    let first = rig.fault(&json!({"effect": "error"}));
    let expected =
        json!({"id": 1, "effect": "error", "code": "ServerBusy", "fired": 0, "active": true});
    assert_eq!(first, expected);
    rig.fault(&json!({"effect": "error", "code": "InternalError"}));
    for (status, removal) in [(503, "/faults/1"), (500, "/faults")] {
        rig.putting("", "x").send().expect(status);
        rig.steer("DELETE", removal).send().expect(204);
    }
    rig.put("jobs", "x");
}

#[test]
fn a_probability_picks_the_same_requests_for_the_same_seed() {
    let rig = Rig::new();
    let run = |seed: u32| {
        rig.steer("POST", "/reset").send().expect(204);
        rig.fault(&json!({"effect": "error", "probability": 0.25, "seed": seed}));
        (0..100).filter(|_| rig.putting("", "x").send().status == 503).collect::<Vec<_>>()
    };
    let failed = run(7);
    assert!((12..=38).contains(&failed.len()), "{failed:?}");
    assert_eq!(fired(&rig), json!([failed.len()]));
    assert_eq!(run(7), failed);
    assert_ne!(run(8), failed);
}

#[test]
fn delay_holds_up_its_own_request_and_no_other() {
    let rig = Rig::new();
    rig.fault(&json!({"effect": "delay", "delay": "10m", "times": 1}));
    let _waiting = rig.open_with(&rig.putting("", "stuck").to_bytes());
    wait_until("the rule to fire", || (fired(&rig) == json!([1])).then_some(()));

    rig.fault(&json!({"effect": "delay", "delay": "100ms", "times": 1}));
    let start = Instant::now();
    rig.put("jobs", "slow");
    assert!(start.elapsed() >= Duration::from_millis(100));
    assert_eq!(rig.visible(), ["slow"]);
}

#[test]
fn a_delayed_request_is_performed_even_if_its_client_gives_up() {
    let rig = Rig::new();
    rig.fault(&json!({"effect": "delay", "delay": "100ms", "operation": "PutMessage"}));
    drop(rig.open_with(&rig.putting("", "abandoned").to_bytes()));
    wait_until("the put", || (rig.visible() == ["abandoned"]).then_some(()));
}

#[test]
fn disconnect_closes_before_the_operation_and_drop_reply_after_it() {
    let rig = Rig::new();
    for effect in ["disconnect", "drop-reply"] {
        rig.fault(&json!({"effect": effect, "times": 1}));
        let error = rig.putting("", effect).try_send().unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::UnexpectedEof);
    }
    let requests = &rig.show("/requests")["requests"];
    assert_eq!(
        [column(requests, "status"), column(requests, "errorCode")],
        [0; 2].map(|_| json!([null, null]))
    );
    assert_eq!(rig.visible(), ["drop-reply"]);
}

#[test]
fn throttle_refuses_what_is_beyond_the_rate_for_one_queue() {
    let rig = Rig::with(&["--queue", "mail"]);
    let start = Instant::now();
    rig.fault(&json!({"effect": "throttle", "rate": 2, "operation": "PutMessage"}));
    let put = rig.putting("", "x");
    let refusal = wait_until("a refusal", || Some(put.send()).filter(|reply| reply.status != 201));
    assert_azure_error(&refusal, 503, "ServerBusy");
    rig.put("mail", "another queue has its own rate");
    let allowed = 2..=2 * (start.elapsed().as_secs() + 1);
    assert!(allowed.contains(&(rig.count("jobs") as u64)));
    wait_until("the next second", || (put.send().status == 201).then_some(()));
    assert_eq!(rig.fault(&json!({"effect": "throttle"}))["rate"], 2000);
}

/// Receives and deletes as a worker does, until `jobs` is empty.
fn drain(rig: &Rig, batch: u32) -> Vec<String> {
    let mut seen = Vec::new();
    while rig.count("jobs") > 0 {
        let messages = rig.receive("jobs", batch, 3600);
        for message in &messages {
            rig.delete("jobs", message);
        }
        seen.extend(texts(&messages));
        assert!(!messages.is_empty() && seen.len() < 50, "the queue never empties: {seen:?}");
    }
    seen
}

#[test]
fn duplicate_delivers_a_message_twice_although_it_is_deleted() {
    for (rule, batch, expected) in [
        (json!({"effect": "duplicate", "times": 1}), 1, "a a b c"),
        (json!({"effect": "duplicate", "times": 2}), 1, "a a b b c"),
        (json!({"effect": "duplicate"}), 1, "a a b b c c"),
        (json!({"effect": "duplicate"}), 2, "a b a b c c"),
    ] {
        let rig = Rig::new();
        rig.fault(&rule);
        for text in ["a", "b", "c"] {
            rig.put("jobs", text);
        }
        assert_eq!(drain(&rig, batch).join(" "), expected, "{rule}");
    }
}

#[test]
fn reorder_changes_the_order_by_its_seed_and_loses_nothing() {
    let rig = Rig::new();
    let sent: Vec<_> = (0..8).map(|n| n.to_string()).collect();
    let run = |seed: u32, batch| {
        rig.steer("POST", "/reset").send().expect(204);
        rig.fault(&json!({"effect": "reorder", "seed": seed}));
        for text in &sent {
            rig.put("jobs", text);
        }
        drain(&rig, batch)
    };
    for batch in [1, 32] {
        let mut got = run(1, batch);
        assert!(got[0] != "0" && got == run(1, batch) && got != run(2, batch), "{got:?}");
        got.sort();
        assert_eq!(got, sent);
    }
}

#[test]
fn a_poll_that_finds_nothing_uses_up_no_delivery_rule() {
    let rig = Rig::new();
    rig.fault(&json!({"effect": "duplicate", "times": 1}));
    rig.fault(&json!({"effect": "reorder", "times": 1}));
    assert_eq!(rig.receive("jobs", 1, 30), []);
    for text in ["expired", "too"] {
        rig.put("jobs", text);
    }
    rig.advance("7d");
    assert_eq!(rig.receive("jobs", 1, 30), []);
    assert_eq!(fired(&rig), json!([0, 0]));
}

#[test]
fn a_rule_that_cannot_work_is_refused_by_its_field() {
    let rig = Rig::new();
    for (rule, field, words) in [
        (json!({}), "effect", "missing"),
        (json!({"effect": "explode"}), "effect", "drop-reply"),
        (json!({"effect": "error", "time": 2}), "time", "unknown field"),
        (json!({"effect": "error", "operation": "SendMessage"}), "operation", "PutMessage"),
        (json!({"effect": "error", "code": "QueueNotFound"}), "code", "ServerBusy"),
        (json!({"effect": "error", "queue": "Jobs"}), "queue", "wildcards"),
        (
            json!({"effect": "error", "queue": "jobs", "operation": "ListQueues"}),
            "queue",
            "account",
        ),
        (json!({"effect": "error", "times": 0}), "times", "at least 1"),
        (json!({"effect": "error", "times": -1}), "times", "-1"),
        (json!({"effect": "error", "probability": 25}), "probability", "0 to 1"),
        (json!({"effect": "error", "delay": "1s"}), "delay", "only the effect"),
        (json!({"effect": "error", "rate": 1}), "rate", "only the effect"),
        (json!({"effect": "disconnect", "code": "ServerBusy"}), "code", "only the effect"),
        (json!({"effect": "delay"}), "delay", "needs one"),
        (json!({"effect": "delay", "delay": "11m"}), "delay", "10m"),
        (json!({"effect": "throttle", "rate": 0}), "rate", "at least 1"),
        (json!({"effect": "reorder", "operation": "PutMessage"}), "operation", "GetMessages"),
    ] {
        assert_problem(&rig.steer("POST", "/faults").json(&rule).send(), 400, Some(field), words);
    }
    assert_eq!(fired(&rig), json!([]));
}

#[test]
fn an_account_has_a_hundred_rules_and_a_spent_one_makes_room() {
    let rig = Rig::new();
    let add = rig.steer("POST", "/faults").json(&json!({"effect": "error", "times": 1}));
    (0..100).for_each(|_| drop(add.send().expect(201)));
    assert_problem(&add.send(), 409, None, "100 fault rules");
    rig.putting("", "x").send().expect(503);
    assert_eq!(add.send().expect(201).json()["id"], 101);
}
