//! Process groups and `#!` lines.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    process::{ExitStatus, Stdio},
};

use anyhow::{Context, ensure};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process_group},
};
use tokio::process::{Child, Command};

/// As much of a `#!` line as Linux reads.
const HEAD_BYTES: u64 = 256;
pub(super) const NOT_EXECUTABLE: &str =
    "the file must be executable and be named by a path, such as ./handler";

/// The leader of a new process group. If it still runs when dropped, the group is killed.
pub(in crate::trigger) struct Group {
    leader: Child,
    watchdog: Option<Child>,
}

impl Group {
    pub(in crate::trigger) fn spawn(mut command: Command) -> io::Result<Self> {
        Ok(Self { leader: command.process_group(0).spawn()?, watchdog: None })
    }

    /// Also killed when we end, even by `kill -9`: a member waits for the end of a pipe of ours.
    pub(in crate::trigger) fn spawn_tied(command: Command) -> io::Result<Self> {
        let mut group = Self::spawn(command)?;
        group.watchdog = group.leader.id().and_then(|leader| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", "read -r _; kill -s KILL 0"]).process_group(leader.cast_signed());
            shell.stdin(Stdio::piped()).spawn().ok()
        });
        Ok(group)
    }

    /// Waits for the leader alone.
    pub(in crate::trigger) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.leader.wait().await
    }

    /// Kills what is left of the group, and waits for its leader.
    pub(in crate::trigger) async fn end(mut self) {
        self.kill();
        self.wait().await.ok();
    }

    /// There is an id only until the leader is reaped, so it cannot be another process's.
    fn kill(&self) {
        if let Some(group) = self.leader.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Whether the standard output or error that children inherit has lost its reader.
pub(in crate::trigger) fn output_is_closed() -> bool {
    let (out, error) = (io::stdout(), io::stderr());
    let mut both = [PollFd::new(&out, PollFlags::OUT), PollFd::new(&error, PollFlags::OUT)];
    poll(&mut both, Some(&Timespec::default())).is_ok()
        && both.iter().any(|end| end.revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

/// Learning this by running the script would cost a message one of its attempts.
pub(super) fn check_interpreter(program: &Path) -> anyhow::Result<()> {
    let mut head = Vec::new();
    let read = File::open(program).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    // A binary need not be readable to run.
    if read.is_err() || head.contains(&0) {
        return Ok(());
    }
    let head = String::from_utf8_lossy(&head);
    let line = head.split('\n').next().and_then(|line| line.strip_prefix("#!"));
    let line = line.context("the script does not begin with a line such as #!/bin/sh")?;
    ensure!(!line.ends_with('\r'), "its #! line ends in CR LF; save the script with LF");
    let interpreter = match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["/usr/bin/env", name] if !name.starts_with('-') => name,
        [name, ..] => name,
        [] => "",
    };
    ensure!(which::which(interpreter).is_ok(), "its interpreter {interpreter:?} is missing");
    Ok(())
}
