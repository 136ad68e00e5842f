//! A server, a scratch folder, and commands that run in that folder against that server.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Instant,
};

use compat_tests::{ACCOUNT, Client, KEY, PATIENCE, Server, actor, command, wait_until};
#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sysinfo::{ProcessStatus, ProcessesToUpdate, System};
use tempfile::{NamedTempFile, TempDir};

/// A handler that notes its message and its process id, then waits while the file `hold` exists.
/// Since that file goes with the folder, no handler outlives its test.
pub(crate) const HELD: &str = "note pids {pid}; note started {input}; hold hold";
pub(crate) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// How the platform words what a process ended with.
pub(crate) const EXIT: &str = if cfg!(windows) { "exit code" } else { "exit status" };
pub(crate) const SCRIPTED_HANDLER: &str = include_str!("scripted_handler.py");

pub(crate) struct Scene {
    pub(crate) server: Server,
    pub(crate) client: Client,
    folder: TempDir,
}

impl Scene {
    /// With the queue `orders`, which holds these messages.
    pub(crate) fn with(texts: &[&str]) -> Self {
        let scene = Self::on(Server::start(&["--in-memory", "--silent", "--queue", "orders"]));
        for text in texts {
            scene.client.put("orders", text);
        }
        scene
    }

    pub(crate) fn on(server: Server) -> Self {
        Self { client: server.client(), server, folder: TempDir::with_prefix("my café ").unwrap() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// The whole lines that a file holds so far.
    pub(crate) fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter_map(|line| Some(line.strip_suffix('\n')?.into()))
            .collect()
    }

    #[track_caller]
    pub(crate) fn wait_for_lines(&self, name: &str, count: usize) -> Vec<String> {
        let enough = |lines: &Vec<_>| lines.len() >= count;
        wait_until(&format!("{count} lines in {name}"), || Some(self.lines(name)).filter(enough))
    }

    /// What the scripted handler has recorded.
    pub(crate) fn calls(&self) -> Vec<Value> {
        self.lines("calls.jsonl").iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `linarite`, with arguments that are separated by spaces. `ACTOR` stands for that program.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = command();
        command
            .args(
                arguments
                    .split_whitespace()
                    .map(|word| if word == "ACTOR" { actor() } else { word.into() }),
            )
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_remove("AzureWebJobsStorage")
            .env("AZURE_STORAGE_CONNECTION_STRING", self.server.connection_string());
        command
    }

    pub(crate) fn start(&self, arguments: &str) -> Process {
        Process::start(&mut self.command(arguments))
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).wait()
    }

    #[track_caller]
    pub(crate) fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Ended {
        self.write("input", input);
        run(self.command(arguments).stdin(fs::File::open(self.path("input")).unwrap()))
    }

    /// Starts a trigger on `orders` whose handler is the actor with this script.
    pub(crate) fn trigger(&self, flags: &str, script: &str) -> Process {
        let arguments = format!("trigger orders --max-polling-interval 100ms {flags} -- ACTOR");
        Process::start(self.command(&arguments).arg(script))
    }

    /// The texts of the first visible messages.
    pub(crate) fn texts(&self, queue: &str) -> Vec<String> {
        self.client.peek(queue).into_iter().map(|message| message.text).collect()
    }

    pub(crate) fn get(&self, path: &str) -> Value {
        self.client.control("GET", &format!("/accounts/{ACCOUNT}/{path}")).send().expect(200).json()
    }

    /// All messages as the control API shows them, hidden ones too.
    pub(crate) fn messages(&self, queue: &str) -> Vec<Value> {
        let page = self.get(&format!("queues/{queue}/messages?limit=1000"));
        page["messages"].as_array().unwrap().clone()
    }

    /// How many of the latest 1,000 requests were for this operation.
    pub(crate) fn requests(&self, operation: &str) -> usize {
        let log = self.get("requests");
        log["requests"].as_array().unwrap().iter().filter(|r| r["operation"] == operation).count()
    }

    #[track_caller]
    pub(crate) fn wait_for_requests(&self, operation: &str, more: usize) {
        let wanted = self.requests(operation) + more;
        wait_until(operation, || (self.requests(operation) >= wanted).then_some(()));
    }

