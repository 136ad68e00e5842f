//! The queues and messages of an Azurite workspace.

use std::{collections::BTreeMap, path::Path};

use fastrand::Rng;
use serde::Deserialize;
use uuid::Uuid;

use super::image::QueuesImage;
use crate::{
    azure::{Metadata, ServiceKind, ServiceProperties, Timestamp, forbidden_char},
    disk::{
        DiskError,
        azurite::{AclRow, Database, Extent, policy},
    },
    queues::model::{Change, Lease, Message, Queue, QueueName},
    world::World,
};

const DATABASE: &str = "__azurite_db_queue__.json";
const EXTENTS: &str = "__queuestorage__";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QueueRow {
    account_name: String,
    name: QueueName,
    metadata: Option<BTreeMap<String, String>>,
    queue_acl: Option<Vec<AclRow>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageRow {
    account_name: String,
    queue_name: String,
    message_id: Uuid,
    dequeue_count: u32,
    insertion_time: Timestamp,
    expiration_time: Timestamp,
    time_next_visible: Moment,
    persistency: Extent,
    #[serde(rename = "$loki")]
    arrival: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Moment {
    Millis(i64),
    Text(Timestamp),
}

pub(crate) struct Workspace {
    pub(crate) queues: QueuesImage,
    /// By account.
    pub(crate) properties: Vec<(String, ServiceProperties)>,
}

/// `None` if Azurite has kept no queues in `location`.
pub(crate) fn read(world: &World, location: &Path) -> Result<Option<Workspace>, DiskError> {
    let database = Database::open(&*world.files, location.join(DATABASE), location.join(EXTENTS))?;
    let Some(database) = database else { return Ok(None) };
    let (properties, mut queues) =
        (database.service_properties(ServiceKind::Queue)?, QueuesImage::default());
    for (row, id) in database.rows::<QueueRow>("$QUEUES_COLLECTION$")?.into_iter().zip(0..) {
        let metadata = Metadata::from_stored(row.metadata.into_iter().flatten().collect());
        let policies = row.queue_acl.into_iter().flatten().map(policy).collect::<Result<_, _>>();
        let policies = policies.map_err(|problem| {
            database.refuse(&format!("a policy of {}/{}: {problem}", row.account_name, row.name))
        })?;
        queues.roster.stage(id, &row.account_name, row.name, Queue::new(metadata, policies));
        queues.roster.publish(id);
    }
    let mut messages = database.rows::<MessageRow>("$MESSAGES_COLLECTION$")?;
    messages.sort_by_key(|row| row.arrival);
    let (now, mut random) = (world.clock.now(), world.random());
    for row in messages.into_iter().filter(|row| row.expiration_time > now) {
        let MessageRow { message_id, account_name, queue_name, .. } = &row;
        // Azurite no longer serves a message that has outlived its queue either.
        let Some(queue) = queues.roster.listed_mut(account_name, queue_name) else { continue };
        let subject = || format!("the text of message {message_id} in {account_name}/{queue_name}");
        let text = database.content(&row.persistency, subject, text)?;
        let message = message(&row, text, &mut random);
        queue.apply(Change::Put { seq: queue.next_seq(), message });
    }
    Ok(Some(Workspace { queues, properties }))
}

fn text(bytes: &[u8]) -> Result<Box<str>, &'static str> {
    let text = str::from_utf8(bytes).or(Err("is not UTF-8"))?;
    match forbidden_char(text) {
        None => Ok(text.into()),
        Some(_) => {
            Err("holds a character that XML forbids, so no client can receive it; clearing that \
             queue in Azurite removes it")
        }
    }
}

fn message(row: &MessageRow, text: Box<str>, random: &mut Rng) -> Message {
    let visible_at = match row.time_next_visible {
        Moment::Millis(millis) => Timestamp::from_millis(millis),
        Moment::Text(moment) => moment,
    };
    let endless = row.expiration_time.seconds() == Timestamp::NEVER.seconds();
    Message {
        id: row.message_id,
        text,
        inserted_at: row.insertion_time,
        expires_at: if endless { Timestamp::NEVER } else { row.expiration_time },
        lease: Lease { visible_at, nonce: random.u32(..), dequeue_count: row.dequeue_count },
    }
}
