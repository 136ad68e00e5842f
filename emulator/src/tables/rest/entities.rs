//! A write to one entity, alone or within a transaction: from its request, and to its answer.

use super::{
    answer::{Answer, Form},
    route::{OnEntity, OnTable, TableRoute},
    wishes::{Metadata, Wishes},
};
use crate::{
    azure::{Code, Error, Query},
    tables::{
        model::{Action, Change, Key, KeyRange, Write},
        odata::{Members, Sent},
    },
};

/// `permitted` holds the keys that the caller may write.
pub(super) fn plan(
    route: &TableRoute,
    wishes: &Wishes<'_>,
    body: &[u8],
    permitted: &KeyRange,
) -> Result<Write, Error> {
    let read = || wishes.check_body_type().and_then(|()| Members::of_body(body)?.read());
    let checked = |Sent { properties, .. }, key: &Key| properties.check(key).map(|()| properties);
    let (key, action) = match route {
        TableRoute::Table(_, OnTable::Insert) => {
            let mut sent = read()?;
            let key = sent.take_key()?;
            let properties = checked(sent, &key)?;
            (key, Action::Insert(properties))
        }
        TableRoute::Entity(_, key, _, OnEntity::Update | OnEntity::InsertOrReplace) => {
            (key.clone(), Action::Replace(checked(read()?, key)?, wishes.condition()?))
        }
        TableRoute::Entity(_, key, _, OnEntity::Merge | OnEntity::InsertOrMerge) => {
            (key.clone(), Action::Merge(checked(read()?, key)?, wishes.condition()?))
        }
        TableRoute::Entity(_, key, _, OnEntity::Delete) => (
            key.clone(),
            Action::Delete(wishes.condition()?.ok_or_else(|| Error::missing_header("If-Match"))?),
        ),
        _ => {
            return Err(Error::explained(
                Code::InvalidInput,
                "a change set holds only inserts, updates, merges and deletes of entities",
            ));
        }
    };
    if !permitted.contains(&key) {
        return Err(Error::new(
            Code::AuthorizationFailure,
            format!("the entity {key} is outside the keys of the SAS"),
        ));
    }
    Ok(Write { key, action })
}

/// Only an insert can have a body in its answer, so the others may accept anything.
pub(super) fn metadata(
    write: &Write,
    wishes: &Wishes<'_>,
    query: &Query<'_>,
) -> Result<Metadata, Error> {
    if let Action::Insert(_) = write.action {
        wishes.metadata(query)
    } else {
        Ok(Metadata::default())
    }
}

pub(super) fn answer(
    Write { key, action }: &Write,
    change: &Change,
    form: &Form<'_>,
    wishes: &Wishes<'_>,
) -> Answer {
    let Some(entity) = change.entity() else { return Answer::no_content() };
    let answer = if let Action::Insert(_) = action {
        let echo = || form.one(|json| form.entity(json, key, entity));
        Answer::created(form.url(&form.link_to_entity(key)), wishes.prefer, echo)
    } else {
        Answer { preference: wishes.prefer, ..Answer::no_content() }
    };
    Answer { timestamp: Some(entity.timestamp), ..answer }
}
