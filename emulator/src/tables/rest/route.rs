//! From verb, path and query to an operation and what it is on.

use std::{borrow::Cow, sync::Arc};

use percent_encoding::percent_decode_str;

use super::wishes::Wishes;
use crate::{
    azure::{Code, Error, Query, ServiceKind, without_signature},
    service::{OnAccount, unknown_comp},
    tables::model::{Key, TableName, quoted},
};

pub(crate) enum TableRoute {
    Account(OnAccount),
    QueryTables,
    CreateTable,
    /// With the table that its SAS names, whose policies count.
    Transaction(Option<TableName>),
    Table(TableName, OnTable),
    /// The keys are there a second time, as the logs show them.
    Entity(TableName, Key, Arc<str>, OnEntity),
    /// A browser's, for any URL.
    Preflight,
}

#[derive(Clone, Copy)]
pub(crate) enum OnTable {
    Get,
    Delete,
    GetAcl,
    SetAcl,
    Query,
    Insert,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnEntity {
    Get,
    Update,
    Merge,
    InsertOrReplace,
    InsertOrMerge,
    Delete,
}

fn bad_syntax(path: &str) -> Error {
    let why = format!(
        "the path '{path:.200}' is not Tables, Tables('NAME'), NAME() or NAME(PartitionKey='…',RowKey='…'); \
         a quote within a key is doubled"
    );
    Error::explained(Code::InvalidInput, why)
}

/// `path` is what follows the account, still percent-encoded.
pub(super) fn find(
    verb: &str,
    path: &str,
    query: &Query<'_>,
    wishes: &Wishes<'_>,
) -> Result<TableRoute, Error> {
    if verb == "OPTIONS" {
        return Ok(TableRoute::Preflight);
    }
    let (verb, path) = (wishes.verb(verb)?, decode(path.trim_matches('/'))?);
    let (name, within) = match path.split_once('(') {
        Some((name, rest)) => {
            (name, rest.strip_suffix(')').ok_or_else(|| bad_syntax(without_signature(&path)))?)
        }
        None => (&*path, ""),
    };
    if without_signature(name) != name {
        return Err(Error::explained(
            Code::InvalidUri,
            "a SAS belongs in the query, behind a plain ?",
        ));
    }
    match name {
        "" => return on_account(verb, query),
        "$batch" if verb == "POST" => {
            return Ok(TableRoute::Transaction(query.get("tn").and_then(|name| name.parse().ok())));
        }
        "$batch" => return Err(Error::wrong_verb(verb, "POST")),
        _ if name.starts_with('$') => {
            return Err(Error::not_emulated("$metadata or the tables of Storage Analytics"));
        }
        _ if name.eq_ignore_ascii_case("tables") => return on_tables(verb, within, &path),
        _ => {}
    }
    let table = name.parse()?;
    if within.is_empty() {
        return Ok(TableRoute::Table(table, on_table(verb, query)?));
    }
    let (partition, row) = keys(within).ok_or_else(|| bad_syntax(&path))?;
    let key = Key::new(partition, row)?;
    let action = match (verb, wishes.if_match) {
        ("GET", _) => OnEntity::Get,
        ("PUT", Some(_)) => OnEntity::Update,
        ("PUT", None) => OnEntity::InsertOrReplace,
        ("MERGE" | "PATCH", Some(_)) => OnEntity::Merge,
        ("MERGE" | "PATCH", None) => OnEntity::InsertOrMerge,
        ("DELETE", _) => OnEntity::Delete,
        _ => return Err(Error::wrong_verb(verb, "GET,PUT,MERGE,PATCH,DELETE")),
    };
    let shown = key.to_string().into();
    Ok(TableRoute::Entity(table, key, shown, action))
}

/// Once and as a whole, since clients encode even the brackets and quotes, or do not.
fn decode(path: &str) -> Result<Cow<'_, str>, Error> {
    percent_decode_str(path)
        .decode_utf8()
        .map_err(|_| Error::explained(Code::InvalidUri, "the path is not UTF-8"))
}

fn on_account(verb: &str, query: &Query<'_>) -> Result<TableRoute, Error> {
    match OnAccount::find(ServiceKind::Table, verb, query)? {
        OnAccount::List => Err(unknown_comp("list")),
        OnAccount::GetDelegationKey => Err(Error::not_emulated("user delegation keys for tables")),
        action => Ok(TableRoute::Account(action)),
    }
}

fn on_tables(verb: &str, within: &str, path: &str) -> Result<TableRoute, Error> {
    if within.is_empty() {
        return match verb {
            "GET" => Ok(TableRoute::QueryTables),
            "POST" => Ok(TableRoute::CreateTable),
            _ => Err(Error::wrong_verb(verb, "GET,POST")),
        };
    }
    let Some((name, "")) = quoted(within.trim_start_matches("TableName=")) else {
        return Err(bad_syntax(path));
    };
    let action = match verb {
        "GET" => OnTable::Get,
        "DELETE" => OnTable::Delete,
        _ => return Err(Error::wrong_verb(verb, "GET,DELETE")),
    };
    Ok(TableRoute::Table(name.parse()?, action))
}

fn on_table(verb: &str, query: &Query<'_>) -> Result<OnTable, Error> {
    match (verb, query.get("comp")) {
        ("GET", None) => Ok(OnTable::Query),
        ("POST", None) => Ok(OnTable::Insert),
        (_, None) => Err(Error::wrong_verb(verb, "GET,POST")),
        ("GET", Some("acl")) => Ok(OnTable::GetAcl),
        ("PUT", Some("acl")) => Ok(OnTable::SetAcl),
        (_, Some("acl")) => Err(Error::wrong_verb(verb, "GET,PUT")),
        (_, Some(comp)) => Err(unknown_comp(comp)),
    }
}

/// Reads `PartitionKey='…',RowKey='…'`, in either order.
fn keys(text: &str) -> Option<(String, String)> {
    fn pair(text: &str) -> Option<(&str, String, &str)> {
        let (name, rest) = text.split_once('=')?;
        quoted(rest.trim_start()).map(|(value, rest)| (name.trim(), value, rest.trim_start()))
    }
    let (first_name, first, rest) = pair(text)?;
    match (first_name, pair(rest.strip_prefix(',')?)?) {
        ("PartitionKey", ("RowKey", second, "")) => Some((first, second)),
        ("RowKey", ("PartitionKey", second, "")) => Some((second, first)),
        _ => None,
    }
}
