//! Looking at and adding messages without receipts, in steps that stall no one.

use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use uuid::Uuid;

use super::{Edition, LockedQueue, QueueRefusal, QueueStore};
use crate::{
    azure::Timestamp,
    queues::{
        model::{Message, PoisonNote, Position, QueueName, STEP, Search, Seq, State},
        seed::SeedMessage,
        watch::Story,
    },
};

/// How much text one step of a search or an export goes through.
const STEP_BYTES: usize = 128 * 1024;
/// A page ends early once it holds this much text.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MessageView {
    pub(crate) id: Uuid,
    pub(crate) text: Box<str>,
    pub(crate) state: State,
    pub(crate) dequeue_count: u32,
    pub(crate) insertion_time: Timestamp,
    /// `None` if it never expires.
    pub(crate) expiration_time: Option<Timestamp>,
    pub(crate) next_visible_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) poison: Option<PoisonNote>,
}

impl MessageView {
    pub(crate) fn new(queue: &LockedQueue<'_>, seq: Seq) -> Self {
        let message = queue.get(seq).expect("it was found under this lock");
        let (now, skew) = (queue.now(), queue.account.skew());
        Self {
            id: message.id,
            text: message.text.clone(),
            state: message.lease.state(now),
            dequeue_count: message.lease.dequeue_count,
            insertion_time: skew.show(message.inserted_at),
            expiration_time: Some(skew.show(message.expires_at))
                .filter(|&end| end != Timestamp::NEVER),
            next_visible_time: skew.show(message.lease.visible_at),
            poison: queue.note(seq).cloned(),
        }
    }
}

#[derive(Default)]
pub(crate) struct MessageFilter<'a> {
    pub(crate) state: Option<State>,
    /// A message's id, or part of its text in any readable form.
    pub(crate) search: &'a str,
    pub(crate) after: Option<Position>,
    /// How many matches to pass over.
    pub(crate) skip: usize,
    pub(crate) limit: usize,
    /// Whether to go on behind the page, and count all matches.
    pub(crate) counts: bool,
}

#[derive(Default)]
pub(crate) struct Page {
    pub(crate) messages: Vec<MessageView>,
    /// Where the next one starts, if there is one.
    pub(crate) next: Option<Position>,
    /// Also those that were skipped. It is all of them only if the filter asks for that.
    pub(crate) matches: usize,
}

impl QueueStore {
    /// One page of messages in delivery order.
    pub(crate) async fn page(
        &self,
        name: &QueueName,
        filter: MessageFilter<'_>,
    ) -> Result<Page, QueueRefusal> {
        let (mut search, mut after) = (Search::new(filter.search), filter.after);
        let (mut page, mut page_bytes) = (Page::default(), 0);
        let scan = self.in_steps(name, |queue| {
            search.bytes_read = 0;
            for (position, visited) in queue.positions(after, filter.state).zip(1..) {
                let message = || queue.get(position.1).expect("a scheduled message exists");
                if search.is_empty() || search.matches(message(), queue.note(position.1)) {
                    page.matches += 1;
                    if page.messages.len() == filter.limit || page_bytes >= PAGE_BYTES {
                        page.next = page.next.or(after);
                        if !filter.counts {
                            return Ok(Some(()));
                        }
                    } else if page.matches > filter.skip {
                        page.messages.push(MessageView::new(queue, position.1));
                        page_bytes += message().text.len();
                        search.bytes_read += message().text.len();
                    }
                }
                after = Some(position);
                if search.bytes_read >= STEP_BYTES || visited == STEP {
                    return Ok(None);
                }
            }
            Ok(Some(()))
        });
        scan.await?;
        Ok(page)
    }

