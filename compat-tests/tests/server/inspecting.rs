//! The routes that the inspector looks and mends with.

use serde_json::{Value, json};

use crate::rig::Rig;

const ID: &str = "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77";

fn holding(state: &Value) -> Rig {
    let rig = Rig::new();
    rig.steer("PUT", "/state").body(state.to_string()).send().expect(204);
    rig
}

fn texts(page: &Value) -> Vec<&str> {
    page["messages"].as_array().unwrap().iter().map(|one| one["text"].as_str().unwrap()).collect()
}

fn sum(values: &Value) -> u64 {
    values.as_array().unwrap().iter().map(|value| value.as_u64().unwrap()).sum()
}

#[test]
fn a_trend_counts_traffic_in_real_time_and_not_what_was_loaded() {
    let rig = holding(&json!({"queues": [{"name": "jobs", "messages": ["loaded"]}]}));
    for _ in 0..3 {
        rig.steer("POST", "/queues/jobs/messages").body(r#""new""#).send().expect(201);
    }
    rig.steer("POST", "/clock").body(r#"{"advance":"1h"}"#).send().expect(200);
    rig.steer("DELETE", "/queues/jobs/messages").send().expect(204);

    let trends = &rig.show("/trends?queues=jobs,missing")["trends"];
    assert_eq!(trends.as_object().unwrap().len(), 1);
    let trend = &trends["jobs"];
    assert_eq!((sum(&trend["arrived"]), sum(&trend["left"])), (3, 4));
    assert_eq!([&trend["depth"][0], &trend["depth"][119]], [1, 0]);
    rig.steer("GET", &format!("/trends?queues={}", "jobs,".repeat(201))).send().expect(400);
}

#[test]
fn the_oldest_ready_message_is_found_behind_newer_and_hidden_ones() {
    let messages = json!([
        {"text": "hidden", "age": "3d", "delay": "1d"},
        {"text": "retried", "age": "1d", "delay": "1m", "dequeueCount": 1},
        "new",
    ]);
    let rig =
        holding(&json!({"queues": [{"name": "idle"}, {"name": "jobs", "messages": messages}]}));
    rig.steer("POST", "/clock").body(r#"{"advance":"2m"}"#).send().expect(200);
    let (queues, page) =
        (&rig.show("/queues?flow=true")["queues"], rig.show("/queues/jobs/messages"));
    assert_eq!(texts(&page), ["new", "retried", "hidden"]);
    assert_eq!(queues[1]["oldestReadyTime"], page["messages"][1]["insertionTime"]);
    assert_eq!(queues[0]["oldestReadyTime"], Value::Null);
}

#[test]
fn a_page_skips_and_counts_matches_across_steps() {
    let messages: Vec<_> = (0..3000).map(|n| format!("{} {n}", ["even", "odd"][n % 2])).collect();
    let rig = holding(&json!({"queues": [{"name": "jobs", "messages": messages}]}));
    let list = |query: &str| rig.show(&format!("/queues/jobs/messages?limit=2&{query}"));
    let page = list("search=odd&skip=1200&count=true");
    assert_eq!((texts(&page), &page["total"]), (vec!["odd 2401", "odd 2403"], &json!(1500)));
    let rest = list(&format!("search=odd&after={}", page["next"].as_str().unwrap()));
    assert_eq!((texts(&rest), rest.get("total")), (vec!["odd 2405", "odd 2407"], None));
    assert_eq!(list("skip=3000&count=true"), json!({"messages": [], "next": null, "total": 3000}));
}

#[test]
fn a_redrive_corrects_only_one_message_and_only_with_a_text_that_fits() {
    let poison = json!({"name": "jobs-poison", "messages": [{"text": "bad", "id": ID}, "other"]});
    let rig = holding(&json!({"queues": [poison]}));
    let redrive =
        |body: Value| rig.steer("POST", "/queues/jobs/redrive").body(body.to_string()).send();
    for refused in [json!({"text": "all"}), json!({"id": ID, "text": "\u{1}"})] {
        assert_eq!(redrive(refused).expect(400).json()["field"], "text");
    }
    redrive(json!({"id": ID, "text": "good\r\n"})).expect(200);
    redrive(json!({"id": ID, "text": "again"})).expect(404);
    assert_eq!(texts(&rig.show("/queues/jobs/messages")), ["good\r\n"]);
    assert_eq!(texts(&rig.show("/queues/jobs-poison/messages")), ["other"]);
}

#[test]
fn an_upload_replaces_a_leased_blob_and_leaves_its_lease() {
    let blob = json!({"name": "a/../b", "text": "old", "lease": {"id": ID, "seconds": -1}});
    let rig = holding(&json!({"containers": [{"name": "$web", "blobs": [blob]}]}));
    let content = "/containers/%24web/content?name=a/../b";
    let upload = rig.steer("PUT", content).header("content-type", "text/html").body("<p>new");
    let stored = upload.send().expect(201).json();
    assert_eq!(stored["lease"], json!({"state": "leased", "until": null}));
    assert_eq!((&stored["contentType"], &stored["bytes"]), (&json!("text/html"), &json!(6)));
    assert_eq!(rig.show("/state")["containers"][0]["blobs"][0]["text"], "<p>new");
    rig.steer("PUT", "/containers/missing/content?name=a").body("x").send().expect(404);
    rig.steer("DELETE", "/containers/$web/blob").send().expect(400);
}

#[test]
fn requests_for_no_account_are_logged_apart_and_without_their_signature() {
    let rig = Rig::new();
    rig.unsigned().raw("GET", "/").send().expect(400);
    rig.unsigned().raw("PUT", "/typo/jobs%3Fsig=secret?sig=secret").send().expect(404);
    let strays = || rig.control("GET", "/requests").send().expect(200).json()["requests"].take();
    let [stray] = &strays().as_array().unwrap().clone()[..] else { panic!("{}", strays()) };
    assert_eq!(stray["requestLine"], "PUT /typo/jobs%3F");
    assert_eq!(rig.show("/requests")["requests"], json!([]));
    rig.steer("POST", "/reset").send().expect(204);
    assert_eq!(strays(), json!([]));
}
