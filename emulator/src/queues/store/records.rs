//! From queues and their changes to records. `image` goes the other way.

use std::iter;

use crate::{
    accounts::StoredSize,
    disk::{
        Record,
        policy_record::store_policies,
        record::{QueueId, StoredLease, StoredMessage, StoredQueue},
    },
    queues::model::{Change, Lease, Message, PoisonNote, Queue, Seq},
};

/// The frames of a queue, a policy and a message beside their texts, and of a lease and a delete.
const QUEUE_BYTES: usize = 128;
const POLICY_BYTES: usize = 64;
const PUT_BYTES: usize = 72;
const DRAIN_BYTES: usize = 56;

pub(super) fn stored_size(queue: &Queue) -> StoredSize {
    let policies = queue.policies().iter().map(|policy| POLICY_BYTES + policy.id.len());
    let metadata = queue.metadata().bytes() + 2 * queue.metadata().pairs().len();
    let settings = QUEUE_BYTES + metadata + policies.sum::<usize>();
    StoredSize {
        bytes: (settings + queue.len() * PUT_BYTES + queue.text_bytes()) as u64,
        bytes_to_drain: ((queue.len() + 1) * DRAIN_BYTES) as u64,
    }
}

pub(super) fn queue<'a>(
    id: QueueId,
    account: &'a str,
    name: &'a str,
    queue: &Queue,
    staged: bool,
) -> Record<'a> {
    let (metadata, policies) =
        (queue.metadata().pairs().to_vec(), store_policies(queue.policies()));
    Record::Queue(StoredQueue { id, account, name, metadata, policies, staged })
}

/// The records of a message as it is now.
pub(super) fn message<'a>(
    id: QueueId,
    queue: &'a Queue,
    (seq, message): (Seq, &'a Message),
) -> impl Iterator<Item = Record<'a>> {
    iter::once(put(id, seq, message)).chain(queue.note(seq).map(|why| note(id, seq, why)))
}

fn note(queue: QueueId, seq: Seq, note: &PoisonNote) -> Record<'_> {
    let PoisonNote { id, attempts, ref reason } = *note;
    Record::Note { queue, seq, original: id.into_bytes(), attempts, reason }
}

fn put(queue: QueueId, seq: Seq, message: &Message) -> Record<'_> {
    Record::Put(StoredMessage {
        queue,
        seq,
        id: message.id.into_bytes(),
        inserted_at: message.inserted_at.ticks(),
        expires_at: message.expires_at.ticks(),
        lease: store_lease(&message.lease),
        text: (*message.text).into(),
    })
}

pub(super) fn change(queue: QueueId, change: &Change) -> Record<'_> {
    match *change {
        Change::Put { seq, ref message } => put(queue, seq, message),
        Change::Lease { seq, ref lease, ref text } => {
            Record::Lease { queue, seq, lease: store_lease(lease), text: text.as_deref() }
        }
        Change::Note { seq, note: ref why } => note(queue, seq, why),
        Change::Delete { seq } => Record::Delete { queue, seq },
        Change::Clear => Record::Clear { queue },
        Change::Metadata(ref metadata) => {
            Record::Metadata { queue, pairs: metadata.pairs().to_vec() }
        }
        Change::Policies(ref policies) => {
            Record::Policies { queue, policies: store_policies(policies) }
        }
    }
}

fn store_lease(lease: &Lease) -> StoredLease {
    (lease.visible_at.ticks(), lease.nonce, lease.dequeue_count)
}
