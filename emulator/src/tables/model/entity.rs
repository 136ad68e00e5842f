//! An entity's properties, and Azure's limits on them.

use std::{ops::Deref, sync::Arc};

use itertools::Itertools;

use super::{
    Key, Value,
    key::{compare_texts, utf16_length},
};
use crate::azure::{Code, Error, Timestamp};

const MAX_PROPERTIES: usize = 252;
const MAX_NAME_UNITS: usize = 255;
const MAX_VALUE_BYTES: usize = 64 * 1024;
const MAX_ENTITY_BYTES: usize = 1 << 20;
/// The start of 1601.
const EARLIEST_TICKS: i64 = -116_444_736_000_000_000;

/// What an entity and a property cost in memory beside their texts.
const ENTITY_OVERHEAD_BYTES: usize = 144;
const PROPERTY_OVERHEAD_BYTES: usize = 56;

pub(crate) type Property = (Box<str>, Value);

/// All but the keys and the timestamp, in the order of replies. A copy shares them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Properties(Arc<[Property]>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entity {
    /// Also its `ETag`.
    pub(crate) timestamp: Timestamp,
    pub(crate) properties: Properties,
}

impl FromIterator<Property> for Properties {
    fn from_iter<I: IntoIterator<Item = Property>>(properties: I) -> Self {
        Self(properties.into_iter().collect())
    }
}

impl Deref for Properties {
    type Target = [Property];

    fn deref(&self) -> &[Property] {
        &self.0
    }
}

/// As in C#. Marks and other letters beyond ASCII are let through.
fn is_identifier(name: &str) -> bool {
    let is_mark = |c: char| matches!(c, '\u{300}'..='\u{36F}' | '\u{900}'..='\u{EFF}');
    name.starts_with(|first: char| first == '_' || first.is_alphabetic())
        && name.chars().all(|c| c == '_' || c.is_alphanumeric() || is_mark(c))
}

impl Properties {
    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|property| *property.0 == *name).map(|property| &property.1)
    }

    /// By name, as every write but an insert leaves them.
    pub(super) fn sorted(&self) -> Self {
        self.laid_over(&[])
    }

    /// These, and those of `old` under other names, sorted.
    pub(super) fn laid_over(&self, old: &[Property]) -> Self {
        let all = self.iter().chain(old).sorted_by(|left, right| compare_texts(&left.0, &right.0));
        all.dedup_by(|left, right| left.0 == right.0).cloned().collect()
    }

    /// An estimate of the memory that the entity holds.
    pub(crate) fn footprint(&self, key: &Key) -> usize {
        let each = |(name, value): &Property| {
            PROPERTY_OVERHEAD_BYTES + name.len() + value.length().unwrap_or(0)
        };
        ENTITY_OVERHEAD_BYTES
            + key.partition.len()
            + key.row.len()
            + self.iter().map(each).sum::<usize>()
    }

    /// By the formula that Microsoft gives.
    pub(crate) fn check_size(&self, key: &Key) -> Result<(), Error> {
        let each = |(name, value): &Property| {
            8 + 2 * utf16_length(name) + value.size() + value.length().map_or(0, |_| 4)
        };
        let keys = utf16_length(&key.partition) + utf16_length(&key.row);
        let size = 4 + 2 * keys + self.iter().map(each).sum::<usize>();
        if size > MAX_ENTITY_BYTES {
            let why = format!(
                "the entity takes {size} bytes, with text at two for a character; the limit is {MAX_ENTITY_BYTES}"
            );
            return Err(Error::explained(Code::EntityTooLarge, why));
        }
        Ok(())
    }

    /// The limits that a merge can pass although both sides keep them.
    pub(super) fn check_totals(&self, key: &Key) -> Result<(), Error> {
        if self.len() > MAX_PROPERTIES {
            let why = format!(
                "the entity has {} properties of its own; the limit is {MAX_PROPERTIES}",
                self.len()
            );
            return Err(Error::new(Code::TooManyProperties, why));
        }
        self.check_size(key)
    }

    pub(crate) fn check(&self, key: &Key) -> Result<(), Error> {
        self.check_totals(key)?;
        self.iter().try_for_each(check_property)
    }
}

fn check_property((name, value): &Property) -> Result<(), Error> {
    if utf16_length(name) > MAX_NAME_UNITS {
        let why = format!("the property name '{name:.40}…' is over {MAX_NAME_UNITS} characters");
        return Err(Error::new(Code::PropertyNameTooLong, why));
    }
    let (code, problem) = match value {
        _ if !is_identifier(name) => (
            Code::PropertyNameInvalid,
            "must be named with letters, digits and underscores, and no digit first",
        ),
        Value::DateTime(time) if time.ticks() < EARLIEST_TICKS => {
            (Code::OutOfRangeInput, "is before the year 1601")
        }
        _ if value.size() > MAX_VALUE_BYTES => {
            (Code::PropertyValueTooLarge, "is over 65,536 bytes, or 32,768 characters")
        }
        _ => return Ok(()),
    };
    Err(Error::explained(code, format!("the property {name:?} {problem}")))
}
