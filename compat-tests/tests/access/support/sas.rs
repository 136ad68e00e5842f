//! Shared access signatures of each kind.

use std::collections::BTreeMap;

use compat_tests::{ACCOUNT, KEY, Request, Response, encode, sign};
use time::{Duration, OffsetDateTime};

use super::{Emulator, QUEUE, token};

pub(crate) const PAST: &str = "2020-01-01T00:00:00Z";
pub(crate) const FUTURE: &str = "2099-01-01T00:00:00Z";

/// A time such as `2030-01-31T12:00:00Z`.
pub(crate) fn in_hours(hours: i64) -> String {
    let moment = OffsetDateTime::now_utc() + Duration::hours(hours);
    let (hour, minute, second) = moment.to_hms();
    format!("{}T{hour:02}:{minute:02}:{second:02}Z", moment.date())
}

#[derive(Clone)]
pub(crate) struct Sas {
    key: String,
    /// The lines of the string to sign: a field's name, `-` for an empty line, or `=` and a text.
    layout: String,
    fields: BTreeMap<&'static str, String>,
}

impl Sas {
    fn new(layout: String, permissions: &str) -> Self {
        let sas = Self { key: KEY.to_owned(), layout, fields: BTreeMap::new() };
        sas.with("sv", "2026-10-06").with("sp", permissions).with("se", FUTURE)
    }

    pub(crate) fn service(permissions: &str) -> Self {
        Self::new(format!("sp st se =/queue/{ACCOUNT}/{QUEUE} si sip spr sv"), permissions)
    }

    pub(crate) fn account(resource_types: &str, permissions: &str) -> Self {
        let sas = Self::new(format!("={ACCOUNT} sp ss srt st se sip spr sv ses -"), permissions);
        sas.with("ss", "q").with("srt", resource_types)
    }

    /// Sets a field, or with an empty value leaves it out.
    pub(crate) fn with(mut self, name: &'static str, value: &str) -> Self {
        self.fields.insert(name, value.to_owned());
        self.fields.retain(|_, value| !value.is_empty());
        self
    }

    pub(crate) fn laid_out(self, layout: &str) -> Self {
        Self { layout: layout.to_owned(), ..self }
    }

    pub(crate) fn signed_with(self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self }
    }

    /// Changes a field after signing.
    pub(crate) fn tampered(self, name: &'static str, value: &str) -> Self {
        let signature = self.signature();
        self.with("sig", &signature).with(name, value)
    }

    pub(crate) fn string_to_sign(&self) -> String {
        let line = |name: &str| match name.strip_prefix('=') {
            Some(text) => text.to_owned(),
            None => self.fields.get(name).cloned().unwrap_or_default(),
        };
        self.layout.split(' ').map(line).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn signature(&self) -> String {
        self.fields.get("sig").cloned().unwrap_or_else(|| sign(&self.key, &self.string_to_sign()))
    }

    pub(crate) fn query(&self) -> String {
        let signed = self.clone().with("sig", &self.signature());
        let pairs = signed.fields.iter().map(|(name, value)| format!("{name}={}", encode(value)));
        pairs.collect::<Vec<_>>().join("&")
    }

    pub(crate) fn append_to(&self, path: &str) -> String {
        format!("{path}{}{}", if path.contains('?') { '&' } else { '?' }, self.query())
    }
}

/// Get User Delegation Key, with these elements in `KeyInfo`.
pub(crate) fn key_request(emulator: &Emulator, elements: &str) -> Request {
    let request = emulator.with_token(&token(), "POST", "/?restype=service&comp=userdelegationkey");
    request.body(format!("<KeyInfo>{elements}</KeyInfo>"))
}

/// The reply to Get User Delegation Key.
pub(crate) struct DelegationKey(pub(crate) Response);

impl DelegationKey {
    /// A key for the next day, with further elements in the request.
    #[track_caller]
    pub(crate) fn fetch(emulator: &Emulator, elements: &str) -> Self {
        let elements = format!("{elements}<Expiry>{}</Expiry>", in_hours(24));
        Self(emulator.send(&key_request(emulator, &elements)).expect(200))
    }

    pub(crate) fn sas(&self, permissions: &str) -> Sas {
        let layout = format!(
            "sp st se =/queue/{ACCOUNT}/{QUEUE} skoid sktid skt ske sks skv skdutid sduoid sip spr sv"
        );
        let sas = Sas::new(layout, permissions).signed_with(&self.0.element("Value"));
        [
            ("skoid", "SignedOid"),
            ("sktid", "SignedTid"),
            ("skt", "SignedStart"),
            ("ske", "SignedExpiry"),
            ("sks", "SignedService"),
            ("skv", "SignedVersion"),
            ("skdutid", "SignedDelegatedUserTid"),
        ]
        .into_iter()
        .fold(sas, |sas, (field, element)| sas.with(field, &self.0.elements(element).concat()))
    }
}
