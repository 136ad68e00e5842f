//! Tables in JSON.

use std::{fmt, marker::PhantomData};

use itertools::Itertools;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed},
};

use super::{
    model::{Change, Entity, Key, Properties, Table, TableName},
    odata::Members,
};
use crate::{
    accounts::Allowance,
    azure::{Policy, ServiceKind, Timestamp},
    text::json::{Checked, List, read_field, refuse_twins},
};

/// One record publishes them together with the queues and containers, and must fit in a frame.
const MAX_TABLES: usize = 500_000;
/// The start of 9999. Each write needs a later timestamp, or its `ETag` would stay the same.
const LAST_YEAR_TICKS: i64 = 2_533_707_648_000_000_000;

#[derive(Clone, Debug)]
pub(crate) struct SeedTable {
    pub(crate) name: TableName,
    pub(super) policies: Vec<Policy>,
    pub(super) entities: Vec<SeedEntity>,
}

#[derive(Clone, Debug)]
pub(super) struct SeedEntity {
    pub(super) key: Key,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) properties: Properties,
}

impl SeedTable {
    pub(crate) fn empty(name: TableName) -> Self {
        Self { name, policies: Vec::new(), entities: Vec::new() }
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.entities.len()
    }

    /// `now` is for the entities that have no timestamp.
    pub(super) fn into_table(self, now: Timestamp) -> (TableName, Table) {
        let mut table = Table::new(self.policies);
        for SeedEntity { key, timestamp, properties } in self.entities {
            table.apply(
                key,
                Change::Put(Entity { timestamp: timestamp.unwrap_or(now), properties }),
            );
        }
        (self.name, table)
    }
}

/// Reads a list of tables, and gives up as soon as they outgrow the allowance.
pub(crate) fn tables_within<'de, 'a>(
    allowance: &'a Allowance<'a>,
) -> impl DeserializeSeed<'de, Value = Vec<SeedTable>> + use<'de, 'a> {
    Checked(List(TableWithin(allowance)), |tables: &Vec<SeedTable>| {
        if tables.len() > MAX_TABLES {
            return Err(format!("{} tables are given; the limit is {MAX_TABLES}", tables.len()));
        }
        refuse_twins("table", tables.iter().map(|table| &**table.name.resource()))
    })
}

#[derive(Clone, Copy)]
struct TableWithin<'a>(&'a Allowance<'a>);

impl<'de> DeserializeSeed<'de> for TableWithin<'_> {
    type Value = SeedTable;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<SeedTable, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for TableWithin<'_> {
    type Value = SeedTable;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object such as {\"name\": \"jobs\"}")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut object: A) -> Result<SeedTable, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "camelCase")]
        enum Field {
            Name,
            Policies,
            Entities,
        }

        let (mut name, mut policies, mut entities) = (None, None, None);
        let check = |policies: &Vec<_>| Policy::check_all(policies, ServiceKind::Table);
        let distinct = |entities: &Vec<SeedEntity>| {
            let mut neighbours = entities.iter().map(|entity| &entity.key).sorted().tuple_windows();
            let twin = neighbours.find(|(one, next)| one == next);
            twin.map_or(Ok(()), |(key, _)| Err(format!("the entity {key} is listed twice")))
        };
        while let Some(field) = object.next_key()? {
            let object = &mut object;
            match field {
                Field::Name => read_field(object, "name", &mut name, PhantomData),
                Field::Policies => {
                    read_field(object, "policies", &mut policies, Checked(PhantomData, check))
                }
                Field::Entities => read_field(
                    object,
                    "entities",
                    &mut entities,
                    Checked(List(EntityWithin(self.0)), distinct),
                ),
            }?;
        }
        self.0.take(Table::default().footprint()).map_err(de::Error::custom)?;
        Ok(SeedTable {
            name: name.ok_or_else(|| de::Error::missing_field("name"))?,
            policies: policies.unwrap_or_default(),
            entities: entities.unwrap_or_default(),
        })
    }
}

#[derive(Clone, Copy)]
struct EntityWithin<'a>(&'a Allowance<'a>);

impl<'de> DeserializeSeed<'de> for EntityWithin<'_> {
    type Value = SeedEntity;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<SeedEntity, D::Error> {
        let refuse = |error: crate::azure::Error| de::Error::custom(error.why);
        let members = Members::deserialize(json)?;
        members.check_for_slips().map_err(de::Error::custom)?;
        let mut sent = members.read().map_err(refuse)?;
        let (key, properties) = (sent.take_key().map_err(refuse)?, sent.properties);
        if sent.is_unchecked { properties.check_size(&key) } else { properties.check(&key) }
            .map_err(refuse)?;
        let timestamp = sent.timestamp.map(Timestamp::deserialize).transpose();
        let timestamp = timestamp.map_err(|why| de::Error::custom(format!("Timestamp: {why}")))?;
        if timestamp.is_some_and(|time| time.ticks() >= LAST_YEAR_TICKS) {
            return Err(de::Error::custom("Timestamp: it must be before the year 9999"));
        }
        self.0.take(properties.footprint(&key)).map_err(de::Error::custom)?;
        Ok(SeedEntity { key, timestamp, properties })
    }
}
