//! Data folders that earlier releases wrote. They are never regenerated.

use std::{fs, path::Path};

use compat_tests::{Client, KEY, Message, WITH_BLOB};
use serde_json::{Value, json};

use crate::{Location, files, messages};

/// Everything that the server holds, less what depends on today's date.
fn holdings(client: &Client) -> Value {
    let get = |path: &str| client.control("GET", path).send().expect(200).json();
    let mut accounts = json!({});
    for account in get("/accounts")["accounts"].as_array().unwrap() {
        let name = account["name"].as_str().unwrap();
        let mut state = get(&format!("/accounts/{name}/state"));
        for queue in state["queues"].as_array_mut().unwrap() {
            let mut all = messages(client, name, queue["name"].as_str().unwrap());
            for message in &mut all {
                message.as_object_mut().unwrap().remove("state");
            }
            queue["messages"] = all.into();
        }
        state["clockOffset"] = get(&format!("/accounts/{name}/clock"))["offset"].take();
        accounts[name] = state;
    }
    accounts
}

#[test]
fn every_format_opens_with_every_value() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/data");
    assert!(
        ["format-1", "format-2", "format-2-tables"]
            .iter()
            .all(|format| fixtures.join(format).is_dir())
    );
    for entry in fs::read_dir(fixtures).unwrap() {
        let (fixture, location) = (entry.unwrap().path(), Location::new());
        let folders = ["", "blobs"]
            .map(|name| (fixture.join("__linarite__").join(name), location.data(name)));
        for (original, copy) in folders.iter().filter(|(original, _)| original.is_dir()) {
            fs::create_dir(copy).unwrap();
            for (path, bytes) in files(original) {
                fs::write(copy.join(path.file_name().unwrap()), bytes).unwrap();
            }
        }
        let expected: Value =
            serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap();

        let server = location.start_with(&WITH_BLOB);
        let client = server.client();
        assert_eq!(holdings(&client), expected["accounts"], "{}", fixture.display());
        for held in expected["receipts"].as_array().unwrap() {
            let field = |name: &str| held[name].as_str().unwrap().to_owned();
            let (id, receipt) = (field("id"), field("popReceipt"));
            let message = Message { id, receipt, text: String::new(), dequeue_count: 0 };
            let key = held["key"].as_str().unwrap_or(KEY);
            client.with_account(&field("account"), key).delete(&field("queue"), &message);
        }
        // What an export leaves out.
        for (path, parts) in expected["blobAnswers"].as_object().into_iter().flatten() {
            let answer = server.blob_client().request("GET", path).send().expect(200);
            for part in parts.as_array().unwrap() {
                assert!(answer.body.contains(part.as_str().unwrap()), "{part} in {answer:?}");
            }
        }
    }
}
