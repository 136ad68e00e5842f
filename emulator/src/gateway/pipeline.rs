//! The steps of a request: locate the account, route, authenticate, authorize, read the body,
//! inject faults, run, respond, record.

use std::{mem, sync::Arc};

use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::BodyDataStream;
use hyper::{
    HeaderMap, Method, Response,
    header::{self, HeaderValue},
    http::request::Parts,
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{
    access_log,
    admission::{self, refuse_foreign_page, refuse_secondary_write},
    respond::{Echo, respond},
};
use crate::{
    accounts::{
        Metrics, Peer, RequestRecord, clipped,
        content::Written,
        faults::{Effect, Fired},
    },
    auth::{AuthOptions, Principal},
    azure,
    azure::{
        Address, Code, CommonHeaders, Error, Operation, Query, ServiceKind, Target, Timestamp,
        Version, body,
        body::{BadBody, Body, MAX_BODY_BYTES, RequestBody},
        cors, random_uuid,
    },
    engine::{Engine, Holdings},
    service::{Call, Intake, Refused, Reply, Route, Service, SmallUploads, upload},
};

pub(crate) struct Gateway {
    pub(crate) engine: Arc<Engine>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) auth: AuthOptions,
    /// Whether a host name may name the account.
    pub(crate) account_in_host: bool,
    pub(crate) secure: bool,
    pub(crate) stopping: CancellationToken,
}

/// What is learnt about a request on its way, for the response and the logs.
struct Passage<'a, B> {
    head: &'a Parts,
    common: &'a CommonHeaders<'a>,
    query: &'a Query<'a>,
    peer: &'a Peer,
    arrived: Timestamp,
    request_id: Uuid,
    version: Version,
    /// The header that named it, if one did.
    version_header: Option<&'a HeaderValue>,
    target: Target,
    fault: Option<(Fired, Effect)>,
    /// `None` once it is read.
    body: Option<B>,
    /// False if part of the body is left in the connection.
    keeps_connection: bool,
}

/// Why an operation gave no reply.
enum Halt {
    Refused(Error),
    /// A fault closed the connection before it ran.
    Disconnected,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl<B: RequestBody> Passage<'_, B> {
    async fn read_body(&mut self, intake: Intake) -> Result<Bytes, BadBody> {
        let Some(body) = self.body.take() else { return Ok(Bytes::new()) };
        let read = match intake {
            Intake::Nothing | Intake::Content => {
                body::read(body, MAX_BODY_BYTES).await.map(|_| Bytes::new())
            }
            Intake::Whole(limit) => body::read(body, limit).await,
        };
        self.keeps_connection = read.is_ok();
        read
    }

    /// Stores the body, unless the service or the disk would refuse it anyway.
    async fn store_body<S: Service>(
        &mut self,
        service: &S,
        route: &S::Route,
        call: &Call<'_>,
        small: &Arc<SmallUploads>,
    ) -> Result<Written, Error> {
        let length =
            self.body.as_ref().and_then(|body| body.size_hint().exact()).ok_or_else(|| {
                Error::explained(
                    Code::MissingContentLengthHeader,
                    "content cannot be sent in chunks",
                )
            })?;
        let replaced = service.admit_content(route, call, length)?;
        let broken = || Error::explained(Code::InvalidInput, BadBody::Broken.to_string());
        let commons = &call.account.commons;
        if length <= SmallUploads::MAX_BYTES as u64 {
            let bytes = self.read_body(Intake::Whole(SmallUploads::MAX_BYTES)).await;
            return small.store(commons, bytes.map_err(|_| broken())?, replaced).await;
        }
        let body = self.body.as_mut().expect("it has a length");
        let chunks = BodyDataStream::new(body).map_err(|_| broken());
        let stored = upload::store(commons, length, replaced, chunks).await?;
        self.body = None;
        Ok(stored)
    }
}

