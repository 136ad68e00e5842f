//! Accounts given at start-up, and the secrecy of their keys.

use std::fs;

use compat_tests::{ACCOUNT, KEY, Server};

use crate::rig::{PRIVATE_KEY, SECOND_KEY, assert_holds, connection_string, refusal_to_start};

fn status(server: &Server, account: &str, key: &str) -> u16 {
    server.client().with_account(account, key).request("GET", "?comp=list").send().status
}

#[test]
fn a_connection_string_is_read_as_people_paste_it() {
    for text in [
        "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=KEY;EndpointSuffix=example.net",
        " accountname = shop ; ACCOUNTKEY = KEY ;; ",
        "\"AccountKey=KEY;AccountName=shop;\"",
        "'AccountName=shop;AccountKey=KEY'\r\n",
    ] {
        let text = text.replace("=KEY", &format!("={SECOND_KEY}")).replace(" KEY", SECOND_KEY);
        let server = Server::start(&["--in-memory", "--connection-string", &text]);
        assert_eq!(status(&server, "shop", SECOND_KEY), 200, "{text}");
        assert_eq!(status(&server, "shop", KEY), 403);
        assert_eq!(status(&server, ACCOUNT, KEY), 404, "it replaces the development account");
    }
}

#[test]
fn accounts_come_from_flags_and_variables_with_up_to_two_keys() {
    let given = [("shop", PRIVATE_KEY), ("shop", SECOND_KEY), (ACCOUNT, KEY)];
    let mut flags = given.map(|(name, key)| connection_string(name, key));
    flags[2] = "UseDevelopmentStorage=true".into();
    let flags = flags.iter().flat_map(|text| ["--connection-string", text]).chain(["--in-memory"]);
    let list = format!("shop:{PRIVATE_KEY}:{SECOND_KEY}; {ACCOUNT}:{KEY};");
    let (own, other) =
        (connection_string(ACCOUNT, KEY), format!("shop:{SECOND_KEY}:{PRIVATE_KEY}"));
    for server in [
        Server::start(&flags.collect::<Vec<_>>()),
        Server::start_with_env(&["--in-memory"], &[("AZURITE_ACCOUNTS", &list)]),
        Server::start_with_env(
            &["--in-memory"],
            &[("LINARITE_CONNECTION_STRING", &own), ("AZURITE_ACCOUNTS", &other)],
        ),
    ] {
        assert_eq!(given.map(|(name, key)| status(&server, name, key)), [200; 3]);
        // Each account has its own queues, and its key opens no other.
        server.client().create_queue("orders");
        let shop = server.client().with_account("shop", PRIVATE_KEY);
        shop.create_queue("orders");
        shop.raw("GET", "/devstoreaccount1?comp=list").send().expect(403);
    }
}

#[test]
fn a_malformed_account_is_refused_by_its_cause_and_not_quoted() {
    for (variable, value, cause) in [
        ("LINARITE_CONNECTION_STRING", "AccountName=shop", "no AccountKey"),
        ("LINARITE_CONNECTION_STRING", "AccountKey=KEY", "no AccountName"),
        ("LINARITE_CONNECTION_STRING", "AccountName=shop;KEY", "part 2"),
        ("LINARITE_CONNECTION_STRING", "AccountName=shop;AccountKey=KEY!", "base64"),
        ("LINARITE_CONNECTION_STRING", "AccountName=a/b;AccountKey=KEY", "account name"),
        ("AZURITE_ACCOUNTS", "KEY", "entry 1: expected name:key"),
        ("AZURITE_ACCOUNTS", "shop:KEY;mail:KEY!", "entry 2: the key is not valid base64"),
        ("AZURITE_ACCOUNTS", "shop:", "the key is empty"),
        ("AZURITE_ACCOUNTS", ":KEY", "account name"),
        ("AZURITE_ACCOUNTS", "shop:KEY:KEY:KEY", "name:key1:key2"),
        ("AZURITE_ACCOUNTS", "shop:KEY:YQ==;shop:Yg==", "more than two keys"),
    ] {
        let said = refusal_to_start(&[], &[(variable, &value.replace("KEY", PRIVATE_KEY))]);
        assert_holds(&said, cause);
        assert!(!said.contains(PRIVATE_KEY), "{said}");
    }
}

#[test]
fn no_private_key_or_signature_is_ever_shown() {
    let folder = tempfile::tempdir().unwrap();
    let debug = folder.path().join("debug.log");
    let account = connection_string("shop", PRIVATE_KEY);
    let env = [("LINARITE_CONNECTION_STRING", &*account), ("LINARITE_CONTROL_TOKEN", "t0ken")];
    let server = Server::start_with_env(&["--in-memory", "-d", debug.to_str().unwrap()], &env);
    let control = |method, path| {
        server.client().control(method, path).header("Authorization", "Bearer t0ken")
    };
    control("PUT", "/accounts/mail")
        .body(format!("{{\"key\":\"{SECOND_KEY}\"}}"))
        .send()
        .expect(201);
    control("PUT", "/accounts/mail").body(format!("\"{SECOND_KEY}\"")).send().expect(400);
    let mut secrets = vec![PRIVATE_KEY.to_owned(), SECOND_KEY.to_owned(), "t0ken".to_owned()];
    for key in [PRIVATE_KEY, SECOND_KEY] {
        let request = server.client().with_account("shop", key).request("PUT", "/orders");
        secrets.push(compat_tests::sign(key, &request.string_to_sign()));
        request.send();
    }
    server.wait_for_line("AuthenticationFailed");
    let logged = compat_tests::wait_until("the debug log", || {
        fs::read_to_string(&debug).ok().filter(|text| text.contains("AuthenticationFailed"))
    });
    let help = compat_tests::command().arg("--help").envs(env).output().unwrap().stdout;
    let mut shown =
        vec![server.stdout(), server.stderr(), logged, String::from_utf8(help).unwrap()];
    for path in ["/accounts", "/accounts/mail", "/accounts/shop/requests", "/accounts/shop/state"] {
        shown.push(control("GET", path).send().expect(200).body);
    }
    for text in shown {
        assert!(secrets.iter().all(|secret| !text.contains(secret)), "{text}");
    }
}
