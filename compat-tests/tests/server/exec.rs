//! `linarite exec`, beyond the basics that `launchers.rs` covers.

use std::io::Write;
use std::process::{Command, Stdio};

use compat_tests::{Client, Server, Signal, command};

use crate::rig::{PRIVATE_KEY, assert_holds, connection_string};

/// Says where the emulator is in the words that [`Server`] waits for, then idles for a minute.
const ANNOUNCE: &str = "echo \"it is listening on $LINARITE_URL\"; \
    for _ in $(seq 1200); do sleep 0.05; kill -0 $PPID || break; done";

fn exec(flags: &[&str], script: &str) -> Command {
    let mut command = command();
    command.arg("exec").args(flags).args(["--", "sh", "-c", script]);
    command
}

#[test]
fn with_a_private_key_the_command_gets_the_key_and_the_control_token() {
    let account = connection_string("shop", PRIVATE_KEY);
    let script =
        format!("echo \"A $AzureWebJobsStorage\"; echo \"B $LINARITE_CONTROL_TOKEN\"; {ANNOUNCE}");
    let server = Server::spawn(&mut exec(&["--connection-string", &account], &script));
    assert_holds(&server.announced("A "), &account);
    let request = Client::new(server.port()).control("GET", "/accounts");
    request.send().expect(401);
    request
        .header("Authorization", &format!("Bearer {}", server.announced("B ")))
        .send()
        .expect(200);
}

#[test]
fn input_arguments_and_output_pass_through_untouched() {
    let mut command = exec(&[], "cat; printf '[%s]' \"$@\"; echo oops >&2");
    command.args(["sh", "--port", "a b", "--", "$HOME"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed ").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "typed [--port][a b][--][$HOME]");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "oops\n");
}

#[test]
fn the_status_is_the_commands_or_what_a_shell_would_give() {
    for (arguments, status, said) in [
        (&["--", "true"][..], 0, ""),
        (&["sh", "-c", "exit 42"], 42, ""),
        (&["--", "sh", "-c", "kill -9 $$"], 137, ""),
        (&["--location", "data", "--", "echo", "ran"], 1, "no --location"),
        (&["--seed", "no-such.json", "--", "echo", "ran"], 1, "no-such.json"),
        (&["--qeueu", "jobs", "--", "echo", "ran"], 2, "--qeueu"),
        (&[], 2, "<COMMAND>"),
    ] {
        let output = command().arg("exec").args(arguments).output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(status), &[][..]), "{output:?}");
        assert_holds(&String::from_utf8_lossy(&output.stderr), said);
    }
}

#[test]
fn signals_reach_the_command_while_the_emulator_serves_on() {
    let traps = "trap 'echo got INT' INT; trap 'echo got HUP' HUP; trap 'exit 7' TERM";
    let mut server =
        Server::spawn(&mut exec(&["--queue", "jobs"], &format!("{traps}; {ANNOUNCE}")));
    for (signal, line) in [(Signal::INT, "got INT"), (Signal::HUP, "got HUP")] {
        server.signal(signal);
        server.wait_for_line(line);
        server.client().put("jobs", "tidying up");
    }
    server.signal(Signal::TERM);
    assert_eq!(server.wait().code(), Some(7));
}

#[test]
fn findings_are_printed_at_the_end_and_fail_the_run_only_on_request() {
    let expire = "\"$L\" send jobs x && \"$L\" clock advance 7d";
    for (flags, then, status, said) in [
        ("", "true", 0, "linarite: expired in jobs\n  A message was never received"),
        ("--check", "true", 1, "--check fails this run"),
        ("--check", "\"$L\" reset", 1, "expired in jobs"),
        ("--check", "exit 42", 42, "expired in jobs"),
        ("--check --allow expired", "true", 0, "allowed: 1 expired"),
        ("--check --allow poison-loop,expired --fault duplicate", "true", 1, "unused-fault"),
        ("--check --allow expird", "true", 2, "expired"),
        ("--check --allow expired --chaos=7", "true", 0, "without a reply; --chaos=7 repeats it"),
    ] {
        let flags: Vec<_> = flags.split_whitespace().chain(["--queue", "jobs"]).collect();
        let mut command = exec(&flags, &format!("{expire} && {then}"));
        let output = command.env("L", compat_tests::binary()).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{flags:?}: {output:?}");
        assert_holds(&String::from_utf8_lossy(&output.stderr), said);
    }
    let mut clean = exec(&["--check"], "\"$L\" queue list");
    let clean = clean.env("L", compat_tests::binary()).output().unwrap();
    assert!(clean.status.success() && clean.stderr.is_empty(), "{clean:?}");
}

#[test]
fn a_check_that_saw_no_request_says_so_and_is_handed_on() {
    let flags = ["--check", "--allow=expired", "--allow=poison-loop", "--chaos=7"];
    let output =
        exec(&flags, "echo $LINARITE_CHECK $LINARITE_ALLOW $LINARITE_CHAOS").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "1 expired,poison-loop 7\n");
    assert_holds(&String::from_utf8_lossy(&output.stderr), "no request came");
}

#[test]
fn an_identity_withholds_what_leads_to_a_real_sign_in_and_says_so() {
    let script = "echo \"[$AZURE_CLIENT_SECRET$IDENTITY_SERVER_THUMBPRINT$AzureWebJobsStorage]\" \
        $AZURE_CLIENT_ID $AZURE_TOKEN_CREDENTIALS $no_proxy $LINARITE_ROLES";
    let mut command = exec(&["--role", "blob-reader:$web"], script);
    for name in ["AZURE_CLIENT_SECRET", "IDENTITY_SERVER_THUMBPRINT", "AZURE_CLIENT_ID", "NO_PROXY"]
    {
        command.env(name, "mine");
    }
    command.env("AZURE_TOKEN_CREDENTIALS", "dev").env_remove("no_proxy");
    let output = command.env("HTTPS_PROXY", "http://127.0.0.1:1").output().unwrap();
    let [said, noted] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert_eq!(said, "[] mine prod mine,127.0.0.1 Storage Blob Data Reader:$web\n");
    assert_holds(&noted, "real sign-in: AZURE_CLIENT_SECRET, IDENTITY_SERVER_THUMBPRINT\n");
    assert_holds(&noted, "no request to this emulator used the managed identity");
}

#[test]
fn under_tls_the_command_still_trusts_what_it_trusted() {
    let variables =
        ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"];
    let bundle = |variable: &str, before: Option<&std::path::Path>| {
        let mut command = exec(&["--tls"], &format!("cat \"${variable}\""));
        for name in variables {
            command.env_remove(name);
        }
        command.envs(before.map(|path| (variable, path)));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let count = |bundle: &str| bundle.matches("BEGIN CERTIFICATE").count();
    let other = bundle("NODE_EXTRA_CA_CERTS", None);
    assert_eq!(count(&other), 1);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &other).unwrap();
    for variable in variables {
        let both = bundle(variable, Some(file.path()));
        assert!(count(&both) == 2 && both.ends_with(&other), "{variable}: {both}");
    }
    for variable in &variables[..2] {
        assert!(count(&bundle(variable, None)) > 100, "{variable}");
    }
}
