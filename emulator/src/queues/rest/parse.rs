//! A message's text, from the XML body of a request.

use crate::{
    azure::{Code, Error, forbidden_char, xml::Element},
    queues::model::MAX_TEXT_BYTES,
};

/// The limit that Azure names for a body far beyond any message.
const AZURE_BODY_LIMIT: usize = 131_584;

/// The ways in which SDKs start a body.
const DECLARATIONS: [&str; 4] = [
    "\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?>",
    "<?xml version='1.0' encoding='utf-8'?>",
    r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#,
    "<?xml version='1.0' encoding='UTF-8'?>",
];

/// The refusal of a body of `length` bytes, or of the text in it.
pub(crate) fn too_large(length: usize, why: String) -> Error {
    let limit = if length > AZURE_BODY_LIMIT { AZURE_BODY_LIMIT } else { MAX_TEXT_BYTES };
    Error::new(Code::RequestBodyTooLarge, why).with("MaxLimit", limit.to_string())
}

/// The text of a body that is spelt as SDKs do and has nothing to unescape, which is most.
fn plain_message_text(body: &[u8]) -> Option<&str> {
    let undeclared = || {
        let rest = DECLARATIONS.iter().find_map(|line| body.strip_prefix(line.as_bytes()))?;
        Some(rest.strip_prefix(b"\n").unwrap_or(rest))
    };
    let text = (if body.starts_with(b"<Q") { body } else { undeclared()? })
        .strip_prefix(b"<QueueMessage><MessageText>")?
        .strip_suffix(b"</MessageText></QueueMessage>")?;
    // Two quick passes clear most texts; 0xEF starts two characters that XML forbids.
    let is_plain = memchr::memchr3(b'<', b'&', 0xEF, text).is_none()
        && text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) >= b' ';
    let has_no_markup = || memchr::memchr2(b'<', b'&', text).is_none();
    let text = simdutf8::basic::from_utf8(text).ok().filter(|text| text.len() <= MAX_TEXT_BYTES)?;
    (is_plain || has_no_markup() && forbidden_char(text).is_none()).then_some(text)
}

pub(crate) fn message_text(body: &[u8]) -> Result<Box<str>, Error> {
    if let Some(text) = plain_message_text(body) {
        return Ok(text.into());
    }
    let root = Element::parse(body, "QueueMessage")?;
    if let [_, second, ..] = &root.children[..] {
        return Err(second.refuse("QueueMessage must hold one MessageText and nothing else"));
    }
    // Dropping unescaped markup would silently lose part of the message.
    let text = &root.required("MessageText")?.only(&[])?.text;
    if text.len() > MAX_TEXT_BYTES {
        let why = format!("the text has {} bytes; the limit is {MAX_TEXT_BYTES}", text.len());
        return Err(too_large(body.len(), why));
    }
    Ok(Box::from(&**text))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_shortcut_reads_what_the_parser_reads() {
        let pieces = [
            "a",
            "é",
            " ",
            "\r\n",
            ">",
            "]]>",
            "<",
            "&",
            "&lt;",
            "\u{1}",
            "\u{FFFF}",
            "</MessageText>",
        ];
        let (mut random, mut shortcuts) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let text = (0..random.u8(..4)).map(|_| random.choice(pieces).unwrap()).join("");
            let start = random.choice(DECLARATIONS).filter(|_| random.bool()).unwrap_or("");
            let gap = random.choice(["", "\n"]).unwrap();
            let body = format!(
                "{start}{gap}<QueueMessage><MessageText>{text}</MessageText></QueueMessage>"
            );
            if let Some(plain) = plain_message_text(body.as_bytes()) {
                let parsed = Element::parse(body.as_bytes(), "QueueMessage").ok();
                assert_eq!(
                    parsed.as_ref().map(|root| &*root.children[0].text),
                    Some(plain),
                    "{body:?}"
                );
                shortcuts += 1;
            }
        }
        assert!(shortcuts > 500, "{shortcuts}");
    }
}
