//! Operations on queues and on the service, and their refusals.

use serde_json::json;

use crate::rig::{Rig, assert_azure_error};

#[test]
fn names_follow_azures_rules() {
    let rig = Rig::new();
    for name in ["abc", "0-a-9", "messages", &"a".repeat(63)] {
        rig.create_queue(name);
    }
    for (code, names) in [
        ("OutOfRangeInput", &["ab", &"a".repeat(64)][..]),
        ("InvalidResourceName", &["Abc", "a_b", "-ab", "ab-", "a--b", "a%20b", "%C3%A9t%C3%A9"]),
        ("InvalidResourceName", &["a%00b", "..%2Fab", "a%FFb"]),
    ] {
        for name in names {
            assert_azure_error(&rig.request("PUT", &format!("/{name}")).send(), 400, code);
        }
    }
}

#[test]
fn every_operation_on_a_missing_queue_says_so() {
    let rig = Rig::new();
    let message = rig.put("jobs", "x").path("gone") + "&visibilitytimeout=0";
    for (methods, path) in [
        ("DELETE", "/gone"),
        ("GET PUT", "/gone?comp=metadata"),
        ("GET PUT", "/gone?comp=acl"),
        ("GET DELETE", "/gone/messages"),
        ("GET", "/gone/messages?peekonly=true"),
        ("PUT DELETE", &message),
    ] {
        for method in methods.split(' ') {
            assert_azure_error(&rig.request(method, path).send(), 404, "QueueNotFound");
        }
    }
    rig.request("POST", "/gone/messages").message("x").send().expect_error(404, "QueueNotFound");
    rig.request("HEAD", "/gone?comp=metadata").send().expect_error(404, "QueueNotFound");
}

#[test]
fn a_url_that_names_no_operation_is_explained() {
    let rig = Rig::new();
    for (method, path, status, code) in [
        ("GET", "", 400, "InvalidUri"),
        ("GET", "/jobs/letters", 400, "InvalidUri"),
        ("GET", "/jobs/messages/a/b", 400, "InvalidUri"),
        ("GET", "/jobs?comp=nonsense", 400, "InvalidQueryParameterValue"),
        ("GET", "?comp=properties", 400, "InvalidQueryParameterValue"),
        ("GET", "?restype=service&comp=stats", 400, "InvalidQueryParameterValue"),
        ("GET", "?comp=list&include=acl", 400, "InvalidQueryParameterValue"),
        ("GET", "?comp=list&maxresults=0", 400, "OutOfRangeQueryParameterValue"),
        ("GET", "?comp=list&marker=garbage", 400, "OutOfRangeInput"),
        ("GET", "?comp=list&marker=/other/jobs", 400, "OutOfRangeInput"),
        ("POST", "?comp=list", 405, "UnsupportedHttpVerb"),
        ("PATCH", "/jobs", 405, "UnsupportedHttpVerb"),
        ("DELETE", "/jobs?comp=metadata", 405, "UnsupportedHttpVerb"),
        ("PUT", "/jobs/messages", 405, "UnsupportedHttpVerb"),
        ("GET", "/jobs/messages/id", 405, "UnsupportedHttpVerb"),
    ] {
        assert_azure_error(&rig.request(method, path).send(), status, code);
    }
    assert_eq!(rig.count("jobs"), 0, "the queue is still there");
}

#[test]
fn a_second_create_depends_on_the_metadata() {
    let rig = Rig::new();
    let create = |name, value| rig.request("PUT", "/orders").header(name, value).send();
    create("x-ms-meta-Team", "a").expect(201);
    create("x-ms-meta-TEAM", "a").expect(204);
    create("x-ms-meta-Team", "A").expect_error(409, "QueueAlreadyExists");
    rig.request("PUT", "/orders").send().expect_error(409, "QueueAlreadyExists");
}

#[test]
fn a_deleted_name_is_free_at_once_and_starts_empty() {
    let rig = Rig::new();
    let old = rig.put("jobs", "old");
    rig.request("DELETE", "/jobs").send().expect(204);
    rig.create_queue("jobs");
    rig.put("jobs", "new");
    rig.request("DELETE", &old.path("jobs")).send().expect_error(404, "MessageNotFound");
    assert_eq!(rig.visible(), ["new"]);
}

#[test]
fn strict_keeps_a_deleted_name_for_forty_seconds() {
    let rig = Rig::with(&["--strict"]);
    rig.request("DELETE", "/jobs").send().expect(204);
    rig.advance("10s");
    assert_azure_error(&rig.request("PUT", "/jobs").send(), 409, "QueueBeingDeleted");
    rig.advance("30s");
    rig.create_queue("jobs");
}

#[test]
fn listing_pages_through_the_names_in_order() {
    let rig = Rig::new();
    for name in ["log-c", "log-a", "logs", "log-b", "mail"] {
        rig.create_queue(name);
    }
    let (mut pages, mut marker) = (Vec::new(), String::new());
    while pages.is_empty() || !marker.is_empty() {
        let path = format!("?comp=list&include=&prefix=log&maxresults=3&marker={marker}");
        let page = rig.request("GET", &path).send().expect(200);
        pages.push(page.elements("Name").join(" "));
        marker = page.element("NextMarker");
    }
    assert_eq!(pages, ["log-a log-b log-c", "logs"]);
    let odd = rig.request("GET", "?comp=list&prefix=%3C%01%26").send().expect(200);
    assert!(odd.body.contains("<Prefix>&lt;\u{FFFD}&amp;</Prefix><Queues />"), "{odd:?}");
}

