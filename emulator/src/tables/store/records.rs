//! From tables and their changes to records.

use std::iter;

use base64::prelude::*;

use crate::{
    accounts::StoredSize,
    disk::{
        Record,
        policy_record::store_policies,
        table_record::{StoredChange, StoredDeed, StoredEntity, StoredTable, StoredValue, TableId},
    },
    tables::model::{Change, Entity, Key, Property, Table, TableName, Value},
};

/// Of tables that hold this much memory. Base64 makes a binary value a third longer.
pub(super) fn stored_size(footprint: usize) -> StoredSize {
    StoredSize { bytes: footprint as u64 * 4 / 3, bytes_to_drain: footprint as u64 }
}

pub(super) fn table<'a>(
    id: TableId,
    account: &'a str,
    name: &'a TableName,
    table: &Table,
    staged: bool,
) -> Record<'a> {
    Record::Table(StoredTable {
        id,
        account,
        name: name.spelling(),
        policies: store_policies(&table.policies),
        staged,
    })
}

/// A table and all of its entities.
pub(super) fn whole<'a>(
    id: TableId,
    account: &'a str,
    name: &'a TableName,
    contents: &'a Table,
    staged: bool,
) -> impl Iterator<Item = Record<'a>> {
    let put = move |(key, stored)| Record::Entities {
        table: id,
        changes: vec![at(key, StoredDeed::Put(entity(stored)))],
    };
    iter::once(table(id, account, name, contents, staged))
        .chain(contents.entities().iter().map(put))
}

pub(super) fn changes<'a>(
    table: TableId,
    changes: impl Iterator<Item = (&'a Key, &'a Change)>,
) -> Record<'a> {
    let deed = |change: &'a Change| match change {
        Change::Put(new) => StoredDeed::Put(entity(new)),
        Change::Merge(new) => StoredDeed::Merge(entity(new)),
        Change::Delete => StoredDeed::Delete,
    };
    Record::Entities {
        table,
        changes: changes.map(|(key, change)| at(key, deed(change))).collect(),
    }
}

fn at<'a>(key: &'a Key, deed: StoredDeed<'a>) -> StoredChange<'a> {
    StoredChange { partition: &key.partition, row: &key.row, deed }
}

fn entity(entity: &Entity) -> StoredEntity<'_> {
    (entity.timestamp.ticks(), entity.properties.iter().map(property).collect())
}

fn property((name, value): &Property) -> (&str, StoredValue<'_>) {
    let value = match value {
        Value::Binary(bytes) => StoredValue::Binary(BASE64_STANDARD.encode(bytes)),
        Value::Boolean(truth) => StoredValue::Boolean(*truth),
        Value::DateTime(time) => StoredValue::DateTime(time.ticks()),
        Value::Int32(number) => StoredValue::Int32(*number),
        Value::Int64(number) => StoredValue::Int64(*number),
        Value::Double(number) => StoredValue::Double(*number),
        Value::Guid(id) => StoredValue::Guid(id.into_bytes()),
        Value::String(text) => StoredValue::String(text),
    };
    (name, value)
}
