//! The tables of an Azurite workspace, as seeds. Entities that break Azure's rules for names,
//! counts or types are kept, since Azurite has let them be stored.

use std::{collections::BTreeMap, path::Path};

use base64::prelude::*;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value as JsonValue, value::RawValue};

use super::{
    model::{Condition, Key, TableName, Value},
    odata::{Members, parse_condition, without_half_pairs},
    seed::{SeedEntity, SeedTable},
};
use crate::{
    azure::{Error, ServiceKind, ServiceProperties, Timestamp},
    disk::{
        DiskError,
        azurite::{AclRow, Database, policy},
    },
    world::files::FileSystem,
};

const DATABASE: &str = "__azurite_db_table__.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TableRow {
    account: String,
    table: String,
    table_acl: Option<Vec<AclRow>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EntityRow {
    #[serde(rename = "PartitionKey")]
    partition: String,
    #[serde(rename = "RowKey")]
    row: String,
    last_modified_time: Option<String>,
    e_tag: Option<String>,
    properties: Members,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) accounts: BTreeMap<String, AccountTables>,
    /// Each names something and says why.
    pub(crate) left_out: Vec<String>,
}

#[derive(Default)]
pub(crate) struct AccountTables {
    pub(crate) properties: Option<ServiceProperties>,
    pub(crate) tables: Vec<SeedTable>,
}

/// `None` if Azurite has kept no tables in `location`.
pub(crate) fn read(
    files: &dyn FileSystem,
    location: &Path,
) -> Result<Option<Workspace>, DiskError> {
    let Some(database) = Database::open(files, location.join(DATABASE), location.into())? else {
        return Ok(None);
    };
    let Workspace { mut accounts, mut left_out } = Workspace::default();
    for (account, properties) in database.service_properties(ServiceKind::Table)? {
        accounts.entry(account).or_default().properties = Some(properties);
    }
    for TableRow { account, table, table_acl } in database.rows("$TABLES_COLLECTION$")? {
        let mut leave_out = |within: &str, why| {
            left_out.push(format!("{:?}: {why}", format!("{account}/{table}{within}")));
        };
        let tables = &mut accounts.entry(account.clone()).or_default().tables;
        let name = match table.parse::<TableName>() {
            Ok(name) if tables.iter().all(|known| known.name != name) => Ok(name),
            Ok(_) => Err("a table of that name exists".into()),
            Err(why) => Err(why.to_string()),
        };
        let Ok(name) = name.map_err(|why| leave_out("", why)) else { continue };
        let policies = table_acl.into_iter().flatten().map(policy).try_collect();
        let policies =
            policies.map_err(|why| database.refuse(&format!("a policy of {table}: {why}")))?;
        let wanted = format!("{account}${table}");
        let collections = || database.collection_names();
        let collection = collections()
            .find(|name| *name == wanted)
            .or(collections().find(|name| name.eq_ignore_ascii_case(&wanted)));
        let mut entities = Vec::new();
        for json in
            collection.map_or(Ok(Vec::new()), |name| database.rows::<Box<RawValue>>(name))?
        {
            let row: EntityRow = serde_json::from_str(&without_half_pairs(json.get()))
                .map_err(|error| database.refuse(&format!("an entity of {table}: {error}")))?;
            let within = format!("/{:.200}/{:.200}", row.partition, row.row);
            entities.extend(entity(row).map_err(|error| leave_out(&within, error.why.into())));
        }
        tables.push(SeedTable { name, policies, entities });
    }
    Ok(Some(Workspace { accounts, left_out }))
}

fn entity(mut row: EntityRow) -> Result<SeedEntity, Error> {
    let members = &mut row.properties.0;
    let guids = members
        .iter()
        .filter(|(_, kind)| kind == "Edm.Guid")
        .filter_map(|(name, _)| name.strip_suffix("@odata.type"));
    let guids = guids.map(str::to_owned).collect_vec();
    for (_, json) in members.iter_mut().filter(|(name, _)| guids.contains(name)) {
        // Since 2022 it keeps a GUID as the base64 of its text.
        let text = json
            .as_str()
            .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
        if let Some(text) = text {
            *json = text.into();
        }
    }
    let as_text = |json: JsonValue, _| {
        Ok(Value::String(json.as_str().map_or_else(|| json.to_string().into(), Box::from)))
    };
    let (key, properties) =
        (Key::new(row.partition, row.row)?, row.properties.read_with(as_text)?.properties);
    properties.check_size(&key)?;
    // The ETag may be the more precise one, and is what clients hold.
    let timestamp = match row.e_tag.as_deref().map(parse_condition) {
        Some(Ok(Condition::Timestamp(time))) => Some(time),
        _ => row.last_modified_time.as_deref().and_then(Timestamp::parse_iso),
    };
    Ok(SeedEntity { key, timestamp, properties })
}
