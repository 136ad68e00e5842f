//! The JSON form of queues and messages in seed files, exports and imports.

use std::{collections::HashSet, fmt, marker::PhantomData, time::Duration};

use itertools::Itertools;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeSeed, value::MapAccessDeserializer},
};
use uuid::Uuid;

use super::model::{
    Change, DEFAULT_TTL, ENDLESS_TTL, MAX_TEXT_BYTES, MESSAGE_OVERHEAD_BYTES, Message, PoisonNote,
    Queue, QueueName,
};
use crate::{
    accounts::Allowance,
    azure::{Metadata, Policy, ServiceKind, Timestamp, forbidden_char},
    text::{
        Span,
        json::{Checked, List, Written, read_field},
    },
};

/// One record publishes them all, and must fit in a frame.
const MAX_QUEUES: usize = 1_000_000;

#[derive(Clone, Debug)]
pub(crate) struct SeedQueue {
    pub(crate) name: QueueName,
    metadata: Metadata,
    policies: Vec<Policy>,
    messages: Vec<SeedMessage>,
}

/// Reads a list of queues, and gives up as soon as they outgrow the allowance.
pub(crate) fn queues_within<'de>(
    allowance: &Allowance<'_>,
) -> impl DeserializeSeed<'de, Value = Vec<SeedQueue>> {
    Checked(List(QueueWithin(allowance)), |queues: &Vec<SeedQueue>| {
        if queues.len() > MAX_QUEUES {
            return Err(format!("{} queues are given; the limit is {MAX_QUEUES}", queues.len()));
        }
        match queues.iter().map(|queue| &queue.name).duplicates().next() {
            Some(name) => Err(format!("the queue \"{name}\" is listed twice")),
            None => Ok(()),
        }
    })
}

#[derive(Clone, Copy)]
struct QueueWithin<'a>(&'a Allowance<'a>);

impl<'de> DeserializeSeed<'de> for QueueWithin<'_> {
    type Value = SeedQueue;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<SeedQueue, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for QueueWithin<'_> {
    type Value = SeedQueue;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object such as {\"name\": \"orders\"}")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut object: A) -> Result<SeedQueue, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "camelCase")]
        enum Field {
            Name,
            Metadata,
            Policies,
            Messages,
        }

        self.0.take(Queue::default().footprint()).map_err(de::Error::custom)?;
        let (mut name, mut metadata, mut policies, mut messages) = (None, None, None, None);
        let check = |policies: &Vec<_>| Policy::check_all(policies, ServiceKind::Queue);
        let charge = |message: &SeedMessage| {
            let note = message.0.poison.as_ref().map_or(0, |note| note.footprint());
            Ok(self.0.take(message.0.text.len() + MESSAGE_OVERHEAD_BYTES + note)?)
        };
        while let Some(field) = object.next_key()? {
            let object = &mut object;
            match field {
                Field::Name => read_field(object, "name", &mut name, PhantomData),
                Field::Metadata => {
                    let charge = |metadata: &Metadata| Ok(self.0.take(metadata.bytes())?);
                    read_field(object, "metadata", &mut metadata, Checked(PhantomData, charge))
                }
                Field::Policies => {
                    read_field(object, "policies", &mut policies, Checked(PhantomData, check))
                }
                Field::Messages => read_field(
                    object,
                    "messages",
                    &mut messages,
                    List(Checked(PhantomData, charge)),
                ),
            }?;
        }
        Ok(SeedQueue {
            name: name.ok_or_else(|| de::Error::missing_field("name"))?,
            metadata: metadata.unwrap_or_default(),
            policies: policies.unwrap_or_default(),
            messages: messages.unwrap_or_default(),
        })
    }
}

/// A text alone, or an object with these fields.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct SeedMessage(Fields);

/// Times count from the moment of loading, so that a saved file does not go stale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Fields {
    #[serde(deserialize_with = "checked_text")]
    text: Box<str>,
    id: Option<Uuid>,
    #[serde(default)]
    dequeue_count: u32,
    #[serde(default, skip_serializing_if = "Span::is_zero")]
    delay: Span,
    #[serde(default)]
    ttl: Ttl,
    /// How long ago it was inserted.
    #[serde(default, skip_serializing_if = "Span::is_zero")]
    age: Span,
    #[serde(skip_serializing_if = "Option::is_none")]
    poison: Option<Box<PoisonNote>>,
}

/// A duration, or `"never"`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "String")]
struct Ttl(Duration);

impl Default for Ttl {
    fn default() -> Self {
        Self(DEFAULT_TTL)
    }
}

