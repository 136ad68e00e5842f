//! The import of an Azurite workspace.

use std::fs;

use compat_tests::{ACCOUNT, KEY};
use serde_json::{Value, json};

use crate::{Location, files, messages, texts};

const DATABASE: &str = "__azurite_db_queue__.json";
const EXTENT: &str = "__queuestorage__/extent-1";
const TEXTS: &str = "deleted|zwölf <&>|first|expired|theirs";
const NEVER: &str = "9999-12-31T23:59:59.999Z";

fn id(arrival: u32) -> String {
    format!("00000000-0000-4000-8000-{arrival:012}")
}

fn row(arrival: u32, text: &str, visible_millis: i64, expiry: &str) -> Value {
    json!({
        "accountName": if text == "theirs" { "other" } else { ACCOUNT }, "queueName": "orders",
        "messageId": id(arrival), "popReceipt": "AAAA", "dequeueCount": arrival, "$loki": arrival,
        "insertionTime": "2024-03-01T10:00:00.250Z", "expirationTime": expiry,
        "timeNextVisible": visible_millis,
        "persistency": {"id": "extent-1", "offset": TEXTS.find(text), "count": text.len()},
    })
}

fn workspace() -> Location {
    let services = json!([{
        "accountName": ACCOUNT,
        "logging": {"read": true, "deleteProperty": true, "retentionPolicy": {"enabled": true, "days": 9}},
        "cors": [{"allowedOrigins": "http://localhost:3000", "allowedMethods": "GET,PUT",
            "allowedHeaders": "*", "exposedHeaders": "", "maxAgeInSeconds": 60}],
    }]);
    let queues = json!([
        {"accountName": ACCOUNT, "name": "orders", "metadata": {"Team": "a"}, "queueAcl": [
            {"id": "readers", "accessPolicy": {"expiry": "2099-01-01T00:00:00Z", "permission": "r"}},
        ]},
        {"accountName": "other", "name": "orders"},
    ]);
    let messages = json!([
        row(1, "zwölf <&>", 1_709_287_260_000, "2099-01-01T00:00:00.000Z"),
        row(3, "", 1_709_287_200_250, NEVER),
        row(2, "first", 1_709_287_200_250, NEVER),
        row(4, "expired", 1_709_287_200_250, "2024-03-08T10:00:00.250Z"),
        row(5, "theirs", 1_709_287_200_250, NEVER),
    ]);
    let database = json!({"collections": [
        {"name": "$SERVICES_COLLECTION$", "data": services},
        {"name": "$QUEUES_COLLECTION$", "data": queues},
        {"name": "$MESSAGES_COLLECTION$", "data": messages},
    ]});
    let location = Location::new();
    fs::write(location.path().join(DATABASE), database.to_string()).unwrap();
    fs::create_dir(location.path().join("__queuestorage__")).unwrap();
    fs::write(location.path().join(EXTENT), TEXTS).unwrap();
    location
}

#[test]
fn everything_is_imported_once_and_azurites_files_stay_as_they_are() {
    let location = workspace();
    let originals = || [location.path(), &location.path().join("__queuestorage__")].map(files);
    let before = originals();
    let server = location.start();
    server.wait_for_line("imported 2 queues and 4 messages");
    let client = server.client();

    assert_eq!(texts(&client, "orders"), ["first", "", "zwölf <&>"]);
    let all = messages(&client, ACCOUNT, "orders");
    assert_eq!(all[0]["expirationTime"], Value::Null);
    let last = json!({
        "id": id(1), "text": "zwölf <&>", "state": "ready", "dequeueCount": 1,
        "insertionTime": "2024-03-01T10:00:00.2500000Z",
        "nextVisibleTime": "2024-03-01T10:01:00.0000000Z",
        "expirationTime": "2099-01-01T00:00:00.0000000Z",
    });
    assert_eq!(all[2], last);
    let get = |path| client.request("GET", path).send().expect(200);
    assert!(get("/orders?comp=metadata").headers.contains(&("x-ms-meta-Team".into(), "a".into())));
    let policy = ["Id", "Expiry", "Permission"].map(|name| get("/orders?comp=acl").element(name));
    assert_eq!(policy, ["readers", "2099-01-01T00:00:00.0000000Z", "r"]);
    let properties = get("/?restype=service&comp=properties");
    assert_eq!(
        ["Read", "Write", "Delete", "Days", "AllowedMethods"].map(|name| properties.element(name)),
        ["true", "false", "true", "9", "GET,PUT"]
    );
    client.delete("orders", &client.receive("orders", 1, 30)[0]);
    drop(server);

    let accounts = [ACCOUNT, "other"].map(|name| format!("AccountName={name};AccountKey={KEY}"));
    let flag = "--connection-string";
    let server = location.start_with(&[flag, &accounts[0], flag, &accounts[1]]);
    assert_eq!(texts(&server.client(), "orders"), ["", "zwölf <&>"]);
    assert_eq!(server.client().with_account("other", KEY).peek("orders")[0].text, "theirs");
    assert_eq!(originals(), before);
}

#[test]
fn a_damaged_workspace_is_named_and_imports_whole_once_it_is_mended() {
    type Damage = fn(&str) -> String;
    let cases: [(&str, Damage); 7] = [
        (DATABASE, |_| String::new()),
        (DATABASE, |json| json[..json.len() / 2].into()),
        (DATABASE, |json| json.replace("\"dequeueCount\":5", "\"dequeueCount\":\"five\"")),
        (DATABASE, |json| json.replace("extent-1", "../extent-1")),
        (EXTENT, |texts| texts[..texts.len() - 1].into()),
        (EXTENT, |texts| texts.replace("first", "fi\0st")),
        (EXTENT, |texts| texts.replace("first", "\x1B[31m")),
    ];
    for (name, damage) in cases {
        let location = workspace();
        let path = location.path().join(name);
        let whole = fs::read_to_string(&path).unwrap();
        fs::write(&path, damage(&whole)).unwrap();
        let said = location.refusal();
        assert!(said.contains(path.file_name().unwrap().to_str().unwrap()), "{said}");
        assert!(said.contains("Nothing was imported"), "{said}");
        assert!(name == DATABASE || said.contains("/orders ("), "{said}");

        fs::write(&path, whole).unwrap();
        assert_eq!(location.start().client().count("orders"), 3);
    }
}

#[test]
fn a_database_that_an_editor_saved_is_imported() {
    let location = workspace();
    let path = location.path().join(DATABASE);
    fs::write(&path, format!("\u{FEFF}{}\r\n", fs::read_to_string(&path).unwrap())).unwrap();
    assert_eq!(location.start().client().count("orders"), 3);
}
