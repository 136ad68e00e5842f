//! A response, and a reading of XML that shares no code with the server's own.

use std::fmt;

use bytes::Bytes;
use hyper::{HeaderMap, StatusCode, header};
use quick_xml::{Reader, escape::unescape, events::Event};

pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Answer {
    /// Without fault rules or a failing disk, no request may get a 500.
    pub(super) fn check_status(&self) {
        let Self { status, headers, .. } = self;
        assert!(!status.is_server_error() || *status == StatusCode::NOT_IMPLEMENTED, "{self}");
        let has_code = headers.contains_key("x-ms-error-code")
            || self.is_odata() && self.json()["odata.error"]["code"].is_string();
        assert_eq!(status.as_u16() >= 300, has_code, "{self}");
    }

    fn is_odata(&self) -> bool {
        let is_content = self.headers.contains_key("x-ms-blob-type");
        let kind = self.headers.get(header::CONTENT_TYPE).map_or(&b""[..], |kind| kind.as_bytes());
        kind.starts_with(b"application/json;odata=") && !is_content
    }

    pub(super) fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// Of the queues, containers or tables that it lists.
    pub(super) fn names(&self) -> Vec<String> {
        if !self.is_odata() {
            return texts(&self.body, "Name");
        }
        let name = |table: &serde_json::Value| Some(table["TableName"].as_str()?.to_owned());
        self.json()["value"].as_array().into_iter().flatten().filter_map(name).collect()
    }

    pub(super) fn check_xml(&self) {
        let is_xml =
            self.headers.get(header::CONTENT_TYPE).is_some_and(|is| is == "application/xml");
        let is_content = self.headers.contains_key("x-ms-blob-type");
        assert!(!is_xml || is_content || elements(&self.body).is_some(), "not well-formed: {self}");
    }

    /// What must be the same when the same state is asked again.
    pub(super) fn lasting(&self) -> String {
        let mut headers = self.headers.clone();
        headers.remove("x-ms-request-id");
        let body = if self.status.is_success() { &self.body[..] } else { b"" };
        format!("{} {headers:?} {}", self.status, body.escape_ascii())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.status, self.body.escape_ascii())
    }
}

/// The text of each element of that name, in a well-formed document.
pub(super) fn texts(document: &[u8], name: &str) -> Vec<String> {
    let all = elements(document).into_iter().flatten();
    all.filter(|element| element.0 == name).map(|element| element.1).collect()
}

/// Each element's name and text, or `None` if the document is not well-formed.
fn elements(document: &[u8]) -> Option<Vec<(String, String)>> {
    let is_allowed = |text: &&str| {
        text.chars().all(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..))
    };
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
    };
    let mut reader = Reader::from_str(str::from_utf8(document).ok().filter(is_allowed)?);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut closed, mut roots) = (Vec::new(), Vec::new(), 0);
    loop {
        let text = match reader.read_event().ok()? {
            Event::Start(tag) => {
                for attribute in tag.attributes() {
                    let value = attribute.ok().filter(|found| !found.value.contains('<'))?.value;
                    unescape(&value).ok()?;
                }
                roots += usize::from(open.is_empty());
                open.push((Some(tag.name().0).filter(is_name)?.to_owned(), String::new()));
                continue;
            }
            Event::End(_) => {
                closed.push(open.pop()?);
                continue;
            }
            Event::Text(text) if text.contains("]]>") => return None,
            Event::Text(text) if open.is_empty() && text.trim_ascii().is_empty() => continue,
            Event::Text(text) => text.into_inner().into_owned(),
            Event::CData(text) => text.into_inner().into_owned(),
            Event::GeneralRef(name) => unescape(&format!("&{};", &*name)).ok()?.into_owned(),
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) => continue,
            Event::DocType(_) | Event::Empty(_) => return None,
            Event::Eof => return (open.is_empty() && roots == 1).then_some(closed),
        };
        open.last_mut()?.1.push_str(Some(&*text).filter(is_allowed)?);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_documents_are_read() {
        let document = "\u{FEFF}<?xml version=\"1.0\"?><a x=\"&lt;\"><b>&#65;&amp;</b><b /></a>";
        assert_eq!(texts(document.as_bytes(), "b"), ["A&", ""]);
        for bad in
            ["", "<a>", "<a></b>", "<a/><a/>", "<a>\u{1}</a>", "<a>&#1;</a>", "<a>&</a>", "<1/>"]
        {
            assert_eq!(elements(bad.as_bytes()), None, "{bad}");
        }
    }
}
