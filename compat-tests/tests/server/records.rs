//! The request log and the metrics.

use std::io::BufReader;

use serde_json::{Value, json};

use crate::rig::{Rig, assert_holds, column};

#[test]
fn the_request_log_says_what_happened_and_why() {
    let rig = Rig::new();
    let stale = rig.put("jobs", "private text");
    rig.take();
    rig.request("DELETE", &stale.path("jobs")).send();
    rig.request("GET", "").send();
    rig.fault(&json!({"effect": "error"}));
    rig.request("GET", "?comp=list").send();

    let log = rig.show("/requests");
    let brief = |one: &Value| {
        json!(["sequence", "operation", "queue", "status", "errorCode", "fault"].map(|at| &one[at]))
    };
    let expected = json!([
        [1, "PutMessage", "jobs", 201, null, null],
        [2, "GetMessages", "jobs", 200, null, null],
        [3, "DeleteMessage", "jobs", 404, "MessageNotFound", null],
        [4, null, null, 400, "InvalidUri", null],
        [5, "ListQueues", null, 503, "ServerBusy", {"id": 1, "effect": "error"}],
    ]);
    assert_eq!(log["requests"].as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
    assert_holds(log["requests"][2]["reason"].as_str().unwrap(), "the pop receipt is stale");
    assert!(!log.to_string().contains("private text"));
    assert_eq!(column(&rig.show("/requests?after=3")["requests"], "sequence"), json!([4, 5]));
}

#[test]
fn the_request_log_keeps_the_latest_thousand() {
    let rig = Rig::new();
    let (list, mut connection) =
        (rig.request("GET", "?comp=list"), BufReader::new(rig.connect().unwrap()));
    (0..1005).for_each(|_| drop(list.send_on(&mut connection).unwrap()));
    let kept = column(&rig.show("/requests")["requests"], "sequence");
    assert_eq!(kept, (6..=1005).collect::<Value>());
}

#[test]
fn metrics_count_requests_latency_and_messages() {
    let rig = Rig::new();
    for text in ["a", "b", "c"] {
        rig.put("jobs", text);
    }
    rig.putting("messagettl=0", "x").send().expect(400);
    rig.take();
    let reply = rig.unsigned().raw("GET", "/_linarite/metrics").send().expect(200);
    assert_holds(reply.header("content-type").unwrap(), "application/openmetrics-text");
    for line in [
        r#"requests_total{operation="PutMessage",status="201"} 3"#,
        r#"requests_total{operation="PutMessage",status="400"} 1"#,
        r#"requests_total{operation="GetMessages",status="200"} 1"#,
        r#"request_duration_seconds_count{operation="PutMessage"} 4"#,
        r#"request_duration_seconds_bucket{le="+Inf",operation="PutMessage"} 4"#,
        r#"queue_messages{account="devstoreaccount1",queue="jobs",state="ready"} 2"#,
        r#"queue_messages{account="devstoreaccount1",queue="jobs",state="delayed"} 0"#,
        r#"queue_messages{account="devstoreaccount1",queue="jobs",state="leased"} 1"#,
    ] {
        assert_holds(&reply.body, &format!("\nlinarite_{line}\n"));
    }
    assert!(reply.body.ends_with("# EOF\n"));
}
