//! Each operation under each built-in role, as Azure's documentation assigns them.

use std::collections::BTreeSet;

use compat_tests::Request;
use serde_json::json;

use crate::support::Managed;

const MISMATCH: &str = "AuthorizationPermissionMismatch";
/// Each role, and the letter that stands for it below.
const ROLES: [(char, &str); 11] = [
    ('s', "Storage Queue Data Message Sender"),
    ('p', "Storage Queue Data Message Processor"),
    ('r', "Storage Queue Data Reader"),
    ('c', "Storage Queue Data Contributor"),
    ('d', "Storage Queue Delegator"),
    ('R', "Storage Blob Data Reader"),
    ('C', "Storage Blob Data Contributor"),
    ('O', "Storage Blob Data Owner"),
    ('D', "Storage Blob Delegator"),
    ('t', "Storage Table Data Reader"),
    ('T', "Storage Table Data Contributor"),
];

/// The roles that allow it, the operation, and a request for it. What it names does not exist.
const QUEUE_CALLS: &str = "\
    rc ListQueues GET ?comp=list
    - GetServiceProperties GET ?restype=service&comp=properties
    - SetServiceProperties PUT ?restype=service&comp=properties
    - GetServiceStats GET ?restype=service&comp=stats
    d GetUserDelegationKey POST ?restype=service&comp=userdelegationkey
    c CreateQueue PUT /here
    c DeleteQueue DELETE /here
    rc GetQueueMetadata GET /here?comp=metadata
    c SetQueueMetadata PUT /here?comp=metadata
    - GetQueueAcl GET /here?comp=acl
    - SetQueueAcl PUT /here?comp=acl
    sc PutMessage POST /here/messages
    pc GetMessages GET /here/messages
    prc PeekMessages GET /here/messages?peekonly=true
    c UpdateMessage PUT /here/messages/1?popreceipt=a&visibilitytimeout=1
    pc DeleteMessage DELETE /here/messages/1?popreceipt=a
    c ClearMessages DELETE /here/messages";
const BLOB_CALLS: &str = "\
    RCO ListContainers GET ?comp=list
    - GetServiceProperties GET ?restype=service&comp=properties
    - SetServiceProperties PUT ?restype=service&comp=properties
    - GetServiceStats GET ?restype=service&comp=stats
    RCOD GetUserDelegationKey POST ?restype=service&comp=userdelegationkey
    - GetAccountInfo GET ?restype=account&comp=properties
    CO CreateContainer PUT /here?restype=container
    CO DeleteContainer DELETE /here?restype=container
    RCO GetContainerProperties GET /here?restype=container
    RCO GetContainerMetadata GET /here?restype=container&comp=metadata
    CO SetContainerMetadata PUT /here?restype=container&comp=metadata
    O GetContainerAcl GET /here?restype=container&comp=acl
    O SetContainerAcl PUT /here?restype=container&comp=acl
    CO LeaseContainer PUT /here?restype=container&comp=lease
    RCO ListBlobs GET /here?restype=container&comp=list
    CO PutBlob PUT /here/a
    RCO GetBlob GET /here/a
    CO DeleteBlob DELETE /here/a
    RCO GetBlobProperties HEAD /here/a
    CO SetBlobProperties PUT /here/a?comp=properties
    RCO GetBlobMetadata GET /here/a?comp=metadata
    CO SetBlobMetadata PUT /here/a?comp=metadata
    O GetBlobTags GET /here/a?comp=tags
    O SetBlobTags PUT /here/a?comp=tags
    CO LeaseBlob PUT /here/a?comp=lease
    CO CopyBlob PUT /here/a
    CO AbortCopyBlob PUT /here/a?comp=copy&copyid=1
    CO PutBlock PUT /here/a?comp=block&blockid=YQ==
    CO PutBlockList PUT /here/a?comp=blocklist
    RCO GetBlockList GET /here/a?comp=blocklist";
