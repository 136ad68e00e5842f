//! The value of a property.

use std::cmp::Ordering;

use uuid::Uuid;

use super::key::{compare_texts, utf16_length};
use crate::azure::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Binary(Box<[u8]>),
    Boolean(bool),
    DateTime(Timestamp),
    Int32(i32),
    Int64(i64),
    Double(f64),
    Guid(Uuid),
    String(Box<str>),
}

impl Value {
    /// Its name in an annotation.
    pub(crate) fn edm_type(&self) -> &'static str {
        match self {
            Self::Binary(_) => "Edm.Binary",
            Self::Boolean(_) => "Edm.Boolean",
            Self::DateTime(_) => "Edm.DateTime",
            Self::Int32(_) => "Edm.Int32",
            Self::Int64(_) => "Edm.Int64",
            Self::Double(_) => "Edm.Double",
            Self::Guid(_) => "Edm.Guid",
            Self::String(_) => "Edm.String",
        }
    }

    /// In bytes, as Azure counts them, without the four that hold a length.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Binary(bytes) => bytes.len(),
            Self::Boolean(_) => 1,
            Self::Int32(_) => 4,
            Self::DateTime(_) | Self::Int64(_) | Self::Double(_) => 8,
            Self::Guid(_) => 16,
            Self::String(text) => 2 * utf16_length(text),
        }
    }

    /// The bytes that it has on the heap, if it is of a type that has a length.
    pub(super) fn length(&self) -> Option<usize> {
        match self {
            Self::Binary(bytes) => Some(bytes.len()),
            Self::String(text) => Some(text.len()),
            _ => None,
        }
    }

    /// Numbers compare by value. Other types that differ are no error, but are ranked, with strings
    /// last. `None` is for a NaN.
    #[expect(clippy::cast_precision_loss, reason = "OData promotes to Double")]
    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        let whole = |value: &Self| match *value {
            Self::Int32(number) => Some(i64::from(number)),
            Self::Int64(number) => Some(number),
            _ => None,
        };
        let real = |value: &Self| match *value {
            Self::Double(number) => Some(number),
            _ => whole(value).map(|number| number as f64),
        };
        if let Some((left, right)) = whole(self).zip(whole(other)) {
            return Some(left.cmp(&right));
        }
        if let Some((left, right)) = real(self).zip(real(other)) {
            return left.partial_cmp(&right);
        }
        Some(match (self, other) {
            (Self::Binary(left), Self::Binary(right)) => left.cmp(right),
            (Self::Boolean(left), Self::Boolean(right)) => left.cmp(right),
            (Self::DateTime(left), Self::DateTime(right)) => left.cmp(right),
            (Self::Guid(left), Self::Guid(right)) => left.cmp(right),
            (Self::String(left), Self::String(right)) => compare_texts(left, right),
            _ => self.rank().cmp(&other.rank()),
        })
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Binary(_) => 0,
            Self::Boolean(_) => 1,
            Self::DateTime(_) => 2,
            Self::Int32(_) | Self::Int64(_) | Self::Double(_) => 3,
            Self::Guid(_) => 4,
            Self::String(_) => 5,
        }
    }
}
