//! The queues, containers or tables of all accounts while records are replayed: each under its
//! number, and once it is published, under its account and name as well.

use std::{borrow::Borrow, collections::BTreeMap, fmt::Display, str::FromStr};

use crate::auth::DEVELOPMENT_ACCOUNT;

/// More of anything than a server can count to, and far from where counting on overflows.
pub(crate) const MAX_NUMBER: u64 = 10_u64.pow(18);

pub(crate) struct Roster<N, T> {
    entries: BTreeMap<u64, Entry<N, T>>,
    listed: BTreeMap<String, BTreeMap<N, u64>>,
    pub(crate) first_free_id: u64,
}

struct Entry<N, T> {
    account: String,
    name: N,
    item: T,
}

impl<N, T> Default for Roster<N, T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), listed: BTreeMap::new(), first_free_id: 0 }
    }
}

fn recovered_name<N: FromStr>(number: u64) -> N {
    let mut spellings = ["recovered-", "recovered"].into_iter();
    spellings.find_map(|start| format!("{start}{number}").parse().ok()).expect("a valid name")
}

impl<N: Ord + Clone + Borrow<str> + FromStr + Display, T> Roster<N, T> {
    pub(crate) fn stage(&mut self, id: u64, account: &str, name: N, item: T) {
        self.remove(id);
        self.entries.insert(id, Entry { account: account.into(), name, item });
        self.first_free_id = self.first_free_id.max(id + 1);
    }

    /// Makes up for a lost record of its creation.
    pub(crate) fn stage_if_unknown(&mut self, id: u64, item: impl FnOnce() -> T) {
        if !self.entries.contains_key(&id) {
            self.stage(id, DEVELOPMENT_ACCOUNT, recovered_name(id), item());
        }
    }

    pub(crate) fn publish(&mut self, id: u64) {
        let Some(Entry { account, name, .. }) = self.entries.get(&id) else { return };
        let listed = self.listed.entry(account.clone()).or_default();
        if let Some(replaced) = listed.insert(name.clone(), id).filter(|&old| old != id) {
            self.entries.remove(&replaced);
        }
    }

    pub(crate) fn remove(&mut self, id: u64) {
        if let Some(entry) = self.entries.remove(&id)
            && self.holder(&entry) == Some(id)
        {
            self.listed.entry(entry.account).or_default().remove(entry.name.borrow());
        }
    }

    /// Drops what was staged and never published.
    pub(crate) fn remove_unlisted(&mut self) {
        let listed = |account: &String, name: &N| self.listed.get(account)?.get::<N>(name).copied();
        self.entries.retain(|&id, entry| listed(&entry.account, &entry.name) == Some(id));
    }

    pub(crate) fn get_mut(&mut self, id: u64) -> Option<&mut T> {
        Some(&mut self.entries.get_mut(&id)?.item)
    }

    pub(crate) fn listed_mut(&mut self, account: &str, name: &str) -> Option<&mut T> {
        self.get_mut(*self.listed.get(account)?.get(name)?)
    }

    /// Each with its account and name, listed or not.
    pub(crate) fn all_mut(&mut self) -> impl Iterator<Item = (&str, &N, &mut T)> {
        self.entries.values_mut().map(|Entry { account, name, item }| (&**account, &*name, item))
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &T> {
        self.listed.values().flat_map(BTreeMap::values).map(|id| &self.entries[id].item)
    }

    /// Removes what an account has listed, and returns it.
    pub(crate) fn take(&mut self, account: &str) -> Vec<(u64, N, T)> {
        let listed = self.listed.remove(account).unwrap_or_default().into_values();
        let take = |id| {
            let Entry { name, item, .. } = self.entries.remove(&id).expect("it is listed");
            (id, name, item)
        };
        listed.map(take).collect()
    }

    /// The accounts that have something listed, or once had.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = &String> {
        self.listed.keys()
    }

    /// What is listed under the account and name of this one.
    fn holder(&self, entry: &Entry<N, T>) -> Option<u64> {
        self.listed.get(&entry.account)?.get::<N>(&entry.name).copied()
    }

    /// Lists those whose creation or `Publish` may be lost, under another name if theirs is taken,
    /// and returns each as `account/name`.
    pub(crate) fn adopt_unlisted(&mut self, is_empty: impl Fn(&T) -> bool) -> Vec<String> {
        let mut adopted = Vec::new();
        for id in self.entries.keys().copied().collect::<Vec<_>>() {
            let holder = self.holder(&self.entries[&id]);
            let entry = self.entries.get_mut(&id).expect("adopting removes none");
            if holder.is_some_and(|holder| holder == id || is_empty(&entry.item)) {
                continue;
            }
            let listed = self.listed.entry(entry.account.clone()).or_default();
            let mut number = id;
            while listed.contains_key::<N>(&entry.name) {
                entry.name = recovered_name(number);
                number += 1;
            }
            listed.insert(entry.name.clone(), id);
            adopted.push(format!("{}/{}", entry.account, entry.name));
        }
        adopted
    }
}
