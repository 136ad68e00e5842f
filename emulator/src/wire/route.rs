//! From host, path, verb and query to an account and an operation.

use std::{borrow::Cow, fmt};

use hyper::Method;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Code, Error, Query, params, without_signature};
use crate::queue::QueueName;

/// An operation of the Azure Queue REST API, under Azure's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are Azure's")]
pub enum Operation {
    ListQueues,
    GetServiceProperties,
    SetServiceProperties,
    GetServiceStats,
    GetUserDelegationKey,
    CreateQueue,
    DeleteQueue,
    GetQueueMetadata,
    SetQueueMetadata,
    GetQueueAcl,
    SetQueueAcl,
    PutMessage,
    GetMessages,
    PeekMessages,
    UpdateMessage,
    DeleteMessage,
    ClearMessages,
    /// A browser's CORS preflight request.
    Preflight,
}

impl Operation {
    /// Whether its URL names no queue.
    pub(crate) fn is_on_account(self) -> bool {
        matches!(
            self,
            Self::ListQueues
                | Self::GetServiceProperties
                | Self::SetServiceProperties
                | Self::GetServiceStats
                | Self::GetUserDelegationKey
        )
    }

    /// Whether it changes stored state, as Get Messages does.
    pub(crate) fn writes(self) -> bool {
        matches!(
            self,
            Self::SetServiceProperties
                | Self::CreateQueue
                | Self::DeleteQueue
                | Self::SetQueueMetadata
                | Self::SetQueueAcl
                | Self::PutMessage
                | Self::GetMessages
                | Self::UpdateMessage
                | Self::DeleteMessage
                | Self::ClearMessages
        )
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

/// A URL, split into the account and what lies below it.
pub(crate) struct Address<'a> {
    pub(crate) account: &'a str,
    pub(crate) secondary: bool,
    /// The part of the path that names the account; empty if the host does.
    pub(crate) root: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Address<'a> {
    /// Takes the account from the path.
    pub(crate) fn in_path(path: &'a str) -> Self {
        let name = path.strip_prefix('/').unwrap_or(path).split('/').next().unwrap_or("");
        let (root, resource) = path.split_at(name.len() + usize::from(path.starts_with('/')));
        let mut address = Self::named(name, root, resource);
        // Python turns to the secondary by swapping the host for `HOST/ACCOUNT-secondary`, which
        // leaves the primary's name behind that. A queue may have this name too.
        if address.secondary
            && let Some(rest) = resource.strip_prefix(&format!("/{}/", address.account))
            && rest.split('/').next() != Some("messages")
        {
            address.resource = rest;
        }
        address
    }

    /// Takes the account from the host's first label, unless the host cannot name one. It is
    /// for the caller to fall back on [`Self::in_path`] if there is no such account.
    pub(crate) fn in_host(host: &'a str, path: &'a str) -> Option<Self> {
        let name = host.split(':').next()?;
        let (label, domain) = name.split_once('.').unwrap_or((name, ""));
        if domain.ends_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let label = label.trim_end_matches("-ipv6").trim_end_matches("-dualstack");
        let address = Self::named(label, "", path);
        // A Compose service may well be named after the account that its URLs start with.
        (!domain.is_empty() || Self::in_path(path).account != address.account).then_some(address)
    }

    fn named(name: &'a str, root: &'a str, resource: &'a str) -> Self {
        let primary = name.strip_suffix("-secondary");
        Self { account: primary.unwrap_or(name), secondary: primary.is_some(), root, resource }
    }
}

pub(crate) struct Route<'a> {
    pub(crate) operation: Operation,
    /// Absent for operations on the account.
    pub(crate) queue: Option<QueueName>,
    /// Empty except for Update and Delete Message.
    pub(crate) message_id: Cow<'a, str>,
}

