//! Cross-origin requests, and the guard against a SAS that a foreign page has forged.

use compat_tests::{Client, Request, Response};

use crate::support::{DelegationKey, Emulator, PEEK, PRIVATE_KEY, Sas, key_flag};

const APP: &str = "https://app.example";
const OTHER: &str = "https://other.example";

/// Each rule is its origins, methods, allowed headers and exposed headers.
fn rules_request(owner: &Client, rules: &[[&str; 4]]) -> Request {
    let rule = |[origins, methods, allowed, exposed]: &[&str; 4]| {
        format!(
            "<CorsRule><AllowedOrigins>{origins}</AllowedOrigins><AllowedMethods>{methods}\
             </AllowedMethods><AllowedHeaders>{allowed}</AllowedHeaders><ExposedHeaders>{exposed}\
             </ExposedHeaders><MaxAgeInSeconds>60</MaxAgeInSeconds></CorsRule>"
        )
    };
    let rules: String = rules.iter().map(rule).collect();
    let body = format!("<StorageServiceProperties><Cors>{rules}</Cors></StorageServiceProperties>");
    owner.request("PUT", "/?restype=service&comp=properties").body(body)
}

fn with_rules(rules: &[[&str; 4]]) -> Emulator {
    let emulator = Emulator::http();
    rules_request(&emulator.owner(), rules).send().expect(202);
    emulator
}

fn preflight(emulator: &Emulator, path: &str, origin: &str, method: &str) -> Request {
    let request = emulator.guest().request("OPTIONS", path).without("x-ms-version");
    request.header("Origin", origin).header("Access-Control-Request-Method", method)
}

/// The CORS headers in alphabetical order, without their common prefix.
fn cors_headers(response: &Response) -> String {
    let headers = response.headers.iter().map(|(name, value)| (name.to_lowercase(), value));
    let mut lines: Vec<_> = headers
        .filter(|(name, _)| name.starts_with("access-control-") || name == "vary")
        .map(|(name, value)| format!("{}={value}", name.trim_start_matches("access-control-")))
        .collect();
    lines.sort();
    lines.join(" ")
}

#[test]
fn a_preflight_repeats_what_was_asked_for_any_path() {
    let emulator = with_rules(&[[APP, "GET,PUT", "*", ""]]);
    for path in ["", "/?comp=list", "/missing/messages/1?sig=wrong", "/Not_A_Name"] {
        let request = preflight(&emulator, path, APP, "PUT");
        let response =
            request.header("Access-Control-Request-Headers", "a,x-ms-b").send().expect(200);
        let expected = format!(
            "allow-credentials=true allow-headers=a,x-ms-b allow-methods=PUT allow-origin={APP} max-age=60"
        );
        assert_eq!(cors_headers(&response), expected);
    }
}

#[test]
fn the_first_rule_for_origin_and_method_decides_a_preflight() {
    let emulator = with_rules(&[
        ["https://first.example, https://app.example", "PUT", "Content-Type,x-ms-meta-*", ""],
        [APP, "PUT,POST", "*", ""],
        ["https://*.wild.example", "PUT", "", ""],
        ["*", "HEAD", "", ""],
    ]);
    let no_rule = Err("no CORS rule of the account allows");
    for (origin, method, headers, verdict) in [
        (APP, "PUT", "", Ok(())),
        (APP, "PUT", "content-type, X-MS-Meta-Owner", Ok(())),
        (APP, "PUT", "content-type,x-ms-version", Err("lacks the header x-ms-version")),
        (APP, "POST", "x-ms-version", Ok(())),
        (APP, "DELETE", "", no_rule),
        (OTHER, "PUT", "", no_rule),
        (OTHER, "HEAD", "", Ok(())),
        ("https://APP.example", "PUT", "", no_rule),
        ("http://app.example", "PUT", "", no_rule),
        ("https://app.example:8443", "PUT", "", no_rule),
        ("https://a.wild.example", "PUT", "", Ok(())),
        ("https://wild.example", "PUT", "", no_rule),
        ("https://notwild.example", "PUT", "", no_rule),
    ] {
        let request = preflight(&emulator, "/orders", origin, method)
            .header("Access-Control-Request-Headers", headers);
        emulator.judges(&request, verdict.map_err(|why| ("CorsPreflightFailure", why)));
    }
}

#[test]
fn a_refused_preflight_carries_no_cors_headers() {
    let emulator = Emulator::http();
    let request = preflight(&emulator, "/orders", APP, "GET");
    let response = emulator.refuses(&request, 403, "CorsPreflightFailure", "GET from https://app");
    assert_eq!(cors_headers(&response), "");
    for name in ["Origin", "Access-Control-Request-Method"] {
        emulator.refuses(&request.clone().without(name), 400, "InvalidHeaderValue", name);
    }
}

