//! `linarite exec`, beyond the basics that `launchers.rs` covers.

use std::io::Write;
use std::process::{Command, Stdio};

use compat_tests::{Client, Server, actor, binary, command};

use crate::rig::{PRIVATE_KEY, assert_holds, connection_string};

fn exec(flags: &[&str], script: &str) -> Command {
    let mut command = command();
    command
        .arg("exec")
        .args(flags)
        .arg("--")
        .arg(actor())
        .arg(script)
        .env("TESTED_BINARY", binary());
    command
}

#[test]
fn with_a_private_key_the_command_gets_the_key_and_the_control_token() {
    let account = connection_string("shop", PRIVATE_KEY);
    let script = "print A {AzureWebJobsStorage}; print B {LINARITE_CONTROL_TOKEN}; \
        print it is listening on {LINARITE_URL}; print {input}";
    let mut command = exec(&["--connection-string", &account], script);
    let server = Server::spawn_reading(&mut command, Stdio::piped());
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
    let mut command = exec(&[], "print {input}{arguments}; warn oops");
    command.args(["--port", "a \"b\" é", "--", "$HOME", "%PATH%"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed ").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "typed [--port][a \"b\" é][--][$HOME][%PATH%]\n"
    );
    assert_eq!(String::from_utf8_lossy(&output.stderr), "oops\n");
}

#[test]
fn the_status_is_the_commands_or_what_a_shell_would_give() {
    let actor = actor().into_os_string().into_string().unwrap();
    for (arguments, status, said) in [
        (&["--", &actor, "exit 0"][..], 0, ""),
        (&[&actor, "exit 42"], 42, ""),
        #[cfg(unix)]
        (&["--", "sh", "-c", "kill -9 $$"], 137, ""),
        #[cfg(windows)]
        (&[&actor, "exit 300"], 300, ""),
        #[cfg(windows)]
        (&[&actor, "exit -1073741819"], -1_073_741_819, ""),
        (&["--location", "data", "--", &actor, "print ran"], 1, "no --location"),
        (&["--seed", "no-such.json", "--", &actor, "print ran"], 1, "no-such.json"),
        (&["--qeueu", "jobs", "--", &actor, "print ran"], 2, "--qeueu"),
        (&[], 2, "<COMMAND>"),
    ] {
        let output = command().arg("exec").args(arguments).output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(status), &[][..]), "{output:?}");
        assert_holds(&String::from_utf8_lossy(&output.stderr), said);
    }
}

#[cfg(unix)]
#[test]
fn signals_reach_the_command_while_the_emulator_serves_on() {
    use compat_tests::Signal;
    let script = "trap 'echo got INT' INT; trap 'echo got HUP' HUP; trap 'exit 7' TERM; \
        echo \"it is listening on $LINARITE_URL\"; \
        for _ in $(seq 1200); do sleep 0.05; kill -0 $PPID || break; done";
    let mut server = Server::spawn(command().args(["exec", "--queue=jobs", "sh", "-c", script]));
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
    let expire = "linarite send jobs x; linarite clock advance 7d";
    for (flags, then, status, said) in [
        ("", "exit 0", 0, "linarite: expired in jobs\n  A message was never received"),
        ("--check", "exit 0", 1, "--check fails this run"),
        ("--check", "linarite reset", 1, "expired in jobs"),
        ("--check", "exit 42", 42, "expired in jobs"),
        ("--check --allow expired", "exit 0", 0, "allowed: 1 expired"),
        ("--check --allow poison-loop,expired --fault duplicate", "exit 0", 1, "unused-fault"),
        ("--check --allow expird", "exit 0", 2, "expired"),
        ("--check --allow expired --chaos=7", "exit 0", 0, "without a reply; --chaos=7 repeats it"),
    ] {
        let flags: Vec<_> = flags.split_whitespace().chain(["--queue", "jobs"]).collect();
        let output = exec(&flags, &format!("{expire}; {then}")).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{flags:?}: {output:?}");
        assert_holds(&String::from_utf8_lossy(&output.stderr), said);
    }
    let clean = exec(&["--check"], "linarite queue list").output().unwrap();
    assert!(clean.status.success() && clean.stderr.is_empty(), "{clean:?}");
}

#[test]
fn a_check_that_saw_no_request_says_so_and_is_handed_on() {
    let flags = ["--check", "--allow=expired", "--allow=poison-loop", "--chaos=7"];
    let output =
        exec(&flags, "print {LINARITE_CHECK} {LINARITE_ALLOW} {LINARITE_CHAOS}").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "1 expired,poison-loop 7\n");
    assert_holds(&String::from_utf8_lossy(&output.stderr), "no request came");
}

#[test]
fn an_identity_withholds_what_leads_to_a_real_sign_in_and_says_so() {
    let script = "print [{AZURE_CLIENT_SECRET}{IDENTITY_SERVER_THUMBPRINT}{AzureWebJobsStorage}] \
        {AZURE_CLIENT_ID} {AZURE_TOKEN_CREDENTIALS} {no_proxy} {LINARITE_ROLES}";
    let mut command = exec(&["--role", "blob-reader:$web"], script);
    command.env_remove("no_proxy");
    for name in ["AZURE_CLIENT_SECRET", "IDENTITY_SERVER_THUMBPRINT", "AZURE_CLIENT_ID", "NO_PROXY"]
    {
        command.env(name, "mine");
    }
    command.env("AZURE_TOKEN_CREDENTIALS", "dev");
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
        let mut command = exec(&["--tls"], &format!("show {{{variable}}}"));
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
        for before in [None, Some("gone.pem".as_ref())] {
            assert!(count(&bundle(variable, before)) > 100, "{variable}");
        }
    }
}

#[test]
fn a_value_for_a_flag_that_takes_none_is_pointed_out() {
    let output = exec(&["--table", "no-such-program"], "exit 0").output().unwrap();
    assert_eq!(output.status.code(), Some(127));
    assert_holds(&String::from_utf8_lossy(&output.stderr), "the flag before it has no value");
}
