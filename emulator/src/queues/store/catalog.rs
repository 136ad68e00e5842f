//! One account's queues by name, and the way to each one's lock.

use std::{
    collections::BTreeMap,
    iter, mem,
    ops::Bound::{Excluded, Included, Unbounded},
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use parking_lot::{Mutex, RwLock};

use super::{LockedQueue, QueueRefusal, locked::Slot, records};
use crate::{
    accounts::{Account, StoredSize, memory::discard},
    azure::Metadata,
    disk::{Record, record::QueueId},
    queues::{
        model::{Queue, QueueName, STEP, Traffic},
        watch::{Actor, Watch},
    },
    service::KeptNames,
};

/// How long Azure keeps a deleted queue's name.
const DELETION_TIME: Duration = Duration::from_secs(40);

pub(crate) struct QueueStore {
    pub(crate) account: Arc<Account>,
    /// Work on a queue holds this for reading, so the queue cannot be deleted under it.
    pub(super) catalog: RwLock<Catalog>,
    pub(crate) watch: Watch,
    /// Counts the resets, imports and redrives, each of which spoils an export under way.
    pub(super) upheavals: AtomicU64,
}

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) queues: BTreeMap<QueueName, Arc<Mutex<Slot>>>,
    /// Only in strict mode.
    deleting: KeptNames,
}

impl QueueStore {
    pub(crate) fn new(account: Arc<Account>, queues: Vec<(QueueId, QueueName, Queue)>) -> Self {
        let store = Self {
            account,
            catalog: RwLock::default(),
            watch: Watch::default(),
            upheavals: AtomicU64::new(0),
        };
        let admitted = queues.into_iter().map(|(id, name, queue)| (name, store.admit(id, queue)));
        store.catalog.write().queues = admitted.collect();
        store
    }

    pub(super) fn admit(&self, id: QueueId, queue: Queue) -> Arc<Mutex<Slot>> {
        let commons = &self.account.commons;
        commons.memory.resize(0, queue.footprint());
        let (random, traffic) = (commons.world.random(), Traffic::default());
        Arc::new(Mutex::new(Slot { id, clears: 0, queue, random, traffic }))
    }

    /// Frees queues that are no longer listed, even if a compaction still holds their slots.
    pub(super) fn release(&self, slots: impl IntoIterator<Item = Arc<Mutex<Slot>>>) {
        let queues: Vec<_> =
            slots.into_iter().map(|slot| mem::take(&mut slot.lock().queue)).collect();
        self.account.commons.memory.resize(queues.iter().map(Queue::footprint).sum(), 0);
        let items = queues.iter().map(|queue| 1 + queue.len()).sum();
        discard(queues, items);
    }

    /// Walks the catalog a step at a time, so that it is never locked for long.
    pub(super) fn slots(&self) -> impl Iterator<Item = (QueueName, Arc<Mutex<Slot>>)> {
        let mut start = Unbounded;
        let step = move || {
            let catalog = self.catalog.read();
            let rest = catalog.queues.range((start.clone(), Unbounded)).take(STEP);
            let step: Vec<_> = rest.map(|(name, slot)| (name.clone(), slot.clone())).collect();
            start = Excluded(step.last()?.0.clone());
            Some(step)
        };
        iter::from_fn(step).flatten()
    }

    /// In order. It may or may not give a queue that comes or goes meanwhile.
    pub(crate) fn names(&self) -> impl Iterator<Item = QueueName> {
        self.slots().map(|(name, _)| name)
    }

