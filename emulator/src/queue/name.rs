//! Queue names that follow Azure's rules.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct QueueName(Arc<str>);

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum BadName {
    #[error("the queue name {0:?} must have 3 to 63 characters")]
    Length(String),
    #[error("the queue name {0:?} may hold only a-z, 0-9 and single hyphens between them")]
    Characters(String),
}

impl FromStr for QueueName {
    type Err = BadName;

    fn from_str(name: &str) -> Result<Self, BadName> {
        let word = |word: &[u8]| {
            !word.is_empty() && word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
        };
        if !(3..=63).contains(&name.chars().count()) {
            Err(BadName::Length(name.chars().take(80).collect()))
        } else if name.as_bytes().split(|&byte| byte == b'-').all(word) {
            Ok(Self(name.into()))
        } else {
            Err(BadName::Characters(name.into()))
        }
    }
}

impl TryFrom<String> for QueueName {
    type Error = BadName;

    fn try_from(name: String) -> Result<Self, BadName> {
        name.parse()
    }
}

impl Deref for QueueName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for QueueName {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
