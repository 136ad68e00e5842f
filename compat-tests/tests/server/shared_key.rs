//! Shared Key: what is accepted, what is refused, and what a refusal says.

use std::time::{Duration, SystemTime};

use compat_tests::{ACCOUNT, KEY, Request, Response, sign};

use crate::rig::{PRIVATE_KEY, Rig, assert_azure_error, assert_holds};

fn send_signed(request: Request, scheme: &str, text: &str) -> Response {
    request.header("Authorization", &format!("{scheme} {ACCOUNT}:{}", sign(KEY, text))).send()
}

#[test]
fn a_wrong_key_is_told_the_string_that_the_server_signed() {
    let rig = Rig::new();
    let request = rig.with_account(ACCOUNT, PRIVATE_KEY).request("PUT", "/orders?timeout=30");
    let refusal = request.send();
    assert_azure_error(&refusal, 403, "AuthenticationFailed");
    let used = format!("string to sign: '{}'", request.string_to_sign());
    assert_holds(&refusal.element("AuthenticationErrorDetail"), &used);
    rig.create_queue("orders");
}

#[test]
fn the_signature_covers_verb_path_query_and_headers() {
    let rig = Rig::new();
    let request = |method, path| rig.unsigned().request(method, path).header("x-ms-date", "now");
    let good = request("GET", "/jobs/messages?peekonly=true");
    for changed in [
        request("DELETE", "/jobs/messages?peekonly=true"),
        request("GET", "/mail/messages?peekonly=true"),
        request("GET", "/jobs/messages?peekonly=false"),
        request("GET", "/jobs/messages?peekonly=true&numofmessages=2"),
        good.clone().header("x-ms-date", "then"),
        good.clone().header("x-ms-meta-a", "b"),
        good.clone().header("Content-Type", "text/plain"),
        good.clone().body("x"),
    ] {
        let refusal = send_signed(changed, "SharedKey", &good.string_to_sign());
        refusal.expect_error(403, "AuthenticationFailed");
    }
    send_signed(good.clone(), "SharedKey", &good.string_to_sign()).expect(200);
}

/// Each case turns the documented string to sign into the one that some official SDK signs.
#[test]
fn the_variants_that_sdks_sign_are_accepted() {
    let rig = Rig::new();
    let list = |query: &str| rig.unsigned().request("GET", &format!("?comp=list{query}"));
    let with = |headers: &[(&str, &str)]| {
        headers.iter().fold(list(""), |request, (name, value)| request.header(name, value))
    };
    let tiers = || with(&[("x-ms-a_c", "1"), ("x-ms-a2", "2"), ("x-ms-ab", "3")]);
    let secondary = rig.unsigned().raw("GET", "/devstoreaccount1-secondary?comp=list");
    for (request, documented, signed) in [
        (tiers(), "a_c:1\nx-ms-a2:2\nx-ms-ab:3", "a_c:1\nx-ms-a2:2\nx-ms-ab:3"),
        (tiers(), "a_c:1\nx-ms-a2:2\nx-ms-ab:3", "a2:2\nx-ms-a_c:1\nx-ms-ab:3"),
        (tiers(), "a_c:1\nx-ms-a2:2\nx-ms-ab:3", "a2:2\nx-ms-ab:3\nx-ms-a_c:1"),
        (with(&[("x-ms-a2", "2"), ("X-MS-A", "1")]), "a:1\nx-ms-a2:2", "a:1\nx-ms-a2:2"),
        (with(&[("x-ms-a", "b  c")]), "b  c", "b c"),
        (with(&[("Content-Language", "en")]), "GET\n\nen\n", "GET\nen\n\n"),
        (with(&[("Date", "today")]), "today", "today"),
        (with(&[("Date", "today")]), "today", ""),
        (list("").body(""), "GET\n\n\n\n", "GET\n\n\n0\n"),
        (list("&include="), "\ninclude:", ""),
        (list("&prefix=a+b"), "a+b", "a+b"),
        (list("&prefix=a+b"), "a+b", "a b"),
        (list("&Timeout=5&timeout=30"), "timeout:30,5", "timeout:30,5"),
        (secondary, "-secondary", ""),
    ] {
        let text = request.string_to_sign();
        assert_holds(&text, documented);
        send_signed(request, "SharedKey", &text.replacen(documented, signed, 1)).expect(200);
    }
}

#[test]
fn shared_key_lite_is_verified() {
    let rig = Rig::new();
    let request = rig.unsigned().request("GET", "/jobs?timeout=5&comp=metadata");
    let request = request.header("x-ms-date", "now").header("Content-Type", "text/xml");
    let text = "GET\n\ntext/xml\n\nx-ms-date:now\nx-ms-version:2025-11-05\n\
        /devstoreaccount1/devstoreaccount1/jobs?comp=metadata";
    send_signed(request.clone(), "SharedKeyLite", text).expect(200);
    let refusal = send_signed(request, "SharedKeyLite", &text.replace("jobs", "mail")).expect(403);
    assert_holds(&refusal.element("AuthenticationErrorDetail"), text);
}

#[test]
fn missing_or_malformed_credentials_do_nothing() {
    let rig = Rig::new();
    let delete = rig.unsigned().request("DELETE", "/jobs");
    assert_azure_error(&delete.send(), 401, "NoAuthenticationInformation");
    let old = delete.clone().header("x-ms-version", "2018-11-09");
    assert_azure_error(&old.send(), 404, "ResourceNotFound");
    for (header, status, code) in [
        ("", 400, "InvalidAuthenticationInfo"),
        ("Basic YTpi", 400, "InvalidAuthenticationInfo"),
        ("SharedKey devstoreaccount1", 400, "InvalidAuthenticationInfo"),
        ("SharedKey devstoreaccount1:", 403, "AuthenticationFailed"),
        ("SharedKey devstoreaccount1:not base64", 403, "AuthenticationFailed"),
        (&format!("SharedKey devstoreaccount1:{}", "A".repeat(400)), 403, "AuthenticationFailed"),
    ] {
        assert_azure_error(&delete.clone().header("Authorization", header).send(), status, code);
    }
    let undated = rig.request("DELETE", "/jobs").without("x-ms-date").send();
    assert_azure_error(&undated, 403, "AuthenticationFailed");
    assert_eq!(rig.count("jobs"), 0, "the queue is still there");
}

#[test]
fn only_strict_minds_the_date_and_it_goes_by_real_time() {
    let (lenient, strict) = (Rig::new(), Rig::with(&["--strict"]));
    strict.advance("7d");
    let (now, minutes) = (SystemTime::now(), Duration::from_mins);
    for (date, status) in [
        (now - minutes(13), 200),
        (now + minutes(13), 200),
        (now - minutes(17), 403),
        (now + minutes(17), 403),
    ] {
        for name in ["x-ms-date", "Date"] {
            let send = |rig: &Rig| {
                let request = rig.request("GET", "?comp=list").without("x-ms-date");
                request.header(name, &httpdate::fmt_http_date(date)).send()
            };
            send(&lenient).expect(200);
            send(&strict).expect(status);
        }
    }
}
