//! The managed identity's token endpoint, its tokens, and the variables that lead to it.

use std::fs;

use base64::prelude::*;
use compat_tests::command;
use serde_json::{Value, json};

use crate::support::{Managed, PEEK, PRIVATE_KEY, STORAGE, key_flag, token};

const INVALID: &str = "InvalidAuthenticationInfo";

fn claims(token: &str) -> Value {
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
    serde_json::from_slice(&payload).unwrap()
}

fn edited(token: &str, name: &str, value: Value) -> String {
    let (mut claims, parts) = (claims(token), token.split('.').collect::<Vec<_>>());
    claims[name] = value;
    format!("{}.{}.{}", parts[0], BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()), parts[2])
}

#[test]
fn the_endpoint_gives_tokens_for_storage_only_and_only_with_its_header() {
    let managed = Managed::start(&["--in-memory"]);
    for resource in
        [STORAGE, "https://storage.azure.com/", "https://devstoreaccount1.queue.core.windows.net"]
    {
        let answer = managed.token_request(resource).send().expect(200).json();
        let token = answer["access_token"].as_str().unwrap();
        assert_eq!([&answer["resource"], &answer["token_type"]], [resource, "Bearer"]);
        assert_eq!(answer["expires_on"], claims(token)["exp"].to_string());
        managed.emulator.judges(&managed.emulator.with_token(token, "GET", PEEK), Ok(()));
    }
    let request = managed.token_request(STORAGE);
    for (request, status, why) in [
        (request.clone().header("X-IDENTITY-HEADER", "guess"), 401, "X-IDENTITY-HEADER is wrong"),
        (request.without("X-IDENTITY-HEADER"), 401, "X-IDENTITY-HEADER is missing"),
        (
            managed.token_request("https://vault.azure.net"),
            400,
            "not for \"https://vault.azure.net\"",
        ),
        (managed.token_request("https://storage.azure.com.example"), 400, "only for the resource"),
    ] {
        let answer = request.send().expect(status).json();
        assert!(answer["message"].as_str().unwrap().contains(why), "{answer}");
    }
}

#[test]
fn an_edited_token_is_refused_and_a_foreign_one_needs_oauth_basic() {
    for flags in [&["--in-memory"][..], &["--in-memory", "--oauth=basic"]] {
        let managed = Managed::start(flags);
        let (emulator, own) = (&managed.emulator, managed.token());
        let promoted = edited(&own, "roles", json!(["Storage Queue Data Contributor"]));
        let unsigned = format!("{}.", own.rsplit_once('.').unwrap().0);
        for forged in [promoted, edited(&own, "exp", json!(9_999_999_999_u64)), unsigned] {
            let request = emulator.with_token(&forged, "GET", PEEK);
            emulator.refuses(&request, 401, INVALID, "Signature validation failed");
        }
        let foreign = emulator.send(&emulator.with_token(&token(), "GET", PEEK));
        assert_eq!(foreign.status, if flags.len() == 2 { 200 } else { 401 });
    }
}

#[test]
fn tokens_are_as_secret_as_the_keys_and_outlive_a_restart() {
    let flags = ["--in-memory", &key_flag(PRIVATE_KEY)];
    let (earlier, public) = (Managed::start(&flags).token(), Managed::start(&["--in-memory"]));
    let private = Managed::start(&flags);
    let peek = |token: &str| private.emulator.with_token(token, "GET", PEEK);
    private.emulator.judges(&peek(&earlier), Ok(()));
    private.emulator.refuses(&peek(&public.token()), 401, INVALID, "Signature validation failed");
    assert_ne!(private.variable("IDENTITY_HEADER"), public.variable("IDENTITY_HEADER"));

    let (emulator, guest) = (&public.emulator, public.emulator.guest());
    emulator
        .send(&guest.control("PUT", "/accounts/shop").json(&json!({"key": PRIVATE_KEY})))
        .expect(201);
    let bearer = format!("Bearer {}", public.token());
    let list = guest.raw("GET", "/shop?comp=list").header("Authorization", &bearer);
    emulator.refuses(&list, 401, INVALID, "opens no account with a private one");
}

#[test]
fn the_file_for_compose_names_the_public_host_which_the_certificate_covers() {
    let folder = tempfile::tempdir().unwrap();
    let (data, file) = (folder.path().to_str().unwrap(), folder.path().join("identity.env"));
    let file_flag = format!("--env-file={}", file.display());
    // Its certificate lacks the name, and its file is there to be replaced.
    drop(Managed::start(&["--location", data, &file_flag]));
    let managed = Managed::start(&["--location", data, &file_flag, "--public-host=queues"]);
    let request = managed.emulator.with_token(&managed.token(), "GET", PEEK);
    managed.emulator.send_as("queues", &request).unwrap().expect(200);

    let text = fs::read_to_string(&file).unwrap();
    let value = |name: &str| text.lines().find_map(|line| line.strip_prefix(&format!("{name}=")));
    let port = managed.emulator.server.port();
    let endpoint = format!("https://queues:{port}/devstoreaccount1");
    assert_eq!(value("AZURE_STORAGE_QUEUE_ENDPOINT"), Some(&*endpoint));
    assert_eq!(value("IDENTITY_HEADER"), Some(&*managed.variable("IDENTITY_HEADER")));
    assert_eq!(value("AZURE_CLIENT_SECRET"), None);
    let own = fs::read_to_string(managed.emulator.server.announced("Certificate: ")).unwrap();
    let bundle = fs::read_to_string(value("SSL_CERT_FILE").unwrap()).unwrap();
    assert!(bundle.starts_with(&own.replace('\r', "")));
}

#[test]
fn a_slip_in_the_flags_is_named_and_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".env"), "MINE=1").unwrap();
    fs::write(folder.path().join("wide.env"), b"\xFF\xFEM\0=\x001\0").unwrap();
    for (flags, why) in [
        ("--role=Contributor", "those are Storage Queue Data Message Sender, "),
        ("--role=queue-sender:My_Queue", "the queue name \"My_Queue\" may hold only"),
        ("--env-file=new.env", "--env-file needs --identity"),
        ("--identity --env-file=.env", "did not write"),
        ("--identity --env-file=wide.env", "did not write"),
        ("--identity --env-file=.", "name a plain file"),
        ("--identity --public-host=queues:10001", "without a port"),
    ] {
        let usual = "--in-memory --stop-on-eof --port=0 --blobPort=0 --identity-port=0";
        let mut command = command();
        command.args(usual.split(' ').chain(flags.split(' '))).current_dir(&folder);
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(why), "{flags}: {said}");
    }
    assert_eq!(fs::read_to_string(folder.path().join(".env")).unwrap(), "MINE=1");
}
