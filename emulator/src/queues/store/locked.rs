//! The changes to one queue. Each is decided, recorded and applied under that queue's lock.

use std::{ops::Deref, time::Duration};

use fastrand::Rng;
use serde::Serialize;
use uuid::Uuid;

use super::{QueueRefusal, records};
use crate::{
    accounts::{Account, memory::discard},
    azure::Timestamp,
    disk::{Room, record::QueueId},
    queues::{
        model::{
            Change, Counts, Lease, Message, PoisonNote, Queue, QueueName, Rates, Receipt, Seq,
            Traffic, Trend,
        },
        watch::{Actor, Event, EventKind, Watch},
    },
};

/// What a queue's lock guards.
pub(super) struct Slot {
    pub(super) id: QueueId,
    pub(super) clears: u64,
    pub(super) queue: Queue,
    pub(super) random: Rng,
    /// By real time, so that moving the clock does not change a rate.
    pub(super) traffic: Traffic,
}

/// A locked queue that knows the time.
pub(crate) struct LockedQueue<'a> {
    pub(super) account: &'a Account,
    pub(super) name: &'a QueueName,
    pub(super) slot: &'a mut Slot,
    pub(super) watch: &'a Watch,
    pub(super) actor: &'a Actor,
}

/// A queue from its creation or one clearing until the next, or its deletion.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Edition(QueueId, u64);

/// A message that a receive is about to take.
pub(crate) struct Pick {
    pub(crate) seq: Seq,
    lease: Lease,
    /// Whether it leaves its place in line for the time of the lease.
    pub(crate) hides: bool,
}

#[derive(Serialize)]
struct Announcement<'a> {
    #[serde(rename = "type")]
    kind: EventKind,
    queue: &'a QueueName,
    time: Timestamp,
    #[serde(flatten)]
    message: Option<AnnouncedMessage<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnnouncedMessage<'a> {
    id: Uuid,
    text: &'a str,
    dequeue_count: u32,
}

impl Deref for LockedQueue<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.slot.queue
    }
}

