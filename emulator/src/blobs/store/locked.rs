//! The operations within one container. Each is decided, recorded and applied under the lock.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use uuid::Uuid;

use super::{records, stamps::Stamps};
use crate::{
    accounts::{Account, Refusal, content::Piece},
    azure::{Code, Error, Timestamp},
    blobs::model::{
        Attributes, Blob, BlobHead, BlobName, BlockChoice, BlockId, Change, Conditions, Container,
        ContainerHead, Lease, LeaseAction, Leased, Part, Stamp, Tags,
    },
    disk::{Journal, blob_record::ContainerId},
    service::shelf::Slot,
};

const MAX_UNCOMMITTED_BLOCKS: usize = 100_000;

/// What a request asks of the state that it finds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Guard {
    pub(crate) lease_id: Option<Uuid>,
    pub(crate) conditions: Conditions,
    /// Whether its SAS allows creating a blob, but not replacing one.
    pub(crate) may_only_create: bool,
}

pub(crate) struct LockedContainer<'a> {
    pub(super) account: &'a Account,
    pub(super) stamps: &'a Stamps,
    pub(super) slot: &'a mut Slot<Container>,
    /// The time of leases.
    pub(crate) now: Timestamp,
}

impl Deref for LockedContainer<'_> {
    type Target = Container;

    fn deref(&self) -> &Container {
        &self.slot.item
    }
}

fn no_blob(name: &BlobName) -> Error {
    Error::new(Code::BlobNotFound, format!("there is no blob {:?}", &**name))
}

