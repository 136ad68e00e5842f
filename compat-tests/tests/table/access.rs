//! Keys, signatures for a table or the account, stored policies, and CORS.

use compat_tests::{ACCOUNT, KEY, Request, Response, encode, sign};
use serde_json::json;

use crate::rig::{Rig, at, entity, keys, operation, outcomes, upsert, with_transaction};

const MISMATCH: &str = "AuthorizationPermissionMismatch";

/// `fields` go before the usual ones, and so win.
fn sas(fields: &str) -> String {
    let usual = if fields.contains("si=") { "" } else { "se=2099-01-01" };
    let all = format!("{fields} {usual} sv=2019-02-02");
    let pairs = all.split(' ').filter_map(|pair| pair.split_once('=')).collect::<Vec<_>>();
    let value = |name: &str| pairs.iter().find(|pair| pair.0 == name).map_or("", |pair| pair.1);
    let (resource, is_for_table) =
        (format!("/table/{ACCOUNT}/{}", value("tn").to_lowercase()), !value("tn").is_empty());
    let layout = if is_for_table {
        "sp st se * si sip spr sv spk srk epk erk"
    } else {
        "@ sp ss srt st se sip spr sv -"
    };
    let lines = layout.split(' ').map(|name| match name {
        "*" => &resource,
        "@" => ACCOUNT,
        _ => value(name),
    });
    let signature = sign(KEY, &lines.collect::<Vec<_>>().join("\n"));
    let once = pairs
        .iter()
        .filter(|pair| value(pair.0) == pair.1)
        .map(|(name, value)| format!("{name}={}&", encode(value)));
    format!("{}sig={}", once.collect::<Vec<_>>().concat(), encode(&signature))
}

fn holding(rig: &Rig, fields: &str, verb: &str, path: &str) -> Request {
    let separator = if path.contains('?') { '&' } else { '?' };
    rig.unsigned().request(verb, &format!("{path}{separator}{}", sas(fields)))
}

fn is_refused(response: &Response) -> bool {
    response.status == 403 || response.body.contains("HTTP/1.1 403")
}

#[test]
fn the_documented_signatures_are_accepted_and_wrong_ones_are_not() {
    let rig = Rig::new();
    rig.create("Orders").expect(201);
    let signed = |verb, path, authorization: &str| {
        let request =
            rig.unsigned().request(verb, path).header("x-ms-date", "Mon, 05 Jan 2026 10:00:00 GMT");
        request.header("Authorization", &authorization.replace(' ', " devstoreaccount1:"))
    };
    let full = signed(
        "PUT",
        "/Orders(PartitionKey='a%20b',RowKey='')",
        "SharedKey WhowFsf+JpYMSHt1qyqscnaj+/cJJvCJZ/01yoQpx2o=",
    );
    full.json(&json!({})).send().expect(204);
    let lite = "SharedKeyLite AtsMmF71oHDIU/Q+UmsIQQPTBBOv5e6IVeB+DkGU1ck=";
    signed("GET", "/Orders?comp=acl", lite).send().expect(200);
    signed("GET", "/jobs?comp=acl", lite).send().expect_error(403, "AuthenticationFailed");
    for (verb, path) in [("GET", "/jobs"), ("POST", "/Tables"), ("POST", "/$batch")] {
        rig.unsigned().request(verb, path).send().expect(401);
    }
    let secondary =
        rig.raw("POST", "/devstoreaccount1-secondary/jobs").json(&entity("a/b", json!({})));
    secondary.send().expect_error(403, "InsufficientAccountPermissions");
}

