//! The clients' calls to the Table service, and what each must do to plain maps. A transaction is
//! one step in the ledger, so a crash that kept part of it would match no state.

use std::{collections::BTreeMap, io};

use itertools::Itertools;

use super::{
    super::Tables,
    traffic::{Outcome, Traffic},
};
use crate::{
    accounts::Refusal,
    azure::{Code, Error, Policy},
    engine::Holdings,
    tables::{
        model::{Action, Condition, Entity, Key, Properties, TableName, Value, Write},
        store::TableStore,
    },
};

impl Traffic {
    pub(super) fn on_tables(&mut self, holdings: &Holdings) -> Outcome {
        self.call_tables(&holdings.tables.store).map_err(|error| {
            assert_eq!(error.code, Code::InternalError, "{}", error.why);
            Refusal::Disk(io::Error::other(error.why)).into()
        })
    }

    fn call_tables(&mut self, store: &TableStore) -> Result<(), Error> {
        let (account, text) =
            (store.account.name(), self.random.choice(["Jobs", "Jobs", "log"]).unwrap());
        let (name, mut tables): (TableName, Tables) =
            (text.parse().unwrap(), self.ledger.state()[account].3.clone());
        match (tables.get_mut(text), self.random.u8(..20)) {
            (None, _) => {
                store.create(&name).map(|()| _ = tables.insert(text.into(), Default::default()))?;
            }
            (_, 0) => store.delete(&name).map(|()| _ = tables.remove(text))?,
            (Some((policies, _)), 1) => {
                *policies =
                    vec![Policy { id: self.random.u8(..).to_string(), ..Policy::default() }];
                store.set_policies(&name, policies.clone())?;
            }
            (Some((_, entities)), _) => self.transact(store, &name, entities)?,
        }
        self.expect(|state| state.get_mut(account).unwrap().3 = tables);
        Ok(())
    }

    fn properties(&mut self) -> Properties {
        let mut value = |name: &str| {
            let text = format!("{:.3000}", self.text());
            (
                name.into(),
                if self.random.bool() {
                    Value::String(text.into())
                } else {
                    Value::Binary(text.as_bytes().into())
                },
            )
        };
        let both = [value("B"), value("A")];
        both.into_iter().filter(|_| self.random.bool()).collect()
    }

    fn transact(
        &mut self,
        store: &TableStore,
        name: &TableName,
        entities: &mut BTreeMap<Key, Entity>,
    ) -> Result<(), Error> {
        let (mut writes, mut is_doomed) = (Vec::new(), false);
        for row in (0..4).filter(|_| self.random.bool()).collect_vec() {
            let key = Key::new("p", row.to_string()).unwrap();
            let known = entities.get(&key).map(|entity| Condition::Timestamp(entity.timestamp));
            let action = match (self.random.u8(..12), known) {
                (0, None) => {
                    is_doomed = true;
                    Action::Delete(Condition::Exists)
                }
                (0..4, Some(known)) => Action::Delete(known),
                (0..4, None) => Action::Insert(self.properties()),
                (4..7, _) => Action::Replace(self.properties(), known),
                _ => Action::Merge(self.properties(), known),
            };
            writes.push(Write { key, action });
        }
        let changes = match store.write(name, &writes) {
            Err(rejected) if is_doomed && rejected.error.code == Code::ResourceNotFound => {
                return Ok(());
            }
            outcome => outcome.map_err(|rejected| rejected.error)?,
        };
        assert!(!is_doomed);
        for (Write { key, action }, change) in writes.into_iter().zip(changes) {
            let old = entities.remove(&key);
            let sorted = |old: &[_], new: &[_]| {
                BTreeMap::from_iter([old, new].concat()).into_iter().collect()
            };
            let properties = match action {
                Action::Insert(new) => new,
                Action::Replace(new, _) => sorted(&[], &new),
                Action::Merge(new, _) => {
                    sorted(old.as_ref().map_or(&[], |old| &old.properties), &new)
                }
                Action::Delete(_) => continue,
            };
            let timestamp = change.entity().unwrap().timestamp;
            assert!(old.is_none_or(|old| old.timestamp < timestamp));
            entities.insert(key, Entity { timestamp, properties });
        }
        Ok(())
    }
}
