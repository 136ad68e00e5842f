//! A server with the table `jobs`, and short ways to write its requests.

use std::{ops::Deref, path::Path};

use compat_tests::{ACCOUNT, Client, Request, Response, Server, WITH_TABLE, encode};
use serde_json::{Value, json};

/// Derefs to a client for the development account on the Table port.
pub(crate) struct Rig {
    pub(crate) server: Server,
    tables: Client,
}

impl Deref for Rig {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.tables
    }
}

/// The path of an entity of `jobs`, whose keys have a slash between them.
pub(crate) fn at(keys: &str) -> String {
    let (partition, row) = keys.split_once('/').unwrap();
    let [partition, row] = [partition, row].map(|key| encode(&key.replace('\'', "''")));
    format!("/jobs(PartitionKey='{partition}',RowKey='{row}')")
}

pub(crate) fn entity(keys: &str, mut properties: Value) -> Value {
    let (partition, row) = keys.split_once('/').unwrap();
    (properties["PartitionKey"], properties["RowKey"]) = (partition.into(), row.into());
    properties
}

/// Those of the entities on a page.
pub(crate) fn keys(page: &Response) -> Vec<String> {
    let text = |entity: &Value, name: &str| entity[name].as_str().unwrap().to_owned();
    let both = |entity| format!("{}/{}", text(entity, "PartitionKey"), text(entity, "RowKey"));
    page.json()["value"].as_array().unwrap_or_else(|| panic!("{page:?}")).iter().map(both).collect()
}

/// A request within a transaction. `rest` holds its headers, a blank line and its body.
pub(crate) fn operation(verb: &str, path: &str, rest: &str) -> String {
    format!("{verb} http://anywhere/{ACCOUNT}{path} HTTP/1.1\r\n{rest}")
}

pub(crate) fn upsert(keys: &str, properties: &Value) -> String {
    operation("PUT", &at(keys), &format!("\r\n{properties}"))
}

pub(crate) fn change_set(operations: &[String]) -> String {
    let parts = operations
        .iter()
        .map(|each| format!("--set\r\nContent-Type: application/http\r\n\r\n{each}\r\n"));
    format!(
        "--all\r\nContent-Type: multipart/mixed; boundary=set\r\n\r\n{}--set--\r\n",
        parts.collect::<Vec<_>>().concat()
    )
}

pub(crate) fn with_transaction(request: Request, operations: &[String]) -> Request {
    request
        .header("Content-Type", "multipart/mixed; boundary=all")
        .body(change_set(operations) + "--all--\r\n")
}

/// The status of each answer within a transaction's, with the code and message of a refusal.
pub(crate) fn outcomes(response: Response) -> Vec<String> {
    let outcome =
        |answer: &str| match answer.lines().find(|line| line.starts_with("{\"odata.error")) {
            None => answer[..3].to_owned(),
            Some(json) => {
                let error = &serde_json::from_str::<Value>(json).unwrap()["odata.error"];
                let text = error["message"]["value"].as_str().unwrap().lines().next().unwrap();
                format!("{} {} {text}", &answer[..3], error["code"].as_str().unwrap())
            }
        };
    response.expect(202).body.split("\nHTTP/1.1 ").skip(1).map(outcome).collect()
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(&[])
    }

    pub(crate) fn with(flags: &[&str]) -> Self {
        let rig = Self::bare(&[&["--in-memory"], flags].concat());
        rig.create("jobs").expect(201);
        rig
    }

    /// Without a table of its own.
    pub(crate) fn bare(flags: &[&str]) -> Self {
        let server = Server::start(&[&WITH_TABLE, flags].concat());
        Self { tables: server.table_client(), server }
    }

    pub(crate) fn in_folder(location: &Path) -> Self {
        Self::bare(&["--silent", "--location", location.to_str().unwrap()])
    }

    pub(crate) fn create(&self, name: &str) -> Response {
        self.request("POST", "/Tables").json(&json!({"TableName": name})).send()
    }

    pub(crate) fn insert(&self, keys: &str, properties: Value) -> Response {
        self.request("POST", "/jobs").json(&entity(keys, properties)).send()
    }

    /// What an entity has beside its keys and timestamp, with annotations.
    #[track_caller]
    pub(crate) fn properties(&self, keys: &str) -> Value {
        let mut entity = self.request("GET", &at(keys)).send().expect(200).json();
        let is_own = |name: &str| {
            !name.starts_with("odata.") && !["PartitionKey", "RowKey", "Timestamp"].contains(&name)
        };
        entity.as_object_mut().unwrap().retain(|name, _| is_own(name));
        entity
    }

    pub(crate) fn filtered(&self, filter: &str) -> Response {
        self.request("GET", &format!("/jobs()?$filter={}", encode(filter))).send()
    }

    /// The keys on each page of a query.
    pub(crate) fn pages(&self, query: &str) -> Vec<Vec<String>> {
        let (mut pages, mut rest) = (Vec::new(), String::new());
        loop {
            let page = self.request("GET", &format!("/jobs()?{query}{rest}")).send();
            pages.push(keys(&page));
            let tokens = ["PartitionKey", "RowKey"]
                .map(|key| page.header(&format!("x-ms-continuation-Next{key}")));
            let [Some(partition), Some(row)] = tokens else { return pages };
            rest = format!("&NextPartitionKey={partition}&NextRowKey={row}");
            assert!(pages.len() < 1000, "it never ends");
        }
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.pages("").concat()
    }

    pub(crate) fn transact(&self, operations: &[String]) -> Vec<String> {
        outcomes(with_transaction(self.request("POST", "/$batch"), operations).send())
    }

    /// A request to the account's part of the control API.
    pub(crate) fn steer(&self, method: &str, path: &str) -> Request {
        self.server.client().control(method, &format!("/accounts/{ACCOUNT}{path}"))
    }

    pub(crate) fn fill(&self, entities: impl IntoIterator<Item = Value>) {
        let state = json!({"tables": [{"name": "jobs", "entities": Vec::from_iter(entities)}]});
        self.steer("PUT", "/state").json(&state).send().expect(204);
    }
}

/// One of each type, in the form in which Azure gives it back.
pub(crate) fn every_type() -> Value {
    json!({
        "Text": "ž😀\"\\\n\u{0}", "Empty": "", "Yes": true, "Small": -7, "Whole": 3.0, "Fine": 0.1,
        "Big@odata.type": "Edm.Int64", "Big": "-9223372036854775808",
        "Odd@odata.type": "Edm.Double", "Odd": "-Infinity",
        "Nan@odata.type": "Edm.Double", "Nan": "NaN",
        "When@odata.type": "Edm.DateTime", "When": "1601-01-01T00:00:00.0000001Z",
        "Id@odata.type": "Edm.Guid", "Id": "5b1f8f0e-6a57-4c0b-9d53-0c8f6f1f2a77",
        "Bytes@odata.type": "Edm.Binary", "Bytes": "AP8=",
    })
}
