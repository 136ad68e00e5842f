//! One account's containers by name, under one lock. No content is read or written under it.

use std::{
    ops::Bound::{Included, Unbounded},
    sync::Arc,
    time::Duration,
};

use super::{Guard, LockedContainer, records, stamps::Stamps};
use crate::{
    accounts::{Account, Commons, StoredSize},
    azure::{Code, Error},
    blobs::model::{Change, Container, ContainerHead, ContainerName, Leased, Stamp},
    disk::{ContentId, Record},
    service::shelf::{Item, Numbered, Shelf, Slot},
};

/// How long Azure keeps a deleted container's name at least, and uncommitted blocks at most.
const DELETION_TIME: Duration = Duration::from_secs(30);
const BLOCK_LIFE: Duration = Duration::from_hours(7 * 24);

pub(crate) struct BlobStore {
    pub(crate) account: Arc<Account>,
    pub(crate) shelf: Shelf<Container>,
    pub(super) stamps: Stamps,
}

impl Item for Container {
    type Name = ContainerName;

    fn footprint(&self) -> usize {
        self.footprint()
    }

    /// Content in memory counts until it is freed, and the next request may need the room.
    fn loose_parts(&self, commons: &Commons) -> usize {
        if commons.journal.is_some() { 1 + self.blobs().len() } else { 0 }
    }
}

/// What a container holds.
pub(crate) struct Totals {
    pub(crate) blobs: usize,
    pub(crate) bytes: u64,
    footprint: usize,
}

fn no_container(name: &ContainerName) -> Error {
    let hint = if *name == ContainerName::root() {
        "; a container's own URL needs restype=container"
    } else {
        ""
    };
    Error::new(Code::ContainerNotFound, format!("there is no container \"{name}\"{hint}"))
}

impl BlobStore {
    pub(crate) fn new(account: Arc<Account>, containers: Numbered<Container>) -> Self {
        let commons = &account.commons;
        Self { stamps: Stamps::new(commons), shelf: Shelf::new(commons, containers), account }
    }

    pub(crate) fn totals(&self) -> impl Iterator<Item = (ContainerName, Totals)> {
        self.shelf.each(|Slot { item, .. }| Totals {
            blobs: item.blobs().len(),
            bytes: item.bytes(),
            footprint: item.footprint(),
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = ContainerName> {
        self.totals().map(|(name, _)| name)
    }

    /// The memory that this much content takes.
    pub(crate) fn in_memory(&self, bytes: u64) -> usize {
        if self.account.commons.journal.is_some() {
            0
        } else {
            bytes.try_into().unwrap_or(usize::MAX)
        }
    }

    /// With the content, if that is in memory.
    pub(crate) fn footprint(&self) -> usize {
        self.totals().map(|(_, totals)| totals.footprint + self.in_memory(totals.bytes)).sum()
    }

    /// Of its records, without content.
    pub(crate) fn stored_size(&self) -> StoredSize {
        self.totals().map(|(_, totals)| records::stored_size(totals.footprint)).sum()
    }

    /// Up to `count` containers with this prefix, from the name `first` on.
    pub(crate) fn list(
        &self,
        prefix: &str,
        first: &str,
        count: usize,
    ) -> Vec<(ContainerName, ContainerHead)> {
        let catalog = self.shelf.lock();
        (catalog.slots.range::<str, _>((Included(first.max(prefix)), Unbounded)))
            .take_while(|(name, _)| name.starts_with(prefix))
            .take(count)
            .map(|(name, slot)| (name.clone(), slot.item.head().clone()))
            .collect()
    }

    /// Gives it a stamp, unless it has one.
    pub(crate) fn create(
        &self,
        name: &ContainerName,
        mut head: ContainerHead,
    ) -> Result<Stamp, Error> {
        let (account, mut catalog) = (&self.account, self.shelf.lock());
        account.check_exists()?;
        if catalog.slots.contains_key(name) {
            return Err(Error::new(
                Code::ContainerAlreadyExists,
                format!("the container \"{name}\" exists"),
            ));
        }
        if catalog.deleting.holds(name.resource(), account.now()) {
            let why = "the container was deleted less than 30 s ago, and --strict keeps its name that long";
            return Err(Error::new(Code::ContainerBeingDeleted, why));
        }
        if head.stamp == Stamp::default() {
            head.stamp = self.stamps.fresh();
        }
        let (id, stamp, container) = (account.commons.new_id(), head.stamp, Container::new(head));
        account.commons.memory.check_room(container.footprint())?;
        account.commons.record([records::container(
            id,
            account.name(),
            name,
            container.head(),
            false,
        )])?;
        catalog.add(&mut self.shelf.spare(vec![(id, name.clone(), container)]));
        Ok(stamp)
    }

    pub(crate) fn delete(&self, name: &ContainerName, guard: &Guard) -> Result<(), Error> {
        let (account, mut catalog) = (&self.account, self.shelf.lock());
        account.check_exists()?;
        let Slot { id, item: container } =
            catalog.slots.get(name).ok_or_else(|| no_container(name))?;
        container.head().lease.admit(
            guard.lease_id,
            account.commons.timeline.now(),
            Leased::Container,
        )?;
        guard.conditions.check_write(Some(container.head().stamp))?;
        account.commons.record([Record::ContainerDeleted { container: *id }])?;
        if account.commons.strict {
            let now = account.now();
            catalog.deleting.keep(name.resource(), now, now + DELETION_TIME);
        }
        self.shelf.remove(catalog, name);
        Ok(())
    }

    pub(crate) fn lock<T>(
        &self,
        name: &ContainerName,
        work: impl FnOnce(&mut LockedContainer<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (Self { account, stamps, .. }, mut catalog) = (self, self.shelf.lock());
        let slot = catalog.slots.get_mut(name).ok_or_else(|| no_container(name))?;
        work(&mut LockedContainer { account, stamps, slot, now: account.commons.timeline.now() })
    }

    /// Drops the blocks that nobody has committed for a week. What the disk refuses is tried again
    /// next time.
    pub(crate) fn lapse_blocks(&self) {
        let (oldest, mut lapsed) = (self.account.now() - BLOCK_LIFE, Vec::new());
        for (container, slot) in &self.shelf.lock().slots {
            let waiting = slot.item.uncommitted().iter();
            lapsed.extend(
                waiting
                    .filter(|(_, waiting)| waiting.latest <= oldest)
                    .map(|(name, _)| (container.clone(), name.clone())),
            );
        }
        for (container, name) in lapsed {
            let lapse = |locked: &mut LockedContainer<'_>| {
                let is_still_old =
                    locked.uncommitted().get(&name).is_some_and(|waiting| waiting.latest <= oldest);
                Ok(is_still_old.then(|| locked.commit(Change::Lapse(name))))
            };
            self.lock(&container, lapse).ok();
        }
    }

    /// Drops what has lost its content while the server ran. That takes no record, as a start
    /// does the same. Returns each blob as `account/container/name`, with the file that it lacks.
    pub(crate) fn drop_broken(&self) -> Vec<(String, ContentId)> {
        let (account, commons, mut broken) =
            (self.account.name(), &self.account.commons, Vec::new());
        for container in self.names() {
            let mend = |locked: &mut LockedContainer<'_>| {
                let before = locked.footprint();
                let lost = locked.slot.item.drop_broken(|piece| piece.lost_file(commons));
                commons.memory.resize(before, locked.footprint());
                Ok(lost)
            };
            let lost = self.lock(&container, mend).into_iter().flatten();
            broken.extend(lost.map(|(name, file)| (format!("{account}/{container}/{name}"), file)));
        }
        broken
    }
}
