//! The reads: pages of tables and of entities, and one entity.

use hyper::header::HeaderName;
use itertools::Itertools;

use super::{
    answer::{Answer, Form},
    continuation,
    wishes::Wishes,
};
use crate::{
    accounts::faults::{Effect, ServiceEffect},
    auth::Principal,
    azure::{Code, Error, Query, Timestamp},
    service::{Call, Reply},
    tables::{
        model::{Entity, Filter, Key, KeyRange, Page, Scan, TableName, Value},
        store::TableStore,
    },
};

const MAX_PAGE_ROWS: usize = 1000;
const MAX_PAGE_BYTES: usize = 16 << 20;
const MAX_SELECTED: usize = 255;
/// Options of `OData` that Azure does not have.
const NOT_IN_AZURE: [&str; 5] = ["$orderby", "$skip", "$expand", "$inlinecount", "$count"];

const NEXT_TABLE: HeaderName = HeaderName::from_static("x-ms-continuation-nexttablename");
const NEXT_PARTITION: HeaderName = HeaderName::from_static("x-ms-continuation-nextpartitionkey");
const NEXT_ROW: HeaderName = HeaderName::from_static("x-ms-continuation-nextrowkey");

/// The keys that the caller's SAS is limited to.
pub(super) fn permitted_range(call: &Call<'_>) -> Result<KeyRange, Error> {
    if !matches!(call.principal, Principal::Sas(grant) if grant.is_for_resource()) {
        return Ok(KeyRange::default());
    }
    let field = |name| call.request.query.get(name).filter(|value| !value.is_empty());
    let end = |partition, row| match (field(partition), field(row)) {
        (None, Some(_)) => Err(Error::denied(
            Code::AuthenticationFailed,
            format!("The SAS has {row} without {partition}."),
        )),
        (partition, row) => Ok(partition.map(|partition| (partition, row))),
    };
    Ok(KeyRange::between(end("spk", "srk")?, end("epk", "erk")?))
}

fn form<'a>(
    call: &Call<'a>,
    set: &'a str,
    wishes: &Wishes<'_>,
    query: &'a Query<'_>,
) -> Result<Form<'a>, Error> {
    if let Some(option) = NOT_IN_AZURE.into_iter().find(|option| query.get(option).is_some()) {
        return Err(Error::explained(Code::NotInAzure, format!("Table storage has no {option}")));
    }
    let mut form = Form::new(call, set, wishes.metadata(query)?);
    if let Some(text) = query.get("$select") {
        let names =
            text.split(',').map(str::trim).filter(|name| !name.is_empty()).unique().collect_vec();
        if names.len() > MAX_SELECTED {
            return Err(Error::explained(
                Code::InvalidInput,
                format!("$select has over {MAX_SELECTED} names"),
            ));
        }
        form.selection =
            Some((text, Some(names).filter(|names| !names.is_empty() && !names.contains(&"*"))));
    }
    Ok(form)
}

fn page_size(query: &Query<'_>) -> Result<usize, Error> {
    let Some(text) = query.get("$top").filter(|text| !text.is_empty()) else {
        return Ok(MAX_PAGE_ROWS);
    };
    let why =
        || format!("$top is the size of a page, and must be 1 to {MAX_PAGE_ROWS}, not {text:.40}");
    let size = text.parse().ok().filter(|size| (1..=MAX_PAGE_ROWS).contains(size));
    size.ok_or_else(|| Error::explained(Code::InvalidInput, why()))
}

fn filter(query: &Query<'_>) -> Result<Filter, Error> {
    Filter::parse(query.get("$filter").unwrap_or(""))
}

/// How many of the rows that were `found` a fault leaves on the page. Only a first page becomes
/// empty, so that a client gets to the end even if the fault always fires.
fn shortened(call: &Call<'_>, found: usize, is_first: bool) -> Option<usize> {
    let Some(Effect::InService(ServiceEffect::ShortPage { seed })) = call.effect else {
        return None;
    };
    let mut random = fastrand::Rng::with_seed(seed);
    if is_first && (found < 2 || random.bool()) {
        Some(0)
    } else {
        (found >= 2).then(|| random.usize(1..found))
    }
}

