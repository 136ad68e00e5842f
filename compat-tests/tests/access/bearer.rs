//! Bearer tokens under `--oauth basic`, and the challenge that answers a bad one.

use serde_json::{Value, json};

use crate::support::{Emulator, FAILED, PEEK, TENANT, token, token_with};

const INVALID: &str = "InvalidAuthenticationInfo";
const NO_TENANT: &str = "00000000-0000-0000-0000-000000000000";

fn challenge(tenant: &str) -> String {
    format!(
        "Bearer authorization_uri=https://login.microsoftonline.com/{tenant}/oauth2/authorize \
         resource_id=https://storage.azure.com"
    )
}

#[test]
fn every_audience_and_issuer_of_azure_storage_is_accepted() {
    let emulator = Emulator::https();
    for (claim, value) in [
        ("aud", json!("https://storage.azure.com/")),
        ("aud", json!("e406a681-f3d4-42a8-90b6-c2b029497af1")),
        ("aud", json!("https://devstoreaccount1.queue.core.windows.net")),
        ("aud", json!("https://devstoreaccount1.queue.core.chinacloudapi.cn/")),
        ("aud", json!("https://devstoreaccount1.queue.core.usgovcloudapi.net")),
        ("aud", json!("https://devstoreaccount1.queue.core.cloudapi.de")),
        ("aud", json!(["https://other.example", "https://storage.azure.com"])),
        ("iss", json!("https://sts.microsoftonline.de/any/")),
        ("iss", json!("https://sts.chinacloudapi.cn/any/")),
        ("iss", json!("https://sts.windows-ppe.net/any/")),
        ("exp", json!(1e300)),
        ("oid", Value::Null),
        ("tid", Value::Null),
    ] {
        emulator.judges(&emulator.with_token(&token_with(claim, value), "GET", PEEK), Ok(()));
    }
}

#[test]
fn a_bad_claim_is_named_and_challenged_for_the_tokens_tenant() {
    let emulator = Emulator::https();
    for (claim, value, why) in [
        ("aud", json!("https://vault.azure.net"), "The token has \"https://vault.azure.net\""),
        ("aud", json!("https://other.queue.core.windows.net"), "Audience did not match"),
        ("aud", json!("https://devstoreaccount1.blob.core.windows.net"), "Audience did not match"),
        ("aud", json!("https://storage.azure.com.example"), "Audience did not match"),
        ("aud", Value::Null, "Audience did not match"),
        ("iss", json!("https://sts.windows.net.example/"), "'https://sts.windows.net.example/'"),
        ("iss", Value::Null, "Issuer did not match"),
        ("exp", json!(1_609_459_200), "expired at Fri, 01 Jan 2021 00:00:00 GMT"),
        ("nbf", json!(4_070_908_800_u64), "not valid before Thu, 01 Jan 2099 00:00:00 GMT"),
        ("exp", Value::Null, "no 'exp' claim"),
        ("nbf", Value::Null, "no 'nbf' claim"),
        ("iat", json!("yesterday"), "no 'iat' claim"),
    ] {
        let request = emulator.with_token(&token_with(claim, value), "GET", PEEK);
        let response = emulator.refuses(&request, 401, INVALID, why);
        assert_eq!(response.header("www-authenticate"), Some(&*challenge(TENANT)));
    }
}

#[test]
fn without_a_readable_tenant_the_challenge_names_none() {
    let emulator = Emulator::https();
    let odd_tenant = token_with("tid", "a\r\nb: c");
    for (request, code, why) in [
        (emulator.guest().request("GET", PEEK), "NoAuthenticationInformation", "neither"),
        (emulator.with_token("", "GET", PEEK), INVALID, "not a JWT"),
        (emulator.with_token("opaque", "GET", PEEK), INVALID, "not a JWT"),
        (emulator.with_token("a.W10.c", "GET", PEEK), INVALID, "not a JWT"),
        (emulator.with_token("a.e30.c", "GET", PEEK), INVALID, "no 'iat' claim"),
    ] {
        let response = emulator.refuses(&request, 401, code, why);
        assert_eq!(response.header("www-authenticate"), Some(&*challenge(NO_TENANT)));
    }
    let off = Emulator::start(&["--in-memory", "--tls"]);
    let response = off.refuses(&off.with_token(&odd_tenant, "GET", PEEK), 401, INVALID, "--oauth");
    assert_eq!(response.header("www-authenticate"), Some(&*challenge(NO_TENANT)));
}

#[test]
fn older_versions_get_their_own_refusals_and_no_challenge() {
    let emulator = Emulator::https();
    let send = |request: compat_tests::Request, version| {
        emulator.send(&request.header("x-ms-version", version))
    };
    for (token, version, status, code) in [
        (token(), "2017-07-29", 403, Some(FAILED)),
        (token(), "2017-11-09", 200, None),
        (token_with("aud", "other"), "2019-10-10", 403, Some(FAILED)),
        ("opaque".to_owned(), "2019-10-10", 400, Some(INVALID)),
    ] {
        let response = send(emulator.with_token(&token, "GET", PEEK), version);
        let got = (response.status, response.error_code(), response.header("www-authenticate"));
        assert_eq!(got, (status, code, None), "{version}");
    }
    send(emulator.guest().request("GET", PEEK), "2018-11-09").expect_error(404, "ResourceNotFound");
    send(emulator.guest().request("GET", PEEK), "2019-12-12").expect(401);
}

#[test]
fn tokens_need_the_flag_and_https() {
    let off = Emulator::start(&["--in-memory", "--tls"]);
    off.refuses(&off.with_token(&token(), "GET", PEEK), 401, INVALID, "--oauth basic");

    let plain = Emulator::start(&["--in-memory", "--oauth", "basic"]);
    plain.server.wait_for_line("bearer tokens work only over HTTPS");
    plain.judges(&plain.with_token(&token(), "GET", PEEK), Err((FAILED, "need HTTPS")));
}

#[test]
fn the_start_up_log_says_that_anyone_is_let_in() {
    let emulator = Emulator::start(&["--in-memory", "--tls", "--oauth", "basic", "--silent"]);
    emulator.server.wait_for_line("lets in anyone who can reach the port");
}
