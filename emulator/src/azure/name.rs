//! The rules for the names of queues, containers and tables.

use std::{
    mem,
    ops::{Deref, RangeInclusive},
    sync::Arc,
};

use serde::Serialize;

use super::{Code, Error, ServiceKind};

const LENGTHS: RangeInclusive<usize> = 3..=63;

/// The name of something that an account holds directly, such as a queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct ResourceName(Arc<str>);

/// Each holds what the name was for, such as `queue`, and the name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum BadName {
    #[error("the {0} name {1:?} must have 3 to 63 characters")]
    Length(&'static str, String),
    #[error("the {0} name {1:?} may hold only a-z, 0-9 and single hyphens between them")]
    Characters(&'static str, String),
    #[error(
        "the table name {0:?} must be a letter and then letters and digits, and not \"tables\""
    )]
    OfTable(String),
}

impl ResourceName {
    /// Also takes the names that Azure itself defines, outside the rule.
    pub(crate) fn of(service: ServiceKind, name: &str) -> Result<Self, BadName> {
        match (service, name) {
            (ServiceKind::Blob, "$root" | "$web" | "$logs") => Ok(Self(name.into())),
            (ServiceKind::Table, _) => Self::of_table(name),
            _ => Self::parse(service.resource_noun(), name),
        }
    }

    /// In lower case, since Azure ignores a table's case in every use.
    fn of_table(name: &str) -> Result<Self, BadName> {
        let is_well_spelt = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !name.eq_ignore_ascii_case("tables");
        if !LENGTHS.contains(&name.chars().count()) {
            Err(BadName::Length("table", name.chars().take(80).collect()))
        } else if is_well_spelt {
            Ok(Self(name.to_ascii_lowercase().into()))
        } else {
            Err(BadName::OfTable(name.into()))
        }
    }

    #[inline]
    pub(crate) fn parse(noun: &'static str, name: &str) -> Result<Self, BadName> {
        let mut last = b'-';
        let is_well_spelt = name.bytes().all(|byte| match (mem::replace(&mut last, byte), byte) {
            (before, b'-') => before != b'-',
            _ => matches!(byte, b'a'..=b'z' | b'0'..=b'9'),
        });
        if is_well_spelt && last != b'-' && LENGTHS.contains(&name.len()) {
            Ok(Self(name.into()))
        } else if LENGTHS.contains(&name.chars().count()) {
            Err(BadName::Characters(noun, name.into()))
        } else {
            Err(BadName::Length(noun, name.chars().take(80).collect()))
        }
    }
}

impl Deref for ResourceName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<BadName> for Error {
    fn from(error: BadName) -> Self {
        let code = match error {
            BadName::Length(..) => Code::NameLength,
            BadName::Characters(..) | BadName::OfTable(_) => Code::InvalidResourceName,
        };
        Self::new(code, error.to_string())
    }
}
