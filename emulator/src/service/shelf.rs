//! An account's containers or tables by name, under one lock and counted against the memory limit.

use std::{
    collections::BTreeMap,
    iter, mem,
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};

use super::KeptNames;
use crate::accounts::{Commons, memory::discard};

/// A container or a table.
pub(crate) trait Item: Send + 'static {
    type Name: Ord + Clone;

    /// An estimate of the memory that it holds.
    fn footprint(&self) -> usize;

    /// How many parts it has that may be freed some time after it is gone.
    fn loose_parts(&self, commons: &Commons) -> usize;
}

/// Each with the number that stands for it in records.
pub(crate) type Numbered<T> = Vec<(u64, <T as Item>::Name, T)>;

pub(crate) struct Slot<T> {
    pub(crate) id: u64,
    pub(crate) item: T,
}

pub(crate) struct Catalog<T: Item> {
    pub(crate) slots: BTreeMap<T::Name, Slot<T>>,
    /// Only in strict mode.
    pub(crate) deleting: KeptNames,
}

pub(crate) struct Shelf<T: Item> {
    commons: Arc<Commons>,
    catalog: Mutex<Catalog<T>>,
}

impl<T: Item> Shelf<T> {
    pub(crate) fn new(commons: &Arc<Commons>, items: Numbered<T>) -> Self {
        Self { commons: commons.clone(), catalog: admit(commons, items).into() }
    }

    pub(crate) fn lock(&self) -> Held<'_, T> {
        self.catalog.lock()
    }

    pub(crate) fn has(&self, name: &T::Name) -> bool {
        self.lock().slots.contains_key(name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lock().slots.is_empty()
    }

    /// In order, one short lock hold each. It may or may not give one that comes or goes meanwhile.
    pub(crate) fn each<R>(
        &self,
        look: impl Fn(&Slot<T>) -> R,
    ) -> impl Iterator<Item = (T::Name, R)> {
        let mut start = Unbounded;
        iter::from_fn(move || {
            let catalog = self.lock();
            let (name, slot) = catalog.slots.range((start.clone(), Unbounded)).next()?;
            start = Excluded(name.clone());
            Some((name.clone(), look(slot)))
        })
    }

    /// Counts the items, which no request can see until they are swapped in or added.
    pub(crate) fn spare(&self, items: Numbered<T>) -> Spare<'_, T> {
        Spare { commons: &self.commons, catalog: admit(&self.commons, items) }
    }

    /// Unlocks the shelf, and then frees what was under that name.
    pub(crate) fn remove(&self, mut held: Held<'_, T>, name: &T::Name) {
        let slot = held.slots.remove(name);
        drop(held);
        release(&self.commons, slot.into_iter().collect());
    }
}

fn admit<T: Item>(commons: &Commons, items: Numbered<T>) -> Catalog<T> {
    commons.memory.resize(0, items.iter().map(|(.., item)| item.footprint()).sum());
    let slots = items.into_iter().map(|(id, name, item)| (name, Slot { id, item }));
    Catalog { slots: slots.collect(), deleting: KeptNames::default() }
}

fn release<T: Item>(commons: &Commons, slots: Vec<Slot<T>>) {
    commons.memory.resize(slots.iter().map(|slot| slot.item.footprint()).sum(), 0);
    let parts = slots.iter().map(|slot| slot.item.loose_parts(commons)).sum();
    discard(slots, parts);
}

/// Keeps every request away from a shelf.
pub(crate) type Held<'a, T> = MutexGuard<'a, Catalog<T>>;

impl<T: Item> Catalog<T> {
    pub(crate) fn swap(&mut self, spare: &mut Spare<'_, T>) {
        mem::swap(self, &mut spare.catalog);
    }

    pub(crate) fn add(&mut self, spare: &mut Spare<'_, T>) {
        self.slots.extend(mem::take(&mut spare.catalog.slots));
    }
}

/// Items on their way onto a shelf or off it. Dropping it frees them, which takes long, so it must
/// outlive the locks.
pub(crate) struct Spare<'a, T: Item> {
    commons: &'a Commons,
    catalog: Catalog<T>,
}

impl<T: Item> Drop for Spare<'_, T> {
    fn drop(&mut self) {
        release(self.commons, mem::take(&mut self.catalog.slots).into_values().collect());
    }
}
