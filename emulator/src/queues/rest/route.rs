//! From verb, path and query to an operation and what it is on.

use std::borrow::Cow;

use hyper::Method;
use percent_encoding::percent_decode_str;
use uuid::Uuid;

use super::params;
use crate::{
    azure::{Code, Error, Query, ServiceKind, cut, params::invalid_because, without_signature},
    queues::model::QueueName,
    service::{OnAccount, unknown_comp},
};

pub(crate) enum QueueRoute {
    Account(OnAccount),
    Queue(QueueName, OnQueue),
    /// A browser's, for any URL. The queue is there if the URL names one.
    Preflight(Option<QueueName>),
}

#[derive(Clone, Copy)]
pub(crate) enum OnQueue {
    Create,
    Delete,
    GetMetadata,
    SetMetadata,
    GetAcl,
    SetAcl,
    PutMessage,
    GetMessages,
    PeekMessages,
    ClearMessages,
    UpdateMessage(MessageId),
    DeleteMessage(MessageId),
}

/// `None` is no UUID, and so names no message.
pub(super) type MessageId = Option<Uuid>;

pub(super) fn find(method: &Method, path: &str, query: &Query<'_>) -> Result<QueueRoute, Error> {
    let path = path.strip_prefix('/').unwrap_or(path);
    // The busiest path has nothing to split or decode.
    if let Some(Ok(queue)) = path.strip_suffix("/messages").map(str::parse)
        && method != Method::OPTIONS
    {
        return Ok(QueueRoute::Queue(queue, on_messages(method.as_str(), query)?));
    }
    let is_plain = memchr::memchr2(b'=', b'%', path.as_bytes()).is_none();
    let decode = |segment| {
        if is_plain {
            Cow::Borrowed(segment)
        } else {
            percent_decode_str(segment).decode_utf8_lossy()
        }
    };
    if !is_plain && without_signature(path) != path {
        return Err(Error::explained(
            Code::InvalidUri,
            "a SAS belongs in the query, behind a plain ?",
        ));
    }
    let mut rest = path;
    let [queue, messages, id, excess] = [(); 4].map(|()| {
        let segment;
        (segment, rest) = cut(rest, b'/').or((!rest.is_empty()).then_some((rest, "")))?;
        Some(segment)
    });
    let queue = queue.map(|name| decode(name).parse::<QueueName>());
    if method == Method::OPTIONS {
        return Ok(QueueRoute::Preflight(queue.and_then(Result::ok)));
    }
    if excess.is_some() || messages.is_some_and(|name| !name.eq_ignore_ascii_case("messages")) {
        let why = format!("the path {path:?} is not QUEUE, QUEUE/messages or QUEUE/messages/ID");
        return Err(Error::explained(Code::InvalidUri, why));
    }
    let verb = method.as_str();
    let Some(queue) = queue.transpose()? else {
        return OnAccount::find(ServiceKind::Queue, verb, query).map(QueueRoute::Account);
    };
    let action = match (messages, id) {
        (None, _) => on_queue(verb, query),
        (_, None) => on_messages(verb, query),
        (_, Some(id)) => on_message(verb, decode(id).parse().ok()),
    };
    Ok(QueueRoute::Queue(queue, action?))
}

fn on_queue(verb: &str, query: &Query<'_>) -> Result<OnQueue, Error> {
    // Or a Blob client with the wrong port would delete the queue of its container's name.
    if query.get("restype") == Some("container") {
        return Err(invalid_because(
            "restype",
            "container",
            "This is the Queue port; Blob has another",
        ));
    }
    match (verb, query.get("comp")) {
        ("PUT", None) => Ok(OnQueue::Create),
        ("DELETE", None) => Ok(OnQueue::Delete),
        ("GET" | "HEAD", Some("metadata")) => Ok(OnQueue::GetMetadata),
        ("PUT", Some("metadata")) => Ok(OnQueue::SetMetadata),
        ("GET" | "HEAD", Some("acl")) => Ok(OnQueue::GetAcl),
        ("PUT", Some("acl")) => Ok(OnQueue::SetAcl),
        (_, None) => Err(Error::wrong_verb(verb, "DELETE,PUT")),
        (_, Some("metadata" | "acl")) => Err(Error::wrong_verb(verb, "GET,HEAD,PUT")),
        (_, Some(comp)) => Err(unknown_comp(comp)),
    }
}

fn on_messages(verb: &str, query: &Query<'_>) -> Result<OnQueue, Error> {
    match verb {
        "POST" => Ok(OnQueue::PutMessage),
        "GET" if params::peek_only(query)? => Ok(OnQueue::PeekMessages),
        "GET" => Ok(OnQueue::GetMessages),
        // A delete whose id came out empty must not take the whole queue with it.
        "DELETE" if query.get("popreceipt").is_some() => {
            Err(Error::explained(Code::InvalidUri, "the URL has a popreceipt but no message id"))
        }
        "DELETE" => Ok(OnQueue::ClearMessages),
        _ => Err(Error::wrong_verb(verb, "DELETE,GET,POST")),
    }
}

fn on_message(verb: &str, id: MessageId) -> Result<OnQueue, Error> {
    match verb {
        "PUT" => Ok(OnQueue::UpdateMessage(id)),
        "DELETE" => Ok(OnQueue::DeleteMessage(id)),
        _ => Err(Error::wrong_verb(verb, "DELETE,PUT")),
    }
}
