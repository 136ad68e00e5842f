//! Writes JSON the way Azure does: on one line, and in ASCII.

use std::{fmt::Display, io::Write};

use base64::prelude::*;

use super::{
    etag::{write_etag, write_time},
    read::{TYPE_SUFFIX, UNCHECKED},
};
use crate::{
    azure::Timestamp,
    tables::model::{Entity, Key, Value},
};

/// Which values have their type beside them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Annotated {
    None,
    /// Those whose type their JSON does not tell.
    Unclear,
    AlsoTimestamp,
    /// Since other tools turn `5.0` into `5`.
    AlsoDoubles,
}

#[derive(Default)]
pub(crate) struct Json(Vec<u8>);

impl Json {
    pub(crate) fn behind(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.0
    }

    pub(crate) fn raw(&mut self, json: impl AsRef<[u8]>) {
        self.0.extend_from_slice(json.as_ref());
    }

    fn shown(&mut self, json: impl Display) {
        write!(self.0, "{json}").expect("writing to memory cannot fail");
    }

    /// Before an item or a member.
    pub(crate) fn separate(&mut self) {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
    }

    /// One string, made of these pieces.
    fn string(&mut self, pieces: &[&str]) {
        self.0.push(b'"');
        for piece in pieces {
            // With no early exit, this looks at many bytes at once.
            if piece.bytes().fold(true, |all, byte| all & is_plain(byte)) {
                self.raw(piece);
            } else {
                piece.chars().for_each(|c| self.escape(c));
            }
        }
        self.0.push(b'"');
    }

    #[inline(never)]
    fn escape(&mut self, c: char) {
        match c {
            '"' => self.raw("\\\""),
            '\\' => self.raw("\\\\"),
            '\n' => self.raw("\\n"),
            '\r' => self.raw("\\r"),
            '\t' => self.raw("\\t"),
            ' '..='~' => self.0.push(c as u8),
            _ => c
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| self.shown(format_args!("\\u{unit:04x}"))),
        }
    }

    /// Begins a member.
    pub(crate) fn name(&mut self, pieces: &[&str]) {
        self.separate();
        self.string(pieces);
        self.0.push(b':');
    }

    /// A member whose value is made of these pieces.
    pub(crate) fn text(&mut self, name: &str, pieces: &[&str]) {
        self.name(&[name]);
        self.string(pieces);
    }

    pub(crate) fn etag(&mut self, timestamp: Timestamp) {
        self.separate();
        self.raw(r#""odata.etag":""#);
        write_etag(&mut self.0, timestamp, br#"\""#);
        self.raw("\"");
    }

    fn annotate(&mut self, name: &str, value: &Value) {
        self.name(&[name, TYPE_SUFFIX]);
        self.string(&[value.edm_type()]);
    }

    fn property(&mut self, name: &str, value: &Value, annotated: Annotated) {
        let text = match value {
            Value::String(text) => return self.text(name, &[text]),
            Value::Boolean(truth) => return self.bare(name, if *truth { "true" } else { "false" }),
            Value::Int32(number) => return self.bare(name, itoa::Buffer::new().format(*number)),
            Value::Double(number) if number.is_finite() => {
                if annotated == Annotated::AlsoDoubles {
                    self.annotate(name, value);
                }
                return self.bare(name, &double_text(*number));
            }
            Value::Double(number) => number.to_string().replace("inf", "Infinity"),
            Value::Binary(bytes) => BASE64_STANDARD.encode(bytes),
            Value::DateTime(time) => {
                if annotated != Annotated::None {
                    self.annotate(name, value);
                }
                self.bare(name, "\"");
                write_time(&mut self.0, *time, b":");
                return self.raw("\"");
            }
            Value::Int64(number) => number.to_string(),
            Value::Guid(id) => id.to_string(),
        };
        if annotated != Annotated::None {
            self.annotate(name, value);
        }
        self.text(name, &[&text]);
    }

    fn bare(&mut self, name: &str, json: &str) {
        self.name(&[name]);
        self.raw(json);
    }

    /// The members of an entity: all of them, or those that are `selected`, keys first.
    pub(crate) fn entity(
        &mut self,
        key: &Key,
        entity: &Entity,
        annotated: Annotated,
        selected: Option<&[&str]>,
    ) {
        const OF_SYSTEM: [&str; 3] = ["PartitionKey", "RowKey", "Timestamp"];
        let is_wanted = |name| selected.is_none_or(|names| names.contains(&name));
        for (name, text) in OF_SYSTEM
            .into_iter()
            .zip([&key.partition, &key.row])
            .filter(|(name, _)| is_wanted(name))
        {
            self.text(name, &[text]);
        }
        if is_wanted("Timestamp") {
            let annotated =
                if annotated == Annotated::AlsoTimestamp { annotated } else { Annotated::None };
            self.property("Timestamp", &Value::DateTime(entity.timestamp), annotated);
        }
        let Some(names) = selected else {
            return entity
                .properties
                .iter()
                .for_each(|(name, value)| self.property(name, value, annotated));
        };
        for name in names.iter().filter(|name| !OF_SYSTEM.contains(name)) {
            match entity.properties.get(name) {
                Some(value) => self.property(name, value, annotated),
                None => self.bare(name, "null"),
            }
        }
    }

    /// An object that a seed reads back as the same entity.
    pub(crate) fn exported(&mut self, key: &Key, entity: &Entity) {
        self.raw("{");
        self.entity(key, entity, Annotated::AlsoDoubles, None);
        if entity.properties.check(key).is_err() {
            self.bare(UNCHECKED, "true");
        }
        self.raw("}");
    }
}

fn is_plain(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) && byte != b'"' && byte != b'\\'
}

