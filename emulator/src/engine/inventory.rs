//! What an account or a seed holds, in names and numbers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Holdings, Seed};
use crate::{
    azure::{ServiceKind, ServiceProperties},
    blobs::model::ContainerName,
    queues::model::QueueName,
    tables::model::TableName,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Inventory {
    /// With the number of messages, blobs or entities in each.
    queues: BTreeMap<QueueName, usize>,
    containers: BTreeMap<ContainerName, usize>,
    tables: BTreeMap<TableName, usize>,
    properties: ServiceProperties,
    blob_properties: ServiceProperties,
    table_properties: ServiceProperties,
}

impl Inventory {
    /// Blocks while it looks at every queue.
    pub(crate) fn of_account(holdings: &Holdings) -> Self {
        let (queues, blobs) = (&holdings.queues.store, &holdings.blobs.store);
        let properties = |service| holdings.account.properties(service).unwrap_or_default();
        let depth = |name| Some((queues.lock(&name, |queue| Ok(queue.len())).ok()?, name));
        queues.review();
        Self {
            queues: queues.names().filter_map(depth).map(|(depth, name)| (name, depth)).collect(),
            containers: blobs.totals().map(|(name, totals)| (name, totals.blobs)).collect(),
            tables: holdings.tables.store.counts().collect(),
            properties: properties(ServiceKind::Queue),
            blob_properties: properties(ServiceKind::Blob),
            table_properties: properties(ServiceKind::Table),
        }
    }

    pub(crate) fn of_seed(seed: &Seed) -> Self {
        let (queues, containers) = (seed.queues.iter(), seed.containers.iter());
        let properties = |service| seed.properties.get(&service).cloned().unwrap_or_default();
        Self {
            queues: queues.map(|queue| (queue.name.clone(), queue.message_count())).collect(),
            containers: containers.map(|each| (each.name.clone(), each.blob_count())).collect(),
            tables: seed
                .tables
                .iter()
                .map(|table| (table.name.clone(), table.entity_count()))
                .collect(),
            properties: properties(ServiceKind::Queue),
            blob_properties: properties(ServiceKind::Blob),
            table_properties: properties(ServiceKind::Table),
        }
    }
}
