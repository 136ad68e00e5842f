//! Single entities: types, conditions, and Azure's limits.

use base64::prelude::*;
use serde_json::{Map, Value, json};

use crate::rig::{Rig, at, every_type};

fn numbered(range: std::ops::Range<usize>, value: &Value) -> Value {
    range.map(|number| (format!("P{number}"), value.clone())).collect::<Map<_, _>>().into()
}

#[test]
fn every_type_comes_back_exactly_at_each_level_of_metadata() {
    let rig = Rig::new();
    rig.insert("a/b", every_type()).expect(201);
    assert_eq!(rig.properties("a/b"), every_type());
    let read = |level: &str| {
        let request = rig.request("GET", &at("a/b"));
        request.header("Accept", &format!("application/json; odata={level}metadata")).send()
    };
    let (none, full) = (read("no").body, read("full").json());
    assert!(
        none.is_ascii() && !none.contains("odata") && none.contains(r#""Whole":3.0"#),
        "{none}"
    );
    assert_eq!(full["Timestamp@odata.type"], "Edm.DateTime");
    assert_eq!(full["odata.editLink"], "jobs(PartitionKey='a',RowKey='b')");
}

#[test]
fn loose_spellings_are_read_as_azure_reads_them() {
    let rig = Rig::new();
    for (sent, kind, kept) in [
        (json!("12"), "Int32", json!(12)),
        (json!("False"), "Boolean", json!(false)),
        (json!(3), "Double", json!(3.0)),
        (json!("-0"), "Double", json!(0.0)),
        (json!(7), "Int64", json!("7")),
        (
            json!("2030-01-31T14:00:00.123456789+02:00"),
            "DateTime",
            json!("2030-01-31T12:00:00.1234567Z"),
        ),
        (json!("2030-01-31T12:00:10.000"), "DateTime", json!("2030-01-31T12:00:10Z")),
        (json!("5B1F8F0E-6A57-4C0B-9D53-0C8F6F1F2A77"), "Guid", every_type()["Id"].clone()),
        (json!(null), "Int64", json!(null)),
    ] {
        let properties =
            json!({"A": sent, "A@odata.type": format!("Edm.{kind}"), "Huge": 3_000_000_000_u32});
        rig.request("PUT", &at("a/b")).json(&properties).send().expect(204);
        let stored = rig.properties("a/b");
        assert_eq!((&stored["A"], &stored["Huge"]), (&kept, &json!(3e9)), "{properties}");
    }
}

#[test]
fn bad_bodies_are_refused_with_their_cause() {
    let rig = Rig::new();
    for (members, code, cause) in [
        (r#""A":"x","A@odata.type":"Edm.Int32""#, "InvalidInput", "is no Edm.Int32"),
        (
            r#""A":"9223372036854775808","A@odata.type":"Edm.Int64""#,
            "InvalidInput",
            "is no Edm.Int64",
        ),
        (r#""A":"x","A@odata.type":"Edm.Decimal""#, "InvalidInput", "Edm.Decimal"),
        (r#""A":[1]"#, "InvalidInput", "no string, number or boolean"),
        (r#""A":1,"#, "InvalidInput", "no JSON object"),
        (r#""A":1,"A":2"#, "DuplicatePropertiesSpecified", "'A'"),
        (r#""first-name":1"#, "PropertyNameInvalid", "first-name"),
        (r#""1st":1"#, "PropertyNameInvalid", "1st"),
        (r#""PartitionKey":1"#, "InvalidInput", "must be a string"),
        (r#""A":"1600-12-31T23:59:59Z","A@odata.type":"Edm.DateTime""#, "OutOfRangeInput", "1601"),
    ] {
        let refusal = rig.request("PUT", &at("a/b")).body(format!("{{{members}}}")).send();
        assert!(refusal.body.contains(cause), "{refusal:?}");
        refusal.expect_error(400, code);
    }
    assert_eq!(rig.all(), [""; 0]);
}

#[test]
fn each_limit_takes_its_last_value_and_refuses_the_next() {
    let rig = Rig::new();
    let binary = |length| json!({"A@odata.type": "Edm.Binary", "A": BASE64_STANDARD.encode(vec![1; length])});
    let longest = json!("x".repeat(32_768));
    for (index, (most, beyond, code)) in [
        (json!({"A": longest}), json!({"A": "😀".repeat(16_385)}), "PropertyValueTooLarge"),
        (binary(65_536), binary(65_537), "PropertyValueTooLarge"),
        (numbered(0..15, &longest), numbered(0..16, &longest), "EntityTooLarge"),
        (numbered(0..252, &json!(1)), numbered(0..253, &json!(1)), "TooManyProperties"),
        (json!({"é".repeat(255): 1}), json!({"é".repeat(256): 1}), "PropertyNameTooLong"),
    ]
    .into_iter()
    .enumerate()
    {
        rig.insert(&format!("a/{index}"), beyond).expect_error(400, code);
        rig.insert(&format!("a/{index}"), most).expect(201);
    }
    // A merge is held to the limits with what the entity has already.
    let merge = |keys, more: Value| rig.request("PATCH", &at(keys)).json(&more).send();
    merge("a/2", numbered(15..16, &longest)).expect_error(400, "EntityTooLarge");
    merge("a/3", numbered(252..253, &json!(1))).expect_error(400, "TooManyProperties");
    merge("a/3", numbered(251..252, &json!(2))).expect(204);

    rig.insert(&format!("a/{}", "é".repeat(1025)), json!({})).expect(400);
    rig.insert(&format!("a/{}", "é".repeat(1024)), json!({})).expect(201);
}

#[test]
fn keys_may_hold_anything_but_what_azure_forbids() {
    let rig = Rig::new();
    for keys in ["/", "it's/''", "a,RowKey='b')/%41 +", "sig=x/(", "ž/😀"] {
        let location =
            rig.insert(keys, json!({"A": keys})).expect(201).header("Location").unwrap().to_owned();
        assert_eq!(rig.properties(keys), json!({"A": keys}));
        rig.request("GET", &location[location.find("/jobs(").unwrap()..]).send().expect(200);
    }
    for keys in ["a/b/c", "a\\/b", "a/#", "?/b", "a/\t", "a/\u{7f}", "\u{9f}/b"] {
        rig.insert(keys, json!({})).expect_error(400, "OutOfRangeInput");
    }
    rig.request("GET", "/jobs(PartitionKey='it's',RowKey='b')")
        .send()
        .expect_error(400, "InvalidInput");
}

#[test]
fn a_merge_keeps_what_it_leaves_out_under_each_of_its_spellings() {
    let rig = Rig::new();
    rig.insert("a/b", json!({"Kept": 1, "Null": 2, "Turned": 3})).expect(201);
    let path = at("a/b");
    for (number, request) in (0..).zip([
        rig.request("MERGE", &path),
        rig.request("PATCH", &path),
        rig.request("POST", &path).header("X-HTTP-Method", "MERGE"),
    ]) {
        let change = json!({"Null": null, "Turned": number.to_string(), "RowKey": "other"});
        request.header("If-Match", "*").json(&change).send().expect(204);
        assert_eq!(
            rig.properties("a/b"),
            json!({"Kept": 1, "Null": 2, "Turned": number.to_string()})
        );
    }
    let tunnel =
        |verb, meant| rig.request(verb, &path).header("X-HTTP-Method", meant).body("{}").send();
    tunnel("PUT", "MERGE").expect_error(400, "XMethodNotUsingPost");
    tunnel("POST", "GET").expect_error(400, "XMethodIncorrectValue");
    rig.request("PUT", &path).body("{}").send().expect(204);
    assert_eq!((rig.properties("a/b"), rig.all()), (json!({}), vec!["a/b".to_owned()]));
}

#[test]
fn an_etag_fits_only_the_write_that_made_it() {
    let rig = Rig::new();
    let insert = || rig.insert("a/b", json!({})).expect(201).header("ETag").unwrap().to_owned();
    let with =
        |verb, etag: &str| rig.request(verb, &at("a/b")).header("If-Match", etag).body("{}").send();
    let first = insert();
    with("DELETE", &first).expect(204);
    for verb in ["PUT", "PATCH", "DELETE"] {
        with(verb, "*").expect_error(404, "ResourceNotFound");
        with(verb, "").expect_error(400, "InvalidInput");
    }
    let second = insert();
    for verb in ["PUT", "PATCH", "DELETE"] {
        with(verb, &first).expect_error(412, "UpdateConditionNotSatisfied");
    }
    rig.request("DELETE", &at("a/b")).send().expect_error(400, "MissingRequiredHeader");
    rig.request("PUT", &at("a/b")).header("If-None-Match", "*").body("{}").send().expect(400);
    assert_ne!(with("PUT", &second).expect(204).header("ETag"), Some(&*second));
}

#[test]
fn a_missing_table_and_what_is_out_are_refused_by_name() {
    let rig = Rig::new();
    for verb in ["GET", "PUT", "PATCH"] {
        let request = rig.request(verb, "/other(PartitionKey='a',RowKey='b')").body("{}");
        request.send().expect_error(404, "TableNotFound");
    }
    rig.request("GET", "/other()").send().expect_error(404, "TableNotFound");
    let atom = "application/atom+xml";
    for request in [
        rig.request("GET", "/Tables").header("Accept", atom),
        rig.request("GET", "/jobs?$format=atom"),
        rig.request("POST", "/jobs").header("Content-Type", atom).body("<entry/>"),
    ] {
        request.send().expect_error(415, "AtomFormatNotSupported");
    }
    let key = rig.request("POST", "/?restype=service&comp=userdelegationkey").send().expect(501);
    assert!(key.body.contains("does not emulate user delegation keys"), "{key:?}");
}

#[test]
fn strict_mode_keeps_a_deleted_tables_name_for_forty_seconds() {
    let rig = Rig::with(&["--strict"]);
    rig.create("JOBS").expect_error(409, "TableAlreadyExists");
    rig.request("DELETE", "/Tables('Jobs')").send().expect(204);
    rig.create("jobs").expect_error(409, "TableBeingDeleted");
    rig.steer("POST", "/clock").json(&json!({"advance": "41s"})).send().expect(200);
    rig.create("jobs").expect(201);
    rig.create("Tables").expect_error(400, "InvalidResourceName");
}
