//! The import of the tables in an Azurite workspace.

use std::fs;

use base64::prelude::*;
use compat_tests::{ACCOUNT, Server, WITH_TABLE, command};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Rig, at, entity, every_type};

const DATABASE: &str = "__azurite_db_table__.json";
const ETAG: &str = "W/\"datetime'2024-03-01T10%3A00%3A00.2500001Z'\"";

fn row(keys: &str, mut properties: Value) -> Value {
    properties["Timestamp"] = "2024-03-01T10:00:00.2500000Z".into();
    let time = properties["Timestamp"].clone();
    entity(
        keys,
        json!({"lastModifiedTime": time, "eTag": ETAG, "properties": entity(keys, properties)}),
    )
}

fn workspace(rows: &[Value]) -> TempDir {
    let acl = json!([{"id": "w", "accessPolicy": {"permission": "r"}}]);
    let database = json!({"collections": [
        {"name": "$SERVICES_COLLECTION$", "data": [{"accountName": ACCOUNT, "logging": {"read": true}}]},
        {"name": "$TABLES_COLLECTION$", "data": [{"account": ACCOUNT, "table": "Jobs", "tableAcl": acl}]},
        {"name": format!("{ACCOUNT}$jobs"), "data": rows},
    ]});
    let location = TempDir::new().unwrap();
    fs::write(location.path().join(DATABASE), database.to_string()).unwrap();
    location
}

#[test]
fn tables_come_once_and_only_when_the_service_is_on() {
    let mut stored = every_type();
    (stored["Id"], stored["Whole"]) =
        (BASE64_STANDARD.encode(stored["Id"].as_str().unwrap()).into(), 3.into());
    stored["Whole@odata.type"] = "Edm.Double".into();
    let location = workspace(&[row("z/z", json!({})), row("a/b", stored)]);
    let original = fs::read(location.path().join(DATABASE)).unwrap();
    let without = Server::start(&["--location", location.path().to_str().unwrap()]);
    assert_eq!(
        without.client().control("GET", "/accounts/devstoreaccount1/tables").send().json(),
        json!({"tables": []})
    );
    drop(without);

    let rig = Rig::in_folder(location.path());
    rig.server.wait_for_line("imported 1 tables and 2 entities");
    assert_eq!((rig.all().join(" "), rig.properties("a/b")), ("a/b z/z".into(), every_type()));
    assert_eq!(rig.request("GET", "/jobs?comp=acl").send().element("Permission"), "r");
    assert_eq!(
        rig.request("GET", "/?restype=service&comp=properties").send().element("Read"),
        "true"
    );
    rig.request("DELETE", &at("a/b")).header("If-Match", ETAG).send().expect(204);
    rig.request("DELETE", "/Tables('jobs')").send().expect(204);
    drop(rig);
    Rig::in_folder(location.path()).request("GET", "/jobs").send().expect(404);
    assert_eq!(fs::read(location.path().join(DATABASE)).unwrap(), original);
}

#[test]
fn what_only_azurite_takes_is_kept_and_outlasts_an_export() {
    let lax = json!({"first-name": "a", "Id": "no guid", "Id@odata.type": "Edm.Guid", "List": [1]});
    let location = workspace(&[row("a/lax", lax), row("a/b#c", json!({}))]);
    let rig = Rig::in_folder(location.path());
    rig.server.wait_for_line("not imported: \"devstoreaccount1/Jobs/a/b#c\": the RowKey holds '#'");
    rig.steer("PUT", "/state").body(rig.steer("GET", "/state").send().body).send().expect(204);
    assert_eq!(rig.properties("a/lax"), json!({"first-name": "a", "Id": "no guid", "List": "[1]"}));
}

#[test]
fn a_damaged_database_stops_the_start_by_its_name() {
    let location = workspace(&[json!({"PartitionKey": "a"})]);
    let mut start = command();
    start
        .args(WITH_TABLE)
        .args(["--port", "0", "--stop-on-eof", "--location"])
        .arg(location.path());
    let output = start.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && said.contains(DATABASE) && said.contains("RowKey"),
        "{said}"
    );
}

#[test]
fn half_a_surrogate_pair_is_mended_in_a_workspace_and_named_in_a_request() {
    const ESCAPES: &str = r"\ud83d|\ude00|\ud83d\ude00|\\ud83d|\ud83d\ud83d\ude00";
    let location = workspace(&[row("a/b", json!({"Text": "HERE"}))]);
    let path = location.path().join(DATABASE);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("HERE", ESCAPES)).unwrap();
    let rig = Rig::in_folder(location.path());
    assert_eq!(rig.properties("a/b"), json!({"Text": "\u{FFFD}|\u{FFFD}|😀|\\ud83d|\u{FFFD}😀"}));
    let refused = rig.request("PUT", &at("a/b")).body(format!(r#"{{"A":"{ESCAPES}"}}"#)).send();
    assert!(refused.expect(400).body.contains("half of a surrogate pair"));
}
