//! One account's tables by name, under one lock. Readers take it only to copy the entities.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::records;
use crate::{
    accounts::{Account, Commons, StoredSize},
    azure::{Code, Error, Policy, Timestamp},
    disk::{DiskError, Draft, Record, Room, policy_record::store_policies},
    service::shelf::{Item, Numbered, Shelf, Slot},
    tables::model::{Change, Entities, Table, TableName, Write},
};

/// How long Azure keeps a deleted table's name at least.
const DELETION_TIME: Duration = Duration::from_secs(40);

pub(crate) struct TableStore {
    pub(crate) account: Arc<Account>,
    pub(crate) shelf: Shelf<Table>,
    /// The ticks of the last timestamp that was given out.
    latest: AtomicI64,
}

/// Why a transaction had no effect.
#[derive(Debug)]
pub(crate) struct Rejected {
    /// The write that is at fault, if it is one of them.
    pub(crate) index: Option<usize>,
    pub(crate) error: Error,
}

impl<E: Into<Error>> From<E> for Rejected {
    fn from(error: E) -> Self {
        Self { index: None, error: error.into() }
    }
}

impl Item for Table {
    type Name = TableName;

    fn footprint(&self) -> usize {
        self.footprint()
    }

    fn loose_parts(&self, _: &Commons) -> usize {
        1 + self.entities().size()
    }
}

fn no_table(name: &TableName) -> Error {
    Error::new(Code::TableNotFound, format!("there is no table \"{name}\""))
}

impl TableStore {
    pub(crate) fn new(account: Arc<Account>, tables: Numbered<Table>) -> Self {
        Self { shelf: Shelf::new(&account.commons, tables), account, latest: AtomicI64::new(0) }
    }

    /// Later than the last, even if the clock stands still or has been set back.
    pub(super) fn fresh_timestamp(&self) -> Timestamp {
        let timeline = &self.account.commons.timeline;
        let now = timeline.now();
        let after = |last: i64| timeline.skew().show(now).ticks().max(last + 1);
        Timestamp::from_ticks(after(self.latest.update(Relaxed, Relaxed, after)))
    }

    /// The entities in each table.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (TableName, usize)> {
        self.shelf.each(|slot| slot.item.entities().size())
    }

    pub(crate) fn footprint(&self) -> usize {
        self.shelf.each(|slot| slot.item.footprint()).map(|(_, bytes)| bytes).sum()
    }

    pub(crate) fn stored_size(&self) -> StoredSize {
        records::stored_size(self.footprint())
    }

    /// The name as the table was created, and what `read` finds in it.
    pub(crate) fn look<T>(
        &self,
        name: &TableName,
        read: impl FnOnce(&TableName, &Table) -> T,
    ) -> Result<T, Error> {
        let catalog = self.shelf.lock();
        let (name, slot) = catalog.slots.get_key_value(name).ok_or_else(|| no_table(name))?;
        Ok(read(name, &slot.item))
    }

    /// As they are now, whatever is written later.
    pub(crate) fn entities(&self, name: &TableName) -> Result<Entities, Error> {
        self.look(name, |_, table| table.entities().clone())
    }

    pub(crate) fn create(&self, name: &TableName) -> Result<(), Error> {
        let (account, mut catalog) = (&self.account, self.shelf.lock());
        account.check_exists()?;
        if catalog.slots.contains_key(name) {
            return Err(Error::new(
                Code::TableAlreadyExists,
                format!("the table \"{name}\" exists"),
            ));
        }
        if catalog.deleting.holds(name.resource(), account.now()) {
            let why =
                "the table was deleted less than 40 s ago, and --strict keeps its name that long";
            return Err(Error::explained(Code::TableBeingDeleted, why));
        }
        let (id, table) = (account.commons.new_id(), Table::default());
        account.commons.memory.check_room(table.footprint())?;
        account.commons.record([records::table(id, account.name(), name, &table, false)])?;
        catalog.add(&mut self.shelf.spare(vec![(id, name.clone(), table)]));
        Ok(())
    }

    pub(crate) fn delete(&self, name: &TableName) -> Result<(), Error> {
        let (account, mut catalog) = (&self.account, self.shelf.lock());
        let table = catalog.slots.get(name).ok_or_else(|| no_table(name))?.id;
        account.commons.record([Record::TableDeleted { table }])?;
        if account.commons.strict {
            let now = account.now();
            catalog.deleting.keep(name.resource(), now, now + DELETION_TIME);
        }
        self.shelf.remove(catalog, name);
        Ok(())
    }

    pub(crate) fn set_policies(
        &self,
        name: &TableName,
        policies: Vec<Policy>,
    ) -> Result<(), Error> {
        let mut catalog = self.shelf.lock();
        let Slot { id, item } = catalog.slots.get_mut(name).ok_or_else(|| no_table(name))?;
        self.account
            .commons
            .record([Record::TablePolicies { table: *id, policies: store_policies(&policies) }])?;
        item.policies = policies;
        Ok(())
    }

    /// Makes all of the writes, which are to different entities, or none. They are written with the
    /// round, so the caller awaits [`Commons::durable`] before it answers.
    pub(crate) fn write(
        &self,
        name: &TableName,
        writes: &[Write],
    ) -> Result<Vec<Change>, Rejected> {
        let (commons, mut catalog) = (&self.account.commons, self.shelf.lock());
        let missing = || Rejected { index: Some(0), error: no_table(name) };
        let Slot { id, item: table } = catalog.slots.get_mut(name).ok_or_else(missing)?;
        let (now, mut changes, mut growth) =
            (self.fresh_timestamp(), Vec::with_capacity(writes.len()), 0);
        for (index, write) in writes.iter().enumerate() {
            let (change, bytes) =
                table.decide(write, now).map_err(|error| Rejected { index: Some(index), error })?;
            changes.push(change);
            growth += bytes;
        }
        commons.memory.check_room(growth.try_into().unwrap_or(0))?;
        let keyed = || writes.iter().map(|write| &write.key).zip(&changes);
        commons.record_in(
            commons.journal.as_ref().map(|_| records::changes(*id, keyed())),
            Room::Shared,
        )?;
        let before = table.footprint();
        keyed().for_each(|(key, change)| table.apply(key.clone(), change.clone()));
        commons.memory.resize(before, table.footprint());
        Ok(changes)
    }

    /// `pause` is called with no lock held, and must write the draft out if it is full.
    pub(crate) fn copy_into(
        &self,
        draft: &mut Draft<'_>,
        pause: &mut dyn FnMut(&mut Draft<'_>) -> Result<(), DiskError>,
    ) -> Result<(), DiskError> {
        for (name, (id, table)) in self.shelf.each(|slot| (slot.id, slot.item.clone())) {
            for record in records::whole(id, self.account.name(), &name, &table, false) {
                draft.push(&record);
                if draft.is_full() {
                    pause(draft)?;
                }
            }
            pause(draft)?;
        }
        Ok(())
    }
}
