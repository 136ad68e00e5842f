//! Job objects, and the files that Windows can start.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    process::ExitStatus,
};

use anyhow::ensure;
use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::Command;

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
pub(super) const NOT_EXECUTABLE: &str = "Windows starts only programs and .cmd or .bat files; \
    name the interpreter first, as in `python handler.py` or `pwsh -File handler.ps1`";

/// A process in a job of its own. Windows kills the job once it is dropped or we end.
pub(in crate::trigger) struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub(in crate::trigger) fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        command.wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(KillOnDrop).wrap(JobObject);
        command.spawn().map(Self)
    }

    pub(in crate::trigger) fn spawn_tied(command: Command) -> io::Result<Self> {
        Self::spawn(command)
    }

    /// Waits for the first process alone.
    pub(in crate::trigger) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// Kills what is left of the job, and waits until it is gone.
    pub(in crate::trigger) async fn end(mut self) {
        if self.0.start_kill().is_ok() {
            self.0.wait().await.ok();
        }
    }
}

/// Windows tells this only to a write.
pub(in crate::trigger) fn output_is_closed() -> bool {
    false
}

/// Learning this by running the script would cost a message one of its attempts.
pub(super) fn check_interpreter(program: &Path) -> anyhow::Result<()> {
    if super::is_batch_file(program) {
        return Ok(());
    }
    // The Store's aliases, such as python.exe, run though they cannot be opened.
    let Ok(mut file) = File::open(program) else { return Ok(()) };
    let mut magic = [0; 2];
    ensure!(file.read_exact(&mut magic).is_ok() && &magic == b"MZ", NOT_EXECUTABLE);
    Ok(())
}