#[test]
fn each_write_needs_its_letters_alone_and_within_a_transaction() {
    let rig = Rig::new();
    let (path, body) = (at("a/b"), entity("a/b", json!({})).to_string());
    for (verb, path, condition, needed) in [
        ("POST", "/jobs", "", "a"),
        ("PUT", &path, "*", "u"),
        ("PATCH", &path, "*", "u"),
        ("PUT", &path, "", "au"),
        ("PATCH", &path, "", "au"),
        ("DELETE", &path, "*", "d"),
    ] {
        for letters in ["r", "a", "u", "d", "au", "rud"] {
            for scope in ["tn=JOBS", "ss=t srt=o"] {
                let (fields, is_allowed) = (
                    format!("{scope} sp={letters}"),
                    needed.chars().all(|letter| letters.contains(letter)),
                );
                let name = if condition.is_empty() { "X-Other" } else { "If-Match" };
                let alone = holding(&rig, &fields, verb, path).header(name, condition).body(&*body);
                let inner = operation(verb, path, &format!("{name}: {condition}\r\n\r\n{body}"));
                let within = with_transaction(holding(&rig, &fields, "POST", "/$batch"), &[inner]);
                for response in [alone.send(), within.send()] {
                    assert_eq!(
                        is_refused(&response),
                        !is_allowed,
                        "{verb} with {fields}: {response:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_sas_opens_nothing_beyond_its_table_or_its_types_of_resource() {
    let rig = Rig::new();
    for (fields, verb, path, status) in [
        ("tn=jobs sp=r", "GET", "/jobs", 200),
        ("tn=jobs sp=aud", "GET", "/jobs", 403),
        ("tn=other sp=r", "GET", "/jobs", 403),
        ("tn=jobs sp=r se=2020-01-01", "GET", "/jobs", 403),
        ("tn=jobs sp=raud", "GET", "/Tables", 403),
        ("tn=fresh sp=raud", "POST", "/Tables", 403),
        ("tn=jobs sp=raud", "DELETE", "/Tables('jobs')", 403),
        ("tn=jobs sp=raud", "GET", "/jobs?comp=acl", 403),
        ("ss=q srt=o sp=r", "GET", "/jobs", 403),
        ("ss=t srt=s sp=l", "GET", "/Tables", 403),
        ("ss=t srt=c sp=l", "GET", "/Tables", 200),
        ("ss=t srt=c sp=l", "POST", "/Tables", 403),
        ("ss=t srt=c sp=c", "POST", "/Tables", 201),
        ("ss=t srt=c sp=d", "DELETE", "/Tables('fresh')", 204),
    ] {
        let response =
            holding(&rig, fields, verb, path).json(&json!({"TableName": "fresh"})).send();
        assert_eq!(response.status, status, "{verb} {path} with {fields}: {response:?}");
    }
    let elsewhere = with_transaction(
        holding(&rig, "tn=other sp=raud", "POST", "/$batch"),
        &[upsert("a/b", &json!({}))],
    );
    assert!(outcomes(elsewhere.send())[0].starts_with("403 AuthorizationFailure"));
    let widened = sas("tn=jobs sp=r spk=a epk=a").replace("epk=a", "epk=z");
    rig.unsigned()
        .request("GET", &format!("/jobs?{widened}"))
        .send()
        .expect_error(403, "AuthenticationFailed");
}

#[test]
fn a_key_range_bounds_the_pair_of_keys() {
    let rig = Rig::new();
    let all = ["a/9", "b/1", "b/2", "c/0", "d/5", "d/50", "e/0"];
    rig.fill(all.map(|keys| entity(keys, json!({}))));
    for (range, inside) in
        [("spk=b srk=2 epk=d erk=5", &all[2..5]), ("spk=b epk=d", &all[1..6]), ("epk=a", &all[..1])]
    {
        let fields = format!("tn=jobs sp=raud {range}");
        assert_eq!(
            keys(&holding(&rig, &fields, "GET", "/jobs?NextPartitionKey=1!0!").send()),
            inside
        );
        for keys in all {
            let statuses = ["GET", "PUT"]
                .map(|verb| holding(&rig, &fields, verb, &at(keys)).body("{}").send().status);
            assert_eq!(
                statuses,
                if inside.contains(&keys) { [200, 204] } else { [404, 403] },
                "{keys} in {range}"
            );
            let within = with_transaction(
                holding(&rig, &fields, "POST", "/$batch"),
                &[upsert(keys, &json!({}))],
            );
            assert_eq!(is_refused(&within.send()), !inside.contains(&keys));
        }
    }
    holding(&rig, "tn=jobs sp=r srk=1", "GET", "/jobs").send().expect(403);
}

#[test]
fn a_stored_policy_gives_its_terms_until_it_is_removed() {
    let rig = Rig::new();
    let policy = "<SignedIdentifiers><SignedIdentifier><Id>w</Id><AccessPolicy><Expiry>2099-01-01T00:00:00Z</Expiry>\
        <Permission>au</Permission></AccessPolicy></SignedIdentifier></SignedIdentifiers>";
    rig.request("PUT", "/jobs?comp=acl").body(policy).send().expect(204);
    let write = with_transaction(
        holding(&rig, "tn=jobs si=w", "POST", "/$batch"),
        &[upsert("a/b", &json!({}))],
    );
    assert_eq!(outcomes(write.send()), ["204"]);
    holding(&rig, "tn=jobs si=w", "GET", "/jobs").send().expect_error(403, MISMATCH);
    rig.request("PUT", "/jobs?comp=acl").send().expect(204);
    write.send().expect_error(403, "AuthenticationFailed");
}

#[test]
fn cors_rules_are_the_services_own() {
    let rig = Rig::new();
    let preflight = |client: &compat_tests::Client| {
        let request = client.unsigned().request("OPTIONS", "/jobs").header("Origin", "http://app");
        request.header("Access-Control-Request-Method", "MERGE").send().status
    };
    assert_eq!(preflight(&rig), 403);
    let rule = "<StorageServiceProperties><Cors><CorsRule><AllowedOrigins>http://app</AllowedOrigins>\
        <AllowedMethods>GET,MERGE</AllowedMethods><AllowedHeaders/><ExposedHeaders>etag</ExposedHeaders>\
        <MaxAgeInSeconds>5</MaxAgeInSeconds></CorsRule></Cors></StorageServiceProperties>";
    rig.request("PUT", "/?restype=service&comp=properties").body(rule).send().expect(202);
    assert_eq!([preflight(&rig), preflight(&rig.server.client())], [200, 403]);
    let merged = rig.request("MERGE", &at("a/b")).header("Origin", "http://app").body("{}").send();
    assert_eq!(merged.header("Access-Control-Expose-Headers"), Some("etag"));
}
