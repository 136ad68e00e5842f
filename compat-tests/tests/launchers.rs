//! How other programs start the server: under Azurite's names, through `exec`, and tied to a pipe.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Output, Stdio},
};

#[cfg(unix)]
use compat_tests::Signal;
use compat_tests::{Client, KEY, Server, actor, binary, command, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTS: &str = "--blobHost 0.0.0.0 --queueHost 0.0.0.0 --tableHost 0.0.0.0";
const FREE_PORTS: &str = "--blobPort 0 --queuePort 0 --tablePort 0";

/// A working directory that holds links with Azurite's names, as the image does.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program =
            self.0.path().join(words.next().unwrap()).with_extension(env::consts::EXE_EXTENSION);
        if !program.exists() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(binary().canonicalize().unwrap(), &program).unwrap();
            // A link would need a privilege.
            #[cfg(windows)]
            fs::copy(binary(), &program).unwrap();
        }
        let mut command = Command::new(program);
        command.args(words).current_dir(&self.0).env_clear();
        // Windows has no sockets without it.
        command.envs(env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command
    }

    /// For [`stop`].
    fn start_stoppable(&self, line: &str) -> Server {
        let mut command = self.command(line);
        Server::spawn_reading(
            command.args(cfg!(windows).then_some("--stop-on-eof")),
            Stdio::piped(),
        )
    }

    fn start(&self, line: &str) -> Server {
        Server::spawn(&mut self.command(line))
    }

    fn has(&self, path: &str) -> bool {
        self.0.path().join(path).exists()
    }
}

/// Asks it to stop, and waits until it has. Only a console can send Windows a signal.
fn stop(server: &mut Server) {
    #[cfg(unix)]
    server.signal(Signal::TERM);
    server.close_input();
    assert!(server.wait().success());
}

/// The port in the ready line that Testcontainers waits for.
fn ready_port(server: &Server, service: &str) -> u16 {
    let rest = server.announced(&format!("{service} service is successfully listening at "));
    rest.split(' ').next().unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

fn azurite_lines(server: &Server) -> Vec<String> {
    server.stdout().lines().filter(|line| line.starts_with("Azurite")).map(Into::into).collect()
}

fn round_trip(client: &Client) {
    client.create_queue("orders");
    client.put("orders", "hello");
    assert_eq!(client.receive("orders", 1, 30)[0].text, "hello");
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn azurite_prints_the_lines_of_three_services_by_link_or_first_argument() {
    for program in ["azurite", "linarite azurite"] {
        let folder = Folder::new();
        let mut server = folder.start_stoppable(&format!("{program} --silent {FREE_PORTS}"));
        let [blob, queue, table] = ["Blob", "Queue", "Table"]
            .map(|service| format!("http://127.0.0.1:{}", ready_port(&server, service)));
        assert_eq!(queue, server.url());
        stop(&mut server);
        assert_eq!(
            azurite_lines(&server).join("\n"),
            format!(
                "Azurite Blob service is starting at {blob}\n\
                 Azurite Blob service is successfully listening at {blob}\n\
                 Azurite Queue service is starting at {queue}\n\
                 Azurite Queue service is successfully listening at {queue}\n\
                 Azurite Table service is starting at {table}\n\
                 Azurite Table service is successfully listening at {table}\n\
                 Azurite Blob service is closing...\n\
                 Azurite Queue service is closing...\n\
                 Azurite Table service is closing...\n\
                 Azurite Blob service successfully closed\n\
                 Azurite Queue service successfully closed\n\
                 Azurite Table service successfully closed"
            )
        );
    }
}

#[test]
fn azurite_queue_words_its_lines_differently() {
    for program in ["azurite-queue", "linarite azurite-queue"] {
        let folder = Folder::new();
        let mut server = folder.start_stoppable(&format!("{program} --queuePort=0"));
        round_trip(&server.client());
        stop(&mut server);
        assert_eq!(
            azurite_lines(&server),
            [
                "Azurite Queue service is starting on 127.0.0.1:0",
                &format!("Azurite Queue service successfully listens on {}", server.url()),
                "Azurite Queue service is closing...",
                "Azurite Queue service successfully closed",
            ]
        );
    }
}

#[test]
fn linarite_does_not_pose_as_azurite() {
    let folder = Folder::new();
    let mut server = folder.start_stoppable("linarite --in-memory --port 0");
    stop(&mut server);
    assert_eq!(azurite_lines(&server), [""; 0]);
}

#[test]
fn a_port_that_is_opened_but_not_served_refuses_everything_with_the_reason() {
    let folder = Folder::new();
    let server = folder.start("linarite --in-memory --port 0 --tablePort 0");
    let text = server.connection_string();
    let port = text.rsplit(':').next().unwrap().split('/').next().unwrap();
    let client = Client::new(port.parse().unwrap());
    for request in [
        client.request("GET", "/Tables"),
        client.request("PUT", "/photos"),
        client.request("PUT", "/photos/large.jpg").body(vec![b'x'; 8 << 20]),
        client.raw("GET", "/_linarite/health"),
    ] {
        let response = request.send().expect_error(501, "NotImplemented");
        assert!(response.element("Message").starts_with("This Linarite serves no tables."));
    }
    server.client().request("GET", "/photos?comp=metadata").send().expect(404);
}

#[test]
fn azurite_blob_opens_the_blob_port_alone_and_has_its_folder_to_itself() {
    let (folder, taken) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let taken = taken.local_addr().unwrap().port();
    let mut server = folder.start_stoppable(&format!(
        "azurite-blob --blobPort 0 --queuePort {taken} --tablePort {taken}"
    ));
    server.client().request("PUT", "/photos?restype=container").send().expect(201);

    let second = folder.command("azurite-queue --queuePort 0").output().unwrap();
    assert_eq!(second.status.code(), Some(1));
    assert!(text(&second.stderr).contains("run one `azurite`"), "{second:?}");

    stop(&mut server);
    assert_eq!(
        azurite_lines(&server),
        [
            "Azurite Blob service is starting on 127.0.0.1:0",
            &format!("Azurite Blob service successfully listens on {}", server.url()),
            "Azurite Blob service is closing...",
            "Azurite Blob service successfully closed",
        ]
    );
}

#[test]
fn a_connection_string_names_a_port_that_is_not_served_and_one_of_0_says_why() {
    let server = Folder::new().start("linarite --in-memory --port 0 --blobPort 0 --tablePort 7");
    let text = server.connection_string();
    assert!(text.ends_with("TableEndpoint=http://127.0.0.1:7/devstoreaccount1;"), "{text}");
    let port =
        text.split_once("BlobEndpoint=http://127.0.0.1:").unwrap().1.split('/').next().unwrap();
    let refusal =
        Client::new(port.parse().unwrap()).request("GET", "?comp=list").send().expect(501);
    assert!(refusal.element("Message").contains("--blob"), "{refusal:?}");
    // Scripts wait for a status below 500.
    let probe = Client::new(port.parse().unwrap()).unsigned().raw("GET", "/").send().expect(400);
    assert!(probe.element("Reason").contains("--blob"), "{probe:?}");
}

#[test]
fn only_azurite_needs_the_blob_port() {
    let (folder, blob) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = format!("{FREE_PORTS} --blobPort {}", blob.local_addr().unwrap().port());
    let output = folder.command(&format!("azurite {ports}")).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), ""));
    assert!(text(&output.stderr).contains("Run as azurite-queue"), "{output:?}");
    for program in ["azurite-queue", "linarite"] {
        round_trip(&folder.start(&format!("{program} --in-memory {ports}")).client());
    }
}

