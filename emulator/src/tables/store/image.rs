//! The tables of all accounts, as records add up to them.
//!
//! A snapshot is taken while writes go on, so a record may find its work done or its subject
//! gone; the records after it set things right. `None` stands for a record that this program
//! cannot have written.

use base64::prelude::*;
use uuid::Uuid;

use crate::{
    azure::Timestamp,
    disk::{
        policy_record::{StoredPolicy, load_policies},
        table_record::{StoredChange, StoredDeed, StoredEntity, StoredTable, StoredValue, TableId},
    },
    service::{MAX_NUMBER, Roster},
    tables::model::{Change, Entity, Key, Property, Table, TableName, Value},
};

#[derive(Default)]
pub(crate) struct TablesImage {
    pub(crate) roster: Roster<TableName, Table>,
    /// Whether to keep entities whose table's own record is lost.
    pub(crate) salvaging: bool,
}

impl TablesImage {
    pub(crate) fn create(&mut self, stored: StoredTable<'_>) -> Option<()> {
        let StoredTable { id, account, name, policies, staged } = stored;
        if id > MAX_NUMBER {
            return None;
        }
        self.roster.stage(id, account, name.parse().ok()?, Table::new(load_policies(policies)));
        if !staged {
            self.roster.publish(id);
        }
        Some(())
    }

    pub(crate) fn set_policies(&mut self, id: TableId, policies: Vec<StoredPolicy>) {
        if let Some(table) = self.roster.get_mut(id) {
            table.policies = load_policies(policies);
        }
    }

    pub(crate) fn change(&mut self, id: TableId, stored: Vec<StoredChange<'_>>) -> Option<()> {
        let changes: Vec<_> =
            stored.into_iter().map(change).collect::<Option<_>>().filter(|_| id <= MAX_NUMBER)?;
        if self.salvaging {
            self.roster.stage_if_unknown(id, Table::default);
        }
        if let Some(table) = self.roster.get_mut(id) {
            for (key, change) in changes {
                table.apply(key, change);
            }
        }
        Some(())
    }

    /// How many tables and entities the accounts hold.
    pub(crate) fn totals(&self) -> (usize, usize) {
        (
            self.roster.listed().count(),
            self.roster.listed().map(|table| table.entities().size()).sum(),
        )
    }
}

fn change(StoredChange { partition, row, deed }: StoredChange<'_>) -> Option<(Key, Change)> {
    let change = match deed {
        StoredDeed::Put(stored) => Change::Put(entity(stored)?),
        StoredDeed::Merge(stored) => Change::Merge(entity(stored)?),
        StoredDeed::Delete => Change::Delete,
    };
    Some((Key { partition: partition.into(), row: row.into() }, change))
}

fn entity((ticks, properties): StoredEntity<'_>) -> Option<Entity> {
    let properties = properties.into_iter().map(property).collect::<Option<_>>()?;
    Some(Entity { timestamp: Timestamp::from_ticks(ticks), properties })
}

fn property((name, stored): (&str, StoredValue<'_>)) -> Option<Property> {
    let value = match stored {
        StoredValue::Binary(text) => Value::Binary(BASE64_STANDARD.decode(text).ok()?.into()),
        StoredValue::Boolean(truth) => Value::Boolean(truth),
        StoredValue::DateTime(ticks) => Value::DateTime(Timestamp::from_ticks(ticks)),
        StoredValue::Int32(number) => Value::Int32(number),
        StoredValue::Int64(number) => Value::Int64(number),
        StoredValue::Double(number) => Value::Double(number),
        StoredValue::Guid(id) => Value::Guid(Uuid::from_bytes(id)),
        StoredValue::String(text) => Value::String(text.into()),
    };
    Some((name.into(), value))
}
