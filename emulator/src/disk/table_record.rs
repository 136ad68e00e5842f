//! The fields of the Table service's records. Like those in `record`, they never change.

use serde::{Deserialize, Serialize};

use super::policy_record::StoredPolicy;

/// Stands for a table in records. Queues, containers and tables are numbered together.
pub(crate) type TableId = u64;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTable<'a> {
    pub(crate) id: TableId,
    pub(crate) account: &'a str,
    pub(crate) name: &'a str,
    pub(crate) policies: Vec<StoredPolicy>,
    /// Whether it counts only once a `Publish` names it.
    pub(crate) staged: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChange<'a> {
    pub(crate) partition: &'a str,
    pub(crate) row: &'a str,
    #[serde(borrow)]
    pub(crate) deed: StoredDeed<'a>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum StoredDeed<'a> {
    Put(#[serde(borrow)] StoredEntity<'a>),
    /// Only what was sent, since a hundred whole entities would not fit in a frame.
    Merge(#[serde(borrow)] StoredEntity<'a>),
    Delete,
}

/// Timestamp, properties.
pub(crate) type StoredEntity<'a> = (i64, Vec<(&'a str, StoredValue<'a>)>);

#[derive(Serialize, Deserialize)]
pub(crate) enum StoredValue<'a> {
    String(&'a str),
    Boolean(bool),
    Int32(i32),
    Int64(i64),
    Double(f64),
    DateTime(i64),
    Guid([u8; 16]),
    /// In base64.
    Binary(String),
}
