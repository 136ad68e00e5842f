//! The two keys of an entity, their order, and stretches of that order.

use std::{cmp::Ordering, fmt};

use crate::azure::{Code, Error};

/// In UTF-16 units, as all of Azure's lengths.
const MAX_KEY_UNITS: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) partition: Box<str>,
    pub(crate) row: Box<str>,
}

pub(super) fn utf16_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// By UTF-16 units, in which an emoji comes before U+E000 to U+FFFF.
pub(super) fn compare_texts(left: &str, right: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte };
    match left.bytes().zip(right.bytes()).find(|(left, right)| left != right) {
        Some((left, right)) => rank(left).cmp(&rank(right)),
        None => left.len().cmp(&right.len()),
    }
}

/// The first text that is greater than this one.
pub(super) fn successor(text: &str) -> Box<str> {
    format!("{text}\0").into()
}

impl Key {
    pub(crate) fn new(
        partition: impl Into<Box<str>>,
        row: impl Into<Box<str>>,
    ) -> Result<Self, Error> {
        let key = Self { partition: partition.into(), row: row.into() };
        for (name, text) in [("PartitionKey", &key.partition), ("RowKey", &key.row)] {
            if let Some(found) =
                text.chars().find(|&c| c.is_control() || matches!(c, '/' | '\\' | '#' | '?'))
            {
                let why = format!(
                    "the {name} holds {found:?}; a key has no /, \\, #, ? or control character"
                );
                return Err(Error::explained(Code::OutOfRangeInput, why));
            }
            if utf16_length(text) > MAX_KEY_UNITS {
                let why = format!("the {name} is over {MAX_KEY_UNITS} characters");
                return Err(Error::explained(Code::PropertyValueTooLarge, why));
            }
        }
        Ok(key)
    }

    pub(crate) fn not_found(&self) -> Error {
        Error::new(Code::ResourceNotFound, format!("there is no entity {self}"))
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        compare_texts(&self.partition, &other.partition)
            .then_with(|| compare_texts(&self.row, &other.row))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// For the logs.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.200}/{:.200}", self.partition, self.row)
    }
}

/// From `start` up to, but not including, `end`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KeyRange {
    pub(crate) start: Key,
    pub(crate) end: Option<Key>,
}

impl KeyRange {
    /// Both ends are included. Without a row, an end takes in its whole partition.
    pub(crate) fn between(
        first: Option<(&str, Option<&str>)>,
        last: Option<(&str, Option<&str>)>,
    ) -> Self {
        let start = first.map(|(partition, row)| Key {
            partition: partition.into(),
            row: row.unwrap_or("").into(),
        });
        let end = last.map(|(partition, row)| match row {
            Some(row) => Key { partition: partition.into(), row: successor(row) },
            None => Key { partition: successor(partition), row: "".into() },
        });
        Self { start: start.unwrap_or_default(), end }
    }

    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.start <= *key && self.end.as_ref().is_none_or(|end| key < end)
    }

    pub(crate) fn within(self, other: Self) -> Self {
        Self {
            start: self.start.max(other.start),
            end: self.end.into_iter().chain(other.end).min(),
        }
    }
}