impl Gateway {
    /// Serves a request to the service that `select` picks from an account's. `None` means that
    /// a fault wants the connection closed without an answer.
    pub(crate) async fn handle<S: Service>(
        &self,
        select: fn(&Holdings) -> &S,
        head: &mut Parts,
        body: impl RequestBody,
        peer: &Peer,
        arrived: Timestamp,
    ) -> Option<Response<Body>> {
        if log::log_enabled!(log::Level::Debug) {
            access_log::write_headers(head);
        }
        let (world, kind) = (&self.engine.commons.world, S::SAS.service);
        let started = world.clock.uptime();
        if kind == ServiceKind::Queue {
            self.engine.commons.right_of_way.claim(started);
        }
        let query = Query::parse(head.uri.query().unwrap_or(""));
        let common = CommonHeaders::of(&head.headers);
        let (address, holdings) = self.locate(head, common.host);
        let mut passage = Passage {
            head,
            common: &common,
            query: &query,
            peer,
            arrived,
            request_id: random_uuid(&mut world.random()),
            version: Version::NEWEST,
            version_header: None,
            target: Target { service: kind, operation: None, resource: None, item: None },
            fault: None,
            body: Some(body),
            keeps_connection: true,
        };
        let outcome = self.process(&mut passage, &address, holdings.as_deref(), select).await;
        if passage.body.is_some() {
            // Read even for a refusal, so that the connection stays usable.
            passage.read_body(Intake::Nothing).await.ok();
        }
        let Passage {
            request_id, version, version_header, target, fault, keeps_connection, ..
        } = passage;

        let account = holdings.as_ref().map(|holdings| &*holdings.account);
        // Probes of the port name no account, and sign nothing.
        let is_stray =
            account.is_none() && (!address.account.is_empty() || common.authorization.is_some());
        let cors = account.filter(|_| target.operation != Some(Operation::Preflight));
        let (origin, echo) = (common.origin.cloned(), Echo::new(&common, version, version_header));
        drop(common);
        let (reply, refusal) = match outcome {
            Ok(mut reply) => {
                let refusal = reply.extra.as_mut().and_then(|extra| extra.inner_refusal.take());
                (Some(reply), refusal)
            }
            Err(Halt::Refused(error)) => {
                let refused = Refused { error: &error, request_id, now: world.clock.now() };
                (Some(S::refuse(refused, head, &query, target.operation.is_some())), Some(error))
            }
            Err(Halt::Disconnected) => (None, None),
        };
        let answer = |reply| {
            let mut response =
                respond(kind, reply, request_id, mem::take(&mut head.headers), echo, &head.method);
            let headers = response.headers_mut();
            if let Some(account) = cors {
                account.with_cors(kind, |rules| {
                    cors::decorate(rules, &head.method, origin.as_ref(), headers);
                });
            }
            if !keeps_connection {
                headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            response
        };
        let response = reply.filter(|_| !matches!(fault, Some((_, Effect::DropReply)))).map(answer);
        let refusal = refusal.as_ref();

        let took = world.clock.uptime().saturating_sub(started);
        let record = RequestRecord {
            sequence: 0,
            time: arrived,
            request_line: target.operation.is_none().then(|| {
                format!("{} {:.200}", head.method, azure::without_signature(head.uri.path())).into()
            }),
            target,
            status: response.as_ref().map(|response| response.status().as_u16()),
            duration_micros: took.as_micros().try_into().unwrap_or(u32::MAX),
            error_code: refusal.map(|error| error.code.name()),
            reason: refusal.map(|error| clipped(azure::without_signature(&error.why)).into()),
            fault: fault.map(|(fired, _)| fired),
        };
        self.metrics.observe(&record.target, record.status, took);
        if log::log_enabled!(log::Level::Info) {
            access_log::write(peer.ip(), head, &query, &record);
        }
        match account {
            Some(account) => account.activity.record(record),
            None if is_stray => self.engine.strays.record(record),
            None => {}
        }
        response
    }

    /// The response to something that never became a request to a service.
    pub(crate) fn refusal(&self, service: ServiceKind, error: &Error) -> Response<Body> {
        let world = &self.engine.commons.world;
        let echo = Echo::new(&CommonHeaders::default(), Version::NEWEST, None);
        let request_id = random_uuid(&mut world.random());
        let reply = Refused { error, request_id, now: world.clock.now() }.in_xml();
        respond(service, reply, request_id, HeaderMap::new(), echo, &Method::GET)
    }

    /// The host names the account only if there is such an account; otherwise the path does.
    fn locate<'a>(
        &self,
        head: &'a Parts,
        host: Option<&'a HeaderValue>,
    ) -> (Address<'a>, Option<Arc<Holdings>>) {
        let path = head.uri.path();
        if self.account_in_host
            && let Some(address) = host.and_then(|host| Address::in_host(host.as_bytes(), path))
            && let Some(holdings) = self.engine.account(&address.account.to_ascii_lowercase())
        {
            return (address, Some(holdings));
        }
        let address = Address::in_path(path);
        let holdings = self.engine.account(address.account);
        (address, holdings)
    }