#[test]
fn each_launchers_command_line_serves_and_keeps_data_where_azurite_would() {
    let launchers = [
        ("the image's default", "linarite azurite -l data", Some("data")),
        ("Testcontainers for Java", "linarite azurite", Some(".")),
        ("Testcontainers for .NET and Go", "azurite", Some(".")),
        (
            "Testcontainers for Node",
            "azurite --inMemoryPersistence --extentMemoryLimit 64 --skipApiVersionCheck",
            None,
        ),
        (
            "Testcontainers for Go, in memory",
            "azurite --inMemoryPersistence --extentMemoryLimit 64.000000",
            None,
        ),
        (
            "Aspire",
            "linarite azurite -l data --disableProductStyleUrl --skipApiVersionCheck",
            Some("data"),
        ),
        (
            "all other flags",
            "azurite -s -L --loose --disableTelemetry --location=data --queueKeepAliveTimeout 5 \
             --blobKeepAliveTimeout=5 --tableKeepAliveTimeout 5",
            Some("data"),
        ),
    ];
    for (launcher, line, location) in launchers {
        let folder = Folder::new();
        let server = folder.start(&format!("{line} {HOSTS} {FREE_PORTS}"));
        for service in ["Blob", "Table"] {
            TcpStream::connect(("127.0.0.1", ready_port(&server, service))).expect(launcher);
        }
        round_trip(&Client::new(ready_port(&server, "Queue")));
        let found = ["data", "."].into_iter().find(|at| folder.has(&format!("{at}/__linarite__")));
        assert_eq!(found, location, "{launcher}");
    }
}

#[test]
fn azurite_accounts_replaces_the_development_account() {
    let folder = Folder::new();
    let mut azurite = folder.command(&format!("linarite azurite {FREE_PORTS}"));
    let server = Server::spawn(azurite.env("AZURITE_ACCOUNTS", format!("shop:{KEY}")));
    round_trip(&server.client().with_account("shop", KEY));
    assert!(server.client().request("PUT", "/orders").send().status >= 400);
}

