//! The queue operations of the REST protocol.

use std::time::Duration;

use bytes::Bytes;
use hyper::{HeaderMap, Method, Response, StatusCode};
use itertools::Itertools;
use serde::Serialize;
use uuid::Uuid;

use super::{
    Endpoint, Error,
    console::note,
    endpoint::Call,
    rest::{Rest, Retry, document, escape, field, header, list_query},
};
use crate::{
    azure::{POISON_NOTE_HEADER, Timestamp, Writer, text_header, xml::Element},
    queues::model::{ENDLESS_TTL, PoisonNote, QueueName, poison::TAKES_NOTES_HEADER},
};

/// Each takes 10 seconds or more.
const MAX_CLEAR_ROUNDS: u32 = 10_000;

/// When a new message appears and expires; `None` leaves it to the service.
#[derive(Clone, Copy, Default)]
pub(crate) struct Schedule {
    pub(crate) delay: Option<Duration>,
    pub(crate) ttl: Option<Duration>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Message {
    pub(crate) id: Uuid,
    pub(crate) text: String,
    pub(crate) dequeue_count: u32,
    pub(crate) insertion_time: Timestamp,
    pub(crate) expiration_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_visible_time: Option<Timestamp>,
    /// Empty after a peek.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) pop_receipt: String,
    /// Whether the server that delivered it takes a [`PoisonNote`].
    #[serde(skip)]
    pub(crate) takes_note: bool,
}

#[derive(Clone)]
pub(crate) struct Client(Rest);

impl Client {
    pub(crate) fn new(endpoint: Endpoint, retry: Retry) -> anyhow::Result<Self> {
        Rest::new(endpoint, retry).map(Self)
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    pub(crate) fn retrying(&self, retry: Retry) -> Self {
        let mut client = self.clone();
        client.0.retry = retry;
        client
    }

    /// One page of names, and the marker of the next page if there is one.
    pub(crate) async fn list(
        &self,
        prefix: Option<&str>,
        marker: Option<&str>,
    ) -> Result<(Vec<QueueName>, Option<String>), Error> {
        let query = list_query(prefix, marker);
        let answer = self.call(Method::GET, "", &query, Bytes::new()).await?;
        let page = document(&answer, "EnumerationResults")?;
        let queues = page.child("Queues").into_iter().flat_map(|queues| &queues.children);
        let names = queues.map(|queue| field(queue, "Name", |name| name.parse().ok()));
        Ok((names.try_collect()?, page.value_of("NextMarker").map(str::to_owned)))
    }

    /// Returns whether the queue is new.
    pub(crate) async fn create(&self, queue: &QueueName) -> Result<bool, Error> {
        match self.call(Method::PUT, queue, "", Bytes::new()).await {
            Err(Error::Refused { code, .. }) if code == "QueueAlreadyExists" => Ok(false),
            answer => Ok(answer?.status() == StatusCode::CREATED),
        }
    }

    pub(crate) async fn delete_queue(&self, queue: &QueueName) -> Result<(), Error> {
        self.call(Method::DELETE, queue, "", Bytes::new()).await.map(drop)
    }

    pub(crate) async fn clear(&self, queue: &QueueName) -> Result<(), Error> {
        let (path, mut rounds) = (format!("{queue}/messages"), 1);
        loop {
            match self.call(Method::DELETE, &path, "", Bytes::new()).await {
                // Azure deletes what it can in the time that a call has, and wants to be asked again.
                Err(error) if error.code() == "OperationTimedOut" && rounds < MAX_CLEAR_ROUNDS => {
                    note(format_args!("{queue} is not empty yet; clearing it again"));
                    rounds += 1;
                }
                answer => return answer.map(drop),
            }
        }
    }

    /// The number of messages, hidden ones included; `None` if there is no such queue.
    pub(crate) async fn count(&self, queue: &QueueName) -> Result<Option<usize>, Error> {
        match self.call(Method::GET, queue, "comp=metadata", Bytes::new()).await {
            Err(error) if error.is_missing_queue() => Ok(None),
            answer => header(&answer?, "x-ms-approximate-messages-count").map(Some),
        }
    }

    /// Returns the new message's id.
    pub(crate) async fn put(
        &self,
        queue: &QueueName,
        text: &str,
        schedule: Schedule,
    ) -> Result<Uuid, Error> {
        self.put_with(queue, text, schedule, None).await
    }

    async fn put_with(
        &self,
        queue: &QueueName,
        text: &str,
        Schedule { delay, ttl }: Schedule,
        note: Option<&PoisonNote>,
    ) -> Result<Uuid, Error> {
        let delay = delay.map(|delay| format!("visibilitytimeout={}", seconds(delay)));
        let ttl = ttl.map(|ttl| match ttl {
            ENDLESS_TTL => "messagettl=-1".into(),
            ttl => format!("messagettl={}", seconds(ttl)),
        });
        let query = delay.into_iter().chain(ttl).join("&");
        let mut xml = Writer::new(text.len());
        xml.parent("QueueMessage", |xml| xml.text("MessageText", text));
        let path = format!("{queue}/messages");
        let mut headers = HeaderMap::new();
        if let Some(note) = note {
            headers.insert(POISON_NOTE_HEADER, text_header(note.to_header()));
        }
        let call =
            Call { headers, body: xml.finish().into(), ..Call::new(Method::POST, &path, &query) };
        let answer = self.0.send(call).await?;
        let list = document(&answer, "QueueMessagesList")?;
        field(list.child("QueueMessage").unwrap_or(&list), "MessageId", |id| id.parse().ok())
    }

    /// Puts a message, and creates the queue if it is missing.
    pub(crate) async fn put_creating(
        &self,
        queue: &QueueName,
        text: &str,
        schedule: Schedule,
        note: Option<&PoisonNote>,
    ) -> Result<Uuid, Error> {
        match self.put_with(queue, text, schedule, note).await {
            Err(error) if error.is_missing_queue() => self.create(queue).await?,
            answer => return answer,
        };
        self.put_with(queue, text, schedule, note).await
    }

    pub(crate) async fn peek(&self, queue: &QueueName, count: u8) -> Result<Vec<Message>, Error> {
        self.messages(queue, &format!("peekonly=true&numofmessages={count}")).await
    }

    pub(crate) async fn receive(
        &self,
        queue: &QueueName,
        count: u8,
        lease: Duration,
    ) -> Result<Vec<Message>, Error> {
        let query = format!("numofmessages={count}&visibilitytimeout={}", seconds(lease));
        self.messages(queue, &query).await
    }

    /// Hides a received message for `span` from now, and returns its new pop receipt.
    pub(crate) async fn hide(
        &self,
        queue: &QueueName,
        message: &Message,
        span: Duration,
    ) -> Result<String, Error> {
        let (path, receipt) = locate(queue, message);
        let query = format!("{receipt}&visibilitytimeout={}", seconds(span));
        header(&self.call(Method::PUT, &path, &query, Bytes::new()).await?, "x-ms-popreceipt")
    }

    pub(crate) async fn delete(&self, queue: &QueueName, message: &Message) -> Result<(), Error> {
        let (path, receipt) = locate(queue, message);
        self.call(Method::DELETE, &path, &receipt, Bytes::new()).await.map(drop)
    }

    async fn messages(&self, queue: &QueueName, query: &str) -> Result<Vec<Message>, Error> {
        let answer =
            self.call(Method::GET, &format!("{queue}/messages"), query, Bytes::new()).await?;
        let read = |message: &Element<'_>| {
            Ok(Message {
                id: field(message, "MessageId", |id| id.parse().ok())?,
                text: message.child("MessageText").map_or("", |text| &text.text).to_owned(),
                dequeue_count: field(message, "DequeueCount", |count| count.parse().ok())?,
                insertion_time: field(message, "InsertionTime", Timestamp::parse_http)?,
                expiration_time: field(message, "ExpirationTime", Timestamp::parse_http)?,
                next_visible_time: field(message, "TimeNextVisible", Timestamp::parse_http).ok(),
                pop_receipt: message.value_of("PopReceipt").unwrap_or("").to_owned(),
                takes_note: answer.headers().contains_key(TAKES_NOTES_HEADER),
            })
        };
        document(&answer, "QueueMessagesList")?.children.iter().map(read).collect()
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        query: &str,
        body: Bytes,
    ) -> Result<Response<Bytes>, Error> {
        self.0.send(Call { body, ..Call::new(method, path, query) }).await
    }
}

/// Rounds up, so that nothing appears or expires earlier than was asked for.
fn seconds(span: Duration) -> u128 {
    span.as_nanos().div_ceil(Duration::from_secs(1).as_nanos())
}

/// The path and query that name a received message.
fn locate(queue: &QueueName, message: &Message) -> (String, String) {
    let path = format!("{queue}/messages/{}", message.id);
    (path, format!("popreceipt={}", escape(&message.pop_receipt)))
}
