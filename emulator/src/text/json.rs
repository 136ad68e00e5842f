//! Reads JSON as editors save it, with errors that name the field at fault.

use std::{
    fmt,
    io::{BufReader, Read},
    iter,
    marker::PhantomData,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
use serde::{
    Deserializer,
    de::{self, DeserializeOwned, DeserializeSeed, value::MapAccessDeserializer},
};

/// A fault in a JSON document, and the path of the field that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default())]
pub(crate) struct BadJson {
    pub(crate) field: Option<String>,
    pub(crate) cause: serde_json::Error,
}

/// Reads a JSON document that must be an object.
pub(crate) fn read_json<T: DeserializeOwned>(source: impl Read) -> Result<T, BadJson> {
    read_with(source, Object(PhantomData))
}

pub(crate) fn read_any_json<T: DeserializeOwned>(source: impl Read) -> Result<T, BadJson> {
    read_with(source, PhantomData)
}

/// Insists on an object. Serde alone would take `[]` for one with no fields, and an import of that
/// would empty the account.
pub(crate) struct Object<S>(pub(crate) S);

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Object<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<S::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> de::Visitor<'de> for Object<S> {
    type Value = S::Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    /// The default would quote the text, which may be a key.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<S::Value, E> {
        Err(E::invalid_type(de::Unexpected::Other("string"), &self))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<S::Value, A::Error> {
        self.0.deserialize(MapAccessDeserializer::new(map))
    }
}

/// An array, with each item read by `S`.
pub(crate) struct List<S>(pub(crate) S);

impl<'de, S: DeserializeSeed<'de> + Copy> DeserializeSeed<'de> for List<S> {
    type Value = Vec<S::Value>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de, S: DeserializeSeed<'de> + Copy> de::Visitor<'de> for List<S> {
    type Value = Vec<S::Value>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a sequence")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        iter::from_fn(|| items.next_element_seed(self.0).transpose()).collect()
    }
}

/// Reads a value with `S`, and has `C` look at it, so that a refusal names the value's field.
#[derive(Clone, Copy)]
pub(crate) struct Checked<S, C>(pub(crate) S, pub(crate) C);

impl<'de, S, C> DeserializeSeed<'de> for Checked<S, C>
where
    S: DeserializeSeed<'de>,
    C: FnOnce(&S::Value) -> Result<(), String>,
{
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<S::Value, D::Error> {
        let value = self.0.deserialize(json)?;
        self.1(&value).map(|()| value).map_err(de::Error::custom)
    }
}

/// Reads the value of the field `name` into `slot`, unless the object has had that field before.
pub(crate) fn read_field<'de, A: de::MapAccess<'de>, S: DeserializeSeed<'de>>(
    object: &mut A,
    name: &'static str,
    slot: &mut Option<S::Value>,
    reader: S,
) -> Result<(), A::Error> {
    if slot.is_some() {
        return Err(de::Error::duplicate_field(name));
    }
    object.next_value_seed(reader).map(|value| *slot = Some(value))
}

pub(crate) fn refuse_twins<'a>(
    noun: &str,
    names: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    names
        .duplicates()
        .next()
        .map_or(Ok(()), |name| Err(format!("the {noun} {name:?} is listed twice")))
}

/// Reads one JSON document as editors save it, with or without a byte order mark.
pub(crate) fn read_with<T>(
    source: impl Read,
    reader: impl for<'de> DeserializeSeed<'de, Value = T>,
) -> Result<T, BadJson> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    let mut track = serde_path_to_error::Track::new();
    let value = reader.deserialize(serde_path_to_error::Deserializer::new(&mut json, &mut track));
    let value = value.map_err(|error| {
        let path = Some(track.path().to_string()).filter(|path| path != "." && path != "?");
        // The path of a missing field stops at its parent.
        let cause = error.to_string();
        let missing = cause.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
        let field = path
            .into_iter()
            .chain(missing.map(str::to_owned))
            .reduce(|parent, name| format!("{parent}.{name}"));
        BadJson { field, cause: error }
    })?;
    json.end().map(|()| value).map_err(|cause| BadJson { field: None, cause })
}

/// Reads a JSON string with this function. It says what is expected, also to someone who gave a
/// bare number, and fails while the reader is still on the string's line.
pub(crate) struct Written<T>(pub(crate) &'static str, pub(crate) fn(&str) -> Result<T, String>);

impl<T> de::Visitor<'_> for Written<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).map_err(E::custom)
    }
}
