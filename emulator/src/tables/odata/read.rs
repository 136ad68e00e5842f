//! From a JSON object to an entity.

use std::{borrow::Cow, fmt};

use base64::prelude::*;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value as JsonValue;
use uuid::Uuid;

use crate::{
    azure::{Code, Error, Timestamp},
    tables::model::{Key, Properties, Property, Value},
};

/// Marks an entity in an export that Azurite took, although Azure's rules forbid it.
pub(super) const UNCHECKED: &str = "odata.unchecked";
pub(super) const TYPE_SUFFIX: &str = "@odata.type";

/// Four times what the most properties take, each with its annotation.
const MAX_MEMBERS: usize = 2048;

/// Those of an object, in order, and with any that are there twice.
pub(crate) struct Members(pub(crate) Vec<(String, JsonValue)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> de::Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object such as {\"PartitionKey\": \"a\", \"RowKey\": \"b\"}")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            // One more is enough to refuse it.
            if self.0.len() <= MAX_MEMBERS {
                self.0.push(member);
            }
        }
        Ok(self)
    }
}

/// An entity as it was written, before the limits are checked.
pub(crate) struct Sent {
    partition: Option<Box<str>>,
    row: Option<Box<str>>,
    /// The server's own replaces it, except in a seed.
    pub(crate) timestamp: Option<JsonValue>,
    pub(crate) is_unchecked: bool,
    pub(crate) properties: Properties,
}

impl Members {
    pub(crate) fn of_body(body: &[u8]) -> Result<Self, Error> {
        let json = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body);
        serde_json::from_slice(json).map_err(|error| {
            let why = match without_half_pairs(&String::from_utf8_lossy(json)) {
                Cow::Owned(_) => {
                    "a string holds half of a surrogate pair, such as a cut emoji".into()
                }
                Cow::Borrowed(_) => format!("the body is no JSON object: {error}"),
            };
            Error::explained(Code::InvalidInput, why)
        })
    }

    /// Refuses what Azure would take in silence, and a file's author cannot have meant.
    pub(crate) fn check_for_slips(&self) -> Result<(), String> {
        let has = |wanted: &str| self.0.iter().any(|(name, _)| name == wanted);
        for (name, json) in &self.0 {
            if let Some(noted) = name.strip_suffix(TYPE_SUFFIX).filter(|noted| !has(noted)) {
                return Err(format!("{name:.300} is given, but no property {noted:.255}"));
            }
            let is_long =
                json.as_i64().map_or(json.is_u64(), |whole| i32::try_from(whole).is_err());
            if is_long && !has(&format!("{name}{TYPE_SUFFIX}")) {
                return Err(format!(
                    "{json} is no Int32; add \"{name:.255}{TYPE_SUFFIX}\": \"Edm.Int64\", or \"Edm.Double\""
                ));
            }
        }
        Ok(())
    }

    /// `unfit` gets a value that is not of its type, and may make something of it.
    pub(crate) fn read_with(
        self,
        unfit: impl Fn(JsonValue, Error) -> Result<Value, Error>,
    ) -> Result<Sent, Error> {
        if self.0.len() > MAX_MEMBERS {
            return Err(Error::new(
                Code::TooManyProperties,
                format!("the entity has over {MAX_MEMBERS} members"),
            ));
        }
        let (notes, members): (Vec<_>, Vec<_>) = self
            .0
            .into_iter()
            .partition(|(name, _)| name.contains("@odata.") || name.starts_with("odata."));
        if let Some((twin, _)) = members
            .iter()
            .map(|(name, _)| name)
            .sorted_unstable()
            .tuple_windows()
            .find(|(one, next)| one == next)
        {
            return Err(Error::explained(
                Code::DuplicatePropertiesSpecified,
                format!("the property '{twin:.255}' is there twice"),
            ));
        }
        let (mut partition, mut row, mut timestamp) = (None, None, None);
        let mut properties: Vec<Property> = Vec::with_capacity(members.len());
        for (name, json) in members.into_iter().filter(|(_, json)| !json.is_null()) {
            if name == "Timestamp" {
                timestamp = Some(json);
                continue;
            }
            let note =
                notes.iter().find(|(noted, _)| noted.strip_suffix(TYPE_SUFFIX) == Some(&name));
            let kind = note
                .filter(|(_, kind)| !kind.is_null())
                .map(|(_, kind)| kind.as_str().unwrap_or("?"));
            let value = value(json, kind).or_else(|json| {
                let kind =
                    kind.map_or("string, number or boolean".into(), |kind| format!("{kind:.40}"));
                let why = format!(
                    "the property '{name:.255}' is {:.80}, which is no {kind}",
                    json.to_string()
                );
                unfit(json, Error::explained(Code::InvalidInput, why))
            })?;
            match (&*name, value) {
                ("PartitionKey", Value::String(text)) => partition = Some(text),
                ("RowKey", Value::String(text)) => row = Some(text),
                ("PartitionKey" | "RowKey", _) => {
                    return Err(Error::explained(
                        Code::InvalidInput,
                        format!("the {name} must be a string"),
                    ));
                }
                (_, value) => properties.push((name.into(), value)),
            }
        }
        let is_unchecked = notes.iter().any(|(name, json)| name == UNCHECKED && *json == true);
        Ok(Sent {
            partition,
            row,
            timestamp,
            is_unchecked,
            properties: properties.into_iter().collect(),
        })
    }

    pub(crate) fn read(self) -> Result<Sent, Error> {
        self.read_with(|_, error| Err(error))
    }
}