const TABLE_CALLS: &str = "\
    tT QueryTables GET /Tables
    - GetServiceProperties GET ?restype=service&comp=properties
    - SetServiceProperties PUT ?restype=service&comp=properties
    - GetServiceStats GET ?restype=service&comp=stats
    T CreateTable POST /Tables
    T DeleteTable DELETE /Tables('HERE')
    - GetTableAcl GET /here?comp=acl
    - SetTableAcl PUT /here?comp=acl
    tT QueryEntities GET /here()
    tT GetEntity GET /here(PartitionKey='a',RowKey='b')
    T InsertEntity POST /here
    T UpdateEntity PUT /here(PartitionKey='a',RowKey='b')
    T MergeEntity PATCH /here(PartitionKey='a',RowKey='b')
    T InsertOrReplaceEntity PUT /here(PartitionKey='a',RowKey='b')
    T InsertOrMergeEntity PATCH /here(PartitionKey='a',RowKey='b')
    T DeleteEntity DELETE /here(PartitionKey='a',RowKey='b')
    T EntityGroupTransaction POST /$batch";
const TRANSACTION: &str = "--a\nContent-Type: multipart/mixed; boundary=b\n\n\
    --b\nContent-Type: application/http\n\nPUT /here(PartitionKey='a',RowKey='b') HTTP/1.1\n\n{}\n--b--\n--a--";

struct Call {
    allowed: &'static str,
    operation: &'static str,
    is_on_account: bool,
    request: Request,
}

fn with_token(request: Request, token: &str) -> Request {
    request.header("Authorization", &format!("Bearer {token}")).body("")
}

fn source(managed: &Managed, path: &str) -> String {
    format!("{}{path}", managed.variable("AZURE_STORAGE_BLOB_ENDPOINT"))
}

fn calls(managed: &Managed) -> Vec<Call> {
    let (token, mut calls) = (managed.token(), Vec::new());
    let services = [
        (managed.emulator.guest(), QUEUE_CALLS),
        (managed.blob_owner().unsigned(), BLOB_CALLS),
        (managed.table_guest(), TABLE_CALLS),
    ];
    for (client, table) in services {
        for line in table.lines() {
            let [allowed, operation, verb, path] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            let request = with_token(client.request(verb, path), &token);
            let request = match operation {
                "PutBlob" => request.header("x-ms-blob-type", "BlockBlob"),
                "CopyBlob" => request.header("x-ms-copy-source", &source(managed, "/here/b")),
                "AbortCopyBlob" => request.header("x-ms-copy-action", "abort"),
                "CreateTable" => request.json(&json!({"TableName": "Here"})),
                "UpdateEntity" | "MergeEntity" => request.header("If-Match", "*"),
                "EntityGroupTransaction" => {
                    request.header("Content-Type", "multipart/mixed; boundary=a").body(TRANSACTION)
                }
                _ => request,
            };
            let is_on_account = path.starts_with('?') || operation == "QueryTables";
            calls.push(Call { allowed, operation, is_on_account, request });
        }
    }
    calls
}

#[test]
fn each_role_allows_its_operations_within_its_scope() {
    let managed = Managed::start(&["--in-memory", "--table"]);
    let (emulator, calls) = (&managed.emulator, calls(&managed));
    for (letter, role) in ROLES {
        for scope in ["", ":here", ":elsewhere"] {
            managed.assign(&[&format!("{role}{scope}")]).expect(200);
            for Call { allowed, operation, is_on_account, request } in &calls {
                let is_in_scope = scope.is_empty() || scope == ":here" && !is_on_account;
                let mut response = emulator.send(request);
                if let Some(inner) = response.body.find("HTTP/1.1 403") {
                    response.body.drain(..inner + response.body[inner..].find('{').unwrap());
                    response.status = 403;
                }
                let refusal = Some((response.status, response.error_code()))
                    .filter(|(status, _)| [401, 403].contains(status));
                let is_allowed = allowed.contains(letter) && is_in_scope;
                let expected = (!is_allowed).then_some((403, Some(MISMATCH)));
                assert_eq!(refusal, expected, "{operation} as {role}{scope}: {response:?}");
            }
        }
    }
}

