//! Keeps a worker's process running, without knowing how it is called.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use super::transport::{Connection, Transport};
use crate::{client::console::note, trigger::process::Group};

/// Exits with no call in between. A message that crashes the handler does not count, so that it
/// reaches the poison queue instead of ending the host.
const MAX_IDLE_EXITS: u32 = 3;
/// How long after a broken call the process may take to be seen dead.
const EXIT_GRACE: Duration = Duration::from_secs(1);

/// One life of the process.
#[derive(Clone)]
pub(super) struct Start {
    number: u64,
    pub(super) connection: Connection,
}

enum State {
    Starting,
    Ready(Start),
    GivenUp,
}

impl State {
    fn is(&self, start: &Start) -> bool {
        matches!(self, Self::Ready(current) if current.number == start.number)
    }
}

pub(super) struct Supervisor {
    pub(super) transport: Transport,
    state: watch::Sender<State>,
    idle_exits: AtomicU32,
    /// How the last life ended, in words that follow the process's name.
    last_end: Mutex<String>,
}

impl Supervisor {
    pub(super) fn new(transport: Transport) -> Self {
        let state = watch::Sender::new(State::Starting);
        Self { transport, state, idle_exits: 0.into(), last_end: Mutex::default() }
    }

    /// Keeps the process running, and returns why that failed. Dropping this ends the process.
    pub(super) async fn supervise(&self) -> anyhow::Error {
        let mut number = 0;
        loop {
            number += 1;
            if let Err(error) = self.run_once(number).await {
                self.state.send_replace(State::GivenUp);
                let Self { transport, .. } = self;
                return error.context(format!(
                    "{} {}",
                    transport.noun(),
                    transport.program().display()
                ));
            }
        }
    }

    async fn run_once(&self, number: u64) -> anyhow::Result<()> {
        let (command, ready) = self.transport.prepare()?;
        let mut group = Group::spawn_tied(command).context("cannot be started")?;
        let served = async {
            let start = Start { number, connection: ready.await? };
            self.state.send_replace(State::Ready(start.clone()));
            self.ended(&start).await;
            anyhow::Ok(())
        };
        let exit = tokio::select! {
            status = group.wait() => Some(status?),
            condemned = served => condemned.map(|()| None)?,
        };
        if let Some(status) = exit {
            *self.last_end.lock() = format!("ended with {status}");
            self.state.send_replace(State::Starting);
            let exits = self.idle_exits.fetch_add(1, Relaxed) + 1;
            ensure!(exits < MAX_IDLE_EXITS, "ended {exits} times in a row, last with {status}");
        }
        // Or the next one might find its port taken.
        group.end().await;
        note(format_args!("{}; starting it again", self.last_end()));
        Ok(())
    }

    /// Waits until the process takes calls; `None` if it never will.
    pub(super) async fn current(&self) -> Option<Start> {
        let mut state = self.state.subscribe();
        match &*state.wait_for(|state| !matches!(state, State::Starting)).await.ok()? {
            State::Ready(start) => Some(start.clone()),
            State::Starting | State::GivenUp => None,
        }
    }

    /// The same, without waiting.
    pub(super) fn running(&self) -> Option<Start> {
        if let State::Ready(start) = &*self.state.borrow() { Some(start.clone()) } else { None }
    }

    /// Like `current`, and from here on an exit may be the call's fault.
    pub(super) async fn begin_call(&self) -> Option<Start> {
        let start = self.current().await?;
        self.idle_exits.store(0, Relaxed);
        Some(start)
    }

    async fn ended(&self, start: &Start) {
        self.state.subscribe().wait_for(|state| !state.is(start)).await.ok();
    }

    /// Whether a broken call is explained by the end of the process.
    pub(super) async fn ends_soon(&self, start: &Start) -> bool {
        timeout(EXIT_GRACE, self.ended(start)).await.is_ok()
    }

    /// Ends this life of the process, unless it is over. `why` follows the process's name.
    pub(super) fn restart(&self, start: &Start, why: &str) {
        if self.state.borrow().is(start) {
            *self.last_end.lock() = why.into();
            self.state.send_replace(State::Starting);
        }
    }

    pub(super) fn last_end(&self) -> String {
        format!("{} {}", self.transport.noun(), self.last_end.lock())
    }
}