impl Sent {
    pub(crate) fn take_key(&mut self) -> Result<Key, Error> {
        let missing =
            |name| Error::new(Code::PropertiesNeedValue, format!("the entity has no {name}"));
        let partition = self.partition.take().ok_or_else(|| missing("PartitionKey"))?;
        Key::new(partition, self.row.take().ok_or_else(|| missing("RowKey"))?)
    }
}

/// Gives back what is not of its `kind`.
fn value(json: JsonValue, kind: Option<&str>) -> Result<Value, JsonValue> {
    let kind = kind.map(|kind| kind.trim_start_matches('#').trim_start_matches("Edm."));
    let json = match (json, kind) {
        (JsonValue::String(text), None | Some("String")) => return Ok(Value::String(text.into())),
        (json, _) => json,
    };
    let int32 = || json.as_i64()?.try_into().ok().map(Value::Int32);
    let value = match (&json, kind) {
        (&JsonValue::Bool(truth), None | Some("Boolean")) => Some(Value::Boolean(truth)),
        (JsonValue::Number(_), None) => int32().or_else(|| json.as_f64().map(double)),
        (JsonValue::Number(_), Some("Int32")) => int32(),
        (JsonValue::Number(_), Some("Int64")) => json.as_i64().map(Value::Int64),
        (JsonValue::Number(_), Some("Double")) => json.as_f64().map(double),
        (JsonValue::String(text), Some(kind)) => spelt(text, kind),
        _ => None,
    };
    value.ok_or(json)
}

/// Azure keeps no negative zero.
fn double(number: f64) -> Value {
    Value::Double(number + 0.0)
}

fn spelt(text: &str, kind: &str) -> Option<Value> {
    Some(match kind {
        "Binary" => Value::Binary(BASE64_STANDARD.decode(text).ok()?.into()),
        "Boolean" => Value::Boolean(text.to_ascii_lowercase().parse().ok()?),
        "DateTime" => Value::DateTime(Timestamp::parse_iso(text)?),
        "Int32" => Value::Int32(text.parse().ok()?),
        "Int64" => Value::Int64(text.parse().ok()?),
        "Double" => double(text.parse().ok()?),
        "Guid" => Value::Guid(Uuid::try_parse(text).ok()?),
        _ => return None,
    })
}

/// JSON with U+FFFD for each escape that is half of a surrogate pair, which no string can hold.
pub(crate) fn without_half_pairs(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut from) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.as_bytes().get(from..).and_then(|rest| memchr::memchr(b'\\', rest))
    {
        let at = from + found;
        from = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from += 6,
            (Some(0xD800..=0xDFFF), _) => mended.to_mut().replace_range(from..from + 4, "FFFD"),
            _ => {}
        }
    }
    mended
}
