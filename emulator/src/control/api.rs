//! The way of a request to the control API: guard, route, read the body, run.

use std::sync::Arc;

use bytes::Bytes;
use hyper::{
    Method, Response, StatusCode,
    header::{self, HeaderValue},
    http::{request::Parts, uri::Authority},
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    Guard, Offer, accounts, blobs,
    call::{BODY_TIMEOUT, ControlCall, off_thread},
    import::Imports,
    page, queues,
    reply::{self, Answer, Problem},
    routes::{self, Action, Buffered, DESCRIPTION, Names},
    tables,
};
use crate::{
    accounts::{Metrics, Refusal, clipped},
    auth::{ManagedIdentity, Origins},
    azure,
    azure::{
        Query, body,
        body::{Body, MAX_BODY_BYTES, RequestBody},
    },
    engine::{Engine, Holdings},
};

/// No account or queue name starts with an underscore, so this hides none.
const ROOT: &str = "/_linarite";

pub(crate) struct Control {
    pub(crate) engine: Arc<Engine>,
    pub(crate) metrics: Arc<Metrics>,
    /// `None` turns everything off but the health check.
    pub(crate) guard: Option<Guard>,
    pub(crate) imports: Imports,
    pub(crate) secure: bool,
    pub(crate) offer: Offer,
    pub(crate) identity: Option<Arc<ManagedIdentity>>,
    /// Of Blob and Table, for connection strings.
    pub(crate) other_ports: [u16; 2],
    pub(crate) stopping: CancellationToken,
}

impl Control {
    /// Whether the request is for this module rather than for the Azure endpoint.
    pub(crate) fn claims(&self, head: &Parts) -> bool {
        match head.uri.path().strip_prefix(ROOT) {
            Some(rest) => rest.is_empty() || rest.starts_with('/'),
            None => self.guard.is_some() && page::is_browser_at_root(head),
        }
    }

    /// The one route that the other ports have too: a blob may be a web page, and must not share an
    /// origin with the controls.
    pub(crate) fn is_health_check(head: &Parts) -> bool {
        head.uri.path().strip_prefix(ROOT) == Some("/health")
    }

    /// Whether the request may take long and changes nothing. The inspector abandons one of these
    /// with each new search term.
    pub(crate) fn is_search(head: &Parts) -> bool {
        let path = head.uri.path();
        head.method == Method::GET
            && (path.contains("/messages")
                || path.ends_with("/wait")
                || path.ends_with("/entities"))
    }

