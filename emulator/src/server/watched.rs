//! A socket that notes how far its client has got, so that timeouts cost a request nothing.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::{
    Request,
    body::{Body as _, Frame, Incoming, SizeHint},
};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::tape::Tape;
use crate::azure::{
    body::{BadBody, Body},
    header_case,
};

/// A body that came with its head, or else one that hyper will hand over.
pub(super) type Sent = Either<Full<Bytes>, Incoming>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Between requests, or sending a response.
    Idle,
    /// Part of a request has arrived.
    Receiving,
    /// A body is arriving that may be long, so its reader keeps the time.
    Streaming,
    /// The same, but it only must not stall.
    Uploading,
    Serving,
    /// Serving a request that is dropped if its client leaves.
    Searching,
}

/// Atomic only so that its task can be `Send`; one task does all the reading and writing.
#[derive(Default)]
pub(super) struct Progress {
    phase: AtomicU8,
    steps: AtomicU32,
    /// The requests that hyper has passed on, and has not yet taken the whole response to.
    exchanges: AtomicU32,
    /// From the start of an exchange until all of every response is written.
    is_answering: AtomicBool,
    tape: Mutex<Tape>,
}

impl Progress {
    pub(super) fn phase(&self) -> Phase {
        const PHASES: [Phase; 6] = [
            Phase::Idle,
            Phase::Receiving,
            Phase::Streaming,
            Phase::Uploading,
            Phase::Serving,
            Phase::Searching,
        ];
        PHASES[usize::from(self.phase.load(Relaxed))]
    }

    /// Changes with each new phase, each write and each piece of an upload, but not while another
    /// request trickles in.
    pub(super) fn steps(&self) -> u32 {
        self.steps.load(Relaxed)
    }

    pub(super) fn is_answering(&self) -> bool {
        self.is_answering.load(Relaxed)
    }

    pub(super) fn must_close(&self) -> bool {
        self.tape.lock().is_lost()
    }

    pub(super) fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
        self.step();
    }

    pub(super) fn begin_exchange(self: &Arc<Self>) -> Exchange {
        self.exchanges.store(self.exchanges.load(Relaxed) + 1, Relaxed);
        self.is_answering.store(true, Relaxed);
        Exchange(self.clone())
    }

    /// For the moment when hyper passes a request on. A body that is dropped by then, it skips
    /// without the second turn that handing it over takes.
    #[inline]
    pub(super) fn take_request(&self, mut request: Request<Incoming>) -> Request<Sent> {
        let (headers, length) = (request.headers().len(), request.body().size_hint().exact());
        let look = |sent: &[u8]| header_case::keep(&mut request, sent);
        let whole = self.tape.lock().take_request(headers, length, look);
        request.map(|body| whole.map_or(Either::Right(body), |whole| Either::Left(whole.into())))
    }

    fn step(&self) {
        self.steps.store(self.steps().wrapping_add(1), Relaxed);
    }
}

/// Lasts from a request's head until hyper has taken the end of its response.
pub(super) struct Exchange(Arc<Progress>);

impl Drop for Exchange {
    fn drop(&mut self) {
        self.0.exchanges.store(self.0.exchanges.load(Relaxed) - 1, Relaxed);
    }
}

/// A request's body. The request counts as arriving until this is dropped.
pub(super) struct Arriving<'a> {
    body: Sent,
    progress: &'a Progress,
    afterwards: Phase,
}

impl<'a> Arriving<'a> {
    pub(super) fn new(body: Sent, progress: &'a Progress, now: Phase, afterwards: Phase) -> Self {
        progress.enter(now);
        Self { body, progress, afterwards }
    }
}

impl Drop for Arriving<'_> {
    fn drop(&mut self) {
        self.progress.enter(self.afterwards);
    }
}