/// As .NET writes it: with 15 digits if those give the number back, and else with 17.
fn double_text(number: f64) -> String {
    let (mut text, mut precision) = (format!("{:.14e}", number.abs()), 15);
    if text.parse() != Ok(number.abs()) {
        (text, precision) = (format!("{:.16e}", number.abs()), 17);
    }
    let (mantissa, exponent) = text.split_once('e').expect("it is in that form");
    let (mantissa, exponent) =
        (mantissa.trim_end_matches('0'), exponent.parse::<isize>().expect("it is a number"));
    let (sign, digits) = (if number < 0.0 { "-" } else { "" }, mantissa.replace('.', ""));
    match usize::try_from(exponent) {
        _ if !(-4..precision).contains(&exponent) => {
            format!("{sign}{}E{exponent:+03}", mantissa.trim_end_matches('.'))
        }
        Ok(last_whole) => {
            let padded = format!("{digits:0<width$}", width = last_whole + 2);
            format!("{sign}{}.{}", &padded[..=last_whole], &padded[last_whole + 1..])
        }
        Err(_) => format!("{sign}0.{}{digits}", "0".repeat(exponent.unsigned_abs() - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_are_spelt_as_dotnet_spells_them() {
        for text in [
            "0.0",
            "5.0",
            "-3.1",
            "100.0",
            "0.0001",
            "1E-05",
            "1E+15",
            "0.30000000000000004",
            "123456789012345.12",
            "1234567890123456.0",
            "1.23456789012346E+24",
            "4.94065645841247E-324",
            "-1.7976931348623157E+308",
        ] {
            assert_eq!(double_text(text.parse().unwrap()), text);
        }
    }

    #[test]
    fn a_time_loses_only_the_zeros_of_its_fraction() {
        for text in
            ["2030-10-10T10:00:00Z", "1601-01-01T00:00:00.0000001Z", "9999-12-31T23:59:50.1Z"]
        {
            let mut written = Vec::new();
            write_time(&mut written, Timestamp::parse_iso(text).unwrap(), b":");
            assert_eq!(written, text.as_bytes());
        }
    }

    #[test]
    fn every_double_is_read_back_as_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        let numbers =
            (0..5000).map(|_| f64::from_bits(random.u64(..))).filter(|number| number.is_finite());
        for number in numbers.flat_map(|number| [number, number % 1000.0]) {
            assert_eq!(serde_json::from_str::<f64>(&double_text(number)).ok(), Some(number));
        }
    }
}
