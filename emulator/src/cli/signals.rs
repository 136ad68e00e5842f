//! Signals and process limits: the command line's platform-specific part.

pub(crate) use self::platform::*;

#[cfg(unix)]
mod platform {
    use std::{
        fs::File,
        future, io,
        os::unix::process::ExitStatusExt,
        process::{Command, ExitStatus},
        sync::Arc,
        thread,
        time::{Duration, Instant},
    };

    use rustix::{
        process::{Pid, Resource, Signal, getpgid, getppid, getrlimit, kill_process, setrlimit},
        termios::tcgetpgrp,
    };
    use signal_hook::{
        iterator::{SignalsInfo, exfiltrator::WithOrigin},
        low_level::siginfo::{Cause, Origin},
    };
    use tokio::sync::mpsc;

    const STOP: [Signal; 2] = [Signal::INT, Signal::TERM];
    /// How long a parent, such as the npm launcher, may take to pass on a signal that we both got.
    const ECHO: Duration = Duration::from_secs(1);

    /// Catches signals from its creation on.
    pub(crate) struct Signals(mpsc::Receiver<Origin>);

    impl Signals {
        /// SIGINT and SIGTERM even if ignored: scripts stop a background Azurite with either.
        pub(crate) fn stop_server() -> io::Result<Self> {
            Self::catch(STOP.map(Signal::as_raw).into())
        }

        /// The requests to stop, SIGINT and SIGTERM, unless ignored.
        pub(crate) fn stop() -> io::Result<Self> {
            Self::catch(not_ignored(&STOP))
        }

        /// All that a wrapper should pass on to its command, unless ignored.
        pub(crate) fn all() -> io::Result<Self> {
            Self::catch(not_ignored(&[
                Signal::INT,
                Signal::TERM,
                Signal::HUP,
                Signal::QUIT,
                Signal::USR1,
                Signal::USR2,
            ]))
        }

        fn catch(numbers: Vec<i32>) -> io::Result<Self> {
            let mut caught = SignalsInfo::<WithOrigin>::new(numbers)?;
            let (sender, receiver) = mpsc::channel(1);
            thread::Builder::new().spawn(move || {
                let mut last_direct = None;
                for origin in &mut caught {
                    if !is_from_parent(&origin) {
                        last_direct = Some((origin.signal, Instant::now()));
                    } else if last_direct
                        .is_some_and(|(signal, at)| signal == origin.signal && at.elapsed() < ECHO)
                    {
                        continue;
                    }
                    sender.blocking_send(origin).ok();
                }
            })?;
            Ok(Self(receiver))
        }

        pub(crate) async fn next(&mut self) -> Origin {
            match self.0.recv().await {
                Some(origin) => origin,
                None => future::pending().await,
            }
        }
    }

    fn is_from_parent(origin: &Origin) -> bool {
        origin.process.is_some_and(|sender| sender.pid == Pid::as_raw(getppid()))
    }

    /// Catching an ignored signal would undo `nohup`, for our children too. `sigaction` is unsafe,
    /// so this asks a shell, which cannot trap a signal that it inherits as ignored.
    fn not_ignored(signals: &[Signal]) -> Vec<i32> {
        const NAME_IGNORED: &str =
            r#"for n; do got=; trap got=1 "$n"; kill "-$n" $$; [ "$got" ] || echo "$n"; done"#;
        let numbers = signals.iter().map(|signal| signal.as_raw());
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", NAME_IGNORED, "sh"]).args(numbers.clone().map(|n| n.to_string()));
        let ignored = shell.env_clear().output().map(|output| output.stdout).unwrap_or_default();
        let ignored = String::from_utf8_lossy(&ignored);
        numbers.filter(|number| ignored.lines().all(|line| line.parse() != Ok(*number))).collect()
    }

    /// Sends a child the signal, unless it came from the keyboard and so has reached it already.
    pub(crate) fn pass_on(origin: &Origin, child: &mut tokio::process::Child) {
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let (Some(pid), Some(signal)) = (pid, Signal::from_named_raw(origin.signal)) else {
            return;
        };
        let typed = [Signal::INT, Signal::QUIT].contains(&signal)
            && !matches!(origin.cause, Cause::Sent(_))
            && File::open("/dev/tty").is_ok_and(|tty| tcgetpgrp(tty) == getpgid(Some(pid)));
        if !typed {
            kill_process(pid, signal).ok();
        }
    }

    /// A child's exit status as a shell reports it.
    pub(crate) fn shell_status(status: ExitStatus) -> i32 {
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
    }

    /// Allows as many connections as the system does, and makes a file size limit fail the
    /// write that passes it rather than end the process.
    pub(crate) fn prepare_to_serve() {
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        setrlimit(Resource::Nofile, files).ok();
        signal_hook::flag::register(Signal::XFSZ.as_raw(), Arc::default()).ok();
    }
}

#[cfg(windows)]
mod platform {
    use std::{io, process::ExitStatus};

    use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

    /// Ctrl-C, Ctrl-Break, or the closing of the console.
    pub(crate) struct Signal;

    pub(crate) struct Signals(CtrlC, CtrlBreak, CtrlClose);

    impl Signals {
        pub(crate) fn stop() -> io::Result<Self> {
            Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
        }

        pub(crate) fn stop_server() -> io::Result<Self> {
            Self::stop()
        }

        pub(crate) fn all() -> io::Result<Self> {
            Self::stop()
        }

        pub(crate) async fn next(&mut self) -> Signal {
            tokio::select! {
                _ = self.0.recv() => Signal,
                _ = self.1.recv() => Signal,
                _ = self.2.recv() => Signal,
            }
        }
    }

    /// The console has sent it to the child as well.
    pub(crate) fn pass_on(_: &Signal, _: &mut tokio::process::Child) {}

    pub(crate) fn shell_status(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }

    pub(crate) fn prepare_to_serve() {}
}
