//! Signals and process limits: the command line's platform-specific part.

pub(crate) use self::platform::*;

#[cfg(unix)]
mod platform {
    use std::{
        future::poll_fn, io, os::unix::process::ExitStatusExt, process::ExitStatus, task::Poll,
    };

    pub(crate) use rustix::process::Signal;
    use rustix::process::{Pid, Resource, getpgrp, getrlimit, kill_process, setrlimit};
    use tokio::signal::unix::{self, SignalKind};

    /// Catches signals from its creation on.
    pub(crate) struct Signals(Vec<(Signal, unix::Signal)>);

    impl Signals {
        /// The requests to stop: SIGINT and SIGTERM.
        pub(crate) fn stop() -> io::Result<Self> {
            Self::catch(&[Signal::INT, Signal::TERM])
        }

        /// All that a wrapper should pass on to its command.
        pub(crate) fn all() -> io::Result<Self> {
            Self::catch(&[
                Signal::INT,
                Signal::TERM,
                Signal::HUP,
                Signal::QUIT,
                Signal::USR1,
                Signal::USR2,
            ])
        }

        fn catch(signals: &[Signal]) -> io::Result<Self> {
            let catch = |&signal: &Signal| {
                Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?))
            };
            signals.iter().map(catch).collect::<Result<_, _>>().map(Self)
        }

        pub(crate) async fn next(&mut self) -> Signal {
            poll_fn(|context| {
                let caught = self.0.iter_mut().find_map(|(signal, stream)| {
                    stream.poll_recv(context).is_ready().then_some(*signal)
                });
                caught.map_or(Poll::Pending, Poll::Ready)
            })
            .await
        }
    }

    /// Sends a child the signal, unless it came from the keyboard and so has reached it already.
    pub(crate) fn pass_on(signal: Signal, child: &mut tokio::process::Child) {
        let in_foreground = rustix::termios::tcgetpgrp(io::stdin()) == Ok(getpgrp());
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed()))
            && !(in_foreground && [Signal::INT, Signal::QUIT].contains(&signal))
        {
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
        Signals::catch(&[Signal::XFSZ]).ok();
    }
}

#[cfg(windows)]
mod platform {
    use std::{io, process::ExitStatus};

    /// Ctrl-C, the one signal there is.
    pub(crate) struct Signal;

    pub(crate) struct Signals(tokio::signal::windows::CtrlC);

    impl Signals {
        pub(crate) fn stop() -> io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub(crate) fn all() -> io::Result<Self> {
            Self::stop()
        }

        pub(crate) async fn next(&mut self) -> Signal {
            self.0.recv().await;
            Signal
        }
    }

    /// The console has sent Ctrl-C to the child as well.
    pub(crate) fn pass_on(_: Signal, _: &mut tokio::process::Child) {}

    pub(crate) fn shell_status(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }

    pub(crate) fn prepare_to_serve() {}
}
