//! The library's ways to look at an emulator, and to wait for it.

use std::{
    fmt,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::{Context, anyhow};

use super::{
    embedded::{Emulator, Error, failure},
    sights::{Event, Message, Request},
};
use crate::{
    accounts::{Account, faults::Fault, findings::Finding},
    queues::{
        model::QueueName,
        store::{Goal, MessageFilter, QueueStore},
    },
};

/// A fault rule that has been added. Dropping this leaves the rule in place.
#[derive(Clone)]
#[non_exhaustive]
pub struct FaultHandle {
    id: u64,
    account: Arc<Account>,
}

impl FaultHandle {
    /// What [`Request::fault`] calls the rule.
    #[must_use]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// How often the rule has fired. That is kept for the last 1,000 removed rules too.
    ///
    /// # Errors
    /// If more rules than that have been removed since this one was.
    pub fn fired(&self) -> Result<u64, Error> {
        let rule = self.account.faults.get(self.id);
        rule.map(|rule| rule.fired)
            .with_context(|| format!("there is no fault rule {}", self.id))
            .map_err(failure)
    }

    /// Removes the rule, if it is still there.
    pub fn remove(&self) {
        self.account.faults.remove(self.id);
    }
}

impl fmt::Debug for FaultHandle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("FaultHandle").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Emulator {
    /// Adds a fault rule, and returns a handle that knows how often it fires.
    ///
    /// # Errors
    /// As [`Self::add_fault`].
    pub fn inject(&self, fault: Fault) -> Result<FaultHandle, Error> {
        let account = self.holdings.account.clone();
        Ok(FaultHandle { id: account.faults.add(fault.0).map_err(failure)?.id, account })
    }

    /// All messages of a queue, hidden ones too, in delivery order. It changes none.
    ///
    /// # Errors
    /// If there is no such queue.
    pub fn messages(&self, queue: &str) -> Result<Vec<Message>, Error> {
        let (holdings, queue) = (self.holdings.clone(), queue.parse().map_err(failure)?);
        self.finish(async move { all_messages(&holdings.queues.store, &queue).await })
    }

    /// The latest 1,000 requests, oldest first.
    #[must_use]
    pub fn requests(&self) -> Vec<Request> {
        self.holdings.account.activity.requests(0).into_iter().map(Into::into).collect()
    }

    /// What has happened to a message, oldest first, also after it is gone.
    ///
    /// # Errors
    /// If nothing is known of such a message.
    pub fn history(&self, queue: &str, id: &str) -> Result<Vec<Event>, Error> {
        let (holdings, queue) = (self.holdings.clone(), queue.parse().map_err(failure)?);
        let id = id.parse().context("a message's id is a UUID").map_err(failure)?;
        self.finish(async move {
            let story = holdings.queues.store.history(&queue, id).await?;
            Ok(story.events.into_iter().map(Into::into).collect())
        })
    }

    /// The mistakes that the code under test has made since the start or the last reset.
    #[must_use]
    pub fn findings(&self) -> Vec<Finding> {
        self.holdings.findings().into_list()
    }

    /// Blocks until the queue holds no message, hidden or not.
    ///
    /// # Errors
    /// If there is no such queue, or after `timeout`, saying what is left.
    pub fn wait_until_empty(&self, queue: &str, timeout: Duration) -> Result<(), Error> {
        self.finish(self.waiting(queue, Goal::Empty, timeout)).map(drop)
    }

    /// Blocks until the queue holds at least `count` messages, hidden or not, and returns them all.
    ///
    /// # Errors
    /// After `timeout`, saying what the queue holds.
    pub fn wait_for_messages(
        &self,
        queue: &str,
        count: usize,
        timeout: Duration,
    ) -> Result<Vec<Message>, Error> {
        self.finish(self.waiting(queue, Goal::AtLeast(count), timeout))
    }

    /// [`Self::wait_until_empty`] for a test whose worker shares its thread, on any async runtime.
    ///
    /// # Errors
    /// The same.
    pub async fn wait_until_empty_async(
        &self,
        queue: &str,
        timeout: Duration,
    ) -> Result<(), Error> {
        let waited = self.runtime.spawn(self.waiting(queue, Goal::Empty, timeout)).await;
        waited.map_err(failure)?.map(drop).map_err(failure)
    }

    /// [`Self::wait_for_messages`] for a test whose worker shares its thread, on any async runtime.
    ///
    /// # Errors
    /// The same.
    pub async fn wait_for_messages_async(
        &self,
        queue: &str,
        count: usize,
        timeout: Duration,
    ) -> Result<Vec<Message>, Error> {
        let waited = self.runtime.spawn(self.waiting(queue, Goal::AtLeast(count), timeout)).await;
        waited.map_err(failure)?.map_err(failure)
    }

    fn waiting(
        &self,
        queue: &str,
        goal: Goal,
        timeout: Duration,
    ) -> impl Future<Output = anyhow::Result<Vec<Message>>> + use<> {
        let (holdings, queue) = (self.holdings.clone(), queue.parse::<QueueName>());
        async move {
            let (store, queue) = (&holdings.queues.store, queue?);
            store.wait(&queue, goal, timeout).await.map_err(|why| anyhow!(why))?;
            match goal {
                Goal::Empty => Ok(Vec::new()),
                Goal::AtLeast(_) => all_messages(store, &queue).await,
            }
        }
    }

    /// Runs `work` on the emulator's thread, since the caller's may belong to any runtime or none.
    fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = mpsc::channel();
        self.runtime.spawn(async move { sender.send(work.await).ok() });
        result.recv().map_err(failure)?.map_err(failure)
    }
}

async fn all_messages(store: &QueueStore, queue: &QueueName) -> anyhow::Result<Vec<Message>> {
    let (mut messages, mut after) = (Vec::new(), None);
    loop {
        let filter = MessageFilter { after, limit: usize::MAX, ..MessageFilter::default() };
        let page = store.page(queue, filter).await?;
        messages.extend(page.messages.into_iter().map(Message::from));
        let Some(next) = page.next else { return Ok(messages) };
        after = Some(next);
    }
}