#[test]
fn an_actual_request_is_never_refused_and_a_match_adds_headers() {
    let named = format!("allow-credentials=true allow-origin={APP}");
    for (origins, method, origin, expected) in [
        (APP, "GET", Some(APP), &*format!("{named} vary=Origin")),
        (APP, "PUT", Some(APP), &named),
        (APP, "GET", Some(OTHER), "vary=Origin"),
        (APP, "GET", None, "vary=Origin"),
        (APP, "PUT", Some(OTHER), ""),
        ("*", "GET", Some(OTHER), "allow-origin=*"),
        ("*", "GET", None, "allow-origin=*"),
        ("*", "PUT", Some(OTHER), "allow-origin=*"),
        ("*", "PUT", None, ""),
        ("*", "HEAD", Some(OTHER), "vary=Origin"),
    ] {
        let emulator = with_rules(&[[origins, "GET,PUT", "", ""]]);
        let request = emulator.owner().request(method, "/orders?comp=metadata");
        let response =
            origin.into_iter().fold(request, |r, origin| r.header("Origin", origin)).send();
        assert_eq!(response.error_code(), None);
        assert_eq!(cors_headers(&response), expected, "{method} from {origin:?} under {origins}");
    }
    let response = Emulator::http().owner().request("GET", PEEK).header("Origin", APP).send();
    assert_eq!(cors_headers(&response.expect(200)), "");
}

#[test]
fn the_headers_that_a_response_really_has_are_exposed_on_errors_too() {
    let emulator = with_rules(&[[APP, "GET", "", "X-MS-Error-Code,x-ms-absent,x-ms-meta-*"]]);
    let owner = emulator.owner();
    owner.request("PUT", "/orders?comp=metadata").header("x-ms-meta-team", "a").send().expect(204);
    for (client, queue, status, exposed) in [
        (&owner, "orders", 200, "x-ms-meta-team"),
        (&owner, "missing", 404, "x-ms-error-code"),
        (&emulator.guest(), "orders", 401, "x-ms-error-code"),
    ] {
        let request = client.request("GET", &format!("/{queue}?comp=metadata"));
        let response = request.header("Origin", APP).send().expect(status);
        assert_eq!(response.header("access-control-allow-origin"), Some(APP));
        assert_eq!(response.header("access-control-expose-headers"), Some(exposed));
    }
}

/// A put as a browser sends it. An empty `site` is a browser that leaves that header out.
fn put_from_page(emulator: &Emulator, sas: &Sas, origin: &str, site: &str) -> Request {
    let request = emulator.with_sas(sas, "POST", "/orders/messages").message("from a page");
    let request = request.header("User-Agent", "Mozilla/5.0").header("Origin", origin);
    if site.is_empty() { request } else { request.header("Sec-Fetch-Site", site) }
}

#[test]
fn a_foreign_page_cannot_use_the_public_key_without_a_rule() {
    let emulator = Emulator::https();
    let rules = [[APP, "POST", "", ""], [OTHER, "GET", "", ""]];
    emulator.send(&rules_request(&emulator.owner(), &rules)).expect(202);
    let forged = Err(("AuthorizationFailure", "Add a CORS rule for its origin and method"));
    let delegated = DelegationKey::fetch(&emulator, "").sas("a");
    for sas in [Sas::service("a"), Sas::account("o", "a"), delegated] {
        for (origin, site, verdict) in [
            (OTHER, "cross-site", forged),
            ("null", "cross-site", forged),
            (OTHER, "", forged),
            ("null", "", forged),
            (APP, "cross-site", Ok(())),
            (APP, "", Ok(())),
            ("https://127.0.0.1:3000", "same-site", Ok(())),
            (emulator.server.url(), "", Ok(())),
        ] {
            emulator.judges(&put_from_page(&emulator, &sas, origin, site), verdict);
        }
        let no_browser = put_from_page(&emulator, &sas, OTHER, "").header("User-Agent", "curl/8");
        emulator.judges(&no_browser, Ok(()));
    }
    // An image or a link sends no origin, and could still take a message.
    let receive = emulator.with_sas(&Sas::service("p"), "GET", "/orders/messages");
    emulator.judges(&receive.header("Sec-Fetch-Site", "cross-site"), forged);
}

#[test]
fn a_private_key_needs_no_guard() {
    let emulator = Emulator::start(&["--in-memory", &key_flag(PRIVATE_KEY)]);
    let sas = Sas::service("a").signed_with(PRIVATE_KEY);
    emulator.judges(&put_from_page(&emulator, &sas, OTHER, "cross-site"), Ok(()));
}
