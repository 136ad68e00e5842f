//! The names of deleted queues, containers or tables, which Azure keeps for a while.

use std::collections::{BTreeMap, VecDeque};

use crate::azure::{ResourceName, Timestamp};

#[derive(Default)]
pub(crate) struct KeptNames {
    /// When each is free again.
    until: BTreeMap<ResourceName, Timestamp>,
    /// The same, soonest first.
    in_order: VecDeque<(Timestamp, ResourceName)>,
}

impl KeptNames {
    pub(crate) fn keep(&mut self, name: &ResourceName, now: Timestamp, until: Timestamp) {
        while let Some((free_at, name)) = self.in_order.pop_front_if(|next| next.0 <= now) {
            if self.until.get(&name) == Some(&free_at) {
                self.until.remove(&name);
            }
        }
        self.until.insert(name.clone(), until);
        self.in_order.push_back((until, name.clone()));
    }

    pub(crate) fn holds(&self, name: &ResourceName, now: Timestamp) -> bool {
        self.until.get(name).is_some_and(|&free_at| now < free_at)
    }
}