impl<'de> Deserialize<'de> for Ttl {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_str(Written(
            "a duration such as \"7d\", or \"never\"",
            |text| match text {
                "never" => Ok(Self(ENDLESS_TTL)),
                text => {
                    text.parse().map(|Span(ttl)| Self(ttl)).map_err(|why| why + ", or \"never\"")
                }
            },
        ))
    }
}

impl From<Ttl> for String {
    fn from(Ttl(ttl): Ttl) -> Self {
        if ttl == ENDLESS_TTL { "never".into() } else { Span(ttl).into() }
    }
}

fn checked<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    json: D,
    check: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, D::Error> {
    Checked(PhantomData, check).deserialize(json)
}

pub(crate) fn checked_text<'de, D: Deserializer<'de>>(json: D) -> Result<Box<str>, D::Error> {
    checked(json, |text: &String| {
        if text.len() > MAX_TEXT_BYTES {
            return Err(format!(
                "the text has {} bytes; the limit is {MAX_TEXT_BYTES}",
                text.len()
            ));
        }
        match forbidden_char(text) {
            Some(at) => {
                Err(format!("byte {at} of the text is a character that XML forbids; use base64"))
            }
            None => Ok(()),
        }
    })
    .map(String::into_boxed_str)
}

impl<'de> Deserialize<'de> for SeedMessage {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Fields;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a message's text, or an object such as {\"text\": \"hello\"}")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Fields, E> {
                let text = checked_text(de::value::StrDeserializer::new(text))?;
                Ok(Fields { text, ..Fields::default() })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Fields, A::Error> {
                checked(MapAccessDeserializer::new(map), |&Fields { id, delay, ttl, .. }| {
                    // An exported message, which has an id, may be leased beyond its life.
                    if id.is_none() && delay.0 >= ttl.0 {
                        return Err(format!(
                            "ttl ({}) must be longer than delay ({delay})",
                            Span(ttl.0)
                        ));
                    }
                    Ok(())
                })
            }
        }

        json.deserialize_any(Visitor).map(Self)
    }
}

impl SeedMessage {
    /// Rounds to seconds, so that no message appears early or expires early.
    pub(crate) fn describe(message: &Message, note: Option<&PoisonNote>, now: Timestamp) -> Self {
        let until = |moment: Timestamp| {
            let span = moment.since(now);
            Duration::from_secs(span.as_secs() + u64::from(span.subsec_nanos() > 0))
        };
        let endless = message.expires_at == Timestamp::NEVER;
        Self(Fields {
            text: message.text.clone(),
            id: Some(message.id),
            dequeue_count: message.lease.dequeue_count,
            delay: Span(until(message.lease.visible_at)),
            ttl: Ttl(if endless { ENDLESS_TTL } else { until(message.expires_at) }),
            age: Span(Duration::from_secs(now.since(message.inserted_at).as_secs())),
            poison: note.cloned().map(Box::new),
        })
    }

    /// The id that it asks for.
    pub(crate) fn id(&self) -> Option<Uuid> {
        self.0.id
    }

    /// For when that id is taken.
    pub(crate) fn drop_id(&mut self) {
        self.0.id = None;
    }

    pub(crate) fn take_note(&mut self) -> Option<Box<PoisonNote>> {
        self.0.poison.take()
    }

    pub(crate) fn into_message(self, now: Timestamp, random: &mut fastrand::Rng) -> Message {
        let Fields { text, id, dequeue_count, delay, ttl, age, .. } = self.0;
        let mut message = Message::new(text, delay.0, ttl.0, now, random);
        message.id = id.unwrap_or(message.id);
        message.inserted_at = now - age.0;
        message.lease.dequeue_count = dequeue_count;
        message
    }
}

impl SeedQueue {
    pub(crate) fn empty(name: QueueName) -> Self {
        Self { name, metadata: Metadata::default(), policies: Vec::new(), messages: Vec::new() }
    }

    pub(crate) fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// `taken` holds the ids that earlier messages asked for.
    pub(crate) fn into_queue(
        self,
        now: Timestamp,
        random: &mut fastrand::Rng,
        taken: &mut HashSet<Uuid>,
    ) -> (QueueName, Queue) {
        let mut queue = Queue::new(self.metadata, self.policies);
        queue.advance_to(now);
        for (mut message, seq) in self.messages.into_iter().zip(0..) {
            if message.id().is_some_and(|id| !taken.insert(id)) {
                message.drop_id();
            }
            let note = message.take_note();
            queue.apply(Change::Put { seq, message: message.into_message(now, random) });
            if let Some(note) = note {
                queue.apply(Change::Note { seq, note });
            }
        }
        (self.name, queue)
    }
}
