//! A server without sockets, on a clock that stands still. All that the targets use of a server's
//! insides is here.

use std::{
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use fastrand::Rng;
use http_body_util::{BodyExt, Full};
use hyper::{Response, header, http::request::Parts};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use super::{answer::Answer, inputs::fixture, request::Request};
use crate::{
    auth::{AuthOptions, Credentials, DEVELOPMENT_ACCOUNT, Key, Sas, Signed},
    azure::{Address, CommonHeaders, Query, ServiceKind, Timestamp, body::Body},
    control::{Control, Guard, Imports, Offer},
    disk::{DiskError, FOLDER_NAME, Fsync},
    engine::{self, Engine, Holdings, Seed, Setup},
    gateway::Gateway,
    service::{Route, Service},
    world::{World, clock::Clock, files::SystemFiles},
};

pub(super) const ACCOUNT: &str = DEVELOPMENT_ACCOUNT;
pub(super) const DATA_FOLDER: &str = FOLDER_NAME;

/// Evaluates `$then` with `$select` picking the request's service, or gives `None`.
macro_rules! with_service {
    ($request:expr, |$select:ident| $then:expr) => {
        match $request.service.as_str() {
            "queue" | "" => {
                let $select: fn(&Holdings) -> &_ = |holdings| &holdings.queues;
                $then
            }
            "blob" => {
                let $select: fn(&Holdings) -> &_ = |holdings| &holdings.blobs;
                $then
            }
            "table" => {
                let $select: fn(&Holdings) -> &_ = |holdings| &holdings.tables;
                $then
            }
            _ => None,
        }
    };
}

struct StoppedClock;

impl Clock for StoppedClock {
    /// The start of 2027.
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_798_761_600_000)
    }

    fn uptime(&self) -> Duration {
        Duration::ZERO
    }
}

fn world() -> World {
    World::new(Arc::new(StoppedClock), Arc::new(SystemFiles), Rng::with_seed(1))
}

/// Dropping the runtime waits for its blocking threads, which may still hold the data folder.
pub(super) struct Rig(Gateway, Runtime);

impl Rig {
    /// In memory, with the state of `fixtures/seed.json`.
    pub(super) fn seeded() -> Self {
        static SEED: LazyLock<Seed> = LazyLock::new(|| read_seed(&fixture("seed.json")).unwrap());
        Self::start(SEED.clone(), None).unwrap()
    }

    pub(super) fn open(location: &Path) -> anyhow::Result<Self> {
        Self::start(Seed::default(), Some(location))
    }

    pub(super) fn start(seed: Seed, location: Option<&Path>) -> anyhow::Result<Self> {
        let (world, accounts) = (world(), vec![Credentials::development()]);
        let disk = location.map(|at| engine::open(&world, at, Fsync::Interval)).transpose()?;
        let setup = Setup {
            world,
            accounts,
            seed,
            memory_limit: usize::MAX,
            strict: false,
            served: ServiceKind::ALL.into(),
            fault_plan: crate::accounts::faults::FaultPlan::default(),
        };
        let gateway = Gateway {
            engine: Arc::new(Engine::start(setup, disk)?),
            metrics: Arc::default(),
            auth: AuthOptions { strict: false, oauth: true, identity: None },
            account_in_host: true,
            secure: true,
            stopping: CancellationToken::new(),
        };
        Ok(Self(gateway, Builder::new_current_thread().enable_time().build()?))
    }

    /// Signs the request with the account's key, unless it brings its own credentials.
    pub(super) fn send(&self, mut request: Request) -> Option<Answer> {
        let head = &mut request.head;
        let text = Signed {
            service: if request.service == "table" {
                ServiceKind::Table
            } else {
                ServiceKind::Queue
            },
            lite: false,
            account: ACCOUNT,
            method: head.method.as_str(),
            path: head.uri.path(),
            query: &Query::parse(head.uri.query().unwrap_or("")),
            headers: &CommonHeaders::of(&head.headers),
        }
        .string_to_sign();
        let value = format!("SharedKey {ACCOUNT}:{}", Key::public().sign(&text));
        head.headers.entry(header::AUTHORIZATION).or_insert(value.try_into().unwrap());
        self.send_unsigned(request)
    }