impl LockedQueue<'_> {
    /// Records the changes in one write, then applies them.
    fn commit<C>(&mut self, changes: C) -> Result<(), QueueRefusal>
    where
        C: AsRef<[Change]> + IntoIterator<Item = Change>,
    {
        self.record(changes.as_ref())?;
        changes.into_iter().for_each(|change| self.apply(change));
        Ok(())
    }

    #[inline]
    fn record(&self, changes: &[Change]) -> Result<(), QueueRefusal> {
        let records = changes.iter().map(|change| records::change(self.slot.id, change));
        // Only the gateway, where callers come from, waits for the round's write.
        let room = if self.actor.caller.is_some() { Room::Shared } else { Room::Asked };
        Ok(self.account.commons.record_in(records, room)?)
    }

    #[inline]
    fn apply(&mut self, change: Change) {
        if let Some(contents) = self.slot.queue.apply(change) {
            let messages = contents.len();
            discard(contents, messages);
        }
    }

    fn event(&self, kind: EventKind) -> Event {
        Event::new(kind, self.name, self.now(), self.actor)
    }

    /// Tells subscribers and the watch what has happened to a message. `used` is the lease whose
    /// receipt did it. Returns the message.
    fn report(
        &self,
        kind: EventKind,
        seq: Seq,
        timeout: Duration,
        used: Option<Lease>,
    ) -> &Message {
        let message = self.get(seq).expect("the caller found it under this lock");
        if kind != EventKind::Duplicated {
            self.announce(kind, Some(message));
        }
        let late = used.filter(|lease| lease.visible_at <= self.now()).map(|lease| lease.nonce);
        self.watch.saw(
            self.event(kind).of(message).hiding_for(timeout),
            late,
            &self.account.faults,
        );
        message
    }

    #[inline]
    fn announce(&self, kind: EventKind, message: Option<&Message>) {
        if !self.account.activity.has_subscribers() {
            return;
        }
        let message = message.map(|Message { id, text, lease, .. }| AnnouncedMessage {
            id: *id,
            text,
            dequeue_count: lease.dequeue_count,
        });
        let (queue, time) = (self.name, self.account.skew().show(self.now()));
        self.account
            .activity
            .announce(kind.to_string(), &Announcement { kind, queue, time, message });
    }

    /// Drops a step's worth of expired messages, and returns whether that was all of them.
    pub(super) fn expire(&mut self) -> bool {
        self.slot.queue.expire(|message| self.watch.saw_expiry(self.name, message))
    }

    /// Lets the watch see what no call has shown it, and returns whether that is all.
    pub(super) fn review(&mut self) -> bool {
        self.watch.check_forms(self.name, self, None);
        self.expire()
    }

    /// For when the queue has been cleared or deleted.
    pub(super) fn report_emptied(&self) {
        self.watch.saw(self.event(EventKind::Cleared), None, &self.account.faults);
    }

    /// Differs from that of any other queue, also of an earlier one with this name.
    pub(crate) fn id(&self) -> QueueId {
        self.slot.id
    }

    pub(crate) fn edition(&self) -> Edition {
        Edition(self.slot.id, self.slot.clears)
    }

    /// `None` if there is more counting to do than one step allows.
    pub(crate) fn counts(&mut self) -> Option<Counts> {
        self.slot.queue.counts()
    }

    pub(crate) fn rates(&self) -> Rates {
        self.slot.traffic.rates(self.account.commons.timeline.latest())
    }

    pub(crate) fn trend(&self) -> Trend {
        self.slot.traffic.trend(self.account.commons.timeline.latest(), self.len())
    }

    /// Sets metadata or policies.
    pub(crate) fn set(&mut self, change: Change) -> Result<(), QueueRefusal> {
        self.commit([change])
    }

    pub(crate) fn clear(&mut self) -> Result<(), QueueRefusal> {
        self.review();
        self.commit([Change::Clear])?;
        self.slot.clears += 1;
        self.announce(EventKind::Cleared, None);
        self.report_emptied();
        Ok(())
    }

    /// Adds the message that `make` makes at the queue's time.
    pub(crate) fn put(
        &mut self,
        note: Option<Box<PoisonNote>>,
        make: impl FnOnce(Timestamp, &mut Rng) -> Message,
    ) -> Result<(Seq, &Message), QueueRefusal> {
        self.put_instead_of(0, note, make)
    }

    /// The same, for a caller that is about to free this much memory.
    pub(super) fn put_instead_of(
        &mut self,
        footprint: usize,
        note: Option<Box<PoisonNote>>,
        make: impl FnOnce(Timestamp, &mut Rng) -> Message,
    ) -> Result<(Seq, &Message), QueueRefusal> {
        let message = make(self.now(), &mut self.slot.random);
        // Expired messages must not keep a queue full.
        let before = self.footprint();
        self.expire();
        let freed = before - self.footprint() + footprint;
        let growth = message.footprint() + note.as_ref().map_or(0, |note| note.footprint());
        self.account.commons.memory.check_room(growth.saturating_sub(freed))?;
        let seq = self.next_seq();
        let put = Change::Put { seq, message };
        match note {
            None => self.commit([put])?,
            Some(note) => {
                let poisoned = self.name.without_poison_suffix().map(|source| {
                    Event::new(EventKind::Poisoned, &source, self.now(), self.actor)
                        .of_id(note.id, note.attempts)
                });
                self.commit([put, Change::Note { seq, note }])?;
                if let Some(event) = poisoned.filter(|_| self.actor.caller.is_some()) {
                    self.watch.saw(event, None, &self.account.faults);
                }
            }
        }
        let message = self.report(EventKind::Put, seq, Duration::ZERO, None);
        self.watch.check_forms(self.name, self, Some(seq));
        Ok((seq, message))
    }

    /// The first `count` visible messages.
    pub(crate) fn pick(&self, count: usize) -> Vec<Pick> {
        let first = self.visible().take(count);
        first.map(|(seq, message)| Pick { seq, lease: message.lease, hides: true }).collect()
    }

    /// Counts a reception of each message, under a new receipt.
    pub(crate) fn receive(
        &mut self,
        picks: &[Pick],
        timeout: Duration,
    ) -> Result<(), QueueRefusal> {
        let Slot { queue, random, .. } = &mut *self.slot;
        let plan = |&Pick { seq, lease: ref old, hides }: &Pick| {
            let new = queue.plan_lease(old, timeout, 1, random);
            let lease = if hides { new } else { Lease { visible_at: old.visible_at, ..new } };
            Change::Lease { seq, lease, text: None }
        };
        let changes: Vec<_> = picks.iter().map(plan).collect();
        self.commit(changes)?;
        for pick in picks {
            self.report(EventKind::Received, pick.seq, timeout, None);
        }
        match &self.actor.caller {
            Some(caller) if picks.is_empty() && !caller.is_ours() => {
                let uptime = self.account.commons.world.clock.uptime();
                self.watch.saw_empty_receive(caller, self.name, uptime);
            }
            _ => {}
        }
        Ok(())
    }

    /// The message that a client's id and receipt name; `None` is one that cannot be ours.
    /// `deed` is what they are for, such as "A delete".
    pub(crate) fn claim(
        &self,
        id: Option<Uuid>,
        receipt: Option<Receipt>,
        deed: &str,
    ) -> Result<Seq, QueueRefusal> {
        let (id, receipt) = id
            .zip(receipt)
            .ok_or(QueueRefusal::NoMessage("this server issued no such id and pop receipt"))?;
        if self.held_by(id, receipt).is_some() {
            return Ok(receipt.seq);
        }
        let refusal = self.event(EventKind::Refused).of_id(id, 0);
        self.watch.saw_refusal(refusal, receipt.nonce, deed, &self.account.faults);
        Err(QueueRefusal::NoMessage(match self.get(receipt.seq) {
            Some(message) if message.id != id => "the pop receipt belongs to another message",
            Some(message) if message.expires_at > self.now() => {
                "the pop receipt is stale: the message has since been received again or updated"
            }
            _ => "the message has been deleted or has expired",
        }))
    }

    /// Hides a message for `timeout` from now, under a new receipt.
    pub(crate) fn update(
        &mut self,
        seq: Seq,
        timeout: Duration,
        text: Option<Box<str>>,
    ) -> Result<Lease, QueueRefusal> {
        let Slot { queue, random, .. } = &mut *self.slot;
        let old = queue.get(seq).expect("the caller found it under this lock");
        let growth = text.as_ref().map_or(0, |new| new.len().saturating_sub(old.text.len()));
        self.account.commons.memory.check_room(growth)?;
        let (used, rewritten) = (old.lease, text.is_some().then_some(seq));
        let lease = queue.plan_lease(&used, timeout, 0, random);
        self.commit([Change::Lease { seq, lease, text }])?;
        self.report(EventKind::Updated, seq, timeout, Some(used));
        if rewritten.is_some() {
            self.watch.check_forms(self.name, self, rewritten);
        }
        Ok(lease)
    }

    pub(crate) fn delete(&mut self, seq: Seq) -> Result<(), QueueRefusal> {
        let change = [Change::Delete { seq }];
        self.record(&change)?;
        self.report(
            EventKind::Deleted,
            seq,
            Duration::ZERO,
            self.get(seq).map(|message| message.lease),
        );
        let [change] = change;
        self.apply(change);
        Ok(())
    }

    /// Takes a delete, but keeps the message for one more delivery.
    pub(crate) fn keep_duplicate(&mut self, seq: Seq) -> Result<(), QueueRefusal> {
        let old = self.get(seq).expect("the caller found it under this lock").lease;
        // Its worker may have renewed the lease, and the second delivery should not wait for that.
        if old.visible_at > self.now() {
            let lease = Lease { visible_at: self.now(), ..old };
            self.commit([Change::Lease { seq, lease, text: None }])?;
        }
        self.report(EventKind::Duplicated, seq, Duration::ZERO, None);
        Ok(())
    }
}
