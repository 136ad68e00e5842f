//! What an operation answers, alone or within a transaction, and the JSON of tables and entities.

use std::io::Write;

use hyper::{
    HeaderMap, StatusCode,
    header::{self, HeaderName, HeaderValue},
    http::Extensions,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::wishes::{Metadata, NO_CONTENT};
use crate::{
    azure::{Timestamp, body, text_header},
    service::{Call, Reply},
    tables::{
        model::{Entity, Key, TableName},
        odata::{Json, etag},
    },
};

const ENCODED_IN_KEYS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'\'');

#[derive(Default)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    /// Azure has no `Cache-Control` on a refusal that comes before the operation begins.
    pub(super) is_early: bool,
    pub(super) preference: Option<&'static str>,
    pub(super) location: Option<String>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) json: Option<(Metadata, Vec<u8>)>,
}

impl Answer {
    pub(super) fn no_content() -> Self {
        Self { status: StatusCode::NO_CONTENT, ..Self::default() }
    }

    pub(super) fn json(metadata: Metadata, json: Vec<u8>) -> Self {
        Self { json: Some((metadata, json)), ..Self::default() }
    }

    /// It repeats what was made at `location`, unless the client prefers that it does not.
    pub(super) fn created(
        location: String,
        preference: Option<&'static str>,
        echo: impl FnOnce() -> Self,
    ) -> Self {
        let answer = if preference == Some(NO_CONTENT) {
            Self::no_content()
        } else {
            Self { status: StatusCode::CREATED, ..echo() }
        };
        Self { location: Some(location), preference, ..answer }
    }

    /// In the order that Azure has within a transaction.
    fn headers(&self, is_inner: bool, mut add: impl FnMut(&'static str, &str)) {
        let version =
            if self.json.is_some() || self.preference.is_some() { "3.0;" } else { "1.0;" };
        let etag = self.timestamp.map(etag);
        let mut headers = [
            ("X-Content-Type-Options", Some("nosniff")),
            ("Cache-Control", (!self.is_early).then_some("no-cache")),
            ("Preference-Applied", self.preference.filter(|_| !self.is_early)),
            ("DataServiceVersion", is_inner.then_some(version)),
            ("Content-Type", self.json.as_ref().map(|(metadata, _)| metadata.content_type())),
            ("Location", self.location.as_deref()),
            ("DataServiceId", self.location.as_deref().filter(|_| self.json.is_none())),
            ("ETag", etag.as_deref()),
        ];
        if self.status == StatusCode::OK {
            headers[..5].rotate_right(2);
        }
        headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| add(name, value));
    }

    pub(super) fn into_reply(self) -> Reply {
        let mut headers = HeaderMap::new();
        self.headers(false, |name, value| {
            headers.insert(
                HeaderName::from_bytes(name.as_bytes()).expect("it is a name"),
                text_header(value),
            );
        });
        Reply::content(
            self.status,
            headers,
            Extensions::new(),
            self.json.map(|(_, json)| body::whole(json)),
        )
    }

    /// As a whole HTTP message.
    pub(super) fn write_into(&self, out: &mut Vec<u8>, content_id: Option<&str>) {
        write!(out, "HTTP/1.1 {}\r\n", self.status).expect("writing to memory cannot fail");
        let mut add = |name: &str, value: &str| {
            for piece in [name, ": ", value, "\r\n"] {
                out.extend_from_slice(piece.as_bytes());
            }
        };
        content_id.inspect(|id| add("Content-ID", id));
        self.headers(true, add);
        out.extend_from_slice(b"\r\n");
        self.json.iter().for_each(|(_, json)| out.extend_from_slice(json));
    }
}

/// The 202 around the answers of a transaction.
pub(super) fn accepted(content_type: &str, multipart: Vec<u8>) -> Reply {
    Answer { status: StatusCode::ACCEPTED, ..Answer::default() }.into_reply().with(|extra| {
        extra.headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_str(content_type).expect("our own words"),
        );
        extra.content = Some(body::whole(multipart));
    })
}

/// How the tables or entities of one answer are written.
pub(super) struct Form<'a> {
    /// With a slash at the end.
    endpoint: String,
    account: &'a str,
    /// The table as the request spells it, or `Tables`.
    set: &'a str,
    pub(super) metadata: Metadata,
    /// `$select` as it was sent, and the names in it unless it asks for all.
    pub(super) selection: Option<(&'a str, Option<Vec<&'a str>>)>,
}

impl<'a> Form<'a> {
    pub(super) fn new(call: &Call<'a>, set: &'a str, metadata: Metadata) -> Self {
        Self {
            endpoint: call.endpoint(),
            account: call.account.name(),
            set,
            metadata,
            selection: None,
        }
    }

    pub(super) fn url(&self, link: &str) -> String {
        [&self.endpoint, link].concat()
    }

    pub(super) fn link_to_entity(&self, key: &Key) -> String {
        let [partition, row] = [&key.partition, &key.row].map(|text| text.replace('\'', "''"));
        let [partition, row] =
            [&partition, &row].map(|text| utf8_percent_encode(text, ENCODED_IN_KEYS));
        format!("{}(PartitionKey='{partition}',RowKey='{row}')", self.set)
    }

    pub(super) fn link_to_table(name: &TableName) -> String {
        format!("Tables('{name}')")
    }

    pub(super) fn one(&self, members: impl FnOnce(&mut Json)) -> Answer {
        self.document("/@Element", members)
    }

    pub(super) fn list<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        members: impl Fn(&mut Json, T),
    ) -> Answer {
        self.document("", |json| {
            json.name(&["value"]);
            json.raw("[");
            for item in items {
                json.separate();
                json.raw("{");
                members(json, item);
                json.raw("}");
            }
            json.raw("]");
        })
    }

    fn document(&self, fragment: &str, members: impl FnOnce(&mut Json)) -> Answer {
        let mut json = Json::behind(Vec::with_capacity(1024));
        json.raw("{");
        if self.metadata != Metadata::None {
            let (parameter, names) =
                self.selection.as_ref().map_or(("", ""), |(names, _)| ("&$select=", names));
            json.text(
                "odata.metadata",
                &[&self.endpoint, "$metadata#", self.set, fragment, parameter, names],
            );
        }
        members(&mut json);
        json.raw("}");
        Answer::json(self.metadata, json.finish())
    }

    fn describe(
        &self,
        json: &mut Json,
        link: impl FnOnce() -> String,
        timestamp: Option<Timestamp>,
    ) {
        let link = (self.metadata == Metadata::Full).then(link);
        if let Some(link) = &link {
            json.text("odata.type", &[self.account, ".", self.set]);
            json.text("odata.id", &[&self.endpoint, link]);
        }
        if let Some(timestamp) = timestamp.filter(|_| self.metadata != Metadata::None) {
            json.etag(timestamp);
        }
        link.inspect(|link| json.text("odata.editLink", &[link]));
    }

    pub(super) fn table(&self, json: &mut Json, name: &TableName) {
        self.describe(json, || Self::link_to_table(name), None);
        json.text("TableName", &[name.spelling()]);
    }

    pub(super) fn entity(&self, json: &mut Json, key: &Key, entity: &Entity) {
        self.describe(json, || self.link_to_entity(key), Some(entity.timestamp));
        let selected = self.selection.as_ref().and_then(|(_, names)| names.as_deref());
        json.entity(key, entity, self.metadata.annotated(), selected);
    }
}
