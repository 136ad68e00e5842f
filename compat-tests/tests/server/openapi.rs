//! Holds the replies of every control route against the served description.

use std::collections::BTreeSet;

use compat_tests::WITH_BLOB;
use serde_json::{Value, json};

use crate::rig::{Rig, fixture};

pub(crate) fn description(rig: &Rig) -> Value {
    rig.control("GET", "/openapi.json").send().expect(200).json()
}

/// Each method, with its path.
pub(crate) fn routes(description: &Value) -> BTreeSet<(String, String)> {
    let mut routes = BTreeSet::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys().filter(|key| *key != "parameters");
        routes.extend(methods.map(|method| (method.to_uppercase(), path.clone())));
    }
    routes
}

/// The part of JSON Schema that the description uses. A field that it leaves out is a misfit.
pub(crate) fn fits(value: &Value, schema: &Value, root: &Value) -> bool {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    if let Some(path) = schema["$ref"].as_str() {
        return fits(value, root.pointer(&path[1..]).expect(path), root);
    }
    match (schema["type"].as_str(), value) {
        (None, _) => list("oneOf").any(|choice| fits(value, choice, root)),
        (Some("object"), Value::Object(fields)) => {
            let of =
                |name| schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            list("required").all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(|(name, field)| fits(field, of(name), root))
        }
        (Some("array"), Value::Array(all)) => {
            all.iter().all(|one| fits(one, &schema["items"], root))
        }
        (Some("string"), Value::String(_)) => {
            schema["enum"].is_null() || list("enum").any(|choice| choice == value)
        }
        (Some("integer"), Value::Number(number)) => {
            number.as_i128() >= Some(schema["minimum"].as_i64().unwrap_or(0).into())
        }
        (Some("number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_))
        | (Some("null"), Value::Null) => true,
        _ => false,
    }
}

#[test]
fn every_route_takes_and_gives_what_is_described() {
    let seed = fixture("seed.json");
    let rig = Rig::with(&["--seed", seed.to_str().unwrap()]);
    let root = description(&rig);
    let mut unvisited = routes(&root);
    // These need HTTPS, and the tests of roles compare their replies.
    unvisited.retain(|(_, path)| !path.ends_with("/roles"));
    rig.steer("GET", "/roles").send().expect(409);
    // These have no JSON reply of their own, and other tests read them.
    unvisited.retain(|(_, path)| {
        !["metrics", "events", ".json", "content"].iter().any(|end| path.ends_with(end))
    });
    let mut visit = |method: &str, path: &str, id: &str, body: Option<Value>| {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let path = path.replace('Q', "A/queues/{queue}").replace('C', "A/containers/{container}");
        let path = path.replace('A', "v1/accounts/{account}");
        let path = format!("/_linarite/{path}");
        let operation = &root["paths"][&path][method.to_lowercase()];
        let check = |value: &Value, part: &Value| {
            let schema = &part["content"]["application/json"]["schema"];
            assert!(fits(value, schema, &root), "{method} {path}: {value}");
        };
        if let Some(body) = &body {
            check(body, &operation["requestBody"]);
        }
        let target =
            path.replace("{account}", "shop").replace("{queue}", "orders").replace("{id}", id);
        let target = format!(
            "{}?{query}",
            target.replace("{container}", "files").replace("{table}", "jobs")
        );
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let reply = rig.unsigned().raw(method, &target).body(body).send();
        let described = &operation["responses"][reply.status.to_string()];
        assert!(described.is_object(), "{method} {path}: {reply:?}");
        if reply.status != 204 {
            check(&reply.json(), described);
        }
        unvisited.remove(&(method.to_owned(), path));
    };

    let id = "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77";
    let rule = json!({"effect": "error", "operation": "ListQueues", "times": 1, "seed": 1});
    let state = serde_json::from_slice(&std::fs::read(seed).unwrap()).unwrap();
    visit("PUT", "A", "", Some(json!({})));
    visit("PUT", "A/state", "", Some(state));
    visit("PUT", "A/state?preview=true", "", Some(json!({})));
    visit("PUT", "C", "", None);
    let upload = "/_linarite/v1/accounts/shop/containers/files/content?name=a";
    rig.unsigned().raw("PUT", upload).body("x").send().expect(201);
    rig.unsigned().raw("GET", "/nobody/orders").send().expect(404);
    for path in "A/containers C/blobs C/blob?name=a A/trends?queues=orders v1/requests".split(' ') {
        visit("GET", path, "", None);
    }
    visit("GET", "A/tables", "", None);
    visit("GET", "A/tables/{table}/entities?limit=1", "", None);
    visit("DELETE", "C/blob?name=a", "", None);
    visit("DELETE", "C", "", None);
    visit("POST", "A/clock", "", Some(json!({"advance": "1s"})));
    visit("POST", "A/faults", "", Some(rule));
    visit("POST", "Q/redrive", "", None);
    let poison = json!({"id": id, "attempts": 5, "reason": "exit status: 1"});
    let message = json!({"text": "x", "id": id, "ttl": "never", "poison": poison});
    visit("POST", "Q/messages", "", Some(message));
    visit("POST", "Q/copy", "", Some(json!({"to": "orders-poison", "id": id})));
    visit("GET", "A/findings", "", None);
    visit("POST", "Q/messages/{id}/release", id, None);
    for status in [503, 200] {
        rig.with_account("shop", compat_tests::KEY)
            .request("GET", "?comp=list")
            .send()
            .expect(status);
    }
    let reads = "health v1/accounts A A/clock A/faults A/requests A/state A/queues?flow=true Q/messages?count=true";
    reads.split(' ').chain(["Q/messages/{id}"]).for_each(|path| visit("GET", path, id, None));
    visit("DELETE", "A/faults/{id}", "1", None);
    visit("GET", "A/faults/{id}", "1", None);
    visit("DELETE", "Q/messages/{id}", id, None);
    visit("GET", "Q/messages/{id}/history", id, None);
    visit("POST", "Q/move", "", Some(json!({"to": "orders-poison"})));
    visit("GET", "Q/wait", "", None);
    for path in ["A/faults", "A/findings", "Q/messages", "Q"] {
        visit("DELETE", path, id, None);
    }
    visit("PUT", "Q", "", Some(json!({"metadata": {"team": "a"}})));
    visit("POST", "A/reset", "", None);
    visit("DELETE", "A", "", None);
    assert_eq!(unvisited, BTreeSet::new());
}

#[track_caller]
fn assert_fits(value: &Value, name: &str, root: &Value) {
    assert!(fits(value, &root["components"]["schemas"][name], root), "{name}: {value}");
}

#[test]
fn blob_rules_and_requests_are_as_described() {
    let rig = Rig::with(&[&WITH_BLOB[..], &["--container", "files"]].concat());
    let (root, blobs) = (description(&rig), rig.server.blob_client());
    let rule =
        json!({"effect": "error", "service": "blob", "operation": "GetBlob", "container": "f*"});
    assert_fits(&rule, "FaultRule", &root);
    assert_fits(&rig.fault(&rule), "Fault", &root);

    blobs.request("GET", "/files/a.txt").send().expect(503);
    blobs.request("GET", "?comp=list").send().expect(200);
    let log = rig.show("/requests");
    let [on_blob, on_account] = &log["requests"].as_array().unwrap()[..] else { panic!("{log}") };
    assert_eq!([&on_blob["container"], &on_blob["blob"]], ["files", "a.txt"]);
    assert_fits(on_blob, "Request", &root);
    assert_fits(on_account, "Request", &root);
}

#[test]
fn an_export_has_every_field_that_containers_and_blobs_are_described_with() {
    let rig = Rig::new();
    let root = description(&rig);
    let lease = json!({"id": "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77", "seconds": -1});
    let text = json!({
        "name": "a.txt", "text": ["a", "b"], "contentEncoding": "identity", "contentLanguage": "en",
        "cacheControl": "no-cache", "contentDisposition": "inline", "tags": {"kind": "note"},
        "lease": lease, "blocks": [{"id": "AAAA", "size": 2}],
    });
    let blobs = [text, json!({"name": "b.bin", "base64": "AP8="})];
    let state = json!({
        "blobProperties": {"defaultServiceVersion": "2020-10-02"},
        "containers": [{"name": "files", "publicAccess": "blob", "lease": lease, "blobs": blobs}],
    });
    assert_fits(&state, "State", &root);
    rig.steer("PUT", "/state").body(state.to_string()).send().expect(204);

    let export = rig.show("/state");
    assert_fits(&export, "State", &root);
    assert_eq!(export["blobProperties"]["defaultServiceVersion"], "2020-10-02");
    let names = |object: &Value| object.as_object().unwrap().keys().cloned().collect();
    let described = |name: &str| names(&root["components"]["schemas"][name]["properties"]);
    let container = &export["containers"][0];
    assert_eq!(names(container), described("Container"));
    let mut exported: BTreeSet<String> = names(&container["blobs"][0]);
    exported.extend(names(&container["blobs"][1]));
    exported.insert("file".into());
    assert_eq!(exported, described("Blob"));
}

#[test]
fn the_described_operations_are_those_that_a_rule_takes() {
    let rig = Rig::new();
    let rule = json!({"effect": "error", "operation": "?"});
    let refusal = rig.steer("POST", "/faults").body(rule.to_string()).send().expect(400).json();
    // The refusal quotes the wrong name, and then each right one.
    let taken: Vec<_> = refusal["error"].as_str().unwrap().split('`').skip(3).step_by(2).collect();
    assert_eq!(description(&rig)["components"]["schemas"]["Operation"]["enum"], json!(taken));
}
