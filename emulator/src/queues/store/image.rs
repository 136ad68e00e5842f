//! The queues of all accounts, as records add up to them.
//!
//! A snapshot is taken while writes go on, so a record may find its work done or its subject
//! gone; the records after it set things right.

use uuid::Uuid;

use crate::{
    azure::{Metadata, Timestamp},
    disk::{
        policy_record::load_policies,
        record::{QueueId, StoredLease, StoredMessage, StoredQueue},
    },
    queues::model::{
        Change, Lease, Message, PoisonNote, Queue, QueueName, Seq, poison::MAX_REASON_BYTES,
    },
    service::{MAX_NUMBER, Roster},
};

#[derive(Default)]
pub(crate) struct QueuesImage {
    pub(crate) roster: Roster<QueueName, Queue>,
    /// Whether to keep messages whose queue's own record is lost.
    pub(crate) salvaging: bool,
}

fn load_lease((visible_at, nonce, dequeue_count): StoredLease) -> Lease {
    Lease { visible_at: Timestamp::from_ticks(visible_at), nonce, dequeue_count }
}

impl QueuesImage {
    /// `None` if its name or number is none that this program can have written.
    pub(crate) fn create(&mut self, stored: StoredQueue<'_>) -> Option<()> {
        let StoredQueue { id, account, name, metadata, policies, staged } = stored;
        if id > MAX_NUMBER {
            return None;
        }
        let queue = Queue::new(Metadata::from_stored(metadata), load_policies(policies));
        self.roster.stage(id, account, name.parse().ok()?, queue);
        if !staged {
            self.roster.publish(id);
        }
        Some(())
    }

    /// `None` if a number is none that this program can have written.
    pub(crate) fn put(&mut self, stored: StoredMessage<'_>) -> Option<()> {
        let StoredMessage { queue, seq, id, inserted_at, expires_at, lease, text } = stored;
        if queue.max(seq) > MAX_NUMBER {
            return None;
        }
        if self.salvaging {
            self.roster.stage_if_unknown(queue, Queue::default);
        }
        let message = Message {
            id: Uuid::from_bytes(id),
            text: text.into(),
            inserted_at: Timestamp::from_ticks(inserted_at),
            expires_at: Timestamp::from_ticks(expires_at),
            lease: load_lease(lease),
        };
        self.change(queue, Change::Put { seq, message });
        Some(())
    }

    pub(crate) fn lease(
        &mut self,
        queue: QueueId,
        seq: Seq,
        lease: StoredLease,
        text: Option<&str>,
    ) {
        self.change(
            queue,
            Change::Lease { seq, lease: load_lease(lease), text: text.map(Box::from) },
        );
    }

    /// `None` if the reason is longer than this program writes them.
    pub(crate) fn note(
        &mut self,
        queue: QueueId,
        seq: Seq,
        original: [u8; 16],
        attempts: u32,
        reason: &str,
    ) -> Option<()> {
        let note = PoisonNote { id: Uuid::from_bytes(original), attempts, reason: reason.into() };
        (reason.len() <= MAX_REASON_BYTES)
            .then(|| self.change(queue, Change::Note { seq, note: note.into() }))
    }

    pub(crate) fn change(&mut self, id: QueueId, change: Change) {
        if let Some(queue) = self.roster.get_mut(id) {
            queue.apply(change);
        }
    }

    /// How many queues and messages the accounts hold.
    pub(crate) fn totals(&self) -> (usize, usize) {
        (self.roster.listed().count(), self.roster.listed().map(Queue::len).sum())
    }
}