    pub(crate) fn has(&self, name: &QueueName) -> bool {
        self.catalog.read().queues.contains_key(name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.catalog.read().queues.is_empty()
    }

    pub(crate) fn footprint(&self) -> usize {
        self.slots().map(|(_, slot)| slot.lock().queue.footprint()).sum()
    }

    pub(crate) fn stored_size(&self) -> StoredSize {
        self.slots().map(|(_, slot)| records::stored_size(&slot.lock().queue)).sum()
    }

    /// Up to `count` queues with this prefix, from the name `first` on.
    pub(crate) fn list(
        &self,
        prefix: &str,
        first: &str,
        count: usize,
        with_metadata: bool,
    ) -> Vec<(QueueName, Option<Metadata>)> {
        let catalog = self.catalog.read();
        (catalog.queues.range::<str, _>((Included(first.max(prefix)), Unbounded)))
            .take_while(|(name, _)| name.starts_with(prefix))
            .take(count)
            .map(|(name, slot)| {
                (name.clone(), with_metadata.then(|| slot.lock().queue.metadata().clone()))
            })
            .collect()
    }

    /// Returns whether the queue is new.
    pub(crate) fn create(
        &self,
        name: &QueueName,
        metadata: Metadata,
    ) -> Result<bool, QueueRefusal> {
        let (account, mut catalog) = (&self.account, self.catalog.write());
        account.check_exists()?;
        if let Some(slot) = catalog.queues.get(name) {
            let same = *slot.lock().queue.metadata() == metadata;
            return if same { Ok(false) } else { Err(QueueRefusal::QueueExists) };
        }
        if catalog.deleting.holds(name.resource(), account.now()) {
            return Err(QueueRefusal::QueueBeingDeleted);
        }
        let (id, queue) = (account.commons.new_id(), Queue::new(metadata, Vec::new()));
        account.commons.memory.check_room(queue.footprint())?;
        account.commons.record([records::queue(id, account.name(), name, &queue, false)])?;
        catalog.queues.insert(name.clone(), self.admit(id, queue));
        Ok(true)
    }

    pub(crate) fn delete(&self, name: &QueueName, actor: &Actor) -> Result<(), QueueRefusal> {
        let (account, mut catalog) = (&self.account, self.catalog.write());
        account.check_exists()?;
        if !catalog.queues.contains_key(name)
            && catalog.deleting.holds(name.resource(), account.now())
        {
            return Ok(());
        }
        self.lock_in(&catalog, actor, name, |queue| {
            queue.review();
            account.commons.record([Record::QueueDeleted { queue: queue.id() }])?;
            queue.report_emptied();
            Ok(())
        })?;
        self.release(catalog.queues.remove(name));
        if account.commons.strict {
            let now = account.now();
            catalog.deleting.keep(name.resource(), now, now + DELETION_TIME);
        }
        Ok(())
    }

    /// Runs `work` on a queue that may still hold expired messages.
    pub(crate) fn lock<T>(
        &self,
        name: &QueueName,
        work: impl FnOnce(&mut LockedQueue<'_>) -> Result<T, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        self.lock_for(&Actor::default(), name, work)
    }

    /// The same, for someone other than the control API.
    pub(crate) fn lock_for<T>(
        &self,
        actor: &Actor,
        name: &QueueName,
        work: impl FnOnce(&mut LockedQueue<'_>) -> Result<T, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        self.lock_in(&self.catalog.read(), actor, name, work)
    }

    fn lock_in<T>(
        &self,
        catalog: &Catalog,
        actor: &Actor,
        name: &QueueName,
        work: impl FnOnce(&mut LockedQueue<'_>) -> Result<T, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        let account = &*self.account;
        let slot = catalog.queues.get(name).ok_or_else(|| QueueRefusal::NoQueue(name.clone()))?;
        let now = account.now();
        let slot = &mut *slot.lock();
        slot.queue.advance_to(now);
        let (before, depth, first_seq) =
            (slot.queue.footprint(), slot.queue.len(), slot.queue.next_seq());
        let result = work(&mut LockedQueue { account, name, slot, watch: &self.watch, actor });
        account.commons.memory.resize(before, slot.queue.footprint());
        let arrived = usize::try_from(slot.queue.next_seq() - first_seq).unwrap_or(0);
        let left = (depth + arrived).saturating_sub(slot.queue.len());
        slot.traffic.count(account.commons.timeline.latest(), arrived, left);
        result
    }

    /// Runs `step` on a queue without expired messages until it gives a result, and lets other
    /// requests have their turn in between.
    pub(crate) async fn in_steps<T>(
        &self,
        name: &QueueName,
        step: impl FnMut(&mut LockedQueue<'_>) -> Result<Option<T>, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        self.in_steps_for(&Actor::default(), name, step).await
    }

    pub(crate) async fn in_steps_for<T>(
        &self,
        actor: &Actor,
        name: &QueueName,
        mut step: impl FnMut(&mut LockedQueue<'_>) -> Result<Option<T>, QueueRefusal>,
    ) -> Result<T, QueueRefusal> {
        loop {
            match self.lock_for(
                actor,
                name,
                |queue| if queue.expire() { step(queue) } else { Ok(None) },
            )? {
                Some(result) => return Ok(result),
                None => tokio::task::yield_now().await,
            }
        }
    }

    /// Reads a queue without expired messages.
    pub(crate) async fn read<T>(
        &self,
        name: &QueueName,
        mut read: impl FnMut(&Queue) -> T,
    ) -> Result<T, QueueRefusal> {
        self.in_steps(name, |queue| Ok(Some(read(queue)))).await
    }

    /// Lets the watch see what no call has shown it. It blocks, though no lock for long.
    pub(crate) fn review(&self) {
        for name in self.names() {
            while matches!(self.lock(&name, |queue| Ok(queue.review())), Ok(false)) {}
        }
    }

    /// Frees the expired messages of queues that nobody asks for.
    pub(crate) async fn sweep(&self) {
        for name in self.names() {
            // The queue may be gone by now.
            self.read(&name, |_| ()).await.ok();
            tokio::task::consume_budget().await;
        }
    }
}
