//! Finds a text in a message, in each form that the inspector shows the message in.

use std::io::Read;

use base64::prelude::*;
use flate2::read::MultiGzDecoder;
use memchr::memmem::Finder;
use uuid::Uuid;

use super::{Message, PoisonNote};

/// How much of a compressed message is searched; the inspector shows as much.
const MAX_UNPACKED_BYTES: u64 = 256 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const JSON_MARKS: &[u8] = b"{}[],:";

/// Matches without regard to case.
pub(crate) struct Search {
    id: Option<Uuid>,
    exact: Finder<'static>,
    /// For JSON, whose layout and escapes do not count. `None` if the text is all white space.
    loose: Option<Finder<'static>>,
    /// Whether the text has anything that JSON may be laid out around.
    has_layout: bool,
    /// Then other letters cannot match, and need no folding.
    is_ascii: bool,
    scratch: Vec<u8>,
    /// How much text it has gone through.
    pub(crate) bytes_read: usize,
}

impl Search {
    pub(crate) fn new(text: &str) -> Self {
        let finder = |text: &str| Finder::new(&text.to_lowercase()).into_owned();
        let loose = without_layout(text);
        Self {
            id: text.trim().parse().ok(),
            exact: finder(text),
            loose: (!loose.is_empty()).then(|| finder(&loose)),
            has_layout: loose != text || text.bytes().any(|byte| JSON_MARKS.contains(&byte)),
            is_ascii: text.is_ascii() && loose.is_ascii(),
            scratch: Vec::new(),
            bytes_read: 0,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.exact.needle().is_empty()
    }

    pub(crate) fn matches(&mut self, message: &Message, note: Option<&PoisonNote>) -> bool {
        let is_noted =
            note.is_some_and(|note| self.id == Some(note.id) || self.is_in(&note.reason));
        if is_noted || self.id == Some(message.id) || self.is_in(&message.text) {
            return true;
        }
        // Some encoders break their output into lines.
        let decoded = if message.text.contains('\n') {
            BASE64_STANDARD.decode(message.text.replace(['\r', '\n'], ""))
        } else {
            BASE64_STANDARD.decode(&*message.text)
        };
        let Ok(bytes) = decoded else { return false };
        if !bytes.starts_with(&GZIP_MAGIC) {
            let text = String::from_utf8_lossy(&bytes);
            return is_mostly_text(&text) && self.is_in(&text);
        }
        let mut unpacked = Vec::new();
        MultiGzDecoder::new(&bytes[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut unpacked).ok();
        self.is_in(&String::from_utf8_lossy(&unpacked))
    }

    fn is_in(&mut self, text: &str) -> bool {
        self.bytes_read += text.len();
        let Self { exact, loose, has_layout, is_ascii, scratch, .. } = self;
        let mut find = |finder: &Finder<'_>, text: &str| {
            if !*is_ascii {
                return finder.find(text.to_lowercase().as_bytes()).is_some();
            }
            text.as_bytes().clone_into(scratch);
            scratch.make_ascii_lowercase();
            finder.find(scratch).is_some()
        };
        let may_differ = || {
            text.trim_start_matches('\u{FEFF}').trim_start().starts_with(['{', '[', '"'])
                && (*has_layout || text.contains('\\'))
        };
        find(exact, text)
            || loose
                .as_ref()
                .is_some_and(|loose| may_differ() && find(loose, &without_layout(text)))
    }
}

/// Or any short search would find letters in binary data.
fn is_mostly_text(lossy: &str) -> bool {
    lossy.matches(char::REPLACEMENT_CHARACTER).count() * 8 <= lossy.len()
}

/// JSON, or a piece of it, with its escapes read and no white space beside its punctuation.
fn without_layout(json: &str) -> String {
    let is_mark = |c: char| u8::try_from(c).is_ok_and(|byte| JSON_MARKS.contains(&byte));
    let (mut plain, mut rest) = (String::with_capacity(json.len()), json.trim_ascii());
    while let Some(first) = rest.chars().next() {
        let (character, length) = escape(rest).unwrap_or((first, first.len_utf8()));
        rest = &rest[length..];
        if is_mark(character) {
            plain.truncate(plain.trim_ascii_end().len());
            rest = rest.trim_ascii_start();
        }
        plain.push(character);
    }
    plain
}

/// The character that the text starts with an escape of, and that escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let length = match text.strip_prefix('\\')?.as_bytes() {
        [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
        [b'u', ..] => 6,
        _ => 2,
    };
    serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok().map(|read| (read, length))
}

#[cfg(test)]
mod tests {
    use std::{io::Write, time::Duration};

    use flate2::{Compression, write::GzEncoder};

    use super::*;
    use crate::azure::Timestamp;

    fn finds(search: &str, text: &str) -> bool {
        let (none, random) = (Duration::ZERO, &mut fastrand::Rng::with_seed(1));
        Search::new(search)
            .matches(&Message::new(text.into(), none, none, Timestamp::default(), random), None)
    }

    fn packed(text: &str) -> String {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        BASE64_STANDARD.encode(encoder.finish().unwrap())
    }

    #[test]
    fn json_is_found_whatever_its_layout_escapes_and_encoding() {
        let cases = [
            (r#""id": 7"#, r#"{"id":7}"#, true),
            (r#""id":7,"a""#, "\u{FEFF}{\r\n  \"id\" : 7,\r\n  \"a\": 1\r\n}", true),
            (r#""a": [ 1,   2 ]"#, r#"{"a":[1,2]}"#, true),
            ("café", r#"{"name":"CAF\u00C9"}"#, true),
            (r"\u00e9", r#"{"name":"é"}"#, true),
            ("👋", r#"["\ud83d\udc4b"]"#, true),
            ("a/b+c", r#"["a\/b\u002Bc"]"#, true),
            ("é", r#"["\\u00e9"]"#, false),
            ("é", r#"["\ud83d \u00"#, false),
            (r#""id": 7"#, r#"{"id":8}"#, false),
            ("a b", r#"["ab"]"#, false),
            ("a, b", "a,b", false),
            (" ", "{}", false),
        ];
        for (search, text, expected) in cases {
            for form in [text.into(), BASE64_STANDARD.encode(text), packed(text)] {
                assert_eq!(finds(search, &form), expected, "{search} in {form}");
            }
        }
    }

    #[test]
    fn only_the_start_of_a_huge_compressed_text_is_searched() {
        let message = packed(&format!("first one{}last one", " ".repeat(1 << 20)));
        assert!(finds("first one", &message));
        assert!(!finds("last one", &message));
    }
}
