//! Routes that show tables and their entities.

use hyper::Response;
use serde_json::json;

use super::{
    call::ControlCall,
    reply::{self, Answer, Problem},
};
use crate::{
    accounts::Level,
    azure::body::{self, Body},
    engine::Engine,
    tables::{
        model::{Filter, Key, KeyRange, Scan, TableName},
        odata::Json,
        store::TableStore,
    },
};

/// A page is written on the thread that serves the queues.
const MAX_PAGE_BYTES: usize = 1 << 20;

pub(super) fn list(store: &TableStore) -> Response<Body> {
    let describe = |(name, entities)| json!({"name": name, "entities": entities});
    reply::listing("tables", &store.counts().map(describe).collect::<Vec<_>>())
}

pub(super) async fn page(store: &TableStore, call: &ControlCall<'_>) -> Answer {
    let name: TableName =
        call.names.table.parse().map_err(|why| Problem::in_field("table", why))?;
    let filter = Filter::parse(call.query.get("filter").unwrap_or(""))
        .map_err(|error| Problem::in_field("filter", error.why))?;
    let start = call.query.get("from").map_or_else(Key::default, |from| {
        let (partition, row) = from.split_once('/').unwrap_or((from, ""));
        Key { partition: partition.into(), row: row.into() }
    });
    let (entities, range) = (store.entities(&name)?, KeyRange { start, end: None });
    let scan = Scan {
        range,
        filter: &filter,
        max_rows: reply::page_size(call.query)?,
        max_bytes: MAX_PAGE_BYTES,
    };
    let page = scan.run(&entities, tokio::task::yield_now).await;

    let mut json = Json::default();
    json.raw("{\"entities\":[");
    for (key, entity) in page.rows {
        json.separate();
        json.exported(key, entity);
    }
    // No key holds a slash.
    let next = page.next.map(|Key { partition, row }| format!("{partition}/{row}"));
    json.raw(format!("],\"next\":{}}}\n", json!(next)));
    Ok(reply::content(reply::JSON, body::whole(json.finish())))
}

/// For the metrics.
pub(super) fn level(engine: &Engine) -> Level {
    let mut values = Vec::new();
    for holdings in engine.accounts() {
        let labels = |table: TableName| {
            vec![("account", holdings.account.name().to_owned()), ("table", table.to_string())]
        };
        values.extend(holdings.tables.store.counts().map(|(name, count)| (labels(name), count)));
    }
    Level { name: "table_entities", help: "Entities in each table", values }
}