impl LockedContainer<'_> {
    pub(super) fn commit(&mut self, change: Change) -> Result<(), Refusal> {
        let (commons, Slot { id, item: container }) = (&self.account.commons, &mut *self.slot);
        commons.memory.check_room(container.growth(&change))?;
        commons.record(commons.journal.as_ref().map(|_| records::change(*id, &change)))?;
        let before = container.footprint();
        container.apply(change);
        commons.memory.resize(before, container.footprint());
        Ok(())
    }

    /// Differs from that of any other container, also of an earlier one with this name.
    pub(crate) fn id(&self) -> ContainerId {
        self.slot.id
    }

    /// The container's own state, for a request that its lease does not guard.
    pub(crate) fn read_head(&self, guard: &Guard) -> Result<&ContainerHead, Error> {
        self.head().lease.check_id(guard.lease_id, self.now, Leased::Container)?;
        Ok(self.head())
    }

    pub(crate) fn change_head(
        &mut self,
        guard: &Guard,
        change: impl FnOnce(&mut ContainerHead),
    ) -> Result<Stamp, Error> {
        let mut head = self.read_head(guard)?.clone();
        guard.conditions.check_write(Some(head.stamp))?;
        change(&mut head);
        let stamp = self.stamps.after(head.stamp);
        self.commit(Change::Head(ContainerHead { stamp, ..head }))?;
        Ok(stamp)
    }

    /// On a blob, or with no name on the container.
    pub(crate) fn lease(
        &mut self,
        name: Option<&BlobName>,
        conditions: &Conditions,
        action: LeaseAction,
    ) -> Result<(Stamp, Lease), Error> {
        let decide = |stamp, lease: Lease, on| {
            conditions.check_write(Some(stamp))?;
            Ok::<_, Error>((stamp, lease.after(action, self.now, on)?))
        };
        let (outcome, change) = if let Some(name) = name {
            let head = &self.blob(name)?.head;
            let outcome @ (_, lease) = decide(head.stamp, head.lease, Leased::Blob)?;
            (outcome, Change::BlobHead(name.clone(), BlobHead { lease, ..head.clone() }.into()))
        } else {
            let head = self.head();
            let outcome @ (_, lease) = decide(head.stamp, head.lease, Leased::Container)?;
            (outcome, Change::Head(ContainerHead { lease, ..head.clone() }))
        };
        self.commit(change)?;
        Ok(outcome)
    }

    pub(crate) fn blob(&self, name: &BlobName) -> Result<&Arc<Blob>, Error> {
        self.blobs().get(name).ok_or_else(|| no_blob(name))
    }

    /// `None` for a name that has only uncommitted blocks.
    pub(crate) fn blob_or_blocks(&self, name: &BlobName) -> Result<Option<&Arc<Blob>>, Error> {
        if self.uncommitted().contains_key(name) {
            Ok(self.blobs().get(name))
        } else {
            self.blob(name).map(Some)
        }
    }

    pub(crate) fn lease_of(&self, name: &BlobName) -> Lease {
        self.blobs().get(name).map(|blob| blob.head.lease).unwrap_or_default()
    }

    pub(crate) fn read(&self, name: &BlobName, guard: &Guard) -> Result<Arc<Blob>, Error> {
        let blob = self.blob(name)?;
        guard.conditions.check_read(blob.head.stamp)?;
        blob.head.lease.check_id(guard.lease_id, self.now, Leased::Blob)?;
        Ok(blob.clone())
    }

    /// Returns the blob's lease as the write leaves it.
    fn admit_write(&self, name: &BlobName, guard: &Guard) -> Result<Lease, Error> {
        let lease = self.lease_of(name).admit(guard.lease_id, self.now, Leased::Blob)?;
        guard.conditions.check_write(self.blobs().get(name).map(|blob| blob.head.stamp))?;
        Ok(lease)
    }

    fn check_creation(&self, name: &BlobName, guard: &Guard) -> Result<(), Error> {
        if guard.may_only_create && self.blobs().contains_key(name) {
            let why = "The blob exists, and replacing it needs 'w' in the SAS's sp.";
            return Err(Error::denied(Code::UnauthorizedBlobOverwrite, why));
        }
        Ok(())
    }

    /// As [`Self::admit_write`], for a write that creates or replaces the blob.
    pub(crate) fn admit_put(&self, name: &BlobName, guard: &Guard) -> Result<Lease, Error> {
        self.check_creation(name, guard)?;
        // Azure takes a blob with only uncommitted blocks to have been changed just now.
        if let Some(since) = guard.conditions.modified_since
            && !self.blobs().contains_key(name)
            && self.uncommitted().contains_key(name)
            && since.seconds() >= self.account.skew().show(self.now).seconds()
        {
            let why = "If-Modified-Since is not met: it is in the future";
            return Err(Error::new(Code::ConditionNotMet, why));
        }
        match self.admit_write(name, guard) {
            Err(error) if error.code == Code::ConditionNotMet && guard.conditions.wants_none() => {
                // The holder of the lease may, which the Python SDK relies on.
                if guard.lease_id.is_some() {
                    return Ok(self.lease_of(name));
                }
                let why =
                    format!("the blob {:?} exists, and the request has If-None-Match: *", &**name);
                Err(Error::new(Code::BlobAlreadyExists, why))
            }
            outcome => outcome,
        }
    }

    /// Creates or replaces a blob.
    pub(crate) fn put(
        &mut self,
        name: &BlobName,
        guard: &Guard,
        attributes: Attributes,
        parts: Arc<[Part]>,
    ) -> Result<Stamp, Error> {
        let (lease, old) =
            (self.admit_put(name, guard)?, self.blobs().get(name).map(|old| &old.head));
        let stamp = self.stamps.after(old.map(|old| old.stamp).unwrap_or_default());
        let created = old.map_or(stamp.modified, |old| old.created);
        let blob = Blob::new(BlobHead { stamp, created, lease, attributes }, parts);
        self.commit(Change::Put(name.clone(), blob.into()))?;
        Ok(stamp)
    }

    /// Makes the blob of these blocks.
    pub(crate) fn put_blocks(
        &mut self,
        name: &BlobName,
        guard: &Guard,
        attributes: Attributes,
        list: &[(BlockChoice, BlockId)],
    ) -> Result<Stamp, Error> {
        self.admit_put(name, guard)?;
        let committed: HashMap<_, _> =
            self.blobs().get(name).into_iter().flat_map(|blob| blob.blocks()).collect();
        let uncommitted = self.uncommitted().get(name).map(|waiting| &waiting.blocks);
        let find = |(choice, id): &(BlockChoice, BlockId)| {
            let (old, new) =
                (committed.get(id).copied(), uncommitted.and_then(|blocks| blocks.get(id)));
            let (piece, kind) = match choice {
                BlockChoice::Committed => (old, "committed "),
                BlockChoice::Uncommitted => (new, "uncommitted "),
                BlockChoice::Latest => (new.or(old), ""),
            };
            let why = || {
                format!(
                    "the blob has no {kind}block {}; a commit by another writer drops those that it does not name",
                    id.text()
                )
            };
            let piece = piece.ok_or_else(|| Error::new(Code::InvalidBlockList, why()))?;
            Ok(Part { block: Some(id.clone()), piece: piece.clone() })
        };
        let parts = list.iter().map(find).collect::<Result<_, Error>>()?;
        self.put_shared(name, guard, attributes, parts)
    }

    /// Makes the blob of content that was stored earlier, unless that has since been lost.
    pub(crate) fn put_shared(
        &mut self,
        name: &BlobName,
        guard: &Guard,
        attributes: Attributes,
        parts: Arc<[Part]>,
    ) -> Result<Stamp, Error> {
        let commons = &self.account.commons;
        if parts.iter().any(|part| part.piece.lost_file(commons).is_some()) {
            commons.journal.iter().for_each(Journal::doubt_content);
            let why = "the content for it has been deleted from the data folder; upload it again";
            return Err(Error::explained(Code::InternalError, why));
        }
        self.put(name, guard, attributes, parts)
    }

    pub(crate) fn admit_block(
        &self,
        name: &BlobName,
        id: &BlockId,
        guard: &Guard,
    ) -> Result<(), Error> {
        self.check_creation(name, guard)?;
        self.lease_of(name).admit(guard.lease_id, self.now, Leased::Blob)?;
        let Some(blocks) = self.uncommitted().get(name).map(|waiting| &waiting.blocks) else {
            return Ok(());
        };
        if let Some(other) = blocks.keys().next().filter(|other| other.length() != id.length()) {
            let why = format!(
                "the block id has {} bytes, and those of the blob's uncommitted blocks have {}",
                id.length(),
                other.length()
            );
            return Err(Error::explained(Code::InvalidBlobOrBlock, why));
        }
        if blocks.len() >= MAX_UNCOMMITTED_BLOCKS && !blocks.contains_key(id) {
            let why = format!("the blob has {MAX_UNCOMMITTED_BLOCKS} uncommitted blocks");
            return Err(Error::new(Code::BlockCountExceedsLimit, why));
        }
        Ok(())
    }

    pub(crate) fn put_block(
        &mut self,
        name: &BlobName,
        id: &BlockId,
        guard: &Guard,
        piece: Piece,
    ) -> Result<(), Error> {
        self.admit_block(name, id, guard)?;
        let time = self.now + self.account.clock_offset();
        Ok(self.commit(Change::Block { name: name.clone(), id: id.clone(), piece, time })?)
    }

    /// Sets properties or metadata.
    pub(crate) fn amend(
        &mut self,
        name: &BlobName,
        guard: &Guard,
        change: impl FnOnce(&mut Attributes),
    ) -> Result<Stamp, Error> {
        let mut head = self.blob(name)?.head.clone();
        let (lease, stamp) = (self.admit_write(name, guard)?, self.stamps.after(head.stamp));
        change(&mut head.attributes);
        self.commit(Change::BlobHead(name.clone(), BlobHead { stamp, lease, ..head }.into()))?;
        Ok(stamp)
    }

    /// Leaves the stamp as it is.
    pub(crate) fn set_tags(
        &mut self,
        name: &BlobName,
        guard: &Guard,
        tags: Tags,
    ) -> Result<(), Error> {
        let mut head = self.blob(name)?.head.clone();
        (head.lease, head.attributes.tags) = (self.admit_write(name, guard)?, tags);
        Ok(self.commit(Change::BlobHead(name.clone(), head.into()))?)
    }

    pub(crate) fn delete(&mut self, name: &BlobName, guard: &Guard) -> Result<(), Error> {
        self.blob_or_blocks(name)?;
        self.admit_write(name, guard)?;
        Ok(self.commit(Change::Delete(name.clone()))?)
    }
}
