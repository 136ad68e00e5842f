//! A handler that is a URL, to which each message is posted.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use anyhow::bail;
use hyper::{Request, Uri, header};
use serde::de::IgnoredAny;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep},
};

use super::handler::{Delivery, accepted};
use crate::client::{
    Error, Trust,
    console::note,
    http::{self, Http},
};

const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// How long a draining run waits for the handler to listen; Functions allows as much.
const DRAIN_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Webhook {
    url: Uri,
    http: Http,
    /// False at first and after a failed connection.
    listening: AtomicBool,
}

impl Webhook {
    pub(crate) fn new(url: Uri) -> anyhow::Result<Self> {
        Ok(Self { http: Http::unpooled(Trust::for_url(&url))?, url, listening: false.into() })
    }

    /// Without this wait, restarting the application would poison the whole queue in a moment.
    pub(super) async fn ready(&self, draining: bool) -> anyhow::Result<()> {
        let (start, mut told) = (Instant::now(), false);
        while !self.listening.load(Relaxed) {
            let Err(cause) = TcpStream::connect(http::address(&self.url)).await else {
                self.listening.store(true, Relaxed);
                break;
            };
            let origin = http::origin(&self.url);
            if draining && start.elapsed() >= DRAIN_PATIENCE {
                bail!("no handler has listened at {origin} for {DRAIN_PATIENCE:?}: {cause}");
            }
            if !std::mem::replace(&mut told, true) {
                note(format_args!("waiting for the handler at {origin}: {cause}"));
            }
            sleep(PROBE_INTERVAL).await;
        }
        Ok(())
    }

    pub(super) async fn post(&self, delivery: &Delivery<'_>) -> anyhow::Result<()> {
        let mut request = Request::post(&self.url)
            .header(header::CONTENT_TYPE, content_type(&delivery.body))
            .header(header::CONTENT_LENGTH, delivery.body.len());
        for (name, value) in delivery.facts() {
            request = request.header(format!("x-linarite-{name}"), value);
        }
        let answer = self.http.fetch(request.body(http::body(delivery.body.clone()))?).await;
        if let Err(Error::Unreachable { .. } | Error::Broken { .. }) = answer {
            self.listening.store(false, Relaxed);
        }
        accepted(answer?).map(drop)
    }
}

/// Web frameworks parse a body as JSON only if it is labelled so.
fn content_type(body: &[u8]) -> &'static str {
    let is_json = |text: &str| {
        text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(text).is_ok()
    };
    match str::from_utf8(body) {
        Ok(text) if is_json(text) => "application/json",
        Ok(_) => "text/plain; charset=utf-8",
        Err(_) => "application/octet-stream",
    }
}
