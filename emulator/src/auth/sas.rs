//! The fields of a shared access signature, and the text that it signs.

use std::borrow::Cow;

use hyper::HeaderMap;
use itertools::Itertools;

use crate::{
    azure,
    azure::{Code, Error, Query, ServiceKind, Timestamp, Version},
};

/// The signed fields in order, from each version on, oldest first. `account`, `resource`,
/// `headers`, `parameters` and `-` stand for what is not a field of the SAS.
type Layouts = &'static [(Version, &'static str)];

const ACCOUNT_LAYOUTS: Layouts = &[
    (Version::ACCOUNT_SAS, "account sp ss srt st se sip spr sv -"),
    (Version::ENCRYPTION_SCOPE, "account sp ss srt st se sip spr sv ses -"),
];

/// Bounds the text that a SAS can have signed by naming headers or parameters.
const MAX_COVERED: usize = 64;

/// How one service signs a SAS for one of its resources.
pub(crate) struct SasScheme {
    pub(crate) service: ServiceKind,
    /// The field that names the resource, if it is not taken from the URL.
    pub(crate) resource_field: Option<&'static str>,
    pub(crate) with_account_key: Layouts,
    /// Empty if none is emulated.
    pub(crate) with_delegation_key: Layouts,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Service,
    Account,
    Delegation,
}

/// The fields of a SAS, exactly as sent.
pub(crate) struct Sas<'a> {
    query: &'a Query<'a>,
    pub(super) service: ServiceKind,
    pub(super) kind: Kind,
    version: Version,
    layout: &'static str,
    /// The resource that it names, in lower case.
    pub(super) named: Option<String>,
}

pub(super) fn failed(why: impl Into<String>) -> Error {
    Error::denied(Code::AuthenticationFailed, why.into())
}

pub(super) fn malformed(problem: &str) -> Error {
    failed(format!("Signature fields not well formed: {problem}."))
}

impl<'a> Sas<'a> {
    pub(crate) fn new(query: &'a Query<'a>, scheme: &SasScheme) -> Result<Self, Error> {
        let has = |name| query.get(name).is_some_and(|value| !value.is_empty());
        let (kind, layouts) = if has("ss") || has("srt") {
            (Kind::Account, ACCOUNT_LAYOUTS)
        } else if has("skoid") {
            (Kind::Delegation, scheme.with_delegation_key)
        } else {
            (Kind::Service, scheme.with_account_key)
        };
        let version = query.get("sv").and_then(Version::parse);
        let layout = layouts.iter().rfind(|(since, _)| version >= Some(*since));
        let (oldest, _) = layouts
            .first()
            .ok_or_else(|| Error::not_emulated("a user delegation SAS for this service"))?;
        let too_old = || malformed(&format!("sv must be {oldest} or later"));
        let (version, (_, layout)) = version.zip(layout).ok_or_else(too_old)?;
        let named = scheme.resource_field.filter(|_| kind != Kind::Account).map(|field| {
            query
                .get(field)
                .map(str::to_lowercase)
                .ok_or_else(|| malformed(&format!("there is no {field}")))
        });
        let sas = Self {
            query,
            service: scheme.service,
            kind,
            version,
            layout,
            named: named.transpose()?,
        };
        match sas.repeated_field() {
            Some(name) => Err(malformed(&format!("{name} is given twice"))),
            None => Ok(sas),
        }
    }

    fn repeated_field(&self) -> Option<&str> {
        let names = || self.query.pairs().iter().map(|pair| &*pair.name);
        let mut fields = names().filter(|name| ["sig", "sr"].contains(name) || self.signs(name));
        fields.find(|field| names().filter(|name| name == field).count() > 1)
    }

    /// An empty field is signed like a missing one, so it counts as missing.
    pub(super) fn field(&self, name: &str) -> Option<&'a str> {
        self.query.get(name).filter(|value| !value.is_empty())
    }

    pub(super) fn time(&self, name: &str) -> Result<Option<Timestamp>, Error> {
        let read = |text| {
            Timestamp::parse_iso(text)
                .ok_or_else(|| malformed(&format!("{name}={text} is not an ISO 8601 time")))
        };
        self.field(name).map(read).transpose()
    }

    pub(super) fn signs(&self, name: &str) -> bool {
        self.layout.split(' ').contains(&name)
    }

    /// Whether it is for one blob rather than for its container.
    pub(super) fn is_for_item(&self) -> bool {
        self.service == ServiceKind::Blob && self.field("sr") == Some("b")
    }

    /// `headers` are those of the request, of which a SAS may cover some.
    pub(crate) fn string_to_sign(
        &self,
        account: &str,
        resource: Option<&str>,
        item: Option<&str>,
        headers: &HeaderMap,
    ) -> String {
        let item = item.filter(|_| self.is_for_item());
        let path =
            [account].into_iter().chain(self.named.as_deref().or(resource)).chain(item).join("/");
        let resource = if self.version < Version::SAS_NAMES_SERVICE {
            format!("/{path}")
        } else {
            format!("/{}/{path}", self.service)
        };
        let named_in = |field| {
            self.field(field).into_iter().flat_map(|list| list.split(',')).take(MAX_COVERED)
        };
        let mut values = self.layout.split(' ').map(|name| match name {
            "account" => Cow::Borrowed(account),
            "resource" => Cow::Borrowed(&*resource),
            "headers" => {
                let line =
                    |name| format!("{name}:{}\n", azure::header(headers, name).unwrap_or(""));
                named_in("srh").map(line).join("").into()
            }
            "parameters" => {
                let value = |name: &str| self.query.get(&name.to_ascii_lowercase()).unwrap_or("");
                named_in("srq").map(|name| format!("\n{name}:{}", value(name))).join("").into()
            }
            "-" => "".into(),
            name => self.field(name).unwrap_or("").into(),
        });
        values.join("\n")
    }
}