    /// `None` if it names no service.
    pub(super) fn send_unsigned(&self, mut request: Request) -> Option<Answer> {
        let (body, peer) =
            (Full::new(request.body), &crate::accounts::Peer::new((Ipv4Addr::LOCALHOST, 1)));
        let answer = with_service!(request, |select| {
            let response = self.0.handle(select, &mut request.head, body, peer, StoppedClock.now());
            Some(self.finish(async { response.await.expect("there is no fault rule") }))
        });
        answer.inspect(Answer::check_status)
    }

    /// Sends a request of our own making; see `services.rs`.
    pub(super) fn ask(&self, service: &str, request: &str, body: &[u8]) -> Answer {
        let text = format!("{service} {request}").replace("{account}", ACCOUNT);
        let gap = if text.contains("\n\n") { "" } else { "\n\n" };
        let text = [text.replace("{token}", token()).as_bytes(), gap.as_bytes(), body].concat();
        Request::parse(&text).and_then(|request| self.send(request)).expect(request)
    }

    /// An export can be imported.
    pub(super) fn check_export(&self) {
        let Gateway { engine, metrics, stopping, .. } = &self.0;
        let control = Control {
            engine: engine.clone(),
            metrics: metrics.clone(),
            guard: Some(Guard::default()),
            imports: Imports::default(),
            offer: Offer::default(),
            identity: None,
            other_ports: [10000, 10002],
            secure: true,
            stopping: stopping.clone(),
        };
        let text = format!("GET /_linarite/v1/accounts/{ACCOUNT}/state");
        let head = Request::parse(text.as_bytes()).unwrap().head;
        let export = self.finish(control.handle(&head, Full::<Bytes>::default()));
        let (commons, unlimited) = (&engine.commons, engine.commons.memory.allowance());
        let imported = Seed::read_import(&export.body[..], commons, &unlimited);
        assert_eq!(imported.err().map(|error| error.to_string()), None, "{export}");
    }

    fn finish(&self, response: impl Future<Output = Response<Body>>) -> Answer {
        self.1.block_on(async {
            let (head, body) = response.await.into_parts();
            let body = body.collect().await.unwrap().to_bytes();
            Answer { status: head.status, headers: head.headers, body }
        })
    }
}

pub(super) fn read_seed(json: &[u8]) -> Result<Seed, String> {
    // An input must not have the machine's files read.
    if memchr::memmem::find(json, b"\"file\"").is_some() {
        return Err("it may name a file".into());
    }
    Seed::read(json, &SystemFiles, Path::new("")).map_err(|error| error.to_string())
}

/// Gives `false` if a file is in a newer format, the only excuse for failing.
pub(super) fn repair(location: &Path) -> bool {
    match engine::repair(&world(), location) {
        Ok(_) => true,
        Err(DiskError::Newer { .. }) => false,
        Err(error) => panic!("repair failed: {error}"),
    }
}

/// A bearer token for the user `user` of the tenant `tenant`.
pub(super) fn token() -> &'static str {
    static TOKEN: LazyLock<String> = LazyLock::new(|| {
        let claims = r#"{"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/tenant/",
            "iat": 0, "nbf": 0, "exp": 4e9, "oid": "user", "tid": "tenant"}"#;
        format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims))
    });
    &TOKEN
}

/// The signature for the SAS in a request's query, by a key in base64 or else the account's.
pub(super) fn sas_signature(request: &Request, key: Option<&str>) -> Option<String> {
    fn text<S: Service>(_: fn(&Holdings) -> &S, head: &Parts) -> Option<String> {
        let query = Query::parse(head.uri.query()?);
        let route = S::route(head, Address::in_path(head.uri.path()).resource, &query).ok()?;
        let resource = route.resource().map(|name| &**name);
        Some(Sas::new(&query, S::SAS).ok()?.string_to_sign(
            ACCOUNT,
            resource,
            route.item().map(|name| &**name),
            &head.headers,
        ))
    }
    let text = with_service!(request, |select| text(select, &request.head))?;
    Some(key.map_or_else(Key::public, |key| key.parse().unwrap()).sign(text.as_bytes()))
}

/// Whether the text is a time before the server's.
pub(super) fn is_past(time: &str) -> bool {
    Timestamp::parse_iso(time).is_some_and(|time| time < StoppedClock.now())
}
