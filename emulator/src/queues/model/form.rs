//! The two ways in which programs write JSON into a message.

use base64::prelude::*;
use serde::de::IgnoredAny;

/// Only objects and arrays count as JSON, since much plain text is a number or decodes as base64.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JsonForm {
    Plain,
    Base64,
}

/// Leaves out a byte order mark, which .NET likes to write, and white space.
fn content(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}

/// The second character keeps out log lines and templates. It may lie beyond the bytes given.
fn opens(bytes: &[u8]) -> bool {
    let Some((first, rest)) = content(bytes).split_first() else { return false };
    let next = rest.trim_ascii_start().first();
    match first {
        b'{' => next.is_none_or(|next| b"\"}".contains(next)),
        b'[' => next.is_none_or(|next| b"\"{[]-tfn0123456789".contains(next)),
        _ => false,
    }
}

impl JsonForm {
    /// Judges by the first few bytes alone, as this is asked of every message.
    #[inline]
    pub(crate) fn apparent(text: &str) -> Option<Self> {
        if opens(text.as_bytes()) {
            return Some(Self::Plain);
        }
        // `{`, `[`, a byte order mark and white space start with these in base64.
        if !text.starts_with(['e', 'W', '7', 'C', 'D', 'I']) {
            return None;
        }
        let mut start = [0; 12];
        let length =
            BASE64_STANDARD.decode_slice(&text.as_bytes()[..text.len().min(16)], &mut start);
        opens(&start[..length.ok()?]).then_some(Self::Base64)
    }

    /// Whether the whole text is of this form.
    pub(crate) fn fits(self, text: &str) -> bool {
        let is_json = |bytes| serde_json::from_slice::<IgnoredAny>(content(bytes)).is_ok();
        match self {
            Self::Plain => is_json(text.as_bytes()),
            Self::Base64 => {
                let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                is_json(bytes.as_deref().unwrap_or_default())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(text: &str) -> Option<JsonForm> {
        JsonForm::apparent(text).filter(|form| form.fits(text))
    }

    #[test]
    fn only_whole_objects_and_arrays_have_a_form() {
        for json in ["{}", "[]", "[1]", r#"{"a": "é"}"#, "\u{FEFF}{\r\n  \"a\": 1\r\n}", "\n  {}"]
        {
            assert_eq!(form(json), Some(JsonForm::Plain), "{json}");
            assert_eq!(form(&BASE64_STANDARD.encode(json)), Some(JsonForm::Base64), "{json}");
        }
        for text in ["", "1500", "test", "\"a\"", "[INFO] up", "{name}", "{} {}", "eyes", "Wé"] {
            assert_eq!(form(text), None, "{text}");
            assert_eq!(form(&BASE64_STANDARD.encode(text)), None, "{text}");
        }
    }
}
