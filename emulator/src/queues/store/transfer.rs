//! Moving and copying messages between queues, as new messages.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use uuid::Uuid;

use super::{LockedQueue, QueueRefusal, QueueStore};
use crate::{
    azure::Metadata,
    queues::model::{Message, QueueName, redriven_ttl},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transfer<'a> {
    Copy,
    Move,
    /// A move that creates its destination if that is missing.
    Redrive,
    /// A redrive that gives the message this text.
    Correct(&'a str),
}

impl QueueStore {
    /// Takes the message with this id, or else all, and returns how many. Each is put before it is
    /// deleted, so a crash may duplicate one but loses none.
    pub(crate) async fn transfer(
        &self,
        kind: Transfer<'_>,
        from: &QueueName,
        to: &QueueName,
        id: Option<Uuid>,
    ) -> Result<usize, QueueRefusal> {
        let order = match id {
            Some(id) => vec![self.with_message(from, id, |_, seq| Ok(seq)).await?],
            None => self.delivery_order(from).await?,
        };
        match (self.has(to), kind) {
            (true, _) => {}
            (false, Transfer::Redrive | Transfer::Correct(_)) => {
                self.create(to, Metadata::default())?;
            }
            (false, _) => return Err(QueueRefusal::NoQueue(to.clone())),
        }
        let mut count = 0;
        for seq in order {
            let live = |queue: &LockedQueue<'_>| {
                queue.get(seq).filter(|message| message.expires_at > queue.now()).cloned()
            };
            let Some(message) = self.lock(from, |queue| Ok(live(queue)))? else { continue };
            let (ttl, footprint) = (redriven_ttl(message.expires_at), message.footprint());
            let text = if let Transfer::Correct(text) = kind { text.into() } else { message.text };
            let copy = |now, random: &mut _| Message::new(text, Duration::ZERO, ttl, now, random);
            if kind == Transfer::Copy {
                self.lock(to, |queue| queue.put(None, copy).map(drop))?;
            } else {
                self.upheavals.fetch_add(1, Relaxed);
                self.lock(to, |queue| queue.put_instead_of(footprint, None, copy).map(drop))?;
                let same = |queue: &LockedQueue<'_>| {
                    queue.get(seq).is_some_and(|still| still.id == message.id)
                };
                self.lock(from, |queue| if same(queue) { queue.delete(seq) } else { Ok(()) })?;
            }
            count += 1;
            tokio::task::consume_budget().await;
        }
        Ok(count)
    }
}