    pub(crate) async fn handle(&self, head: &Parts, body: impl RequestBody) -> Response<Body> {
        let mut response = self.answer(head, body).await.unwrap_or_else(|problem| {
            log::info!(
                "{} {} {}: {}",
                head.method,
                clipped(head.uri.path()),
                problem.status.as_u16(),
                clipped(&problem.error)
            );
            problem.into_response()
        });
        self.engine.commons.write_gathered();
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
            .headers_mut()
            .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    async fn answer(&self, head: &Parts, body: impl RequestBody) -> Answer {
        let Some(path) = head.uri.path().strip_prefix(ROOT).and_then(|path| path.strip_prefix('/'))
        else {
            return Ok(page::redirect());
        };
        let query = Query::parse(head.uri.query().unwrap_or(""));
        let verb = if head.method == Method::HEAD { "GET" } else { head.method.as_str() };
        let response = match self.admit(head, verb, path, &query) {
            Ok((Action::Import, names)) => {
                let import = async {
                    let is_preview = reply::switch(&query, "preview")?;
                    self.imports
                        .run(self.engine.clone(), self.account(names)?, is_preview, body)
                        .await
                };
                import.await.map_err(Problem::closing)?
            }
            Ok((Action::Upload, names)) => {
                let upload = async {
                    let store = &self.account(names)?.blobs.store;
                    blobs::upload(store, names.container, &query, &head.headers, body).await
                };
                upload.await.map_err(Problem::closing)?
            }
            Ok((Action::Buffered(action), names)) => {
                let body = &read(body).await.map_err(Problem::closing)?;
                let origins = self.origins(head);
                let (Self { engine, stopping, .. }, identity) = (self, self.identity.as_deref());
                self.run(
                    action,
                    &ControlCall {
                        engine,
                        stopping,
                        identity,
                        names,
                        query: &query,
                        body,
                        origins,
                    },
                )
                .await?
            }
            // Read even for a refusal, so that the connection stays usable.
            Err(problem) => {
                return Err(if read(body).await.is_ok() { problem } else { problem.closing() });
            }
        };
        if verb != "GET" {
            self.engine.commons.durable().await?;
        }
        Ok(response)
    }

    /// The other services are taken to be on the host that the caller reached this one at.
    fn origins(&self, head: &Parts) -> Origins {
        let scheme = if self.secure { "https" } else { "http" };
        let sent = azure::header(&head.headers, header::HOST).unwrap_or("");
        let authority = sent.parse::<Authority>().ok();
        let host = authority.as_ref().map_or("127.0.0.1", Authority::host);
        let [blob, table] = self.other_ports.map(|port| format!("{scheme}://{host}:{port}"));
        Origins { blob, queue: format!("{scheme}://{sent}"), table }
    }

    /// Routes a request that the guard lets through.
    fn admit<'a>(
        &self,
        head: &Parts,
        verb: &str,
        path: &'a str,
        query: &Query<'_>,
    ) -> Result<(Action, Names<'a>), Problem> {
        if (verb, path) != ("GET", "health") {
            let off = || {
                Problem::new(StatusCode::NOT_FOUND, "the control API is turned off by --no-control")
            };
            let guard = self.guard.as_ref().ok_or_else(off)?;
            guard.check_host_and_origin(&head.headers)?;
            // The page's files hold no data, so they need no token; the page asks for it.
            if let Some(asset) = page::find(path).filter(|_| verb == "GET") {
                return Ok((Action::Buffered(Buffered::Page(asset)), Names::default()));
            }
            guard.check_token(&head.headers)?;
        }
        routes::find(verb, path, query)
    }

    fn account(&self, names: Names<'_>) -> Result<Arc<Holdings>, Refusal> {
        self.engine.account(names.account).ok_or_else(|| Refusal::NoAccount(names.account.into()))
    }

    async fn run(&self, action: Buffered, call: &ControlCall<'_>) -> Answer {
        match action {
            Buffered::Health => {
                Ok(reply::ok(&json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
            }
            Buffered::Page(asset) => Ok(page::serve(asset)),
            Buffered::Description => Ok(reply::content(reply::JSON, body::whole(DESCRIPTION))),
            Buffered::Metrics => {
                let (metrics, depths) = (self.metrics.clone(), queues::depths(&self.engine).await);
                let engine = self.engine.clone();
                let render = move || {
                    metrics.render(
                        [depths]
                            .into_iter()
                            .chain(blobs::levels(&engine))
                            .chain([tables::level(&engine)]),
                    )
                };
                let text = off_thread(render).await;
                let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
                Ok(reply::content(content_type, body::whole(text)))
            }
            Buffered::ListAccounts => Ok(accounts::list(call, &self.offer)),
            Buffered::StrayRequests => accounts::requests(&self.engine.strays, call),
            Buffered::CreateAccount => accounts::create(call).await,
            Buffered::Account(action) => {
                accounts::run(action, self.account(call.names)?, call).await
            }
            Buffered::Queue(action) => {
                queues::run(action, &self.account(call.names)?.queues.store, call).await
            }
            Buffered::Container(action) => {
                blobs::run(action, &self.account(call.names)?.blobs.store, call)
            }
        }
    }
}

async fn read(body: impl RequestBody) -> Result<Bytes, Problem> {
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    Ok(tokio::time::timeout(BODY_TIMEOUT, body::read(body, MAX_BODY_BYTES))
        .await
        .map_err(late)??)
}
