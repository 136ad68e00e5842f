//! What has happened lately in an account: its request log and its events.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::broadcast;

use super::faults::Fired;
use crate::azure::{Target, Timestamp};

pub(crate) const MAX_REQUESTS: usize = 1000;
/// Room for any honest string to sign; a bound on what a client can make the log hold.
const MAX_REASON_BYTES: usize = 4096;
pub(crate) const MAX_SUBSCRIBERS: usize = 64;
/// How far a subscriber may fall behind before it misses events.
const EVENT_BACKLOG: usize = 1024;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestRecord {
    pub(crate) sequence: u64,
    pub(crate) time: Timestamp,
    #[serde(flatten)]
    pub(crate) target: Target,
    /// The verb and path, if they name no operation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request_line: Option<Box<str>>,
    /// `None` if a fault closed the connection.
    pub(crate) status: Option<u16>,
    pub(crate) duration_micros: u32,
    pub(crate) error_code: Option<&'static str>,
    pub(crate) reason: Option<Box<str>>,
    pub(crate) fault: Option<Fired>,
}

/// Cuts a refusal's cause to the length that the logs keep.
pub(crate) fn clipped(reason: &str) -> &str {
    &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)]
}

pub(crate) struct Event {
    /// Such as `put` or `deleted`.
    pub(crate) kind: String,
    pub(crate) json: String,
}

#[derive(Default)]
pub(crate) struct Activity {
    /// The latest requests, and how many there have been.
    requests: Mutex<(VecDeque<RequestRecord>, u64)>,
    /// Made for the first subscriber.
    events: OnceLock<broadcast::Sender<Arc<Event>>>,
}

impl Activity {
    pub(crate) fn record(&self, mut request: RequestRecord) {
        let (ring, count) = &mut *self.requests.lock();
        if ring.len() == MAX_REQUESTS {
            ring.pop_front();
        }
        *count += 1;
        request.sequence = *count;
        ring.push_back(request);
    }

    /// The requests with a higher sequence number than `after`, oldest first.
    pub(crate) fn requests(&self, after: u64) -> Vec<RequestRecord> {
        self.requests.lock().0.iter().filter(|request| request.sequence > after).cloned().collect()
    }

    pub(crate) fn clear_requests(&self) {
        self.requests.lock().0.clear();
    }

    /// `None` if there are [`MAX_SUBSCRIBERS`] already.
    pub(crate) fn subscribe(&self) -> Option<broadcast::Receiver<Arc<Event>>> {
        let events = self.events.get_or_init(|| broadcast::Sender::new(EVENT_BACKLOG));
        (events.receiver_count() < MAX_SUBSCRIBERS).then(|| events.subscribe())
    }

    pub(crate) fn has_subscribers(&self) -> bool {
        self.events.get().is_some_and(|events| events.receiver_count() > 0)
    }

    pub(crate) fn announce(&self, kind: String, details: &impl Serialize) {
        if let Some(events) = self.events.get() {
            let json = serde_json::to_string(details).expect("our types make JSON");
            events.send(Arc::new(Event { kind, json })).ok();
        }
    }
}
