//! An ordered map for entries that mostly come in order and go in order.

use std::collections::VecDeque;

/// One of the allocator's sizes, and little enough to shift for an entry in the middle.
const RUN_BYTES: usize = 8192;
/// A run keeps this much room, so that a shallow queue allocates none.
const KEPT_ENTRIES: usize = 16;

type Run<K, V> = VecDeque<(K, V)>;

/// The entries lie side by side in short rings. Work at either end takes constant time, and
/// elsewhere two binary searches and a shift within one ring. Unlike a B-tree's nodes, rings that
/// are filled in order are full.
pub(super) struct Ordered<K, V = ()> {
    /// None is empty, unless it is the only one.
    runs: VecDeque<Run<K, V>>,
    len: usize,
}

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self { runs: VecDeque::new(), len: 0 }
    }
}

impl<K: Ord + Copy, V> Ordered<K, V> {
    const RUN: usize = RUN_BYTES / size_of::<(K, V)>();

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn first(&self) -> Option<K> {
        Some(self.runs.front()?.front()?.0)
    }

    #[inline]
    pub(super) fn get(&self, key: K) -> Option<&V> {
        if let Some((_, value)) = self.runs.back()?.back().filter(|last| last.0 == key) {
            return Some(value);
        }
        let (run, index) = self.locate(key);
        index.ok().map(|index| &self.runs[run][index].1)
    }

    pub(super) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let (run, index) = self.locate(key);
        index.ok().map(|index| &mut self.runs[run][index].1)
    }

    /// The entries from `first` on.
    pub(super) fn starting_at(&self, first: K) -> impl Iterator<Item = &(K, V)> {
        let (run, Ok(index) | Err(index)) = self.locate(first);
        let mut place = (run, index);
        std::iter::from_fn(move || {
            if place.1 == self.runs.get(place.0)?.len() {
                place = (place.0 + 1, 0);
            }
            place.1 += 1;
            self.runs.get(place.0)?.get(place.1 - 1)
        })
    }

    /// The key must be new.
    #[inline]
    pub(super) fn insert(&mut self, key: K, value: V) {
        self.len += 1;
        match self.runs.back_mut() {
            Some(run) if run.back().is_some_and(|last| key < last.0) => {
                self.insert_out_of_order(key, value);
            }
            Some(run) if run.len() < Self::RUN => Self::with_room(run).push_back((key, value)),
            Some(_) => {
                let run = self.runs.push_back_mut(Run::with_capacity(Self::RUN));
                run.push_back((key, value));
            }
            None => self.runs = [[(key, value)].into()].into(),
        }
    }

    fn insert_out_of_order(&mut self, key: K, value: V) {
        let (mut run, index) = self.locate(key);
        let mut index = index.expect_err("the key is new");
        if self.runs[run].len() == Self::RUN {
            let half = Self::RUN / 2;
            let rest = self.runs[run].split_off(half);
            self.runs[run].shrink_to_fit();
            self.runs.insert(run + 1, rest);
            if index > half {
                (run, index) = (run + 1, index - half);
            }
        }
        Self::with_room(&mut self.runs[run]).insert(index, (key, value));
    }

    pub(super) fn remove(&mut self, key: K) -> Option<V> {
        let (run, index) = self.locate(key);
        let index = index.ok()?;
        let (_, value) = self.runs[run].remove(index)?;
        self.len -= 1;
        self.tidy(run);
        Some(value)
    }

    /// Doubles a full run's room, but not beyond its longest.
    #[inline]
    fn with_room(run: &mut Run<K, V>) -> &mut Run<K, V> {
        if run.len() == run.capacity() {
            run.reserve_exact(run.len().clamp(1, Self::RUN - run.len()));
        }
        run
    }

    /// Keeps a few entries that stay behind from holding a whole run each.
    fn tidy(&mut self, at: usize) {
        let length = self.runs[at].len();
        if length == 0 && self.runs.len() > 1 {
            self.runs.remove(at);
            if self.runs.len() * 4 < self.runs.capacity() {
                self.runs.shrink_to(self.runs.len() * 2);
            }
        } else if at > 0 && self.runs[at - 1].len() + length <= Self::RUN / 2 {
            let mut run = self.runs.remove(at).expect("it has a length");
            self.runs[at - 1].append(&mut run);
        } else if (length * 4).max(KEPT_ENTRIES) < self.runs[at].capacity() {
            self.runs[at].shrink_to((length * 2).max(KEPT_ENTRIES));
        }
    }

    /// The run that has the key or would get it, and its place there.
    fn locate(&self, key: K) -> (usize, Result<usize, usize>) {
        let Some(last) = self.runs.back().filter(|last| !last.is_empty()) else {
            return (0, Err(0));
        };
        let ends_before = |run: &Run<K, V>| run[run.len() - 1].0 < key;
        let at = if last[0].0 <= key {
            self.runs.len() - 1
        } else if ends_before(&self.runs[0]) {
            self.runs.partition_point(ends_before)
        } else {
            0
        };
        let run = &self.runs[at];
        let index = match run.len() - 1 {
            _ if key < run[0].0 => Err(0),
            _ if key == run[0].0 => Ok(0),
            end if key == run[end].0 => Ok(end),
            _ => run.binary_search_by_key(&key, |entry| entry.0),
        };
        (at, index)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Large, so that a run is short.
    type Value = [u32; 63];
    type Map = Ordered<u32, Value>;

    fn room(map: &Map) -> usize {
        map.runs.iter().map(VecDeque::capacity).sum()
    }

    #[test]
    fn it_agrees_with_a_tree() {
        for seed in 0..20 {
            println!("seed {seed}");
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut map, mut tree, mut next) = (Map::default(), BTreeMap::new(), 0);
            for step in 0..4000 {
                let key = match random.u8(..3) {
                    0 => next,
                    1 => tree.keys().next().copied().unwrap_or(0),
                    _ => random.u32(..=next),
                };
                next = next.max(key + 3);
                let is_growing = step / 1000 % 2 == 0;
                if random.u8(..10) >= if is_growing { 8 } else { 1 } {
                    let key = tree.range(key..).next().map_or(key, |(&key, _)| key);
                    assert_eq!(map.remove(key), tree.remove(&key));
                } else if tree.insert(key, [key; 63]).is_none() {
                    map.insert(key, [key; 63]);
                }
                let probe = random.u32(..=next);
                assert_eq!(map.get(probe), tree.get(&probe));
                assert_eq!((map.len(), map.first()), (tree.len(), tree.keys().next().copied()));
                let rest = map.starting_at(probe).map(|entry| entry.0);
                assert!(rest.eq(tree.range(probe..).map(|(&key, _)| key)));
            }
        }
    }

    #[test]
    fn its_room_follows_its_entries() {
        let (mut map, count) = (Map::default(), 32_000);
        (0..count).for_each(|key| map.insert(key, [0; 63]));
        assert_eq!(room(&map), map.len());

        for key in (0..count).filter(|key| key % 100 != 0) {
            map.remove(key);
        }
        assert!(room(&map) <= 4 * map.len(), "{}", room(&map));
        for key in 0..count {
            map.remove(key);
        }
        assert!(room(&map) <= KEPT_ENTRIES && map.runs.capacity() <= 4);
    }
}
