//! No signature, token or key reaches the log, the `--debug` file or the list of requests.

use std::fs;
use std::path::Path;

use compat_tests::{ACCOUNT, Request, encode, sign, wait_until};

use crate::support::{
    DelegationKey, Emulator, PAST, PEEK, PRIVATE_KEY, Sas, key_flag, token, token_with,
};

const CONTROL_TOKEN: &str = "the-control-token";

/// Good and bad requests with each kind of SAS, also as careless clients garble them.
fn with_signatures(emulator: &Emulator, secrets: &mut Vec<String>) -> Vec<Request> {
    let key = DelegationKey::fetch(emulator, "");
    secrets.push(key.0.element("Value"));
    let own = [Sas::service("r"), Sas::account("o", "r")].map(|sas| sas.signed_with(PRIVATE_KEY));
    let mut requests = Vec::new();
    for good in own.into_iter().chain([key.sas("r")]) {
        let query = good.query();
        for path in [
            format!("/orders/messages&{query}"),
            format!("/orders/messages/{query}"),
            format!("/orders{}", encode(&format!("?{query}"))),
            format!("{query}/orders"),
            format!("{PEEK}&{}", encode(&query)),
            format!("{PEEK}&{}", query.replace('&', "&amp;")),
            format!("{PEEK}&{}", query.replace('&', ";")),
            format!("{PEEK}&{}", query.replace("sig=", "SIG=")),
            format!("{PEEK}&{query}?{query}"),
            format!("/orders?comp=metadata?sig={}", encode(&good.signature())),
        ] {
            requests.push(emulator.guest().request("GET", &path));
        }
        let url = format!("https://localhost{PEEK}&{query}");
        for header in ["Referer", "X-Original-Url"] {
            requests.push(emulator.with_sas(&good, "GET", PEEK).header(header, &url));
        }
        requests.push(emulator.with_sas(&good, "OPTIONS", PEEK));
        for sas in [good.clone().with("se", PAST), good.clone().tampered("sp", "ra"), good] {
            secrets.push(sas.signature());
            requests.push(emulator.with_sas(&sas, "GET", PEEK));
            requests.push(emulator.with_sas(&sas, "DELETE", "/orders"));
        }
    }
    requests
}

fn with_headers(emulator: &Emulator, secrets: &mut Vec<String>) -> Vec<Request> {
    let mut requests = Vec::new();
    for key in [PRIVATE_KEY, "d3Jvbmc="] {
        let request = emulator.with_key(key).request("GET", PEEK);
        secrets.push(sign(key, &request.string_to_sign()));
        requests.push(request);
    }
    for token in [token(), token_with("aud", "other"), "an-opaque-secret-token".to_owned()] {
        requests.push(emulator.with_token(&token, "GET", PEEK));
        for header in ["Authorization", "Proxy-Authorization", "Cookie"] {
            requests.push(emulator.guest().request("GET", PEEK).header(header, &token));
        }
        secrets.extend(token.split('.').map(str::to_owned));
    }
    requests
}

#[test]
fn nothing_that_is_recorded_holds_a_secret() {
    let folder = tempfile::tempdir().unwrap();
    let debug = folder.path().join("debug.log");
    let emulator = Emulator::start(&[
        "--tls",
        "--oauth=basic",
        &key_flag(PRIVATE_KEY),
        &format!("--control-token={CONTROL_TOKEN}"),
        &format!("--location={}", folder.path().display()),
        &format!("--debug={}", debug.display()),
    ]);
    let certificate = emulator.server.announced("Certificate: ");
    let tls_key =
        fs::read_to_string(Path::new(&certificate).with_file_name("tls-key.pem")).unwrap();
    let mut secrets = vec![PRIVATE_KEY.to_owned(), CONTROL_TOKEN.to_owned()];
    secrets.extend(tls_key.lines().nth(2).map(str::to_owned));

    let mut requests = with_signatures(&emulator, &mut secrets);
    requests.extend(with_headers(&emulator, &mut secrets));
    for request in &requests {
        assert!(emulator.send(request).status < 500, "{request:?}");
    }
    let list = emulator.guest().control("GET", &format!("/accounts/{ACCOUNT}/requests"));
    let list = list.header("Authorization", &format!("Bearer {CONTROL_TOKEN}"));
    emulator.send(&emulator.guest().request("PUT", "/the-last-request"));

    let whole = |what: &str, read: &dyn Fn() -> String| {
        wait_until(what, || Some(read()).filter(|text| text.contains("the-last-request")))
    };
    for text in [
        whole("the list of requests", &|| emulator.send(&list).expect(200).body),
        whole("the debug file", &|| fs::read_to_string(&debug).unwrap()),
        whole("the log", &|| emulator.server.stdout() + &emulator.server.stderr()),
    ] {
        for secret in &secrets {
            // Its longest run of letters and digits is the same under any encoding.
            let runs = secret.split(|c: char| !c.is_ascii_alphanumeric());
            let run = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= 10);
            let found = text.lines().find(|line| line.contains(run.unwrap_or(secret)));
            assert_eq!(found, None, "{secret} is shown");
        }
    }
}