#[test]
fn with_no_role_all_is_allowed_and_the_table_holds_every_operation() {
    let managed = Managed::start(&["--in-memory", "--table"]);
    let (emulator, calls) = (&managed.emulator, calls(&managed));
    for Call { request, .. } in &calls {
        assert!(![401, 403].contains(&emulator.send(request).status), "{request:?}");
    }
    let log = emulator.send(&managed.control("GET", "/requests")).json();
    let logged = log["requests"].as_array().unwrap().iter().map(|one| one["operation"].clone());
    assert_eq!(
        logged.collect::<Vec<_>>(),
        calls.iter().map(|call| call.operation).collect::<Vec<_>>()
    );

    let description = emulator.send(&emulator.guest().control("GET", "/openapi.json")).json();
    let known = description["components"]["schemas"]["Operation"]["enum"].as_array().unwrap();
    let tested = calls.iter().map(|call| call.operation).chain(["Preflight"]);
    assert_eq!(
        tested.collect::<BTreeSet<_>>(),
        known.iter().filter_map(|name| name.as_str()).collect()
    );
}

#[test]
fn a_refusal_names_the_roles_that_would_do_and_a_key_passes_all_roles() {
    let managed =
        Managed::start(&["--in-memory", "--role", "queue-sender:orders, Storage Blob Data Reader"]);
    let (emulator, token) = (&managed.emulator, managed.token());
    let receive = emulator.with_token(&token, "GET", "/orders/messages");
    let why = "GetMessages needs the role Storage Queue Data Message Processor or Storage Queue Data \
        Contributor on the queue orders or its account. The identity has Storage Queue Data Message \
        Sender:orders, Storage Blob Data Reader.";
    emulator.refuses(&receive, 403, MISMATCH, why);
    let policies = emulator.with_token(&token, "GET", "/orders?comp=acl");
    emulator.refuses(&policies, 403, MISMATCH, "No built-in data role allows GetQueueAcl");
    emulator.judges(&emulator.owner().request("GET", "/orders/messages"), Ok(()));

    let roles = || emulator.send(&managed.control("GET", "/roles")).json();
    let needed = json!([
        {"role": null, "operations": ["GetQueueAcl"]},
        {"role": "Storage Queue Data Message Processor:orders", "operations": ["GetMessages"]},
    ]);
    assert_eq!(roles()["needed"], needed);
    managed.assign(&["queue-processor"]).expect(200);
    emulator.judges(&receive, Ok(()));
    assert_eq!(
        managed.assign(&["queue-processor:Orders"]).expect(400).json()["field"],
        "assigned[0]"
    );
    emulator.send(&managed.control("POST", "/reset")).expect(204);
    assert_eq!(roles()["needed"], json!([]));
    emulator.refuses(&receive, 403, MISMATCH, why);
}

#[test]
fn a_copy_needs_a_role_on_its_source_and_tags_need_the_owner() {
    let managed =
        Managed::start(&["--in-memory", "--container=other", "--role=blob-contributor:files"]);
    let (emulator, token, blobs) = (&managed.emulator, managed.token(), managed.blob_owner());
    let put = |request: Request| request.header("x-ms-blob-type", "BlockBlob").body("x");
    emulator.judges(&put(blobs.request("PUT", "/other/a")), Ok(()));
    let as_identity = |verb, path| with_token(blobs.unsigned().request(verb, path), &token);
    let copy =
        as_identity("PUT", "/files/a").header("x-ms-copy-source", &source(&managed, "/other/a"));
    let tagged = put(as_identity("PUT", "/files/b")).header("x-ms-tags", "a=b");
    let listing = as_identity("GET", "/files?restype=container&comp=list&include=tags");
    emulator.refuses(&copy, 403, "CannotVerifyCopySource", "GetBlob needs the role");
    emulator.refuses(&tagged, 403, MISMATCH, "SetBlobTags needs the role Storage Blob Data Owner");
    emulator.refuses(&listing, 403, MISMATCH, "GetBlobTags needs the role Storage Blob Data Owner");
    managed.assign(&["blob-owner:files", "blob-reader:other"]).expect(200);
    for request in [copy, tagged, listing] {
        emulator.judges(&request, Ok(()));
    }
}
