//! An account's events, as a stream of server-sent events.

use std::{fmt::Display, time::Duration};

use futures_util::{StreamExt, stream};
use hyper::StatusCode;
use serde_json::json;
use tokio::{sync::broadcast::error::RecvError, time::timeout};
use tokio_util::sync::CancellationToken;

use super::reply::{self, Answer, Problem};
use crate::{
    accounts::{Account, MAX_SUBSCRIBERS},
    azure::body,
};

/// Keeps proxies, and our own idle timeout, from closing a quiet stream.
const HEARTBEAT: Duration = Duration::from_secs(15);

fn server_sent(name: &str, json: impl Display) -> Vec<u8> {
    format!("event: {name}\ndata: {json}\n\n").into_bytes()
}

/// Ends when the account is removed or the server stops.
pub(super) fn stream(account: &Account, stopping: CancellationToken) -> Answer {
    let receiver = account.activity.subscribe().ok_or_else(|| {
        let why =
            format!("the account has {MAX_SUBSCRIBERS} subscribers already, which is the limit");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, why)
    })?;
    let commons = account.commons.clone();
    let events = stream::unfold(receiver, async |mut receiver| {
        let chunk = match timeout(HEARTBEAT, receiver.recv()).await {
            Ok(Ok(event)) => server_sent(&event.kind, &event.json),
            Ok(Err(RecvError::Lagged(count))) => {
                server_sent("missed", json!({"type": "missed", "count": count}))
            }
            Ok(Err(RecvError::Closed)) => return None,
            Err(_) => b": still here\n\n".to_vec(),
        };
        Some((chunk, receiver))
    });
    let chunks = stream::iter([b": subscribed\n\n".to_vec()])
        .chain(events.inspect(move |_| commons.write_gathered()))
        .take_until(stopping.cancelled_owned());
    Ok(reply::content("text/event-stream", body::streamed(chunks.map(Ok))))
}
