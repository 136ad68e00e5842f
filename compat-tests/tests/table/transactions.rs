//! Entity group transactions.

use std::thread;

use serde_json::{Value, json};

use crate::rig::{Rig, at, change_set, operation, outcomes, upsert, with_transaction};

fn empty(keys: &str) -> String {
    upsert(keys, &json!({}))
}

#[test]
fn a_failure_undoes_every_kind_of_write_before_it() {
    let rig = Rig::new();
    for keys in ["a/replaced", "a/merged", "a/deleted", "a/there"] {
        rig.insert(keys, json!({"N": 1})).expect(201);
    }
    let state = || rig.request("GET", "/jobs").send().body;
    let before = state();
    let good = [
        operation("POST", "/jobs", "\r\n{\"PartitionKey\":\"a\",\"RowKey\":\"new\"}"),
        empty("a/replaced"),
        operation("MERGE", &at("a/merged"), "If-Match: *\r\n\r\n{\"N\":2}"),
        operation("DELETE", &at("a/deleted"), "If-Match: *"),
    ];
    let outdated = "If-Match: W/\"datetime'2020-01-01T00%3A00%3A00Z'\"";
    for (last, outcome) in [
        (
            operation("POST", "/jobs", "\r\n{\"PartitionKey\":\"a\",\"RowKey\":\"there\"}"),
            "409 EntityAlreadyExists 4:",
        ),
        (operation("DELETE", &at("a/there"), outdated), "412 UpdateConditionNotSatisfied 4:"),
        (operation("DELETE", &at("a/gone"), "If-Match: *"), "404 ResourceNotFound 4:"),
        (upsert("a/bad", &json!({"a-b": 1})), "400 PropertyNameInvalid 4:"),
        (empty("a/new"), "400 InvalidDuplicateRow 4:"),
        (empty("b/other"), "400 CommandsInBatchActOnDifferentPartitions 4:"),
        (
            empty("a/other").replace("jobs", "other"),
            "400 CommandsInBatchActOnDifferentPartitions 4:",
        ),
        (operation("GET", &at("a/there"), ""), "400 InvalidInput 4:"),
        (operation("DELETE", "/Tables('jobs')", ""), "400 InvalidInput 4:"),
    ] {
        let answers = rig.transact(&[&good[..], &[last]].concat());
        assert!(answers.len() == 1 && answers[0].starts_with(outcome), "{answers:?}");
        assert_eq!(state(), before);
    }
    assert_eq!(rig.transact(&good), ["201", "204", "204", "204"]);
    assert_eq!(rig.all(), ["a/merged", "a/new", "a/replaced", "a/there"]);
}

#[test]
fn a_hundred_operations_and_four_mebibytes_are_the_limits() {
    let rig = Rig::new();
    let many = |count, properties: Value| {
        (0..count).map(|row| upsert(&format!("a/{row}"), &properties)).collect::<Vec<_>>()
    };
    assert!(rig.transact(&many(101, json!({})))[0].starts_with("400 InvalidInput 99:"));
    let text = "x".repeat(21_000);
    let large =
        with_transaction(rig.request("POST", "/$batch"), &many(100, json!({"A": text, "B": text})));
    large.send().expect_error(413, "RequestBodyTooLarge");
    assert_eq!(rig.all(), [""; 0]);
    assert_eq!(rig.transact(&many(100, json!({"A": text, "B": text[1000..]}))), ["204"; 100]);
}

#[test]
fn bodies_are_read_as_loosely_as_clients_write_them_but_never_cut_short() {
    let rig = Rig::new();
    let send = |body: String| {
        let request = rig.request("POST", "/$batch").body(body);
        request
            .header("Content-Type", "multipart/mixed; charset=\"utf-8\"; boundary=\"all\"")
            .send()
    };
    let set = change_set(&[upsert("a/1", &json!({"A": "--set--"})), empty("a/2")]);
    let whole = format!("{set}--all--");
    for cut in
        [&set, &whole[..whole.find("a/2").unwrap_or(200)], &whole.replace("--set--\r\n", ""), ""]
    {
        send(cut.to_owned()).expect_error(400, "InvalidInput");
    }
    let headless = change_set(&[empty("a/1"), operation("DELETE", &at("a/2"), "If-Match: *")]);
    let refused = send(headless.replace("\r\nDELETE", "DELETE") + "--all--");
    assert!(refused.body.contains("a blank line before its request"), "{refused:?}");
    assert_eq!(rig.all(), [""; 0]);
    for body in [
        whole.replace("\r\n", "\n"),
        whole.replace("--set--\r\n", "--set\r\n").replace("--all--", "--all\r\n"),
        whole.replace("Content-Type", "content-type").replace("\r\n\r\n", "\r\n\r\n\r\n"),
        whole.replace("http://anywhere/devstoreaccount1", ""),
        whole.replace("') HTTP", "')?$format=application/json&tn=x HTTP"),
    ] {
        assert_eq!(outcomes(send(body.clone())), ["204"; 2], "{body}");
    }
    let answers = outcomes(send(
        change_set(&[empty("b/first")]) + &change_set(&[empty("b/second")]) + "--all--",
    ));
    assert!(answers[0] == "204" && answers[1].starts_with("400"), "{answers:?}");
    assert_eq!(rig.all(), ["a/1", "a/2", "b/first"]);
}

#[test]
fn no_query_or_export_sees_part_of_one() {
    let rig = Rig::new();
    // So many lie between the two that a scan takes several steps.
    rig.fill((0..3000).map(|row| json!({"PartitionKey": "a", "RowKey": format!("m{row}")})));
    let write = |round: u32| {
        rig.transact(&["a/a", "a/z"].map(|keys| upsert(keys, &json!({"Round": round}))))
    };
    let rounds = |entities: &Value| {
        entities
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|each| each["Round"].as_u64())
            .collect::<Vec<_>>()
    };
    write(0);
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..10 {
                let export = rig.steer("GET", "/state").send().json();
                for seen in
                    [&rig.filtered("Round ge 0").json()["value"], &export["tables"][0]["entities"]]
                        .map(rounds)
                {
                    assert!(seen.len() == 2 && seen[0] == seen[1], "{seen:?}");
                }
            }
        });
        (1..20_000).take_while(|_| !reader.is_finished()).for_each(|round| drop(write(round)));
    });
}