impl<'a> Route<'a> {
    pub(crate) fn find(
        method: &Method,
        resource: &'a str,
        query: &Query<'_>,
    ) -> Result<Self, Error> {
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy();
        let resource = resource.strip_prefix('/').unwrap_or(resource);
        if resource.contains(['=', '%']) && without_signature(resource) != resource {
            return Err(Error::explained(
                Code::InvalidUri,
                "a SAS belongs in the query, behind a plain ?",
            ));
        }
        let mut segments = resource.split_terminator('/');
        let [queue, messages, id, excess] = [(); 4].map(|()| segments.next());
        let queue = queue.map(|name| decode(name).parse::<QueueName>());
        let message_id = id.map(decode).unwrap_or_default();
        if method == Method::OPTIONS {
            let queue = queue.and_then(Result::ok);
            return Ok(Self { operation: Operation::Preflight, queue, message_id });
        }
        if excess.is_some() || messages.is_some_and(|name| !name.eq_ignore_ascii_case("messages")) {
            let why =
                format!("the path {resource:?} is not QUEUE, QUEUE/messages or QUEUE/messages/ID");
            return Err(Error::explained(Code::InvalidUri, why));
        }
        let queue = queue.transpose()?;
        let (verb, comp) = (method.as_str(), query.get("comp"));
        let operation = match (&queue, messages, id) {
            (None, ..) => on_account(verb, query.get("restype"), comp)?,
            (_, None, _) => on_queue(verb, comp)?,
            (.., None) => match verb {
                "POST" => Some(Operation::PutMessage),
                "GET" if params::peek_only(query)? => Some(Operation::PeekMessages),
                "GET" => Some(Operation::GetMessages),
                // A delete whose id came out empty must not take the whole queue with it.
                "DELETE" if query.get("popreceipt").is_some() => {
                    let why = "the URL has a popreceipt but no message id";
                    return Err(Error::explained(Code::InvalidUri, why));
                }
                "DELETE" => Some(Operation::ClearMessages),
                _ => None,
            },
            _ => match verb {
                "PUT" => Some(Operation::UpdateMessage),
                "DELETE" => Some(Operation::DeleteMessage),
                _ => None,
            },
        };
        let operation = operation.ok_or_else(|| {
            Error::new(Code::UnsupportedHttpVerb, format!("this URL does not take {verb}"))
        })?;
        Ok(Self { operation, queue, message_id })
    }
}

fn unknown_comp(comp: &str) -> Error {
    params::invalid("comp", comp, "", format!("there is no comp={comp} for this URL"))
}

/// `None` is a known resource with the wrong verb.
fn on_account(
    verb: &str,
    restype: Option<&str>,
    comp: Option<&str>,
) -> Result<Option<Operation>, Error> {
    Ok(match (restype, comp) {
        (_, Some("list")) => (verb == "GET").then_some(Operation::ListQueues),
        (Some("service"), Some("properties")) => match verb {
            "GET" => Some(Operation::GetServiceProperties),
            "PUT" => Some(Operation::SetServiceProperties),
            _ => None,
        },
        (Some("service"), Some("stats")) => (verb == "GET").then_some(Operation::GetServiceStats),
        (Some("service"), Some("userdelegationkey")) => {
            (verb == "POST").then_some(Operation::GetUserDelegationKey)
        }
        (_, Some(comp)) => return Err(unknown_comp(comp)),
        (_, None) => {
            let why = "the URL names neither a queue nor an operation on the account (comp=)";
            return Err(Error::explained(Code::InvalidUri, why));
        }
    })
}

fn on_queue(verb: &str, comp: Option<&str>) -> Result<Option<Operation>, Error> {
    Ok(Some(match (verb, comp) {
        ("PUT", None) => Operation::CreateQueue,
        ("DELETE", None) => Operation::DeleteQueue,
        ("GET" | "HEAD", Some("metadata")) => Operation::GetQueueMetadata,
        ("PUT", Some("metadata")) => Operation::SetQueueMetadata,
        ("GET" | "HEAD", Some("acl")) => Operation::GetQueueAcl,
        ("PUT", Some("acl")) => Operation::SetQueueAcl,
        (_, None | Some("metadata" | "acl")) => return Ok(None),
        (_, Some(comp)) => return Err(unknown_comp(comp)),
    }))
}