pub(super) fn tables(
    store: &TableStore,
    call: &Call<'_>,
    wishes: &Wishes<'_>,
) -> Result<Reply, Error> {
    let query = call.request.query;
    let (form, filter, size) =
        (form(call, "Tables", wishes, query)?, filter(query)?.in_lower_case(), page_size(query)?);
    let first = continuation::key(query, "NextTableName")?;
    let is_match = |name: &TableName| {
        let folded = &**name.resource();
        let properties = [("TableName".into(), Value::String(folded.into()))].into_iter().collect();
        Some(folded) >= first.as_deref()
            && filter
                .matches(&Key::default(), &Entity { timestamp: Timestamp::default(), properties })
    };
    let names = store.counts().map(|(name, _)| name).filter(is_match).take(size + 1).collect_vec();
    let shortened = shortened(call, names.len().min(size), first.is_none());
    let (page, rest) = names.split_at(shortened.unwrap_or(size.min(names.len())));
    let next = rest.first().map(|name| &**name.resource()).or(shortened.map(|_| ""));
    Ok(form.list(page, |json, name| form.table(json, name)).into_reply().with(|extra| {
        extra.headers.extend(next.map(|name| (NEXT_TABLE, continuation::token(name))));
    }))
}

pub(super) fn table(
    store: &TableStore,
    name: &TableName,
    call: &Call<'_>,
    wishes: &Wishes<'_>,
) -> Result<Answer, Error> {
    let (form, name) = (
        form(call, "Tables", wishes, call.request.query)?,
        store.look(name, |name, _| name.clone())?,
    );
    Ok(form.one(|json| form.table(json, &name)))
}

pub(super) async fn entities(
    store: &TableStore,
    name: &TableName,
    call: &Call<'_>,
    wishes: &Wishes<'_>,
) -> Result<Reply, Error> {
    let (query, commons) = (call.request.query, &store.account.commons);
    let (form, filter) = (form(call, name.spelling(), wishes, query)?, filter(query)?);
    let (partition, row) =
        (continuation::key(query, "NextPartitionKey")?, continuation::key(query, "NextRowKey")?);
    let rest =
        KeyRange::between(partition.as_deref().map(|partition| (partition, row.as_deref())), None);
    let scan = Scan {
        range: permitted_range(call)?.within(rest),
        filter: &filter,
        max_rows: page_size(query)?,
        max_bytes: MAX_PAGE_BYTES,
    };
    let (entities, very_first) = (store.entities(name)?, Key::default());
    let pause = || {
        commons.right_of_way.give(commons.world.clock.uptime());
        tokio::task::yield_now()
    };
    let Page { mut rows, mut next } = scan.run(&entities, pause).await;
    if let Some(count) = shortened(call, rows.len(), partition.is_none()) {
        next = rows.get(count).map(|(key, _)| *key).or(next).or(Some(&very_first));
        rows.truncate(count);
    }
    Ok(form.list(rows, |json, (key, entity)| form.entity(json, key, entity)).into_reply().with(
        |extra| {
            if let Some(Key { partition, row }) = next {
                extra.headers.extend([
                    (NEXT_PARTITION, continuation::token(partition)),
                    (NEXT_ROW, continuation::token(row)),
                ]);
            }
        },
    ))
}

/// `wishes` and `query` may be those of a request within the call.
pub(super) fn entity(
    store: &TableStore,
    (name, key): (&TableName, &Key),
    call: &Call<'_>,
    wishes: &Wishes<'_>,
    query: &Query<'_>,
) -> Result<Answer, Error> {
    let (form, filter) = (form(call, name.spelling(), wishes, query)?, filter(query)?);
    let (range, entity) =
        (permitted_range(call)?, store.look(name, |_, table| table.entities().get(key).cloned())?);
    if !range.contains(key) {
        return Err(Error::new(
            Code::ResourceNotFound,
            format!("the entity {key} is outside the keys of the SAS"),
        ));
    }
    let entity =
        entity.filter(|entity| filter.matches(key, entity)).ok_or_else(|| key.not_found())?;
    Ok(Answer {
        timestamp: Some(entity.timestamp),
        ..form.one(|json| form.entity(json, key, &entity))
    })
}
