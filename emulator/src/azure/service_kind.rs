//! The storage services, and the words and letters that stand for each in the protocol.

use std::fmt;

use hyper::header::HeaderValue;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ServiceKind {
    Queue,
    Blob,
    Table,
}

impl ServiceKind {
    pub(crate) const ALL: [Self; 3] = [Self::Queue, Self::Blob, Self::Table];

    /// Its letter in an account SAS and in a user delegation key.
    pub(crate) fn letter(self) -> &'static str {
        match self {
            Self::Queue => "q",
            Self::Blob => "b",
            Self::Table => "t",
        }
    }

    pub(crate) fn server_header(self) -> HeaderValue {
        match self {
            Self::Queue => {
                const { HeaderValue::from_static("Windows-Azure-Queue/1.0 Microsoft-HTTPAPI/2.0") }
            }
            Self::Blob => {
                const { HeaderValue::from_static("Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0") }
            }
            Self::Table => {
                const { HeaderValue::from_static("Windows-Azure-Table/1.0 Microsoft-HTTPAPI/2.0") }
            }
        }
    }

    /// What its accounts hold directly.
    pub(crate) fn resource_noun(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Blob => "container",
            Self::Table => "table",
        }
    }

    /// What a stored policy, or a SAS for one resource, can grant.
    pub(crate) fn policy_letters(self) -> &'static str {
        match self {
            Self::Queue => "raup",
            Self::Blob => "racwdxyltfmeopi",
            Self::Table => "raud",
        }
    }

    /// Those that a SAS must have in this order. The official SDKs disagree about the others.
    pub(crate) fn ordered_letters(self) -> &'static str {
        match self {
            Self::Queue => "raup",
            Self::Blob => "racwdl",
            Self::Table => "raud",
        }
    }
}

/// As in a host name or a signed resource.
impl fmt::Display for ServiceKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Queue => "queue",
            Self::Blob => "blob",
            Self::Table => "table",
        })
    }
}