#[test]
fn a_page_holds_five_thousand_queues_at_most() {
    let rig = Rig::new();
    let queues: Vec<_> = (0..5001).map(|n| json!({"name": format!("q{n:04}")})).collect();
    rig.steer("PUT", "/state").json(&json!({"queues": queues})).send().expect(204);
    for path in ["?comp=list", "?comp=list&maxresults=9999"] {
        let page = rig.request("GET", path).send().expect(200);
        assert_eq!(page.element("NextMarker"), "/devstoreaccount1/q5000");
    }
}

#[test]
fn metadata_keeps_its_spelling_up_to_the_size_limit() {
    let rig = Rig::new();
    let pairs: Vec<_> =
        (0..512).map(|n| (format!("x-ms-meta-Key{n:03}"), "a, \"b\"  <c".to_owned())).collect();
    let set = rig.request("PUT", "/jobs?comp=metadata");
    let set = pairs.iter().fold(set, |set, (name, value)| set.header(name, value));
    set.send().expect(204);
    assert_azure_error(&set.header("x-ms-meta-x", "").send(), 400, "MetadataTooLarge");
    for method in ["GET", "HEAD"] {
        let mut headers = rig.request(method, "/jobs?comp=metadata").send().expect(200).headers;
        headers.retain(|(name, _)| name.starts_with("x-ms-meta-"));
        headers.sort();
        assert_eq!(headers, pairs);
    }
}

#[test]
fn bad_metadata_changes_nothing() {
    let rig = Rig::new();
    let set = |name, value| rig.request("PUT", "/jobs?comp=metadata").header(name, value).send();
    set("x-ms-meta-_kept", "").expect(204);
    for (name, value, code) in [
        ("x-ms-meta-1st", "v", "InvalidMetadata"),
        ("x-ms-meta-a-b", "v", "InvalidMetadata"),
        ("x-ms-meta-a", "é", "InvalidMetadata"),
        ("x-ms-meta-", "v", "EmptyMetadataKey"),
    ] {
        assert_azure_error(&set(name, value), 400, code);
    }
    let got = rig.request("GET", "/jobs?comp=metadata").send();
    assert_eq!(got.header("x-ms-meta-_kept"), Some(""));
}

#[test]
fn bad_policies_change_nothing() {
    let rig = Rig::new();
    let policy = |id: &str, inner: &str| {
        format!(
            "<SignedIdentifier><Id>{id}</Id><AccessPolicy>{inner}</AccessPolicy></SignedIdentifier>"
        )
    };
    let several = |count| (0..count).map(|n: u8| policy(&n.to_string(), "<Start />")).collect();
    let set = |policies: String| {
        let body = format!("<SignedIdentifiers>{policies}</SignedIdentifiers>");
        rig.request("PUT", "/jobs?comp=acl").body(body).send()
    };
    set(several(5)).expect(204);
    for (policies, code) in [
        (several(6), "InvalidXmlDocument"),
        (policy("a", "").repeat(2), "InvalidXmlDocument"),
        (policy("", ""), "InvalidXmlDocument"),
        (policy(&"a".repeat(65), ""), "InvalidXmlDocument"),
        (policy("a", "<Permission>rwdl</Permission>"), "InvalidXmlDocument"),
        (policy("a", "<Expires>2030-01-01</Expires>"), "InvalidXmlDocument"),
        (policy("a", "<Expiry>soon</Expiry>"), "InvalidXmlNodeValue"),
    ] {
        assert_azure_error(&set(policies), 400, code);
    }
    let ids = || rig.request("GET", "/jobs?comp=acl").send().expect(200).elements("Id");
    assert_eq!(ids(), ["0", "1", "2", "3", "4"]);
    rig.request("PUT", "/jobs?comp=acl").send().expect(204);
    assert!(ids().is_empty());
}

#[test]
fn bad_service_properties_change_nothing() {
    const PATH: &str = "?restype=service&comp=properties";
    let rig = Rig::new();
    let before = rig.request("GET", PATH).send().expect(200).body;
    let kept = |days: &str| {
        format!(
            "<MinuteMetrics><Enabled>false</Enabled><RetentionPolicy><Enabled>true</Enabled>\
             <Days>{days}</Days></RetentionPolicy></MinuteMetrics>"
        )
    };
    for (section, code) in [
        (kept("0"), "InvalidXmlDocument"),
        (kept("366"), "InvalidXmlDocument"),
        (kept("many"), "InvalidXmlNodeValue"),
        ("<Logging><Read>true</Read></Logging>".into(), "InvalidXmlDocument"),
        ("<StaticWebsite />".into(), "InvalidXmlDocument"),
    ] {
        let body = format!(
            "<StorageServiceProperties><HourMetrics><Enabled>false</Enabled></HourMetrics>\
             {section}</StorageServiceProperties>"
        );
        assert_azure_error(&rig.request("PUT", PATH).body(body).send(), 400, code);
    }
    assert_eq!(rig.request("GET", PATH).send().body, before);
}
