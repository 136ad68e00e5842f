//! A socket that notes how far its client has got, so that timeouts cost a request nothing.

use std::{
    io,
    pin::Pin,
    sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed},
    task::{Context, Poll, ready},
};

use memchr::memmem;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Between requests, or sending a response.
    Idle,
    /// Part of a request has arrived.
    Receiving,
    Serving,
    /// Serving a request that is dropped if its client leaves.
    Searching,
}

/// Atomic only so that its task can be `Send`; one task does all the reading and writing.
#[derive(Default)]
pub(super) struct Progress {
    phase: AtomicU8,
    steps: AtomicU32,
}

impl Progress {
    pub(super) fn phase(&self) -> Phase {
        const PHASES: [Phase; 4] =
            [Phase::Idle, Phase::Receiving, Phase::Serving, Phase::Searching];
        PHASES[usize::from(self.phase.load(Relaxed))]
    }

    /// Changes with each new phase and each write, but not while a request trickles in.
    pub(super) fn steps(&self) -> u32 {
        self.steps.load(Relaxed)
    }

    pub(super) fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
        self.step();
    }

    fn step(&self) {
        self.steps.store(self.steps().wrapping_add(1), Relaxed);
    }
}

pub(super) struct Watched<'a, S> {
    socket: &'a mut S,
    progress: &'a Progress,
    /// The client has closed its side, and hyper has not been told yet.
    end_withheld: bool,
}

impl<'a, S> Watched<'a, S> {
    pub(super) fn new(socket: &'a mut S, progress: &'a Progress) -> Self {
        Self { socket, progress, end_withheld: false }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut *self.socket).poll_read(context, buffer))?;
        match (buffer.filled().len() > before, self.progress.phase()) {
            (true, Phase::Idle) => self.progress.enter(Phase::Receiving),
            // The end can arrive with a whole request, which needs one more turn to start.
            (false, Phase::Receiving) if !self.end_withheld => {
                self.end_withheld = true;
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            // hyper would drop the request. Azure performs one whose client has given up.
            (false, Phase::Serving) => {
                self.end_withheld = true;
                return Poll::Pending;
            }
            _ => {}
        }
        Poll::Ready(Ok(()))
    }
}

/// hyper answers what it cannot parse with an empty 4xx, which has none of our headers.
fn is_bare_refusal(bytes: &[u8]) -> bool {
    bytes.starts_with(b"HTTP/1.1 4")
        && bytes.ends_with(b"\r\n\r\n")
        && ["content-type", "x-ms-"]
            .iter()
            .all(|name| memmem::find(bytes, name.as_bytes()).is_none())
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        // The connection sends an Azure error in its place.
        if is_bare_refusal(bytes) {
            return Poll::Ready(Ok(bytes.len()));
        }
        if std::mem::take(&mut self.end_withheld) {
            context.waker().wake_by_ref();
        }
        let written = ready!(Pin::new(&mut *self.socket).poll_write(context, bytes));
        self.progress.step();
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_flush(context)
    }

    /// Left to the connection, which may have more to say.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