impl hyper::body::Body for Arriving<'_> {
    type Data = Bytes;
    type Error = BadBody;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BadBody>>> {
        Pin::new(&mut self.body).poll_frame(context).map_err(|_| BadBody::Broken)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A response's body, with which its exchange ends.
pub(super) struct Leaving {
    body: Body,
    _exchange: Exchange,
}

impl Leaving {
    pub(super) fn new(body: Body, exchange: Exchange) -> Self {
        Self { body, _exchange: exchange }
    }
}

impl hyper::body::Body for Leaving {
    type Data = Bytes;
    type Error = <Body as hyper::body::Body>::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(super) struct Watched<'a, S> {
    socket: &'a mut S,
    progress: &'a Progress,
    /// Bytes that have left the socket, and that hyper is still to read.
    unread: Bytes,
}

impl<'a, S: AsyncRead + Unpin> Watched<'a, S> {
    pub(super) fn new(socket: &'a mut S, progress: &'a Progress) -> Self {
        Self { socket, progress, unread: Bytes::new() }
    }

    /// Goes back to the start of a head that hyper has given up on.
    pub(super) fn rewind(&mut self) {
        self.unread = [&self.progress.tape.lock().take_all(), &self.unread[..]].concat().into();
    }

    /// Fails once the client has closed its side. hyper does not look while it serves a request,
    /// since Azure performs one whose client has given up.
    fn check_client(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        let mut next = [0];
        let mut buffer = ReadBuf::new(&mut next);
        if self.unread.is_empty()
            && Pin::new(&mut *self.socket).poll_read(context, &mut buffer)?.is_ready()
        {
            self.unread = Bytes::copy_from_slice(buffer.filled());
            if self.unread.is_empty() {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
        Ok(())
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        match self.unread.len().min(buffer.remaining()) {
            0 => ready!(Pin::new(&mut *self.socket).poll_read(context, buffer))?,
            count => buffer.put_slice(&self.unread.split_to(count)),
        }
        if let read @ [_, ..] = &buffer.filled()[before..] {
            self.progress.tape.lock().record(read);
            match self.progress.phase() {
                Phase::Idle => self.progress.enter(Phase::Receiving),
                Phase::Uploading => self.progress.step(),
                _ => {}
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        // Between exchanges, hyper writes only its empty 4xx for what it cannot parse. The
        // connection sends an Azure error in its place.
        if !self.progress.is_answering() {
            return Poll::Ready(Ok(bytes.len()));
        }
        let written = ready!(Pin::new(&mut *self.socket).poll_write(context, bytes));
        self.progress.step();
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // hyper flushes only once its own buffer is empty.
        let is_answering = self.progress.exchanges.load(Relaxed) > 0;
        self.progress.is_answering.store(is_answering, Relaxed);
        // Neither a search nor the rest of a response is of use to a client that has left.
        if is_answering && matches!(self.progress.phase(), Phase::Searching | Phase::Idle) {
            self.check_client(context)?;
        }
        Pin::new(&mut *self.socket).poll_flush(context)
    }

    /// Left to the connection, which may have more to say.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};
    use hyper::{Response, server::conn::http1, service::service_fn};
    use hyper_util::rt::TokioIo;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;
    use crate::azure::body;

    const BARE_400: &str =
        "HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

    #[tokio::test]
    async fn a_body_that_reads_like_hypers_refusal_is_sent_and_the_refusal_is_not() {
        let (mut near, mut far) = duplex(4096);
        near.write_all(b"GET / HTTP/1.1\r\n\r\n\0 is no request\r\n\r\n").await.unwrap();
        let progress = Arc::new(Progress::default());
        let answer = service_fn(async |_| {
            // The pause gives the body a write of its own.
            let late = stream::once(tokio::task::yield_now()).map(|()| Ok(BARE_400));
            let body = Leaving::new(body::streamed(late), progress.begin_exchange());
            Response::builder().header("content-length", BARE_400.len()).body(body)
        });
        let socket = TokioIo::new(Watched::new(&mut far, &progress));
        assert!(
            http1::Builder::new().serve_connection(socket, answer).await.unwrap_err().is_parse()
        );

        drop(far);
        let mut text = String::new();
        near.read_to_string(&mut text).await.unwrap();
        let (head, rest) = text.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.1 200"), "{text}");
        assert_eq!(rest, BARE_400);
    }
}
