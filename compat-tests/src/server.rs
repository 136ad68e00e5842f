//! Runs the real binary as a child process.

use std::env;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::Client;

/// The longest wait for anything. Generous, because only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The flags that serve Blob on a free port, and keep Table's endpoint off its usual one.
pub const WITH_BLOB: [&str; 5] = ["--blob", "--blobPort", "0", "--tablePort", "0"];
/// The same for Table.
pub const WITH_TABLE: [&str; 5] = ["--table", "--blobPort", "0", "--tablePort", "0"];

fn built(name: &str) -> PathBuf {
    let mut folder = env::current_exe().expect("the path of this executable");
    folder.pop();
    if folder.ends_with("deps") || folder.ends_with("examples") {
        folder.pop();
    }
    folder.join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// The scripted program of `bin/actor.rs`.
pub fn actor() -> PathBuf {
    built("actor")
}

/// The binary under test: `LINARITE_BIN`, or the one that Cargo built beside this executable.
pub fn binary() -> PathBuf {
    let path = env::var_os("LINARITE_BIN").map_or_else(|| built("linarite"), PathBuf::from);
    assert!(
        path.is_file(),
        "no binary at {}: run `cargo build` first, or set LINARITE_BIN",
        path.display()
    );
    path
}

/// A command for [`binary`] that inherits none of the caller's emulator settings.
pub fn command() -> Command {
    #[cfg(unix)]
    heed_signals();
    let mut command = Command::new(binary());
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|n| n.starts_with("LINARITE_") || n.starts_with("AZURITE_")) {
            command.env_remove(name);
        }
    }
    command
}

/// Under `nohup` or `&`, children would inherit ignored signals. A caught one is not inherited.
#[cfg(unix)]
fn heed_signals() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for signal in [crate::Signal::INT, crate::Signal::HUP] {
            signal_hook::flag::register_conditional_default(signal.as_raw(), Arc::new(true.into()))
                .expect("the signal can be caught");
        }
    });
}

/// Polls until `probe` gives a value; panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_until<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(probe) else { panic!("timed out waiting for {what}") };
    value
}

fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let value = probe();
        if value.is_some() || Instant::now() > deadline {
            return value;
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// A running `linarite`, killed when dropped.
pub struct Server {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    url: String,
}

impl Server {
    /// Starts a server that keeps nothing on disk.
    pub fn in_memory() -> Self {
        Self::start(&["--in-memory"])
    }

    /// Starts `linarite --port 0 ARGS`.
    pub fn start(args: &[&str]) -> Self {
        Self::start_with_env(args, &[])
    }

    /// Starts `linarite --port 0 ARGS` with further environment variables.
    pub fn start_with_env(args: &[&str], env: &[(&str, &str)]) -> Self {
        Self::spawn(command().args(["--port", "0"]).args(args).envs(env.iter().copied()))
    }

    /// Runs a command, usually made by [`command`], and waits until it says that it listens.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_reading(command, Stdio::null())
    }

    /// The same, with this as its standard input.
    pub fn spawn_reading(command: &mut Command, input: Stdio) -> Self {
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the server starts");
        let stdout = Capture::drain(child.stdout.take().expect("stdout is piped"));
        let stderr = Capture::drain(child.stderr.take().expect("stderr is piped"));
        let mut server = Self { child, stdout, stderr, url: String::new() };
        server.url = server.announced(" is listening on ");
        server
    }

    /// Scheme, host and port, such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The port that the server picked.
    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().and_then(|port| port.parse().ok()).expect("a port in the URL")
    }

    /// The first connection string that the server printed.
    pub fn connection_string(&self) -> String {
        self.announced("Connection string: ")
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// A client for the development account.
    pub fn client(&self) -> Client {
        Client::new(self.port())
    }

    /// The same on the Blob port, of a server that was started with [`WITH_BLOB`].
    pub fn blob_client(&self) -> Client {
        let url = self.announced("Blob: ");
        Client::new(url.rsplit(':').next().and_then(|port| port.parse().ok()).expect("a port"))
    }

    /// The same on the Table port, of a server that was started with [`WITH_TABLE`].
    pub fn table_client(&self) -> Client {
        let url = self.announced("Table: ");
        Client::for_tables(
            url.rsplit(':').next().and_then(|port| port.parse().ok()).expect("a port"),
        )
    }

    /// The standard output so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// The standard error so far.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for a line holding `needle` on either stream, and returns that line.
    #[track_caller]
    pub fn wait_for_line(&self, needle: &str) -> String {
        let found = poll(|| {
            // Checked before the search, so that the last lines of a dying server are not missed.
            let ended = self.stdout.ended() && self.stderr.ended();
            let line = self.stdout.find(needle).or_else(|| self.stderr.find(needle));
            (line.is_some() || ended).then_some(line)
        });
        let Some(line) = found.flatten() else {
            panic!(
                "no line with {needle:?}\nstdout:\n{}\nstderr:\n{}",
                self.stdout(),
                self.stderr()
            )
        };
        line
    }

    /// Waits for a line holding `label`, and returns what follows the label.
    #[track_caller]
    pub fn announced(&self, label: &str) -> String {
        let line = self.wait_for_line(label);
        line.split_once(label).expect("the line holds the label").1.trim().to_owned()
    }

    /// Ends the process as `kill -9` does, and waits until it is gone.
    pub fn kill(&mut self) {
        self.child.kill().expect("the server can be killed");
        self.child.wait().expect("the server can be awaited");
    }

    /// Closes an input that is a pipe.
    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Sends a signal without waiting for its effect.
    #[cfg(unix)]
    pub fn signal(&self, signal: crate::Signal) {
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, signal).expect("the server takes signals");
    }

    /// Waits for the process to exit and for the end of its output.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let status = wait_until("the server to exit", || self.child.try_wait().expect("a status"));
        wait_until("its output to end", || {
            (self.stdout.ended() && self.stderr.ended()).then_some(())
        });
        status
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Either call may fail because the process has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprint!("{}", self.stderr());
        }
    }
}

/// Reads a pipe to its end, so that the server never blocks on a full one.
struct Capture {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn drain(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let sink = Arc::clone(&text);
        let reader = thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let mut sink = sink.lock().expect("no holder panics");
                sink.push_str(&String::from_utf8_lossy(&line));
                sink.push('\n');
            }
        });
        Self { text, reader }
    }

    fn text(&self) -> String {
        self.text.lock().expect("no holder panics").clone()
    }

    fn find(&self, needle: &str) -> Option<String> {
        self.text().lines().find(|line| line.contains(needle)).map(str::to_owned)
    }

    fn ended(&self) -> bool {
        self.reader.is_finished()
    }
}
