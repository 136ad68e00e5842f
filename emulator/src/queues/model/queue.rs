//! One queue's state and the changes to it. Time and randomness are arguments.

use std::{collections::BTreeMap, mem, time::Duration};

use itertools::Itertools;
use uuid::Uuid;

use super::{
    JsonForm, Lease, MESSAGE_OVERHEAD_BYTES, Message, PoisonNote, Receipt, Seq, State,
    ordered::Ordered,
};
use crate::azure::{Metadata, Policy, Timestamp};

/// How many messages one lock hold may expire or recount; a million at once take a second.
pub(crate) const STEP: usize = 1024;
/// What an empty queue costs, with room for its policies.
pub(super) const QUEUE_OVERHEAD_BYTES: usize = 1024;

/// A place in delivery order: by time of becoming visible, then by arrival.
pub(crate) type Position = (Timestamp, Seq);

/// A result, never a command or an increment, so that applying it again does no harm.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Put { seq: Seq, message: Message },
    Lease { seq: Seq, lease: Lease, text: Option<Box<str>> },
    Note { seq: Seq, note: Box<PoisonNote> },
    Delete { seq: Seq },
    Clear,
    Metadata(Metadata),
    Policies(Vec<Policy>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Counts {
    pub(crate) ready: usize,
    pub(crate) delayed: usize,
    pub(crate) leased: usize,
}

/// The messages and their indexes.
#[derive(Default)]
pub(crate) struct Contents {
    messages: Ordered<Seq, Message>,
    /// One set for each [`State`]. A message that falls due stays in its hidden set until
    /// [`Queue::counts`] moves it, so readers merge the three and never wait for that.
    schedule: [Ordered<Position>; 3],
    /// Leaves out the messages that never expire.
    expiry: Ordered<(Timestamp, Seq)>,
    /// Apart from the messages, so that those without one are no larger for it.
    notes: BTreeMap<Seq, Box<PoisonNote>>,
    /// For each [`JsonForm`], the last message that seemed to have it.
    last_of_form: [Option<Seq>; 2],
    bytes: usize,
}

impl Contents {
    pub(crate) fn len(&self) -> usize {
        self.messages.len()
    }

    fn insert(&mut self, seq: Seq, message: Message, now: Timestamp) {
        self.schedule[message.lease.state(now) as usize]
            .insert((message.lease.visible_at, seq), ());
        if message.expires_at != Timestamp::NEVER {
            self.expiry.insert((message.expires_at, seq), ());
        }
        self.bytes += message.footprint();
        note_form(&mut self.last_of_form, seq, &message.text);
        self.messages.insert(seq, message);
    }

    fn remove(&mut self, seq: Seq) -> Option<Message> {
        let message = self.messages.remove(seq)?;
        unschedule(&mut self.schedule, seq, &message.lease);
        self.expiry.remove((message.expires_at, seq));
        self.bytes -=
            message.footprint() + self.notes.remove(&seq).map_or(0, |note| note.footprint());
        Some(message)
    }
}

fn note_form(last_of_form: &mut [Option<Seq>; 2], seq: Seq, text: &str) {
    if let Some(form) = JsonForm::apparent(text) {
        last_of_form[form as usize] = Some(seq);
    }
}

fn unschedule(schedule: &mut [Ordered<Position>; 3], seq: Seq, lease: &Lease) {
    let position = (lease.visible_at, seq);
    if schedule[lease.hidden_state() as usize].remove(position).is_none() {
        schedule[State::Ready as usize].remove(position);
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    metadata: Metadata,
    policies: Vec<Policy>,
    contents: Contents,
    next_seq: Seq,
    now: Timestamp,
}

impl Queue {
    pub(crate) fn new(metadata: Metadata, policies: Vec<Policy>) -> Self {
        Self { metadata, policies, ..Self::default() }
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub(crate) fn policies(&self) -> &[Policy] {
        &self.policies
    }

    /// The number of messages; exact once [`Self::expire`] has caught up.
    pub(crate) fn len(&self) -> usize {
        self.contents.len()
    }

    /// An estimate of the memory that the queue holds.
    pub(crate) fn footprint(&self) -> usize {
        QUEUE_OVERHEAD_BYTES + self.metadata.bytes() + self.contents.bytes
    }

    /// Notes included.
    pub(crate) fn text_bytes(&self) -> usize {
        self.contents.bytes - self.len() * MESSAGE_OVERHEAD_BYTES
    }

    pub(crate) fn next_seq(&self) -> Seq {
        self.next_seq
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now
    }

    /// Tells the queue the time. It never goes back, or a new message could overtake older ones.
    pub(crate) fn advance_to(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
    }

    /// Drops up to [`STEP`] expired messages, and returns whether that was all of them.
    pub(crate) fn expire(&mut self, mut dropped: impl FnMut(&Message)) -> bool {
        for _ in 0..STEP {
            match self.contents.expiry.first() {
                Some((expires_at, seq)) if expires_at <= self.now => {
                    dropped(&self.contents.remove(seq).expect("only messages are listed"));
                }
                _ => return true,
            }
        }
        false
    }

    /// Counts by state, or returns `None` after [`STEP`] messages' worth of work towards that.
    pub(crate) fn counts(&mut self) -> Option<Counts> {
        let [ready, delayed, leased] = &mut self.contents.schedule;
        let mut budget = STEP;
        for hidden in [&mut *delayed, &mut *leased] {
            while let Some(due) = hidden.first().filter(|&(visible_at, _)| visible_at <= self.now) {
                budget = budget.checked_sub(1)?;
                hidden.remove(due);
                ready.insert(due, ());
            }
        }
        Some(Counts { ready: ready.len(), delayed: delayed.len(), leased: leased.len() })
    }

    pub(crate) fn get(&self, seq: Seq) -> Option<&Message> {
        self.contents.messages.get(seq)
    }

    pub(crate) fn note(&self, seq: Seq) -> Option<&PoisonNote> {
        self.contents.notes.get(&seq).map(Box::as_ref)
    }

    /// For each [`JsonForm`], the last message that seemed to have it, which may be gone.
    pub(crate) fn latest_of_both_forms(&self) -> Option<[Seq; 2]> {
        let [plain, encoded] = self.contents.last_of_form;
        Some([plain?, encoded?])
    }

    /// The messages from `first` on, in order of arrival.
    pub(crate) fn by_arrival(&self, first: Seq) -> impl Iterator<Item = (Seq, &Message)> {
        self.contents.messages.starting_at(first).map(|(seq, message)| (*seq, message))
    }

    /// The positions behind `after` in delivery order, of all messages or those in one state.
    pub(crate) fn positions(
        &self,
        after: Option<Position>,
        state: Option<State>,
    ) -> impl Iterator<Item = Position> {
        let now = self.now;
        let after = match state {
            None | Some(State::Ready) => after,
            Some(_) => after.max(Some((now, Seq::MAX))),
        };
        // No message has the last number.
        let start =
            after.map_or((Timestamp::EARLIEST, 0), |(time, seq)| (time, seq.saturating_add(1)));
        let set = move |of: State| {
            let wanted = state.is_none_or(|state| state == of || state == State::Ready);
            let rest = self.contents.schedule[of as usize].starting_at(start);
            rest.map(|entry| entry.0).take(if wanted { usize::MAX } else { 0 })
        };
        let merged = set(State::Ready).merge(set(State::Delayed)).merge(set(State::Leased));
        merged.take_while(move |&(visible_at, _)| state != Some(State::Ready) || visible_at <= now)
    }

    /// The visible messages in delivery order; exact once [`Self::expire`] has caught up.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (Seq, &Message)> {
        let positions = self.positions(None, Some(State::Ready));
        positions.map(|(_, seq)| (seq, self.get(seq).expect("only messages are listed")))
    }

    /// When the oldest visible message was inserted. Behind [`STEP`] hidden ones, the next to be
    /// delivered stands in for it.
    pub(crate) fn oldest_visible(&self) -> Option<Timestamp> {
        let (_, next) = self.visible().next()?;
        let mut first = self.by_arrival(0).take(STEP).map(|(_, message)| message);
        let first = first.find(|message| message.lease.visible_at <= self.now).unwrap_or(next);
        Some(first.inserted_at.min(next.inserted_at))
    }

    /// The message that `receipt` is the newest receipt of. It holds after its timeout, until
    /// someone else receives or updates the message.
    pub(crate) fn held_by(&self, id: Uuid, receipt: Receipt) -> Option<&Message> {
        self.get(receipt.seq).filter(|message| {
            message.id == id
                && message.lease.nonce == receipt.nonce
                && message.expires_at > self.now
        })
    }

    /// The lease that follows `old`, for Update (`receptions` 0) or Get (1).
    pub(crate) fn plan_lease(
        &self,
        old: &Lease,
        timeout: Duration,
        receptions: u32,
        random: &mut fastrand::Rng,
    ) -> Lease {
        Lease {
            visible_at: self.now + timeout,
            // Never the same twice in a row, so the old receipt is sure to be dead.
            nonce: old.nonce.wrapping_add(random.u32(1..)),
            dequeue_count: old.dequeue_count.saturating_add(receptions),
        }
    }

    /// Applies a change, skipping one to a message that is gone. After Clear, returns the old
    /// contents, which may take long to free.
    pub(crate) fn apply(&mut self, change: Change) -> Option<Contents> {
        match change {
            Change::Put { seq, message } => {
                if seq < self.next_seq {
                    self.contents.remove(seq);
                }
                self.next_seq = self.next_seq.max(seq + 1);
                self.advance_to(message.inserted_at);
                self.contents.insert(seq, message, self.now);
            }
            Change::Lease { seq, lease, text } => {
                let Contents { messages, schedule, bytes, last_of_form, .. } = &mut self.contents;
                let message = messages.get_mut(seq)?;
                unschedule(schedule, seq, &message.lease);
                schedule[lease.state(self.now) as usize].insert((lease.visible_at, seq), ());
                message.lease = lease;
                if let Some(text) = text {
                    *bytes = *bytes + text.len() - message.text.len();
                    note_form(last_of_form, seq, &text);
                    message.text = text;
                }
            }
            Change::Note { seq, note } => {
                let Contents { messages, notes, bytes, .. } = &mut self.contents;
                messages.get(seq)?;
                *bytes += note.footprint();
                *bytes -= notes.insert(seq, note).map_or(0, |old| old.footprint());
            }
            Change::Delete { seq } => drop(self.contents.remove(seq)),
            Change::Clear => return Some(mem::take(&mut self.contents)),
            Change::Metadata(metadata) => self.metadata = metadata,
            Change::Policies(policies) => self.policies = policies,
        }
        None
    }
}
