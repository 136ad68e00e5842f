//! One table's entities, and what a write does to them.

use rpds::RedBlackTreeMapSync;

use super::{Entity, Key, Properties};
use crate::azure::{Code, Error, Policy, Timestamp};

/// What an empty table costs, with room for its policies.
const TABLE_OVERHEAD_BYTES: usize = 1024;

/// A copy costs nothing and never changes, so a reader needs no lock and sees no transaction in
/// part.
pub(crate) type Entities = RedBlackTreeMapSync<Key, Entity>;

/// What `If-Match` asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Condition {
    Exists,
    Timestamp(Timestamp),
}

/// Without a condition, a replace or a merge also inserts.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Insert(Properties),
    Replace(Properties, Option<Condition>),
    Merge(Properties, Option<Condition>),
    Delete(Condition),
}

/// What a client asks for.
#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub(crate) key: Key,
    pub(crate) action: Action,
}

/// A result, so that applying it again does no harm.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Put(Entity),
    /// Holds the properties that are set; the others stay.
    Merge(Entity),
    Delete,
}

impl Change {
    pub(crate) fn entity(&self) -> Option<&Entity> {
        match self {
            Self::Put(entity) | Self::Merge(entity) => Some(entity),
            Self::Delete => None,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Table {
    pub(crate) policies: Vec<Policy>,
    entities: Entities,
    bytes: usize,
}

impl Table {
    pub(crate) fn new(policies: Vec<Policy>) -> Self {
        Self { policies, ..Self::default() }
    }

    pub(crate) fn entities(&self) -> &Entities {
        &self.entities
    }

    /// An estimate of the memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        TABLE_OVERHEAD_BYTES + self.bytes
    }

    /// Checks a write, and gives its change and by how much that makes the table grow. The entity's
    /// timestamp becomes `now`, or the tick after its own if that is later.
    pub(crate) fn decide(
        &self,
        Write { key, action }: &Write,
        now: Timestamp,
    ) -> Result<(Change, isize), Error> {
        let old = self.entities.get(key);
        let timestamp =
            old.map_or(now, |old| now.max(Timestamp::from_ticks(old.timestamp.ticks() + 1)));
        let stamped = |properties| Entity { timestamp, properties };
        let (change, footprint) = match action {
            Action::Insert(_) if old.is_some() => {
                return Err(Error::new(
                    Code::EntityAlreadyExists,
                    format!("the entity {key} exists"),
                ));
            }
            Action::Insert(new) => (Change::Put(stamped(new.clone())), new.footprint(key)),
            Action::Replace(new, condition) => {
                check(*condition, key, old)?;
                (Change::Put(stamped(new.sorted())), new.footprint(key))
            }
            Action::Merge(new, condition) => {
                check(*condition, key, old)?;
                let merged = merged(new, old);
                merged.check_totals(key)?;
                (Change::Merge(stamped(new.clone())), merged.footprint(key))
            }
            Action::Delete(condition) => {
                check(Some(*condition), key, old)?;
                (Change::Delete, 0)
            }
        };
        Ok((
            change,
            footprint.cast_signed()
                - old.map_or(0, |old| old.properties.footprint(key)).cast_signed(),
        ))
    }

    pub(crate) fn apply(&mut self, key: Key, change: Change) {
        let old = self.entities.get(&key);
        self.bytes -= old.map_or(0, |old| old.properties.footprint(&key));
        let new = match change {
            Change::Put(entity) => entity,
            Change::Merge(entity) => {
                Entity { properties: merged(&entity.properties, old), ..entity }
            }
            Change::Delete => {
                self.entities.remove_mut(&key);
                return;
            }
        };
        self.bytes += new.properties.footprint(&key);
        self.entities.insert_mut(key, new);
    }
}

fn merged(new: &Properties, old: Option<&Entity>) -> Properties {
    new.laid_over(old.map_or(&[], |old| &old.properties))
}

fn check(condition: Option<Condition>, key: &Key, old: Option<&Entity>) -> Result<(), Error> {
    match (condition, old) {
        (Some(_), None) => Err(key.not_found()),
        (Some(Condition::Timestamp(known)), Some(old)) if known != old.timestamp => {
            let why = format!(
                "the entity {key} was last written at {}, and If-Match is of {known}",
                old.timestamp
            );
            Err(Error::new(Code::UpdateConditionNotSatisfied, why))
        }
        _ => Ok(()),
    }
}
