//! Flags, variables, start-up lines, the access log and stopping.

use std::fs;
use std::net::TcpListener;

use compat_tests::{KEY, Server, command, wait_until};

use crate::rig::{Rig, assert_holds, fixture, refusal_to_start};

#[test]
fn start_up_prints_the_real_address_and_a_connection_string() {
    let server =
        Server::start_with_env(&["--in-memory", "--host", "localhost"], &[("LINARITE_PORT", "1")]);
    assert_ne!(server.port(), 1, "a flag wins over its variable");
    let url = format!("http://127.0.0.1:{}", server.port());
    assert_eq!(server.url(), url);
    assert_eq!(
        server.connection_string(),
        format!(
            "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;AccountKey={KEY};\
             BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;\
             QueueEndpoint={url}/devstoreaccount1;\
             TableEndpoint=http://127.0.0.1:10002/devstoreaccount1;"
        )
    );
    assert_eq!(server.announced("Data: "), "in memory only");
    assert_eq!(server.stderr(), "");
}

#[test]
fn azurites_flags_are_taken_in_its_spelling() {
    let flags = "--queueHost 127.0.0.1 --queuePort=0 --inMemoryPersistence --disableTelemetry \
        --skipApiVersionCheck --loose -L -s --disableProductStyleUrl --extentMemoryLimit 64.000000 \
        --blobHost 127.0.0.1 --blobPort 0 --tableHost 127.0.0.1 --tablePort 0 \
        --queueKeepAliveTimeout 5 --blobKeepAliveTimeout 5 --tableKeepAliveTimeout 5";
    Server::spawn(command().args(flags.split(' '))).client().create_queue("jobs");
}

#[test]
fn variables_stand_for_flags() {
    let seed = fixture("seed.json");
    let rig = Rig::from(Server::spawn(command().envs([
        ("LINARITE_HOST", "localhost"),
        ("LINARITE_PORT", "0"),
        ("LINARITE_IN_MEMORY", "true"),
        ("LINARITE_STRICT", "1"),
        ("LINARITE_NO_CONTROL", "false"),
        ("LINARITE_QUEUES", "jobs, mail"),
        ("LINARITE_SEED", seed.to_str().unwrap()),
    ])));
    assert_eq!(rig.server.announced("Data: "), "in memory only");
    let names = crate::rig::column(&rig.show("/queues")["queues"], "name");
    assert_eq!(names, serde_json::json!(["jobs", "mail", "orders", "orders-poison"]));
    rig.request("GET", "?comp=list").header("x-ms-date", "long ago").send().expect(403);
}

/// Compose passes a variable that the host does not set as an empty one.
#[test]
fn an_empty_variable_is_no_setting() {
    let help = String::from_utf8(command().arg("--help").output().unwrap().stdout).unwrap();
    let words = help.split(|c: char| !c.is_ascii_uppercase() && c != '_');
    let mut env: Vec<_> = words.filter(|word| word.starts_with("LINARITE_")).collect();
    assert!(env.contains(&"LINARITE_SEED"), "{help}");
    env.push("AZURITE_ACCOUNTS");
    let env: Vec<_> = env.into_iter().map(|name| (name, "")).collect();
    Server::start_with_env(&["--in-memory"], &env).client().create_queue("jobs");
}

#[test]
fn a_bad_setting_is_refused_by_its_cause() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for (flags, cause) in [
        (&["--port", &port][..], "already in use, perhaps by Azurite"),
        (&["--port", &port], "choose another port with --port"),
        (&["--port", "70000"], "70000"),
        (&["--prot", "1"], "--port"),
        (&["--location", "data"], "cannot go with --location"),
        (&["--queue", "Orders"], "--queue: the queue name \"Orders\""),
        (&["--memory-limit", "lots"], "a number of MiB"),
        (&["--debug", "."], "cannot open the debug log ."),
        (&["--seed", "no-such.json"], "cannot use the seed file no-such.json"),
    ] {
        assert_holds(&refusal_to_start(flags, &[]), cause);
    }
    assert_holds(&refusal_to_start(&[], &[("LINARITE_LOCATION", "data")]), "LINARITE_LOCATION");
}