    /// The messages' numbers in delivery order, as of one moment, so that an export under
    /// traffic has each message once.
    pub(crate) async fn delivery_order(&self, name: &QueueName) -> Result<Vec<Seq>, QueueRefusal> {
        let (mut positions, mut next, mut end) = (Vec::new(), 0, None);
        let collect = self.in_steps(name, |queue| {
            let end = *end.get_or_insert(queue.next_seq());
            let before = positions.len();
            for (seq, message) in
                queue.by_arrival(next).take_while(|entry| entry.0 < end).take(STEP)
            {
                positions.push((message.lease.visible_at, seq));
                next = seq + 1;
            }
            Ok((positions.len() - before < STEP).then_some(()))
        });
        collect.await?;
        let is_short = positions.len() <= STEP;
        let sort = move || {
            positions.sort_unstable();
            positions.into_iter().map(|(_, seq)| seq).collect()
        };
        if is_short {
            return Ok(sort());
        }
        Ok(tokio::task::spawn_blocking(sort).await.expect("sorting does not panic"))
    }

    /// Changes with each reset, import and redrive.
    pub(crate) fn upheavals(&self) -> u64 {
        self.upheavals.load(Relaxed)
    }

    /// Shows `see` one step's worth of the messages that still exist, and returns the rest.
    /// `None` if the queue is no longer this edition.
    pub(crate) async fn visit<'a>(
        &self,
        name: &QueueName,
        edition: Edition,
        order: &'a [Seq],
        mut see: impl FnMut(&Message, Option<&PoisonNote>, Timestamp),
    ) -> Option<&'a [Seq]> {
        let mut rest = order.iter();
        let step = self.in_steps(name, |queue| {
            let mut bytes = 0;
            for &seq in rest.by_ref().take(STEP) {
                let Some(message) = queue.get(seq) else { continue };
                see(message, queue.note(seq), queue.now());
                bytes += message.footprint();
                if bytes >= STEP_BYTES {
                    break;
                }
            }
            Ok(Some(queue.edition()))
        });
        (step.await.ok()? == edition).then_some(rest.as_slice())
    }

    /// Puts a message as a seed describes it, but under a new id if the queue has its own already.
    pub(crate) async fn send(
        &self,
        name: &QueueName,
        mut message: SeedMessage,
    ) -> Result<MessageView, QueueRefusal> {
        if let Some(id) = message.id()
            && self.with_message(name, id, |_, _| Ok(())).await.is_ok()
        {
            message.drop_id();
        }
        self.lock(name, |queue| {
            let (seq, _) =
                queue.put(message.take_note(), |now, random| message.into_message(now, random))?;
            Ok(MessageView::new(queue, seq))
        })
    }

    /// Runs `work` on the message with this id. There is no index by id, so this scans.
    pub(crate) async fn with_message<T>(
        &self,
        name: &QueueName,
        id: Uuid,
        mut work: impl FnMut(&mut LockedQueue<'_>, Seq) -> Result<T, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        let mut next = 0;
        let scan = self.in_steps(name, |queue| {
            let start = next;
            let found = queue.by_arrival(start).take(STEP).find_map(|(seq, message)| {
                next = seq + 1;
                // A trigger's log gives only the id that a poison message had before.
                let had_it = || queue.note(seq).is_some_and(|note| note.id == id);
                (message.id == id || had_it()).then_some(seq)
            });
            match found {
                Some(seq) => work(queue, seq).map(Some),
                None if next == start => {
                    Err(QueueRefusal::NoMessage("the queue has no message with this id"))
                }
                None => Ok(None),
            }
        });
        scan.await
    }

    /// What has happened to a message, also after it or its queue is gone.
    pub(crate) async fn history(&self, name: &QueueName, id: Uuid) -> Result<Story, QueueRefusal> {
        let live = self.with_message(name, id, |queue, seq| Ok(queue.get(seq).cloned())).await;
        let id = live.as_ref().ok().and_then(Option::as_ref).map_or(id, |message| message.id);
        let (events, message) =
            (self.watch.events(name, id), live.as_ref().ok().and_then(Option::as_ref));
        let story = Story::tell(events, name, message, self.account.now(), self.account.skew());
        story.ok_or(match live {
            Err(refusal @ QueueRefusal::NoQueue(_)) => refusal,
            _ => QueueRefusal::NoMessage(
                "neither the queue nor the account's latest events have a message with this id",
            ),
        })
    }
}
