//! One client's connection: its limits, its timeouts and its end.

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use http_body_util::BodyExt;
use hyper::{Request, Response, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{
    date,
    watched::{Arriving, Leaving, Phase, Progress, Sent, Watched},
};
use crate::{
    accounts::Peer,
    azure::{
        Code, Error, Query, ServiceKind, body,
        body::{Body, MAX_BODY_BYTES},
    },
    control::Control,
    gateway::{Gateway, answer_token_request},
    world::clock,
};

/// Azure's limit, which leaves room for 8 KiB of metadata in many small headers.
const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 1000;
/// From a request's first byte to its last.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a connection's progress is looked at.
const WATCH_INTERVAL: Duration = Duration::from_secs(5);
/// Closing with unread input resets the connection and can destroy our answer, so the input is
/// discarded for this long.
const LINGER: Duration = Duration::from_secs(5);
const TLS_HANDSHAKE_BYTE: u8 = 0x16;

/// What all connections share.
pub(super) struct Reception {
    pub(super) gateway: Gateway,
    pub(super) control: Control,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) idle_timeout: Duration,
    pub(super) stopping: CancellationToken,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Service(ServiceKind),
    /// The token endpoint, which speaks plain HTTP.
    Tokens,
    /// A port that launchers wait for or a connection string names, and what it says.
    NotServed(&'static str),
}

impl Role {
    /// The one whose name its refusals carry.
    fn service(self) -> ServiceKind {
        if let Self::Service(service) = self { service } else { ServiceKind::Queue }
    }
}

/// A client that has just connected.
#[derive(Clone, Copy)]
pub(super) struct Guest {
    pub(super) peer: SocketAddr,
    pub(super) role: Role,
    /// The limit on connections, if this one is beyond it.
    pub(super) beyond: Option<usize>,
}

pub(super) async fn accept(reception: Arc<Reception>, mut socket: TcpStream, guest: Guest) {
    socket.set_nodelay(true).ok();
    match reception.tls.as_ref().filter(|_| guest.role != Role::Tokens) {
        None => reception.serve(&mut socket, guest).await,
        // Boxed, or every plain connection would carry room for the TLS state.
        Some(tls) => Box::pin(reception.serve_tls(tls, socket, guest)).await,
    }
}

impl Reception {
    async fn serve_tls(&self, tls: &TlsAcceptor, mut socket: TcpStream, guest: Guest) {
        let peer = guest.peer.ip();
        let handshake = async {
            let mut first = [TLS_HANDSHAKE_BYTE];
            if socket.peek(&mut first).await? == 0 {
                return Ok(None);
            }
            if first != [TLS_HANDSHAKE_BYTE] {
                let error = Error::explained(
                    Code::InvalidInput,
                    "this port speaks HTTPS, and the request is plain HTTP",
                );
                self.close(&mut socket, guest, Some(error)).await;
                return Ok(None);
            }
            tls.accept(socket).await.map(Some)
        };
        let handshake = async { timeout(HANDSHAKE_TIMEOUT, handshake).await? };
        match self.stopping.run_until_cancelled(handshake).await {
            Some(Ok(Some(mut socket))) => self.serve(&mut socket, guest).await,
            Some(Err::<_, io::Error>(error)) => {
                log::info!(
                    "{peer} TLS handshake failed: {error}; does the client trust the certificate?"
                );
            }
            _ => {}
        }
    }

    async fn serve(&self, socket: &mut (impl AsyncRead + AsyncWrite + Unpin), guest: Guest) {
        date::note();
        let refusal = match guest.beyond {
            None => self.converse(socket, guest).await,
            Some(limit) => {
                let why = format!(
                    "{limit} connections are open, which is the limit; reuse clients, and close idle ones"
                );
                Some(Error::explained(Code::ServerBusy, why))
            }
        };
        date::note();
        Box::pin(self.close(socket, guest, refusal)).await;
    }

    /// Answers requests until the connection is over, and returns what is left to tell the client.
    async fn converse(
        &self,
        socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
        guest: Guest,
    ) -> Option<Error> {
        let (progress, peer) = (Arc::new(Progress::default()), Peer::new(guest.peer));
        let answer = service_fn(|request| {
            self.answer(progress.take_request(request), &progress, guest, &peer)
        });
        let mut http = http1::Builder::new();
        // Responses are small, so one flat write beats a vectored one.
        http.writev(false).half_close(true).max_header_size(MAX_HEAD_BYTES);
        // In a set of one it is polled only when its own timer fires, not for every request.
        let mut watchdog = FuturesUnordered::from_iter([self.watch(&progress)]);
        let (mut socket, mut has_room) = (Watched::new(socket, &progress), false);
        let error = loop {
            if has_room {
                socket.rewind();
            }
            let mut connection = pin!(http.serve_connection(TokioIo::new(&mut socket), answer));
            let result = tokio::select! {
                biased;
                result = &mut connection => result,
                Some(timed_out) = watchdog.next() => {
                    if timed_out {
                        return too_slow(progress.phase());
                    }
                    // Part of a head is no running request, so it gets no time to finish.
                    if progress.phase() == Phase::Receiving && !progress.is_answering() {
                        return None;
                    }
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            };
            let error = result.err().filter(hyper::Error::is_parse)?;
            if has_room || !error.is_parse_too_large() {
                break error;
            }
            // Room for over 100 headers costs every request, so a connection gets it on demand.
            http.max_headers(MAX_HEADERS);
            has_room = true;
        };
        Some(if error.is_parse_too_large() {
            let why = format!(
                "a request's URL and headers are limited to {MAX_HEAD_BYTES} bytes and {MAX_HEADERS} headers"
            );
            Error::explained(Code::HeadersTooLarge, why)
        } else {
            Error::explained(
                Code::InvalidInput,
                format!("the request is not plain HTTP/1.1: {error}"),
            )
        })
    }

    /// Returns `true` once the client has stalled for too long, or `false` when the server stops.
    async fn watch(&self, progress: &Progress) -> bool {
        let stalled = async {
            let (mut steps, mut quiet) = (progress.steps(), Duration::ZERO);
            loop {
                sleep(WATCH_INTERVAL).await;
                quiet =
                    if progress.steps() == steps { quiet + WATCH_INTERVAL } else { Duration::ZERO };
                steps = progress.steps();
                match progress.phase() {
                    Phase::Idle if quiet >= self.idle_timeout => break,
                    Phase::Receiving | Phase::Uploading if quiet >= REQUEST_TIMEOUT => break,
                    _ => {}
                }
            }
        };
        self.stopping.run_until_cancelled(stalled).await.is_some()
    }

    async fn answer(
        &self,
        request: Request<Sent>,
        progress: &Arc<Progress>,
        guest: Guest,
        peer: &Peer,
    ) -> io::Result<Response<Leaving>> {
        let exchange = progress.begin_exchange();
        let (mut head, body) = request.into_parts();
        let (role, now) = (guest.role, clock::now());
        let arriving = |first, next| Arriving::new(body, progress, first, next);
        let is_control = match role {
            Role::Service(ServiceKind::Queue) => self.control.claims(&head),
            Role::Service(_) => Control::is_health_check(&head),
            Role::Tokens | Role::NotServed(_) => false,
        };
        let response = match role {
            _ if is_control => {
                let next =
                    if Control::is_search(&head) { Phase::Searching } else { Phase::Serving };
                Some(Box::pin(self.control.handle(&head, arriving(Phase::Streaming, next))).await)
            }
            Role::Service(ServiceKind::Queue) => {
                let body = arriving(Phase::Receiving, Phase::Serving);
                self.gateway.handle(|all| &all.queues, &mut head, body, peer, now).await
            }
            // Boxed, or every queue request would carry their state.
            Role::Service(ServiceKind::Blob) => {
                let body = arriving(Phase::Uploading, Phase::Serving);
                Box::pin(self.gateway.handle(|all| &all.blobs, &mut head, body, peer, now)).await
            }
            Role::Service(ServiceKind::Table) => {
                let body = arriving(Phase::Receiving, Phase::Serving);
                Box::pin(self.gateway.handle(|all| &all.tables, &mut head, body, peer, now)).await
            }
            Role::Tokens => {
                body::read(arriving(Phase::Receiving, Phase::Serving), MAX_BODY_BYTES).await.ok();
                let identity = self.gateway.auth.identity.as_ref();
                identity.map(|identity| answer_token_request(identity, &head, now))
            }
            Role::NotServed(why) => {
                // Read all the same, so that the connection stays usable.
                body::read(arriving(Phase::Receiving, Phase::Serving), MAX_BODY_BYTES).await.ok();
                let is_signed = head.headers.contains_key(header::AUTHORIZATION)
                    || Query::parse(head.uri.query().unwrap_or("")).get("sig").is_some();
                // Scripts that wait for a port ask without credentials, until the status is below 500.
                let refusal = if is_signed {
                    Error::new(Code::NotImplemented, why)
                } else {
                    Error::explained(Code::InvalidInput, why)
                };
                Some(self.refuse(guest, &refusal))
            }
        };
        progress.enter(Phase::Idle);
        let mut response = response.ok_or(io::ErrorKind::ConnectionAborted)?;
        if let Some(date) = date::if_set_back(now) {
            response.headers_mut().insert(header::DATE, date);
        }
        if progress.must_close() {
            response
                .headers_mut()
                .insert(header::CONNECTION, header::HeaderValue::from_static("close"));
        }
        Ok(response.map(|body| Leaving::new(body, exchange)))
    }

    fn refuse(&self, Guest { peer, role, .. }: Guest, error: &Error) -> Response<Body> {
        let peer = peer.ip();
        log::info!("{peer} {} {}: {}", error.code.status().as_u16(), error.code.name(), error.why);
        self.gateway.refusal(role.service(), error)
    }

    async fn close(
        &self,
        socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
        guest: Guest,
        refusal: Option<Error>,
    ) {
        let goodbye = async {
            if let Some(error) = refusal {
                socket.write_all(&last_words(self.refuse(guest, &error), &error).await).await?;
            }
            socket.shutdown().await?;
            self.stopping
                .run_until_cancelled(tokio::io::copy(socket, &mut tokio::io::sink()))
                .await;
            io::Result::Ok(())
        };
        timeout(LINGER, goodbye).await.ok();
    }
}

/// What to tell a client that has stalled in this phase.
fn too_slow(phase: Phase) -> Option<Error> {
    let why = match phase {
        Phase::Receiving => format!("the request did not arrive whole within {REQUEST_TIMEOUT:?}"),
        Phase::Uploading => {
            format!("nothing of the request's body arrived for {REQUEST_TIMEOUT:?}")
        }
        _ => return None,
    };
    Some(Error::explained(Code::RequestTimeout, why))
}

/// A whole response, for a connection that hyper has given up.
async fn last_words(response: Response<Body>, error: &Error) -> Vec<u8> {
    let (head, body) = response.into_parts();
    let body = body.collect().await.map(http_body_util::Collected::to_bytes).unwrap_or_default();
    let mut bytes = format!(
        "HTTP/1.1 {} {}\r\nconnection: close\r\ncontent-length: {}\r\ndate: {}\r\n",
        head.status.as_u16(),
        error.code.text(),
        body.len(),
        clock::now().http()
    )
    .into_bytes();
    for (name, value) in &head.headers {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    [&bytes, &b"\r\n"[..], &body].concat()
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, duplex},
        time::Instant,
    };

    use super::{
        super::{Config, Server},
        *,
    };

    const GUEST: Guest = Guest {
        peer: SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 1),
        role: Role::Service(ServiceKind::Queue),
        beyond: None,
    };

    /// Sends `pieces` a second apart, and returns all that comes back and when that ended.
    async fn talk(pieces: Vec<&'static str>) -> (String, Duration) {
        let server = Server::start(Config::default()).unwrap();
        let (near, mut far) = duplex(4096);
        let (mut reader, mut writer) = tokio::io::split(near);
        tokio::spawn(async move {
            for piece in pieces {
                writer.write_all(piece.as_bytes()).await.ok();
                sleep(Duration::from_secs(1)).await;
            }
            std::future::pending::<()>().await;
        });
        let (start, mut text) = (Instant::now(), String::new());
        let read =
            async { reader.read_to_string(&mut text).await.map(|_| start.elapsed()).unwrap() };
        let ((), took) = tokio::join!(server.reception.serve(&mut far, GUEST), read);
        (text, took)
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_connection_stays_open_for_five_minutes() {
        let (text, took) = talk(vec!["GET /_linarite/health HTTP/1.1\r\nHost: x\r\n\r\n"]).await;
        assert_eq!(text.matches("HTTP/1.1 ").count(), 1, "{text}");
        assert!((300..=310).contains(&took.as_secs()), "{took:?}");
    }

    #[tokio::test]
    async fn a_request_that_arrives_with_the_end_of_input_is_answered() {
        let server = Server::start(Config::default()).unwrap();
        let post = "POST /devstoreaccount1/abc/messages HTTP/1.1\r\nHost: x\r\n";
        for request in [
            "GET /_linarite/health HTTP/1.1\r\nHost: x\r\n\r\n".into(),
            format!("{post}Content-Length: 2\r\n\r\nab"),
            format!("{post}Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"),
        ] {
            let (mut near, mut far) = duplex(4096);
            near.write_all(request.as_bytes()).await.unwrap();
            near.shutdown().await.unwrap();
            server.reception.serve(&mut far, GUEST).await;
            let mut text = String::new();
            near.read_to_string(&mut text).await.unwrap();
            assert!(text.starts_with("HTTP/1.1 "), "no answer to {request}");
        }
    }

    #[tokio::test]
    async fn only_a_search_is_dropped_when_its_client_leaves() {
        let server = Server::start(Config::default()).unwrap();
        // Enough for each request to take many turns.
        let state =
            serde_json::json!({"queues": [{"name": "abc-poison", "messages": vec!["x"; 20_000]}]});
        let (engine, state) = (
            server.engine(),
            crate::engine::Seed::read(
                state.to_string().as_bytes(),
                &crate::world::files::SystemFiles,
                "".as_ref(),
            ),
        );
        engine.import(&engine.accounts()[0], state.unwrap()).unwrap();
        for (verb, path, is_answered) in
            [("GET", "abc-poison/messages?search=y", false), ("POST", "abc/redrive", true)]
        {
            let (mut near, mut far) = duplex(4096);
            let queues = "/_linarite/v1/accounts/devstoreaccount1/queues";
            let request = format!("{verb} {queues}/{path} HTTP/1.1\r\nHost: x\r\n\r\n");
            near.write_all(request.as_bytes()).await.unwrap();
            let mut text = String::new();
            let leave = async {
                tokio::task::yield_now().await;
                near.shutdown().await.unwrap();
                near.read_to_string(&mut text).await.unwrap();
            };
            tokio::join!(server.reception.serve(&mut far, GUEST), leave);
            assert_eq!(text.starts_with("HTTP/1.1 200"), is_answered, "{request}{text}");
        }
    }

    #[tokio::test]
    async fn an_import_ends_when_its_client_leaves_and_counts_only_if_it_was_whole() {
        let server = Server::start(Config::default()).unwrap();
        let state = serde_json::json!({"queues": [{"name": "abc", "messages": vec!["x"; 20_000]}]})
            .to_string();
        for (missing, status) in [(1, 400), (0, 204)] {
            let (mut near, mut far) = duplex(1 << 20);
            let path = "/_linarite/v1/accounts/devstoreaccount1/state";
            let length = state.len() + missing;
            let request = format!(
                "PUT {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n{state}"
            );
            near.write_all(request.as_bytes()).await.unwrap();
            near.shutdown().await.unwrap();
            server.reception.serve(&mut far, GUEST).await;
            let mut text = String::new();
            near.read_to_string(&mut text).await.unwrap();
            assert!(text.starts_with(&format!("HTTP/1.1 {status}")), "{text}");
            assert_eq!(server.engine().accounts()[0].queues.store.is_empty(), missing > 0);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_trickling_control_body_gets_a_408() {
        let start =
            "PUT /_linarite/v1/accounts/abc HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n";
        let (text, took) = talk([vec![start], vec![" "; 100]].concat()).await;
        assert!(text.starts_with("HTTP/1.1 408") && text.contains("connection: close"), "{text}");
        assert_eq!(took.as_secs(), 30);
    }

    #[tokio::test(start_paused = true)]
    async fn a_trickling_head_or_body_gets_a_408() {
        for start in [
            "GET / HTTP/1.1\r\nX: ",
            "POST /devstoreaccount1/abc/messages HTTP/1.1\r\nContent-Length: 999\r\n\r\n",
        ] {
            let (text, took) = talk([vec![start], vec!["x"; 100]].concat()).await;
            assert!(
                text.starts_with("HTTP/1.1 408") && text.contains("<Code>RequestTimeout</Code>"),
                "{text}"
            );
            assert!((30..=35).contains(&took.as_secs()), "{took:?}");
        }
    }
}