#[test]
fn the_access_log_has_one_line_a_request_with_the_reason_for_a_refusal() {
    let rig = Rig::new();
    rig.put("jobs", "x");
    rig.request("GET", "/jobs/messages?numofmessages=33").send();
    rig.request("GET", "/jobs/messages?numofmessages=%0Aforged%1B").send();
    rig.request("DELETE", "/gone").send();
    rig.server.wait_for_line("/gone");
    let stdout = rig.server.stdout();
    let lines: Vec<_> = stdout.lines().skip_while(|line| !line.contains("POST")).collect();
    let expected = [
        ["127.0.0.1 POST /devstoreaccount1/jobs/messages 201 PutMessage", "us"],
        ["400 GetMessages", "OutOfRangeQueryParameterValue: numofmessages must be 1 to 32, not 33"],
        ["400 GetMessages", "numofmessages=\\nforged\\u{1b}: Not a 32-bit integer"],
        ["404 DeleteQueue", "QueueNotFound: there is no queue \"gone\""],
    ];
    assert_eq!(lines.len(), expected.len(), "{stdout}");
    for (line, [middle, end]) in lines.into_iter().zip(expected) {
        assert!(line.contains(middle) && line.ends_with(end), "{line}");
    }
}

#[test]
fn silent_keeps_the_log_off_the_screen_and_debug_appends_it_to_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "earlier\n").unwrap();
    let rig = Rig::with(&["--silent", "--debug", file.path().to_str().unwrap()]);
    rig.putting("", "x").header("User-Agent", "my-app").send().expect(201);
    let logged = wait_until("the debug log", || {
        fs::read_to_string(&file).ok().filter(|text| text.contains("201 PutMessage"))
    });
    assert!(logged.starts_with("earlier\n") && logged.contains("user-agent: my-app"), "{logged}");
    assert!(!rig.server.stdout().contains("PutMessage"));
}

#[cfg(unix)]
#[test]
fn a_signal_lets_running_requests_finish_and_exits_with_0() {
    use std::io::Write;

    use compat_tests::{Response, Signal};

    use crate::connections::{BODY, expectant_head};

    for signal in [Signal::INT, Signal::TERM] {
        let mut rig = Rig::new();
        rig.fault(&serde_json::json!({"effect": "delay", "delay": "10m", "times": 1}));
        let mut delayed = rig.open_with(&rig.putting("", "delayed").to_bytes());
        wait_until("the delay", || (rig.show("/faults")["faults"][0]["fired"] == 1).then_some(()));
        let _idle = rig.connect().unwrap();
        let mut events = crate::events::Subscriber::new(&rig);
        let mut unfinished = rig.open_with(&expectant_head(&rig));
        Response::read(&mut unfinished, "POST").unwrap().expect(100);

        rig.server.signal(signal);
        Response::read(&mut delayed, "POST").unwrap().expect(201);
        unfinished.get_mut().write_all(BODY.as_bytes()).unwrap();
        Response::read(&mut unfinished, "POST").unwrap().expect(201);
        assert!(events.by_ref().count() <= 1, "the stream ends");
        assert_eq!(rig.server.wait().code(), Some(0));
        assert_eq!(rig.server.stdout().matches("201 PutMessage").count(), 2);
    }
}

#[test]
fn each_commands_help_opens_with_its_own_summary() {
    let help = |words: &[&str]| {
        let output = command().args(words).arg("-h").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let all = help(&[]);
    let listed = all.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.starts_with("  help"));
    let commands: Vec<_> = listed
        .filter_map(|line| line[2..].split_once(' ').filter(|(name, _)| !name.is_empty()))
        .collect();
    assert!(commands.len() > 20, "{all}");
    for (name, summary) in commands {
        assert!(help(&[name]).starts_with(summary.trim()), "{name}");
    }
}