#[test]
fn a_certificate_turns_all_three_ports_to_https() {
    let folder = Folder::new();
    folder.start("linarite --port 0 --tls -l made").kill();
    let server = folder.start(&format!(
        "azurite {FREE_PORTS} --oauth basic \
         --cert made/__linarite__/tls-certificate.pem --key made/__linarite__/tls-key.pem"
    ));
    for service in ["Blob", "Queue", "Table"] {
        server.wait_for_line(&format!("{service} service is successfully listening at https://"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_certificate_that_cannot_be_saved_leaves_nothing_in_the_way_of_the_next_start() {
    let folder = Folder::new();
    // A block of 512 bytes has room for the key, and not for the certificate.
    let script = "ulimit -f 1; exec \"$0\" --port 0 --tls --stop-on-eof";
    let mut limited = Command::new("sh");
    let output = limited
        .args(["-c", script])
        .arg(binary().canonicalize().unwrap())
        .current_dir(&folder.0)
        .output()
        .unwrap();
    assert!(text(&output.stderr).contains("cannot save"), "{output:?}");
    assert!(!folder.has("__linarite__/tls-certificate.part"));
    folder.start("linarite --port 0 --tls");
}

#[test]
fn the_debug_log_may_lie_in_a_workspace_that_does_not_exist_yet() {
    let folder = Folder::new();
    let server = folder.start("azurite-queue --queuePort 0 -s -l new/data -d new/data/debug.log");
    server.client().create_queue("orders");
    wait_until("the request in the debug log", || {
        let log = fs::read_to_string(folder.0.path().join("new/data/debug.log")).unwrap();
        log.contains("/orders").then_some(())
    });
    folder.start("azurite-queue --queuePort 0 -d here.log");
    assert!(folder.has("here.log"));
}

#[test]
fn a_wrong_command_line_fails_and_names_the_flag() {
    for (flags, named) in [
        ("--queuePrt 0", "--queuePrt"),
        ("--debug", "--debug"),
        ("--inMemoryPersistence --location data", "--location"),
    ] {
        let output = Folder::new().command(&format!("azurite {FREE_PORTS} {flags}")).output();
        let output = output.unwrap();
        assert!(!output.status.success() && text(&output.stderr).contains(named), "{output:?}");
    }
}

/// A child whose input is a pipe, which closes when this is dropped.
struct Piped(Child);

impl Piped {
    /// Also returns the port at the end of the child's first line.
    fn start(command: &mut Command) -> (Self, u16) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (Self(child), line.rsplit(':').next().unwrap().parse().unwrap())
    }

    fn status(&mut self) -> Option<i32> {
        wait_until("the process to exit", || self.0.try_wait().unwrap()).code()
    }
}

#[test]
fn stop_on_eof_serves_until_the_input_closes() {
    let (mut server, port) =
        Piped::start(command().args(["--in-memory", "--port=0", "--stop-on-eof"]));
    server.0.stdin.as_ref().unwrap().write_all(b"input is not an end\n").unwrap();
    round_trip(&Client::new(port));
    drop(server.0.stdin.take());
    assert_eq!(server.status(), Some(0));
}

#[cfg(unix)]
#[test]
fn stop_on_eof_still_heeds_a_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let (mut server, _) =
            Piped::start(command().args(["--in-memory", "--port=0", "--stop-on-eof"]));
        rustix::process::kill_process(rustix::process::Pid::from_child(&server.0), signal).unwrap();
        assert_eq!(server.status(), Some(0));
    }
}

#[test]
fn ready_json_is_one_line_that_says_where_the_server_is() {
    let mut command = command();
    command.args(["--in-memory", "--port=0", "--silent", "--stop-on-eof", "--ready-json"]);
    let mut server = Piped(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let ready: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
    let port = ready["url"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
    round_trip(&Client::new(port));
    let url = format!("http://127.0.0.1:{port}");
    let queue = format!("{url}/devstoreaccount1");
    let connection_string = format!(
        "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;AccountKey={KEY};\
         BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;QueueEndpoint={queue};\
         TableEndpoint=http://127.0.0.1:10002/devstoreaccount1;"
    );
    let expected = json!({
        "url": url,
        "connectionString": connection_string,
        "endpoints": {"queue": queue},
        "controlToken": null,
        "certificate": null,
        "environment": {},
    });
    assert_eq!(ready, expected);
    drop(server.0.stdin.take());
    assert!(lines.next().is_none());
}

#[test]
fn ready_json_holds_what_start_up_made_and_no_private_key() {
    let folder = Folder::new();
    let flags = "--port=0 --stop-on-eof --ready-json --tls \
                 --connection-string AccountName=shop;AccountKey=c2VjcmV0";
    let output = folder.command(&format!("linarite {flags}")).output().unwrap();
    let ready: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(!ready.to_string().contains("c2VjcmV0"), "{ready}");
    assert!(ready["url"].as_str().unwrap().starts_with("https://"), "{ready}");
    assert!(ready["controlToken"].is_string(), "{ready}");
    assert!(folder.has(ready["certificate"].as_str().unwrap()), "{ready}");
}

fn exec(flags: &[&str], script: &str) -> Command {
    let mut command = command();
    command.arg("exec").args(flags).arg("--").arg(actor()).arg(script);
    command
}

#[test]
fn exec_serves_a_seeded_emulator_while_the_command_runs() {
    let folder = TempDir::new().unwrap();
    let mut command = exec(&["--queue", "seeded"], "print {LINARITE_URL}; exit {line}");
    let (mut exec, port) = Piped::start(command.current_dir(&folder));
    round_trip(&Client::new(port));
    assert_eq!(Client::new(port).count("seeded"), 0);
    exec.0.stdin.as_ref().unwrap().write_all(b"7\n").unwrap();
    assert_eq!(exec.status(), Some(7));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn exec_sets_its_variables_and_prints_nothing_of_its_own() {
    let script = "print {LINARITE_URL} {AZURE_STORAGE_CONNECTION_STRING} {AzureWebJobsStorage}";
    let Output { status, stdout, stderr } = exec(&[], script).output().unwrap();
    assert_eq!((status.code(), text(&stderr)), (Some(0), ""));
    let [url, standard, functions] = text(&stdout).split_whitespace().collect::<Vec<_>>()[..]
    else {
        panic!("{}", text(&stdout))
    };
    assert!(standard.contains(&format!("QueueEndpoint={url}/devstoreaccount1")), "{standard}");
    assert_eq!(standard, functions);
}

#[test]
fn exec_ignores_the_variables_that_place_a_lasting_server() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = exec(&[], "print {LINARITE_URL}");
    command.env("LINARITE_PORT", taken.local_addr().unwrap().port().to_string());
    let output = command.env("LINARITE_HOST", "::1").env("LINARITE_LOCATION", "data").output();
    assert!(text(&output.unwrap().stdout).starts_with("http://127.0.0.1:"));
}

#[test]
fn exec_hands_over_its_certificate_and_then_deletes_it() {
    let script = "show {LINARITE_CERTIFICATE}; warn {LINARITE_CERTIFICATE}";
    let output = exec(&["--tls"], script).output().unwrap();
    assert!(output.status.success() && text(&output.stdout).contains("CERTIFICATE"), "{output:?}");
    assert!(!fs::exists(text(&output.stderr).trim()).unwrap());
}

#[test]
fn exec_leaves_the_commands_own_flags_alone() {
    let arguments = ["print {arguments}", "--port", "x", "--help"];
    let output = command().arg("exec").arg(actor()).args(arguments).output().unwrap();
    assert_eq!(text(&output.stdout), "[--port][x][--help]\n");
}

#[cfg(unix)]
#[test]
fn exec_passes_signals_on_and_exits_as_a_shell_would() {
    for signal in [Signal::TERM, Signal::HUP, Signal::USR1] {
        let (mut exec, _) = Piped::start(&mut exec(&[], "print {LINARITE_URL}; exit {line}"));
        rustix::process::kill_process(rustix::process::Pid::from_child(&exec.0), signal).unwrap();
        assert_eq!(exec.status(), Some(128 + signal.as_raw()));
    }
}

#[test]
fn exec_names_a_command_that_it_cannot_run() {
    for (program, status) in [("./no-such-program", 127), ("./Cargo.toml", 126)] {
        let output = command().args(["exec", "--", program]).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains(&format!("cannot run {program}")), "{output:?}");
    }
}

#[test]
fn under_azurites_names_stray_words_are_named_and_ignored() {
    let flags = format!("--inMemoryPersistence {FREE_PORTS}");
    for (line, word) in [
        ("azurite start", "start"),
        ("azurite-queue --loose true -s", "true"),
        ("linarite azurite --silent=true", "=true"),
        ("linarite docker-entrypoint.sh azurite", "docker-entrypoint.sh"),
        ("azurite -Ld debug.log now", "now"),
    ] {
        let server = Folder::new().start(&format!("{line} {flags}"));
        server.wait_for_line(&format!("ignoring {word:?}"));
        server.client().create_queue("orders");
        assert_eq!(server.stderr().matches("ignoring").count(), 1);
    }
    let strict =
        command().args(["--in-memory", "--port=0", "--stop-on-eof", "start"]).output().unwrap();
    assert_eq!(strict.status.code(), Some(2));
}
