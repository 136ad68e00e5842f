//! Tables under the controls: seeds, exports, accounts, faults, the log, metrics and memory.

use compat_tests::{KEY, Server, command};
use serde_json::{Value, json};

use crate::rig::{Rig, at, entity, every_type, operation, upsert};

#[test]
fn an_export_brings_back_every_type_and_etag() {
    let (rig, other) = (Rig::new(), Rig::bare(&["--in-memory"]));
    let etag = rig.insert("a/b", every_type()).header("ETag").unwrap().to_owned();
    let export = rig.steer("GET", "/state").send().body;
    // As `jq` would leave it.
    other.steer("PUT", "/state").body(export.replace(":3.0", ":3")).send().expect(204);
    assert_eq!(other.properties("a/b"), every_type());
    assert_eq!(other.steer("GET", "/state").send().body, export);
    other.request("DELETE", &at("a/b")).header("If-Match", &etag).send().expect(204);
}

#[test]
fn a_bad_state_is_refused_by_its_field_and_changes_nothing() {
    let rig = Rig::new();
    let with = |entities: Value| json!([{"name": "new", "entities": entities}]);
    for (tables, words) in [
        (json!([{"name": "my-jobs"}]), "tables[0].name: the table name \"my-jobs\""),
        (json!([{"name": "Jobs"}, {"name": "JOBS"}]), "the table \"jobs\" is listed twice"),
        (
            with(json!([{"partitionKey": "a", "RowKey": "b"}])),
            "tables[0].entities[0]: the entity has no PartitionKey",
        ),
        (with(json!([entity("a/b", json!({})), entity("a/b", json!({}))])), "a/b is listed twice"),
        (with(json!([entity("a/b", json!({"a-b": 1}))])), "\"a-b\" must be named"),
        (with(json!([entity("a/b", json!({"Timestamp": "soon"}))])), "Timestamp: \"soon\""),
        (with(json!([entity("a/b", json!({"Timestamp": "9999-12-31T23:59:59Z"}))])), "year 9999"),
        (with(json!([entity("a/b", json!({"Ticks": 1_i64 << 60}))])), "add \"Ticks@odata.type\""),
        (
            with(json!([entity("a/b", json!({"n": "5", "N@odata.type": "Edm.Int64"}))])),
            "no property N",
        ),
    ] {
        let problem =
            rig.steer("PUT", "/state").json(&json!({"tables": tables})).send().expect(400).json();
        assert!(problem["error"].as_str().unwrap().contains(words), "{problem}");
    }
    assert_eq!(
        rig.steer("GET", "/tables").send().json(),
        json!({"tables": [{"name": "jobs", "entities": 0}]})
    );
}

#[test]
fn each_account_starts_from_the_seed_and_a_reset_goes_back_to_it() {
    let rig = Rig::bare(&[
        "--in-memory",
        "--seed",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/seed.json"),
    ]);
    rig.insert("a/b", json!({})).expect(201);
    rig.server.client().control("PUT", "/accounts/second").send().expect(201);
    assert_eq!(
        crate::rig::keys(&rig.with_account("second", KEY).request("GET", "/jobs").send()),
        ["orders/7", "orders/8"]
    );
    rig.steer("POST", "/reset").send().expect(204);
    assert_eq!(rig.all(), ["orders/7", "orders/8"]);
    let page = rig.steer("GET", "/tables/JOBS/entities?filter=State+ne+'x'&limit=1").send().json();
    assert_eq!(
        (&page["entities"][0]["State"], &page["next"]),
        (&json!("done"), &json!("orders/8"))
    );
}

#[test]
fn faults_the_log_and_metrics_know_the_table_of_a_transaction() {
    let rig = Rig::new();
    rig.steer("POST", "/faults")
        .json(&json!({"effect": "error", "table": "Jobs", "times": 1}))
        .send()
        .expect(201);
    let delete = [operation("DELETE", &at("a/b"), "If-Match: *")];
    crate::rig::with_transaction(rig.request("POST", "/$batch"), &delete)
        .send()
        .expect_error(503, "ServerBusy");
    rig.transact(&delete);
    rig.insert("a/b", json!({})).expect(201);
    rig.properties("a/b");
    let log = rig.steer("GET", "/requests").send().json();
    let line = |request: &Value| {
        ["operation", "table", "entity", "status", "errorCode"]
            .map(|name| request[name].to_string())
            .join(" ")
            .replace('"', "")
    };
    assert_eq!(
        log["requests"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(),
        [
            "CreateTable jobs null 201 null",
            "EntityGroupTransaction jobs null 503 ServerBusy",
            "EntityGroupTransaction jobs null 202 ResourceNotFound",
            "InsertEntity jobs null 201 null",
            "GetEntity jobs a/b 200 null",
        ]
    );
    let metrics = rig.server.client().unsigned().raw("GET", "/_linarite/metrics").send().body;
    for line in [
        r#"linarite_table_requests_total{operation="GetEntity",status="200"} 1"#,
        r#"linarite_table_entities{account="devstoreaccount1",table="jobs"} 1"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    for (rule, field) in [
        (json!({"effect": "short-page", "operation": "GetEntity"}), "effect"),
        (json!({"effect": "short-page", "queue": "orders"}), "effect"),
        (json!({"effect": "error", "table": "my-jobs"}), "table"),
        (json!({"effect": "error", "table": "jobs", "operation": "PutMessage"}), "table"),
    ] {
        assert_eq!(
            rig.steer("POST", "/faults").json(&rule).send().expect(400).json()["field"],
            field,
            "{rule}"
        );
    }
}

#[test]
fn entities_count_against_the_memory_limit_until_they_go() {
    let rig = Rig::with(&["--memory-limit", "1"]);
    let large = json!({"A": "x".repeat(30_000)});
    let fill = || {
        (0..100)
            .take_while(|row| rig.insert(&format!("a/{row}"), large.clone()).status == 201)
            .count()
    };
    let fitting = fill();
    assert!((30..35).contains(&fitting), "{fitting}");
    rig.insert("b/more", large.clone()).expect_error(409, "MemoryLimitExceeded");
    assert_eq!(rig.transact(&[upsert("a/0", &json!({})), upsert("a/moved", &large)]), ["204"; 2]);
    rig.request("DELETE", "/Tables('jobs')").send().expect(204);
    rig.create("jobs").expect(201);
    assert_eq!(fill(), fitting);
}

#[test]
fn azurite_table_serves_tables_alone_with_azurites_lines() {
    let server = Server::spawn(command().args([
        "azurite-table",
        "--inMemoryPersistence",
        "--tablePort",
        "0",
    ]));
    server.wait_for_line("Azurite Table service is starting on 127.0.0.1:0");
    assert_eq!(
        server.announced("Azurite Table service successfully started on "),
        format!("127.0.0.1:{}", server.port())
    );
    server.table_client().request("GET", "/Tables").send().expect(200);
    let health = command()
        .arg("health")
        .env("LINARITE_PORT", "1")
        .env("LINARITE_TABLE_PORT", server.port().to_string())
        .output();
    assert!(health.unwrap().status.success());
    server.table_client().control("GET", "/accounts").send().expect(404);
}
