//! The names of containers and blobs.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::azure::{BadName, Code, Error, ResourceName, ServiceKind};

const MAX_NAME_CHARS: usize = 1024;
const MAX_SEGMENTS: usize = 254;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ContainerName(ResourceName);

impl ContainerName {
    /// Holds the blobs whose URL names no container.
    pub(crate) fn root() -> Self {
        "$root".parse().expect("Azure defines it")
    }

    pub(crate) fn resource(&self) -> &ResourceName {
        &self.0
    }
}

impl FromStr for ContainerName {
    type Err = BadName;

    fn from_str(name: &str) -> Result<Self, BadName> {
        ResourceName::of(ServiceKind::Blob, name).map(Self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct BlobName(Arc<str>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadBlobName {
    #[error("a blob's name has 1 to {MAX_NAME_CHARS} characters, not {0}")]
    Length(usize),
    #[error("a blob's name has at most {MAX_SEGMENTS} parts between slashes")]
    Segments,
    #[error("the blob name {0:?} holds a control character")]
    Control(String),
}

impl BlobName {
    pub(crate) fn shared(&self) -> &Arc<str> {
        &self.0
    }
}

/// Azure stores a backslash as a slash.
impl FromStr for BlobName {
    type Err = BadBlobName;

    fn from_str(name: &str) -> Result<Self, BadBlobName> {
        let (name, length) = (name.replace('\\', "/"), name.chars().count());
        if !(1..=MAX_NAME_CHARS).contains(&length) {
            Err(BadBlobName::Length(length))
        } else if name.split('/').count() > MAX_SEGMENTS {
            Err(BadBlobName::Segments)
        } else if name.contains(|c| c < ' ') {
            Err(BadBlobName::Control(name))
        } else {
            Ok(Self(name.into()))
        }
    }
}

impl From<BadBlobName> for Error {
    fn from(error: BadBlobName) -> Self {
        let code = match error {
            BadBlobName::Length(_) | BadBlobName::Segments => Code::OutOfRangeInput,
            BadBlobName::Control(_) => Code::InvalidUri,
        };
        Self::explained(code, error.to_string())
    }
}

macro_rules! usable_as_text {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = <Self as FromStr>::Err;

            fn try_from(name: String) -> Result<Self, Self::Error> {
                name.parse()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

usable_as_text!(ContainerName, BlobName);