    async fn process<S: Service>(
        &self,
        passage: &mut Passage<'_, impl RequestBody>,
        address: &Address<'_>,
        holdings: Option<&Holdings>,
        select: fn(&Holdings) -> &S,
    ) -> Result<Reply, Halt> {
        let Passage { head, common, query, peer, arrived, request_id, .. } = *passage;
        if head.uri.path_and_query().is_some_and(|url| url.as_str().len() > S::MAX_URL_BYTES) {
            let why = format!("the URL is over the limit of {} bytes", S::MAX_URL_BYTES);
            return Err(Error::explained(Code::UriTooLong, why).into());
        }
        let named_version = version(common.version, query)?
            .or_else(|| holdings?.account.default_version(S::SAS.service));
        passage.version = named_version.unwrap_or(Version::NEWEST);
        passage.version_header = common.version;
        let service = select(holdings.ok_or_else(|| no_account(address.account, S::SAS.service))?);
        let route = S::route(head, address.resource, query)?;
        let (account, spec) = (service.account(), route.spec());
        passage.target.operation = Some(spec.operation);
        passage.target.resource = route.resource().cloned();
        passage.target.item = route.item().cloned();

        let request = &admission::request::<S>(
            (head, common),
            query,
            &route,
            passage.version,
            peer.ip(),
            self.secure,
        );
        // Browsers send no credentials with a preflight request.
        let is_preflight = spec.operation == Operation::Preflight;
        let mut principal = Principal::Anonymous;
        if !is_preflight {
            principal = admission::admit(service, &route, &spec, request, &self.auth, arrived)?;
            refuse_foreign_page(&principal, request, &spec, account)?;
            if named_version.is_none() && matches!(principal, Principal::Owner | Principal::User(_))
            {
                return Err(Error::missing_header("x-ms-version").into());
            }
            refuse_secondary_write(address, &spec)?;
        }
        let principal = &principal;
        let call = Call {
            request,
            address,
            account,
            principal,
            peer,
            request_id,
            body: &[],
            content: None,
            effect: None,
        };
        let source = route
            .source()
            .map(|source| {
                admission::open_source(
                    self.locate(&source.head, source.head.headers.get(header::HOST)),
                    select,
                    source,
                    &call,
                    &self.auth,
                )
            })
            .transpose()?;
        let mut content = None;
        if matches!(spec.body, Intake::Content) {
            let stored = passage.store_body(service, &route, &call, &self.engine.small_uploads);
            content = Some(Box::new(Box::pin(stored).await?));
        }
        let body = match passage.read_body(spec.body).await {
            Ok(body) => body,
            Err(_) if is_preflight => Bytes::new(),
            Err(bad @ BadBody::TooLarge(_)) => return Err(S::too_large(bad.to_string()).into()),
            Err(bad) => return Err(Error::explained(Code::InvalidInput, bad.to_string()).into()),
        };

        let call = Call { body: &body, content: content.as_deref(), ..call };
        if let Some(resource) = S::resource_in_body(&route, &call) {
            passage.target.resource = Some(resource);
        }

        let would_show = |effect| service.would_show(effect, &route, query);
        passage.fault =
            account.faults.fire(&passage.target, &*account.commons.world.clock, would_show);
        let effect = passage.fault.map(|(_, effect)| effect);
        if let Some((fired, effect)) = passage.fault.filter(|(_, effect)| effect.hinders()) {
            account.faults.note_hindrance(account.now(), effect, &passage.target);
            Box::pin(self.inject(fired, effect)).await?;
        }
        let call = Call { effect, ..call };
        let source = source.as_ref().map(|(holdings, route)| (select(holdings), route));
        let reply = service.run(&route, &call, source).await;
        match &account.commons.journal {
            Some(_) if spec.writes && reply.is_ok() => {
                account.commons.durable().await.map_err(Error::from)?;
            }
            // Even a refusal may tell of changes that other requests have yet to write.
            Some(journal) => journal.write_gathered(),
            None => {}
        }
        Ok(reply?)
    }

    /// Does what a fault wants done before the operation.
    async fn inject(&self, fired: Fired, effect: Effect) -> Result<(), Halt> {
        match effect {
            Effect::Fail(code) => Err(Error::new(code, fired.cause()).into()),
            Effect::Disconnect => Err(Halt::Disconnected),
            Effect::Delay(delay) => {
                tokio::time::timeout(delay, self.stopping.cancelled()).await.ok();
                Ok(())
            }
            Effect::DropReply | Effect::InService(_) => Ok(()),
        }
    }
}

/// The version that a request names, in its header or, beside a SAS, in its query.
fn version(header: Option<&HeaderValue>, query: &Query<'_>) -> Result<Option<Version>, Error> {
    if let Some(value) = header {
        return Version::parse(value).map(Some).ok_or_else(|| {
            let text = String::from_utf8_lossy(value.as_bytes());
            let why = format!("must be a date such as {}, not {text}", Version::NEWEST);
            Error::invalid_header("x-ms-version", &text, why)
        });
    }
    match query.get("api-version") {
        Some(text) => Version::parse(text).map(Some).ok_or_else(|| {
            azure::params::invalid("api-version", text, "", "api-version must be a date".into())
        }),
        None => Ok(query.get("sv").and_then(Version::parse)),
    }
}

fn no_account(name: &str, service: ServiceKind) -> Error {
    let noun = service.resource_noun().to_uppercase();
    let hint =
        format!("a URL looks like /devstoreaccount1/{noun}, and --connection-string adds accounts");
    match azure::without_signature(name) {
        "" => Error::explained(Code::InvalidUri, format!("the URL names no account; {hint}")),
        name => Error::explained(
            Code::ResourceNotFound,
            format!("there is no account '{name:.64}'; {hint}"),
        ),
    }
}