    pub(crate) fn advance(&self, span: &str) {
        let request = self.client.control("POST", &format!("/accounts/{ACCOUNT}/clock"));
        request.json(&json!({"advance": span})).send().expect(200);
    }

    pub(crate) fn fault(&self, rule: &Value) {
        let request = self.client.control("POST", &format!("/accounts/{ACCOUNT}/faults"));
        request.json(rule).send().expect(201);
    }

    pub(crate) fn clear_faults(&self) {
        self.client.control("DELETE", &format!("/accounts/{ACCOUNT}/faults")).send().expect(204);
    }
}

#[track_caller]
pub(crate) fn run(command: &mut Command) -> Ended {
    Process::start(command).wait()
}

/// A running command, killed when dropped. It writes to files, as its children may outlive it.
pub(crate) struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into()
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Ends it with Ctrl-C, and expects success. On Windows, where only a console can send that,
    /// it is killed.
    #[track_caller]
    pub(crate) fn stop(self) -> Ended {
        #[cfg(unix)]
        self.signal(Signal::INT);
        if cfg!(unix) { self.wait().exits(0) } else { self.kill() }
    }

    pub(crate) fn kill(mut self) -> Ended {
        self.child.kill().unwrap();
        self.wait()
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, needle: &str) {
        let holds = |file: &NamedTempFile| read(file.path()).contains(needle);
        wait_while_logging(&self.stderr, needle, || holds(&self.stdout) || holds(&self.stderr));
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Ended {
        let ended = || self.child.try_wait().unwrap().is_some();
        wait_while_logging(&self.stderr, "the command to end", ended);
        let (stdout, stderr) = (read(self.stdout.path()), read(self.stderr.path()));
        Ended { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

/// Each new line in the log renews the patience, since a run has many steps on a busy machine.
#[track_caller]
fn wait_while_logging(log: &NamedTempFile, what: &str, mut done: impl FnMut() -> bool) {
    let (start, length) = (Instant::now(), || log.as_file().metadata().unwrap().len());
    while !done() {
        assert!(start.elapsed() < 10 * PATIENCE, "timed out waiting for {what}");
        let before = length();
        wait_until(what, || (done() || length() > before).then_some(()));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprint!("{}", read(self.stderr.path()));
        }
        #[cfg(unix)]
        if thread::panicking() {
            // Asked twice, a host ends its handlers, which a kill would leave running.
            let start = Instant::now();
            while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
                kill_process(Pid::from_child(&self.child), Signal::TERM).ok();
                thread::sleep(std::time::Duration::from_millis(50));
            }
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that standard error holds this text.
    #[track_caller]
    pub(crate) fn says(self, needle: &str) -> Self {
        assert!(self.stderr.contains(needle), "no {needle:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }
}

/// A port on which nothing listens. Its open connection keeps the system from handing it to
/// another test, while a server that asks for it by number still gets it.
pub(crate) struct Vacant {
    pub(crate) port: u16,
    _connection: [TcpStream; 2],
}

impl Vacant {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let near = TcpStream::connect(address).unwrap();
        Self { port: address.port(), _connection: [near, listener.accept().unwrap().0] }
    }

    pub(crate) fn connection_string(&self) -> String {
        let endpoint = format!("http://127.0.0.1:{}/{ACCOUNT}", self.port);
        format!("AccountName={ACCOUNT};AccountKey={KEY};QueueEndpoint={endpoint}")
    }

    pub(crate) fn blob_endpoint(&self) -> String {
        format!("BlobEndpoint=http://127.0.0.1:{}/{ACCOUNT}", self.port)
    }
}

/// Waits until a process is gone, or is a zombie that nobody has reaped.
#[track_caller]
pub(crate) fn wait_for_end_of(pid: &str) {
    let pid = pid.parse().unwrap();
    wait_until(&format!("the end of process {pid}"), || {
        let mut system = System::new();
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        system.process(pid).is_none_or(|it| it.status() == ProcessStatus::Zombie).then_some(())
    });
}

/// The texts `000`, `001` and so on, which sort as they count.
pub(crate) fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{number:03}")).collect()
}

pub(crate) fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}
