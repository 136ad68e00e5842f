//! What the library shows of an emulator's state, in types of the standard library.

use std::time::SystemTime;

use crate::{
    accounts::RequestRecord,
    azure::{Operation, ServiceKind},
    queues::{
        model::State,
        store::MessageView,
        watch::{EventKind, EventView},
    },
};

/// A message as its queue holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The id that SDKs see.
    pub id: String,
    /// As it was sent, so perhaps in base64.
    pub text: String,
    /// Whether it is visible.
    pub state: State,
    /// How often it has been received.
    pub dequeue_count: u32,
    /// When it was put.
    pub insertion_time: SystemTime,
    /// `None` if it never expires.
    pub expiration_time: Option<SystemTime>,
    /// When it becomes, or became, visible.
    pub next_visible_time: SystemTime,
    /// Why a trigger moved it to this queue.
    pub poison: Option<Poison>,
}

/// A trigger's note on a message that it gave up on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Poison {
    /// The id that the message had in its own queue.
    pub id: String,
    /// How often it was received there.
    pub attempts: u32,
    /// The last failure's status, and the end of its standard error or reply.
    pub reason: String,
}

impl From<MessageView> for Message {
    fn from(view: MessageView) -> Self {
        Self {
            id: view.id.to_string(),
            text: view.text.into(),
            state: view.state,
            dequeue_count: view.dequeue_count,
            insertion_time: view.insertion_time.into(),
            expiration_time: view.expiration_time.map(Into::into),
            next_visible_time: view.next_visible_time.into(),
            poison: view.poison.map(|note| Poison {
                id: note.id.to_string(),
                attempts: note.attempts,
                reason: note.reason.into(),
            }),
        }
    }
}

/// One step in a message's history.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// On the emulator's clock.
    pub time: SystemTime,
    /// The dequeue count of the delivery that it belongs to; 0 before the first.
    pub attempt: u32,
    /// The user agent and address of whoever did it, or held the lease that lapsed.
    pub client: Option<String>,
    /// The visibility timeout of a receive or an update.
    pub lease_seconds: Option<u64>,
}

impl From<EventView> for Event {
    fn from(EventView { kind, time, attempt, client, lease_seconds }: EventView) -> Self {
        Self { kind, time: time.into(), attempt, client, lease_seconds }
    }
}

/// A request to Queue, Blob or Table, and how it was answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// When it arrived, in real time.
    pub time: SystemTime,
    /// `None` if the URL names none.
    pub operation: Option<Operation>,
    /// The queue that it names.
    pub queue: Option<String>,
    /// The container that it names.
    pub container: Option<String>,
    /// The blob that it names.
    pub blob: Option<String>,
    /// The table that it names, in lower case.
    pub table: Option<String>,
    /// `None` if a fault closed the connection.
    pub status: Option<u16>,
    /// Azure's name for the refusal, such as `MessageNotFound`.
    pub error_code: Option<String>,
    /// The cause of the refusal in words.
    pub reason: Option<String>,
    /// The id of the fault rule that fired, or 0 for chaos.
    pub fault: Option<u64>,
}

impl From<RequestRecord> for Request {
    fn from(
        RequestRecord { time, target, status, error_code, reason, fault, .. }: RequestRecord,
    ) -> Self {
        let resource = |service| {
            target.resource.as_deref().filter(|_| target.service == service).map(str::to_owned)
        };
        Self {
            time: time.into(),
            operation: target.operation,
            queue: resource(ServiceKind::Queue),
            container: resource(ServiceKind::Blob),
            blob: target
                .item
                .as_deref()
                .filter(|_| target.service == ServiceKind::Blob)
                .map(str::to_owned),
            table: resource(ServiceKind::Table),
            status,
            error_code: error_code.map(str::to_owned),
            reason: reason.map(Into::into),
            fault: fault.map(|fired| fired.id),
        }
    }
}
